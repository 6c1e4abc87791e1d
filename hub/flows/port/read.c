/* Which rows are read: all, those changed since a time, or those with given keys. */
#include "hub/flows/port/private.h"

struct PortScan {
    Port *port;
    int64_t since_us;
    bool keys_only;
    size_t next_side; /* The side tables are scanned after the main one, for the keys of their changed rows. */
    size_t n_sides;
    const Side *side; /* The one that is being scanned, or NULL. */
    Arena *arena;
    Shape shape;
    Selection selection;
    Scan *scan;
    Batch *batch;
    char *no_bookmark;
    char **bookmark; /* Gets `tallies` once all is read. */
    char *tallies;
};

static void end_scan(PortScan *scan)
{
    if (scan->scan)
        scan->port->connector->type->scan_close(g_steal_pointer(&scan->scan));
    batch_free(g_steal_pointer(&scan->batch));
}

void port_scan_close(PortScan *scan)
{
    if (!scan)
        return;
    end_scan(scan);
    g_free(scan->no_bookmark);
    g_free(scan->tallies);
    arena_free(scan->arena);
}

static PortScan *scan_new(Port *port, int64_t since_us, char **bookmark)
{
    Arena *arena = arena_new();
    PortScan *scan = arena_array(arena, PortScan, 1);
    *scan = (PortScan){.port = port, .since_us = since_us, .arena = arena};
    scan->selection.bookmark = bookmark && port->connector->type->stream ? bookmark : &scan->no_bookmark;
    return scan;
}

static bool start_scan(PortScan *scan, Sheet *sheet, size_t width, GError **error)
{
    Connector *connector = scan->port->connector;
    end_scan(scan);
    scan->selection.since = VALUE_NULL;
    if (scan->since_us != SINCE_EVER) {
        if (codec_is_learning(&sheet->changed.codec) && !sheet_sample(sheet, error))
            return false;
        scan->selection.since = stamp_bound(&sheet->changed.codec.time, scan->since_us, scan->arena);
    }
    scan->shape = sheet_shape(sheet, width);
    scan->shape.since = scan->side ? NULL : scan->port->binding->since;
    scan->batch = batch_new(width);
    scan->scan = connector->type->scan(connector, &scan->shape, &scan->selection, error);
    return scan->scan != NULL;
}

PortScan *port_scan(Port *port, int64_t since_us, char **bookmark, GError **error)
{
    g_autoptr(PortScan) scan = scan_new(port, port_is_incremental(port) ? since_us : SINCE_EVER, bookmark);
    if (bookmark && port->binding->n_joins && port_is_incremental(port)) {
        scan->bookmark = bookmark;
        scan->tallies = port_tally_sides(port, *bookmark, &scan->since_us, error);
        if (!scan->tallies)
            return NULL;
    }
    if (!start_scan(scan, &port->main, port->main.n_read, error))
        return NULL;
    scan->n_sides = scan->selection.since.data ? port->binding->n_joins : 0;
    return g_steal_pointer(&scan);
}

PortScan *port_scan_keys(Port *port, GError **error)
{
    g_autoptr(PortScan) scan = scan_new(port, SINCE_EVER, NULL);
    scan->keys_only = true;
    return start_scan(scan, &port->main, port->main.n_key, error) ? g_steal_pointer(&scan) : NULL;
}

static void reset_rows(Rows *rows)
{
    arena_clear(rows->arena);
    rows->rows = NULL;
    rows->count = 0;
}

static bool same_rows(const Value *a, const Value *b, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        if (!value_same_bytes(a[i], b[i]))
            return false;
    }
    return true;
}

static void note_doubled(const Port *port, Row *row, Arena *arena)
{
    if (row->state != ROW_LIVE)
        return;
    Fault fault = {REASON_BAD_VALUE, NULL,
                   arena_printf(arena,
                                "several rows of \"%s\" have this key; `key` must name columns that tell them apart",
                                port->main.table->name)};
    port_fault_row(port, row, fault, VALUE_NULL);
}

/* Of two rows with one key, whether `later` is the one to keep. Pages and streams repeat a row, and the later is the
 * newer. In a table they are two rows, which matters unless one is outside the filter or deleted. */
static bool replaces(const Port *port, RowState earlier, RowState later, bool *doubled)
{
    if (port->main.table->schemaless)
        return true;
    *doubled |= earlier == ROW_LIVE && later == ROW_LIVE;
    return earlier != ROW_LIVE && (later == ROW_LIVE || earlier == ROW_OUTSIDE);
}

