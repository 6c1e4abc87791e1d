/* A cycle, from the lock to last OK. */
#include "hub/service/sequencer.h"

#include "hub/base/clock.h"
#include "hub/derive/derive.h"
#include "hub/flows/columns.h"
#include "hub/flows/dock.h"
#include "hub/flows/echoes.h"
#include "hub/flows/export/doubts.h"
#include "hub/flows/export/export.h"
#include "hub/flows/feed.h"
#include "hub/flows/import/import.h"
#include "hub/flows/import/look.h"
#include "hub/flows/meet.h"
#include "hub/flows/receipts.h"
#include "hub/flows/relink.h"
#include "hub/flows/replicas.h"
#include "hub/search/index.h"
#include "hub/service/journal.h"
#include "hub/service/upkeep.h"

/* An export that finds changes (an edit under the lock, a trigger's answer) leaves work for the other systems. */
enum { MOST_EXPORTS = 3 };

struct Sequencer {
    const Mapping *mapping;
    const ConnectorType *const *connectors;
    Store *store;
    Dock *docks;
};

Sequencer *sequencer_new(const Mapping *mapping, const ConnectorType *const *connectors)
{
    Sequencer *sequencer = g_new(Sequencer, 1);
    *sequencer = (Sequencer){mapping, connectors, NULL, g_new0(Dock, mapping->n_systems)};
    return sequencer;
}

void sequencer_free(Sequencer *sequencer)
{
    if (!sequencer)
        return;
    g_clear_pointer(&sequencer->store, store_close);
    docks_free(sequencer->docks, sequencer->mapping);
    g_free(sequencer);
}

static void failure_clear(void *failure)
{
    g_free(((Failure *)failure)->message);
}

static Report *report_new(const Mapping *mapping)
{
    Report *report = g_new(Report, 1);
    *report = (Report){.started_us = clock_now_us(),
                       .selected = g_new0(bool, mapping->n_entities),
                       .complete = g_new0(bool, mapping->n_entities),
                       .reached = g_new0(bool, mapping->n_systems),
                       .flows = g_array_new(FALSE, FALSE, sizeof(FlowReport)),
                       .failures = g_array_new(FALSE, FALSE, sizeof(Failure)),
                       .warnings = g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(report->failures, failure_clear);
    return report;
}

void report_free(Report *report)
{
    if (!report)
        return;
    g_clear_error(&report->error);
    g_free(report->selected);
    g_free(report->complete);
    g_free(report->reached);
    g_array_unref(report->flows);
    g_array_unref(report->failures);
    g_ptr_array_unref(report->warnings);
    g_free(report);
}

static bool recover(Site *site, GError **error)
{
    if (!receipts_recover(site, error))
        return false;
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        GError *fault = NULL;
        if (flow_is_up(flow) &&
            ((flow->progress->has_doubts && !doubts_resolve(flow, &fault)) || !columns_follow_revision(flow, &fault)))
            flow_fail(flow, fault);
    }
    site_look_ahead(site);
    return true;
}

static bool import_all(Cycle *cycle, GError **error)
{
    if (!cycle_commit(cycle, false, error) || !cycle_count_rejects(cycle, error))
        return false;
    Site *source = feed_choose(cycle);
    for (size_t i = 0; i < cycle->mapping->n_systems; i++) {
        Site *site = &cycle->sites[i];
        GError *fault = NULL;
        if (site != source && site_is_up(site) && !site_import(site, &fault))
            site_fail(site, fault);
    }
    if (source)
        feed_run(source);
    return true;
}

static bool derive_and_export(Cycle *cycle, GError **error)
{
    bool is_in_doubt = false;
    if (!relink_weigh(cycle, &is_in_doubt, error))
        return false;
    for (int round = 0; round < MOST_EXPORTS && !cycle->error; round++) {
        if (!cycle->stopped && !is_in_doubt && !derive_run(cycle->ledger, cycle->selected, cycle->started_us, error))
            return false;
        int64_t changed = ledger_changed_count(cycle->ledger);
        cycle_each_site(cycle, site_export);
        bool was_in_doubt = is_in_doubt; /* A delete that is carried out may end that. */
        if (was_in_doubt && !cycle->error && !relink_weigh(cycle, &is_in_doubt, error))
            return false;
        if (ledger_changed_count(cycle->ledger) == changed && is_in_doubt == was_in_doubt)
            break;
    }
    relink_conclude(cycle);
    receipts_witness(cycle);
    return true;
}

/* A step that fails the whole cycle leaves `cycle->error`, and then nothing more is committed. */
static bool run_steps(Cycle *cycle, GError **error)
{
    cycle_each_site(cycle, site_connect);
    if (!cycle_is_sound(cycle, error) || !cycle_meet(cycle, error))
        return false;
    cycle_each_site(cycle, recover);
    bool is_imported = replicas_check(cycle, error) && import_all(cycle, error);
    looks_drop(cycle, true);
    if (!is_imported || !cycle_is_sound(cycle, error) || !derive_and_export(cycle, error))
        return false;
    for (size_t i = 0; i < cycle->mapping->n_bindings; i++)
        if (!echoes_save(&cycle->flows[i], error))
            return false;
    return cycle_is_sound(cycle, error) && cycle_count_rejects(cycle, error);
}

