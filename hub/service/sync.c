#include "hub/service/sync.h"

#include "hub/alert/web.h"
#include "hub/base/clock.h"
#include "hub/mapping/load.h"
#include "hub/service/names.h"
#include "hub/service/rejects.h"
#include "hub/service/report.h"
#include "hub/service/stop.h"
#include "hub/service/watch.h"

enum { BACK_OFF_MOST_MS = 10000 };

struct Sync {
    SyncRequest request;
    Mapping *mapping;
    Sequencer *sequencer;
    Store *reader; /* For alerts and the causes of rejects; opened only when they are needed. */
};

Sync *sync_new(const SyncRequest *request)
{
    Sync *sync = g_new0(Sync, 1);
    sync->request = *request;
    return sync;
}

static void drop_mapping(Sync *sync)
{
    g_clear_pointer(&sync->reader, store_close);
    g_clear_pointer(&sync->sequencer, sequencer_free);
    g_clear_pointer(&sync->mapping, mapping_free);
}

void sync_free(Sync *sync)
{
    drop_mapping(sync);
    g_free(sync);
}

/* A mapping that no longer loads stops the cycles: the edit may have been meant to pause a system. */
static bool refresh_mapping(Sync *sync, GError **error)
{
    if (sync->mapping && !g_file_test(sync->request.mapping_path, G_FILE_TEST_IS_REGULAR))
        return true; /* A pipe is read once, and an editor may be replacing the file. */
    g_autoptr(Mapping) mapping = mapping_load(sync->request.mapping_path, error);
    if (!mapping)
        return false;
    if (sync->mapping && sync->mapping->fingerprint == mapping->fingerprint)
        return true;
    drop_mapping(sync);
    sync->mapping = g_steal_pointer(&mapping);
    sync->sequencer = sequencer_new(sync->mapping, sync->request.connectors);
    return true;
}

/* `only` keeps the entities that `options` points at. */
static bool resolve_names(const Sync *sync, CycleOptions *options, GPtrArray *only, GError **error)
{
    for (char **name = sync->request.only; name && *name; name++) {
        const Entity *entity = names_entity(sync->mapping, *name, error);
        if (!entity)
            return false;
        g_ptr_array_add(only, (Entity *)entity);
    }
    g_ptr_array_add(only, NULL);
    options->only = only->len > 1 ? (const Entity *const *)only->pdata : NULL;
    if (!sync->request.allow_deletes_of)
        return true;
    options->allow_deletes_of = names_entity(sync->mapping, sync->request.allow_deletes_of, error);
    return options->allow_deletes_of != NULL;
}

static bool is_clean(const Mapping *mapping, const Report *report)
{
    if (report->status != EXIT_CLEAN)
        return false;
    for (size_t i = 0; i < mapping->n_entities; i++)
        if (report->selected[i] && !report->complete[i])
            return false;
    return true;
}

static void follow_up(Sync *sync, const Report *report, json_object *document, GPtrArray *warnings)
{
    const Alerts *alerts = &sync->mapping->alerts;
    bool is_stopped = report->error && report->status != EXIT_BUSY;
    g_autoptr(GError) hub_error = NULL;
    if (!sync->reader && !error_is(report->error, ERROR_HUB) && (report->rejects || alert_has_channel(alerts)))
        sync->reader = store_open(sync->mapping, STORE_READ, &hub_error);
    if (sync->reader && report->rejects) {
        json_object *causes = rejects_causes(sync->reader, &(RejectFilter){0}, REJECTS_USUAL_EXAMPLES, &hub_error);
        store_rollback(sync->reader);
        if (causes)
            json_put(document, "causes", causes);
    }
    watch_alert(sync->mapping, sync->reader,
                is_stopped  ? report->error->message
                : hub_error ? hub_error->message
                            : NULL,
                warnings);
    /* A cycle that did not run may not have fitted the hub to the mapping yet, or may have lost the hub. */
    if (report->error || hub_error)
        g_clear_pointer(&sync->reader, store_close);

    g_autoptr(GError) error = NULL;
    if (alerts->heartbeat && is_clean(sync->mapping, report) && !web_heartbeat(alerts, &error))
        g_ptr_array_add(warnings, g_strdup(error->message));
}

static json_object *run_cycle(Sync *sync, GPtrArray *warnings)
{
    CycleOptions options = sync->request.options;
    g_autoptr(GPtrArray) only = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    if (!refresh_mapping(sync, &error)) {
        if (!options.dry_run)
            watch_alert_unloadable(sync->request.mapping_path, error->message, warnings);
        return report_json_of_error(error);
    }
    if (!resolve_names(sync, &options, only, &error))
        return report_json_of_error(error);

    g_autoptr(Report) report = sequencer_run(sync->sequencer, &options);
    json_object *document = report_json(report);
    for (size_t i = 0; i < sync->mapping->n_systems; i++)
        if (sync->mapping->systems[i].paused)
            json_put_text(json_get(document, "paused"), NULL, sync->mapping->systems[i].name);
    if (!options.dry_run && !stop_is_requested())
        follow_up(sync, report, document, warnings);
    if (report->status <= EXIT_TROUBLE)
        sync->request.options.has_since = false;
    if (!report->error)
        sync->request.options.allow_deletes = false;
    return document;
}

json_object *sync_once(Sync *sync)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    json_object *document = run_cycle(sync, warnings);
    for (guint i = 0; i < warnings->len; i++)
        json_put_text(json_get(document, "warnings"), NULL, warnings->pdata[i]);
    return document;
}

ExitStatus sync_every(Sync *sync, int64_t every_ms, void (*on_cycle)(json_object *, void *), void *data)
{
    sync->request.options.should_stop = stop_poll;
    int64_t period_ms = every_ms;
    for (bool is_first = true;; is_first = false) {
        int64_t start_us = g_get_monotonic_time();
        g_autoptr(json_object) report = sync_once(sync);
        on_cycle(report, data);
        int64_t status = json_get_int(report, "exit");
        if (is_first && status == EXIT_USAGE)
            return EXIT_USAGE;

        bool is_stuck = status > EXIT_TROUBLE && !json_get_int(report, "imported") && !json_get_int(report, "exported");
        period_ms = is_stuck ? MAX(every_ms, MIN(2 * period_ms, BACK_OFF_MOST_MS)) : every_ms;
        if (stop_wait(start_us + period_ms * US_PER_MS))
            return EXIT_CLEAN;
    }
}
