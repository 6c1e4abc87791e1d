#include "hub/cli/command.h"
#include "hub/cli/grid.h"
#include "hub/service/derived.h"
#include "hub/service/names.h"

static void render(json_object *journey)
{
    g_autoptr(Grid) steps = grid_new("STEP", ">MEMBERS", NULL);
    json_object_object_foreach(json_get(journey, "steps"), name, members)
    {
        grid_text(steps, name);
        grid_number(steps, json_object_get_int64(members));
    }
    grid_print(steps);
    print_blank();
    g_autoptr(Grid) outcomes = grid_new(">GOAL", ">EXITED", ">ENDED", NULL);
    grid_members(outcomes, journey, "goal", "exited", "ended", NULL);
    grid_print(outcomes);
}

static bool run(Call *call, GError **error)
{
    const Entity *entity = names_entity(call->mapping, call->arguments[0], error);
    g_autoptr(Store) store = entity ? store_open(call->mapping, STORE_READ, error) : NULL;
    g_autoptr(json_object) journey = store ? derived_journey(store, entity, error) : NULL;
    return call_show(call, journey, render);
}

const Command command_journey = {
    .name = "journey",
    .usage = "NAME",
    .summary = "Show how many members are at each step of a journey, and how many have left",
    .description = "The figures are those of the last cycle.",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
