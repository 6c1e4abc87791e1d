#include "hub/cli/report.h"

#include "hub/base/clock.h"
#include "hub/base/error.h"
#include "hub/cli/grid.h"

void report_print_flows(json_object *report)
{
    static const char *const counts[] = {"read", "created", "updated", "deleted", "rejected"};
    g_autoptr(Grid) grid = grid_new("ENTITY", "FLOW", ">READ", ">CREATED", ">UPDATED", ">DELETED", ">REJECTED", NULL);
    json_object *flows = json_get(report, "flows");
    for (size_t i = 0; i < json_count(flows); i++) {
        json_object *flow = json_at(flows, i);
        int64_t activity = 0;
        for (size_t j = 0; j < G_N_ELEMENTS(counts); j++)
            activity += json_get_int(flow, counts[j]);
        if (!activity)
            continue;
        bool is_import = g_str_equal(json_get_text(flow, "direction"), "import");
        const char *system = json_get_text(flow, "system");
        grid_members(grid, flow, "entity", NULL);
        grid_printf(grid, "%s -> %s", is_import ? system : "hub", is_import ? "hub" : system);
        for (size_t j = 0; j < G_N_ELEMENTS(counts); j++)
            grid_number(grid, json_get_int(flow, counts[j]));
    }
    grid_print(grid);
}

char *report_totals(json_object *report)
{
    g_autofree char *imported = wording_number(json_get_int(report, "imported"));
    g_autofree char *exported = wording_number(json_get_int(report, "exported"));
    g_autofree char *conflicts = wording_count(json_get_int(report, "conflicts"), "conflict");
    g_autofree char *rejects = wording_count(json_get_int(report, "rejects"), "open reject");
    g_autofree char *span = wording_span((int64_t)(json_get_number(report, "seconds") * US_PER_SECOND));
    return g_strdup_printf("%s imported, %s exported, %s, %s, in %s.", imported, exported, conflicts, rejects, span);
}

void report_print_paused(json_object *report)
{
    json_object *paused = json_get(report, "paused");
    for (size_t i = 0; i < json_count(paused); i++)
        print_line("%s is paused: what it is owed waits, and last OK does not move.",
                   json_object_get_string(json_at(paused, i)));
}

/* A driver's own words say neither what became of the data nor what to do. */
static void print_stop(const char *name, const char *message, const char *fate)
{
    g_autoptr(GString) text = g_string_new(message);
    if (name && !strstr(message, name))
        g_string_prepend(g_string_prepend(text, ": "), name);
    if (!strstr(message, "\n  hint: "))
        g_string_append_printf(text, "\n  detail: %s\n  hint: Once that is mended, `navette sync` goes on from there.",
                               fate);
    print_error(text->str);
}

static void print_failure(json_object *failure)
{
    g_autofree char *system = g_strdup_printf("\"%s\"", json_get_text(failure, "system"));
    print_stop(system, json_get_text(failure, "message"), "Nothing is lost: what it is owed waits in the hub.");
}

void report_print_errors(json_object *report)
{
    json_object *warnings = json_get(report, "warnings"), *failures = json_get(report, "failures");
    const char *error = json_get_text(report, "error");
    for (size_t i = 0; i < json_count(failures); i++)
        if (g_strcmp0(json_get_text(json_at(failures, i), "message"), error) != 0)
            print_failure(json_at(failures, i));
    if (error && json_get_int(report, "exit") == EXIT_FAILED)
        print_stop(NULL, error, "Nothing is lost: what was under way is finished by the next cycle.");
    else if (error)
        print_error(error);
    for (size_t i = 0; i < json_count(warnings); i++)
        print_warning(json_object_get_string(json_at(warnings, i)));
}

void report_print_causes(json_object *causes)
{
    for (size_t i = 0; i < json_count(causes); i++) {
        json_object *cause = json_at(causes, i), *examples = json_get(cause, "examples");
        g_autofree char *since = wording_time(json_get_time(cause, "since"));
        if (i)
            print_blank();
        print_line("%s, since %s%s", json_get_text(cause, "title"), since,
                   json_get_bool(cause, "dismissed") ? " (dismissed)" : "");
        g_autoptr(Grid) grid = grid_new("", ">", "", "", NULL);
        for (size_t j = 0; j < json_count(examples); j++) {
            grid_text(grid, NULL);
            grid_members(grid, json_at(examples, j), "id", "row", "message", NULL);
        }
        grid_print(grid);
        int64_t unseen = json_get_int(cause, "count") - (int64_t)json_count(examples);
        g_autofree char *more = wording_number(unseen), *entity = wording_argument(json_get_text(cause, "entity"));
        if (unseen > 0)
            print_line("  and %s more: navette rejects --list --entity %s --reason %s", more, entity,
                       json_get_text(cause, "reason"));
        print_line("  hint: %s", json_get_text(cause, "remedy"));
    }
}

static void append_changes(GString *line, json_object *fields)
{
    const char *separator = ": ";
    json_object_object_foreach(fields, name, change)
    {
        g_string_append_printf(line, "%s%s ", separator, name);
        json_object *value = NULL;
        if (json_object_object_get_ex(change, "old", &value))
            g_string_append(line, json_write(value));
        if (json_object_object_length(change) == 2)
            g_string_append(line, " -> ");
        if (json_object_object_get_ex(change, "new", &value))
            g_string_append(line, json_write(value));
        separator = ", ";
    }
}

void report_print_step(json_object *step)
{
    bool is_import = g_str_equal(json_get_text(step, "direction"), "import");
    const char *system = json_get_text(step, "system");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s -> %s  %s %s", is_import ? system : "hub", is_import ? "hub" : system,
                    json_get_text(step, "action"), json_get_text(step, "entity"));
    if (json_get(step, "key"))
        g_string_append_printf(line, " %s:%s", system, json_get_text(step, "key"));
    if (json_get(step, "hub_id"))
        g_string_append_printf(line, " (hub:%s)", json_get_text(step, "hub_id"));
    append_changes(line, json_get(step, "fields"));
    if (json_get(step, "message"))
        g_string_append_printf(line, ": %s: %s", json_get_text(step, "reason"), json_get_text(step, "message"));
    print_line("%s", line->str);
}
