#include "hub/merge/edit.h"

#include "hub/model/derived.h"
#include "hub/model/key.h"

static const uint32_t import_flags = LINK_IMPORT_REJECT | LINK_HELD | LINK_DISPUTED;
static const uint32_t export_flags = LINK_EXPORT_REJECT | LINK_PING_PONG;

static void touch(const Entity *entity, Record *record, int64_t now_us)
{
    record->modified_us = now_us;
    record->dirty = true;
    for (size_t i = 0; i < entity->n_bindings; i++)
        record->links[i].flags &= ~LINK_SET_ASIDE;
}

static void note(Records *records, const Record *record, Event event)
{
    event.hub_id = record->id;
    if (!record->is_new && !(record->flags & RECORD_INCOMPLETE) && !records->entity->derived)
        g_array_append_val(records->events, event);
}

static bool binding_shows(const Binding *binding, const Field *field)
{
    return binding->sources[field->index].column || binding->n_computed;
}

void record_set(Records *records, Record *record, const Field *field, Value value, Origin origin, const Binding *from,
                int64_t now_us)
{
    const Entity *entity = records->entity;
    Cell *cell = &record->cells[field->index];
    if (value_equal(field->type, cell->value, value)) {
        if (!cell->given) {
            cell->given = record->dirty = true;
            cell->origin = origin;
        }
        return;
    }
    for (size_t i = 0; i < entity->n_bindings; i++) {
        /* A debt to a system that lacks the field serves only to beat its delete, which no derived value does. */
        if (value_is_null(record->links[i].key) || (field->derived && !binding_shows(&entity->bindings[i], field)))
            continue;
        Slot *slot = &record->links[i].slots[field->index];
        slot->flags &= ~SLOT_REKEYED;
        if (!(slot->flags & SLOT_SHADOW) && entity->bindings[i].sources[field->index].column) {
            slot->shadow = cell->value;
            slot->flags |= SLOT_SHADOW;
        }
        if (&entity->bindings[i] != from)
            slot->flags |= SLOT_OWED;
        else if (!record->is_new && !(record->flags & RECORD_INCOMPLETE) && binding_quotes(from, field))
            record->links[i].flags |= LINK_STALE;
    }
    value = value_copy(records->arena, value);
    if (!field->derived)
        note(records, record, (Event){0, now_us, EVENT_CHANGE, origin.system, field, cell->value, value});
    cell->value = value;
    cell->origin = origin;
    cell->given = true;
    touch(entity, record, now_us);
}

void record_restate(Records *records, Record *record, const Field *field, Value value)
{
    Cell *cell = &record->cells[field->index];
    Value before = cell->value;
    if (value_same_bytes(before, value))
        return;
    cell->value = value_copy(records->arena, value);
    record->dirty = true;
    for (size_t i = 0; i < records->entity->n_bindings; i++) {
        Link *link = &record->links[i];
        if (link->key.data && records->entity->bindings[i].sources[field->index].column &&
            !(link->slots[field->index].flags & SLOT_SHADOW))
            record_set_shadow(records, record, link, field, before);
    }
}

void record_set_shadow(Records *records, Record *record, Link *link, const Field *field, Value shadow)
{
    Slot *slot = &link->slots[field->index];
    bool own = !value_equal(field->type, shadow, record->cells[field->index].value);
    slot->shadow = own ? value_copy(records->arena, shadow) : VALUE_NULL;
    slot->flags = (slot->flags & ~(SLOT_SHADOW | SLOT_REKEYED)) | (own ? SLOT_SHADOW : 0);
    record->dirty = true;
}

void record_delete(Records *records, Record *record, const System *by, int64_t now_us)
{
    if (record->deleted_us)
        return;
    record->deleted_us = now_us;
    record->deleted_by = by;
    touch(records->entity, record, now_us);
    note(records, record, (Event){.at_us = now_us, .kind = EVENT_DELETE, .system = by});
}

void record_revive(Records *records, Record *record, const System *by, int64_t now_us)
{
    if (!record->deleted_us)
        return;
    record->deleted_us = record->successor = 0;
    record->deleted_by = NULL;
    record->flags &= ~RECORD_ABSORBED;
    /* A row that was kept is the record's again: inserting another beside it would double it. */
    for (size_t i = 0; i < records->entity->n_bindings; i++)
        record->links[i].flags &= ~LINK_KEPT;
    touch(records->entity, record, now_us);
    note(records, record, (Event){.at_us = now_us, .kind = EVENT_REVIVE, .system = by});
}

void record_end_dispute(Records *records, Record *record, const Binding *binding, const Field *field)
{
    Slot *slot = &record->links[binding->index].slots[field->index];
    if (!(slot->flags & SLOT_DISPUTED))
        return;
    slot->flags &= ~SLOT_DISPUTED;
    record->dirty = true;
    Conflict over = {.hub_id = record->id, .field = field, .lost_system = binding->system, .settles = true};
    g_array_append_val(records->conflicts, over);
}

static void end_disputes(Records *records, Record *record, const Binding *binding)
{
    for (size_t i = 0; i < records->entity->n_fields; i++)
        record_end_dispute(records, record, binding, &records->entity->fields[i]);
}

void record_soft_unlink(Records *records, Record *record, const Binding *binding)
{
    end_disputes(records, record, binding);
    record->links[binding->index].flags |= LINK_SOFT_DELETED;
    if (entity_is_journey(records->entity))
        record->links[binding->index].flags |= LINK_KEPT; /* To undelete it would be to send it again. */
    record->dirty = true;
}

