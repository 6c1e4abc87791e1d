/* `resolve`: settles a manual conflict, or reverses a settled one. The conflict keeps its id. */
#include "hub/service/steward/internal.h"
#include "hub/store/history.h"

static const char *side_name(const System *system)
{
    return system ? system->name : "hub";
}

/* Puts the side that `keep` names first. Where both sides are one system's, as after a merge, it is the lost one. */
static bool take_side(Conflict *conflict, int64_t id, const char *keep, GError **error)
{
    Conflict before = *conflict;
    if (g_str_equal(keep, side_name(before.lost_system))) {
        conflict->kept_system = before.lost_system;
        conflict->kept = before.lost;
        conflict->lost_system = before.kept_system;
        conflict->lost = before.kept;
    } else if (!g_str_equal(keep, side_name(before.kept_system))) {
        error_set(error, ERROR_USAGE, "\"%s\" has no part in conflict %" PRId64, keep, id);
        return error_hint(error, "Use --keep %s or --keep %s.", side_name(before.kept_system),
                          side_name(before.lost_system));
    }
    return true;
}

/* The system's value becomes its shadow, so that only a further edit there counts as a change. */
static void end_dispute(Case *self, Record *record, const Conflict *open)
{
    const Binding *binding = entity_binding(self->entity, open->lost_system);
    Link *link = binding ? &record->links[binding->index] : NULL;
    if (!link || !(link->slots[open->field->index].flags & SLOT_DISPUTED))
        return;
    record_set_shadow(self->records, record, link, open->field, open->lost);
    Slot *slot = &link->slots[open->field->index];
    slot->flags = slot->flags & SLOT_SHADOW ? SLOT_SHADOW | SLOT_OWED : 0;
    Progress *progress = ledger_progress(self->desk.ledger, binding);
    progress->owes_receipt = true; /* Or a restore to before the disputed edit would look like a new one. */
    slot->counter = progress->counter + 1;
    bool others = false;
    for (size_t i = 0; i < self->entity->n_fields; i++)
        others |= link->slots[i].flags & SLOT_DISPUTED;
    if (!others && link->flags & LINK_DISPUTED)
        record_clear_reject(self->records, record, binding, DIRECTION_IMPORT);
}

/* A value that came after the conflict loses too. */
static void note_later_value(Case *self, const Record *record, const Conflict *after)
{
    const Cell *cell = &record->cells[after->field->index];
    Conflict later = *after;
    later.at_us = self->desk.now_us;
    later.lost = cell->value;
    later.lost_system = cell->origin.system;
    if (!value_equal(after->field->type, cell->value, after->kept) && !value_same_bytes(cell->value, after->lost))
        g_array_append_val(self->records->conflicts, later);
}

static bool keep_value(Case *self, Record *record, const Conflict *before, Conflict *after, GError **error)
{
    const Field *field = after->field;
    bool can = false;
    if (!case_check_live(self, record, error) || !case_can_take(self, field, &after->kept, &can, error))
        return false;
    const char *quoted = value_quote(self->records->arena, field->type, after->kept);
    if (!can)
        return error_set(error, ERROR_USAGE, "%s can no longer take the value %s", field->name, quoted);
    note_later_value(self, record, after);
    record_set(self->records, record, field, after->kept, (Origin){after->kept_system, self->desk.now_us}, NULL,
               self->desk.now_us);
    if (before->open)
        end_dispute(self, record, before);
    case_conclude(self, record, "Kept %s, from %s, as the %s of %s.", quoted, side_name(after->kept_system),
                  field->name, case_name(self, record));
    return case_save(self, record, error);
}

/* A live child would bring it straight back. */
static bool check_childless(Case *self, const Record *record, GError **error)
{
    g_autoptr(GArray) referrers = family_referrers(ledger_mapping(self->desk.ledger), self->entity);
    for (guint i = 0; i < referrers->len; i++) {
        Referrer referrer = g_array_index(referrers, Referrer, i);
        g_autoptr(GArray) ids = ids_new();
        if (!store_children(self->desk.store, referrer.entity, referrer.field, &record->id, 1, false, ids, error))
            return false;
        for (guint c = 0; c < ids->len; c++) {
            if (referrer.entity == self->entity && *ids_at(ids, c) == record->id)
                continue;
            error_set(error, ERROR_USAGE, "%s cannot be deleted while %s hub:%" PRId64 " refers to it",
                      case_name(self, record), referrer.entity->name, *ids_at(ids, c));
            return error_hint(error, "Delete it in one of the systems, together with what refers to it.");
        }
    }
    return true;
}

static bool keep_delete(Case *self, Record *record, const Conflict *after, GError **error)
{
    if (!check_childless(self, record, error))
        return false;
    record_delete(self->records, record, after->kept_system, self->desk.now_us);
    case_conclude(self, record, "Kept the delete of %s.", case_name(self, record));
    return ledger_save(self->desk.ledger, self->records, error);
}

static bool keep_record(Case *self, Record *record, GError **error)
{
    if (record->flags & (RECORD_FORGOTTEN | RECORD_ABSORBED))
        return case_check_live(self, record, error);
    record_revive(self->records, record, NULL, self->desk.now_us);
    case_conclude(self, record, "Kept %s.", case_name(self, record));
    return case_save(self, record, error);
}

static bool settle(Case *self, int64_t id, Conflict *before, Record *record, const char *keep, GError **error)
{
    if (before->open) { /* The hub's value may have moved on since. */
        before->kept = record->cells[before->field->index].value;
        before->kept_system = record->cells[before->field->index].origin.system;
    }
    Conflict after = *before;
    after.open = false;
    if (!take_side(&after, id, keep, error))
        return false;
    bool ok = after.field                            ? keep_value(self, record, before, &after, error)
              : value_is_word(after.kept, "deleted") ? keep_delete(self, record, &after, error)
                                                     : keep_record(self, record, error);
    json_put_int(self->result, "id", id);
    json_put_text(self->result, "field", after.field ? after.field->name : NULL);
    json_object *kept = json_put_object(self->result, "kept");
    json_put_text(kept, "system", after.kept_system ? after.kept_system->name : NULL);
    json_put_value(kept, "value", after.field ? after.field->type : TYPE_TEXT, after.kept);
    return ok && store_conflict_put(self->desk.store, id, self->entity, &after, error);
}

json_object *steward_resolve(const Mapping *mapping, int64_t conflict, const char *keep, GError **error)
{
    g_auto(Case) self = {0};
    g_autoptr(Arena) arena = arena_new();
    const Entity *entity = NULL;
    Record *record = NULL;
    Conflict found;
    if (!desk_open(&self.desk, mapping, error) ||
        !store_conflict(self.desk.store, conflict, arena, &entity, &found, error))
        return NULL;
    if (entity)
        case_start(&self, entity);
    if (entity && !store_load_ids(self.desk.store, self.records, &found.hub_id, 1, &record, error))
        return NULL;
    if (!record) {
        error_set(error, ERROR_NOT_FOUND, "there is no conflict %" PRId64 " in the mapping's entities and fields",
                  conflict);
        error_hint(error, "`navette conflicts` lists them.");
        return NULL;
    }
    return settle(&self, conflict, &found, record, keep, error) ? desk_commit(&self.desk, self.result, error) : NULL;
}
