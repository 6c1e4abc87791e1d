/* Backups and restores, and the operator who does what the hub then asks. The operator can tell rows by their tags. */
#include "hub/service/resync.h"
#include "hub/service/steward.h"
#include "tests/sim/sim.h"

static void back_up_or_restore_system(Sim *sim, bool is_settled)
{
    int system = (int)(sim->seed % N_SYSTEMS);
    App *app = &sim->apps[system];
    if (!app->backup) {
        apps_commit(sim, system);
        app->backup = world_copy(sim, system_names[system]);
        sim_trace(sim, "%s is backed up", system_names[system]);
    } else if (is_settled && !app->restored_at) { /* The hub has read every write, so none is lost by right. */
        g_clear_pointer(&sim->sequencer, sequencer_free);
        world_reconnect(sim, system, app->backup);
        app->restored_at = sim->step;
        sim_trace(sim, "%s is restored", system_names[system]);
    }
}

/* Were an email on its way to another customer, a merge might give it back, and only a person could part the two. */
static bool is_any_reserved(const Sim *sim)
{
    for (int thing = 0; sim_has(sim, WITH_UNIQUE) && thing < sim->n_things; thing++)
        if (sim->things[thing].reserved_at >= sim->settled_at)
            return true;
    return false;
}

static void back_up_or_restore_hub(Sim *sim)
{
    if (!sim->hub_backup) {
        sim->hub_backup = sim->settled_at && !is_any_reserved(sim) ? world_copy(sim, "hub") : NULL;
        sim->hub_backup_settled_at = sim->settled_at;
        sim_trace(sim, "the hub is %sbacked up", sim->hub_backup ? "" : "not yet ");
    } else if (!sim->hub_restored_at) {
        g_clear_pointer(&sim->sequencer, sequencer_free);
        oracle_read_losses(sim);
        world_replace(sim, "hub", sim->hub_backup);
        sim->hub_restored_at = sim->step;
        sim->settled_at = sim->hub_backup_settled_at;
        sim_trace(sim, "the hub is restored");
    }
}

void restores_act(Sim *sim, bool is_settled)
{
    if (sim_has(sim, WITH_RESTORES) && sim_chance(sim, 0.7))
        back_up_or_restore_system(sim, is_settled);
    if (sim_has(sim, WITH_HUB_RESTORES) && sim_chance(sim, 0.6))
        back_up_or_restore_hub(sim);
}

/* Takes `result`, and gives it back if the command worked. */
static json_object *tell(Sim *sim, const char *command, json_object *result, GError **error)
{
    sim_trace(sim, "%s: %s", command, result ? json_get_text(result, "message") : (*error)->message);
    if (!result)
        sim_fail(sim, "%s: %s", command, (*error)->message);
    return result;
}

/* The record that the row in doubt belongs to, if that has no row under its key. */
static char *answer(Sim *sim, int system, json_object *doubt)
{
    const char *table = json_get_text(doubt, "entity"), *key = json_get_text(doubt, "key");
    int64_t tag = world_ask(sim, system_names[system], "SELECT tag FROM %s WHERE id = %s", table, key);
    int64_t suggested = json_get_int(doubt, "hub_id");
    bool is_derived = !g_str_equal(table, table_names[CUSTOMER]) && !g_str_equal(table, table_names[SALE]);
    int64_t id = is_derived ? suggested
                            : world_ask(sim, "hub",
                                        "SELECT hub_id FROM %s WHERE tag = %" G_GINT64_FORMAT
                                        " ORDER BY deleted_at IS NULL DESC, hub_id DESC",
                                        table, tag);
    sim_trace(sim, "in doubt: %s (%s)", json_get_text(doubt, "link"), json_get_text(doubt, "difference"));
    return id < 0 ? NULL : g_strdup_printf("%s:%s=hub:%" G_GINT64_FORMAT, table, key, id);
}

void restores_resync_system(Sim *sim, int system)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) links = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    sim->apps[system].is_resynced = true;
    for (bool is_last = false; !sim->failure;) {
        ResyncAnswers answers = {(const char *const *)links->pdata, is_last ? "new" : NULL};
        g_autoptr(json_object) result =
            tell(sim, "resync", resync_system(sim->mapping, faulty_connectors, system_names[system], answers, &error),
                 &error);
        json_object *doubts = json_get(result, "doubts");
        if (!json_count(doubts))
            return;
        guint n_links = links->len;
        for (size_t i = 0; i < json_count(doubts); i++) {
            char *link = answer(sim, system, json_at(doubts, i));
            if (link)
                g_ptr_array_add(links, link);
        }
        is_last = links->len == n_links;
    }
}

void restores_resync_hub(Sim *sim)
{
    g_autoptr(GError) error = NULL;
    json_object *result = resync_hub(sim->mapping, faulty_connectors, &error);
    if (error_is(error, ERROR_USAGE)) /* A rejected row is to be mended first. */
        sim_trace(sim, "resync --hub: %s", error->message);
    else
        json_object_put(tell(sim, "resync --hub", result, &error));
}

/* Joins two live records of one thing. False if there are none. */
static bool join_doubles(Sim *sim, const char *table)
{
#define PAIR                                                                                                           \
    "FROM %s a JOIN %s b USING (tag) WHERE a.hub_id < b.hub_id AND coalesce(a.deleted_at, b.deleted_at) IS NULL"
    g_autoptr(GError) error = NULL;
    int64_t first = world_ask(sim, "hub", "SELECT a.hub_id " PAIR " ORDER BY a.hub_id, b.hub_id", table, table);
    int64_t second = world_ask(sim, "hub", "SELECT b.hub_id " PAIR " ORDER BY a.hub_id, b.hub_id", table, table);
    if (first < 0)
        return false;
    g_autofree char *kept = g_strdup_printf("hub:%" G_GINT64_FORMAT, first);
    g_autofree char *absorbed = g_strdup_printf("hub:%" G_GINT64_FORMAT, second);
    g_autoptr(json_object) result = steward_merge(sim->mapping, table, kept, absorbed, false, &error);
    sim_trace(sim, "merge: %s", result ? json_get_text(result, "message") : error->message);
    if (!result && strstr(error->message, "a system holds both"))
        sim_fail(sim, "doubled: %s", error->message);
    return result != NULL;
}

bool restores_relink(Sim *sim)
{
    if (!sim->hub_restored_at ||
        world_ask(sim, "hub", "SELECT 1 FROM navette_reject WHERE message LIKE 'since the hub was restored%%'") < 0)
        return false;
    bool any = false;
    for (int table = 0; table < N_TABLES; table++)
        while (join_doubles(sim, table_names[table]))
            any = true;
    if (!any)
        restores_resync_hub(sim);
    return true;
}
