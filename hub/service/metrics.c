#include "hub/service/metrics.h"

#include "hub/base/clock.h"

static void add_heading(GString *text, const char *metric, const char *help)
{
    g_string_append_printf(text, "# HELP navette_%s %s\n# TYPE navette_%s gauge\n", metric, help, metric);
}

static void add_gauge(GString *text, const char *metric, const char *help, double value)
{
    add_heading(text, metric, help);
    g_string_append_printf(text, "navette_%s %.15g\n", metric, value);
}

/* One sample for each member of `group`, from its own `member`. */
static void add_gauges(GString *text, const char *metric, const char *help, json_object *group, const char *label,
                       const char *member)
{
    add_heading(text, metric, help);
    json_object_object_foreach(group, name, state)
    {
        g_autoptr(GString) quoted = g_string_new(name);
        g_string_replace(quoted, "\\", "\\\\", 0);
        g_string_replace(quoted, "\"", "\\\"", 0);
        g_string_replace(quoted, "\n", "\\n", 0);
        g_string_append_printf(text, "navette_%s{%s=\"%s\"} %.15g\n", metric, label, quoted->str,
                               json_get_number(state, member));
    }
}

char *metrics_of(json_object *status)
{
    GString *text = g_string_new(NULL);
    json_object *systems = json_get(status, "systems");
    add_gauge(text, "drift_seconds", "Time since the last clean cycle started.",
              json_get_number(status, "drift_seconds"));
    add_gauge(text, "last_ok_timestamp_seconds", "Start of the last clean cycle; 0 if there was none.",
              (double)json_get_time(status, "last_ok") / US_PER_SECOND);
    add_gauge(text, "last_cycle_timestamp_seconds", "Start of the last cycle; 0 if there was none.",
              (double)json_get_time(status, "last_cycle") / US_PER_SECOND);
    add_gauge(text, "rejects", "Open rejects.", json_get_number(status, "rejects"));
    add_gauges(text, "entity_rejects", "Open rejects of an entity.", json_get(status, "entities"), "entity", "rejects");
    add_gauges(text, "system_up", "1 if the system worked in its last cycle.", systems, "system", "ok");
    add_gauges(text, "system_paused", "1 if the mapping pauses the system.", systems, "system", "paused");
    return g_string_free(text, FALSE);
}
