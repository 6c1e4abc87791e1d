/* PostgreSQL through psqlODBC. The catalog, the read position and `prepare` are those of connectors/postgres. */
#include "connectors/odbc/connection.h"
#include "connectors/postgres/server.h"
#include "connectors/sql/catalog.h"
#include "connectors/sql/statement.h"
#include "hub/base/embedded.h"

static const char *vet(const Column *column, Value value)
{
    return pg_vet(NULL, column, value);
}

/* Its own spelling follows lc_monetary. */
static const TypeFact money = {.read = "$::numeric::text", .write = "?::numeric::money"};

/* The driver would turn infinity into 9999, drop offsets and eras, and change a UUID's case. It sends each parameter
 * as a literal of no type, which the server reads as the column's. */
static const TypeFact types[] = {
    {.declared = "character(*)"}, /* A cast would drop its padding. */
    {.declared = "integer"},
    {.declared = "bigint"},
    {.declared = "bytea", .size = "octet_length($)::bigint"},
    {.declared = "boolean", .read = "left($::text, 1)"},
    {.declared = "inet", .read = "abbrev($)"}, /* A cast would add /32. */
    {.declared = "*", .read = "$::text", .vet = vet},
};

static const ErrorRule errors[] = {
    {TROUBLE_RETRY, .state = "55P03"},   /* Lock time-out. */
    {TROUBLE_REFUSED, .state = "2200H"}, /* The sequence has run out. */
    {TROUBLE_BAD_VALUE, .state = "54000"},
    {TROUBLE_REFUSED, .state = "42501", .words = "row-level security"},
    {TROUBLE_TABLE, .state = "55"},
    {TROUBLE_SYSTEM, .state = "25006"}, /* A standby. */
    {TROUBLE_SYSTEM, .state = "53"},
    {TROUBLE_SYSTEM, .state = "57"},
    {TROUBLE_SYSTEM, .state = "58"},
    {TROUBLE_SYSTEM, .state = "XX001"}, /* XX000 is any error with no code of its own. */
    {TROUBLE_SYSTEM, .state = "XX002"},
    {TROUBLE_SYSTEM, .state = "HY"}, /* The driver's own. */
    {0},
};

static Table *describe(Connector *connector, const char *name, GError **error)
{
    Table *table = pg_describe(connector, name, error);
    for (size_t i = 0; table && i < table->n_columns; i++)
        if (pg_column(table, &table->columns[i])->type == OID_MONEY) /* Under any domain's name. */
            g_hash_table_insert(((Odbc *)connector)->facts, g_strdup(table->columns[i].declared), (void *)&money);
    return table;
}

static bool server_zone(Connector *connector, char **zone, GError **error)
{
    const Batch *rows = odbc_rows((Odbc *)connector, "SHOW TimeZone", NULL, 0, error);
    *zone = rows && !pg_zone_is_utc(rows->values[0].data) ? g_strdup(rows->values[0].data) : NULL;
    return rows != NULL;
}

/* One round trip. A write keeps the system's zone, in which its defaults and triggers tell the time. In a read,
 * the planner would sort all the rest of a table that has no statistics yet, for each page. */
static bool begin(Connector *connector, BeginMode mode, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const System *system = connector->system;
    const char *timeout = value_of_int(arena, MIN(system->timeout_ms, INT_MAX)).data;
    const char *settings = sql_fill_in(arena, embedded_text("connectors/postgres/settings.sql"),
                                       (const char *[]){"timeout", timeout, NULL});
    const char *sql = arena_printf(
        arena, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_sort = off;\n%s", settings);
    if (mode == BEGIN_WRITE)
        sql = arena_printf(arena,
                           "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE;\n"
                           "%s; SET LOCAL TimeZone TO %s",
                           settings, system->timezone ? pg_zone_literal(arena, system->timezone) : "DEFAULT");
    return odbc_rows((Odbc *)connector, sql, NULL, 0, error) != NULL;
}

static bool inspect(Odbc *self, const Table *table, Returning *out, GError **error)
{
    enum { AT_DIRECT, AT_AFTER_INSERT = 2, AT_AFTER_UPDATE };
    Value oid = value_of(((const PgTable *)table->private_data)->oid);
    const Batch *rows = odbc_rows(self, embedded_text("connectors/postgres/behaviour.sql"), &oid, 1, error);
    bool direct = rows && rows->count && sql_is_true(rows->values[AT_DIRECT]);
    *out = (Returning){direct && !sql_is_true(rows->values[AT_AFTER_INSERT]),
                       direct && !sql_is_true(rows->values[AT_AFTER_UPDATE])};
    return rows != NULL;
}

static const char *draw_keys(Arena *arena, const Table *table, const Column *column, size_t count)
{
    const char *advance = pg_column(table, column)->advance;
    return advance ? arena_printf(arena, "SELECT (%s)::text FROM generate_series(1, %zu)", advance, count) : NULL;
}

static const char *cast_type(const Column *column)
{
    return column->declared;
}

const OdbcDialect postgresql_dialect = {
    .engine = "PostgreSQL*",
    .sql = {PG_WORDS, .cast_type = cast_type},
    .types = types,
    .errors = errors,
    .on_connect = STATEMENTS("SET client_encoding TO 'UTF8'"), /* The ANSI driver would take the database's. */
    .errors_abort = true,
    .limit = "LIMIT $",
    .size = "octet_length($::text)::bigint",
    .compares_rows = true,
    .most_parameters = 8000,
    /* A pooler carries this name over to whichever session serves us. */
    .session_query = "SELECT set_config('application_name', 'navette ' || left(md5(random()::text), 16), false)",
    .lookout_query = "SELECT (state IN ('active', 'disabled') AND wait_event_type IS DISTINCT FROM 'Client')::int, "
                     "'SELECT pg_terminate_backend(' || pid || ')' FROM pg_stat_activity "
                     "WHERE application_name = ? AND backend_type = 'client backend' AND state <> 'idle'",
    .keys = KEYS_DRAWN,
    .draw_keys = draw_keys,
    .inspect = inspect,
    .default_row = "DEFAULT VALUES",
    .lists_rows = true,
    .cases_need_type = true,
    .counts_rows = true,
    .has_table = pg_has_table,
    .own = {.describe = describe,
            .detail = pg_detail,
            .read_rules = pg_read_rules,
            .list_tables = pg_list_tables,
            .may_create_tables = pg_may_create_tables,
            .server_zone = server_zone,
            .horizon = pg_horizon,
            .begin = begin,
            .bulk_begin = pg_bulk_begin,
            .preparation = pg_preparation},
};
