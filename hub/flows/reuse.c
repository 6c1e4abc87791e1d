#include "hub/flows/reuse.h"

#include "hub/base/clock.h"
#include "hub/base/ids.h"
#include "hub/flows/import/gone.h"
#include "hub/flows/references.h"
#include "hub/merge/edit.h"

static bool is_watched(const Flow *flow)
{
    return flow_is_up(flow) && port_table(flow->port)->reuses_keys && port_table(flow->port)->records_deletes;
}

bool reuse_is_watched(const Flow *flow)
{
    for (size_t i = 0; i < flow->entity->n_fields; i++)
        if (is_watched(reference_parent(flow, &flow->entity->fields[i])))
            return true;
    return is_watched(flow);
}

bool reuse_part(Flow *flow, const Row *deletes, size_t count, GHashTable *gone, GError **error)
{
    g_autoptr(Records) records = records_new(flow->entity);
    Value *keys = arena_array(records->arena, Value, count);
    Record **found = arena_array(records->arena, Record *, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = deletes[i].key;
    if (!store_load_keys(flow->cycle->store, records, flow->binding, keys, count, found, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Link *link = found[i] ? &found[i]->links[flow->binding->index] : NULL;
        if (!link || !link->since_us || deletes[i].stamp_us <= link->since_us || !value_same_bytes(link->key, keys[i]))
            continue;
        record_void(records, found[i], flow->binding);
        if (gone)
            g_hash_table_insert(gone, ID_KEY(found[i]->id), GINT_TO_POINTER(GONE_HARD));
        else
            record_remind(records, found[i], flow->binding);
    }
    return flow_save(flow, records, error);
}

bool reuse_part_unlike(Flow *flow, const Row *deletes, size_t count, GHashTable *gone, GError **error)
{
    if (port_natural_key(flow->port).count)
        return true;
    g_autoptr(Records) records = records_new(flow->entity);
    g_autoptr(Arena) arena = arena_new();
    g_autofree Value *keys = reading_keys(&(Rows){.rows = (Row *)deletes, .count = count});
    g_autofree Record **found = g_new(Record *, count);
    Rows rows = {.arena = arena};
    if (!reading_fetch(flow, keys, count, false, &rows, error) || !references_resolve(flow, &rows, NULL, error) ||
        !store_load_keys(flow->cycle->store, records, flow->binding, keys, count, found, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Link *link = found[i] ? &found[i]->links[flow->binding->index] : NULL;
        if (!link || deletes[i].stamp_us <= MAX(link->since_us, flow->progress->position_us - 1))
            continue;
        const Row *row = &rows.rows[i];
        Likeness likeness =
            row->state == ROW_LIVE ? match_likeness(flow->binding, found[i], row, INT64_MAX) : (Likeness){0};
        if (likeness.different > likeness.same) {
            record_void(records, found[i], flow->binding);
            g_hash_table_insert(gone, ID_KEY(found[i]->id), GINT_TO_POINTER(GONE_HARD));
        } else {
            link->since_us = deletes[i].stamp_us;
            found[i]->dirty = true;
        }
    }
    return flow_save(flow, records, error);
}

static bool catch_up(Flow *flow, bool *any, GError **error)
{
    if (!is_watched(flow))
        return true;
    g_autoptr(Arena) arena = arena_new();
    Rows deletes = {.arena = arena};
    int64_t since_us = flow->deletes_read_us ? flow->deletes_read_us : flow->site->horizon.safe_us;
    bool complete = false;
    flow->deletes_read_us = clock_now_us() + flow->site->skew_us - US_PER_MS;
    if (!ASK(flow->site, port_deleted_keys(flow->port, since_us, GONE_MOST_RECORDED, &deletes, &complete, error))) {
        flow->deletes_read_us = since_us;
        return false;
    }
    *any |= deletes.count > 0;
    for (size_t done = 0, step = flow_batch_size(flow); done < deletes.count; done += step)
        if (!reuse_part(flow, deletes.rows + done, MIN(step, deletes.count - done), NULL, error))
            return false;
    return true;
}

bool reuse_catch_up(Flow *flow, bool *any, GError **error)
{
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        Flow *parent = reference_parent(flow, &flow->entity->fields[i]);
        if (parent != flow && !catch_up(parent, any, error))
            return false;
    }
    return catch_up(flow, any, error);
}

bool reuse_look(Flow *flow, GError **error)
{
    int64_t read_us = flow->deletes_read_us;
    bool any = false, ok = catch_up(flow, &any, error);
    flow->deletes_read_us = read_us;
    return ok;
}
