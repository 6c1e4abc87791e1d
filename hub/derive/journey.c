/* Moves members through a journey. Where each one stands is a row of navette_journey, which is saved in the same
 * transaction as the rows that its sends make: so a send happens once. */
#include "hub/base/clock.h"
#include "hub/derive/departures.h"
#include "hub/derive/side.h"
#include "hub/derive/watch.h"
#include "hub/store/rules.h"

enum { AT_OWNER, AT_MEMBER, AT_STEP, AT_SINCE, AT_DUE, AT_STANDING, AT_GOALS, AT_EXITS, AT_ENDS, WIDTH };

static const char *const COLUMNS[] = {"owner",    "member", "step",  "since_us", "due_us",
                                      "standing", "goals",  "exits", "ends",     NULL};
static const Type TYPES[WIDTH] = {TYPE_INTEGER, TYPE_INTEGER, TYPE_TEXT,    TYPE_INTEGER, TYPE_INTEGER,
                                  TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER};

typedef struct {
    int64_t id;
    const Value *stored; /* Its row, or NULL. */
    const Record *record;
    Standing standing;
    size_t step;
    int64_t since_us; /* At that step. */
    int64_t goals, exits, ends;
    bool enters, has_goal, has_exit; /* What the rules say. */
    bool stopped;
} Member;

typedef struct {
    Job *job;
    const Journey *journey;
    Member *members;
    size_t count;
    Records *sends;
} Party;

static size_t step_named(const Journey *journey, Value name)
{
    for (size_t i = 0; name.data && i < journey->n_steps; i++)
        if (strcmp(journey->steps[i].name, name.data) == 0)
            return i;
    return STEP_END;
}

static bool read_standings(Party *party, Batch *stored, GError **error)
{
    g_autoptr(Batch) ids = batch_new(1);
    for (size_t i = 0; i < party->count; i++)
        *batch_add(ids) = value_of_int(ids->arena, party->members[i].id);
    g_autofree char *columns = g_strjoinv(", ", (char **)COLUMNS);
    if (!job_query_rows(party->job, TYPES, ids, stored, error,
                        "SELECT %s, r.n FROM {rows} LEFT JOIN navette_journey ON owner = %" PRId64 " AND member = r.c0",
                        columns, party->job->owner))
        return false;
    for (size_t i = 0; i < stored->count; i++) {
        const Value *row = batch_row(stored, i);
        Member *member = &party->members[value_to_int(row[WIDTH])];
        member->stored = row[AT_MEMBER].data ? row : NULL;
        member->standing = (Standing)value_to_int(row[AT_STANDING]);
        member->step = step_named(party->journey, row[AT_STEP]);
        member->since_us = value_to_int(row[AT_SINCE]);
        member->goals = value_to_int(row[AT_GOALS]);
        member->exits = value_to_int(row[AT_EXITS]);
        member->ends = value_to_int(row[AT_ENDS]);
    }
    return true;
}

static GArray *ids_of(const GPtrArray *members)
{
    GArray *ids = ids_new();
    for (guint i = 0; i < members->len; i++)
        ids_note(ids, ((const Member *)members->pdata[i])->id);
    return ids;
}

/* Gives one answer for each of `members`, all false if there is no rule; or NULL. */
static bool *test(const Party *party, const Rule *rule, const GPtrArray *members, GError **error)
{
    const Job *job = party->job;
    g_autoptr(GArray) ids = ids_of(members);
    bool *holds = arena_array(party->sends->arena, bool, ids->len + 1);
    bool ok =
        !rule || rule_test(job->store, job->derived->of, rule, ids_at(ids, 0), ids->len, job->now_us, holds, error);
    return ok ? holds : NULL;
}

/* Loads, and tests against `goal` and `exit`, only those who are in the journey or may be about to enter. */
static bool read_rules(Party *party, Records *records, GError **error)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (size_t i = 0; i < party->count; i++)
        if (party->members[i].standing != STANDING_DONE || party->journey->again == AGAIN_ALWAYS)
            g_ptr_array_add(open, &party->members[i]);
    const bool *enters = test(party, party->journey->enter, open, error);
    if (!enters)
        return false;
    g_autoptr(GPtrArray) concerned = g_ptr_array_new();
    for (guint i = 0; i < open->len; i++) {
        Member *member = open->pdata[i];
        member->enters = enters[i];
        if (member->enters || member->standing == STANDING_INSIDE)
            g_ptr_array_add(concerned, member);
    }
    g_autoptr(GArray) ids = ids_of(concerned);
    const bool *goals = test(party, party->journey->goal, concerned, error);
    const bool *exits = goals ? test(party, party->journey->exit, concerned, error) : NULL;
    if (!exits || !store_load_ids(party->job->store, records, ids_at(ids, 0), ids->len, NULL, error))
        return false;
    for (guint i = 0; i < concerned->len; i++) {
        Member *member = concerned->pdata[i];
        member->record = records_find(records, member->id);
        member->enters &= record_is_live(member->record);
        member->has_goal = goals[i];
        member->has_exit = exits[i];
    }
    return true;
}