static void drop_repeats(const Port *port, Rows *rows)
{
    g_autoptr(GHashTable) index = key_index_new();
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        size_t earlier = key_index_get(index, rows->rows[i].key);
        bool doubled = false;
        if (earlier == NOWHERE) {
            rows->rows[kept] = rows->rows[i];
            key_index_put(index, &rows->rows[kept].key, kept);
            kept++;
        } else if (replaces(port, rows->rows[earlier].state, rows->rows[i].state, &doubled)) {
            rows->rows[earlier] = rows->rows[i];
        } else if (doubled && !rows->rows[earlier].fault.reason) {
            note_doubled(port, &rows->rows[earlier], rows->arena);
        }
    }
    rows->count = kept;
}

static bool take_rows(const PortScan *scan, const GPtrArray *raws, Rows *out, GError **error)
{
    Port *port = scan->port;
    out->rows = arena_array(out->arena, Row, raws->len);
    if (scan->keys_only) {
        for (guint i = 0; i < raws->len; i++) {
            out->rows[out->count] = (Row){.key = port_key(port, raws->pdata[i], out->arena), .state = ROW_LIVE};
            out->count += out->rows[out->count].key.data != NULL;
        }
        return true;
    }
    out->count = raws->len;
    if (!port_decode(port, (const Value *const *)raws->pdata, false, out, error))
        return false;
    bool may_repeat = !port->key_is_unique;
    for (size_t i = 0; i < out->count; i++)
        may_repeat |= out->rows[i].fault.reason != REASON_NONE; /* SQLite lets a primary key be null, many times. */
    if (may_repeat)
        drop_repeats(port, out);
    return true;
}

static bool take_owners(const PortScan *scan, const GPtrArray *raws, Rows *out, GError **error)
{
    const Side *side = scan->side;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) seen = key_index_new();
    Value *keys = arena_array(arena, Value, raws->len);
    size_t count = 0;
    for (guint i = 0; i < raws->len; i++) {
        const Value *raw = raws->pdata[i];
        Value key = VALUE_NULL;
        if (!sheet_admits(&side->sheet, raw, arena) || transcode_read(&side->on.codec, raw[side->on.at], arena, &key) ||
            !key.data || key_index_get(seen, key) != NOWHERE)
            continue;
        keys[count] = value_copy(arena, key);
        key_index_put(seen, &keys[count], count);
        count++;
    }
    if (!port_fetch(scan->port, keys, count, false, out, error))
        return false;
    out->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (out->rows[i].state != ROW_MISSING)
            out->rows[out->count++] = out->rows[i];
    }
    return true;
}

static bool start_next_side(PortScan *scan, GError **error)
{
    end_scan(scan);
    if (scan->next_side == scan->n_sides) {
        if (scan->bookmark) {
            g_free(*scan->bookmark);
            *scan->bookmark = g_steal_pointer(&scan->tallies);
        }
        return true;
    }
    Side *side = &scan->port->sides[scan->next_side++];
    scan->side = side;
    return start_scan(scan, &side->sheet, MAX(side->sheet.n_state, side->sheet.changed.at + 1), error);
}

bool port_next(PortScan *scan, Rows *out, GError **error)
{
    bool ok = true;
    do {
        reset_rows(out);
        if (!scan->scan)
            return true;
        if (!scan->port->connector->type->scan_next(scan->scan, scan->batch, error))
            return false;
        g_autoptr(GPtrArray) raws = batch_hand_over(scan->batch, out->arena);
        if (!raws->len)
            ok = start_next_side(scan, error);
        else
            ok = scan->side ? take_owners(scan, raws, out, error) : take_rows(scan, raws, out, error);
    } while (ok && !out->count);
    return ok;
}

