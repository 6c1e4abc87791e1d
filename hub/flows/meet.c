/* A mapping that has changed since the last cycle, and the first time that an entity meets a system. */
#include "hub/flows/meet.h"

#include <inttypes.h>

#include "hub/flows/columns.h"
#include "hub/flows/recast.h"
#include "hub/flows/receipts.h"
#include "hub/flows/renames.h"
#include "hub/flows/signature.h"
#include "hub/flows/twins.h"
#include "hub/ledger/family.h"
#include "hub/merge/edit.h"

enum { SAMPLED_LINKS = 200 };

static bool differs(const char *kept, char *now)
{
    bool different = g_strcmp0(kept, now) != 0;
    g_free(now);
    return different;
}

/* Takes `now`. */
static bool replace(char **kept, char *now)
{
    if (g_strcmp0(*kept, now) == 0)
        return differs(*kept, now);
    g_free(*kept);
    *kept = now;
    return true;
}

static bool was_edited(const Flow *flow)
{
    const Progress *progress = flow->progress;
    const Binding *binding = flow->binding;
    const Store *store = flow->cycle->store;
    bool edited = differs(progress->table, signature_of_table(binding)) ||
                  differs(progress->reading, signature_of_reading(binding)) ||
                  differs(progress->writing, signature_of_writing(binding)) ||
                  differs(progress->computed, signature_of_computed(store, binding));
    for (size_t i = 0; i < flow->entity->n_fields && !edited; i++)
        edited = differs(progress->signatures[i], signature_of_field(store, binding, &flow->entity->fields[i]));
    return edited;
}

/* In every field but references. */
static bool row_equals_shadow(const Flow *flow, const Record *record, const Row *row)
{
    const Link *link = &record->links[flow->binding->index];
    bool equal = row->state != ROW_MISSING;
    for (size_t i = 0; equal && i < flow->entity->n_fields; i++) {
        Type type = flow->entity->fields[i].type;
        equal = type == TYPE_REF || value_is_skip(row->values[i]) || link->epoch < flow->progress->field_epochs[i] ||
                value_equal(type, row->values[i], record_shadow(record, link, i));
    }
    return equal;
}

/* Whether the keys that the hub holds still name the same rows, as they do after a table was only renamed. */
static bool are_keys_valid(Flow *flow, bool *valid, GError **error)
{
    g_autoptr(Batch) links = batch_new(2);
    g_autoptr(Records) records = records_new(flow->entity);
    g_autoptr(Arena) arena = arena_new();
    Rows rows = {.arena = arena};
    Value keys[SAMPLED_LINKS];
    Record *found[SAMPLED_LINKS];
    if (!store_keys_after(flow->cycle->store, flow->binding, VALUE_NULL, links, error))
        return false;
    size_t count = MIN(links->count, SAMPLED_LINKS), same = 0;
    for (size_t i = 0; i < count; i++)
        keys[i] = batch_row(links, i * links->count / count)[0];
    if (!store_load_keys(flow->cycle->store, records, flow->binding, keys, count, found, error) ||
        !ASK(flow->site, port_fetch(flow->port, keys, count, false, &rows, error)))
        return false;
    for (size_t i = 0; i < count; i++)
        same += found[i] && row_equals_shadow(flow, found[i], &rows.rows[i]);
    *valid = 2 * same >= count;
    return true;
}

static bool drop_links(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    const Flow *flow = data;
    for (guint i = 0; i < records->all->len; i++) {
        record_unlink(records, records_at(records, i), flow->binding, 0);
        records_at(records, i)->links[flow->binding->index].former_key = VALUE_NULL;
    }
    return true;
}

static bool follow_table(Flow *flow, GError **error)
{
    Progress *progress = flow->progress;
    if (!replace(&progress->table, signature_of_table(flow->binding)))
        return true;
    progress->reread = true;
    bool valid = true;
    if (progress->links && !flow_is_stream(flow) && !are_keys_valid(flow, &valid, error))
        return false;
    if (valid && !flow_is_stream(flow))
        return true;
    progress->met = false;
    g_clear_pointer(&progress->bookmark, g_free);
    return !progress->links || ledger_edit_all(flow->cycle->ledger, flow->entity, drop_links, flow, error);
}

