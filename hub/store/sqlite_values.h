/* Canonical values into and out of SQLite. Private to hub/store. */
#pragma once

#include <sqlite3.h>

#include "hub/store/database.h"

int sqlite_hub_bind(sqlite3_stmt *statement, const Value *values, const Type *types, size_t count);
/* Appends the statement's present row. */
void sqlite_hub_read(sqlite3_stmt *statement, Batch *out);

/* As the result of a function, or of a virtual table's column. */
void sqlite_hub_give(sqlite3_context *result, Type type, Value value);

/* Adds navette_lend(), which serves the borrower of whichever statement `*current` points at. */
void sqlite_hub_add_lending(sqlite3 *handle, const Statement **current);