bool port_fetch_raw(Port *port, const Value *keys, size_t count, size_t width, bool lock, const Value **raws,
                    bool *doubled, Arena *arena, GError **error)
{
    Connector *connector = port->connector;
    g_autoptr(GHashTable) index = key_index_new();
    g_autoptr(Batch) wanted = batch_new(port->main.n_key);
    g_autoptr(Batch) batch = batch_new(width);
    for (size_t i = 0; i < count; i++) {
        raws[i] = NULL;
        if (!keys[i].data || key_index_get(index, keys[i]) != NOWHERE)
            continue;
        key_index_put(index, &keys[i], i);
        wanted->count -= !port_raw_key(port, keys[i], batch_add(wanted), wanted->arena);
    }
    Shape shape = sheet_shape(&port->main, width);
    if (wanted->count && connector->type->fetch &&
        !connector->type->fetch(connector, &shape, wanted, lock, batch, error))
        return false;
    g_autoptr(GPtrArray) found = batch_hand_over(batch, arena);
    for (guint i = 0; i < found->len; i++) {
        const Value *raw = found->pdata[i];
        size_t at = key_index_get(index, port_key(port, raw, arena));
        bool twice = false;
        if (at == NOWHERE || (raws[at] && same_rows(raws[at], raw, width)))
            continue;
        if (!raws[at] || replaces(port, port_state(port, raws[at], arena), port_state(port, raw, arena), &twice))
            raws[at] = raw;
        if (doubled)
            doubled[at] |= twice;
    }
    for (size_t i = 0; g_hash_table_size(index) < count && i < count; i++)
        raws[i] = keys[i].data ? raws[key_index_get(index, keys[i])] : NULL;
    return true;
}

bool port_fetch(Port *port, const Value *keys, size_t count, bool lock, Rows *out, GError **error)
{
    reset_rows(out);
    g_autofree const Value **raws = g_new(const Value *, count);
    g_autofree bool *doubled = g_new0(bool, count);
    out->rows = arena_array(out->arena, Row, count);
    out->count = count;
    if (!port_fetch_raw(port, keys, count, port->main.n_read, lock, raws, doubled, out->arena, error) ||
        !port_decode(port, raws, lock, out, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!raws[i])
            out->rows[i].key = value_copy(out->arena, keys[i]);
        if (doubled[i])
            note_doubled(port, &out->rows[i], out->arena);
    }
    return true;
}

bool port_is_empty(Port *port, bool *empty, GError **error)
{
    *empty = true;
    if (port->connector->type->stream)
        return true;
    g_autoptr(PortScan) scan = scan_new(port, SINCE_EVER, NULL);
    scan->selection.most = !port->main.n_conditions && port->mark.tap.at == NOWHERE;
    if (!start_scan(scan, &port->main, port->main.n_state, error))
        return false;
    Batch *batch = scan->batch;
    do {
        batch_clear(batch);
        if (!port->connector->type->scan_next(scan->scan, batch, error))
            return false;
        for (size_t i = 0; *empty && i < batch->count; i++)
            *empty = port_state(port, batch_row(batch, i), batch->arena) != ROW_LIVE;
    } while (*empty && batch->count);
    return true;
}

Intent port_intent(Port *port, int64_t since_us, bool deletes, Arena *arena)
{
    Shape *shape = arena_array(arena, Shape, 1);
    *shape = sheet_shape(&port->main, port->main.n_read);
    Codec *stamps = &port->main.changed.codec;
    bool is_recorded = shape->table->records_deletes;
    return (Intent){.shape = shape,
                    .since = codec_is_learning(stamps) ? VALUE_NULL : stamp_bound(&stamps->time, since_us, arena),
                    .deletes = deletes && is_recorded,
                    .since_us = since_us,
                    .digest = deletes && !is_recorded && sheet_has_digest(&port->main)};
}

bool port_digest(Port *port, bool *known, int64_t *count, int64_t *sum, GError **error)
{
    const ConnectorType *type = port->connector->type;
    Shape shape = sheet_shape(&port->main, port->main.n_key);
    *known = sheet_has_digest(&port->main);
    return !*known || type->digest(port->connector, &shape, count, sum, error);
}

bool port_deleted_keys(Port *port, int64_t since_us, size_t most, Rows *out, bool *complete, GError **error)
{
    const ConnectorType *type = port->connector->type;
    size_t n_key = port->main.n_key;
    Shape shape = sheet_shape(&port->main, port->main.n_read);
    g_autoptr(Batch) batch = batch_new(n_key + 1);
    reset_rows(out);
    *complete = false;
    if (!shape.table->records_deletes)
        return true;
    if (!type->deleted_keys(port->connector, &shape, since_us, most, batch, complete, error))
        return false;
    g_autoptr(GPtrArray) raws = batch_hand_over(batch, out->arena);
    out->rows = arena_array(out->arena, Row, raws->len);
    for (guint i = 0; i < raws->len; i++) {
        const Value *raw = raws->pdata[i];
        out->rows[out->count++] = (Row){.key = port_key(port, raw, out->arena), .stamp_us = value_to_int(raw[n_key])};
    }
    return true;
}
