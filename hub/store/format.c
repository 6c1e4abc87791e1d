/* Tells whether a database is a hub and of which format, and makes or migrates it. */
#include "hub/base/clock.h"
#include "hub/base/embedded.h"
#include "hub/store/internal.h"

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

bool format_bring_up_to_date(Store *store, GError **error)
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
