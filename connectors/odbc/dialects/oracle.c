/* Oracle Database 12.2 and later, from its documentation. It has not met a server. */
#include "connectors/odbc/dialect.h"

#define ISO "'YYYY-MM-DD HH24:MI:SS.FF6'"
#define TO_TIMESTAMP "TO_TIMESTAMP(?, 'YYYY-MM-DD HH24:MI:SS.FF')"

static const char *vet_not_empty(G_GNUC_UNUSED const Column *column, Value value)
{
    return value.size ? NULL : "is empty, which Oracle stores as null";
}

/* The driver would pass numbers and times through its own types, so the server spells them. */
static const TypeFact types[] = {
    {"timestamp*time zone", TYPE_TIMESTAMP, .read = "TO_CHAR(SYS_EXTRACT_UTC($), " ISO ")",
     .write = "FROM_TZ(" TO_TIMESTAMP ", '+00:00')", .zoneless = true},
    {"timestamp*", TYPE_DATETIME, .read = "TO_CHAR($, " ISO ")", .write = TO_TIMESTAMP},
    {"date", TYPE_DATETIME, .read = "TO_CHAR($, 'YYYY-MM-DD HH24:MI:SS')", .write = "CAST(" TO_TIMESTAMP " AS DATE)"},
    {"binary_double", TYPE_FLOAT, 64, .write = "TO_BINARY_DOUBLE(?)"},
    {"binary_float", TYPE_FLOAT, 32, .write = "TO_BINARY_FLOAT(?)"},
    {"number*", TYPE_DECIMAL, .read = "TO_CHAR($, 'TM9')", .write = "TO_NUMBER(?)"},
    {"decimal*", TYPE_DECIMAL, .read = "TO_CHAR($, 'TM9')", .write = "TO_NUMBER(?)"},
    {"float*", TYPE_DECIMAL, .read = "TO_CHAR($, 'TM9')", .write = "TO_NUMBER(?)"},
    /* A CHAR is compared without its padding only with another CHAR. */
    {"char", TYPE_TEXT, .match = "CAST(? AS CHAR(2000))", .vet = vet_not_empty},
    {"*", TYPE_ANY, .vet = vet_not_empty},
};

static const ErrorRule errors[] = {
    {TROUBLE_DUPLICATE, .native = 1},     {TROUBLE_BAD_VALUE, .native = 1438}, /* Past the precision. */
    {TROUBLE_BAD_VALUE, .native = 1722},                                       /* Not a number. */
    {TROUBLE_BAD_VALUE, .native = 12899},                                      /* Too long. */
    {TROUBLE_RETRY, .native = 54},                                             /* Busy. */
    {TROUBLE_RETRY, .native = 60},                                             /* Deadlock. */
    {TROUBLE_RETRY, .native = 30006},                                          /* WAIT ran out. */
    {TROUBLE_RETRY, .native = 1466},  /* The table was altered after the snapshot. */
    {TROUBLE_TABLE, .native = 1031},  /* No privilege. */
    {TROUBLE_TABLE, .native = 1555},  /* The snapshot is too old. */
    {TROUBLE_TABLE, .native = 6550},  /* A block does not compile. */
    {TROUBLE_SYSTEM, .native = 28},   /* Killed. */
    {TROUBLE_SYSTEM, .native = 1653}, /* No space for the table, */
    {TROUBLE_SYSTEM, .native = 1654}, /* or for an index. */
    {TROUBLE_SYSTEM, .native = 3113}, /* The connection is lost. */
    {TROUBLE_SYSTEM, .native = 3114},     {TROUBLE_SYSTEM, .native = 3135},    {0},
};

const OdbcDialect oracle_dialect = {
    .engine = "Oracle*",
    .sql = {.quote_open = '"',
            .quote_close = '"',
            .lock_clause = "FOR UPDATE WAIT {s}",
            .savepoint = "SAVEPOINT",
            .rollback_to = "ROLLBACK TO SAVEPOINT",
            .mod_function = true,
            .bigint = "NUMBER(19)"},
    .types = types,
    .errors = errors,
    /* Pages need ORDER BY and > to agree. */
    .on_connect = STATEMENTS("ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_SORT = BINARY NLS_COMP = BINARY "
                             "NLS_CALENDAR = 'GREGORIAN' TIME_ZONE = '+00:00'"),
    .on_snapshot = STATEMENTS("SET TRANSACTION READ ONLY"),
    .on_write = STATEMENTS("SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "SET CONSTRAINTS ALL IMMEDIATE"),
    .limit = "FETCH FIRST $ ROWS ONLY",
    .size = "LENGTH($)",
    .most_parameters = 10000,
    .clock_query = "SELECT TO_CHAR(SYS_EXTRACT_UTC(SYSTIMESTAMP), " ISO ") FROM DUAL",
    .zone_query =
        "SELECT TO_CHAR(SYSTIMESTAMP, 'TZH:TZM') FROM DUAL WHERE TO_CHAR(SYSTIMESTAMP, 'TZH:TZM') <> '+00:00'",
    .schema_query = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",
    .identity_query =
        "SELECT SYS_CONTEXT('USERENV', 'SERVER_HOST') || ' ' || SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME') || "
        "' ' || SYS_CONTEXT('USERENV', 'CON_NAME') || ' ' || SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",
    .create_query = "SELECT 1 FROM session_privs WHERE privilege IN ('CREATE TABLE', 'CREATE ANY TABLE')",
    .columns_query = "SELECT column_name, DECODE(identity_column, 'YES', 1, 0), DECODE(virtual_column, 'YES', 1, 0) "
                     "FROM all_tab_cols WHERE owner = ? AND table_name = ?",
    .keys = KEYS_RETURNING_INTO,
    .default_row = "($) VALUES (DEFAULT)",
    .holds_nul = true,
    .loses_values = true, /* Characters that the database's character set lacks are replaced. */
};
