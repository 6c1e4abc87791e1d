/* Has the server try rows one by one, in a block that notes each refusal and goes on.
 *
 * The handler in trial.sql takes only errors that are a row's own, and so leave the transaction whole. The error is the
 * last condition, but for the notes (4094) that say in which trigger it arose. */
#include "connectors/odbc/dialects/mariadb.h"

#include "connectors/odbc/write.h"
#include "hub/base/embedded.h"

enum { ROW, NATIVE, STATE, TEXT };

static bool try_chunk(const Piece *chunk, void *data, GError **error)
{
    Odbc *self = data;
    g_auto(Statement) block = statement_start(self);
    g_auto(Statement) inner = statement_start(self);
    statement_add(&block, "%s %s", self->dialect.block, embedded_text("connectors/odbc/dialects/mariadb/trial.sql"));
    for (size_t row = 0; row < chunk->count; row++) {
        statement_add(&block, "SET navette_row=%zu;", row);
        (chunk->changes->operation == OPERATION_INSERT ? odbc_add_insert : odbc_add_change)(&inner, chunk, row);
        statement_add_inner(&block, &inner);
    }
    statement_add(&block, "END");
    const Reply *reply = NULL;
    statement_run(&block, &reply, NULL, error);
    for (size_t i = 0; reply && i < reply->rows->count; i++) {
        const Value *row = batch_row(reply->rows, i);
        Reason reason = odbc_reason(self, row[STATE].data, (int)value_to_int(row[NATIVE]));
        chunk->changes->verdicts[chunk->rows[value_to_int(row[ROW])]] = piece_verdict(chunk, reason, row[TEXT].data);
    }
    return reply != NULL;
}

bool mariadb_try_each(Odbc *self, const Piece *piece, GError **error)
{
    return odbc_each_chunk(self, piece, STATEMENT_USUAL_ROWS, try_chunk, self, error);
}
