#include "connectors/odbc/dialects/mariadb.h"

#include "connectors/sql/catalog.h"
#include "connectors/sql/rules.h"
#include "hub/base/embedded.h"

enum { ER_TABLE_ACCESS_DENIED = 1142 };

static const char *query_text(const char *name)
{
    g_autofree char *path = g_strdup_printf("connectors/odbc/dialects/mariadb/%s.sql", name);
    return embedded_text(path);
}

const Batch *mariadb_ask(Odbc *self, const char *name, Location location, GError **error)
{
    const char *sql = query_text(name);
    return odbc_rows(self, sql, (Value[]){location.schema, location.table}, strstr(sql, "$1") ? 2 : 0, error);
}

bool mariadb_describe_ahead(Connector *connector, const char *const *tables, G_GNUC_UNUSED GError **error)
{
    static const char *const queries[] = {"table", "columns", "indexes", "triggers", "cascades"};
    Odbc *self = (Odbc *)connector;
    for (; *tables; tables++) {
        g_auto(GStrv) parts = g_strsplit(*tables, ".", 2);
        bool has_schema = g_strv_length(parts) == 2;
        Value location[] = {has_schema ? value_of(parts[0]) : self->schema, value_of(parts[has_schema])};
        for (size_t i = 0; i < G_N_ELEMENTS(queries); i++)
            odbc_foresee(self, query_text(queries[i]), location, 2);
    }
    odbc_foresee(self, self->dialect.zone_query, NULL, 0);
    odbc_foresee(self, MARIADB_OFFSET_QUERY, NULL, 0);
    blocks_send(self->blocks);
    return true;
}

static const Batch *ask(Odbc *self, const char *name, const Table *table, GError **error)
{
    return mariadb_ask(self, name, *(const Location *)table->private_data, error);
}

static void note_engine(Table *table, Value engine)
{
    if (engine.data)
        table->read_only = arena_printf(table->arena, "has no transactions (%s)", engine.data);
}

static Value name_matched(Arena *arena, const GMatchInfo *match, int number)
{
    g_autofree char *quoted = g_match_info_fetch(match, number);
    g_autoptr(GString) name = g_string_new(quoted);
    g_string_replace(name, "``", "`", 0);
    return value_copy(arena, value_of(name->str));
}

