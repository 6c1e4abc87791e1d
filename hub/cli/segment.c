#include "hub/cli/command.h"
#include "hub/cli/grid.h"
#include "hub/service/derived.h"
#include "hub/service/names.h"

static void render_sample(json_object *sample)
{
    g_autoptr(Grid) grid = grid_new("MEMBER", "SINCE", "CARRIED", NULL);
    for (size_t i = 0; i < json_count(sample); i++) {
        json_object *row = json_at(sample, i);
        g_autofree char *since = wording_time(json_get_time(row, "since"));
        g_autoptr(GString) carried = g_string_new(NULL);
        json_object_object_foreach(row, name, value)
        {
            if (value && strcmp(name, "member") != 0 && strcmp(name, "since") != 0)
                g_string_append_printf(carried, "%s%s=%s", carried->len ? " " : "", name, json_get_text(row, name));
        }
        grid_printf(grid, "hub:%s", json_get_text(row, "member"));
        grid_text(grid, since);
        grid_text(grid, carried->str);
    }
    if (json_count(sample))
        print_blank();
    grid_print(grid);
}

static void render(json_object *segment)
{
    g_autofree char *count = wording_count(json_get_int(segment, "count"), "member");
    print_line("%s", count);
    render_sample(json_get(segment, "sample"));
    print_blank();
    print_line("%s", json_get_text(segment, "sql"));
    if (json_count(json_get(segment, "parameters")))
        print_line("-- with %s", json_write(json_get(segment, "parameters")));
}

static bool run(Call *call, GError **error)
{
    const Entity *entity = names_entity(call->mapping, call->arguments[0], error);
    g_autoptr(Store) store = entity ? store_open(call->mapping, STORE_READ, error) : NULL;
    g_autoptr(json_object) segment = store ? derived_segment(store, entity, error) : NULL;
    return call_show(call, segment, render);
}

const Command command_segment = {
    .name = "segment",
    .usage = "NAME",
    .summary = "Show a segment's size, some of its members, and its rule as SQL",
    .description = "The members are those of the last cycle.",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
