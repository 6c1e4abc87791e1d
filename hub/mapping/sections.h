/* The parts of the mapping's reader, in the order in which they run. Each relies on those before having succeeded. */
#pragma once

#include "hub/mapping/reader.h"
#include "hub/model/derived.h"

/* yaml.c: one file's tree, with aliases, << and ${NAME} resolved. NULL after a mistake. */
const Node *read_document(Reader *reader, const char *file, const char *bytes, size_t size);

/* files.c */
bool read_file(const char *path, size_t most, GString *out); /* Stops soon after `most` bytes. Sets errno. */
/* One tree for a file and all that it includes. */
const Node *read_files(Reader *reader, const char *path, const char *bytes, size_t size);

/* names.c: the keys of a map name things that become tables or columns of the hub. */
void check_names(Reader *reader, const Node *map, const char *what, size_t most_bytes);
void check_field_names(Reader *reader, const Entity *entity);
/* Each reports a name that is unknown, and then gives NULL. */
const System *find_system(Reader *reader, const Node *name);
const Entity *find_entity(Reader *reader, Place place, const char *name);
const Field *find_field(Reader *reader, const Entity *entity, Place place, const char *name);
const Entity *read_entity_name(Reader *reader, const Node *name);
const Field *read_field_name(Reader *reader, const Entity *entity, const Node *name);
FieldList read_field_names(Reader *reader, const Entity *entity, const Node *names);

/* systems.c */
void read_systems(Reader *reader, const Node *systems);
void read_hub(Reader *reader, const Node *hub);
const char *read_url(Reader *reader, const Node *node, const char *const *schemes);
bool system_is_rest(const System *system);

/* settings.c: alerts, audit and retention. */
void read_alerts(Reader *reader, const Node *node);
void read_settings(Reader *reader, const Node *root);

/* codes.c */
void read_codes(Reader *reader, const Node *codes);

/* entities.c */
void read_entities(Reader *reader, const Node *entities);
/* Appends a field that the hub computes, of the same type as `like`. The entity has room for it. */
Field *add_derived_field(Entity *entity, const char *name, Place place, const Field *like);

/* derived.c. The names of the entities that a definition draws its fields from; then its fields; then its rules. */
const Node *derived_sources(Reader *reader, DerivedKind kind, const Node *definition);
Derived *read_derived(Reader *reader, Entity *entity, DerivedKind kind, const Node *definition, size_t spare_fields);
void read_derived_rules(Reader *reader, const Entity *entity, Derived *derived, const Node *definition);

/* steps.c */
void read_steps(Reader *reader, const Entity *members, Journey *journey, const Node *steps);

/* rules.c: NULL if `node` is. */
const Rule *read_rule(Reader *reader, const Entity *entity, const Node *node);

/* bindings.c */
void read_bindings(Reader *reader, Entity *entity, const Node *systems);
void check_references(Reader *reader, const Entity *entity);

/* columns.c: `columns` and `computed`. */
void read_columns(Reader *reader, Binding *binding, const Node *columns);
void read_computed(Reader *reader, Binding *binding, const Node *computed);
void check_columns(Reader *reader, const Binding *binding);
Direction read_direction(Reader *reader, const Node *node, Direction otherwise);

/* order.c: sorts the entities, and numbers them, their bindings and their groups. */
void order_entities(Reader *reader);
