/* `split`: one system's row becomes a record of its own.
 *
 * The history since the link tells whose each value is. What that system gave goes with the row, and the record gets
 * back what it had before; what the others gave stays, and the row gets back what it had. */
#include "hub/service/steward/internal.h"
#include "hub/store/history.h"

/* One field's last value on either side; VALUE_SKIP where the history does not tell. */
typedef struct {
    Value own, others;
} Sides;

static const Event *event_at(const GArray *history, guint index)
{
    return &g_array_index(history, PastEvent, index).event;
}

/* The row's last link. Without one, the record may have begun with this row: then the first link of another since
 * the last split. The history's length if there is neither. */
static guint find_link(const GArray *history, const System *system)
{
    guint first = history->len;
    bool past_split = false;
    for (guint i = history->len; i-- > 0;) {
        const Event *event = event_at(history, i);
        past_split |= event->kind == EVENT_SPLIT;
        if (event->kind == EVENT_LINK && event->system == system)
            return i;
        if (event->kind == EVENT_LINK && !past_split)
            first = i;
    }
    return first;
}

static void replay(const Event *event, const System *system, bool is_founder, Sides *sides)
{
    bool is_own = event->system == system;
    Value *giver = is_own ? &sides->own : &sides->others, *taker = is_own ? &sides->others : &sides->own;
    if (event->kind == EVENT_LINKED && !is_own && (!is_founder || giver->data))
        return; /* A third system's value counts only if it won, and a change follows then. */
    if (value_is_skip(*taker))
        *taker = event->before;
    *giver = event->after;
}

static Sides *read_sides(Case *self, const Record *record, const System *system, GError **error)
{
    Arena *arena = self->records->arena;
    g_autoptr(GArray) history = g_array_new(FALSE, FALSE, sizeof(PastEvent));
    if (!store_history(self->desk.store, self->entity, record->id, SIZE_MAX, arena, history, error))
        return NULL;
    Sides *sides = arena_array(arena, Sides, self->entity->n_fields + 1);
    for (size_t i = 0; i < self->entity->n_fields; i++)
        sides[i] = (Sides){VALUE_SKIP, VALUE_SKIP};
    guint link = find_link(history, system);
    for (guint i = link; i < history->len; i++) {
        const Event *event = event_at(history, i);
        if (event->field)
            replay(event, system, event_at(history, link)->system != system, &sides[event->field->index]);
    }
    return sides;
}

/* `*value` becomes `otherwise` unless the history has one that the field can still take. */
static bool choose(Case *self, const Field *field, Value *value, Value otherwise, GError **error)
{
    bool can = false;
    if (!value_is_skip(*value) && !case_can_take(self, field, value, &can, error))
        return false;
    *value = can ? *value : otherwise;
    return true;
}

static bool divide_field(Case *self, const Cell *cell, const Field *field, const System *system, Sides *sides,
                         GError **error)
{
    *(cell->origin.system == system ? &sides->own : &sides->others) = VALUE_SKIP; /* The present value is theirs. */
    return choose(self, field, &sides->own, cell->value, error) &&
           choose(self, field, &sides->others, cell->value, error);
}

static bool divide(Case *self, Record *record, Record *made, const Binding *binding, GError **error)
{
    const Entity *entity = self->entity;
    const System *system = binding->system;
    int64_t now_us = self->desk.now_us;
    Sides *sides = read_sides(self, record, system, error);
    for (size_t i = 0; sides && i < entity->n_fields; i++) {
        const Cell *cell = &record->cells[i];
        if (!divide_field(self, cell, &entity->fields[i], system, &sides[i], error))
            return false;
        if (binding->sources[i].column && !entity->fields[i].derived)
            made->cells[i] = (Cell){sides[i].own, VALUE_NULL, {system, cell->origin.stamp_us}, cell->given};
    }
    if (!sides)
        return false;
    links_move(self, record, made, binding);
    for (size_t i = 0; i < entity->n_fields; i++)
        if (record->cells[i].given && !entity->fields[i].derived)
            record_set(self->records, record, &entity->fields[i], sides[i].others, (Origin){NULL, now_us}, NULL,
                       now_us);
    Event event = {.kind = EVENT_SPLIT, .system = system, .after = value_of_int(self->records->arena, made->id)};
    case_note(self, record, event);
    event.after = value_of_int(self->records->arena, record->id);
    case_note(self, made, event);
    return true;
}

static bool check_shared(const Case *self, const Record *record, const char *row, GError **error)
{
    size_t rows = 0;
    for (size_t i = 0; i < self->entity->n_bindings; i++)
        rows += !value_is_null(record->links[i].key);
    return rows > 1 ||
           error_set(error, ERROR_USAGE, "%s is a record of its own already, hub:%" PRId64, row, record->id);
}

static bool split_record(Case *self, const char *row, const Binding *binding, GError **error)
{
    Record *record = find_record(self->desk.store, self->records, row, error);
    if (!record || !case_check_live(self, record, error) || !check_shared(self, record, row, error) ||
        !links_check_settled(self, record, error))
        return false;
    Record *made = case_create(self, error);
    if (!made || !divide(self, record, made, binding, error) || !case_save(self, record, error) ||
        !case_save(self, made, error))
        return false;
    g_autofree bool *moved = g_new0(bool, ledger_mapping(self->desk.ledger)->n_systems);
    moved[binding->system->index] = true;
    int64_t references = 0;
    if (!references_move(&self->desk, self->entity, &(Move){record->id, made->id, binding->system, moved}, &references,
                         error))
        return false;
    json_put_hub_id(self->result, "from", record->id);
    json_put_int(self->result, "references", references);
    case_conclude(self, made, "Split %s from %s. It is now hub:%" PRId64 ".", row, case_name(self, record), made->id);
    return true;
}

/* A row that `match` could not place is none of its candidates. */
static bool split_stray(Case *self, const char *row, const Binding *binding, Value key, GError **error)
{
    Record *made = case_create(self, error);
    if (!made)
        return false;
    made->flags |= RECORD_INCOMPLETE;
    links_adopt(self, made, binding, key);
    case_conclude(self, made, "Gave %s a record of its own, hub:%" PRId64 ".", row, made->id);
    return ledger_save(self->desk.ledger, self->records, error);
}

static bool split_row(Case *self, const char *row, GError **error)
{
    Value key;
    bool is_stray = false;
    const Binding *binding = find_binding(self->entity, row, &key);
    if (!binding) {
        if (!find_record(self->desk.store, self->records, row, error))
            return false;
        error_set(error, ERROR_USAGE, "%s names a record, and split needs one of its rows", row);
        return error_hint(error, "Write SYSTEM:KEY. `navette show %s %s` lists them.",
                          case_word(self, self->entity->name), case_word(self, row));
    }
    if (!find_stray(self->desk.store, self->entity, row, &is_stray, error))
        return false;
    return is_stray ? split_stray(self, row, binding, key, error) : split_record(self, row, binding, error);
}

json_object *steward_split(const Mapping *mapping, const char *entity, const char *row, GError **error)
{
    g_auto(Case) self = {0};
    if (!case_open(&self, mapping, entity, error) || !split_row(&self, row, error))
        return NULL;
    return desk_commit(&self.desk, self.result, error);
}
