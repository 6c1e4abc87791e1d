/* From what a system said of each write to rejects and outcomes. */
#include "hub/base/ids.h"
#include "hub/base/wording.h"
#include "hub/flows/echoes.h"
#include "hub/flows/export/doubts.h"
#include "hub/flows/export/shipment.h"
#include "hub/flows/references.h"
#include "hub/merge/edit.h"

static Fault name_holder(const Shipment *shipment, const Record *record, const Write *write, bool is_linked)
{
    const Binding *binding = shipment->flow->binding;
    Fault fault = write->fault;
    g_autofree char *holder = g_strdup_printf("%s:%s", binding->system->name, write->holder.data);
    fault.message = arena_printf(shipment->arena, "%s; the value is held by %s", fault.message, holder);
    if (!is_linked || binding->entity->derived)
        return fault;
    g_autofree char *first = wording_argument(record_name(shipment->arena, record, binding->entity, binding));
    g_autofree char *second = wording_argument(holder), *entity = wording_argument(binding->entity->name);
    fault.message = arena_printf(shipment->arena, "%s. If they are one %s, run: navette merge %s %s %s", fault.message,
                                 binding->entity->name, entity, first, second);
    return fault;
}

static void note_holder(Writing *writing, int64_t id, int64_t holder)
{
    if (g_hash_table_insert(writing->holders, ID_KEY(id), ID_KEY(holder)))
        writing->n_chained += g_hash_table_contains(writing->holders, ID_KEY(holder));
}

/* A delete that a child holds up, or a write that wants a value of a row whose delete may be held up. */
static bool awaits_children(const Write *write, bool holder_is_deleted)
{
    return write->fault.reason == REASON_DUPLICATE
               ? holder_is_deleted
               : write->fault.reason == REASON_WAITING && write->operation == OPERATION_DELETE;
}

static bool reject_refused(Shipment *shipment, GError **error)
{
    Flow *flow = shipment->flow;
    size_t count = shipment->n_writes;
    g_autofree Value *holders = g_new0(Value, count);
    g_autofree int64_t *ids = g_new0(int64_t, count);
    g_autofree bool *deleted = g_new0(bool, count);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        Write *write = &shipment->writes[i];
        if (!write->fault.reason && write->operation == OPERATION_INSERT && write->stored.state == ROW_MISSING)
            write->fault = (Fault){REASON_REFUSED, NULL, "the system took the row, and then did not have it"};
        holders[i] = write->fault.reason == REASON_DUPLICATE ? write->holder : VALUE_NULL;
        any |= write->fault.reason != REASON_NONE;
    }
    if (!any)
        return true;
    if (!shipment_refresh(shipment, error) ||
        !store_ids_of_keys(flow->cycle->store, flow->binding, holders, count, ids, deleted, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Write *write = &shipment->writes[i];
        Record *record = records_find(shipment->records, shipment->outcomes[i].id);
        if (!write->fault.reason || !record)
            continue;
        if (write->fault.reason != REASON_IN_DOUBT)
            doubts_lift(flow, record);
        if (ids[i])
            g_hash_table_add(flow->writing->in_the_way, ID_KEY(ids[i]));
        if (ids[i] && write->operation == OPERATION_UPDATE)
            note_holder(flow->writing, record->id, ids[i]);
        if (deleted[i] && write->operation == OPERATION_UPDATE)
            g_hash_table_add(flow->writing->behind_deletes, ID_KEY(record->id));
        flow->writing->is_stuck |= write->fault.reason == REASON_WAITING;
        if (flow->writing->lacks_children && awaits_children(write, deleted[i])) {
            ids_add(flow->writing->again, record->id);
            continue;
        }
        shipment_reject(shipment, record,
                        value_is_null(holders[i]) ? write->fault
                                                  : name_holder(shipment, record, write, ids[i] && !deleted[i]));
    }
    return true;
}

static bool is_generated(const Flow *flow, const Field *field)
{
    const Source *source = &flow->binding->sources[field->index];
    const Column *column =
        source->column && !source->join ? table_column(port_table(flow->port), source->column) : NULL;
    return column && column->generated;
}

/* Leaves in `stored` only what differs from the value sent, or from the value that was there. */
static void drop_expected(const Shipment *shipment, Write *write, Outcome *outcome)
{
    const Value *held = g_hash_table_lookup(shipment->locked, ID_KEY(outcome->id));
    for (size_t i = 0; i < shipment->flow->entity->n_fields; i++) {
        Value *stored = &write->stored.values[i];
        if (!value_is_skip(write->values[i])) {
            outcome->shadow[i] = outcome->sent[i];
            *stored = value_same_bytes(*stored, write->values[i]) ? VALUE_SKIP : *stored;
        } else if (write->operation == OPERATION_UPDATE && !write->revive && /* A dead row was not merged. */
                   (!held || value_is_skip(held[i]) || value_same_bytes(*stored, held[i]))) {
            *stored = VALUE_SKIP;
        }
    }
}

static void sort_stored(const Flow *flow, const bool *generated, const Write *write, Outcome *outcome)
{
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        Value stored = write->stored.values[i];
        bool is_written = !value_is_skip(write->values[i]);
        bool is_default = !is_written && write->operation == OPERATION_INSERT && flow->binding->sources[i].column;
        if (is_default)
            outcome->shadow[i] = generated[i] ? outcome->sent[i] : VALUE_NULL;
        if (!value_is_skip(stored))
            *(is_written || (is_default && !generated[i]) ? &outcome->shadow[i] : &outcome->answer[i]) = stored;
    }
}

bool shipment_collect(Shipment *shipment, GError **error)
{
    Flow *flow = shipment->flow;
    size_t width = flow->entity->n_fields;
    if (!reject_refused(shipment, error))
        return false;
    g_autofree Row *read_back = g_new0(Row, shipment->n_writes);
    g_autofree bool *generated = g_new0(bool, width + 1);
    for (size_t i = 0; i < width; i++)
        generated[i] = is_generated(flow, &flow->entity->fields[i]);
    int64_t linked_us = flow_merge(flow).linked_us;
    shipment->n_done = 0;
    for (size_t i = 0; i < shipment->n_writes; i++) {
        if (shipment->writes[i].fault.reason)
            continue;
        size_t at = shipment->n_done++;
        Write *write = memmove(&shipment->writes[at], &shipment->writes[i], sizeof(Write));
        Outcome *outcome = memmove(&shipment->outcomes[at], &shipment->outcomes[i], sizeof(Outcome));
        if (write->stored.state == ROW_MISSING)
            continue;
        outcome->key = write->stored.key;
        outcome->stamp_us = write->stored.stamp_us;
        outcome->linked_us = linked_us;
        if (write->operation == OPERATION_DELETE)
            continue;
        echoes_note(flow, &write->stored);
        drop_expected(shipment, write, outcome);
        read_back[at] = (Row){.state = ROW_LIVE, .values = write->stored.values};
    }
    if (!references_resolve(flow, &(Rows){shipment->arena, read_back, .count = shipment->n_done}, NULL, error))
        return false;
    for (size_t i = 0; i < shipment->n_done; i++)
        if (read_back[i].state == ROW_LIVE)
            sort_stored(flow, generated, &shipment->writes[i], &shipment->outcomes[i]);
    return true;
}
