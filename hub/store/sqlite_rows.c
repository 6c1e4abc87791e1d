/* A batch as a virtual table. One statement over it keeps its cursors open, which one statement per row cannot. */
#include "hub/store/sqlite_rows.h"

#include "hub/store/sqlite_values.h"

typedef struct {
    sqlite3_vtab base;
    const Statement **current;
} RowsTable;

typedef struct {
    sqlite3_vtab_cursor base;
    const Statement *statement;
    size_t index;
} RowsCursor;

static int rows_connect(sqlite3 *handle, void *data, int argc, const char *const *argv, sqlite3_vtab **out,
                        char **message)
{
    (void)argc, (void)argv, (void)message;
    const Statement **current = data;
    g_autoptr(GString) declaration = g_string_new("CREATE TABLE x (");
    for (size_t i = 0; i < (*current)->rows->width; i++)
        g_string_append_printf(declaration, "c%zu, ", i);
    g_string_append(declaration, "n HIDDEN)");
    int status = sqlite3_declare_vtab(handle, declaration->str);
    if (status != SQLITE_OK)
        return status;
    RowsTable *table = g_new0(RowsTable, 1);
    table->current = current;
    *out = &table->base;
    return SQLITE_OK;
}

static int rows_plan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table;
    plan->estimatedRows = 1; /* So that the other tables are reached by their indexes. */
    plan->estimatedCost = 1;
    return SQLITE_OK;
}

static int rows_disconnect(sqlite3_vtab *table)
{
    g_free(table);
    return SQLITE_OK;
}

static int rows_open(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    RowsCursor *cursor = g_new0(RowsCursor, 1);
    cursor->statement = *((RowsTable *)table)->current;
    *out = &cursor->base;
    return SQLITE_OK;
}

static int rows_close(sqlite3_vtab_cursor *cursor)
{
    g_free(cursor);
    return SQLITE_OK;
}

static int rows_rewind(sqlite3_vtab_cursor *cursor, int plan, const char *name, int argc, sqlite3_value **argv)
{
    (void)plan, (void)name, (void)argc, (void)argv;
    ((RowsCursor *)cursor)->index = 0;
    return SQLITE_OK;
}

static int rows_next(sqlite3_vtab_cursor *cursor)
{
    ((RowsCursor *)cursor)->index++;
    return SQLITE_OK;
}

static int rows_ended(sqlite3_vtab_cursor *base)
{
    const RowsCursor *cursor = (RowsCursor *)base;
    return cursor->index >= cursor->statement->rows->count;
}

static int rows_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const RowsCursor *cursor = (RowsCursor *)base;
    const Batch *rows = cursor->statement->rows;
    if ((size_t)column == rows->width) {
        sqlite3_result_int64(result, (int64_t)cursor->index);
        return SQLITE_OK;
    }
    Value value = batch_row(rows, cursor->index)[column];
    sqlite_hub_give(result, cursor->statement->types[cursor->statement->n_parameters + (size_t)column], value);
    return SQLITE_OK;
}

static int rows_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id)
{
    *id = (sqlite3_int64)((RowsCursor *)cursor)->index;
    return SQLITE_OK;
}

int sqlite_hub_add_rows_table(sqlite3 *handle, const char *name, const Statement **current)
{
    static const sqlite3_module module = {.xConnect = rows_connect,
                                          .xBestIndex = rows_plan,
                                          .xDisconnect = rows_disconnect,
                                          .xOpen = rows_open,
                                          .xClose = rows_close,
                                          .xFilter = rows_rewind,
                                          .xNext = rows_next,
                                          .xEof = rows_ended,
                                          .xColumn = rows_column,
                                          .xRowid = rows_id};
    return sqlite3_create_module(handle, name, &module, (void *)current);
}
