/* `merge`: two records are one. */
#include "hub/model/key.h"
#include "hub/service/steward/internal.h"

typedef struct {
    Case *self;
    Record *kept, *absorbed;
    GString *doubles; /* The rows of `absorbed` that are to be deleted. */
    bool *moved;      /* Per system index. */
    int64_t conflicts;
} Merger;

static void plan_rows(Merger *merger)
{
    Case *self = merger->self;
    json_object *deletes = json_put_list(self->result, "deletes");
    for (size_t i = 0; i < self->entity->n_bindings; i++) {
        const Binding *binding = &self->entity->bindings[i];
        if (value_is_null(merger->absorbed->links[i].key))
            continue;
        merger->moved[binding->system->index] = value_is_null(merger->kept->links[i].key);
        if (merger->moved[binding->system->index] || !links_can_delete(merger->absorbed, binding))
            continue;
        const char *row = case_row(self, merger->absorbed, binding);
        json_put_text(deletes, NULL, row);
        g_string_append_printf(merger->doubles, "%s%s", merger->doubles->len ? ", " : "", row);
    }
}

/* What `split` needs in order to give the row its values back. */
static void note_link(Merger *merger, const Binding *binding)
{
    Case *self = merger->self;
    Value key = merger->absorbed->links[binding->index].key;
    case_note(self, merger->kept, (Event){.kind = EVENT_LINK, .system = binding->system, .after = key});
    for (size_t i = 0; i < self->entity->n_fields; i++) {
        const Field *field = &self->entity->fields[i];
        Event event = {
            0, 0, EVENT_LINKED, binding->system, field, merger->kept->cells[i].value, merger->absorbed->cells[i].value};
        if (binding->sources[i].column && !field->derived && !value_equal(field->type, event.before, event.after))
            case_note(self, merger->kept, event);
    }
}

static bool names(const Merger *merger, const Field *field, Value value, const Record *record)
{
    return field->type == TYPE_REF && field->target == merger->self->entity && value_to_int(value) == record->id;
}

static void join_field(Merger *merger, const Field *field)
{
    Case *self = merger->self;
    const Cell *kept = &merger->kept->cells[field->index];
    Cell other = merger->absorbed->cells[field->index];
    if (field->derived || value_is_blank(field->type, other.value) || names(merger, field, other.value, merger->kept))
        return;
    if (names(merger, field, other.value, merger->absorbed)) /* It still refers to itself. */
        other.value = value_of_int(self->records->arena, merger->kept->id);
    if (value_equal(field->type, kept->value, other.value))
        return;
    if (value_is_blank(field->type, kept->value)) {
        record_set(self->records, merger->kept, field, other.value, other.origin, NULL, self->desk.now_us);
        json_put_text(json_get(self->result, "filled"), NULL, field->name);
        return;
    }
    Conflict conflict = {.hub_id = merger->kept->id,
                         .at_us = self->desk.now_us,
                         .field = field,
                         .kept_system = kept->origin.system,
                         .lost_system = other.origin.system,
                         .kept = kept->value,
                         .lost = other.value};
    g_array_append_val(self->records->conflicts, conflict);
    merger->conflicts++;
}

static void join(Merger *merger)
{
    Case *self = merger->self;
    const Entity *entity = self->entity;
    Record *kept = merger->kept, *absorbed = merger->absorbed;
    Arena *arena = self->records->arena;
    case_note(self, kept, (Event){.kind = EVENT_MERGE, .after = value_of_int(arena, absorbed->id)});
    case_note(self, absorbed, (Event){.kind = EVENT_MERGE, .after = value_of_int(arena, kept->id)});
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (merger->moved[entity->bindings[i].system->index])
            note_link(merger, &entity->bindings[i]);
    json_put_list(self->result, "filled");
    for (size_t i = 0; i < entity->n_fields; i++)
        join_field(merger, &entity->fields[i]);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        if (merger->moved[entity->bindings[i].system->index])
            links_move(self, absorbed, kept, &entity->bindings[i]);
        record_clear_reject(self->records, absorbed, &entity->bindings[i], DIRECTION_EXPORT);
    }
    record_delete(self->records, absorbed, NULL, self->desk.now_us);
    absorbed->flags |= RECORD_ABSORBED;
    absorbed->successor = kept->id;
}

/* A row that is rejected, or in dispute, holds a value that the hub has not: deleting it would lose that. */
static bool check_imported(const Merger *merger, GError **error)
{
    const Case *self = merger->self;
    for (size_t i = 0; i < self->entity->n_bindings; i++) {
        const Binding *binding = &self->entity->bindings[i];
        if (merger->moved[binding->system->index] ||
            !(merger->absorbed->links[i].flags & (LINK_IMPORT_REJECT | LINK_DISPUTED)))
            continue;
        error_set(error, ERROR_USAGE, "%s holds values that the hub has not taken; nothing was changed",
                  case_row(self, merger->absorbed, binding));
        return error_hint(error, "Mend its reject first: see `navette rejects`.");
    }
    return true;
}

static bool merge_records(Case *self, Record *kept, Record *absorbed, bool confirmed, GError **error);

static void add_count(json_object *result, const char *name, int64_t more)
{
    json_put_int(result, name, json_get_int(result, name) + more);
}

