/* Updates and deletes. Engines count the rows of a whole statement, so one in which any key does not find exactly one
 * row is refused, and bisection narrows it down to that key. */
#include "connectors/odbc/write.h"

#include "connectors/odbc/read.h"
#include "connectors/odbc/values.h"

typedef struct {
    Odbc *odbc;
    const Piece *piece;
    const Shape *shape;
    Batch *returned; /* Gets the rows of an update that returns them; else NULL. */
    const Value **keys;
} Change;

typedef struct {
    int64_t keys, rows;
} Census;

static void add_where(Statement *statement, const Change *change, size_t first, size_t count)
{
    statement_add(statement, " WHERE ");
    statement_add_keys(statement, change->shape, change->shape->n_key, change->keys + first, count);
}

static Outcome take_census(const Change *change, Census *out, Verdict *refusal, GError **error)
{
    g_auto(Statement) statement = statement_start(change->odbc);
    statement_add(&statement, "SELECT COUNT(*), SUM(n) FROM (SELECT COUNT(*) AS n FROM %s",
                  change->shape->table->quoted);
    add_where(&statement, change, 0, change->piece->count);
    for (size_t i = 0; i < change->shape->n_key; i++)
        statement_add_column(&statement, i ? ", $" : " GROUP BY $", "", change->shape->columns[i]);
    statement_add(&statement, ") counts");
    const Reply *reply = NULL;
    Outcome outcome = statement_run(&statement, &reply, refusal, error);
    if (reply)
        *out = (Census){value_to_int(reply->rows->values[0]), value_to_int(reply->rows->values[1])};
    return outcome;
}

static void add_cases(Statement *statement, const Change *change, size_t column, size_t first, size_t count)
{
    const Piece *piece = change->piece;
    bool simple = change->shape->n_key == 1;
    statement_add_column(statement, simple ? "CASE $" : "CASE", "", change->shape->columns[0]);
    for (size_t row = first; row < first + count; row++) {
        g_string_append(statement->sql, " WHEN ");
        if (simple)
            statement_add_operand(statement, change->shape->columns[0], change->keys[row][0]);
        else
            statement_add_keys(statement, change->shape, change->shape->n_key, change->keys + row, 1);
        g_string_append(statement->sql, " THEN ");
        statement_add_value(statement, piece_column(piece, column), piece_value(piece, row, column));
    }
    statement_add_column(statement, change->odbc->dialect.cases_need_type ? " ELSE $ END" : " END", "",
                         piece_column(piece, column));
}

static void add_update(Statement *statement, const Change *change, size_t first, size_t count)
{
    const Piece *piece = change->piece;
    g_string_append(statement->sql, "UPDATE ");
    statement_add_table(statement, change->shape->table, "", change->shape->columns, change->shape->n_key);
    for (size_t i = 0; i < piece->n_columns; i++) {
        statement_add_column(statement, i ? ", $ = " : " SET $ = ", "", piece_column(piece, i));
        if (count > 1)
            add_cases(statement, change, i, first, count);
        else
            statement_add_value(statement, piece_column(piece, i), piece_value(piece, first, i));
    }
    add_where(statement, change, first, count);
}

static void add_delete(Statement *statement, const Change *change)
{
    statement_add(statement, "DELETE FROM %s", change->shape->table->quoted);
    add_where(statement, change, 0, change->piece->count);
}

void odbc_add_change(Statement *statement, const Piece *piece, size_t row)
{
    const Value *key = batch_row(piece->changes->keys, piece->rows[row]);
    Piece one = *piece;
    one.rows += row;
    one.count = 1;
    Change change = {statement->odbc, &one, piece->changes->shape, NULL, &key};
    if (piece->changes->operation == OPERATION_DELETE)
        add_delete(statement, &change);
    else
        add_update(statement, &change, 0, 1);
}

/* Updates more rows than one CASE should have. */
static Outcome send_block(const Change *change, int64_t *affected, Verdict *refusal, GError **error)
{
    const OdbcDialect *dialect = &change->odbc->dialect;
    size_t count = change->piece->count;
    g_auto(Statement) statement = statement_start(change->odbc);
    g_auto(Statement) inner = statement_start(change->odbc);
    statement_add(&statement, "%s ", dialect->block);
    for (size_t first = 0; first < count; first += STATEMENT_MOST_BRANCHES) {
        add_update(&inner, change, first, MIN(count - first, STATEMENT_MOST_BRANCHES));
        statement_add_inner(&statement, &inner);
        statement_add(&statement, "%s; ", dialect->count_query);
    }
    statement_add(&statement, "END");
    const Reply *reply = NULL;
    Outcome outcome = statement_run(&statement, &reply, refusal, error);
    for (size_t i = 0; reply && i < reply->rows->count; i++)
        *affected += value_to_int(reply->rows->values[i]);
    return outcome;
}

