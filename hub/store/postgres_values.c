#include "hub/store/postgres_values.h"

#include "hub/model/copy_text.h"
#include "hub/model/hex.h"
#include "hub/model/pg_binary.h"

enum { NUMERIC_MOST_DIGITS = 16383, FRACTION_DIGITS = 6, YEAR_DIGITS = 4 };

static bool is_plain_text(Value value)
{
    return g_utf8_validate_len(value.data, value.size, NULL);
}

static Fit fit_of_time(const char *text)
{
    const char *point = strchr(text, '.');
    if (strstr(text, ":60"))
        return FIT_NONE;
    return point && strspn(point + 1, "0123456789") > FRACTION_DIGITS ? FIT_ROUGH : FIT_EXACT;
}

static Fit fit_of_date(const char *text)
{
    if (strspn(text, "0123456789") == YEAR_DIGITS && !g_str_has_prefix(text, "0000"))
        return fit_of_time(text);
    return g_str_has_suffix(text, "infinity") ? FIT_EXACT : FIT_NONE;
}

Fit postgres_hub_fit(Type type, Value value)
{
    switch (type) {
    case TYPE_TEXT:
    case TYPE_JSON:
    case TYPE_CODE:
        return is_plain_text(value) ? FIT_EXACT : FIT_ROUGH;
    case TYPE_DECIMAL:
        if (value.size > NUMERIC_MOST_DIGITS)
            return FIT_NONE;
        return value.data[0] == '-' && strspn(value.data, "-0.") == value.size ? FIT_ROUGH : FIT_EXACT;
    case TYPE_TIME:
        return fit_of_time(value.data);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return fit_of_date(value.data);
    default:
        return FIT_EXACT;
    }
}

Oid postgres_hub_wire_type(Type type)
{
    return type == TYPE_BYTES ? OID_BYTEA : OID_TEXT;
}

/* NULL if the value can be sent as it is. */
static char *mended(Type type, Value value)
{
    bool textual = type == TYPE_TEXT || type == TYPE_JSON || type == TYPE_CODE || type == TYPE_ANY;
    return textual && value.data && !is_plain_text(value) ? g_utf8_make_valid(value.data, (gssize)value.size) : NULL;
}

Value postgres_hub_wire_value(Arena *arena, Type type, Value value)
{
    g_autofree char *text = mended(type, value);
    return text ? value_copy(arena, value_of(text)) : value;
}

GString *postgres_hub_array(const Batch *rows, size_t column, Type type)
{
    GString *out = g_string_sized_new(rows->count * sizeof(Value));
    pg_put_array_head(out, postgres_hub_wire_type(type), rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        Value value = batch_row(rows, i)[column];
        g_autofree char *text = mended(type, value);
        pg_put_bytes(out, text ? value_of(text) : value);
    }
    return out;
}

void postgres_hub_copy_line(GString *out, const Value *row, const Type *types, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        g_autofree char *text = mended(types[i], row[i]);
        copy_text_append(out, types[i], text ? value_of(text) : row[i]);
        g_string_append_c(out, i + 1 < width ? '\t' : '\n');
    }
}

static Value canonical(Arena *arena, Oid type, Value text)
{
    switch (type) {
    case OID_BOOL:
        return value_of(text.data[0] == 't' ? "true" : "false");
    case OID_BYTEA:
        return hex_decode(arena, (Value){text.data + 2, text.size - 2});
    case OID_FLOAT8:
        return value_of_double(arena, g_ascii_strtod(text.data, NULL));
    case OID_TIMESTAMPTZ:
        if (g_str_has_suffix(text.data, "+00")) {
            size_t size = text.size + strlen(":00");
            char *whole = arena_text(arena, size);
            g_strlcpy(g_stpcpy(whole, text.data), ":00", sizeof ":00");
            return (Value){whole, size};
        }
        return value_copy(arena, text);
    default:
        return value_copy(arena, text);
    }
}

void postgres_hub_read(const PGresult *result, Batch *out)
{
    g_assert(out->width == (size_t)PQnfields(result));
    for (int r = 0; r < PQntuples(result); r++) {
        Value *row = batch_add(out);
        for (int c = 0; c < (int)out->width; c++) {
            if (PQgetisnull(result, r, c))
                continue;
            Value text = {PQgetvalue(result, r, c), (size_t)PQgetlength(result, r, c)};
            row[c] = canonical(out->arena, PQftype(result, c), text);
        }
    }
}