static bool merge_twins(Case *self, Twins twins, bool confirmed, GError **error)
{
    g_autoptr(Records) records = records_new(twins.entity);
    g_autoptr(json_object) result = json_object_new_object();
    Case inner = {self->desk, twins.entity, records, result};
    Record *pair[2];
    if (!store_load_ids(self->desk.store, records, (int64_t[]){twins.kept, twins.absorbed}, 2, pair, error))
        return false;
    if (pair[0]->deleted_us || pair[1]->deleted_us) /* Two references led to them. */
        return true;
    if (!links_check_settled(&inner, pair[0], error) || !links_check_settled(&inner, pair[1], error) ||
        !merge_records(&inner, pair[0], pair[1], confirmed, error))
        return false;
    add_count(self->result, "conflicts", json_get_int(result, "conflicts"));
    add_count(self->result, "merged", json_get_int(result, "merged"));
    return true;
}

static bool move_children(Case *self, const Move *move, bool confirmed, GError **error)
{
    g_autoptr(GArray) twins = g_array_new(FALSE, FALSE, sizeof(Twins));
    int64_t references = 0;
    if (!twins_find(&self->desk, self->entity, move, twins, error) ||
        !references_move(&self->desk, self->entity, move, &references, error))
        return false;
    json_put_int(self->result, "references", references);
    for (guint i = 0; i < twins->len; i++)
        if (!merge_twins(self, g_array_index(twins, Twins, i), confirmed, error))
            return false;
    return true;
}

static bool merge_records(Case *self, Record *kept, Record *absorbed, bool confirmed, GError **error)
{
    g_autoptr(GString) doubles = g_string_new(NULL);
    g_autofree bool *moved = g_new0(bool, ledger_mapping(self->desk.ledger)->n_systems + 1);
    Merger merger = {self, kept, absorbed, doubles, moved, 0};
    const char *kept_name = case_name(self, kept), *absorbed_name = case_name(self, absorbed);
    plan_rows(&merger);
    if (!check_imported(&merger, error))
        return false;
    if (doubles->len && !confirmed) {
        error_set(error, ERROR_USAGE, "a system holds both records, so merging them deletes %s", doubles->str);
        return error_hint(error, "Nothing was changed. Add --yes to go ahead; references move to %s first.", kept_name);
    }
    join(&merger);
    json_put_hub_id(self->result, "absorbed", absorbed->id);
    json_put_int(self->result, "conflicts", merger.conflicts);
    json_put_int(self->result, "merged", 1);
    if (!ledger_save(self->desk.ledger, self->records, error) ||
        !move_children(self, &(Move){absorbed->id, kept->id, NULL, moved}, confirmed, error))
        return false;
    case_conclude(self, kept, "Merged %s into %s.", absorbed_name, kept_name);
    return true;
}

/* A row that `match` could not place has no record to absorb: it is linked. */
static bool merge_stray(Case *self, Record *record, const char *row, GError **error)
{
    Value key;
    const Binding *binding = find_binding(self->entity, row, &key);
    const char *name = case_name(self, record);
    if (record->links[binding->index].key.data && !key_is_void(record->links[binding->index].key)) {
        error_set(error, ERROR_USAGE, "%s has no record, and %s already has the row %s", row, name,
                  case_row(self, record, binding));
        return error_hint(error, "Give it a record with `navette split %s %s`, sync, then merge the two.",
                          case_word(self, self->entity->name), case_word(self, row));
    }
    links_adopt(self, record, binding, key);
    case_conclude(self, record, "Linked %s to %s.", row, name);
    return ledger_save(self->desk.ledger, self->records, error);
}

/* `stray` (may be NULL) is the row that it is to get. That ends a held delete in the same system. */
static Record *find_party(Case *self, const char *row, const char *stray, GError **error)
{
    Value key;
    const Binding *binding = stray ? find_binding(self->entity, stray, &key) : NULL;
    Record *record = find_record(self->desk.store, self->records, row, error);
    if (record && binding && key_is_void(record->links[binding->index].key))
        record_clear_reject(self->records, record, binding, DIRECTION_IMPORT);
    return record && case_check_live(self, record, error) && links_check_settled(self, record, error) ? record : NULL;
}

static bool merge_rows(Case *self, const char *first, const char *second, bool confirmed, GError **error)
{
    bool first_strays = false, second_strays = false;
    if (!find_stray(self->desk.store, self->entity, first, &first_strays, error) ||
        !find_stray(self->desk.store, self->entity, second, &second_strays, error))
        return false;
    const char *stray = first_strays ? first : second_strays ? second : NULL;
    Record *kept = find_party(self, first_strays ? second : first, stray, error);
    if (!kept)
        return false;
    if (stray)
        return merge_stray(self, kept, stray, error);
    Record *absorbed = find_party(self, second, NULL, error);
    if (absorbed == kept)
        return error_set(error, ERROR_USAGE, "%s and %s are one record already, hub:%" PRId64, first, second, kept->id);
    return absorbed && merge_records(self, kept, absorbed, confirmed, error);
}

json_object *steward_merge(const Mapping *mapping, const char *entity, const char *first, const char *second,
                           bool confirmed, GError **error)
{
    g_auto(Case) self = {0};
    if (!case_open(&self, mapping, entity, error) || !merge_rows(&self, first, second, confirmed, error))
        return NULL;
    return desk_commit(&self.desk, self.result, error);
}