/* Follows the view at `location` down to its tables, which the server always spells with their schema. */
static bool read_view(Odbc *self, Table *table, Location location, GError **error)
{
    const Batch *rows = mariadb_ask(self, "view", location, error);
    if (!rows || !rows->count)
        return rows != NULL;
    if (!value_to_int(rows->values[0])) {
        bool outermost = location.table.data == ((const Location *)table->private_data)->table.data;
        table->read_only = outermost ? "is a view that cannot be updated" : table->read_only;
        return true;
    }
    g_autoptr(GRegex) source =
        g_regex_new("(?:from|join) \\(*`((?:[^`]|``)+)`\\.`((?:[^`]|``)+)`", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(source, value_copy(table->arena, rows->values[1]).data, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        Location under = {name_matched(table->arena, match, 1), name_matched(table->arena, match, 2)};
        rows = mariadb_ask(self, "table", under, error);
        if (!rows)
            return false;
        if (rows->count)
            note_engine(table, rows->values[3]);
        if (rows->count && value_to_int(rows->values[2]) && !read_view(self, table, under, error))
            return false;
    }
    return true;
}

static void fill_column(Odbc *self, Table *table, Column *column, const Value *row)
{
    *column = (Column){.name = value_copy(table->arena, row[0]).data,
                       .declared = value_copy(table->arena, row[1]).data,
                       .charset = value_copy(table->arena, row[11]).data,
                       .scale = (int)value_to_int(row[4]),
                       .nullable = value_to_int(row[5]),
                       .has_default = value_to_int(row[6]),
                       .automatic = value_to_int(row[7]),
                       .generated = value_to_int(row[8]),
                       .enforced = true};
    const TypeFact *fact = odbc_fact(self, column);
    bool is_bit = g_str_has_prefix(column->declared, "bit");
    column->type = fact->type;
    column->bits = is_bit && fact->bits ? (int)value_to_int(row[3]) : fact->bits;
    column->is_unsigned = fact->type != TYPE_TEXT && (is_bit || strstr(column->declared, " unsigned"));
    column->padded = g_str_has_prefix(column->declared, "char");
    column->length = value_to_int(row[2]) <= (int64_t)VALUE_MAX_BYTES ? value_to_int(row[2]) : 0;
    column->precision = fact->type == TYPE_DECIMAL ? (int)value_to_int(row[3]) : 0;
    column->has_default |= column->automatic;
    table->may_select |= strstr(row[9].data, "select") != NULL;
    table->may_insert |= strstr(row[9].data, "insert") != NULL;
    table->may_update |= strstr(row[9].data, "update") != NULL;
}

static bool read_columns(Odbc *self, Table *table, GError **error)
{
    const Batch *rows = ask(self, "columns", table, error);
    if (!rows)
        return false;
    table->columns = arena_array(table->arena, Column, rows->count);
    for (; table->n_columns < rows->count; table->n_columns++)
        fill_column(self, table, &table->columns[table->n_columns], batch_row(rows, table->n_columns));
    return true;
}

static bool read_indexes(Odbc *self, Table *table, GError **error)
{
    const Batch *rows = ask(self, "indexes", table, error);
    if (!rows)
        return false;
    sql_fill_indexes(table, rows);
    for (size_t i = 0; i < table->n_indexes; i++)
        if (g_str_equal(table->indexes[i].name, "PRIMARY"))
            table->key = table->indexes[i].columns;
    return true;
}

static bool read_capture(Odbc *self, Table *table, GError **error)
{
    const Batch *rows = ask(self, "triggers", table, error);
    for (size_t i = 0; rows && i < rows->count; i++)
        table->records_deletes |= value_to_int(batch_row(rows, i)[1]) && value_to_int(batch_row(rows, i)[2]);
    if (table->records_deletes)
        table->records_deletes = (rows = ask(self, "cascades", table, error)) && !rows->count;
    return rows != NULL;
}

static bool look_up(Odbc *self, Location location, Table **out, GError **error)
{
    const Batch *rows = mariadb_ask(self, "table", location, error);
    if (!rows || !rows->count)
        return rows != NULL;
    Table *table = *out = catalog_new_table(self, (Location){rows->values[0], rows->values[1]});
    table->is_view = value_to_int(rows->values[2]);
    note_engine(table, rows->values[3]);
    table->identity = value_copy(table->arena, rows->values[4]).data;
    table->revision = value_copy(table->arena, rows->values[5]).data;
    if (!read_columns(self, table, error))
        return false;
    return table->is_view ? read_view(self, table, *(const Location *)table->private_data, error)
                          : read_indexes(self, table, error) && read_capture(self, table, error);
}

Table *mariadb_describe(Connector *connector, const char *name, GError **error)
{
    return catalog_find((Odbc *)connector, name, look_up, error);
}

bool mariadb_has_table(SqlConnector *base, const char *name, bool *found, GError **error)
{
    Odbc *self = (Odbc *)base;
    const Batch *rows = mariadb_ask(self, "table", (Location){self->schema, value_of(name)}, error);
    *found = rows && rows->count;
    return rows != NULL;
}

/* For a query whose cost follows the number of tables on the server: it is asked once in a cycle. */
static const Batch *ask_once(Odbc *self, const char *name, Value schema, GError **error)
{
    g_autofree char *key = g_strconcat(name, " ", schema.data, NULL);
    Batch *kept = g_hash_table_lookup(self->answers, key);
    const Batch *rows = kept ? NULL : mariadb_ask(self, name, (Location){schema, VALUE_NULL}, error);
    if (!rows)
        return kept;
    kept = batch_new(rows->width);
    for (size_t i = 0; i < rows->count; i++)
        batch_append(kept, batch_row(rows, i));
    g_hash_table_insert(self->answers, g_steal_pointer(&key), kept);
    return kept;
}

static bool read_foreign_keys(Odbc *self, Table *table, GError **error)
{
    enum { AT_ID, AT_CHILD, AT_PARENT, AT_RULE = 5, WIDTH };
    const Batch *parts = ask_once(self, "foreign_keys", VALUE_NULL, error);
    const Batch *rules = parts ? ask_once(self, "delete_rules", VALUE_NULL, error) : NULL;
    if (!rules)
        return false;
    g_autoptr(Batch) own = batch_new(WIDTH);
    for (size_t i = 0; i < parts->count; i++) {
        const Value *part = batch_row(parts, i);
        if (!g_str_equal(part[AT_CHILD].data, table->name) && !g_str_equal(part[AT_PARENT].data, table->name))
            continue;
        batch_append(own, part);
        for (size_t k = 0; k < rules->count; k++)
            if (value_same_bytes(batch_row(rules, k)[0], part[AT_ID]))
                batch_row(own, own->count - 1)[AT_RULE] = batch_row(rules, k)[1];
    }
    sql_fill_foreign_keys(table, own);
    return true;
}

static bool read_checks(Odbc *self, Table *table, GError **error)
{
    const Location *location = table->private_data;
    const Batch *rows = ask_once(self, "checks", location->schema, error);
    table->checks = (Names){0};
    for (size_t i = 0; rows && i < rows->count; i++)
        if (value_same_bytes(batch_row(rows, i)[0], location->table))
            names_append(table->arena, &table->checks, batch_row(rows, i)[1]);
    return rows != NULL;
}

/* A right may come from a role or a pattern, so the server is asked outright, by a statement that does nothing. */
static bool is_allowed(Odbc *self, const char *sql)
{
    return link_call(self->link, &(Call){.sql = sql}) || link_diagnostic(self->link)->native != ER_TABLE_ACCESS_DENIED;
}

bool mariadb_may_create_tables(Connector *connector, bool *may, G_GNUC_UNUSED GError **error)
{
    *may = is_allowed((Odbc *)connector, "PREPARE navette FROM 'CREATE TABLE " SQL_RECEIPT_TABLE " (a INT)'");
    return true;
}

bool mariadb_detail(Connector *connector, Table *table, GError **error)
{
    Odbc *self = (Odbc *)connector;
    table->may_delete =
        is_allowed(self, arena_printf(table->arena, "EXPLAIN DELETE FROM %s WHERE FALSE", table->quoted));
    table->detailed = read_foreign_keys(self, table, error) && read_checks(self, table, error);
    return table->detailed;
}

static bool fill(Odbc *self, const char *name, Table *table, void (*filler)(Table *, const Batch *), GError **error)
{
    const Batch *rows = ask(self, name, table, error);
    if (rows)
        filler(table, rows);
    return rows != NULL;
}

bool mariadb_read_rules(Connector *connector, Table *table, GError **error)
{
    Odbc *self = (Odbc *)connector;
    return fill(self, "loose_indexes", table, sql_fill_loose_indexes, error) &&
           fill(self, "guards", table, sql_fill_guards, error) &&
           fill(self, "defaults", table, sql_fill_constants, error);
}

GStrv mariadb_list_tables(Connector *connector, GError **error)
{
    return sql_list((SqlConnector *)connector,
                    "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() "
                    "AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') "
                    "AND table_name NOT IN ('" SQL_RECEIPT_TABLE "', '" SQL_DELETED_TABLE "') ORDER BY table_name",
                    error);
}
