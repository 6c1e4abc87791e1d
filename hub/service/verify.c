#include "hub/service/verify.h"

#include "hub/base/clock.h"
#include "hub/flows/compare.h"
#include "hub/flows/dock.h"
#include "hub/service/names.h"
#include "hub/service/report.h"

typedef struct {
    json_object *differences;
    int64_t count, limit;
} Findings;

static void add_difference(const Difference *difference, void *data)
{
    static const char *const kinds[] = {[DIFFERENCE_VALUE] = "value",
                                        [DIFFERENCE_UNREADABLE] = "unreadable",
                                        [DIFFERENCE_NO_RECORD] = "not-in-hub",
                                        [DIFFERENCE_NO_ROW] = "not-in-system"};
    Findings *findings = data;
    if (findings->count++ >= findings->limit)
        return;
    Type type = difference->field ? difference->field->type : TYPE_TEXT;
    json_object *object = json_put_object(findings->differences, NULL);
    json_put_text(object, "entity", difference->binding->entity->name);
    json_put_text(object, "system", difference->binding->system->name);
    json_put_value(object, "key", TYPE_TEXT, difference->key);
    json_put_hub_id(object, "hub_id", difference->hub_id);
    json_put_text(object, "kind", kinds[difference->kind]);
    json_put_text(object, "field", difference->field ? difference->field->name : NULL);
    json_put_value(object, "hub_value", type, difference->hub_value);
    json_put_value(object, "system_value", type, difference->system_value);
    json_put_text(object, "message", difference->message);
}

static bool compare_site(Site *site, GError **error)
{
    for (guint i = 0; i < site->flows->len; i++) {
        Flow *flow = site_flow_at(site, i);
        GError *fault = NULL;
        if (!flow_is_up(flow) || flow_is_stream(flow))
            continue;
        if (!site_begin(site, BEGIN_SNAPSHOT, error))
            return false;
        if (!flow_compare(flow, add_difference, site->cycle->options->data, &fault))
            flow_fail(flow, fault);
        site_rollback(site);
    }
    return true;
}

static void sum_up(const Cycle *cycle, const Findings *findings, json_object *result)
{
    json_object *failures = json_put_list(result, "failures");
    json_object *skipped = json_put_list(result, "paused");
    int64_t rows = 0;
    for (size_t s = 0; s < cycle->mapping->n_systems; s++) {
        const Site *site = &cycle->sites[s];
        if (site->error)
            report_put_failure(failures, site->system, NULL, site->error->message);
        if (site->system->paused)
            json_put_text(skipped, NULL, site->system->name);
        for (guint i = 0; i < site->flows->len; i++) {
            const Flow *flow = site_flow_at(site, i);
            rows += flow->in.read;
            if (flow->error)
                report_put_failure(failures, site->system, flow->entity, flow->error->message);
        }
    }
    json_put_bool(result, "ok", !findings->count && !json_count(failures));
    json_put_int(result, "rows", rows);
    json_put_int(result, "count", findings->count);
}

static bool select_named(const Mapping *mapping, char **only, bool *selected, GError **error)
{
    if (!only)
        mapping_select(mapping, NULL, selected);
    for (; only && *only; only++) {
        const Entity *entities[] = {names_entity(mapping, *only, error), NULL};
        if (!entities[0])
            return false;
        mapping_select(mapping, entities, selected);
    }
    return true;
}

json_object *verify_systems(const Mapping *mapping, const ConnectorType *const *connectors, char **only, int64_t limit,
                            GError **error)
{
    g_autofree bool *selected = g_new0(bool, mapping->n_entities);
    g_autoptr(Store) store =
        select_named(mapping, only, selected, error) ? store_open(mapping, STORE_READ, error) : NULL;
    g_autoptr(Ledger) ledger = store ? ledger_open(store, mapping, error) : NULL;
    if (!ledger)
        return NULL;
    g_autoptr(json_object) result = json_object_new_object();
    Findings findings = {json_put_list(result, "differences"), 0, limit ? limit : INT64_MAX};
    CycleOptions options = {.only_looks = true, .data = &findings};
    g_autoptr(Cycle) cycle = cycle_new(ledger, connectors, NULL, &options, selected, clock_now_us());
    cycle_each_site(cycle, site_connect);
    cycle_each_site(cycle, compare_site);
    sum_up(cycle, &findings, result);
    return cycle_is_sound(cycle, error) ? g_steal_pointer(&result) : NULL;
}
