#include "hub/flows/cycle.h"

#include "hub/base/clock.h"
#include "hub/base/ids.h"
#include "hub/flows/echoes.h"
#include "hub/ledger/family.h"

enum { MOST_ATTEMPTS = 6 };
/* A smaller difference between two clocks may be only the time that the answer took. */
#define LEAST_SKEW_US (2 * US_PER_SECOND)

Cycle *cycle_new(Ledger *ledger, const ConnectorType *const *connectors, Dock *docks, const CycleOptions *options,
                 const bool *selected, int64_t started_us)
{
    const Mapping *mapping = ledger_mapping(ledger);
    Cycle *cycle = g_new(Cycle, 1);
    *cycle = (Cycle){.mapping = mapping,
                     .options = options,
                     .connectors = connectors,
                     .store = ledger_store(ledger),
                     .ledger = ledger,
                     .started_us = started_us,
                     .selected = selected,
                     .sites = g_new(Site, mapping->n_systems),
                     .flows = g_new(Flow, mapping->n_bindings),
                     .warnings = g_ptr_array_new_with_free_func(g_free)};
    if (!docks)
        docks = cycle->own_docks = g_new0(Dock, mapping->n_systems);
    for (size_t i = 0; i < mapping->n_systems; i++)
        cycle->sites[i] =
            (Site){.cycle = cycle, .system = &mapping->systems[i], .dock = &docks[i], .flows = g_ptr_array_new()};
    for (size_t e = 0; e < mapping->n_entities; e++) {
        for (size_t i = 0; i < mapping->entities[e]->n_bindings; i++) {
            const Binding *binding = &mapping->entities[e]->bindings[i];
            Flow *flow = &cycle->flows[binding->number];
            *flow = (Flow){.cycle = cycle,
                           .site = &cycle->sites[binding->system->index],
                           .binding = binding,
                           .entity = binding->entity,
                           .progress = ledger_progress(ledger, binding),
                           .refused = g_hash_table_new(NULL, NULL),
                           .in = {.binding = binding, .direction = DIRECTION_IMPORT},
                           .out = {.binding = binding, .direction = DIRECTION_EXPORT}};
            if (selected[e])
                g_ptr_array_add(flow->site->flows, flow);
        }
    }
    g_mutex_init(&cycle->mutex);
    g_mutex_lock(&cycle->mutex);
    return cycle;
}

void cycle_free(Cycle *cycle)
{
    for (size_t i = 0; i < cycle->mapping->n_bindings; i++) {
        echoes_close(&cycle->flows[i]);
        g_clear_error(&cycle->flows[i].error);
        g_hash_table_unref(cycle->flows[i].refused);
        g_clear_pointer(&cycle->flows[i].doubted, g_hash_table_unref);
    }
    for (size_t i = 0; i < cycle->mapping->n_systems; i++) {
        if (cycle->sites[i].error || cycle->error)
            dock_close(cycle->sites[i].dock, cycle->mapping);
        g_clear_error(&cycle->sites[i].error);
        g_ptr_array_unref(cycle->sites[i].flows);
    }
    if (cycle->own_docks)
        docks_free(cycle->own_docks, cycle->mapping);
    g_mutex_unlock(&cycle->mutex);
    g_mutex_clear(&cycle->mutex);
    g_ptr_array_unref(cycle->warnings);
    g_clear_error(&cycle->error);
    g_free(cycle->sites);
    g_free(cycle->flows);
    g_free(cycle);
}

typedef struct {
    Site *site;
    SiteStep step;
    GThread *thread;
} Job;

static void *run_job(void *data)
{
    Job *job = data;
    GError *error = NULL;
    g_mutex_lock(&job->site->cycle->mutex);
    if (site_is_up(job->site) && !job->step(job->site, &error))
        site_fail(job->site, error);
    g_mutex_unlock(&job->site->cycle->mutex);
    return NULL;
}

