/* Scans, through a cursor. The next FETCH is sent as soon as one has been read, so the server works while the caller
 * does; its rows are taken one at a time, so that a run of large ones cannot fill our memory. */
#include "connectors/postgres/rows.h"
#include "connectors/sql/catalog.h"
#include "connectors/sql/statement.h"
#include "hub/base/error.h"

enum { FIRST_FETCH_ROWS = 256, FETCH_GROWTH = 4 };
enum { MOST_ROWS_AHEAD = 128, MOST_BYTES_AHEAD = 4096 }; /* The bytes are those of each row, as it is stored. */

struct Scan {
    Postgres *self;
    uint64_t number, transaction;
    size_t width;
    size_t asked, received, bytes; /* Of the latest FETCH. */
    bool started;                  /* Its first result has been waited for. */
    bool done, failed, loose;
    Batch *waiting; /* Rows that were read to make way for another statement. */
    size_t taken;   /* Of those. */
};

static bool send_fetch(Scan *scan, GError **error)
{
    size_t most = CLAMP(BATCH_MAX_CELLS / scan->width, 1, BATCH_MAX_ROWS);
    size_t fitting = scan->received ? BATCH_MAX_BYTES / (scan->bytes / scan->received + 1) : FIRST_FETCH_ROWS;
    /* The caller has no more than the last batch to work on meanwhile. */
    scan->asked = CLAMP(fitting, 1, scan->asked ? MIN(FETCH_GROWTH * scan->asked, most) : most);
    scan->received = scan->bytes = 0;
    scan->started = false;
    g_autofree char *sql = g_strdup_printf("FETCH %zu FROM navette_%" G_GUINT64_FORMAT, scan->asked, scan->number);
    scan->failed = !pg_queue(scan->self, &(Call){.sql = sql, .mode = scan->self->mode & MODE_INDEXES}, error) ||
                   !pg_send(scan->self, error);
    scan->self->reader = scan->failed ? NULL : scan;
    return !scan->failed;
}

/* Reads the FETCH that is on its way: all of it, or until `out` is full. */
static bool receive_rows(Scan *scan, Batch *out, bool all, GError **error)
{
    Postgres *self = scan->self;
    scan->failed = true;
    if (!scan->started) {
        if (!pg_skip_to_last(self, error))
            return false;
        PQsetSingleRowMode(self->connection);
        scan->started = true;
    }
    size_t before = arena_size(out->arena);
    for (bool more = true; more;) {
        g_autoptr(PGresult) result = pg_next(self, error);
        if (!result)
            return false;
        for (int r = 0; r < PQntuples(result); r++, scan->received++)
            pg_read_row(result, r, 0, batch_add(out), scan->width, out->arena);
        more = PQresultStatus(result) == PGRES_SINGLE_TUPLE;
        scan->done = !more && scan->received < scan->asked;
        if (!more && !pg_drain(self, error))
            return false;
        more &= all || scan->received == scan->asked || !batch_is_full(out);
    }
    scan->bytes += arena_size(out->arena) - before;
    scan->failed = false;
    return true;
}

bool pg_scan_set_aside(Scan *scan, GError **error)
{
    return receive_rows(scan, scan->waiting, true, error);
}

unsigned pg_changes_mode(const Shape *shape)
{
    return pg_column(shape->table, shape->changed)->indexed ? MODE_INDEXES : MODE_PLAIN;
}

static const char *changed_since(Arena *arena, const Shape *shape)
{
    const char *stamp = sql_name(arena, &pg_dialect, shape->changed->name);
    return arena_printf(arena, "WHERE t.%s >= $1::%s OR t.%s IS NULL", stamp,
                        pg_column(shape->table, shape->changed)->cast, stamp);
}

/* Each row ends with a mark, and is all nulls if it is large. OFFSET keeps the planner from going through the whole
 * index in the hope of early hits. */
Question pg_changes_question(Arena *arena, const Shape *shape, Value since)
{
    const char *columns = pg_select_list(arena, shape, shape->n_columns);
    const char *sql =
        arena_printf(arena,
                     "SELECT small.* FROM (SELECT * FROM (SELECT %s FROM %s AS t %s OFFSET 0) t LIMIT %d) t "
                     "LEFT JOIN LATERAL (SELECT t.*, 1) small ON pg_column_size(t.*) < %d",
                     columns, shape->table->quoted, changed_since(arena, shape), MOST_ROWS_AHEAD + 1, MOST_BYTES_AHEAD);
    return (Question){.sql = sql, .parameters = {since}, .count = 1, .width = shape->n_columns + 1};
}

