#include "hub/service/resync.h"

#include <inttypes.h>

#include "hub/base/wording.h"
#include "hub/flows/dock.h"
#include "hub/flows/export/pending.h"
#include "hub/flows/receipts.h"
#include "hub/flows/relink.h"
#include "hub/flows/restored.h"
#include "hub/service/desk.h"
#include "hub/service/names.h"

#define TO_HUB "=hub:"

static const CycleOptions no_options;

/* Gives the site's receipts, if it has any. Every one of its tables must be reached. */
static bool reach(Site *site, Receipt **receipts, GError **error)
{
    if (!site_connect(site, error))
        return false;
    for (guint i = 0; i < site->flows->len; i++)
        if (site_flow_at(site, i)->error)
            return error_set(error, ERROR_SYSTEM, "%s", site_flow_at(site, i)->error->message);
    return !site->has_receipts || (*receipts = receipts_read(site, false, error));
}

static bool owe_losses(Site *site, Resync *resync, bool *is_restored, GError **error)
{
    g_autofree Receipt *receipts = NULL;
    if (!site->flows->len)
        return true;
    if (!reach(site, &receipts, error))
        return false;
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        flow->progress->reread |= !flow_is_stream(flow); /* Rows that we never saw may be back, with old stamps. */
        if (flow_is_stream(flow) || (receipts && receipts[i].counter >= flow->progress->counter))
            continue;
        *is_restored = true;
        if (!flow_owe_losses(flow, receipts ? &receipts[i] : NULL, resync, error))
            return false;
    }
    return true;
}

static char *tell_losses(const Site *site, bool is_restored, const Resync *resync)
{
    const char *name = site->system->name;
    if (resync->doubts->len) {
        g_autofree char *rows = wording_count(resync->doubts->len, "row");
        return g_strdup_printf(
            "Nothing was changed: %s of %s may be new, or may be what the hub knows by other values. "
            "Run it again with --link for each pair that is one record, and then --rest new; or "
            "with --rest linked if all are.",
            rows, name);
    }
    if (!is_restored)
        return g_strdup_printf("%s has lost nothing that the hub knows of. Nothing was changed.", name);
    if (!site->has_receipts)
        return g_strdup_printf(
            "The next `navette sync` compares all of %s, and takes nothing that it lost as a change.", name);
    g_autofree char *rows = wording_count(resync->rows, "row");
    g_autofree char *edits = wording_count(resync->edits, "edit");
    g_autofree char *deletes = wording_count(resync->deletes, "delete");
    return g_strdup_printf("%s lost %s, %s and %s. The next `navette sync` puts them back.", name, rows, edits,
                           deletes);
}

static json_object *report_losses(const Site *site, bool is_restored, const Resync *resync)
{
    json_object *result = json_object_new_object();
    g_autofree char *message = tell_losses(site, is_restored, resync);
    json_put_text(result, "system", site->system->name);
    json_put_bool(result, "restored", is_restored);
    json_put_int(result, "rows", resync->rows);
    json_put_int(result, "edits", resync->edits);
    json_put_int(result, "deletes", resync->deletes);
    json_object *doubts = json_put_list(result, "doubts");
    for (guint i = 0; i < resync->doubts->len; i++) {
        const Pairing *pairing = &g_array_index(resync->doubts, Pairing, i);
        json_object *doubt = json_put_object(doubts, NULL);
        json_put_text(doubt, "entity", pairing->entity->name);
        json_put_text(doubt, "key", pairing->key.data);
        json_put_hub_id(doubt, "hub_id", pairing->id);
        json_put_text(doubt, "link",
                      arena_printf(resync->arena, "%s:%s" TO_HUB "%" PRId64, pairing->entity->name, pairing->key.data,
                                   pairing->id));
        json_put_text(doubt, "difference", pairing->difference);
    }
    json_put_text(result, "message", message);
    return result;
}

static bool read_link(const Mapping *mapping, const System *system, const char *text, Resync *resync, GError **error)
{
    const char *colon = strchr(text, ':'), *end = g_strrstr(text, TO_HUB);
    gint64 id = 0;
    if (!end || colon > end || !g_ascii_string_to_signed(end + strlen(TO_HUB), 10, 1, INT64_MAX, &id, NULL)) {
        error_set(error, ERROR_USAGE, "\"%s\" does not name a row and a record", text);
        return error_hint(error, "Write ENTITY:KEY=hub:ID, as in customer:12=hub:7.");
    }
    const Entity *entity = names_entity(mapping, arena_copy(resync->arena, text, (size_t)(colon - text)), error);
    if (!entity)
        return false;
    if (!entity_binding(entity, system))
        return error_set(error, ERROR_USAGE, "\"%s\" does not hold \"%s\"", system->name, entity->name);
    Pairing link = {entity, value_of(arena_copy(resync->arena, colon + 1, (size_t)(end - colon - 1))), id, NULL};
    g_array_append_val(resync->links, link);
    return true;
}

