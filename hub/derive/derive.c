#include "hub/derive/derive.h"

#include "hub/derive/job.h"
#include "hub/derive/retain.h"
#include "hub/store/upkeep.h"

#define NOTE "derived"

/* What a derived entity reads. */
typedef struct {
    const Job *job;
    GPtrArray *entities;
    uint64_t hash;
} Inputs;

static void add_input(const Entity *entity, const Field *field, void *data)
{
    Inputs *inputs = data;
    if (field)
        inputs->hash = job_hash_field(inputs->job, entity, field, inputs->hash + (entity->retain_ms != 0));
    if (entity != inputs->job->entity && !g_ptr_array_find(inputs->entities, entity, NULL))
        g_ptr_array_add(inputs->entities, (void *)entity);
}

static Inputs inputs_of(const Job *job)
{
    Inputs inputs = {job, g_ptr_array_new(), job->derived->signature};
    derived_visit(job->entity, add_input, &inputs);
    if (job->derived->of)
        add_input(job->derived->of, NULL, &inputs);
    return inputs;
}

static void inputs_clear(Inputs *inputs)
{
    g_ptr_array_unref(inputs->entities);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inputs, inputs_clear)

static Job job_make(Ledger *ledger, const Entity *entity, int64_t now_us)
{
    Store *store = ledger_store(ledger);
    int64_t owner = store_entity_id(store, entity);
    uint64_t seed = value_hash(value_of(store_uuid(store)), (uint64_t)owner);
    return (Job){ledger, store, entity, entity->derived, owner, seed, now_us, false, {0}};
}

/* Whether there is something to go by: a rule must not take a table that was never read for an empty one. */
static bool has_been_read(Ledger *ledger, const Entity *entity, const bool *waiting)
{
    bool imported = false;
    for (size_t i = 0; i < entity->n_bindings; i++) {
        if (!(entity->bindings[i].direction & DIRECTION_IMPORT))
            continue;
        if (ledger_progress(ledger, &entity->bindings[i])->met)
            return true;
        imported = true;
    }
    return !imported && !waiting[entity->index];
}

static bool start_over(Job *job, GError **error)
{
    static const char *const tables[] = {"navette_derived_page", "navette_unify", "navette_session",
                                         "navette_segment_size", "navette_journey"};
    g_autoptr(GArray) ids = job_live_ids(job, error);
    bool ok = ids && job_withdraw_ids(job, ids, error);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(tables); i++)
        ok = job_query(job, NULL, error, "DELETE FROM %s WHERE owner = %" PRId64, tables[i], job->owner);
    job->state = (JobState){0};
    return ok;
}

static bool follows(const Job *job, const Entity *source)
{
    g_autofree char *rows = follower_name(job->owner, HEAR_ROWS), *rules = follower_name(job->owner, HEAR_RULES);
    return ledger_is_followed(job->ledger, source, rows) || ledger_is_followed(job->ledger, source, rules);
}

/* While it is out of the mapping, it hears of nothing, and records may leave the hub altogether. */
static bool was_away(const Job *job)
{
    const Unify *unify = &job->derived->unify;
    for (size_t i = 0; i < unify->n_sources; i++)
        if (!follows(job, unify->sources[i].entity))
            return true;
    return job->derived->of && !follows(job, job->derived->of);
}

