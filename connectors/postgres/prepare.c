/* The changes to a schema that we make: those of `prepare`, and those of a bulk load.
 * The statements name their schemas and grant our role its rights, so that an administrator can run them. */
#include "connectors/postgres/server.h"
#include "connectors/sql/bulk.h"
#include "connectors/sql/catalog.h"
#include "connectors/sql/deletes.h"
#include "connectors/sql/plan.h"
#include "connectors/sql/statement.h"
#include "hub/base/embedded.h"

#define NOW_US "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"

/* The first thing of this kind in present.sql, or NULL. */
static const char *find_kind(const Plan *plan, const char *kind)
{
    for (size_t i = 0; i < plan->present->count; i++)
        if (g_str_equal(batch_row(plan->present, i)[1].data, kind))
            return batch_row(plan->present, i)[0].data;
    return NULL;
}

static const char *in_schema(const Plan *plan, const char *name)
{
    return arena_printf(plan->arena, "%s.%s", find_kind(plan, "schema"), name);
}

/* In dollar quotes, with a tag that no name in it holds. */
static const char *quote_body(const Plan *plan, const char *body)
{
    const char *tag = "$navette$";
    for (int i = 1; strstr(body, tag); i++)
        tag = arena_printf(plan->arena, "$navette%d$", i);
    return arena_printf(plan->arena, "%s %s %s", tag, body, tag);
}

static void grant(Plan *plan, const char *name)
{
    if (!plan_has(plan, arena_printf(plan->arena, "rights on %s", name)))
        plan_add(plan, "GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s", in_schema(plan, name),
                 find_kind(plan, "user"));
}

static void add_stamp(Plan *plan, const char *column)
{
    const Table *table = plan->table;
    const char *stamp = sql_name(plan->arena, &pg_dialect, column);
    const Column *existing = table_column(table, column);
    if (!existing) {
        const char *name = plan_name(plan, "stamp", column);
        /* As the default is not volatile, the table is not rewritten. */
        plan_add(plan, "ALTER TABLE %s ADD COLUMN %s timestamptz DEFAULT statement_timestamp()", table->quoted, stamp);
        plan_add(plan, "CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS %s", in_schema(plan, name),
                 quote_body(
                     plan, arena_printf(plan->arena, "BEGIN NEW.%s := statement_timestamp(); RETURN NEW; END", stamp)));
        plan_add(plan, "CREATE TRIGGER %s BEFORE UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION %s()", name, table->quoted,
                 in_schema(plan, name));
    } else if (pg_column(table, existing)->indexed) {
        return;
    }
    plan_add(plan, "CREATE INDEX IF NOT EXISTS %s ON %s (%s)", plan_name(plan, "index", column), table->quoted,
             existing ? sql_name(plan->arena, &pg_dialect, existing->name) : stamp);
}

static const char *record_from(const Plan *plan, const char *row, Names key)
{
    const char **parts = arena_array(plan->arena, const char *, key.count);
    for (size_t i = 0; i < key.count; i++) {
        const Column *column = table_column(plan->table, key.names[i]);
        const char *name = sql_name(plan->arena, &pg_dialect, key.names[i]);
        parts[i] = column && column->type == TYPE_BYTES
                       ? arena_printf(plan->arena, "array_agg(encode(%s.%s, 'hex'))", row, name)
                       : arena_printf(plan->arena, "array_agg(%s.%s::text)", row, name);
    }
    return sql_deletes_insert(plan->arena, in_schema(plan, SQL_DELETED_TABLE), plan->table, key, NOW_US, parts);
}

static void add_log(Plan *plan, const char *log)
{
    sql_deletes_definition(&pg_dialect, log, "text", "text[]", plan->statements);
    /* The first lets it be pruned where a publication covers all tables. The second spares a delete the compressor. */
    plan_add(plan, "ALTER TABLE %s REPLICA IDENTITY FULL, ALTER key_1 SET STORAGE EXTERNAL", log);
}

/* A row trigger has each update fetch its old row, whichever columns it sets. Applications do not set a counter, so
 * there a statement that does only leaves a mark. */
static const char *key_change(const Plan *plan, Names key)
{
    Arena *arena = plan->arena;
    const Column *first = table_column(plan->table, key.names[0]);
    const char *event =
        arena_printf(arena, "UPDATE OF %s ON %s", sql_names(arena, &pg_dialect, "", key), plan->table->quoted);
    if (key.count == 1 && first && first->automatic)
        return event;
    return arena_printf(arena, "%s FOR EACH ROW WHEN ((%s) IS DISTINCT FROM (%s))", event,
                        sql_names(arena, &pg_dialect, "OLD.", key), sql_names(arena, &pg_dialect, "NEW.", key));
}

