#include "connectors/json/record.h"

#include <float.h>

#define DATE_SIZE (sizeof "2027-01-31" - 1)
#define UTC_OFFSET "+00:00"
#define MAX_SAFE_INTEGER "9007199254740991" /* 2^53 - 1 */

Table *json_table_new(const char *name, const char *const *key)
{
    Table *table = table_new(name);
    size_t count = g_strv_length((char **)key);
    table->quoted = table->name;
    table->schemaless = true;
    table->may_select = table->may_insert = table->may_update = table->may_delete = true;
    table->columns = arena_array(table->arena, Column, count);
    table->n_columns = count;
    table->key = (Names){arena_array(table->arena, const char *, count), count};
    for (size_t i = 0; i < count; i++) {
        table->key.names[i] = key[i];
        table->columns[i] =
            (Column){.name = key[i], .declared = "", .type = TYPE_ANY, .has_default = true, .automatic = true};
    }
    return table;
}

Value json_record_unreadable(Arena *arena, const char *why)
{
    return value_of(arena_printf(arena, UNREADABLE_MARK "%s", why));
}

/* GLib's decoder skips what is not base64, so the bytes are encoded again to see that nothing was. */
static Value read_bytes(Value text, Arena *arena)
{
    g_autofree char *padded = g_strdup_printf("%s%.*s", text.data, (int)((4 - text.size % 4) % 4), "===");
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &size);
    g_autofree char *again = g_base64_encode(bytes, size);
    if (strlen(padded) < text.size || strcmp(again, padded) != 0)
        return json_record_unreadable(arena, "the value is not base64");
    return (Value){arena_copy(arena, (const char *)bytes, size), size};
}

static Value read_value(Type type, Span span, Arena *arena)
{
    if (type == TYPE_JSON && span_kind(span) == KIND_STRING)
        return value_copy(arena, (Value){span.start, span.size});
    Value value = span_value(span, arena);
    return type == TYPE_BYTES && value.data ? read_bytes(value, arena) : value;
}

bool json_record_read(const Shape *shape, Span object, Value *row, Arena *arena)
{
    for (size_t i = 0; i < shape->n_columns; i++)
        row[i] = VALUE_SKIP;
    for (Span name, member = SPAN_ABSENT; span_kind(object) == KIND_OBJECT && span_next(object, &name, &member);)
        for (size_t i = 0; i < shape->n_columns; i++) {
            const char *rest = path_inside(name, shape->columns[i]->name);
            Span found = rest ? path_follow(member, rest) : SPAN_ABSENT;
            if (found.start)
                row[i] = read_value(shape->types[i], found, arena);
        }
    bool whole = true;
    for (size_t i = 0; i < shape->n_columns; i++)
        if (value_is_skip(row[i])) {
            row[i] = VALUE_NULL;
            whole = false;
        }
    return whole;
}

Value json_time(Type type, Value value, Arena *arena)
{
    if (value.size <= DATE_SIZE || value.data[DATE_SIZE] != ' ')
        return value;
    bool in_utc = g_str_has_suffix(value.data, UTC_OFFSET);
    if (type != TYPE_DATETIME && !(type == TYPE_TIMESTAMP && in_utc))
        return value;
    char *text = arena_copy(arena, value.data, value.size);
    text[DATE_SIZE] = 'T';
    if (in_utc)
        memcpy(text + value.size - strlen(UTC_OFFSET), "Z", 2);
    return value_of(text);
}

static bool survives_a_double(Value number)
{
    const char *digits = number.data + strspn(number.data, "-0.");
    size_t size = strcspn(digits, "eE"), safe_size = strlen(MAX_SAFE_INTEGER);
    if (!strpbrk(number.data, ".eE"))
        return size < safe_size || (size == safe_size && strcmp(digits, MAX_SAFE_INTEGER) <= 0);
    while (size && digits[size - 1] == '0')
        size--;
    return size - (memchr(digits, '.', size) != NULL) <= DBL_DIG;
}

/* The JSON of one value; absent if there is none for it. */
static Span spell(Type type, Value value, JsonWriting *writing, Arena *arena)
{
    if (value_is_null(value))
        return (Span){"null", strlen("null")};
    Span bare = SPAN_ABSENT;
    bool numeric = type == TYPE_INTEGER || type == TYPE_DECIMAL || type == TYPE_FLOAT;
    if (numeric || type == TYPE_JSON || type == TYPE_BOOLEAN ||
        (type == TYPE_ANY && strspn(value.data, "-0123456789") == value.size && strcmp(value.data, "-0") != 0))
        span_parse(value.data, value.size, &bare);
    if (type == TYPE_JSON || (numeric && !bare.start))
        return bare;
    if (bare.start) {
        if (!writing->quote_long_numbers || type == TYPE_FLOAT || survives_a_double(value))
            return bare;
        writing->quoted = true;
    }
    g_autofree char *base64 = type == TYPE_BYTES ? g_base64_encode((const guchar *)value.data, value.size) : NULL;
    g_autoptr(GString) text = g_string_sized_new(value.size + 2);
    span_append_string(text, base64 ? value_of(base64) : json_time(type, value, arena));
    return (Span){arena_copy(arena, text->str, text->len), text->len};
}

