/* The changes to a schema that we make: those of `prepare`, and those of a bulk load. */
#include "connectors/sql/bulk.h"
#include "connectors/sql/deletes.h"
#include "connectors/sql/plan.h"
#include "connectors/sql/statement.h"
#include "connectors/sqlite/internal.h"
#include "hub/base/clock.h"

/* A number is in no zone, and costs the application a third less than a date spelled out. */
#define NOW_S "(julianday('now') - 2440587.5) * 86400"
#define NOW_US "CAST((julianday('now') - 2440587.5) * 86400000 + 0.5 AS INTEGER) * 1000"

/* ADD COLUMN takes only a constant default. It gives the present rows a stamp without touching them. */
static void add_stamp(Plan *plan, const char *column)
{
    const Table *table = plan->table;
    Arena *arena = plan->arena;
    const Dialect *dialect = plan->self->dialect;
    const char *stamp = sql_name(arena, dialect, column);
    if (!table_column(table, column)) {
        const char *row = "_rowid_ = NEW._rowid_";
        if (((const SqliteTable *)table->private_data)->without_rowid)
            row = arena_printf(arena, "(%s) = (%s)", sql_names(arena, dialect, "", table->key),
                               sql_names(arena, dialect, "NEW.", table->key));
        const char *touch =
            arena_printf(arena, "BEGIN UPDATE %s SET %s = %s WHERE %s; END", table->quoted, stamp, NOW_S, row);
        plan_add(plan, "ALTER TABLE %s ADD COLUMN %s REAL DEFAULT %" G_GINT64_FORMAT, table->quoted, stamp,
                 clock_now_us() / US_PER_SECOND);
        plan_add(plan, "CREATE TRIGGER %s AFTER INSERT ON %s %s", plan_name(plan, "new", column), table->quoted, touch);
        /* Our own statement leaves the present time, which stops a writer that has recursive triggers. */
        plan_add(plan, "CREATE TRIGGER %s AFTER UPDATE ON %s WHEN NEW.%s IS NOT %s %s",
                 plan_name(plan, "stamp", column), table->quoted, stamp, NOW_S, touch);
    } else if (sqlite_column(table, table_column(table, column))->indexed) {
        return;
    }
    plan_add(plan, "CREATE INDEX IF NOT EXISTS %s ON %s (%s)", plan_name(plan, "index", column), table->quoted, stamp);
}

static void add_capture(Plan *plan, Names key)
{
    Arena *arena = plan->arena;
    const Dialect *dialect = plan->self->dialect;
    const char *quoted = plan->table->quoted;
    const char *columns = sql_names(arena, dialect, "", key);
    if (plan->table->records_deletes && plan_has(plan, plan_name(plan, "deletes", columns)))
        return;
    const char **parts = arena_array(arena, const char *, key.count);
    for (size_t i = 0; i < key.count; i++) {
        const Column *column = table_column(plan->table, key.names[i]);
        parts[i] = arena_printf(arena, "%s(OLD.%s)", column && column->type == TYPE_BYTES ? "hex" : "",
                                sql_name(arena, dialect, key.names[i]));
    }
    const char *record = sql_deletes_insert(arena, SQL_DELETED_TABLE, plan->table, key, NOW_US, parts);
    if (!plan_has(plan, SQL_DELETED_TABLE))
        sql_deletes_definition(dialect, SQL_DELETED_TABLE, "TEXT", "BLOB", plan->statements);
    plan_add(plan, "DELETE FROM " SQL_DELETED_TABLE " WHERE source = %s", sql_literal(arena, plan->table->name));
    plan_add(plan, "CREATE TRIGGER IF NOT EXISTS %s AFTER UPDATE OF %s ON %s WHEN (%s) IS NOT (%s) BEGIN %s; END",
             plan_name(plan, "rekeys", columns), columns, quoted, sql_names(arena, dialect, "OLD.", key),
             sql_names(arena, dialect, "NEW.", key), record);
    plan_add(plan, "CREATE TRIGGER IF NOT EXISTS %s AFTER DELETE ON %s BEGIN %s; END",
             plan_name(plan, "deletes", columns), quoted, record);
    plan_add(plan, "%s", sql_deletes_insert(arena, SQL_DELETED_TABLE, plan->table, key, NOW_US, NULL));
}

