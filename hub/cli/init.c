#include "hub/service/init.h"

#include "hub/cli/command.h"
#include "hub/cli/grid.h"

static void render_entities(json_object *entities)
{
    g_autoptr(Grid) grid = grid_new("ENTITY", ">FIELDS", "MATCH", "TABLES", NULL);
    for (size_t i = 0; i < json_count(entities); i++) {
        json_object *entity = json_at(entities, i);
        g_autoptr(GString) tables = g_string_new(NULL);
        json_object_object_foreach(json_get(entity, "tables"), system, table)
            g_string_append_printf(tables, "%s%s:%s", tables->len ? ", " : "", system, json_object_get_string(table));
        grid_members(grid, entity, "name", "fields", NULL);
        grid_text(grid, json_get_bool(entity, "match") ? "found" : "");
        grid_text(grid, tables->str);
    }
    grid_print(grid);
}

static void render(json_object *draft)
{
    json_object *variables = json_get(draft, "variables");
    size_t unpaired = json_count(json_get(draft, "unpaired"));
    render_entities(json_get(draft, "entities"));
    if (json_count(json_get(draft, "entities")))
        print_blank();
    print_line("Wrote %s.", json_get_text(draft, "path"));
    g_autofree char *tables = wording_count((int64_t)unpaired, "table");
    if (unpaired)
        print_line("%s could not be paired; see the comments at its end.", tables);
    for (size_t i = 0; i < json_count(variables); i++)
        print_line("Set %s in the environment: the password is not in the file.",
                   json_object_get_string(json_at(variables, i)));
    print_line("Read the file, then run `navette check`.");
}

static bool run(Call *call, GError **error)
{
    g_autoptr(json_object) draft = init_mapping(call->mapping_path, call->arguments, call->connectors, error);
    return call_show(call, draft, render);
}

const Command command_init = {
    .name = "init",
    .usage = "NAME=URL…",
    .summary = "Write a first mapping file from the systems' catalogs",
    .description = "Tables that correspond become one entity, with its references, its modification column and a\n"
                   "`match` from the unique indexes. What cannot be paired is left as a comment. A password becomes\n"
                   "${NAME_PASSWORD}. An existing file is never replaced.\n"
                   "\n"
                   "Example: navette init crm=postgresql://sync@db1/crm shop=sqlite:shop.db",
    .min_arguments = 1,
    .max_arguments = ANY_NUMBER,
    .without_mapping = true,
    .run = run,
};
