#include "hub/service/demo.h"

#include "hub/cli/command.h"
#include "hub/cli/grid.h"

static void render_rows(json_object *rows)
{
    g_autoptr(Grid) grid = grid_new("", "", "", "", "", "", "", NULL);
    for (size_t i = 0; i < json_count(rows); i++) {
        json_object *row = json_at(rows, i);
        grid_text(grid, " ");
        grid_printf(grid, "%s:%s", json_get_text(row, "system"), json_get_text(row, "key"));
        grid_members(grid, row, "name", "email", "city", "country", "credit", NULL);
    }
    grid_print(grid);
}

static void render_outcome(json_object *scene)
{
    json_object *report = json_get(scene, "report"), *conflicts = json_get(scene, "conflicts");
    render_rows(json_get(scene, "rows"));
    for (size_t i = 0; i < json_count(conflicts); i++) {
        json_object *kept = json_get(json_at(conflicts, i), "kept"), *lost = json_get(json_at(conflicts, i), "lost");
        print_line("   Conflict on %s: %s's \"%s\" wins, and %s's \"%s\" is kept on record.",
                   json_get_text(json_at(conflicts, i), "field"), json_get_text(kept, "system"),
                   json_get_text(kept, "value"), json_get_text(lost, "system"), json_get_text(lost, "value"));
    }
    json_object *reject = json_at(json_get(json_at(json_get(report, "causes"), 0), "examples"), 0);
    if (reject)
        print_line("   Reject %s, %s: %s", json_get_text(reject, "row"), json_get_text(reject, "reason"),
                   json_get_text(reject, "message"));
    else if (!json_count(json_get(scene, "rows")))
        print_line("   %s records are in the hub, and %s rows were written to the systems.",
                   json_get_text(report, "imported"), json_get_text(report, "exported"));
}

static void render(json_object *demo)
{
    json_object *scenes = json_get(demo, "scenes");
    print_line("Three SQLite systems, crm, erp and shop, share no table, column or key.");
    for (size_t i = 0; i < json_count(scenes); i++) {
        print_blank();
        print_line("%zu. %s", i + 1, json_get_text(json_at(scenes, i), "story"));
        render_outcome(json_at(scenes, i));
    }
    g_autofree char *folder = g_shell_quote(json_get_text(demo, "folder"));
    print_blank();
    print_line("Your turn: cd %s, read navette.yaml, and edit any of the three databases with sqlite3.", folder);
    print_line("Then try `navette sync`, `navette status`, `navette conflicts` or `navette show customer crm:3`.");
    print_line("`navette serve` shows it all in a browser.");
}

static bool run(Call *call, GError **error)
{
    g_autoptr(json_object) demo = demo_play(call->arguments[0], call->connectors, error);
    return call_show(call, demo, render);
}

const Command command_demo = {
    .name = "demo",
    .usage = "[DIR]",
    .summary = "Build three SQLite systems with different schemas, and show them converge",
    .description = "DIR is a new navette-demo folder unless you name one. No file is ever overwritten.",
    .max_arguments = 1,
    .without_mapping = true,
    .run = run,
};