static Outcome send_change(const Change *change, int64_t *affected, Verdict *refusal, GError **error)
{
    const Piece *piece = change->piece;
    if (change->odbc->dialect.block && piece->changes->operation == OPERATION_UPDATE &&
        piece->count > STATEMENT_MOST_BRANCHES)
        return send_block(change, affected, refusal, error);
    g_auto(Statement) statement = statement_start(change->odbc);
    if (piece->changes->operation == OPERATION_DELETE) {
        add_delete(&statement, change);
    } else if (change->odbc->dialect.lists_rows) {
        add_update(&statement, change, 0, piece->count);
    } else {
        for (; statement.call.n_sets < piece->count; statement.call.n_sets++) {
            g_string_truncate(statement.sql, 0);
            add_update(&statement, change, statement.call.n_sets, 1);
        }
    }
    const Shape *shape = change->shape;
    Batch *returned = change->returned;
    if (returned) {
        statement_add(&statement, " RETURNING ");
        statement_add_reads(&statement, "", shape->columns, shape->n_columns);
    }
    const Reply *reply = NULL;
    Outcome outcome = statement_run(&statement, &reply, refusal, error);
    for (size_t i = 0; reply && returned && i < reply->rows->count; i++)
        values_incoming(change->odbc, shape->columns, shape->n_columns, batch_row(reply->rows, i), returned->arena,
                        batch_add(returned));
    *affected = returned ? (int64_t)returned->count : reply ? reply->affected : 0;
    return outcome;
}

/* The keys did not each find one row, and `found` are there now. */
static Outcome explain(const Change *change, int64_t found, const char *otherwise, Verdict *refusal)
{
    const Piece *piece = change->piece;
    if (found || piece->count > 1)
        return refuse(refusal, REASON_REFUSED, otherwise);
    piece->changes->verdicts[piece->rows[0]].missing = true;
    return OUTCOME_DONE;
}

static Outcome send_and_count(const Change *change, Verdict *refusal, GError **error)
{
    const Piece *piece = change->piece;
    bool counts = change->odbc->dialect.counts_rows, deleting = piece->changes->operation == OPERATION_DELETE;
    int64_t affected = 0;
    Outcome outcome = send_change(change, &affected, refusal, error);
    if (outcome != OUTCOME_DONE || (counts ? affected == (int64_t)piece->count : !deleting))
        return outcome;
    Census left = {0};
    outcome = take_census(change, &left, refusal, error);
    if (outcome != OUTCOME_DONE || (!counts && !left.rows))
        return outcome;
    return explain(change, left.rows, SQL_SWALLOWED, refusal);
}

Outcome odbc_change(Odbc *self, const Piece *piece, Verdict *refusal, GError **error)
{
    const Changes *changes = piece->changes;
    const Shape *shape = changes->shape;
    g_autoptr(Batch) returned =
        changes->operation == OPERATION_UPDATE && self->returning.updates ? batch_new(shape->n_columns) : NULL;
    g_autofree const Value **keys = g_new(const Value *, piece->count);
    Change change = {self, piece, shape, returned, keys};
    for (size_t row = 0; row < piece->count; row++) {
        change.keys[row] = batch_row(changes->keys, piece->rows[row]);
        if (!values_may_match(self, shape, shape->n_key, change.keys[row]))
            return explain(&change, 0, "", refusal);
    }
    bool updating = changes->operation == OPERATION_UPDATE, idle = updating && !piece->n_columns;
    Outcome outcome = OUTCOME_DONE;
    if (idle || !self->dialect.counts_rows || !covers_primary_key(shape->table, shape->columns, shape->n_key)) {
        Census before = {0};
        outcome = take_census(&change, &before, refusal, error);
        if (outcome == OUTCOME_DONE && (before.keys != (int64_t)piece->count || before.rows != before.keys))
            return explain(&change, before.rows, SQL_KEY_NOT_UNIQUE, refusal);
    }
    if (outcome == OUTCOME_DONE && !idle)
        outcome = send_and_count(&change, refusal, error);
    for (size_t row = 0; outcome == OUTCOME_DONE && updating && row < piece->count; row++)
        if (!changes->verdicts[piece->rows[row]].missing)
            piece_expect(piece, row, change.keys[row]);
    if (outcome == OUTCOME_DONE && returned)
        odbc_complete_rows(piece, returned);
    return outcome;
}
