/* Each entity has a note of its fields as they last were: {FIELD: {type, codes: {SYSTEM: {spelling: code}}}}, by ids.
 */
#include "hub/flows/recast.h"

#include "hub/base/json.h"
#include "hub/flows/signature.h"
#include "hub/merge/edit.h"

#define NOTE "fields"

typedef struct {
    Ledger *ledger;
    Store *store;
    const Entity *entity;
    Arena *arena;
    /* The field in hand. */
    const Field *field;
    Type former;
    json_object *former_codes;
    GHashTable **translations; /* Per binding: a value as the hub holds it, to what that system's spelling now means. */
} Recast;

static const char *name_of(const Recast *recast, int64_t id)
{
    return value_of_int(recast->arena, id).data;
}

static bool is_held(const Binding *binding, const Field *field)
{
    return binding->sources[field->index].column != NULL;
}

static json_object *describe_fields(const Recast *recast)
{
    const Entity *entity = recast->entity;
    json_object *note = json_object_new_object();
    for (const Field *field = entity->fields; field < entity->fields + entity->n_fields; field++) {
        json_object *entry = json_put_object(note, name_of(recast, store_field_id(recast->store, entity, field)));
        json_put_int(entry, "type", field->type);
        json_object *codes = field->type == TYPE_CODE ? json_put_object(entry, "codes") : NULL;
        for (size_t b = 0; codes && b < entity->n_bindings; b++) {
            const System *system = entity->bindings[b].system;
            json_object *list = json_put_object(codes, name_of(recast, store_system_id(recast->store, system)));
            for (size_t i = 0; i < field->codes->n_codes; i++)
                json_put_text(list, field->codes->spellings[system->index][i], field->codes->codes[i]);
        }
    }
    return note;
}

static json_object *former_list(const Recast *recast, const Binding *binding)
{
    return json_get(recast->former_codes, name_of(recast, store_system_id(recast->store, binding->system)));
}

/* The code that the system's spelling of the `index`th code used to stand for, or NULL. */
static const char *former_code(const Recast *recast, const Binding *binding, size_t index)
{
    return json_get_text(former_list(recast, binding), recast->field->codes->spellings[binding->system->index][index]);
}

/* A code was renamed if the spellings that it kept all stand for one other code. */
static void find_renames(const Recast *recast, GHashTable *renames)
{
    const Entity *entity = recast->entity;
    const CodeList *list = recast->field->codes;
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    for (const Binding *binding = entity->bindings; binding < entity->bindings + entity->n_bindings; binding++) {
        for (size_t i = 0; is_held(binding, recast->field) && i < list->n_codes; i++) {
            char *before = (char *)former_code(recast, binding, i);
            const char *rival = before ? g_hash_table_lookup(renames, before) : NULL;
            if (!before || g_hash_table_contains(kept, before))
                continue;
            if (g_str_equal(before, list->codes[i]) || (rival && rival != list->codes[i])) {
                g_hash_table_add(kept, before);
                g_hash_table_remove(renames, before);
            } else {
                g_hash_table_insert(renames, before, (char *)list->codes[i]);
            }
        }
    }
}

static void find_translation(const Recast *recast, const Binding *binding, GHashTable *translation)
{
    const CodeList *list = recast->field->codes;
    json_object *former = former_list(recast, binding);
    if (recast->field->type == TYPE_CODE && recast->former == TYPE_CODE) {
        find_renames(recast, translation);
    } else if (recast->field->type == TYPE_CODE) {
        for (size_t i = 0; i < list->n_codes; i++)
            g_hash_table_insert(translation, (char *)list->spellings[binding->system->index][i],
                                (char *)list->codes[i]);
    } else if (recast->field->type == TYPE_TEXT && former) {
        json_object_object_foreach(former, spelling, code)
            g_hash_table_insert(translation, (char *)json_object_get_string(code), spelling);
    }
}

static Value translate(const Recast *recast, const Binding *binding, Value value)
{
    const char *now = value.data ? g_hash_table_lookup(recast->translations[binding->index], value.data) : NULL;
    return now ? value_of(now) : value;
}

/* The binding whose system gave the hub its value; else the first that holds the field. */
static const Binding *speaker_of(const Recast *recast, const Cell *cell)
{
    const Binding *binding = cell->origin.system ? entity_binding(recast->entity, cell->origin.system) : NULL;
    if (!binding || !is_held(binding, recast->field))
        for (binding = recast->entity->bindings; !is_held(binding, recast->field);)
            binding++;
    return binding;
}

