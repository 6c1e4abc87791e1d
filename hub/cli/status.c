#include "hub/service/status.h"

#include <stdio.h>

#include "hub/alert/alert.h"
#include "hub/base/clock.h"
#include "hub/cli/command.h"
#include "hub/cli/grid.h"
#include "hub/mapping/load.h"
#include "hub/service/metrics.h"
#include "hub/service/watch.h"

enum { CYCLES_SHOWN = 5 };

static const char no_channel[] = "there is nowhere to send an alert\n"
                                 "  hint: Add `email` or `webhook` under `alerts` in the mapping.";

static gboolean alert, test_alert, prometheus, quiet;

static const GOptionEntry options[] = {
    {"alert", 0, 0, G_OPTION_ARG_NONE, &alert, "Also send the alert that is due", NULL},
    {"test-alert", 0, 0, G_OPTION_ARG_NONE, &test_alert, "Only send a test message, by mail and webhook", NULL},
    {"prometheus", 0, 0, G_OPTION_ARG_NONE, &prometheus, "Print metrics in Prometheus's text format", NULL},
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print only errors", NULL},
    G_OPTION_ENTRY_NULL,
};

static void grid_time(Grid *grid, int64_t instant_us)
{
    g_autofree char *time = instant_us ? wording_time(instant_us) : NULL;
    grid_text(grid, time ? time : "none yet");
}

static void render_standing(json_object *status)
{
    g_autoptr(Grid) grid = grid_new("", "", NULL);
    g_autofree char *drift = wording_span((int64_t)(json_get_number(status, "drift_seconds") * US_PER_SECOND));
    g_autofree char *rejects = wording_number(json_get_int(status, "rejects"));
    grid_text(grid, "Last OK");
    grid_time(grid, json_get_time(status, "last_ok"));
    grid_text(grid, "Last cycle");
    grid_time(grid, json_get_time(status, "last_cycle"));
    grid_text(grid, "Drift");
    grid_printf(grid, "%s%s", drift, json_get_bool(status, "drifting") ? ", past alerts.drift" : "");
    grid_text(grid, "Rejects");
    grid_printf(grid, "%s%s", rejects, json_get_int(status, "rejects") ? ": see `navette rejects`" : "");
    grid_print(grid);
}

static void render_systems(json_object *systems)
{
    g_autoptr(Grid) grid = grid_new("SYSTEM", "STATE", NULL);
    json_object_object_foreach(systems, name, system)
    {
        grid_text(grid, name);
        if (!json_get(system, "error")) {
            grid_text(grid, json_get_bool(system, "paused") ? "paused" : json_get(system, "ok") ? "ok" : "not tried");
            continue;
        }
        g_autofree char *since = wording_time(json_get_time(system, "since"));
        g_auto(GStrv) lines = g_strsplit(json_get_text(system, "error"), "\n", -1);
        grid_printf(grid, "failing since %s", since);
        for (char **line = lines; *line; line++) {
            grid_text(grid, NULL);
            grid_text(grid, *line);
        }
    }
    grid_print(grid);
}

static void render_cycles(json_object *cycles)
{
    g_autoptr(Grid) grid =
        grid_new("RECENT CYCLES", ">SECONDS", ">IMPORTED", ">EXPORTED", ">CONFLICTS", ">REJECTS", ">EXIT", NULL);
    for (size_t i = 0; i < MIN(json_count(cycles), CYCLES_SHOWN); i++) {
        json_object *cycle = json_at(cycles, i);
        grid_time(grid, json_get_time(cycle, "started"));
        grid_members(grid, cycle, "seconds", "imported", "exported", "conflicts", "rejects", "exit", NULL);
    }
    if (json_count(cycles))
        print_blank();
    grid_print(grid);
}

static void render_overshared(json_object *values)
{
    g_autoptr(Grid) grid = grid_new("NOT UNIFIED, PAST max_rows", "KEY", ">ROWS", "VALUE", NULL);
    for (size_t i = 0; i < json_count(values); i++)
        grid_members(grid, json_at(values, i), "entity", "key", "rows", "value", NULL);
    if (json_count(values))
        print_blank();
    grid_print(grid);
}

static void render(json_object *status)
{
    if (prometheus) {
        g_autofree char *metrics = metrics_of(status);
        fputs(metrics, stdout);
    } else if (!quiet) {
        render_standing(status);
        print_blank();
        render_systems(json_get(status, "systems"));
        render_cycles(json_get(status, "cycles"));
        render_overshared(json_get(status, "overshared"));
    }
}

static void render_test(json_object *result)
{
    if (json_get_bool(result, "ok") && !quiet)
        print_line("The test message was accepted. See that it arrives.");
}

static void print_unsent(const GPtrArray *unsent)
{
    for (guint i = 0; i < unsent->len; i++)
        print_error(unsent->pdata[i]);
}

static bool send_test(Call *call, GError **error)
{
    g_autoptr(Mapping) mapping = mapping_load(call->mapping_path, error);
    if (!mapping)
        return false;
    if (!alert_has_channel(&mapping->alerts))
        return error_set(error, ERROR_USAGE, "%s", no_channel);
    g_autoptr(GPtrArray) unsent = g_ptr_array_new_with_free_func(g_free);
    alert_test(mapping, unsent);
    print_unsent(unsent);
    call->status = unsent->len ? EXIT_FAILED : EXIT_CLEAN;
    g_autoptr(json_object) result = json_object_new_object();
    json_put_bool(result, "ok", !unsent->len);
    return call_show(call, result, render_test);
}

static bool run(Call *call, GError **error)
{
    if (prometheus && call->json)
        return call_misuse(call, error, "choose between --prometheus and --json");
    if (test_alert)
        return send_test(call, error);
    g_autoptr(Mapping) mapping = mapping_load(call->mapping_path, error);
    g_autoptr(Store) store = mapping ? store_open(mapping, STORE_READ, error) : NULL;
    g_autoptr(json_object) status = store ? status_read(store, error) : NULL;

    g_autoptr(GPtrArray) unsent = g_ptr_array_new_with_free_func(g_free);
    if (alert && mapping)
        watch_alert(mapping, status ? store : NULL, status ? NULL : (*error)->message, unsent);
    else if (alert)
        watch_alert_unloadable(call->mapping_path, (*error)->message, unsent);
    print_unsent(unsent);
    if (alert && mapping && !alert_has_channel(&mapping->alerts))
        print_warning(no_channel);

    call->status = json_get_bool(status, "drifting") ? EXIT_TROUBLE : unsent->len ? EXIT_FAILED : EXIT_CLEAN;
    return call_show(call, status, render);
}

const Command command_status = {
    .name = "status",
    .summary = "Show last OK, drift, each system's state and recent cycles",
    .description = "It reads only the hub, and never waits for a cycle. Run it with --alert from a second cron line\n"
                   "or machine, to hear of cycles that have stopped running.\n"
                   "\n"
                   "Exit status: 1 if drift is past alerts.drift.",
    .options = options,
    .without_mapping = true, /* A mapping that does not load is itself worth an alert. */
    .run = run,
};
