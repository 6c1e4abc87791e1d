/* An entity's `systems`. */
#include "hub/mapping/sections.h"

static Filter *read_filters(Reader *reader, const Node *node, size_t *count)
{
    const Node *map = read_map(reader, node, NULL);
    Filter *filters = arena_array(reader->arena, Filter, map->count);
    for (size_t i = 0; i < map->count; i++) {
        Filter *filter = &filters[i];
        const Node *values = map->items[i];
        filter->column = read_text(reader, map->keys[i]);
        filter->place = map->keys[i]->place;
        filter->negated = values->kind == NODE_MAP;
        if (filter->negated && !node_find(read_map(reader, values, (Words){"not", NULL}), "not"))
            read_required(reader, values, "not");
        filter->values = read_values(reader, filter->negated ? node_find(values, "not") : values, &filter->n_values);
    }
    *count = map->count;
    return filters;
}

static void read_joins(Reader *reader, Binding *binding, const Node *node)
{
    const Node *map = read_map(reader, node, NULL);
    check_names(reader, map, "join", MAPPING_MAX_NAME_BYTES);
    if (!reader_allows(reader, map->place, map->count, MAPPING_MAX_FIELDS, "joins in a binding"))
        return;
    binding->joins = arena_array(reader->arena, Join, map->count);
    binding->n_joins = map->count;
    for (size_t i = 0; i < map->count; i++) {
        Join *join = &binding->joins[i];
        const Node *side = read_map(reader, map->items[i], (Words){"table", "on", "where", "changed", NULL});
        join->name = map->keys[i]->text;
        join->place = map->keys[i]->place;
        join->table = read_text(reader, read_required(reader, side, "table"));
        join->on = read_text(reader, read_required(reader, side, "on"));
        join->changed = read_text(reader, node_get(side, "changed"));
        join->where = read_filters(reader, node_get(side, "where"), &join->n_where);
    }
}

static void read_on_insert(Reader *reader, Binding *binding, const Node *node)
{
    const Node *map = read_map(reader, node, NULL);
    binding->on_insert = arena_array(reader->arena, OnInsert, map->count);
    binding->n_on_insert = map->count;
    for (size_t i = 0; i < map->count; i++) {
        OnInsert *filler = &binding->on_insert[i];
        filler->column = read_text(reader, map->keys[i]);
        filler->place = map->keys[i]->place;
        if (map->items[i]->kind != NODE_MAP) {
            filler->constant = read_value(reader, map->items[i]);
            continue;
        }
        const Node *how = read_required(reader, read_map(reader, map->items[i], (Words){"generate", NULL}), "generate");
        filler->generate = (Generate)(GENERATE_NOW + read_choice(reader, how, (Words){"now", "uuid", "key", NULL}, 0));
    }
}

static void read_soft_delete(Reader *reader, SoftDelete *deleted, const Node *node)
{
    const Node *map = read_map(reader, node, (Words){"column", "value", "alive", NULL});
    const Node *column = read_required(reader, map, "column");
    deleted->column = read_text(reader, column);
    deleted->place = column->place;
    for (const char *const *key = (Words){"value", "alive", NULL}; *key; key++)
        if (!node_find(map, *key))
            read_required(reader, map, *key);
    const Node *value = node_find(map, "value");
    deleted->stamped = value && value->kind == NODE_MAP;
    if (deleted->stamped)
        read_choice(reader, read_required(reader, read_map(reader, value, (Words){"generate", NULL}), "generate"),
                    (Words){"now", NULL}, 0);
    else
        deleted->value = read_value(reader, value);
    deleted->alive = read_value(reader, node_find(map, "alive"));
    if (!deleted->stamped && value_same_bytes(deleted->value, deleted->alive))
        reader_fail(reader, node->place, NULL, "\"value\" and \"alive\" must differ");
}

static void read_flow(Reader *reader, Binding *binding, const Node *map)
{
    const Node *node = node_get(map, "direction");
    Direction standard = binding->system->is_stream ? DIRECTION_IMPORT : DIRECTION_BOTH;
    binding->direction = read_direction(reader, node, binding->entity->derived ? DIRECTION_EXPORT : standard);
    if (node && binding->entity->derived && binding->direction != DIRECTION_EXPORT)
        reader_fail(reader, node->place, NULL, "a derived entity can only be exported");
    if (node && binding->system->is_stream && binding->direction == DIRECTION_BOTH)
        reader_fail(reader, node->place, NULL, "a topic is either imported or exported");

    const Node *create = node_get(map, "create");
    if (create && create->kind == NODE_MAP)
        binding->create_rule = read_rule(reader, binding->entity, create);
    binding->create = binding->create_rule || read_boolean(reader, create, true);
    binding->on_delete = (OnDelete)read_choice(reader, node_get(map, "on_delete"),
                                               (Words){"delete", "cascade", "keep", NULL}, ON_DELETE_DELETE);
}

