/* Records out of the entities' tables. */
#include "hub/base/ids.h"
#include "hub/store/internal.h"

/* Rows of the result become records in place: their bytes are read straight into the records' arena. */
typedef struct {
    Store *store;
    Records *records;
    Batch rows; /* The columns of internal.h; after the one of probe_run(), if that is used. */
    char *columns;
    Value stamp; /* The last one read. Records saved together share theirs. */
    int64_t stamp_us;
} Loader;

static void loader_clear(Loader *loader)
{
    g_free(loader->rows.values);
    g_free(loader->columns);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loader, loader_clear)

static size_t keys_loaded(const Records *records)
{
    return records->only ? 0 : records->entity->n_bindings;
}

static size_t fields_loaded(const Records *records)
{
    return records->only ? records->only->count : records->entity->n_fields;
}

static size_t field_loaded(const Records *records, size_t n)
{
    return records->only ? records->only->fields[n]->index : n;
}

static Loader loader_make(Store *store, Records *records)
{
    const Layout *layout = layout_of(store, records->entity);
    GString *columns = g_string_new(NULL);
    g_string_printf(columns, "t.hub_id, %s, t.navette_state, t.deleted_at", records->only ? "NULL" : "t.modified_at");
    for (size_t i = 0; i < keys_loaded(records); i++)
        g_string_append_printf(columns, ", t.%s", layout->keys[i].column);
    for (size_t n = 0; n < fields_loaded(records); n++) {
        const Seat *seat = &layout->fields[field_loaded(records, n)];
        if (store->database->type->rough_types >> seat->stored_type & 1)
            g_string_append(columns, ", NULL");
        else
            g_string_append_printf(columns, ", t.%s", seat->stored_column);
    }
    Batch rows = {.width = COLUMN_FIRST_KEY + keys_loaded(records) + fields_loaded(records), .arena = records->arena};
    return (Loader){.store = store, .records = records, .rows = rows, .columns = g_string_free(columns, FALSE)};
}

static int64_t instant_of(Loader *loader, Value stamp)
{
    if (value_is_null(stamp))
        return 0;
    if (!value_same_bytes(stamp, loader->stamp)) {
        loader->stamp = stamp;
        loader->stamp_us = value_to_instant(stamp);
    }
    return loader->stamp_us;
}

/* Null if the new type has no such value. A hub id means nothing outside the entity that it referred to. */
static Value converted(Arena *arena, Type from, Type to, Value value)
{
    Value result = VALUE_NULL;
    if (value.data && from == TYPE_BOOLEAN && type_is_number(to))
        value = value_of(value_is_word(value, "true") ? "1" : "0");
    if (value.data && from == TYPE_TIMESTAMP && to == TYPE_DATETIME && g_str_has_suffix(value.data, "+00:00"))
        value.size -= strlen("+00:00");
    if (value_is_null(value) || from == TYPE_REF || to == TYPE_REF || value_parse(to, value, NULL, arena, &result))
        return VALUE_NULL;
    return result;
}

static void convert_field(Records *records, Record *record, const Field *field, Type from)
{
    Cell *cell = &record->cells[field->index];
    Value value = converted(records->arena, from, field->type, cell->value);
    cell->given = cell->given && (value.data || !cell->value.data);
    cell->value = value;
    for (size_t i = 0; i < records->entity->n_bindings; i++) {
        Slot *slot = &record->links[i].slots[field->index];
        slot->shadow = converted(records->arena, from, field->type, slot->shadow);
        if (!cell->given)
            slot->flags &= (uint8_t)~SLOT_OWED; /* Our loss of a value is not to be written anywhere. */
    }
}

static Record *take_row(Loader *loader, const Value *row, GError **error)
{
    Records *records = loader->records;
    const Entity *entity = records->entity;
    int64_t id = value_to_int(row[COLUMN_ID]);
    Record *record = records_find(records, id);
    if (record)
        return record;
    record = records_add(records, id);
    record->modified_us = instant_of(loader, row[COLUMN_MODIFIED]);
    record->deleted_us = record->stored_deleted_us = instant_of(loader, row[COLUMN_DELETED]);
    const Value *keys = row + COLUMN_FIRST_KEY, *values = keys + keys_loaded(records);
    for (size_t i = 0; i < keys_loaded(records); i++)
        record->links[i].key = record->links[i].stored_key = store_key_decode(records->arena, keys[i]);
    for (size_t n = 0; n < fields_loaded(records); n++)
        record->cells[field_loaded(records, n)].value = values[n];
    if (!state_read(loader->store, records, record, row[COLUMN_STATE])) {
        state_damaged(loader->store, entity, id, error);
        return NULL;
    }
    const Seat *seats = layout_of(loader->store, entity)->fields;
    for (size_t i = 0; i < entity->n_fields && !records->only; i++) {
        if ((seats[i].stored_type != entity->fields[i].type || seats[i].stored_target) &&
            seat_is_retyped(loader->store, &seats[i], &entity->fields[i]))
            convert_field(records, record, &entity->fields[i], seats[i].stored_type);
        record->cells[i].stored = record->cells[i].value;
        record->cells[i].given |= entity->fields[i].derived && record->cells[i].value.data; /* See store_refer(). */
    }
    return record;
}

