/* Refuses to guess which zone a system's times are in. */
#include "hub/base/error.h"
#include "hub/flows/port/private.h"

/* Whether its values go between instants and a wall clock. */
static bool needs_zone(const Tap *tap)
{
    const TimeStyle *time = &tap->codec.time;
    return time->native && time->manner.has_time && time->manner.has_offset != (tap->codec.type == TYPE_TIMESTAMP);
}

static const Column *column_needing_zone(const Port *port)
{
    const Binding *binding = port->binding;
    g_autoptr(GPtrArray) taps = g_ptr_array_new();
    g_ptr_array_add(taps, (Tap *)&port->main.changed);
    g_ptr_array_add(taps, (Tap *)&port->mark.tap);
    for (size_t i = 0; i < binding->n_joins; i++)
        g_ptr_array_add(taps, &port->sides[i].sheet.changed);
    for (size_t i = 0; i < port_field_count(port); i++)
        g_ptr_array_add(taps, mapped_value_tap(&port->fields[i]));
    for (size_t i = 0; i < binding->n_on_insert; i++)
        g_ptr_array_add(taps, &port->fillers[i].tap);
    for (guint i = 0; i < taps->len; i++) {
        const Tap *tap = taps->pdata[i];
        if (needs_zone(tap))
            return tap->codec.column;
    }
    return NULL;
}

bool port_settle_zone(Port *port, GError **error)
{
    const System *system = port->binding->system;
    const Column *column = system->timezone || !port->connector->type->server_zone ? NULL : column_needing_zone(port);
    for (size_t i = 0; i < port->mapping->n_entities; i++)
        port->zone_is_settled |= port->peers[i] && port->peers[i]->zone_is_settled;
    if (!column || port->zone_is_settled)
        return true;
    g_autofree char *zone = NULL;
    if (!port->connector->type->server_zone(port->connector, &zone, error))
        return false;
    port->zone_is_settled = !zone;
    if (!zone)
        return true;
    sheet_error(error, port->binding->place,
                "the times in column \"%s\" of \"%s\" could be meant in UTC, or in the zone of the server of \"%s\", "
                "which is %s",
                column->name, port->binding->table, system->name, zone);
    return error_hint(error,
                      "Say which under system \"%s\": `timezone: UTC`, or a name such as `timezone: Europe/Paris`.",
                      system->name);
}
