#include "connectors/postgres/wire.h"

#include <errno.h>
#include <poll.h>

#include "connectors/sql/statement.h"
#include "hub/base/error.h"
#include "hub/model/hex.h"

#define LOCK_MARGIN_MS 500 /* Lets the server's lock_timeout speak first. */
#define MOST_SILENCES 10

/* Waits until the socket is ready, and takes in what has arrived. */
static bool wait_for(Postgres *self, short events, GError **error)
{
    int64_t timeout_ms = self->sql.base.system->timeout_ms;
    struct pollfd socket = {.fd = PQsocket(self->connection), .events = (short)(events | POLLIN)};
    for (int64_t silences = 1; socket.fd >= 0; silences++) {
        int ready = 0;
        do
            ready = poll(&socket, 1, (int)MIN(timeout_ms + LOCK_MARGIN_MS, INT_MAX));
        while (ready < 0 && errno == EINTR);
        if (ready)
            break;
        /* The answer may have come while we asked. */
        if (!pg_still_working(self, self->patient || silences < MOST_SILENCES) && poll(&socket, 1, 0) <= 0) {
            self->lost = true;
            error_set(error, ERROR_SYSTEM, "no answer from %s:%s for %g s", PQhost(self->connection),
                      PQport(self->connection), (double)(timeout_ms * silences) / 1000);
            return error_hint(error, "If the server is only slow, raise the system's `timeout`.");
        }
    }
    return PQconsumeInput(self->connection) || pg_fail(self, NULL, error);
}

static bool flush(Postgres *self, GError **error)
{
    int status = 0;
    while ((status = PQflush(self->connection)) > 0)
        if (!wait_for(self, POLLOUT, error))
            return false;
    return status == 0 || pg_fail(self, NULL, error);
}

static bool receive_any(Postgres *self, PGresult **result, GError **error)
{
    if (self->lost)
        return error_set(error, ERROR_SYSTEM, "the connection was lost");
    while (PQisBusy(self->connection))
        if (!wait_for(self, POLLIN, error))
            return false;
    *result = PQgetResult(self->connection);
    return *result || PQstatus(self->connection) == CONNECTION_OK || pg_fail(self, NULL, error);
}

/* `*result` is NULL at the end of a statement's results. */
static bool receive(Postgres *self, PGresult **result, GError **error)
{
    while (self->unheeded) {
        g_autoptr(PGresult) dropped = NULL;
        if (!receive_any(self, &dropped, error))
            return false;
        self->unheeded -= PQresultStatus(dropped) == PGRES_PIPELINE_SYNC;
    }
    return receive_any(self, result, error);
}

static bool is_failure(const PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    return status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE;
}