/* Saving a record also puts it in the queue, or takes it out. */
static bool reconsider(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    const Flow *flow = data;
    for (guint i = 0; i < records->all->len; i++) {
        Link *link = &records_at(records, i)->links[flow->binding->index];
        if (link->flags & LINK_SET_ASIDE && !(link->flags & LINK_EXPORT_REJECT)) {
            link->flags &= ~LINK_SET_ASIDE;
            records_at(records, i)->dirty = true;
        }
    }
    return true;
}

/* `was_away`: the binding was out of the mapping, so nothing kept its shadows and its queue true. */
static bool follow_mapping(Flow *flow, bool was_away, GError **error)
{
    Progress *progress = flow->progress;
    Ledger *ledger = flow->cycle->ledger;
    const Store *store = flow->cycle->store;
    if (!was_away && !was_edited(flow))
        return true;
    progress->epoch++;
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        char *now = signature_of_field(store, flow->binding, &flow->entity->fields[i]);
        if (now && (was_away || !signature_extends(now, progress->signatures[i]))) {
            progress->field_epochs[i] = (uint32_t)progress->epoch;
            progress->reread = true;
        }
        replace(&progress->signatures[i], now);
    }
    progress->reread |= replace(&progress->reading, signature_of_reading(flow->binding));
    bool owes_others = replace(&progress->writing, signature_of_writing(flow->binding)) || was_away;
    bool owes_computed = replace(&progress->computed, signature_of_computed(store, flow->binding));
    return follow_table(flow, error) &&
           (!owes_others || !progress->swept_id || ledger_edit_all(ledger, flow->entity, reconsider, flow, error)) &&
           (!owes_computed || !flow->binding->n_computed || !progress->links ||
            ledger_edit_all(ledger, flow->entity, records_mark_stale, (Binding *)flow->binding, error));
}

static bool explain_match(const Flow *flow, const char *other, GError **error)
{
    place_error(error, flow->entity->place, "both \"%s\" and %s already hold rows of \"%s\", and it has no `match`",
                flow->binding->system->name, other, flow->entity->name);
    error_detail(error, "A record that is in both would be doubled, so nothing was written.");
    return error_hint(error,
                      "Add `match: [FIELD]` with the fields that identify one %s in both, such as an e-mail "
                      "address; or `match: none` if no %s is in both.",
                      flow->entity->name, flow->entity->name);
}

static bool is_hub_blank(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->mapping->n_bindings; i++) {
        const Progress *progress = cycle->flows[i].progress;
        if (progress->met || progress->links || progress->outlived_hub)
            return false;
    }
    return true;
}

/* `match: none` was true when it was written, and stopped being so with the first cycle of some other hub. */
static bool check_not_served(const Flow *first, const Flow *second, GError **error)
{
    const Flow *flows[] = {first, second};
    for (size_t i = 0; i < G_N_ELEMENTS(flows); i++) {
        bool served = false;
        if (!receipts_show_writes(flows[i]->site, &served, error))
            return false;
        if (!served)
            continue;
        place_error(
            error, first->entity->place,
            "the hub is empty, but another has written to \"%s\", so `match: none` may no longer be true of \"%s\"",
            flows[i]->binding->system->name, first->entity->name);
        error_detail(error, "Each row that it copied would be doubled, so nothing was written.");
        return error_hint(error, "Check `hub` in the mapping. If the old hub is lost, or serves other tables, run "
                                 "`navette resync --hub`.");
    }
    return true;
}

