/* Values in the forms that the server's receive functions take, which cost it less than parsing text. Only the plainest
 * spelling of each type is turned into one: what else a text may mean is for the server to say. */
#include "hub/model/pg_binary.h"

#include <errno.h>

#include "hub/base/buffer.h"
#include "hub/base/clock.h"
#include "hub/model/calendar.h"
#include "hub/model/decimal.h"

#define EPOCH_US (INT64_C(946684800) * US_PER_SECOND) /* The server counts from 2000. */
enum { NUMERIC_GROUP = 4, NUMERIC_NEGATIVE = 0x4000, NUMERIC_MOST_BYTES = 1000 };

void pg_put_integer(GString *out, int64_t number, size_t size)
{
    uint64_t big_endian = GUINT64_TO_BE((uint64_t)number);
    buffer_append(out, (const char *)&big_endian + sizeof big_endian - size, size);
}

void pg_put_bytes(GString *out, Value value)
{
    pg_put_integer(out, value.data ? (int64_t)value.size : -1, sizeof(int32_t));
    if (value.data)
        buffer_append(out, value.data, value.size);
}

void pg_put_array_head(GString *out, uint32_t element_oid, size_t count)
{
    const int64_t head[] = {1 /* dimension */, 1 /* may have nulls */, element_oid, (int64_t)count,
                            1 /* first subscript */};
    for (size_t i = 0; i < G_N_ELEMENTS(head); i++)
        pg_put_integer(out, head[i], sizeof(int32_t));
}

void pg_put_copy_head(GString *out)
{
    static const char head[] = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0"; /* With its NUL: no flags, no extension. */
    g_string_append_len(out, head, sizeof head);
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (g_ascii_isdigit(text[count]))
        count++;
    return count;
}

int pg_plain_scale(Value value)
{
    const char *whole = value.data + (value.data[0] == '-');
    size_t digits = count_digits(whole);
    size_t scale = whole[digits] == '.' ? count_digits(whole + digits + 1) : 0;
    if (!digits || (digits > 1 && whole[0] == '0') || whole[digits + (scale ? scale + 1 : 0)] ||
        (whole != value.data && !strpbrk(whole, "123456789")))
        return -1;
    return (int)MIN(scale, INT_MAX);
}

static bool put_sized(GString *out, int64_t number, size_t size)
{
    pg_put_integer(out, (int64_t)size, sizeof(int32_t));
    pg_put_integer(out, number, size);
    return true;
}

static bool put_whole(GString *out, Value value, int bits)
{
    int64_t number = 0, most = INT64_MAX >> (64 - bits);
    return decimal_is_plain_integer(value, &number) && number <= most && number >= -most &&
           put_sized(out, number, (size_t)bits / 8);
}

static bool put_double(GString *out, Value value)
{
    char *end = NULL;
    double number = g_ascii_strtod(value.data, &end);
    int64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return !errno && value.size && !*end && strspn(value.data, G_CSET_DIGITS ".e+-") == value.size &&
           put_sized(out, bits, sizeof bits);
}

/* Digits go in groups of four on either side of the point. The server drops groups of zeros at both ends. */
static bool put_numeric(GString *out, Value value)
{
    int scale = value.size < NUMERIC_MOST_BYTES ? pg_plain_scale(value) : -1;
    if (scale < 0)
        return false;
    bool negative = value.data[0] == '-';
    const char *first = value.data + negative;
    int whole = (int)strcspn(first, ".");
    int before = (whole + NUMERIC_GROUP - 1) / NUMERIC_GROUP, after = (scale + NUMERIC_GROUP - 1) / NUMERIC_GROUP;
    const int header[] = {before + after, before - 1, negative ? NUMERIC_NEGATIVE : 0, scale};
    pg_put_integer(out, (int64_t)((G_N_ELEMENTS(header) + before + after) * sizeof(int16_t)), sizeof(int32_t));
    for (size_t i = 0; i < G_N_ELEMENTS(header); i++)
        pg_put_integer(out, header[i], sizeof(int16_t));
    for (int at = whole - before * NUMERIC_GROUP; at < whole + after * NUMERIC_GROUP;) {
        int group = 0;
        for (int i = 0; i < NUMERIC_GROUP; i++, at++)
            group = group * 10 + (at < 0 || at >= whole + scale ? 0 : first[at + (at >= whole)] - '0');
        pg_put_integer(out, group, sizeof(int16_t));
    }
    return true;
}

static bool put_moment(GString *out, uint32_t oid, Value value)
{
    enum { MOST_DIGITS = 6 };
    Moment moment;
    if (moment_read(value, &moment) || moment.fraction > MOST_DIGITS || moment.offset_us ||
        moment.has_offset != (oid == OID_TIMESTAMPTZ) || moment.has_time == (oid == OID_DATE))
        return false;
    int64_t since_us = moment.wall_us - EPOCH_US;
    return oid == OID_DATE ? put_sized(out, since_us / US_PER_DAY, sizeof(int32_t))
                           : put_sized(out, since_us, sizeof(int64_t));
}

static bool put_uuid(GString *out, Value value)
{
    enum { UUID_BYTES = 16 };
    if (!g_uuid_string_is_valid(value.data))
        return false;
    pg_put_integer(out, UUID_BYTES, sizeof(int32_t));
    for (const char *at = value.data; *at; at += at[2] == '-' ? 3 : 2)
        pg_put_integer(out, g_ascii_xdigit_value(at[0]) * 16 + g_ascii_xdigit_value(at[1]), 1);
    return true;
}

bool pg_put_binary(GString *out, uint32_t oid, Value value)
{
    switch (value_is_null(value) ? OID_TEXT : oid) {
    case OID_TEXT:
    case OID_VARCHAR:
    case OID_BPCHAR:
    case OID_BYTEA:
    case OID_JSON:
        pg_put_bytes(out, value);
        return true;
    case OID_INT2:
        return put_whole(out, value, 16);
    case OID_INT4:
        return put_whole(out, value, 32);
    case OID_INT8:
        return put_whole(out, value, 64);
    case OID_FLOAT8:
        return put_double(out, value);
    case OID_BOOL:
        return g_strv_contains((const char *[]){"true", "false", "1", "0", NULL}, value.data) &&
               put_sized(out, strchr("t1", value.data[0]) != NULL, 1);
    case OID_UUID:
        return put_uuid(out, value);
    case OID_NUMERIC:
        return put_numeric(out, value);
    case OID_DATE:
    case OID_TIMESTAMP:
    case OID_TIMESTAMPTZ:
        return put_moment(out, oid, value);
    default:
        return false;
    }
}
