/* The hub in the schema `navette` of a PostgreSQL database. It needs a session of its own, for its advisory locks. */
#include <inttypes.h>

#include "hub/base/error.h"
#include "hub/model/pg_binary.h"
#include "hub/model/pg_url.h"
#include "hub/store/postgres_values.h"

enum { COPY_CHUNK = 64 * 1024 };
enum { MANY_ROWS = 256 }; /* Enough to pay for one more round trip. */

/* The first half of our advisory locks' keys. A cycle on the whole hub takes LOCK_HUB alone; one on some entities
 * shares it, and takes LOCK_ENTITY with a hash of each name. */
#define LOCK_HUB "1851881061"
#define LOCK_ENTITY "1851881062"
#define LOCK_CATALOG "1851881063"

/* The keepalives free the locks of a machine that vanished. The last two timeouts came with versions 14 and 17. */
static const char SETTINGS[] =
    "SET search_path = navette; SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET bytea_output = hex;"
    "SET extra_float_digits = 3; SET standard_conforming_strings = on; SET client_min_messages = error; SET jit = off;"
    "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET tcp_keepalives_idle = 60;"
    "SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6; SET work_mem = '16MB';"
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';"
    "SELECT set_config(name, '0', false) FROM unnest('{idle_session_timeout,transaction_timeout}'::text[]) AS name "
    "WHERE current_setting(name, true) IS NOT NULL";

/* Tables fill and empty within a cycle, long before their statistics follow. One that was analysed during an import, or
 * after one that failed, even seems to have next to no rows on any page. */
#define PLANNER(others, hashes, loops)                                                                                 \
    "SET LOCAL enable_seqscan = " others "; SET LOCAL enable_mergejoin = " others                                      \
    "; SET LOCAL enable_bitmapscan = " others "; SET LOCAL enable_sort = " others                                      \
    "; SET LOCAL enable_material = " others "; SET LOCAL enable_hashjoin = " hashes                                    \
    "; SET LOCAL enable_nestloop = " loops
#define PLANNER_BY_INDEX PLANNER("off", "off", "on")

/* PLANNER_HASHED joins rows to a range of an index. */
typedef enum { PLANNER_UNKNOWN, PLANNER_FREE, PLANNER_INDEXED, PLANNER_HASHED } Planner;

typedef struct {
    Database base;
    PGconn *connection;
    Planner planner;
    bool unsynced; /* A commit may not be on disk yet. */
} Postgres;

static const DatabaseType postgres_type;

/* Only the primary message: the detail may quote a record's values. */
static bool fail(Postgres *self, const PGresult *result, GError **error)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    error_set(error, ERROR_HUB, "%s: %s", self->base.label, message ? message : PQerrorMessage(self->connection));
    if (g_strcmp0(PQresultErrorField(result, PG_DIAG_SQLSTATE), "42501") == 0)
        error_hint(error, "The hub's user must own the schema \"navette\", or be allowed to create it.");
    return false;
}

/* Frees `result`. */
static bool take(Postgres *self, PGresult *result, Batch *out, GError **error)
{
    ExecStatusType status = PQresultStatus(result);
    bool ok =
        status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_IN || fail(self, result, error);
    if (out && status == PGRES_TUPLES_OK)
        postgres_hub_read(result, out);
    PQclear(result);
    return ok;
}

/* Waits for the statement that was sent last, if it is still under way. A write of a batch is not waited for until the
 * next call, which fails if it did; so the server works on it while we get the next one ready. */
static bool finish(Postgres *self, Batch *out, GError **error)
{
    bool ok = true;
    for (PGresult *result; (result = PQgetResult(self->connection));)
        ok = take(self, result, out, ok ? error : NULL) && ok;
    return ok;
}

static bool execute(Postgres *self, const char *sql, GError **error)
{
    return finish(self, NULL, error) && take(self, PQexec(self->connection, sql), NULL, error);
}

static bool postgres_script(Database *base, const char *sql, GError **error)
{
    g_autofree char *expanded = statement_expand(base->type, sql, NULL, NULL, NULL);
    ((Postgres *)base)->planner = PLANNER_UNKNOWN; /* It may go back to a savepoint. */
    return !*sql || execute((Postgres *)base, expanded, error);
}

static bool set_planner(Postgres *self, Planner wanted, GError **error)
{
    static const char *const settings[] = {[PLANNER_FREE] = PLANNER("on", "on", "on"),
                                           [PLANNER_INDEXED] = PLANNER_BY_INDEX,
                                           [PLANNER_HASHED] = PLANNER("off", "on", "off")};
    if (self->planner == wanted || !self->base.in_transaction)
        return true;
    self->planner = wanted;
    return execute(self, settings[wanted], error);
}

