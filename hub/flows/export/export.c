/* Rows that must wait for others (a parent in the same table, a unique value that is moving) go in further rounds. */
#include "hub/flows/export/export.h"

#include "hub/base/ids.h"
#include "hub/flows/export/delivery.h"
#include "hub/flows/export/knots.h"
#include "hub/flows/export/repeats.h"
#include "hub/flows/receipts.h"
#include "hub/flows/references.h"

/* A deeper chain of parents goes in with nulls, which takes two rounds however long it is. */
enum { MOST_PATIENT_ROUNDS = 16 };

static bool has_children(const Flow *flow)
{
    for (guint i = 0; i < flow->site->flows->len; i++) {
        const Flow *other = site_flow_at(flow->site, i);
        for (size_t f = 0; f < other->entity->n_fields; f++)
            if (reference_parent(other, &other->entity->fields[f]) == flow)
                return true;
    }
    return false;
}

static void start_writing(Flow *flow)
{
    flow->writing = g_new(Writing, 1);
    *flow->writing = (Writing){.again = ids_new(),
                               .doomed = ids_new(),
                               .rejected = flow->refused,
                               .untied = g_hash_table_new(NULL, NULL),
                               .holders = g_hash_table_new(NULL, NULL),
                               .in_the_way = g_hash_table_new(NULL, NULL),
                               .behind_deletes = g_hash_table_new(NULL, NULL),
                               .tied = g_hash_table_new(NULL, NULL)};
    g_autoptr(GPtrArray) absent = flow_absent_children(flow);
    flow->writing->lacks_children = absent->len > 0;
    for (guint i = 0; i < absent->len; i++)
        flow->writing->is_blind |= !flow->site->dock->ports[((Flow *)absent->pdata[i])->entity->index] ||
                                   !flow->site->connector->type->savepoint;
}

static gboolean is_waiting(G_GNUC_UNUSED void *id, void *mark, G_GNUC_UNUSED void *data)
{
    return !mark;
}

static void end_writing(Flow *flow)
{
    GError *error = NULL;
    if (!repeats_end(flow, &error))
        flow_fail(flow, error);
    Writing *writing = g_steal_pointer(&flow->writing);
    flow->out.rejected = g_hash_table_size(writing->rejected);
    g_array_unref(writing->again);
    g_array_unref(writing->doomed);
    g_hash_table_foreach_remove(writing->rejected, is_waiting, NULL);
    g_hash_table_unref(writing->untied);
    g_hash_table_unref(writing->holders);
    g_hash_table_unref(writing->in_the_way);
    g_hash_table_unref(writing->behind_deletes);
    g_hash_table_unref(writing->tied);
    g_free(writing->outset);
    g_free(writing);
}

/* Takes the ids from `*list`, which may be NULL for all that have work. */
static void deliver(Flow *flow, GArray **list, bool deletes_now)
{
    g_autoptr(GArray) ids = list ? *list : NULL;
    GError *error = NULL;
    if (list) {
        *list = ids_new();
        ids_sort(ids);
        knots_order(ids, flow->writing->holders, flow->writing->tied);
    }
    g_assert(flow->writing);
    flow->writing->deletes_now = deletes_now;
    if (flow_is_up(flow) && !flow_deliver(flow, ids, &error))
        flow_fail(flow, error);
}

static void run_round(const GPtrArray *flows, bool is_first, Patience patience)
{
    for (guint i = 0; i < flows->len; i++) {
        Flow *flow = flows->pdata[i];
        flow->writing->patience = patience;
        flow->writing->is_stuck = false;
        deliver(flow, is_first ? NULL : &flow->writing->again, !has_children(flow));
    }
    for (guint i = flows->len; i-- > 0;) {
        Flow *flow = flows->pdata[i];
        deliver(flow, &flow->writing->doomed, true);
    }
}

typedef struct {
    int64_t written, rejected, chained;
    bool has_more, is_stuck;
} Standing;

static Standing take_stock(const GPtrArray *flows)
{
    Standing standing = {0};
    for (guint i = 0; i < flows->len; i++) {
        const Flow *flow = flows->pdata[i];
        standing.written += flow->out.created + flow->out.updated + flow->out.deleted;
        standing.rejected += g_hash_table_size(flow->writing->rejected);
        standing.chained += flow->writing->n_chained;
        standing.has_more |= flow_is_up(flow) && flow->writing->again->len;
        standing.is_stuck |= flow_is_up(flow) && flow->writing->is_stuck;
    }
    return standing;
}

static void run_rounds(const GPtrArray *flows)
{
    Patience patience = PATIENCE_WAIT;
    for (int round = 0;; round++) {
        Standing before = take_stock(flows);
        run_round(flows, round == 0, patience);
        Standing after = take_stock(flows);
        bool has_moved = after.written > before.written || after.chained > before.chained ||
                         (after.is_stuck && after.rejected > before.rejected);
        if (!after.has_more || (!has_moved && (!after.is_stuck || patience == PATIENCE_OVER)))
            return;
        if (!has_moved || (patience == PATIENCE_WAIT && round >= MOST_PATIENT_ROUNDS))
            patience++;
    }
}

bool site_export(Site *site, GError **error)
{
    g_autoptr(GPtrArray) flows = g_ptr_array_new();
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        if (flow->imported && flow_is_up(flow)) {
            start_writing(flow);
            g_ptr_array_add(flows, flow);
        }
    }
    run_rounds(flows);
    bool ok = receipts_cover_merges(site, error);
    for (guint i = 0; i < flows->len; i++)
        end_writing(flows->pdata[i]);
    return ok;
}
