#include "hub/store/postgres_values.h"

#include "hub/model/copy_text.h"
#include "hub/model/hex.h"
#include "hub/model/pg_binary.h"

enum { NUMERIC_MOST_DIGITS = 16383, FRACTION_DIGITS = 6, YEAR_DIGITS = 4 };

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
        return value_is_utf8(value) ? FIT_EXACT : FIT_ROUGH;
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
    return textual && value.data && !value_is_utf8(value) ? g_utf8_make_valid(value.data, (gssize)value.size) : NULL;
}

Value postgres_hub_wire_value(Arena *arena, Type type, Value value)
{
    g_autofree char *text = mended(type, value);
    return text ? value_copy(arena, value_of(text)) : value;
}

static bool put_binary(GString *out, Oid oid, Type type, Value value)
{
    g_autofree char *text = mended(type, value);
    return pg_put_binary(out, oid, text ? value_of(text) : value);
}

static bool put_array(GString *out, Oid oid, const Batch *rows, size_t column, Type type)
{
    pg_put_array_head(g_string_truncate(out, 0), oid, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        if (!put_binary(out, oid, type, batch_row(rows, i)[column]))
            return false;
    return true;
}

Value postgres_hub_array(Arena *arena, const Batch *rows, size_t column, Type type, Type *sent_as)
{
    static const Oid oids[TYPE_ANY + 1] = {
        [TYPE_INTEGER] = OID_INT8, [TYPE_DECIMAL] = OID_NUMERIC,       [TYPE_FLOAT] = OID_FLOAT8,
        [TYPE_BOOLEAN] = OID_BOOL, [TYPE_TIMESTAMP] = OID_TIMESTAMPTZ, [TYPE_DATETIME] = OID_TIMESTAMP,
        [TYPE_DATE] = OID_DATE,    [TYPE_BYTES] = OID_BYTEA,           [TYPE_UUID] = OID_UUID,
        [TYPE_REF] = OID_INT8};
    GString *out = g_string_sized_new(rows->count * sizeof(Value));
    *sent_as = oids[type] && put_array(out, oids[type], rows, column, type) ? type : TYPE_TEXT;
    if (*sent_as == TYPE_TEXT)
        put_array(out, OID_TEXT, rows, column, type);
    Value array = {out->str, out->len};
    arena_own(arena, g_string_free(out, FALSE));
    return array;
}

void postgres_hub_copy_text(GString *out, const Batch *rows, const Type *types)
{
    for (size_t r = 0; r < rows->count; r++) {
        const Value *row = batch_row(rows, r);
        for (size_t i = 0; i < rows->width; i++) {
            g_autofree char *text = mended(types[i], row[i]);
            copy_text_append(out, types[i], text ? value_of(text) : row[i]);
            g_string_append_c(out, i + 1 < rows->width ? '\t' : '\n');
        }
    }
}

bool postgres_hub_copy_binary(GString *out, const Batch *rows, const Type *types, const PGresult *columns)
{
    g_autofree Oid *oids = g_new(Oid, rows->width);
    for (size_t i = 0; i < rows->width; i++)
        oids[i] = PQftype(columns, (int)i);
    pg_put_copy_head(out);
    for (size_t r = 0; r < rows->count; r++) {
        pg_put_integer(out, (int64_t)rows->width, sizeof(int16_t));
        for (size_t i = 0; i < rows->width; i++)
            if (!put_binary(out, oids[i], types[i], batch_row(rows, r)[i]))
                return false;
    }
    pg_put_integer(out, -1, sizeof(int16_t));
    return true;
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
