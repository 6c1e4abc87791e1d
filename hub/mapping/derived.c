/* `unify`, `sessions`, `segment` and `journey`, and the fields that each gives its entity. */
#include "hub/mapping/sections.h"

enum { DEFAULT_MAX_ROWS = 1000, MOST_KEYS = 64, MOST_UNIFIED = 64 };

static const Field a_timestamp = {.type = TYPE_TIMESTAMP};
static const Field an_integer = {.type = TYPE_INTEGER};
static const Field a_text = {.type = TYPE_TEXT};

const Node *derived_sources(Reader *reader, DerivedKind kind, const Node *definition)
{
    static const char *const keys[][8] = {
        [DERIVED_UNIFY] = {"keys", "from", "fields"},
        [DERIVED_SESSIONS] = {"of", "by", "at", "gap", "carry", "keep"},
        [DERIVED_SEGMENT] = {"of", "rule", "carry"},
        [DERIVED_JOURNEY] = {"of", "enter", "goal", "exit", "again", "carry", "steps"},
    };
    const Node *map = read_map(reader, definition, keys[kind]);
    if (kind != DERIVED_UNIFY) {
        read_text(reader, read_required(reader, map, "of"));
        return read_list(reader, node_get(map, "of"));
    }
    const Node *from = read_map(reader, read_required(reader, map, "from"), NULL);
    if (from->count == 0)
        reader_fail(reader, from->place, NULL, "\"from\" names no entity");
    reader_allows(reader, from->place, from->count, MOST_UNIFIED, "entities to unify");
    Node *names = arena_array(reader->tree, Node, 1);
    *names = (Node){.kind = NODE_LIST, .items = from->keys, .count = reader->error ? 0 : from->count};
    return names;
}

static void read_keys(Reader *reader, Unify *unify, const Node *node)
{
    const Node *map = read_map(reader, node, NULL);
    if (!reader_allows(reader, map->place, map->count, MOST_KEYS, "keys to unify by"))
        return;
    unify->keys = arena_array(reader->arena, UnifyKey, map->count);
    unify->n_keys = map->count;
    for (size_t i = 0; i < map->count; i++) {
        UnifyKey *key = &unify->keys[i];
        const Node *options =
            read_map(reader, map->items[i], (Words){"distinct", "ignore", "pattern", "max_rows", NULL});
        key->name = read_text(reader, map->keys[i]);
        key->distinct = read_boolean(reader, node_get(options, "distinct"), false);
        key->ignore = read_values(reader, node_get(options, "ignore"), &key->n_ignore);
        key->pattern = read_pattern(reader, node_get(options, "pattern"));
        key->max_rows = read_integer(reader, node_get(options, "max_rows"), 1, INT32_MAX, DEFAULT_MAX_ROWS);
    }
}

static void read_unify_source(Reader *reader, const Unify *unify, UnifySource *source, const Node *node)
{
    const char *names[MOST_KEYS + 1] = {0};
    for (size_t k = 0; k < unify->n_keys; k++)
        names[k] = unify->keys[k].name;
    const Node *map = read_map(reader, node, names);
    if (map->count == 0)
        reader_fail(reader, node->place, "Write {KEY: FIELD}.", "\"%s\" gives no key", source->entity->name);
    source->keys = arena_array(reader->arena, const Field *, unify->n_keys);
    for (size_t k = 0; k < unify->n_keys; k++)
        if (node_find(map, names[k]))
            source->keys[k] = read_field_name(reader, source->entity, node_find(map, names[k]));
}

static GoldenChoice read_golden_choice(Reader *reader, const Unify *unify, const Node *node)
{
    g_auto(GStrv) names = g_strsplit(read_text(reader, node), ".", 2);
    if (g_strv_length(names) != 2) {
        reader_fail(reader, node->place, NULL, "\"%s\" takes ENTITY.FIELD", node->label);
        return (GoldenChoice){0};
    }
    const Entity *entity = find_entity(reader, node->place, names[0]);
    for (size_t i = 0; i < unify->n_sources; i++)
        if (unify->sources[i].entity == entity)
            return (GoldenChoice){.source = i, .field = find_field(reader, entity, node->place, names[1])};
    reader_fail(reader, node->place, NULL, "entity \"%s\" is not listed in \"from\"", names[0]);
    return (GoldenChoice){0};
}

static void read_golden_field(Reader *reader, Entity *entity, Unify *unify, const Node *key, const Node *node)
{
    size_t count = 0;
    read_texts(reader, node, &count);
    const Node *list = read_list(reader, node);
    const Field *target = NULL;
    for (size_t i = 0; i < count; i++) {
        GoldenChoice choice = read_golden_choice(reader, unify, list->items[i]);
        if (!choice.field)
            return;
        if (!target)
            target = add_derived_field(entity, read_text(reader, key), key->place, choice.field);
        if (choice.field->type != target->type || choice.field->target != target->target ||
            choice.field->codes != target->codes)
            reader_fail(reader, list->items[i]->place, NULL, "\"%s\" is not of the same type as \"%s\"",
                        list->items[i]->text, list->items[0]->text);
        choice.target = target->index;
        unify->choices[unify->n_choices++] = choice;
    }
}

