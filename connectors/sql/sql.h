/* What the SQL connectors share. Each one starts its struct with a SqlConnector, supplies a Dialect and a Driver, and
 * puts the sql_* functions that take a `Connector *` straight into its ConnectorType. */
#pragma once

#include "hub/model/connector.h"

#define SQL_RECEIPT_TABLE RECEIPT_TABLE
#define SQL_DELETED_TABLE "navette_deleted"

typedef struct SqlConnector SqlConnector;
typedef struct Piece Piece;

/* How an engine spells things. */
typedef struct {
    char quote_open, quote_close;
    bool numbered_placeholders; /* $1, $2 rather than ?. */
    const char *lock_hint;      /* After the table's name in a locking read, or NULL. */
    const char *lock_clause;    /* At the end of a locking read, or NULL. */
    /* The savepoint's name follows each of these. `release` is NULL where there is no such statement. */
    const char *savepoint, *rollback_to, *release;
    bool mod_function;         /* MOD(a, b) rather than a % b. */
    const char *bigint;        /* The type of a 64-bit column. */
    const char *bigint_cast;   /* What to CAST to for 64-bit arithmetic; NULL if it is the rule. */
    const char *table_options; /* After our CREATE TABLE statements, or NULL. */
    const char *if_absent;     /* "IF NOT EXISTS " where tables and indexes both take it, or NULL. */
    /* What to CAST a text parameter to for it to act as the column's values do, or NULL for no cast. Where this is
     * not set, no check constraint is tried. */
    const char *(*cast_type)(const Column *column);
    bool lists_deletes; /* See deletes.h. */
    bool names_values;  /* It takes (VALUES ...) AS t (a, b), and plans that much faster than a UNION ALL. */
} Dialect;

typedef enum {
    OUTCOME_DONE,
    OUTCOME_REFUSED, /* Because of a row. The caller rolls back to its savepoint. */
    OUTCOME_FAILED,  /* The error is set. */
} Outcome;

/* Rows of one `write` that set the same columns. */
struct Piece {
    Changes *changes;   /* Its `stored` already has a row of nulls for each row. */
    const size_t *rows; /* Indexes into `changes`, rising. */
    size_t count;
    const size_t *columns; /* Indexes into the shape of the columns that are not skipped. None for a delete. */
    size_t n_columns;
    /* By index into `changes`. Set it where `stored` has only the row's key so far, for `read_back` to do the rest. */
    bool *unread;
};

typedef struct {
    /* Runs one statement, in the open transaction or else on its own. `parameters` are text or null. It appends the
     * result to `out`, and gives the number of rows that the statement matched in `*matched`; either may be NULL. A
     * missing or forbidden table is ERROR_TABLE. */
    bool (*query)(SqlConnector *self, const char *sql, const Value *parameters, size_t count, Batch *out,
                  int64_t *matched, GError **error);
    /* Optional. Like `query`, but held back until the next `query`, which also fills this `out` or fails for it. */
    bool (*queue)(SqlConnector *self, const char *sql, const Value *parameters, size_t count, Batch *out,
                  GError **error);
    /* Optional. Like `queue`, for an UPDATE. If it matches no row, that `query` fails with `complaint`, which it takes.
     */
    bool (*insist)(SqlConnector *self, const char *sql, Value parameter, GError *complaint, GError **error);
    /* Optional. Like `query` for a savepoint statement, which the driver may hold back and send with the next one. */
    bool (*control)(SqlConnector *self, const char *sql, GError **error);
    /* Outside a transaction. Whether one of our own tables exists. */
    bool (*has_table)(SqlConnector *self, const char *name, bool *found, GError **error);

    /* Under a savepoint: writes all of the piece, fills `stored` and sets `missing`; or says in `refusal` why not. */
    Outcome (*apply)(SqlConnector *self, const Piece *piece, Verdict *refusal, GError **error);
    /* Optional: the same for several pieces, with no round trip for each. */
    Outcome (*apply_all)(SqlConnector *self, const Piece *const *pieces, size_t count, Verdict *refusal,
                         GError **error);
    /* Optional: like `apply`, row by row with no round trip for each, giving refused rows their verdicts and going on.
     * Without it, or if it is refused as a whole, refused rows are found by bisection. */
    Outcome (*apply_each)(SqlConnector *self, const Piece *piece, Verdict *refusal, GError **error);
    /* Optional, under a savepoint, for inserts and updates. It writes nothing, and gives their verdicts to some rows
     * that are sure to be refused, whatever is written with them. ERROR_TABLE means only that it cannot tell. */
    bool (*screen)(SqlConnector *self, const Piece *piece, GError **error);
    /* Needed if `unread` is ever set. After all pieces: completes `stored` for the piece's rows and clears their
     * `unread`. One that it cannot find is undone and refused. */
    bool (*read_back)(SqlConnector *self, const Piece *piece, GError **error);
    /* Optional. Why a value must not even be sent to this column, as a static phrase; or NULL. */
    const char *(*vet)(SqlConnector *self, const Column *column, Value value);
} Driver;

struct SqlConnector {
    Connector base;
    const Dialect *dialect;
    const Driver *driver;
    int depth; /* Of savepoints. The connector's `begin` sets it to 0. */
    bool has_read_receipts;
    GHashTable *set_aside; /* See bulk.h. */
};

/* A query, with the width of its answer. */
typedef struct {
    const char *sql;
    Value parameters[4];
    size_t count, width;
} Question;

Question sql_digest_question(Arena *arena, const Dialect *dialect, const Shape *shape); /* That of sql_digest(). */

/* `query`, with no parameters and no count. */
bool sql_query(SqlConnector *self, const char *sql, Batch *out, GError **error);

/* `queue`, or `query` where there is none. */
bool sql_queue(SqlConnector *self, const char *sql, const Value *parameters, size_t count, Batch *out, GError **error);

/* Slots of ConnectorType. */
bool sql_execute(Connector *connector, const char *statement, GError **error);
bool sql_savepoint(Connector *connector, GError **error);
bool sql_release(Connector *connector, bool keep, GError **error);
bool sql_digest(Connector *connector, const Shape *shape, int64_t *count, int64_t *sum, GError **error);
const char *sql_vet(Connector *connector, const Column *column, Value value);
bool sql_try_check(Connector *connector, const Shape *shape, const char *check, const Batch *rows, bool *broken,
                   GError **error);
bool sql_try_index(Connector *connector, const Shape *shape, const LooseIndex *index, const Batch *rows,
                   IndexEntry *entries, GError **error);
bool sql_write(Connector *connector, Changes *changes, GError **error);
bool sql_receipts_read(Connector *connector, Receipt *receipts, size_t count, bool create, GError **error);
bool sql_receipt_advance(Connector *connector, const Receipt *receipt, int64_t expected, GError **error);

/* For drivers: forgets what was stored for a row, and gives it this verdict. */
void sql_reset_row(const Piece *piece, size_t row, Verdict verdict);

/* The CREATE TABLE statement of the receipt table, to be called `quoted`. */
char *sql_receipt_definition(const Dialect *dialect, const char *quoted);

/* Messages for a Verdict. */
#define SQL_SWALLOWED "a trigger, a rule or a row policy discarded the write"
#define SQL_KEY_NOT_UNIQUE "the key matches several rows"
