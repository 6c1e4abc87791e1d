#include "hub/model/document.h"

#include <xxhash.h>

#include "hub/model/decimal.h"
#include "hub/model/span.h"

/* Documents are compared by a digest of their meaning. A difference that is imagined would flow back to the other
 * systems as an edit. */
typedef XXH128_hash_t Digest;

typedef struct {
    Span rest; /* Of a valid document. */
    bool as_doubles;
    GString *text; /* Scratch. */
    GArray *items; /* Item: those of every object and array that is open. */
} Walk;

typedef struct {
    Digest name, value;
} Item;

static Digest digest_of(char kind, const void *bytes, size_t size)
{
    return XXH3_128bits_withSeed(bytes, size, (unsigned char)kind * HASH_SPREAD);
}

static Digest digest_string(Walk *walk, Span string)
{
    char *text = g_string_set_size(walk->text, string.size)->str;
    return digest_of('"', text, span_unescape(string, text));
}

static Digest digest_number(Walk *walk, Span number)
{
    if (walk->as_doubles)
        return digest_of('0', &(double){g_ascii_strtod(number.start, NULL) + 0.0}, sizeof(double)); /* -0 + 0 is 0. */
    decimal_put_essence(g_string_truncate(walk->text, 0), (Value){number.start, number.size});
    return digest_of('0', walk->text->str, walk->text->len);
}

static gint compare_names(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return XXH128_cmp(&((const Item *)a)->name, &((const Item *)b)->name);
}

/* Sorts them by name, and returns how many are left. Of those with one name the last stays, as in most readers. */
static size_t settle_members(Item *members, size_t count)
{
    g_qsort_with_data(members, (gint)count, sizeof *members, compare_names, NULL); /* It is stable. */
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || !XXH128_isEqual(members[i].name, members[i + 1].name))
            members[kept++] = members[i];
    }
    return kept;
}

static Digest digest_value(Walk *walk, Span token);

static Digest digest_items(Walk *walk, char opener)
{
    guint first = walk->items->len;
    for (Span token = span_take_token(&walk->rest); !strchr("}]", *token.start); token = span_take_token(&walk->rest)) {
        Item item = {0};
        if (opener == '{') {
            item.name = digest_string(walk, token);
            token = span_take_token(&walk->rest);
        }
        item.value = digest_value(walk, token);
        g_array_append_val(walk->items, item);
    }
    Item *items = &g_array_index(walk->items, Item, first);
    size_t count = walk->items->len - first;
    Digest digest = digest_of(opener, items, (opener == '{' ? settle_members(items, count) : count) * sizeof *items);
    g_array_set_size(walk->items, first);
    return digest;
}

/* Of the value that `token` starts. */
static Digest digest_value(Walk *walk, Span token)
{
    switch (span_kind(token)) {
    case KIND_OBJECT:
    case KIND_ARRAY:
        return digest_items(walk, *token.start);
    case KIND_STRING:
        return digest_string(walk, token);
    case KIND_NUMBER:
        return digest_number(walk, token);
    default:
        return digest_of(*token.start, NULL, 0);
    }
}

static Digest digest_document(Value document, bool as_doubles)
{
    g_autoptr(GString) text = g_string_new("");
    g_autoptr(GArray) items = g_array_sized_new(FALSE, FALSE, sizeof(Item), 1);
    Walk walk = {{document.data, document.size}, as_doubles, text, items};
    return digest_value(&walk, span_take_token(&walk.rest));
}

static bool have_same_digest(Value a, Value b, bool as_doubles)
{
    return !span_check(a) && !span_check(b) &&
           XXH128_isEqual(digest_document(a, as_doubles), digest_document(b, as_doubles));
}

bool document_equal(Value a, Value b)
{
    return have_same_digest(a, b, false);
}

bool document_was_rounded(Value before, Value after)
{
    return have_same_digest(before, after, true) && !document_equal(before, after);
}
