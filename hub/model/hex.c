#include "hub/model/hex.h"

void hex_write(Value bytes, char *out)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        *out++ = digits[(uint8_t)bytes.data[i] >> 4];
        *out++ = digits[(uint8_t)bytes.data[i] & 0xf];
    }
}

void hex_append(GString *text, Value bytes)
{
    size_t start = text->len;
    hex_write(bytes, g_string_set_size(text, start + (2 * bytes.size))->str + start);
}

Value hex_encode(Arena *arena, Value bytes)
{
    char *digits = arena_text(arena, 2 * bytes.size);
    hex_write(bytes, digits);
    return (Value){digits, 2 * bytes.size};
}

/* In ASCII, the letters of either case have bit 6 set, and count from 1 in the low four bits. */
static int digit_value(char digit)
{
    return (digit & 0xf) + (digit & 0x40 ? 9 : 0);
}

Value hex_decode(Arena *arena, Value digits)
{
    size_t size = digits.size / 2;
    char *bytes = arena_text(arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(digit_value(digits.data[2 * i]) * 16 + digit_value(digits.data[2 * i + 1]));
    return (Value){bytes, size};
}
