/* Finds with a query the rows that a constraint is sure to refuse. Trying them would cost a statement each, and leave
 * gaps in the keys. */
#include "connectors/odbc/dialects/mariadb.h"

#include "connectors/odbc/write.h"
#include "connectors/sql/statement.h"
#include "hub/base/embedded.h"

enum { KIND, NAMES, TEST, MESSAGE }; /* Of constraints.sql. */
enum { KIND_REQUIRED = 1, KIND_UNIQUE = 3 };
#define UNWRITTEN SIZE_MAX

typedef struct {
    Odbc *odbc;
    const Table *table;
    size_t n_key;      /* 0 for an insert. */
    GString *branches; /* Of a CASE that gives a refused row's kind and message. */
    GPtrArray *read;   /* The columns (const Column *) that they name. */
} Screen;

static size_t written_at(const Piece *piece, const Column *column)
{
    for (size_t i = 0; i < piece->n_columns; i++)
        if (piece_column(piece, i) == column)
            return i;
    return UNWRITTEN;
}

/* Whether we can tell just what the column would hold. Other types round, pad or respell a value as they store it. */
static bool is_known(const Screen *screen, const Piece *piece, const Column *column)
{
    if (column->generated || (column->automatic && !screen->n_key))
        return false;
    if (written_at(piece, column) == UNWRITTEN) /* A time may be stamped by ON UPDATE. */
        return screen->n_key && column->type != TYPE_TIMESTAMP && column->type != TYPE_DATETIME;
    return g_regex_match_simple("^([a-z]*int|decimal|date|datetime|varchar|[a-z]*text)(\\(.*\\))?( unsigned)?$",
                                column->declared, 0, 0);
}

static void consider(Screen *screen, const Piece *piece, const Value *test)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) read = g_ptr_array_new();
    bool is_required = value_to_int(test[KIND]) == KIND_REQUIRED;
    for (const Column *column = screen->table->columns; column < screen->table->columns + screen->table->n_columns;
         column++) {
        if (!strstr(test[NAMES].data, sql_name(arena, screen->odbc->sql.dialect, column->name)))
            continue;
        if (is_required ? written_at(piece, column) != UNWRITTEN : !is_known(screen, piece, column))
            return;
        if (!is_required && !g_ptr_array_find(screen->read, column, NULL))
            g_ptr_array_add(read, (void *)column);
    }
    g_ptr_array_extend(screen->read, read, NULL, NULL);
    g_string_append_printf(screen->branches, " WHEN %s THEN CONCAT(%s, CONVERT(%s USING utf8mb4))", test[TEST].data,
                           test[KIND].data, test[MESSAGE].data);
}

static void add_typed(Statement *statement, const Column *column, Value value)
{
    const char *type = statement->odbc->sql.dialect->cast_type(column);
    g_string_append(statement->sql, type ? ",CAST(" : ",");
    statement_add_value(statement, column, value);
    if (column->type == TYPE_DECIMAL)
        statement_add(statement, " AS DECIMAL(%d,%d))", column->precision, column->scale);
    else if (column->type == TYPE_DATETIME)
        statement_add(statement, " AS DATETIME(%d))", column->scale);
    else if (type)
        statement_add(statement, " AS %s)", type);
}

