/* `entities`. Fields come first, for all of them, since rules, templates and derived entities name each other's. */
#include "hub/mapping/sections.h"

#define DEFAULT_DELETES_SHARE 0.1

typedef enum { DRAFT_NAMED, DRAFT_SHAPING, DRAFT_SHAPED } DraftState;

/* An entity while it is being read. Until the entities are sorted, `index` is that of its draft. */
typedef struct {
    Entity *entity;
    const Node *map;
    const Node *definition; /* Its `fields`, or how it is derived. */
    int kind;               /* A DerivedKind, or -1. */
    Derived *derived;
    GSList *unifiers; /* const Entity *: each gives it one more field. */
    DraftState state;
} Draft;

static Policy read_policy(Reader *reader, const Node *node, Policy otherwise)
{
    if (!node)
        return otherwise;
    if (node->kind != NODE_LIST && !mapping_system(reader->mapping, node->text)) {
        bool manual = read_choice(reader, node, (Words){"latest", "manual", NULL}, 0);
        return (Policy){.kind = manual ? POLICY_MANUAL : POLICY_LATEST};
    }
    Policy policy = {.kind = POLICY_PRIORITY};
    read_texts(reader, node, &policy.n_priority);
    const Node *names = read_list(reader, node);
    policy.priority = arena_array(reader->arena, const System *, names->count);
    for (size_t i = 0; i < names->count; i++)
        policy.priority[i] = find_system(reader, names->items[i]);
    return policy;
}

static Type read_type(Reader *reader, const Node *node)
{
    const char *names[TYPE_REF + 1] = {0};
    for (int type = 0; type < TYPE_REF; type++)
        names[type] = type_name((Type)type);
    if (g_hash_table_contains(reader->entities, node->text) && !g_strv_contains(names, node->text))
        reader_fail(reader, node->place, arena_printf(reader->tree, "For a reference, write {ref: %s}.", node->text),
                    "\"%s\" is an entity, not a type", node->text);
    Node labelled = *node;
    labelled.label = node->kind == NODE_SCALAR ? "type" : node->label;
    return (Type)read_choice(reader, &labelled, names, TYPE_TEXT);
}

static const CodeList *read_code_list_name(Reader *reader, const Node *node)
{
    const Mapping *mapping = reader->mapping;
    const char *name = read_text(reader, node);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < mapping->n_codes; i++) {
        if (strcmp(mapping->codes[i].name, name) == 0)
            return &mapping->codes[i];
        g_ptr_array_add(names, (void *)mapping->codes[i].name);
    }
    reader_unknown(reader, node->place, "code list", name, names);
    return NULL;
}

static void read_field(Reader *reader, Field *field, const Node *node)
{
    if (node->kind != NODE_MAP) {
        field->type = read_type(reader, node);
        return;
    }
    read_map(reader, node, (Words){"type", "ref", "code", "conflicts", "was", NULL});
    read_one_of(reader, node, (Words){"type", "ref", "code", NULL});
    if (node_get(node, "type")) {
        field->type = read_type(reader, node_get(node, "type"));
    } else if (node_get(node, "ref")) {
        field->type = TYPE_REF;
        field->target = read_entity_name(reader, node_get(node, "ref"));
    } else if (node_get(node, "code")) {
        field->type = TYPE_CODE;
        field->codes = read_code_list_name(reader, node_get(node, "code"));
    }
    field->policy = read_policy(reader, node_get(node, "conflicts"), field->policy);
    field->was = read_text(reader, node_get(node, "was"));
}

static void read_fields(Reader *reader, const Draft *draft, size_t spare)
{
    Entity *entity = draft->entity;
    const Node *map = read_map(reader, draft->definition, NULL);
    Policy policy = read_policy(reader, node_get(draft->map, "conflicts"), (Policy){.kind = POLICY_LATEST});
    check_names(reader, map, "field", MAPPING_MAX_NAME_BYTES);
    entity->fields = arena_array(reader->arena, Field, map->count + spare);
    for (size_t i = 0; i < map->count && !reader->error; i++) {
        Field *field = &entity->fields[entity->n_fields++];
        *field = (Field){.name = map->keys[i]->text, .index = i, .place = map->keys[i]->place, .policy = policy};
        read_field(reader, field, map->items[i]);
    }
}

