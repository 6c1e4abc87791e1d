/* Inserts, and learns for certain which key each row was given. There is one function per KeyMethod. */
#include "connectors/odbc/write.h"

#include "connectors/odbc/values.h"

#define NO_KEY "the system does not tell which key it gave the row: map the key, or fill it with `on_insert`"

typedef struct {
    Odbc *odbc;
    const Piece *piece;
    const Shape *shape;
    Statement *statement;
    Verdict *refusal;
    GError **error;
    const Column *drawn; /* The part of the key that was made ahead, and is in `stored`; or NULL. */
    size_t drawn_at;
} Insert;

static Outcome run(const Insert *insert, const Reply **reply)
{
    return statement_run(insert->statement, reply, insert->refusal, insert->error);
}

static Value *stored_row(const Insert *insert, size_t row)
{
    return batch_row(insert->piece->changes->stored, insert->piece->rows[row]);
}

static void add_names(const Insert *insert, const char *prefix)
{
    for (size_t i = 0; i < insert->piece->n_columns; i++)
        statement_add_column(insert->statement, i ? ", $" : "$", prefix, piece_column(insert->piece, i));
}

static void add_values(const Insert *insert, size_t row)
{
    for (size_t i = 0; i < insert->piece->n_columns; i++) {
        statement_separate(insert->statement, i, ",");
        statement_add_value(insert->statement, piece_column(insert->piece, i), piece_value(insert->piece, row, i));
    }
}

static void add_insert(const Insert *insert, size_t first, size_t count)
{
    Statement *statement = insert->statement;
    const char *default_row = insert->odbc->dialect.default_row;
    statement_add(statement, "INSERT INTO %s ", insert->shape->table->quoted);
    if (!insert->piece->n_columns && !insert->drawn && default_row) {
        statement_add_column(statement, default_row, "", insert->shape->columns[0]);
        return;
    }
    g_string_append_c(statement->sql, '(');
    if (insert->drawn)
        statement_add_column(statement, insert->piece->n_columns ? "$, " : "$", "", insert->drawn);
    add_names(insert, "");
    g_string_append(statement->sql, insert->drawn ? ") OVERRIDING SYSTEM VALUE VALUES " : ") VALUES ");
    for (size_t row = first; row < first + count; row++) {
        g_string_append(statement->sql, row > first ? ",(" : "(");
        if (insert->drawn) {
            statement_add_value(statement, insert->drawn, stored_row(insert, row)[insert->drawn_at]);
            statement_separate(statement, insert->piece->n_columns, ",");
        }
        add_values(insert, row);
        g_string_append_c(statement->sql, ')');
    }
}

void odbc_add_insert(Statement *statement, const Piece *piece, size_t row)
{
    add_insert(
        &(Insert){.odbc = statement->odbc, .piece = piece, .shape = piece->changes->shape, .statement = statement}, row,
        1);
}

/* All the rows, as a list or as a parameter array. */
static void add_rows(const Insert *insert, bool as_list)
{
    Statement *statement = insert->statement;
    if (as_list)
        add_insert(insert, 0, insert->piece->count);
    else
        for (; statement->call.n_sets < insert->piece->count; statement->call.n_sets++) {
            g_string_truncate(statement->sql, 0);
            add_insert(insert, statement->call.n_sets, 1);
        }
}

/* `values` has the first `width` columns of each row in turn. The rest are left to be read back. */
static Outcome take_rows(const Insert *insert, const Batch *values, size_t width, bool final)
{
    const Piece *piece = insert->piece;
    Batch *stored = piece->changes->stored;
    if (values->count * values->width != piece->count * width)
        return refuse(insert->refusal, REASON_REFUSED, SQL_SWALLOWED);
    for (size_t row = 0; row < piece->count; row++) {
        values_incoming(insert->odbc, insert->shape->columns, width, values->values + row * width, stored->arena,
                        stored_row(insert, row));
        piece->unread[piece->rows[row]] = !final;
    }
    return OUTCOME_DONE;
}

static Outcome insert_with_keys(const Insert *insert)
{
    const Reply *reply = NULL;
    add_rows(insert, insert->odbc->dialect.lists_rows);
    Outcome outcome = run(insert, &reply);
    for (size_t row = 0; reply && row < insert->piece->count; row++)
        piece_expect(insert->piece, row, NULL);
    return outcome;
}

/* With `final`, whole rows come back; else only their keys. */
static Outcome send_returning(const Insert *insert, bool as_list, bool final, const Reply **reply)
{
    add_rows(insert, as_list);
    statement_add(insert->statement, " RETURNING ");
    statement_add_reads(insert->statement, "", insert->shape->columns,
                        final ? insert->shape->n_columns : insert->shape->n_key);
    return run(insert, reply);
}

