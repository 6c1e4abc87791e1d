#include "hub/flows/import/gone.h"

#include "hub/base/ids.h"
#include "hub/flows/import/intake.h"
#include "hub/flows/references.h"
#include "hub/flows/reuse.h"
#include "hub/model/key.h"

/* Keeps the latest delete of each key. */
static size_t keep_latest(Rows *deletes)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(key_hash, key_equal);
    size_t count = 0;
    for (size_t i = 0; i < deletes->count; i++) {
        Row row = deletes->rows[i];
        Row *twin = g_hash_table_lookup(kept, &row.key);
        if (twin) {
            twin->stamp_us = MAX(twin->stamp_us, row.stamp_us);
        } else if (!value_is_null(row.key)) {
            deletes->rows[count] = row;
            g_hash_table_insert(kept, &deletes->rows[count].key, &deletes->rows[count]);
            count++;
        }
    }
    return count;
}

static bool follow_deletes(Flow *flow, Row *deletes, size_t count, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree Value *keys = g_new(Value, count);
    g_autofree int64_t *ids = g_new(int64_t, count);
    Rows rows = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        keys[i] = deletes[i].key;
    if (!store_ids_of_keys(flow->cycle->store, flow->binding, keys, count, ids, NULL, error))
        return false;
    size_t linked = 0, present = 0;
    for (size_t i = 0; i < count; i++) {
        if (!ids[i])
            continue;
        deletes[linked] = deletes[i];
        ids[linked] = ids[i];
        keys[linked++] = keys[i];
    }
    if (!reading_fetch(flow, keys, linked, false, &rows, error))
        return false;
    for (size_t i = 0; i < linked; i++) {
        if (rows.rows[i].state == ROW_MISSING) {
            g_hash_table_insert(flow->reading->gone, ID_KEY(ids[i]), GINT_TO_POINTER(GONE_HARD));
        } else {
            deletes[present] = deletes[i];
            rows.rows[present++] = rows.rows[i];
        }
    }
    rows.count = present;
    return !present || ((port_table(flow->port)->reuses_keys ? reuse_part : reuse_part_unlike)(
                            flow, deletes, present, flow->reading->gone, error) &&
                        intake_rows(flow, &rows, STAGE_SCAN, error));
}

bool gone_follow_record(Flow *flow, bool *complete, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Rows deletes = {.arena = arena};
    *complete = false;
    const Table *table = port_table(flow->port);
    Reading *reading = flow->reading;
    bool has_links = flow->progress->links > 0;
    int64_t since_us = has_links ? MAX(reading->since_us, 0) : flow->site->horizon.safe_us;
    if (!table->records_deletes || (!has_links && !table->reuses_keys))
        return true;
    if (!ASK(flow->site, port_deleted_keys(flow->port, since_us, GONE_MOST_RECORDED, &deletes, complete, error)))
        return false;
    /* The rows of this snapshot came after its deletes, and before any that it does not show. */
    reading->linked_us = (*complete && table->reuses_keys) || deletes.count ? since_us - 1 : 0;
    for (size_t i = 0; i < deletes.count; i++)
        reading->linked_us = MAX(reading->linked_us, deletes.rows[i].stamp_us);
    *complete &= has_links;
    size_t count = keep_latest(&deletes), step = flow_batch_size(flow);
    for (size_t done = 0; done < count; done += step)
        if (!follow_deletes(flow, deletes.rows + done, MIN(step, count - done), error))
            return false;
    return true;
}

void gone_tally(Reading *reading, const Rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        reading->digest += value_is_null(rows->rows[i].key) ? 0 : key_fingerprint(rows->rows[i].key);
    reading->n_keys += (int64_t)rows->count;
}

static bool tally_keys(Flow *flow, Rows *rows, void *unused G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    gone_tally(flow->reading, rows);
    return true;
}

/* Marks the records of these keys as seen, and leaves the rows that have none. */
static bool see_keys(Flow *flow, Rows *rows, void *unused G_GNUC_UNUSED, GError **error)
{
    g_autofree Value *keys = reading_keys(rows);
    g_autofree int64_t *ids = g_new(int64_t, rows->count);
    if (!store_ids_of_keys(flow->cycle->store, flow->binding, keys, rows->count, ids, NULL, error))
        return false;
    size_t unlinked = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (ids[i])
            ids_mark(flow->reading->seen, ids[i]);
        else if (rows->rows[i].state == ROW_LIVE)
            rows->rows[unlinked++] = rows->rows[i];
    }
    rows->count = unlinked;
    return true;
}

/* Pages shift under a listing, so an earlier one may have missed a row whose stamp is old by now. */
static bool see_rows(Flow *flow, Rows *rows, void *unused, GError **error)
{
    return see_keys(flow, rows, unused, error) && (!rows->count || intake_rows(flow, rows, STAGE_SCAN, error));
}

