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

/* Hearing of one entity. */
typedef struct {
    const Watch *watch;
    const Entity *entity;
    bool is_root;
    GPtrArray *vias; /* const Field: its references that aggregates go by. */
    size_t most;     /* In a batch. */
    int64_t *now;    /* `most` for each of `vias`: where each record of the batch points. */
} Ear;

static void see_change(const Record *record, size_t index, void *data)
{
    const Ear *ear = data;
    if (ear->is_root && ear->watch->gone && record->deleted_us)
        ids_note(ear->watch->gone, record->id);
    for (guint v = 0; v < ear->vias->len; v++) {
        const Field *via = ear->vias->pdata[v];
        ear->now[(v * ear->most) + index] = record->deleted_us ? 0 : value_to_int(record->cells[via->index].value);
    }
}

/* A record no longer says where it pointed before, so that is kept on a shelf. */
static bool note_changes(const int64_t *ids, size_t count, void *data, GError **error)
{
    const Ear *ear = data;
    const Job *job = ear->watch->job;
    if (ear->is_root || !job->anew)
        g_array_append_vals(g_hash_table_lookup(ear->watch->changed, ear->entity), ids, count);
    g_autofree int64_t *before = g_new(int64_t, count);
    for (guint v = 0; v < ear->vias->len; v++) {
        const int64_t *now = ear->now + (v * ear->most);
        Shelf shelf = {job, store_field_id(job->store, ear->entity, ear->vias->pdata[v]), sizeof(int64_t), true};
        if (!shelf_put(shelf, ids, count, now, before, error))
            return false;
        GArray *parents = g_hash_table_lookup(ear->watch->parents, ear->vias->pdata[v]);
        for (size_t i = 0; i < count && !job->anew; i++) {
            ids_note(parents, now[i]);
            ids_note(parents, before[i]);
        }
    }
    return true;
}

static bool hear_entity(const Watch *watch, const Entity *entity, GError **error)
{
    g_autoptr(GPtrArray) vias = g_ptr_array_new();
    for (size_t i = 0; i < entity->n_fields; i++)
        if (g_hash_table_contains(watch->parents, &entity->fields[i]))
            g_ptr_array_add(vias, (void *)&entity->fields[i]);
    size_t most = records_batch_size(entity);
    g_autofree int64_t *now = g_new(int64_t, most * vias->len);
    Ear ear = {watch, entity, entity == ((Route *)watch->routes->pdata[0])->entity, vias, most, now};
    g_hash_table_insert(watch->changed, (void *)entity, ids_new());
    return job_follow(watch->job, entity, HEAR_RULES, (Listener){see_change, note_changes, &ear}, error);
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
        if (!g_hash_table_contains(watch->changed, route->entity) && !hear_entity(watch, route->entity, error))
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
