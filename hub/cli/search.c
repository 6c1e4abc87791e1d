#include "hub/service/search.h"
#include "hub/cli/command.h"
#include "hub/cli/grid.h"
#include "hub/cli/likeness.h"
#include "hub/service/names.h"

static int limit = SEARCH_USUAL_LIMIT;

static const GOptionEntry options[] = {
    {"limit", 0, 0, G_OPTION_ARG_INT, &limit, "Show at most N records (10)", "N"},
    G_OPTION_ENTRY_NULL,
};

static void render(json_object *found)
{
    g_autoptr(Grid) grid = grid_new(">SCORE", "ROWS", "VALUES", NULL);
    for (size_t i = 0; i < json_count(found); i++) {
        g_autofree char *rows = likeness_rows(json_at(found, i)), *values = likeness_values(json_at(found, i));
        grid_printf(grid, "%.3f", json_get_number(json_at(found, i), "score"));
        grid_text(grid, rows);
        grid_text(grid, values);
    }
    grid_print(grid);
    if (!json_count(found))
        print_line("No record is like that.");
}

static bool run(Call *call, GError **error)
{
    const Entity *entity = names_entity(call->mapping, call->arguments[0], error);
    if (!entity)
        return false;
    g_autoptr(Arena) arena = arena_new();
    size_t n_terms = call->n_arguments - 1;
    Setting *terms = arena_array(arena, Setting, n_terms);
    for (size_t i = 0; i < n_terms; i++) {
        const char *term = call->arguments[i + 1], *equals = strchr(term, '=');
        if (!equals)
            return call_misuse(call, error, "\"%s\" is not FIELD=VALUE; a value with spaces needs quotes", term);
        terms[i] = (Setting){arena_copy(arena, term, (size_t)(equals - term)), equals + 1};
    }
    g_autoptr(Store) store = store_open(call->mapping, STORE_READ, error);
    g_autoptr(json_object) found = store ? search_find(store, entity, terms, n_terms, limit, error) : NULL;
    return call_show(call, found, render);
}

const Command command_search = {
    .name = "search",
    .usage = "ENTITY FIELD=VALUE…",
    .summary = "Find the records that are likeliest to be the one described",
    .description = "Give any of the entity's \"similar\" fields. Accents, case, typing slips, initials and swapped\n"
                   "fields are allowed for. The score is the probability that the record is the one.",
    .min_arguments = 1,
    .max_arguments = ANY_NUMBER,
    .options = options,
    .run = run,
};
