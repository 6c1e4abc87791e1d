/* The one way in which records change. Whoever edits a record (through hub/merge/edit.h) saves it here, and the ledger
 * keeps in step all that follows from records: the queues of owed work, the match index and the key digests.
 *
 * One thread uses a ledger at a time. */
#pragma once

#include "hub/ledger/progress.h"
#include "hub/merge/match.h"
#include "hub/store/store.h"

typedef struct Ledger Ledger;

/* `store` is locked and adapted (or is STORE_READ), and outlives the ledger. Make a new one each time that the lock is
 * taken, as it caches what the store holds. */
Ledger *ledger_open(Store *store, const Mapping *mapping, GError **error);
void ledger_close(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_close)

Store *ledger_store(const Ledger *ledger);
const Mapping *ledger_mapping(const Ledger *ledger);

/* Use these in place of the store's own. */
bool ledger_commit(Ledger *ledger, bool durable, GError **error);
bool ledger_rollback(Ledger *ledger, GError **error);

/* A new, blank record with the next id. */
Record *ledger_create(Ledger *ledger, Records *records, GError **error);
bool ledger_save(Ledger *ledger, Records *records, GError **error);

/* Load records in batches, all of them or by id (int64_t), pass each batch to `edit`, and save it. */
bool ledger_edit_all(Ledger *ledger, const Entity *entity, RecordsEdit edit, void *data, GError **error);
bool ledger_edit_ids(Ledger *ledger, const Entity *entity, const GArray *ids, RecordsEdit edit, void *data,
                     GError **error);

/* While a set is watched, a save of another copy of one of its records sets its `outdated`. */
void ledger_watch(Ledger *ledger, Records *records);
void ledger_unwatch(Ledger *ledger, Records *records);
/* Records created, changed or deleted, and conflicts recorded, since the ledger was opened. */
int64_t ledger_changed_count(const Ledger *ledger);
int64_t ledger_conflict_count(const Ledger *ledger);

/* A binding's progress, to read or change. It is saved with the next commit. */
Progress *ledger_progress(Ledger *ledger, const Binding *binding);

/* What identifies a record across systems: the entity's `match`, else its natural key. */
const Matcher *ledger_matcher(const Ledger *ledger, const Entity *entity);
FieldList ledger_natural_key(const Ledger *ledger, const Entity *entity); /* Empty if no system has one. */
/* Says which fields a system uses as the entity's key (NULL: as before), and builds the match index anew if what it
 * is made from has changed. */
bool ledger_fit_matcher(Ledger *ledger, const Entity *entity, const FieldList *natural_key, GError **error);

/* Loads into an empty `records` the next batch after id `after` that may have work for the binding; none means done.
 * Once dealt with, call ledger_pass() and then save them, which queues those that still have some. */
bool ledger_next_owed(Ledger *ledger, const Binding *binding, int64_t after, size_t most, Records *records,
                      GError **error);
void ledger_pass(Ledger *ledger, const Binding *binding, int64_t last_id);
/* Passes each such batch to `visit`, and saves none. */
bool ledger_each_owed(Ledger *ledger, const Binding *binding, RecordsEdit visit, void *data, GError **error);

/* Followers. Loads into an empty `records` the next batch of records that were created, changed, deleted or brought
 * back since the follower `name` last took them, and marks them as taken in the open transaction. None means done.
 * A new follower gets every record. */
bool ledger_follow(Ledger *ledger, const char *name, Records *records, GError **error);
/* Makes the follower start again from the first record. */
bool ledger_follow_anew(Ledger *ledger, const Entity *entity, const char *name, GError **error);
bool ledger_is_followed(const Ledger *ledger, const Entity *entity, const char *name);
bool ledger_unfollow(Ledger *ledger, const Entity *entity, const char *name, GError **error);
/* Ends the entity's followers whose names start with `prefix` and are not among `names` (char *), so that changes stop
 * being queued for them. */
bool ledger_keep_followers(Ledger *ledger, const Entity *entity, const char *prefix, GPtrArray *names, GError **error);
/* Changes a derived reference of live records. The follower `name` does it, and is not told. */
bool ledger_refer(Ledger *ledger, const char *name, const References *references, int64_t now_us, GError **error);
