/* The hub in a SQLite file. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "hub/base/clock.h"
#include "hub/base/error.h"
#include "hub/store/checkpoint.h"
#include "hub/store/rule_functions.h"
#include "hub/store/sqlite_rows.h"
#include "hub/store/sqlite_values.h"

enum { MOST_CACHED_STATEMENTS = 256, RETRY_MS = 5, PRIVATE_FILE = 0600 };
enum { MOST_UPSERTS = 1024 }; /* SQLite keeps in memory a copy of each page that such a statement changes. */

#define USUAL_CACHE "PRAGMA cache_size = -16000;"
#define WIDE_CACHE "PRAGMA cache_size = -96000;"

/* A commit is not synced unless it is asked to be durable. */
static const char SETTINGS[] = USUAL_CACHE "PRAGMA synchronous = NORMAL;"
                                           "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 134217728;";

typedef struct {
    Database base;
    sqlite3 *handle;
    Checkpointer *checkpointer;
    GHashTable *statements;  /* By their SQL. */
    GHashTable *rows_tables; /* The names of those made so far. */
    const Statement *current;
    int lock_file; /* -1 unless the lock is held. */
    bool scratch;
    bool has_wide_cache;
} Sqlite;

static const DatabaseType sqlite_type;

static bool fail(Sqlite *self, GError **error)
{
    int code = sqlite3_errcode(self->handle);
    error_set(error, code == SQLITE_BUSY ? ERROR_BUSY : ERROR_HUB, "%s: %s", self->base.label,
              sqlite3_errmsg(self->handle));
    if (code == SQLITE_NOTADB)
        error_hint(error, "Set `hub:` to a Navette hub, or to a file that does not exist yet.");
    else if (code == SQLITE_CORRUPT)
        error_hint(error, "Restore the hub from a backup, then run `navette resync --hub`.");
    else if (code == SQLITE_FULL || code == SQLITE_IOERR)
        error_hint(error, "Make room on its disk, or mend that. `navette sync` then finishes what was under way.");
    else if (code == SQLITE_BUSY)
        error_hint(error, "Another process is writing to it. Try again when that is done.");
    else if (code == SQLITE_READONLY || code == SQLITE_CANTOPEN)
        error_hint(error, "This user needs to read and write the file and its directory.");
    return false;
}

/* SQLite rolls back by itself on some errors. What follows must not then be committed piece by piece. */
static bool check_transaction(Sqlite *self, GError **error)
{
    if (self->base.in_transaction && sqlite3_get_autocommit(self->handle))
        return error_set(error, ERROR_HUB, "%s: the transaction was undone by an earlier error", self->base.label);
    return true;
}

static bool execute(Sqlite *self, const char *sql, GError **error)
{
    return sqlite3_exec(self->handle, sql, NULL, NULL, NULL) == SQLITE_OK || fail(self, error);
}