/* The log goes with the last trigger that writes to it. The caller may ask about every table before it runs any
 * statement, so we keep count of the tables that it has asked about; one that comes again starts a new round. */
static bool undo_capture(Plan *plan, GError **error)
{
    Sqlite *self = (Sqlite *)plan->self;
    if (g_hash_table_contains(self->undone, plan->table->name))
        g_hash_table_remove_all(self->undone);
    g_hash_table_add(self->undone, g_strdup(plan->table->name));
    g_autoptr(Batch) users =
        sqlite_ask(self, "SELECT tbl_name FROM sqlite_schema WHERE type = 'trigger' AND sql GLOB ?",
                   "*" SQL_DELETED_TABLE "*", error);
    bool used = false;
    for (size_t i = 0; users && i < users->count; i++)
        used |= !g_hash_table_contains(self->undone, users->values[i].data);
    if (used)
        plan_add(plan, "DELETE FROM " SQL_DELETED_TABLE " WHERE source = %s",
                 sql_literal(plan->arena, plan->table->name));
    else
        plan_add(plan, "DROP TABLE IF EXISTS " SQL_DELETED_TABLE);
    return users != NULL;
}

static bool undo(Plan *plan, const char *column, GError **error)
{
    bool captured = false;
    for (size_t i = 0; i < plan->present->count; i++) {
        const Value *row = batch_row(plan->present, i);
        if (g_str_equal(row[1].data, "table"))
            continue;
        captured |= strstr(row[0].data, "_deletes_") != NULL;
        plan_add(plan, "DROP %s IF EXISTS %s", g_str_equal(row[1].data, "index") ? "INDEX" : "TRIGGER",
                 sql_name(plan->arena, plan->self->dialect, row[0].data));
    }
    /* We add this trigger only along with the column. */
    if (column && plan_has(plan, plan_name(plan, "stamp", column)))
        plan_add(plan, "ALTER TABLE %s DROP COLUMN %s", plan->table->quoted,
                 sql_name(plan->arena, plan->self->dialect, column));
    return !captured || undo_capture(plan, error);
}

bool sqlite_preparation(Connector *connector, const Preparation *wanted, GPtrArray *statements, GError **error)
{
    g_auto(Plan) plan = {0};
    if (!plan_init(&plan, (SqlConnector *)connector, wanted, statements,
                   "SELECT name, type FROM sqlite_schema WHERE name GLOB 'navette_*' "
                   "AND (type = 'table' OR tbl_name = ? COLLATE NOCASE)",
                   wanted->table ? wanted->table->name : NULL, error))
        return false;
    if (!wanted->table) {
        plan_receipts(&plan, SQL_RECEIPT_TABLE, wanted->undo);
        return true;
    }
    if (wanted->undo)
        return undo(&plan, wanted->changed, error);
    if (wanted->changed && !wanted->table->is_view)
        add_stamp(&plan, wanted->changed);
    if (wanted->record_deletes && !wanted->table->is_view && wanted->key.count &&
        wanted->key.count <= SQL_DELETED_MAX_KEY)
        add_capture(&plan, wanted->key);
    return true;
}

/* Unique indexes stay, or one duplicate would fail the whole load. Foreign keys cost little here, and stay too. */
bool sqlite_bulk_begin(Connector *connector, const Table *table, bool *started, GError **error)
{
    g_autofree char *sql = g_strdup_printf(
        "SELECT format('DROP INDEX \"%%w\"', s.name), s.sql FROM pragma_index_list(?) l, sqlite_schema s "
        "WHERE NOT l.\"unique\" AND s.type = 'index' AND s.name = l.name AND NOT EXISTS (SELECT 1 FROM %s)",
        table->quoted);
    g_autoptr(Batch) steps = sqlite_ask((Sqlite *)connector, sql, table->name, error);
    *started = steps && steps->count;
    return steps && (!*started || sql_set_aside((SqlConnector *)connector, table, g_steal_pointer(&steps), error));
}
