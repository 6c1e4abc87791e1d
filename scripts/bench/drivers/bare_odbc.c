/* Inserts go in VALUES lists. Updates go as a parameter array on MariaDB, and joined to a list on PostgreSQL. */
#include <sql.h>
#include <sqlext.h>

#include "connectors/odbc/odbc.h"
#include "scripts/bench/drivers/bare.h"

enum { CHUNK = 500, CELL = 96 };

typedef struct {
    SQLHENV environment;
    SQLHDBC connection;
    SQLHSTMT statement;
    bool mariadb;
    char cells[WIDTH][CHUNK][CELL];
    SQLLEN sizes[WIDTH][CHUNK];
} Handles;

static void must(const Handles *handles, SQLRETURN code)
{
    SQLCHAR text[512] = "";
    if (SQL_SUCCEEDED(code))
        return;
    SQLGetDiagRec(SQL_HANDLE_STMT, handles->statement, 1, NULL, NULL, text, sizeof text, NULL);
    g_error("the driver failed: %s", text);
}

static void *open_connection(const char *url)
{
    Handles *handles = g_new0(Handles, 1);
    handles->mariadb = strstr(url, "MariaDB") != NULL;
    g_autofree char *text =
        g_strconcat(url + strlen("odbc:"), handles->mariadb ? "" : ";CommLog=0;UseServerSidePrepare=0", NULL);
    SQLAllocHandle(SQL_HANDLE_ENV, NULL, &handles->environment);
    SQLSetEnvAttr(handles->environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0);
    SQLAllocHandle(SQL_HANDLE_DBC, handles->environment, &handles->connection);
    must(handles,
         SQLDriverConnect(handles->connection, NULL, (SQLCHAR *)text, SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT));
    SQLSetConnectAttr(handles->connection, SQL_ATTR_AUTOCOMMIT, (SQLPOINTER)SQL_AUTOCOMMIT_OFF, 0);
    return handles;
}

static size_t run(Handles *handles, const char *sql)
{
    SQLLEN count = 0;
    must(handles, SQLExecDirect(handles->statement, (SQLCHAR *)sql, SQL_NTS));
    if (!g_str_has_prefix(sql, "SELECT")) {
        SQLRowCount(handles->statement, &count);
        return (size_t)count;
    }
    for (int i = 0; i < WIDTH; i++)
        SQLBindCol(handles->statement, i + 1, SQL_C_CHAR, handles->cells[i][0], CELL, handles->sizes[i]);
    while (SQL_SUCCEEDED(SQLFetch(handles->statement)))
        count++;
    SQLCloseCursor(handles->statement);
    return (size_t)count;
}

/* A `row` in brackets is repeated in a list; any other is sent as a parameter array. `columns` ends with WIDTH. */
static size_t write_rows(Handles *handles, const char *head, const char *row, const char *tail, const int *columns,
                         const Value *rows, size_t count)
{
    g_autoptr(GString) sql = g_string_new(head);
    bool array = *row != '(';
    SQLUSMALLINT number = 1;
    for (size_t r = 0; r < count; r++) {
        bool listed = !r || !array;
        if (listed)
            g_string_append(g_string_append(sql, r ? "," : ""), row);
        for (const int *column = columns; *column != WIDTH; column++) {
            char *cell = handles->cells[*column][r];
            handles->sizes[*column][r] = (SQLLEN)g_strlcpy(cell, rows[r * WIDTH + *column].data, CELL);
            if (listed)
                SQLBindParameter(handles->statement, number++, SQL_PARAM_INPUT, SQL_C_CHAR, SQL_VARCHAR, CELL, 0, cell,
                                 CELL, &handles->sizes[*column][r]);
        }
    }
    SQLSetStmtAttr(handles->statement, SQL_ATTR_PARAMSET_SIZE, (SQLPOINTER)(array ? count : 1), 0);
    return run(handles, g_string_append(sql, tail)->str);
}

static size_t work_on_chunk(Handles *handles, Work kind, const Value *rows, size_t count)
{
    const int inserted[] = {CUSTOMER, STATUS, TOTAL, NOTE, CHANGED, WIDTH}, updated[] = {TOTAL, CHANGED, ID, WIDTH};
    if (kind == WORK_INSERT)
        return write_rows(handles, "INSERT INTO bare (" BARE_COLUMNS ") VALUES ", "(?,?,?,?,?)", "", inserted, rows,
                          count);
    if (kind == WORK_UPDATE && handles->mariadb)
        return write_rows(handles, "UPDATE bare ", "SET total = ?, changed = ? WHERE id = ?", "", updated, rows, count);
    if (kind == WORK_UPDATE)
        return write_rows(handles, "UPDATE bare SET total = u.total, changed = u.changed FROM (VALUES ",
                          "(?::numeric,?::timestamptz,?::bigint)", ") AS u (total, changed, id) WHERE bare.id = u.id",
                          updated, rows, count);
    g_autoptr(GString) sql = g_string_new(kind == WORK_FETCH ? "SELECT * FROM bare" : "DELETE FROM bare");
    for (size_t r = 0; r < count; r++)
        g_string_append(g_string_append(sql, r ? "," : " WHERE id IN ("), rows[r * WIDTH + ID].data);
    return run(handles, g_string_append(sql, kind == WORK_FETCH ? ") FOR UPDATE" : ")")->str);
}

static void commit(const Handles *handles)
{
    must(handles, SQLEndTran(SQL_HANDLE_DBC, handles->connection, SQL_COMMIT));
    SQLFreeHandle(SQL_HANDLE_STMT, handles->statement);
}

static size_t work(void *connection, Work kind, const Batch *rows)
{
    Handles *handles = connection;
    SQLAllocHandle(SQL_HANDLE_STMT, handles->connection, &handles->statement);
    size_t count = kind == WORK_READ ? run(handles, "SELECT * FROM bare") : 0;
    for (size_t first = 0; first < rows->count; first += CHUNK) {
        SQLFreeStmt(handles->statement, SQL_RESET_PARAMS);
        count += work_on_chunk(handles, kind, batch_row(rows, first), MIN(CHUNK, rows->count - first));
    }
    commit(handles);
    return count;
}

static void close_connection(void *connection)
{
    Handles *handles = connection;
    SQLDisconnect(handles->connection);
    SQLFreeHandle(SQL_HANDLE_DBC, handles->connection);
    SQLFreeHandle(SQL_HANDLE_ENV, handles->environment);
    g_free(handles);
}

#define THROUGH_ODBC .type = &odbc_connector, .open = open_connection, .work = work, .close = close_connection

const Bare bare_mariadb = {THROUGH_ODBC, .name = "mariadb", .key = "BIGINT AUTO_INCREMENT", .stamp = "DATETIME(6)"};
const Bare bare_psqlodbc = {THROUGH_ODBC, .name = "psqlodbc", .key = "bigint GENERATED BY DEFAULT AS IDENTITY",
                            .stamp = "timestamptz"};
