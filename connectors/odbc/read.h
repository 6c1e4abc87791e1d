/* Reading rows. */
#pragma once

#include "connectors/odbc/statement.h"

/* Slots of ConnectorType. */
Scan *odbc_scan(Connector *connector, const Shape *shape, const Selection *selection, GError **error);
bool odbc_scan_next(Scan *scan, Batch *out, GError **error);
void odbc_scan_close(Scan *scan);
bool odbc_fetch(Connector *connector, const Shape *shape, const Batch *values, bool lock, Batch *out, GError **error);

/* Builds a query to foresee. If it gives no row, a scan since `since` asks nothing. */
void odbc_ask_for_changes(Statement *statement, const Shape *shape, Value since);

/* Gives each of the piece's rows the one of `found` that has the key in its `stored`. */
void odbc_complete_rows(const Piece *piece, const Batch *found);
/* Driver.read_back. */
bool odbc_read_back(SqlConnector *base, const Piece *piece, GError **error);
