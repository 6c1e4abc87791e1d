/* Between a row and a JSON object, whose dotted paths are the row's columns. Numbers keep their digits, times are
 * ISO 8601 and bytes are base64. */
#pragma once

#include "connectors/json/path.h"
#include "hub/model/connector.h"

/* A table in which any path is a column, and whose key the system makes. `key` goes up to a NULL. */
Table *json_table_new(const char *name, const char *const *key);

/* Fills `row` from `object`, with null for what is absent. Returns whether nothing was. */
bool json_record_read(const Shape *shape, Span object, Value *row, Arena *arena);
/* See value_unreadable(). */
Value json_record_unreadable(Arena *arena, const char *why);

typedef struct {
    Span present; /* The record as it stands, if known. A top-level member that is partly written keeps the rest. */
    /* Writes as a string a number that a reader who uses doubles would change, as RFC 7493 advises. */
    bool quote_long_numbers;
    bool quoted; /* Out: there was such a number. */
} JsonWriting;

/* Appends an object with the columns of `row` that are not skipped. Returns NULL, or why it cannot, in `arena`. */
const char *json_record_write(const Shape *shape, const Value *row, JsonWriting *writing, Arena *arena, GString *out);
/* Whether writing `row` changes only a part of some top-level member. */
bool json_record_is_nested(const Shape *shape, const Value *row);

/* A canonical timestamp or datetime as ISO 8601, with T and Z. Any other spelling is left alone. */
Value json_time(Type type, Value value, Arena *arena);
