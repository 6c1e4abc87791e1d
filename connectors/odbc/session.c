#include "connectors/odbc/session.h"

#include <sqlucode.h>

#include "connectors/odbc/wide.h"

enum {
    MOST_PREPARED = 24,               /* Servers limit them, */
    MOST_PREPARED_PARAMETERS = 64000, /* and one for a thousand rows is not small. */
    LONG_VALUE = 4000,                /* Bytes past which SQL Server and Oracle need a "long" parameter type. */
};

/* ODBC passes numbers where its prototypes have pointers. */
#define NUMBER(n) ((SQLPOINTER)(uintptr_t)(n)) // NOLINT(performance-no-int-to-ptr)

static SQLWCHAR *widen(Session *session, const char *text)
{
    SQLWCHAR *units = arena_array(session->arena, SQLWCHAR, strlen(text) + 1);
    wide_from_text(value_of(text), units);
    return units;
}

static bool read_diagnostic(Session *session, SQLSMALLINT kind, SQLHANDLE handle, SQLSMALLINT number, Diagnostic *out)
{
    SQLSMALLINT size = 0;
    *out = (Diagnostic){0};
    if (!session->address.wide)
        return SQL_SUCCEEDED(SQLGetDiagRec(kind, handle, number, (SQLCHAR *)out->state, &out->native,
                                           (SQLCHAR *)out->text, sizeof out->text, &size));
    SQLWCHAR state[sizeof out->state], text[sizeof out->text];
    if (!SQL_SUCCEEDED(SQLGetDiagRecW(kind, handle, number, state, &out->native, text, G_N_ELEMENTS(text), &size)))
        return false;
    g_strlcpy(out->state, wide_to_text(session->arena, state, sizeof out->state - 1).data, sizeof out->state);
    g_strlcpy(out->text, wide_to_text(session->arena, text, MIN((size_t)size, G_N_ELEMENTS(text) - 1)).data,
              sizeof out->text);
    return true;
}

/* Leaves the server's own words: valid UTF-8 on one line, without the [names] of the layers that they came through. */
static void tidy(Diagnostic *diagnostic)
{
    const char *start = diagnostic->text;
    while (*start == '[' && strchr(start, ']'))
        start = strchr(start, ']') + 1;
    g_autofree char *text = g_utf8_make_valid(start, -1);
    char *padding = strstr(text, ";\nError while executing the query");
    if (padding)
        *padding = '\0';
    g_strstrip(g_strdelimit(text, "\r\n", ' '));
    g_strlcpy(diagnostic->text, text, sizeof diagnostic->text);
    const char *end = NULL;
    g_utf8_validate(diagnostic->text, -1, &end);
    diagnostic->text[end - diagnostic->text] = '\0';
}

/* The first record that is not a warning, or else the first. Returns whether there is one of the former. */
static bool note_diagnostic(Session *session, SQLSMALLINT kind, SQLHANDLE handle)
{
    Diagnostic record;
    bool serious = false;
    session->diagnostic = (Diagnostic){.state = "HY000", .text = "the driver failed and gave no reason"};
    for (SQLSMALLINT number = 1; !serious && read_diagnostic(session, kind, handle, number, &record); number++) {
        serious = !g_str_has_prefix(record.state, "01") && !g_str_has_prefix(record.state, "00");
        if (serious || number == 1)
            session->diagnostic = record;
    }
    tidy(&session->diagnostic);
    return serious;
}

bool session_check(Session *session, SQLRETURN code, SQLSMALLINT kind, SQLHANDLE handle)
{
    if (SQL_SUCCEEDED(code))
        return true;
    note_diagnostic(session, kind, handle);
    return false;
}

static bool check_connection(Session *session, SQLRETURN code)
{
    return session_check(session, code, SQL_HANDLE_DBC, session->connection);
}

SQLSMALLINT session_c_type(const Session *session, bool binary)
{
    if (binary)
        return SQL_C_BINARY;
    return session->address.wide == WIDE_VALUES_TOO ? SQL_C_WCHAR : SQL_C_CHAR;
}

Value session_value(Session *session, const char *data, SQLLEN size, bool binary)
{
    Arena *arena = session->reply.rows->arena;
    if (size == SQL_NULL_DATA)
        return VALUE_NULL;
    if (session_c_type(session, binary) == SQL_C_WCHAR)
        return wide_to_text(arena, (const void *)data, (size_t)size / sizeof(SQLWCHAR));
    return (Value){arena_copy(arena, data, (size_t)size), (size_t)size};
}

