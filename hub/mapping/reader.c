#include "hub/mapping/reader.h"

#include "hub/base/duration.h"
#include "hub/model/pattern.h"

static const Node nothing = {.kind = NODE_MAP, .text = "", .label = ""};

void reader_fail(Reader *reader, Place place, const char *hint, const char *format, ...)
{
    if (reader->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    place_error(&reader->error, place, "%s", message);
    if (hint)
        error_hint(&reader->error, "%s", hint);
}

void reader_unknown(Reader *reader, Place place, const char *what, const char *typed, const GPtrArray *choices)
{
    if (reader->error)
        return;
    place_error(&reader->error, place, "unknown %s %s", what, value_quote(reader->tree, TYPE_TEXT, value_of(typed)));
    error_suggest(&reader->error, typed, choices);
}

void reader_repeated(Reader *reader, Place place, Place first, const char *what, const char *name)
{
    if (reader->error)
        return;
    place_error(&reader->error, place, "%s %s is used twice", what,
                value_quote(reader->tree, TYPE_TEXT, value_of(name)));
    error_detail(&reader->error, "The other is at %s:%d:%d.", first.file, first.line, first.column);
}

bool reader_allows(Reader *reader, Place place, size_t count, size_t most, const char *what)
{
    if (count > most)
        reader_fail(reader, place, NULL, "past the limit of %zu %s", most, what);
    return count <= most;
}

const Node *node_find(const Node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (strcmp(map->keys[i]->text, key) == 0)
            return map->items[i];
    return NULL;
}

const Node *node_get(const Node *map, const char *key)
{
    const Node *node = node_find(map, key);
    return node && node->kind != NODE_NULL ? node : NULL;
}

uint64_t node_hash(const Node *node, uint64_t seed)
{
    uint64_t hash = value_hash(value_of(node->text), seed + node->kind + (node->count << 3U));
    for (size_t i = 0; i < node->count; i++)
        hash = node_hash(node->items[i], node->keys ? node_hash(node->keys[i], hash) : hash);
    return hash;
}

static void fail_unknown_word(Reader *reader, const Node *node, const char *what, const char *const *words)
{
    g_autoptr(GPtrArray) choices = g_ptr_array_new();
    for (; *words; words++)
        g_ptr_array_add(choices, (void *)*words);
    reader_unknown(reader, node->place, what, node->text, choices);
}

/* Such a key may be a piece of a password or a URL, so it is not always quoted back. */
static void fail_unknown_key(Reader *reader, const Node *map, size_t index, const char *const *keys)
{
    const Node *key = map->keys[index];
    const Node *before = index ? map->keys[index - 1] : &nothing;
    bool follows_secret = before->place.line == key->place.line &&
                          g_strv_contains((Words){"password", "client_secret", "url", NULL}, before->text);
    int before_colon = (int)strcspn(key->text, ":=");
    bool bare = map->items[index]->kind == NODE_BLANK;
    if (bare && (follows_secret || strpbrk(key->text, "@/;") || !g_ascii_isalpha(*key->text)))
        reader_fail(reader, key->place, "Inside { }, put quotes around a value that holds a comma.",
                    "this is not a key with a value");
    else if (key->text[before_colon])
        reader_fail(reader, key->place, NULL, "\"%.*s\" needs a colon and a space after it", before_colon, key->text);
    else
        fail_unknown_word(reader, key, "key", keys);
}

const Node *read_map(Reader *reader, const Node *node, const char *const *keys)
{
    if (!node)
        return &nothing;
    if (node->kind == NODE_SCALAR || node->kind == NODE_LIST) {
        bool pasted = node->kind == NODE_SCALAR && strstr(node->text, ":\u00a0");
        reader_fail(reader, node->place,
                    pasted ? "A no-break space follows the colon. Type the space again."
                           : "Write `key: value`, with a space after the colon and no dash before.",
                    "\"%s\" takes keys with values, not %s", node->label,
                    node->kind == NODE_LIST ? "a list" : "a single value");
        return &nothing;
    }
    for (size_t i = 0; keys && i < node->count; i++)
        if (!g_strv_contains(keys, node->keys[i]->text))
            fail_unknown_key(reader, node, i, keys);
    return node;
}

const Node *read_list(Reader *reader, const Node *node)
{
    if (!node || node->kind == NODE_LIST)
        return node ? node : &nothing;
    Node *list = arena_array(reader->tree, Node, 1);
    *list = (Node){.kind = NODE_LIST, .place = node->place, .text = "", .label = node->label, .count = 1};
    list->items = arena_array(reader->tree, const Node *, 1);
    list->items[0] = node;
    return list;
}

const Node *read_required(Reader *reader, const Node *map, const char *key)
{
    const Node *node = node_get(map, key);
    if (!node)
        reader_fail(reader, map->place, NULL, "\"%s\" needs the key \"%s\"", map->label, key);
    return node ? node : &nothing;
}

const char *read_string(Reader *reader, const Node *node)
{
    if (!node)
        return NULL;
    if (node->kind == NODE_NULL || node->kind == NODE_BLANK)
        reader_fail(reader, node->place, NULL, "\"%s\" has no value", node->label);
    else if (node->kind != NODE_SCALAR)
        reader_fail(reader, node->place, "Put quotes around text that starts with [ or {.",
                    "\"%s\" takes a single value here, not %s", node->label,
                    node->kind == NODE_LIST ? "a list" : "keys with values");
    return node->text;
}

const char *read_text(Reader *reader, const Node *node)
{
    const char *text = read_string(reader, node);
    if (text && !*text)
        reader_fail(reader, node->place, NULL, "\"%s\" is empty", node->label);
    for (const char *at = text; at && *at; at = g_utf8_next_char(at))
        if (g_unichar_iscntrl(g_utf8_get_char(at))) {
            reader_fail(reader, node->place, NULL, "\"%s\" holds a line break or a control character", node->label);
            break;
        }
    return text;
}

const char *read_path(Reader *reader, const Node *node, const char *path)
{
    if (!path || reader->error || g_path_is_absolute(path))
        return path;
    g_autofree char *folder = g_path_get_dirname(node->place.file);
    return arena_printf(reader->arena, "%s/%s", folder, path);
}

const char *read_pattern(Reader *reader, const Node *node)
{
    const char *pattern = read_text(reader, node);
    g_autofree char *fault = pattern && !reader->error ? pattern_fault(pattern) : NULL;
    if (fault)
        reader_fail(reader, node->place, NULL, "%s", fault);
    return pattern;
}

static void fail_not_a(Reader *reader, const Node *node, const char *what, const char *hint)
{
    reader_fail(reader, node->place, hint, "\"%s\" takes %s, not %s", node->label, what,
                value_quote(reader->tree, TYPE_TEXT, value_of(node->text)));
}

bool read_boolean(Reader *reader, const Node *node, bool otherwise)
{
    if (!node)
        return otherwise;
    g_autofree char *word = g_ascii_strdown(read_text(reader, node), -1);
    if (g_strv_contains((Words){"true", "yes", "on", NULL}, word))
        return true;
    if (!g_strv_contains((Words){"false", "no", "off", NULL}, word))
        fail_not_a(reader, node, "true or false", NULL);
    return false;
}

int64_t read_integer(Reader *reader, const Node *node, int64_t least, int64_t most, int64_t otherwise)
{
    gint64 number = otherwise;
    if (node && !g_ascii_string_to_signed(read_text(reader, node), 10, least, most, &number, NULL))
        fail_not_a(
            reader, node,
            arena_printf(reader->tree, "a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, least, most),
            NULL);
    return number;
}

int64_t read_duration(Reader *reader, const Node *node, int64_t otherwise)
{
    int64_t duration_ms = otherwise;
    if (node && (!duration_parse(read_text(reader, node), &duration_ms) || duration_ms == 0))
        fail_not_a(reader, node, "a duration above zero", DURATION_HINT);
    return duration_ms;
}

double read_percent(Reader *reader, const Node *node)
{
    const char *text = read_text(reader, node);
    char *end = NULL;
    double percent = g_ascii_strtod(text, &end);
    bool plain = g_ascii_isdigit(*text) && end == text + strspn(text, "0123456789.");
    if (!plain || percent > 100 || !g_strv_contains((Words){"", "%", " %", NULL}, end))
        fail_not_a(reader, node, "a percentage from 0 to 100", NULL);
    return percent;
}

int read_choice(Reader *reader, const Node *node, const char *const *choices, int otherwise)
{
    if (!node)
        return otherwise;
    const char *text = read_text(reader, node);
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], text) == 0)
            return i;
    fail_unknown_word(reader, node, node->label, choices);
    return otherwise;
}

