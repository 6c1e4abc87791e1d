/* `restore`: a deleted record comes back, or a delete that is held is undone. */
#include "hub/service/steward/internal.h"

/* The next import finds the row gone, takes that for no delete, and so owes the row to its system again. */
static bool undo_held(Case *self, Record *record)
{
    bool any = false;
    for (size_t i = 0; i < self->entity->n_bindings; i++) {
        const Binding *binding = &self->entity->bindings[i];
        if (record->links[i].flags & LINK_HELD) {
            record_clear_reject(self->records, record, binding, DIRECTION_IMPORT);
            record_remind(self->records, record, binding);
            record->links[i].flags |= LINK_RESTORED;
            any = true;
        }
    }
    return any;
}

/* Otherwise all of its rows live on in its successor, and a copy would double them. */
static bool lost_a_row(const Case *self, const Record *record)
{
    for (size_t i = 0; i < self->entity->n_bindings; i++)
        if (record->links[i].key.data || record->links[i].former_key.data)
            return true;
    return false;
}

static bool restore_row(Case *self, const char *row, GError **error)
{
    Ledger *ledger = self->desk.ledger;
    Record *record = find_record(self->desk.store, self->records, row, error);
    if (!record)
        return false;
    if (record->flags & RECORD_FORGOTTEN)
        return case_check_live(self, record, error);
    if (record->flags & RECORD_ABSORBED && !lost_a_row(self, record)) {
        error_set(error, ERROR_USAGE, "%s was merged into hub:%" PRId64 ", which has its rows now",
                  case_name(self, record), record->successor);
        return error_hint(error, "To part them again, use `navette split %s SYSTEM:KEY`.",
                          case_word(self, self->entity->name));
    }
    bool was_held = undo_held(self, record), was_deleted = record->deleted_us;
    if (!was_held && !was_deleted) {
        error_set(error, ERROR_USAGE, "%s is not deleted", case_name(self, record));
        return error_hint(error, "If its key once was another record's, name that one as hub:ID.");
    }
    record_revive(self->records, record, NULL, self->desk.now_us);
    if (!case_save(self, record, error))
        return false;
    json_put_int(self->result, "restored", ledger_changed_count(ledger) + !was_deleted);
    case_conclude(self, record, "Restored %s hub:%" PRId64 ".", self->entity->name, record->id);
    return true;
}

json_object *steward_restore(const Mapping *mapping, const char *entity, const char *row, GError **error)
{
    g_auto(Case) self = {0};
    if (!case_open(&self, mapping, entity, error) || !restore_row(&self, row, error))
        return NULL;
    return desk_commit(&self.desk, self.result, error);
}