static bool translate_records(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    const Recast *recast = data;
    const Entity *entity = recast->entity;
    const Field *field = recast->field;
    for (guint r = 0; r < records->all->len; r++) {
        Record *record = records_at(records, r);
        const Cell *cell = &record->cells[field->index];
        record_restate(records, record, field, translate(recast, speaker_of(recast, cell), cell->value));
        for (const Binding *binding = entity->bindings; binding < entity->bindings + entity->n_bindings; binding++) {
            Link *link = &record->links[binding->index];
            const Slot *slot = &link->slots[field->index];
            Value before = slot->flags & SLOT_SHADOW ? slot->shadow : cell->stored;
            Value now = translate(recast, binding, before);
            if (link->key.data && is_held(binding, field) &&
                !value_same_bytes(now, record_shadow(record, link, field->index)))
                record_set_shadow(records, record, link, field, now);
        }
    }
    return true;
}

/* Whether the binding reads the field as it did, but for the type or the renamed codes. */
static bool is_otherwise_the_same(const Recast *recast, const Binding *binding, const char *signature)
{
    Field former = *recast->field;
    CodeList list = {0};
    if (former.type == recast->former) {
        list = *former.codes;
        list.codes = arena_array(recast->arena, const char *, list.n_codes);
    }
    for (size_t i = 0; i < list.n_codes; i++) {
        const char *before = former_code(recast, binding, i), *now = former.codes->codes[i];
        list.codes[i] = before && translate(recast, binding, value_of(before)).data == now ? before : now;
    }
    former.type = recast->former;
    former.codes = &list;
    g_autofree char *expected = signature_of_field(recast->store, binding, &former);
    return list.n_codes ? signature_extends(expected, signature) : signature_extends(signature, expected);
}

static void follow_binding(const Recast *recast, const Binding *binding)
{
    const Field *field = recast->field;
    Progress *progress = ledger_progress(recast->ledger, binding);
    char **signature = &progress->signatures[field->index];
    if (!is_held(binding, field) || !is_otherwise_the_same(recast, binding, *signature))
        return;
    g_autofree char *before = *signature;
    *signature = signature_of_field(recast->store, binding, field);
    if (!g_str_equal(before, *signature))
        progress->epoch++;
    if (field->type != recast->former) {
        progress->retypings[field->index] = (Retyping){(uint32_t)progress->epoch, recast->former};
        progress->reread = true;
    }
}

static bool recast_field(Recast *recast, GError **error)
{
    const Entity *entity = recast->entity;
    g_autoptr(GPtrArray) translations = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    bool translates = false;
    for (const Binding *binding = entity->bindings; binding < entity->bindings + entity->n_bindings; binding++) {
        GHashTable *translation = g_hash_table_new(g_str_hash, g_str_equal);
        g_ptr_array_add(translations, translation);
        if (is_held(binding, recast->field))
            find_translation(recast, binding, translation);
        translates |= g_hash_table_size(translation) > 0;
    }
    recast->translations = (GHashTable **)translations->pdata;
    for (size_t i = 0; i < entity->n_bindings; i++)
        follow_binding(recast, &entity->bindings[i]);
    return !translates || ledger_edit_all(recast->ledger, entity, translate_records, recast, error);
}

bool recast_entity(Ledger *ledger, const Entity *entity, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Recast recast = {.ledger = ledger, .store = ledger_store(ledger), .entity = entity, .arena = arena};
    int64_t owner = store_entity_id(recast.store, entity);
    Value text;
    if (!store_note_get(recast.store, owner, NOTE, arena, &text, error))
        return false;
    g_autoptr(json_object) before = text.data ? json_tokener_parse(text.data) : NULL;
    g_autoptr(json_object) now = describe_fields(&recast);
    for (const Field *field = entity->fields; field < entity->fields + entity->n_fields; field++) {
        const char *name = name_of(&recast, store_field_id(recast.store, entity, field));
        json_object *entry = json_get(before, name);
        recast.field = field;
        recast.former = (Type)json_get_int(entry, "type");
        recast.former_codes = json_get(entry, "codes");
        /* A hub id has no meaning as anything else, so such a field is linked. */
        if (entry && !json_object_equal(entry, json_get(now, name)) && recast.former != TYPE_REF &&
            field->type != TYPE_REF && !recast_field(&recast, error))
            return false;
    }
    return json_object_equal(before, now) ||
           store_note_put(recast.store, owner, NOTE, value_of(json_write(now)), error);
}
