/* Tables, from PostgreSQL's catalogs. */
#include "connectors/sql/catalog.h"

#include "connectors/postgres/server.h"
#include "connectors/sql/rules.h"
#include "connectors/sql/statement.h"
#include "hub/base/embedded.h"
#include "hub/base/error.h"

#define VARHDRSZ 4 /* Added to the modifiers of character and numeric types. */

enum {
    TABLE_POSITION,
    TABLE_OID,
    TABLE_KIND,
    TABLE_NAME,
    TABLE_QUOTED,
    TABLE_PLAIN,
    TABLE_CAPTURE,
    TABLE_UPDATABLE,
    TABLE_POLICIES,
    TABLE_ON_STANDBY,
    TABLE_IDENTITY,
    COLUMN_NAME,
    COLUMN_TYPE,
    COLUMN_MODIFIER,
    COLUMN_DECLARED,
    COLUMN_NOT_NULL,
    COLUMN_HAS_DEFAULT,
    COLUMN_IDENTITY,
    COLUMN_GENERATED,
    COLUMN_DEFAULT,
    COLUMN_INSERTABLE,
    COLUMN_KEY,
    COLUMN_INDEXED,
    COLUMN_NUMBER,
    DESCRIBE_WIDTH,
};
enum { SPELLED_EXACT, SPELLED_SPLIT, SPELLED_FOLDED, N_SPELLINGS };
enum { BASE_ASKED, BASE_TYPE, BASE_MODIFIER, BASE_NOT_NULL, BASE_HAS_DEFAULT, BASE_CAST, BASE_WIDTH };

typedef struct {
    uint32_t oid;
    Type type;
    const char *cast;
    int bits;
} BuiltIn;

/* Any other type is text to us. */
static const BuiltIn built_ins[] = {
    {OID_BOOL, TYPE_BOOLEAN, "boolean", 0},
    {OID_BYTEA, TYPE_BYTES, "bytea", 0},
    {OID_INT8, TYPE_INTEGER, "bigint", 64},
    {OID_INT2, TYPE_INTEGER, "smallint", 16},
    {OID_INT4, TYPE_INTEGER, "integer", 32},
    {OID_TEXT, TYPE_TEXT, "text", 0},
    {OID_JSON, TYPE_JSON, "json", 0},
    {OID_FLOAT4, TYPE_FLOAT, "real", 32},
    {OID_FLOAT8, TYPE_FLOAT, "float8", 64},
    {OID_MONEY, TYPE_DECIMAL, "numeric::money", 0}, /* Its own spelling follows lc_monetary. */
    {OID_BPCHAR, TYPE_TEXT, "bpchar", 0},
    {OID_VARCHAR, TYPE_TEXT, "varchar", 0},
    {OID_DATE, TYPE_DATE, "date", 0},
    {OID_TIME, TYPE_TIME, "time", 0},
    {OID_TIMESTAMP, TYPE_DATETIME, "timestamp", 0},
    {OID_TIMESTAMPTZ, TYPE_TIMESTAMP, "timestamptz", 0},
    {OID_NUMERIC, TYPE_DECIMAL, "numeric", 0},
    {OID_UUID, TYPE_UUID, "uuid", 0},
    {OID_JSONB, TYPE_JSON, "jsonb", 0},
};

static const BuiltIn *find_built_in(Value oid)
{
    for (size_t i = 0; i < G_N_ELEMENTS(built_ins); i++)
        if (built_ins[i].oid == value_to_int(oid))
            return &built_ins[i];
    return NULL;
}

static bool ask(SqlConnector *self, const char *path, const char *parameter, Batch *out, GError **error)
{
    Value value = value_of(parameter);
    return self->driver->query(self, embedded_text(path), &value, 1, out, NULL, error);
}

static void read_modifier(Column *column, uint32_t type, int64_t modifier)
{
    column->padded = type == OID_BPCHAR;
    if (type == OID_TIME || type == OID_TIMESTAMP || type == OID_TIMESTAMPTZ) {
        column->scale = modifier < 0 ? 6 : (int)modifier;
    } else if (modifier >= VARHDRSZ && (type == OID_BPCHAR || type == OID_VARCHAR)) {
        column->length = modifier - VARHDRSZ;
    } else if (modifier >= VARHDRSZ && type == OID_NUMERIC) {
        column->precision = (int)((modifier - VARHDRSZ) >> 16);
        column->scale = (int)((((modifier - VARHDRSZ) & 0x7ff) ^ 0x400) - 0x400); /* 11 bits, signed. */
        if (column->scale < 0) {
            /* It rounds to tens or more, which reading back will show. */
            column->precision -= column->scale;
            column->scale = 0;
        }
    }
}

