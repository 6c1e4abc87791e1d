/* An open hub, with its lock and its transactions. */
#include "hub/base/clock.h"
#include "hub/store/internal.h"
#include "hub/store/upkeep.h"

enum { NAMES_BLOCK = 4096 };

static Store *open_store(const Mapping *mapping, StoreMode mode, bool is_patient, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->mapping = mapping;
    store->mode = mode;
    store->names = g_string_chunk_new(NAMES_BLOCK);
    store->arena = arena_new();
    store->owners = g_ptr_array_new();
    store->saved = g_hash_table_new(NULL, NULL);
    if (g_str_has_prefix(mapping->hub, "sqlite:"))
        store->database = sqlite_hub_open(mapping->hub + strlen("sqlite:"), mode, error);
    else
        store->database = postgres_hub_open(mapping->hub, is_patient, error);
    if (!store->database || !format_bring_up_to_date(store, error) || !catalog_load(store, error))
        return NULL;
    return g_steal_pointer(&store);
}

Store *store_open(const Mapping *mapping, StoreMode mode, GError **error)
{
    return open_store(mapping, mode, true, error);
}

Store *store_open_beside(const Store *store)
{
    return store->database->is_pooled ? NULL : open_store(store->mapping, STORE_READ, false, NULL);
}

void store_close(Store *store)
{
    if (!store)
        return;
    scout_dismiss(store);
    if (store->database)
        store->database->type->close(store->database);
    g_hash_table_unref(store->saved);
    memo_clear(&store->memo);
    g_string_chunk_free(store->names);
    g_ptr_array_unref(store->owners);
    arena_free(store->arena);
    g_free(store->uuid);
    g_free(store);
}

bool store_fits(const Store *store)
{
    return store->fits && !store->stands_in;
}

const char *store_uuid(const Store *store)
{
    return store->uuid;
}

Engine store_engine(const Store *store)
{
    return store->database->type->engine;
}

const Mapping *store_mapping(const Store *store)
{
    return store->mapping;
}

/* With their former names, under which a machine that has the mapping from before a rename locks them. */
static const char **wanted_names(const Mapping *mapping, const bool *wanted)
{
    const char **names = g_new0(const char *, 2 * mapping->n_entities + 1);
    size_t count = 0;
    for (size_t i = 0; i < mapping->n_entities; i++) {
        if (wanted[i])
            names[count++] = mapping->entities[i]->name;
        if (wanted[i] && mapping->entities[i]->was)
            names[count++] = mapping->entities[i]->was;
    }
    return names;
}

bool store_lock(Store *store, const bool *wanted, int64_t wait_ms, GError **error)
{
    store_unlock(store);
    g_autofree const char **names = wanted ? wanted_names(store->mapping, wanted) : NULL;
    int64_t deadline_us = g_get_monotonic_time() + wait_ms * US_PER_MS;
    while (store->database->type->try_lock(store->database, names, &store->locked, error)) {
        if (store->locked)
            return true;
        if (g_get_monotonic_time() >= deadline_us)
            return error_set(error, ERROR_BUSY, "another cycle is running on %s", store->database->label);
        g_usleep(LOCK_RETRY_MS * US_PER_MS);
    }
    return false;
}

void store_unlock(Store *store)
{
    if (!store->locked)
        return;
    store_rollback(store); /* Nothing may be committed after the lock has gone. */
    scout_dismiss(store);
    store->database->type->unlock(store->database);
    store->locked = false;
}

bool store_commit(Store *store, bool durable, GError **error)
{
    Database *database = store->database;
    bool ok = false;
    scout_note_end(store);
    if (store->trial) {
        ok = !database->in_transaction || database->type->script(database, "RELEASE trial; SAVEPOINT trial", error);
    } else {
        ok = database->type->commit(database, durable && store->mode == STORE_WRITE, error);
        database->in_transaction = database->in_transaction && !ok;
    }
    if (!ok)
        store_rollback(store);
    store->adapted = false;
    return ok;
}

void store_rollback(Store *store)
{
    Database *database = store->database;
    memo_clear(&store->memo);
    scout_note_end(store);
    if (!database->in_transaction)
        return;
    if (store->trial) {
        database->type->script(database, "ROLLBACK TO trial", NULL);
    } else {
        database->type->rollback(database);
        database->in_transaction = false;
    }
    if (store->adapted)
        catalog_load(store, NULL);
    store->adapted = false;
}

Memo *store_memo(Store *store, size_t rows)
{
    if (store->locked)
        memo_make_room(&store->memo, store->mapping, rows);
    return &store->memo;
}

bool store_scrub(Store *store, GError **error)
{
    g_assert(!store->database->in_transaction);
    return store->database->type->scrub(store->database, error);
}