static bool load_probed(Store *store, Records *records, const Probe *probe, const char *column, Record **found,
                        GError **error)
{
    if (!probe->rows->count)
        return true;
    g_auto(Loader) loader = loader_make(store, records);
    loader.rows.width++;
    if (!probe_run(store, probe, &loader.rows, error, "%s FROM {rows} LEFT JOIN %s t ON t.%s = r.c0", loader.columns,
                   store_table(store, records->entity), column))
        return false;
    for (size_t i = 0; i < loader.rows.count; i++) {
        const Value *row = batch_row(&loader.rows, i);
        if (value_is_null(row[1 + COLUMN_ID]))
            continue;
        Record *record = take_row(&loader, row + 1, error);
        if (!record)
            return false;
        if (found)
            found[probe_position(probe, row)] = record;
    }
    return true;
}

bool store_load_keys(Store *store, Records *records, const Binding *binding, const Value *keys, size_t count,
                     Record **found, GError **error)
{
    for (size_t i = 0; found && i < count; i++)
        found[i] = NULL;
    g_auto(Probe) probe = probe_of_keys(keys, count);
    bool may = true;
    return keys_may_be_held(store, binding, &probe, &may, error) &&
           (!may || load_probed(store, records, &probe, store_key_column(store, binding), found, error));
}

/* `source` is a query of whole rows of the table, in order. The server tells their sizes without reading them. */
static char *bounded_by_size(const Loader *loader, const char *source)
{
    const Entity *entity = loader->records->entity;
    const Seat *seats = layout_of(loader->store, entity)->fields;
    g_autoptr(GString) size = g_string_new("coalesce(octet_length(navette_state), 0)::bigint");
    for (size_t n = 0; n < fields_loaded(loader->records); n++) {
        const Seat *seat = &seats[field_loaded(loader->records, n)];
        if (seat->stored_type == TYPE_TEXT || seat->stored_type == TYPE_JSON || seat->stored_type == TYPE_BYTES)
            g_string_append_printf(size, " + coalesce(octet_length(%s), 0)", seat->stored_column);
    }
    /* A running sum costs as much as the rows themselves, so it is left out when all of them fit. */
    return g_strdup_printf(
        "(WITH total AS MATERIALIZED (SELECT sum((%s)::float8) < %zu AS fits FROM (%s) s) "
        "SELECT *, 0 FROM (%s) s WHERE (SELECT fits FROM total) UNION ALL "
        "SELECT * FROM (SELECT *, sum((%s)::float8) OVER (ROWS UNBOUNDED PRECEDING) - (%s) AS navette_before "
        "FROM (%s) s) s WHERE navette_before < %zu AND NOT (SELECT fits FROM total)) t",
        size->str, BATCH_MAX_BYTES, source, source, size->str, size->str, source, BATCH_MAX_BYTES);
}

/* `ids` (may be NULL) is the source's {rows}. Unless it `needs_all`, it stops at BATCH_MAX_BYTES. */
static bool load_in_order(Store *store, Records *records, const char *source, const Probe *ids, bool needs_all,
                          GError **error)
{
    g_auto(Loader) loader = loader_make(store, records);
    g_autofree char *from = store->database->type->sends_whole && !needs_all ? bounded_by_size(&loader, source)
                                                                             : g_strdup_printf("(%s) t", source);
    g_autofree char *sql = g_strdup_printf("SELECT %s FROM %s", loader.columns, from);
    Statement statement = {.sql = sql,
                           .rows = ids ? ids->rows : NULL,
                           .types = (Type[]){TYPE_INTEGER},
                           .most_bytes = needs_all ? 0 : BATCH_MAX_BYTES};
    if (!store_execute(store, &statement, &loader.rows, error))
        return false;
    for (size_t i = 0; i < loader.rows.count; i++)
        if (!take_row(&loader, batch_row(&loader.rows, i), error))
            return false;
    return true;
}

bool store_load_after(Store *store, Records *records, int64_t after, size_t most, GError **error)
{
    g_autofree char *source = g_strdup_printf("SELECT * FROM %s e WHERE hub_id > %" PRId64 " ORDER BY hub_id LIMIT %zu",
                                              store_table(store, records->entity), after, MIN(most, INT32_MAX));
    return load_in_order(store, records, source, NULL, false, error);
}

