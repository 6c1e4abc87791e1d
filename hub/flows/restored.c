/* Each link, and each change of a shadow, notes the receipt that covers it. What is later than the restored receipt is
 * lost. A key that was given since may now be another row's, so such rows are compared before they are trusted. */
#include "hub/flows/restored.h"

#include <inttypes.h>

#include "hub/base/ids.h"
#include "hub/flows/export/pending.h"
#include "hub/flows/reading.h"
#include "hub/flows/references.h"
#include "hub/merge/edit.h"

typedef struct {
    Flow *flow;
    bool has_receipt;
    int64_t counter;
    Resync *resync;
    Lookalikes *lookalikes;
    GHashTable *dropped; /* Ids whose link was not trusted. */
} Restore;

static Link *link_of(const Restore *restore, const Record *record)
{
    return &record->links[restore->flow->binding->index];
}

/* Where a key is never given twice, a row that is older than the restore is the only one that ever had its key. */
static bool owns_its_key(const Flow *flow, const Row *row)
{
    return !port_table(flow->port)->reuses_keys && !port_natural_key(flow->port).count && row->state != ROW_MISSING &&
           flow_row_is_old(flow, row);
}

static bool has_later_stamp(const Flow *flow, const Record *record, const Row *row)
{
    int64_t stamp_us = row->stamp_us - flow_merge(flow).skew_us;
    for (size_t i = 0; i < flow->entity->n_fields; i++)
        if (record->cells[i].origin.system == flow->binding->system && stamp_us <= record->cells[i].origin.stamp_us)
            return false;
    return row->stamp_us && !flow_row_is_old(flow, row);
}

/* Of a row that may have been made or edited since the restore, only the whole is proof. */
static bool is_proof(const Flow *flow, const Record *record, const Row *row, bool is_alike)
{
    Likeness whole = match_likeness(flow->binding, record, row, INT64_MAX);
    return has_later_stamp(flow, record, row) ? whole.same && !whole.different : is_alike;
}

static bool is_same_row(const Restore *restore, const Record *record, const Row *row)
{
    const Flow *flow = restore->flow;
    if (!restore->has_receipt) { /* A row that was not touched since the restore is one that we knew. */
        bool is_old = row->state != ROW_LIVE || flow_row_is_old(flow, row);
        Likeness likeness = is_old ? (Likeness){0} : match_likeness(flow->binding, record, row, INT64_MAX);
        return likeness.same >= likeness.different;
    }
    if (row->state != ROW_LIVE || owns_its_key(flow, row))
        return owns_its_key(flow, row);
    Likeness likeness = match_likeness(flow->binding, record, row, link_of(restore, record)->counter);
    return is_proof(flow, record, row, likeness.same && !likeness.different);
}

static void owe_edits(Restore *restore, Record *record)
{
    const Binding *binding = restore->flow->binding;
    Link *link = link_of(restore, record);
    bool any = false;
    for (size_t i = 0; i < binding->entity->n_fields; i++) {
        Slot *slot = &link->slots[i];
        bool is_later = link->counter > restore->counter && record->cells[i].given && binding->sources[i].column;
        if (restore->has_receipt ? slot->counter <= restore->counter && !is_later : !binding->sources[i].column)
            continue;
        slot->flags |= SLOT_OWED;
        slot->counter = restore->counter + 1;
        any = true;
    }
    restore->resync->edits += any && restore->has_receipt;
    if (!any && !binding->deleted.column && link->counter <= restore->counter)
        return;
    /* The mark of a soft delete may have been lost too, which is no undelete. */
    link->flags = (link->flags & ~LINK_SOFT_DELETED) | LINK_RESTORED | (binding->n_computed ? LINK_STALE : 0);
    link->counter = MIN(link->counter, restore->counter + 1);
    record->dirty = true;
}

/* One row per record; ROW_MISSING where its key is null. */
static bool fetch_rows(Flow *flow, const Value *keys, size_t count, Arena *arena, Row **out, GError **error)
{
    Rows rows = {.arena = arena};
    bool ok = reading_fetch(flow, keys, count, false, &rows, error) && references_resolve(flow, &rows, NULL, error);
    *out = rows.rows;
    return ok;
}

