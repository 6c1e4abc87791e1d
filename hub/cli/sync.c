#include "hub/service/sync.h"

#include <stdio.h>

#include "hub/base/clock.h"
#include "hub/cli/bar.h"
#include "hub/cli/command.h"
#include "hub/cli/every.h"
#include "hub/cli/report.h"
#include "hub/service/report.h"
#include "hub/service/stop.h"
#include "hub/service/when.h"

static char *since, *every, *allow_deletes_of, **only;
static gboolean full, dry_run, bulk, quiet, allow_deletes;

static gboolean take_allow_deletes(const char *option, const char *entity, void *data G_GNUC_UNUSED, GError **error)
{
    if (allow_deletes)
        return error_set(error, ERROR_USAGE, "%s is given twice; name one entity, or none for all", option);
    allow_deletes = TRUE;
    allow_deletes_of = g_strdup(entity);
    return TRUE;
}

static const GOptionEntry options[] = {
    {"since", 0, 0, G_OPTION_ARG_STRING, &since, "Read again what changed since then", "WHEN"},
    {"full", 0, 0, G_OPTION_ARG_NONE, &full, "Compare every row", NULL},
    {"only", 0, 0, G_OPTION_ARG_STRING_ARRAY, &only, "Only these entities, with those that they refer to", "ENTITY…"},
    {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "List what would be done, and write nothing anywhere", NULL},
    {"allow-deletes", 0, G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, take_allow_deletes,
     "Carry out the mass deletes that are held", "[ENTITY]"},
    {"every", 0, 0, G_OPTION_ARG_STRING, &every, "Keep running, until SIGTERM", "DURATION"},
    {"bulk", 0, 0, G_OPTION_ARG_NONE, &bulk, "Fill empty tables faster, locking them meanwhile", NULL},
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print only trouble", NULL},
    G_OPTION_ENTRY_NULL,
};

/* A dry run may have millions of steps, so they are printed as they come. In JSON they open the document. */
typedef struct {
    bool json;
    int64_t count;
} Steps;

static void print_step(const Step *step, void *data)
{
    Steps *steps = data;
    g_autoptr(json_object) object = report_json_of_step(step);
    bar_clear();
    if (steps->json)
        printf("%s%s", steps->count ? "," : "{\"steps\":[", json_write(object));
    else
        report_print_step(object);
    steps->count++;
}

static void render(json_object *report, const Steps *steps)
{
    if (!quiet && !json_get(report, "error")) {
        if (steps->count)
            print_blank();
        report_print_flows(report);
        g_autofree char *totals = report_totals(report);
        print_line("%s", totals);
        report_print_paused(report);
        if (dry_run)
            print_line("This was a dry run: nothing was written.");
        if (json_count(json_get(report, "causes")))
            print_blank();
    }
    report_print_causes(json_get(report, "causes"));
}

static ExitStatus run_once(Sync *sync, const Steps *steps)
{
    g_autoptr(json_object) report = sync_once(sync);
    bar_clear();
    if (!steps->json)
        render(report, steps);
    else if (dry_run)
        printf("%s],%s\n", steps->count ? "" : "{\"steps\":[", json_write(report) + strlen("{"));
    else
        print_json(report);
    report_print_errors(report);
    return (ExitStatus)json_get_int(report, "exit");
}

static bool check_call(const Call *call, int64_t *every_ms, GError **error)
{
    if (every && dry_run)
        return call_misuse(call, error, "--dry-run is one cycle, and cannot go with --every");
    return !every || every_parse(every, every_ms, error);
}

static bool parse_since(CycleOptions *cycle, GError **error)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    cycle->has_since = true;
    return when_parse(since, zone, clock_now_us(), &cycle->since_us, error);
}

static bool run(Call *call, GError **error)
{
    Steps steps = {.json = call->json};
    CycleOptions cycle = {.full = full, .dry_run = dry_run, .bulk = bulk, .allow_deletes = allow_deletes};
    cycle.on_progress = quiet ? NULL : bar_show;
    cycle.on_step = dry_run ? print_step : NULL;
    cycle.data = &steps;
    int64_t every_ms = 0;
    g_auto(GStrv) entities = NULL;
    if (!call_entities(call, only, &entities, error) || !check_call(call, &every_ms, error) ||
        (since && !parse_since(&cycle, error)))
        return false;
    if (every)
        stop_on_signals();
    g_autoptr(Sync) sync =
        sync_new(&(SyncRequest){call->mapping_path, call->connectors, cycle, entities, allow_deletes_of});
    call->status = every ? every_run(sync, every_ms, quiet, call->json) : run_once(sync, &steps);
    return true;
}

const Command command_sync = {
    .name = "sync",
    .summary = "Run a cycle: carry every change to every system",
    .description =
        "WHEN is 2027-01-31, \"2027-01-31 14:00\" (local time), RFC 3339, or a time back from now such as 2h.\n"
        "With --every, --since and --allow-deletes hold for one cycle, and --json prints a line per cycle.\n"
        "\n"
        "Exit status: 0 clean; 1 open rejects; 2 wrong call or mapping; 3 a system or the hub failed;\n"
        "4 another cycle is running.",
    .max_arguments = ANY_NUMBER,
    .options = options,
    .without_mapping = true, /* A mapping that does not load is itself worth an alert. */
    .run = run,
};
