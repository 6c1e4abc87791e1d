/* Shared by the SQLite connector's files. */
#pragma once

#include <sqlite3.h>

#include "connectors/sql/sql.h"

typedef struct {
    SqlConnector sql;
    sqlite3 *db;
    int64_t schema_version; /* At the last sqlite_tame_triggers(); -1 before it. */
    GHashTable *undone;     /* Tables whose delete capture the statements given so far remove. */
} Sqlite;

typedef enum { AFFINITY_NONE, AFFINITY_TEXT, AFFINITY_NUMERIC, AFFINITY_REAL } Affinity;

typedef struct {
    Affinity affinity;
    bool indexed; /* It leads an index. */
} SqliteColumn;

/* Table.private_data */
typedef struct {
    SqliteColumn *columns;
    bool without_rowid;
    bool resolves_conflicts; /* Its definition has an ON CONFLICT clause. */
} SqliteTable;

static inline const SqliteColumn *sqlite_column(const Table *table, const Column *column)
{
    return &((const SqliteTable *)table->private_data)->columns[column - table->columns];
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* sqlite.c */
bool sqlite_fail(Sqlite *self, GError **error); /* Sets the error from the last call's. Returns false. */
sqlite3_stmt *sqlite_prepare(Sqlite *self, const char *sql, GError **error);
/* The rows of a query whose one parameter, if `name` is not NULL, is that. */
Batch *sqlite_ask(Sqlite *self, const char *sql, const char *name, GError **error);

/* datum.c: a value as SQLite keeps it. */
typedef struct {
    int kind; /* SQLITE_NULL, SQLITE_INTEGER, SQLITE_FLOAT, SQLITE_TEXT or SQLITE_BLOB. */
    int64_t integer;
    double real;
    Value bytes;
} Datum;

/* What a column of this affinity will hold when given `value`, which is used as `type`. Returns NULL, or a static
 * phrase if that would be another value. */
const char *datum_make(Value value, Type type, Affinity affinity, Arena *scratch, Datum *out);
void datum_bind(sqlite3_stmt *statement, int number, const Datum *datum); /* Its bytes must outlive the step. */
Value datum_value(const Datum *datum, Arena *arena);
void datum_read_row(sqlite3_stmt *statement, Value *row, size_t width, Arena *arena);

/* lookup.c: a statement that finds rows by the shape's first columns, however their values are stored. */
typedef struct {
    Sqlite *self;
    const Shape *shape;
    size_t width;
    int first;                   /* The number of the first of their placeholders. */
    sqlite3_stmt *exact, *loose; /* To be tried in this order, until one finds a row. Either may be NULL. */
    Arena *scratch;
} Lookups;

/* `head` ends in "WHERE ", and has `first` - 1 placeholders. */
bool lookups_init(Lookups *lookups, Sqlite *self, const Shape *shape, size_t width, const char *head, int first,
                  GError **error);
void lookups_clear(Lookups *lookups);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lookups, lookups_clear)
void lookups_bind(Lookups *lookups, sqlite3_stmt *statement, const Value *values);
/* "t"."a", "t"."b". SQLite would take a bare "a" for a string once the column is dropped. */
void sqlite_append_columns(GString *sql, const Dialect *dialect, const Shape *shape, size_t first, size_t count);
char *sqlite_select(const Dialect *dialect, const Shape *shape); /* Up to and with "WHERE ". */
bool sqlite_fetch(Connector *connector, const Shape *shape, const Batch *values, bool lock, Batch *out, GError **error);
bool sqlite_read_back(SqlConnector *sql, const Piece *piece, GError **error);

/* scan.c */
Scan *sqlite_scan(Connector *connector, const Shape *shape, const Selection *selection, GError **error);
bool sqlite_scan_next(Scan *scan, Batch *out, GError **error);
void sqlite_scan_close(Scan *scan);

/* write.c */
Outcome sqlite_apply(SqlConnector *sql, const Piece *piece, Verdict *refusal, GError **error);
Outcome sqlite_apply_each(SqlConnector *sql, const Piece *piece, Verdict *refusal, GError **error);

/* triggers.c; outside a transaction. */
bool sqlite_tame_triggers(Sqlite *self, GError **error);

/* catalog.c */
Table *sqlite_describe(Connector *connector, const char *name, GError **error);
bool sqlite_detail(Connector *connector, Table *table, GError **error);
GStrv sqlite_list_tables(Connector *connector, GError **error);
bool sqlite_has_table(SqlConnector *sql, const char *name, bool *found, GError **error);

/* rules.c */
bool sqlite_read_rules(Connector *connector, Table *table, GError **error);

/* horizon.c */
bool sqlite_horizon(Connector *connector, char **memory, Horizon *out, GError **error);

/* prepare.c */
bool sqlite_preparation(Connector *connector, const Preparation *wanted, GPtrArray *statements, GError **error);
bool sqlite_bulk_begin(Connector *connector, const Table *table, bool *started, GError **error);
