#include "hub/store/sqlite_values.h"

#include <math.h>

#include "hub/model/decimal.h"

/* A value in one of SQLite's storage classes. */
typedef struct {
    int kind;
    int64_t integer;
    double real;
} Native;

static inline Native to_native(Type type, Value value)
{
    Native native = {.kind = SQLITE_TEXT};
    bool numeric = type == TYPE_DECIMAL || type == TYPE_FLOAT;
    if (value_is_null(value))
        return (Native){.kind = SQLITE_NULL};
    if (type == TYPE_BYTES)
        return (Native){.kind = SQLITE_BLOB};
    if (type == TYPE_BOOLEAN)
        return (Native){.kind = SQLITE_INTEGER, .integer = value.data[0] == 't'};
    if ((type == TYPE_INTEGER || type == TYPE_REF || type == TYPE_ANY || type == TYPE_DECIMAL) &&
        decimal_is_plain_integer(value, &native.integer)) {
        native.kind = SQLITE_INTEGER;
    } else if (numeric) {
        /* SQLite would turn NaN into null. As text it sorts above every number, as it does in PostgreSQL. */
        native.real = value_to_double(value);
        native.kind = isnan(native.real) ? SQLITE_TEXT : SQLITE_FLOAT;
    }
    return native;
}

static int bind_one(sqlite3_stmt *statement, int index, Type type, Value value)
{
    Native native = to_native(type, value);
    switch (native.kind) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, native.integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, native.real);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, index, value.data, value.size, SQLITE_STATIC, SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, value.data, value.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

int sqlite_hub_bind(sqlite3_stmt *statement, const Value *values, const Type *types, size_t count)
{
    int status = SQLITE_OK;
    for (size_t i = 0; i < count && status == SQLITE_OK; i++)
        status = bind_one(statement, (int)i + 1, types[i], values[i]);
    return status;
}

void sqlite_hub_give(sqlite3_context *result, Type type, Value value)
{
    Native native = to_native(type, value);
    if (native.kind == SQLITE_INTEGER)
        sqlite3_result_int64(result, native.integer);
    else if (native.kind == SQLITE_FLOAT)
        sqlite3_result_double(result, native.real);
    else if (native.kind == SQLITE_TEXT)
        sqlite3_result_text64(result, value.data, value.size, SQLITE_STATIC, SQLITE_UTF8);
    else if (native.kind == SQLITE_BLOB)
        sqlite3_result_blob64(result, value.data, value.size, SQLITE_STATIC);
}

static Value read_one(sqlite3_stmt *statement, int index, Arena *arena)
{
    sqlite3_value *cell = sqlite3_column_value(statement, index);
    switch (sqlite3_value_type(cell)) {
    case SQLITE_NULL:
        return VALUE_NULL;
    case SQLITE_FLOAT:
        return value_of_double(arena, sqlite3_value_double(cell));
    case SQLITE_INTEGER: {
        int64_t number = sqlite3_value_int64(cell);
        if ((number == 0 || number == 1) && g_strcmp0(sqlite3_column_decltype(statement, index), "boolean") == 0)
            return value_of(number ? "true" : "false");
        return value_of_int(arena, number);
    }
    default: {
        const char *bytes = sqlite3_value_blob(cell);
        return value_copy(arena, (Value){bytes ? bytes : "", (size_t)sqlite3_value_bytes(cell)});
    }
    }
}

void sqlite_hub_read(sqlite3_stmt *statement, Batch *out)
{
    Value *row = batch_add(out);
    for (size_t i = 0; i < out->width; i++)
        row[i] = read_one(statement, (int)i, out->arena);
}

static Value lend_one(sqlite3_value *cell, Arena *arena)
{
    const char *bytes = NULL;
    switch (sqlite3_value_type(cell)) {
    case SQLITE_NULL:
        return VALUE_NULL;
    case SQLITE_INTEGER:
        return value_of_int(arena, sqlite3_value_int64(cell));
    case SQLITE_BLOB:
        bytes = sqlite3_value_blob(cell);
        break;
    default:
        bytes = (const char *)sqlite3_value_text(cell);
    }
    return (Value){bytes ? bytes : "", (size_t)sqlite3_value_bytes(cell)};
}

static void lend(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const Borrower *borrower = (*(const Statement **)sqlite3_user_data(context))->borrower;
    Value values[MOST_LENT];
    for (int i = 1; i < count; i++)
        values[i - 1] = lend_one(arguments[i], borrower->arena);
    if (!borrower->take(sqlite3_value_int64(arguments[0]), values, borrower->data))
        sqlite3_result_int(context, true);
}

void sqlite_hub_add_lending(sqlite3 *handle, const Statement **current)
{
    sqlite3_create_function(handle, "navette_lend", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, (void *)current, lend, NULL,
                            NULL);
}
