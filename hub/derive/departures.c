#include "hub/derive/departures.h"

#include "hub/derive/retain.h"

typedef struct {
    Job *job;
    const Records *members;
} Departures;

static bool exports_member(const Entity *entity)
{
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (entity->bindings[i].sources[JOURNEY_MEMBER].column)
            return true;
    return false;
}

static bool edit_sends(Records *rows, void *data, GError **error)
{
    (void)error;
    const Departures *departures = data;
    for (guint i = 0; i < rows->all->len; i++) {
        Record *row = records_at(rows, i);
        const Record *member = records_find(departures->members, value_to_int(row->cells[JOURNEY_MEMBER].value));
        if (member->successor && !(member->flags & RECORD_FORGOTTEN))
            job_set(departures->job, rows, row, JOURNEY_MEMBER, value_of_int(rows->arena, member->successor));
        else
            job_withdraw(departures->job, rows, row);
    }
    return true;
}

/* `heirs` has (member, successor). */
static bool hand_over(const Job *job, const Batch *heirs, GError **error)
{
    static const Type types[] = {TYPE_INTEGER, TYPE_INTEGER};
    return job_query_rows(job, types, heirs, NULL, error,
                          "INSERT INTO navette_journey SELECT owner, r.c1, step, since_us, due_us, standing, 0, 0, 0 "
                          "FROM {rows} LEFT JOIN navette_journey ON owner = %" PRId64
                          " AND member = r.c0 WHERE coalesce(standing, %d) <> %d ON CONFLICT DO NOTHING",
                          job->owner, STANDING_NEW, STANDING_NEW) &&
           job_query_rows(job, types, heirs, NULL, error,
                          "UPDATE navette_journey SET step = NULL, due_us = NULL, standing = %d WHERE owner = %" PRId64
                          " AND member {in_rows}",
                          STANDING_DONE, job->owner);
}

static bool settle(Job *job, const int64_t *gone, size_t count, GArray *successors, GError **error)
{
    g_autoptr(Records) members = records_new(job->derived->of);
    g_autoptr(Batch) heirs = batch_new(2);
    g_autoptr(GArray) senders = ids_new();
    g_autoptr(GArray) sends = ids_new();
    int64_t expired_id = 0;
    if (!store_load_ids(job->store, members, gone, count, NULL, error) ||
        !retain_expired_id(job->store, members->entity, &expired_id, error))
        return false;
    for (guint i = 0; i < members->all->len; i++) {
        const Record *member = records_at(members, i);
        if (!member->deleted_us)
            continue;
        if (member->successor) {
            ids_note(successors, member->successor);
            batch_append(heirs, (Value[]){value_of_int(heirs->arena, member->id),
                                          value_of_int(heirs->arena, member->successor)});
        }
        if (member->successor || member->flags & RECORD_FORGOTTEN ||
            (exports_member(job->entity) && member->id > expired_id))
            ids_note(senders, member->id);
    }
    return hand_over(job, heirs, error) &&
           store_children(job->store, job->entity, &job->entity->fields[JOURNEY_MEMBER], ids_at(senders, 0),
                          senders->len, false, sends, error) &&
           ledger_edit_ids(job->ledger, job->entity, sends, edit_sends, &(Departures){job, members}, error);
}

bool departures_settle(Job *job, GArray *gone, GArray *ids, GError **error)
{
    g_autoptr(GArray) successors = ids_new();
    ids_sort(gone);
    size_t step = records_batch_size(job->derived->of);
    for (size_t done = 0; done < gone->len; done += step)
        if (!settle(job, ids_at(gone, done), MIN(step, gone->len - done), successors, error))
            return false;
    ids_add_all(ids, successors);
    /* An heir may be gone too. */
    return !successors->len || departures_settle(job, successors, ids, error);
}
