/* Opens a connection, picks its dialect, and sends each call to the dialect's own function or to the common one. */
#include "connectors/odbc/odbc.h"

#include "connectors/odbc/catalog.h"
#include "connectors/odbc/lookout.h"
#include "connectors/odbc/probe.h"
#include "connectors/odbc/read.h"
#include "connectors/odbc/values.h"
#include "connectors/odbc/versions.h"
#include "connectors/odbc/write.h"
#include "connectors/sql/bulk.h"
#include "connectors/sql/catalog.h"
#include "connectors/sql/deletes.h"
#include "connectors/sql/floors.h"
#include "hub/base/error.h"

enum { PACKET_HEADROOM = 4096, SQL_BYTES_PER_PARAMETER = 256 };

static const OdbcDialect *const dialects[] = {&mariadb_dialect,   &mysql_dialect,  &postgresql_dialect,
                                              &sqlserver_dialect, &oracle_dialect, &standard_dialect};

static const ConnectorType *own(const Connector *connector)
{
    return &((const Odbc *)connector)->dialect.own;
}

static bool has_table(SqlConnector *base, const char *name, bool *found, GError **error)
{
    const OdbcDialect *dialect = &((Odbc *)base)->dialect;
    return (dialect->has_table ? dialect->has_table : catalog_has_table)(base, name, found, error);
}

static const Driver driver = {.query = odbc_query,
                              .control = odbc_control,
                              .has_table = has_table,
                              .apply = odbc_apply,
                              .apply_each = odbc_apply_each,
                              .screen = odbc_screen,
                              .read_back = odbc_read_back,
                              .vet = values_vet};

static void odbc_close(Connector *connector)
{
    Odbc *self = (Odbc *)connector;
    lookout_evict(self);
    sql_bulk_forget(&self->sql);
    blocks_free(self->blocks);
    link_close(self->link);
    g_hash_table_unref(self->facts);
    g_hash_table_unref(self->answers);
    arena_free(self->arena);
    g_free(self->versions);
    g_free(self);
}

/* The first value of a dialect's query; null if it has no such query. */
static bool ask_value(Odbc *self, const char *sql, Value *out, GError **error)
{
    const Batch *rows = sql ? odbc_rows(self, sql, NULL, 0, error) : NULL;
    *out = rows && rows->count ? rows->values[0] : VALUE_NULL;
    return rows || !sql;
}

static bool learn_packet_size(Odbc *self, GError **error)
{
    Value answer;
    if (!ask_value(self, self->dialect.packet_query, &answer, error))
        return false;
    self->packet_bytes =
        answer.data ? (size_t)MAX(value_to_int(answer), 2 * PACKET_HEADROOM) - PACKET_HEADROOM : G_MAXINT;
    self->dialect.most_parameters = MIN(self->dialect.most_parameters, self->packet_bytes / SQL_BYTES_PER_PARAMETER);
    return true;
}

static bool adopt_dialect(Odbc *self, const OdbcDialect *dialect, GError **error)
{
    const Product *product = link_product(self->link);
    for (size_t i = 0; !dialect; i++)
        if (g_pattern_match_simple(dialects[i]->engine, product->name))
            dialect = dialects[i];
    self->dialect = *dialect;
    Dialect *sql = &self->dialect.sql;
    if (!sql->quote_open)
        sql->quote_open = sql->quote_close = g_ascii_isgraph(product->quote[0]) ? product->quote[0] : '"';
    if (sql->lock_clause)
        sql->lock_clause = odbc_with_timeout(self, self->arena, sql->lock_clause);

    self->blocks = blocks_new(self->link, dialect->block);
    /* On its own, as a block would put the SQL mode back when it ends. */
    if (dialect->set_up && !odbc_rows(self, odbc_with_timeout(self, self->arena, dialect->set_up), NULL, 0, error))
        return false;
    if (!odbc_run_all(self, dialect->on_connect, error))
        return false;
    odbc_foresee(self, dialect->packet_query, NULL, 0);
    odbc_foresee(self, dialect->session_query, NULL, 0);
    odbc_foresee(self, dialect->schema_query, NULL, 0);
    blocks_send(self->blocks);
    Value answer;
    if (!learn_packet_size(self, error) || !lookout_post(self, error) ||
        !ask_value(self, dialect->identity_query, &answer, error))
        return false;
    self->identity = value_copy(self->arena, answer).data;
    if (!ask_value(self, dialect->schema_query, &answer, error))
        return false;
    self->schema = value_copy(self->arena, answer);
    if (!dialect->schema_query || answer.data)
        return true;
    error_set(error, ERROR_SYSTEM, "the connection has no current database");
    return error_hint(error, "Add Database=NAME to the url of \"%s\", or to its data source.",
                      self->sql.base.system->name);
}

