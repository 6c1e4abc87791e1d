/* The order of commits. For each batch, in one transaction of the system: lock, merge, write, advance the receipt.
 * Then the outcomes go to the hub's disk as pending, the system commits, and the hub settles. Several batches of
 * inserts may share a transaction: see haul.h. */
#include "hub/flows/export/delivery_private.h"
#include "hub/flows/export/doubts.h"
#include "hub/flows/export/pending.h"
#include "hub/flows/export/repeats.h"
#include "hub/flows/port/survey.h"
#include "hub/flows/receipts.h"
#include "hub/flows/reuse.h"
#include "hub/model/key.h"

enum { LONG_WRITE = 256 };

static void *write_batch(void *data)
{
    Delivery *delivery = data;
    Shipment *shipment = delivery->now;
    if (delivery_has_transactions(delivery) && delivery->site->has_receipts && !delivery->is_covered)
        delivery->is_covered = receipt_cover_write(delivery->flow, delivery->counter, &delivery->error);
    if (!delivery->error)
        port_write(delivery->flow->port, shipment->writes, shipment->n_writes, shipment->arena, &delivery->error);
    return NULL;
}

/* A dry run takes it that each row is stored as it is sent, if its values fit. */
static void *pretend(void *data)
{
    Delivery *delivery = data;
    Shipment *shipment = delivery->now;
    if (!port_rehearse_writes(delivery->flow->port, shipment->writes, shipment->n_writes, shipment->arena,
                              &delivery->error))
        return NULL;
    size_t size = shipment->flow->entity->n_fields * sizeof(Value);
    for (size_t i = 0; i < shipment->n_writes; i++) {
        Write *write = &shipment->writes[i];
        if (write->operation == OPERATION_DELETE || write->fault.reason)
            continue;
        Value key =
            write->operation == OPERATION_UPDATE ? write->key : key_pretend(shipment->arena, shipment->outcomes[i].id);
        write->stored = (Row){key, ROW_LIVE, .values = memcpy(arena_alloc(shipment->arena, size), write->values, size)};
    }
    return NULL;
}

static bool is_long(const Shipment *shipment)
{
    return shipment->n_writes >= LONG_WRITE || arena_size(shipment->records->arena) >= BATCH_MAX_BYTES / 2;
}

static bool expects_refusals(const Delivery *delivery)
{
    const Flow *flow = delivery->flow;
    const Records *records = delivery->now->records;
    bool expects = delivery->n_undone || g_hash_table_size(flow->writing->rejected);
    for (guint i = 0; !expects && flow->rejects.open && i < records->all->len; i++)
        expects = records_at(records, i)->links[flow->binding->index].flags & LINK_EXPORT_REJECT;
    return expects;
}

/* `ok` tells how the hub's own work went meanwhile. */
static bool await_errand(Delivery *delivery, bool ok, GError **error)
{
    site_wait(delivery->site);
    if (!delivery->error)
        return ok;
    g_propagate_error(ok ? error : NULL, g_steal_pointer(&delivery->error));
    return false;
}

static bool send_writes(Delivery *delivery, GError **error)
{
    Shipment *shipment = delivery->now;
    Cycle *cycle = delivery->flow->cycle;
    bool keeps_intent = delivery_is_real(delivery) && !delivery_has_transactions(delivery);
    delivery->flow->progress->owes_witness |= keeps_intent && shipment_has(shipment, DUTY_INSERT);
    if (keeps_intent && (!lineup_settle(delivery, error) || !shipment_refresh(shipment, error) ||
                         !(flow_is_stream(delivery->flow) ? repeats_guard : doubts_raise)(shipment, error) ||
                         !cycle_commit(cycle, true, error)))
        return false;
    Connector *connector = delivery->site->connector;
    connector->expects_refusals = expects_refusals(delivery);
    connector->may_hope = delivery->most_hauled && !connector->expects_refusals; /* One would cost the whole haul. */
    site_send(delivery->site, delivery_is_real(delivery) ? write_batch : pretend, delivery, is_long(shipment));
    /* What the hub does meanwhile goes to disk meanwhile too, so the system does not wait for it at its commit. In a
     * haul, the hub has no time for that, and its checkpoints will do it. */
    const Shipment *before = delivery->done ? delivery->done : delivery->haul.last;
    bool had_done = before && is_long(before);
    bool ok = lineup_run_ahead(delivery, error) && (!had_done || cycle_commit(cycle, !delivery->haul.count, error));
    ok = await_errand(delivery, ok, error);
    connector->may_hope = connector->expects_refusals = false;
    return ok;
}