static void add_failure(Report *report, const System *system, const Entity *entity, const GError *error)
{
    Failure failure = {system, entity, error ? g_strdup(error->message) : NULL};
    if (error)
        g_array_append_val(report->failures, failure);
}

static void list_flows(const Cycle *cycle, Direction direction, Report *report)
{
    for (size_t s = 0; s < cycle->mapping->n_systems; s++) {
        for (guint i = 0; i < cycle->sites[s].flows->len; i++) {
            const Flow *flow = site_flow_at(&cycle->sites[s], i);
            if (flow->imported && flow->binding->direction & direction)
                g_array_append_vals(report->flows, direction == DIRECTION_IMPORT ? &flow->in : &flow->out, 1);
        }
    }
}

static void sum_up_entity(const Cycle *cycle, const Entity *entity, Report *report)
{
    bool complete = true;
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const Flow *flow = &cycle->flows[entity->bindings[i].number];
        add_failure(report, flow->binding->system, entity, flow->error);
        report->exported += flow->out.created + flow->out.updated + flow->out.deleted;
        report->rejects += flow->rejects.open;
        complete &= flow->imported && flow_is_up(flow) && !flow->rejects.open;
    }
    report->complete[entity->index] = complete && !cycle->stopped && !report->error;
}

static void sum_up(Cycle *cycle, Report *report)
{
    const Mapping *mapping = cycle->mapping;
    for (size_t i = 0; i < mapping->n_systems; i++) {
        const Site *site = &cycle->sites[i];
        report->reached[i] = site->flows->len && !site->system->paused;
        add_failure(report, site->system, NULL, site->error);
    }
    for (size_t i = 0; i < mapping->n_entities; i++)
        if (cycle->selected[i])
            sum_up_entity(cycle, mapping->entities[i], report);
    list_flows(cycle, DIRECTION_IMPORT, report);
    list_flows(cycle, DIRECTION_EXPORT, report);
    g_ptr_array_extend_and_steal(report->warnings, g_ptr_array_ref(cycle->warnings));
    report->imported = ledger_changed_count(cycle->ledger);
    report->conflicts = ledger_conflict_count(cycle->ledger);
    report->status = report->failures->len ? EXIT_FAILED : report->rejects ? EXIT_TROUBLE : EXIT_CLEAN;
}

static bool run_locked(Sequencer *sequencer, const CycleOptions *options, Report *report, GError **error)
{
    const Mapping *mapping = sequencer->mapping;
    g_autoptr(Ledger) ledger =
        store_adapt(sequencer->store, error) ? ledger_open(sequencer->store, mapping, error) : NULL;
    if (!ledger)
        return false;
    g_autoptr(Cycle) cycle =
        cycle_new(ledger, sequencer->connectors, sequencer->docks, options, report->selected, report->started_us);
    bool ok = run_steps(cycle, error);
    sum_up(cycle, report);
    if (!ok || options->dry_run)
        return ok;
    /* Durable, or what idle cycles wrote would pile up, and delay the next batch that has to be. */
    return journal_record(sequencer->store, mapping, report, error) && ledger_commit(ledger, true, error) &&
           (cycle->stopped ||
            (index_follow(ledger, report->selected, error) && upkeep_run(ledger, report->selected, error)));
}

static bool take_lock(Sequencer *sequencer, const CycleOptions *options, const bool *selected, GError **error)
{
    /* The server may have dropped the connection between two cycles. */
    if (sequencer->store && !options->dry_run) {
        g_autoptr(GError) fault = NULL;
        if (store_lock(sequencer->store, selected, 0, &fault))
            return true;
        if (error_is(fault, ERROR_BUSY)) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return false;
        }
    }
    g_clear_pointer(&sequencer->store, store_close);
    sequencer->store = store_open(sequencer->mapping, options->dry_run ? STORE_TRIAL : STORE_WRITE, error);
    return sequencer->store && store_lock(sequencer->store, selected, 0, error);
}

Report *sequencer_run(Sequencer *sequencer, const CycleOptions *options)
{
    Report *report = report_new(sequencer->mapping);
    mapping_select(sequencer->mapping, options->only, report->selected);
    if (take_lock(sequencer, options, report->selected, &report->error)) {
        run_locked(sequencer, options, report, &report->error);
        store_rollback(sequencer->store);
        store_unlock(sequencer->store);
    }
    if (report->error)
        report->status = error_exit_status(report->error);
    if (options->dry_run || (report->error && report->status != EXIT_BUSY))
        g_clear_pointer(&sequencer->store, store_close);
    report->duration_us = clock_now_us() - report->started_us;
    return report;
}
