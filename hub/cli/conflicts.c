#include "hub/service/conflicts.h"

#include "hub/cli/grid.h"
#include "hub/cli/pages.h"

enum { USUAL_LIMIT = 50 };

static char *entity;
static gboolean only_open;
static gint64 after, limit = LIMIT_UNSET;

static const GOptionEntry options[] = {
    {"entity", 0, 0, G_OPTION_ARG_STRING, &entity, "Only those of this entity", "ENTITY"},
    {"open", 0, 0, G_OPTION_ARG_NONE, &only_open, "Only the manual ones that wait for `resolve`", NULL},
    {"limit", 0, 0, G_OPTION_ARG_INT64, &limit, "At most this many; 0 for all (50, or all with --json)", "N"},
    {"after", 0, 0, G_OPTION_ARG_INT64, &after, "Those listed after this one, which are older", "ID"},
    G_OPTION_ENTRY_NULL,
};

static json_object *read_list(Store *store, Page page, GError **error)
{
    return conflicts_list(store, &(ConflictFilter){entity, only_open}, page, error);
}

static void grid_side(Grid *grid, json_object *side, bool is_delete)
{
    const char *fate = g_strcmp0(json_get_text(side, "value"), "deleted") == 0 ? "its delete" : "the record";
    grid_printf(grid, "%s: %s", json_get(side, "system") ? json_get_text(side, "system") : "hub",
                is_delete ? fate : json_write(json_get(side, "value")));
}

static void render(json_object *conflicts)
{
    g_autoptr(Grid) grid = grid_new(">ID", "WHEN", "RECORD", "FIELD", "KEPT", "LOST", NULL);
    bool any_open = false;
    for (size_t i = 0; i < json_count(conflicts); i++) {
        json_object *conflict = json_at(conflicts, i);
        bool is_open = json_get_bool(conflict, "open"), is_delete = !json_get(conflict, "field");
        g_autofree char *at = wording_time(json_get_time(conflict, "at"));
        grid_members(grid, conflict, "id", NULL);
        grid_text(grid, at);
        grid_printf(grid, "%s hub:%s", json_get_text(conflict, "entity"), json_get_text(conflict, "hub_id"));
        grid_printf(grid, "%s%s", is_delete ? "" : json_get_text(conflict, "field"), is_open ? " (open)" : "");
        grid_side(grid, json_get(conflict, "kept"), is_delete);
        grid_side(grid, json_get(conflict, "lost"), is_delete);
        any_open |= is_open;
    }
    grid_print(grid);
    if (any_open)
        print_line("In an open conflict both values stay where they are, until `navette resolve ID --keep SYSTEM`.");
}

static bool run(Call *call, GError **error)
{
    gint64 most = limit != LIMIT_UNSET ? limit : call->json ? 0 : USUAL_LIMIT;
    return pages_show(call, &(Pages){read_list, render, "No conflict.", after, most}, error);
}

const Command command_conflicts = {
    .name = "conflicts",
    .summary = "List the values and deletes that lost a conflict, newest first",
    .description = "`navette resolve ID --keep SYSTEM` settles an open conflict, or reverses a settled one.",
    .options = options,
    .run = run,
};