static const char *cast_of(Type type)
{
    return postgres_type.column_types[type == TYPE_ANY ? TYPE_TEXT : type];
}

static void append_parameter(GString *text, size_t index, const Type *types)
{
    g_string_append_printf(text, "($%zu::%s)", index + 1, cast_of(types[index]));
}

/* `sent_as` has the type of each array. */
static char *rows_table(const Statement *statement, const Type *sent_as)
{
    size_t width = statement->rows->width;
    GString *text = g_string_new("(SELECT ");
    for (size_t i = 0; i < width; i++)
        g_string_append_printf(text, "c%zu::%s, ", i, cast_of(statement->types[statement->n_parameters + i]));
    g_string_append(text, "n - 1 AS n FROM unnest(");
    for (size_t i = 0; i < width; i++)
        g_string_append_printf(text, "%s$%zu::%s[]", i ? ", " : "", statement->n_parameters + i + 1,
                               cast_of(sent_as[i]));
    g_string_append(text, ") WITH ORDINALITY u (");
    for (size_t i = 0; i < width; i++)
        g_string_append_printf(text, "c%zu, ", i);
    g_string_append(text, "n)) r");
    return g_string_free(text, FALSE);
}

static bool start(Postgres *self, const Statement *statement, Planner planner, GError **error)
{
    size_t n_plain = statement->n_parameters, count = n_plain + (statement->rows ? statement->rows->width : 0);
    g_autoptr(Arena) arena = arena_new();
    Oid *oids = arena_array(arena, Oid, count); /* An array's comes from its cast. */
    const char **values = arena_array(arena, const char *, count);
    int *sizes = arena_array(arena, int, count);
    int *formats = arena_array(arena, int, count);
    Type *sent_as = arena_array(arena, Type, count);
    for (size_t i = 0; i < count; i++) {
        Type type = statement->types[i];
        Value value = i < n_plain ? postgres_hub_wire_value(arena, type, statement->parameters[i])
                                  : postgres_hub_array(arena, statement->rows, i - n_plain, type, &sent_as[i]);
        oids[i] = i < n_plain ? postgres_hub_wire_type(type) : InvalidOid;
        values[i] = value.data;
        sizes[i] = (int)value.size;
        formats[i] = 1;
    }
    g_autofree char *rows = statement->rows ? rows_table(statement, sent_as + n_plain) : NULL;
    g_autofree char *sql =
        statement_expand(self->base.type, statement->sql, rows, n_plain ? append_parameter : NULL, statement->types);
    return finish(self, NULL, error) && set_planner(self, planner, error) &&
           (PQsendQueryParams(self->connection, sql, (int)count, oids, values, sizes, formats, 0) ||
            fail(self, NULL, error));
}

static bool postgres_run(Database *base, const Statement *statement, Batch *out, GError **error)
{
    Postgres *self = (Postgres *)base;
    return start(self, statement, statement->planned ? PLANNER_FREE : PLANNER_INDEXED, error) &&
           finish(self, out, error);
}

static bool postgres_insert(Database *base, const char *table, const char *columns, const Type *types,
                            const Batch *rows, GError **error)
{
    Postgres *self = (Postgres *)base;
    g_autoptr(GString) data = g_string_new(NULL);
    bool is_binary = false;
    if (rows->count >= MANY_ROWS) { /* The binary format must have the columns' very types. */
        g_autofree char *sample = g_strdup_printf("SELECT %s FROM %s LIMIT 0", columns, table);
        if (!finish(self, NULL, error))
            return false;
        PGresult *result = PQexec(self->connection, sample);
        is_binary = PQresultStatus(result) == PGRES_TUPLES_OK && postgres_hub_copy_binary(data, rows, types, result);
        if (!take(self, result, NULL, error))
            return false;
    }
    if (!is_binary)
        postgres_hub_copy_text(g_string_truncate(data, 0), rows, types);
    g_autofree char *sql = g_strdup_printf("COPY %s (%s) FROM STDIN%s", table, columns, is_binary ? " BINARY" : "");
    if (!execute(self, sql, error))
        return false;
    bool sent = true;
    for (size_t done = 0; sent && done < data->len; done += COPY_CHUNK)
        sent = PQputCopyData(self->connection, data->str + done, (int)MIN(COPY_CHUNK, data->len - done)) == 1;
    return PQputCopyEnd(self->connection, sent ? NULL : "the rows could not be sent") == 1 || fail(self, NULL, error);
}

static bool start_bulk(Database *base, const char *sql, const Bulk *bulk, Planner planner, GError **error)
{
    return start((Postgres *)base, &(Statement){.sql = sql, .rows = bulk->rows, .types = bulk->types}, planner, error);
}

