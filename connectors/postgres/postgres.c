/* The PostgreSQL connector's tables of functions, and its transactions. */
#include "connectors/postgres/postgres.h"

#include "connectors/postgres/rows.h"
#include "connectors/sql/bulk.h"
#include "connectors/sql/deletes.h"
#include "hub/base/error.h"

/* A parameter with no type takes the column's, short of its domain, whose checks would fail the whole query. */
static const char *cast_type(G_GNUC_UNUSED const Column *column)
{
    return NULL;
}

const Dialect pg_dialect = {PG_WORDS, .numbered_placeholders = true, .cast_type = cast_type};

static bool query(SqlConnector *sql, const char *text, const Value *parameters, size_t count, Batch *out,
                  int64_t *matched, GError **error)
{
    Postgres *self = (Postgres *)sql;
    const Batch *known = pg_known_answer(self, text, parameters, count);
    if (known) {
        batch_append(out, known->values);
        return true;
    }
    if (!pg_queue(self, &(Call){.sql = text, .values = parameters, .count = count, .out = out}, error))
        return false;
    /* These take as long as the table is large. */
    self->patient = g_str_has_prefix(text, "CREATE INDEX") || g_str_has_prefix(text, "ALTER TABLE");
    g_autoptr(PGresult) result = pg_answer(self, error);
    if (!result)
        return false;
    if (matched)
        *matched = g_ascii_strtoll(PQcmdTuples(result), NULL, 10);
    return true;
}

static bool queue(SqlConnector *sql, const char *text, const Value *parameters, size_t count, Batch *out,
                  GError **error)
{
    return pg_queue((Postgres *)sql, &(Call){.sql = text, .values = parameters, .count = count, .out = out}, error);
}

static bool insist(SqlConnector *sql, const char *text, Value parameter, GError *complaint, GError **error)
{
    Postgres *self = (Postgres *)sql;
    g_autofree char *counted = g_strconcat(text, " RETURNING 1", NULL);
    bool ok = queue(sql, counted, &parameter, 1, self->insisted, error);
    g_clear_error(&self->complaint);
    self->complaint = complaint;
    self->n_insisted++;
    return ok;
}

static bool control(SqlConnector *sql, const char *text, GError **error)
{
    Postgres *self = (Postgres *)sql;
    if (g_str_has_prefix(text, pg_dialect.rollback_to)) { /* It undoes settings and locks too. */
        self->mode = MODE_UNKNOWN;
        self->behaviour.fresh = false;
    }
    return pg_queue_lazily(self, text, error);
}

/* The server would refuse the whole array for one such value, and finding it would take a round trip for each try. */
static const char *vet(SqlConnector *sql, const Column *column, Value value)
{
    const char *charset = ((Postgres *)sql)->charset, *fault = pg_vet(sql, column, value);
    if (fault || !charset || column->type == TYPE_BYTES || g_str_is_ascii(value.data))
        return fault;
    g_autoptr(GError) failure = NULL;
    g_free(g_convert(value.data, (gssize)value.size, charset, "UTF-8", NULL, NULL, &failure));
    return g_error_matches(failure, G_CONVERT_ERROR, G_CONVERT_ERROR_ILLEGAL_SEQUENCE)
               ? "has a character that the database's encoding lacks"
               : NULL;
}

static const Driver driver = {
    .query = query,
    .queue = queue,
    .insist = insist,
    .control = control,
    .has_table = pg_has_table,
    .apply = pg_apply,
    .apply_all = pg_apply_all,
    .apply_each = pg_apply_each,
    .screen = pg_screen,
    .read_back = pg_read_back,
    .vet = vet,
};

static void close_connection(Connector *connector)
{
    Postgres *self = (Postgres *)connector;
    PQfinish(self->connection);
    sql_bulk_forget(&self->sql);
    g_ptr_array_unref(self->queued);
    g_ptr_array_unref(self->after_copy);
    g_clear_error(&self->complaint);
    batch_free(self->insisted);
    g_hash_table_unref(self->described);
    g_hash_table_unref(self->answers);
    g_free(self->charset);
    g_free(self->name);
    g_free(self->settings);
    g_free(self->server_zone);
    g_free(self->local_zone);
    g_free(self);
}

static Connector *open_connection(const System *system, GError **error)
{
    Postgres *self = g_new0(Postgres, 1);
    self->sql = (SqlConnector){
        .base = {.type = &postgres_connector, .system = system}, .dialect = &pg_dialect, .driver = &driver};
    self->queued = g_ptr_array_new();
    self->after_copy = g_ptr_array_new_with_free_func(g_free);
    self->insisted = batch_new(1);
    self->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)batch_free);
    self->described = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)table_free);
    g_autoptr(Connector) connector = &self->sql.base;
    return pg_connect(self, error) ? g_steal_pointer(&connector) : NULL;
}

