#include "hub/base/ids.h"
#include "hub/flows/export/plan.h"
#include "hub/flows/references.h"
#include "hub/merge/edit.h"
#include "hub/model/key.h"

/* Why the parent will not get a key in this cycle; no fault if it may. */
static Fault find_obstacle(const Plan *plan, const Field *field, const Record *parent)
{
    Arena *arena = plan->shipment->arena;
    const Flow *flow = reference_parent(plan->flow, field);
    const Link *link = &parent->links[flow->binding->index];
    const char *why = NULL;
    Reason reason = REASON_WAITING;
    if (!flow_is_up(flow) || !flow->writing) {
        why = "whose table could not be written";
    } else if (g_hash_table_contains(flow->writing->rejected, ID_KEY(parent->id)) ||
               parent->flags & RECORD_INCOMPLETE || link->flags & (LINK_IMPORT_REJECT | LINK_IN_DOUBT) ||
               (link->flags & LINK_EXPORT_REJECT && link->flags & LINK_SET_ASIDE)) {
        why = "which is rejected";
    } else if (parent->deleted_us || !record_has_work(parent, flow->binding)) {
        reason = REASON_UNKNOWN_REFERENCE;
        why = "which this system lacks and is not to be given";
    } else if (plan->flow->writing->patience == PATIENCE_OVER) {
        why = reference_leads_back(flow->cycle->mapping, plan->flow->entity, field)
                  ? "which could not be written first. If they refer to each other, let one of the columns take null"
                  : "which could not be written first";
    } else {
        return (Fault){0};
    }
    const char *name = record_name(arena, parent, field->target, NULL);
    return (Fault){reason, field, arena_printf(arena, "it refers to %s %s, %s", field->target->name, name, why)};
}

static bool may_patch(const Plan *plan, const Field *field, const Write *write)
{
    const Flow *flow = plan->flow;
    bool closes_loop = field->target->index > flow->entity->index;
    return (closes_loop || flow->writing->patience == PATIENCE_PATCH) && write->operation == OPERATION_INSERT &&
           port_takes_null(flow->port, field);
}

/* The parent may be waiting for the very value that this update frees. */
static bool must_make_way(const Plan *plan, const Field *field, size_t index)
{
    const Write *write = &plan->shipment->writes[index];
    bool has_more = false;
    for (size_t i = 0; i < plan->flow->entity->n_fields; i++)
        has_more |= i != field->index && !value_is_skip(write->values[i]);
    return has_more && write->operation == OPERATION_UPDATE && !write->revive &&
           g_hash_table_contains(plan->flow->writing->in_the_way, ID_KEY(plan->records[index]->id));
}

/* False if the write is to be left out. */
static bool do_without(Plan *plan, const Field *field, size_t index, const Record *parent)
{
    Shipment *shipment = plan->shipment;
    Record *record = plan->records[index];
    Fault fault = parent ? find_obstacle(plan, field, parent)
                         : (Fault){REASON_UNKNOWN_REFERENCE, field, "it refers to a record that the hub has dropped"};
    if (fault.reason == REASON_WAITING && must_make_way(plan, field, index)) {
        ids_add(plan->flow->writing->again, record->id);
        shipment->writes[index].values[field->index] = shipment->outcomes[index].sent[field->index] = VALUE_SKIP;
        return true;
    }
    if (fault.reason) {
        shipment_reject(shipment, record, fault);
        return false;
    }
    ids_add(plan->flow->writing->again, record->id);
    plan->flow->writing->is_stuck = true;
    if (!may_patch(plan, field, &shipment->writes[index]))
        return false;
    shipment->writes[index].values[field->index] = shipment->outcomes[index].sent[field->index] = VALUE_NULL;
    return true;
}

/* A parent whose delete is held has lost its row there, and its key may be another's by the time that we write. */
static bool drop_held_keys(const Flow *parent, const int64_t *ids, Value *keys, size_t count, GError **error)
{
    if (!parent->has_rejects)
        return true;
    Store *store = parent->cycle->store;
    g_autoptr(Records) records = records_new(parent->entity);
    g_autofree bool *is_rejected = g_new(bool, count);
    g_autofree int64_t *rejected = g_new(int64_t, count);
    g_autofree Record **found = g_new(Record *, count);
    if (!store_rejects_exist(store, parent->binding, keys, count, is_rejected, error))
        return false;
    for (size_t i = 0; i < count; i++)
        rejected[i] = is_rejected[i] ? ids[i] : 0;
    if (!store_load_ids(store, records, rejected, count, found, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (found[i] && found[i]->links[parent->binding->index].flags & LINK_HELD)
            keys[i] = VALUE_NULL;
    return true;
}

static bool transcode(Plan *plan, const Field *field, bool *left_out, GError **error)
{
    Shipment *shipment = plan->shipment;
    Store *store = plan->flow->cycle->store;
    size_t count = shipment->n_writes;
    g_autofree int64_t *ids = g_new(int64_t, count);
    g_autofree Value *keys = g_new(Value, count);
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= (ids[i] = left_out[i] ? 0 : value_to_int(shipment->writes[i].values[field->index])) != 0;
    if (!any)
        return true;
    const Flow *parent = reference_parent(plan->flow, field);
    if (!store_keys_of_ids(store, parent->binding, ids, count, shipment->arena, keys, error) ||
        !drop_held_keys(parent, ids, keys, count, error))
        return false;
    any = false;
    for (size_t i = 0; i < count; i++) {
        if (field->target == plan->flow->entity && ids[i] == plan->records[i]->id && value_is_null(keys[i]))
            keys[i] = port_foresee_key(plan->flow->port, shipment->writes[i].values, shipment->arena);
        if (ids[i] && !value_is_null(keys[i]) && !key_is_void(keys[i])) {
            shipment->writes[i].values[field->index] = keys[i];
            ids[i] = 0;
        }
        any |= ids[i] != 0;
    }
    if (!any)
        return true;
    g_autoptr(Records) parents = records_new(field->target);
    g_autofree Record **found = g_new(Record *, count);
    if (!store_load_ids(store, parents, ids, count, found, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (ids[i])
            left_out[i] = !do_without(plan, field, i, found[i]);
    return true;
}

bool plan_references(Plan *plan, GError **error)
{
    Shipment *shipment = plan->shipment;
    const Entity *entity = plan->flow->entity;
    g_autofree bool *left_out = g_new0(bool, shipment->n_writes + 1);
    for (size_t i = 0; i < entity->n_fields; i++)
        if (reference_parent(plan->flow, &entity->fields[i]) && !transcode(plan, &entity->fields[i], left_out, error))
            return false;
    size_t kept = 0;
    for (size_t i = 0; i < shipment->n_writes; i++) {
        if (left_out[i])
            continue;
        shipment->writes[kept] = shipment->writes[i];
        shipment->outcomes[kept] = shipment->outcomes[i];
        plan->records[kept++] = plan->records[i];
    }
    shipment->n_writes = kept;
    return true;
}
