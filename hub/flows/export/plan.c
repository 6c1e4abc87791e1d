/* From what a system is owed to the writes that pay it. */
#include <inttypes.h>

#include "hub/base/ids.h"
#include "hub/flows/export/computed.h"
#include "hub/flows/export/plan.h"
#include "hub/flows/import/matching.h"
#include "hub/flows/references.h"
#include "hub/flows/relink.h"
#include "hub/merge/edit.h"
#include "hub/store/rules.h"

static Link *link_of(const Plan *plan, const Record *record)
{
    return &record->links[plan->flow->binding->index];
}

static void forgive(Record *record, Slot *slot)
{
    record->dirty |= (slot->flags & SLOT_OWED) != 0;
    slot->flags &= ~SLOT_OWED;
}

/* The record has nothing to write, so it leaves the queue. */
static void close_account(Plan *plan, Record *record)
{
    Flow *flow = plan->flow;
    Link *link = link_of(plan, record);
    record_clear_reject(plan->shipment->records, record, flow->binding, DIRECTION_EXPORT);
    g_hash_table_remove(flow->writing->rejected, ID_KEY(record->id));
    record->dirty |= (link->flags & LINK_UNSURE) != 0;
    link->flags &= ~LINK_UNSURE;
    if (value_is_null(link->key))
        return;
    uint32_t flags = link->flags & ~LINK_STALE;
    if (record->deleted_us && flow->binding->on_delete == ON_DELETE_KEEP && !(flags & LINK_SOFT_DELETED))
        flags |= LINK_KEPT;
    record->dirty |= flags != link->flags;
    link->flags = flags;
    for (size_t i = 0; i < flow->entity->n_fields && !record->deleted_us; i++)
        if (!(link->slots[i].flags & SLOT_DISPUTED))
            forgive(record, &link->slots[i]);
}

static Write *add_write(Plan *plan, Record *record, Operation operation)
{
    Shipment *shipment = plan->shipment;
    const Entity *entity = plan->flow->entity;
    size_t at = shipment->n_writes++;
    Write *write = &shipment->writes[at];
    *write = (Write){.operation = operation, .key = link_of(plan, record)->key};
    if (operation == OPERATION_DELETE && value_is_null(write->key)) /* LINK_UNSURE: its token finds it. */
        write->key = value_of_int(shipment->arena, record->id);
    shipment->outcomes[at] = outcome_make(shipment->arena, entity, record->id, operation);
    plan->records[at] = record;
    write->values = plan->values + at * entity->n_fields;
    for (size_t i = 0; i < entity->n_fields; i++)
        write->values[i] = VALUE_SKIP;
    return write;
}

static Outcome *last_outcome(const Plan *plan)
{
    return &plan->shipment->outcomes[plan->shipment->n_writes - 1];
}

static void plan_insert(Plan *plan, Record *record)
{
    Flow *flow = plan->flow;
    Write *write = add_write(plan, record, OPERATION_INSERT);
    Outcome *outcome = last_outcome(plan);
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        const Field *field = &flow->entity->fields[i];
        const Cell *cell = &record->cells[i];
        outcome->sent[i] = cell->value;
        if (!plan->writable[i] || !cell->given)
            continue;
        if (!value_is_null(cell->value) || port_takes_null(flow->port, field) || !port_has_default(flow->port, field))
            write->values[i] = cell->value;
    }
}

/* The row that holds the value may be waiting for this one to stop referring to it, so such references go first. */
static void plan_letting_go(Plan *plan, const Record *record, Write *write, Outcome *outcome)
{
    const Entity *entity = plan->flow->entity;
    bool any = false;
    for (size_t i = 0; i < entity->n_fields; i++)
        any |= entity->fields[i].target == entity && !value_is_skip(write->values[i]);
    if (!any || write->revive || !g_hash_table_remove(plan->flow->writing->behind_deletes, ID_KEY(record->id)))
        return;
    for (size_t i = 0; i < entity->n_fields; i++)
        if (entity->fields[i].target != entity)
            write->values[i] = outcome->sent[i] = VALUE_SKIP;
    ids_add(plan->flow->writing->again, record->id);
}

