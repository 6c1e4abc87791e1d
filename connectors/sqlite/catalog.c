/* Tables, from SQLite's schema and its pragmas. */
#include "connectors/sql/catalog.h"
#include "connectors/sql/statement.h"
#include "connectors/sqlite/internal.h"
#include "hub/base/embedded.h"
#include "hub/base/error.h"

enum {
    TABLE_NAME,
    TABLE_KIND,
    TABLE_WITHOUT_ROWID,
    TABLE_STRICT,
    TABLE_SQL,
    TABLE_TRIGGERS,
    TABLE_CAPTURE,
    TABLE_ROWID,
    TABLE_REVISION
};
enum { COLUMN_NAME, COLUMN_TYPE, COLUMN_NOT_NULL, COLUMN_DEFAULT, COLUMN_KEY, COLUMN_GENERATED, COLUMN_INDEXED };

/* The first word that a declared type contains gives its meaning. The affinities are SQLite's own rules, in order. */
static const struct {
    const char *word;
    Type type;
    Affinity affinity;
} meanings[] = {
    {"POINT", TYPE_ANY, AFFINITY_NUMERIC},
    {"INTERVAL", TYPE_ANY, AFFINITY_NUMERIC},
    {"INT", TYPE_INTEGER, AFFINITY_NUMERIC},
    {"CHAR", TYPE_TEXT, AFFINITY_TEXT},
    {"CLOB", TYPE_TEXT, AFFINITY_TEXT},
    {"TEXT", TYPE_TEXT, AFFINITY_TEXT},
    {"BLOB", TYPE_BYTES, AFFINITY_NONE},
    {"REAL", TYPE_FLOAT, AFFINITY_REAL},
    {"FLOA", TYPE_FLOAT, AFFINITY_REAL},
    {"DOUB", TYPE_FLOAT, AFFINITY_REAL},
    {"BOOL", TYPE_BOOLEAN, AFFINITY_NUMERIC},
    {"TIMESTAMPTZ", TYPE_TIMESTAMP, AFFINITY_NUMERIC},
    {"TIMESTAMP WITH TIME", TYPE_TIMESTAMP, AFFINITY_NUMERIC},
    {"TIMESTAMP", TYPE_DATETIME, AFFINITY_NUMERIC},
    {"DATETIME", TYPE_DATETIME, AFFINITY_NUMERIC},
    {"DATE", TYPE_DATE, AFFINITY_NUMERIC},
    {"TIME", TYPE_TIME, AFFINITY_NUMERIC},
    {"DEC", TYPE_DECIMAL, AFFINITY_NUMERIC},
    {"NUM", TYPE_DECIMAL, AFFINITY_NUMERIC},
    {"MONEY", TYPE_DECIMAL, AFFINITY_NUMERIC},
    {"UUID", TYPE_UUID, AFFINITY_NUMERIC},
    {"JSON", TYPE_JSON, AFFINITY_NUMERIC},
    {"BINARY", TYPE_BYTES, AFFINITY_NUMERIC},
    {"BYTEA", TYPE_BYTES, AFFINITY_NUMERIC},
    {"STRING", TYPE_TEXT, AFFINITY_NUMERIC},
    {"", TYPE_ANY, AFFINITY_NUMERIC},
};

static Affinity read_type(Column *column, bool strict)
{
    g_assert(column->declared);
    size_t i = 0;
    while (!strcasestr(column->declared, meanings[i].word))
        i++;
    column->type = meanings[i].type;
    const char *size = strchr(column->declared, '(');
    char *rest = NULL;
    int64_t first = size ? g_ascii_strtoll(size + 1, &rest, 10) : 0;
    if (column->type == TYPE_TEXT || column->type == TYPE_BYTES) {
        column->length = first;
    } else if (column->type == TYPE_DECIMAL && size) {
        column->precision = (int)first;
        column->scale = strchr(rest, ',') ? (int)g_ascii_strtoll(strchr(rest, ',') + 1, NULL, 10) : 0;
    } else if (column->type == TYPE_INTEGER || column->type == TYPE_FLOAT) {
        column->bits = 64;
    } else if (column->type == TYPE_TIME || column->type == TYPE_DATETIME || column->type == TYPE_TIMESTAMP) {
        column->scale = 6;
    }
    bool untyped = !*column->declared || (strict && g_ascii_strcasecmp(column->declared, "ANY") == 0);
    return untyped ? AFFINITY_NONE : meanings[i].affinity;
}