/* The condition that spans the rows, if they are many and lie so close that one walk along the index costs less than a
 * search for each. Else NULL. */
static char *dense_range(const Bulk *bulk)
{
    enum { MOST_SPREAD = 4 };
    const Batch *rows = bulk->rows;
    if (bulk->types[0] != TYPE_INTEGER || rows->count < MANY_ROWS)
        return NULL;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < rows->count; i++) {
        int64_t id = value_to_int(batch_row(rows, i)[0]);
        least = MIN(least, id);
        most = MAX(most, id);
    }
    return (uint64_t)most - (uint64_t)least > MOST_SPREAD * rows->count
               ? NULL
               : g_strdup_printf("t.%s BETWEEN %" PRId64 " AND %" PRId64, bulk->columns[0], least, most);
}

/* With `=`, the planner may walk the whole index of a table that it believes to be small, and the rows for each entry.
 */
static bool postgres_update(Database *base, const Bulk *bulk, GError **error)
{
    g_autofree char *pairs = bulk_pairs(bulk, 1, ", ", "r.c", 0);
    g_autofree char *range = dense_range(bulk);
    g_autofree char *sql =
        g_strdup_printf("UPDATE %s t SET %s FROM {rows} WHERE t.%s = %s%s", bulk->table, pairs, bulk->columns[0],
                        range ? "r.c0 AND " : "ANY (ARRAY[r.c0])", range ? range : "");
    return start_bulk(base, sql, bulk, range ? PLANNER_HASHED : PLANNER_INDEXED, error);
}

/* A plain join would scan the rows once per row of a table that the planner believes to be empty. */
static bool postgres_remove(Database *base, const Bulk *bulk, GError **error)
{
    g_autofree char *pairs = bulk_pairs(bulk, 0, " AND ", "r.c", 0);
    g_autofree char *sql = g_strdup_printf("DELETE FROM %s WHERE ctid = ANY (ARRAY(SELECT t.ctid FROM {rows}, "
                                           "LATERAL (SELECT ctid FROM %s WHERE %s OFFSET 0) t))",
                                           bulk->table, bulk->table, pairs);
    return start_bulk(base, sql, bulk, PLANNER_INDEXED, error);
}

static bool postgres_begin(Database *base, bool writing, GError **error)
{
    ((Postgres *)base)->planner = PLANNER_INDEXED;
    return execute((Postgres *)base,
                   writing ? "BEGIN ISOLATION LEVEL READ COMMITTED; " PLANNER_BY_INDEX
                           : "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; " PLANNER_BY_INDEX,
                   error);
}

static bool postgres_commit(Database *base, bool durable, GError **error)
{
    /* Only a transaction that wrote waits for the log, and so for the commits before it. */
    static const char flush[] = "UPDATE navette_hub SET format = format; COMMIT";
    Postgres *self = (Postgres *)base;
    if (!finish(self, NULL, error))
        return false;
    if (PQtransactionStatus(self->connection) == PQTRANS_INERROR)
        return error_set(error, ERROR_HUB, "%s: the transaction was undone by an earlier error", base->label);
    bool must_flush = durable && self->unsynced;
    if (!base->in_transaction && !must_flush)
        return true;
    if (!execute(self, must_flush ? flush : durable ? "COMMIT" : "SET LOCAL synchronous_commit = off; COMMIT", error))
        return false;
    self->unsynced = !durable;
    return true;
}

static void postgres_rollback(Database *base)
{
    Postgres *self = (Postgres *)base;
    finish(self, NULL, NULL);
    execute(self, "ROLLBACK", NULL);
}

/* The server's own vacuum, log and backups decide when old rows leave its disks. */
static bool postgres_scrub(Database *base, GError **error)
{
    (void)base, (void)error;
    return true;
}

static bool postgres_claim(Database *base, GError **error)
{
    /* The default method is far slower over a large value. */
    static const char compression[] = "SELECT set_config(name, 'lz4', false) FROM pg_settings "
                                      "WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)";
    const char *encoding = PQparameterStatus(((Postgres *)base)->connection, "server_encoding");
    if (g_strcmp0(encoding, "UTF8") == 0 || g_strcmp0(encoding, "SQL_ASCII") == 0)
        return execute((Postgres *)base, compression, error);
    error_set(error, ERROR_HUB, "%s has the encoding %s, which cannot hold every text", base->label, encoding);
    return error_hint(error, "Give the hub a database created with ENCODING 'UTF8'.");
}

static void postgres_unlock(Database *base)
{
    execute((Postgres *)base, "SELECT pg_advisory_unlock_all()", NULL);
}

