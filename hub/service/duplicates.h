/* Pairs of records that are likely to be one. They are suggestions: only `merge` acts on them. */
#pragma once

#include "hub/service/json.h"
#include "hub/store/store.h"

#define DUPLICATES_USUAL_SCORE 0.5

typedef struct {
    double min_score;
    int64_t limit;    /* 0: all. */
    bool with_fields; /* Adds each record's `fields`, and each pair's `levels` of agreement. */
} DuplicatesOptions;

/* Trains on the entity's live records. Gives the JSON text of [{a: {hub_id, keys}, b, score, why: {FIELD: WEIGHT}}],
 * best first, with `bridged: true` where a third record helped. It does not wait for a cycle. */
char *duplicates_find(Store *store, const Entity *entity, DuplicatesOptions options, GError **error);
