/* What differs from one engine to the next. The rest of the connector asks this table, never the engine's name.
 *
 * In its SQL, `$` stands for a column or a number, and {s} and {ms} for the system's time-out. */
#pragma once

#include "connectors/sql/sql.h"

typedef struct Odbc Odbc;

/* One column type. A NULL expression is the bare column, or the bare placeholder. */
typedef struct {
    const char *declared; /* A pattern for the type's name, in lower case. */
    Type type;
    int bits;
    const char *read;  /* Gives the exact value as text. */
    const char *write; /* Takes a value. */
    const char *match; /* Takes a value to compare exactly; `write` if NULL. */
    const char *order; /* Sorts as it compares. */
    const char *size;  /* In place of the dialect's, or NULL. */
    bool zoneless;     /* Instants cross with no offset, at the session's (Odbc.offset_s). */
    bool version;      /* A row version, which stands in for a modification time. */
    /* Why the engine would alter this value in silence, as a static phrase; or NULL. */
    const char *(*vet)(const Column *column, Value value);
} TypeFact;

const char *vet_fixed_bytes(const Column *column, Value value); /* For BINARY(n). */

typedef enum {
    TROUBLE_UNKNOWN, /* Ends a list of rules. */
    TROUBLE_BAD_VALUE,
    TROUBLE_DUPLICATE,
    TROUBLE_REFUSED,
    TROUBLE_RETRY,
    TROUBLE_TABLE,
    TROUBLE_SYSTEM,
} Trouble;

/* What an error means, by the engine's number or else by the start of its SQLSTATE. */
typedef struct {
    Trouble trouble;
    int native;
    const char *state;
    const char *words; /* That its message must also have, or NULL. */
    const char *hint;
} ErrorRule;

/* How we learn which generated key went to which row. */
typedef enum {
    KEYS_UNKNOWN,        /* We cannot: only rows that bring their key are inserted. */
    KEYS_RETURNING,      /* The engine sends back each row of a VALUES list as it inserts it, in its final state. */
    KEYS_RETURNING_EACH, /* One statement per row, sent as a parameter array. */
    KEYS_DRAWN,          /* Made ahead by `draw_keys` and sent with the rows; failing that, KEYS_RETURNING_EACH. */
    KEYS_LAST_INSERT_ID, /* The first of a run, which is then proved to have no gap. */
    KEYS_OUTPUT,         /* MERGE ... OUTPUT, with each row's number. */
    KEYS_RETURNING_INTO, /* A block of inserts, each into its own variable. */
} KeyMethod;

/* Whether a table's rows stay as RETURNING shows them, so that they need not be read back. */
typedef struct {
    bool inserts, updates;
} Returning;

typedef struct {
    const char *engine; /* A pattern for the name and version that the driver reports. */
    Dialect sql;
    const TypeFact *types;   /* The first that matches; the last is "*". */
    const ErrorRule *errors; /* Tried before the standard's. */

    const char *set_up; /* A connection's first statement, or NULL. */
    /* Lists of statements, up to a NULL; or NULL. */
    const char *const *on_connect, *const *on_snapshot, *const *on_write;
    /* Opens a block of statements, or NULL: see block.h. Its transactions are then made by these lists alone. */
    const char *block;
    const char *const *commit, *const *rollback;
    const char *count_query; /* In a block: the rows that the statement before found. */
    bool errors_abort; /* A failed statement spoils its transaction, and settings last for one transaction only. */

    const char *limit;          /* After ORDER BY. NULL leaves it to the driver. */
    const char *any_order;      /* What to ORDER BY where a limit needs that, and we do not. Or NULL. */
    const char *size;           /* A long value's bytes, or NULL. */
    const char *key_hint;       /* After the table's name: use the primary key, and so lock no other row. Or NULL. */
    bool compares_rows;         /* (a, b) > (?, ?) uses an index. */
    size_t most_parameters;     /* In one statement. */
    size_t most_rows;           /* Likewise, if more than STATEMENT_USUAL_ROWS. */
    const char *packet_query;   /* The most bytes in one statement, or NULL. */
    const char *clock_query;    /* The time in UTC. NULL: we take our own clock. */
    const char *zone_query;     /* The default zone's name, with no row if it is UTC; or NULL. */
    const char *version_query;  /* The lowest row version that is still to be committed, or NULL. */
    const char *schema_query;   /* The schema of a bare name, or NULL. */
    const char *identity_query; /* What tells that schema from any other, its copies included. Or NULL. */
    const char *create_query;   /* Gives a row if we may create tables. Or NULL. */
    const char *columns_query;  /* For a schema and a table: each column, whether it is automatic, and generated. */

    /* See lookout.h. The session's name; and from that, whether it is at work and the statement that ends it. */
    const char *session_query, *lookout_query;

    KeyMethod keys;
    /* A query for the column's next `count` defaults, or NULL if they cannot be made ahead. */
    const char *(*draw_keys)(Arena *arena, const Table *table, const Column *column, size_t count);
    bool (*inspect)(Odbc *self, const Table *table, Returning *out, GError **error); /* Or NULL. */
    bool (*screen)(Odbc *self, const Piece *piece, GError **error);                  /* As Driver.screen; or NULL. */
    /* Under a savepoint that will be undone: writes row by row, and gives refused rows their verdicts. ERROR_TABLE
     * means only that it cannot tell. Or NULL. */
    bool (*try_each)(Odbc *self, const Piece *piece, GError **error);
    const char *default_row; /* After the table's name, to insert no column. NULL: it has lists of "()". */
    bool lists_rows;         /* Rows go in VALUES lists and CASE expressions rather than in parameter arrays. */
    bool cases_need_type;    /* A CASE of parameters is text, unless a branch has the column's type. */
    bool counts_rows;        /* A write's count is of the rows that it found in that table alone. */
    bool holds_nul;          /* In text. */
    bool loses_values;       /* It may store something else with no error, so each write is compared. */
    bool needs_probe;

    /* Slots of ConnectorType. Those left NULL use ODBC's catalog functions and a wide margin, or do nothing.
     * `begin` runs at the start of each transaction, before the lists above. */
    ConnectorType own;
    bool (*has_table)(SqlConnector *self, const char *name, bool *found, GError **error);
} OdbcDialect;

#define STATEMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

extern const OdbcDialect mariadb_dialect, mysql_dialect, postgresql_dialect, sqlserver_dialect, oracle_dialect,
    standard_dialect;