static void roll_back(Delivery *delivery)
{
    site_rollback(delivery->site);
    delivery->is_covered = false;
}

/* The hub's own failure matters more than the system's. */
static void replace_error(GError **error, GError *worse)
{
    g_clear_error(error);
    g_propagate_error(error, worse);
}

/* The first transaction that is undone may only have hoped in vain. After a second, each batch has its own. */
static void lengthen_hauls(Delivery *delivery)
{
    delivery->most_hauled = delivery->n_undone > 1 ? 0 : haul_next_length(delivery->flow, delivery->most_hauled);
}

static bool commit_both(Delivery *delivery, GError **error)
{
    Flow *flow = delivery->flow;
    if (!cycle_commit(flow->cycle, true, error))
        return false;
    if (site_commit(delivery->site, error)) {
        delivery->counter++;
        delivery->is_covered = false;
        lengthen_hauls(delivery);
        return true;
    }
    g_autoptr(GError) worse = NULL;
    if (error_is(*error, ERROR_RETRY)) { /* Any other failure leaves it in doubt. */
        if (!pending_drop(flow, &worse))
            replace_error(error, g_steal_pointer(&worse));
    } else if (delivery->haul.count) {
        haul_clear(&delivery->haul);
        (*error)->code = ERROR_SYSTEM; /* No child may be given keys that are in doubt. */
    }
    return false;
}

/* With the haul's transaction committed. Its last batch is `now`, if there is one. */
static bool end_haul(Delivery *delivery, GError **error)
{
    Flow *flow = delivery->flow;
    bool has_unsettled = delivery->haul.has_unsettled;
    haul_clear(&delivery->haul);
    if (delivery->now && !has_unsettled)
        return true;
    if (delivery->now) {
        flow->out.created += (int64_t)delivery->now->n_done;
        delivery->now->n_done = 0;
    }
    return pending_settle(flow, error);
}

static bool catch_up(Delivery *delivery, GError **error)
{
    bool any = false;
    if (!lineup_settle(delivery, error) || !reuse_catch_up(delivery->flow, &any, error))
        return false;
    delivery->now->is_planned &= !any;
    return shipment_refresh(delivery->now, error);
}

static bool is_hauled(const Delivery *delivery)
{
    const Shipment *next = delivery->next;
    return delivery->is_covered && next && next->is_planned && next->n_writes && !reuse_is_watched(delivery->flow) &&
           haul_has_room(&delivery->haul, delivery->most_hauled);
}

static bool settle_meanwhile(void *delivery, GError **error)
{
    return lineup_settle(delivery, error);
}

/* Rows that are locked are nearly always written, so the receipt goes in the same round trip. */
static bool cover_with_lock(Delivery *delivery, GError **error)
{
    if (!delivery_has_transactions(delivery) || !delivery->site->has_receipts || delivery->is_covered ||
        !delivery->site->connector->type->hopes)
        return true;
    return delivery->is_covered = ASK(delivery->site, receipt_cover_lock(delivery->flow, delivery->counter, error));
}