/* `bases` is the result of types.sql. */
static void fill_type(Arena *arena, Column *column, PgColumn *facts, const Value *row, const Batch *bases)
{
    Value type = row[COLUMN_TYPE];
    int64_t modifier = value_to_int(row[COLUMN_MODIFIER]);
    for (size_t i = 0; i < bases->count; i++) {
        const Value *base = batch_row(bases, i);
        if (!value_same_bytes(base[BASE_ASKED], row[COLUMN_TYPE]))
            continue;
        type = base[BASE_TYPE];
        modifier = MAX(modifier, value_to_int(base[BASE_MODIFIER]));
        column->nullable &= !sql_is_true(base[BASE_NOT_NULL]);
        column->has_default |= sql_is_true(base[BASE_HAS_DEFAULT]);
        facts->cast = value_copy(arena, base[BASE_CAST]).data;
    }
    facts->type = (uint32_t)value_to_int(type);
    const BuiltIn *built_in = find_built_in(type);
    if (built_in) {
        column->type = built_in->type;
        column->bits = built_in->bits;
        facts->cast = built_in->cast;
    }
    read_modifier(column, facts->type, modifier);
}

static void fill_column(Table *table, size_t index, const Value *row, const Batch *bases)
{
    Column *column = &table->columns[index];
    PgColumn *facts = &((PgTable *)table->private_data)->columns[index];
    const char *expression = row[COLUMN_DEFAULT].data ? row[COLUMN_DEFAULT].data : "";
    bool serial = g_str_has_prefix(expression, "nextval(");
    bool random = g_str_equal(expression, "gen_random_uuid()") || g_str_equal(expression, "uuid_generate_v4()") ||
                  g_str_has_suffix(expression, ".uuid_generate_v4()");
    *column = (Column){.name = value_copy(table->arena, row[COLUMN_NAME]).data,
                       .declared = value_copy(table->arena, row[COLUMN_DECLARED]).data,
                       .number = (int)value_to_int(row[COLUMN_NUMBER]),
                       .nullable = !sql_is_true(row[COLUMN_NOT_NULL]),
                       .has_default = sql_is_true(row[COLUMN_HAS_DEFAULT]) || sql_is_true(row[COLUMN_IDENTITY]),
                       .automatic = serial || sql_is_true(row[COLUMN_IDENTITY]),
                       .generated = sql_is_true(row[COLUMN_GENERATED]),
                       .enforced = true};
    fill_type(table->arena, column, facts, row, bases);
    facts->indexed = sql_is_true(row[COLUMN_INDEXED]);
    if ((serial || random) && sql_is_true(row[COLUMN_INSERTABLE]))
        facts->advance = value_copy(table->arena, row[COLUMN_DEFAULT]).data;
    if (!value_is_null(row[COLUMN_KEY])) {
        table->key.names[value_to_int(row[COLUMN_KEY]) - 1] = column->name;
        table->key.count++;
    }
}

static Table *build_table(const Batch *rows, const Batch *bases)
{
    const Value *about = rows->values;
    Table *table = table_new(about[TABLE_NAME].data);
    Arena *arena = table->arena;
    PgTable *facts = table->private_data = arena_array(arena, PgTable, 1);
    *facts = (PgTable){.oid = value_copy(arena, about[TABLE_OID]).data,
                       .columns = arena_array(arena, PgColumn, rows->count),

                       .plain = sql_is_true(about[TABLE_PLAIN])};
    table->quoted = value_copy(arena, about[TABLE_QUOTED]).data;
    table->identity = value_copy(arena, about[TABLE_IDENTITY]).data;
    table->has_policies = sql_is_true(about[TABLE_POLICIES]);
    table->is_view = strchr("vm", about[TABLE_KIND].data[0]) != NULL;
    table->records_deletes = facts->plain && sql_is_true(about[TABLE_CAPTURE]);
    if (sql_is_true(about[TABLE_ON_STANDBY]))
        table->read_only = "is on a hot standby";
    else if (about[TABLE_KIND].data[0] == 'f')
        table->read_only = "is a foreign table, which does not commit together with this database";
    else if (!sql_is_true(about[TABLE_UPDATABLE]))
        table->read_only = "is a view that cannot be written";
    table->n_columns = rows->count;
    table->columns = arena_array(arena, Column, rows->count);
    table->key.names = arena_array(arena, const char *, rows->count);
    g_autoptr(GString) signature = g_string_new("");
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        fill_column(table, i, row, bases);
        g_string_append_printf(signature, "%s %s %s,", row[COLUMN_TYPE].data, row[COLUMN_MODIFIER].data,
                               row[COLUMN_HAS_DEFAULT].data);
    }
    facts->signature = arena_copy(arena, signature->str, signature->len);
    return table;
}

