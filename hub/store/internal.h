/* The store's own view of itself. Private to hub/store. */
#pragma once

#include <inttypes.h>

#include "hub/base/error.h"
#include "hub/store/database.h"
#include "hub/store/memo.h"

#define OWNER_MISSING (-1) /* The number of what the hub does not have yet. */

typedef enum { OWNER_SYSTEM, OWNER_ENTITY, OWNER_FIELD, OWNER_BINDING, OWNER_FOLLOWER, OWNER_RETIRED } OwnerKind;

enum { LOCK_RETRY_MS = 10 };

/* A row of navette_owner. */
typedef struct {
    int64_t id;
    OwnerKind kind;
    int64_t entity, target;
    const char *name, *sql_name;
    Type type;
    const void *object; /* Its System, Entity, Field or Binding; NULL if the mapping has none. */
} Owner;

/* Where a field or a key lies in its entity's table. */
typedef struct {
    int64_t id;
    const char *column;
    /* Fields only. These differ from the above, and from the field, until a change of type has been carried out. */
    const char *stored_column;
    Type stored_type;
    int64_t stored_target;
} Seat;

typedef struct {
    int64_t id;
    const char *table;
    Seat *fields, *keys;
    size_t *order; /* The fields' indexes, by id. */
} Layout;

struct Store {
    const Mapping *mapping;
    StoreMode mode;
    Database *database;
    char *uuid;
    bool locked;
    bool stands_in;      /* For a hub that does not exist. */
    bool trial;          /* One transaction, never committed; a savepoint stands for the last commit. */
    bool adapted;        /* The catalog has changed in the open transaction. */
    GStringChunk *names; /* They last as long as the store. */
    Memo memo;

    /* For scout.c. The first two belong to the thread that is seeking. */
    Store *scout;
    bool has_tried_scout;
    int64_t transaction; /* Counts those that have ended. */
    GHashTable *saved;   /* The records that the open one has changed. */

    /* The catalog, read anew by catalog_load(). */
    Arena *arena;
    GPtrArray *owners; /* Owner *, by id; NULL where there is none. */
    int64_t *system_ids;
    Layout *layouts;
    bool fits; /* The hub has all that the mapping names, under those names and types. */
};

/* The columns of an entity's table, as they are loaded and saved: these, then the keys, then the fields. */
enum { COLUMN_ID, COLUMN_MODIFIED, COLUMN_STATE, COLUMN_DELETED, COLUMN_FIRST_KEY };

static inline const Layout *layout_of(const Store *store, const Entity *entity)
{
    return &store->layouts[entity->index];
}

/* query.c. Each starts a transaction if none is open. */
bool store_begin(Store *store, GError **error);
bool store_execute(Store *store, const Statement *statement, Batch *out, GError **error);
bool store_run(Store *store, Batch *out, GError **error, const char *format, ...) G_GNUC_PRINTF(4, 5);
bool store_update(Store *store, const Bulk *bulk, GError **error);
bool store_remove(Store *store, const Bulk *bulk, GError **error);
/* The first column of the first row; 0 if there is none. */
bool store_number(Store *store, int64_t *number, GError **error, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* probe.c. Things to look up, as {rows} in the order of an index, without those that are null or 0. */
typedef struct {
    Batch *rows;
    size_t *positions; /* Where each row was in the caller's array. */
    Type type;
} Probe;

Probe probe_of_ids(const int64_t *ids, size_t count);
Probe probe_of_keys(const Value *keys, size_t count);
void probe_clear(Probe *probe);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Probe, probe_clear)
/* Runs "SELECT r.n, " and `format`. A LEFT JOIN keeps the planner from putting the table first. */
bool probe_run(Store *store, const Probe *probe, Batch *out, GError **error, const char *format, ...)
    G_GNUC_PRINTF(5, 6);

static inline size_t probe_position(const Probe *probe, const Value *result)
{
    return probe->positions[value_to_int(result[0])];
}

/* scout.c */
void scout_note_saved(Store *store, const Entity *entity, int64_t id);
void scout_note_end(Store *store); /* Of a transaction. */
void scout_dismiss(Store *store);

/* keys.c */
bool keys_may_be_held(Store *store, const Binding *binding, const Probe *probe, bool *may, GError **error);

/* format.c. It may put a scratch database in the place of `store->database`. */
bool format_bring_up_to_date(Store *store, GError **error);

/* catalog.c */
extern const char *const owner_kinds[];
bool catalog_load(Store *store, GError **error);
Owner *catalog_owner(const Store *store, int64_t id); /* NULL if there is none. */
const char *catalog_quote(Store *store, const char *name);
bool seat_is_retyped(const Store *store, const Seat *seat, const Field *field);

/* state.c: all of a record that has no column of its own. */
Fit state_fit(const Store *store, Type type, Value value);
void state_write(const Store *store, const Entity *entity, const Record *record, GString *out);
/* False if it is damaged. The record's values then point into `state`. */
bool state_read(const Store *store, Records *records, Record *record, Value state);
bool state_damaged(const Store *store, const Entity *entity, int64_t id, GError **error); /* Says so; returns false. */

/* queue.c */
/* Fills `ids` (int64_t), which is empty, with the first `most` that come after `after`. */
bool queue_next(Store *store, int64_t queue, int64_t after, size_t most, GArray *ids, GError **error);
void queue_append_test(GString *sql, int64_t queue, const char *id); /* That the expression `id` is in the queue. */

/* store.c. A reader that `store` may wait for, as it never waits long for a lock or for a pooler's session, which
 * `store` may be holding up. NULL if there can be none. */
Store *store_open_beside(const Store *store);
/* The memo, fit for work on so many rows. Without the lock it stays empty. */
Memo *store_memo(Store *store, size_t rows);

/* Parts of store_save(). */
bool rejects_apply(Store *store, const GArray *rejects, GError **error);
bool history_add(Store *store, const Records *records, GError **error);
bool conflicts_add(Store *store, const Records *records, GError **error);