int read_one_of(Reader *reader, const Node *map, const char *const *keys)
{
    int found = -1;
    for (int i = 0; keys[i]; i++) {
        const Node *node = node_get(map, keys[i]);
        if (node && found >= 0)
            reader_fail(reader, node->place, NULL, "\"%s\" cannot go with \"%s\"", keys[i], keys[found]);
        if (node)
            found = i;
    }
    if (found < 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)keys);
        reader_fail(reader, map->place, NULL, "\"%s\" needs one of these keys: %s", map->label, list);
    }
    return reader->error ? -1 : found;
}

Value read_value(Reader *reader, const Node *node)
{
    if (node && node->kind == NODE_BLANK)
        reader_fail(reader, node->place, "Write null, or \"\" for empty text.", "\"%s\" has no value", node->label);
    return !node || node->kind == NODE_NULL ? VALUE_NULL : value_of(read_string(reader, node));
}

Value *read_values(Reader *reader, const Node *node, size_t *count)
{
    const Node *list = read_list(reader, node);
    Value *values = arena_array(reader->arena, Value, list->count);
    for (size_t i = 0; i < list->count; i++)
        values[i] = read_value(reader, list->items[i]);
    if (node && list->count == 0)
        reader_fail(reader, node->place, NULL, "\"%s\" is an empty list", node->label);
    *count = list->count;
    return values;
}

const char **read_texts(Reader *reader, const Node *node, size_t *count)
{
    const Node *list = read_list(reader, node);
    const char **texts = arena_array(reader->arena, const char *, list->count);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < list->count; i++) {
        texts[i] = read_text(reader, list->items[i]);
        const Node *first = g_hash_table_lookup(seen, texts[i]);
        if (first)
            reader_repeated(reader, list->items[i]->place, first->place, "the name", texts[i]);
        g_hash_table_insert(seen, (void *)texts[i], (void *)list->items[i]);
    }
    if (node && list->count == 0)
        reader_fail(reader, node->place, NULL, "\"%s\" is an empty list", node->label);
    *count = list->count;
    return texts;
}