static void free_statement(void *statement)
{
    SQLFreeHandle(SQL_HANDLE_STMT, statement);
}

static void learn_product(Session *session)
{
    Product *product = &session->product;
    SQLUSMALLINT transactions = SQL_TC_NONE;
    SQLUINTEGER reading = 0;
    char name[sizeof product->name / 2] = "", version[sizeof product->name / 2] = "";
    SQLGetInfo(session->connection, SQL_DBMS_NAME, name, sizeof name, NULL);
    SQLGetInfo(session->connection, SQL_DBMS_VER, version, sizeof version, NULL);
    g_snprintf(product->name, sizeof product->name, "%s %s", name, version);
    SQLGetInfo(session->connection, SQL_IDENTIFIER_QUOTE_CHAR, product->quote, sizeof product->quote, NULL);
    SQLGetInfo(session->connection, SQL_DATABASE_NAME, product->database, sizeof product->database, NULL);
    SQLGetInfo(session->connection, SQL_TXN_CAPABLE, &transactions, sizeof transactions, NULL);
    SQLGetInfo(session->connection, SQL_GETDATA_EXTENSIONS, &reading, sizeof reading, NULL);
    product->transactional = transactions != SQL_TC_NONE;
    session->rereads = (reading & SQL_GD_BOUND) && (reading & SQL_GD_ANY_COLUMN);
}

static bool connect_driver(Session *session)
{
    char *text = session->address.text;
    /* Each link has its own environment, so that one which hangs holds no lock that the others need. */
    if (!session_check(session, SQLAllocHandle(SQL_HANDLE_ENV, NULL, &session->environment), SQL_HANDLE_ENV, NULL))
        return false;
    SQLSetEnvAttr(session->environment, SQL_ATTR_ODBC_VERSION, NUMBER(SQL_OV_ODBC3), 0);
    if (!session_check(session, SQLAllocHandle(SQL_HANDLE_DBC, session->environment, &session->connection),
                       SQL_HANDLE_ENV, session->environment))
        return false;
    SQLSetConnectAttr(session->connection, SQL_ATTR_LOGIN_TIMEOUT, NUMBER(session->timeout_s), 0);
    if (session->address.wide)
        return check_connection(session, SQLDriverConnectW(session->connection, NULL, widen(session, text), SQL_NTS,
                                                           NULL, 0, NULL, SQL_DRIVER_NOPROMPT));
    return check_connection(session, SQLDriverConnect(session->connection, NULL, (SQLCHAR *)text, SQL_NTS, NULL, 0,
                                                      NULL, SQL_DRIVER_NOPROMPT));
}

void session_connect(void *data)
{
    Session *session = data;
    session->prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_statement);
    session->connected = connect_driver(session);
    session->failed = !session->connected;
    if (session->connected)
        learn_product(session);
}

void session_free(void *data)
{
    Session *session = data;
    g_hash_table_unref(session->prepared);
    if (session->connected) {
        SQLEndTran(SQL_HANDLE_DBC, session->connection, SQL_ROLLBACK);
        SQLDisconnect(session->connection);
    }
    if (session->connection)
        SQLFreeHandle(SQL_HANDLE_DBC, session->connection);
    if (session->environment)
        SQLFreeHandle(SQL_HANDLE_ENV, session->environment);
    arena_free(session->arena);
    batch_free(session->reply.rows);
    g_ptr_array_unref(session->reply.results);
    g_free(session->address.text);
    g_free(session);
}

static SQLSMALLINT parameter_type(const Session *session, const Buffer *buffer)
{
    bool is_long = buffer->stride > LONG_VALUE;
    if (buffer->binary)
        return is_long ? SQL_LONGVARBINARY : SQL_VARBINARY;
    if (session->address.wide == WIDE_VALUES_TOO)
        return is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR;
    return is_long ? SQL_LONGVARCHAR : SQL_VARCHAR;
}

