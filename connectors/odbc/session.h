/* The driver's side of a link: the handles, and every buffer that the driver reads or writes. Its tasks run on the
 * watchdog's thread, and leave their outcome in `failed`, `diagnostic` and `reply`. */
#pragma once

#include <sql.h>
#include <sqlext.h>

#include "connectors/odbc/address.h"
#include "connectors/odbc/link.h"

/* One placeholder's value in each set, `stride` bytes apart. */
typedef struct {
    char *data;
    SQLLEN *sizes;
    SQLLEN stride;
    bool binary;
} Buffer;

typedef struct {
    Address address;
    unsigned timeout_s;
    SQLHENV environment;
    SQLHDBC connection;
    bool connected;
    bool rereads; /* A bound column can be read again with SQLGetData. */
    Product product;
    GHashTable *prepared; /* SQL to statement handle. */
    size_t n_prepared_parameters;

    Arena *arena;    /* The call in hand and its buffers. */
    Call call;       /* Without `parameters`. */
    Buffer *buffers; /* Its parameters, then its outputs. */

    bool failed;
    Diagnostic diagnostic;
    Reply reply;
} Session;

void session_connect(void *session);
void session_call(void *session);
void session_free(void *session);

/* Whether `code` is a success. If not, notes the handle's diagnostic. */
bool session_check(Session *session, SQLRETURN code, SQLSMALLINT kind, SQLHANDLE handle);
SQLSMALLINT session_c_type(const Session *session, bool binary);
/* What the driver wrote, in the reply's arena. */
Value session_value(Session *session, const char *data, SQLLEN size, bool binary);

/* Adds the rows of the statement's current result to the reply. */
bool session_read_result(Session *session, SQLHSTMT statement, SQLSMALLINT width);