Field *add_derived_field(Entity *entity, const char *name, Place place, const Field *like)
{
    Field *field = &entity->fields[entity->n_fields];
    *field = (Field){.name = name, .index = entity->n_fields++, .place = place, .derived = true};
    field->type = like->type;
    field->target = like->target;
    field->codes = like->codes;
    return field;
}

/* A derived entity's fields take their types from its sources', so those are shaped first. */
static void shape(Reader *reader, Draft *drafts, Draft *draft)
{
    Entity *entity = draft->entity;
    if (draft->state == DRAFT_SHAPING)
        reader_fail(reader, entity->place, NULL, "entity \"%s\" is derived from itself", entity->name);
    if (draft->state != DRAFT_NAMED || reader->error)
        return;
    draft->state = DRAFT_SHAPING;
    size_t spare = g_slist_length(draft->unifiers);
    if (draft->kind < 0) {
        read_fields(reader, draft, spare);
    } else {
        const Node *names = derived_sources(reader, (DerivedKind)draft->kind, draft->definition);
        for (size_t i = 0; i < names->count && !reader->error; i++)
            shape(reader, drafts, &drafts[read_entity_name(reader, names->items[i])->index]);
        if (!reader->error)
            entity->derived = draft->derived =
                read_derived(reader, entity, (DerivedKind)draft->kind, draft->definition, spare);
    }
    for (GSList *item = draft->unifiers; item && !reader->error; item = item->next) {
        const Entity *unifier = item->data;
        add_derived_field(entity, unifier->name, unifier->place, &(Field){.type = TYPE_REF, .target = unifier})->was =
            unifier->was;
    }
    reader_allows(reader, entity->place, entity->n_fields, MAPPING_MAX_FIELDS, "fields in an entity");
    draft->state = DRAFT_SHAPED;
}

static void read_match(Reader *reader, Entity *entity, const Node *node)
{
    /* Rows that a system holds of its own are not the hub's derived rows, unless the mapping says how to tell. */
    entity->match_none = node ? strcmp(node->text, "none") == 0 : entity->derived != NULL;
    if (!node || entity->match_none)
        return;
    bool alternatives = false;
    for (size_t i = 0; node->kind == NODE_LIST && i < node->count; i++)
        alternatives |= node->items[i]->kind == NODE_LIST;
    entity->n_match = alternatives ? node->count : 1;
    entity->match = arena_array(reader->arena, FieldList, entity->n_match);
    for (size_t i = 0; i < entity->n_match; i++)
        entity->match[i] = read_field_names(reader, entity, alternatives ? node->items[i] : node);
}

static void read_max_deletes(Reader *reader, Entity *entity, const Node *node)
{
    entity->max_deletes = entity->derived ? INT64_MAX : -1;
    entity->max_deletes_share = DEFAULT_DELETES_SHARE;
    if (node && g_str_has_suffix(node->text, "%"))
        entity->max_deletes_share = read_percent(reader, node) / 100;
    else if (node && strpbrk(node->text, ".,"))
        reader_fail(reader, node->place, "Write a count such as 1000, or a share such as 10%.",
                    "\"max_deletes\" cannot be \"%s\"", node->text);
    else
        entity->max_deletes = read_integer(reader, node, 0, INT64_MAX, entity->max_deletes);
}

/* Once a record has expired, only its row's stamp keeps it from being imported again. */
static void check_retain(Reader *reader, const Entity *entity, Place place)
{
    if (!entity->append_only)
        reader_fail(reader, place, "Rows that can change must stay in the hub.",
                    "\"retain\" needs `append_only: true`");
    if (entity->n_match || entity->similar.count)
        reader_fail(reader, place, NULL, "\"retain\" cannot go with \"%s\"", entity->n_match ? "match" : "similar");
    for (const Binding *binding = entity->bindings; binding < entity->bindings + entity->n_bindings; binding++) {
        if (binding->direction == DIRECTION_BOTH)
            reader_fail(reader, binding->place, "A row that the hub wrote would later be taken for a new one.",
                        "with \"retain\", \"%s\" needs `direction: import` or `direction: export`",
                        binding->system->name);
        if (binding->direction == DIRECTION_IMPORT && !binding->changed && !binding->system->is_stream)
            reader_fail(reader, binding->place, "Name the column that says when a row was inserted.",
                        "with \"retain\", \"%s\" needs \"changed\"", binding->system->name);
    }
}

