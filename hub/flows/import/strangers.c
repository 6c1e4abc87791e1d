#include "hub/flows/import/strangers.h"

#include <inttypes.h>

#include "hub/base/ids.h"
#include "hub/flows/import/removal.h"
#include "hub/flows/lookalikes.h"
#include "hub/flows/references.h"
#include "hub/merge/edit.h"
#include "hub/model/key.h"

static bool is_held(const Flow *flow, const Record *record)
{
    return record && record->links[flow->binding->index].flags & LINK_HELD;
}

static bool may_have_missed_deletes(const Flow *flow)
{
    const Table *table = port_table(flow->port);
    return flow->progress->relink && flow->progress->reread && table->reuses_keys && !table->records_deletes;
}

static bool may_have_strangers(const Flow *flow)
{
    return (flow->rejects.imports || may_have_missed_deletes(flow)) && !flow->reading->only_links &&
           !port_natural_key(flow->port).count;
}

static bool is_stranger(const Flow *flow, const Record *record, const Row *row)
{
    if (is_held(flow, record)) {
        Likeness likeness = flow_likeness(flow, record, row);
        return likeness.different && (likeness.same <= likeness.different || port_table(flow->port)->reuses_keys);
    }
    if (!may_have_missed_deletes(flow))
        return false;
    Likeness likeness = match_likeness(flow->binding, record, row, INT64_MAX);
    return likeness.different > MAX(likeness.same, 1);
}

static bool is_much_like(const Flow *flow, const Record *record, const Row *row)
{
    Likeness likeness = flow_likeness(flow, record, row);
    return likeness.same && likeness.same >= likeness.different;
}

static void part(Flow *flow, Records *records, Record *record, Value doubted_key)
{
    record_void(records, record, flow->binding);
    if (!value_is_null(doubted_key))
        record_rekey(records, record, flow->binding, doubted_key);
    Fault held = {REASON_MASS_DELETE, NULL, "its delete is held, and another row has taken its key"};
    record_reject(records, record, flow->binding, DIRECTION_IMPORT, held, 0);
    g_hash_table_insert(flow->reading->gone, ID_KEY(record->id), GINT_TO_POINTER(GONE_HARD));
}

/* The row may be the record's after all, much edited. No delete of the record would then last. */
static void note_likeness(const Flow *flow, Records *records, const Record *record, const Row *row)
{
    const System *system = flow->binding->system;
    Conflict conflict = {.hub_id = record->id,
                         .at_us = flow->cycle->started_us,
                         .kept_system = system,
                         .lost_system = record->deleted_us ? record->deleted_by : system,
                         .kept = value_of(arena_printf(records->arena, "row %s, as a new record", row->key.data)),
                         .lost = value_of("deleted")};
    if (match_likeness(flow->binding, record, row, INT64_MAX).same)
        g_array_append_val(records->conflicts, conflict);
}

static Fault doubt_of(const Record *held, Arena *arena)
{
    return (Fault){REASON_AMBIGUOUS_MATCH, NULL,
                   arena_printf(arena,
                                "it has the key of hub:%" PRId64 ", whose delete is held, and many of its values. If "
                                "they are one, join them with `navette merge`; if not, allow the delete",
                                held->id)};
}

bool strangers_part(Flow *flow, Records *records, const Rows *rows, Record **linked, Fault *doubts, GError **error)
{
    if (!may_have_strangers(flow))
        return true;
    g_autofree Value *keys = g_new0(Value, rows->count);
    g_autofree Record **earlier = g_new(Record *, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        const Row *row = &rows->rows[i];
        if (row->state == ROW_LIVE && row->key.data && (!linked[i] || is_stranger(flow, linked[i], row)))
            keys[i] = key_doubted(records->arena, row->key);
    }
    if (!store_load_keys(flow->cycle->store, records, flow->binding, keys, rows->count, earlier, error))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        if (value_is_null(keys[i]))
            continue;
        Record *held = earlier[i] ? earlier[i] : linked[i];
        bool is_doubted = is_held(flow, held) && !removal_is_allowed(flow) && is_much_like(flow, held, &rows->rows[i]);
        if (linked[i] && !is_held(flow, linked[i]))
            note_likeness(flow, records, linked[i], &rows->rows[i]);
        if (linked[i])
            part(flow, records, linked[i], is_doubted && !earlier[i] ? keys[i] : VALUE_NULL);
        if (is_doubted)
            doubts[i] = doubt_of(held, records->arena);
        linked[i] = NULL;
    }
    return true;
}

static bool part_rows(Flow *flow, Rows *rows, void *unused G_GNUC_UNUSED, GError **error)
{
    g_autoptr(Records) records = records_new(flow->entity);
    g_autofree Value *keys = reading_keys(rows);
    g_autofree Record **linked = g_new(Record *, rows->count);
    g_autofree Fault *doubts = g_new(Fault, rows->count);
    return references_resolve(flow, rows, NULL, error) &&
           store_load_keys(flow->cycle->store, records, flow->binding, keys, rows->count, linked, error) &&
           strangers_part(flow, records, rows, linked, doubts, error) && flow_save(flow, records, error);
}

bool strangers_part_ahead(Flow *flow, int64_t since_us, GError **error)
{
    bool refers_to_itself = false;
    for (size_t i = 0; i < flow->entity->n_fields; i++)
        refers_to_itself |= reference_parent(flow, &flow->entity->fields[i]) == flow;
    return !refers_to_itself || !may_have_strangers(flow) || reading_scan(flow, since_us, NULL, part_rows, NULL, error);
}