static const char *quote_with_schema(Arena *arena, const char *name)
{
    const char *dot = strchr(name, '.');
    if (!dot || dot == name || !dot[1])
        return sql_name(arena, &pg_dialect, name);
    const char *schema = arena_copy(arena, name, (size_t)(dot - name));
    return arena_printf(arena, "%s.%s", sql_name(arena, &pg_dialect, schema), sql_name(arena, &pg_dialect, dot + 1));
}

static void append_element(GString *array, const char *text)
{
    g_autoptr(GString) element = g_string_new(text);
    g_string_replace(element, "\\", "\\\\", 0);
    g_string_replace(element, "\"", "\\\"", 0);
    g_string_append_printf(array, "%c\"%s\"", array->len ? ',' : '{', element->str);
}

/* The parameters of describe.sql. */
static void list_spellings(Arena *arena, const char *const *names, size_t count, Value arrays[N_SPELLINGS])
{
    for (size_t k = 0; k < N_SPELLINGS; k++) {
        g_autoptr(GString) array = g_string_new("");
        for (size_t i = 0; i < count; i++) {
            g_autofree char *folded = g_ascii_strdown(names[i], -1);
            append_element(array, k == SPELLED_EXACT
                                      ? sql_name(arena, &pg_dialect, names[i])
                                      : quote_with_schema(arena, k == SPELLED_SPLIT ? names[i] : folded));
        }
        arrays[k] = value_of(arena_printf(arena, "%s}", array->str));
    }
}

static bool find_bases(SqlConnector *self, const Batch *rows, Batch *bases, GError **error)
{
    g_autoptr(GString) others = g_string_new("");
    for (size_t i = 0; i < rows->count; i++)
        if (!find_built_in(batch_row(rows, i)[COLUMN_TYPE]))
            g_string_append_printf(others, "%c%s", others->len ? ',' : '{', batch_row(rows, i)[COLUMN_TYPE].data);
    return !others->len ||
           ask(self, "connectors/postgres/types.sql", g_string_append_c(others, '}')->str, bases, error);
}

bool pg_describe_many(Connector *connector, const char *const *names, size_t count, Table **tables, GError **error)
{
    SqlConnector *self = (SqlConnector *)connector;
    g_autoptr(Batch) rows = batch_new(DESCRIBE_WIDTH);
    g_autoptr(Batch) bases = batch_new(BASE_WIDTH);
    Value spellings[N_SPELLINGS];
    list_spellings(rows->arena, names, count, spellings);
    const char *sql = embedded_text("connectors/postgres/describe.sql");
    if (!self->driver->query(self, sql, spellings, N_SPELLINGS, rows, NULL, error) ||
        !find_bases(self, rows, bases, error))
        return false;
    for (size_t first = 0; first < rows->count;) {
        Batch columns = {.width = rows->width, .count = sql_run_length(rows, first), .values = batch_row(rows, first)};
        tables[value_to_int(columns.values[TABLE_POSITION])] = build_table(&columns, bases);
        first += columns.count;
    }
    return true;
}

Table *pg_describe(Connector *connector, const char *name, GError **error)
{
    Table *table = NULL;
    if (pg_describe_many(connector, &name, 1, &table, error) && !table)
        error_set(error, ERROR_TABLE, "there is no table \"%s\"", name);
    return table;
}

static void fill_labels(Arena *arena, Column *column, const Batch *rows)
{
    Names labels = {0};
    for (size_t i = 0; i < rows->count; i++) {
        if (!g_str_equal(column->name, batch_row(rows, i)[0].data))
            continue;
        if (!labels.names)
            labels.names = arena_array(arena, const char *, rows->count - i);
        labels.names[labels.count++] = value_copy(arena, batch_row(rows, i)[1]).data;
    }
    column->labels = labels;
}

static void fill_denials(Arena *arena, Column *column, const Batch *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        if (!g_str_equal(column->name, row[0].data))
            continue;
        column->insert_denied |= g_str_equal(row[1].data, "INSERT");
        column->update_denied |= g_str_equal(row[1].data, "UPDATE");
        if (row[2].data)
            column->forbidden_sequence = value_copy(arena, row[2]).data;
    }
}