static void fill_columns(Table *table, const Value *about, const Batch *rows)
{
    SqliteTable *facts = table->private_data;
    table->n_columns = rows->count;
    table->columns = arena_array(table->arena, Column, rows->count);
    table->key.names = arena_array(table->arena, const char *, rows->count);
    facts->columns = arena_array(table->arena, SqliteColumn, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        int64_t key_position = value_to_int(row[COLUMN_KEY]);
        bool is_rowid = key_position && sql_is_true(about[TABLE_ROWID]);
        Column *column = &table->columns[i];
        *column = (Column){.name = value_copy(table->arena, row[COLUMN_NAME]).data,
                           .declared = value_copy(table->arena, row[COLUMN_TYPE]).data,
                           .nullable = !sql_is_true(row[COLUMN_NOT_NULL]) && !is_rowid,
                           .has_default = sql_is_true(row[COLUMN_DEFAULT]) || is_rowid,
                           .automatic = is_rowid,
                           .generated = sql_is_true(row[COLUMN_GENERATED])};
        facts->columns[i] = (SqliteColumn){.affinity = read_type(column, sql_is_true(about[TABLE_STRICT])),
                                           .indexed = is_rowid || sql_is_true(row[COLUMN_INDEXED])};
        if (key_position) {
            table->key.names[key_position - 1] = column->name;
            table->key.count++;
        }
        table->reuses_keys |= is_rowid && !strcasestr(about[TABLE_SQL].data, "AUTOINCREMENT");
    }
}

Table *sqlite_describe(Connector *connector, const char *name, GError **error)
{
    Sqlite *self = (Sqlite *)connector;
    const char *bare = g_str_has_prefix(name, "main.") ? name + strlen("main.") : name;
    g_autoptr(Batch) found = sqlite_ask(self, embedded_text("connectors/sqlite/table.sql"), bare, error);
    if (found && !found->count)
        error_set(error, ERROR_TABLE, "there is no table \"%s\"", name);
    if (!found || !found->count)
        return NULL;
    const Value *about = found->values;
    g_autoptr(Batch) columns = sqlite_ask(self, embedded_text("connectors/sqlite/columns.sql"), bare, error);
    if (!columns)
        return NULL;

    Table *table = table_new(about[TABLE_NAME].data);
    SqliteTable *facts = table->private_data = arena_array(table->arena, SqliteTable, 1);
    facts->without_rowid = sql_is_true(about[TABLE_WITHOUT_ROWID]);
    facts->resolves_conflicts =
        strcasestr(about[TABLE_SQL].data, "CONFLICT") &&
        g_regex_match_simple("\\bON\\s+CONFLICT\\b", about[TABLE_SQL].data, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    table->quoted = sql_name(table->arena, self->sql.dialect, table->name);
    table->identity = sql_identity_in_file(table, sqlite3_db_filename(self->db, "main"));
    table->revision = value_copy(table->arena, about[TABLE_REVISION]).data;
    table->is_view = g_str_equal(about[TABLE_KIND].data, "view");
    table->records_deletes = sql_is_true(about[TABLE_CAPTURE]);
    if (sqlite3_db_readonly(self->db, "main"))
        table->read_only = "is in a file that we may not write";
    else if (table->is_view && !sql_is_true(about[TABLE_TRIGGERS]))
        table->read_only = "is a view with no INSTEAD OF triggers";
    fill_columns(table, about, columns);
    return table;
}

/* SQLite keeps checks only in the text of CREATE TABLE. */
static void fill_checks(Table *table, Value definition)
{
    g_autoptr(GRegex) check = g_regex_new("(?:'[^']*'|\"[^\"]*\"|--[^\\n]*)(*SKIP)(*FAIL)|"
                                          "\\bCHECK\\s*(\\((?:'[^']*'|\"[^\"]*\"|[^()'\"]++|(?1))*\\))",
                                          G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    table->checks = (Names){arena_array(table->arena, const char *, definition.size / strlen("CHECK()")), 0};
    for (g_regex_match(check, definition.data, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *text = g_match_info_fetch(match, 0);
        table->checks.names[table->checks.count++] = arena_copy(table->arena, text, strlen(text));
    }
}

bool sqlite_detail(Connector *connector, Table *table, GError **error)
{
    Sqlite *self = (Sqlite *)connector;
    g_autoptr(Batch) indexes = sqlite_ask(self, embedded_text("connectors/sqlite/indexes.sql"), table->name, error);
    g_autoptr(Batch) keys =
        indexes ? sqlite_ask(self, embedded_text("connectors/sqlite/foreign_keys.sql"), table->name, error) : NULL;
    g_autoptr(Batch) definition =
        keys ? sqlite_ask(self, "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?", table->name, error)
             : NULL;
    if (!definition)
        return false;
    sql_fill_indexes(table, indexes);
    sql_fill_foreign_keys(table, keys);
    if (definition->count && strcasestr(definition->values[0].data, "CHECK"))
        fill_checks(table, definition->values[0]);
    table->detailed = table->may_select = true;
    table->may_insert = table->may_update = table->may_delete = !table->read_only;
    return true;
}

GStrv sqlite_list_tables(Connector *connector, GError **error)
{
    return sql_list((SqlConnector *)connector,
                    "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' "
                    "AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'navette_*' ORDER BY name",
                    error);
}

bool sqlite_has_table(SqlConnector *sql, const char *name, bool *found, GError **error)
{
    g_autoptr(Batch) rows = sqlite_ask((Sqlite *)sql, "SELECT 1 FROM sqlite_schema WHERE name = ?", name, error);
    *found = rows && rows->count;
    return rows != NULL;
}
