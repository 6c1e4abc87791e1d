/* One kind of system. Connectors move batches and decide nothing; one thread uses a connector at a time.
 *
 * Values cross as text, whatever the server's settings: numbers in plain digits, floats exact, dates and times in ISO
 * 8601, instants with their offset, booleans in any spelling that value_parse() takes. Bytes cross as they are.
 *
 * After ERROR_SYSTEM the connector is closed. After ERROR_TABLE or ERROR_RETRY the caller rolls back and goes on. */
#pragma once

#include "hub/model/batch.h"
#include "hub/model/reject.h"
#include "hub/model/table.h"

typedef struct ConnectorType ConnectorType;

/* The first member of each connector's own struct. */
typedef struct {
    const ConnectorType *type;
    const System *system;
    /* While the caller sets this, `write` may answer that it took every row before it knows. If it did not, a later
     * call in that transaction fails with ERROR_RETRY. */
    bool may_hope;
    bool expects_refusals; /* The caller's guess. It changes only how `write` goes about it. */
} Connector;

/* The columns that make up a batch's rows. The first `n_key` are the key; none, in a fetch by other
 * columns. A column may come twice. Outlives the scans that use it. */
typedef struct {
    const Table *table;
    const Column **columns;
    /* What each column is used for; never TYPE_REF or TYPE_CODE. It decides how a value is stored where the column
     * does not (a number or a string in JSON). TYPE_ANY: as a number if it is a plain integer, else as text. */
    const Type *types;
    size_t n_columns, n_key;
    const Column *changed; /* The modification column, or NULL. */
    const char *since;     /* REST: the query parameter that filters on it. */
} Shape;

/* Which rows a scan reads. It may read more. */
typedef struct {
    /* Null: all. Else those whose `changed` is at or after this, or is null. Spelled as the column's values are, or
     * as a canonical timestamp if it holds instants. Where one column may mix spellings (SQLite), rows in every
     * spelling of a later time must be found. */
    Value since;
    /* A stream (Kafka) starts after this, and leaves here how far it has read. NULL at first; freed with g_free. */
    char **bookmark;
    size_t most; /* If not 0, the caller wants only so many rows, any of them, and then closes the scan. */
} Selection;

typedef struct Scan Scan;

/* The reads of one table that are about to come. */
typedef struct {
    const Shape *shape;
    Value since;  /* Unless null: a scan since this. */
    bool deletes; /* `deleted_keys`, since `since_us`. */
    int64_t since_us;
    bool digest;
} Intent;

/* In place of a value that a connector could not decode, such as any of a message that is not JSON: this mark, then a
 * sentence that says why. The row is rejected as a bad value, whatever its filter says. */
#define UNREADABLE_MARK "\xff\xfe\xff unreadable \xff\xfe\xff"

/* Why `value` could not be decoded, or NULL if it could. */
static inline const char *value_unreadable(Value value)
{
    size_t size = sizeof UNREADABLE_MARK - 1;
    return value.size > size && memcmp(value.data, UNREADABLE_MARK, size) == 0 ? value.data + size : NULL;
}

typedef enum { OPERATION_INSERT, OPERATION_UPDATE, OPERATION_DELETE } Operation;

typedef struct {
    /* REASON_NONE, REASON_BAD_VALUE, REASON_DUPLICATE or REASON_REFUSED; REASON_IN_DOUBT where a system without
     * transactions may or may not have taken the write. */
    Reason reason;
    const char *message; /* The system's own words, in the arena of `Changes.stored`. */
    bool missing;        /* An update or a delete found no such row. */
} Verdict;

/* Rows to write with one operation. */
typedef struct {
    Operation operation;
    const Shape *shape;
    const Batch *keys; /* Update, delete: each row's present key. */
    const Batch *rows; /* Insert, update: as wide as the shape; VALUE_SKIP leaves a column out. */
    /* Without transactions: each row's Idempotency-Key, or its message key on a stream. */
    const char *const *tokens;
    /* Out, one per row. The caller passes zeroed verdicts and an empty batch as wide as the shape. `stored` gets what
     * the table holds once its triggers have run; nulls for a row that was refused, missing or deleted. It may borrow
     * values from `rows`. */
    Verdict *verdicts;
    Batch *stored;
    /* On a stream, if not NULL: some of these may have been written already, after this bookmark. One that is found
     * there, as the last under its key, is not written again. */
    const char *tried_after;
} Changes;

