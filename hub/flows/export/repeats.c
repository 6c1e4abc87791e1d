#include "hub/flows/export/repeats.h"

#define NOTE "outset"

/* That of an export which was cut short still holds. */
static bool find_outset(Flow *flow, GError **error)
{
    Connector *connector = flow->site->connector;
    g_autoptr(Arena) arena = arena_new();
    Value note = VALUE_NULL;
    char **outset = &flow->writing->outset;
    if (!flow_note_get(flow, NOTE, arena, &note, error))
        return false;
    *outset = g_strdup(note.data);
    return *outset || (ASK(flow->site, connector->type->bookmark(connector, port_table(flow->port), outset, error)) &&
                       flow_note_put(flow, NOTE, value_of(*outset), error));
}

bool repeats_guard(Shipment *shipment, GError **error)
{
    Flow *flow = shipment->flow;
    if ((!flow->writing->outset && !find_outset(flow, error)) || !shipment_refresh(shipment, error))
        return false;
    for (size_t i = 0; i < shipment->n_writes; i++) {
        Record *record = records_find(shipment->records, shipment->outcomes[i].id);
        Link *link = &record->links[flow->binding->index];
        shipment->writes[i].tried_after = link->flags & LINK_UNSURE ? flow->writing->outset : NULL;
        link->flags |= LINK_UNSURE;
        record->dirty = true;
    }
    return shipment_save(shipment, error);
}

bool repeats_end(const Flow *flow, GError **error)
{
    return !flow->writing->outset || !flow_is_up(flow) || flow_note_put(flow, NOTE, VALUE_NULL, error);
}
