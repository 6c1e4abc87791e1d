#include "hub/derive/verdicts.h"

#include "hub/base/clock.h"
#include "hub/derive/pack.h"
#include "hub/store/rules.h"

enum { FEW_EVENTS = 16 };

typedef struct {
    Job *job;
    const Visit *visits;
    Batch *values;       /* A row for each of `sessions`. */
    GPtrArray *sessions; /* Those that await `keep`. */
    GArray *withdrawn;
    GArray *carried; /* Value: one field of one session's events. */
    bool reads_clock;
} Court;

static void court_clear(Court *court)
{
    batch_free(court->values);
    g_ptr_array_unref(court->sessions);
    g_array_unref(court->withdrawn);
    g_array_unref(court->carried);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Court, court_clear)

/* As SQL counts them: without null. It overwrites `values`. */
static int64_t count_distinct(const Court *court, Type type, Value *values, size_t count)
{
    g_autoptr(GHashTable) seen = NULL;
    size_t few = 0, i = 0;
    for (; i < count && few < FEW_EVENTS; i++) {
        size_t same = 0;
        while (same < few && !value_equal(type, values[same], values[i]))
            same++;
        if (same == few && values[i].data)
            values[few++] = values[i];
    }
    if (i == count)
        return (int64_t)few;
    seen = digests_new();
    for (i = 0; i < count; i++) {
        if (!values[i].data)
            continue;
        Digest digest = digest_of(type, values[i], court->job->seed);
        digests_add(seen, &digest);
    }
    return g_hash_table_size(seen);
}

static void describe(const Court *court, const Session *session, Value *row)
{
    Arena *arena = court->values->arena;
    const Visit *visits = court->visits + session->first;
    size_t count = session->count;
    row[SESSION_BY] = session->actor;
    row[SESSION_STARTED_AT] = value_of_instant(arena, visits[0].at_us);
    row[SESSION_ENDED_AT] = count > 1 ? value_of_instant(arena, visits[count - 1].at_us) : row[SESSION_STARTED_AT];
    row[SESSION_EVENTS] = value_of_int(arena, (int64_t)count);
    Value *values = (Value *)g_array_set_size(court->carried, 2 * count)->data, *packed = values + count;
    for (size_t i = 0; i < count; i++)
        packed[i] = visits[i].carried;
    FieldList carry = court->job->derived->carry;
    for (size_t f = 0; f < carry.count; f++) {
        for (size_t i = 0; i < count; i++)
            values[i] = unpack_value(&packed[i]);
        Value *cells = row + SESSION_CARRIED + (f * CARRIED_WIDTH);
        cells[CARRIED_FIRST] = values[0];
        cells[CARRIED_LAST] = values[count - 1];
        cells[CARRIED_DISTINCT] = value_of_int(arena, count_distinct(court, carry.fields[f]->type, values, count));
    }
}

static bool is_own_clock_test(const Rule *rule)
{
    return rule->path.count == 1 && test_reads_clock(&rule->test);
}

static bool reads_clock(const Rule *rule)
{
    bool reads = is_own_clock_test(rule);
    for (size_t i = 0; i < rule->n_children; i++)
        reads |= reads_clock(rule->children[i]);
    return reads;
}

/* The next instant at which one of the row's values enters or leaves a test's window; else `due_us`. */
static int64_t next_turn(const Rule *rule, const Value *row, int64_t now_us, int64_t due_us)
{
    for (size_t i = 0; i < rule->n_children; i++)
        due_us = next_turn(rule->children[i], row, now_us, due_us);
    Value value = is_own_clock_test(rule) ? row[rule->path.fields[0]->index] : VALUE_NULL;
    int64_t at_us = value_to_instant(value), span_us = rule->test.span_ms * US_PER_MS;
    if (!value.data || at_us == INT64_MIN || at_us == INT64_MAX)
        return due_us;
    int64_t enters_us = rule->test.kind == TEST_WITHIN_PAST ? at_us : at_us - span_us;
    int64_t leaves_us = enters_us + span_us + (rule->test.type == TYPE_DATE ? US_PER_DAY : 1);
    int64_t turn_us = enters_us > now_us ? enters_us : leaves_us;
    return turn_us > now_us && (!due_us || turn_us < due_us) ? turn_us : due_us;
}

static void dismiss(const Court *court, Session *session)
{
    ids_note(court->withdrawn, session->row);
    session->row = 0;
}

static bool write_rows(const Court *court, const bool *kept, GError **error)
{
    Job *job = court->job;
    g_autoptr(Records) rows = records_new(job->entity);
    g_autoptr(GArray) ids = ids_new();
    for (guint i = 0; i < court->sessions->len; i++)
        ids_note(ids, kept[i] ? ((Session *)court->sessions->pdata[i])->row : 0);
    if (!store_load_ids(job->store, rows, ids_at(ids, 0), ids->len, NULL, error))
        return false;
    size_t n_fields = SESSION_CARRIED + (CARRIED_WIDTH * job->derived->carry.count);
    for (guint i = 0; i < court->sessions->len; i++) {
        Session *session = court->sessions->pdata[i];
        if (!kept[i]) {
            dismiss(court, session);
            continue;
        }
        Record *row = job_row(job, rows, session->row, error);
        if (!row)
            return false;
        session->row = row->id;
        for (size_t f = 0; f < n_fields; f++)
            job_set(job, rows, row, f, batch_row(court->values, i)[f]);
    }
    return ledger_save(job->ledger, rows, error);
}

static bool judge(const Court *court, GError **error)
{
    const Job *job = court->job;
    const Rule *keep = job->derived->sessions.keep;
    bool *kept = memset(arena_array(court->values->arena, bool, court->sessions->len + 1), true, court->sessions->len);
    if ((keep && !rule_test_rows(job->store, job->entity, keep, court->values, job->now_us, kept, error)) ||
        !write_rows(court, kept, error))
        return false;
    batch_clear(court->values);
    g_ptr_array_set_size(court->sessions, 0);
    return true;
}

bool verdicts_give(Job *job, Session *sessions, size_t count, const Visit *visits, GError **error)
{
    const Rule *keep = job->derived->sessions.keep;
    g_auto(Court) court = {.job = job,
                           .visits = visits,
                           .values = batch_new(job->entity->n_fields),
                           .sessions = g_ptr_array_new(),
                           .withdrawn = ids_new(),
                           .carried = g_array_new(FALSE, FALSE, sizeof(Value)),
                           .reads_clock = keep && reads_clock(keep)};
    for (size_t i = 0; i < count; i++) {
        Session *session = &sessions[i];
        if (!session->closed)
            dismiss(&court, session);
        if (!session->closed || (session->settled && !court.reads_clock))
            continue;
        Value *row = batch_add(court.values);
        describe(&court, session, row);
        session->due_us = court.reads_clock ? next_turn(keep, row, job->now_us, 0) : 0;
        g_ptr_array_add(court.sessions, session);
        if (batch_is_full(court.values) && !judge(&court, error))
            return false;
    }
    return (!court.sessions->len || judge(&court, error)) && job_withdraw_ids(job, court.withdrawn, error);
}
