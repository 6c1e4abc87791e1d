/* A row's key as one text: the value itself for one column; for several, the values joined by commas, with a
 * backslash before each comma or backslash in them. */
#pragma once

#include "hub/model/value.h"

#define KEY_MAX_BYTES 2000 /* Within what an index of a PostgreSQL hub takes. */

Value key_join(Arena *arena, const Value *parts, size_t count); /* Null if a part is. */
/* False if `key` has not `count` parts. */
bool key_split(Arena *arena, Value key, Value *parts, size_t count);

/* Stands for a row that is gone while its key already belongs to another row. No table has such a key. */
static inline Value key_void(Arena *arena, int64_t hub_id)
{
    return value_of(arena_printf(arena, "(gone)%" G_GINT64_FORMAT, hub_id));
}

/* Likewise, when the row that has `key` now may be the same one after all. */
static inline Value key_doubted(Arena *arena, Value key)
{
    return value_of(arena_printf(arena, "(gone)?%s", key.data));
}

static inline bool key_is_void(Value key)
{
    return key.data && key.data[0] == '(' && g_str_has_prefix(key.data, "(gone)");
}

/* Stands for the key of a row that a dry run would have inserted. */
static inline Value key_pretend(Arena *arena, int64_t hub_id)
{
    return value_of(arena_printf(arena, "(new)%" G_GINT64_FORMAT, hub_id));
}

/* For a GHashTable whose keys are `const Value *`. */
guint key_hash(const void *value);
gboolean key_equal(const void *a, const void *b);