static void read_unify(Reader *reader, Entity *entity, Unify *unify, const Node *map, size_t spare)
{
    read_keys(reader, unify, read_required(reader, map, "keys"));
    const Node *from = node_get(map, "from");
    unify->sources = arena_array(reader->arena, UnifySource, from->count);
    for (size_t i = 0; i < from->count && !reader->error; i++) {
        UnifySource *source = &unify->sources[unify->n_sources++];
        source->entity = read_entity_name(reader, from->keys[i]);
        source->reference = entity_field(source->entity, entity->name);
        if (!source->reference->derived)
            reader_fail(reader, source->reference->place, "Rename one of the two.",
                        "entity \"%s\" gives \"%s\" a field of its own name", entity->name, source->entity->name);
        read_unify_source(reader, unify, source, from->items[i]);
    }
    const Node *fields = read_map(reader, node_get(map, "fields"), NULL);
    entity->fields = arena_array(reader->arena, Field, fields->count + spare);
    unify->choices = arena_array(reader->arena, GoldenChoice, fields->nodes);
    for (size_t i = 0; i < fields->count && !reader->error; i++)
        read_golden_field(reader, entity, unify, fields->keys[i], fields->items[i]);
}

/* A field that is named after `source` is renamed along with it. */
static void add_namesake(Reader *reader, Entity *entity, const char *prefix, const Field *source, Place place,
                         const Field *like)
{
    Field *field = add_derived_field(entity, arena_printf(reader->arena, "%s%s", prefix, source->name), place, like);
    field->was = source->was ? arena_printf(reader->arena, "%s%s", prefix, source->was) : NULL;
}

static void read_sessions(Reader *reader, Entity *entity, Derived *derived, const Node *map)
{
    Sessions *sessions = &derived->sessions;
    sessions->by = read_field_name(reader, derived->of, read_required(reader, map, "by"));
    sessions->at = read_field_name(reader, derived->of, read_required(reader, map, "at"));
    sessions->gap_ms = read_duration(reader, read_required(reader, map, "gap"), 0);
    if (reader->error)
        return;
    if (sessions->at->type != TYPE_TIMESTAMP)
        reader_fail(reader, node_get(map, "at")->place, "Only an instant can be compared with the source's clock.",
                    "field \"%s\" is of type %s, not timestamp", sessions->at->name, type_name(sessions->at->type));
    add_namesake(reader, entity, "", sessions->by, node_get(map, "by")->place, sessions->by);
    add_derived_field(entity, "started_at", derived->place, &a_timestamp);
    add_derived_field(entity, "ended_at", derived->place, &a_timestamp);
    add_derived_field(entity, "events", derived->place, &an_integer);
    for (size_t i = 0; i < derived->carry.count; i++) {
        const Field *field = derived->carry.fields[i];
        Place place = node_get(map, "carry")->place;
        add_namesake(reader, entity, "first_", field, place, field);
        add_namesake(reader, entity, "last_", field, place, field);
        add_namesake(reader, entity, "distinct_", field, place, &an_integer);
    }
}

static void add_member_fields(Reader *reader, Entity *entity, const Derived *derived, const Node *carry)
{
    add_derived_field(entity, "member", derived->place, &(Field){.type = TYPE_REF, .target = derived->of});
    if (derived->kind == DERIVED_JOURNEY)
        add_derived_field(entity, "action", derived->place, &a_text);
    add_derived_field(entity, derived->kind == DERIVED_JOURNEY ? "at" : "since", derived->place, &a_timestamp);
    for (size_t i = 0; i < derived->carry.count; i++)
        add_namesake(reader, entity, "", derived->carry.fields[i], carry->place, derived->carry.fields[i]);
}

Derived *read_derived(Reader *reader, Entity *entity, DerivedKind kind, const Node *definition, size_t spare_fields)
{
    Derived *derived = arena_array(reader->arena, Derived, 1);
    *derived = (Derived){.kind = kind, .place = definition->place, .signature = node_hash(definition, kind)};
    if (kind == DERIVED_UNIFY) {
        read_unify(reader, entity, &derived->unify, definition, spare_fields);
        return derived;
    }
    derived->of = read_entity_name(reader, node_get(definition, "of"));
    derived->carry = read_field_names(reader, derived->of, node_get(definition, "carry"));
    entity->fields =
        arena_array(reader->arena, Field, SESSION_CARRIED + (CARRIED_WIDTH * derived->carry.count) + spare_fields);
    if (kind == DERIVED_SESSIONS)
        read_sessions(reader, entity, derived, definition);
    else
        add_member_fields(reader, entity, derived, node_get(definition, "carry"));
    return derived;
}

/* A session that is not kept has no id for other rows to refer to. */
static void check_keep(Reader *reader, const Rule *rule)
{
    if (rule && rule->kind > RULE_FIELD)
        reader_fail(reader, rule->place, "Put a segment on top of the sessions for that.",
                    "\"keep\" can test only a session's fields, and those that they refer to");
    for (size_t i = 0; rule && i < rule->n_children; i++)
        check_keep(reader, rule->children[i]);
}

void read_derived_rules(Reader *reader, const Entity *entity, Derived *derived, const Node *definition)
{
    Journey *journey = &derived->journey;
    if (derived->kind == DERIVED_SESSIONS)
        derived->sessions.keep = read_rule(reader, entity, node_get(definition, "keep"));
    check_keep(reader, derived->sessions.keep);
    if (derived->kind == DERIVED_SEGMENT)
        derived->rule = read_rule(reader, derived->of, read_required(reader, definition, "rule"));
    if (derived->kind != DERIVED_JOURNEY)
        return;
    journey->enter = read_rule(reader, derived->of, read_required(reader, definition, "enter"));
    journey->goal = read_rule(reader, derived->of, node_get(definition, "goal"));
    journey->exit = read_rule(reader, derived->of, node_get(definition, "exit"));
    journey->again = (Again)read_choice(reader, node_get(definition, "again"),
                                        (Words){"never", "after_exit", "always", NULL}, AGAIN_NEVER);
    read_steps(reader, derived->of, journey, read_required(reader, definition, "steps"));
}
