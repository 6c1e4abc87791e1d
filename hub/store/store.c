/* Opening a hub, its format, its lock and its transactions. */
#include "hub/base/clock.h"
#include "hub/base/embedded.h"
#include "hub/store/internal.h"
#include "hub/store/upkeep.h"

enum { LOCK_RETRY_MS = 10, NAMES_BLOCK = 4096 };

static bool run_alone(Database *database, const char *sql, Batch *out, GError **error)
{
    return database->type->run(database, &(Statement){.sql = sql}, out, error);
}

/* `*format` is 0 if there is no hub yet. */
static bool read_format(Store *store, int64_t *format, GError **error)
{
    Database *database = store->database;
    g_autoptr(Batch) rows = batch_new(2);
    *format = 0;
    if (!run_alone(database, database->type->census_sql, rows, error))
        return false;
    bool is_hub = value_to_int(rows->values[0]) > 0, is_empty = value_to_int(rows->values[1]) == 0;
    if (!is_hub && is_empty)
        return true;
    batch_clear(rows);
    if (is_hub && !run_alone(database, "SELECT format, uuid FROM navette_hub", rows, error))
        return false;
    if (rows->count != 1) {
        error_set(error, ERROR_HUB, "%s is a database, but not a Navette hub", database->label);
        return error_hint(error, "It was left as it is. The hub needs a database of its own: change `hub:`.");
    }
    *format = value_to_int(rows->values[0]);
    g_free(store->uuid);
    store->uuid = g_strdup(rows->values[1].data);
    if (*format <= STORE_FORMAT)
        return true;
    error_set(error, ERROR_HUB, "%s has format %" PRId64 ", which is newer than this program's (%d)", database->label,
              *format, STORE_FORMAT);
    return error_hint(error, "It was left as it is. Upgrade Navette.");
}

static const char *migration(int64_t format)
{
    g_autofree char *prefix = g_strdup_printf("schema/%03" PRId64 "_", format);
    const EmbeddedFile *file = embedded_files;
    while (file->path && !g_str_has_prefix(file->path, prefix))
        file++;
    g_assert(file->path);
    return file->text;
}

static bool migrate(Store *store, int64_t format, GError **error)
{
    if (format == 0) {
        store->uuid = g_uuid_string_random();
        if (!store_script(store, store->database->type->founding_sql, error))
            return false;
    }
    while (format < STORE_FORMAT)
        if (!store_script(store, migration(++format), error))
            return false;
    return store_script(store, store->database->type->tuning_sql, error) &&
           store_run(store, NULL, error, "DELETE FROM navette_hub") &&
           store_query(store, "INSERT INTO navette_hub (format, uuid) VALUES (" G_STRINGIFY(STORE_FORMAT) ", ?)",
                       (Value[]){value_of(store->uuid)}, (Type[]){TYPE_TEXT}, 1, NULL, error) &&
           store_commit(store, true, error);
}

/* Under the cycle lock. Whoever has it may be migrating too, and then keep it for a long cycle. */
static bool migrate_locked(Store *store, int64_t format, GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + DATABASE_WAIT_MS * US_PER_MS;
    while (format < STORE_FORMAT) {
        g_autoptr(GError) refusal = NULL;
        bool locked = store_lock(store, NULL, LOCK_RETRY_MS, &refusal);
        if (!locked && (!error_is(refusal, ERROR_BUSY) || g_get_monotonic_time() > deadline_us)) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return false;
        }
        if (!read_format(store, &format, error))
            return false;
        if (locked) {
            bool ok = format == STORE_FORMAT || migrate(store, format, error);
            store_unlock(store);
            return ok;
        }
    }
    return true;
}

/* A hub that does not exist, for those who must not make it. */
static bool stand_in(Store *store, GError **error)
{
    store->database->type->close(store->database);
    store->stands_in = true;
    store->database = sqlite_hub_scratch(error);
    return store->database && migrate(store, 0, error) &&
           (store->mode != STORE_READ || (store_adapt(store, error) && store_commit(store, false, error)));
}

static bool bring_up_to_date(Store *store, GError **error)
{
    int64_t format = 0;
    if (!read_format(store, &format, error))
        return false;
    if (store->mode == STORE_WRITE)
        return store->database->type->claim(store->database, error) && migrate_locked(store, format, error);
    if (format == 0)
        return stand_in(store, error);
    store->trial = store->mode == STORE_TRIAL;
    if (format == STORE_FORMAT)
        return true;
    error_set(error, ERROR_HUB, "%s has the older format %" PRId64, store->database->label, format);
    return error_hint(error, "Run `navette sync`, which brings it up to date.");
}

Store *store_open(const Mapping *mapping, StoreMode mode, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->mapping = mapping;
    store->mode = mode;
    store->names = g_string_chunk_new(NAMES_BLOCK);
    store->arena = arena_new();
    store->owners = g_ptr_array_new();
    if (g_str_has_prefix(mapping->hub, "sqlite:"))
        store->database = sqlite_hub_open(mapping->hub + strlen("sqlite:"), mode, error);
    else
        store->database = postgres_hub_open(mapping->hub, error);
    if (!store->database || !bring_up_to_date(store, error) || !catalog_load(store, error))
        return NULL;
    return g_steal_pointer(&store);
}

void store_close(Store *store)
{
    if (!store)
        return;
    if (store->database)
        store->database->type->close(store->database);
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
    store->database->type->unlock(store->database);
    store->locked = false;
}

bool store_commit(Store *store, bool durable, GError **error)
{
    Database *database = store->database;
    bool ok = false;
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
