/* Names: those that the hub's tables can take, and finding what one stands for. */
#include "hub/mapping/sections.h"

/* SQLite does not tell names apart by their case. */
static void claim_name(Reader *reader, GHashTable *taken, const char *what, const char *name, const Place *place)
{
    char *folded = g_ascii_strdown(name, -1);
    const Place *first = g_hash_table_lookup(taken, folded);
    if (first && !reader->error) {
        reader_repeated(reader, *place, *first, arena_printf(reader->tree, "the %s name", what), name);
        error_hint(&reader->error, "Names, and old names in `was`, must differ by more than their case.");
    }
    g_hash_table_insert(taken, folded, (void *)place);
}

static void check_spelling(Reader *reader, Place place, const char *what, const char *name, size_t most_bytes)
{
    size_t size = strlen(name);
    if (size > most_bytes)
        reader_fail(reader, place, "PostgreSQL would cut it short.", "this %s name is longer than %zu bytes", what,
                    most_bytes);
    else if (strpbrk(name, ".:"))
        reader_fail(reader, place, "A key needs a space after its colon.", "a %s name cannot hold \".\" or \":\"",
                    what);
    else if (size && (name[0] == ' ' || name[size - 1] == ' '))
        reader_fail(reader, place, NULL, "the %s name \"%s\" starts or ends with a space", what, name);
}

void check_names(Reader *reader, const Node *map, const char *what, size_t most_bytes)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < map->count; i++) {
        const Node *key = map->keys[i];
        check_spelling(reader, key->place, what, read_text(reader, key), most_bytes);
        claim_name(reader, taken, what, key->text, &key->place);
    }
    for (size_t i = 0; i < map->count; i++) {
        const Node *was = node_get(map->items[i], "was");
        if (was && g_ascii_strcasecmp(read_text(reader, was), map->keys[i]->text) != 0)
            claim_name(reader, taken, what, was->text, &was->place);
    }
}

static bool is_hub_column(const Entity *entity, const char *name)
{
    g_autofree char *folded = g_ascii_strdown(name, -1);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const char *system = entity->bindings[i].system->name;
        if (g_ascii_strncasecmp(folded, system, strlen(system)) == 0 && strcmp(folded + strlen(system), "_id") == 0)
            return true;
    }
    return g_strv_contains((Words){"hub_id", "modified_at", "deleted_at", NULL}, folded);
}

void check_field_names(Reader *reader, const Entity *entity)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < entity->n_fields; i++) {
        const Field *field = &entity->fields[i];
        check_spelling(reader, field->place, "field", field->name, MAPPING_MAX_NAME_BYTES);
        claim_name(reader, taken, "field", field->name, &field->place);
        if (is_hub_column(entity, field->name))
            reader_fail(reader, field->place, "Give the field another name; `columns` can still map it to that column.",
                        "the hub's table \"%s\" has a column \"%s\" of its own", entity->name, field->name);
    }
}

const System *find_system(Reader *reader, const Node *name)
{
    const Mapping *mapping = reader->mapping;
    const System *system = mapping_system(mapping, read_text(reader, name));
    if (system || reader->error)
        return system;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < mapping->n_systems; i++)
        g_ptr_array_add(names, (void *)mapping->systems[i].name);
    reader_unknown(reader, name->place, "system", name->text, names);
    return NULL;
}

const Entity *find_entity(Reader *reader, Place place, const char *name)
{
    const Entity *entity = g_hash_table_lookup(reader->entities, name);
    if (entity || reader->error)
        return entity;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < reader->mapping->n_entities; i++)
        g_ptr_array_add(names, (void *)reader->mapping->entities[i]->name);
    reader_unknown(reader, place, "entity", name, names);
    return NULL;
}

const Field *find_field(Reader *reader, const Entity *entity, Place place, const char *name)
{
    if (reader->error)
        return NULL;
    const Field *field = entity_field(entity, name);
    if (field)
        return field;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < entity->n_fields; i++)
        g_ptr_array_add(names, (void *)entity->fields[i].name);
    place_error(&reader->error, place, "entity \"%s\" has no field %s", entity->name,
                value_quote(reader->tree, TYPE_TEXT, value_of(name)));
    if (strchr(name, ','))
        error_hint(&reader->error, "Several fields make a list: [%s].", name);
    else
        error_suggest(&reader->error, name, names);
    return NULL;
}

const Entity *read_entity_name(Reader *reader, const Node *name)
{
    return find_entity(reader, name->place, read_text(reader, name));
}

const Field *read_field_name(Reader *reader, const Entity *entity, const Node *name)
{
    return find_field(reader, entity, name->place, read_text(reader, name));
}

FieldList read_field_names(Reader *reader, const Entity *entity, const Node *names)
{
    FieldList list = {0};
    read_texts(reader, names, &list.count);
    const Node *items = read_list(reader, names);
    list.fields = arena_array(reader->arena, const Field *, list.count);
    for (size_t i = 0; i < list.count; i++)
        list.fields[i] = read_field_name(reader, entity, items->items[i]);
    return reader->error ? (FieldList){0} : list;
}
