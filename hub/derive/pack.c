#include "hub/derive/pack.h"

enum { DIGIT_BITS = 7, MORE = 1 << DIGIT_BITS, MOST_DIGITS = 10 };

void pack_number(GString *out, uint64_t number)
{
    char *digits = pack_room(out, MOST_DIGITS);
    size_t size = 0;
    for (; number >= MORE; number >>= DIGIT_BITS)
        digits[size++] = (char)(number | MORE);
    digits[size++] = (char)number;
    digits[size] = '\0';
    out->len += size;
}

uint64_t unpack_number(Value *packed)
{
    uint64_t number = 0;
    for (size_t i = 0; i < MIN(packed->size, MOST_DIGITS); i++) {
        unsigned char digit = (unsigned char)packed->data[i];
        number |= (uint64_t)(digit & (MORE - 1)) << (i * DIGIT_BITS);
        if (digit < MORE) {
            *packed = (Value){packed->data + i + 1, packed->size - i - 1};
            return number;
        }
    }
    *packed = VALUE_NULL;
    return 0;
}

void pack_difference(GString *out, int64_t number, int64_t from)
{
    uint64_t difference = (uint64_t)number - (uint64_t)from;
    pack_number(out, (difference << 1) ^ (0 - (difference >> 63)));
}

int64_t unpack_difference(Value *packed, int64_t from)
{
    uint64_t folded = unpack_number(packed);
    return (int64_t)((uint64_t)from + ((folded >> 1) ^ (0 - (folded & 1))));
}

void pack_bytes(GString *out, const char *bytes, size_t size)
{
    pack_number(out, size);
    g_string_append_len(out, bytes, (gssize)size);
}

Value unpack_bytes(Value *packed)
{
    uint64_t size = unpack_number(packed);
    if (!packed->data || size > packed->size)
        return *packed = VALUE_NULL;
    Value bytes = {packed->data, size};
    *packed = (Value){packed->data + size, packed->size - size};
    return bytes;
}

void pack_value(GString *out, Value value)
{
    pack_number(out, value.data ? value.size + 1 : 0);
    if (value.data)
        g_string_append_c(g_string_append_len(out, value.data, (gssize)value.size), '\0');
}

Value unpack_value(Value *packed)
{
    Value bytes = unpack_bytes(packed);
    return bytes.size ? (Value){bytes.data, bytes.size - 1} : VALUE_NULL;
}