static void plan_update(Plan *plan, Record *record)
{
    Flow *flow = plan->flow;
    Link *link = link_of(plan, record);
    Write *write = add_write(plan, record, OPERATION_UPDATE);
    Outcome *outcome = last_outcome(plan);
    write->revive = link->flags & LINK_SOFT_DELETED;
    bool any = link->flags & (LINK_SOFT_DELETED | LINK_UNSURE);
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        const Field *field = &flow->entity->fields[i];
        Value value = record->cells[i].value;
        bool is_due = (link->slots[i].flags & (SLOT_OWED | SLOT_DISPUTED)) == SLOT_OWED;
        if (is_due && binding_quotes(flow->binding, field)) {
            link->flags |= LINK_STALE;
            record->dirty = true;
        }
        /* A dead row is not merged, so after a restore its shadows may be wrong. */
        bool is_there =
            is_due && !(link->flags & LINK_RESTORED) && value_equal(field->type, value, record_shadow(record, link, i));
        if (is_due && (!plan->writable[i] || is_there)) {
            forgive(record, &link->slots[i]);
            is_due = false;
        }
        any |= is_due;
        if (is_due || (flow_is_stream(flow) && plan->writable[i])) /* A message carries the whole record. */
            write->values[i] = outcome->sent[i] = value;
    }
    plan_letting_go(plan, record, write, outcome);
    outcome->refreshes = link->flags & LINK_STALE && flow->binding->n_computed;
    if (!any && !outcome->refreshes) {
        plan->shipment->n_writes--;
        close_account(plan, record);
    }
}

/* Deleted rows that refer to each other can only go once one of the references is null. */
static void plan_untying(Plan *plan, Record *record)
{
    Flow *flow = plan->flow;
    Write *write = add_write(plan, record, OPERATION_UPDATE);
    bool any = false;
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        const Field *field = &flow->entity->fields[i];
        if (!plan->writable[i] || !port_takes_null(flow->port, field) ||
            !reference_leads_back(flow->cycle->mapping, flow->entity, field) ||
            value_is_null(record_shadow(record, link_of(plan, record), i)))
            continue;
        write->values[i] = last_outcome(plan)->sent[i] = VALUE_NULL;
        any = true;
    }
    plan->shipment->n_writes -= !any;
}

static void plan_record(Plan *plan, Record *record)
{
    Flow *flow = plan->flow;
    Writing *writing = flow->writing;
    Duty duty = shipment_duty(plan->shipment, record);
    bool is_locked = flow_is_stream(flow) || g_hash_table_contains(plan->shipment->locked, ID_KEY(record->id));
    if (duty == DUTY_NONE) {
        if (shipment_may_touch(plan->shipment, record))
            close_account(plan, record);
    } else if (duty == DUTY_INSERT) {
        if (!shipment_passes_over(plan->shipment, record))
            g_ptr_array_add(plan->newcomers, record);
    } else if (duty == DUTY_DELETE && writing->is_blind && record->flags & RECORD_ABSORBED) {
        return; /* The children that `merge` moved may still be under this row. */
    } else if (duty == DUTY_DELETE && !writing->deletes_now) {
        /* Once only: a trigger may put the reference back. */
        if (is_locked && writing->patience == PATIENCE_PATCH && g_hash_table_add(writing->untied, ID_KEY(record->id)))
            plan_untying(plan, record);
        ids_add(writing->doomed, record->id);
    } else if (!is_locked) {
        ids_add(writing->again, record->id);
    } else if (duty == DUTY_DELETE) {
        add_write(plan, record, OPERATION_DELETE);
    } else {
        plan_update(plan, record);
    }
}

static bool apply_rule(Plan *plan, GError **error)
{
    Flow *flow = plan->flow;
    const Rule *rule = flow->binding->create_rule;
    GPtrArray *newcomers = plan->newcomers;
    if (!rule || !newcomers->len)
        return true;
    g_autofree int64_t *ids = g_new(int64_t, newcomers->len);
    g_autofree bool *holds = g_new(bool, newcomers->len);
    for (guint i = 0; i < newcomers->len; i++)
        ids[i] = ((Record *)newcomers->pdata[i])->id;
    if (!rule_test(flow->cycle->store, flow->entity, rule, ids, newcomers->len, flow->cycle->started_us, holds, error))
        return false;
    int kept = 0;
    bool is_local = rule_is_local(rule);
    for (guint i = 0; i < newcomers->len; i++) {
        Record *record = newcomers->pdata[i];
        if (holds[i] || link_of(plan, record)->flags & LINK_UNSURE) {
            newcomers->pdata[kept++] = record;
            continue;
        }
        close_account(plan, record);
        if (is_local) {
            link_of(plan, record)->flags |= LINK_SET_ASIDE;
            record->dirty = true;
        }
    }
    g_ptr_array_set_size(newcomers, kept);
    return true;
}

static bool plan_inserts(Plan *plan, GError **error)
{
    Flow *flow = plan->flow;
    Arena *arena = plan->shipment->arena;
    const char *system = flow->binding->system->name;
    if (!apply_rule(plan, error))
        return false;
    Record **records = (Record **)plan->newcomers->pdata;
    g_autofree Value *twins = g_new(Value, plan->newcomers->len + 1);
    if (!matching_unlinked(flow, records, plan->newcomers->len, arena, twins, error))
        return false;
    for (guint i = 0; i < plan->newcomers->len; i++) {
        if (flow->holds_inserts) {
            shipment_reject(plan->shipment, records[i], relink_fault);
        } else if (!value_is_null(twins[i])) {
            const char *why = arena_printf(arena, "%s:%s may be the same %s, and is not imported yet", system,
                                           twins[i].data, flow->entity->name);
            shipment_reject(plan->shipment, records[i], (Fault){REASON_WAITING, NULL, why});
            Reject reminder = reject_reminder(flow->binding, twins[i]); /* Even if its own was dismissed. */
            g_array_append_val(plan->shipment->records->rejects, reminder);
        } else {
            plan_insert(plan, records[i]);
        }
    }
    return true;
}