static bool is_eligible(const Member *member)
{
    return member->enters && !member->has_goal && !member->has_exit;
}

static void go_to(const Party *party, Member *member, size_t step)
{
    member->step = step;
    member->since_us = party->job->now_us;
    if (step != STEP_END)
        return;
    member->ends++;
    member->standing = is_eligible(member) ? STANDING_DONE : STANDING_LAPSED;
}

/* To return, a member must have stopped qualifying in between. Otherwise a journey with no wait would never rest. */
static bool may_enter(const Journey *journey, const Member *member)
{
    if (member->standing == STANDING_NEW)
        return member->enters;
    return is_eligible(member) && ((member->standing == STANDING_EXITED && journey->again != AGAIN_NEVER) ||
                                   (member->standing == STANDING_LAPSED && journey->again == AGAIN_ALWAYS));
}

static void enter_or_leave(const Party *party, Member *member)
{
    if (member->standing == STANDING_DONE && party->journey->again == AGAIN_ALWAYS && !is_eligible(member))
        member->standing = STANDING_LAPSED;
    if (may_enter(party->journey, member)) {
        member->standing = STANDING_INSIDE;
        go_to(party, member, 0);
    }
    if (member->standing != STANDING_INSIDE)
        return;
    if (member->has_goal && record_is_live(member->record)) {
        member->goals++;
        member->standing = STANDING_LAPSED;
    } else if (member->has_exit || !record_is_live(member->record)) {
        member->exits++;
        member->standing = STANDING_EXITED;
    } else if (member->step == STEP_END) {
        go_to(party, member, STEP_END); /* Its step has left the mapping. */
    }
}

/* 0 if nothing is waited for but a rule. */
static int64_t due_at(const Step *step, const Member *member)
{
    return step->wait_ms ? member->since_us + (step->wait_ms * US_PER_MS) : 0;
}

static size_t split_way(const Party *party, const Step *step, const Member *member)
{
    uint64_t hash = value_hash((Value){(const char *)&member->id, sizeof member->id},
                               value_hash(value_of(step->name), party->job->seed));
    double draw = (double)(hash >> 11) * 0x1p-53 * 100;
    size_t way = 0;
    for (; way + 1 < step->n_ways && draw >= step->ways[way].share; way++)
        draw -= step->ways[way].share;
    return way;
}

static bool send(Party *party, const Step *step, const Member *member, GError **error)
{
    Job *job = party->job;
    Records *rows = party->sends;
    Record *row = job_row(job, rows, 0, error);
    if (!row)
        return false;
    job_set(job, rows, row, JOURNEY_MEMBER, value_of_int(rows->arena, member->id));
    job_set(job, rows, row, JOURNEY_ACTION, value_of(step->action));
    job_set(job, rows, row, JOURNEY_AT, value_of_instant(rows->arena, job->now_us));
    job_carry(job, rows, row, JOURNEY_CARRIED, member->record);
    return true;
}

/* Those for whom the way's rule holds take it, and are removed from `here`. */
static bool take_way(const Party *party, const Way *way, GPtrArray *here, GError **error)
{
    const bool *holds = test(party, way->when, here, error);
    if (!holds)
        return false;
    guint kept = 0;
    for (guint i = 0; i < here->len; i++) {
        if (holds[i])
            go_to(party, here->pdata[i], way->next);
        else
            here->pdata[kept++] = here->pdata[i];
    }
    g_ptr_array_set_size(here, (gint)kept);
    return true;
}