static Place place_or(const Node *node, Place otherwise)
{
    return node ? node->place : otherwise;
}

static void read_table(Reader *reader, Binding *binding, const Node *map)
{
    const Node *table = node_get(map, "table");
    const Node *since = node_get(map, "since");
    binding->table = table ? read_text(reader, table) : binding->entity->name;
    binding->table_place = place_or(table, binding->place);
    binding->key = read_texts(reader, node_get(map, "key"), &binding->n_key);
    binding->key_place = place_or(node_get(map, "key"), binding->place);
    binding->changed = read_text(reader, node_get(map, "changed"));
    binding->changed_place = place_or(node_get(map, "changed"), binding->place);
    binding->since = read_text(reader, since);
    if (since && !system_is_rest(binding->system))
        reader_fail(reader, since->place, NULL, "\"since\" is only for REST systems");
    if (since && !binding->changed)
        reader_fail(reader, since->place, NULL, "\"since\" needs \"changed\", the member that it filters on");
}

static void read_binding(Reader *reader, Binding *binding, const Node *node)
{
    const Node *map = read_map(reader, node,
                               (Words){"table", "key", "changed", "since", "columns", "computed", "joins", "create",
                                       "direction", "where", "on_insert", "deleted", "on_delete", NULL});
    read_table(reader, binding, map);
    read_flow(reader, binding, map);
    binding->where = read_filters(reader, node_get(map, "where"), &binding->n_where);
    read_joins(reader, binding, node_get(map, "joins"));
    read_on_insert(reader, binding, node_get(map, "on_insert"));
    if (node_get(map, "deleted"))
        read_soft_delete(reader, &binding->deleted, node_get(map, "deleted"));
    read_columns(reader, binding, node_get(map, "columns"));
    read_computed(reader, binding, node_get(map, "computed"));
    if (!reader->error)
        check_columns(reader, binding);
}

void read_bindings(Reader *reader, Entity *entity, const Node *systems)
{
    const Mapping *mapping = reader->mapping;
    const Node *map = read_map(reader, systems, NULL);
    size_t positions[MAPPING_MAX_SYSTEMS] = {0}; /* In `map`, counted from 1. */
    for (size_t i = 0; i < map->count; i++) {
        const System *system = find_system(reader, map->keys[i]);
        if (!system)
            return;
        positions[system->index] = i + 1;
    }
    reader->sources += map->count * entity->n_fields;
    reader_allows(reader, entity->place, reader->sources, MAPPING_MAX_SOURCES, "mapped fields and codes");
    entity->bindings = arena_array(reader->arena, Binding, map->count);
    for (size_t i = 0; i < mapping->n_systems && !reader->error; i++) {
        if (!positions[i])
            continue;
        Binding *binding = &entity->bindings[entity->n_bindings];
        *binding = (Binding){.entity = entity, .system = &mapping->systems[i], .index = entity->n_bindings++};
        binding->place = map->keys[positions[i] - 1]->place;
        read_binding(reader, binding, map->items[positions[i] - 1]);
    }
}

void check_references(Reader *reader, const Entity *entity)
{
    for (const Field *field = entity->fields; field < entity->fields + entity->n_fields; field++)
        if (!field->derived && field->target && field->target->retain_ms)
            reader_fail(reader, field->place, "Take \"retain\" away from that entity.",
                        "field \"%s\" refers to \"%s\", whose records expire", field->name, field->target->name);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const Binding *binding = &entity->bindings[i];
        for (size_t k = 0; k < entity->n_fields && !reader->error; k++) {
            const Field *field = &entity->fields[k];
            if (!field->target || !binding->sources[k].column || binding_publishes(binding) ||
                entity_binding(field->target, binding->system))
                continue;
            reader_fail(reader, binding->sources[k].place, NULL,
                        "field \"%s\" refers to \"%s\", which has no keys in \"%s\"", field->name, field->target->name,
                        binding->system->name);
            error_hint(&reader->error, "Add \"%s\" to the systems of \"%s\", or list `columns` here without \"%s\".",
                       binding->system->name, field->target->name, field->name);
        }
    }
}
