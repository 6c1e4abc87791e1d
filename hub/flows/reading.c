#include "hub/flows/reading.h"

#include "hub/flows/import/look.h"
#include "hub/flows/import/scouting.h"
#include "hub/flows/references.h"
#include "hub/model/key.h"

void reading_start(Flow *flow)
{
    flow->reading = g_new(Reading, 1);
    *flow->reading = (Reading){.gone = g_hash_table_new(NULL, NULL),
                               .rejected = g_hash_table_new(NULL, NULL),
                               .orphaned = references_new_lists(flow->entity),
                               .since_us = SINCE_EVER};
}

void reading_end(Flow *flow)
{
    Reading *reading = g_steal_pointer(&flow->reading);
    if (!reading)
        return;
    references_free_lists(flow->entity, reading->orphaned);
    g_clear_pointer(&reading->seen, g_byte_array_unref);
    g_clear_pointer(&reading->followed, g_hash_table_unref);
    g_hash_table_unref(reading->gone);
    g_hash_table_unref(reading->rejected);
    g_free(reading);
}

typedef struct {
    Flow *flow;
    PortScan *scan;
    Rows rows;
    GError *error;
} Next;

static void *read_next(void *data)
{
    Next *next = data;
    if (!port_next(next->scan, &next->rows, &next->error))
        next->rows.count = 0;
    if (next->rows.findings && next->rows.count)
        scouting_run(next->flow, &next->rows);
    return NULL;
}

static bool drain(Flow *flow, PortScan *scan, RowsTaker take, void *data, GError **error)
{
    Site *site = flow->site;
    Next next = {.flow = flow, .scan = scan, .rows.arena = arena_new()};
    Rows rows = {.arena = arena_new()};
    bool ok = true;
    site_send(site, read_next, &next, false);
    for (bool is_first = true; ok && next.rows.count; is_first = false) {
        Rows spent = rows;
        rows = next.rows;
        next.rows = spent;
        next.rows.findings = is_first ? NULL : scouting_start(flow);
        site_send(site, read_next, &next,
                  rows.count >= READING_LONG_BATCH || arena_size(rows.arena) >= BATCH_MAX_BYTES / 2);
        if (flow->reading)
            flow->reading->last_loaded = 0;
        looks_drop(flow->cycle, false);
        ok = cycle_goes_on(flow->cycle, error) && take(flow, &rows, data, error);
        g_clear_pointer(&rows.findings, findings_free);
        site_wait(site);
    }
    ASK(site, (port_scan_close(scan), true));
    findings_free(next.rows.findings);
    arena_free(rows.arena);
    arena_free(next.rows.arena);
    if (next.error)
        g_propagate_error(ok ? error : NULL, next.error);
    return ok && !next.error;
}

bool reading_scan(Flow *flow, int64_t since_us, char **bookmark, RowsTaker take, void *data, GError **error)
{
    /* The port moves a copy, as it works without the mutex while another thread may commit the ledger. */
    g_autofree char *moving = bookmark ? g_strdup(*bookmark) : NULL;
    site_leave(flow->site);
    PortScan *scan = port_scan(flow->port, since_us, bookmark ? &moving : NULL, error);
    if (!site_return(flow->site, scan) || !drain(flow, scan, take, data, error))
        return false;
    if (bookmark) {
        g_free(*bookmark);
        *bookmark = g_steal_pointer(&moving);
    }
    return true;
}

bool reading_scan_keys(Flow *flow, RowsTaker take, void *data, GError **error)
{
    site_leave(flow->site);
    PortScan *scan = port_scan_keys(flow->port, error);
    return site_return(flow->site, scan) && drain(flow, scan, take, data, error);
}

static bool names_no_row(Value key)
{
    return value_is_null(key) || key_is_void(key);
}

typedef struct {
    Port *port;
    const Value *keys;
    size_t count;
    bool lock;
    Rows *out;
    GError *error;
} Fetch;

static void *fetch_rows(void *data)
{
    Fetch *fetch = data;
    port_fetch(fetch->port, fetch->keys, fetch->count, fetch->lock, fetch->out, &fetch->error);
    return NULL;
}

bool reading_fetch(Flow *flow, const Value *keys, size_t count, bool lock, Rows *out, GError **error)
{
    return reading_fetch_while(flow, keys, count, lock, out, (Chore){0}, error);
}

bool reading_fetch_while(Flow *flow, const Value *keys, size_t count, bool lock, Rows *out, Chore chore, GError **error)
{
    g_autofree Value *real = g_new(Value, count);
    size_t n_real = 0;
    for (size_t i = 0; i < count; i++)
        if (!names_no_row(keys[i]))
            real[n_real++] = keys[i];
    Fetch fetch = {flow->port, real, n_real, lock, out, NULL};
    if (n_real)
        site_send(flow->site, fetch_rows, &fetch, chore.run && n_real >= READING_LONG_BATCH);
    bool ok = !chore.run || chore.run(chore.data, error);
    site_wait(flow->site);
    if (fetch.error)
        g_propagate_error(ok ? error : NULL, fetch.error);
    if (!ok || fetch.error)
        return false;
    if (n_real && n_real == count)
        return true;
    Row *rows = arena_array(out->arena, Row, count);
    for (size_t i = 0, at = 0; i < count; i++)
        rows[i] = names_no_row(keys[i]) ? (Row){.key = value_copy(out->arena, keys[i])} : out->rows[at++];
    out->rows = rows;
    out->count = count;
    return true;
}

Value *reading_keys(const Rows *rows)
{
    Value *keys = g_new(Value, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        keys[i] = rows->rows[i].key;
    return keys;
}
