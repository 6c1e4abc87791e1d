#include "hub/flows/references.h"

#include "hub/base/ids.h"
#include "hub/ledger/family.h"

Value reference_dangling(Arena *arena, Value key)
{
    char *text = arena_text(arena, key.size + 1);
    text[0] = '?';
    memcpy(text + 1, key.data, key.size);
    return (Value){text, key.size + 1};
}

Flow *reference_parent(const Flow *flow, const Field *field)
{
    bool is_mapped = field->type == TYPE_REF && flow->binding->sources[field->index].column;
    return is_mapped && !binding_publishes(flow->binding) ? site_flow(flow->site, field->target) : NULL;
}

bool reference_leads_back(const Mapping *mapping, const Entity *entity, const Field *field)
{
    if (field->type != TYPE_REF)
        return false;
    g_autofree bool *seen = g_new0(bool, mapping->n_entities);
    g_autofree const Entity **reached = g_new(const Entity *, mapping->n_entities);
    size_t count = 1;
    reached[0] = field->target;
    seen[field->target->index] = true;
    for (size_t at = 0; at < count && !seen[entity->index]; at++) {
        for (size_t i = 0; i < reached[at]->n_fields; i++) {
            const Field *next = &reached[at]->fields[i];
            if (next->type == TYPE_REF && !seen[next->target->index]) {
                seen[next->target->index] = true;
                reached[count++] = next->target;
            }
        }
    }
    return seen[entity->index];
}

static bool resolve_field(const Flow *flow, const Field *field, Rows *rows, bool again, GArray **deleted,
                          GError **error)
{
    g_autofree Value **places = g_new(Value *, rows->count);
    g_autofree Value *keys = g_new(Value, rows->count);
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        Value *place = rows->rows[i].state == ROW_LIVE ? &rows->rows[i].values[field->index] : NULL;
        if (!place || value_is_null(*place) || (again && !reference_dangles(field, *place)))
            continue;
        places[count] = place;
        keys[count++] = again ? reference_key(*place) : *place;
    }
    g_autofree int64_t *ids = g_new(int64_t, count);
    g_autofree bool *is_deleted = g_new(bool, count);
    const Binding *parent = reference_parent(flow, field)->binding;
    if (count && !store_ids_of_keys(flow->cycle->store, parent, keys, count, ids, is_deleted, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        *places[i] = ids[i] ? value_of_int(rows->arena, ids[i]) : reference_dangling(rows->arena, keys[i]);
        if (ids[i] && is_deleted[i] && deleted)
            ids_add(deleted[field->index], ids[i]);
    }
    return true;
}

static bool resolve(const Flow *flow, Rows *rows, bool again, GArray **deleted, GError **error)
{
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        const Field *field = &flow->entity->fields[i];
        if (reference_parent(flow, field) && !resolve_field(flow, field, rows, again, deleted, error))
            return false;
    }
    return true;
}

bool references_resolve(const Flow *flow, Rows *rows, GArray **deleted, GError **error)
{
    return resolve(flow, rows, false, deleted, error);
}

bool references_resolve_again(const Flow *flow, Rows *rows, GArray **deleted, GError **error)
{
    return resolve(flow, rows, true, deleted, error);
}

const Field *references_unknown(const Flow *flow, const Record *record, const Row *row)
{
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        const Field *field = &flow->entity->fields[i];
        if (!reference_dangles(field, row->values[i]) || !binding_is_source(flow->binding, field))
            continue;
        if (!record ||
            !value_same_bytes(row->values[i], record_shadow(record, &record->links[flow->binding->index], i)))
            return field;
    }
    return NULL;
}

bool references_to(const Flow *child, const Field *field, const GArray *parents, GArray *children, GError **error)
{
    return family_children(child->cycle->ledger, (Referrer){child->entity, field}, parents, false, children, error);
}

GArray **references_new_lists(const Entity *entity)
{
    GArray **lists = g_new(GArray *, entity->n_fields);
    for (size_t i = 0; i < entity->n_fields; i++)
        lists[i] = ids_new();
    return lists;
}

void references_free_lists(const Entity *entity, GArray **deleted)
{
    for (size_t i = 0; i < entity->n_fields; i++)
        g_array_unref(deleted[i]);
    g_free(deleted);
}

bool references_keep_parents(const Flow *flow, GArray **deleted, GError **error)
{
    const Cycle *cycle = flow->cycle;
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        ids_sort(deleted[i]);
        if (deleted[i]->len &&
            !family_keep_parents(cycle->ledger, flow->entity->fields[i].target, deleted[i], cycle->started_us, error))
            return false;
    }
    return true;
}

GPtrArray *flow_absent_children(const Flow *flow)
{
    GPtrArray *absent = g_ptr_array_new();
    g_autoptr(GArray) referrers = family_referrers(flow->cycle->mapping, flow->entity);
    for (guint i = 0; i < referrers->len; i++) {
        Referrer referrer = g_array_index(referrers, Referrer, i);
        Flow *child = site_flow(flow->site, referrer.entity);
        if (child && reference_parent(child, referrer.field) &&
            (!flow->cycle->selected[child->entity->index] || child->error))
            g_ptr_array_add(absent, child);
    }
    return absent;
}
