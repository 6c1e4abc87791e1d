/* The rows that cannot move: listed, summed up by cause, or set aside. */
#pragma once

#include "hub/service/json.h"
#include "hub/service/page.h"
#include "hub/store/store.h"

enum { REJECTS_USUAL_EXAMPLES = 3 }; /* For each cause. */

/* Names as the user typed them; NULL for any. */
typedef struct {
    const char *entity, *system, *reason;
    bool all;            /* Dismissed rejects too. */
    Direction direction; /* 0 for either. */
} RejectFilter;

/* Oldest first: [{id, entity, system, direction, key, hub_id, row, reason, field, message, since, dismissed}]. */
json_object *rejects_list(Store *store, const RejectFilter *filter, Page page, GError **error);

/* Largest first, at a cost that does not grow with the rejects:
 * [{title, entity, system, direction, reason, dismissed, count, since, remedy, examples: [as in the list]}]. */
json_object *rejects_causes(Store *store, const RejectFilter *filter, size_t n_examples, GError **error);

/* Sets aside the open rejects that pass the filter and, if there are any `ids`, are among them. It waits for a running
 * cycle. An id that is not a reject's is an ERROR_NOT_FOUND, and nothing changes. Gives {dismissed}. */
json_object *rejects_dismiss(const Mapping *mapping, const RejectFilter *filter, const int64_t *ids, size_t n_ids,
                             GError **error);
