/* Running statements. */
#include "hub/store/internal.h"

bool store_begin(Store *store, GError **error)
{
    Database *database = store->database;
    if (database->in_transaction)
        return true;
    if (!database->type->begin(database, store->mode != STORE_READ, error))
        return false;
    database->in_transaction = true;
    return !store->trial || database->type->script(database, "SAVEPOINT trial", error);
}

bool store_execute(Store *store, const Statement *statement, Batch *out, GError **error)
{
    if (statement->rows && !statement->rows->count)
        return true;
    return store_begin(store, error) && store->database->type->run(store->database, statement, out, error);
}

bool store_query(Store *store, const char *sql, const Value *parameters, const Type *types, size_t count, Batch *out,
                 GError **error)
{
    Statement statement = {.sql = sql, .parameters = parameters, .n_parameters = count, .types = types};
    statement.planned = true;
    return store_execute(store, &statement, out, error);
}

bool store_query_rows(Store *store, const char *sql, const Type *types, const Batch *rows, Batch *out, GError **error)
{
    return store_execute(store, &(Statement){.sql = sql, .rows = rows, .types = types}, out, error);
}

bool store_query_ids(Store *store, const char *sql, const int64_t *ids, size_t count, Batch *out, GError **error)
{
    g_autoptr(Batch) rows = batch_new(1);
    for (size_t i = 0; i < count; i++)
        *batch_add(rows) = value_of_int(rows->arena, ids[i]);
    return store_query_rows(store, sql, (Type[]){TYPE_INTEGER}, rows, out, error);
}

bool store_run(Store *store, Batch *out, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return store_execute(store, &(Statement){.sql = sql}, out, error);
}

bool store_number(Store *store, int64_t *number, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(Batch) result = batch_new(1);
    bool ok = store_execute(store, &(Statement){.sql = sql}, result, error);
    *number = result->count ? value_to_int(result->values[0]) : 0;
    return ok;
}

bool store_script(Store *store, const char *sql, GError **error)
{
    return store_begin(store, error) && store->database->type->script(store->database, sql, error);
}

bool store_table_exists(Store *store, const char *name, bool *exists, GError **error)
{
    g_autoptr(Batch) result = batch_new(1);
    bool ok = store_query(store, store->database->type->exists_sql, (Value[]){value_of(name)}, (Type[]){TYPE_TEXT}, 1,
                          result, error);
    *exists = result->count > 0;
    return ok;
}

void store_expect_scattered(Store *store)
{
    if (store->database->type->expect_scattered)
        store->database->type->expect_scattered(store->database);
}

bool store_insert(Store *store, const char *table, const char *columns, const Type *types, const Batch *rows,
                  GError **error)
{
    return !rows->count || (store_begin(store, error) &&
                            store->database->type->insert(store->database, table, columns, types, rows, error));
}

bool store_update(Store *store, const Bulk *bulk, GError **error)
{
    return !bulk->rows->count ||
           (store_begin(store, error) && store->database->type->update(store->database, bulk, error));
}

bool store_remove(Store *store, const Bulk *bulk, GError **error)
{
    return !bulk->rows->count ||
           (store_begin(store, error) && store->database->type->remove(store->database, bulk, error));
}

bool store_delete(Store *store, const char *table, const char *const *columns, const Type *types, const Batch *rows,
                  GError **error)
{
    return store_remove(store, &(Bulk){table, columns, types, rows}, error);
}

Value value_of_id(Arena *arena, int64_t id)
{
    return id ? value_of_int(arena, id) : VALUE_NULL;
}
