#include "hub/cli/grid.h"

#include <stdio.h>

#include "hub/base/wording.h"

enum { CELL_MAX_CHARACTERS = 60, COLUMN_GAP = 2 };

struct Grid {
    size_t n_columns;
    GPtrArray *cells; /* The headings, then the rows. */
    GArray *to_right; /* bool, per column. */
    bool has_headings;
};

Grid *grid_new(const char *heading, ...)
{
    Grid *grid = g_new0(Grid, 1);
    grid->cells = g_ptr_array_new_with_free_func(g_free);
    grid->to_right = g_array_new(FALSE, FALSE, sizeof(bool));
    va_list arguments;
    va_start(arguments, heading);
    for (; heading; heading = va_arg(arguments, const char *)) {
        bool to_right = *heading == '>';
        g_array_append_val(grid->to_right, to_right);
        g_ptr_array_add(grid->cells, wording_line(heading + to_right));
        grid->has_headings |= heading[to_right] != '\0';
        grid->n_columns++;
    }
    va_end(arguments);
    return grid;
}

void grid_free(Grid *grid)
{
    g_ptr_array_unref(grid->cells);
    g_array_unref(grid->to_right);
    g_free(grid);
}

void grid_text(Grid *grid, const char *text)
{
    char *cell = wording_line(text ? text : "");
    bool is_last = (grid->cells->len + 1) % grid->n_columns == 0;
    if (!is_last && g_utf8_strlen(cell, -1) > CELL_MAX_CHARACTERS) {
        g_autofree char *whole = cell;
        *g_utf8_offset_to_pointer(whole, CELL_MAX_CHARACTERS - 1) = '\0';
        cell = g_strconcat(whole, "…", NULL);
    }
    g_ptr_array_add(grid->cells, cell);
}

void grid_printf(Grid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    grid_text(grid, text);
}

void grid_number(Grid *grid, int64_t number)
{
    g_ptr_array_add(grid->cells, wording_number(number));
}

void grid_members(Grid *grid, json_object *object, ...)
{
    va_list arguments;
    va_start(arguments, object);
    for (const char *name = va_arg(arguments, const char *); name; name = va_arg(arguments, const char *))
        grid_text(grid, json_get_text(object, name));
    va_end(arguments);
}

void grid_print(const Grid *grid)
{
    if (grid->cells->len == grid->n_columns)
        return;
    g_autofree size_t *widths = g_new0(size_t, grid->n_columns);
    for (size_t i = 0; i < grid->cells->len; i++)
        widths[i % grid->n_columns] = MAX(widths[i % grid->n_columns], wording_width(grid->cells->pdata[i]));

    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = grid->has_headings ? 0 : grid->n_columns; i < grid->cells->len; i++) {
        size_t column = i % grid->n_columns;
        const char *cell = grid->cells->pdata[i];
        int room = (int)(widths[column] - wording_width(cell));
        int before = g_array_index(grid->to_right, bool, column) ? room : 0;
        g_string_append_printf(line, "%*s%s%*s", before, "", cell, room - before + COLUMN_GAP, "");
        if (column + 1 == grid->n_columns) {
            puts(g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
}
