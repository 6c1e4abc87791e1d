/* A segment has one row for each member. One who leaves and returns gets the same row back. */
#include "hub/base/clock.h"
#include "hub/derive/shelf.h"
#include "hub/derive/watch.h"
#include "hub/store/rules.h"

/* What is known of a batch of records of `of`. */
typedef struct {
    const int64_t *ids;
    size_t count;
    bool *holds;
    int64_t *places; /* The id of its row; negative if that is withdrawn, and 0 if it never had one. */
    Records *members, *rows;
} Candidates;

static bool load(const Job *job, const Candidates *batch, GError **error)
{
    g_autoptr(GArray) members = ids_new();
    g_autoptr(GArray) rows = ids_new();
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->holds[i])
            ids_note(members, batch->ids[i]);
        if (batch->holds[i] || batch->places[i] > 0)
            ids_note(rows, ABS(batch->places[i]));
    }
    return store_load_ids(job->store, batch->members, ids_at(members, 0), members->len, NULL, error) &&
           store_load_ids(job->store, batch->rows, ids_at(rows, 0), rows->len, NULL, error);
}

static bool admit(Job *job, Records *rows, const Record *member, int64_t *place, GError **error)
{
    Record *row = job_row(job, rows, ABS(*place), error);
    if (!row)
        return false;
    if (*place <= 0) {
        job_set(job, rows, row, SEGMENT_MEMBER, value_of_int(rows->arena, member->id));
        job_set(job, rows, row, SEGMENT_SINCE, value_of_instant(rows->arena, job->now_us));
        job->state.tally++;
    }
    job_carry(job, rows, row, SEGMENT_CARRIED, member);
    *place = row->id;
    return true;
}

static bool judge(Job *job, const int64_t *ids, size_t count, GError **error)
{
    const Entity *of = job->derived->of;
    g_autoptr(Records) members = records_new(of);
    g_autoptr(Records) rows = records_new(job->entity);
    Candidates batch = {ids,     count, arena_array(rows->arena, bool, count), arena_array(rows->arena, int64_t, count),
                        members, rows};
    Shelf shelf = {job, 0, sizeof(int64_t), true};
    if (!rule_test(job->store, of, job->derived->rule, ids, count, job->now_us, batch.holds, error) ||
        !shelf_get(shelf, ids, count, batch.places, error) || !load(job, &batch, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Record *member = records_find(members, ids[i]);
        int64_t *place = &batch.places[i];
        if (record_is_live(member)) {
            if (!admit(job, rows, member, place, error))
                return false;
        } else if (*place > 0) {
            if (records_find(rows, *place))
                job_withdraw(job, rows, records_find(rows, *place));
            *place = -*place;
            job->state.tally--;
        }
    }
    return ledger_save(job->ledger, rows, error) && shelf_put(shelf, ids, count, batch.places, NULL, error);
}

/* One point for each hour in which it changed. */
static bool note_size(const Job *job, GError **error)
{
    int64_t oldest_us = job->now_us - (ledger_mapping(job->ledger)->retention.history_ms * US_PER_MS);
    return job_query(job, NULL, error,
                     "DELETE FROM navette_segment_size WHERE owner = %" PRId64 " AND (at_us >= %" PRId64
                     " OR at_us < %" PRId64 ")",
                     job->owner, job->now_us - (job->now_us % US_PER_HOUR), oldest_us) &&
           job_query(job, NULL, error,
                     "INSERT INTO navette_segment_size VALUES (%" PRId64 ", %" PRId64 ", %" PRId64 ")", job->owner,
                     job->now_us, job->state.tally);
}

/* Their records may have left the hub, and are then not heard of. */
static bool add_members(const Job *job, GArray *ids, GError **error)
{
    g_autoptr(Batch) members = batch_new(1);
    bool ok = job_query(job, members, error, "SELECT %s FROM %s t WHERE deleted_at IS NULL",
                        store_column(job->store, job->entity, &job->entity->fields[SEGMENT_MEMBER]),
                        store_table(job->store, job->entity));
    ids_add_values(ids, members);
    return ok;
}

bool segment_run(Job *job, GError **error)
{
    int64_t size = job->state.tally;
    g_autoptr(GArray) ids = ids_new();
    if (!watch_members(job, ids, NULL, error) || (job->anew && !add_members(job, ids, error)))
        return false;
    ids_sort(ids);
    size_t step = records_batch_size(job->derived->of);
    for (size_t done = 0; done < ids->len; done += step)
        if (!judge(job, ids_at(ids, done), MIN(step, ids->len - done), error))
            return false;
    return (job->state.tally == size && !job->anew) || note_size(job, error);
}
