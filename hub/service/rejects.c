#include "hub/service/rejects.h"

#include <inttypes.h>

#include "hub/base/error.h"
#include "hub/base/ids.h"
#include "hub/base/wording.h"
#include "hub/service/desk.h"
#include "hub/service/names.h"
#include "hub/service/remedy.h"
#include "hub/store/sql.h"

/* The first four are also the columns of a cause. */
#define CAUSE_COLUMNS "state, binding, direction, reason"
#define REJECT_COLUMNS CAUSE_COLUMNS ", id, key, hub_id, field, message, since_us"
enum { STATE, BINDING, DIRECTION, REASON, ID, KEY, HUB_ID, FIELD, MESSAGE, SINCE, REJECT_WIDTH, TOTAL = ID };

static bool check_reason(const char *reason, GError **error)
{
    if (!reason || reason_named(reason) != REASON_NONE)
        return true;
    g_autoptr(GString) names = g_string_new(NULL);
    for (Reason known = REASON_NONE + 1; known < REASON_COUNT; known++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", reason_name(known));
    error_set(error, ERROR_USAGE, "there is no reason \"%s\"", reason);
    return error_hint(error, "The reasons are %s.", names->str);
}

/* The filter in SQL, made of our own words and numbers only. It leaves out bindings that the mapping has lost. */
static char *condition_of(Store *store, const RejectFilter *filter, GError **error)
{
    const Mapping *mapping = store_mapping(store);
    const Entity *entity = filter->entity ? names_entity(mapping, filter->entity, error) : NULL;
    if (filter->entity && !entity)
        return NULL;
    const System *system = filter->system ? names_system(mapping, filter->system, error) : NULL;
    if ((filter->system && !system) || !check_reason(filter->reason, error))
        return NULL;

    GString *sql = g_string_new(filter->all ? "state <> 'provisional'" : "state = 'open'");
    if (filter->reason)
        g_string_append_printf(sql, " AND reason = '%s'", reason_name(reason_named(filter->reason)));
    if (filter->direction)
        g_string_append_printf(sql, " AND direction || '' = '%s'", direction_name(filter->direction));
    g_string_append(sql, " AND binding IN (0");
    for (size_t i = 0; i < mapping->n_entities; i++)
        for (size_t j = 0; j < mapping->entities[i]->n_bindings; j++) {
            const Binding *binding = &mapping->entities[i]->bindings[j];
            if ((!entity || binding->entity == entity) && (!system || binding->system == system))
                g_string_append_printf(sql, ", %" PRId64, store_binding_id(store, binding));
        }
    return g_string_free(g_string_append_c(sql, ')'), FALSE);
}

/* `among` is empty, or a further term on the ids. */
static bool read_page(Store *store, const char *condition, const char *among, Page page, Batch *out, GError **error)
{
    g_autofree char *sql = g_strdup_printf("SELECT " REJECT_COLUMNS " FROM navette_reject WHERE id > %" PRId64
                                           " AND " PAGE_FILTER("%s") "%s ORDER BY id LIMIT %" PRId64,
                                           page.after, condition, among, page_limit(page));
    batch_clear(out);
    return store_query(store, sql, NULL, NULL, 0, out, error);
}

static Direction direction_of(const Value *row)
{
    return g_str_equal(row[DIRECTION].data, "import") ? DIRECTION_IMPORT : DIRECTION_EXPORT;
}

static const Binding *put_cause(json_object *object, Store *store, const Value *row)
{
    const Binding *binding = store_binding_of(store, value_to_int(row[BINDING]));
    json_put_text(object, "entity", binding->entity->name);
    json_put_text(object, "system", binding->system->name);
    json_put_text(object, "direction", row[DIRECTION].data);
    json_put_text(object, "reason", row[REASON].data);
    json_put_bool(object, "dismissed", g_str_equal(row[STATE].data, "dismissed"));
    return binding;
}

static json_object *list_of(Store *store, Batch *rows)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        json_object *reject = json_put_object(list, NULL);
        json_put_int(reject, "id", value_to_int(row[ID]));
        const Binding *binding = put_cause(reject, store, row);
        Value key = value_is_null(row[KEY]) ? VALUE_NULL : store_key_decode(rows->arena, row[KEY]);
        json_put_value(reject, "key", TYPE_TEXT, key);
        json_put_hub_id(reject, "hub_id", value_to_int(row[HUB_ID]));
        json_put_text(reject, "row",
                      key.data ? arena_printf(rows->arena, "%s:%s", binding->system->name, key.data)
                               : arena_printf(rows->arena, "hub:%" PRId64, value_to_int(row[HUB_ID])));
        json_put_text(reject, "field", row[FIELD].data ? store_owner_name(store, value_to_int(row[FIELD])) : NULL);
        json_put_text(reject, "message", row[MESSAGE].data);
        json_put_time(reject, "since", value_to_int(row[SINCE]));
    }
    return list;
}