/* A transaction of its own is begun only once there is a row to lock or to write. */
static bool plan_and_write(Delivery *delivery, bool locks, bool *has_begun, GError **error)
{
    Shipment *shipment = delivery->now;
    bool is_own = delivery_has_transactions(delivery) && !delivery->is_bulk && !delivery->haul.count;
    bool is_watched = is_own && (locks || shipment_has(shipment, DUTY_INSERT)) && reuse_is_watched(delivery->flow);
    *has_begun = is_own && (locks || is_watched);
    if ((*has_begun && !site_begin(delivery->site, BEGIN_WRITE, error)) || (is_watched && !catch_up(delivery, error)))
        return false;
    if (locks && !cover_with_lock(delivery, error))
        return false;
    if (locks && !shipment_lock(shipment, (Chore){delivery->done ? settle_meanwhile : NULL, delivery}, error))
        return false;
    if (!shipment->is_planned && !shipment_plan(shipment, error))
        return false;
    if (!shipment->n_writes)
        return true;
    return (!is_own || *has_begun || site_begin(delivery->site, BEGIN_WRITE, error)) && send_writes(delivery, error);
}

static bool conclude(Delivery *delivery, bool is_open, GError **error)
{
    Shipment *shipment = delivery->now;
    bool has_written = shipment->n_done || (delivery->haul.count && delivery->flow->progress->pending_parts);
    if (!has_written) {
        if (is_open)
            roll_back(delivery);
        haul_clear(&delivery->haul);
        if (shipment->n_writes)
            lengthen_hauls(delivery);
        return true;
    }
    return pending_add(delivery->flow, shipment->outcomes, shipment->n_done, error) && commit_both(delivery, error) &&
           end_haul(delivery, error);
}

bool transaction_attempt(Delivery *delivery, GError **error)
{
    Shipment *shipment = delivery->now;
    bool locks = !shipment->is_planned && shipment_needs_lock(shipment), has_begun = false;
    if (!plan_and_write(delivery, locks, &has_begun, error))
        return false;
    if (!delivery->is_bulk && (locks || !is_hauled(delivery)))
        return shipment_collect(shipment, error) && shipment_save(shipment, error) &&
               (!delivery_has_transactions(delivery) || conclude(delivery, has_begun || shipment->n_writes, error));
    if (!haul_settle(&delivery->haul, error))
        return false;
    haul_add(&delivery->haul, g_steal_pointer(&delivery->now));
    return true;
}

bool transaction_undo(Delivery *delivery, GError **error)
{
    GError *worse = NULL;
    roll_back(delivery);
    if (error_is(*error, ERROR_HUB) || delivery->flow->cycle->error)
        return false;
    if (haul_abandon(&delivery->haul, &worse))
        return true;
    replace_error(error, worse);
    return false;
}

bool transaction_start_bulk(Delivery *delivery, GError **error)
{
    Flow *flow = delivery->flow;
    Connector *connector = delivery->site->connector;
    if (!flow->cycle->options->bulk || delivery->ids || flow->progress->links || !delivery_has_transactions(delivery) ||
        !connector->type->bulk_begin || !(flow->binding->direction & DIRECTION_EXPORT))
        return true;
    if (!lineup_load(delivery, error))
        return false;
    if (!delivery->next)
        return true;
    bool ok =
        site_begin(delivery->site, BEGIN_WRITE, error) &&
        ASK(delivery->site, connector->type->bulk_begin(connector, port_table(flow->port), &delivery->is_bulk, error));
    flow->writing->knows_newcomers |= delivery->is_bulk; /* It is empty, and locked. */
    if (!ok || !delivery->is_bulk)
        site_rollback(delivery->site);
    return ok;
}

static void *rebuild(void *data)
{
    Delivery *delivery = data;
    Connector *connector = delivery->site->connector;
    connector->type->bulk_end(connector, port_table(delivery->flow->port), &delivery->error);
    return NULL;
}

bool transaction_end_bulk(Delivery *delivery, GError **error)
{
    Flow *flow = delivery->flow;
    site_send(delivery->site, rebuild, delivery, true);
    bool ok = haul_settle(&delivery->haul, error) && cycle_commit(flow->cycle, true, error);
    if (!await_errand(delivery, ok, error))
        return false;
    if (flow->progress->pending_parts)
        return commit_both(delivery, error) && end_haul(delivery, error);
    roll_back(delivery);
    return true;
}