static bool read_answers(const Mapping *mapping, const System *system, ResyncAnswers answers, Resync *resync,
                         GError **error)
{
    for (size_t i = 0; answers.links && answers.links[i]; i++)
        if (!read_link(mapping, system, answers.links[i], resync, error))
            return false;
    resync->rest = !answers.rest ? REST_ASK : g_str_equal(answers.rest, "new") ? REST_NEW : REST_LINKED;
    return resync->rest != REST_LINKED || g_str_equal(answers.rest, "linked") ||
           error_set(error, ERROR_USAGE, "`rest` is either new or linked, not \"%s\"", answers.rest);
}

json_object *resync_system(const Mapping *mapping, const ConnectorType *const *connectors, const char *name,
                           ResyncAnswers answers, GError **error)
{
    const System *system = names_system(mapping, name, error);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(Pairing));
    g_autoptr(GArray) doubts = g_array_new(FALSE, FALSE, sizeof(Pairing));
    Resync resync = {.links = links, .doubts = doubts, .arena = arena};
    g_auto(Desk) desk = {0};
    if (!system || !read_answers(mapping, system, answers, &resync, error) || !desk_open(&desk, mapping, error))
        return NULL;
    g_autofree bool *selected = g_new0(bool, mapping->n_entities);
    mapping_select(mapping, NULL, selected);
    g_autoptr(Cycle) cycle = cycle_new(desk.ledger, connectors, NULL, &no_options, selected, desk.now_us);
    Site *site = &cycle->sites[system->index];
    bool is_restored = false;
    if (!owe_losses(site, &resync, &is_restored, error))
        return NULL;
    g_autoptr(json_object) result = report_losses(site, is_restored, &resync);
    return doubts->len ? json_object_get(result) : desk_commit(&desk, result, error);
}

static bool adopt_receipts(Site *site, bool *is_behind, GError **error)
{
    g_autofree Receipt *receipts = NULL;
    if (site->flows->len && !reach(site, &receipts, error))
        return false;
    for (guint i = 0; receipts && i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        if (!receipt_is_ahead(flow, &receipts[i]))
            continue;
        *is_behind = true;
        if (!pending_drop(flow, error))
            return false;
        flow->progress->counter = receipts[i].counter;
        flow->progress->written = receipts[i].written;
    }
    return true;
}

static bool set_relinking(Cycle *cycle, bool relink, GError **error)
{
    for (size_t i = 0; i < cycle->mapping->n_bindings; i++) {
        Flow *flow = &cycle->flows[i];
        /* While some system is yet to be read, the records made since the first call are still the new ones. */
        if (!flow->progress->relink && !store_last_id(cycle->store, flow->entity, &flow->progress->relink_id, error))
            return false;
        flow->progress->relink = relink;
        flow->progress->outlived_hub = true;
        flow->progress->reread |= relink;
    }
    return true;
}

json_object *resync_hub(const Mapping *mapping, const ConnectorType *const *connectors, GError **error)
{
    g_auto(Desk) desk = {0};
    if (!desk_open(&desk, mapping, error))
        return NULL;
    g_autofree bool *selected = g_new0(bool, mapping->n_entities);
    mapping_select(mapping, NULL, selected);
    g_autoptr(Cycle) cycle = cycle_new(desk.ledger, connectors, NULL, &no_options, selected, desk.now_us);
    bool is_behind = false, is_holding = false, is_unread = false;
    for (size_t i = 0; i < mapping->n_systems; i++)
        if (!adopt_receipts(&cycle->sites[i], &is_behind, error))
            return NULL;
    for (size_t i = 0; i < mapping->n_bindings; i++) {
        is_holding |= cycle->flows[i].progress->relink;
        is_unread |= cycle->flows[i].progress->reread;
    }
    bool releases = is_holding && !is_unread && !is_behind; /* A cycle has run since, and held some inserts back. */
    if ((releases && !relink_may_release(cycle, error)) || !set_relinking(cycle, !releases, error))
        return NULL;
    g_autoptr(json_object) result = json_object_new_object();
    json_put_text(result, "message",
                  releases ? "The next `navette sync` inserts the records that were held back."
                           : "The next `navette sync` compares every table, and links the rows made since the backup. "
                             "It holds back an insert that may double a row.");
    return desk_commit(&desk, result, error);
}
