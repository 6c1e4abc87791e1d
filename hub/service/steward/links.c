/* Passing a system's row from one record to another. */
#include "hub/service/steward/internal.h"

static bool unsettled(const Binding *binding, GError **error)
{
    error_set(error, ERROR_SYSTEM, "a write of \"%s\" to \"%s\" is not settled yet; nothing was changed",
              binding->entity->name, binding->system->name);
    return error_hint(error, "Run `navette sync` with \"%s\" in reach, then try again.", binding->system->name);
}

static bool check_no_pending(Ledger *ledger, const Entity *entity, GError **error)
{
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (ledger_progress(ledger, &entity->bindings[i])->pending_parts)
            return unsettled(&entity->bindings[i], error);
    return true;
}

bool links_check_settled(const Case *self, const Record *record, GError **error)
{
    Ledger *ledger = self->desk.ledger;
    for (size_t i = 0; i < self->entity->n_bindings; i++) {
        const Binding *binding = &self->entity->bindings[i];
        if (record->links[i].flags & LINK_IN_DOUBT)
            return unsettled(binding, error);
        if (record->links[i].flags & LINK_HELD) {
            error_set(error, ERROR_USAGE, "%s is gone from \"%s\", and that delete is held", case_name(self, record),
                      binding->system->name);
            return error_hint(error, "First allow the delete, or undo it with `navette restore %s hub:%" PRId64 "`.",
                              case_word(self, self->entity->name), record->id);
        }
    }
    g_autoptr(GArray) referrers = family_referrers(ledger_mapping(ledger), self->entity);
    for (guint i = 0; i < referrers->len; i++)
        if (!check_no_pending(ledger, g_array_index(referrers, Referrer, i).entity, error))
            return false;
    return check_no_pending(ledger, self->entity, error);
}

bool links_can_delete(const Record *record, const Binding *binding)
{
    return binding->direction & DIRECTION_EXPORT && binding->on_delete != ON_DELETE_KEEP &&
           !(record->links[binding->index].flags & LINK_OUTSIDE);
}

static void move_slot(Case *self, const Record *from, Record *to, const Binding *binding, const Field *field)
{
    const Link *old = &from->links[binding->index];
    Link *link = &to->links[binding->index];
    const Cell *cell = &to->cells[field->index];
    Slot *slot = &link->slots[field->index];
    bool owed = old->slots[field->index].flags & SLOT_OWED ||
                !value_equal(field->type, from->cells[field->index].value, cell->value);
    *slot = (Slot){.counter = old->slots[field->index].counter};
    if (binding->sources[field->index].column) {
        record_set_shadow(self->records, to, link, field, record_shadow(from, old, field->index));
        owed = owed && (slot->flags & SLOT_SHADOW || old->flags & LINK_RESTORED); /* Its shadows may be wrong. */
    }
    if (owed && cell->given)
        slot->flags |= SLOT_OWED;
}

void links_move(Case *self, Record *from, Record *to, const Binding *binding)
{
    const uint32_t of_the_row = LINK_OUTSIDE | LINK_SOFT_DELETED | LINK_STALE | LINK_RESTORED;
    Link *old = &from->links[binding->index], *link = &to->links[binding->index];
    bool is_rejected = old->flags & (LINK_IMPORT_REJECT | LINK_DISPUTED);
    record_unlink(self->records, to, binding, old->counter);
    for (size_t i = 0; i < self->entity->n_fields; i++)
        move_slot(self, from, to, binding, &self->entity->fields[i]);
    link->key = old->key;
    link->flags |= (old->flags & of_the_row) | (binding->n_computed ? LINK_STALE : 0);
    link->epoch = old->epoch;
    link->since_us = old->since_us;
    record_unlink(self->records, from, binding, 0);
    old->former_key = VALUE_NULL; /* Not even a restore of the system makes the row its own again. */
    if (is_rejected)
        record_remind(self->records, to, binding);
}

void links_adopt(Case *self, Record *record, const Binding *binding, Value key)
{
    /* The link belongs to the receipt that the next cycle makes. */
    Progress *progress = ledger_progress(self->desk.ledger, binding);
    progress->owes_receipt = true;
    record_unlink(self->records, record, binding, progress->counter + 1);
    record_rekey(self->records, record, binding, key);
    Reject clear = {.binding = binding, .direction = DIRECTION_IMPORT, .key = record->links[binding->index].key};
    g_array_append_val(self->records->rejects, clear);
    record_remind(self->records, record, binding);
    case_note(self, record, (Event){.kind = EVENT_LINK, .system = binding->system, .after = clear.key});
}
