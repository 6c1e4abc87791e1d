#include "hub/flows/export/shipment.h"

#include "hub/base/ids.h"
#include "hub/flows/echoes.h"
#include "hub/flows/export/computed.h"
#include "hub/flows/feed.h"
#include "hub/flows/import/intake.h"
#include "hub/flows/references.h"
#include "hub/ledger/family.h"
#include "hub/merge/edit.h"
#include "hub/model/key.h"

/* Without transactions, a crash leaves a whole batch in doubt. */
enum { MOST_WITHOUT_TRANSACTIONS = 256 };

size_t shipment_size(const Flow *flow)
{
    bool is_safe = flow->site->connector->type->begin || flow_is_stream(flow);
    /* All of the entity's other systems may be written at once. */
    size_t size = MAX(flow_batch_size(flow) / MAX(flow->entity->n_bindings - 1, 1), 1);
    return is_safe ? size : MIN(size, MOST_WITHOUT_TRANSACTIONS);
}

Shipment *shipment_load(Flow *flow, int64_t after, const int64_t *ids, size_t count, GError **error)
{
    Cycle *cycle = flow->cycle;
    Records *held = ids ? NULL : feed_take(flow, after);
    g_autoptr(Shipment) shipment = g_new(Shipment, 1);
    *shipment = (Shipment){.flow = flow,
                           .arena = arena_new(),
                           .ids = ids_new(),
                           .records = held ? held : records_new(flow->entity),
                           .is_swept = !ids,
                           .locked = g_hash_table_new(NULL, NULL)};
    ledger_watch(cycle->ledger, shipment->records);
    if (ids ? count && !store_load_ids(cycle->store, shipment->records, ids, count, NULL, error)
            : !held &&
                  !ledger_next_owed(cycle->ledger, flow->binding, after, shipment_size(flow), shipment->records, error))
        return NULL;
    for (guint i = 0; i < shipment->records->all->len; i++)
        ids_add(shipment->ids, records_at(shipment->records, i)->id);
    return g_steal_pointer(&shipment);
}

void shipment_free(Shipment *shipment)
{
    ledger_unwatch(shipment->flow->cycle->ledger, shipment->records);
    records_free(shipment->records);
    g_hash_table_unref(shipment->locked);
    g_array_unref(shipment->ids);
    arena_free(shipment->arena);
    g_free(shipment);
}

bool shipment_refresh(Shipment *shipment, GError **error)
{
    Cycle *cycle = shipment->flow->cycle;
    if (!shipment->records->outdated)
        return true;
    if (shipment->is_planned) /* The writes borrow their values from the records. */
        arena_adopt(shipment->arena, shipment->records->arena);
    ledger_unwatch(cycle->ledger, shipment->records);
    records_free(shipment->records);
    shipment->records = records_new(shipment->flow->entity);
    shipment->is_reloaded = shipment->is_planned;
    ledger_watch(cycle->ledger, shipment->records);
    return store_load_ids(cycle->store, shipment->records, ids_at(shipment->ids, 0), shipment->ids->len, NULL, error);
}

bool shipment_save(Shipment *shipment, GError **error)
{
    const Records *records = shipment->records;
    bool any = records->rejects->len || records->conflicts->len || records->events->len;
    for (guint i = 0; i < records->all->len && !any; i++)
        any = records_at(records, i)->dirty;
    return !any || (flow_save(shipment->flow, shipment->records, error) && shipment_refresh(shipment, error));
}

/* A derived field that the system lacks is no reason to look at its row. */
static bool is_owed(const Flow *flow, const Link *link)
{
    for (size_t i = 0; i < flow->entity->n_fields; i++)
        if (link->slots[i].flags & SLOT_OWED &&
            (!flow->entity->fields[i].derived || flow->binding->sources[i].column || flow->binding->n_computed))
            return true;
    return link->flags & (LINK_STALE | LINK_SOFT_DELETED | LINK_UNSURE);
}

