/* From the rows of catalog queries to the rules of a Table that only `check` asks about. */
#pragma once

#include "connectors/sql/sql.h"

/* One row per part of each loose index, an index's rows together and in order: its name, its condition or null, then
 * the members of a IndexTerm. An index with a null among those is left with no terms. Table.indexes gains the columns
 * of one that only folds their case. */
void sql_fill_loose_indexes(Table *table, const Batch *rows);

/* One row per trigger that an insert or an update fires, those of inserts first: what to call it, whether it is fired
 * for each inserted row, its WHEN condition or null, and its body, or null if that cannot be read. */
void sql_fill_guards(Table *table, const Batch *rows);

/* One row per column that has a default: its name, and the default as SQL. */
void sql_fill_constants(Table *table, const Batch *rows);
