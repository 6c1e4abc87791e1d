#include "hub/model/record.h"

#include "hub/model/batch.h"
#include "hub/model/key.h"

Records *records_new(const Entity *entity)
{
    Records *records = g_rc_box_new0(Records);
    records->entity = entity;
    records->arena = arena_new();
    records->all = g_ptr_array_new();
    records->events = g_array_new(FALSE, FALSE, sizeof(Event));
    records->conflicts = g_array_new(FALSE, FALSE, sizeof(Conflict));
    records->rejects = g_array_new(FALSE, FALSE, sizeof(Reject));
    return records;
}

static void records_clear(void *data)
{
    Records *records = data;
    arena_free(records->arena);
    g_ptr_array_unref(records->all);
    g_clear_pointer(&records->by_id, g_hash_table_unref);
    g_array_unref(records->events);
    g_array_unref(records->conflicts);
    g_array_unref(records->rejects);
}

void records_free(Records *records)
{
    if (records)
        g_rc_box_release_full(records, records_clear);
}

Records *records_share(Records *records)
{
    return g_rc_box_acquire(records);
}

size_t records_batch_size(const Entity *entity)
{
    size_t cells = MAX(entity->n_fields, 1) * MAX(entity->n_bindings, 2) / 2;
    return CLAMP(BATCH_MAX_CELLS / cells, 64, BATCH_MAX_ROWS);
}

bool records_page_through(const Entity *entity, RecordsLoad load, void *source, RecordsEdit visit, void *data,
                          GError **error)
{
    for (int64_t after = 0;;) {
        g_autoptr(Records) records = records_new(entity);
        if (!load(records, after, source, error))
            return false;
        if (!records->all->len)
            return true;
        after = records_at(records, records->all->len - 1)->id;
        if (!visit(records, data, error))
            return false;
    }
}

static void index_last(Records *records)
{
    guint last = records->all->len - 1;
    if (!records->by_id && records_at(records, last)->id == records_at(records, 0)->id + last)
        return;
    if (!records->by_id)
        records->by_id = g_hash_table_new(NULL, NULL);
    for (guint i = g_hash_table_size(records->by_id); i <= last; i++)
        g_hash_table_insert(records->by_id, GSIZE_TO_POINTER(records_at(records, i)->id), records_at(records, i));
}

/* Each kind of part lies in an array, so that a pass over many records reads only the memory that it needs. */
static void make_spares(Records *records)
{
    enum { MOST_SPARES = 256 };
    size_t count = CLAMP(records->all->len / 4, 1, MOST_SPARES), n_fields = records->entity->n_fields;
    size_t n_links = records->only ? 0 : records->entity->n_bindings;
    Cell *cells = arena_array(records->arena, Cell, count * n_fields);
    Link *links = arena_array(records->arena, Link, count * n_links);
    Slot *slots = arena_array(records->arena, Slot, count * n_links * n_fields);
    records->spares = arena_array(records->arena, Record, count);
    records->n_spares = count;
    for (size_t i = 0; i < count; i++) {
        records->spares[i].cells = cells + i * n_fields;
        records->spares[i].links = links + i * n_links;
    }
    for (size_t i = 0; i < count * n_links; i++)
        links[i].slots = slots + i * n_fields;
}

Record *records_add(Records *records, int64_t id)
{
    if (!records->n_spares)
        make_spares(records);
    records->n_spares--;
    Record *record = records->spares++;
    record->id = id;
    g_ptr_array_add(records->all, record);
    if (!records->only)
        index_last(records);
    return record;
}

Record *records_find(const Records *records, int64_t id)
{
    if (records->by_id)
        return g_hash_table_lookup(records->by_id, GSIZE_TO_POINTER(id));
    int64_t index = records->all->len && !records->only ? id - records_at(records, 0)->id : -1;
    return index >= 0 && index < records->all->len ? records_at(records, (size_t)index) : NULL;
}

const char *record_name(Arena *arena, const Record *record, const Entity *entity, const Binding *except)
{
    for (size_t i = 0; i < entity->n_bindings; i++) {
        Value key = record->links[i].key;
        if (&entity->bindings[i] != except && !value_is_null(key) && !key_is_void(key))
            return arena_printf(arena, "%s:%s", entity->bindings[i].system->name, key.data);
    }
    return arena_printf(arena, "hub:%" G_GINT64_FORMAT, record->id);
}
