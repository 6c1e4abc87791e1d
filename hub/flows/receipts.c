#include "hub/flows/receipts.h"

#include "hub/flows/export/pending.h"

static Receipt receipt_of(const Flow *flow, int64_t counter, int64_t written)
{
    const Store *store = flow->cycle->store;
    return (Receipt){store_uuid(store), store_binding_id(store, flow->binding), counter, written, false};
}

Receipt *receipts_read(Site *site, bool create, GError **error)
{
    g_autofree Receipt *receipts = g_new(Receipt, site->flows->len);
    for (guint i = 0; i < site->flows->len; i++) {
        receipts[i] = receipt_of(site_flow_at(site, i), 0, 0);
        receipts[i].pending = site_flow_at(site, i)->progress->pending_parts > 0;
    }
    Connector *connector = site->connector;
    if (!ASK(site, connector->type->receipts_read(connector, receipts, site->flows->len, create, error)))
        return NULL;
    return g_steal_pointer(&receipts);
}

bool site_was_restored(const Site *site, const char *evidence, GError **error)
{
    const char *name = site->system->name;
    error_set(error, ERROR_SYSTEM, "\"%s\" seems to have been restored from a backup: %s", name, evidence);
    error_detail(error, "It was neither read nor written, so the other systems keep what it lost.");
    return error_hint(error,
                      "If its `url` leads to the right database, run `navette resync %s`; the next cycle then puts "
                      "back what it lost.",
                      name);
}

static bool hub_was_restored(const Site *site, GError **error)
{
    error_set(error, ERROR_HUB,
              "the hub seems to have been restored from a backup: \"%s\" holds writes that it has "
              "no record of",
              site->system->name);
    error_detail(error, "Nothing was written, as those rows would be inserted again.");
    return error_hint(error, "Put back the newer hub if there is one. Otherwise run `navette resync --hub`.");
}

bool receipt_is_ahead(const Flow *flow, const Receipt *receipt)
{
    const Progress *progress = flow->progress;
    return receipt->written > (progress->pending_parts ? progress->counter + 1 : progress->written);
}

static bool compare(Site *site, const Receipt *receipts, GError **error)
{
    for (guint i = 0; i < site->flows->len; i++)
        if (receipt_is_ahead(site_flow_at(site, i), &receipts[i]))
            return hub_was_restored(site, error);
    for (guint i = 0; i < site->flows->len; i++)
        if (receipts[i].counter < site_flow_at(site, i)->progress->counter)
            return site_was_restored(site, "its receipts are older than the hub's", error);
    return true;
}

bool receipts_recover(Site *site, GError **error)
{
    if (!site->has_receipts)
        return true;
    /* A receipt at 0 looks the same as none, so it is made again until the first import has advanced it. */
    bool create = false;
    for (guint i = 0; i < site->flows->len; i++)
        create |= !site_flow_at(site, i)->progress->counter;
    g_autofree Receipt *receipts = receipts_read(site, create && !site->cycle->options->dry_run, error);
    if (!receipts || !compare(site, receipts, error))
        return false;
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        Progress *progress = flow->progress;
        bool happened = receipts[i].written == progress->counter + 1;
        /* Its number is skipped, or a backup of the hub would take the next batch for this one. */
        progress->owes_receipt |= !happened && progress->pending_parts;
        if (!happened && !pending_drop(flow, error)) /* Even if its table is at fault, as children use its links. */
            return false;
        if (!flow->port)
            continue;
        if (progress->pending_parts && !pending_settle(flow, error))
            return false;
        progress->owes_receipt |= !receipts[i].counter;
        progress->counter = receipts[i].counter; /* An import's may be ahead of a hub that did not commit it. */
    }
    return true;
}

static bool is_owed(const Flow *flow)
{
    return flow->progress->owes_receipt && (flow->reading || (flow->writing && flow_is_up(flow)));
}

static bool advance_in_hope(Connector *connector, const Receipt *receipt, int64_t expected, GError **error)
{
    connector->may_hope = true;
    bool ok = connector->type->receipt_advance(connector, receipt, expected, error);
    connector->may_hope = false;
    return ok;
}

/* If one of them is refused the others may stand, which is harmless: an import's receipt may be ahead of the hub. */
static bool advance_owed(Site *site, GError **error)
{
    Connector *connector = site->connector;
    if (!site_begin(site, BEGIN_WRITE, error))
        return false;
    for (guint i = 0; i < site->flows->len; i++) {
        const Flow *flow = site_flow_at(site, i);
        const Progress *progress = flow->progress;
        Receipt receipt = receipt_of(flow, progress->counter + 1, progress->written);
        if (is_owed(flow) && !ASK(site, advance_in_hope(connector, &receipt, receipt.counter - 1, error)))
            return false;
    }
    return site_commit(site, error);
}

