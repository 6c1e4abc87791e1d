/* Session windows in event time. This half finds what is to be looked at, and sorts it by actor for timeline.c. */
#include "hub/base/clock.h"
#include "hub/derive/pack.h"
#include "hub/derive/retain.h"
#include "hub/derive/shelf.h"
#include "hub/derive/timeline.h"
#include "hub/derive/watch.h"

enum { ACTORS_AT_A_TIME = 4096 };

typedef struct {
    Timeline timeline;
    Spool *spool;
    GString *packed;
    Digest *actors; /* Of each event of a batch. */
    bool *lingers;  /* It has expired, which leaves its session as it is. */
} Sorter;

static int64_t position_of(Ledger *ledger, const Entity *entity);

typedef struct {
    Ledger *ledger;
    const Entity *entity;
    int64_t position_us;
} Least;

static void lower_to_source(const Entity *source, const Field *field, void *data)
{
    (void)field;
    Least *least = data;
    if (source != least->entity)
        least->position_us = MIN(least->position_us, position_of(least->ledger, source));
}

/* How far every source of the entity has been read. */
static int64_t position_of(Ledger *ledger, const Entity *entity)
{
    Least least = {ledger, entity, INT64_MAX};
    if (entity->derived)
        derived_visit(entity, lower_to_source, &least);
    if (entity->derived && entity->derived->of)
        lower_to_source(entity->derived->of, NULL, &least);
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (entity->bindings[i].direction & DIRECTION_IMPORT)
            least.position_us = MIN(least.position_us, ledger_progress(ledger, &entity->bindings[i])->position_us);
    return least.position_us;
}

static uint64_t layout_of(const Job *job)
{
    const Derived *derived = job->derived;
    uint64_t layout = job_hash_field(job, derived->of, derived->sessions.by, 0);
    layout = job_hash_field(job, derived->of, derived->sessions.at, layout);
    for (size_t i = 0; i < derived->carry.count; i++)
        layout = job_hash_field(job, derived->of, derived->carry.fields[i], layout);
    return layout;
}

/* Gives its actor; or none, if it belongs to no session. */
static Digest add_event(const Sorter *sorter, const Record *record)
{
    const Job *job = sorter->timeline.job;
    const Derived *derived = job->derived;
    const Field *by = derived->sessions.by;
    Value actor = record->cells[by->index].value, at = record->cells[derived->sessions.at->index].value;
    Entry entry = {.rank = value_to_instant(at), .id = record->id, .kind = CHANGE_ADD};
    if (!record_is_live(record) || value_is_blank(by->type, actor) || !at.data || entry.rank == INT64_MIN ||
        entry.rank == INT64_MAX || record->id <= sorter->timeline.expired_id)
        return (Digest){0};
    pack_value(g_string_truncate(sorter->packed, 0), actor);
    for (size_t i = 0; i < derived->carry.count; i++)
        pack_value(sorter->packed, record->cells[derived->carry.fields[i]->index].value);
    entry.key = digest_of(by->type, actor, job->seed);
    entry.size = (uint32_t)sorter->packed->len;
    spool_add(sorter->spool, &entry, sorter->packed->str);
    return entry.key;
}

static void see_event(const Record *record, size_t index, void *data)
{
    const Sorter *sorter = data;
    sorter->actors[index] = add_event(sorter, record);
    sorter->lingers[index] = record->id <= sorter->timeline.expired_id && !(record->flags & RECORD_FORGOTTEN);
}

