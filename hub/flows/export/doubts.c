#include "hub/flows/export/doubts.h"

#include "hub/base/ids.h"
#include "hub/flows/reading.h"
#include "hub/flows/references.h"
#include "hub/merge/edit.h"

bool doubts_raise(Shipment *shipment, GError **error)
{
    Flow *flow = shipment->flow;
    for (size_t i = 0; i < shipment->n_writes; i++) {
        Record *record = records_find(shipment->records, shipment->outcomes[i].id);
        if (shipment->writes[i].operation != OPERATION_INSERT)
            continue;
        Link *link = &record->links[flow->binding->index];
        for (size_t f = 0; f < flow->entity->n_fields; f++) {
            bool is_sent = !value_is_skip(shipment->writes[i].values[f]);
            link->slots[f] = is_sent ? (Slot){shipment->outcomes[i].sent[f], 0, SLOT_SHADOW} : (Slot){0};
        }
        link->flags |= LINK_IN_DOUBT;
        link->epoch = (uint32_t)flow->progress->epoch;
        record->dirty = flow->progress->has_doubts = true;
    }
    return shipment_save(shipment, error);
}

void doubts_lift(const Flow *flow, Record *record)
{
    Link *link = &record->links[flow->binding->index];
    if (!(link->flags & LINK_IN_DOUBT))
        return;
    memset(link->slots, 0, flow->entity->n_fields * sizeof(Slot));
    link->flags &= ~LINK_IN_DOUBT;
    record->dirty = true;
}

typedef struct {
    const Binding *binding;
    GArray *ids;
} Doubts;

static bool note_doubts(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    const Doubts *doubts = data;
    for (guint i = 0; i < records->all->len; i++)
        if (records_at(records, i)->links[doubts->binding->index].flags & LINK_IN_DOUBT)
            ids_add(doubts->ids, records_at(records, i)->id);
    return true;
}

static bool list_doubts(Flow *flow, GArray *ids, GError **error)
{
    return ledger_each_owed(flow->cycle->ledger, flow->binding, note_doubts, &(Doubts){flow->binding, ids}, error);
}

static bool carries(const Flow *flow, const Row *row, const Record *record)
{
    const Slot *intent = record->links[flow->binding->index].slots;
    for (size_t i = 0; i < flow->entity->n_fields; i++)
        if (intent[i].flags & SLOT_SHADOW && !value_is_skip(row->values[i]) &&
            !match_equal(flow->entity->fields[i].type, intent[i].shadow, row->values[i]))
            return false;
    return true;
}

typedef struct {
    Records *intents;
    GArray *rows; /* Row: those that have no record, and carry an intent. In the arena of `intents`. */
} Inquiry;

static bool gather(Flow *flow, Rows *rows, void *data, GError **error)
{
    Inquiry *inquiry = data;
    Arena *arena = inquiry->intents->arena;
    g_autofree Value *keys = reading_keys(rows);
    g_autofree int64_t *ids = g_new(int64_t, rows->count);
    if (!store_ids_of_keys(flow->cycle->store, flow->binding, keys, rows->count, ids, NULL, error) ||
        !references_resolve(flow, rows, NULL, error))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        Row row = rows->rows[i];
        bool is_suspect = false;
        for (guint r = 0; !ids[i] && row.state == ROW_LIVE && !is_suspect && r < inquiry->intents->all->len; r++)
            is_suspect = carries(flow, &row, records_at(inquiry->intents, r));
        if (!is_suspect || g_hash_table_contains(flow->doubted, row.key.data))
            continue;
        g_hash_table_add(flow->doubted, g_strdup(row.key.data));
        row.key = value_copy(arena, row.key);
        row.values = arena_array(arena, Value, flow->entity->n_fields);
        for (size_t f = 0; f < flow->entity->n_fields; f++)
            row.values[f] = value_copy(arena, rows->rows[i].values[f]);
        g_array_append_val(inquiry->rows, row);
    }
    return true;
}

/* What the row holds beyond the intent may be somebody's edit by now, so it is merged like one. */
static Outcome adopt(const Flow *flow, const Record *record, const Row *row, Arena *arena)
{
    const Slot *intent = record->links[flow->binding->index].slots;
    Outcome outcome = outcome_make(arena, flow->entity, record->id, OPERATION_INSERT);
    outcome.key = row->key;
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        if (!flow->binding->sources[i].column)
            continue;
        bool was_sent = intent[i].flags & SLOT_SHADOW;
        outcome.sent[i] = was_sent ? intent[i].shadow : VALUE_NULL;
        outcome.shadow[i] = was_sent && !value_is_skip(row->values[i]) ? row->values[i] : outcome.sent[i];
    }
    return outcome;
}

/* Records that sent the same values cannot be told apart, so each takes any one of their rows. */
static void judge(Flow *flow, const Inquiry *inquiry, Records *records, Record *record, GArray *outcomes)
{
    const Row *free_row = NULL;
    size_t n_rows = 0, n_twins = 0;
    g_autoptr(GString) keys = g_string_new(NULL);
    for (guint i = 0; i < inquiry->rows->len; i++) {
        const Row *row = &g_array_index(inquiry->rows, Row, i);
        if (!carries(flow, row, record))
            continue;
        g_string_append_printf(keys, "%s%s:%s", n_rows++ ? ", " : "", flow->binding->system->name, row->key.data);
        free_row = !free_row && g_hash_table_contains(flow->doubted, row->key.data) ? row : free_row;
    }
    for (guint i = 0; free_row && i < inquiry->intents->all->len; i++)
        n_twins += carries(flow, free_row, records_at(inquiry->intents, i));
    if (!free_row) {
        doubts_lift(flow, record);
    } else if (n_rows > n_twins) {
        Fault fault = {REASON_IN_DOUBT, NULL, arena_printf(records->arena, "it may be any of %s", keys->str)};
        record_reject(records, record, flow->binding, DIRECTION_EXPORT, fault, record_hash(record, flow->entity));
        flow->progress->has_doubts = true;
    } else {
        Outcome outcome = adopt(flow, record, free_row, records->arena);
        g_array_append_val(outcomes, outcome);
        g_hash_table_remove(flow->doubted, free_row->key.data);
    }
}

bool doubts_resolve(Flow *flow, GError **error)
{
    Store *store = flow->cycle->store;
    g_autoptr(GArray) ids = ids_new();
    g_autoptr(Records) intents = records_new(flow->entity);
    g_autoptr(Records) records = records_new(flow->entity);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_autoptr(GArray) outcomes = g_array_new(FALSE, FALSE, sizeof(Outcome));
    Inquiry inquiry = {intents, rows};
    flow->doubted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!list_doubts(flow, ids, error))
        return false;
    /* Loaded twice: another system's thread may change them while the table is listed. */
    if (ids->len && (!store_load_ids(store, intents, ids_at(ids, 0), ids->len, NULL, error) ||
                     !reading_scan(flow, SINCE_EVER, NULL, gather, &inquiry, error) ||
                     !store_load_ids(store, records, ids_at(ids, 0), ids->len, NULL, error)))
        return false;
    flow->progress->has_doubts = false;
    int64_t epoch = flow->progress->epoch;
    for (guint i = 0; i < records->all->len; i++) {
        epoch = MIN(epoch, records_at(records, i)->links[flow->binding->index].epoch);
        judge(flow, &inquiry, records, records_at(records, i), outcomes);
    }
    return outcomes_settle(flow, records, (const Outcome *)outcomes->data, outcomes->len, epoch, error) &&
           flow_save(flow, records, error);
}