static bool add_computed(Plan *plan, GError **error)
{
    Shipment *shipment = plan->shipment;
    size_t width = plan->flow->binding->n_computed, count = 0;
    if (!width)
        return true;
    g_autofree Record **records = g_new(Record *, shipment->n_writes + 1);
    Value *texts = arena_array(shipment->arena, Value, shipment->n_writes * width + 1);
    for (size_t i = 0; i < shipment->n_writes; i++) {
        if (shipment->writes[i].operation != OPERATION_INSERT && !shipment->outcomes[i].refreshes)
            continue;
        shipment->writes[i].computed = texts + count * width;
        records[count++] = plan->records[i];
    }
    return !count || computed_render(plan->flow->cycle->store, plan->flow->binding, records, count, shipment->arena,
                                     texts, error);
}

/* The same for each try of one write, and for no other. */
static const char *make_token(const Plan *plan, const Record *record, const Outcome *outcome)
{
    const Flow *flow = plan->flow;
    const Store *store = flow->cycle->store;
    if (flow_is_stream(flow))
        return value_of_int(plan->shipment->arena, record->id).data;
    uint64_t hash = value_hash(link_of(plan, record)->former_key, outcome->operation);
    if (outcome->operation != OPERATION_INSERT)
        hash += (uint64_t)flow->cycle->started_us;
    for (size_t i = 0; outcome->sent && i < flow->entity->n_fields; i++)
        hash = value_hash(outcome->sent[i], hash);
    return arena_printf(plan->shipment->arena, "%s-%" PRId64 "-%" PRId64 "-%016" PRIx64, store_uuid(store),
                        store_binding_id(store, flow->binding), record->id, hash);
}

static void tell_write(const Plan *plan, size_t index)
{
    static const StepKind kinds[] = {
        [OPERATION_INSERT] = STEP_INSERT, [OPERATION_UPDATE] = STEP_UPDATE, [OPERATION_DELETE] = STEP_DELETE};
    const Write *write = &plan->shipment->writes[index];
    const Record *record = plan->records[index];
    size_t count = plan->flow->entity->n_fields;
    g_autofree Value *values = g_new(Value, 2 * count);
    for (size_t i = 0; i < count; i++) {
        bool moves = !value_is_skip(write->values[i]);
        bool had = write->operation == OPERATION_UPDATE && moves;
        values[i] = had ? record_shadow(record, link_of(plan, record), i) : VALUE_SKIP;
        values[count + i] = moves ? plan->shipment->outcomes[index].sent[i] : VALUE_SKIP;
    }
    flow_tell_step(
        plan->flow,
        (Step){kinds[write->operation], NULL, DIRECTION_EXPORT, write->key, record->id, values, values + count, {0}});
}

bool shipment_plan(Shipment *shipment, GError **error)
{
    Flow *flow = shipment->flow;
    shipment->is_planned = shipment->is_reloaded = false;
    if (!shipment_refresh(shipment, error))
        return false;
    size_t count = shipment->records->all->len, width = flow->entity->n_fields;
    g_autoptr(GPtrArray) newcomers = g_ptr_array_new();
    Plan plan = {flow,
                 shipment,
                 arena_array(shipment->arena, Record *, count),
                 newcomers,
                 arena_array(shipment->arena, bool, width + 1),
                 arena_array(shipment->arena, Value, count * width)};
    for (size_t i = 0; i < width; i++)
        plan.writable[i] = port_writes(flow->port, &flow->entity->fields[i]);
    shipment->writes = arena_array(shipment->arena, Write, count);
    shipment->outcomes = arena_array(shipment->arena, Outcome, count);
    shipment->n_writes = shipment->n_done = 0;
    for (size_t i = 0; i < count; i++)
        plan_record(&plan, records_at(shipment->records, i));
    if (!plan_inserts(&plan, error) || !plan_references(&plan, error) || !add_computed(&plan, error))
        return false;
    for (size_t i = 0; i < shipment->n_writes; i++) {
        if (!flow->site->connector->type->begin)
            shipment->writes[i].token = make_token(&plan, plan.records[i], &shipment->outcomes[i]);
        if (flow->cycle->options->on_step)
            tell_write(&plan, i);
    }
    shipment->is_planned = true;
    return (shipment->records->is_held && !shipment->records->rejects->len) || shipment_save(shipment, error);
}