void record_unlink(Records *records, Record *record, const Binding *binding, int64_t counter)
{
    const Entity *entity = records->entity;
    Link *link = &record->links[binding->index];
    record_clear_reject(records, record, binding, DIRECTION_IMPORT);
    record_clear_reject(records, record, binding, DIRECTION_EXPORT);
    end_disputes(records, record, binding);
    bool is_lost_send = link->flags & LINK_RESTORED && entity_is_journey(entity);
    Value former_key = key_is_void(link->key) ? link->former_key : link->key;
    *link = (Link){.stored_key = link->stored_key,
                   .flags = link->flags & LINK_QUEUED,
                   .counter = counter,
                   .former_key = is_lost_send ? VALUE_NULL : former_key,
                   .slots = memset(link->slots, 0, entity->n_fields * sizeof(Slot))};
    record->dirty = true;
}

void record_rekey(Records *records, Record *record, const Binding *binding, Value key)
{
    record_clear_reject(records, record, binding, DIRECTION_IMPORT); /* It is filed under the old key. */
    record->links[binding->index].key = value_copy(records->arena, key);
    record->dirty = true;
}

void record_void(Records *records, Record *record, const Binding *binding)
{
    Link *link = &record->links[binding->index];
    link->former_key = link->key;
    record_rekey(records, record, binding, key_void(records->arena, record->id));
}

static uint32_t flag_of(Direction direction, Reason reason)
{
    if (direction == DIRECTION_EXPORT)
        return LINK_EXPORT_REJECT | (reason == REASON_PING_PONG ? LINK_PING_PONG : 0);
    if (reason == REASON_CONFLICT)
        return LINK_DISPUTED;
    return LINK_IMPORT_REJECT | (reason == REASON_MASS_DELETE ? LINK_HELD : 0);
}

static void set_flags(Record *record, Link *link, uint32_t mask, uint32_t flags)
{
    record->dirty |= (link->flags & mask) != flags;
    link->flags = (link->flags & ~mask) | flags;
}

static Reject *add_reject(Records *records, const Record *record, const Binding *binding, Direction direction)
{
    Reject reject = {
        .binding = binding, .direction = direction, .key = record->links[binding->index].key, .hub_id = record->id};
    g_array_append_val(records->rejects, reject);
    return &g_array_index(records->rejects, Reject, records->rejects->len - 1);
}

void record_reject(Records *records, Record *record, const Binding *binding, Direction direction, Fault fault,
                   uint64_t row_hash)
{
    Reject *reject = add_reject(records, record, binding, direction);
    reject->fault = fault;
    reject->fault.message = arena_copy(records->arena, fault.message, strlen(fault.message));
    reject->row_hash = row_hash;
    set_flags(record, &record->links[binding->index], direction == DIRECTION_IMPORT ? import_flags : export_flags,
              flag_of(direction, fault.reason));
}

void record_remind(Records *records, Record *record, const Binding *binding)
{
    Reject reminder = reject_reminder(binding, record->links[binding->index].key);
    reminder.hub_id = record->id;
    g_array_append_val(records->rejects, reminder);
    set_flags(record, &record->links[binding->index], LINK_IMPORT_REJECT, LINK_IMPORT_REJECT);
}

void record_clear_reject(Records *records, Record *record, const Binding *binding, Direction direction)
{
    Link *link = &record->links[binding->index];
    uint32_t mask = direction == DIRECTION_IMPORT ? import_flags : export_flags;
    if (!(link->flags & mask))
        return;
    add_reject(records, record, binding, direction);
    set_flags(record, link, mask, 0);
}

static bool link_is_owed(const Link *link, const Entity *entity)
{
    for (size_t i = 0; i < entity->n_fields; i++)
        if (link->slots[i].flags & SLOT_OWED)
            return true;
    return false;
}

bool record_has_work(const Record *record, const Binding *binding)
{
    const Link *link = &record->links[binding->index];
    bool writable = binding->direction & DIRECTION_EXPORT;
    if (link->flags & LINK_IN_DOUBT)
        return true;
    if (link->flags & (LINK_SET_ASIDE | LINK_OUTSIDE | LINK_KEPT) ||
        (link->flags & LINK_PING_PONG && !record->deleted_us))
        return false;
    if (link->flags & (LINK_EXPORT_REJECT | LINK_UNSURE))
        return true; /* If only to clear it. */
    if (record->deleted_us)
        return writable && !value_is_null(link->key) && !(link->flags & LINK_SOFT_DELETED);
    if (record->flags & RECORD_INCOMPLETE)
        return false;
    if (value_is_null(link->key)) /* A system may delete a send once it has acted on it. */
        return writable && binding->create && !(link->former_key.data && entity_is_journey(binding->entity));
    if (link->flags & LINK_SOFT_DELETED)
        return writable;
    return link->flags & LINK_STALE || link_is_owed(link, binding->entity);
}

uint64_t record_hash(const Record *record, const Entity *entity)
{
    uint64_t hash = record->deleted_us != 0;
    for (size_t i = 0; i < entity->n_fields; i++)
        hash = value_hash(record->cells[i].value, hash);
    return hash;
}

bool record_has_changed(const Record *record, const Entity *entity)
{
    if (record->is_new || record->deleted_us != record->stored_deleted_us)
        return true;
    for (size_t i = 0; i < entity->n_fields; i++)
        if (cell_has_changed(&record->cells[i]))
            return true;
    return false;
}