static bool run_job(Job *job, const Inputs *inputs, GError **error)
{
    static bool (*const runs[])(Job *, GError **) = {[DERIVED_UNIFY] = unify_run,
                                                     [DERIVED_SESSIONS] = sessions_run,
                                                     [DERIVED_SEGMENT] = segment_run,
                                                     [DERIVED_JOURNEY] = journey_run};
    const Derived *derived = job->derived;
    g_autoptr(Arena) arena = arena_new();
    Value note = VALUE_NULL;
    if (!store_note_get(job->store, job->owner, NOTE, arena, &note, error))
        return false;
    if (note.data && note.size != sizeof job->state)
        return job_damaged(job, error);
    if (note.data)
        memcpy(&job->state, note.data, note.size);
    uint64_t basis =
        (derived->of ? (uint64_t)store_entity_id(job->store, derived->of) << CHAR_BIT : 0) + derived->kind + 1;
    if (job->state.basis != basis && !start_over(job, error))
        return false;
    job->anew = job->state.definition != inputs->hash || was_away(job);
    if (!job->anew)
        store_expect_scattered(job->store);
    if (!runs[derived->kind](job, error))
        return false;
    job->state = (JobState){basis, inputs->hash, job->now_us, job->state.tally};
    return store_note_put(job->store, job->owner, NOTE, (Value){(const char *)&job->state, sizeof job->state}, error);
}

/* What one call knows of each entity, by its index. */
typedef struct {
    Ledger *ledger;
    const bool *selected;
    int64_t now_us;
    bool *waiting; /* Derived, and not computed in this cycle. */
    bool *awaited; /* Read by one that is waiting. */
    GPtrArray **followers;
} Round;

static bool derive_entity(Round *round, const Entity *entity, GError **error)
{
    Job job = job_make(round->ledger, entity, round->now_us);
    g_auto(Inputs) inputs = inputs_of(&job);
    bool ready = round->selected[entity->index];
    for (guint i = 0; i < inputs.entities->len; i++)
        ready = ready && has_been_read(round->ledger, inputs.entities->pdata[i], round->waiting);
    round->waiting[entity->index] = !ready;
    for (guint i = 0; i < inputs.entities->len; i++) {
        size_t index = ((const Entity *)inputs.entities->pdata[i])->index;
        round->awaited[index] |= !ready;
        for (Hearing hearing = 0; hearing < HEARINGS; hearing++)
            g_ptr_array_add(round->followers[index], follower_name(job.owner, hearing));
    }
    if (!ready || run_job(&job, &inputs, error))
        return true;
    g_prefix_error(error, "could not compute \"%s\": ", entity->name);
    return false;
}

static bool derive_all(Round *round, GError **error)
{
    const Mapping *mapping = ledger_mapping(round->ledger);
    for (size_t i = 0; i < mapping->n_entities; i++)
        if (mapping->entities[i]->derived && !derive_entity(round, mapping->entities[i], error))
            return false;
    return true;
}

/* Those that read an entity hear of what expires as they do of a delete. Only then are the records removed. */
static bool apply_retain(Round *round, const Entity *entity, GError **error)
{
    for (;;) {
        g_autoptr(GArray) expired = ids_new();
        if (!retain_expire(round->ledger, entity, round->now_us, expired, error))
            return false;
        if (!expired->len)
            return true;
        if (!derive_all(round, error) ||
            !store_purge(ledger_store(round->ledger), entity, ids_at(expired, 0), expired->len, error))
            return false;
    }
}

static bool run_round(Round *round, GError **error)
{
    const Mapping *mapping = ledger_mapping(round->ledger);
    bool ok = derive_all(round, error);
    for (size_t i = 0; ok && i < mapping->n_entities; i++) {
        const Entity *entity = mapping->entities[i];
        if (!round->selected[i])
            continue;
        ok = ledger_keep_followers(round->ledger, entity, FOLLOWER_PREFIX, round->followers[i], error) &&
             (!entity->retain_ms || round->awaited[i] || apply_retain(round, entity, error));
    }
    return ok;
}

bool derive_run(Ledger *ledger, const bool *selected, int64_t now_us, GError **error)
{
    size_t count = ledger_mapping(ledger)->n_entities;
    g_autofree bool *waiting = g_new0(bool, count);
    g_autofree bool *awaited = g_new0(bool, count);
    g_autoptr(GPtrArray) followers = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(followers, g_ptr_array_new_with_free_func(g_free));
    return run_round(&(Round){ledger, selected, now_us, waiting, awaited, (GPtrArray **)followers->pdata}, error);
}