/* The function runs with its owner's rights, as the application has none on the log. */
static void add_capture(Plan *plan, Names key)
{
    Arena *arena = plan->arena;
    const char *table = plan->table->quoted, *log = in_schema(plan, SQL_DELETED_TABLE);
    const char *columns = sql_names(arena, &pg_dialect, "", key);
    const char *names[] = {plan_name(plan, "deletes", columns), plan_name(plan, "rekeys", columns),
                           plan_name(plan, "empties", columns)};
    if (plan->table->records_deletes && plan_has(plan, names[0]))
        return;
    if (!plan_has(plan, SQL_DELETED_TABLE))
        add_log(plan, log);
    grant(plan, SQL_DELETED_TABLE);
    const char *function = in_schema(plan, names[0]);
    const char *mark = sql_deletes_insert(arena, log, plan->table, key, NOW_US, NULL);
    const char *body = sql_fill_in(arena, embedded_text("connectors/postgres/capture.sql"),
                                   (const char *[]){"deleted", record_from(plan, "navette_gone", key), "rekeyed",
                                                    record_from(plan, "OLD", key), "mark", mark, "most",
                                                    G_STRINGIFY(SQL_DELETED_MAX_LIST), NULL});
    plan_add(plan,
             "CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER\n"
             "SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET TimeZone = UTC "
             "SET extra_float_digits = 3\nAS %s",
             function, quote_body(plan, body));
    plan_add(plan, "REVOKE ALL ON FUNCTION %s() FROM PUBLIC", function);
    plan_add(plan, "DELETE FROM %s WHERE source = %s", log, sql_literal(arena, plan->table->name));
    const char *events[] = {arena_printf(arena, "DELETE ON %s REFERENCING OLD TABLE AS navette_gone", table),
                            key_change(plan, key), arena_printf(arena, "TRUNCATE ON %s", table)};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (plan_has(plan, names[i])) /* It may write to a log in a schema that we do not search. */
            plan_add(plan, "DROP TRIGGER %s ON %s", names[i], table);
        plan_add(plan, "CREATE TRIGGER %s AFTER %s EXECUTE FUNCTION %s()", names[i], events[i], function);
    }
    plan_add(plan, "ALTER TABLE %s ENABLE ALWAYS TRIGGER %s, ENABLE ALWAYS TRIGGER %s, ENABLE ALWAYS TRIGGER %s", table,
             names[0], names[1], names[2]);
    plan_add(plan, "%s", mark);
}

static void undo(Plan *plan, const char *column)
{
    bool captured = false;
    for (size_t i = 0; i < plan->present->count; i++) {
        const Value *row = batch_row(plan->present, i);
        if (g_str_equal(row[1].data, "trigger"))
            plan_add(plan, "DROP TRIGGER IF EXISTS %s ON %s", sql_name(plan->arena, &pg_dialect, row[0].data),
                     plan->table->quoted);
        else if (g_str_equal(row[1].data, "function"))
            plan_add(plan, "DROP FUNCTION IF EXISTS %s", row[0].data);
        else if (g_str_equal(row[1].data, "index"))
            plan_add(plan, "DROP INDEX IF EXISTS %s", row[0].data);
        captured |= g_str_equal(row[1].data, "trigger") && strstr(row[0].data, "_deletes_");
    }
    /* We add this trigger only along with the column. */
    if (column && plan_has(plan, plan_name(plan, "stamp", column)))
        plan_add(plan, "ALTER TABLE %s DROP COLUMN IF EXISTS %s", plan->table->quoted,
                 sql_name(plan->arena, &pg_dialect, column));
    const char *log = in_schema(plan, SQL_DELETED_TABLE);
    if (captured && plan_has(plan, SQL_DELETED_TABLE))
        plan_add(
            plan, "DO %s",
            quote_body(plan,
                       arena_printf(plan->arena,
                                    "BEGIN IF EXISTS (SELECT FROM pg_trigger WHERE tgname ~ '^navette_.*_deletes_') "
                                    "THEN DELETE FROM %s WHERE source = %s; ELSE DROP TABLE IF EXISTS %s; END IF; END",
                                    log, sql_literal(plan->arena, plan->table->name), log)));
}

bool pg_preparation(Connector *connector, const Preparation *wanted, GPtrArray *statements, GError **error)
{
    const PgTable *facts = wanted->table ? wanted->table->private_data : NULL;
    g_auto(Plan) plan = {0};
    if (!plan_init(&plan, (SqlConnector *)connector, wanted, statements,
                   embedded_text("connectors/postgres/present.sql"), facts ? facts->oid : "0", error))
        return false;
    if (!facts) {
        plan_receipts(&plan, in_schema(&plan, SQL_RECEIPT_TABLE), wanted->undo);
        if (!wanted->undo)
            grant(&plan, SQL_RECEIPT_TABLE);
    } else if (wanted->undo) {
        undo(&plan, wanted->changed);
    } else {
        if (wanted->changed && !wanted->table->is_view && !wanted->table->read_only)
            add_stamp(&plan, wanted->changed);
        /* A parent's triggers do not see all that happens to its children, such as a partition being dropped. */
        if (wanted->record_deletes && facts->plain && wanted->key.count && wanted->key.count <= SQL_DELETED_MAX_KEY)
            add_capture(&plan, wanted->key);
    }
    return true;
}

static bool may_bulk_load(SqlConnector *self, const Table *table, bool *may, GError **error)
{
    g_autoptr(Batch) rows = batch_new(1);
    Value oid = value_of(((const PgTable *)table->private_data)->oid);
    const char *sql = arena_printf(rows->arena,
                                   "SELECT 1 FROM pg_class WHERE oid = $1::oid AND pg_has_role(relowner, 'USAGE') "
                                   "AND NOT relrowsecurity AND NOT EXISTS (SELECT FROM %s)",
                                   table->quoted);
    bool ok = self->driver->query(self, sql, &oid, 1, rows, NULL, error);
    *may = rows->count > 0;
    return ok;
}

bool pg_bulk_begin(Connector *connector, const Table *table, bool *started, GError **error)
{
    SqlConnector *self = (SqlConnector *)connector;
    const PgTable *facts = table->private_data;
    *started = false;
    if (facts->plain && !may_bulk_load(self, table, started, error))
        return false;
    g_autofree char *lock = g_strdup_printf("LOCK TABLE %s", table->quoted);
    if (*started && (!sql_query(self, lock, NULL, error) || !may_bulk_load(self, table, started, error)))
        return false;
    if (!*started)
        return true;
    g_autoptr(Batch) steps = batch_new(2);
    Value oid = value_of(facts->oid);
    return self->driver->query(self, embedded_text("connectors/postgres/set_aside.sql"), &oid, 1, steps, NULL, error) &&
           sql_set_aside(self, table, g_steal_pointer(&steps), error);
}