/* A source for ids that are consecutive, as one walk along the table costs less than a search for each. Else NULL. */
static char *range_of(const Store *store, const Entity *entity, const int64_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!ids[i] || ids[i] != ids[0] + (int64_t)i)
            return NULL;
    return count < 2
               ? NULL
               : g_strdup_printf("SELECT * FROM %s e WHERE hub_id BETWEEN %" PRId64 " AND %" PRId64 " ORDER BY hub_id",
                                 store_table(store, entity), ids[0], ids[count - 1]);
}

bool store_load_ids(Store *store, Records *records, const int64_t *ids, size_t count, Record **found, GError **error)
{
    g_autofree int64_t *absent = g_new(int64_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        Record *record = records_find(records, ids[i]);
        absent[i] = record ? 0 : ids[i];
        if (found)
            found[i] = record;
    }
    g_autofree char *range = range_of(store, records->entity, absent, count);
    if (range) {
        guint before = records->all->len;
        bool ok = load_in_order(store, records, range, NULL, true, error);
        for (guint i = before; found && i < records->all->len; i++)
            found[records_at(records, i)->id - ids[0]] = records_at(records, i);
        return ok;
    }
    g_auto(Probe) probe = probe_of_ids(absent, count);
    return load_probed(store, records, &probe, "hub_id", found, error);
}

static bool load_listed(Store *store, Records *records, const GArray *ids, GError **error)
{
    g_autofree char *range = range_of(store, records->entity, ids_at(ids, 0), ids->len);
    if (range)
        return load_in_order(store, records, range, NULL, false, error);
    g_auto(Probe) probe = probe_of_ids(ids_at(ids, 0), ids->len);
    g_autofree char *list = g_strdup_printf("SELECT * FROM %s e WHERE hub_id {in_rows} ORDER BY hub_id",
                                            store_table(store, records->entity));
    return load_in_order(store, records, list, &probe, false, error);
}

static bool load_page(Records *records, int64_t after, void *store, GError **error)
{
    return store_load_after(store, records, after, records_batch_size(records->entity), error);
}

bool store_each_page(Store *store, const Entity *entity, RecordsEdit visit, void *data, GError **error)
{
    return records_page_through(entity, load_page, store, visit, data, error);
}

bool store_load_queued(Store *store, Records *records, int64_t queue, int64_t after, size_t most, GError **error)
{
    for (guint before = records->all->len; records->all->len == before;) { /* Some may have been purged. */
        g_autoptr(GArray) ids = ids_new();
        if (!queue_next(store, queue, after, most, ids, error) || !load_listed(store, records, ids, error))
            return false;
        if (!ids->len)
            break;
        after = *ids_at(ids, ids->len - 1);
    }
    return true;
}

bool store_last_id(Store *store, const Entity *entity, int64_t *id, GError **error)
{
    return store_number(store, id, error, "SELECT last_id FROM navette_owner WHERE id = %" PRId64,
                        store_entity_id(store, entity));
}

bool store_has_live(Store *store, const Entity *entity, bool *any, GError **error)
{
    int64_t one = 0;
    bool ok = store_number(store, &one, error, "SELECT 1 FROM %s t WHERE deleted_at IS NULL LIMIT 1",
                           store_table(store, entity));
    *any = one;
    return ok;
}

bool store_index_field(Store *store, const Entity *entity, const Field *field, GError **error)
{
    const char *column = store_column(store, entity, field);
    return store->mode == STORE_READ ||
           store_run(store, NULL, error,
                     "CREATE INDEX IF NOT EXISTS navette_children_%" PRId64 " ON %s (%s) WHERE %s IS NOT NULL",
                     store_field_id(store, entity, field), store_table(store, entity), column, column);
}

bool store_children(Store *store, const Entity *entity, const Field *field, const int64_t *parents, size_t count,
                    bool deleted, GArray *ids, GError **error)
{
    g_auto(Probe) probe = probe_of_ids(parents, count);
    if (!probe.rows->count)
        return true;
    g_autoptr(Batch) rows = batch_new(2);
    if (!store_index_field(store, entity, field, error) ||
        !probe_run(store, &probe, rows, error,
                   "CASE WHEN t.deleted_at IS %s NULL THEN t.hub_id END FROM {rows} LEFT JOIN %s t ON t.%s = r.c0",
                   deleted ? "NOT" : "", store_table(store, entity), store_column(store, entity, field)))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        int64_t n = value_to_int(row[0]), id = value_to_int(row[1]);
        bool repeated = n > 0 && value_same_bytes(probe.rows->values[n], probe.rows->values[n - 1]);
        if (id && !repeated)
            g_array_append_val(ids, id);
    }
    return true;
}