static bool sqlite_script(Database *base, const char *sql, GError **error)
{
    g_autofree char *expanded = statement_expand(base->type, sql, NULL, NULL, NULL);
    return check_transaction((Sqlite *)base, error) && execute((Sqlite *)base, expanded, error);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static sqlite3_stmt *prepare(Sqlite *self, const char *sql, GError **error)
{
    if (!check_transaction(self, error))
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(self->statements, sql);
    if (statement)
        return statement;
    if (sqlite3_prepare_v2(self->handle, sql, -1, &statement, NULL) != SQLITE_OK) {
        fail(self, error);
        return NULL;
    }
    if (g_hash_table_size(self->statements) >= MOST_CACHED_STATEMENTS)
        g_hash_table_remove_all(self->statements);
    g_hash_table_insert(self->statements, g_strdup(sql), statement);
    return statement;
}

static bool finish(Sqlite *self, sqlite3_stmt *statement, int status, GError **error)
{
    bool ok = status == SQLITE_DONE || fail(self, error);
    sqlite3_reset(statement);
    return ok;
}

static char *expand(Sqlite *self, const Statement *statement)
{
    g_autofree char *rows = NULL;
    if (statement->rows) {
        char *name = g_strdup_printf("navette_rows_%zu", statement->rows->width);
        rows = g_strconcat(name, " r", NULL);
        if (g_hash_table_add(self->rows_tables, name))
            sqlite_hub_add_rows_table(self->handle, name, &self->current);
    }
    return statement_expand(self->base.type, statement->sql, rows, NULL, NULL);
}

static bool sqlite_run(Database *base, const Statement *statement, Batch *out, GError **error)
{
    Sqlite *self = (Sqlite *)base;
    self->current = statement;
    g_autofree char *sql = expand(self, statement);
    sqlite3_stmt *prepared = prepare(self, sql, error);
    if (!prepared)
        return false;
    g_assert(!out || out->width == (size_t)sqlite3_column_count(prepared));
    size_t limit = out && statement->most_bytes ? arena_size(out->arena) + statement->most_bytes : SIZE_MAX;
    int status = sqlite_hub_bind(prepared, statement->parameters, statement->types, statement->n_parameters);
    while (status == SQLITE_OK || status == SQLITE_ROW) {
        status = sqlite3_step(prepared);
        if (status == SQLITE_ROW && out) {
            sqlite_hub_read(prepared, out);
            status = arena_size(out->arena) < limit ? status : SQLITE_DONE;
        }
    }
    return finish(self, prepared, status, error);
}

/* OR ROLLBACK spares the journal that would let one statement be undone. */
static bool sqlite_insert(Database *base, const char *table, const char *columns, const Type *types, const Batch *rows,
                          GError **error)
{
    g_autofree char *sql = g_strdup_printf("INSERT OR ROLLBACK INTO %s (%s) SELECT * FROM {rows}", table, columns);
    return sqlite_run(base, &(Statement){.sql = sql, .rows = rows, .types = types}, NULL, error);
}

/* As an upsert, it takes half the time of an UPDATE for each row, or of one UPDATE FROM. */
static bool sqlite_update(Database *base, const Bulk *bulk, GError **error)
{
    g_autoptr(GString) columns = g_string_new(bulk->columns[0]);
    g_autoptr(GString) pairs = g_string_new(NULL);
    for (size_t i = 1; i < bulk->rows->width; i++) {
        g_string_append_printf(columns, ", %s", bulk->columns[i]);
        g_string_append_printf(pairs, "%s%s = excluded.%s", i > 1 ? ", " : "", bulk->columns[i], bulk->columns[i]);
    }
    g_autofree char *sql = g_strdup_printf(
        "INSERT OR ROLLBACK INTO %s (%s) SELECT * FROM {rows} WHERE true ON CONFLICT (%s) DO UPDATE SET %s",
        bulk->table, columns->str, bulk->columns[0], pairs->str);
    sqlite3 *handle = ((Sqlite *)base)->handle;
    sqlite3_set_last_insert_rowid(handle, 0);
    bool ok = true;
    for (size_t done = 0; ok && done < bulk->rows->count; done += MOST_UPSERTS) {
        Batch some = {bulk->rows->width, MIN(MOST_UPSERTS, bulk->rows->count - done),
                      .values = batch_row(bulk->rows, done)};
        ok = sqlite_run(base, &(Statement){.sql = sql, .rows = &some, .types = bulk->types}, NULL, error);
    }
    g_assert(!sqlite3_last_insert_rowid(handle));
    return ok;
}

static bool sqlite_remove(Database *base, const Bulk *bulk, GError **error)
{
    Sqlite *self = (Sqlite *)base;
    g_autofree char *pairs = bulk_pairs(bulk, 0, " AND ", "?", 1);
    g_autofree char *sql = g_strdup_printf("DELETE FROM %s WHERE %s", bulk->table, pairs);
    sqlite3_stmt *prepared = prepare(self, sql, error);
    bool ok = prepared != NULL;
    for (size_t i = 0; ok && i < bulk->rows->count; i++) {
        int status = sqlite_hub_bind(prepared, batch_row(bulk->rows, i), bulk->types, bulk->rows->width);
        ok = finish(self, prepared, status == SQLITE_OK ? sqlite3_step(prepared) : status, error);
    }
    return ok;
}

static Fit sqlite_fit(Type type, Value value)
{
    (void)type, (void)value;
    return FIT_EXACT;
}

static bool sqlite_begin(Database *base, bool writing, GError **error)
{
    return execute((Sqlite *)base, writing ? "BEGIN IMMEDIATE" : "BEGIN", error);
}

/* `PRAGMA synchronous` cannot change inside a transaction, so we sync the log as FULL would have. */
static bool sync_log(Sqlite *self, GError **error)
{
    sqlite3_file *log = NULL;
    sqlite3_file_control(self->handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    if (log && log->pMethods && log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK)
        return error_set(error, ERROR_HUB, "%s: could not be written to disk: %s", self->base.label, g_strerror(errno));
    return true;
}

/* A changed page that leaves the cache, and is changed again, makes the commit read and rewrite the log from there. */
static void sqlite_expect_scattered(Database *base)
{
    ((Sqlite *)base)->has_wide_cache = execute((Sqlite *)base, WIDE_CACHE, NULL);
}

static void narrow_cache(Sqlite *self)
{
    self->has_wide_cache = self->has_wide_cache && !execute(self, USUAL_CACHE, NULL);
}

static bool sqlite_commit(Database *base, bool durable, GError **error)
{
    Sqlite *self = (Sqlite *)base;
    if (base->in_transaction && !sqlite_script(base, "COMMIT", error))
        return false;
    narrow_cache(self);
    return !durable || self->scratch || sync_log(self, error);
}

static void sqlite_rollback(Database *base)
{
    execute((Sqlite *)base, "ROLLBACK", NULL);
    narrow_cache((Sqlite *)base);
}

/* secure_delete clears a deleted row, but not the copies that it left behind when pages were rebalanced. */
static bool sqlite_scrub(Database *base, GError **error)
{
    Sqlite *self = (Sqlite *)base;
    bool ok = execute(self, "VACUUM", error);
    checkpointer_wait(self->checkpointer);
    return ok &&
           (sqlite3_wal_checkpoint_v2(self->handle, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) == SQLITE_OK ||
            fail(self, error));
}

/* The change of mode does not always call the busy handler. */
static bool sqlite_claim(Database *base, GError **error)
{
    Sqlite *self = (Sqlite *)base;
    int64_t deadline_us = g_get_monotonic_time() + DATABASE_WAIT_MS * US_PER_MS;
    while (!execute(self, "PRAGMA journal_mode = WAL", NULL)) {
        if (sqlite3_errcode(self->handle) != SQLITE_BUSY || g_get_monotonic_time() > deadline_us)
            return fail(self, error);
        g_usleep(RETRY_MS * US_PER_MS);
    }
    return true;
}

static void sqlite_unlock(Database *base)
{
    Sqlite *self = (Sqlite *)base;
    if (self->lock_file >= 0)
        close(self->lock_file);
    self->lock_file = -1;
}

/* In a file of its own: closing any descriptor of the database would drop SQLite's locks on it. */
static bool sqlite_try_lock(Database *base, const char *const *names, bool *taken, GError **error)
{
    (void)names;
    Sqlite *self = (Sqlite *)base;
    *taken = true;
    if (self->scratch)
        return true;
    g_autofree char *path = g_strconcat(sqlite3_db_filename(self->handle, "main"), "-lock", NULL);
    self->lock_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
    if (self->lock_file >= 0 && flock(self->lock_file, LOCK_EX | LOCK_NB) == 0)
        return true;
    int cause = errno;
    sqlite_unlock(base);
    *taken = false;
    return cause == EWOULDBLOCK || error_set(error, ERROR_HUB, "could not lock \"%s\": %s", path, g_strerror(cause));
}

static void sqlite_close(Database *base)
{
    Sqlite *self = (Sqlite *)base;
    g_hash_table_unref(self->statements);
    g_hash_table_unref(self->rows_tables);
    g_clear_pointer(&self->checkpointer, checkpointer_free);
    sqlite3_close(self->handle);
    sqlite_unlock(base);
    g_free(base->label);
    g_free(self);
}

static Database *open_file(const char *path, bool read_only, GError **error)
{
    Sqlite *self = g_new0(Sqlite, 1);
    self->base = (Database){.type = &sqlite_type, .label = g_strdup_printf("the hub \"%s\"", path)};
    self->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    self->rows_tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->lock_file = -1;
    self->scratch = !*path;
    /* A reader opens for writing too, so that it removes the log files if it is the last to leave. */
    bool ok = sqlite3_open_v2(path, &self->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK ||
              fail(self, error);
    if (ok) {
        sqlite3_busy_timeout(self->handle, DATABASE_WAIT_MS);
        self->checkpointer = checkpointer_new(self->handle);
        rule_functions_add(self->handle);
        sqlite_hub_add_lending(self->handle, &self->current);
        sqlite3_db_config(self->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
        ok = execute(self, SETTINGS, error) && (!read_only || execute(self, "PRAGMA query_only = ON", error));
    }
    if (ok)
        return &self->base;
    sqlite_close(&self->base);
    return NULL;
}

Database *sqlite_hub_scratch(GError **error)
{
    return open_file("", false, error);
}

static bool check_place(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        error_set(error, ERROR_HUB, "the hub \"%s\" is a directory", path);
        return error_hint(error, "Set `hub:` to a file in it.");
    }
    if (!g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        error_set(error, ERROR_HUB, "the hub \"%s\": there is no directory \"%s\"", path, directory);
        return error_hint(error, "Mount or create it, or change `hub:` in the mapping.");
    }
    return true;
}

Database *sqlite_hub_open(const char *path, StoreMode mode, GError **error)
{
    /* To SQLite, a relative name might be a URI or ":memory:". */
    g_autofree char *file =
        g_path_is_absolute(path) || *path == '.' ? g_strdup(path) : g_build_filename(".", path, NULL);
    if (!check_place(file, error))
        return NULL;
    if (access(file, F_OK) != 0 && errno == ENOENT) {
        if (mode != STORE_WRITE)
            return sqlite_hub_scratch(error);
        int made = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
        if (made < 0) {
            error_set(error, ERROR_HUB, "could not create the hub \"%s\": %s", path, g_strerror(errno));
            return NULL;
        }
        close(made);
    }
    return open_file(file, mode == STORE_READ, error);
}

static const DatabaseType sqlite_type = {
    .engine = ENGINE_SQLITE,
    /* A key has no declared type, so that 12 is stored as a number and 007 stays text. */
    .column_types = {[TYPE_TEXT] = "text",
                     [TYPE_INTEGER] = "integer",
                     [TYPE_DECIMAL] = "numeric",
                     [TYPE_FLOAT] = "real",
                     [TYPE_BOOLEAN] = "boolean",
                     [TYPE_DATE] = "text",
                     [TYPE_TIME] = "text",
                     [TYPE_TIMESTAMP] = "text",
                     [TYPE_DATETIME] = "text",
                     [TYPE_BYTES] = "blob",
                     [TYPE_UUID] = "text",
                     [TYPE_JSON] = "text",
                     [TYPE_REF] = "integer",
                     [TYPE_CODE] = "text",
                     [TYPE_ANY] = ""},
    .serial = "integer PRIMARY KEY AUTOINCREMENT",
    .compact = "WITHOUT ROWID",
    .roomy = "",
    .rough_types = 1U << TYPE_DECIMAL | 1U << TYPE_FLOAT,
    .in_place = true,
    .indexes_hold_ids = true,
    .census_sql = "SELECT count(*) FILTER (WHERE name = 'navette_hub'), count(*) FROM sqlite_schema",
    .exists_sql = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?",
    .founding_sql = "",
    .tuning_sql = "",
    .catalog_lock_sql = "",
    .close = sqlite_close,
    .claim = sqlite_claim,
    .try_lock = sqlite_try_lock,
    .unlock = sqlite_unlock,
    .begin = sqlite_begin,
    .expect_scattered = sqlite_expect_scattered,
    .commit = sqlite_commit,
    .rollback = sqlite_rollback,
    .scrub = sqlite_scrub,
    .script = sqlite_script,
    .run = sqlite_run,
    .insert = sqlite_insert,
    .update = sqlite_update,
    .remove = sqlite_remove,
    .fit = sqlite_fit,
};