/* An edit is a removal and an addition. */
static bool remove_former(const int64_t *ids, size_t count, void *data, GError **error)
{
    const Sorter *sorter = data;
    g_autofree Digest *former = g_new(Digest, count);
    if (!shelf_put((Shelf){sorter->timeline.job, 0, sizeof(Digest), false}, ids, count, sorter->actors, former, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!digest_is_none(&former[i]) && !sorter->lingers[i])
            spool_add(sorter->spool, &(Entry){former[i], CHANGE_REMOVE, 0, INT64_MIN, ids[i]}, NULL);
    return true;
}

static bool make_all_due(const Job *job, GError **error)
{
    return job_query(job, NULL, error, "UPDATE navette_session SET due_us = 1 WHERE owner = %" PRId64, job->owner);
}

static bool sort_kept(const Sorter *sorter, GError **error)
{
    Job *job = sorter->timeline.job;
    g_autoptr(GArray) actors = ids_new();
    g_autoptr(Arena) arena = arena_new();
    bool others = false;
    if (!watch_keep(job, actors, &others, error))
        return false;
    ids_sort(actors);
    for (guint i = 0; i < actors->len; i++) {
        Digest actor = digest_of(TYPE_REF, value_of_int(arena, *ids_at(actors, i)), job->seed);
        spool_add(sorter->spool, &(Entry){actor, CHANGE_REJUDGE, 0, INT64_MIN, 0}, NULL);
    }
    return !(others || job->anew) || make_all_due(job, error);
}

/* Each chunk that is looked at stops being due. */
static bool look_at_due(Sorter *sorter, const char *column, int64_t through, GError **error)
{
    const Job *job = sorter->timeline.job;
    for (;;) {
        g_autoptr(Batch) due = batch_new(2);
        if (!job_query(job, due, error,
                       "SELECT actor, ended_us FROM navette_session WHERE owner = %" PRId64 " AND %s <= %" PRId64
                       " ORDER BY %s LIMIT %d",
                       job->owner, column, through, column, BATCH_MAX_ROWS))
            return false;
        if (!due->count)
            return true;
        for (size_t i = 0; i < due->count; i++) {
            const Value *row = batch_row(due, i);
            Entry entry = {.rank = value_to_int(row[1]), .kind = CHANGE_LOOK};
            if (row[0].size != sizeof entry.key)
                return job_damaged(job, error);
            memcpy(&entry.key, row[0].data, sizeof entry.key);
            spool_add(sorter->spool, &entry, NULL);
        }
        if (!spool_drain(sorter->spool, ACTORS_AT_A_TIME, timeline_apply, &sorter->timeline, error))
            return false;
    }
}

static bool start(Timeline *timeline, GError **error)
{
    Job *job = timeline->job;
    int64_t position_us = position_of(job->ledger, job->derived->of);
    /* What has closed stays closed, even if a new source is yet to be read; but not by a clock that was far ahead. */
    job->state.tally =
        MAX(MIN(job->state.tally, job->now_us + US_PER_DAY), position_us == INT64_MAX ? job->now_us : position_us);
    timeline->layout = layout_of(job);
    timeline->gap_us = job->derived->sessions.gap_ms * US_PER_MS;
    timeline->closed_us = job->state.tally ? job->state.tally - timeline->gap_us : -INT64_MAX;
    g_autoptr(Batch) any = batch_new(1);
    bool ok = retain_expired_id(job->store, job->derived->of, &timeline->expired_id, error) &&
              job_query(job, any, error, "SELECT 1 FROM navette_session WHERE owner = %" PRId64 " LIMIT 1", job->owner);
    timeline->is_empty = !any->count;
    return ok;
}

bool sessions_run(Job *job, GError **error)
{
    g_autoptr(Spool) spool = spool_new();
    g_autoptr(GString) packed = g_string_new(NULL);
    g_autofree Digest *actors = g_new(Digest, records_batch_size(job->derived->of));
    g_autofree bool *lingers = g_new(bool, records_batch_size(job->derived->of));
    Sorter sorter = {{.job = job}, spool, packed, actors, lingers};
    Timeline *timeline = &sorter.timeline;
    if (!start(timeline, error) || !sort_kept(&sorter, error) ||
        !job_follow(job, job->derived->of, HEAR_ROWS, (Listener){see_event, remove_former, &sorter}, error) ||
        !spool_drain(spool, ACTORS_AT_A_TIME, timeline_apply, timeline, error))
        return false;
    timeline->is_empty = false;
    return look_at_due(&sorter, "open_us", timeline->closed_us - 1, error) &&
           look_at_due(&sorter, "due_us", job->now_us, error) &&
           look_at_due(&sorter, "expires_id", timeline->expired_id, error);
}
