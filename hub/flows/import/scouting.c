#include "hub/flows/import/scouting.h"

#include "hub/flows/reading.h"
#include "hub/flows/references.h"

Findings *scouting_start(const Flow *flow)
{
    const Reading *reading = flow->reading;
    size_t fewest = flow->cycle->options->batch_rows ? 1 : READING_LONG_BATCH;
    /* The scout serves one thread, and only imports run one at a time. */
    bool is_import = reading && !reading->only_links && !flow->cycle->feed;
    return is_import && reading->last_loaded >= fewest ? findings_new(flow->cycle->store, flow->entity) : NULL;
}

void scouting_run(const Flow *flow, Rows *rows)
{
    Findings *findings = rows->findings;
    g_autofree Value *keys = reading_keys(rows);
    g_autofree int64_t *ids = g_new(int64_t, rows->count);
    findings_seek_records(findings, flow->binding, keys, rows->count, ids);
    for (size_t i = 0; i < rows->count; i++)
        rows->rows[i].hub_id = ids[i];
    for (size_t f = 0; f < flow->entity->n_fields; f++) {
        const Flow *parent = reference_parent(flow, &flow->entity->fields[f]);
        if (!parent)
            continue;
        for (size_t i = 0; i < rows->count; i++)
            keys[i] = rows->rows[i].state == ROW_LIVE ? rows->rows[i].values[f] : VALUE_NULL;
        findings_seek_parents(findings, parent->binding, keys, rows->count);
    }
}

Records *scouting_load(Flow *flow, const Rows *rows, Record **found, GError **error)
{
    Records *scouted = rows->findings ? findings_give_records(rows->findings) : NULL;
    g_autoptr(Records) records = scouted ? scouted : records_new(flow->entity);
    g_autofree Value *keys = reading_keys(rows);
    for (size_t i = 0; scouted && i < rows->count; i++)
        keys[i] = rows->rows[i].hub_id ? VALUE_NULL : keys[i];
    if (!store_load_keys(flow->cycle->store, records, flow->binding, keys, rows->count, found, error))
        return NULL;
    for (size_t i = 0; scouted && i < rows->count; i++)
        found[i] = found[i] ? found[i] : records_find(records, rows->rows[i].hub_id);
    return g_steal_pointer(&records);
}
