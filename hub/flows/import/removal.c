/* What becomes of a record whose row is gone.
 *
 * 1. Too many deletes at once are held, and so are their parents'.
 * 2. A delete loses to a change that is still owed to the deleting system, and to a live child. */
#include "hub/flows/import/removal.h"

#include <inttypes.h>

#include "hub/base/ids.h"
#include "hub/flows/reading.h"
#include "hub/flows/references.h"
#include "hub/ledger/family.h"
#include "hub/merge/edit.h"
#include "hub/model/key.h"

enum { LEAST_LIMIT = 25 };

typedef struct {
    Flow *flow;
    GArray *ids;
    int64_t n_new, n_held, limit; /* Deletes seen for the first time, and held before. */
    bool is_allowed, is_mass;
    GHashTable *blocked; /* Id to the flow of a child that keeps it waiting. */
    GHashTable *held;    /* Ids with a child whose delete is held. */
    GArray *suspects;    /* Ids that may have an obstacle which their parents do not know of yet. */
    GArray *deleted, *overruled, *unlinked;
} Removal;

static void removal_clear(void *pointer)
{
    Removal *removal = pointer;
    g_array_unref(removal->ids);
    g_array_unref(removal->suspects);
    g_array_unref(removal->deleted);
    g_array_unref(removal->overruled);
    g_array_unref(removal->unlinked);
    g_hash_table_unref(removal->blocked);
    g_hash_table_unref(removal->held);
}

static Link *link_of(const Flow *flow, const Record *record)
{
    return &record->links[flow->binding->index];
}

/* Otherwise the row's going says nothing about the record. */
static bool is_delete(const Flow *flow, const Record *record)
{
    return !record->deleted_us && flow->binding->direction & DIRECTION_IMPORT &&
           !(link_of(flow, record)->flags & (LINK_OUTSIDE | LINK_KEPT | LINK_RESTORED | LINK_SOFT_DELETED));
}

static bool count_deletes(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    Removal *removal = data;
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        if (is_delete(removal->flow, record))
            ++*(link_of(removal->flow, record)->flags & LINK_HELD ? &removal->n_held : &removal->n_new);
    }
    return true;
}

bool removal_is_allowed(const Flow *flow)
{
    const CycleOptions *options = flow->cycle->options;
    return options->allow_deletes && (!options->allow_deletes_of || options->allow_deletes_of == flow->entity);
}

static bool weigh(Removal *removal, GError **error)
{
    Flow *flow = removal->flow;
    const Entity *entity = flow->entity;
    int64_t recent = progress_count_deletes(flow->progress, 0, flow->cycle->started_us);
    int64_t share = (int64_t)(entity->max_deletes_share * (double)(flow->progress->links + recent));
    removal->limit = entity->max_deletes >= 0 ? entity->max_deletes : MAX(share, LEAST_LIMIT);
    removal->is_allowed = removal_is_allowed(flow);
    if (removal->is_allowed || recent + removal->ids->len <= removal->limit)
        return true;
    if (!ledger_edit_ids(flow->cycle->ledger, entity, removal->ids, count_deletes, removal, error))
        return false;
    removal->is_mass = recent + removal->n_new + removal->n_held > removal->limit;
    return true;
}

typedef struct {
    Removal *removal;
    const Flow *child;
    const Field *field;
} Children;

/* A child that is still live although its row may be gone too must not bring its parent back. */
static bool note_blocking(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    const Children *children = data;
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        const Link *link = link_of(children->child, record);
        void *parent = ID_KEY(value_to_int(record->cells[children->field->index].value));
        const Reading *reading = children->child->reading;
        if (reading && g_hash_table_contains(reading->gone, ID_KEY(record->id)))
            continue; /* See pass_obstacles(). */
        if (link->flags & LINK_HELD)
            g_hash_table_add(children->removal->held, parent);
        else if (!value_is_null(link->key) && !reading)
            g_hash_table_insert(children->removal->blocked, parent, (Flow *)children->child);
    }
    return true;
}

static bool is_imported(const Children *children)
{
    return children->child->binding->direction & DIRECTION_IMPORT;
}

/* Passes to `edit` the live children of `parents`, by each reference in this system that `is_wanted`. */
static bool edit_children(Removal *removal, const GArray *parents, bool (*is_wanted)(const Children *),
                          RecordsEdit edit, GError **error)
{
    Flow *flow = removal->flow;
    g_autoptr(GArray) referrers = family_referrers(flow->cycle->mapping, flow->entity);
    for (guint i = 0; i < referrers->len; i++) {
        Referrer referrer = g_array_index(referrers, Referrer, i);
        Children children = {removal, site_flow(flow->site, referrer.entity), referrer.field};
        g_autoptr(GArray) ids = ids_new();
        if (children.child && is_wanted(&children) &&
            (!references_to(children.child, referrer.field, parents, ids, error) ||
             !ledger_edit_ids(flow->cycle->ledger, referrer.entity, ids, edit, &children, error)))
            return false;
    }
    return true;
}

