/* Finds rows by their values, a few hundred at a time. */
#include "connectors/odbc/read.h"

#include "connectors/odbc/statement.h"
#include "connectors/odbc/values.h"
#include "hub/model/key.h"

typedef struct {
    Odbc *odbc;
    const Shape *shape;
    size_t width;
    bool lock;
    Batch *out;
} Fetch;

static Outcome select_rows(const Fetch *fetch, const Value *const *keys, size_t count, Verdict *refusal, GError **error)
{
    const Shape *shape = fetch->shape;
    const Dialect *dialect = fetch->odbc->sql.dialect;
    g_auto(Statement) statement = statement_start(fetch->odbc);
    statement_add(&statement, "SELECT ");
    statement_add_reads(&statement, "", shape->columns, shape->n_columns);
    statement_add(&statement, " FROM ");
    statement_add_table(&statement, shape->table, "", shape->columns, fetch->width);
    statement_add(&statement, " %s WHERE ", fetch->lock && dialect->lock_hint ? dialect->lock_hint : "");
    statement_add_keys(&statement, shape, fetch->width, keys, count);
    statement_add(&statement, " %s", fetch->lock && dialect->lock_clause ? dialect->lock_clause : "");
    const Reply *reply = NULL;
    Outcome outcome = statement_run(&statement, &reply, refusal, error);
    for (size_t i = 0; reply && i < reply->rows->count; i++)
        values_incoming(fetch->odbc, shape->columns, shape->n_columns, batch_row(reply->rows, i), fetch->out->arena,
                        batch_add(fetch->out));
    return outcome;
}

/* Whether the engine takes `keys` as operands at all. With no row to compute, a bad value can only be theirs. */
static Outcome try_operands(const Fetch *fetch, const Value *const *keys, Verdict *refusal, GError **error)
{
    g_auto(Statement) statement = statement_start(fetch->odbc);
    statement_add(&statement, "SELECT 1 FROM %s WHERE 1 = 0 AND ", fetch->shape->table->quoted);
    statement_add_keys(&statement, fetch->shape, fetch->width, keys, 1);
    return statement_run(&statement, NULL, refusal, error);
}

static bool guard(const Fetch *fetch, GError **error)
{
    return !fetch->odbc->dialect.errors_abort || sql_savepoint(&fetch->odbc->sql.base, error);
}

static Outcome unguard(const Fetch *fetch, Outcome outcome, GError **error)
{
    if (outcome == OUTCOME_FAILED || !fetch->odbc->dialect.errors_abort)
        return outcome;
    return sql_release(&fetch->odbc->sql.base, outcome == OUTCOME_DONE, error) ? outcome : OUTCOME_FAILED;
}

/* One operand that the column cannot hold fails the statement, and is found by halving. But a read that fails for
 * any other reason must not pass for a row that is gone. */
static bool fetch_some(const Fetch *fetch, const Value *const *keys, size_t count, GError **error)
{
    Verdict refusal = {0};
    if (!guard(fetch, error))
        return false;
    Outcome outcome = unguard(fetch, select_rows(fetch, keys, count, &refusal, error), error);
    if (outcome != OUTCOME_REFUSED)
        return outcome == OUTCOME_DONE;
    if (count > 1)
        return fetch_some(fetch, keys, count / 2, error) &&
               fetch_some(fetch, keys + count / 2, count - count / 2, error);
    if (!guard(fetch, error))
        return false;
    outcome = unguard(fetch, try_operands(fetch, keys, &refusal, error), error);
    if (outcome == OUTCOME_REFUSED && refusal.reason == REASON_BAD_VALUE)
        return true;
    return outcome != OUTCOME_FAILED && select_rows(fetch, keys, count, NULL, error) == OUTCOME_DONE;
}