Duty shipment_duty(const Shipment *shipment, const Record *record)
{
    const Binding *binding = shipment->flow->binding;
    const Link *link = &record->links[binding->index];
    if (!(binding->direction & DIRECTION_EXPORT) || !shipment_may_touch(shipment, record))
        return DUTY_NONE;
    if (record->deleted_us) {
        bool is_kept = binding->on_delete == ON_DELETE_KEEP && !(record->flags & RECORD_FORGOTTEN);
        bool has_row = (link->key.data && !(link->flags & LINK_SOFT_DELETED)) || link->flags & LINK_UNSURE;
        return has_row && !is_kept ? DUTY_DELETE : DUTY_NONE;
    }
    if (record->flags & RECORD_INCOMPLETE)
        return DUTY_NONE;
    if (value_is_null(link->key))
        return binding->create ? DUTY_INSERT : DUTY_NONE;
    return is_owed(shipment->flow, link) ? DUTY_UPDATE : DUTY_NONE;
}

bool shipment_may_touch(const Shipment *shipment, const Record *record)
{
    const Binding *binding = shipment->flow->binding;
    return !(record->links[binding->index].flags & (LINK_IMPORT_REJECT | LINK_IN_DOUBT)) &&
           record_has_work(record, binding);
}

bool shipment_has(const Shipment *shipment, Duty duty)
{
    for (guint i = 0; i < shipment->records->all->len; i++)
        if (shipment_duty(shipment, records_at(shipment->records, i)) == duty)
            return true;
    return false;
}

static bool wants_lock(const Shipment *shipment, const Record *record)
{
    Duty duty = shipment_duty(shipment, record);
    const Writing *writing = shipment->flow->writing;
    return duty == DUTY_UPDATE || (duty == DUTY_DELETE && (writing->deletes_now || writing->patience));
}

bool shipment_needs_lock(const Shipment *shipment)
{
    for (guint i = 0; i < shipment->records->all->len && !flow_is_stream(shipment->flow); i++)
        if (wants_lock(shipment, records_at(shipment->records, i)))
            return true;
    return false;
}

/* It fits in 32 bits, which halves the table. Null for a row that only waits. */
static void *mark_of(uint64_t hash, Reason reason)
{
    if (reason != REASON_REFUSED && reason != REASON_BAD_VALUE && reason != REASON_DUPLICATE)
        return NULL;
    return GSIZE_TO_POINTER((uint32_t)hash << 2 | (reason == REASON_DUPLICATE ? 2 : 1));
}

bool shipment_passes_over(Shipment *shipment, const Record *record)
{
    Writing *writing = shipment->flow->writing;
    void *mark = shipment->is_swept ? g_hash_table_lookup(writing->rejected, ID_KEY(record->id)) : NULL;
    if (!mark)
        return false;
    uint64_t hash = record_hash(record, shipment->flow->entity);
    if (mark != mark_of(hash, REASON_DUPLICATE))
        return mark == mark_of(hash, REASON_REFUSED);
    ids_add(writing->again, record->id);
    return true;
}

void shipment_reject(Shipment *shipment, Record *record, Fault fault)
{
    Flow *flow = shipment->flow;
    uint64_t hash = record_hash(record, flow->entity);
    record_reject(shipment->records, record, flow->binding, DIRECTION_EXPORT, fault, hash);
    if (fault.reason == REASON_WAITING || fault.reason == REASON_DUPLICATE)
        ids_add(flow->writing->again, record->id);
    if (g_hash_table_insert(flow->writing->rejected, ID_KEY(record->id), mark_of(hash, fault.reason)))
        flow_tell_step(flow, (Step){STEP_REJECT, NULL, DIRECTION_EXPORT, record->links[flow->binding->index].key,
                                    record->id, NULL, NULL, fault});
}