static bool describe_ahead(Connector *connector, const char *const *names, GError **error)
{
    Postgres *self = (Postgres *)connector;
    g_hash_table_remove_all(self->described);
    size_t count = g_strv_length((char **)names);
    g_autofree Table **tables = g_new0(Table *, count);
    g_autoptr(GError) failure = NULL;
    /* One forbidden schema fails the question. `describe` then meets that for its own table alone. */
    if (count && !pg_describe_many(connector, names, count, tables, &failure) && error_is(failure, ERROR_SYSTEM)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    for (size_t i = 0; i < count; i++)
        if (tables[i])
            g_hash_table_insert(self->described, g_strdup(names[i]), tables[i]);
    return true;
}

static Table *describe(Connector *connector, const char *name, GError **error)
{
    g_autofree void *key = NULL;
    void *table = NULL;
    g_hash_table_steal_extended(((Postgres *)connector)->described, name, &key, &table);
    return table ? table : pg_describe(connector, name, error);
}

static bool server_zone(Connector *connector, char **zone, G_GNUC_UNUSED GError **error)
{
    *zone = g_strdup(((Postgres *)connector)->server_zone);
    return true;
}

static bool begin(Connector *connector, BeginMode mode, GError **error)
{
    Postgres *self = (Postgres *)connector;
    if (self->in_transaction)
        return error_set(error, ERROR_SYSTEM, "a transaction is already open");
    self->in_transaction = true;
    self->sql.depth = 0;
    self->reads_only = mode == BEGIN_SNAPSHOT;
    self->mode = MODE_PLAIN;
    bool writes = mode == BEGIN_WRITE;
    /* A deferred constraint would otherwise fail the commit, and with it every row. */
    return pg_queue_plain(self,
                          writes ? "BEGIN ISOLATION LEVEL READ COMMITTED"
                                 : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
                          error) &&
           pg_queue_plain(self, self->settings, error) &&
           (!writes || pg_queue_plain(self, "SET CONSTRAINTS ALL IMMEDIATE", error));
}

static void forget_transaction(Postgres *self)
{
    self->in_transaction = false;
    self->transaction++;
    self->loose_scans = self->n_insisted = 0;
    batch_clear(self->insisted);
    g_hash_table_remove_all(self->answers);
    self->behaviour.fresh = false;
    sql_bulk_forget(&self->sql);
}

/* It does not wait for the answer. */
static void rollback(Connector *connector)
{
    Postgres *self = (Postgres *)connector;
    if (!self->in_transaction)
        return;
    forget_transaction(self);
    pg_end_hope(self, NULL);
    if (self->lost)
        return;
    /* A queued statement that fails would have the server skip the ROLLBACK. */
    pg_send_unheeded(self);
    if (pg_queue_plain(self, "ROLLBACK", NULL))
        pg_send_unheeded(self);
}

static bool commit(Connector *connector, GError **error)
{
    Postgres *self = (Postgres *)connector;
    if (self->in_transaction && self->reads_only) { /* There is nothing to keep, so nothing to wait for. */
        rollback(connector);
        return true;
    }
    if (!sql_bulk_is_over(&self->sql, error) || !pg_queue_plain(self, "COMMIT", error))
        return false;
    g_autoptr(PGresult) result = pg_answer(self, error);
    if (!result)
        return false;
    forget_transaction(self);
    return g_str_equal(PQcmdStatus(result), "COMMIT") ||
           error_set(error, ERROR_TABLE, "the transaction had failed, so nothing of it was kept");
}

const ConnectorType postgres_connector = {
    .schemes = (const char *const[]){"postgresql://", "postgres://", NULL},
    .hopes = true,
    .open = open_connection,
    .close = close_connection,
    .describe = describe,
    .describe_ahead = describe_ahead,
    .detail = pg_detail,
    .read_rules = pg_read_rules,
    .vet = sql_vet,
    .try_check = sql_try_check,
    .try_index = sql_try_index,
    .list_tables = pg_list_tables,
    .may_create_tables = pg_may_create_tables,
    .server_zone = server_zone,
    .horizon = pg_horizon,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .savepoint = sql_savepoint,
    .release = sql_release,
    .read_ahead = pg_read_ahead,
    .scan = pg_scan,
    .scan_next = pg_scan_next,
    .scan_close = pg_scan_close,
    .fetch = pg_fetch,
    .digest = sql_digest,
    .deleted_keys = sql_deleted_keys,
    .write = sql_write,
    .receipts_read = sql_receipts_read,
    .receipt_advance = sql_receipt_advance,
    .bulk_begin = pg_bulk_begin,
    .bulk_end = sql_bulk_end,
    .preparation = pg_preparation,
    .execute = sql_execute,
    .prune_deletes = sql_prune_deletes,
};