static bool drop_lost_links(Records *records, void *data, GError **error)
{
    Restore *restore = data;
    size_t count = records->all->len;
    g_autoptr(Arena) arena = arena_new();
    g_autofree Value *doubted = g_new0(Value, count);
    Row *rows = NULL;
    for (size_t i = 0; i < count; i++) {
        const Link *link = link_of(restore, records_at(records, i));
        if (!restore->has_receipt || link->counter > restore->counter)
            doubted[i] = link->key;
    }
    if (!fetch_rows(restore->flow, doubted, count, arena, &rows, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Record *record = records_at(records, i);
        Link *link = link_of(restore, record);
        Value former_key = link->former_key;
        if (!value_is_null(doubted[i]) && !is_same_row(restore, record, &rows[i])) {
            lookalikes_add_key(restore->lookalikes, record, doubted[i]);
            record_unlink(records, record, restore->flow->binding, restore->counter + 1);
            link->former_key = former_key;
            g_hash_table_add(restore->dropped, ID_KEY(record->id));
        } else if (!value_is_null(link->key)) {
            owe_edits(restore, record);
        }
    }
    return true;
}

static void link_again(Restore *restore, Records *records, Record *record, const Row *row)
{
    Flow *flow = restore->flow;
    Link *link = link_of(restore, record);
    Merge merge = flow_merge(flow);
    merge_link(&merge, records, record, row->key);
    link->epoch = merge.epoch;
    /* If it may have been edited since, the import is to find what differs, and to record that. */
    bool is_touched = !(record->flags & RECORD_FORGOTTEN) && !flow_row_is_old(flow, row);
    link->flags |= is_touched ? LINK_RESTORED : 0;
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        /* A value that the hub never saw is left for the import to take. */
        bool is_unseen =
            !record->cells[i].given && !record->deleted_us && !port_has_default(flow->port, &flow->entity->fields[i]);
        if (value_is_skip(row->values[i]) || is_unseen)
            continue;
        record_set_shadow(records, record, link, &flow->entity->fields[i], row->values[i]);
        if (link->slots[i].flags & SLOT_SHADOW)
            link->slots[i].flags = (is_touched ? 0 : SLOT_SHADOW) | (record->cells[i].given ? SLOT_OWED : 0);
    }
    restore->resync->deletes += record->deleted_us != 0;
    restore->resync->edits += g_hash_table_remove(restore->dropped, ID_KEY(record->id)) && !record->deleted_us;
}

static bool has_lost_its_row(const Restore *restore, const Record *record)
{
    const Link *link = link_of(restore, record);
    return value_is_null(link->key) && (!restore->has_receipt || link->counter > restore->counter);
}