json_object *rejects_list(Store *store, const RejectFilter *filter, Page page, GError **error)
{
    g_autofree char *condition = condition_of(store, filter, error);
    g_autoptr(Batch) rows = batch_new(REJECT_WIDTH);
    return condition && read_page(store, condition, "", page, rows, error) ? list_of(store, rows) : NULL;
}

static bool describe_cause(Store *store, const Value *row, size_t n_examples, json_object *cause, GError **error)
{
    static const Type types[] = {TYPE_TEXT, TYPE_INTEGER, TYPE_TEXT, TYPE_TEXT};
    g_autofree char *sql =
        g_strdup_printf("SELECT " REJECT_COLUMNS " FROM navette_reject WHERE state = ? AND binding = ?"
                        " AND direction = ? AND reason = ? ORDER BY id LIMIT %zu",
                        n_examples);
    g_autoptr(Batch) examples = batch_new(REJECT_WIDTH);
    if (!store_query(store, sql, row, types, G_N_ELEMENTS(types), examples, error))
        return false;

    const Binding *binding = put_cause(cause, store, row);
    g_autofree char *count = wording_count(value_to_int(row[TOTAL]), "row");
    g_autofree char *title =
        g_strdup_printf("%s: %s of %s %s %s", row[REASON].data, count, binding->entity->name,
                        direction_of(row) == DIRECTION_IMPORT ? "from" : "to", binding->system->name);
    g_autofree char *remedy = remedy_of(reason_named(row[REASON].data), binding, direction_of(row));
    json_put_text(cause, "title", title);
    json_put_int(cause, "count", value_to_int(row[TOTAL]));
    json_put_time(cause, "since", examples->count ? value_to_int(batch_row(examples, 0)[SINCE]) : 0);
    json_put_text(cause, "remedy", remedy);
    json_put(cause, "examples", list_of(store, examples));
    return true;
}

json_object *rejects_causes(Store *store, const RejectFilter *filter, size_t n_examples, GError **error)
{
    g_autofree char *condition = condition_of(store, filter, error);
    if (!condition)
        return NULL;
    /* Rows that only wait come after their causes. */
    g_autofree char *sql =
        g_strdup_printf("SELECT " CAUSE_COLUMNS ", total FROM navette_reject_count WHERE total > 0 AND "
                        "%s ORDER BY state DESC, reason = 'waiting', total DESC, binding, reason",
                        condition);
    g_autoptr(Batch) rows = batch_new(TOTAL + 1);
    if (!store_query(store, sql, NULL, NULL, 0, rows, error))
        return NULL;
    g_autoptr(json_object) causes = json_object_new_array();
    for (size_t i = 0; i < rows->count; i++)
        if (!describe_cause(store, batch_row(rows, i), n_examples, json_put_object(causes, NULL), error))
            return NULL;
    return g_steal_pointer(&causes);
}