/* What the next import would decide is left to it. True if the row may be written. */
static bool check_row(Flow *flow, const Merge *merge, Records *records, Record *record, const Row *row)
{
    Link *link = &record->links[flow->binding->index];
    bool is_ours = record->deleted_us || !(flow->binding->direction & DIRECTION_IMPORT);
    if (row->state == ROW_MISSING && record->deleted_us) {
        record_unlink(records, record, flow->binding, merge->counter);
        flow->progress->owes_receipt = true;
        return false;
    }
    if (row->state == ROW_SOFT_DELETED && (is_ours || link->flags & LINK_SOFT_DELETED)) {
        flow->progress->owes_receipt |= !(link->flags & LINK_SOFT_DELETED);
        record_soft_unlink(records, record, flow->binding);
        return true;
    }
    if (record->flags & RECORD_FORGOTTEN)
        return true;
    if (row->state != ROW_LIVE || references_unknown(flow, record, row)) {
        record_remind(records, record, flow->binding);
        return false;
    }
    intake_merge(flow, merge, records, record, row);
    return true;
}

static bool merge_locked(Shipment *shipment, const GArray *ids, Rows *rows, GArray **orphaned, GError **error)
{
    Flow *flow = shipment->flow;
    size_t width = flow->entity->n_fields;
    Value *held = arena_array(shipment->arena, Value, rows->count * width + 1);
    for (size_t i = 0; i < rows->count; i++) {
        echoes_note(flow, &(Row){.key = rows->rows[i].key});
        for (size_t f = 0; f < width; f++)
            held[i * width + f] = rows->rows[i].state == ROW_LIVE ? rows->rows[i].values[f] : VALUE_SKIP;
    }
    if (!shipment_refresh(shipment, error) || !references_resolve(flow, rows, orphaned, error))
        return false;
    Merge merge = flow_merge(flow);
    for (size_t i = 0; i < rows->count; i++) {
        Record *record = records_find(shipment->records, *ids_at(ids, i));
        if (record && check_row(flow, &merge, shipment->records, record, &rows->rows[i]))
            g_hash_table_insert(shipment->locked, ID_KEY(record->id), held + i * width);
    }
    flow->out.read += (int64_t)rows->count;
    return shipment_save(shipment, error);
}

/* The rows will nearly all refer to the parents that their records have, and the store remembers those keys. */
static bool recall_parents(void *data, GError **error)
{
    const Shipment *shipment = data;
    const Records *records = shipment->records;
    g_autoptr(Arena) arena = arena_new();
    int64_t *ids = arena_array(arena, int64_t, records->all->len);
    Value *keys = arena_array(arena, Value, records->all->len);
    for (size_t f = 0; f < records->entity->n_fields; f++) {
        const Flow *parent = reference_parent(shipment->flow, &records->entity->fields[f]);
        for (guint i = 0; parent && i < records->all->len; i++)
            ids[i] = value_to_int(records_at(records, i)->cells[f].value);
        if (parent &&
            !store_keys_of_ids(parent->cycle->store, parent->binding, ids, records->all->len, arena, keys, error))
            return false;
    }
    return true;
}

bool shipment_lock(Shipment *shipment, Chore chore, GError **error)
{
    Flow *flow = shipment->flow;
    g_autoptr(GArray) ids = ids_new();
    g_autoptr(Arena) arena = arena_new();
    g_autofree Value *keys = g_new(Value, shipment->records->all->len);
    g_hash_table_remove_all(shipment->locked);
    for (guint i = 0; i < shipment->records->all->len; i++) {
        const Record *record = records_at(shipment->records, i);
        Value key = record->links[flow->binding->index].key;
        if (flow->cycle->options->dry_run && value_same_bytes(key, key_pretend(arena, record->id))) {
            g_hash_table_insert(shipment->locked, ID_KEY(record->id), NULL);
        } else if (wants_lock(shipment, record)) {
            keys[ids->len] = key;
            ids_add(ids, record->id);
        }
    }
    if (!chore.run && ids->len >= READING_LONG_BATCH)
        chore = (Chore){recall_parents, shipment};
    Rows rows = {.arena = arena};
    GArray **orphaned = references_new_lists(flow->entity);
    bool ok = reading_fetch_while(flow, keys, ids->len, !flow->cycle->options->dry_run, &rows, chore, error) &&
              merge_locked(shipment, ids, &rows, orphaned, error) && references_keep_parents(flow, orphaned, error) &&
              shipment_refresh(shipment, error);
    references_free_lists(flow->entity, orphaned);
    arena_adopt(shipment->arena, arena);
    return ok;
}

