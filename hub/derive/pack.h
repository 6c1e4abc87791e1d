/* Numbers and values, packed one after another into few bytes. Each unpack_* takes the first from `packed`. What is
 * damaged makes `packed` null, and it stays so. */
#pragma once

#include "hub/model/value.h"

/* Where so many more bytes can be put. The caller then adds to `out->len`. */
static inline char *pack_room(GString *out, size_t size)
{
    if (out->len + size >= out->allocated_len)
        g_string_set_size(out, out->len + size)->len -= size;
    return out->str + out->len;
}

void pack_number(GString *out, uint64_t number);
uint64_t unpack_number(Value *packed);

/* Short if `number` is near `from`, on either side. */
void pack_difference(GString *out, int64_t number, int64_t from);
int64_t unpack_difference(Value *packed, int64_t from);

/* The results point into `packed`. Only a value's is followed by a NUL. */
void pack_bytes(GString *out, const char *bytes, size_t size);
Value unpack_bytes(Value *packed);
void pack_value(GString *out, Value value);
Value unpack_value(Value *packed);
