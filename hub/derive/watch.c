#include "hub/derive/watch.h"

#include "hub/derive/shelf.h"

/* The rules, as a tree of the entities that they read. */
typedef struct Route Route;
struct Route {
    const Entity *entity;
    const Field *field; /* Joins it to the route above; NULL at the root. */
    bool refers;        /* The field is its own, and it is aggregated. Otherwise the route above refers to it. */
    GSList *below;      /* Route */
    GSList *clocks;     /* const Rule: tests of one of its fields against the clock. */
};

typedef struct {
    Job *job;
    Arena *arena;
    GPtrArray *routes;
    GHashTable *changed; /* Entity to ids. */
    GHashTable *parents; /* An aggregate's reference to the ids that the changed records have there, or had. */
    GArray *gone;
} Watch;

static void route_clear(void *route)
{
    g_slist_free(((Route *)route)->below);
    g_slist_free(((Route *)route)->clocks);
}

static void watch_clear(Watch *watch)
{
    g_ptr_array_unref(watch->routes);
    g_hash_table_unref(watch->changed);
    g_hash_table_unref(watch->parents);
    arena_free(watch->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)

static Route *route_to(Watch *watch, Route *above, Route wanted)
{
    for (GSList *item = above ? above->below : NULL; item; item = item->next)
        if (((Route *)item->data)->field == wanted.field && ((Route *)item->data)->refers == wanted.refers)
            return item->data;
    Route *route = arena_array(watch->arena, Route, 1);
    *route = wanted;
    g_ptr_array_add(watch->routes, route);
    if (above)
        above->below = g_slist_prepend(above->below, route);
    if (wanted.refers && !g_hash_table_contains(watch->parents, wanted.field))
        g_hash_table_insert(watch->parents, (void *)wanted.field, ids_new());
    return route;
}

static void add_rule(Watch *watch, Route *route, const Rule *rule)
{
    for (size_t i = 0; i + 1 < rule->path.count; i++)
        route = route_to(watch, route, (Route){.entity = rule->path.fields[i]->target, .field = rule->path.fields[i]});
    const Field *via = rule->kind == RULE_SEGMENT ? &rule->entity->fields[SEGMENT_MEMBER] : rule->via;
    if (via)
        route = route_to(watch, route, (Route){.entity = rule->entity, .field = via, .refers = true});
    if (test_reads_clock(&rule->test))
        route->clocks = g_slist_prepend(route->clocks, (void *)rule);
    for (size_t i = 0; i < rule->n_children; i++)
        add_rule(watch, route, rule->children[i]);
}

static Watch watch_make(Job *job, const Entity *root, GArray *gone)
{
    Watch watch = {.job = job,
                   .arena = arena_new(),
                   .routes = g_ptr_array_new_with_free_func(route_clear),
                   .changed = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                   .parents = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                   .gone = gone};
    Route *top = route_to(&watch, NULL, (Route){.entity = root});
    g_autoptr(GPtrArray) rules = derived_rules(job->derived);
    for (guint i = 0; i < rules->len; i++)
        add_rule(&watch, top, rules->pdata[i]);
    return watch;
}

/* A record no longer says where it pointed before, so that is kept on a shelf. */
static bool note_parents(const Watch *watch, const Records *records, const Field *via, GArray *parents, GError **error)
{
    size_t count = records->all->len;
    g_autofree int64_t *now = g_new(int64_t, count);
    g_autofree int64_t *before = g_new(int64_t, count);
    for (size_t i = 0; i < count; i++) {
        const Record *record = records_at(records, i);
        now[i] = record->deleted_us ? 0 : value_to_int(record->cells[via->index].value);
    }
    Shelf shelf = {watch->job, store_field_id(watch->job->store, records->entity, via), sizeof(int64_t), true};
    if (!shelf_put_records(shelf, records, now, before, error))
        return false;
    for (size_t i = 0; i < count && !watch->job->anew; i++) {
        ids_note(parents, now[i]);
        ids_note(parents, before[i]);
    }
    return true;
}

static bool note_changes(Records *records, void *data, GError **error)
{
    const Watch *watch = data;
    const Entity *entity = records->entity;
    bool is_root = entity == ((Route *)watch->routes->pdata[0])->entity;
    GArray *changed = g_hash_table_lookup(watch->changed, entity);
    for (guint i = 0; i < records->all->len && (is_root || !watch->job->anew); i++) {
        const Record *record = records_at(records, i);
        ids_note(changed, record->id);
        if (is_root && watch->gone && record->deleted_us)
            ids_note(watch->gone, record->id);
    }
    for (size_t i = 0; i < entity->n_fields; i++) {
        GArray *parents = g_hash_table_lookup(watch->parents, &entity->fields[i]);
        if (parents && !note_parents(watch, records, &entity->fields[i], parents, error))
            return false;
    }
    return true;
}

static const Field *tested_field(const Rule *rule)
{
    return rule->kind == RULE_FIELD ? rule->path.fields[rule->path.count - 1] : rule->field;
}

/* Of the routes from `first` on. */
static bool hear(Watch *watch, guint first, GError **error)
{
    Job *job = watch->job;
    for (guint i = first; i < watch->routes->len; i++) {
        const Route *route = watch->routes->pdata[i];
        for (GSList *item = job->anew ? route->clocks : NULL; item; item = item->next)
            if (!store_index_field(job->store, route->entity, tested_field(item->data), error))
                return false;
        if (g_hash_table_contains(watch->changed, route->entity))
            continue;
        g_hash_table_insert(watch->changed, (void *)route->entity, ids_new());
        if (!job_follow(job, route->entity, HEAR_RULES, note_changes, watch, error))
            return false;
    }
    return true;
}

/* The records that either end of the test's window has passed since the last run. */
static bool add_passed(const Job *job, const Entity *entity, const Rule *rule, GArray *ids, GError **error)
{
    static const char *const comparisons[][2] = {{">=", "<"}, {">", "<="}};
    g_autoptr(Batch) found = batch_new(1);
    Value from[2], to[2];
    test_window(&rule->test, MIN(job->state.clock_us, job->now_us), found->arena, from);
    test_window(&rule->test, MAX(job->state.clock_us, job->now_us), found->arena, to);
    const char *column = store_column(job->store, entity, tested_field(rule));
    for (int end = 0; end < 2; end++) {
        g_autofree char *sql =
            g_strdup_printf("SELECT hub_id FROM %s t WHERE %s %s ? AND %s %s ?", store_table(job->store, entity),
                            column, comparisons[end][0], column, comparisons[end][1]);
        if (!store_query(job->store, sql, (Value[]){from[end], to[end]}, (Type[]){rule->test.type, rule->test.type}, 2,
                         found, error))
            return false;
    }
    ids_add_values(ids, found);
    return true;
}

/* From records of a route to those of the route above. */
static bool climb(const Job *job, const Route *above, const Route *route, const int64_t *ids, size_t count, GArray *out,
                  GError **error)
{
    if (!route->refers)
        return store_children(job->store, above->entity, route->field, ids, count, false, out, error);
    g_autoptr(Batch) found = batch_new(1);
    g_autofree char *sql =
        g_strdup_printf("SELECT t.%s FROM {rows} LEFT JOIN %s t ON t.hub_id = r.c0",
                        store_column(job->store, route->entity, route->field), store_table(job->store, route->entity));
    bool ok = store_query_ids(job->store, sql, ids, count, found, error);
    ids_add_values(out, found);
    return ok;
}

/* The route's records that are affected. Those that changed are left out if their parents are known already. */
static bool collect(const Watch *watch, const Route *route, GArray *out, GError **error)
{
    if (!route->refers)
        ids_add_all(out, g_hash_table_lookup(watch->changed, route->entity));
    if (watch->job->anew)
        return true;
    for (GSList *item = route->clocks; item; item = item->next)
        if (!add_passed(watch->job, route->entity, item->data, out, error))
            return false;
    for (GSList *item = route->below; item; item = item->next) {
        const Route *below = item->data;
        g_autoptr(GArray) ids = ids_new();
        if (!collect(watch, below, ids, error))
            return false;
        ids_sort(ids);
        for (size_t done = 0; done < ids->len; done += BATCH_MAX_ROWS)
            if (!climb(watch->job, route, below, ids_at(ids, done), MIN(ids->len - done, BATCH_MAX_ROWS), out, error))
                return false;
        if (below->refers)
            ids_add_all(out, g_hash_table_lookup(watch->parents, below->field));
    }
    return true;
}

bool watch_members(Job *job, GArray *ids, GArray *gone, GError **error)
{
    g_auto(Watch) watch = watch_make(job, job->derived->of, gone);
    return hear(&watch, 0, error) && collect(&watch, watch.routes->pdata[0], ids, error);
}

bool watch_keep(Job *job, GArray *actors, bool *others, GError **error)
{
    g_auto(Watch) watch = watch_make(job, job->entity, NULL);
    g_autoptr(GArray) rest = ids_new();
    bool ok = hear(&watch, 1, error);
    for (GSList *item = ((Route *)watch.routes->pdata[0])->below; ok && item; item = item->next) {
        const Route *route = item->data;
        ok = collect(&watch, route, route->field->index == SESSION_BY ? actors : rest, error);
    }
    *others = rest->len > 0;
    return ok;
}