Connector *odbc_open_as(const System *system, const OdbcDialect *dialect, GError **error)
{
    Link *link = link_open(system, error);
    if (!link)
        return NULL;
    Odbc *self = g_new(Odbc, 1);
    *self = (Odbc){
        .sql = {.base = {.type = &odbc_connector, .system = system}, .dialect = &self->dialect.sql, .driver = &driver},
        .link = link,
        .arena = arena_new(),
        .answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)batch_free),
        .facts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    if (adopt_dialect(self, dialect, error))
        return &self->sql.base;
    if (error && *error)
        (*error)->code = ERROR_SYSTEM;
    g_prefix_error(error, "could not set up the connection to \"%s\": ", system->name);
    odbc_close(&self->sql.base);
    return NULL;
}

static Connector *odbc_open(const System *system, GError **error)
{
    return odbc_open_as(system, NULL, error);
}

static Table *describe(Connector *connector, const char *name, GError **error)
{
    Odbc *self = (Odbc *)connector;
    g_autoptr(Table) table =
        (own(connector)->describe ? own(connector)->describe : catalog_describe)(connector, name, error);
    if (!table || (self->dialect.needs_probe && !probe_table(self, table, error)))
        return NULL;
    if (!table->identity)
        table->identity = self->identity ? arena_printf(table->arena, "%s %s", self->identity, table->name)
                                         : sql_identity_in_file(table, link_product(self->link)->database);
    return g_steal_pointer(&table);
}

static bool describe_ahead(Connector *connector, const char *const *tables, GError **error)
{
    return !own(connector)->describe_ahead || own(connector)->describe_ahead(connector, tables, error);
}

static bool read_ahead(Connector *connector, const Intent *intents, size_t count, GError **error)
{
    return !own(connector)->read_ahead || own(connector)->read_ahead(connector, intents, count, error);
}

static bool detail(Connector *connector, Table *table, GError **error)
{
    return table->detailed ||
           (own(connector)->detail ? own(connector)->detail : catalog_detail)(connector, table, error);
}

static bool read_rules(Connector *connector, Table *table, GError **error)
{
    if (own(connector)->read_rules)
        return own(connector)->read_rules(connector, table, error);
    table->guards = arena_array(table->arena, Guard, 1);
    table->guards[table->n_guards++].name = "any trigger, check constraint or collation";
    return true;
}

static GStrv list_tables(Connector *connector, GError **error)
{
    return (own(connector)->list_tables ? own(connector)->list_tables : catalog_list_tables)(connector, error);
}

static bool may_create_tables(Connector *connector, bool *may, GError **error)
{
    Odbc *self = (Odbc *)connector;
    if (own(connector)->may_create_tables)
        return own(connector)->may_create_tables(connector, may, error);
    Value answer;
    bool ok = ask_value(self, self->dialect.create_query, &answer, error);
    *may = answer.data || !self->dialect.create_query;
    return ok;
}

static bool server_zone(Connector *connector, char **zone, GError **error)
{
    Odbc *self = (Odbc *)connector;
    if (own(connector)->server_zone)
        return own(connector)->server_zone(connector, zone, error);
    Value name;
    bool ok = ask_value(self, self->dialect.zone_query, &name, error);
    *zone = g_strdup(name.data);
    return ok;
}

static bool note_version(Odbc *self, char **memory, int64_t clock_us, GError **error)
{
    Value version;
    if (!ask_value(self, self->dialect.version_query, &version, error))
        return false;
    if (version.data) {
        g_free(self->versions);
        self->versions = versions_note(*memory, clock_us, version.data);
        g_free(*memory);
        *memory = g_strdup(self->versions);
    }
    return true;
}

static bool horizon(Connector *connector, char **memory, Horizon *out, GError **error)
{
    Odbc *self = (Odbc *)connector;
    g_hash_table_remove_all(self->answers);
    blocks_forget(self->blocks);
    if (own(connector)->horizon)
        return own(connector)->horizon(connector, memory, out, error);
    int64_t now_us = clock_now_us();
    Value clock;
    if (!ask_value(self, self->dialect.clock_query, &clock, error))
        return false;
    g_autoptr(Arena) arena = arena_new();
    if (clock.data && !value_parse(TYPE_TIMESTAMP, clock, NULL, arena, &clock))
        now_us = value_to_instant(clock);
    *out = (Horizon){
        .now_us = now_us,
        .safe_us = now_us - SQL_WIDE_MARGIN_US,
        .caveat = "this engine's open transactions are not followed, so each cycle reads the last 15 minutes again; "
                  "a change that takes longer to commit is left to the audit"};
    return note_version(self, memory, now_us, error);
}

/* MOD and the size of a product are nowhere the same, so an unknown engine's keys are summed here. */
static bool digest_by_reading(Connector *connector, const Shape *shape, int64_t *count, int64_t *sum, GError **error)
{
    Shape key = {.table = shape->table, .columns = shape->columns, .types = shape->types, .n_columns = 1, .n_key = 1};
    Scan *scan = odbc_scan(connector, &key, &(Selection){0}, error);
    g_autoptr(Batch) rows = batch_new(1);
    bool ok = true;
    for (*count = *sum = 0; (ok = odbc_scan_next(scan, rows, error)) && rows->count; batch_clear(rows)) {
        for (size_t i = 0; i < rows->count; i++) {
            *count += !value_is_null(rows->values[i]);
            *sum += key_digest(value_to_int(rows->values[i]));
        }
    }
    odbc_scan_close(scan);
    return ok;
}

