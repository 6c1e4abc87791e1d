/* Foresees what a table would refuse. The engine itself judges by a check constraint or an index, in a query
 * that writes and locks nothing. */
#include "connectors/sql/catalog.h"
#include "connectors/sql/statement.h"

enum { ROWS_PER_QUERY = 100, MOST_PARAMETERS = 900 };

static void append_names(GString *sql, const Dialect *dialect, const Shape *shape)
{
    for (size_t i = 0; i < shape->n_columns; i++) {
        g_string_append(sql, ", ");
        sql_append_name(sql, dialect, shape->columns[i]->name);
    }
}

/* A first row, numbered -1, gives each column the type and the collation that it has in the table. */
static void append_head(GString *sql, const Dialect *dialect, const Shape *shape)
{
    g_string_append(sql, " FROM (");
    if (!dialect->names_values) {
        g_string_append(sql, "SELECT -1 AS navette_row");
        append_names(sql, dialect, shape);
        g_string_append_printf(sql, " FROM %s WHERE 1 = 0", shape->table->quoted);
        return;
    }
    g_string_append(sql, "VALUES (-1");
    for (size_t i = 0; i < shape->n_columns; i++) {
        g_string_append(sql, ", (SELECT ");
        sql_append_name(sql, dialect, shape->columns[i]->name);
        g_string_append_printf(sql, " FROM %s WHERE 1 = 0)", shape->table->quoted);
    }
}

static void append_tail(GString *sql, const Dialect *dialect, const Shape *shape)
{
    g_string_append(sql, dialect->names_values ? ")) AS " : ") AS ");
    sql_append_name(sql, dialect, shape->table->name);
    if (dialect->names_values) {
        g_string_append(sql, " (navette_row");
        append_names(sql, dialect, shape);
        g_string_append_c(sql, ')');
    }
    g_string_append(sql, " WHERE navette_row >= 0");
}

static void append_value(GString *sql, const Dialect *dialect, const Column *column, size_t number)
{
    const char *type = dialect->cast_type(column);
    g_string_append(sql, type ? ", CAST(" : ", ");
    sql_append_placeholder(sql, dialect, number);
    if (type)
        g_string_append_printf(sql, " AS %s)", type);
}

static Value parameter_of(const Shape *shape, size_t column, Value value)
{
    if (shape->types[column] != TYPE_BOOLEAN || shape->columns[column]->type == TYPE_TEXT || !value.data)
        return value;
    return value_of(g_str_equal(value.data, "true") ? "1" : g_str_equal(value.data, "false") ? "0" : value.data);
}

/* MariaDB's catalog gives the bare condition. PostgreSQL's may end in NOT VALID or NO INHERIT. */
static void append_condition(GString *sql, const char *check)
{
    if (g_regex_match_simple("^CHECK\\s*\\(", check, G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
        const char *start = strchr(check, '(');
        g_string_append_len(sql, start, strrchr(check, ')') + 1 - start);
    } else {
        g_string_append_printf(sql, "(%s)", check);
    }
}

/* Runs "BEFORE FROM rows WHERE true AFTER", in which the rows pass for the table and are numbered by navette_row. */
static bool ask_of_rows(SqlConnector *self, const Shape *shape, const Batch *rows, const char *before,
                        const char *after, Batch *out, GError **error)
{
    size_t step = CLAMP(MOST_PARAMETERS / shape->n_columns, 1, ROWS_PER_QUERY);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autofree Value *parameters = g_new(Value, step * shape->n_columns);
    for (size_t first = 0; self->dialect->cast_type && first < rows->count; first += step) {
        size_t count = 0;
        append_head(g_string_assign(sql, before), self->dialect, shape);
        for (size_t row = first; row < MIN(first + step, rows->count); row++) {
            g_string_append_printf(sql, "%s%zu", self->dialect->names_values ? "), (" : " UNION ALL SELECT ", row);
            for (size_t i = 0; i < shape->n_columns; i++) {
                parameters[count++] = parameter_of(shape, i, batch_row(rows, row)[i]);
                append_value(sql, self->dialect, shape->columns[i], count);
            }
        }
        append_tail(sql, self->dialect, shape);
        if (!self->driver->query(self, g_string_append(sql, after)->str, parameters, count, out, NULL, error))
            return false;
    }
    return true;
}

bool sql_try_check(Connector *connector, const Shape *shape, const char *check, const Batch *rows, bool *broken,
                   GError **error)
{
    g_autoptr(GString) condition = g_string_new(" AND NOT ");
    append_condition(condition, check);
    g_autoptr(Batch) found = batch_new(1);
    bool ok = ask_of_rows((SqlConnector *)connector, shape, rows, "SELECT navette_row", condition->str, found, error);
    for (size_t i = 0; i < found->count; i++)
        broken[value_to_int(found->values[i])] = true;
    return ok;
}

/* Gives each row's number, whether its entry is taken, and its folded terms. */
static char *entries_query(const Table *table, const LooseIndex *index, const char *condition)
{
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT navette_row, EXISTS (SELECT 1 FROM %s WHERE (%s)", table->quoted, condition);
    for (size_t i = 0; i < index->n_terms; i++)
        g_string_append_printf(sql, " AND %s = navette_%zu", index->terms[i].stored, i);
    g_string_append_c(sql, ')');
    for (size_t i = 0; i < index->n_terms; i++)
        g_string_append_printf(sql, ", navette_folded_%zu", i);
    g_string_append(sql, " FROM (SELECT navette_row");
    for (size_t i = 0; i < index->n_terms; i++)
        g_string_append_printf(sql, ", %s AS navette_%zu, %s AS navette_folded_%zu", index->terms[i].given, i,
                               index->terms[i].folded, i);
    return g_string_free(sql, FALSE);
}

static uint64_t hash_entry(const Value *terms, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        if (value_is_null(terms[i]))
            return 0;
        hash = value_hash(terms[i], (hash + 1) * HASH_SPREAD);
    }
    return hash;
}

bool sql_try_index(Connector *connector, const Shape *shape, const LooseIndex *index, const Batch *rows,
                   IndexEntry *entries, GError **error)
{
    const char *condition = index->condition ? index->condition : "1 = 1";
    g_autofree char *before = entries_query(shape->table, index, condition);
    g_autofree char *after = g_strdup_printf(" AND (%s)) navette_given", condition);
    g_autoptr(Batch) found = batch_new(2 + index->n_terms);
    bool ok = ask_of_rows((SqlConnector *)connector, shape, rows, before, after, found, error);
    for (size_t i = 0; i < found->count; i++) {
        const Value *row = batch_row(found, i);
        entries[value_to_int(row[0])] = (IndexEntry){hash_entry(row + 2, index->n_terms), sql_is_true(row[1])};
    }
    return ok;
}

const char *sql_vet(Connector *connector, const Column *column, Value value)
{
    SqlConnector *self = (SqlConnector *)connector;
    if (column->labels.count && !names_contain(column->labels, value.data))
        return "is not one of its enum type's labels";
    return self->driver->vet(self, column, value);
}
