/* Batch after batch, each tried again after a deadlock or a lock time-out. */
#include "hub/flows/export/delivery.h"

#include "hub/flows/echoes.h"
#include "hub/flows/export/delivery_private.h"

static bool deliver_one(Delivery *delivery, GError **error)
{
    for (int tries = 0; !lineup_get_ready(delivery, error) || !transaction_attempt(delivery, error); tries++) {
        bool had_haul = delivery->haul.count;
        if (!transaction_undo(delivery, error) || delivery->is_bulk || !site_may_retry(delivery->site, tries, error))
            return false;
        delivery->n_undone++;
        delivery->most_hauled = 0;
        if (had_haul) {
            lineup_start_again(delivery);
            return true;
        }
        delivery->now->is_planned = false;
        echoes_close(delivery->flow); /* They may tell of writes that were undone. */
    }
    if (!delivery->now)
        return true;
    if (!lineup_settle(delivery, error))
        return false;
    delivery->done = g_steal_pointer(&delivery->now);
    /* Without a receipt, only the hub's own record keeps a write from being sent again. */
    return delivery_has_transactions(delivery) || !delivery->done->n_done ||
           (lineup_settle(delivery, error) && cycle_commit(delivery->flow->cycle, false, error));
}

static bool deliver_all(Delivery *delivery, GError **error)
{
    for (;;) {
        if (!cycle_goes_on(delivery->flow->cycle, error) || !lineup_load(delivery, error))
            return false;
        delivery->now = g_steal_pointer(&delivery->next);
        if (!delivery->now)
            return true;
        if (!deliver_one(delivery, error))
            return false;
    }
}

/* A bulk load is one transaction, so all of it is tried again. */
static void deliver_with_bulk(Delivery *delivery, GError **error)
{
    for (int tries = 0;; tries++) {
        bool has_started = transaction_start_bulk(delivery, error);
        if (has_started && deliver_all(delivery, error) &&
            (!delivery->is_bulk || transaction_end_bulk(delivery, error)))
            return;
        if (!transaction_undo(delivery, error) || (has_started && !delivery->is_bulk) ||
            !site_may_retry(delivery->site, tries, error))
            return;
        delivery->is_bulk = false;
        lineup_start_again(delivery);
    }
}

bool flow_deliver(Flow *flow, const GArray *ids, GError **error)
{
    Delivery delivery = {
        .flow = flow, .site = flow->site, .ids = ids, .is_over = ids && !ids->len, .counter = flow->progress->counter};
    delivery.most_hauled = flow->cycle->options->batch_rows ? 2 : 0;
    g_autoptr(GError) fault = NULL;
    deliver_with_bulk(&delivery, &fault);
    haul_clear(&delivery.haul);
    bool ok = error_is(fault, ERROR_HUB) || flow->cycle->error || lineup_settle(&delivery, error);
    g_clear_pointer(&delivery.done, shipment_free);
    g_clear_pointer(&delivery.now, shipment_free);
    g_clear_pointer(&delivery.next, shipment_free);
    if (ok && fault) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return false;
    }
    return ok;
}
