/* One connection through the driver manager. It knows no engine and no SQL, and no call waits past the time-out. */
#pragma once

#include "hub/model/batch.h"
#include "hub/model/mapping.h"

typedef struct Link Link;

typedef struct {
    char state[6]; /* SQLSTATE; HYT01 once the server has failed to answer in time. */
    int native;    /* The engine's own number. */
    char text[1024];
} Diagnostic;

/* What the driver says of the engine. */
typedef struct {
    char name[128];      /* And version. */
    char quote[4];       /* Around a name. */
    char database[1024]; /* For an engine that has no server, its file. */
    bool transactional;
} Product;

typedef struct {
    Value value; /* Valid UTF-8, unless it is binary. */
    bool binary;
} Parameter;

typedef enum {
    CALL_SQL,
    /* ODBC's catalog functions. Their parameters are a schema (or null) and a table. */
    CALL_TABLES,
    CALL_COLUMNS,
    CALL_PRIMARY_KEY,
    CALL_INDEXES,
    CALL_REFERENCES,
    CALL_REFERRERS,
    /* ODBC's transactions. */
    CALL_BEGIN,
    CALL_COMMIT,
    CALL_ROLLBACK,
} CallKind;

typedef struct {
    CallKind kind;
    const char *sql;
    const Parameter *parameters; /* Set after set. */
    size_t n_parameters;         /* In each set. */
    size_t n_sets;               /* Above 1, the statement runs once for each, as a parameter array. */
    size_t n_outputs;            /* Placeholders after the parameters, which come back as one row. */
    size_t most_rows;            /* 0: all. */
    bool unhurried;              /* No time limit, as for building an index. */
    bool direct;                 /* It is not kept prepared. */
    bool apart;                  /* Its results go to `results`. */
} Call;

/* On loan until the next call. */
typedef struct {
    Batch *rows;        /* Of the last results that have the same width. */
    int64_t affected;   /* Rows found by a write. */
    GPtrArray *results; /* Batch *, which the caller may steal. */
} Reply;

Link *link_open(const System *system, GError **error);
void link_close(Link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_close)
/* Whenever a call reaches the time-out, `goes_on` says whether to wait that long again. */
void link_set_patience(Link *link, bool (*goes_on)(void *data), void *data);
const Product *link_product(const Link *link);

/* NULL if it failed, even in one set; link_diagnostic() says why. */
const Reply *link_call(Link *link, const Call *call);
const Diagnostic *link_diagnostic(const Link *link);
/* Makes every later call fail as a lost connection. */
void link_condemn(Link *link);
/* Whether a call got no answer, so that the server may still hold our locks. */
bool link_is_abandoned(const Link *link);
