#include "hub/derive/report.h"

#include "hub/derive/holders.h"

static Job reader_of(Store *store, const Entity *entity)
{
    return (Job){.store = store, .entity = entity, .owner = store_entity_id(store, entity)};
}

bool report_sizes(Store *store, const Entity *segment, Batch *out, GError **error)
{
    Job job = reader_of(store, segment);
    return job_query(&job, out, error,
                     "SELECT at_us, members FROM navette_segment_size WHERE owner = %" PRId64 " ORDER BY at_us",
                     job.owner);
}

bool report_journey(Store *store, const Entity *journey, Batch *out, GError **error)
{
    Job job = reader_of(store, journey);
    return job_query(&job, out, error,
                     "SELECT step, count(*), sum(goals), sum(exits), sum(ends) FROM navette_journey "
                     "WHERE owner = %" PRId64 " GROUP BY step",
                     job.owner);
}

/* The index has only digests, so the value is read from one of its rows. */
static bool add_crowd(Store *store, const Unify *unify, Crowd crowd, Batch *out, GError **error)
{
    size_t key = crowd.key, source = member_source(crowd.first_member);
    /* The mapping may have changed since the last cycle. */
    const Field *field = key < unify->n_keys && source < unify->n_sources ? unify->sources[source].keys[key] : NULL;
    if (!field)
        return true;
    g_autoptr(Records) records = records_new(unify->sources[source].entity);
    Record *record = NULL;
    if (!store_load_ids(store, records, &(int64_t){member_id(crowd.first_member)}, 1, &record, error))
        return false;
    if (record)
        batch_append(out, (Value[]){value_of(unify->keys[key].name), record->cells[field->index].value,
                                    value_of_int(records->arena, crowd.rows)});
    return true;
}

bool report_crowds(Store *store, const Entity *unified, size_t most, Batch *out, GError **error)
{
    Job job = reader_of(store, unified);
    g_autoptr(GArray) crowds = g_array_new(FALSE, FALSE, sizeof(Crowd));
    bool ok = holders_crowds(&job, most, crowds, error);
    for (guint i = 0; ok && i < crowds->len; i++)
        ok = add_crowd(store, &unified->derived->unify, g_array_index(crowds, Crowd, i), out, error);
    return ok;
}
