/* What `prepare` adds on MariaDB and MySQL. */
#include "connectors/odbc/dialects/mariadb.h"

#include "connectors/odbc/statement.h"
#include "connectors/sql/deletes.h"
#include "connectors/sql/plan.h"
#include "connectors/sql/statement.h"
#include "hub/base/error.h"

#define OUR_COMMENT "added by navette prepare"
#define NOW_US "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"

enum { AT_COMMENT = 10 }; /* In columns.sql. */

static const Location *location_of(const Plan *plan)
{
    return plan->table->private_data;
}

static const Batch *ask(const Plan *plan, const char *name, GError **error)
{
    return mariadb_ask((Odbc *)plan->self, name, *location_of(plan), error);
}

static const char *quote(const Plan *plan, const char *name)
{
    return sql_name(plan->arena, plan->self->dialect, name);
}

/* In the table's own database. */
static const char *quote_trigger(const Plan *plan, const char *name)
{
    return arena_printf(plan->arena, "%s.%s", quote(plan, location_of(plan)->schema.data), quote(plan, name));
}

static bool starts_an_index(const Table *table, const Column *column)
{
    for (size_t i = 0; i < table->n_indexes; i++)
        if (!table->indexes[i].partial && g_str_equal(table->indexes[i].columns.names[0], column->name))
            return true;
    return false;
}

/* TIMESTAMP holds an instant whatever the writer's zone. INVISIBLE keeps it out of the application's SELECT * and
 * INSERT ... VALUES. The server keeps it up to date with no trigger. */
static void add_stamp(Plan *plan, const char *changed)
{
    const Column *column = table_column(plan->table, changed);
    if (column && (column->type == TYPE_TEXT || starts_an_index(plan->table, column)))
        return;
    const char *name = column ? column->name : changed;
    const char *definition =
        arena_printf(plan->arena,
                     "ADD COLUMN %s TIMESTAMP(6) NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6) "
                     "INVISIBLE COMMENT '" OUR_COMMENT "', ",
                     quote(plan, name));
    plan_add(plan, "ALTER TABLE %s %sADD INDEX %s (%s)", plan->table->quoted, column ? "" : definition,
             quote(plan, plan_name(plan, "changed", name)), quote(plan, name));
}

/* The key's parts as text, or NULL if one of them reads differently from session to session. */
static const char **spell_key(const Plan *plan, Names key)
{
    const char **parts = arena_array(plan->arena, const char *, key.count);
    for (size_t i = 0; i < key.count; i++) {
        const Column *column = table_column(plan->table, key.names[i]);
        if (!column || column->type == TYPE_TIMESTAMP)
            return NULL;
        g_auto(Statement) part = statement_start((Odbc *)plan->self);
        statement_add_column(&part, column->type == TYPE_BYTES ? "HEX($)" : odbc_fact((Odbc *)plan->self, column)->read,
                             "OLD.", column);
        parts[i] = arena_copy(plan->arena, part.sql->str, part.sql->len);
    }
    return parts;
}

/* NULL for a counter, which applications do not change, so that their updates pay for no trigger. */
static const char *key_moved(const Plan *plan, Names key)
{
    const char *condition = "FALSE";
    for (size_t i = 0; i < key.count; i++) {
        const Column *column = table_column(plan->table, key.names[i]);
        if (column->automatic)
            return NULL;
        const char *name = quote(plan, key.names[i]), *exactly = column->type == TYPE_TEXT ? "BINARY " : "";
        condition =
            arena_printf(plan->arena, "%s OR NOT (%sOLD.%s <=> %sNEW.%s)", condition, exactly, name, exactly, name);
    }
    return condition + strlen("FALSE OR ");
}

/* Where an administrator must create one of our tables, we need rights on it too. */
static bool add_grant(Odbc *self, const char *name, GPtrArray *statements, GError **error)
{
    bool may_create = false;
    if (!mariadb_may_create_tables(&self->sql.base, &may_create, error))
        return false;
    const Batch *rows = may_create ? NULL : odbc_rows(self, "SELECT CURRENT_USER()", NULL, 0, error);
    if (!rows)
        return may_create;
    Arena *arena = rows->arena;
    const char *account = rows->values[0].data, *host = strrchr(account, '@');
    g_ptr_array_add(statements, g_strdup_printf("GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s@%s", name,
                                                sql_name(arena, self->sql.dialect,
                                                         arena_copy(arena, account, (size_t)(host - account))),
                                                sql_name(arena, self->sql.dialect, host + 1)));
    return true;
}

static bool plan_receipt_table(Odbc *self, bool undo, GPtrArray *statements, GError **error)
{
    guint before = statements->len;
    return catalog_plan_receipts(self, undo, statements, error) &&
           (undo || statements->len == before || add_grant(self, SQL_RECEIPT_TABLE, statements, error));
}

static bool add_log(const Plan *plan, const char *log, GError **error)
{
    bool exists = false;
    if (!mariadb_has_table(plan->self, SQL_DELETED_TABLE, &exists, error))
        return false;
    for (guint i = 0; i < plan->statements->len; i++)
        exists |= g_str_has_prefix(plan->statements->pdata[i], arena_printf(plan->arena, "CREATE TABLE %s", log));
    if (!exists)
        sql_deletes_definition(plan->self->dialect, log, "VARCHAR(255)", "TEXT", plan->statements);
    return exists || add_grant((Odbc *)plan->self, log, plan->statements, error);
}

