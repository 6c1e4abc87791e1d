/* Many small appends to a GString, each of which would cost a call into GLib. */
#pragma once

#include <glib.h>

/* Makes it `size` bytes longer, and returns those for the caller to fill. */
static inline char *buffer_extend(GString *buffer, size_t size)
{
    if (buffer->len + size >= buffer->allocated_len)
        g_string_set_size(buffer, buffer->len + size);
    else
        buffer->str[buffer->len += size] = '\0';
    return buffer->str + buffer->len - size;
}

static inline void buffer_append(GString *buffer, const void *bytes, size_t size)
{
    memcpy(buffer_extend(buffer, size), bytes, size);
}
