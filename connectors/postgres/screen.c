/* Finds with one query the rows that a constraint is sure to refuse. Trying them would cost a subtransaction each, and
 * leave dead rows and gaps in a sequence behind. */
#include "connectors/postgres/rows.h"
#include "connectors/sql/statement.h"
#include "hub/base/embedded.h"

enum { BRANCHES, NAME, TYPING, UNWRITTEN, WIDTH }; /* Of screen.sql. */
enum { STATE_SIZE = 5 };

static const char *written_name(const Piece *piece, size_t index)
{
    return piece->changes->shape->columns[piece->columns[index]]->name;
}

static Value binary_boolean(bool truth)
{
    return (Value){truth ? "\1" : "\0", 1};
}

static bool ask_for_tests(Postgres *self, const Piece *piece, Batch *tests, GError **error)
{
    const Changes *changes = piece->changes;
    g_autoptr(GString) names = g_string_new("");
    pg_put_array_head(names, OID_TEXT, piece->n_columns);
    for (size_t i = 0; i < piece->n_columns; i++)
        pg_put_bytes(names, value_of(written_name(piece, i)));
    const Value values[] = {value_of(((const PgTable *)changes->shape->table->private_data)->oid),
                            binary_boolean(changes->operation == OPERATION_UPDATE),
                            {names->str, names->len},
                            binary_boolean(piece->count == changes->rows->count)};
    const Oid types[] = {OID_TEXT, OID_BOOL, OID_TEXT_ARRAY, OID_BOOL};
    Call call = {
        embedded_text("connectors/postgres/screen.sql"), MODE_LOCAL, values, G_N_ELEMENTS(values), types, tests};
    return pg_queue(self, &call, error) && pg_flush(self, error);
}

/* What the column would hold. */
static const char *add_value(Arrays *arrays, const Piece *piece, const Value *column)
{
    for (size_t i = 0; i < piece->n_columns; i++) {
        if (!g_str_equal(written_name(piece, i), column[NAME].data))
            continue;
        arrays_add(arrays, piece->changes->shape->columns[piece->columns[i]], piece->changes->rows, piece->columns[i]);
        return arrays_element(arrays, arrays->values->len - 1);
    }
    return column[UNWRITTEN].data;
}

/* It gives the number and the fate of each row that is refused. */
static const char *build_query(Arrays *arrays, const Piece *piece, const Batch *tests)
{
    const Shape *shape = piece->changes->shape;
    bool updating = piece->changes->operation == OPERATION_UPDATE;
    arrays_add_first(arrays, shape, piece->changes->keys, updating ? shape->n_key : 0);
    g_autoptr(GString) rows = g_string_new("");
    g_string_printf(rows, "SELECT u.n AS navette_row, %s AS navette_at", updating ? "t.ctid" : "NULL::tid");
    for (size_t i = 1; i < tests->count; i++) {
        const Value *column = batch_row(tests, i);
        g_string_append_printf(rows, ", (%s)%s AS ", add_value(arrays, piece, column), column[TYPING].data);
        sql_append_name(rows, &pg_dialect, column[NAME].data);
    }
    g_string_append_printf(rows, " FROM %s", arrays_source(arrays));
    if (updating)
        g_string_append_printf(rows, " JOIN %s AS t ON %s", shape->table->quoted, arrays_match(arrays, shape->n_key));
    return arena_printf(arrays->arena,
                        "WITH navette_new AS (%s) SELECT * FROM (SELECT navette_row - 1, CASE %s END "
                        "FROM navette_new OFFSET 0) AS fates (n, fate) WHERE fate IS NOT NULL",
                        rows->str, tests->values[BRANCHES].data);
}

bool pg_screen(SqlConnector *sql, const Piece *piece, GError **error)
{
    Postgres *self = (Postgres *)sql;
    const Changes *changes = piece->changes;
    g_autoptr(Batch) tests = batch_new(WIDTH);
    if (!ask_for_tests(self, piece, tests, error))
        return false;
    if (value_is_null(tests->values[BRANCHES]))
        return true;
    g_auto(Arrays) arrays = arrays_new(changes->shape->table, piece->rows, piece->count);
    const char *query = build_query(&arrays, piece, tests);
    bool finds_rows = changes->operation == OPERATION_UPDATE;
    Call call =
        arrays_call(&arrays, query,
                    MODE_LOCAL | (finds_rows ? pg_lookup_mode(changes->shape, changes->shape->n_key) : MODE_INDEXES));
    g_autoptr(PGresult) fates = pg_run(self, &call, error);
    for (int r = 0; fates && r < PQntuples(fates); r++) {
        const char *fate = PQgetvalue(fates, r, 1);
        changes->verdicts[piece->rows[value_to_int(value_of(PQgetvalue(fates, r, 0)))]] = (Verdict){
            .reason = pg_reason(fate), .message = value_copy(changes->stored->arena, value_of(fate + STATE_SIZE)).data};
    }
    return fates != NULL;
}