static Fault find_obstacle(const Removal *removal, const Record *record, Arena *arena)
{
    const Flow *flow = removal->flow;
    const Flow *child = g_hash_table_lookup(removal->blocked, ID_KEY(record->id));
    const char *system = flow->binding->system->name;
    const Link *link = link_of(flow, record);
    if (!removal->is_allowed && link->flags & LINK_HELD && key_is_void(link->key))
        return (Fault){REASON_MASS_DELETE, NULL,
                       arena_printf(arena, "its delete is held, and another row has taken its key in %s", system)};
    if (!removal->is_allowed && (removal->is_mass || link->flags & LINK_HELD))
        return (Fault){REASON_MASS_DELETE, NULL,
                       arena_printf(arena, "more rows than `max_deletes` allows went from %s within an hour", system)};
    if (g_hash_table_contains(removal->held, ID_KEY(record->id)))
        return (Fault){REASON_MASS_DELETE, NULL,
                       arena_printf(arena, "it went from %s with rows whose deletes are held", system)};
    if (child)
        return (Fault){REASON_WAITING, NULL,
                       arena_printf(arena, "it went from %s, and its delete waits for a cycle that settles its %s rows",
                                    system, child->entity->name)};
    return (Fault){0};
}

typedef struct {
    GArray *removals;
    const Removal *child;
} Lineage;

static void pass_to_parent(const Lineage *lineage, const Field *field, int64_t id, Reason reason)
{
    for (guint i = 0; i < lineage->removals->len; i++) {
        Removal *parent = &g_array_index(lineage->removals, Removal, i);
        if (parent->flow->entity != field->target || !g_hash_table_contains(parent->flow->reading->gone, ID_KEY(id)))
            continue;
        if (reason == REASON_MASS_DELETE ? g_hash_table_add(parent->held, ID_KEY(id))
                                         : g_hash_table_insert(parent->blocked, ID_KEY(id), lineage->child->flow))
            ids_add(parent->suspects, id);
    }
}

static bool pass_to_parents(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    const Lineage *lineage = data;
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        if (!is_delete(lineage->child->flow, record))
            continue;
        Reason reason = find_obstacle(lineage->child, record, records->arena).reason;
        for (size_t f = 0; reason && f < records->entity->n_fields; f++) {
            const Field *field = &records->entity->fields[f];
            if (field->type == TYPE_REF && !field->derived)
                pass_to_parent(lineage, field, value_to_int(record->cells[f].value), reason);
        }
    }
    return true;
}

/* What keeps a delete waiting keeps its ancestors' too, up a tree and round a loop. They would come back otherwise. */
static bool pass_obstacles(GArray *removals, GError **error)
{
    for (bool any = true; any;) {
        any = false;
        for (guint i = 0; i < removals->len; i++) {
            Removal *removal = &g_array_index(removals, Removal, i);
            g_autoptr(GArray) ids = removal->suspects;
            removal->suspects = ids_new();
            any |= ids->len > 0;
            ids_sort(ids);
            if (!ledger_edit_ids(removal->flow->cycle->ledger, removal->flow->entity, ids, pass_to_parents,
                                 &(Lineage){removals, removal}, error))
                return false;
        }
    }
    return true;
}

static bool find_own_obstacles(Removal *removal, GError **error)
{
    if (!weigh(removal, error) || !edit_children(removal, removal->ids, is_imported, note_blocking, error))
        return false;
    if (removal->is_mass || (removal->flow->has_rejects && !removal->is_allowed) || g_hash_table_size(removal->held) ||
        g_hash_table_size(removal->blocked))
        g_array_append_vals(removal->suspects, removal->ids->data, removal->ids->len);
    return true;
}

/* Even a field that the system lacks counts, until the row is next found to be still there. A row that was
 * linked while it was rejected, and never merged, has had none of the record's values. */
static bool is_owed_an_edit(const Flow *flow, const Record *record)
{
    const Link *link = link_of(flow, record);
    if (!link->epoch)
        return true;
    for (size_t i = 0; i < flow->entity->n_fields; i++)
        if (link->slots[i].flags & SLOT_OWED && !flow->entity->fields[i].derived)
            return true;
    return false;
}

static void drop_row(Removal *removal, Records *records, Record *record)
{
    Flow *flow = removal->flow;
    Link *link = link_of(flow, record);
    flow->progress->owes_receipt = true;
    if (GPOINTER_TO_INT(g_hash_table_lookup(flow->reading->gone, ID_KEY(record->id))) == GONE_SOFT) {
        record_clear_reject(records, record, flow->binding, DIRECTION_IMPORT);
        record_soft_unlink(records, record, flow->binding);
        return;
    }
    bool was_outside = link->flags & LINK_OUTSIDE;
    record_unlink(records, record, flow->binding, flow->progress->counter + 1);
    if (was_outside) /* It had left this system's filter: it is neither deleted elsewhere nor inserted again. */
        link->flags |= LINK_KEPT;
    ids_add(removal->unlinked, record->id);
}

