/* A second connection to the hub, on which another thread looks up what the store is about to be asked for.
 *
 * It sees only the last commit. So the store takes no record of it that store_save() has changed since, and nothing at
 * all after another commit; the caller changes records in no other way. Whatever is not taken, or not found, is looked
 * up in the usual way, so a scout never fails. */
#pragma once

#include "hub/store/store.h"

typedef struct Findings Findings;

/* NULL if a second connection would not see this hub. The store must outlive them. */
Findings *findings_new(Store *store, const Entity *entity);
void findings_free(Findings *findings);

/* These two may run beside the store's own thread, for one Findings at a time. */
void findings_seek_parents(Findings *findings, const Binding *parent, const Value *keys, size_t count);
void findings_seek_records(Findings *findings, const Binding *binding, const Value *keys, size_t count, int64_t *ids);

/* After this, store_ids_of_keys() knows those parents. */
void findings_give_parents(Findings *findings);
/* The records, for the caller to free; or NULL if one is outdated. */
Records *findings_give_records(Findings *findings);
