#include "connectors/odbc/write.h"

#include "connectors/odbc/read.h"
#include "connectors/odbc/values.h"
#include "hub/base/error.h"
#include "hub/base/secret.h"

void piece_expect(const Piece *piece, size_t row, const Value *before)
{
    const Changes *changes = piece->changes;
    size_t index = piece->rows[row];
    for (size_t i = 0; i < changes->shape->n_key; i++) {
        Value written = batch_row(changes->rows, index)[i];
        batch_row(changes->stored, index)[i] = value_is_skip(written) && before ? before[i] : written;
    }
    piece->unread[index] = true;
}

Verdict piece_verdict(const Piece *piece, Reason reason, const char *message)
{
    g_autofree char *masked = secret_mask(message);
    return (Verdict){.reason = reason, .message = value_copy(piece->changes->stored->arena, value_of(masked)).data};
}

static size_t most_rows(const Odbc *self, const Piece *piece)
{
    size_t n_key = piece->changes->shape->n_key;
    if (piece->changes->operation == OPERATION_DELETE)
        return statement_key_capacity(self, n_key, 0);
    if (piece->changes->operation == OPERATION_INSERT) {
        size_t capacity = statement_capacity(self, piece->n_columns + n_key);
        return self->dialect.keys == KEYS_RETURNING_INTO ? MIN(capacity, STATEMENT_MOST_BRANCHES) : capacity;
    }
    if (!self->dialect.lists_rows)
        return statement_capacity(self, n_key);
    /* Once a key is assigned, the later CASEs of the statement would see the new one. */
    bool moves_key = piece->n_columns && piece->columns[0] < n_key;
    if (moves_key)
        return 1;
    size_t capacity = statement_key_capacity(self, n_key, piece->n_columns * (n_key + 1));
    return self->dialect.block ? capacity : MIN(capacity, STATEMENT_MOST_BRANCHES);
}

static size_t row_bytes(const Piece *piece, size_t row)
{
    const Changes *changes = piece->changes;
    size_t bytes = 0;
    for (size_t i = 0; i < piece->n_columns; i++)
        bytes += piece_value(piece, row, i).size + STATEMENT_VALUE_OVERHEAD;
    for (size_t i = 0; changes->operation != OPERATION_INSERT && i < changes->shape->n_key; i++)
        bytes +=
            (batch_row(changes->keys, piece->rows[row])[i].size + STATEMENT_VALUE_OVERHEAD) * (piece->n_columns + 1);
    return bytes;
}

/* How many of the piece's first rows go in one statement; 0 if the first is too large for any. In a parameter array,
 * every row takes the room of the longest. */
static size_t fitting_rows(const Odbc *self, const Piece *piece)
{
    size_t most = MIN(piece->count, most_rows(self, piece)), room = MIN(self->packet_bytes, BATCH_MAX_BYTES);
    size_t count = 0;
    for (size_t longest = 0; count < most; count++) {
        longest = MAX(longest, row_bytes(piece, count));
        if (longest * (count + 1) > (count ? room : self->packet_bytes))
            break;
    }
    return count;
}

bool odbc_each_chunk(const Odbc *self, const Piece *piece, size_t most, ChunkVisitor visit, void *data, GError **error)
{
    for (size_t done = 0; done < piece->count;) {
        Piece chunk = *piece;
        chunk.rows += done;
        chunk.count = MIN(most, piece->count - done);
        chunk.count = fitting_rows(self, &chunk);
        if (chunk.count && !visit(&chunk, data, error))
            return false;
        done += MAX(chunk.count, 1);
    }
    return true;
}

static Outcome compare_stored(Odbc *self, const Piece *piece, Verdict *refusal, GError **error)
{
    const Changes *changes = piece->changes;
    Arena *arena = changes->stored->arena;
    if (!odbc_read_back(&self->sql, piece, error))
        return OUTCOME_FAILED;
    for (size_t row = 0; row < piece->count; row++) {
        size_t index = piece->rows[row];
        if (piece->unread[index] || changes->verdicts[index].missing)
            continue;
        for (size_t i = 0; i < piece->n_columns; i++) {
            const Column *column = piece_column(piece, i);
            Value stored = batch_row(changes->stored, index)[piece->columns[i]];
            if (values_lost(column, piece_value(piece, row, i), stored, arena))
                return refuse(refusal, REASON_BAD_VALUE,
                              arena_printf(arena, "column \"%s\" would store the value as %s", column->name,
                                           value_quote(arena, column->type, stored)));
        }
        piece->unread[index] = true; /* A later row's trigger may yet change it. */
    }
    return OUTCOME_DONE;
}

static Outcome apply_chunk(Odbc *self, const Piece *chunk, Verdict *refusal, GError **error)
{
    Operation operation = chunk->changes->operation;
    if (!chunk->count) /* Sent, it would cost us the connection. */
        return refuse(refusal, REASON_BAD_VALUE, "the row is larger than the server's max_allowed_packet");
    Outcome outcome = (operation == OPERATION_INSERT ? odbc_insert : odbc_change)(self, chunk, refusal, error);
    if (outcome == OUTCOME_DONE && self->dialect.loses_values && operation != OPERATION_DELETE)
        return compare_stored(self, chunk, refusal, error);
    return outcome;
}

Outcome odbc_apply(SqlConnector *base, const Piece *piece, Verdict *refusal, GError **error)
{
    Odbc *self = (Odbc *)base;
    const Table *table = piece->changes->shape->table;
    if (self->dialect.inspect && piece->changes->operation != OPERATION_DELETE && self->inspected != table) {
        if (!self->dialect.inspect(self, table, &self->returning, error))
            return OUTCOME_FAILED;
        self->inspected = table;
    }
    Outcome outcome = OUTCOME_DONE;
    for (Piece rest = *piece; outcome == OUTCOME_DONE && rest.count;) {
        Piece chunk = rest;
        chunk.count = fitting_rows(self, &rest);
        outcome = apply_chunk(self, &chunk, refusal, error);
        rest.rows += chunk.count;
        rest.count -= chunk.count;
    }
    if (outcome == OUTCOME_REFUSED)
        *refusal = piece_verdict(piece, refusal->reason, refusal->message);
    return outcome;
}

/* A trial finds the refused rows and is undone. The others then go together, as that brings their keys back. */
Outcome odbc_apply_each(SqlConnector *base, const Piece *piece, Verdict *refusal, GError **error)
{
    Odbc *self = (Odbc *)base;
    g_autoptr(GError) failure = NULL;
    if (!self->dialect.try_each)
        return OUTCOME_REFUSED;
    if (!sql_savepoint(&base->base, error))
        return OUTCOME_FAILED;
    if (!self->dialect.try_each(self, piece, &failure) && !error_is(failure, ERROR_TABLE)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return OUTCOME_FAILED;
    }
    if (!sql_release(&base->base, false, error))
        return OUTCOME_FAILED;
    g_autofree size_t *rows = g_new(size_t, piece->count);
    Piece rest = *piece;
    rest.rows = rows;
    rest.count = 0;
    for (const size_t *row = piece->rows; row < piece->rows + piece->count; row++)
        if (!piece->changes->verdicts[*row].reason)
            rows[rest.count++] = *row;
    return failure ? OUTCOME_REFUSED : odbc_apply(base, &rest, refusal, error);
}

bool odbc_screen(SqlConnector *base, const Piece *piece, GError **error)
{
    Odbc *self = (Odbc *)base;
    return !self->dialect.screen || self->dialect.screen(self, piece, error);
}
