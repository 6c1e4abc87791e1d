/* A value, as a message shows it. */
#include "hub/model/hex.h"

enum { QUOTED_CHARACTERS = 60, QUOTED_BYTES = 16 };

/* Each of these two returns how many bytes it has shown. */
static size_t show_bytes(GString *shown, Value value)
{
    size_t count = MIN(value.size, QUOTED_BYTES);
    g_string_append(shown, "\\x");
    hex_append(shown, (Value){value.data, count});
    return count;
}

static size_t show_text(GString *shown, Value value)
{
    static const char plain[] = "\"\\\n\r\t";
    static const char escaped[] = "\"\\nrt";
    size_t at = 0;
    for (int count = 0; at < value.size && count < QUOTED_CHARACTERS; count++) {
        const char *next = value.data + at;
        gunichar character = g_utf8_get_char_validated(next, (gssize)(value.size - at));
        const char *special = *next ? strchr(plain, *next) : NULL;
        bool printable = g_unichar_validate(character) && g_unichar_isprint(character);
        size_t size = printable ? (size_t)(g_utf8_next_char(next) - next) : 1;
        if (special)
            g_string_append_printf(shown, "\\%c", escaped[special - plain]);
        else if (printable)
            g_string_append_len(shown, next, (gssize)size);
        else
            g_string_append_printf(shown, "\\x%02x", (unsigned char)*next);
        at += size;
    }
    return at;
}

const char *value_quote(Arena *arena, Type type, Value value)
{
    if (!value.data)
        return "null";
    g_autoptr(GString) shown = g_string_new("\"");
    if ((type == TYPE_BYTES ? show_bytes(shown, value) : show_text(shown, value)) < value.size)
        g_string_append_printf(shown, "…\" (%zu bytes)", value.size);
    else
        g_string_append_c(shown, '"');
    return arena_copy(arena, shown->str, shown->len);
}
