#include "hub/flows/feed.h"

#include "hub/base/clock.h"
#include "hub/flows/export/export.h"
#include "hub/flows/import/import.h"
#include "hub/flows/reading.h"
#include "hub/flows/references.h"

/* A slow target must not keep the source's snapshot open for long. */
#define LONGEST_PAUSE_US (500 * US_PER_MS)
enum { MOST_HELD = 4 }; /* One is being settled, one written, one planned and one read. */

typedef struct Feed {
    Site *source;
    GCond changed;
    int n_targets;
    bool is_wanted, is_over;
    size_t entity; /* The index of the latest batch's. */
    GQueue held;   /* Records *, in the order of their ids. */
} Feed;

/* Rules and derived rows must see all that was imported, and a dry run tells its steps in order. */
static bool may_overlap(const Cycle *cycle)
{
    bool may = !cycle->options->single_thread && !cycle->options->dry_run;
    for (size_t i = 0; i < cycle->mapping->n_entities; i++)
        may &= !cycle->selected[i] || !cycle->mapping->entities[i]->derived;
    for (size_t i = 0; i < cycle->mapping->n_bindings; i++)
        may &= !cycle->flows[i].binding->create_rule && !cycle->flows[i].progress->relink;
    return may;
}

static bool is_new_and_filled(Site *site)
{
    bool is_new = site_is_up(site) && site->connector->type->begin, is_empty = true;
    for (guint i = 0; i < site->flows->len; i++)
        is_new &= !site_flow_at(site, i)->progress->met && !site_flow_at(site, i)->progress->links;
    for (guint i = 0; is_new && is_empty && i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        GError *error = NULL;
        if (flow_is_up(flow) && flow->binding->direction & DIRECTION_IMPORT &&
            !ASK(site, port_is_empty(flow->port, &is_empty, &error)))
            flow_fail(flow, error);
    }
    return !is_empty && site_is_up(site);
}

Site *feed_choose(Cycle *cycle)
{
    for (size_t i = cycle->mapping->n_systems; may_overlap(cycle) && i-- > 0;)
        if (is_new_and_filled(&cycle->sites[i]))
            return &cycle->sites[i];
    return NULL;
}

static bool play_part(Site *site, GError **error)
{
    Feed *feed = site->cycle->feed;
    bool ok = true;
    if (site == feed->source) {
        ok = site_import(site, error);
        feed->is_over = true;
    } else if (site->connector->type->begin) {
        feed->n_targets++;
        ok = site_export(site, error);
        feed->n_targets--;
    }
    g_cond_broadcast(&feed->changed);
    return ok;
}

void feed_run(Site *source)
{
    Feed feed = {.source = source};
    g_cond_init(&feed.changed);
    source->cycle->feed = &feed;
    cycle_each_site(source->cycle, play_part);
    source->cycle->feed = NULL;
    g_queue_clear_full(&feed.held, (GDestroyNotify)records_free);
    g_cond_clear(&feed.changed);
}

static bool may_hold(const Flow *flow, const Records *records)
{
    const Entity *entity = flow->entity;
    for (size_t i = 0; i < entity->n_fields; i++)
        if (reference_loops(entity, &entity->fields[i]))
            return false;
    return entity->n_bindings == 2 && flow->cycle->feed->n_targets && flow->reading->is_first &&
           flow->reading->is_alone && records->all->len && !records->rejects->len;
}

bool feed_save(Flow *flow, Records *records, GError **error)
{
    Feed *feed = flow->cycle->feed;
    if (!feed || flow->site != feed->source)
        return flow_save(flow, records, error);
    while (feed->held.length && !((Records *)g_queue_peek_head(&feed->held))->is_held)
        records_free(g_queue_pop_head(&feed->held));
    if (feed->held.length >= MOST_HELD || !may_hold(flow, records))
        return feed_flush(flow->cycle, error) && flow_save(flow, records, error);
    records->is_held = true;
    g_queue_push_tail(&feed->held, records_share(records));
    return true;
}

bool feed_flush(Cycle *cycle, GError **error)
{
    for (Feed *feed = cycle->feed; feed && feed->held.length;) {
        g_autoptr(Records) records = g_queue_pop_head(&feed->held);
        if (records->is_held && !flow_save(site_flow(feed->source, records->entity), records, error))
            return false;
    }
    return true;
}

Records *feed_take(const Flow *flow, int64_t after)
{
    const Feed *feed = flow->cycle->feed;
    for (const GList *item = feed ? feed->held.head : NULL; item; item = item->next) {
        Records *records = item->data;
        if (records->is_held && records->entity == flow->entity && records_at(records, 0)->id == after + 1 &&
            after >= flow->progress->swept_id)
            return records_share(records);
    }
    return NULL;
}

void feed_offer(const Flow *flow)
{
    Feed *feed = flow->cycle->feed;
    if (!feed || flow->site != feed->source)
        return;
    feed->entity = flow->entity->index;
    feed->is_wanted = false;
    g_cond_broadcast(&feed->changed);
    int64_t deadline_us = g_get_monotonic_time() + LONGEST_PAUSE_US;
    while (!feed->is_wanted && feed->n_targets && g_cond_wait_until(&feed->changed, &flow->cycle->mutex, deadline_us))
        continue;
}

bool feed_has_more(const Flow *flow)
{
    const Feed *feed = flow->cycle->feed;
    return feed && !feed->is_over && feed->entity <= flow->entity->index && site_is_up(feed->source);
}

bool feed_await(const Flow *flow)
{
    Feed *feed = flow->cycle->feed;
    if (!feed->is_wanted)
        g_cond_broadcast(&feed->changed);
    feed->is_wanted = true;
    return g_cond_wait_until(&feed->changed, &flow->cycle->mutex, g_get_monotonic_time() + LONGEST_PAUSE_US);
}
