#include "connectors/odbc/statement.h"

#include <float.h>

#include "connectors/odbc/values.h"
#include "connectors/sql/statement.h"

Statement statement_start(Odbc *odbc)
{
    return (Statement){odbc, g_string_new(""), g_array_new(FALSE, FALSE, sizeof(Parameter)), arena_new(), NULL, {0}};
}

void statement_clear(Statement *statement)
{
    g_string_free(statement->sql, TRUE);
    g_array_unref(statement->parameters);
    arena_free(statement->arena);
}

void statement_add(Statement *statement, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(statement->sql, format, arguments);
    va_end(arguments);
}

void statement_separate(Statement *statement, size_t index, const char *text)
{
    if (index)
        g_string_append(statement->sql, text);
}

void statement_add_column(Statement *statement, const char *expression, const char *prefix, const Column *column)
{
    for (const char *at = expression ? expression : "$"; *at; at++) {
        if (*at == '$')
            sql_append_name(g_string_append(statement->sql, prefix), statement->odbc->sql.dialect, column->name);
        else
            g_string_append_c(statement->sql, *at);
    }
}

void statement_add_reads(Statement *statement, const char *prefix, const Column *const *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *read = columns[i]->type == TYPE_BYTES ? NULL : odbc_fact(statement->odbc, columns[i])->read;
        statement_separate(statement, i, ", ");
        statement_add_column(statement, read, prefix, columns[i]);
    }
}

static bool has_column(const Column *const *columns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(columns[i]->name, name))
            return true;
    return false;
}

bool covers_primary_key(const Table *table, const Column *const *columns, size_t count)
{
    for (size_t i = 0; i < table->key.count; i++)
        if (!has_column(columns, count, table->key.names[i]))
            return false;
    return table->key.count > 0;
}

void statement_add_table(Statement *statement, const Table *table, const char *alias, const Column *const *columns,
                         size_t count)
{
    const char *hint = statement->odbc->dialect.key_hint;
    bool hinted = hint && covers_primary_key(table, columns, count);
    statement_add(statement, "%s %s %s", table->quoted, alias, hinted ? hint : "");
}

static void add_parameter(Statement *statement, const TypeFact *fact, const char *expression, const Column *column,
                          Value value)
{
    Parameter parameter = {values_outgoing(statement->odbc, statement->arena, fact, column, value),
                           column->type == TYPE_BYTES};
    g_array_append_val(statement->parameters, parameter);
    g_string_append(statement->sql, expression ? expression : "?");
}

void statement_add_value(Statement *statement, const Column *column, Value value)
{
    const TypeFact *fact = odbc_fact(statement->odbc, column);
    add_parameter(statement, fact, fact->write, column, value);
}

void statement_add_operand(Statement *statement, const Column *column, Value value)
{
    const TypeFact *fact = odbc_fact(statement->odbc, column);
    add_parameter(statement, fact, fact->match ? fact->match : fact->write, column, value);
}

void statement_add_number(Statement *statement, size_t number)
{
    g_array_append_vals(statement->parameters, &(Parameter){.value = value_of_int(statement->arena, (int64_t)number)},
                        1);
    g_string_append_c(statement->sql, '?');
}

/* A cast for each key would make a long list slow to parse, and any engine compares a short integer exactly. */
static void add_listed(Statement *statement, const Column *column, Value key)
{
    bool is_short = column->type == TYPE_INTEGER && key.size <= DBL_DIG;
    (is_short ? statement_add_value : statement_add_operand)(statement, column, key);
}

void statement_add_keys(Statement *statement, const Shape *shape, size_t width, const Value *const *keys, size_t count)
{
    GString *sql = statement->sql;
    if (width == 1 && count > 1) {
        statement_add_column(statement, "$ IN (", "", shape->columns[0]);
        for (size_t row = 0; row < count; row++) {
            statement_separate(statement, row, ",");
            add_listed(statement, shape->columns[0], keys[row][0]);
        }
        g_string_append_c(sql, ')');
        return;
    }
    for (size_t row = 0; row < count; row++) {
        statement_separate(statement, row, " OR ");
        for (size_t i = 0; i < width; i++) {
            statement_add_column(statement, i ? " AND $ = " : "$ = ", "", shape->columns[i]);
            statement_add_operand(statement, shape->columns[i], keys[row][i]);
        }
    }
}

void statement_add_inner(Statement *block, Statement *inner)
{
    if (g_strcmp0(block->inner, inner->sql->str) != 0) {
        Parameter text = {.value = value_copy(block->arena, (Value){inner->sql->str, inner->sql->len})};
        block->inner = text.value.data;
        g_array_append_val(block->parameters, text);
        g_string_append(block->sql, "PREPARE navette FROM ?;");
    }
    g_string_append(block->sql, "EXECUTE navette");
    for (guint i = 0; i < inner->parameters->len; i++)
        g_string_append(block->sql, i ? ",?" : " USING ?");
    g_string_append_c(block->sql, ';');
    g_array_append_vals(block->parameters, inner->parameters->data, inner->parameters->len);
    arena_adopt(block->arena, inner->arena);
    g_array_set_size(inner->parameters, 0);
    g_string_truncate(inner->sql, 0);
}

const Call *statement_call(Statement *statement)
{
    Call *call = &statement->call;
    call->sql = statement->sql->str;
    call->parameters = (void *)statement->parameters->data;
    call->n_parameters = statement->parameters->len / MAX(call->n_sets, 1);
    return call;
}

Outcome statement_run(Statement *statement, const Reply **reply, Verdict *refusal, GError **error)
{
    return odbc_call(statement->odbc, statement_call(statement), reply, refusal, error);
}

size_t statement_capacity(const Odbc *odbc, size_t n_parameters)
{
    size_t most_rows = MAX(odbc->dialect.most_rows, STATEMENT_USUAL_ROWS);
    return CLAMP(odbc->dialect.most_parameters / MAX(n_parameters, 1), 1, most_rows);
}

/* An engine searches a list, but tries each OR in turn. */
size_t statement_key_capacity(const Odbc *odbc, size_t width, size_t n_parameters)
{
    size_t capacity = statement_capacity(odbc, width + n_parameters);
    return width > 1 ? MIN(capacity, STATEMENT_USUAL_ROWS) : capacity;
}
