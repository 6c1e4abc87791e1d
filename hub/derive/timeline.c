/* 1. A chunk holds whole sessions, so those of one actor's chunks are more than a gap apart.
 * 2. A session that has no new event, and whose actor lost none, is as it was: it is not judged again.
 * 3. A session takes over the first row that one of its events was in, so a correction is an update. */
#include "hub/derive/timeline.h"

#include <stdlib.h>

#include "hub/derive/chunk.h"
#include "hub/derive/pack.h"
#include "hub/derive/side.h"
#include "hub/derive/verdicts.h"

enum { CHUNK_EVENTS = 128 };
enum { AT_OWNER, AT_ACTOR, AT_ENDED, AT_STARTED, AT_OPEN, AT_DUE, AT_EXPIRES, AT_EVENTS, WIDTH };

static const Type TYPES[WIDTH] = {TYPE_INTEGER, TYPE_BYTES,   TYPE_INTEGER, TYPE_INTEGER,
                                  TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_BYTES};
static const char *const COLUMNS[] = {"owner",  "actor",      "ended_us", "started_us", "open_us",
                                      "due_us", "expires_id", "events",   NULL};

typedef struct {
    const Timeline *timeline;
    Batch *stored;  /* (run, ended_us, due_us, events, started_us), in that order. */
    Batch *removed; /* The keys of those. */
    GArray *visits; /* Of every actor, one after another. */
    GArray *sessions;
    GHashTable *rows; /* The ids of the rows that are yet to be claimed by a session. */
} Pass;

