#include "connectors/sql/deletes.h"

#include "connectors/sql/statement.h"
#include "hub/model/hex.h"

void sql_deletes_definition(const Dialect *dialect, const char *quoted, const char *name_type, const char *key_type,
                            GPtrArray *statements)
{
    const char *if_absent = dialect->if_absent ? dialect->if_absent : "";
    GString *sql = g_string_new("");
    g_string_printf(sql, "CREATE TABLE %s%s (source %s NOT NULL, key_names %s NOT NULL, deleted_us %s NOT NULL",
                    if_absent, quoted, name_type, name_type, dialect->bigint);
    for (int i = 1; i <= SQL_DELETED_MAX_KEY; i++)
        g_string_append_printf(sql, ", key_%d %s", i, key_type);
    g_string_append_printf(sql, ")%s", dialect->table_options ? dialect->table_options : "");
    g_ptr_array_add(statements, g_string_free(sql, FALSE));
    g_ptr_array_add(statements, g_strdup_printf("CREATE INDEX %s" SQL_DELETED_TABLE "_time ON %s (source, deleted_us)",
                                                if_absent, quoted));
}

static const char *join_names(Arena *arena, Names key)
{
    const char *joined = key.names[0];
    for (size_t i = 1; i < key.count; i++)
        joined = arena_printf(arena, "%s,%s", joined, key.names[i]);
    return joined;
}

const char *sql_deletes_insert(Arena *arena, const char *quoted, const Table *table, Names key, const char *now_us,
                               const char *const *parts)
{
    const char *columns = "", *values = "";
    for (size_t i = 0; parts && i < key.count; i++) {
        columns = arena_printf(arena, "%s, key_%zu", columns, i + 1);
        values = arena_printf(arena, "%s, %s", values, parts[i]);
    }
    return arena_printf(arena, "INSERT INTO %s (source, key_names, deleted_us%s) SELECT %s, %s, %s%s", quoted, columns,
                        sql_literal(arena, table->name), sql_literal(arena, join_names(arena, key)), now_us, values);
}

/* The condition on `source`, and with `count` 2 on `key_names` too. */
static const char *of_source(Arena *arena, const Dialect *dialect, size_t count)
{
    g_autoptr(GString) sql = g_string_new("FROM " SQL_DELETED_TABLE " WHERE source = ");
    sql_append_placeholder(sql, dialect, 1);
    if (count == 2) {
        g_string_append(sql, " AND key_names = ");
        sql_append_placeholder(sql, dialect, 2);
    }
    return arena_copy(arena, sql->str, sql->len);
}

/* `rows` has the key and then deleted_us. False if a mark is among them. */
static bool append_keys(const Shape *shape, const Batch *rows, Batch *out)
{
    bool has_mark = false;
    for (size_t r = 0; r < rows->count; r++) {
        const Value *row = batch_row(rows, r);
        has_mark |= value_is_null(row[0]);
        Value *added = batch_add(out);
        for (size_t i = 0; i < shape->n_key; i++)
            added[i] = shape->columns[i]->type == TYPE_BYTES && row[i].data ? hex_decode(out->arena, row[i])
                                                                            : value_copy(out->arena, row[i]);
        added[shape->n_key] = value_copy(out->arena, row[shape->n_key]);
    }
    return !has_mark;
}

static const char *recorded_since(Arena *arena, const Dialect *dialect, int64_t since_us)
{
    return arena_printf(arena, "%s AND deleted_us >= %" G_GINT64_FORMAT, of_source(arena, dialect, 2),
                        MAX(since_us, 0));
}

/* Any earlier row shows that capture had begun: its first row is a mark, and pruning leaves one. */
Question sql_deletes_question(Arena *arena, const Dialect *dialect, const Shape *shape, int64_t since_us)
{
    Names key = {arena_array(arena, const char *, shape->n_key), shape->n_key};
    for (size_t i = 0; i < shape->n_key; i++)
        key.names[i] = shape->columns[i]->name;
    Value table = value_of(shape->table->name), names = value_of(join_names(arena, key));
    return (Question){.sql = arena_printf(arena, "SELECT %s, (SELECT MIN(deleted_us) %s) %s",
                                          dialect->lists_deletes ? "SUM(COALESCE(cardinality(key_1), 1))" : "COUNT(*)",
                                          of_source(arena, dialect, 2), recorded_since(arena, dialect, since_us)),
                      .parameters = {table, names, table, names},
                      .count = dialect->numbered_placeholders ? 2 : 4,
                      .width = 2};
}

