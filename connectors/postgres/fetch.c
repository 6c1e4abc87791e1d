/* Finds rows by value. */
#include "connectors/postgres/rows.h"
#include "connectors/sql/statement.h"
#include "hub/base/error.h"
#include "hub/model/decimal.h"

typedef enum { FIT_NEVER, FIT_PERHAPS, FIT_SURELY } Fit;

/* Whether the server will take the value as one of the column's type. One that it will not fails the statement. */
static Fit judge_fit(const Postgres *self, const Table *table, const Column *column, Value value, Arena *arena)
{
    if (value_is_null(value) || (column->type != TYPE_BYTES && !value_is_utf8(value)))
        return FIT_NEVER;
    Value parsed;
    switch (pg_column(table, column)->type) {
    case OID_INT2:
    case OID_INT4:
    case OID_INT8: {
        int64_t most = INT64_MAX >> (64 - column->bits);
        int64_t number = 0;
        return decimal_is_plain_integer(value, &number) && number <= most && number >= -most ? FIT_SURELY : FIT_PERHAPS;
    }
    case OID_TEXT:
    case OID_VARCHAR:
    case OID_BPCHAR:
        return g_str_is_ascii(value.data) || !g_strcmp0(PQparameterStatus(self->connection, "server_encoding"), "UTF8")
                   ? FIT_SURELY
                   : FIT_PERHAPS;
    case OID_BYTEA:
        return FIT_SURELY;
    case OID_UUID:
    case OID_DATE:
    case OID_TIMESTAMP:
    case OID_TIMESTAMPTZ:
        return !value_parse(column->type, value, NULL, arena, &parsed) && value_same_bytes(parsed, value) ? FIT_SURELY
                                                                                                          : FIT_PERHAPS;
    default:
        return FIT_PERHAPS;
    }
}

/* Appends to `fitting` those of `rows` that the server can cast, which it finds by bisection. */
static bool ask_fit(Postgres *self, const Shape *shape, const Batch *values, const size_t *rows, size_t count,
                    GArray *fitting, GError **error)
{
    g_auto(Arrays) arrays = arrays_new(shape->table, rows, count);
    arrays_add_first(&arrays, shape, values, values->width);
    g_autoptr(GString) sql = g_string_new("");
    for (size_t i = 0; i < values->width; i++)
        g_string_append_printf(sql, "%s count(%s)", i ? "," : "SELECT", arrays_element(&arrays, i));
    g_string_append_printf(sql, " FROM %s", arrays_source(&arrays));
    if (self->in_transaction && !sql_savepoint(&self->sql.base, error))
        return false;
    g_autoptr(GError) failure = NULL;
    Call call = arrays_call(&arrays, sql->str, MODE_PLAIN);
    g_autoptr(PGresult) result = pg_run(self, &call, &failure);
    if (!result && !(self->refusal[0] && error_is(failure, ERROR_TABLE))) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (self->in_transaction && !sql_release(&self->sql.base, result != NULL, error))
        return false;
    if (result)
        g_array_append_vals(fitting, rows, (guint)count);
    return result || count == 1 ||
           (ask_fit(self, shape, values, rows, count / 2, fitting, error) &&
            ask_fit(self, shape, values, rows + count / 2, count - count / 2, fitting, error));
}

static bool find_fitting(Postgres *self, const Shape *shape, const Batch *values, GArray *fitting, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) doubtful = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < values->count; row++) {
        Fit fit = FIT_SURELY;
        for (size_t i = 0; i < values->width; i++) {
            Fit part = judge_fit(self, shape->table, shape->columns[i], batch_row(values, row)[i], arena);
            fit = MIN(fit, part);
        }
        if (fit != FIT_NEVER)
            g_array_append_val(fit == FIT_SURELY ? fitting : doubtful, row);
    }
    return !doubtful->len ||
           ask_fit(self, shape, values, (const size_t *)doubtful->data, doubtful->len, fitting, error);
}

bool pg_fetch(Connector *connector, const Shape *shape, const Batch *values, bool lock, Batch *out, GError **error)
{
    Postgres *self = (Postgres *)connector;
    g_autoptr(GArray) fitting = g_array_new(FALSE, FALSE, sizeof(size_t));
    if (!find_fitting(self, shape, values, fitting, error))
        return false;
    if (!fitting->len)
        return true;
    g_auto(Arrays) arrays = arrays_new(shape->table, (const size_t *)fitting->data, fitting->len);
    Arena *arena = arrays.arena;
    unsigned mode = pg_lookup_mode(shape, values->width);
    const char *source = arena_printf(arena, "FROM %s AS t WHERE %s", shape->table->quoted,
                                      arrays_add_among(&arrays, shape, values, mode));
    bool apart = lock && shape->table->has_policies;
    Call call = arrays_call(&arrays, arena_printf(arena, "SELECT %s FOR UPDATE OF t", source), mode);
    if (apart && !pg_queue(self, &call, error))
        return false;
    call.sql = arena_printf(arena, "SELECT %s %s%s", pg_select_list(arena, shape, shape->n_columns), source,
                            lock && !apart ? " FOR UPDATE OF t" : "");
    call.out = out;
    return pg_queue(self, &call, error) && pg_flush(self, error);
}

bool pg_read_back(SqlConnector *sql, const Piece *piece, GError **error)
{
    const Shape *shape = piece->changes->shape;
    Batch *stored = piece->changes->stored;
    g_auto(Arrays) arrays = arrays_new(shape->table, piece->rows, piece->count);
    arrays_add_first(&arrays, shape, stored, shape->n_key);
    const char *select = arena_printf(arrays.arena, "SELECT u.n, %s FROM %s JOIN %s AS t ON %s",
                                      pg_select_list(arrays.arena, shape, shape->n_columns), arrays_source(&arrays),
                                      shape->table->quoted, arrays_match(&arrays, shape->n_key));
    Call call = arrays_call(&arrays, select, pg_lookup_mode(shape, shape->n_key));
    g_autoptr(PGresult) result = pg_run((Postgres *)sql, &call, error);
    size_t *found = arena_array(arrays.arena, size_t, piece->count);
    for (int r = 0; result && r < PQntuples(result); r++) {
        size_t position = (size_t)value_to_int(value_of(PQgetvalue(result, r, 0))) - 1;
        pg_read_row(result, r, 1, batch_row(stored, piece->rows[position]), shape->n_columns, stored->arena);
        piece->unread[piece->rows[position]] = ++found[position] > 1;
    }
    return result != NULL;
}