/* The entry that a new row would have in a unique index. */
typedef struct {
    uint64_t hash; /* 0 if it would have none, or one with a null. */
    bool taken;    /* A row of the table has it. */
} IndexEntry;

#define RECEIPT_TABLE "navette_receipt"

/* One row of that table. */
typedef struct {
    const char *hub; /* The hub's UUID. */
    int64_t binding; /* The hub's number for a system and an entity, which outlives their names. */
    int64_t counter; /* Rises with each batch that we write, and each import that found changes. */
    int64_t written; /* The counter at the last batch that we wrote. */
    bool pending;    /* For `receipts_read`: the hub has a batch whose fate is not known. */
} Receipt;

/* Where a system's clock stands. */
typedef struct {
    int64_t now_us;
    int64_t safe_us;    /* No row that commits from now on has a stamp made by the system before this. */
    const char *caveat; /* NULL, or static text on why `safe_us` is only a wide margin, and how to mend that. */
    bool is_replica;    /* It applies another server's changes. */
} Horizon;

/* What `prepare` is to add to a table, or to take away. */
typedef struct {
    const Table *table; /* NULL: the receipt table alone. */
    Names key;
    const char *changed; /* Added with its index and trigger if missing; given an index if it has none. May be NULL. */
    bool record_deletes;
    bool undo;
} Preparation;

typedef enum {
    BEGIN_SNAPSHOT, /* Read-only; all reads see one instant. */
    BEGIN_WRITE,    /* Reads see the latest commits. */
} BeginMode;

/* A slot that says "optional" may be NULL. */
struct ConnectorType {
    const char *const *schemes; /* Prefixes of the URLs that it takes, up to a NULL. */
    bool stream;                /* Rows only arrive or leave: no deletes to find, and no fetch but by Table.key. */
    bool hopes;                 /* It makes use of Connector.may_hope. */

    Connector *(*open)(const System *system, GError **error);
    void (*close)(Connector *self);

    /* Columns, key and flags, in as few round trips as can be. ERROR_TABLE if there is no such table. */
    Table *(*describe)(Connector *self, const char *table, GError **error);
    /* Optional. Says which tables (up to a NULL) are about to be described, so that one question serves them all. */
    bool (*describe_ahead)(Connector *self, const char *const *tables, GError **error);
    /* Optional. Fills in indexes, foreign keys, checks and rights. */
    bool (*detail)(Connector *self, Table *table, GError **error);
    /* Optional, after `detail`. Fills in loose indexes, guards and constant defaults. */
    bool (*read_rules)(Connector *self, Table *table, GError **error);
    /* Optional. Why `write` would refuse this value for the column, as a static phrase; NULL if it cannot tell. */
    const char *(*vet)(Connector *self, const Column *column, Value value);
    /* Optional. Sets `broken` for each of `rows` that breaks one of Table.checks, whose columns the shape has. */
    bool (*try_check)(Connector *self, const Shape *shape, const char *check, const Batch *rows, bool *broken,
                      GError **error);
    /* With `read_rules`. What the index would make of each of `rows`. `entries` is zeroed. */
    bool (*try_index)(Connector *self, const Shape *shape, const LooseIndex *index, const Batch *rows,
                      IndexEntry *entries, GError **error);
    /* Optional. The application's tables, without ours. */
    GStrv (*list_tables)(Connector *self, GError **error);
    /* Optional. Whether our user may make the receipt table. */
    bool (*may_create_tables)(Connector *self, bool *may, GError **error);
    /* Optional. The zone in which the server's sessions tell the time by default; NULL in `*zone` if it is UTC. */
    bool (*server_zone)(Connector *self, char **zone, GError **error);

    /* Called outside a transaction, before the snapshot. `*memory` is what the last call left there, or NULL; the hub
     * keeps it between cycles, and frees it with g_free. */
    bool (*horizon)(Connector *self, char **memory, Horizon *out, GError **error);

    /* Optional, together with the savepoints and the receipts: NULL for a system that has no transactions. Reads also
     * work outside a transaction. `rollback` is harmless when none is open. */
    bool (*begin)(Connector *self, BeginMode mode, GError **error);
    bool (*commit)(Connector *self, GError **error);
    void (*rollback)(Connector *self);
    /* Savepoints nest. `release` ends the latest, keeping its work or not. */
    bool (*savepoint)(Connector *self, GError **error);
    bool (*release)(Connector *self, bool keep, GError **error);

