#include "hub/model/copy_text.h"

#include "hub/model/hex.h"

static void append_escaped(GString *out, const char *text)
{
    static const char special[] = "\\\t\n\r", letters[] = "\\tnr";
    for (;;) {
        size_t plain = strcspn(text, special);
        g_string_append_len(out, text, (gssize)plain);
        text += plain;
        if (!*text)
            return;
        g_string_append_c(out, '\\');
        g_string_append_c(out, letters[strchr(special, *text++) - special]);
    }
}

void copy_text_append(GString *out, Type type, Value value)
{
    if (value_is_null(value))
        g_string_append(out, "\\N");
    else if (type == TYPE_BYTES)
        hex_append(g_string_append(out, "\\\\x"), value);
    else
        append_escaped(out, value.data);
}
