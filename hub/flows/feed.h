/* A first load. A system that the hub has never read has no deletes to weigh, so its rows can leave for the other
 * systems as they come: each batch is imported while a target is busy with the one before. */
#pragma once

#include "hub/flows/cycle.h"

/* The system that may be imported in that way, after all the others; or NULL. */
Site *feed_choose(Cycle *cycle);
/* Imports `source` while the others are exported to. */
void feed_run(Site *source);

/* For the import, in place of flow_save(). Where there is one target, it may hold new records back, so that they are
 * stored once, with both keys. The export saves them before its system commits; feed_flush() saves all that are left,
 * and must come before anything looks for them in the store. */
bool feed_save(Flow *flow, Records *records, GError **error);
bool feed_flush(Cycle *cycle, GError **error);
/* For an export: the held records that come next after id `after`, to be freed; or NULL. */
Records *feed_take(const Flow *flow, int64_t after);

/* For the import, after each batch: waits a little, until an export wants another. */
void feed_offer(const Flow *flow);
/* For an export that has run out of records. feed_await() waits a little for a batch, and says whether one came. */
bool feed_has_more(const Flow *flow);
bool feed_await(const Flow *flow);