/* A row that went after the backup is there again. It must not be taken for a new one. */
static bool link_returned_rows(Records *records, void *data, GError **error)
{
    Restore *restore = data;
    Flow *flow = restore->flow;
    size_t count = records->all->len;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree Value *keys = g_new0(Value, count);
    g_autofree int64_t *holders = g_new(int64_t, count);
    Row *rows = NULL;
    for (size_t i = 0; i < count; i++)
        if (has_lost_its_row(restore, records_at(records, i)))
            keys[i] = link_of(restore, records_at(records, i))->former_key;
    if (!store_ids_of_keys(flow->cycle->store, flow->binding, keys, count, holders, NULL, error) ||
        !fetch_rows(flow, keys, count, arena, &rows, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Record *record = records_at(records, i);
        if (holders[i] || rows[i].state != ROW_LIVE)
            continue;
        Likeness likeness = match_likeness(restore->flow->binding, record, &rows[i], INT64_MAX);
        /* An erased record has no values left to compare, so only a row untouched since the restore is its own. */
        bool is_erased = record->flags & RECORD_FORGOTTEN && rows[i].stamp_us && rows[i].stamp_us < record->deleted_us;
        /* Nor has a withdrawn derived one, but all the rows of its table are ours. */
        bool is_ours =
            flow->entity->derived && !port_table(flow->port)->reuses_keys && !port_natural_key(flow->port).count;
        if ((is_erased || is_ours || owns_its_key(flow, &rows[i]) ||
             is_proof(flow, record, &rows[i], likeness.same > likeness.different)) &&
            g_hash_table_add(taken, (char *)rows[i].key.data))
            link_again(restore, records, record, &rows[i]);
    }
    return true;
}

static bool refuse_pairing(const Flow *flow, const Pairing *pairing, const char *why, GError **error)
{
    error_set(error, ERROR_USAGE, "%s %s:%s cannot be linked to hub:%" PRId64 ": %s", flow->entity->name,
              flow->binding->system->name, pairing->key.data, pairing->id, why);
    return error_hint(error, "Nothing was changed. Without `link`, `resync` lists the rows that are in doubt.");
}

static bool link_pairing(Restore *restore, const Pairing *pairing, GError **error)
{
    Flow *flow = restore->flow;
    g_autoptr(Records) records = records_new(flow->entity);
    g_autoptr(Arena) arena = arena_new();
    Record *record = NULL;
    Row *row = NULL;
    int64_t holder = 0;
    if (!store_load_ids(flow->cycle->store, records, &pairing->id, 1, &record, error) ||
        !store_ids_of_keys(flow->cycle->store, flow->binding, &pairing->key, 1, &holder, NULL, error) ||
        !fetch_rows(flow, &pairing->key, 1, arena, &row, error))
        return false;
    if (holder == pairing->id) /* Once its parent was linked, it could be told. */
        return true;
    const char *obstacle = !record                                         ? "there is no such record"
                           : row->state != ROW_LIVE                        ? "there is no such row"
                           : holder                                        ? "the row has a record"
                           : !value_is_null(link_of(restore, record)->key) ? "the record has a row there"
                                                                           : NULL;
    if (obstacle) /* Two rows may have been suggested for one record. */
        return pairing->difference || refuse_pairing(flow, pairing, obstacle, error);
    link_again(restore, records, record, row);
    return flow_save(flow, records, error);
}

static bool link_pairings(Restore *restore, const GArray *pairings, GError **error)
{
    for (guint i = 0; i < pairings->len; i++) {
        const Pairing *pairing = &g_array_index(pairings, Pairing, i);
        if (pairing->entity == restore->flow->entity && !link_pairing(restore, pairing, error))
            return false;
    }
    return true;
}

static bool list_loose_records(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    Restore *restore = data;
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        if (!has_lost_its_row(restore, record))
            continue;
        lookalikes_add_record(restore->lookalikes, record);
        lookalikes_add_key(restore->lookalikes, record, link_of(restore, record)->former_key);
    }
    return true;
}

static bool settle_doubts(Restore *restore, GError **error)
{
    Flow *flow = restore->flow;
    Resync *resync = restore->resync;
    g_autoptr(GArray) matched = g_array_new(FALSE, FALSE, sizeof(Pairing));
    g_autoptr(GArray) rest = g_array_new(FALSE, FALSE, sizeof(Pairing));
    return store_each_page(flow->cycle->store, flow->entity, list_loose_records, restore, error) &&
           lookalikes_find(restore->lookalikes, matched, resync->rest == REST_ASK ? resync->doubts : rest,
                           resync->arena, error) &&
           link_pairings(restore, matched, error) &&
           (resync->rest != REST_LINKED || link_pairings(restore, rest, error));
}

bool flow_owe_losses(Flow *flow, const Receipt *receipt, Resync *resync, GError **error)
{
    Progress *progress = flow->progress;
    g_autoptr(Lookalikes) lookalikes = lookalikes_new(flow);
    g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
    Restore restore = {flow, receipt != NULL, receipt ? receipt->counter : 0, resync, lookalikes, dropped};
    progress->counter = restore.counter;
    progress->written = receipt ? receipt->written : 0;
    progress->newest_stamp_us = 0;
    bool ok = pending_drop(flow, error) &&
              ledger_edit_all(flow->cycle->ledger, flow->entity, drop_lost_links, &restore, error) &&
              ledger_edit_all(flow->cycle->ledger, flow->entity, link_returned_rows, &restore, error) &&
              link_pairings(&restore, resync->links, error) && settle_doubts(&restore, error);
    resync->rows += g_hash_table_size(dropped);
    return ok;
}
