/* navette_deleted: the keys that `prepare`'s triggers record.
 *
 *     source, key_names   the table, and its key's columns
 *     deleted_us          when, by the system's clock, in microseconds since 1970
 *     key_1 ... key_6     the key, as text; bytes in hexadecimal
 *
 * A row whose key_1 is null is a mark: deletes up to then may be missing. One is made when capture starts, at a
 * TRUNCATE and by pruning. With no mark at all, nothing is being recorded for that table and key.
 *
 * Where the dialect `lists_deletes`, a row stands for a whole statement, and each key_n is an array. One that is
 * longer than SQL_DELETED_MAX_LIST was cut short. */
#pragma once

#include "connectors/sql/sql.h"

#define SQL_DELETED_MAX_KEY 6
#define SQL_DELETED_MAX_LIST 200000

/* Appends the statements (char *) that create the table, as `quoted`, and its index. `name_type` is a text type that
 * can be indexed; `key_type` is one that can hold any key. */
void sql_deletes_definition(const Dialect *dialect, const char *quoted, const char *name_type, const char *key_type,
                            GPtrArray *statements);

/* "INSERT INTO log (...) SELECT ...", to which a FROM may be added. `now_us` is an expression, and so is each of
 * `parts`, one per column of `key`; NULL makes a mark. */
const char *sql_deletes_insert(Arena *arena, const char *quoted, const Table *table, Names key, const char *now_us,
                               const char *const *parts);

/* The first query of sql_deleted_keys(). */
Question sql_deletes_question(Arena *arena, const Dialect *dialect, const Shape *shape, int64_t since_us);

/* Slots of ConnectorType. */
bool sql_deleted_keys(Connector *connector, const Shape *shape, int64_t since_us, size_t most, Batch *out,
                      bool *complete, GError **error);
bool sql_prune_deletes(Connector *connector, const Table *table, int64_t before_us, GError **error);