bool receipts_cover_merges(Site *site, GError **error)
{
    bool any = false;
    for (guint i = 0; i < site->flows->len; i++)
        any |= is_owed(site_flow_at(site, i));
    if (!any || !site->has_receipts || site->cycle->options->dry_run)
        return true;
    for (int attempt = 0; !advance_owed(site, error); attempt++) {
        site_rollback(site);
        if (!site_may_retry(site, attempt, error))
            return false;
    }
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        if (is_owed(flow)) {
            flow->progress->counter++;
            flow->progress->owes_receipt = false;
        }
    }
    return true;
}

bool receipt_cover_write(const Flow *flow, int64_t counter, GError **error)
{
    Connector *connector = flow->site->connector;
    Receipt receipt = receipt_of(flow, counter + 1, counter + 1);
    return connector->type->receipt_advance(connector, &receipt, counter, error);
}

bool receipt_cover_lock(const Flow *flow, int64_t counter, GError **error)
{
    Receipt receipt = receipt_of(flow, counter + 1, counter + 1);
    return advance_in_hope(flow->site->connector, &receipt, counter, error);
}

bool receipt_mark(Flow *flow, GError **error)
{
    Site *site = flow->site;
    int64_t counter = flow->progress->counter;
    for (int attempt = 0;; attempt++) {
        if (site_begin(site, BEGIN_WRITE, error) && ASK(site, receipt_cover_write(flow, counter, error)) &&
            (flow->progress->pending_parts || pending_add_settled(flow, NULL, 0, error)) &&
            cycle_commit(flow->cycle, true, error) && site_commit(site, error))
            return pending_close(flow, error);
        site_rollback(site);
        if (!site_may_retry(site, attempt, error))
            return false;
    }
}

void receipts_witness(Cycle *cycle)
{
    Flow *end = cycle->flows + cycle->mapping->n_bindings;
    bool is_due = false, is_done = false;
    for (const Flow *flow = cycle->flows; flow < end; flow++)
        is_due |= cycle->selected[flow->entity->index] && flow->progress->owes_witness && !cycle->options->dry_run;
    for (Flow *flow = cycle->flows; is_due && !is_done && flow < end; flow++) {
        GError *error = NULL;
        is_done = flow->imported && flow_is_up(flow) && flow->site->has_receipts && receipt_mark(flow, &error);
        if (error)
            flow_fail(flow, error);
    }
    for (Flow *flow = cycle->flows; is_done && flow < end; flow++)
        flow->progress->owes_witness &= !cycle->selected[flow->entity->index];
}

enum { HELD_HUB, HELD_BINDING, HELD_COUNTER, HELD_WRITTEN, HELD_WIDTH };

static bool scan_receipts(Connector *connector, Batch *out, GError **error)
{
    g_autoptr(Table) table = connector->type->describe(connector, RECEIPT_TABLE, error);
    if (!table)
        return false;
    const Column *columns[] = {table_column(table, "hub"), table_column(table, "binding"),
                               table_column(table, "counter"), table_column(table, "written")};
    for (size_t i = 0; i < HELD_WIDTH; i++)
        if (!columns[i])
            return true;
    Shape shape = {table, columns, (Type[]){TYPE_TEXT, TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER},
                   .n_columns = HELD_WIDTH, .n_key = 2};
    Scan *scan = connector->type->scan(connector, &shape, &(Selection){0}, error);
    bool ok = scan != NULL;
    for (size_t before = SIZE_MAX; ok && out->count != before;) {
        before = out->count;
        ok = connector->type->scan_next(scan, out, error);
    }
    if (scan)
        connector->type->scan_close(scan);
    return ok;
}

/* Every hub's receipts; none if there is no such table, or if we may not read it. */
static bool list_receipts(Site *site, Batch *out, GError **error)
{
    GError *fault = NULL;
    if (!site->connector->type->receipts_read || ASK(site, scan_receipts(site->connector, out, &fault)))
        return true;
    if (error_is(fault, ERROR_TABLE)) {
        g_error_free(fault);
        return true;
    }
    g_propagate_error(error, fault);
    return false;
}

bool receipts_show_writes(Site *site, bool *shown, GError **error)
{
    g_autoptr(Batch) rows = batch_new(HELD_WIDTH);
    bool ok = list_receipts(site, rows, error);
    *shown = false;
    for (size_t i = 0; i < rows->count; i++)
        *shown |= value_to_int(batch_row(rows, i)[HELD_WRITTEN]) > 0 &&
                  g_strcmp0(batch_row(rows, i)[HELD_HUB].data, store_uuid(site->cycle->store)) != 0;
    return ok;
}

bool receipts_read_copy(Site *site, const Flow *other, int64_t *counter, GError **error)
{
    g_autoptr(Batch) rows = batch_new(HELD_WIDTH);
    bool ok = list_receipts(site, rows, error);
    Receipt wanted = receipt_of(other, 0, 0);
    *counter = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        if (g_strcmp0(row[HELD_HUB].data, wanted.hub) == 0 && value_to_int(row[HELD_BINDING]) == wanted.binding)
            *counter = value_to_int(row[HELD_COUNTER]);
    }
    return ok;
}
