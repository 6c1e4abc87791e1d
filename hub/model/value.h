/* A value is bytes on loan, or null. Inside the hub each type has one canonical spelling:
 *
 *   text       UTF-8, which may hold NUL          date       2027-01-31
 *   integer    -12 (64 bits, signed)              time       14:00:00.25 (no trailing zeros in the fraction)
 *   decimal    19.90, NaN, Infinity, -Infinity    datetime   2027-01-31 14:00:00.25
 *   float      the shortest text that reads back  timestamp  2027-01-31 14:00:00.25+00:00 (sorts as text)
 *   boolean    true, false                        bytes      the bytes themselves
 *   uuid       lower case, with hyphens           json       the text as it came
 *   ref        the other record's hub id          code       the hub's code
 *
 * A date, datetime or timestamp may also be "infinity" or "-infinity". */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "hub/base/arena.h"

#define VALUE_MAX_BYTES ((size_t)64 << 20)

/* Multiplying by this spreads small numbers over all 64 bits, one to one. XXH3's seeds need that: it xors a short input
 * with its seed, so "ab" under one seed has the hash of "bb" or the like under the next. */
#define HASH_SPREAD UINT64_C(0x9e3779b97f4a7c15)

typedef enum {
    TYPE_TEXT,
    TYPE_INTEGER,
    TYPE_DECIMAL,
    TYPE_FLOAT,
    TYPE_BOOLEAN,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_DATETIME,
    TYPE_BYTES,
    TYPE_UUID,
    TYPE_JSON,
    TYPE_REF,  /* Fields only. */
    TYPE_CODE, /* Fields only. */
    TYPE_ANY,  /* Columns only: one with no declared type. */
} Type;

typedef struct {
    const char *data; /* NULL for null. Otherwise a NUL follows the last byte. */
    size_t size;
} Value;

#define VALUE_NULL ((Value){NULL, 0})
#define VALUE_SKIP ((Value){NULL, 1}) /* In a row to write: leave this column out. */

static inline bool value_is_null(Value value)
{
    return !value.data;
}

static inline bool value_is_skip(Value value)
{
    return !value.data && value.size;
}

static inline Value value_of(const char *text) /* NULL gives null. */
{
    return (Value){text, text ? strlen(text) : 0};
}

static inline Value value_copy(Arena *arena, Value value)
{
    return value.data ? (Value){arena_copy(arena, value.data, value.size), value.size} : value;
}

static inline bool value_same_bytes(Value a, Value b)
{
    return a.size == b.size && (a.data == b.data || (a.data && b.data && memcmp(a.data, b.data, a.size) == 0));
}

/* Whether it is `word`, in either case of ASCII. */
static inline bool value_is_word(Value value, const char *word)
{
    return value.data && value.size == strlen(word) && g_ascii_strncasecmp(value.data, word, value.size) == 0;
}

const char *type_name(Type type);

static inline bool type_is_number(Type type)
{
    return type == TYPE_INTEGER || type == TYPE_DECIMAL || type == TYPE_FLOAT;
}

static inline bool type_is_moment(Type type)
{
    return type == TYPE_DATE || type == TYPE_DATETIME || type == TYPE_TIMESTAMP;
}

Value value_of_int(Arena *arena, int64_t number);
int64_t value_to_int(Value value);       /* Of a canonical integer or reference; null gives 0. */
bool value_is_short_integer(Value text); /* A canonical one, of at most 18 characters. `text` is not null. */
bool value_is_utf8(Value text);          /* And has no NUL. */
double value_to_double(Value number);    /* Of a canonical number. */
Value value_of_double(Arena *arena, double number);
uint64_t value_hash(Value value, uint64_t seed); /* Of the bytes. Stored in hubs, so it never changes. */

/* Whether two canonical values mean the same: 1.0 and 1.00 do, as do two spellings of one JSON document. */
bool value_equal(Type type, Value a, Value b);
/* Orders two canonical values, neither null. */
int value_compare(Type type, Value a, Value b);
/* Null, or text that is empty or only spaces. */
bool value_is_blank(Type type, Value value);

/* The canonical spelling of `text`, in any spelling that a database, an API or a person commonly uses. `out` may
 * point at `text`'s own bytes. `zone` (NULL for UTC) places a timestamp that names none. Returns NULL, or a static
 * phrase such as "is not an integer". */
const char *value_parse(Type type, Value text, GTimeZone *zone, Arena *arena, Value *out);

/* Between a canonical timestamp (or a datetime, taken as UTC) and microseconds since 1970. The infinities are
 * INT64_MIN and INT64_MAX. */
int64_t value_to_instant(Value value);
Value value_of_instant(Arena *arena, int64_t instant_us);

/* For a message: valid UTF-8, quoted, shortened when long; or the word null. Lives in `arena`. */
const char *value_quote(Arena *arena, Type type, Value value);
