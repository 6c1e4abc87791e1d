#include "hub/flows/export/haul.h"

#include "hub/base/clock.h"
#include "hub/flows/echoes.h"
#include "hub/flows/export/pending.h"

enum { LONGEST = 16, LONGEST_IF_UNUSED = 128 };

/* A haul holds its rows' parents against deletes, and each new one locks them anew, at a fifth of the cost of a load.
 * In tables that were all empty, nobody is waiting. */
static bool is_unused(const Site *site)
{
    bool unused = site->cycle->feed;
    for (guint i = 0; i < site->flows->len; i++) {
        const Flow *flow = site_flow_at(site, i);
        unused &= !flow->in.read && flow->progress->links <= flow->out.created;
    }
    return unused;
}

int haul_next_length(const Flow *flow, int length)
{
    return is_unused(flow->site) ? LONGEST_IF_UNUSED : MIN(2 * length + 1, LONGEST);
}

void haul_add(Haul *haul, Shipment *shipment)
{
    g_assert(!haul->last);
    if (!haul->count)
        *haul = (Haul){.flow = shipment->flow, .since_us = clock_now_us(), .created = shipment->flow->out.created};
    haul->last = shipment;
    haul->count++;
}

static bool only_links(const Shipment *shipment)
{
    const Flow *flow = shipment->flow;
    for (const Outcome *outcome = shipment->outcomes; outcome < shipment->outcomes + shipment->n_done; outcome++) {
        const Record *record = records_find(shipment->records, outcome->id);
        if (outcome->operation != OPERATION_INSERT || !record || record->links[flow->binding->index].former_key.data)
            return false;
        for (size_t i = 0; i < flow->entity->n_fields; i++)
            if (!value_is_skip(outcome->answer[i]))
                return false;
    }
    return true;
}

bool haul_settle(Haul *haul, GError **error)
{
    g_autoptr(Shipment) shipment = g_steal_pointer(&haul->last);
    if (!shipment)
        return true;
    if (!shipment_collect(shipment, error) || !shipment_refresh(shipment, error))
        return false;
    size_t count = shipment->n_done;
    bool can_undo = only_links(shipment);
    if (can_undo && !outcomes_find_keys_free(haul->flow, shipment->outcomes, count, &can_undo, error))
        return false;
    if (can_undo)
        return (!count || pending_add_settled(haul->flow, shipment->outcomes, count, error)) &&
               shipment_settle(shipment, error);
    haul->has_unsettled = true;
    haul->flow->out.created += (int64_t)count;
    shipment->n_done = 0; /* Its records stay in the queue. */
    return pending_add(haul->flow, shipment->outcomes, count, error) && shipment_settle(shipment, error);
}

bool haul_has_room(const Haul *haul, int most)
{
    if (!haul->count)
        return most > 0;
    int64_t longest_us = (is_unused(haul->flow->site) ? 10 : 1) * US_PER_SECOND;
    return haul->count < most && !haul->has_unsettled && clock_now_us() - haul->since_us < longest_us;
}

bool haul_abandon(Haul *haul, GError **error)
{
    Flow *flow = haul->flow;
    if (!haul->count)
        return true;
    flow->out.created = haul->created;
    echoes_close(flow);
    haul_clear(haul);
    return pending_drop(flow, error);
}

void haul_clear(Haul *haul)
{
    g_clear_pointer(&haul->last, shipment_free);
    *haul = (Haul){0};
}
