/* The records that are likeliest to be the one described. */
#pragma once

#include "hub/service/json.h"
#include "hub/store/store.h"

enum { SEARCH_USUAL_LIMIT = 10, SEARCH_MAX_LIMIT = 1000 };

/* `terms` are fields of the entity's `similar`, with values as people type them.
 * Gives [{hub_id, score, keys: {SYSTEM: KEY}, fields}], best first. It does not wait for a cycle. */
json_object *search_find(Store *store, const Entity *entity, const Setting *terms, size_t n_terms, int64_t limit,
                         GError **error);

/* False, with an error that says what to add, if the entity has no `similar`. */
bool search_needs_similar(const Entity *entity, GError **error);
