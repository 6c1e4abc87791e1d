/* The order of commits. For each batch, in one transaction of the system: lock, merge, write, advance the receipt.
 * Then the outcomes go to the hub's disk as pending, the system commits, and the hub settles.
 *
 * While the system writes one batch of inserts, the hub settles the one before and plans the one after. Several
 * such batches may share a transaction: see haul.h. */
#include "hub/flows/export/delivery.h"

#include "hub/base/ids.h"
#include "hub/flows/echoes.h"
#include "hub/flows/export/doubts.h"
#include "hub/flows/export/haul.h"
#include "hub/flows/export/pending.h"
#include "hub/flows/export/repeats.h"
#include "hub/flows/feed.h"
#include "hub/flows/import/import.h"
#include "hub/flows/port/survey.h"
#include "hub/flows/receipts.h"
#include "hub/flows/reuse.h"
#include "hub/model/key.h"

enum { LONG_WRITE = 256, LONGEST_HAUL = 16 };

typedef struct {
    Flow *flow;
    Site *site;
    const GArray *ids;
    int64_t cursor; /* The last id that was loaded; or, with `ids`, how many were. */
    bool is_over;   /* Nothing is left to load. */
    bool is_bulk;   /* All batches go in one transaction. */
    Shipment *done; /* Committed in the system, and not settled. */
    Shipment *now, *next;
    Haul haul;       /* The batches before `now` in its transaction. */
    int most_hauled; /* It grows with each commit. */
    bool is_wary;    /* A transaction was undone, so each batch now has its own. */
    bool is_covered; /* The open transaction has advanced the receipt. */
    int64_t counter; /* What the receipt holds. */
    GError *error;   /* Of the write. */
} Delivery;

static bool is_real(const Delivery *delivery)
{
    return !delivery->flow->cycle->options->dry_run;
}

static bool has_transactions(const Delivery *delivery)
{
    return delivery->site->connector->type->begin && is_real(delivery);
}

static bool load_next(Delivery *delivery, GError **error)
{
    Flow *flow = delivery->flow;
    const GArray *ids = delivery->ids;
    while (!delivery->next && !delivery->is_over) {
        size_t count = ids ? MIN(shipment_size(flow), ids->len - (size_t)delivery->cursor) : 0;
        while (count && g_hash_table_contains(flow->writing->tied, ID_KEY(*ids_at(ids, delivery->cursor + count - 1))))
            count++;
        g_autoptr(Shipment) shipment =
            shipment_load(flow, delivery->cursor, ids ? ids_at(ids, delivery->cursor) : NULL, count, error);
        if (!shipment)
            return false;
        guint loaded = shipment->ids->len;
        if (!loaded && !ids && feed_has_more(flow)) {
            /* A batch that is on its way holds locks, so it does not wait for a source that has stalled. */
            if (!feed_await(flow) && delivery->now)
                return true;
            continue;
        }
        delivery->cursor = ids ? delivery->cursor + (int64_t)count : loaded ? *ids_at(shipment->ids, loaded - 1) : 0;
        delivery->is_over = ids ? delivery->cursor == ids->len : !loaded;
        delivery->next = loaded ? g_steal_pointer(&shipment) : NULL;
    }
    return true;
}

static bool settle_done(void *data, GError **error)
{
    Delivery *delivery = data;
    g_autoptr(Shipment) shipment = g_steal_pointer(&delivery->done);
    Flow *flow = delivery->flow;
    if (!shipment)
        return haul_settle(&delivery->haul, error);
    return shipment_settle(shipment, error) && (!flow->progress->pending_parts || pending_close(flow, error));
}

static bool awaits_newcomers(const Shipment *shipment)
{
    const Flow *flow = shipment->flow;
    return !flow->writing->knows_newcomers && ledger_matcher(flow->cycle->ledger, flow->entity)->count &&
           !flow_is_stream(flow) && shipment_has(shipment, DUTY_INSERT);
}

/* Whether it can be planned while the batch before it is still on its way. */
static bool can_run_ahead(const Shipment *shipment)
{
    const Entity *entity = shipment->flow->entity;
    for (size_t i = 0; i < entity->n_fields; i++)
        if (entity->fields[i].type == TYPE_REF && entity->fields[i].target == entity)
            return false;
    return !shipment_needs_lock(shipment) && !awaits_newcomers(shipment);
}

static bool run_ahead(Delivery *delivery, GError **error)
{
    if (!settle_done(delivery, error) || !load_next(delivery, error))
        return false;
    Shipment *next = delivery->next;
    return !next || next->is_planned || !can_run_ahead(next) || shipment_plan(next, error);
}