    /* Optional, in a snapshot. Lets tables in which little has happened share one round trip. It changes no result. */
    bool (*read_ahead)(Connector *self, const Intent *intents, size_t count, GError **error);

    /* Other calls may come between those of a scan, but its transaction does not end. `scan_next` appends until the
     * batch is about full; nothing appended means done. A read that is cut short is an error, never an end. */
    Scan *(*scan)(Connector *self, const Shape *shape, const Selection *selection, GError **error);
    bool (*scan_next)(Scan *scan, Batch *out, GError **error);
    void (*scan_close)(Scan *scan);

    /* Appends, in any order, the rows whose first `values->width` columns equal one of `values`. It may append more,
     * as SQL's = is loose. A value that the column cannot hold finds nothing. `lock` holds them until the commit. */
    bool (*fetch)(Connector *self, const Shape *shape, const Batch *values, bool lock, Batch *out, GError **error);

    /* Optional; asked only of a key that is one integer column. The number of rows and the sum of key_digest(). */
    bool (*digest)(Connector *self, const Shape *shape, int64_t *count, int64_t *sum, GError **error);
    /* For a table that `records_deletes`: appends each key deleted at or after `since_us`, followed by the instant, in
     * microseconds. `*complete` is false when the record does not tell all: after a TRUNCATE, when it starts after
     * `since_us` or was pruned past it, or when it holds more than `most` keys. Only in the last case are none given. A
     * null key marks a TRUNCATE or the start of the record. */
    bool (*deleted_keys)(Connector *self, const Shape *shape, int64_t since_us, size_t most, Batch *out, bool *complete,
                         GError **error);

    /* A row that is refused gets its verdict and changes nothing; it does not fail the call or the transaction.
     * Deferred constraints are checked before it returns. No value is ever cut to fit. */
    bool (*write)(Connector *self, Changes *changes, GError **error);

    /* Only a stream. Where it ends now, as Selection.bookmark would; the table need not exist yet. */
    bool (*bookmark)(Connector *self, const Table *table, char **bookmark, GError **error);

    /* Outside a transaction. Fills in `counter` and `written`, with 0 where there is no row or no table. At a
     * connection's first call, and if one is `pending`, it waits for a commit in flight on those receipts. With
     * `create`, it first makes the table and the rows that are missing. */
    bool (*receipts_read)(Connector *self, Receipt *receipts, size_t count, bool create, GError **error);
    /* In a write transaction. Stores `receipt` if the counter there is `expected`; otherwise sets ERROR_SYSTEM. Under
     * `may_hope`, the next call that asks the system anything may fail in its place; a commit has then been made. */
    bool (*receipt_advance)(Connector *self, const Receipt *receipt, int64_t expected, GError **error);

    /* Optional, in a write transaction. If the table is empty, locks it and sets its secondary indexes and foreign
     * keys aside (`*started`); `bulk_end` builds and validates them again before the commit. */
    bool (*bulk_begin)(Connector *self, const Table *table, bool *started, GError **error);
    bool (*bulk_end)(Connector *self, const Table *table, GError **error);

    /* Optional, together. Appends the statements (char *) that are still needed; `execute` runs one. */
    bool (*preparation)(Connector *self, const Preparation *wanted, GPtrArray *statements, GError **error);
    bool (*execute)(Connector *self, const char *statement, GError **error);
    /* Optional, outside a transaction. Drops recorded deletes from before `before_us`. */
    bool (*prune_deletes)(Connector *self, const Table *table, int64_t before_us, GError **error);
};

/* The one of `types` (up to a NULL) that takes the system's URL, or NULL. connector_open() opens it with that one. */
const ConnectorType *connector_type_of(const ConnectorType *const *types, const System *system);
Connector *connector_open(const ConnectorType *const *types, const System *system, GError **error);
const char *connector_vet(Connector *connector, const Column *column, Value value); /* Null always passes. */
void connector_close(Connector *connector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connector, connector_close)

/* A hash of an integer key that any SQL engine can compute without overflow. */
#define KEY_DIGEST_PRIME INT64_C(2147483647)
static inline int64_t key_digest(int64_t key)
{
    int64_t rest = key % KEY_DIGEST_PRIME;
    return (rest * rest % KEY_DIGEST_PRIME * rest + rest) % KEY_DIGEST_PRIME;
}
