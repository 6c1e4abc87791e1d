/* The values that identify one record in two systems, as hashes. */
#pragma once

#include "hub/model/record.h"
#include "hub/model/row.h"

enum { MATCH_MAX_ALTERNATIVES = 16 };

typedef struct {
    FieldList fields;
    bool exact; /* Text is compared as it is, not trimmed and case-folded. */
    bool nulls; /* Null equals null. */
} MatchAlternative;

typedef struct {
    MatchAlternative alternatives[MATCH_MAX_ALTERNATIVES];
    size_t count; /* 0: the entity has no match. */
} Matcher;

/* From the entity's `match`, else from `natural_key`. `whole`, if not empty, adds a last alternative: rows that are
 * equal in all of those fields. Both lists must outlive the matcher. */
Matcher matcher_make(const Entity *entity, FieldList natural_key, FieldList whole);

/* Whether two values are equal as `match` compares them. */
bool match_equal(Type type, Value a, Value b);
uint64_t match_hash(Type type, Value value, uint64_t seed); /* Of a value that is not blank, likewise. */

/* Stands, in a reference, for the row itself: a root that is its own parent can then be matched on its parent. */
#define MATCH_ITSELF value_of("itself")

/* Fills one hash per alternative: 0 where a value is null, empty or skipped. `values` points at the first field's
 * value, and `stride` is the distance in bytes to the next. Returns whether any hash is not 0. */
bool matcher_hash(const Matcher *matcher, const Value *values, size_t stride, uint64_t *hashes);
/* As matcher_hash(), of the record's values, or of those that are `stored`. */
void matcher_hash_record(const Matcher *matcher, const Entity *entity, const Record *record, bool stored,
                         uint64_t *hashes);

/* Whether some alternative takes the row for the record's. */
bool matcher_joins(const Matcher *matcher, const Entity *entity, const Record *record, const Row *row);

typedef struct {
    size_t same, different; /* Fields. Two blanks count as neither. */
} Likeness;

/* A row beside the record's shadows in a binding, in the fields that have not changed since the receipt `until`. */
Likeness match_likeness(const Binding *binding, const Record *record, const Row *row, int64_t until);