static void *write_batch(void *data)
{
    Delivery *delivery = data;
    Shipment *shipment = delivery->now;
    if (has_transactions(delivery) && delivery->site->has_receipts && !delivery->is_covered)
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
        write->stored =
            (Row){key, ROW_LIVE, 0, memcpy(arena_alloc(shipment->arena, size), write->values, size), {0}, 0};
    }
    return NULL;
}

static bool send_writes(Delivery *delivery, GError **error)
{
    Shipment *shipment = delivery->now;
    Cycle *cycle = delivery->flow->cycle;
    bool keeps_intent = is_real(delivery) && !has_transactions(delivery);
    if (keeps_intent && (!settle_done(delivery, error) || !shipment_refresh(shipment, error) ||
                         !(flow_is_stream(delivery->flow) ? repeats_guard : doubts_raise)(shipment, error) ||
                         !cycle_commit(cycle, true, error)))
        return false;
    /* A refusal would then cost the whole haul, so only while there has been none. */
    delivery->site->connector->may_hope =
        delivery->most_hauled && !g_hash_table_size(delivery->flow->writing->rejected);
    site_send(delivery->site, is_real(delivery) ? write_batch : pretend, delivery, shipment->n_writes >= LONG_WRITE);
    /* What the hub does meanwhile goes to disk meanwhile too, so the system does not wait for it at its commit. */
    const Shipment *before = delivery->done ? delivery->done : delivery->haul.last;
    bool had_done = before && before->n_writes >= LONG_WRITE;
    bool ok = run_ahead(delivery, error) && (!had_done || cycle_commit(cycle, true, error));
    site_wait(delivery->site);
    delivery->site->connector->may_hope = false;
    if (delivery->error) {
        g_propagate_error(ok ? error : NULL, g_steal_pointer(&delivery->error));
        return false;
    }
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

static bool commit_both(Delivery *delivery, GError **error)
{
    Flow *flow = delivery->flow;
    if (!cycle_commit(flow->cycle, true, error))
        return false;
    if (site_commit(delivery->site, error)) {
        delivery->counter++;
        delivery->is_covered = false;
        delivery->most_hauled = delivery->is_wary ? 0 : MIN(2 * delivery->most_hauled + 1, LONGEST_HAUL);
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
    if (!settle_done(delivery, error) || !reuse_catch_up(delivery->flow, &any, error))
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

static bool attempt(Delivery *delivery, GError **error)
{
    Shipment *shipment = delivery->now;
    bool is_own = has_transactions(delivery) && !delivery->is_bulk && !delivery->haul.count;
    bool locks = !shipment->is_planned && shipment_needs_lock(shipment);
    bool is_watched = is_own && (locks || shipment_has(shipment, DUTY_INSERT)) && reuse_is_watched(delivery->flow);
    bool has_begun = is_own && (locks || is_watched);
    if ((has_begun && !site_begin(delivery->site, BEGIN_WRITE, error)) || (is_watched && !catch_up(delivery, error)) ||
        (locks && !shipment_lock(shipment, (Chore){delivery->done ? settle_done : NULL, delivery}, error)) ||
        (!shipment->is_planned && !shipment_plan(shipment, error)))
        return false;
    if (shipment->n_writes &&
        ((is_own && !has_begun && !site_begin(delivery->site, BEGIN_WRITE, error)) || !send_writes(delivery, error)))
        return false;
    if (delivery->is_bulk || (!locks && is_hauled(delivery))) {
        if (!haul_settle(&delivery->haul, error))
            return false;
        haul_add(&delivery->haul, g_steal_pointer(&delivery->now));
        return true;
    }
    if (!shipment_collect(shipment, error))
        return false;
    if (!has_transactions(delivery))
        return true;
    if (!shipment->n_done && !(delivery->haul.count && delivery->flow->progress->pending_parts)) {
        if (has_begun || shipment->n_writes)
            roll_back(delivery);
        haul_clear(&delivery->haul);
        return true;
    }
    return (!shipment->records->is_held || shipment_save(shipment, error)) &&
           pending_add(delivery->flow, shipment->outcomes, shipment->n_done, error) && commit_both(delivery, error) &&
           end_haul(delivery, error);
}

/* Whether the batch before can be settled while this one's rows are being locked: it gave no record a key. */
static bool settles_under_lock(const Delivery *delivery)
{
    const Shipment *done = delivery->done;
    for (size_t i = 0; done && i < done->n_done; i++)
        if (!value_is_null(done->outcomes[i].key) && !value_same_bytes(done->outcomes[i].key, done->writes[i].key))
            return false;
    return done && shipment_needs_lock(delivery->now) && !awaits_newcomers(delivery->now);
}

static bool get_ready(Delivery *delivery, GError **error)
{
    Shipment *shipment = delivery->now;
    if (shipment->is_planned)
        return true;
    if (!shipment_refresh(shipment, error))
        return false;
    if (settles_under_lock(delivery))
        return true;
    if (!settle_done(delivery, error) || !shipment_refresh(shipment, error))
        return false;
    if (!awaits_newcomers(shipment))
        return true;
    delivery->flow->writing->knows_newcomers = true;
    /* A newcomer may have a key that is still linked. */
    return reuse_look(delivery->flow, error) && import_newcomers(delivery->flow, error) &&
           shipment_refresh(shipment, error);
}

/* After a failure. False if the hub is at fault, as it then does no more. */
static bool undo_transaction(Delivery *delivery, GError **error)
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

/* What the haul held is owed again. */
static bool start_again(Delivery *delivery)
{
    g_clear_pointer(&delivery->now, shipment_free);
    g_clear_pointer(&delivery->next, shipment_free);
    delivery->cursor = 0;
    delivery->is_over = false;
    return true;
}

static bool deliver_one(Delivery *delivery, GError **error)
{
    for (int tries = 0; !get_ready(delivery, error) || !attempt(delivery, error); tries++) {
        bool had_haul = delivery->haul.count;
        if (!undo_transaction(delivery, error) || delivery->is_bulk || !site_may_retry(delivery->site, tries, error))
            return false;
        delivery->is_wary = true;
        delivery->most_hauled = 0;
        if (had_haul)
            return start_again(delivery);
        delivery->now->is_planned = false;
        echoes_close(delivery->flow); /* They may tell of writes that were undone. */
    }
    if (!delivery->now)
        return true;
    if (!settle_done(delivery, error))
        return false;
    delivery->done = g_steal_pointer(&delivery->now);
    /* Without a receipt, only the hub's own record keeps a write from being sent again. */
    return has_transactions(delivery) || !delivery->done->n_done ||
           (settle_done(delivery, error) && cycle_commit(delivery->flow->cycle, false, error));
}

static bool deliver_all(Delivery *delivery, GError **error)
{
    for (;;) {
        if (!cycle_goes_on(delivery->flow->cycle, error) || !load_next(delivery, error))
            return false;
        delivery->now = g_steal_pointer(&delivery->next);
        if (!delivery->now)
            return true;
        if (!deliver_one(delivery, error))
            return false;
    }
}

static bool start_bulk(Delivery *delivery, GError **error)
{
    Flow *flow = delivery->flow;
    Connector *connector = delivery->site->connector;
    if (!flow->cycle->options->bulk || delivery->ids || flow->progress->links || !has_transactions(delivery) ||
        !connector->type->bulk_begin || !(flow->binding->direction & DIRECTION_EXPORT))
        return true;
    if (!load_next(delivery, error))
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

static bool end_bulk(Delivery *delivery, GError **error)
{
    Flow *flow = delivery->flow;
    Connector *connector = delivery->site->connector;
    if (!haul_settle(&delivery->haul, error))
        return false;
    if (!flow->progress->pending_parts) {
        roll_back(delivery);
        return true;
    }
    return ASK(delivery->site, connector->type->bulk_end(connector, port_table(flow->port), error)) &&
           commit_both(delivery, error) && end_haul(delivery, error);
}

bool flow_deliver(Flow *flow, const GArray *ids, GError **error)
{
    Delivery delivery = {
        .flow = flow, .site = flow->site, .ids = ids, .is_over = ids && !ids->len, .counter = flow->progress->counter};
    delivery.most_hauled = flow->cycle->options->batch_rows ? 2 : 0;
    g_autoptr(GError) fault = NULL;
    if (!start_bulk(&delivery, &fault) || !deliver_all(&delivery, &fault) ||
        (delivery.is_bulk && !end_bulk(&delivery, &fault)))
        undo_transaction(&delivery, &fault);
    haul_clear(&delivery.haul);
    bool ok = error_is(fault, ERROR_HUB) || flow->cycle->error || settle_done(&delivery, error);
    g_clear_pointer(&delivery.done, shipment_free);
    g_clear_pointer(&delivery.now, shipment_free);
    g_clear_pointer(&delivery.next, shipment_free);
    if (ok && fault) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return false;
    }
    return ok;
}