bool sql_deleted_keys(Connector *connector, const Shape *shape, int64_t since_us, size_t most, Batch *out,
                      bool *complete, GError **error)
{
    SqlConnector *self = (SqlConnector *)connector;
    *complete = false;
    if (shape->n_key > SQL_DELETED_MAX_KEY)
        return true;
    g_autoptr(Batch) summary = batch_new(2);
    Arena *arena = summary->arena;
    Question question = sql_deletes_question(arena, self->dialect, shape, since_us);
    if (!self->driver->query(self, question.sql, question.parameters, question.count, summary, NULL, error))
        return false;
    size_t count = (size_t)value_to_int(summary->values[0]);
    if (value_is_null(summary->values[1]) || count > MIN(most, SQL_DELETED_MAX_LIST))
        return true;

    const char *columns = "";
    for (size_t i = 0; i < shape->n_key; i++)
        columns = self->dialect->lists_deletes
                      ? arena_printf(arena, "%sunnest(COALESCE(key_%zu, '{NULL}')), ", columns, i + 1)
                      : arena_printf(arena, "%skey_%zu, ", columns, i + 1);
    const char *sql = arena_printf(arena, "SELECT %sdeleted_us %s ORDER BY deleted_us", columns,
                                   recorded_since(arena, self->dialect, since_us));
    g_autoptr(Batch) rows = batch_new(shape->n_key + 1);
    if (count && !self->driver->query(self, sql, question.parameters, 2, rows, NULL, error))
        return false;
    *complete = append_keys(shape, rows, out) && value_to_int(summary->values[1]) < since_us;
    return true;
}

/* Replaces what was recorded up to `last_us` by one mark. */
static bool prune_up_to(SqlConnector *self, Arena *arena, const Value source[2], int64_t last_us, GError **error)
{
    const char *drop = arena_printf(arena, "DELETE %s AND deleted_us <= %" G_GINT64_FORMAT,
                                    of_source(arena, self->dialect, 2), last_us);
    g_autoptr(GString) mark =
        g_string_new("INSERT INTO " SQL_DELETED_TABLE " (source, key_names, deleted_us) VALUES (");
    for (size_t i = 1; i <= 2; i++) {
        sql_append_placeholder(mark, self->dialect, i);
        g_string_append(mark, ", ");
    }
    g_string_append_printf(mark, "%" G_GINT64_FORMAT ")", last_us);
    bool ok = self->base.type->begin(&self->base, BEGIN_WRITE, error) &&
              self->driver->query(self, drop, source, 2, NULL, NULL, error) &&
              self->driver->query(self, mark->str, source, 2, NULL, NULL, error) &&
              self->base.type->commit(&self->base, error);
    self->base.type->rollback(&self->base);
    return ok;
}

bool sql_prune_deletes(Connector *connector, const Table *table, int64_t before_us, GError **error)
{
    SqlConnector *self = (SqlConnector *)connector;
    g_autoptr(Batch) old = batch_new(2);
    Value source[2] = {value_of(table->name)};
    const char *sql = arena_printf(old->arena,
                                   "SELECT key_names, MAX(deleted_us) %s AND deleted_us < %" G_GINT64_FORMAT
                                   " GROUP BY key_names HAVING COUNT(*) > 1",
                                   of_source(old->arena, self->dialect, 1), before_us);
    if (!self->driver->query(self, sql, source, 1, old, NULL, error))
        return false;
    for (size_t r = 0; r < old->count; r++) {
        source[1] = batch_row(old, r)[0];
        if (!prune_up_to(self, old->arena, source, value_to_int(batch_row(old, r)[1]), error))
            return false;
    }
    return true;
}
