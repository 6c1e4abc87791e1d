/* The slots that MariaDB and MySQL fill themselves: their drivers' catalog functions cannot be trusted. */
#pragma once

#include "connectors/odbc/catalog.h"

Table *mariadb_describe(Connector *connector, const char *name, GError **error);
bool mariadb_describe_ahead(Connector *connector, const char *const *tables, GError **error);
bool mariadb_detail(Connector *connector, Table *table, GError **error);
bool mariadb_read_rules(Connector *connector, Table *table, GError **error);
GStrv mariadb_list_tables(Connector *connector, GError **error);
bool mariadb_may_create_tables(Connector *connector, bool *may, GError **error);
bool mariadb_has_table(SqlConnector *base, const char *name, bool *found, GError **error);

/* They differ in how the process list tells a statement's age. */
bool mariadb_horizon(Connector *connector, char **memory, Horizon *out, GError **error);
bool mysql_horizon(Connector *connector, char **memory, Horizon *out, GError **error);

bool mariadb_screen(Odbc *self, const Piece *piece, GError **error);
bool mariadb_try_each(Odbc *self, const Piece *piece, GError **error);

bool mariadb_preparation(Connector *connector, const Preparation *wanted, GPtrArray *statements, GError **error);
bool mariadb_read_ahead(Connector *connector, const Intent *intents, size_t count, GError **error);
bool mariadb_deleted_keys(Connector *connector, const Shape *shape, int64_t since_us, size_t most, Batch *out,
                          bool *complete, GError **error);

/* The present offset from UTC of the server's default zone, in seconds. */
#define MARIADB_OFFSET_QUERY                                                                                           \
    "SELECT TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', @@global.time_zone))"

/* Runs connectors/odbc/dialects/mariadb/NAME.sql, whose $1 and $2 are the table's schema and name. */
const Batch *mariadb_ask(Odbc *self, const char *name, Location location, GError **error);
