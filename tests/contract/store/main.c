/* What hub/store promises, on either engine. */
#include <glib/gstdio.h>
#include <libpq-fe.h>

#include "hub/mapping/load.h"
#include "tests/contract/store/fixture.h"

static const char *postgres_url;

void hub_fail(Hub *hub, const char *call, int line)
{
    fail_msg("line %d: %s: %s", line, call, hub->error ? hub->error->message : "failed");
}

void hub_expect_error(Hub *hub, ErrorCode code, const char *words)
{
    if (!error_is(hub->error, code) || !strstr(hub->error->message, words))
        fail_msg("expected error %d with \"%s\", got: %s", code, words, hub->error ? hub->error->message : "none");
    g_clear_error(&hub->error);
}

Store *hub_open(Hub *hub, const char *yaml, StoreMode mode)
{
    const char *text = arena_printf(hub->arena, "hub: '%s'\n%s", hub->url, yaml);
    Mapping *mapping = mapping_parse("navette.yaml", text, strlen(text), &hub->error);
    ok(hub, mapping);
    g_ptr_array_add(hub->mappings, mapping);
    Store *store = store_open(mapping, mode, &hub->error);
    g_ptr_array_add(hub->stores, store);
    return store;
}

void hub_use(Hub *hub, const char *yaml, StoreMode mode)
{
    if (hub->store) {
        ok(hub, store_commit(hub->store, false, &hub->error));
        g_ptr_array_remove(hub->stores, hub->store);
    }
    hub->store = hub_open(hub, yaml, mode);
    ok(hub, hub->store);
    ok(hub, mode == STORE_READ || store_adapt(hub->store, &hub->error));
    hub->entity = store_mapping(hub->store)->entities[0];
    hub->crm = &hub->entity->bindings[0];
    hub->erp = &hub->entity->bindings[hub->entity->n_bindings - 1];
}

Records *hub_records(Hub *hub)
{
    Records *records = records_new(hub->entity);
    g_ptr_array_add(hub->sets, records);
    return records;
}

Record *hub_new_record(Records *records, int64_t id)
{
    Record *record = records_add(records, id);
    record->is_new = record->dirty = true;
    record->modified_us = INT64_C(1800000000250000);
    return record;
}

Record *hub_load(Hub *hub, Records *records, int64_t id)
{
    Record *found = NULL;
    ok(hub, store_load_ids(hub->store, records ? records : hub_records(hub), &id, 1, &found, &hub->error));
    return found;
}

void hub_save(Hub *hub, Records *records)
{
    ok(hub, store_save(hub->store, records, &hub->error));
}

const char *hub_select(Hub *hub, size_t width, const char *sql)
{
    g_autoptr(Batch) rows = batch_new(width);
    ok(hub, store_query(hub->store, sql, NULL, NULL, 0, rows, &hub->error));
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < rows->count * width; i++) {
        const char *separator = i % width ? " " : "|";
        g_string_append_printf(text, "%s%s", i ? separator : "", rows->values[i].data ? rows->values[i].data : "-");
    }
    return arena_copy(hub->arena, text->str, text->len);
}

void assert_value(Value actual, Value expected)
{
    if (!value_same_bytes(actual, expected))
        fail_msg("\"%.80s\" (%zu bytes) is not \"%.80s\" (%zu bytes)", actual.data ? actual.data : "NULL", actual.size,
                 expected.data ? expected.data : "NULL", expected.size);
}

int hub_setup(void **state)
{
    Hub *hub = *state = g_new0(Hub, 1);
    hub->folder = g_dir_make_tmp("navette-store-XXXXXX", NULL);
    hub->url = postgres_url ? g_strdup(postgres_url) : g_strdup_printf("sqlite:%s/hub.db", hub->folder);
    hub->mappings = g_ptr_array_new_with_free_func((GDestroyNotify)mapping_free);
    hub->stores = g_ptr_array_new_with_free_func((GDestroyNotify)store_close);
    hub->sets = g_ptr_array_new_with_free_func((GDestroyNotify)records_free);
    hub->arena = arena_new();
    return 0;
}

int hub_teardown(void **state)
{
    Hub *hub = *state;
    g_ptr_array_unref(hub->sets);
    g_ptr_array_unref(hub->stores);
    g_ptr_array_unref(hub->mappings);
    if (postgres_url) {
        PGconn *connection = PQconnectdb(postgres_url);
        /* The lock waits until the server has ended the sessions that held it. */
        PQclear(PQexec(connection, "SET client_min_messages = error; DROP SCHEMA IF EXISTS navette CASCADE;"
                                   "SELECT pg_advisory_xact_lock(1851881061, 0)"));
        PQfinish(connection);
    }
    g_autoptr(GDir) folder = g_dir_open(hub->folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_remove(arena_printf(hub->arena, "%s/%s", hub->folder, name));
    g_rmdir(hub->folder);
    g_clear_error(&hub->error);
    arena_free(hub->arena);
    g_free(hub->folder);
    g_free(hub->url);
    g_free(hub);
    return 0;
}

int main(int argc, char **argv)
{
    postgres_url = argc > 1 && g_str_has_prefix(argv[1], "postgres") ? argv[1] : NULL;
    return store_record_tests() + store_scout_tests() + store_set_tests() + store_life_tests();
}
