/* Reaching a system at the start of a cycle. */
#include "hub/flows/dock.h"

#include "hub/base/clock.h"
#include "hub/flows/references.h"

/* How long a running hub trusts what it knows of the tables. */
#define DESCRIPTION_LIFE_US (10 * US_PER_SECOND)

static void close_ports(Dock *dock, const Mapping *mapping)
{
    for (size_t i = 0; dock->ports && i < mapping->n_entities; i++)
        g_clear_pointer(&dock->ports[i], port_close);
    g_clear_pointer(&dock->ports, g_free);
}

void dock_close(Dock *dock, const Mapping *mapping)
{
    close_ports(dock, mapping);
    g_clear_pointer(&dock->connector, connector_close);
}

void docks_free(Dock *docks, const Mapping *mapping)
{
    for (size_t i = 0; i < mapping->n_systems; i++)
        dock_close(&docks[i], mapping);
    g_free(docks);
}

static bool read_clock(Site *site, char **memory, GError **error)
{
    Connector *connector = site->dock->connector;
    int64_t before_us = clock_now_us();
    if (!connector->type->horizon(connector, memory, &site->horizon, error))
        return false;
    /* The least difference that explains the answer, so that the hub's own clock shows none. */
    int64_t after_us = clock_now_us();
    site->skew_us = site->horizon.now_us - CLAMP(site->horizon.now_us, before_us, after_us);
    return true;
}

static bool reach(Site *site, char **memory, GError **error)
{
    Dock *dock = site->dock;
    if (dock->connector && read_clock(site, memory, NULL))
        return true;
    dock_close(dock, site->cycle->mapping); /* The server may have dropped it between two cycles. */
    dock->connector = connector_open(site->cycle->connectors, site->system, error);
    return dock->connector && read_clock(site, memory, error);
}

static bool are_ports_fresh(const Site *site)
{
    const Dock *dock = site->dock;
    int64_t age_us = site->cycle->started_us - dock->described_us;
    bool fresh = dock->ports && age_us >= 0 && age_us < DESCRIPTION_LIFE_US;
    for (guint i = 0; fresh && i < site->flows->len; i++)
        fresh = dock->ports[site_flow_at(site, i)->entity->index];
    return fresh;
}

/* True if the fault is the flow's alone. */
static bool set_aside(Flow *flow, GError *fault, GError **error)
{
    bool is_local = error_is(fault, ERROR_TABLE) || error_is(fault, ERROR_RETRY);
    g_propagate_error(is_local ? &flow->error : error, fault);
    return is_local;
}

static bool meet_ports(Site *site, GError **error)
{
    Port **ports = site->dock->ports;
    for (guint i = 0; i < site->flows->len;) {
        Flow *flow = site_flow_at(site, i++);
        Port **port = &ports[flow->entity->index];
        GError *fault = NULL;
        if (!*port || port_meet(*port, ports, &fault))
            continue;
        g_clear_pointer(port, port_close);
        if (!set_aside(flow, fault, error))
            return false;
        i = 0; /* The others must forget it. */
    }
    return true;
}

static bool describe_ahead(const Site *site, GError **error)
{
    Connector *connector = site->dock->connector;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (guint i = 0; i < site->flows->len; i++) {
        const Binding *binding = site_flow_at(site, i)->binding;
        g_ptr_array_add(tables, (char *)binding->table);
        for (size_t k = 0; k < binding->n_joins; k++)
            g_ptr_array_add(tables, (char *)binding->joins[k].table);
    }
    g_ptr_array_add(tables, NULL);
    return !connector->type->describe_ahead ||
           connector->type->describe_ahead(connector, (const char *const *)tables->pdata, error);
}

/* A child that this cycle leaves out gets a port too, by which a delete sees its rows. Its faults are not this cycle's.
 */
static bool open_absent_children(Site *site, GError **error)
{
    Port **ports = site->dock->ports;
    for (guint i = 0; i < site->flows->len; i++) {
        g_autoptr(GPtrArray) children = flow_absent_children(site_flow_at(site, i));
        for (guint k = 0; k < children->len; k++) {
            Flow *child = children->pdata[k];
            Port **port = &ports[child->entity->index];
            GError *fault = NULL;
            if (!*port && !child->error)
                *port = port_open(site->cycle->mapping, child->binding, site->dock->connector, &fault);
            if (fault && !set_aside(child, fault, error))
                return false;
        }
    }
    return true;
}

static bool open_ports(Site *site, GError **error)
{
    const Mapping *mapping = site->cycle->mapping;
    Dock *dock = site->dock;
    close_ports(dock, mapping);
    if (!describe_ahead(site, error))
        return false;
    dock->ports = g_new0(Port *, mapping->n_entities);
    dock->described_us = site->cycle->started_us;
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        GError *fault = NULL;
        dock->ports[flow->entity->index] = port_open(mapping, flow->binding, dock->connector, &fault);
        if (fault && !set_aside(flow, fault, error))
            return false;
    }
    return (!site->dock->connector->type->savepoint || open_absent_children(site, error)) && meet_ports(site, error);
}

/* An engine whose tables can only be read may be unable to keep receipts too. A write that is pending must be asked
 * about, whatever the mapping now says. */
static bool needs_receipt(const Flow *flow)
{
    bool read_only = flow->port && port_table(flow->port)->read_only && !flow->progress->counter;
    return flow->progress->pending_parts || (flow->binding->direction & DIRECTION_EXPORT && !read_only);
}

static bool is_written(const Site *site)
{
    const Cycle *cycle = site->cycle;
    for (size_t i = 0; i < cycle->mapping->n_bindings; i++)
        if (cycle->flows[i].site == site && needs_receipt(&cycle->flows[i]))
            return true;
    return false;
}

bool site_connect(Site *site, GError **error)
{
    /* Under a binding, not the system: another machine may be running other entities of the same system. */
    const Flow *owner = site_flow_at(site, 0);
    g_autoptr(Arena) arena = arena_new();
    Value note;
    if (!flow_note_get(owner, "horizon", arena, &note, error))
        return false;
    g_autofree char *memory = g_strdup(note.data);
    if (!ASK(site, reach(site, &memory, error) && (are_ports_fresh(site) || open_ports(site, error))))
        return false;

    site->connector = site->dock->connector;
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        flow->port = site->dock->ports[flow->entity->index];
        if (flow->port)
            port_refresh(flow->port, flow_merge(flow).skew_us);
    }
    site->has_receipts = site->connector->type->receipts_read && is_written(site);
    return site->cycle->options->only_looks || g_strcmp0(memory, note.data) == 0 ||
           flow_note_put(owner, "horizon", value_of(memory), error);
}