static bool add_capture(Plan *plan, Names key, GError **error)
{
    const Table *table = plan->table;
    const char **parts = key.count && key.count <= SQL_DELETED_MAX_KEY ? spell_key(plan, key) : NULL;
    /* What a backslash means in a string depends on the SQL mode of whoever runs the statement. */
    if (!parts || strchr(sql_names(plan->arena, plan->self->dialect, table->name, key), '\\'))
        return true;
    const Batch *rows = ask(plan, "cascades", error);
    if (!rows || rows->count)
        return rows != NULL;
    const char *names = sql_names(plan->arena, plan->self->dialect, "", key);
    const char *on_delete = plan_name(plan, "deleted", names), *on_move = plan_name(plan, "moved", names);
    const char *moved = plan_has(plan, on_move) ? NULL : key_moved(plan, key);
    bool recorded = plan_has(plan, on_delete);
    if (recorded && !moved && table->records_deletes)
        return true;

    const char *log =
        arena_printf(plan->arena, "%s." SQL_DELETED_TABLE, quote(plan, ((Odbc *)plan->self)->schema.data));
    const char *record = sql_deletes_insert(plan->arena, log, table, key, NOW_US, parts);
    if (!add_log(plan, log, error))
        return false;
    if (moved) /* Without DEFINER, the driver takes the semicolon for the end of a statement, and then crashes. */
        plan_add(plan, "CREATE DEFINER = CURRENT_USER TRIGGER %s AFTER UPDATE ON %s FOR EACH ROW IF %s THEN %s; END IF",
                 quote_trigger(plan, on_move), table->quoted, moved, record);
    if (!recorded)
        plan_add(plan, "CREATE TRIGGER %s AFTER DELETE ON %s FOR EACH ROW %s", quote_trigger(plan, on_delete),
                 table->quoted, record);
    plan_add(plan, "%s", sql_deletes_insert(plan->arena, log, table, key, NOW_US, NULL));
    return true;
}

/* The log goes with the last trigger that writes to it. */
static bool remove_log(Plan *plan, GError **error)
{
    const Batch *rows = odbc_rows((Odbc *)plan->self,
                                  "SELECT trigger_schema, trigger_name FROM information_schema.triggers "
                                  "WHERE LOCATE(CONCAT(DATABASE(), '`." SQL_DELETED_TABLE "'), action_statement) > 0",
                                  NULL, 0, error);
    if (!rows)
        return false;
    bool used = false;
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        char *drop =
            arena_printf(plan->arena, "DROP TRIGGER %s.%s", quote(plan, row[0].data), quote(plan, row[1].data));
        used |= !g_ptr_array_find_with_equal_func(plan->statements, drop, g_str_equal, NULL);
    }
    if (used)
        plan_add(plan, "DELETE FROM " SQL_DELETED_TABLE " WHERE source = %s",
                 sql_literal(plan->arena, plan->table->name));
    else
        plan_add(plan, "DROP TABLE IF EXISTS " SQL_DELETED_TABLE);
    return true;
}

static bool remove_all(Plan *plan, GError **error)
{
    const Table *table = plan->table;
    for (size_t i = 0; i < plan->present->count; i++)
        plan_add(plan, "DROP TRIGGER %s", quote_trigger(plan, batch_row(plan->present, i)[0].data));
    if (plan->present->count && !remove_log(plan, error))
        return false;
    for (size_t i = 0; i < table->n_indexes; i++) {
        const Index *index = &table->indexes[i];
        if (index->columns.count == 1 && g_str_equal(index->name, plan_name(plan, "changed", index->columns.names[0])))
            plan_add(plan, "DROP INDEX %s ON %s", quote(plan, index->name), table->quoted);
    }
    const Batch *rows = ask(plan, "columns", error);
    for (size_t i = 0; rows && i < rows->count; i++)
        if (g_str_equal(batch_row(rows, i)[AT_COMMENT].data, OUR_COMMENT))
            plan_add(plan, "ALTER TABLE %s DROP COLUMN %s", table->quoted, quote(plan, batch_row(rows, i)[0].data));
    return rows != NULL;
}

bool mariadb_preparation(Connector *connector, const Preparation *wanted, GPtrArray *statements, GError **error)
{
    if (!wanted->table)
        return plan_receipt_table((Odbc *)connector, wanted->undo, statements, error);
    /* As it is now: an earlier plan may have been carried out since `wanted` was made. */
    g_autoptr(Table) table = mariadb_describe(connector, wanted->table->name, error);
    if (!table)
        return false;
    g_auto(Plan) plan = {(SqlConnector *)connector, table, batch_new(2), table->arena, statements};
    const Batch *triggers = ask(&plan, "triggers", error);
    if (!triggers)
        return false;
    for (size_t i = 0; i < triggers->count; i++)
        batch_append(plan.present, batch_row(triggers, i));
    if (table->is_view && !wanted->undo && wanted->changed && !table_column(table, wanted->changed))
        return error_set(error, ERROR_TABLE, "\"%s\" is a view, so column \"%s\" cannot be added to it", table->name,
                         wanted->changed);
    if (table->is_view)
        return true;
    if (wanted->undo)
        return remove_all(&plan, error);
    if (wanted->changed)
        add_stamp(&plan, wanted->changed);
    return !wanted->record_deletes || add_capture(&plan, wanted->key, error);
}