static bool count_keys(Flow *flow, GError **error)
{
    Reading *reading = flow->reading;
    bool known = false;
    if (!ASK(flow->site, port_digest(flow->port, &known, &reading->n_keys, &reading->digest, error)))
        return false;
    reading->has_tally = true;
    if (known)
        return true;
    reading->n_keys = reading->digest = 0;
    return reading_scan_keys(flow, tally_keys, NULL, error);
}

bool gone_compare_keys(Flow *flow, GError **error)
{
    Reading *reading = flow->reading;
    const Progress *progress = flow->progress;
    if (!progress->links)
        return true;
    if (flow->site->connector->type->begin) { /* Without a snapshot, two listings cannot be compared. */
        if (!count_keys(flow, error))
            return false;
        if (reading->n_keys == progress->links + progress->stray_links &&
            reading->digest == progress->digest + progress->stray_digest)
            return true;
    }
    reading->seen = g_byte_array_new();
    bool is_listed = port_table(flow->port)->schemaless && flow->binding->direction & DIRECTION_IMPORT;
    return (is_listed ? reading_scan(flow, SINCE_EVER, NULL, see_rows, NULL, error)
                      : reading_scan_keys(flow, see_keys, NULL, error)) &&
           gone_unseen(flow, error);
}

static int64_t count_marks(const GByteArray *marks)
{
    int64_t count = 0;
    for (guint i = 0; i < marks->len; i++)
        count += __builtin_popcount(marks->data[i]);
    return count;
}

bool gone_unseen(Flow *flow, GError **error)
{
    g_autoptr(GByteArray) seen = g_steal_pointer(&flow->reading->seen);
    g_autoptr(Batch) last = batch_new(2);
    for (int64_t unseen = flow->progress->links - count_marks(seen); unseen > 0;) {
        g_autoptr(Batch) links = batch_new(2);
        Value after = last->count ? batch_row(last, last->count - 1)[0] : VALUE_NULL;
        if (!store_keys_after(flow->cycle->store, flow->binding, after, links, error))
            return false;
        if (!links->count)
            break;
        Value *keys = arena_array(links->arena, Value, links->count);
        size_t count = 0;
        for (size_t i = 0; i < links->count; i++)
            if (!ids_marked(seen, value_to_int(batch_row(links, i)[1])))
                keys[count++] = batch_row(links, i)[0];
        if (!intake_keys(flow, keys, count, STAGE_RETRY, error))
            return false;
        unseen -= (int64_t)count;
        batch_free(last);
        last = g_steal_pointer(&links);
    }
    return true;
}

/* Sets `*any` if some parent had not been followed yet. */
static bool follow_field(Flow *flow, const Field *field, bool *any, GError **error)
{
    const Flow *parent = reference_parent(flow, field);
    if (!parent || !parent->reading)
        return true;
    g_autoptr(GArray) parents = ids_new();
    g_autoptr(GArray) children = ids_new();
    g_autoptr(GArray) gone = ids_of_set(parent->reading->gone);
    for (guint i = 0; i < gone->len; i++) {
        int64_t pair = *ids_at(gone, i) * (int64_t)flow->entity->n_fields + (int64_t)field->index;
        if (g_hash_table_add(flow->reading->followed, ID_KEY(pair)))
            ids_add(parents, *ids_at(gone, i));
    }
    *any |= parents->len > 0;
    if (!references_to(flow, field, parents, children, error))
        return false;
    guint unknown = 0;
    for (guint i = 0; i < children->len; i++)
        if (!g_hash_table_contains(flow->reading->gone, ID_KEY(*ids_at(children, i))))
            *ids_at(children, unknown++) = *ids_at(children, i);
    return intake_records(flow, g_array_set_size(children, unknown), error);
}

bool gone_children(Site *site, Flow **at_fault, GError **error)
{
    for (bool any = true; any;) { /* In a tree or a loop, each round finds the next generation. */
        any = false;
        for (guint i = 0; i < site->flows->len; i++) {
            Flow *flow = *at_fault = site_flow_at(site, i);
            for (size_t f = 0; flow->reading && flow->reading->followed && f < flow->entity->n_fields; f++)
                if (!follow_field(flow, &flow->entity->fields[f], &any, error))
                    return false;
        }
    }
    return true;
}

void gone_note_strays(Flow *flow)
{
    const Reading *reading = flow->reading;
    if (!reading->has_tally)
        return;
    flow->progress->stray_links = reading->n_keys - flow->progress->links;
    flow->progress->stray_digest = reading->digest - flow->progress->digest;
}
