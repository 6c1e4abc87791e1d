#include "hub/cli/every.h"

#include <stdio.h>

#include "hub/base/duration.h"
#include "hub/cli/bar.h"
#include "hub/cli/report.h"

typedef struct {
    bool quiet, json;
    char *trouble; /* As last printed. */
} Log;

bool every_parse(const char *text, int64_t *every_ms, GError **error)
{
    if (duration_parse(text, every_ms) && *every_ms > 0)
        return true;
    error_set(error, ERROR_USAGE, "--every needs a duration above zero, not \"%s\"", text);
    return error_hint(error, DURATION_HINT);
}

/* Empty if there is none. */
static char *trouble_of(json_object *report)
{
    if (json_get_bool(report, "ok") && !json_count(json_get(report, "warnings")))
        return g_strdup("");
    return g_strjoin(" ", json_write(json_get(report, "error")), json_write(json_get(report, "failures")),
                     json_write(json_get(report, "warnings")), json_get_text(report, "rejects"), NULL);
}

static void log_cycle(json_object *report, void *data)
{
    Log *log = data;
    bar_clear();
    g_autofree char *before = log->trouble;
    log->trouble = trouble_of(report);
    bool is_news = g_strcmp0(before, log->trouble) != 0;
    bool has_moved = json_get_int(report, "imported") || json_get_int(report, "exported");
    if (log->json) {
        print_json(report);
    } else if (log->quiet ? is_news && (before || *log->trouble) : is_news || has_moved) {
        g_autofree char *started = wording_time(json_get_time(report, "started"));
        g_autofree char *totals = report_totals(report);
        print_line("%s  %s", started, json_get(report, "error") ? "The cycle did not run through." : totals);
        if (is_news && !log->quiet)
            report_print_paused(report);
        if (is_news)
            report_print_causes(json_get(report, "causes"));
    }
    if (is_news)
        report_print_errors(report);
    fflush(stdout);
}

ExitStatus every_run(Sync *sync, int64_t every_ms, bool quiet, bool json)
{
    Log log = {.quiet = quiet, .json = json};
    ExitStatus status = sync_every(sync, every_ms, log_cycle, &log);
    g_free(log.trouble);
    return status;
}