/* False unless `read_ahead` has got all of the scan's rows. */
static bool take_known_rows(Scan *scan, const Shape *shape, Value since)
{
    if (!since.data || !shape->changed)
        return false;
    g_autoptr(Arena) arena = arena_new();
    const Batch *rows = pg_known_answer(scan->self, pg_changes_question(arena, shape, since).sql, &since, 1);
    bool is_all = rows && rows->count <= MOST_ROWS_AHEAD;
    for (size_t i = 0; is_all && i < rows->count; i++)
        is_all = !value_is_null(batch_row(rows, i)[shape->n_columns]);
    for (size_t i = 0; is_all && i < rows->count; i++)
        batch_append(scan->waiting, batch_row(rows, i));
    return is_all;
}

static bool declare(Scan *scan, const Shape *shape, const Selection *selection, GError **error)
{
    Value since = selection->since;
    g_autoptr(Arena) arena = arena_new();
    Call call = {
        .sql = arena_printf(arena, "DECLARE navette_%" G_GUINT64_FORMAT " NO SCROLL CURSOR FOR SELECT %s FROM %s AS t",
                            scan->number, pg_select_list(arena, shape, shape->n_columns), shape->table->quoted)};
    if (since.data && shape->changed)
        call = (Call){.sql = arena_printf(arena, "%s %s", call.sql, changed_since(arena, shape)),
                      .mode = pg_changes_mode(shape),
                      .values = &since,
                      .count = 1};
    if (selection->most)
        call.sql = arena_printf(arena, "%s LIMIT %zu", call.sql, selection->most);
    return pg_queue(scan->self, &call, error);
}

Scan *pg_scan(Connector *connector, const Shape *shape, const Selection *selection, GError **error)
{
    Postgres *self = (Postgres *)connector;
    bool loose = self->loose_scans || !self->in_transaction;
    if (!self->in_transaction && !connector->type->begin(connector, BEGIN_SNAPSHOT, error))
        return NULL;
    self->loose_scans += loose;
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){.self = self,
                   .number = ++self->cursors,
                   .transaction = self->transaction,
                   .width = shape->n_columns,
                   .loose = loose,
                   .waiting = batch_new(shape->n_columns)};
    scan->done = take_known_rows(scan, shape, selection->since);
    if (scan->done || (declare(scan, shape, selection, error) && send_fetch(scan, error)))
        return scan;
    scan->failed = true;
    pg_scan_close(scan);
    return NULL;
}

bool pg_scan_next(Scan *scan, Batch *out, GError **error)
{
    Postgres *self = scan->self;
    if (scan->failed || (!scan->done && scan->transaction != self->transaction))
        return error_set(error, ERROR_SYSTEM, "a read was cut short");
    for (size_t before = out->count; out->count == before;) {
        while (scan->taken < scan->waiting->count && (out->count == before || !batch_is_full(out)))
            batch_append(out, batch_row(scan->waiting, scan->taken++));
        if (scan->taken < scan->waiting->count)
            return true;
        batch_clear(scan->waiting);
        scan->taken = 0;
        if (self->reader == scan && !receive_rows(scan, out, false, error))
            return false;
        if (scan->done)
            return true;
        if (self->reader != scan && !send_fetch(scan, error))
            return false;
    }
    return true;
}

void pg_scan_close(Scan *scan)
{
    if (!scan)
        return;
    Postgres *self = scan->self;
    if (self->reader == scan)
        scan->failed |= !pg_drain(self, NULL);
    if (scan->transaction == self->transaction && scan->loose && --self->loose_scans == 0) {
        self->sql.base.type->rollback(&self->sql.base);
    } else if (scan->transaction == self->transaction && scan->asked && !scan->failed &&
               PQtransactionStatus(self->connection) != PQTRANS_INERROR) {
        g_autofree char *sql = g_strdup_printf("CLOSE navette_%" G_GUINT64_FORMAT, scan->number);
        pg_queue_plain(self, sql, NULL);
    }
    batch_free(scan->waiting);
    g_free(scan);
}
