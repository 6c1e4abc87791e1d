/* The parts of the PostgreSQL connector that need nothing but Driver.query, so that any driver can use them. Each is
 * a slot of ConnectorType or of Driver. */
#pragma once

#include "connectors/sql/sql.h"
#include "hub/model/pg_binary.h"

/* The members of a Dialect that do not depend on the driver. */
#define PG_WORDS                                                                                                       \
    .quote_open = '"', .quote_close = '"', .lock_clause = "FOR UPDATE", .savepoint = "SAVEPOINT",                      \
    .rollback_to = "ROLLBACK TO", .release = "RELEASE", .bigint = "bigint", .bigint_cast = "bigint",                   \
    .if_absent = "IF NOT EXISTS ", .lists_deletes = true, .names_values = true

extern const Dialect pg_dialect;

/* What Table.private_data points to. */
typedef struct {
    const char *cast;    /* The type under any domain, without its length: a cast to a length would cut silently. */
    const char *advance; /* An expression that makes the column's next default ahead of an insert, or NULL. */
    uint32_t type;       /* The OID of `cast`. */
    bool indexed;        /* It leads an index. */
} PgColumn;

typedef struct {
    const char *oid;
    const char *signature; /* Of the columns' types and defaults, as signature in behaviour.sql. */
    PgColumn *columns;
    bool plain; /* An ordinary table, with no parent and no children. */

} PgTable;

static inline const PgColumn *pg_column(const Table *table, const Column *column)
{
    return &((const PgTable *)table->private_data)->columns[column - table->columns];
}

/* catalog.c */
Table *pg_describe(Connector *connector, const char *name, GError **error);
/* `count` is not 0. It leaves NULL in `tables` for one that is missing. */
bool pg_describe_many(Connector *connector, const char *const *names, size_t count, Table **tables, GError **error);
bool pg_detail(Connector *connector, Table *table, GError **error);
bool pg_read_rules(Connector *connector, Table *table, GError **error);
GStrv pg_list_tables(Connector *connector, GError **error);
bool pg_may_create_tables(Connector *connector, bool *may, GError **error);
bool pg_has_table(SqlConnector *self, const char *name, bool *found, GError **error);
bool pg_zone_is_utc(const char *zone);                       /* Of the TimeZone setting. */
const char *pg_zone_literal(Arena *arena, const char *zone); /* A mapping's zone, for that setting. */

/* values.c */
const char *pg_vet(SqlConnector *sql, const Column *column, Value value);

/* horizon.c */
bool pg_horizon(Connector *connector, char **memory, Horizon *out, GError **error);

/* prepare.c */
bool pg_preparation(Connector *connector, const Preparation *wanted, GPtrArray *statements, GError **error);
bool pg_bulk_begin(Connector *connector, const Table *table, bool *started, GError **error);
