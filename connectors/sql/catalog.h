/* From the rows of catalog queries to a Table. */
#pragma once

#include "connectors/sql/sql.h"

bool sql_is_true(Value flag); /* 1, t or true. */

/* How many rows from `first` on have its first column. */
size_t sql_run_length(const Batch *rows, size_t first);

/* The first column of a query, as a list. */
GStrv sql_list(SqlConnector *self, const char *sql, GError **error);

/* Table.identity for a table in the file at `path`; NULL if there is no such file. */
const char *sql_identity_in_file(const Table *table, const char *path);

/* One row per part of an index, an index's rows together and in order:
 * the index's name, is it unique, has it a condition, the column (null for an expression). */
void sql_fill_indexes(Table *table, const Batch *rows);

/* One row per column of each foreign key from or to the table, a key's rows together and in order:
 * an id, the table, its parent, the column, the parent's column, and on delete: c (cascade), s (set), or else. */
void sql_fill_foreign_keys(Table *table, const Batch *rows);