bool pg_drain(Postgres *self, GError **error)
{
    g_autoptr(PGresult) failure = NULL;
    self->reader = NULL;
    while (self->synced) {
        g_autoptr(PGresult) result = NULL;
        if (!receive(self, &result, error))
            return false;
        if (result && PQresultStatus(result) == PGRES_PIPELINE_SYNC)
            self->synced = false;
        else if (result && !failure && is_failure(result))
            failure = g_steal_pointer(&result);
    }
    g_ptr_array_set_size(self->queued, 0);
    self->patient = false;
    return !failure || pg_fail(self, failure, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): a hope is over before its statements are queued. */
static bool enqueue(Postgres *self, const Call *call, GError **error)
{
    if (!pg_end_hope(self, error) || (self->reader && !pg_scan_set_aside(self->reader, error)) ||
        (self->synced && !pg_drain(self, error)))
        return false;
    g_autofree const char **values = g_new(const char *, call->count);
    g_autofree int *sizes = g_new(int, call->count);
    g_autofree int *formats = g_new(int, call->count);
    for (size_t i = 0; i < call->count; i++) {
        values[i] = call->values[i].data;
        sizes[i] = (int)call->values[i].size;
        formats[i] = call->types != NULL;
    }
    g_ptr_array_add(self->queued, call->out);
    return PQsendQueryParams(self->connection, call->sql, (int)call->count, call->types, values, sizes, formats, 0) ||
           pg_fail(self, NULL, error);
}

bool pg_queue_plain(Postgres *self, const char *sql, GError **error)
{
    return enqueue(self, &(Call){.sql = sql}, error);
}

/* Outside a transaction, the statements up to a sync form one, which is as far as these settings go. */
static bool set_mode(Postgres *self, unsigned mode, GError **error)
{
    if (!self->in_transaction && (self->synced || !self->queued->len)) {
        self->mode = MODE_PLAIN;
        if (!pg_queue_plain(self, self->settings, error))
            return false;
    }
    if (!self->local_zone)
        mode &= ~(unsigned)MODE_LOCAL;
    if (mode == self->mode)
        return true;
    self->mode = mode;
    const char *scans = mode & MODE_INDEXES ? "off" : "on";
    g_autofree char *sql =
        g_strdup_printf("SELECT set_config('enable_seqscan', '%s', true), set_config('enable_hashjoin', '%s', true), "
                        "set_config('enable_mergejoin', '%s', true), set_config('TimeZone', %s, true)",
                        scans, scans, scans, mode & MODE_LOCAL ? self->local_zone : "'UTC'");
    return pg_queue_plain(self, sql, error);
}

bool pg_queue(Postgres *self, const Call *call, GError **error)
{
    return set_mode(self, call->mode, error) && enqueue(self, call, error);
}

bool pg_send(Postgres *self, GError **error)
{
    self->synced = true;
    return (PQpipelineSync(self->connection) || pg_fail(self, NULL, error)) && flush(self, error);
}

void pg_send_unheeded(Postgres *self)
{
    if (!self->queued->len || (!self->synced && !pg_send(self, NULL)))
        return;
    g_ptr_array_set_size(self->queued, 0);
    self->unheeded++;
    self->synced = self->patient = false;
    self->reader = NULL;
}

PGresult *pg_next(Postgres *self, GError **error)
{
    g_autoptr(PGresult) result = NULL;
    if (!receive(self, &result, error))
        return NULL;
    if (result && !is_failure(result))
        return g_steal_pointer(&result);
    pg_drain(self, NULL);
    pg_fail(self, result, error);
    return NULL;
}

static void read_rows(const PGresult *result, Batch *out)
{
    for (int r = 0, count = PQntuples(result); r < count; r++)
        pg_read_row(result, r, 0, batch_add(out), out->width, out->arena);
}

bool pg_skip_to_last(Postgres *self, GError **error)
{
    for (guint i = 0; i + 1 < self->queued->len; i++) {
        g_autoptr(PGresult) result = pg_next(self, error);
        g_autoptr(PGresult) end = NULL;
        if (!result || !receive(self, &end, error))
            return false;
        if (self->queued->pdata[i])
            read_rows(result, self->queued->pdata[i]);
    }
    return true;
}

PGresult *pg_answer(Postgres *self, GError **error)
{
    g_autoptr(PGresult) result = pg_send(self, error) && pg_skip_to_last(self, error) ? pg_next(self, error) : NULL;
    if (result && self->queued->pdata[self->queued->len - 1])
        read_rows(result, self->queued->pdata[self->queued->len - 1]);
    if (!result || !pg_drain(self, error))
        return NULL;
    if (self->insisted->count == self->n_insisted)
        return g_steal_pointer(&result);
    g_propagate_error(error, g_error_copy(self->complaint));
    return NULL;
}

bool pg_flush(Postgres *self, GError **error)
{
    if (self->reader && !pg_scan_set_aside(self->reader, error))
        return false;
    if (!self->queued->len)
        return true;
    g_autoptr(PGresult) result = pg_answer(self, error);
    return result != NULL;
}

PGresult *pg_run(Postgres *self, const Call *call, GError **error)
{
    return pg_queue(self, call, error) ? pg_answer(self, error) : NULL;
}

/* COPY has no place in a pipeline, so we leave it for the while. */
bool pg_copy_begin(Postgres *self, const char *sql, GError **error)
{
    if (!pg_end_hope(self, error) || !set_mode(self, MODE_LOCAL, error) || !pg_flush(self, error))
        return false;
    if (!PQexitPipelineMode(self->connection) || !PQsendQuery(self->connection, sql))
        return pg_fail(self, NULL, error);
    g_autoptr(PGresult) result = NULL;
    if (!flush(self, error) || !receive(self, &result, error))
        return false;
    if (PQresultStatus(result) == PGRES_COPY_IN)
        return true;
    pg_copy_result(self, &(int64_t){0}, NULL);
    return pg_fail(self, result, error);
}

bool pg_copy_put(Postgres *self, Value data, GError **error)
{
    return (PQputCopyData(self->connection, data.data, (int)data.size) > 0 || pg_fail(self, NULL, error)) &&
           flush(self, error);
}

bool pg_copy_end(Postgres *self, GError **error)
{
    return (PQputCopyEnd(self->connection, NULL) > 0 || pg_fail(self, NULL, error)) && flush(self, error);
}

bool pg_copy_result(Postgres *self, int64_t *count, GError **error)
{
    g_autoptr(PGresult) result = NULL;
    g_autoptr(PGresult) end = NULL;
    if (!receive(self, &result, error) || (result && !receive(self, &end, error)))
        return false;
    if (!PQenterPipelineMode(self->connection))
        return pg_fail(self, NULL, error);
    if (!result || is_failure(result))
        return result ? pg_fail(self, result, error) : false;
    *count = g_ascii_strtoll(PQcmdTuples(result), NULL, 10);
    return true;
}

void pg_copy_hope(Postgres *self, int64_t count)
{
    self->hoped = count;
}

bool pg_queue_lazily(Postgres *self, const char *sql, GError **error)
{
    if (self->hoped)
        g_ptr_array_add(self->after_copy, g_strdup(sql));
    return self->hoped || pg_queue_plain(self, sql, error);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool pg_end_hope(Postgres *self, GError **error)
{
    int64_t hoped = self->hoped, count = 0;
    if (!hoped)
        return true;
    self->hoped = 0;
    bool ok = pg_copy_result(self, &count, error) && (count == hoped || error_set(error, ERROR_RETRY, SQL_SWALLOWED));
    if (!ok && error && error_is(*error, ERROR_TABLE))
        (*error)->code = ERROR_RETRY;
    for (guint i = 0; ok && i < self->after_copy->len; i++)
        ok = enqueue(self, &(Call){.sql = self->after_copy->pdata[i]}, error);
    g_ptr_array_set_size(self->after_copy, 0);
    return ok;
}

void pg_read_row(const PGresult *result, int row, int first, Value *values, size_t count, Arena *arena)
{
    for (int column = first; column < first + (int)count; column++) {
        Value text = {PQgetvalue(result, row, column), (size_t)PQgetlength(result, row, column)};
        if (!text.size && PQgetisnull(result, row, column))
            *values++ = VALUE_NULL;
        else if (PQftype(result, column) == OID_BYTEA)
            *values++ = hex_decode(arena, (Value){text.data + strlen("\\x"), text.size - strlen("\\x")});
        else
            *values++ = value_copy(arena, text);
    }
}
