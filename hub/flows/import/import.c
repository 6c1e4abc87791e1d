#include "hub/flows/import/import.h"

#include <inttypes.h>

#include "hub/base/clock.h"
#include "hub/base/wording.h"
#include "hub/flows/echoes.h"
#include "hub/flows/feed.h"
#include "hub/flows/import/gone.h"
#include "hub/flows/import/intake.h"
#include "hub/flows/import/look.h"
#include "hub/flows/import/removal.h"
#include "hub/flows/import/strangers.h"
#include "hub/flows/receipts.h"
#include "hub/flows/references.h"

#define DELETES_KEPT_US (30 * US_PER_DAY)
enum { AUDIT_SHARE = 50, LEAST_BACKWARDS = 3 };

static bool is_audit_due(const Flow *flow)
{
    const Cycle *cycle = flow->cycle;
    int64_t elapsed_us = cycle->started_us - flow->progress->audited_us, cost_us = 0;
    if (cycle->mapping->audit_ms != AUDIT_AUTO)
        return cycle->mapping->audit_ms != AUDIT_NEVER && elapsed_us >= cycle->mapping->audit_ms * US_PER_MS;
    for (size_t i = 0; i < cycle->mapping->n_bindings; i++)
        cost_us += cycle->flows[i].progress->audit_cost_us;
    return elapsed_us >= MIN(AUDIT_SHARE * cost_us, US_PER_DAY) || elapsed_us < 0;
}

/* Nothing shows how far, so the edits made since may have any stamp. */
static bool was_clock_set_back(const Flow *flow)
{
    return flow->site->horizon.now_us + READING_OVERLAP_US < flow->progress->position_us;
}

static bool is_whole_due(const Flow *flow)
{
    return flow->cycle->options->full || !flow->progress->met || flow->progress->reread || was_clock_set_back(flow) ||
           is_audit_due(flow);
}

static int64_t position_of(const Flow *flow)
{
    const CycleOptions *options = flow->cycle->options;
    int64_t since_us = MIN(flow->progress->position_us, flow->site->horizon.safe_us) - READING_OVERLAP_US;
    return options->has_since ? MIN(since_us, options->since_us + flow_merge(flow).skew_us) : since_us;
}

static bool note_newest(Flow *flow, Rows *rows, void *unused G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    for (size_t i = 0; i < rows->count; i++)
        flow->reading->newest_us = MAX(flow->reading->newest_us, rows->rows[i].stamp_us);
    return true;
}

static bool tally_and_take(Flow *flow, Rows *rows, void *data, GError **error)
{
    gone_tally(flow->reading, rows);
    if (!intake_scanned(flow, rows, data, error))
        return false;
    feed_offer(flow);
    return true;
}

static bool take_news(Flow *flow, Rows *rows, void *data, GError **error)
{
    size_t count = rows->count;
    note_newest(flow, rows, NULL, NULL);
    if (!flow->cycle->options->has_since)
        echoes_drop(flow, rows);
    flow->in.read += (int64_t)(count - rows->count);
    return !rows->count || intake_scanned(flow, rows, data, error);
}

static bool has_unique_keys(const Flow *flow)
{
    const Table *table = port_table(flow->port);
    const Binding *binding = flow->binding;
    bool is_primary = !binding->n_key || binding->n_key == table->key.count;
    for (size_t i = 0; is_primary && i < binding->n_key; i++)
        is_primary = strcmp(binding->key[i], table->key.names[i]) == 0;
    return is_primary && !table->is_view && flow->site->connector->type->begin;
}

static bool finds_deletes(const Flow *flow)
{
    return !flow->entity->append_only;
}

static bool read_whole(Flow *flow, GError **error)
{
    Reading *reading = flow->reading;
    Progress *progress = flow->progress;
    int64_t before_us = clock_now_us();
    reading->is_whole = true;
    reading->is_first = !progress->links && has_unique_keys(flow);
    reading->seen = finds_deletes(flow) && progress->links ? g_byte_array_new() : NULL;
    reading->n_keys = reading->digest = 0;
    if (!reading_scan(flow, SINCE_EVER, &progress->bookmark, tally_and_take, NULL, error) ||
        !feed_flush(flow->cycle, error) || (reading->seen && !gone_unseen(flow, error)))
        return false;
    reading->is_first = false;
    reading->has_tally = flow->site->connector->type->begin != NULL;
    progress->audited_us = flow->cycle->started_us;
    progress->audit_cost_us = port_is_incremental(flow->port) ? clock_now_us() - before_us : 0;
    return true;
}

/* A system that we never write to has no receipt. If rows went and its latest stamp went with them, all are compared,
 * as a restore would have left older stamps on the others. */
