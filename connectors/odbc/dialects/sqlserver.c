/* Microsoft SQL Server 2016 and later, from its documentation. It has not met a server. */
#include "connectors/odbc/dialect.h"

/* Text would go through the session's date format to reach the older types, and fail on a fourth fractional digit. */
#define AS_DATETIME2 "CAST(? AS DATETIME2(7))"
/* Style 121 is ISO 8601 with a space. */
#define AS_ISO "CONVERT(VARCHAR(40), CAST($ AS DATETIME2(6)), 121)"

static const TypeFact types[] = {
    /* The catalog calls rowversion by its old name. It tells no time, so it reads as a null stamp. */
    {"timestamp", TYPE_TIMESTAMP, .read = "CAST(NULL AS CHAR(1))", .match = "CAST(CAST(? AS BIGINT) AS BINARY(8))",
     .version = true},
    {"datetimeoffset*", TYPE_TIMESTAMP, .read = "CONVERT(VARCHAR(40), CAST(SWITCHOFFSET($, 0) AS DATETIME2(6)), 121)",
     .write = "CAST(? AS DATETIMEOFFSET(7))", .zoneless = true},
    {"datetime", TYPE_DATETIME, .read = "CONVERT(VARCHAR(40), $, 121)", .write = "CAST(" AS_DATETIME2 " AS DATETIME)"},
    {"*datetime*", TYPE_DATETIME, .read = AS_ISO, .write = AS_DATETIME2},
    {"date", TYPE_DATE, .read = "CONVERT(CHAR(10), $, 23)"},
    {"time", TYPE_TIME, .read = "CONVERT(VARCHAR(20), CAST($ AS TIME(6)), 121)"},
    {"float", TYPE_FLOAT, .bits = 64},
    {"real", TYPE_FLOAT, .bits = 32},
    {"*money", TYPE_DECIMAL, .read = "CAST($ AS DECIMAL(19, 4))"},
    {"binary", TYPE_BYTES, .vet = vet_fixed_bytes},
    {"*", .type = TYPE_ANY},
};

static const ErrorRule errors[] = {
    {TROUBLE_DUPLICATE, .native = 2601},
    {TROUBLE_DUPLICATE, .native = 2627},
    {TROUBLE_BAD_VALUE, .native = 2628}, /* Would be truncated. */
    {TROUBLE_BAD_VALUE, .native = 8114}, /* Cannot be converted. */
    {TROUBLE_RETRY, .native = 1205},     /* Deadlock. */
    {TROUBLE_RETRY, .native = 1222},     /* Lock time-out. */
    {TROUBLE_REFUSED, .native = 50000},  /* RAISERROR. */
    {TROUBLE_TABLE, .native = 3952,
     .hint = "Each import reads from one snapshot: run ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON."},
    {TROUBLE_SYSTEM, .native = 1105}, /* No space. */
    {TROUBLE_SYSTEM, .native = 9002}, /* The log is full. */
    {0},
};

const OdbcDialect sqlserver_dialect = {
    .engine = "Microsoft SQL Server*",
    .sql = {.quote_open = '[',
            .quote_close = ']',
            .lock_hint = "WITH (UPDLOCK, ROWLOCK)",
            .savepoint = "SAVE TRANSACTION",
            .rollback_to = "ROLLBACK TRANSACTION",
            .bigint = "BIGINT",
            .bigint_cast = "BIGINT"},
    .types = types,
    .errors = errors,
    .on_connect = STATEMENTS("SET LOCK_TIMEOUT {ms}; SET XACT_ABORT OFF; SET NOCOUNT OFF; SET ANSI_WARNINGS ON; "
                             "SET DATEFORMAT ymd; SET TEXTSIZE 2147483647"),
    .on_snapshot = STATEMENTS("SET TRANSACTION ISOLATION LEVEL SNAPSHOT"),
    /* An implicit transaction opens at the first table that is read, and SAVE TRANSACTION needs an open one. */
    .on_write = STATEMENTS("SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "SELECT TOP (1) 1 FROM sys.schemas"),
    .limit = "OFFSET 0 ROWS FETCH NEXT $ ROWS ONLY",
    .any_order = "(SELECT NULL)",
    .size = "CAST(DATALENGTH($) AS BIGINT)",
    .most_parameters = 2000,
    .clock_query = "SELECT CONVERT(VARCHAR(40), CAST(SYSUTCDATETIME() AS DATETIME2(6)), 121)",
    .zone_query = "SELECT DATENAME(TZOFFSET, SYSDATETIMEOFFSET()) WHERE DATEPART(TZOFFSET, SYSDATETIMEOFFSET()) <> 0",
    .version_query = "SELECT CAST(MIN_ACTIVE_ROWVERSION() AS BIGINT)",
    .schema_query = "SELECT SCHEMA_NAME()",
    /* tempdb is made anew whenever the server starts. */
    .identity_query = "SELECT CONCAT(@@SERVERNAME, ' ', CONVERT(VARCHAR(30), create_date, 121), ' ', DB_NAME(), ' ', "
                      "SCHEMA_NAME()) FROM sys.databases WHERE name = 'tempdb'",
    .create_query = "SELECT 1 WHERE HAS_PERMS_BY_NAME(DB_NAME(), 'DATABASE', 'CREATE TABLE') = 1",
    .columns_query = "SELECT name, is_identity, is_computed FROM sys.columns "
                     "WHERE object_id = OBJECT_ID(QUOTENAME(?) + '.' + QUOTENAME(?))",
    .keys = KEYS_OUTPUT,
    .default_row = "DEFAULT VALUES",
    .holds_nul = true,
    .loses_values = true, /* VARCHAR turns what its code page lacks into "?". */
};
