/* Some whole sessions of one actor, packed into bytes: a row of navette_session. With its own copy of the events, a
 * change costs the sessions around it, and the hub's table of events needs no index. */
#pragma once

#include "hub/model/value.h"

typedef struct {
    int64_t at_us, id;
    int64_t row;   /* The id of its session's row, or 0. */
    Value carried; /* Its values, by pack_value(). */
    bool settled;  /* Its session was closed and judged when the chunk was written. */
} Visit;

/* `layout` stands for the fields that the actor and the carried values come from. */
void chunk_write(GString *out, uint64_t layout, Value actor, const Visit *visits, size_t count);
/* Appends to `visits` (Visit). False if it is damaged. */
bool chunk_read(Value chunk, uint64_t *layout, Value *actor, GArray *visits);
