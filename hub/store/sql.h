/* For modules that run their own SQL on the hub, through store_query() and the calls here.
 *
 * An entity's table has hub_id, modified_at, deleted_at (timestamps), a key column per binding and a column per field.
 * The hub's own tables are in schema/. A module may add side tables, named navette_*. No name needs a schema.
 *
 * Field columns serve to compare, sort and sum. On SQLite a decimal there is a 64-bit number and a boolean is 0 or 1;
 * on PostgreSQL a NUL in text is U+FFFD; JSON is text on both. For exact values, load the records.
 * A key is bound as TYPE_ANY, spelled by store_key_encode().
 *
 * Outside quotes, these words are replaced in any statement:
 *   {serial}   the type of a generated primary key     {bytes}   the type of a column of bytes
 *   {key}      the type of a column of keys            {compact} after CREATE TABLE (...): keep rows in the primary key
 *   {rows}     see store_query_rows()                  {in_rows} after a column: it is in the first column of {rows} */
#pragma once

#include "hub/store/store.h"

typedef enum { ENGINE_SQLITE, ENGINE_POSTGRES } Engine;

/* Ask each time: a PostgreSQL hub that is read before it exists is stood in for by an empty SQLite one. */
Engine store_engine(const Store *store);
const Mapping *store_mapping(const Store *store);

/* Quoted, and on loan until the store is closed. In a FROM clause always give the table an alias: in a STORE_READ
 * store it is a subquery when the hub lacks some of it. */
const char *store_table(const Store *store, const Entity *entity);
const char *store_column(const Store *store, const Entity *entity, const Field *field);
const char *store_key_column(const Store *store, const Binding *binding);
/* The SQL type of a column that holds `type`. */
const char *store_column_type(const Store *store, Type type);

Value value_of_id(Arena *arena, int64_t id); /* Null for 0. */

/* A key as its column holds it: itself, or \x and hexadecimal if it is not plain text. And back. */
Value store_key_encode(Arena *arena, Value key);
Value store_key_decode(Arena *arena, Value stored);

/* What an owner's number stands for; NULL if the mapping has no such thing. */
const System *store_system_of(const Store *store, int64_t id);
const Entity *store_entity_of(const Store *store, int64_t id);
const Field *store_field_of(const Store *store, int64_t id);
const Binding *store_binding_of(const Store *store, int64_t id);
/* The name of a system, entity or field, even of one that has left the mapping; else NULL. */
const char *store_owner_name(const Store *store, int64_t id);

/* Statements with no parameters and no results, separated by semicolons. */
bool store_script(Store *store, const char *sql, GError **error);
bool store_table_exists(Store *store, const char *name, bool *exists, GError **error);

/* Says that the open transaction will touch rows all over the hub. It may then take more memory, until it ends. */
void store_expect_scattered(Store *store);

/* Inserts `rows` by the engine's bulk path. `columns` is their list in SQL, such as "hub_id, token". */
bool store_insert(Store *store, const char *table, const char *columns, const Type *types, const Batch *rows,
                  GError **error);

/* Removes the rows whose `columns` are equal to those of one of `rows`. */
bool store_delete(Store *store, const char *table, const char *const *columns, const Type *types, const Batch *rows,
                  GError **error);

/* One statement for a whole batch. In `sql`, {rows} is a table `r` with the columns c0, c1... of `rows`, and `n`, each
 * row's index. Other tables are reached by their indexes. Rows sorted by the index are fastest.
 *
 *   SELECT r.n, t.hub_id FROM {rows} LEFT JOIN navette_token t ON t.token = r.c0
 *   DELETE FROM navette_token WHERE (token, hub_id) IN (SELECT c0, c1 FROM {rows})
 *   INSERT INTO navette_token SELECT c0, c1 FROM {rows} WHERE true ON CONFLICT DO NOTHING */
bool store_query_rows(Store *store, const char *sql, const Type *types, const Batch *rows, Batch *out, GError **error);
/* The same, where {rows} has one column of integers. */
bool store_query_ids(Store *store, const char *sql, const int64_t *ids, size_t count, Batch *out, GError **error);

/* Sets aside those of these rejects that are open, and adds their number to `*dismissed`. Hold the cycle lock. The
 * link of an export reject also needs LINK_SET_ASIDE, through the ledger. */
bool store_rejects_dismiss(Store *store, const int64_t *ids, size_t count, int64_t *dismissed, GError **error);

/* Makes the index that store_children() uses, on any field, if it is not there. */
bool store_index_field(Store *store, const Entity *entity, const Field *field, GError **error);
