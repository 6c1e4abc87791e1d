/* Taking records, and what is known of their past, out of the hub. */
#include "hub/base/ids.h"
#include "hub/store/internal.h"
#include "hub/store/upkeep.h"

static void append_idle(Store *store, const Entity *entity, GString *sql)
{
    for (int64_t id = 1; id < store->owners->len; id++) {
        const Owner *owner = catalog_owner(store, id);
        if (!owner || owner->entity != store_entity_id(store, entity))
            continue;
        if (owner->kind == OWNER_BINDING)
            g_string_append_printf(sql, " AND t.%s IS NULL", catalog_quote(store, owner->sql_name));
        if (owner->kind == OWNER_BINDING || owner->kind == OWNER_FOLLOWER)
            queue_append_test(g_string_append(sql, " AND NOT "), id, "t.hub_id");
    }
}

bool store_deleted_after(Store *store, const Entity *entity, bool idle, DeletedCursor *cursor, GArray *ids,
                         GError **error)
{
    g_autoptr(Batch) rows = batch_new(2);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(
        sql, "SELECT deleted_at, hub_id FROM %s t WHERE deleted_at IS NOT NULL AND (deleted_at, hub_id) < (?, ?)",
        store_table(store, entity));
    if (idle)
        append_idle(store, entity, sql);
    g_string_append_printf(sql, " ORDER BY deleted_at DESC, hub_id DESC LIMIT %zu", records_batch_size(entity));
    const Value bound[] = {value_of_instant(rows->arena, cursor->deleted_us), value_of_int(rows->arena, cursor->id)};
    Statement statement = {sql->str, bound, G_N_ELEMENTS(bound), .types = (Type[]){TYPE_TIMESTAMP, TYPE_INTEGER}};
    if (!store_execute(store, &statement, rows, error))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        *cursor = (DeletedCursor){value_to_instant(batch_row(rows, i)[0]), value_to_int(batch_row(rows, i)[1])};
        g_array_append_val(ids, cursor->id);
    }
    return true;
}

bool store_referred(Store *store, const Entity *entity, const Field *field, const int64_t *parents, size_t count,
                    GArray *out, GError **error)
{
    g_autoptr(Batch) rows = batch_new(1);
    g_autofree char *sql = g_strdup_printf(
        "SELECT c0 FROM {rows} WHERE (SELECT 1 FROM %s t WHERE t.%s = r.c0%s LIMIT 1) = 1", store_table(store, entity),
        store_column(store, entity, field), field->target == entity ? " AND t.hub_id <> r.c0" : "");
    if (!store_index_field(store, entity, field, error) || !store_query_ids(store, sql, parents, count, rows, error))
        return false;
    for (size_t i = 0; i < rows->count; i++)
        ids_add(out, value_to_int(rows->values[i]));
    return true;
}

static bool drop_past(Store *store, const Entity *entity, const int64_t *ids, size_t count, GError **error)
{
    g_autoptr(Batch) rows = batch_new(2);
    for (size_t i = 0; i < count; i++) {
        Value *row = batch_add(rows);
        row[0] = value_of_int(rows->arena, store_entity_id(store, entity));
        row[1] = value_of_int(rows->arena, ids[i]);
    }
    Bulk bulk = {"navette_history", (const char *[]){"entity", "hub_id"}, (Type[]){TYPE_INTEGER, TYPE_INTEGER}, rows};
    if (!store_remove(store, &bulk, error))
        return false;
    bulk.table = "navette_conflict";
    return store_remove(store, &bulk, error);
}

bool store_erase(Store *store, const Entity *entity, const int64_t *ids, size_t count, GError **error)
{
    for (int64_t id = 1; id < store->owners->len; id++) {
        const Owner *owner = catalog_owner(store, id);
        if (!owner || owner->entity != store_entity_id(store, entity) || owner->object || !*owner->sql_name ||
            owner->kind == OWNER_BINDING)
            continue;
        g_autofree char *sql = g_strdup_printf("UPDATE %s SET %s = NULL WHERE hub_id {in_rows}",
                                               store_table(store, entity), catalog_quote(store, owner->sql_name));
        if (!store_query_ids(store, sql, ids, count, NULL, error))
            return false;
    }
    return drop_past(store, entity, ids, count, error);
}

bool store_erase_past(Store *store, const Entity *entity, int64_t id, int64_t through_us, GError **error)
{
    g_autofree char *past = g_strdup_printf("entity = %" PRId64 " AND hub_id = %" PRId64 " AND at_us <= %" PRId64,
                                            store_entity_id(store, entity), id, through_us);
    return store_run(store, NULL, error, "DELETE FROM navette_history WHERE %s", past) &&
           store_run(store, NULL, error, "DELETE FROM navette_conflict WHERE %s AND open = 0", past);
}

bool store_purge(Store *store, const Entity *entity, const int64_t *ids, size_t count, GError **error)
{
    g_auto(Probe) probe = probe_of_ids(ids, count);
    memo_clear(&store->memo);
    Bulk bulk = {store_table(store, entity), (const char *[]){"hub_id"}, &probe.type, probe.rows};
    return store_remove(store, &bulk, error) && drop_past(store, entity, ids, count, error);
}

/* Ids rise with time, so only the first batch of them is looked at. */
static bool expire(Store *store, const char *table, const char *condition, int64_t before_us, bool *more,
                   GError **error)
{
    g_autoptr(Batch) ids = batch_new(1);
    if (!store_run(store, ids, error,
                   "SELECT id FROM (SELECT id, at_us FROM %s WHERE %s ORDER BY id LIMIT %d) s WHERE at_us < %" PRId64,
                   table, condition, BATCH_MAX_ROWS, before_us))
        return false;
    *more = ids->count > 0;
    return store_remove(store, &(Bulk){table, (const char *[]){"id"}, (Type[]){TYPE_INTEGER}, ids}, error);
}

bool store_expire_history(Store *store, int64_t before_us, bool *more, GError **error)
{
    return expire(store, "navette_history", "true", before_us, more, error);
}

bool store_expire_conflicts(Store *store, int64_t before_us, bool *more, GError **error)
{
    return expire(store, "navette_conflict", "open = 0", before_us, more, error);
}
