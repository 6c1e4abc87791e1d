/* Any two texts, as JSON: each is refused or can be walked, and they are equal just when a plain spelling of them is.
 */
#include "connectors/json/path.h"
#include "hub/model/decimal.h"
#include "hub/model/document.h"
#include "tests/fuzz/fuzz.h"

/* NOLINTBEGIN(misc-no-recursion): the scanner bounds the depth. */
static void spell(GString *out, Span span, bool as_essence, Arena *arena);

static gboolean spell_member(void *name, void *value, void *out)
{
    const GString *text = out;
    g_string_append_printf(out, "%s%s : %s", text->str[text->len - 1] == '{' ? "" : " , ", (char *)name, (char *)value);
    return FALSE;
}

static char *spelling_of(Span span, bool as_essence, Arena *arena)
{
    GString *text = g_string_new(NULL);
    spell(text, span, as_essence, arena);
    return g_string_free(text, FALSE);
}

/* Members go in order of name, and the last of a name stays. */
static void spell_object(GString *out, Span object, bool as_essence, Arena *arena)
{
    g_autoptr(GTree) members = g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, NULL, g_free, g_free);
    for (Span name, value = SPAN_ABSENT; span_next(object, &name, &value);)
        g_tree_insert(members, spelling_of(name, false, arena), spelling_of(value, as_essence, arena));
    g_tree_foreach(members, spell_member, g_string_append_c(out, '{'));
    g_string_append_c(out, '}');
}

static void spell(GString *out, Span span, bool as_essence, Arena *arena)
{
    SpanKind kind = span_kind(span);
    if (kind == KIND_OBJECT) {
        spell_object(out, span, as_essence, arena);
    } else if (kind == KIND_ARRAY) {
        const char *separator = "";
        g_string_append_c(out, '[');
        for (Span item = SPAN_ABSENT; span_next(span, NULL, &item); separator = " , ")
            spell(g_string_append(out, separator), item, as_essence, arena);
        g_string_append_c(out, ']');
    } else if (kind == KIND_STRING) {
        span_append_string(out, span_value(span, arena));
    } else if (kind == KIND_NUMBER && as_essence) {
        g_autoptr(GString) essence = g_string_new(NULL);
        decimal_put_essence(essence, (Value){span.start, span.size});
        span_append_string(g_string_append_c(out, '#'), (Value){essence->str, essence->len});
    } else {
        g_string_append_len(out, span.start, (gssize)span.size);
    }
}
/* NOLINTEND(misc-no-recursion) */

/* What it means; NULL unless it is a sound value. */
static char *check_document(Value text, const char *path, Arena *arena)
{
    Span root = SPAN_ABSENT;
    bool is_sound = g_utf8_validate_len(text.data, text.size, NULL) && !span_check(text);
    if (span_parse(text.data, text.size, &root)) {
        g_assert(!is_sound);
        return NULL;
    }
    span_value(path_follow(root, path), arena);
    g_autofree char *again = spelling_of(root, false, arena);
    if (!is_sound)
        return NULL;
    g_assert(!g_utf8_validate(again, -1, NULL) || document_equal(text, value_of(again))); /* But a lone surrogate. */
    return spelling_of(root, true, arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    Input input = {data, data + size, arena};
    Value first = take_line(&input), second = take_line(&input), path = take_line(&input);
    g_autofree char *a = check_document(first, path.data, arena), *b = check_document(second, path.data, arena);
    if (a && b) {
        g_assert(document_equal(first, second) == g_str_equal(a, b));
        g_assert(document_was_rounded(first, second) == document_was_rounded(second, first));
    }
    return 0;
}
