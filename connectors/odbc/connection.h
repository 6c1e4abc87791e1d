/* The connector's state, and how it runs a statement. */
#pragma once

#include "connectors/odbc/block.h"
#include "connectors/odbc/dialect.h"

struct Odbc {
    SqlConnector sql;
    Link *link;
    Blocks *blocks;
    OdbcDialect dialect; /* A copy, completed by what the driver and the probe say. */
    Arena *arena;
    GHashTable *facts;       /* A declared type to its TypeFact. */
    GHashTable *answers;     /* A dialect's name for a costly query to its Batch. Emptied at each horizon. */
    Value schema;            /* Of a bare name; null if the engine does not say. */
    const char *identity;    /* The answer to `identity_query`, or NULL. */
    size_t packet_bytes;     /* The most in one statement. */
    int offset_s;            /* Of the session's clock from UTC. */
    int64_t offset_until_us; /* When that may stop being right. */
    Value session_name;      /* See lookout.h, */
    bool seen_idle;          /* which found the session open but not at work. */
    const Table *inspected;  /* The last that this transaction asked `inspect` about, */
    Returning returning;     /* and the answer. */
    bool in_transaction;
    bool spoiled;           /* A statement failed and has not been undone, so the transaction must not commit. */
    bool may_probe, probed; /* See probe.h. It needs the receipt table. */
    char *versions;         /* See versions.h. */
};

/* `dialect` is NULL to choose by the engine's name. */
Connector *odbc_open_as(const System *system, const OdbcDialect *dialect, GError **error);

/* With `refusal`, an error that a row caused goes there. `reply` may be NULL. */
Outcome odbc_call(Odbc *self, const Call *call, const Reply **reply, Verdict *refusal, GError **error);
Reason odbc_reason(const Odbc *self, const char *state, int native); /* Of such an error. */
/* The rows of a statement with text parameters, on loan until the next call; NULL if it failed. */
const Batch *odbc_rows(Odbc *self, const char *sql, const Value *parameters, size_t count, GError **error);
/* Where the dialect has blocks: has the next blocks_send() fetch what odbc_rows() would. `sql` may be NULL. */
void odbc_foresee(Odbc *self, const char *sql, const Value *parameters, size_t count);
/* Driver.query and Driver.control. */
bool odbc_query(SqlConnector *base, const char *sql, const Value *parameters, size_t count, Batch *out,
                int64_t *matched, GError **error);
bool odbc_control(SqlConnector *base, const char *sql, GError **error);
/* A statement with no time limit, since adding an index to a large table takes what it takes. */
bool odbc_run_unhurried(Odbc *self, const char *sql, GError **error);
/* Runs a dialect's list of statements, or holds them back where it has blocks. */
bool odbc_run_all(Odbc *self, const char *const *statements, GError **error);
/* A dialect's SQL with the time-out filled in. */
const char *odbc_with_timeout(Odbc *self, Arena *arena, const char *sql);

const TypeFact *odbc_fact(Odbc *self, const Column *column);

/* Opens a transaction for a statement that needs the dialect's settings and has none; the caller then ends it. */
bool odbc_begin_alone(Odbc *self, BeginMode mode, bool *began, GError **error);

/* Slots of ConnectorType. */
bool odbc_begin(Connector *connector, BeginMode mode, GError **error);
bool odbc_commit(Connector *connector, GError **error);
void odbc_rollback(Connector *connector);
