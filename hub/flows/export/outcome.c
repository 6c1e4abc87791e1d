#include "hub/flows/export/outcome.h"

#include "hub/base/ids.h"
#include "hub/flows/references.h"
#include "hub/merge/edit.h"
#include "hub/model/key.h"

Outcome outcome_make(Arena *arena, const Entity *entity, int64_t id, Operation operation)
{
    size_t count = entity->n_fields;
    if (operation == OPERATION_DELETE)
        return (Outcome){.id = id, .operation = operation};
    Value *values = arena_array(arena, Value, 3 * count);
    for (size_t i = 0; i < 3 * count; i++)
        values[i] = VALUE_SKIP;
    return (Outcome){
        .id = id, .operation = operation, .sent = values, .shadow = values + count, .answer = values + 2 * count};
}

static void settle_delete(const Merge *merge, Records *records, Record *record, const Outcome *outcome)
{
    if (value_is_null(outcome->key)) {
        record_unlink(records, record, merge->binding, merge->counter);
        return;
    }
    record_clear_reject(records, record, merge->binding, DIRECTION_EXPORT);
    record_soft_unlink(records, record, merge->binding);
    record->links[merge->binding->index].flags &= ~LINK_UNSURE;
}

static void settle_answers(const Merge *merge, Records *records, Record *record, const Outcome *outcome)
{
    bool any = false, is_unknown = false;
    for (size_t i = 0; i < records->entity->n_fields; i++) {
        any |= !value_is_skip(outcome->answer[i]);
        is_unknown |= reference_dangles(&records->entity->fields[i], outcome->answer[i]);
    }
    Row row = {.key = outcome->key, .state = ROW_LIVE, .stamp_us = outcome->stamp_us, .values = outcome->answer};
    if (is_unknown)
        record_remind(records, record, merge->binding);
    else if (any)
        merge_answer(merge, records, record, &row);
}

static void settle_fields(const Merge *merge, Records *records, Record *record, const Outcome *outcome)
{
    Link *link = &record->links[merge->binding->index];
    for (size_t i = 0; i < records->entity->n_fields; i++) {
        const Field *field = &records->entity->fields[i];
        Slot *slot = &link->slots[i];
        if (!value_is_skip(outcome->shadow[i])) {
            record_set_shadow(records, record, link, field, outcome->shadow[i]);
            slot->counter = outcome->operation == OPERATION_UPDATE ? merge->counter : 0;
        }
        if (!value_is_skip(outcome->sent[i])) {
            bool owed = !value_equal(field->type, outcome->sent[i], record->cells[i].value);
            slot->flags = owed ? slot->flags | SLOT_OWED : slot->flags & ~SLOT_OWED;
        }
    }
    link->flags &= ~(LINK_SOFT_DELETED | LINK_RESTORED | LINK_UNSURE | (outcome->refreshes ? LINK_STALE : 0));
    record->dirty = true;
    settle_answers(merge, records, record, outcome);
}

static void settle_upsert(const Merge *merge, Records *records, Record *record, const Outcome *outcome)
{
    Link *link = &record->links[merge->binding->index];
    if (outcome->operation == OPERATION_INSERT) {
        merge_link(merge, records, record, outcome->key);
        link->epoch = merge->epoch;
        link->since_us = outcome->linked_us;
    } else if (value_is_null(link->key)) {
        return;
    } else if (value_is_null(outcome->key)) {
        record_remind(records, record, merge->binding);
        return;
    } else if (!value_same_bytes(link->key, outcome->key)) {
        record_rekey(records, record, merge->binding, outcome->key);
    }
    record_clear_reject(records, record, merge->binding, DIRECTION_EXPORT);
    settle_fields(merge, records, record, outcome);
}

/* A reference that was written in the same batch names the key's new row, so the right one is still owed. */
static void follow_heirs(Records *records, const Outcome *outcome, GHashTable *heirs)
{
    for (size_t i = 0; outcome->sent && i < records->entity->n_fields; i++) {
        const Field *field = &records->entity->fields[i];
        if (field->type != TYPE_REF || field->target != records->entity)
            continue;
        const Record *heir = g_hash_table_lookup(heirs, ID_KEY(value_to_int(outcome->sent[i])));
        if (heir && value_same_bytes(outcome->sent[i], outcome->shadow[i]))
            outcome->sent[i] = outcome->shadow[i] = value_of_int(records->arena, heir->id);
    }
}

bool outcomes_find_keys_free(Flow *flow, Outcome *outcomes, size_t count, bool *are_free, GError **error)
{
    g_autofree Value *keys = g_new(Value, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = outcomes[i].key;
    if (!store_keys_are_free(flow->cycle->store, flow->binding, keys, count, are_free, error))
        return false;
    for (size_t i = 0; i < count; i++)
        outcomes[i].has_free_key = *are_free;
    return true;
}

/* A key that we were given while it was still linked shows that the older record's row is gone. */
static bool free_keys(Flow *flow, Records *records, const Outcome *outcomes, Record *const *found, size_t count,
                      GError **error)
{
    const Binding *binding = flow->binding;
    g_autofree Value *keys = g_new0(Value, count);
    g_autofree Record **holders = g_new(Record *, count);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (found[i] && !outcomes[i].has_free_key &&
            !value_same_bytes(found[i]->links[binding->index].key, outcomes[i].key))
            keys[i] = outcomes[i].key;
        any |= !value_is_null(keys[i]);
    }
    if (!any || !flow->progress->links)
        return true;
    if (!store_load_keys(flow->cycle->store, records, binding, keys, count, holders, error))
        return false;
    g_autoptr(GHashTable) heirs = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        if (!holders[i] || !value_same_bytes(holders[i]->links[binding->index].key, keys[i]))
            continue;
        record_void(records, holders[i], binding);
        g_hash_table_insert(heirs, ID_KEY(holders[i]->id), found[i]);
    }
    for (size_t i = 0; i < count && g_hash_table_size(heirs); i++)
        follow_heirs(records, &outcomes[i], heirs);
    return true;
}

bool outcomes_settle(Flow *flow, Records *records, const Outcome *outcomes, size_t count, int64_t epoch, GError **error)
{
    g_autofree int64_t *ids = g_new(int64_t, count);
    g_autofree Record **found = g_new(Record *, count);
    Merge merge = flow_merge(flow);
    merge.epoch = (uint32_t)epoch;
    bool has_all = true;
    for (size_t i = 0; i < count; i++) {
        ids[i] = outcomes[i].id;
        found[i] = records_find(records, ids[i]);
        has_all &= found[i] != NULL;
    }
    if ((!has_all && !store_load_ids(flow->cycle->store, records, ids, count, found, error)) ||
        !free_keys(flow, records, outcomes, found, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (found[i])
            (outcomes[i].operation == OPERATION_DELETE ? settle_delete : settle_upsert)(&merge, records, found[i],
                                                                                        &outcomes[i]);
    for (guint i = 0; i < records->all->len; i++) {
        Record *record = records_at(records, i);
        if (record->dirty && key_is_void(record->links[flow->binding->index].key))
            record_remind(records, record, flow->binding);
    }
    return true;
}
