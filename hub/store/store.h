/* The hub's database, on SQLite or PostgreSQL. It fetches and puts batches, and decides nothing.
 *
 * One thread uses a store at a time. A transaction starts with the first call that needs one, and lasts until
 * store_commit() or store_rollback(). Failures are ERROR_HUB unless said otherwise. */
#pragma once

#include "hub/model/batch.h"
#include "hub/model/record.h"

#define STORE_FORMAT 1

typedef struct Store Store;

typedef enum {
    STORE_READ,  /* Changes nothing, and never waits for a cycle. A hub that does not exist yet looks empty. */
    STORE_WRITE, /* Makes the hub, or migrates it. */
    STORE_TRIAL, /* As STORE_WRITE, but nothing ever lasts: commits hold only until the store is closed. */
} StoreMode;

/* `mapping` must outlive the store. A hub of a newer format is refused untouched. */
Store *store_open(const Mapping *mapping, StoreMode mode, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

const char *store_uuid(const Store *store);
/* Whether the hub existed, with all that the mapping names, when it was opened. If not, the next cycle outdates it. */
bool store_fits(const Store *store);

/* Takes the cycle lock on the entities for which `wanted[entity->index]` is true (NULL: all), waiting up to `wait_ms`;
 * else ERROR_BUSY. It dies with the process. A SQLite hub has one lock for all. Call it outside a transaction. */
bool store_lock(Store *store, const bool *wanted, int64_t wait_ms, GError **error);
void store_unlock(Store *store);

/* Fits the hub's tables to the mapping, in the open transaction: adds, renames (`was`), and never drops. Cheap when
 * nothing changed. ERROR_USAGE if the hub knows a system that the mapping does not name. A STORE_READ store needs no
 * such call: what the hub lacks reads as empty or null. */
bool store_adapt(Store *store, GError **error);
bool store_check_systems(const Store *store, GError **error); /* Only that test of store_adapt(). */
/* If that is the id of a binding to `system` whose entity the mapping no longer names: that entity's name. Else NULL.
 */
const char *store_former_entity(const Store *store, int64_t binding_id, const System *system);
/* Drops the links, queues, notes and rejects of a system that the mapping no longer names; else ERROR_USAGE. */
bool store_retire(Store *store, const char *system, GError **error);

/* `durable`: on disk before it returns. Otherwise a power cut may undo it, and all that came after. */
bool store_commit(Store *store, bool durable, GError **error);
void store_rollback(Store *store);

/* Owners: numbers that outlive renames, unique across kinds. Notes and queues belong to one. 0 is the hub itself. */
int64_t store_system_id(const Store *store, const System *system);
int64_t store_entity_id(const Store *store, const Entity *entity);
int64_t store_field_id(const Store *store, const Entity *entity, const Field *field);
int64_t store_binding_id(const Store *store, const Binding *binding);
/* A follower reads an entity's changes, as a derived entity or the search index does. One is made on first use. */
bool store_follower_id(Store *store, const Entity *entity, const char *name, int64_t *id, GError **error);

/* Notes: small named blobs. Putting null removes one. */
bool store_note_get(Store *store, int64_t owner, const char *name, Arena *arena, Value *out, GError **error);
bool store_note_put(Store *store, int64_t owner, const char *name, Value value, GError **error);
/* Appends (owner, value) for every note of that name. */
bool store_notes(Store *store, const char *name, Batch *out, GError **error);
/* One owner's among those; or null. */
static inline Value notes_find(const Batch *notes, int64_t owner)
{
    for (size_t i = 0; i < notes->count; i++)
        if (value_to_int(batch_row(notes, i)[0]) == owner)
            return batch_row(notes, i)[1];
    return VALUE_NULL;
}

/* Records. Those that `records` already has are left as they are. `found` (may be NULL) gets one pointer per key or
 * id, NULL where there is none; a null key or an id of 0 finds nothing. */
bool store_load_ids(Store *store, Records *records, const int64_t *ids, size_t count, Record **found, GError **error);
bool store_load_keys(Store *store, Records *records, const Binding *binding, const Value *keys, size_t count,
                     Record **found, GError **error);
/* The records after id `after`, in order: at most `most`, and fewer once they pass BATCH_MAX_BYTES of values. */
bool store_load_after(Store *store, Records *records, int64_t after, size_t most, GError **error);
/* Passes all of an entity's records to `visit`, a batch at a time. */
bool store_each_page(Store *store, const Entity *entity, RecordsEdit visit, void *data, GError **error);
/* As store_load_after(), of those in a queue. */
bool store_load_queued(Store *store, Records *records, int64_t queue, int64_t after, size_t most, GError **error);

/* Inserts the new records and updates the dirty ones (a key may pass from one to another), adds the events and the
 * conflicts, and applies the rejects. Then it empties those three, clears `is_new` and `dirty`, and brings each
 * `stored` member up to date. Only the ledger calls it. */
bool store_save(Store *store, Records *records, GError **error);

/* What one derived reference of some records is to be. */
typedef struct {
    const Entity *entity;
    const Field *field;
    const int64_t *ids;     /* In order. */
    const int64_t *targets; /* 0 for null. */
    size_t count;
} References;
/* Writes that column, and nothing else. Only the ledger calls it. */
bool store_refer(Store *store, const References *references, GError **error);

/* The highest id ever given in an entity, even if that record has been purged. */
bool store_last_id(Store *store, const Entity *entity, int64_t *id, GError **error);
bool store_has_live(Store *store, const Entity *entity, bool *any, GError **error);

/* For references: `ids[i]` is 0 for an unknown or null key; `keys[i]` is null for a record that has none there.
 * `deleted` may be NULL. */
bool store_ids_of_keys(Store *store, const Binding *binding, const Value *keys, size_t count, int64_t *ids,
                       bool *deleted, GError **error);
bool store_keys_of_ids(Store *store, const Binding *binding, const int64_t *ids, size_t count, Arena *arena,
                       Value *keys, GError **error);
/* Whether all differ, and no record has one. */
bool store_keys_are_free(Store *store, const Binding *binding, const Value *keys, size_t count, bool *are_free,
                         GError **error);
/* Appends (key, hub id) for a batch of a binding's links, in an order of the store's own. `after` is the last key
 * of the batch before, or null. */
bool store_keys_after(Store *store, const Binding *binding, Value after, Batch *out, GError **error);
/* Appends to `ids` (int64_t) the records, live or deleted as asked, whose `field` is one of `parents`. The index that
 * this needs is made on first use. */
bool store_children(Store *store, const Entity *entity, const Field *field, const int64_t *parents, size_t count,
                    bool deleted, GArray *ids, GError **error);

/* Queues: sets of hub ids. Adding or removing twice is harmless. */
bool store_queue_add(Store *store, int64_t queue, const int64_t *ids, size_t count, GError **error);
bool store_queue_remove(Store *store, int64_t queue, const int64_t *ids, size_t count, GError **error);
/* Appends to `queues` (int64_t) each queue that holds something. */
bool store_queues_in_use(Store *store, GArray *queues, GError **error);

/* The match index: (hash, hub id) pairs of an entity. */
typedef struct {
    uint64_t hash;
    int64_t id;
} MatchEntry;
bool store_match_add(Store *store, const Entity *entity, const MatchEntry *entries, size_t count, GError **error);
bool store_match_remove(Store *store, const Entity *entity, const MatchEntry *entries, size_t count, GError **error);
bool store_match_clear(Store *store, const Entity *entity, GError **error);
/* Appends MatchEntry for each of `hashes`, which are distinct: first the records that have no key in `binding`, and at
 * most `most` per hash. */
bool store_match_find(Store *store, const Binding *binding, const uint64_t *hashes, size_t count, size_t most,
                      GArray *out, GError **error);
/* How many of the binding's import rejects, provisional or dismissed too, have each hash among their `matches`; it
 * stops counting at 2. `keys` (may be NULL) gets the key of one of them. */
bool store_match_unlinked(Store *store, const Binding *binding, const uint64_t *hashes, size_t count, int *counts,
                          Arena *arena, Value *keys, GError **error);

/* Rejects. They are put and cleared by store_save(). Putting one again keeps its id and its date, and writes nothing
 * if nothing differs; putting a provisional one over a real one changes only `matches` and the need to read it again.
 */
typedef struct {
    int64_t open;                 /* Neither provisional nor dismissed. */
    int64_t imports, last_import; /* Import rejects of any kind, and the highest id among them. */
} RejectCount;
/* `counts` has one entry per Binding.number. Its cost does not grow with the hub's records. */
bool store_reject_counts(Store *store, RejectCount *counts, GError **error);
/* Appends (id, key) for a batch of a binding's import rejects with ids above `after`, in order: those that were last
 * put as provisional, and also those up to id `through` that are not dismissed. */
bool store_rejects_to_retry(Store *store, const Binding *binding, int64_t after, int64_t through, Batch *out,
                            GError **error);
/* Whether each key has an import reject. */
bool store_rejects_exist(Store *store, const Binding *binding, const Value *keys, size_t count, bool *exist,
                         GError **error);

/* Plain SQL, for reports, search and derived entities. `?` marks a parameter. Parameters and results are canonical
 * values; `types` gives each parameter's type. `out` may be NULL; else it must be as wide as the result. */
bool store_query(Store *store, const char *sql, const Value *parameters, const Type *types, size_t count, Batch *out,
                 GError **error);