static bool bind_parameters(Session *session, SQLHSTMT statement)
{
    const Call *call = &session->call;
    SQLRETURN code = SQL_SUCCESS;
    for (size_t i = 0; SQL_SUCCEEDED(code) && i < call->n_parameters + call->n_outputs; i++) {
        const Buffer *buffer = &session->buffers[i];
        /* One declared size for all short values, so that the server keeps one plan. */
        code = SQLBindParameter(
            statement, (SQLUSMALLINT)(i + 1), i < call->n_parameters ? SQL_PARAM_INPUT : SQL_PARAM_OUTPUT,
            session_c_type(session, buffer->binary), parameter_type(session, buffer),
            (SQLULEN)MAX(buffer->stride, LONG_VALUE), 0, buffer->data, buffer->stride, buffer->sizes);
    }
    return session_check(session, code, SQL_HANDLE_STMT, statement);
}

/* Reads every result, since an error in a later set or statement shows only when its turn comes. */
static bool read_results(Session *session, SQLHSTMT statement, SQLRETURN code)
{
    if (code == SQL_NO_DATA) /* A write that found no row; more sets may follow. */
        code = SQLMoreResults(statement);
    for (; code != SQL_NO_DATA; code = SQLMoreResults(statement)) {
        SQLSMALLINT width = 0;
        SQLLEN affected = 0;
        if (!session_check(session, code, SQL_HANDLE_STMT, statement))
            return false;
        /* Some drivers report a set that failed as a success with information. */
        if (code == SQL_SUCCESS_WITH_INFO && session->call.n_sets > 1 &&
            note_diagnostic(session, SQL_HANDLE_STMT, statement))
            return false;
        if (!session_check(session, SQLNumResultCols(statement, &width), SQL_HANDLE_STMT, statement))
            return false;
        if (width && !session_read_result(session, statement, width))
            return false;
        if (width && session->call.apart) {
            g_ptr_array_add(session->reply.results, session->reply.rows);
            session->reply.rows = batch_new(0);
        }
        if (!width && SQL_SUCCEEDED(SQLRowCount(statement, &affected)) && affected > 0)
            session->reply.affected += affected;
        if (session->call.kind != CALL_SQL || (width && session->call.most_rows))
            break;
    }
    return true;
}

static void read_outputs(Session *session)
{
    Batch *rows = session->reply.rows;
    batch_reset(rows, session->call.n_outputs);
    Value *row = batch_add(rows);
    for (size_t i = 0; i < rows->width; i++) {
        const Buffer *buffer = &session->buffers[session->call.n_parameters + i];
        row[i] = session_value(session, buffer->data, MIN(buffer->sizes[0], buffer->stride), false);
    }
}

static SQLHSTMT new_statement(Session *session)
{
    SQLHSTMT statement = NULL;
    return check_connection(session, SQLAllocHandle(SQL_HANDLE_STMT, session->connection, &statement)) ? statement
                                                                                                       : NULL;
}

static SQLHSTMT prepare(Session *session)
{
    const char *sql = session->call.sql;
    SQLHSTMT statement = g_hash_table_lookup(session->prepared, sql);
    if (statement)
        return statement;
    if (g_hash_table_size(session->prepared) == MOST_PREPARED ||
        session->n_prepared_parameters > MOST_PREPARED_PARAMETERS) {
        g_hash_table_remove_all(session->prepared);
        session->n_prepared_parameters = 0;
    }
    session->n_prepared_parameters += session->call.n_parameters;
    statement = new_statement(session);
    if (!statement)
        return NULL;
    SQLRETURN code = session->address.wide ? SQLPrepareW(statement, widen(session, sql), SQL_NTS)
                                           : SQLPrepare(statement, (SQLCHAR *)sql, SQL_NTS);
    if (!session_check(session, code, SQL_HANDLE_STMT, statement)) {
        free_statement(statement);
        return NULL;
    }
    g_hash_table_insert(session->prepared, g_strdup(sql), statement);
    return statement;
}

static bool run_prepared(Session *session)
{
    const Call *call = &session->call;
    SQLHSTMT statement = prepare(session);
    if (!statement)
        return false;
    SQLSetStmtAttr(statement, SQL_ATTR_MAX_ROWS, NUMBER(call->most_rows), 0);
    SQLRETURN code = SQLSetStmtAttr(statement, SQL_ATTR_PARAMSET_SIZE, NUMBER(call->n_sets), 0);
    bool ok = (call->n_sets == 1 || session_check(session, code, SQL_HANDLE_STMT, statement)) &&
              bind_parameters(session, statement) && read_results(session, statement, SQLExecute(statement));
    if (ok && call->n_outputs)
        read_outputs(session);
    if (ok)
        SQLFreeStmt(statement, SQL_CLOSE);
    else /* Drivers differ on what state a failure leaves. */
        g_hash_table_remove(session->prepared, call->sql);
    return ok;
}

