/* The connection. Statements are queued in libpq's pipeline and travel together with the next one whose answer is
 * needed, so BEGIN, settings and savepoints cost no round trip. Nothing that is set outlives its transaction. */
#pragma once

#include <libpq-fe.h>

#include "connectors/postgres/server.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGconn, PQfinish)

/* Settings that differ from one statement to the next. */
typedef enum {
    MODE_PLAIN = 0,
    MODE_INDEXES = 1, /* Plans use indexes. A batch is small, but not so small that the planner would. */
    MODE_LOCAL = 2,   /* Defaults and triggers tell the time in the system's zone. Otherwise it is UTC. */
    MODE_UNKNOWN = 4,
} Mode;

/* What could alter a write to a table; see behaviour.sql. */
typedef struct {
    const Table *table;
    bool fresh;  /* It was asked in this transaction. */
    bool direct; /* No view, rule, row policy or inheritance. */
    bool before_insert, after_insert, after_update;
    bool checks_inserts; /* It has a foreign key. */
    bool as_described;
} Behaviour;

typedef struct {
    SqlConnector sql;
    PGconn *connection;
    char *name;        /* Our application_name, by which a second connection finds this one. */
    char *settings;    /* The statement that starts each transaction. */
    char *server_zone; /* NULL if it is UTC. */
    char *local_zone;  /* For MODE_LOCAL, as a literal; NULL if it is UTC. */
    char *charset;     /* iconv's name for the database's encoding, if it is a common one of single bytes; else NULL. */
    GHashTable *described; /* Table * by name, from `describe_ahead`, until `describe` takes it. */

    GPtrArray *queued;     /* For each statement whose answer is still to be read: its `out`, or NULL. */
    size_t unheeded;       /* Syncs that were sent before those, and whose answers are to be dropped. */
    bool synced;           /* They are on their way, and no more can join them. */
    bool patient;          /* They may take as long as the server works on them. */
    bool lost;             /* Nothing more will be read. */
    Scan *reader;          /* The scan whose FETCH that is, or NULL. */
    int64_t hoped;         /* The rows of a COPY whose answer is still to be read; or 0. */
    GPtrArray *after_copy; /* Statements (char *) that wait for it. */
    GError *complaint;     /* For when `insisted` does not get `n_insisted` rows from the queued statements; or NULL. */
    Batch *insisted;
    size_t n_insisted;
    char refusal[6]; /* After an error that a row may have caused, its SQLSTATE; else empty. */

    bool in_transaction, reads_only;
    unsigned mode;
    uint64_t transaction; /* Counts them. */
    uint64_t cursors;     /* Likewise. */
    size_t loose_scans;   /* Begun outside a transaction; they share one of ours. */
    GHashTable *answers;  /* Batch *, from `read_ahead` in this transaction. */
    Behaviour behaviour;  /* Of the table last written. */
} Postgres;

/* A statement and its parameters. */
typedef struct {
    const char *sql;
    unsigned mode;
    const Value *values;
    size_t count;
    const Oid *types; /* NULL: the values are text. Else they are in the binary form of these types. */
    Batch *out;       /* Gets its rows, once they have come. May be NULL. */
} Call;

/* connect.c */
bool pg_connect(Postgres *self, GError **error);
/* After a silence: whether the server is still at work on our statement. If it is not, or if `may_go_on` is false,
 * our session is ended, so that its locks go. */
bool pg_still_working(const Postgres *self, bool may_go_on);

/* wire.c */
bool pg_queue(Postgres *self, const Call *call, GError **error);
bool pg_queue_plain(Postgres *self, const char *sql, GError **error); /* With no regard to settings. */
bool pg_send(Postgres *self, GError **error);
void pg_send_unheeded(Postgres *self); /* Sends what is queued. No one will wait for any answer so far. */
/* After pg_send(): reads up to the last statement's answer, whose results pg_next() then gives. */
bool pg_skip_to_last(Postgres *self, GError **error);
PGresult *pg_next(Postgres *self, GError **error);
bool pg_drain(Postgres *self, GError **error); /* Reads and drops whatever is on its way. */
bool pg_flush(Postgres *self, GError **error); /* Sends what is queued, if anything is, and waits for the answers. */
/* Sends what is queued, and gives the last statement's result. */
PGresult *pg_answer(Postgres *self, GError **error);
PGresult *pg_run(Postgres *self, const Call *call, GError **error); /* pg_queue(), then pg_answer(). */

/* COPY FROM STDIN. pg_copy_end() sends the end, and pg_copy_result() waits for the number of rows. */
bool pg_copy_begin(Postgres *self, const char *sql, GError **error);
bool pg_copy_put(Postgres *self, Value data, GError **error);
bool pg_copy_end(Postgres *self, GError **error);
bool pg_copy_result(Postgres *self, int64_t *count, GError **error);

/* In place of pg_copy_result(): the next statement waits for it, and is an ERROR_RETRY unless it took `count` rows. */
void pg_copy_hope(Postgres *self, int64_t count);
bool pg_queue_lazily(Postgres *self, const char *sql,
                     GError **error); /* pg_queue_plain(), which does not wait for it. */
bool pg_end_hope(Postgres *self, GError **error);

/* Copies `count` of a result row's values, from column `first`. */
void pg_read_row(const PGresult *result, int row, int first, Value *values, size_t count, Arena *arena);

/* errors.c */
bool pg_fail(Postgres *self, const PGresult *result, GError **error); /* `result` may be NULL. Returns false. */
const char *pg_message(Arena *arena, const char *state, const char *primary, const char *detail);
Reason pg_reason(const char *state);

/* scan.c */
bool pg_scan_set_aside(Scan *scan, GError **error); /* Reads the FETCH that is on its way, to free the connection. */