static bool check_first_meeting(Cycle *cycle, const Entity *entity, GError **error)
{
    if (entity->derived || entity->n_match || ledger_matcher(cycle->ledger, entity)->count ||
        (entity->match_none && !is_hub_blank(cycle)))
        return true;
    const Flow *first = NULL;
    for (size_t i = 0; i < entity->n_bindings; i++) {
        Flow *flow = &cycle->flows[entity->bindings[i].number];
        bool empty = true, in_hub = false;
        GError *fault = NULL;
        if (!flow_is_up(flow) || flow->progress->met || flow->progress->links || flow_is_stream(flow))
            continue;
        if (!ASK(flow->site, port_is_empty(flow->port, &empty, &fault)))
            flow_fail(flow, fault);
        if (fault || empty)
            continue;
        if (!store_has_live(cycle->store, entity, &in_hub, error))
            return false;
        g_autofree char *other = first ? g_strdup_printf("\"%s\"", first->binding->system->name) : NULL;
        if (entity->match_none && first && !check_not_served(first, flow, error))
            return false;
        if (!entity->match_none && (first || in_hub))
            return explain_match(flow, other ? other : "the hub", error);
        first = flow;
    }
    return true;
}

static char *member_word(const Store *store, const Binding *binding)
{
    return g_strdup_printf("(%" PRId64 ")", store_binding_id(store, binding));
}

static bool meet_fields(Cycle *cycle, const Entity *entity, GError **error)
{
    bool any_edited = false;
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const Flow *flow = &cycle->flows[entity->bindings[i].number];
        if (!was_edited(flow))
            continue;
        if (flow->error && error_is(flow->error, ERROR_TABLE))
            return error_set(error, ERROR_USAGE, "%s", flow->error->message);
        any_edited = true;
    }
    return !any_edited || entity->derived || recast_entity(cycle->ledger, entity, error);
}

/* The "members" note lists the bindings that have been in the mapping ever since they were last met. */
static bool meet_bindings(Cycle *cycle, const Entity *entity, const char *members, GError **error)
{
    g_autoptr(GString) present = g_string_new(NULL);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        Flow *flow = &cycle->flows[entity->bindings[i].number];
        g_autofree char *word = member_word(cycle->store, flow->binding);
        bool was_there = strstr(members, word);
        if (flow_is_up(flow) && !follow_mapping(flow, !was_there, error))
            return false;
        columns_follow(flow);
        if (was_there || flow_is_up(flow))
            g_string_append(present, word);
    }
    return strcmp(present->str, members) == 0 || store_note_put(cycle->store, store_entity_id(cycle->store, entity),
                                                                "members", value_of(present->str), error);
}

static bool fit_matcher(Cycle *cycle, const Entity *entity, GError **error)
{
    FieldList natural_key = {0};
    bool all_seen = true;
    for (size_t i = 0; i < entity->n_bindings && !natural_key.count; i++) {
        const Flow *flow = &cycle->flows[entity->bindings[i].number];
        all_seen &= flow_is_up(flow);
        if (flow_is_up(flow) && !entity->derived)
            natural_key = port_natural_key(flow->port);
    }
    return ledger_fit_matcher(cycle->ledger, entity, all_seen ? &natural_key : NULL, error);
}

static bool check_twins(const Cycle *cycle, const Entity *entity, GError **error)
{
    g_autofree const Table **tables = g_new(const Table *, entity->n_bindings);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const Flow *flow = &cycle->flows[entity->bindings[i].number];
        tables[i] = flow_is_up(flow) ? port_table(flow->port) : NULL;
    }
    return twins_check(entity, tables, error);
}

bool cycle_meet(Cycle *cycle, GError **error)
{
    g_autoptr(Batch) notes = batch_new(2);
    if (!renames_check(cycle->ledger, error) || !store_notes(cycle->store, "members", notes, error))
        return false;
    for (size_t e = 0; e < cycle->mapping->n_entities; e++) {
        const Entity *entity = cycle->mapping->entities[e];
        const char *members = "";
        for (size_t i = 0; i < notes->count; i++)
            if (value_to_int(batch_row(notes, i)[0]) == store_entity_id(cycle->store, entity))
                members = batch_row(notes, i)[1].data;
        if (cycle->selected[e] && (!check_twins(cycle, entity, error) || !meet_fields(cycle, entity, error) ||
                                   !meet_bindings(cycle, entity, members, error) ||
                                   !fit_matcher(cycle, entity, error) || !check_first_meeting(cycle, entity, error)))
            return false;
    }
    return true;
}
