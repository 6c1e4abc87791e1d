/* A statement about a shape's rows, built together with its parameters in the dialect's spelling. */
#pragma once

#include "connectors/odbc/connection.h"

/* Under every engine's limits on a list. */
#define STATEMENT_USUAL_ROWS 500
/* A CASE tries its branches in turn, and a block is compiled statement by statement. */
#define STATEMENT_MOST_BRANCHES 100
#define STATEMENT_VALUE_OVERHEAD 16 /* Bytes that a parameter takes besides its own. */

typedef struct {
    Odbc *odbc;
    GString *sql;
    GArray *parameters;
    Arena *arena;
    const char *inner; /* The text that statement_add_inner() last had prepared. */
    Call call;         /* Its SQL and parameters are filled in by statement_call(). */
} Statement;

Statement statement_start(Odbc *odbc);
void statement_clear(Statement *statement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Statement, statement_clear)

void statement_add(Statement *statement, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* `text`, unless this is the first item of a list. */
void statement_separate(Statement *statement, size_t index, const char *text);
/* A dialect's `expression` of the column, whose name follows `prefix`. NULL is the column alone. */
void statement_add_column(Statement *statement, const char *expression, const char *prefix, const Column *column);
/* The expressions that read these columns. */
void statement_add_reads(Statement *statement, const char *prefix, const Column *const *columns, size_t count);
/* The table, with the dialect's hint if its rows are found through `columns` and those start its primary key. */
void statement_add_table(Statement *statement, const Table *table, const char *alias, const Column *const *columns,
                         size_t count);

/* A placeholder for a value to store, or to compare with. */
void statement_add_value(Statement *statement, const Column *column, Value value);
void statement_add_operand(Statement *statement, const Column *column, Value value);
void statement_add_number(Statement *statement, size_t number); /* One of our own. */
/* The condition that the shape's first `width` columns equal one of `keys`. */
void statement_add_keys(Statement *statement, const Shape *shape, size_t width, const Value *const *keys, size_t count);

/* To a block: running `inner`, which is left empty. Its text goes as a parameter, and only if it differs from the last,
 * because the driver's time to parse a statement grows as the square of its length. */
void statement_add_inner(Statement *block, Statement *inner);

const Call *statement_call(Statement *statement);
Outcome statement_run(Statement *statement, const Reply **reply, Verdict *refusal, GError **error);

/* How many rows fit in a statement if each takes `n_parameters`. */
size_t statement_capacity(const Odbc *odbc, size_t n_parameters);
/* The same, where they are also found by keys of `width` columns. */
size_t statement_key_capacity(const Odbc *odbc, size_t width, size_t n_parameters);
/* Whether these columns include the whole primary key, so that no two rows share their values. */
bool covers_primary_key(const Table *table, const Column *const *columns, size_t count);
