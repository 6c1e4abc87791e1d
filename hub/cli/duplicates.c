#include <stdio.h>

#include "hub/cli/command.h"
#include "hub/cli/grid.h"
#include "hub/cli/likeness.h"
#include "hub/service/dismissals.h"
#include "hub/service/duplicates.h"
#include "hub/service/names.h"

static double min_score = DUPLICATES_USUAL_SCORE;
static int limit;
static gboolean with_fields;

static const GOptionEntry options[] = {
    {"min-score", 0, 0, G_OPTION_ARG_DOUBLE, &min_score, "Leave out pairs that score less (0.5)", "SCORE"},
    {"limit", 0, 0, G_OPTION_ARG_INT, &limit, "Show only the N likeliest pairs", "N"},
    {"fields", 0, 0, G_OPTION_ARG_NONE, &with_fields, "With --json, add the records' values", NULL},
    G_OPTION_ENTRY_NULL,
};

static void render_side(Grid *grid, json_object *record)
{
    g_autofree char *rows = likeness_rows(record), *values = likeness_values(record);
    grid_text(grid, rows);
    grid_text(grid, values);
}

static void render_pairs(json_object *pairs)
{
    if (!json_count(pairs)) {
        print_line("No likely duplicates.");
        return;
    }
    g_autoptr(Grid) grid = grid_new(">SCORE", "ROWS", "VALUES", NULL);
    for (size_t i = 0; i < json_count(pairs); i++) {
        grid_printf(grid, "%.3f", json_get_number(json_at(pairs, i), "score"));
        render_side(grid, json_get(json_at(pairs, i), "a"));
        grid_text(grid, NULL);
        render_side(grid, json_get(json_at(pairs, i), "b"));
    }
    grid_print(grid);
    g_autofree char *count = wording_count((int64_t)json_count(pairs), "pair");
    print_blank();
    print_line("%s. Settle one with `navette merge` or `navette duplicates dismiss`.", count);
}

static void render_dismissed(json_object *done)
{
    print_line("hub:%s and hub:%s will not be suggested again.", json_get_text(done, "a"), json_get_text(done, "b"));
}

static bool list_pairs(const Call *call, Store *store, const Entity *entity, GError **error)
{
    DuplicatesOptions asked = {min_score, limit, with_fields || !call->json};
    g_autofree char *text = duplicates_find(store, entity, asked, error);
    if (!text)
        return false;
    if (call->json) {
        puts(text);
        return true;
    }
    g_autoptr(json_object) pairs = json_tokener_parse(text);
    render_pairs(pairs);
    return true;
}

static bool run(Call *call, GError **error)
{
    bool dismissing = call->n_arguments == 4 && strcmp(call->arguments[0], "dismiss") == 0;
    if (!dismissing && call->n_arguments != 1)
        return call_misuse(call, error, "give an entity, or \"dismiss\" with an entity and two rows");
    const Entity *entity = names_entity(call->mapping, call->arguments[dismissing], error);
    if (!entity)
        return false;
    if (dismissing) {
        g_autoptr(json_object) done =
            dismissals_add(call->mapping, entity, call->arguments[2], call->arguments[3], error);
        return call_show(call, done, render_dismissed);
    }
    g_autoptr(Store) store = store_open(call->mapping, STORE_READ, error);
    return store && list_pairs(call, store, entity, error);
}

const Command command_duplicates = {
    .name = "duplicates",
    .usage = "ENTITY | dismiss ENTITY ROW ROW",
    .summary = "List the pairs of records that are likely to be one",
    .description = "The model learns from the entity's own rows, by its \"similar\" fields. Nothing is merged.\n"
                   "\"dismiss\" says that two rows are different things, so that they are never suggested again.",
    .min_arguments = 1,
    .max_arguments = 4,
    .options = options,
    .run = run,
};
