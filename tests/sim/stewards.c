/* People at the hub, between two cycles. Whatever they ask for may be refused. */
#include "hub/service/conflicts.h"
#include "hub/service/steward.h"
#include "tests/sim/sim.h"

/* Takes both. Says whether it was done. */
static bool tell(Sim *sim, const char *command, json_object *result, GError **error)
{
    sim_trace(sim, "%s: %s", command, result ? json_get_text(result, "message") : (*error)->message);
    if (error_is(*error, ERROR_HUB))
        sim_fail(sim, "%s: %s", command, (*error)->message);
    bool is_done = result != NULL;
    json_object_put(result);
    g_clear_error(error);
    return is_done;
}

bool stewards_resolve(Sim *sim)
{
    if (!sim_has(sim, WITH_MANUAL))
        return false;
    g_autoptr(Store) store = store_open(sim->mapping, STORE_READ, NULL);
    g_autoptr(json_object) open = conflicts_list(store, &(ConflictFilter){.open = true}, (Page){0}, NULL);
    store_rollback(store);
    for (size_t i = 0; i < json_count(open); i++) {
        json_object *conflict = json_at(open, i), *side = json_get(conflict, sim_chance(sim, 0.5) ? "kept" : "lost");
        const char *keep = json_get(side, "system") ? json_get_text(side, "system") : "hub";
        GError *error = NULL;
        tell(sim, "resolve", steward_resolve(sim->mapping, json_get_int(conflict, "id"), keep, &error), &error);
    }
    return json_count(open) > 0;
}

/* A customer's row, or NULL. */
static char *any_row(Sim *sim)
{
    int system = sim_below(sim, N_SYSTEMS);
    SimRows rows;
    apps_commit(sim, system);
    world_read(sim, system, CUSTOMER, &rows);
    const SimRow *row = rows.count ? &rows.rows[sim_below(sim, rows.count)] : NULL;
    return row ? g_strdup_printf("%s:%" G_GINT64_FORMAT, system_names[system], row->key) : NULL;
}

/* The row's link and its children go to a new record and back, and every promise still holds. */
static void split_and_merge(Sim *sim)
{
    GError *error = NULL;
    g_autofree char *row = any_row(sim);
    g_autoptr(Store) store = store_open(sim->mapping, STORE_READ, NULL);
    g_autoptr(json_object) shown = row ? steward_show(store, "customer", row, SIZE_MAX, NULL) : NULL;
    store_rollback(store);
    if (!shown || json_object_get_boolean(json_get(shown, "deleted")))
        return; /* The row is not imported yet, though a deleted record may once have had its key. */
    if (strstr(json_write(json_get(shown, "history")), "\"link\""))
        return; /* A split would part the values that met when it was linked. */
    g_autofree char *record = g_strconcat("hub:", json_get_text(shown, "hub_id"), NULL);
    if (tell(sim, "split", steward_split(sim->mapping, "customer", row, &error), &error) &&
        !tell(sim, "merge", steward_merge(sim->mapping, "customer", record, row, false, &error), &error))
        sim_fail(sim, "merge: it could not undo a split");
}

static void merge_or_restore(Sim *sim)
{
    GError *error = NULL;
    g_autofree char *first = any_row(sim), *second = any_row(sim);
    g_autofree char *record = g_strdup_printf("hub:%d", 1 + sim_below(sim, sim->n_things + 1));
    if (first && second)
        tell(sim, "merge", steward_merge(sim->mapping, "customer", first, second, true, &error), &error);
    tell(sim, "restore", steward_restore(sim->mapping, table_names[sim_below(sim, N_TABLES)], record, &error), &error);
}

void stewards_act(Sim *sim)
{
    if (sim_chance(sim, 0.3))
        stewards_resolve(sim);
    if (sim_has(sim, WITH_SPLITS))
        split_and_merge(sim);
    if (sim_has(sim, WITH_MERGES) && sim_chance(sim, 0.6))
        merge_or_restore(sim);
}
