#include "hub/cli/command.h"
#include "hub/cli/grid.h"
#include "hub/service/steward.h"

static int limit = SHOW_USUAL_EVENTS;

static const GOptionEntry options[] = {
    {"limit", 0, 0, G_OPTION_ARG_INT, &limit, "The last N lines of its history; 0 for all (200)", "N"},
    G_OPTION_ENTRY_NULL,
};

static const char *spelled(json_object *value)
{
    return value ? json_write(value) : "null";
}

static void print_title(json_object *record)
{
    bool is_deleted = json_get_bool(record, "deleted");
    g_autofree char *at = wording_time(json_get_time(record, is_deleted ? "deleted_at" : "modified_at"));
    g_autofree char *merged = g_strdup_printf("merged into hub:%" G_GINT64_FORMAT, json_get_int(record, "merged_into"));
    const char *state = json_get_bool(record, "forgotten") ? "erased"
                        : json_get(record, "merged_into")  ? merged
                        : is_deleted                       ? "deleted"
                                                           : "last changed";
    print_line("%s hub:%s, %s %s", json_get_text(record, "entity"), json_get_text(record, "hub_id"), state, at);
}

static bool is_owed(json_object *side, const char *field)
{
    json_object *owed = json_get(side, "owed");
    for (size_t i = 0; i < json_count(owed); i++)
        if (g_str_equal(json_object_get_string(json_at(owed, i)), field))
            return true;
    return false;
}

/* The hub's value, then that of each system that differs. */
static void add_field(Grid *grid, json_object *record, const char *field, json_object *value)
{
    json_object *origin = json_get(json_get(record, "origins"), field);
    grid_text(grid, field);
    grid_text(grid, !origin ? NULL : json_get(origin, "system") ? json_get_text(origin, "system") : "hub");
    grid_text(grid, spelled(value));
    json_object_object_foreach(json_get(record, "systems"), system, side)
    {
        json_object *held = NULL;
        if (!json_object_object_get_ex(json_get(side, "fields"), field, &held) || json_object_equal(held, value))
            continue;
        grid_printf(grid, "  in %s%s", system, is_owed(side, field) ? " *" : "");
        grid_text(grid, NULL);
        grid_text(grid, spelled(held));
    }
}

static void print_fields(json_object *record)
{
    g_autoptr(Grid) grid = grid_new("FIELD", "FROM", "VALUE", NULL);
    json_object_object_foreach(json_get(record, "fields"), field, value) add_field(grid, record, field, value);
    grid_print(grid);
}

static void print_systems(json_object *record)
{
    g_autoptr(Grid) grid = grid_new("SYSTEM", "KEY", "STATE", NULL);
    json_object_object_foreach(json_get(record, "systems"), system, side)
    {
        grid_text(grid, system);
        grid_members(grid, side, "key", "state", NULL);
        for (size_t i = 0; i < json_count(json_get(side, "rejects")); i++) {
            json_object *reject = json_at(json_get(side, "rejects"), i);
            grid_text(grid, NULL);
            grid_text(grid, NULL);
            grid_printf(grid, "%s: %s", json_get_text(reject, "reason"), json_get_text(reject, "message"));
        }
    }
    grid_print(grid);
}

static char *describe(json_object *event)
{
    const char *kind = json_get_text(event, "kind"), *field = json_get_text(event, "field");
    json_object *before = json_get(event, "old"), *after = json_get(event, "new");
    if (g_str_equal(kind, "change"))
        return g_strdup_printf("%s: %s -> %s", field, spelled(before), spelled(after));
    if (g_str_equal(kind, "linked"))
        return g_strdup_printf("%s: it had %s, the hub %s", field, spelled(after), spelled(before));
    if (g_str_equal(kind, "link"))
        return g_strdup_printf("linked the row %s", json_object_get_string(after));
    if (g_str_equal(kind, "merge") || g_str_equal(kind, "split"))
        return g_strdup_printf("%s hub:%s", *kind == 'm' ? "merged with" : "split from", json_object_get_string(after));
    return g_strdup(g_str_equal(kind, "delete") ? "deleted" : "came back");
}

static void print_history(json_object *history)
{
    g_autoptr(Grid) grid = grid_new("WHEN", "FROM", "WHAT", NULL);
    for (size_t i = 0; i < json_count(history); i++) {
        json_object *event = json_at(history, i);
        g_autofree char *at = wording_time(json_get_time(event, "at")), *what = describe(event);
        grid_text(grid, at);
        grid_text(grid, json_get(event, "system") ? json_get_text(event, "system") : "hub");
        grid_text(grid, what);
    }
    grid_print(grid);
    if (!json_count(history))
        print_line("No change is on record.");
}

static void render(json_object *record)
{
    print_title(record);
    print_blank();
    print_fields(record);
    print_blank();
    print_systems(record);
    print_blank();
    print_history(json_get(record, "history"));
}

static bool run(Call *call, GError **error)
{
    if (limit < 0)
        return call_misuse(call, error, "--limit cannot be negative");
    g_autoptr(Store) store = store_open(call->mapping, STORE_READ, error);
    g_autoptr(json_object) result =
        store ? steward_show(store, call->arguments[0], call->arguments[1], limit ? (size_t)limit : SIZE_MAX, error)
              : NULL;
    return call_show(call, result, render);
}

const Command command_show = {
    .name = "show",
    .usage = "ENTITY ROW",
    .summary = "Show one record: the hub's values, each system's, and its history",
    .description =
        "ROW is SYSTEM:KEY or hub:ID. A system's value is listed where it differs from the hub's, as it was\n"
        "last read or written there. A star says that the hub's value is owed to it.",
    .min_arguments = 2,
    .max_arguments = 2,
    .options = options,
    .run = run,
};
