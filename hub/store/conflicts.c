/* The conflicts on record, open or settled. */
#include "hub/base/ids.h"
#include "hub/store/history.h"
#include "hub/store/internal.h"

#define CONFLICT_COLUMNS "entity, hub_id, at_us, open, field, kept_system, lost_system, kept_value, lost_value"
enum { CONFLICT_WIDTH = 9 };
/* With its id first. */
static const Type CONFLICT_TYPES[] = {TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER,
                                      TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_BYTES,   TYPE_BYTES};

bool store_conflict(Store *store, int64_t id, Arena *arena, const Entity **entity, Conflict *out, GError **error)
{
    enum { ENTITY, HUB_ID, AT, OPEN, FIELD, KEPT_SYSTEM, LOST_SYSTEM, KEPT, LOST };
    g_autoptr(Batch) rows = batch_new(CONFLICT_WIDTH);
    *entity = NULL;
    if (!store_run(store, rows, error, "SELECT " CONFLICT_COLUMNS " FROM navette_conflict WHERE id = %" PRId64, id))
        return false;
    if (!rows->count)
        return true;
    const Value *row = rows->values;
    *out = (Conflict){.hub_id = value_to_int(row[HUB_ID]),
                      .at_us = value_to_int(row[AT]),
                      .field = store_field_of(store, value_to_int(row[FIELD])),
                      .kept_system = store_system_of(store, value_to_int(row[KEPT_SYSTEM])),
                      .lost_system = store_system_of(store, value_to_int(row[LOST_SYSTEM])),
                      .kept = value_copy(arena, row[KEPT]),
                      .lost = value_copy(arena, row[LOST]),
                      .open = value_to_int(row[OPEN])};
    if (out->field || value_is_null(row[FIELD]))
        *entity = store_entity_of(store, value_to_int(row[ENTITY]));
    return true;
}

static void fill_conflict(const Store *store, const Entity *entity, const Conflict *conflict, Arena *arena, Value *out)
{
    const Value row[CONFLICT_WIDTH] = {value_of_int(arena, store_entity_id(store, entity)),
                                       value_of_int(arena, conflict->hub_id),
                                       value_of_int(arena, conflict->at_us),
                                       value_of_int(arena, conflict->open),
                                       value_of_id(arena, store_field_id(store, entity, conflict->field)),
                                       value_of_id(arena, store_system_id(store, conflict->kept_system)),
                                       value_of_id(arena, store_system_id(store, conflict->lost_system)),
                                       conflict->kept,
                                       conflict->lost};
    memcpy(out, row, sizeof row);
}

static bool replace_conflicts(Store *store, const Batch *rows, GError **error)
{
    g_auto(GStrv) columns = g_strsplit("id, " CONFLICT_COLUMNS, ", ", -1);
    return store_update(store, &(Bulk){"navette_conflict", (const char *const *)columns, CONFLICT_TYPES, rows}, error);
}

bool store_conflict_put(Store *store, int64_t id, const Entity *entity, const Conflict *conflict, GError **error)
{
    g_autoptr(Batch) rows = batch_new(1 + CONFLICT_WIDTH);
    Value *row = batch_add(rows);
    row[0] = value_of_int(rows->arena, id);
    fill_conflict(store, entity, conflict, rows->arena, row + 1);
    return replace_conflicts(store, rows, error);
}

static guint hash_dispute(const void *data)
{
    const Conflict *conflict = data;
    return (guint)conflict->hub_id * 31 + g_direct_hash(conflict->field);
}

static gboolean same_dispute(const void *left, const void *right)
{
    const Conflict *a = left, *b = right;
    return a->hub_id == b->hub_id && a->field == b->field && a->lost_system == b->lost_system;
}

/* Ends or renews the open conflicts that `last` (the last word on each) speaks of, and takes those out of it. One
 * that is renewed keeps its id and its date. */
static bool revise_open(Store *store, const Entity *entity, GHashTable *last, GError **error)
{
    enum { ID, HUB_ID, FIELD, LOST_SYSTEM, AT, WIDTH };
    g_autoptr(GArray) ids = ids_new();
    g_autoptr(GList) disputes = g_hash_table_get_keys(last);
    for (const GList *item = disputes; item; item = item->next)
        ids_add(ids, ((const Conflict *)item->data)->hub_id);
    g_auto(Probe) probe = probe_of_ids(ids_at(ids, 0), ids->len);
    g_autoptr(Batch) found = batch_new(1 + WIDTH);
    if (!probe_run(store, &probe, found, error,
                   "CASE WHEN c.open = 1 THEN c.id END, c.hub_id, c.field, c.lost_system, c.at_us FROM {rows} "
                   "LEFT JOIN navette_conflict c ON c.entity = %" PRId64 " AND c.hub_id = r.c0",
                   store_entity_id(store, entity)))
        return false;
    g_autoptr(Batch) ended = batch_new(1);
    g_autoptr(Batch) renewed = batch_new(1 + CONFLICT_WIDTH);
    for (size_t i = 0; i < found->count; i++) {
        const Value *row = batch_row(found, i) + 1;
        Conflict open = {.hub_id = value_to_int(row[HUB_ID]),
                         .field = store_field_of(store, value_to_int(row[FIELD])),
                         .lost_system = store_system_of(store, value_to_int(row[LOST_SYSTEM]))};
        const Conflict *word = row[ID].data ? g_hash_table_lookup(last, &open) : NULL;
        if (!word)
            continue;
        g_hash_table_remove(last, word);
        open = *word;
        open.at_us = value_to_int(row[AT]);
        Value *added = batch_add(word->settles ? ended : renewed);
        added[0] = row[ID];
        if (!word->settles)
            fill_conflict(store, entity, &open, renewed->arena, added + 1);
    }
    return store_remove(store, &(Bulk){"navette_conflict", (const char *[]){"id"}, CONFLICT_TYPES, ended}, error) &&
           replace_conflicts(store, renewed, error);
}

bool conflicts_add(Store *store, const Records *records, GError **error)
{
    if (!records->conflicts->len)
        return true;
    g_autoptr(GHashTable) last = g_hash_table_new(hash_dispute, same_dispute);
    Conflict *conflicts = &g_array_index(records->conflicts, Conflict, 0);
    for (size_t i = 0; i < records->conflicts->len; i++)
        if (conflicts[i].open || conflicts[i].settles)
            g_hash_table_add(last, &conflicts[i]);
    if (!revise_open(store, records->entity, last, error))
        return false;
    g_autoptr(Batch) rows = batch_new(CONFLICT_WIDTH);
    for (size_t i = 0; i < records->conflicts->len; i++) {
        const Conflict *conflict = &conflicts[i];
        if (!conflict->settles && (!conflict->open || g_hash_table_lookup(last, conflict) == conflict))
            fill_conflict(store, records->entity, conflict, rows->arena, batch_add(rows));
    }
    return store_insert(store, "navette_conflict", CONFLICT_COLUMNS, CONFLICT_TYPES + 1, rows, error);
}
