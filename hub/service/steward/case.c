#include "hub/base/wording.h"
#include "hub/model/table.h"
#include "hub/service/names.h"
#include "hub/service/steward/internal.h"

bool case_open(Case *self, const Mapping *mapping, const char *entity, GError **error)
{
    const Entity *found = names_entity(mapping, entity, error);
    if (!found)
        return false;
    if (found->derived) {
        error_set(error, ERROR_USAGE, "\"%s\" is a derived entity, whose records the hub computes", found->name);
        return error_hint(error, "Change the records that it is derived from, or its definition in the mapping.");
    }
    case_start(self, found);
    return desk_open(&self->desk, mapping, error);
}

void case_start(Case *self, const Entity *entity)
{
    self->entity = entity;
    self->records = records_new(entity);
    self->result = json_object_new_object();
    json_put_text(self->result, "entity", entity->name);
}

void case_clear(Case *self)
{
    json_object_put(self->result);
    records_free(self->records);
    desk_clear(&self->desk);
}

void case_conclude(Case *self, const Record *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_put_hub_id(self->result, "hub_id", record->id);
    json_put_text(self->result, "message", message);
}

const char *case_row(const Case *self, const Record *record, const Binding *binding)
{
    return arena_printf(self->records->arena, "%s:%s", binding->system->name, record->links[binding->index].key.data);
}

const char *case_name(const Case *self, const Record *record)
{
    Arena *arena = self->records->arena;
    return arena_printf(arena, "%s %s", self->entity->name, record_name(arena, record, self->entity, NULL));
}

const char *case_word(const Case *self, const char *text)
{
    char *word = wording_argument(text);
    arena_own(self->records->arena, word);
    return word;
}

Record *case_create(Case *self, GError **error)
{
    Record *made = ledger_create(self->desk.ledger, self->records, error);
    if (made)
        made->modified_us = self->desk.now_us;
    return made;
}

void case_note(Case *self, const Record *record, Event event)
{
    event.hub_id = record->id;
    event.at_us = self->desk.now_us;
    g_array_append_val(self->records->events, event);
}

bool case_check_live(const Case *self, const Record *record, GError **error)
{
    if (!record->deleted_us)
        return true;
    if (record->flags & RECORD_FORGOTTEN)
        return error_set(error, ERROR_USAGE, "%s was erased by `forget`, and cannot come back",
                         case_name(self, record));
    if (record->flags & RECORD_ABSORBED) {
        error_set(error, ERROR_USAGE, "%s was merged into hub:%" PRId64, case_name(self, record), record->successor);
        return error_hint(error, "Name that record instead.");
    }
    error_set(error, ERROR_USAGE, "%s is deleted", case_name(self, record));
    return error_hint(error, "`navette restore %s hub:%" PRId64 "` brings it back.",
                      case_word(self, self->entity->name), record->id);
}

bool case_save(Case *self, const Record *record, GError **error)
{
    Desk *desk = &self->desk;
    if (!family_save(desk->ledger, self->records, desk->now_us, error))
        return false;
    for (size_t i = 0; i < self->entity->n_fields; i++) {
        const Field *field = &self->entity->fields[i];
        if (field->type != TYPE_REF || value_is_null(record->cells[i].value))
            continue;
        g_autoptr(Records) parents = records_new(field->target);
        g_autoptr(GArray) ids = ids_new();
        int64_t id = value_to_int(record->cells[i].value);
        Record *parent = NULL;
        ids_add(ids, id);
        if (!store_load_ids(desk->store, parents, &id, 1, &parent, error) ||
            (parent && parent->deleted_us &&
             !family_keep_parents(desk->ledger, field->target, ids, desk->now_us, error)))
            return false;
    }
    return true;
}

bool case_can_take(Case *self, const Field *field, Value *value, bool *can, GError **error)
{
    *can = value_is_null(*value) || field->type != TYPE_CODE ||
           names_contain((Names){field->codes->codes, field->codes->n_codes}, value->data);
    if (value_is_null(*value) || field->type == TYPE_CODE)
        return true;
    *can =
        !value_parse(field->type == TYPE_REF ? TYPE_INTEGER : field->type, *value, NULL, self->records->arena, value);
    if (!*can || field->type != TYPE_REF)
        return true;
    g_autoptr(Records) parents = records_new(field->target);
    Record *parent = NULL;
    bool ok = store_load_ids(self->desk.store, parents, &(int64_t){value_to_int(*value)}, 1, &parent, error);
    *can = parent && !(parent->flags & RECORD_FORGOTTEN);
    return ok;
}