static bool set_aside(Records *records, void *binding, GError **error G_GNUC_UNUSED)
{
    for (size_t i = 0; i < records->all->len; i++) {
        records_at(records, i)->links[((const Binding *)binding)->index].flags |= LINK_SET_ASIDE;
        records_at(records, i)->dirty = true;
    }
    return true;
}

/* Stops the export of the records that `rows` refuse in this binding, until they change. */
static bool set_links_aside(Ledger *ledger, const Binding *binding, const Batch *rows, GError **error)
{
    Store *store = ledger_store(ledger);
    g_autoptr(GArray) ids = ids_new();
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        if (value_to_int(row[BINDING]) == store_binding_id(store, binding) && direction_of(row) == DIRECTION_EXPORT)
            ids_add(ids, value_to_int(row[HUB_ID]));
    }
    return ledger_edit_ids(ledger, binding->entity, ids, set_aside, (Binding *)binding, error);
}

static bool dismiss_rows(Ledger *ledger, const Batch *rows, int64_t *dismissed, GError **error)
{
    const Mapping *mapping = ledger_mapping(ledger);
    for (size_t i = 0; i < mapping->n_entities; i++)
        for (size_t j = 0; j < mapping->entities[i]->n_bindings; j++)
            if (!set_links_aside(ledger, &mapping->entities[i]->bindings[j], rows, error))
                return false;
    g_autofree int64_t *ids = g_new(int64_t, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        ids[i] = value_to_int(batch_row(rows, i)[ID]);
    return store_rejects_dismiss(ledger_store(ledger), ids, rows->count, dismissed, error);
}

static bool check_ids(Store *store, const int64_t *ids, size_t n_ids, GError **error)
{
    g_autoptr(Batch) unknown = batch_new(1);
    if (n_ids && !store_query_ids(store,
                                  "SELECT r.c0 FROM {rows} WHERE NOT EXISTS (SELECT 1 FROM navette_reject j "
                                  "WHERE j.id = r.c0 AND j.state <> 'provisional')",
                                  ids, n_ids, unknown, error))
        return false;
    if (!unknown->count)
        return true;
    error_set(error, ERROR_NOT_FOUND, "there is no reject %s; nothing was dismissed", batch_row(unknown, 0)->data);
    return error_hint(error, "It may have healed since. `navette rejects` lists the open ones.");
}

static bool dismiss_all(Ledger *ledger, const RejectFilter *filter, const int64_t *ids, size_t n_ids,
                        int64_t *dismissed, GError **error)
{
    Store *store = ledger_store(ledger);
    g_autofree char *condition = condition_of(store, filter, error);
    if (!condition || !check_ids(store, ids, n_ids, error))
        return false;
    g_autoptr(GString) among = g_string_new(NULL);
    for (size_t i = 0; i < n_ids; i++)
        g_string_append_printf(among, "%s%" PRId64 "%s", i ? ", " : " AND id IN (", ids[i], i + 1 < n_ids ? "" : ")");

    g_autoptr(Batch) rows = batch_new(REJECT_WIDTH);
    for (Page page = {.limit = PAGE_MOST};; page.after = value_to_int(batch_row(rows, rows->count - 1)[ID])) {
        if (!read_page(store, condition, among->str, page, rows, error))
            return false;
        if (!rows->count)
            return true;
        if (!dismiss_rows(ledger, rows, dismissed, error))
            return false;
    }
}

json_object *rejects_dismiss(const Mapping *mapping, const RejectFilter *filter, const int64_t *ids, size_t n_ids,
                             GError **error)
{
    g_auto(Desk) desk = {0};
    int64_t dismissed = 0;
    if (!desk_open(&desk, mapping, error) || !dismiss_all(desk.ledger, filter, ids, n_ids, &dismissed, error) ||
        !ledger_commit(desk.ledger, true, error))
        return NULL;
    json_object *result = json_object_new_object();
    json_put_int(result, "dismissed", dismissed);
    return result;
}