static bool take_step(Party *party, const Step *step, GPtrArray *here, GError **error)
{
    for (size_t i = 0; i < step->n_ways; i++)
        if (step->ways[i].when && !take_way(party, &step->ways[i], here, error))
            return false;
    bool waits = step->kind == STEP_WAIT || step->kind == STEP_WAIT_FOR;
    for (guint i = 0; i < here->len; i++) {
        Member *member = here->pdata[i];
        member->stopped = waits && (!step->wait_ms || due_at(step, member) > party->job->now_us);
        if (step->kind == STEP_SEND && !send(party, step, member, error))
            return false;
        size_t way = step->kind == STEP_SPLIT ? split_way(party, step, member) : step->n_ways - 1;
        if (!member->stopped)
            go_to(party, member, step->ways[way].next);
    }
    return true;
}

/* The mapping's reader has proved that every loop has a wait. */
static bool move_on(Party *party, GError **error)
{
    for (;;) {
        size_t step = STEP_END;
        g_autoptr(GPtrArray) here = g_ptr_array_new();
        for (size_t i = 0; i < party->count; i++) {
            Member *member = &party->members[i];
            if (member->standing != STANDING_INSIDE || member->stopped || member->step > step)
                continue;
            if (member->step < step)
                g_ptr_array_set_size(here, 0);
            step = member->step;
            g_ptr_array_add(here, member);
        }
        if (!here->len)
            return true;
        if (!take_step(party, &party->journey->steps[step], here, error))
            return false;
    }
}

static void describe(const Party *party, const Member *member, Arena *arena, Value *row)
{
    const Step *step = member->standing == STANDING_INSIDE ? &party->journey->steps[member->step] : NULL;
    const int64_t numbers[WIDTH] = {
        party->job->owner, member->id,    0,           member->since_us, 0, member->standing,
        member->goals,     member->exits, member->ends};
    for (size_t i = 0; i < WIDTH; i++)
        row[i] = value_of_int(arena, numbers[i]);
    row[AT_STEP] = value_of(step ? step->name : NULL);
    row[AT_DUE] = step && step->wait_ms ? value_of_int(arena, due_at(step, member)) : VALUE_NULL;
}

static bool write_standings(const Party *party, GError **error)
{
    g_autoptr(Batch) removed = batch_new(2);
    g_autoptr(Batch) added = batch_new(WIDTH);
    for (const Member *member = party->members; member < party->members + party->count; member++) {
        if (member->standing == STANDING_NEW)
            continue;
        Value *row = batch_add(added);
        describe(party, member, added->arena, row);
        size_t same = 0;
        while (member->stored && same < WIDTH && value_same_bytes(row[same], member->stored[same]))
            same++;
        if (same == WIDTH)
            added->count--;
        else if (member->stored)
            batch_append(removed, row);
    }
    return side_replace(party->job->store, &(SideTable){"navette_journey", COLUMNS, TYPES}, removed, added, error);
}

static bool lead(Job *job, const int64_t *ids, size_t count, GError **error)
{
    g_autoptr(Records) records = records_new(job->derived->of);
    g_autoptr(Records) sends = records_new(job->entity);
    g_autoptr(Batch) stored = batch_new(WIDTH + 1);
    Party party = {job, &job->derived->journey, arena_array(sends->arena, Member, count), count, sends};
    for (size_t i = 0; i < count; i++)
        party.members[i].id = ids[i];
    if (!read_standings(&party, stored, error) || !read_rules(&party, records, error))
        return false;
    for (size_t i = 0; i < count; i++)
        enter_or_leave(&party, &party.members[i]);
    return move_on(&party, error) && ledger_save(job->ledger, sends, error) && write_standings(&party, error);
}

bool journey_run(Job *job, GError **error)
{
    g_autoptr(GArray) ids = ids_new();
    g_autoptr(GArray) gone = ids_new();
    g_autoptr(Batch) due = batch_new(1);
    if (!watch_members(job, ids, gone, error) || !departures_settle(job, gone, ids, error) ||
        !job_query(job, due, error,
                   "SELECT member FROM navette_journey WHERE owner = %" PRId64 " AND due_us <= %" PRId64, job->owner,
                   job->now_us) ||
        (job->anew && /* A record that has left the hub is not heard of. */
         !job_query(job, due, error,
                    "SELECT member FROM navette_journey WHERE owner = %" PRId64 " AND step IS NOT NULL", job->owner)))
        return false;
    ids_add_values(ids, due);
    ids_sort(ids);
    size_t step = records_batch_size(job->derived->of);
    for (size_t done = 0; done < ids->len; done += step)
        if (!lead(job, ids_at(ids, done), MIN(step, ids->len - done), error))
            return false;
    return true;
}