static void pass_clear(Pass *pass)
{
    batch_free(pass->stored);
    batch_free(pass->removed);
    g_array_unref(pass->visits);
    g_array_unref(pass->sessions);
    g_hash_table_unref(pass->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

static bool concerns_all(Run run)
{
    return run.entries[0]->rank == INT64_MIN;
}

static int compare_stored(const void *left, const void *right)
{
    const Value *a = left, *b = right;
    int order = ids_compare(&(int64_t){value_to_int(a[0])}, &(int64_t){value_to_int(b[0])});
    return order ? order : ids_compare(&(int64_t){value_to_int(a[1])}, &(int64_t){value_to_int(b[1])});
}

/* The chunks that the changes may touch. */
static bool load(Pass *pass, const Run *runs, size_t count, GError **error)
{
    const Timeline *timeline = pass->timeline;
    g_autoptr(Batch) spans = batch_new(3);
    for (size_t i = 0; i < count && !timeline->is_empty; i++) {
        bool all = concerns_all(runs[i]) || timeline->job->anew;
        Value *span = batch_add(spans);
        span[0] = digest_value(&runs[i].entries[0]->key);
        span[1] = value_of_int(spans->arena, all ? -INT64_MAX : runs[i].entries[0]->rank - timeline->gap_us);
        span[2] =
            value_of_int(spans->arena, all ? INT64_MAX : runs[i].entries[runs[i].count - 1]->rank + timeline->gap_us);
    }
    if (!job_query_rows(timeline->job, TYPES + AT_ACTOR, spans, pass->stored, error,
                        "SELECT r.n, ended_us, due_us, events, started_us FROM {rows} LEFT JOIN navette_session "
                        "ON owner = %" PRId64 " AND actor = r.c0 AND ended_us >= r.c1 AND started_us <= r.c2",
                        timeline->job->owner))
        return false;
    if (pass->stored->count)
        qsort(pass->stored->values, pass->stored->count, pass->stored->width * sizeof(Value), compare_stored);
    return true;
}

/* One actor's part of a pass. */
typedef struct {
    Run run;
    Value actor;
    guint first;         /* In the pass's visits. */
    bool rejudge;        /* No session is taken to be as it was. */
    GHashTable *removed; /* An event's id to the row that it was in; NULL if none is removed. */
} Actor;

static bool read_chunk(Pass *pass, Actor *actor, const Value *stored, GError **error)
{
    const Timeline *timeline = pass->timeline;
    guint kept = pass->visits->len;
    uint64_t layout = 0;
    Value name = VALUE_NULL;
    if (!chunk_read(stored[3], &layout, &name, pass->visits))
        return job_damaged(timeline->job, error);
    if (layout == timeline->layout)
        actor->actor = name;
    actor->rejudge |= stored[2].data && value_to_int(stored[2]) <= timeline->job->now_us;
    int64_t noted = 0;
    for (guint i = kept; i < pass->visits->len; i++) {
        Visit visit = g_array_index(pass->visits, Visit, i);
        bool removed = actor->removed && g_hash_table_contains(actor->removed, GSIZE_TO_POINTER(visit.id));
        if (removed)
            g_hash_table_insert(actor->removed, GSIZE_TO_POINTER(visit.id), GSIZE_TO_POINTER(visit.row));
        else if (layout == timeline->layout)
            g_array_index(pass->visits, Visit, kept++) = visit;
        else
            continue; /* It has expired, and cannot be read again in the new layout. Its row stays as it is. */
        if (visit.row && visit.row != noted)
            g_hash_table_add(pass->rows, GSIZE_TO_POINTER(noted = visit.row));
    }
    g_array_set_size(pass->visits, kept);
    batch_append(pass->removed, (Value[]){value_of_int(pass->removed->arena, timeline->job->owner),
                                          digest_value(&actor->run.entries[0]->key), stored[1], stored[4]});
    return true;
}

static void note_removals(Actor *actor)
{
    for (size_t i = 0; i < actor->run.count && actor->run.entries[i]->rank == INT64_MIN; i++) {
        actor->rejudge = true;
        if (actor->run.entries[i]->kind != CHANGE_REMOVE)
            continue;
        if (!actor->removed)
            actor->removed = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(actor->removed, GSIZE_TO_POINTER(actor->run.entries[i]->id), NULL);
    }
}

/* Merges the new events in from the end, as both lists are in order. */
static void add_events(Pass *pass, Actor *actor)
{
    guint old = pass->visits->len, end = old;
    for (size_t i = 0; i < actor->run.count; i++)
        end += actor->run.entries[i]->kind == CHANGE_ADD;
    Visit *visits = (Visit *)g_array_set_size(pass->visits, end)->data;
    for (size_t i = actor->run.count; i-- > 0;) {
        const Entry *entry = actor->run.entries[i];
        if (entry->kind != CHANGE_ADD)
            continue;
        Visit visit = {.at_us = entry->rank, .id = entry->id, .carried = {entry->data, entry->size}};
        actor->actor = unpack_value(&visit.carried);
        if (actor->removed)
            visit.row = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(actor->removed, GSIZE_TO_POINTER(visit.id)));
        while (old > actor->first && (visits[old - 1].at_us > visit.at_us ||
                                      (visits[old - 1].at_us == visit.at_us && visits[old - 1].id > visit.id)))
            visits[--end] = visits[--old];
        visits[--end] = visit;
    }
}

static void cut_sessions(Pass *pass, const Actor *actor)
{
    const Timeline *timeline = pass->timeline;
    const Visit *visits = (const Visit *)pass->visits->data;
    for (guint at = actor->first; at < pass->visits->len;) {
        Session session = {.key = &actor->run.entries[0]->key, .actor = actor->actor, .first = at};
        bool settled = !actor->rejudge;
        do {
            settled &= visits[at].settled;
            session.last_id = MAX(session.last_id, visits[at].id);
            if (!session.row && visits[at].row && g_hash_table_remove(pass->rows, GSIZE_TO_POINTER(visits[at].row)))
                session.row = visits[at].row;
        } while (++at < pass->visits->len && visits[at].at_us - visits[at - 1].at_us <= timeline->gap_us);
        session.count = at - session.first;
        session.closed = visits[at - 1].at_us < timeline->closed_us;
        session.settled = settled;
        g_array_append_val(pass->sessions, session);
    }
}

static bool gather(Pass *pass, const Run *runs, size_t count, GError **error)
{
    bool ok = true;
    for (size_t i = 0, next = 0; ok && i < count; i++) {
        Actor actor = {.run = runs[i], .first = pass->visits->len, .rejudge = pass->timeline->job->anew};
        note_removals(&actor);
        for (; ok && next < pass->stored->count && value_to_int(batch_row(pass->stored, next)[0]) == (int64_t)i; next++)
            ok = value_is_null(batch_row(pass->stored, next)[1]) ||
                 read_chunk(pass, &actor, batch_row(pass->stored, next), error);
        add_events(pass, &actor);
        cut_sessions(pass, &actor);
        g_clear_pointer(&actor.removed, g_hash_table_unref);
    }
    return ok;
}

static bool has_expired(const Timeline *timeline, const Session *session)
{
    return session->closed && session->last_id <= timeline->expired_id;
}

static Value unless_never(Arena *arena, int64_t number)
{
    return number == INT64_MAX ? VALUE_NULL : value_of_int(arena, number);
}

static void add_chunk(const Pass *pass, const Session *first, const Session *end, GString *bytes, Batch *chunks)
{
    const Timeline *timeline = pass->timeline;
    Visit *visits = (Visit *)pass->visits->data;
    int64_t open_us = INT64_MAX, due_us = INT64_MAX, expires_id = INT64_MAX;
    for (const Session *session = first; session < end; session++) {
        for (guint i = session->first; i < session->first + session->count; i++) {
            visits[i].row = session->row;
            visits[i].settled = session->closed;
        }
        if (!session->closed)
            open_us = MIN(open_us, visits[session->first + session->count - 1].at_us);
        if (session->closed && timeline->job->derived->of->retain_ms)
            expires_id = MIN(expires_id, session->last_id);
        due_us = session->due_us ? MIN(due_us, session->due_us) : due_us;
    }
    guint count = end[-1].first + end[-1].count - first->first;
    chunk_write(g_string_truncate(bytes, 0), timeline->layout, first->actor, visits + first->first, count);
    Arena *arena = chunks->arena;
    Value *row = batch_add(chunks);
    row[AT_OWNER] = value_of_int(arena, timeline->job->owner);
    row[AT_ACTOR] = digest_value(first->key);
    row[AT_ENDED] = value_of_int(arena, visits[first->first + count - 1].at_us);
    row[AT_STARTED] = value_of_int(arena, visits[first->first].at_us);
    row[AT_OPEN] = unless_never(arena, open_us);
    row[AT_DUE] = unless_never(arena, due_us);
    row[AT_EXPIRES] = unless_never(arena, expires_id);
    row[AT_EVENTS] = value_copy(arena, (Value){bytes->str, bytes->len});
}

static bool save(const Pass *pass, GError **error)
{
    g_autoptr(Batch) chunks = batch_new(WIDTH);
    g_autoptr(GString) bytes = g_string_new(NULL);
    const Session *sessions = (const Session *)pass->sessions->data;
    for (guint first = 0, end = 1; first < pass->sessions->len; first = end++) {
        if (has_expired(pass->timeline, &sessions[first]))
            continue;
        while (end < pass->sessions->len && sessions[end].key == sessions[first].key &&
               sessions[end].first - sessions[first].first < CHUNK_EVENTS &&
               !has_expired(pass->timeline, &sessions[end]))
            end++;
        add_chunk(pass, sessions + first, sessions + end, bytes, chunks);
    }
    return side_replace(pass->timeline->job->store, &(SideTable){"navette_session", COLUMNS, TYPES}, pass->removed,
                        chunks, error);
}

static bool withdraw_unclaimed(const Pass *pass, GError **error)
{
    g_autoptr(GArray) ids = ids_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pass->rows);
    for (void *id = NULL; g_hash_table_iter_next(&iterator, &id, NULL);)
        ids_note(ids, (int64_t)GPOINTER_TO_SIZE(id));
    return job_withdraw_ids(pass->timeline->job, ids, error);
}

bool timeline_apply(const Run *runs, size_t count, void *data, GError **error)
{
    g_auto(Pass) pass = {.timeline = data,
                         .stored = batch_new(5),
                         .removed = batch_new(AT_STARTED + 1),
                         .visits = g_array_new(FALSE, FALSE, sizeof(Visit)),
                         .sessions = g_array_new(FALSE, FALSE, sizeof(Session)),
                         .rows = g_hash_table_new(NULL, NULL)};
    return load(&pass, runs, count, error) && gather(&pass, runs, count, error) &&
           verdicts_give(pass.timeline->job, (Session *)pass.sessions->data, pass.sessions->len,
                         (const Visit *)pass.visits->data, error) &&
           withdraw_unclaimed(&pass, error) && save(&pass, error);
}