static void read_details(Reader *reader, const Draft *draft)
{
    Entity *entity = draft->entity;
    const Node *map = draft->map;
    for (const char *const *key = (Words){"conflicts", "max_deletes", "append_only", "retain", NULL}; *key; key++)
        if (entity->derived && node_get(map, *key))
            reader_fail(reader, node_get(map, *key)->place, NULL, "\"%s\" does not apply to a derived entity", *key);
    read_match(reader, entity, node_get(map, "match"));
    read_max_deletes(reader, entity, node_get(map, "max_deletes"));
    entity->similar = read_field_names(reader, entity, node_get(map, "similar"));
    reader_allows(reader, entity->place, entity->similar.count, SIMILAR_MAX_FIELDS, "fields in `similar`");
    entity->append_only = read_boolean(reader, node_get(map, "append_only"), false);
    entity->retain_ms = read_duration(reader, node_get(map, "retain"), 0);
    if (draft->derived)
        read_derived_rules(reader, entity, draft->derived, draft->definition);
    if (!reader->error)
        read_bindings(reader, entity, node_get(map, "systems"));
    if (!reader->error)
        check_field_names(reader, entity);
    if (!reader->error && entity->retain_ms)
        check_retain(reader, entity, node_get(map, "retain")->place);
}

static void name_entity(Reader *reader, Draft *draft, const Node *key, const Node *node)
{
    static Words kinds = {"fields", "unify", "sessions", "segment", "journey", NULL};
    Mapping *mapping = reader->mapping;
    Entity *entity = draft->entity = arena_array(reader->arena, Entity, 1);
    *entity = (Entity){.name = key->text, .place = key->place, .index = mapping->n_entities};
    mapping->entities[mapping->n_entities++] = entity;
    g_hash_table_insert(reader->entities, (void *)entity->name, entity);
    for (const char *const *prefix = (Words){"navette_", "sqlite_", NULL}; *prefix; prefix++)
        if (g_ascii_strncasecmp(entity->name, *prefix, strlen(*prefix)) == 0)
            reader_fail(reader, key->place, "Give the entity another name; a binding's `table` can still be this one.",
                        "names that start with \"%s\" are kept for the hub's own tables", *prefix);
    draft->map = read_map(reader, node,
                          (Words){"fields", "systems", "match", "conflicts", "max_deletes", "similar", "was",
                                  "append_only", "retain", "unify", "sessions", "segment", "journey", NULL});
    int kind = read_one_of(reader, draft->map, kinds);
    draft->kind = kind - 1;
    draft->definition = kind < 0 ? NULL : node_get(draft->map, kinds[kind]);
    entity->was = read_text(reader, node_get(draft->map, "was"));
}

static void find_sources(Reader *reader, Draft *drafts, const Draft *draft)
{
    const Node *names = derived_sources(reader, (DerivedKind)draft->kind, draft->definition);
    for (size_t i = 0; i < names->count; i++) {
        const Entity *source = read_entity_name(reader, names->items[i]);
        if (source && draft->kind == DERIVED_UNIFY)
            drafts[source->index].unifiers = g_slist_append(drafts[source->index].unifiers, draft->entity);
    }
}

void read_entities(Reader *reader, const Node *entities)
{
    const Node *map = read_map(reader, entities, NULL);
    check_names(reader, map, "entity", MAPPING_MAX_NAME_BYTES);
    reader_allows(reader, map->place, map->count, MAPPING_MAX_ENTITIES, "entities");
    reader->mapping->entities = arena_array(reader->arena, Entity *, map->count);
    Draft *drafts = arena_array(reader->tree, Draft, map->count);
    for (size_t i = 0; i < map->count && !reader->error; i++)
        name_entity(reader, &drafts[i], map->keys[i], map->items[i]);
    for (size_t i = 0; i < map->count && !reader->error; i++)
        if (drafts[i].kind >= 0)
            find_sources(reader, drafts, &drafts[i]);
    for (size_t i = 0; i < map->count && !reader->error; i++)
        shape(reader, drafts, &drafts[i]);
    for (size_t i = 0; i < map->count && !reader->error; i++)
        read_details(reader, &drafts[i]);
    for (size_t i = 0; i < map->count && !reader->error; i++)
        check_references(reader, drafts[i].entity);
    for (size_t i = 0; i < map->count; i++)
        g_slist_free(drafts[i].unifiers);
}
