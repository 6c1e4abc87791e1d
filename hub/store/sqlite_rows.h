/* The table {rows} of a SQLite hub. Private to hub/store. */
#pragma once

#include <sqlite3.h>

#include "hub/store/database.h"

/* Makes `name` a table that shows the rows of whichever statement `*current` points at. All must be equally wide. */
int sqlite_hub_add_rows_table(sqlite3 *handle, const char *name, const Statement **current);
