/* What a write did in a system, in the hub's terms; and what that means for its record. */
#pragma once

#include "hub/flows/cycle.h"

typedef struct {
    int64_t id;
    Operation operation;
    Value key; /* Afterwards. Null if there is no row. */
    int64_t stamp_us;
    int64_t linked_us; /* For Link.since_us: a time at which the write was not committed yet. */
    bool refreshes;    /* It wrote every computed column that was stale. */
    bool has_free_key; /* See outcomes_find_keys_free(). */
    /* One per field, VALUE_SKIP where there is nothing to say. NULL for a delete. */
    Value *sent;   /* The hub's value that it settles. */
    Value *shadow; /* What the system made of that, or its default. */
    Value *answer; /* What the system changed of its own accord. */
} Outcome;

/* With every value skipped. */
Outcome outcome_make(Arena *arena, const Entity *entity, int64_t id, Operation operation);

/* Whether no record has any of their keys, and no two share one. If so it notes that, for a settling that follows at
 * once. */
bool outcomes_find_keys_free(Flow *flow, Outcome *outcomes, size_t count, bool *are_free, GError **error);

/* Changes the records, which it loads if `records` lacks them, and saves nothing. A field stays owed if the hub has
 * changed it since it was sent. `epoch` is the binding's at the time of the write. */
bool outcomes_settle(Flow *flow, Records *records, const Outcome *outcomes, size_t count, int64_t epoch,
                     GError **error);