static bool digest(Connector *connector, const Shape *shape, int64_t *count, int64_t *sum, GError **error)
{
    return (((Odbc *)connector)->dialect.needs_probe ? digest_by_reading : sql_digest)(connector, shape, count, sum,
                                                                                       error);
}

static bool deleted_keys(Connector *connector, const Shape *shape, int64_t since_us, size_t most, Batch *out,
                         bool *complete, GError **error)
{
    return (own(connector)->deleted_keys ? own(connector)->deleted_keys : sql_deleted_keys)(connector, shape, since_us,
                                                                                            most, out, complete, error);
}

static bool write_rows(Connector *connector, Changes *changes, GError **error)
{
    Odbc *self = (Odbc *)connector;
    const Table *table = changes->shape->table;
    if (table->read_only)
        return error_set(error, ERROR_TABLE, "table \"%s\" %s", table->name, table->read_only);
    if (self->dialect.needs_probe && !self->probed)
        return error_set(error, ERROR_TABLE, "%s has not been tried for writing", link_product(self->link)->name);
    return sql_write(connector, changes, error);
}

static bool receipts_read(Connector *connector, Receipt *receipts, size_t count, bool create, GError **error)
{
    Odbc *self = (Odbc *)connector;
    if (!self->dialect.needs_probe)
        return sql_receipts_read(connector, receipts, count, create, error);
    /* An engine that we only read may not even parse the locking read. */
    bool exists = create;
    if (!create && !has_table(&self->sql, SQL_RECEIPT_TABLE, &exists, error))
        return false;
    for (size_t i = 0; i < count; i++)
        receipts[i].counter = receipts[i].written = 0;
    if (exists && !sql_receipts_read(connector, receipts, count, create, error))
        return false;
    self->may_probe = exists && count;
    return true;
}

static bool begin(Connector *connector, BeginMode mode, GError **error)
{
    Odbc *self = (Odbc *)connector;
    if (mode == BEGIN_WRITE && self->may_probe && !self->probed && !probe_writes(self, error))
        return false;
    return odbc_begin(connector, mode, error);
}

static bool bulk_begin(Connector *connector, const Table *table, bool *started, GError **error)
{
    *started = false;
    return !own(connector)->bulk_begin || own(connector)->bulk_begin(connector, table, started, error);
}

static bool preparation(Connector *connector, const Preparation *wanted, GPtrArray *statements, GError **error)
{
    Odbc *self = (Odbc *)connector;
    if (own(connector)->preparation)
        return own(connector)->preparation(connector, wanted, statements, error);
    if (!wanted->table)
        return catalog_plan_receipts(self, wanted->undo, statements, error);
    if (wanted->undo || !wanted->changed || table_column(wanted->table, wanted->changed))
        return true;
    error_set(error, ERROR_TABLE, "`prepare` cannot add column \"%s\" to table \"%s\" on %s", wanted->changed,
              wanted->table->name, link_product(self->link)->name);
    return error_hint(error, "Add it yourself, or leave `changed` out to compare the whole table at each cycle.");
}

/* In a transaction where the lock time-out needs one, unless the statement refuses to run in any. */
static bool execute(Connector *connector, const char *statement, GError **error)
{
    Odbc *self = (Odbc *)connector;
    bool began = false;
    bool ok = odbc_begin_alone(self, BEGIN_WRITE, &began, error) && odbc_run_unhurried(self, statement, error) &&
              (!began || odbc_commit(connector, error));
    bool stands_alone = began && !ok && g_str_equal(link_diagnostic(self->link)->state, "25001");
    if (began)
        odbc_rollback(connector);
    if (!stands_alone)
        return ok;
    g_clear_error(error);
    return odbc_run_unhurried(self, statement, error);
}

const ConnectorType odbc_connector = {
    .schemes = (const char *const[]){"odbc:", NULL},
    .open = odbc_open,
    .close = odbc_close,
    .describe = describe,
    .describe_ahead = describe_ahead,
    .detail = detail,
    .read_rules = read_rules,
    .vet = sql_vet,
    .try_check = sql_try_check,
    .try_index = sql_try_index,
    .list_tables = list_tables,
    .may_create_tables = may_create_tables,
    .server_zone = server_zone,
    .horizon = horizon,
    .begin = begin,
    .commit = odbc_commit,
    .rollback = odbc_rollback,
    .savepoint = sql_savepoint,
    .release = sql_release,
    .read_ahead = read_ahead,
    .scan = odbc_scan,
    .scan_next = odbc_scan_next,
    .scan_close = odbc_scan_close,
    .fetch = odbc_fetch,
    .digest = digest,
    .deleted_keys = deleted_keys,
    .write = write_rows,
    .receipts_read = receipts_read,
    .receipt_advance = sql_receipt_advance,
    .bulk_begin = bulk_begin,
    .bulk_end = sql_bulk_end,
    .preparation = preparation,
    .execute = execute,
    .prune_deletes = sql_prune_deletes,
};