/* The names were staged as any other text parameter. */
#define CATALOG(function, ...)                                                                                         \
    (session->address.wide == WIDE_VALUES_TOO ? function##W(statement, __VA_ARGS__) : function(statement, __VA_ARGS__))

static SQLRETURN start_catalog(Session *session, SQLHSTMT statement)
{
    const Buffer *names = session->buffers;
    void *schema = names[0].sizes[0] == SQL_NULL_DATA ? NULL : names[0].data;
    void *table = names[1].sizes[0] == SQL_NULL_DATA ? NULL : names[1].data;
    SQLSMALLINT schema_size = schema ? SQL_NTS : 0, table_size = table ? SQL_NTS : 0;
    switch (session->call.kind) {
    case CALL_TABLES:
        return CATALOG(SQLTables, NULL, 0, schema, schema_size, table, table_size, NULL, 0);
    case CALL_COLUMNS:
        return CATALOG(SQLColumns, NULL, 0, schema, schema_size, table, table_size, NULL, 0);
    case CALL_PRIMARY_KEY:
        return CATALOG(SQLPrimaryKeys, NULL, 0, schema, schema_size, table, table_size);
    case CALL_INDEXES:
        return CATALOG(SQLStatistics, NULL, 0, schema, schema_size, table, table_size, SQL_INDEX_ALL, SQL_QUICK);
    case CALL_REFERENCES:
        return CATALOG(SQLForeignKeys, NULL, 0, NULL, 0, NULL, 0, NULL, 0, schema, schema_size, table, table_size);
    default:
        return CATALOG(SQLForeignKeys, NULL, 0, schema, schema_size, table, table_size, NULL, 0, NULL, 0, NULL, 0);
    }
}

static SQLRETURN start_once(Session *session, SQLHSTMT statement)
{
    const Call *call = &session->call;
    if (call->kind != CALL_SQL)
        return start_catalog(session, statement);
    SQLSetStmtAttr(statement, SQL_ATTR_MAX_ROWS, NUMBER(call->most_rows), 0);
    return session->address.wide ? SQLExecDirectW(statement, widen(session, call->sql), SQL_NTS)
                                 : SQLExecDirect(statement, (SQLCHAR *)call->sql, SQL_NTS);
}

static bool run_once(Session *session)
{
    SQLHSTMT statement = new_statement(session);
    if (!statement)
        return false;
    bool ok = (session->call.kind != CALL_SQL || bind_parameters(session, statement)) &&
              read_results(session, statement, start_once(session, statement));
    free_statement(statement);
    return ok;
}

static bool set_autocommit(Session *session, SQLUINTEGER mode)
{
    return check_connection(session, SQLSetConnectAttr(session->connection, SQL_ATTR_AUTOCOMMIT, NUMBER(mode), 0));
}

/* Turning autocommit on commits, so it waits until the transaction has surely ended. */
static bool end_transaction(Session *session, SQLSMALLINT how)
{
    return check_connection(session, SQLEndTran(SQL_HANDLE_DBC, session->connection, how)) &&
           set_autocommit(session, SQL_AUTOCOMMIT_ON);
}

static bool run(Session *session)
{
    const Call *call = &session->call;
    switch (call->kind) {
    case CALL_BEGIN:
        return set_autocommit(session, SQL_AUTOCOMMIT_OFF);
    case CALL_COMMIT:
        return end_transaction(session, SQL_COMMIT);
    case CALL_ROLLBACK:
        return end_transaction(session, SQL_ROLLBACK);
    default:
        return call->kind == CALL_SQL && !call->direct && call->n_parameters + call->n_outputs ? run_prepared(session)
                                                                                               : run_once(session);
    }
}

void session_call(void *data)
{
    Session *session = data;
    batch_clear(session->reply.rows);
    session->reply.affected = 0;
    g_ptr_array_set_size(session->reply.results, 0);
    session->failed = !run(session);
}