static Outcome insert_returning(const Insert *insert, bool as_list, bool final)
{
    const Reply *reply = NULL;
    Outcome outcome = send_returning(insert, as_list, final, &reply);
    return reply ? take_rows(insert, reply->rows, final ? insert->shape->n_columns : insert->shape->n_key, final)
                 : outcome;
}

/* Puts each row's key in `stored`, drawing the one part that the rows leave out. `*known` is false if that cannot be
 * done. */
static Outcome foresee_keys(Insert *insert, bool *known)
{
    const Piece *piece = insert->piece;
    size_t n_absent = 0;
    for (size_t row = 0; row < piece->count; row++)
        piece_expect(piece, row, NULL);
    for (size_t i = 0; i < insert->shape->n_key; i++) {
        if (value_is_skip(stored_row(insert, 0)[i])) {
            insert->drawn_at = i;
            n_absent++;
        }
    }
    const Column *column = insert->shape->columns[insert->drawn_at];
    const char *sql = n_absent == 1 ? insert->odbc->dialect.draw_keys(insert->statement->arena, insert->shape->table,
                                                                      column, piece->count)
                                    : NULL;
    *known = sql || !n_absent;
    const Reply *reply = NULL;
    Outcome outcome =
        sql ? odbc_call(insert->odbc, &(Call){.sql = sql}, &reply, insert->refusal, insert->error) : OUTCOME_DONE;
    for (size_t row = 0; reply && row < piece->count; row++)
        stored_row(insert, row)[insert->drawn_at] = value_copy(piece->changes->stored->arena, reply->rows->values[row]);
    insert->drawn = reply ? column : NULL;
    return outcome;
}

/* The order of RETURNING is not promised, so it is checked against the keys that we sent. Where a trigger changes
 * them, the rows go again in smaller runs, down to one. */
static Outcome insert_drawn(Insert *insert)
{
    const Shape *shape = insert->shape;
    size_t count = insert->piece->count;
    bool known = false, final = insert->odbc->returning.inserts;
    Outcome outcome = count > 1 ? foresee_keys(insert, &known) : OUTCOME_DONE;
    if (outcome != OUTCOME_DONE || !known)
        return outcome == OUTCOME_DONE ? insert_returning(insert, false, final) : outcome;
    const Reply *reply = NULL;
    outcome = send_returning(insert, true, final, &reply);
    if (!reply)
        return outcome;
    Arena *arena = insert->statement->arena;
    for (size_t row = 0; reply->rows->count == count && row < count; row++)
        if (!value_same_bytes(values_key(arena, shape, stored_row(insert, row)),
                              values_key(arena, shape, batch_row(reply->rows, row))))
            return refuse(insert->refusal, REASON_REFUSED, NO_KEY);
    return take_rows(insert, reply->rows, final ? shape->n_columns : shape->n_key, final);
}

/* A statement's keys rise from LAST_INSERT_ID() in steps, but another session's may come between them. So we read
 * every row from that key up. If there are as many as we inserted, they are ours, and in order. If there are more,
 * ours can still be told where the server promises no gaps; elsewhere the rows go again in smaller runs. */
static Outcome find_run(const Insert *insert, const Column *counter)
{
    const Piece *piece = insert->piece;
    g_auto(Statement) select = statement_start(insert->odbc);
    statement_add(&select, "SELECT ");
    statement_add_reads(&select, "t.", insert->shape->columns, insert->shape->n_columns);
    statement_add(&select, " FROM %s t WHERE LAST_INSERT_ID() > 0", insert->shape->table->quoted);
    statement_add_column(&select, " AND $ >= LAST_INSERT_ID()", "t.", counter);
    statement_add_column(&select, " AND ($ < LAST_INSERT_ID() + ", "t.", counter);
    statement_add(&select, "%zu * @@auto_increment_increment OR %s)", piece->count,
                  piece->count > 1 ? "@@innodb_autoinc_lock_mode = 2" : "FALSE");
    statement_add_column(&select, " ORDER BY $", "t.", counter);
    statement_add(&select, " LIMIT %zu", piece->count + 1);
    const Reply *reply = NULL;
    if (statement_run(&select, &reply, NULL, insert->error) != OUTCOME_DONE)
        return OUTCOME_FAILED;
    if (reply->rows->count != piece->count)
        return refuse(insert->refusal, REASON_REFUSED, NO_KEY);
    return take_rows(insert, reply->rows, insert->shape->n_columns, true);
}

static Outcome insert_counted(const Insert *insert)
{
    const Table *table = insert->shape->table;
    const Column *counter = NULL;
    for (size_t i = 0; i < table->n_columns; i++)
        counter = table->columns[i].automatic ? &table->columns[i] : counter;
    for (size_t i = 0; i < insert->piece->n_columns; i++)
        if (piece_column(insert->piece, i) == counter && insert->piece->count > 1)
            counter = NULL; /* Some rows may bring a number, and so break the order. */
    if (!counter)
        return refuse(insert->refusal, REASON_REFUSED, NO_KEY);
    /* A trigger that sets the key leaves the last value in place. */
    if (!odbc_rows(insert->odbc, "DO LAST_INSERT_ID(0)", NULL, 0, insert->error))
        return OUTCOME_FAILED;
    add_rows(insert, insert->odbc->dialect.lists_rows);
    Outcome outcome = run(insert, NULL);
    return outcome == OUTCOME_DONE ? find_run(insert, counter) : outcome;
}