static bool look_for_restore(Flow *flow, GError **error)
{
    Reading *reading = flow->reading;
    int64_t newest_us = flow->progress->newest_stamp_us;
    if (flow->site->has_receipts || !g_hash_table_size(reading->gone) || reading->newest_us >= newest_us)
        return true;
    return reading_scan(flow, newest_us, NULL, note_newest, NULL, error) &&
           (reading->newest_us >= newest_us || read_whole(flow, error));
}

static bool check_stamps(Flow *flow, GError **error)
{
    const Reading *reading = flow->reading;
    bool lost_newest = reading->newest_us < flow->progress->newest_stamp_us;
    bool is_widespread = reading->backwards >= LEAST_BACKWARDS && 2 * reading->backwards > flow->in.updated;
    bool lost_rows = reading->backwards && lost_newest && g_hash_table_size(reading->gone);
    if (flow->site->has_receipts || flow->cycle->options->has_since || !(is_widespread || lost_rows))
        return true;
    g_autofree char *evidence = g_strdup_printf("the stamps of its %s rows went backwards", flow->entity->name);
    return site_was_restored(flow->site, evidence, error);
}

static void warn_of_hidden(Flow *flow)
{
    if (!flow->reading->hidden || flow->progress->reread || flow->binding->n_joins || !port_is_incremental(flow->port))
        return;
    g_autofree char *rows = wording_count(flow->reading->hidden, "row");
    g_ptr_array_add(flow->cycle->warnings,
                    g_strdup_printf("%s of \"%s\" changed in \"%s\" while \"%s\" did not show it. The changes were "
                                    "taken; check that column, and the system's `timezone`.",
                                    rows, flow->entity->name, flow->binding->system->name, flow->binding->changed));
}

static bool read_changes(Flow *flow, bool are_deletes_known, GError **error)
{
    if (!reading_scan(flow, flow->reading->since_us, &flow->progress->bookmark, take_news, NULL, error))
        return false;
    if (!finds_deletes(flow))
        return true;
    if (!are_deletes_known && !gone_compare_keys(flow, error))
        return false;
    flow->reading->followed = flow->progress->links ? g_hash_table_new(NULL, NULL) : NULL;
    return look_for_restore(flow, error);
}

static bool read_rows(Flow *flow, GError **error)
{
    Progress *progress = flow->progress;
    bool is_source = flow->binding->direction & DIRECTION_IMPORT, are_deletes_known = false;
    if (flow_is_stream(flow))
        return !is_source || reading_scan(flow, SINCE_EVER, &progress->bookmark, intake_scanned, NULL, error);
    if (progress->position_us)
        flow->reading->since_us = position_of(flow);
    if (finds_deletes(flow) && !gone_follow_record(flow, &are_deletes_known, error))
        return false;
    bool is_whole = is_whole_due(flow) || (is_source && !port_is_incremental(flow->port));
    if (is_source && !strangers_part_ahead(flow, is_whole ? SINCE_EVER : flow->reading->since_us, error))
        return false;
    if (is_whole)
        return read_whole(flow, error);
    /* A table that is no source is not worth comparing whole at each cycle. */
    return !port_is_incremental(flow->port) || read_changes(flow, are_deletes_known, error);
}

static bool read_flow(Flow *flow, GError **error)
{
    bool has_records = true;
    if (!flow->progress->met && !store_has_live(flow->cycle->store, flow->entity, &has_records, error))
        return false;
    flow->reading->is_alone = !has_records && !flow->progress->links;
    return echoes_open(flow, flow->site->horizon.safe_us - READING_OVERLAP_US, error) && read_rows(flow, error) &&
           check_stamps(flow, error) && intake_retry(flow, STAGE_RETRY, flow->rejects.last_import, error);
}

static int64_t count_put_off(const Site *site)
{
    int64_t count = 0;
    for (guint i = 0; i < site->flows->len; i++)
        count += site_flow_at(site, i)->reading ? site_flow_at(site, i)->reading->put_off : 0;
    return count;
}

/* Reads the rows that were put off, for as long as that settles some; and then a last time. */
static bool read_put_off(Site *site, Flow **at_fault, GError **error)
{
    for (int64_t before = INT64_MAX, left; (left = count_put_off(site)); before = left) {
        for (guint i = 0; i < site->flows->len; i++) {
            Flow *flow = *at_fault = site_flow_at(site, i);
            if (flow->reading && flow->reading->put_off &&
                !intake_retry(flow, left < before ? STAGE_RETRY : STAGE_LAST, 0, error))
                return false;
        }
    }
    return true;
}

static void advance(Flow *flow)
{
    Progress *progress = flow->progress;
    const Reading *reading = flow->reading;
    warn_of_hidden(flow);
    gone_note_strays(flow);
    progress->newest_stamp_us = MAX(reading->newest_us, reading->is_whole ? 0 : progress->newest_stamp_us);
    progress->position_us = flow->site->horizon.safe_us;
    progress->met = true;
    progress->reread = false;
}