/* The table u. Its empty first part gives each column its collation. */
static void add_given(Statement *statement, const Screen *screen, const Piece *run)
{
    const Shape *shape = run->changes->shape;
    statement_add(statement, "(SELECT 0 AS navette_row");
    for (size_t k = 0; k < screen->n_key; k++) {
        statement_add_column(statement, ", $", "", shape->columns[k]);
        statement_add(statement, " AS navette_key%zu", k);
    }
    g_autoptr(GArray) given = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (guint i = 0; i < screen->read->len; i++) {
        size_t at = written_at(run, screen->read->pdata[i]);
        if (at != UNWRITTEN)
            statement_add_column(statement, ", $", "", screen->read->pdata[i]);
        g_array_append_vals(given, &at, at != UNWRITTEN);
    }
    statement_add(statement, " FROM %s WHERE FALSE", screen->table->quoted);
    for (size_t row = 0; row < run->count; row++) {
        g_string_append(statement->sql, " UNION ALL SELECT ");
        statement_add_number(statement, run->rows[row]);
        for (size_t k = 0; k < screen->n_key; k++) {
            g_string_append_c(statement->sql, ',');
            statement_add_operand(statement, shape->columns[k], batch_row(run->changes->keys, run->rows[row])[k]);
        }
        for (guint i = 0; i < given->len; i++) {
            size_t at = g_array_index(given, size_t, i);
            add_typed(statement, piece_column(run, at), piece_value(run, row, at));
        }
    }
    statement_add(statement, ") u");
}

static void add_query(Statement *statement, const Screen *screen, const Piece *run)
{
    statement_add(statement, "SELECT navette_row, CASE%s END AS navette_fate FROM (SELECT navette_row",
                  screen->branches->str);
    for (guint i = 0; i < screen->read->len; i++)
        statement_add_column(statement, ", $", written_at(run, screen->read->pdata[i]) == UNWRITTEN ? "t." : "u.",
                             screen->read->pdata[i]);
    statement_add(statement, " FROM ");
    add_given(statement, screen, run);
    if (screen->n_key)
        statement_add(statement, " STRAIGHT_JOIN %s t", screen->table->quoted);
    for (size_t k = 0; k < screen->n_key; k++) {
        statement_add_column(statement, k ? " AND $" : " ON $", "t.", run->changes->shape->columns[k]);
        statement_add(statement, " = navette_key%zu", k);
    }
    statement_add(statement, ") navette_new HAVING navette_fate IS NOT NULL");
}

static bool screen_chunk(const Piece *chunk, void *data, GError **error)
{
    const Screen *screen = data;
    g_auto(Statement) block = statement_start(screen->odbc);
    g_auto(Statement) inner = statement_start(screen->odbc);
    statement_add(&block, "%s ", screen->odbc->dialect.block);
    for (Piece run = *chunk; run.rows < chunk->rows + chunk->count; run.rows += run.count) {
        run.count = MIN(STATEMENT_MOST_BRANCHES, (size_t)(chunk->rows + chunk->count - run.rows));
        add_query(&inner, screen, &run);
        statement_add_inner(&block, &inner);
    }
    statement_add(&block, "END");
    const Reply *reply = NULL;
    statement_run(&block, &reply, NULL, error);
    for (size_t i = 0; reply && i < reply->rows->count; i++) {
        const Value *row = batch_row(reply->rows, i);
        chunk->changes->verdicts[value_to_int(row[0])] = piece_verdict(
            chunk, row[1].data[0] - '0' == KIND_UNIQUE ? REASON_DUPLICATE : REASON_REFUSED, row[1].data + 1);
    }
    return reply != NULL;
}

bool mariadb_screen(Odbc *self, const Piece *piece, GError **error)
{
    const Shape *shape = piece->changes->shape;
    const Location *location = shape->table->private_data;
    bool updating = piece->changes->operation == OPERATION_UPDATE;
    if (shape->table->is_view)
        return true;
    const Batch *tests =
        odbc_rows(self, embedded_text("connectors/odbc/dialects/mariadb/constraints.sql"),
                  (Value[]){location->schema, location->table, value_of(updating ? "UPDATE" : "INSERT")}, 3, error);
    g_autoptr(GString) branches = g_string_new("");
    g_autoptr(GPtrArray) read = g_ptr_array_new();
    Screen screen = {self, shape->table, updating ? shape->n_key : 0, branches, read};
    for (size_t i = 0; tests && i < tests->count; i++)
        consider(&screen, piece, batch_row(tests, i));
    return tests && (!branches->len || odbc_each_chunk(self, piece, SIZE_MAX, screen_chunk, &screen, error));
}