/* Only MERGE can output a column of its source, and on a table with triggers only into a variable. */
static Outcome insert_merging(const Insert *insert)
{
    Statement *statement = insert->statement;
    const Piece *piece = insert->piece;
    const char *comma = piece->n_columns ? ", " : "";
    size_t n_key = insert->shape->n_key;
    statement_add(statement, "DECLARE @keys TABLE (navette_row INT");
    for (size_t i = 0; i < n_key; i++)
        statement_add(statement, ", k%zu %s", i,
                      insert->shape->columns[i]->type == TYPE_BYTES ? "VARBINARY(900)" : "NVARCHAR(900)");
    statement_add(statement, "); MERGE INTO %s USING (VALUES ", insert->shape->table->quoted);
    for (size_t row = 0; row < piece->count; row++) {
        statement_add(statement, "%s(%zu%s", row ? "," : "", row, comma);
        add_values(insert, row);
        statement_add(statement, ")");
    }
    statement_add(statement, ") AS given (navette_row%s", comma);
    add_names(insert, "");
    statement_add(statement, ") ON 1 = 0 WHEN NOT MATCHED THEN INSERT %s", piece->n_columns ? "(" : "DEFAULT VALUES");
    add_names(insert, "");
    statement_separate(statement, piece->n_columns, ") VALUES (");
    add_names(insert, "given.");
    statement_add(statement, "%s OUTPUT given.navette_row, ", piece->n_columns ? ")" : "");
    statement_add_reads(statement, "inserted.", insert->shape->columns, n_key);
    statement_add(statement, " INTO @keys; SELECT ");
    for (size_t i = 0; i < n_key; i++)
        statement_add(statement, "%sk%zu", i ? ", " : "", i);
    statement_add(statement, " FROM @keys ORDER BY navette_row");
    const Reply *reply = NULL;
    Outcome outcome = run(insert, &reply);
    return reply ? take_rows(insert, reply->rows, n_key, false) : outcome;
}

static Outcome insert_in_block(const Insert *insert)
{
    Statement *statement = insert->statement;
    size_t n_key = insert->shape->n_key;
    statement->call.n_outputs = insert->piece->count * n_key;
    statement_add(statement,
                  "DECLARE TYPE texts IS TABLE OF VARCHAR2(4000) INDEX BY PLS_INTEGER; navette_key texts; BEGIN ");
    for (size_t row = 0; row < insert->piece->count; row++) {
        add_insert(insert, row, 1);
        statement_add(statement, " RETURNING ");
        statement_add_reads(statement, "", insert->shape->columns, n_key);
        for (size_t i = 0; i < n_key; i++)
            statement_add(statement, "%s navette_key(%zu)", i ? "," : " INTO", row * n_key + i);
        statement_add(statement, "; ");
    }
    for (size_t i = 0; i < statement->call.n_outputs; i++)
        statement_add(statement, "? := navette_key(%zu); ", i);
    statement_add(statement, "END;");
    const Reply *reply = NULL;
    Outcome outcome = run(insert, &reply);
    return reply ? take_rows(insert, reply->rows, n_key, false) : outcome;
}

static bool brings_keys(const Piece *piece)
{
    for (size_t row = 0; row < piece->count; row++)
        for (size_t i = 0; i < piece->changes->shape->n_key; i++)
            if (value_is_null(batch_row(piece->changes->rows, piece->rows[row])[i]))
                return false;
    return true;
}

Outcome odbc_insert(Odbc *self, const Piece *piece, Verdict *refusal, GError **error)
{
    g_auto(Statement) statement = statement_start(self);
    Insert insert = {self, piece, piece->changes->shape, &statement, refusal, error, NULL, 0};
    KeyMethod method = self->dialect.keys;
    /* These three also serve rows that bring a key, since a trigger may alter it. A view may hide the row it took. */
    if (method == KEYS_RETURNING)
        return insert_returning(&insert, true, !insert.shape->table->is_view);
    if (method == KEYS_RETURNING_EACH)
        return insert_returning(&insert, false, false);
    if (method == KEYS_DRAWN)
        return insert_drawn(&insert);
    if (brings_keys(piece))
        return insert_with_keys(&insert);
    if (method == KEYS_LAST_INSERT_ID)
        return insert_counted(&insert);
    if (method == KEYS_OUTPUT)
        return insert_merging(&insert);
    return method == KEYS_RETURNING_INTO ? insert_in_block(&insert) : refuse(refusal, REASON_REFUSED, NO_KEY);
}