static bool postgres_try_lock(Database *base, const char *const *names, bool *taken, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT pg_try_advisory_lock%s(" LOCK_HUB ", 0)", names ? "_shared" : "");
    for (; names && *names; names++)
        g_string_append_printf(sql, " AND pg_try_advisory_lock(" LOCK_ENTITY ", %d)",
                               (int)(value_hash(value_of(*names), 0) & INT32_MAX));
    g_autoptr(Batch) answer = batch_new(1);
    if (!postgres_run(base, &(Statement){.sql = sql->str}, answer, error))
        return false;
    *taken = answer->values[0].data[0] == 't';
    if (!*taken)
        postgres_unlock(base);
    return true;
}

static void postgres_close(Database *base)
{
    PQfinish(((Postgres *)base)->connection);
    g_free(base->label);
    g_free(base);
}

static void ignore_notice(void *data, const char *message)
{
    (void)data, (void)message;
}

/* A pooler gives its clients process ids of its own making. */
static bool set_up(Postgres *self, bool waits_for_locks, GError **error)
{
    g_autofree char *sql =
        g_strconcat(SETTINGS, waits_for_locks ? "" : "; SET lock_timeout = 200", "; SELECT pg_backend_pid()", NULL);
    g_autoptr(Batch) pid = batch_new(1);
    if (!take(self, PQexec(self->connection, sql), pid, error))
        return false;
    self->base.is_pooled = value_to_int(pid->values[0]) != PQbackendPID(self->connection);
    return true;
}

Database *postgres_hub_open(const char *url, bool waits_for_locks, GError **error)
{
    if (!pg_url_vet(url, ERROR_USAGE, "the hub's URL", error))
        return NULL;
    /* The URL overrides what comes before it. The connector knows our sessions by their name. */
    const char *const keywords[] = {"connect_timeout", "keepalives_idle",  "keepalives_interval", "tcp_user_timeout",
                                    "dbname",          "application_name", "client_encoding",     NULL};
    const char *const values[] = {"30", "60", "10", "120000", url, "navette hub", "UTF8", NULL};
    Postgres *self = g_new0(Postgres, 1);
    self->connection = PQconnectdbParams(keywords, values, 1);
    self->base = (Database){.type = &postgres_type, .label = g_strdup_printf("the hub \"%s\"", PQdb(self->connection))};
    PQsetNoticeProcessor(self->connection, ignore_notice, NULL);
    if (PQstatus(self->connection) != CONNECTION_OK)
        error_set(error, ERROR_HUB, "could not connect to %s: %s", self->base.label, PQerrorMessage(self->connection));
    else if (set_up(self, waits_for_locks, error))
        return &self->base;
    postgres_close(&self->base);
    return NULL;
}

static const DatabaseType postgres_type = {
    .engine = ENGINE_POSTGRES,
    /* JSON is text: json has no equality, and jsonb respells. */
    .column_types = {"text", "bigint", "numeric", "double precision", "boolean", "date", "time", "timestamptz",
                     "timestamp", "bytea", "uuid", "text", "bigint", "text", [TYPE_ANY] = "text COLLATE \"C\""},
    .serial = "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    .compact = "",
    /* With room on its page for a second copy of each row, an update leaves the indexes alone. */
    .roomy = "WITH (fillfactor = 45)",
    .rough_types = 1U << TYPE_FLOAT,
    .sends_whole = true,
    .has_arrays = true,
    .census_sql = "SELECT count(to_regclass('navette.navette_hub')), 0",
    .exists_sql = "SELECT 1 WHERE to_regclass('navette.' || quote_ident(?)) IS NOT NULL",
    /* IF NOT EXISTS would need the right to create a schema even where one was made for us. */
    .founding_sql = "DO $$ BEGIN IF to_regnamespace('navette') IS NULL THEN CREATE SCHEMA navette; END IF; END $$",
    /* A system waits, with its rows locked, while a pending batch is stored. It is too short-lived to compress. */
    .tuning_sql = "ALTER TABLE navette_note ALTER value SET STORAGE EXTERNAL",
    .catalog_lock_sql = "SELECT pg_advisory_xact_lock(" LOCK_CATALOG ", 0)",
    .close = postgres_close,
    .claim = postgres_claim,
    .try_lock = postgres_try_lock,
    .unlock = postgres_unlock,
    .begin = postgres_begin,
    .commit = postgres_commit,
    .rollback = postgres_rollback,
    .scrub = postgres_scrub,
    .script = postgres_script,
    .run = postgres_run,
    .insert = postgres_insert,
    .update = postgres_update,
    .remove = postgres_remove,
    .fit = postgres_hub_fit,
};
