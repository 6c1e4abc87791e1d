#include "hub/service/verify.h"

#include "hub/cli/command.h"
#include "hub/cli/grid.h"

enum { SHOWN = 50 };

static char **only;
static gint64 limit = LIMIT_UNSET;

static const GOptionEntry options[] = {
    {"only", 0, 0, G_OPTION_ARG_STRING_ARRAY, (void *)&only, "Only these entities, with those that they refer to",
     "ENTITY…"},
    {"limit", 0, 0, G_OPTION_ARG_INT64, &limit, "List at most this many; 0 for all (50, or 10,000 with --json)", "N"},
    G_OPTION_ENTRY_NULL,
};

static void grid_difference(Grid *grid, json_object *difference)
{
    const char *kind = json_get_text(difference, "kind");
    grid_members(grid, difference, "entity", NULL);
    if (json_get(difference, "key"))
        grid_printf(grid, "%s:%s", json_get_text(difference, "system"), json_get_text(difference, "key"));
    else
        grid_printf(grid, "hub:%s", json_get_text(difference, "hub_id"));
    grid_members(grid, difference, "field", NULL);
    if (g_str_equal(kind, "value")) {
        g_autofree char *held = g_strdup(json_write(json_get(difference, "hub_value")));
        grid_printf(grid, "%s in the hub, %s here", held, json_write(json_get(difference, "system_value")));
    } else if (g_str_equal(kind, "unreadable")) {
        grid_members(grid, difference, "message", NULL);
    } else {
        grid_printf(grid, "not in %s",
                    g_str_equal(kind, "not-in-hub") ? "the hub" : json_get_text(difference, "system"));
    }
}

static void render(json_object *result)
{
    json_object *differences = json_get(result, "differences"), *paused = json_get(result, "paused");
    g_autoptr(Grid) grid = grid_new("ENTITY", "ROW", "FIELD", "DIFFERENCE", NULL);
    for (size_t i = 0; i < json_count(differences); i++)
        grid_difference(grid, json_at(differences, i));
    grid_print(grid);
    int64_t count = json_get_int(result, "count");
    g_autofree char *rows = wording_count(json_get_int(result, "rows"), "row");
    g_autofree char *found = wording_count(count, "difference");
    print_line("%s compared: %s%s.", rows, count ? found : "no difference",
               count > (int64_t)json_count(differences) ? ", of which the first are listed" : "");
    for (size_t i = 0; i < json_count(paused); i++)
        print_line("%s is paused, and was not compared.", json_object_get_string(json_at(paused, i)));
    if (count)
        print_line("`navette sync --full` carries them over; `navette rejects` then explains those that remain.");
}

static bool run(Call *call, GError **error)
{
    gint64 most = limit != LIMIT_UNSET ? limit : call->json ? VERIFY_USUAL_LIMIT : SHOWN;
    if (most < 0)
        return call_misuse(call, error, "--limit cannot be negative");
    g_auto(GStrv) entities = NULL;
    if (!call_entities(call, only, &entities, error))
        return false;
    g_autoptr(json_object) result = verify_systems(call->mapping, call->connectors, entities, most, error);
    json_object *failures = json_get(result, "failures");
    for (size_t i = 0; i < json_count(failures); i++)
        print_error(json_get_text(json_at(failures, i), "message"));
    call->status = json_count(failures) ? EXIT_FAILED : json_get_int(result, "count") ? EXIT_TROUBLE : EXIT_CLEAN;
    return call_show(call, result, render);
}

const Command command_verify = {
    .name = "verify",
    .summary = "Compare every row of every system with the hub",
    .description = "It writes nothing. A change that the next cycle will carry is a difference too; what a system\n"
                   "made of a value that it was sent, such as its rounding, is not.",
    .max_arguments = ANY_NUMBER,
    .options = options,
    .run = run,
};
