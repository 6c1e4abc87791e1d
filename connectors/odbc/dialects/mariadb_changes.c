/* What has happened to a table on MariaDB and MySQL, and how far the record of its deletes can be believed. */
#include "connectors/odbc/dialects/mariadb.h"

#include "connectors/odbc/read.h"
#include "connectors/sql/deletes.h"
#include "hub/model/calendar.h"

/* TRUNCATE fires no trigger. But it leaves no row that is older than itself. False if the stamps cannot show one. */
static bool ask_for_older_row(Statement *statement, const Shape *shape, int64_t since_us)
{
    const Column *changed = shape->changed;
    if (changed && changed->type != TYPE_TIMESTAMP && changed->type != TYPE_DATETIME)
        return false;
    statement_add(statement, "SELECT 1 FROM %s", shape->table->quoted);
    if (changed) {
        bool instant = changed->type == TYPE_TIMESTAMP;
        since_us = MAX(since_us, 0);
        Moment since = {.wall_us =
                            instant ? since_us : zone_earliest_wall(statement->odbc->sql.base.system->zone, since_us),
                        .has_time = true,
                        .has_offset = instant};
        statement_add_column(statement, " WHERE $ < ", "", changed);
        statement_add_operand(statement, changed, moment_spell(statement->arena, &since));
    }
    statement_add(statement, " LIMIT 1");
    return true;
}

bool mariadb_deleted_keys(Connector *connector, const Shape *shape, int64_t since_us, size_t most, Batch *out,
                          bool *complete, GError **error)
{
    if (!sql_deleted_keys(connector, shape, since_us, most, out, complete, error))
        return false;
    g_auto(Statement) statement = statement_start((Odbc *)connector);
    const Reply *older = NULL;
    if (*complete && ask_for_older_row(&statement, shape, since_us) &&
        statement_run(&statement, &older, NULL, error) != OUTCOME_DONE)
        return false;
    *complete = older && older->rows->count;
    return true;
}

static void foresee_question(Odbc *self, Question question)
{
    odbc_foresee(self, question.sql, question.parameters, question.count);
}

static void foresee_reads(Odbc *self, const Intent *intent)
{
    const Shape *shape = intent->shape;
    g_auto(Statement) older = statement_start(self);
    g_auto(Statement) changes = statement_start(self);
    if (intent->deletes && shape->n_key <= SQL_DELETED_MAX_KEY)
        foresee_question(self, sql_deletes_question(older.arena, self->sql.dialect, shape, intent->since_us));
    if (intent->deletes && ask_for_older_row(&older, shape, intent->since_us))
        blocks_foresee(self->blocks, statement_call(&older));
    if (intent->digest)
        foresee_question(self, sql_digest_question(older.arena, self->sql.dialect, shape));
    if (intent->since.data && shape->changed) {
        odbc_ask_for_changes(&changes, shape, intent->since);
        blocks_foresee(self->blocks, statement_call(&changes));
    }
}

bool mariadb_read_ahead(Connector *connector, const Intent *intents, size_t count, G_GNUC_UNUSED GError **error)
{
    for (size_t i = 0; i < count; i++)
        foresee_reads((Odbc *)connector, &intents[i]);
    blocks_send(((Odbc *)connector)->blocks);
    return true;
}