/* A value on its way down to its place. */
typedef struct {
    const char *column;
    const char *path; /* What is left of the column's name. */
    Span json;
} Part;

typedef struct {
    Part *parts;
    size_t count;
} Parts;

/* Takes off the front of `all` those that go inside a member (`name`) or an element (`index`). */
static Parts take_parts(Parts *all, Span name, int index)
{
    Parts taken = {all->parts, 0};
    for (size_t i = 0; i < all->count; i++) {
        Part part = all->parts[i];
        if (name.start ? !(part.path = path_inside(name, part.path)) : path_index(part.path, &part.path) != index)
            continue;
        all->parts[i] = all->parts[taken.count];
        all->parts[taken.count++] = part;
    }
    *all = (Parts){all->parts + taken.count, all->count - taken.count};
    return taken;
}

static void separate(GString *out)
{
    if (!strchr("{[", out->str[out->len - 1]))
        g_string_append_c(out, ',');
}

/* These append `present` with `parts` in their places. They return NULL, or the column that has no place there. */
static const char *write_value(Span present, Parts parts, GString *out);

static const char *write_member(Span name, Span present, Parts parts, GString *out)
{
    separate(out);
    g_string_append_c(g_string_append_len(out, name.start, (gssize)name.size), ':');
    return write_value(present, parts, out);
}

static const char *write_object(Span present, Parts parts, bool keep_others, GString *out)
{
    const char *lost = NULL;
    g_string_append_c(out, '{');
    for (Span name, member = SPAN_ABSENT; !lost && span_next(present, &name, &member);) {
        Parts inside = take_parts(&parts, name, 0);
        if (inside.count || keep_others)
            lost = write_member(name, member, inside, out);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    while (!lost && parts.count) {
        const char *path = parts.parts[0].path;
        span_append_string(g_string_truncate(text, 0), (Value){path, strcspn(path, ".")});
        Span name = {text->str, text->len};
        lost = write_member(name, SPAN_ABSENT, take_parts(&parts, name, 0), out);
    }
    g_string_append_c(out, '}');
    return lost;
}

static const char *write_array(Span present, Parts parts, GString *out)
{
    const char *lost = NULL, *rest = NULL;
    for (size_t i = 0; i < parts.count; i++)
        if (path_index(parts.parts[i].path, &rest) < 0)
            return parts.parts[i].column;
    g_string_append_c(out, '[');
    Span element = SPAN_ABSENT;
    for (int index = 0; !lost; index++) {
        bool exists = span_next(present, NULL, &element);
        if (!exists && !parts.count)
            break;
        separate(out);
        lost = write_value(exists ? element : SPAN_ABSENT, take_parts(&parts, SPAN_ABSENT, index), out);
    }
    g_string_append_c(out, ']');
    return lost;
}

static const char *write_value(Span present, Parts parts, GString *out)
{
    for (size_t i = parts.count; i-- > 0;)
        if (!*parts.parts[i].path) {
            present = parts.parts[i].json;
            parts.parts[i] = parts.parts[--parts.count];
        }
    if (!parts.count) {
        g_string_append_len(out, present.start ? present.start : "null", present.start ? (gssize)present.size : -1);
        return NULL;
    }
    const char *rest = NULL;
    SpanKind kind = span_kind(present);
    if (kind == KIND_ABSENT || kind == KIND_NULL)
        kind = path_index(parts.parts[0].path, &rest) >= 0 ? KIND_ARRAY : KIND_OBJECT;
    if (kind == KIND_OBJECT)
        return write_object(present, parts, true, out);
    return kind == KIND_ARRAY ? write_array(present, parts, out) : parts.parts[0].column;
}

const char *json_record_write(const Shape *shape, const Value *row, JsonWriting *writing, Arena *arena, GString *out)
{
    Parts parts = {arena_array(arena, Part, shape->n_columns), 0};
    for (size_t i = 0; i < shape->n_columns; i++) {
        if (value_is_skip(row[i]))
            continue;
        const char *column = shape->columns[i]->name;
        Span json = spell(shape->types[i], row[i], writing, arena);
        if (!json.start)
            return arena_printf(arena, "JSON cannot hold %s, the value for \"%s\"",
                                value_quote(arena, TYPE_TEXT, row[i]), column);
        parts.parts[parts.count++] = (Part){column, column, json};
    }
    const char *lost = write_object(writing->present, parts, false, out);
    return lost ? arena_printf(arena, "writing \"%s\" would replace a value that is not an object", lost) : NULL;
}

bool json_record_is_nested(const Shape *shape, const Value *row)
{
    for (size_t i = 0; i < shape->n_columns; i++)
        if (!value_is_skip(row[i]) && strchr(shape->columns[i]->name, '.'))
            return true;
    return false;
}