static bool fetch_all(const Fetch *fetch, const Value *const *keys, size_t count, GError **error)
{
    size_t capacity = statement_key_capacity(fetch->odbc, fetch->width, 0), n_chunk = 0, bytes = 0;
    g_autofree const Value **chunk = g_new(const Value *, MIN(capacity, count));
    for (size_t row = 0; row < count; row++) {
        if (!values_may_match(fetch->odbc, fetch->shape, fetch->width, keys[row]))
            continue;
        size_t size = 0;
        for (size_t i = 0; i < fetch->width; i++)
            size += keys[row][i].size + STATEMENT_VALUE_OVERHEAD;
        if (n_chunk && (n_chunk == capacity || bytes + size > fetch->odbc->packet_bytes)) {
            if (!fetch_some(fetch, chunk, n_chunk, error))
                return false;
            n_chunk = bytes = 0;
        }
        chunk[n_chunk++] = keys[row];
        bytes += size;
    }
    return !n_chunk || fetch_some(fetch, chunk, n_chunk, error);
}

bool odbc_fetch(Connector *connector, const Shape *shape, const Batch *values, bool lock, Batch *out, GError **error)
{
    bool apart = lock && shape->table->has_policies;
    g_autoptr(Batch) locked = batch_new(out->width);
    Fetch locking = {(Odbc *)connector, shape, values->width, true, locked};
    Fetch fetch = {(Odbc *)connector, shape, values->width, lock && !apart, out};
    g_autofree const Value **keys = g_new(const Value *, values->count);
    for (size_t row = 0; row < values->count; row++)
        keys[row] = batch_row(values, row);
    bool began = false;
    bool ok = odbc_begin_alone(fetch.odbc, lock ? BEGIN_WRITE : BEGIN_SNAPSHOT, &began, error) &&
              (!apart || fetch_all(&locking, keys, values->count, error)) &&
              fetch_all(&fetch, keys, values->count, error);
    if (began)
        odbc_rollback(connector);
    return ok;
}

static void complete_row(const Piece *piece, size_t row, const Value *found)
{
    Batch *stored = piece->changes->stored;
    for (size_t i = 0; i < stored->width; i++)
        batch_row(stored, row)[i] = value_copy(stored->arena, found[i]);
    piece->unread[row] = false;
}

void odbc_complete_rows(const Piece *piece, const Batch *found)
{
    const Shape *shape = piece->changes->shape;
    g_autoptr(GHashTable) by_key = g_hash_table_new(key_hash, key_equal);
    Value *names = arena_array(found->arena, Value, found->count + 1);
    for (size_t i = 0; i < found->count; i++) {
        names[i] = values_key(found->arena, shape, batch_row(found, i));
        g_hash_table_insert(by_key, &names[i], batch_row(found, i));
    }
    for (size_t i = 0; i < piece->count; i++) {
        Value name = values_key(found->arena, shape, batch_row(piece->changes->stored, piece->rows[i]));
        const Value *row = g_hash_table_lookup(by_key, &name);
        if (row)
            complete_row(piece, piece->rows[i], row);
    }
}

bool odbc_read_back(SqlConnector *base, const Piece *piece, GError **error)
{
    const Shape *shape = piece->changes->shape;
    g_autoptr(Batch) found = batch_new(shape->n_columns);
    Fetch fetch = {(Odbc *)base, shape, shape->n_key, false, found};
    g_autofree const Value **keys = g_new(const Value *, piece->count);
    for (size_t i = 0; i < piece->count; i++)
        keys[i] = batch_row(piece->changes->stored, piece->rows[i]);
    if (!fetch_all(&fetch, keys, piece->count, error))
        return false;

    odbc_complete_rows(piece, found);
    /* Only the engine can tell which row has a key that it spells otherwise, as in another case. */
    for (size_t i = 0; i < piece->count; i++) {
        if (!piece->unread[piece->rows[i]])
            continue;
        batch_clear(found);
        if (!fetch_all(&fetch, keys + i, 1, error))
            return false;
        if (found->count == 1)
            complete_row(piece, piece->rows[i], found->values);
    }
    return true;
}
