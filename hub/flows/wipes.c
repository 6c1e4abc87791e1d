#include "hub/flows/wipes.h"

#include "hub/flows/reading.h"
#include "hub/flows/references.h"

enum { MOST_ROWS = 50000 };

/* What the rows so far say of one column. */
typedef struct {
    Value filler; /* What a wipe would have left. VALUE_SKIP until an untouched row shows its default. */
    bool has_lost, is_cleared;
} Suspect;

static void weigh_row(const Flow *flow, const Record *record, const Row *row, Suspect *suspects, Arena *arena)
{
    const Link *link = &record->links[flow->binding->index];
    if (row->state != ROW_LIVE || !row->stamp_us || row->stamp_us >= flow->progress->position_us - READING_OVERLAP_US)
        return;
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        Type type = flow->entity->fields[i].type;
        Value value = row->values[i];
        if (value_is_skip(value) ||
            link->epoch < MAX(flow->progress->field_epochs[i], flow->progress->retypings[i].epoch))
            continue;
        if (value_is_skip(suspects[i].filler))
            suspects[i].filler = value_copy(arena, value);
        if (value_equal(type, value, suspects[i].filler))
            suspects[i].has_lost |= !value_equal(type, value, record_shadow(record, link, i));
        else
            suspects[i].is_cleared = true;
    }
}

/* `links` has (key, hub id). */
static bool weigh_links(Flow *flow, const Batch *links, Suspect *suspects, Arena *arena, GError **error)
{
    g_autoptr(Records) records = records_new(flow->entity);
    g_autoptr(Arena) scratch = arena_new();
    g_autofree Value *keys = g_new(Value, links->count);
    g_autofree Record **found = g_new(Record *, links->count);
    Rows rows = {.arena = scratch};
    for (size_t i = 0; i < links->count; i++)
        keys[i] = batch_row(links, i)[0];
    if (!reading_fetch(flow, keys, links->count, false, &rows, error) ||
        !references_resolve(flow, &rows, NULL, error) ||
        !store_load_keys(flow->cycle->store, records, flow->binding, keys, links->count, found, error))
        return false;
    for (size_t i = 0; i < links->count; i++)
        if (found[i])
            weigh_row(flow, found[i], &rows.rows[i], suspects, arena);
    return true;
}

static bool is_any_left(const Suspect *suspects, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!suspects[i].is_cleared)
            return true;
    return false;
}

bool wipes_find(Flow *flow, bool *wiped, GError **error)
{
    const Entity *entity = flow->entity;
    g_autoptr(Arena) arena = arena_new();
    Suspect *suspects = arena_array(arena, Suspect, entity->n_fields);
    for (size_t i = 0; i < entity->n_fields; i++) {
        const Source *source = &flow->binding->sources[i];
        suspects[i].is_cleared = !source->column || source->join || !flow->binding->changed;
        suspects[i].filler =
            source->column && port_has_default(flow->port, &entity->fields[i]) ? VALUE_SKIP : VALUE_NULL;
    }
    Value after = VALUE_NULL;
    for (size_t count = 0; count < MOST_ROWS && is_any_left(suspects, entity->n_fields);) {
        g_autoptr(Batch) links = batch_new(2);
        if (!store_keys_after(flow->cycle->store, flow->binding, after, links, error))
            return false;
        if (!links->count)
            break;
        if (!weigh_links(flow, links, suspects, arena, error))
            return false;
        after = value_copy(arena, batch_row(links, links->count - 1)[0]);
        count += links->count;
    }
    for (size_t i = 0; i < entity->n_fields; i++)
        wiped[i] = suspects[i].has_lost && !suspects[i].is_cleared;
    return true;
}
