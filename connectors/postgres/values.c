/* What the server does to a value. */
#include "connectors/postgres/rows.h"

#define NAME_BYTES 63

const char *pg_vet(G_GNUC_UNUSED SqlConnector *sql, const Column *column, Value value)
{
    if (column->type == TYPE_BYTES)
        return NULL;
    if (!value_is_utf8(value))
        return memchr(value.data, '\0', value.size) ? "has a NUL character, which PostgreSQL cannot hold"
                                                    : "is not UTF-8";
    /* The server refuses any other excess, but would cut these. */
    if (column->length && !column->padded && value.size > (size_t)column->length && value.data[value.size - 1] == ' ' &&
        g_utf8_strlen(value.data, (gssize)value.size) > column->length)
        return "is too long";
    if ((value.size > NAME_BYTES && g_str_equal(column->declared, "name")) ||
        (value.size > 1 && column->declared[0] == '"' && g_str_equal(column->declared, "\"char\"")))
        return "is too long";
    return NULL;
}

/* In `pattern`, 9 stands for a digit and x for a lower-case hexadecimal one. */
static bool starts_like(Value value, const char *pattern)
{
    for (const char *at = value.data; *pattern; pattern++, at++) {
        bool digit = g_ascii_isdigit(*at);
        if (*pattern == '9' ? !digit : *pattern == 'x' ? !digit && (*at < 'a' || *at > 'f') : *at != *pattern)
            return false;
    }
    return true;
}

static Value pad(Arena *arena, Value value, size_t count, char filler)
{
    char *text = arena_text(arena, value.size + count);
    memset(mempcpy(text, value.data, value.size), filler, count);
    return (Value){text, value.size + count};
}

static Value foresee_decimal(const Column *column, Value value, Arena *arena)
{
    int scale = pg_plain_scale(value);
    if (scale < 0 || (column->precision && (scale > column->scale || strchr(column->declared, '-'))))
        return VALUE_NULL;
    if (!column->precision || scale == column->scale)
        return value;
    return pad(arena, scale ? value : pad(arena, value, 1, '.'), (size_t)(column->scale - scale), '0');
}

static bool keeps_moment(const Column *column, Value value, const char *suffix)
{
    const char *pattern = "9999-99-99 99:99:99";
    /* 24:00:00 and a 60th second are taken, and carried. */
    if (!starts_like(value, pattern) || starts_like((Value){value.data + 11, 2}, "24") || value.data[17] == '6')
        return false;
    const char *rest = value.data + strlen(pattern);
    size_t digits = *rest == '.' ? strspn(rest + 1, "0123456789") : 0;
    const char *end = rest + (digits ? digits + 1 : 0);
    return digits <= (size_t)column->scale && !(digits && end[-1] == '0') && g_str_equal(end, suffix);
}

static Value foresee(uint32_t oid, const Column *column, Type type, Value value, Arena *arena)
{
    bool same = false;
    switch (oid) {
    case OID_TEXT:
    case OID_VARCHAR:
    case OID_BYTEA:
    case OID_JSON:
        same = true;
        break;
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
        same = pg_plain_scale(value) == 0;
        break;
    case OID_FLOAT8: /* Perhaps in another spelling, of the same double. */
        same = type == TYPE_FLOAT;
        break;
    case OID_DATE:
        same = value.size == strlen("9999-99-99") && starts_like(value, "9999-99-99");
        break;
    case OID_UUID:
        same = value.size == 36 && starts_like(value, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx");
        break;
    case OID_BOOL:
        if (value.data[0] && strchr("t1f0", value.data[0]))
            return value_of(strchr("t1", value.data[0]) ? "t" : "f");
        break;
    case OID_BPCHAR: {
        int64_t room = column->length - g_utf8_strlen(value.data, (gssize)value.size);
        return room < 0 ? VALUE_NULL : pad(arena, value, (size_t)room, ' ');
    }
    case OID_NUMERIC:
        return foresee_decimal(column, value, arena);
    case OID_TIMESTAMP:
        same = keeps_moment(column, value, "");
        break;
    case OID_TIMESTAMPTZ:
        same = keeps_moment(column, value, "+00:00"); /* The server would print "+00". */
        break;
    default:
        break;
    }
    return same ? value : VALUE_NULL;
}

bool pg_foresee(const Table *table, const Column *column, Type type, Value value, Arena *arena, Value *out)
{
    if (value_is_null(value)) {
        *out = VALUE_NULL;
        return !value_is_skip(value) || !column->has_default;
    }
    *out = foresee(pg_column(table, column)->type, column, type, value, arena);
    return !value_is_null(*out);
}