bool pg_detail(Connector *connector, Table *table, GError **error)
{
    SqlConnector *self = (SqlConnector *)connector;
    const char *oid = ((const PgTable *)table->private_data)->oid;
    g_autoptr(Batch) indexes = batch_new(4);
    g_autoptr(Batch) keys = batch_new(6);
    g_autoptr(Batch) rights = batch_new(5);
    g_autoptr(Batch) denials = batch_new(3);
    g_autoptr(Batch) labels = batch_new(2);
    Value parameter = value_of(oid);
    if (!sql_queue(self, embedded_text("connectors/postgres/indexes.sql"), &parameter, 1, indexes, error) ||
        !sql_queue(self, embedded_text("connectors/postgres/foreign_keys.sql"), &parameter, 1, keys, error) ||
        !sql_queue(self, embedded_text("connectors/postgres/denials.sql"), &parameter, 1, denials, error) ||
        !sql_queue(self, embedded_text("connectors/postgres/labels.sql"), &parameter, 1, labels, error) ||
        !ask(self, "connectors/postgres/rights.sql", oid, rights, error))
        return false;
    sql_fill_indexes(table, indexes);
    sql_fill_foreign_keys(table, keys);
    table->may_select = sql_is_true(rights->values[0]);
    table->may_insert = sql_is_true(rights->values[1]);
    table->may_update = sql_is_true(rights->values[2]);
    table->may_delete = sql_is_true(rights->values[3]);
    table->checks = (Names){arena_array(table->arena, const char *, rights->count), 0};
    for (size_t i = 0; i < rights->count && batch_row(rights, i)[4].data; i++)
        table->checks.names[table->checks.count++] = value_copy(table->arena, batch_row(rights, i)[4]).data;
    for (size_t i = 0; i < table->n_columns; i++) {
        fill_denials(table->arena, &table->columns[i], denials);
        fill_labels(table->arena, &table->columns[i], labels);
    }
    table->detailed = true;
    return true;
}

bool pg_read_rules(Connector *connector, Table *table, GError **error)
{
    SqlConnector *self = (SqlConnector *)connector;
    Value oid = value_of(((const PgTable *)table->private_data)->oid);
    g_autoptr(Batch) indexes = batch_new(5);
    g_autoptr(Batch) guards = batch_new(4);
    g_autoptr(Batch) defaults = batch_new(2);
    if (!sql_queue(self, embedded_text("connectors/postgres/loose_indexes.sql"), &oid, 1, indexes, error) ||
        !sql_queue(self, embedded_text("connectors/postgres/guards.sql"), &oid, 1, guards, error) ||
        !ask(self, "connectors/postgres/defaults.sql", oid.data, defaults, error))
        return false;
    sql_fill_loose_indexes(table, indexes);
    sql_fill_guards(table, guards);
    sql_fill_constants(table, defaults);
    return true;
}

GStrv pg_list_tables(Connector *connector, GError **error)
{
    return sql_list((SqlConnector *)connector, embedded_text("connectors/postgres/tables.sql"), error);
}

bool pg_may_create_tables(Connector *connector, bool *may, GError **error)
{
    g_autoptr(Batch) answer = batch_new(1);
    bool asked = sql_query((SqlConnector *)connector, "SELECT 1 WHERE has_schema_privilege(current_schema(), 'CREATE')",
                           answer, error);
    *may = answer->count > 0;
    return asked;
}

bool pg_has_table(SqlConnector *self, const char *name, bool *found, GError **error)
{
    g_autoptr(Batch) rows = batch_new(1);
    Value value = value_of(name);
    if (!self->driver->query(self, "SELECT 1 WHERE to_regclass($1) IS NOT NULL", &value, 1, rows, NULL, error))
        return false;
    *found = rows->count > 0;
    return true;
}

bool pg_zone_is_utc(const char *zone)
{
    static const char *const names[] = {"utc",   "uct",   "universal", "zulu", "gmt",      "gmt0",
                                        "gmt+0", "gmt-0", "greenwich", "utc0", "<+00>-00", NULL};
    g_autofree char *folded = g_ascii_strdown(zone, -1);
    return g_strv_contains(names, g_str_has_prefix(folded, "etc/") ? folded + strlen("etc/") : folded);
}

const char *pg_zone_literal(Arena *arena, const char *zone)
{
    if (*zone == '+' || *zone == '-') /* PostgreSQL counts an offset westwards. */
        zone = arena_printf(arena, "UTC%c%s", *zone == '+' ? '-' : '+', zone + 1);
    return sql_literal(arena, zone);
}
