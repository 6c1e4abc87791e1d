/* Writing rows. The shared writer hands over pieces, and these cut them into statements. */
#pragma once

#include "connectors/odbc/statement.h"

/* Slots of Driver. */
Outcome odbc_apply(SqlConnector *base, const Piece *piece, Verdict *refusal, GError **error);
Outcome odbc_apply_each(SqlConnector *base, const Piece *piece, Verdict *refusal, GError **error);
bool odbc_screen(SqlConnector *base, const Piece *piece, GError **error);

/* Passes on the piece in runs that each fit in a statement, and have `most` rows at most. It leaves out a row that is
 * too large for any. */
typedef bool (*ChunkVisitor)(const Piece *chunk, void *data, GError **error);
bool odbc_each_chunk(const Odbc *self, const Piece *piece, size_t most, ChunkVisitor visit, void *data, GError **error);

/* Each takes a piece that fits in one statement. */
Outcome odbc_insert(Odbc *self, const Piece *piece, Verdict *refusal, GError **error);
Outcome odbc_change(Odbc *self, const Piece *piece, Verdict *refusal, GError **error); /* Update or delete. */

/* The bare statement that writes one row of the piece. */
void odbc_add_insert(Statement *statement, const Piece *piece, size_t row);
void odbc_add_change(Statement *statement, const Piece *piece, size_t row);

Verdict piece_verdict(const Piece *piece, Reason reason, const char *message); /* It copies the message. */

static inline Outcome refuse(Verdict *refusal, Reason reason, const char *message)
{
    *refusal = (Verdict){.reason = reason, .message = message};
    return OUTCOME_REFUSED;
}

static inline const Column *piece_column(const Piece *piece, size_t column)
{
    return piece->changes->shape->columns[piece->columns[column]];
}

static inline Value piece_value(const Piece *piece, size_t row, size_t column)
{
    return batch_row(piece->changes->rows, piece->rows[row])[piece->columns[column]];
}

/* Notes the key that a row now has, for it to be read back by: what it was written with, or else `before`. */
void piece_expect(const Piece *piece, size_t row, const Value *before);
