#include "hub/flows/compare.h"

#include "hub/base/ids.h"
#include "hub/flows/reading.h"
#include "hub/flows/references.h"
#include "hub/merge/edit.h"
#include "hub/store/rules.h"

typedef struct {
    Flow *flow;
    DifferenceTaker take;
    void *data;
    GByteArray *seen;
    int64_t n_seen;
} Comparison;

static const uint32_t ignored = LINK_KEPT | LINK_OUTSIDE;

static void tell(const Comparison *comparison, Difference difference)
{
    difference.binding = comparison->flow->binding;
    comparison->take(&difference, comparison->data);
}

static void compare_fields(const Comparison *comparison, const Record *record, const Row *row)
{
    const Flow *flow = comparison->flow;
    const Link *link = &record->links[flow->binding->index];
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        const Field *field = &flow->entity->fields[i];
        Value value = row->values[i], held = record->cells[i].value;
        if (value_is_skip(value) || value_equal(field->type, value, held) ||
            (!(link->slots[i].flags & SLOT_OWED) && value_equal(field->type, value, record_shadow(record, link, i))))
            continue;
        value = reference_dangles(field, value) ? reference_key(value) : value;
        tell(comparison, (Difference){DIFFERENCE_VALUE, NULL, row->key, record->id, field, held, value, NULL});
    }
}

static void compare_row(const Comparison *comparison, const Record *record, const Row *row)
{
    const Binding *binding = comparison->flow->binding;
    uint32_t flags = record ? record->links[binding->index].flags : 0;
    Difference difference = {.key = row->key, .hub_id = record ? record->id : 0};
    if (flags & LINK_KEPT || row->state == ROW_OUTSIDE ||
        (!record && (!(binding->direction & DIRECTION_IMPORT) || flow_has_expired(comparison->flow, row))))
        return;
    if (row->state == ROW_SOFT_DELETED) {
        difference.kind = DIFFERENCE_NO_ROW;
        if (record && !record->deleted_us)
            tell(comparison, difference);
    } else if (row->fault.reason) {
        difference.kind = DIFFERENCE_UNREADABLE;
        difference.field = row->fault.field;
        difference.message = row->fault.message;
        tell(comparison, difference);
    } else if (record && !record->deleted_us) {
        compare_fields(comparison, record, row);
    } else if (!record || binding->direction & DIRECTION_EXPORT) {
        difference.kind = DIFFERENCE_NO_RECORD;
        tell(comparison, difference);
    }
}

static bool compare_rows(Flow *flow, Rows *rows, void *data, GError **error)
{
    Comparison *comparison = data;
    g_autoptr(Records) records = records_new(flow->entity);
    g_autofree Value *keys = reading_keys(rows);
    g_autofree Record **found = g_new(Record *, rows->count);
    if (!references_resolve(flow, rows, NULL, error) ||
        !store_load_keys(flow->cycle->store, records, flow->binding, keys, rows->count, found, error))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        if (found[i] && !ids_marked(comparison->seen, found[i]->id)) {
            ids_mark(comparison->seen, found[i]->id);
            comparison->n_seen++;
        }
        compare_row(comparison, found[i], &rows->rows[i]);
    }
    flow->in.read += (int64_t)rows->count;
    return true;
}

static bool lacks_row(const Comparison *comparison, const Record *record)
{
    const Binding *binding = comparison->flow->binding;
    const Link *link = &record->links[binding->index];
    if (record->deleted_us || link->flags & ignored || ids_marked(comparison->seen, record->id))
        return false;
    return !value_is_null(link->key) || link->flags & LINK_EXPORT_REJECT || record_has_work(record, binding);
}

static bool tell_missing(Records *records, void *data, GError **error)
{
    const Comparison *comparison = data;
    const Flow *flow = comparison->flow;
    const Rule *rule = flow->binding->create_rule;
    g_autoptr(GArray) ids = ids_new();
    for (guint i = 0; i < records->all->len; i++)
        if (lacks_row(comparison, records_at(records, i)))
            ids_add(ids, records_at(records, i)->id);
    g_autofree bool *holds = g_new(bool, ids->len + 1);
    if (rule && ids->len &&
        !rule_test(flow->cycle->store, flow->entity, rule, ids_at(ids, 0), ids->len, flow->cycle->started_us, holds,
                   error))
        return false;
    for (guint i = 0; i < ids->len; i++) {
        Value key = records_find(records, *ids_at(ids, i))->links[flow->binding->index].key;
        if (!rule || holds[i] || !value_is_null(key))
            tell(comparison, (Difference){.kind = DIFFERENCE_NO_ROW, .key = key, .hub_id = *ids_at(ids, i)});
    }
    return true;
}

/* Where every link has its row, only the records that are owed an insert can lack one. */
static bool find_missing(Comparison *comparison, GError **error)
{
    const Flow *flow = comparison->flow;
    Cycle *cycle = flow->cycle;
    return comparison->n_seen < flow->progress->links
               ? store_each_page(cycle->store, flow->entity, tell_missing, comparison, error)
               : ledger_each_owed(cycle->ledger, flow->binding, tell_missing, comparison, error);
}

bool flow_compare(Flow *flow, DifferenceTaker take, void *data, GError **error)
{
    g_autoptr(GByteArray) seen = g_byte_array_new();
    Comparison comparison = {flow, take, data, seen, 0};
    return reading_scan(flow, SINCE_EVER, NULL, compare_rows, &comparison, error) &&
           (flow->entity->append_only || find_missing(&comparison, error));
}
