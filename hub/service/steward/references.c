/* Pointing a record's children at another record.
 *
 * A shadow holds a reference as a hub id. When a parent's row passes to another record, the same foreign key reads as
 * another id, so the shadows have to follow or the next import would take that for an edit. */
#include "hub/service/steward/internal.h"

typedef struct {
    const Move *move;
    const Field *field;
    int64_t now_us, count;
} Moving;

static void follow_rows(const Moving *moving, Records *records, Record *record)
{
    const Field *field = moving->field;
    for (size_t i = 0; moving->move->moved && i < records->entity->n_bindings; i++) {
        const Binding *binding = &records->entity->bindings[i];
        Link *link = &record->links[i];
        if (!moving->move->moved[binding->system->index] || value_is_null(link->key) ||
            !binding->sources[field->index].column ||
            value_to_int(record_shadow(record, link, field->index)) != moving->move->from)
            continue;
        record_set_shadow(records, record, link, field, value_of_int(records->arena, moving->move->to));
        Slot *slot = &link->slots[field->index];
        bool owed = slot->flags & SLOT_SHADOW || link->flags & LINK_RESTORED;
        slot->flags = owed ? slot->flags | SLOT_OWED : slot->flags & ~SLOT_OWED;
    }
}

static bool move_batch(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    Moving *moving = data;
    const Move *move = moving->move;
    for (guint i = 0; i < records->all->len; i++) {
        Record *record = records_at(records, i);
        Cell *cell = &record->cells[moving->field->index];
        if (record->flags & RECORD_FORGOTTEN)
            continue;
        if (value_to_int(cell->value) == move->from && (!move->only || cell->origin.system == move->only)) {
            Origin origin = cell->origin;
            record_set(records, record, moving->field, move->to ? value_of_int(records->arena, move->to) : VALUE_NULL,
                       (Origin){NULL, moving->now_us}, NULL, moving->now_us);
            cell->origin = origin; /* It is still that system's word, and a split gives it back. */
            moving->count += !record->deleted_us;
        }
        follow_rows(moving, records, record);
    }
    return true;
}

typedef struct {
    const Moving *moving;
    const Binding *binding;
    GArray *ids;
} Lagging;

/* Records that refer to something else by now, while a system has yet to hear of that. */
static bool list_lagging(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    const Lagging *lagging = data;
    size_t field = lagging->moving->field->index;
    int64_t from = lagging->moving->move->from;
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        if (value_to_int(record->cells[field].value) != from &&
            value_to_int(record_shadow(record, &record->links[lagging->binding->index], field)) == from)
            ids_add(lagging->ids, record->id);
    }
    return true;
}

static bool move_referrer(Desk *desk, const Entity *entity, Moving *moving, GError **error)
{
    const Move *move = moving->move;
    g_autoptr(GArray) ids = ids_new();
    if (!store_children(desk->store, entity, moving->field, &move->from, 1, false, ids, error) ||
        !store_children(desk->store, entity, moving->field, &move->from, 1, true, ids, error))
        return false;
    for (const Binding *binding = entity->bindings; move->moved && binding < entity->bindings + entity->n_bindings;
         binding++)
        if (move->moved[binding->system->index] &&
            !ledger_each_owed(desk->ledger, binding, list_lagging, &(Lagging){moving, binding, ids}, error))
            return false;
    return ledger_edit_ids(desk->ledger, entity, ids, move_batch, moving, error);
}

bool references_move(Desk *desk, const Entity *entity, const Move *move, int64_t *count, GError **error)
{
    g_autoptr(GArray) referrers = family_referrers(ledger_mapping(desk->ledger), entity);
    for (guint i = 0; i < referrers->len; i++) {
        Referrer referrer = g_array_index(referrers, Referrer, i);
        Moving moving = {move, referrer.field, desk->now_us, 0};
        if (!move_referrer(desk, referrer.entity, &moving, error))
            return false;
        *count += moving.count;
    }
    return true;
}