static void count_outcome(Flow *flow, const Record *record, const Outcome *outcome)
{
    int64_t *counts[] = {[OPERATION_INSERT] = &flow->out.created,
                         [OPERATION_UPDATE] = &flow->out.updated,
                         [OPERATION_DELETE] = &flow->out.deleted};
    const Link *link = &record->links[flow->binding->index];
    ++*counts[outcome->operation];
    if (!(link->flags & LINK_EXPORT_REJECT))
        g_hash_table_remove(flow->writing->rejected, ID_KEY(record->id));
}

/* A parent may have changed since the writes were planned. Columns that no longer read as they were sent stay stale. */
static bool recheck_computed(Shipment *shipment, GError **error)
{
    const Binding *binding = shipment->flow->binding;
    size_t width = binding->n_computed, count = 0;
    if (!width)
        return true;
    Record **records = arena_array(shipment->arena, Record *, shipment->n_done);
    size_t *places = arena_array(shipment->arena, size_t, shipment->n_done);
    for (size_t i = 0; i < shipment->n_done; i++) {
        places[count] = i;
        records[count] = records_find(shipment->records, shipment->outcomes[i].id);
        count += records[count] && shipment->outcomes[i].refreshes;
    }
    Value *texts = arena_array(shipment->arena, Value, count * width);
    if (!computed_render(shipment->flow->cycle->store, binding, records, count, shipment->arena, texts, error))
        return false;
    for (size_t i = 0; i < count * width; i++) {
        size_t at = places[i / width];
        shipment->outcomes[at].refreshes &= value_same_bytes(texts[i], shipment->writes[at].computed[i % width]);
    }
    return true;
}

/* A row that was revived, or changed by a trigger, may have answered with a reference to a deleted record. */
static bool keep_answered_parents(const Shipment *shipment, GError **error)
{
    const Entity *entity = shipment->flow->entity;
    GArray **parents = references_new_lists(entity);
    for (size_t f = 0; f < entity->n_fields; f++) {
        for (size_t i = 0; entity->fields[f].type == TYPE_REF && i < shipment->n_done; i++) {
            const Value *answer = shipment->outcomes[i].answer;
            if (answer && answer[f].data && !reference_dangles(&entity->fields[f], answer[f]))
                ids_add(parents[f], value_to_int(answer[f]));
        }
    }
    bool ok = references_keep_parents(shipment->flow, parents, error);
    references_free_lists(entity, parents);
    return ok;
}

bool shipment_settle(Shipment *shipment, GError **error)
{
    Flow *flow = shipment->flow;
    Cycle *cycle = flow->cycle;
    if (!shipment_refresh(shipment, error) || (shipment->is_reloaded && !recheck_computed(shipment, error)))
        return false;
    Records *records = shipment->records;
    if (!outcomes_settle(flow, records, shipment->outcomes, shipment->n_done, flow->progress->epoch, error))
        return false;
    for (size_t i = 0; i < shipment->n_done; i++) {
        Record *record = records_find(records, shipment->outcomes[i].id);
        Fault harm = shipment->writes[i].harm;
        if (record && harm.reason) {
            if (harm.field)
                record->links[flow->binding->index].slots[harm.field->index].flags |= SLOT_OWED;
            shipment_reject(shipment, record, harm);
        }
        if (record)
            count_outcome(flow, record, &shipment->outcomes[i]);
    }
    flow_tell_progress(flow, &flow->out);
    if (shipment->is_swept)
        ledger_pass(cycle->ledger, flow->binding, *ids_at(shipment->ids, shipment->ids->len - 1));
    return flow_save(flow, records, error) && keep_answered_parents(shipment, error);
}