static void decide(Removal *removal, Records *records, Record *record)
{
    Flow *flow = removal->flow;
    Step step = {STEP_DELETE, NULL, DIRECTION_IMPORT, link_of(flow, record)->key, record->id, NULL, NULL, {0}};
    if (!is_delete(flow, record)) {
        drop_row(removal, records, record);
        return;
    }
    step.fault = find_obstacle(removal, record, records->arena);
    if (step.fault.reason) {
        record_reject(records, record, flow->binding, DIRECTION_IMPORT, step.fault, 0);
        step.kind = STEP_REJECT;
        flow->in.rejected++;
    } else {
        ids_add(is_owed_an_edit(flow, record) ? removal->overruled : removal->deleted, record->id);
        record_delete(records, record, flow->binding->system, flow->cycle->started_us);
        record->flags &= ~RECORD_INCOMPLETE; /* No row is left to complete it, and a child may bring it back. */
        drop_row(removal, records, record);
        flow->in.deleted++;
    }
    flow_tell_step(flow, step);
}

static bool decide_all(Records *records, void *removal, GError **error G_GNUC_UNUSED)
{
    for (guint i = 0; i < records->all->len; i++)
        decide(removal, records, records_at(records, i));
    return true;
}

static bool remove_rows(Removal *removal, GError **error)
{
    Flow *flow = removal->flow;
    if (!ledger_edit_ids(flow->cycle->ledger, flow->entity, removal->ids, decide_all, removal, error))
        return false;
    flow->has_rejects |= flow->in.rejected > 0;
    if (removal->is_allowed)
        memset(flow->progress->deletes, 0, sizeof flow->progress->deletes);
    else
        progress_count_deletes(flow->progress, removal->deleted->len, flow->cycle->started_us);
    return true;
}

static void overrule(Flow *flow, Records *records, Record *record)
{
    Origin latest = {0};
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        Origin origin = record->cells[i].origin;
        if (origin.system != flow->binding->system && origin.stamp_us >= latest.stamp_us)
            latest = origin;
    }
    if (record->deleted_us)
        merge_overrule_delete(records, record, latest.system, "edited", flow->cycle->started_us);
}

static bool keep_parents(Flow *flow, const GArray *deleted, GError **error)
{
    return references_keep_parents(flow, flow->reading->orphaned, error) &&
           family_keep_parents(flow->cycle->ledger, flow->entity, deleted, flow->cycle->started_us, error);
}

/* The parent will get a new key, while this row still holds the old one. */
static bool owe_new_key(Records *records, void *data, GError **error)
{
    const Children *children = data;
    const Flow *parent_flow = children->removal->flow;
    size_t field = children->field->index;
    g_autoptr(Records) parents = records_new(parent_flow->entity);
    int64_t *ids = arena_array(parents->arena, int64_t, records->all->len);
    Record **found = arena_array(parents->arena, Record *, records->all->len);
    for (guint i = 0; i < records->all->len; i++)
        ids[i] = value_to_int(records_at(records, i)->cells[field].value);
    if (!store_load_ids(parent_flow->cycle->store, parents, ids, records->all->len, found, error))
        return false;
    for (guint i = 0; i < records->all->len; i++) {
        Record *record = records_at(records, i);
        Link *link = link_of(children->child, record);
        if (!found[i] || value_is_null(link->key) || link->slots[field].flags & SLOT_SHADOW)
            continue;
        Value old_key = reference_dangling(parents->arena, link_of(parent_flow, found[i])->former_key);
        record_set_shadow(records, record, link, children->field, old_key);
        link->slots[field].flags |= link->slots[field].flags & SLOT_OWED ? 0 : SLOT_OWED | SLOT_REKEYED;
    }
    return true;
}

static bool holds_key(const Children *children)
{
    return reference_parent(children->child, children->field);
}

bool removal_decide(Site *site, GError **error)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Removal));
    g_array_set_clear_func(list, removal_clear);
    for (guint i = site->flows->len; i-- > 0;) { /* Children first. */
        Flow *flow = site_flow_at(site, i);
        if (!flow->reading)
            continue;
        Removal removal = {.flow = flow,
                           .ids = ids_of_set(flow->reading->gone),
                           .blocked = g_hash_table_new(NULL, NULL),
                           .held = g_hash_table_new(NULL, NULL),
                           .suspects = ids_new(),
                           .deleted = ids_new(),
                           .overruled = ids_new(),
                           .unlinked = ids_new()};
        g_array_append_val(list, removal);
    }
    Removal *removals = (Removal *)list->data;
    bool ok = true;
    for (guint i = 0; ok && i < list->len; i++)
        ok = !removals[i].ids->len || find_own_obstacles(&removals[i], error);
    ok = ok && pass_obstacles(list, error);
    for (guint i = 0; ok && i < list->len; i++)
        ok = !removals[i].ids->len || remove_rows(&removals[i], error);
    for (guint i = 0; ok && i < list->len; i++)
        ok = flow_edit(removals[i].flow, removals[i].overruled, overrule, error);
    for (guint i = 0; ok && i < list->len; i++)
        ok = keep_parents(removals[i].flow, removals[i].deleted, error);
    for (guint i = 0; ok && i < list->len; i++)
        ok = edit_children(&removals[i], removals[i].unlinked, holds_key, owe_new_key, error);
    return ok;
}
