/* Which batch comes next, and how much of its work can be done before its turn. */
#include "hub/base/ids.h"
#include "hub/flows/export/delivery_private.h"
#include "hub/flows/export/pending.h"
#include "hub/flows/feed.h"
#include "hub/flows/import/import.h"
#include "hub/flows/reuse.h"

bool lineup_load(Delivery *delivery, GError **error)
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

bool lineup_settle(Delivery *delivery, GError **error)
{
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

bool lineup_run_ahead(Delivery *delivery, GError **error)
{
    if (!lineup_settle(delivery, error) || !lineup_load(delivery, error))
        return false;
    Shipment *next = delivery->next;
    return !next || next->is_planned || !can_run_ahead(next) || shipment_plan(next, error);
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

bool lineup_get_ready(Delivery *delivery, GError **error)
{
    Shipment *shipment = delivery->now;
    if (shipment->is_planned)
        return true;
    if (!shipment_refresh(shipment, error))
        return false;
    if (settles_under_lock(delivery))
        return true;
    if (!lineup_settle(delivery, error) || !shipment_refresh(shipment, error))
        return false;
    if (!awaits_newcomers(shipment))
        return true;
    delivery->flow->writing->knows_newcomers = true;
    /* A newcomer may have a key that is still linked. */
    return reuse_look(delivery->flow, error) && import_newcomers(delivery->flow, error) &&
           shipment_refresh(shipment, error);
}

void lineup_start_again(Delivery *delivery)
{
    g_clear_pointer(&delivery->now, shipment_free);
    g_clear_pointer(&delivery->next, shipment_free);
    delivery->cursor = 0;
    delivery->is_over = false;
}
