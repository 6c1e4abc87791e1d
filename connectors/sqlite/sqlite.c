/* The connection to a SQLite file, and its transactions. */
#include "connectors/sqlite/sqlite.h"

#include <errno.h>
#include <sys/stat.h>

#include "connectors/sql/bulk.h"
#include "connectors/sql/deletes.h"
#include "connectors/sqlite/internal.h"
#include "hub/base/error.h"

#define SCHEME "sqlite:"

static const char *path_of(const Sqlite *self)
{
    return self->sql.base.system->url + strlen(SCHEME);
}

bool sqlite_fail(Sqlite *self, GError **error)
{
    const char *message = sqlite3_errmsg(self->db);
    switch (sqlite3_errcode(self->db) & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        return error_set(error, ERROR_RETRY, "%s (%s)", message, path_of(self));
    case SQLITE_READONLY:
        error_set(error, ERROR_SYSTEM, "%s (%s)", message, path_of(self));
        return error_hint(error, "Let this user write the file and its folder. To read with `direction: import`, only "
                                 "a file in WAL mode needs that, for its folder.");
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
    case SQLITE_TOOBIG:
        return error_set(error, ERROR_TABLE, "%s", message);
    default:
        return error_set(error, ERROR_SYSTEM, "%s (%s)", message, path_of(self));
    }
}

sqlite3_stmt *sqlite_prepare(Sqlite *self, const char *sql, GError **error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(self->db, sql, -1, &statement, NULL) != SQLITE_OK)
        sqlite_fail(self, error);
    return statement;
}

/* Steps to the end. A `*rows` that is NULL is made as wide as the result. */
static bool run(Sqlite *self, const char *sql, const Value *parameters, size_t count, Batch **rows, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = sqlite_prepare(self, sql, error);
    if (!statement)
        return false;
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_text64(statement, (int)i + 1, parameters[i].data, parameters[i].size, SQLITE_STATIC, SQLITE_UTF8);
    if (rows && !*rows)
        *rows = batch_new((size_t)sqlite3_column_count(statement));
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        if (rows)
            datum_read_row(statement, batch_add(*rows), (*rows)->width, (*rows)->arena);
    return status == SQLITE_DONE || sqlite_fail(self, error);
}

static bool query(SqlConnector *sql, const char *text, const Value *parameters, size_t count, Batch *out,
                  int64_t *matched, GError **error)
{
    Sqlite *self = (Sqlite *)sql;
    if (!run(self, text, parameters, count, out ? &out : NULL, error))
        return false;
    if (matched)
        *matched = sqlite3_changes64(self->db);
    return true;
}

Batch *sqlite_ask(Sqlite *self, const char *sql, const char *name, GError **error)
{
    g_autoptr(Batch) rows = NULL;
    Value parameter = value_of(name);
    return run(self, sql, &parameter, name ? 1 : 0, &rows, error) ? g_steal_pointer(&rows) : NULL;
}

static const char *cast_type(const Column *column)
{
    Type type = column->type;
    if (type == TYPE_FLOAT)
        return "REAL";
    return type == TYPE_INTEGER || type == TYPE_DECIMAL || type == TYPE_BOOLEAN ? "NUMERIC" : "TEXT";
}

static const Dialect dialect = {
    .quote_open = '"',
    .quote_close = '"',
    .savepoint = "SAVEPOINT",
    .rollback_to = "ROLLBACK TO",
    .release = "RELEASE",
    .bigint = "INTEGER",
    .if_absent = "IF NOT EXISTS ",
    .cast_type = cast_type,
};

static const Driver driver = {
    .query = query,
    .has_table = sqlite_has_table,
    .apply = sqlite_apply,
    .apply_each = sqlite_apply_each,
    .read_back = sqlite_read_back,
};

static void close_file(Connector *connector)
{
    Sqlite *self = (Sqlite *)connector;
    sqlite3_close_v2(self->db);
    sql_bulk_forget(&self->sql);
    g_hash_table_unref(self->undone);
    g_free(self);
}

static Connector *open_file(const System *system, GError **error)
{
    Sqlite *self = g_new0(Sqlite, 1);
    self->sql =
        (SqlConnector){.base = {.type = &sqlite_connector, .system = system}, .dialect = &dialect, .driver = &driver};
    self->schema_version = -1;
    self->undone = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Connector) connector = &self->sql.base;

    /* SQLite gives "", ":memory:" and "file:..." meanings of their own, none of which is a system. */
    struct stat status;
    if (stat(path_of(self), &status) != 0) {
        error_set(error, ERROR_SYSTEM, "could not open %s: %s", path_of(self), g_strerror(errno));
        error_hint(error, "A system's file is never created. Its `url` is sqlite:PATH, from the mapping's folder, or "
                          "sqlite:/PATH, from the root.");
        return NULL;
    }
    if (sqlite3_open_v2(path_of(self), &self->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        sqlite_fail(self, error);
        return NULL;
    }
    sqlite3_busy_timeout(self->db, (int)MIN(system->timeout_ms, INT_MAX));
    /* A commit that a power cut could undo would look like a restore. FULL does not sync the removal of a journal. */
    const char *settings = "PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA; PRAGMA cache_size = -8192";
    if (sqlite3_exec(self->db, settings, NULL, NULL, NULL) != SQLITE_OK) {
        sqlite_fail(self, error);
        if (error)
            (*error)->code = ERROR_SYSTEM;
        return NULL;
    }
    return g_steal_pointer(&connector);
}

static bool begin(Connector *connector, BeginMode mode, GError **error)
{
    Sqlite *self = (Sqlite *)connector;
    int moved = 0;
    sqlite3_file_control(self->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved)
        return error_set(error, ERROR_SYSTEM, "%s was moved, replaced or deleted while it was open", path_of(self));
    self->sql.depth = 0;

    if (mode == BEGIN_SNAPSHOT)
        return sql_execute(connector, "BEGIN", error) && sql_execute(connector, "PRAGMA schema_version", error);
    return sqlite_tame_triggers(self, error) && sql_execute(connector, "BEGIN IMMEDIATE", error);
}

static bool commit(Connector *connector, GError **error)
{
    return sql_bulk_is_over((SqlConnector *)connector, error) && sql_execute(connector, "COMMIT", error);
}

static void rollback(Connector *connector)
{
    sql_bulk_forget((SqlConnector *)connector);
    if (!sqlite3_get_autocommit(((Sqlite *)connector)->db))
        sql_execute(connector, "ROLLBACK", NULL);
}

const ConnectorType sqlite_connector = {
    .schemes = (const char *const[]){SCHEME, NULL},
    .open = open_file,
    .close = close_file,
    .describe = sqlite_describe,
    .detail = sqlite_detail,
    .read_rules = sqlite_read_rules,
    .try_check = sql_try_check,
    .try_index = sql_try_index,
    .list_tables = sqlite_list_tables,
    .horizon = sqlite_horizon,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .savepoint = sql_savepoint,
    .release = sql_release,
    .scan = sqlite_scan,
    .scan_next = sqlite_scan_next,
    .scan_close = sqlite_scan_close,
    .fetch = sqlite_fetch,
    .digest = sql_digest,
    .deleted_keys = sql_deleted_keys,
    .write = sql_write,
    .receipts_read = sql_receipts_read,
    .receipt_advance = sql_receipt_advance,
    .bulk_begin = sqlite_bulk_begin,
    .bulk_end = sql_bulk_end,
    .preparation = sqlite_preparation,
    .execute = sql_execute,
    .prune_deletes = sql_prune_deletes,
};
