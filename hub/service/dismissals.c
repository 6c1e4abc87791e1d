#include "hub/service/dismissals.h"

#include "hub/base/error.h"
#include "hub/base/ids.h"
#include "hub/base/wording.h"
#include "hub/search/table.h"
#include "hub/service/desk.h"
#include "hub/service/names.h"
#include "hub/store/sql.h"

typedef struct {
    int64_t a, b; /* a < b */
} Dismissed;

static int by_ids(const void *a, const void *b)
{
    const Dismissed *first = a, *second = b;
    return first->a != second->a ? (first->a > second->a) - (first->a < second->a)
                                 : (first->b > second->b) - (first->b < second->b);
}

/* What was said of a record holds for the one that it was merged into. */
static int64_t survivor_of(GArray *absorbed, int64_t id)
{
    guint at;
    for (guint hops = 0;
         hops < absorbed->len && g_array_binary_search(absorbed, &(Absorbed){.id = id}, ids_compare, &at); hops++)
        id = g_array_index(absorbed, Absorbed, at).successor;
    return id;
}

GArray *dismissals_load(Store *store, const Entity *entity, GArray *absorbed, GError **error)
{
    bool any;
    int64_t entity_id = store_entity_id(store, entity);
    g_autoptr(Batch) rows = batch_new(2);
    if (!store_table_exists(store, "navette_distinct", &any, error) ||
        (any && !store_query_ids(store, "SELECT a, b FROM navette_distinct WHERE entity {in_rows}", &entity_id, 1, rows,
                                 error)))
        return NULL;
    GArray *dismissals = g_array_new(false, false, sizeof(Dismissed));
    for (size_t i = 0; i < rows->count; i++) {
        int64_t a = survivor_of(absorbed, value_to_int(batch_row(rows, i)[0]));
        int64_t b = survivor_of(absorbed, value_to_int(batch_row(rows, i)[1]));
        Dismissed pair = {MIN(a, b), MAX(a, b)};
        g_array_append_val(dismissals, pair);
    }
    g_array_sort(dismissals, by_ids);
    return dismissals;
}

bool dismissals_hold(GArray *dismissals, int64_t a, int64_t b)
{
    return g_array_binary_search(dismissals, &(Dismissed){MIN(a, b), MAX(a, b)}, by_ids, NULL);
}

static bool put_dismissed(Store *store, const Entity *entity, Dismissed pair, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value row[] = {value_of_int(arena, store_entity_id(store, entity)), value_of_int(arena, pair.a),
                   value_of_int(arena, pair.b)};
    return store_script(store,
                        "CREATE TABLE IF NOT EXISTS navette_distinct (entity bigint NOT NULL, a bigint NOT NULL, "
                        "b bigint NOT NULL, PRIMARY KEY (entity, a, b)) {compact}",
                        error) &&
           store_query(store, "INSERT INTO navette_distinct VALUES (?, ?, ?) ON CONFLICT DO NOTHING", row,
                       (Type[]){TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER}, 3, NULL, error);
}

json_object *dismissals_add(const Mapping *mapping, const Entity *entity, const char *first, const char *second,
                            GError **error)
{
    g_auto(Desk) desk = {0};
    if (!desk_open(&desk, mapping, error))
        return NULL;
    Store *store = desk.store;
    g_autoptr(Records) records = records_new(entity);
    const Record *a = names_record(store, records, first, error);
    const Record *b = a ? names_record(store, records, second, error) : NULL;
    if (!b)
        return NULL;
    if (a == b) {
        error_set(error, ERROR_USAGE, "%s and %s are one record in the hub", first, second);
        g_autofree char *name = wording_argument(entity->name), *row = wording_argument(second);
        error_hint(error, "To part them, run `navette split %s %s`.", name, row);
        return NULL;
    }
    if (!put_dismissed(store, entity, (Dismissed){MIN(a->id, b->id), MAX(a->id, b->id)}, error))
        return NULL;
    g_autoptr(json_object) done = json_object_new_object();
    json_put_hub_id(done, "a", a->id);
    json_put_hub_id(done, "b", b->id);
    return desk_commit(&desk, done, error);
}