/* With `is_early`, only if there is something to ask. */
static void start_look(Site *site, bool is_early)
{
    g_autoptr(Arena) arena = arena_new();
    Intent *intents = arena_array(arena, Intent, site->flows->len);
    size_t count = 0;
    for (guint i = 0; i < site->flows->len && site->connector->type->read_ahead; i++) {
        Flow *flow = site_flow_at(site, i);
        if (flow_is_up(flow) && flow->progress->position_us && port_is_incremental(flow->port) && !is_whole_due(flow))
            intents[count++] =
                port_intent(flow->port, position_of(flow), finds_deletes(flow) && flow->progress->links, arena);
    }
    if (count || !is_early)
        look_start(site, g_steal_pointer(&arena), intents, count);
}

void site_look_ahead(Site *site)
{
    start_look(site, true);
}

static bool read_site(Site *site, Flow **at_fault, GError **error)
{
    if (!site->look)
        start_look(site, false);
    if (!look_take(site, error))
        return false;
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = *at_fault = site_flow_at(site, i);
        flow->in = (FlowReport){.binding = flow->binding, .direction = DIRECTION_IMPORT};
        if (!flow_is_up(flow))
            continue;
        reading_start(flow);
        if (!read_flow(flow, error))
            return false;
    }
    if (!gone_children(site, at_fault, error) || !read_put_off(site, at_fault, error))
        return false;
    *at_fault = NULL;
    if (!site_commit(site, error) || !removal_decide(site, error) || !receipts_cover_merges(site, error))
        return false;
    for (guint i = 0; i < site->flows->len; i++)
        if (site_flow_at(site, i)->reading)
            advance(site_flow_at(site, i));
    return cycle_commit(site->cycle, false, error);
}

/* The system's record of deletes is kept long enough for other hubs, and for one that is restored. */
static void prune(Flow *flow)
{
    Site *site = flow->site;
    const Table *table = port_table(flow->port);
    int64_t now_us = flow->cycle->started_us;
    if (!table->records_deletes || !site->has_receipts || !site->connector->type->prune_deletes ||
        flow->cycle->options->dry_run || now_us - flow->progress->pruned_us < US_PER_DAY)
        return;
    GError *error = NULL;
    flow->progress->pruned_us = now_us;
    int64_t before_us = site->horizon.safe_us - DELETES_KEPT_US;
    if (ASK(site, site->connector->type->prune_deletes(site->connector, table, before_us, &error)))
        return;
    if (error_is(error, ERROR_SYSTEM)) {
        site_fail(site, error);
    } else {
        g_ptr_array_add(flow->cycle->warnings, g_strdup(error->message));
        g_error_free(error);
    }
}

static void end_readings(Site *site, bool done)
{
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        flow->imported = done && flow->reading;
        if (!done)
            flow->in = (FlowReport){.binding = flow->binding, .direction = DIRECTION_IMPORT};
        reading_end(flow);
        if (flow->imported && flow_is_up(flow))
            prune(flow);
    }
}

bool site_import(Site *site, GError **error)
{
    for (int attempt = 0;;) {
        g_autoptr(GError) fault = NULL;
        Flow *at_fault = NULL;
        bool done = read_site(site, &at_fault, &fault);
        end_readings(site, done);
        if (done)
            return true;
        site_rollback(site);
        /* In a first load, what was read so far is on its way to the other systems. */
        if (!(site->cycle->feed ? feed_flush(site->cycle, error) : ledger_rollback(site->cycle->ledger, error)))
            return false;
        if (site_may_retry(site, attempt++, &fault))
            continue;
        if (!at_fault || !error_is(fault, ERROR_TABLE)) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return false;
        }
        flow_fail(at_fault, g_steal_pointer(&fault));
    }
}

static bool take_newcomers(Flow *flow, Rows *rows, void *unused G_GNUC_UNUSED, GError **error)
{
    return intake_rows(flow, rows, STAGE_SCAN, error);
}

bool import_newcomers(Flow *flow, GError **error)
{
    /* A table that is no source may have held a match for a long time. */
    bool is_source = flow->binding->direction & DIRECTION_IMPORT;
    bool has_strays = flow->progress->stray_links || !flow->site->connector->type->begin;
    int64_t since_us = is_source || !has_strays ? position_of(flow) : SINCE_EVER;
    reading_start(flow);
    flow->reading->only_links = true;
    bool ok = feed_flush(flow->cycle, error) && reading_scan(flow, since_us, NULL, take_newcomers, NULL, error) &&
              (!flow->reading->put_off || intake_retry(flow, STAGE_RETRY, 0, error));
    reading_end(flow);
    return ok;
}
