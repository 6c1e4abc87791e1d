/* References, between a system's keys and hub ids. */
#pragma once

#include "hub/flows/cycle.h"

/* Puts hub ids in place of the keys in each live row's references. A key that names no record becomes a dangling
 * value. The new values live in the rows' arena. `deleted` (may be NULL) gets, per field, the ids of the deleted
 * records that are referred to. */
bool references_resolve(const Flow *flow, Rows *rows, GArray **deleted, GError **error);
GArray **references_new_lists(const Entity *entity);
void references_free_lists(const Entity *entity, GArray **deleted);
/* Brings back those of `deleted` that a live record now refers to. */
bool references_keep_parents(const Flow *flow, GArray **deleted, GError **error);
/* Looks up the dangling values again. */
bool references_resolve_again(const Flow *flow, Rows *rows, GArray **deleted, GError **error);
/* The first field in which the row gives a dangling value that is not its shadow; or NULL. `record` may be NULL. */
const Field *references_unknown(const Flow *flow, const Record *record, const Row *row);

/* Whether the references of the field's target lead back to `entity`, whichever of them comes first. */
bool reference_leads_back(const Mapping *mapping, const Entity *entity, const Field *field);

/* Stands for a key that names no record. It equals no hub id, and a shadow may hold it. */
Value reference_dangling(Arena *arena, Value key);

static inline bool reference_dangles(const Field *field, Value value)
{
    return field->type == TYPE_REF && value.data && value.data[0] == '?';
}

static inline Value reference_key(Value dangling)
{
    return (Value){dangling.data + 1, dangling.size - 1};
}

/* Of a row that has no record yet, and whose `field` dangles. */
static inline bool reference_is_to_itself(const Entity *entity, const Field *field, const Row *row)
{
    return field->target == entity && value_same_bytes(reference_key(row->values[field->index]), row->key);
}

/* The flow, in the same system, of the entity that a mapped field refers to. NULL if it is no such field, or if the
 * binding publishes: its column then holds the hub id itself. */
Flow *reference_parent(const Flow *flow, const Field *field);

/* Whether the field's parents are not all dealt with before its own entity is. */
static inline bool reference_loops(const Entity *entity, const Field *field)
{
    return field->type == TYPE_REF && field->target->index >= entity->index;
}

/* Appends the live records of `child` whose `field` is one of `parents`. Both are lists of int64_t. */
bool references_to(const Flow *child, const Field *field, const GArray *parents, GArray *children, GError **error);

/* The flows (Flow *), in the same system, that refer to this one's rows and do not run: they are left out of the cycle,
 * or their tables do not fit. */
GPtrArray *flow_absent_children(const Flow *flow);