void cycle_each_site(Cycle *cycle, SiteStep step)
{
    g_autofree Job *jobs = g_new(Job, cycle->mapping->n_systems);
    size_t count = 0;
    for (size_t i = 0; i < cycle->mapping->n_systems; i++)
        if (site_is_up(&cycle->sites[i]))
            jobs[count++] = (Job){&cycle->sites[i], step, NULL};
    g_mutex_unlock(&cycle->mutex);
    for (size_t i = 0; i < count; i++) {
        if (cycle->options->single_thread || i + 1 == count)
            run_job(&jobs[i]);
        else
            jobs[i].thread = g_thread_new("site", run_job, &jobs[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (jobs[i].thread)
            g_thread_join(jobs[i].thread);
    g_mutex_lock(&cycle->mutex);
}

bool cycle_is_sound(const Cycle *cycle, GError **error)
{
    if (cycle->error)
        g_propagate_error(error, g_error_copy(cycle->error));
    return !cycle->error;
}

bool cycle_commit(Cycle *cycle, bool durable, GError **error)
{
    return cycle_is_sound(cycle, error) && ledger_commit(cycle->ledger, durable, error);
}

bool cycle_goes_on(Cycle *cycle, GError **error)
{
    const CycleOptions *options = cycle->options;
    cycle->stopped |= options->should_stop && options->should_stop(options->data);
    return cycle_is_sound(cycle, error) && (!cycle->stopped || error_set(error, ERROR_BUSY, "the cycle was stopped"));
}

bool cycle_count_rejects(Cycle *cycle, GError **error)
{
    g_autofree RejectCount *counts = g_new0(RejectCount, cycle->mapping->n_bindings);
    if (!store_reject_counts(cycle->store, counts, error))
        return false;
    for (size_t i = 0; i < cycle->mapping->n_bindings; i++) {
        cycle->flows[i].rejects = counts[i];
        cycle->flows[i].has_rejects = counts[i].imports > 0;
    }
    return true;
}

/* The first error is the cause. */
static void keep_first(GError **place, GError *error)
{
    if (*place)
        g_error_free(error);
    else
        *place = error;
}

void site_fail(Site *site, GError *error)
{
    Cycle *cycle = site->cycle;
    if (cycle->stopped && error_is(error, ERROR_BUSY))
        g_error_free(error);
    else if (error_is(error, ERROR_HUB) || error_is(error, ERROR_USAGE))
        keep_first(&cycle->error, error);
    else
        keep_first(&site->error, error);
}

void flow_fail(Flow *flow, GError *error)
{
    flow->site->dock->described_us = 0;
    if (error_is(error, ERROR_TABLE) || error_is(error, ERROR_RETRY))
        keep_first(&flow->error, error);
    else
        site_fail(flow->site, error);
}

bool site_is_up(const Site *site)
{
    return site->flows->len && !site->system->paused && !site->error && !site->cycle->error && !site->cycle->stopped;
}

bool flow_is_up(const Flow *flow)
{
    return flow && flow->port && !flow->error && site_is_up(flow->site);
}

Flow *site_flow(const Site *site, const Entity *entity)
{
    const Binding *binding = entity_binding(entity, site->system);
    return binding ? &site->cycle->flows[binding->number] : NULL;
}

void site_leave(Site *site)
{
    g_mutex_unlock(&site->cycle->mutex);
    if (site->errand)
        g_thread_join(g_steal_pointer(&site->errand));
}

bool site_return(Site *site, bool result)
{
    g_mutex_lock(&site->cycle->mutex);
    return result;
}

void site_send(Site *site, GThreadFunc call, void *data, bool is_long)
{
    site_wait(site);
    if (is_long && !site->cycle->options->single_thread)
        site->errand = g_thread_new("errand", call, data);
    else
        ASK(site, call(data) != NULL);
}

void site_wait(Site *site)
{
    if (site->errand)
        ASK(site, true);
}

bool site_begin(Site *site, BeginMode mode, GError **error)
{
    const ConnectorType *type = site->connector->type;
    return !type->begin || ASK(site, type->begin(site->connector, mode, error));
}

bool site_commit(Site *site, GError **error)
{
    const ConnectorType *type = site->connector->type;
    return !type->commit || ASK(site, type->commit(site->connector, error));
}

void site_rollback(Site *site)
{
    site_leave(site);
    if (site->connector->type->rollback)
        site->connector->type->rollback(site->connector);
    site_return(site, true);
}

bool site_may_retry(Site *site, int attempt, GError **error)
{
    if (!error_is(*error, ERROR_RETRY))
        return false;
    if (attempt + 1 >= MOST_ATTEMPTS)
        return error_hint(error, "Nothing is lost: the next cycle tries again. Look for a long transaction in \"%s\".",
                          site->system->name);
    g_clear_error(error);
    site_leave(site);
    clock_sleep_us((10 * US_PER_MS) << attempt);
    return site_return(site, true);
}

Merge flow_merge(const Flow *flow)
{
    const Site *site = flow->site;
    return (Merge){.binding = flow->binding,
                   .now_us = flow->cycle->started_us,
                   .skew_us = ABS(site->skew_us) < LEAST_SKEW_US ? 0 : site->skew_us,
                   .position_us = flow->progress->position_us,
                   .counter = flow->progress->counter + 1,
                   .linked_us = port_table(flow->port)->reuses_keys ? clock_now_us() + site->skew_us : 0,
                   .is_relinking = flow->progress->relink,
                   .epoch = (uint32_t)flow->progress->epoch,
                   .field_epochs = flow->progress->field_epochs,
                   .retypings = flow->progress->retypings};
}

size_t flow_batch_size(const Flow *flow)
{
    size_t asked = flow->cycle->options->batch_rows;
    return asked ? asked : records_batch_size(flow->entity);
}

bool flow_is_stream(const Flow *flow)
{
    return flow->site->connector->type->stream;
}

bool flow_has_expired(const Flow *flow, const Row *row)
{
    return flow->progress->expired_us && row->stamp_us && !flow_is_stream(flow) &&
           row->stamp_us - flow_merge(flow).skew_us <= flow->progress->expired_us;
}

bool flow_save(Flow *flow, Records *records, GError **error)
{
    for (guint i = 0; i < records->rejects->len && !flow->has_rejects; i++) {
        const Reject *reject = &g_array_index(records->rejects, Reject, i);
        flow->has_rejects = reject->direction == DIRECTION_IMPORT && reject->fault.reason;
    }
    return family_save(flow->cycle->ledger, records, flow->cycle->started_us, error);
}

bool flow_edit(Flow *flow, const GArray *ids, RecordEdit edit, GError **error)
{
    size_t step = flow_batch_size(flow);
    for (size_t done = 0; done < ids->len; done += step) {
        g_autoptr(Records) records = records_new(flow->entity);
        if (!store_load_ids(flow->cycle->store, records, ids_at(ids, done), MIN(step, ids->len - done), NULL, error))
            return false;
        for (guint i = 0; i < records->all->len; i++)
            edit(flow, records, records_at(records, i));
        if (!flow_save(flow, records, error))
            return false;
    }
    return true;
}

bool flow_note_get(const Flow *flow, const char *name, Arena *arena, Value *note, GError **error)
{
    Store *store = flow->cycle->store;
    return store_note_get(store, store_binding_id(store, flow->binding), name, arena, note, error);
}

bool flow_note_put(const Flow *flow, const char *name, Value note, GError **error)
{
    Store *store = flow->cycle->store;
    return store_note_put(store, store_binding_id(store, flow->binding), name, note, error);
}

void flow_tell_step(const Flow *flow, Step step)
{
    const CycleOptions *options = flow->cycle->options;
    step.binding = flow->binding;
    if (options->on_step)
        options->on_step(&step, options->data);
}

void flow_tell_progress(const Flow *flow, const FlowReport *report)
{
    const CycleOptions *options = flow->cycle->options;
    if (options->on_progress)
        options->on_progress(report, options->data);
}
