/* Aligned columns on standard output, as safe for a terminal as print_line(). */
#pragma once

#include "hub/base/json.h"

typedef struct Grid Grid;

/* Headings, up to a NULL. One that starts with ">" is aligned right. If all are empty, no heading is printed. */
Grid *grid_new(const char *heading, ...) G_GNUC_NULL_TERMINATED;
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* Each fills the next cell, row after row. Long text is shortened, except in the last column. */
void grid_text(Grid *grid, const char *text); /* NULL leaves it empty. */
void grid_printf(Grid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);
void grid_number(Grid *grid, int64_t number);
/* One cell for each named member of `object`, up to a NULL. */
void grid_members(Grid *grid, json_object *object, ...) G_GNUC_NULL_TERMINATED;

void grid_print(const Grid *grid); /* Nothing if it has no rows. */
