#include "hub/merge/harm.h"

#include <math.h>

#include "hub/merge/fit.h"
#include "hub/model/decimal.h"
#include "hub/model/document.h"

static bool starts_with(Value value, Value start)
{
    return value.size > start.size && memcmp(value.data, start.data, start.size) == 0;
}

static Value after(Value value, Value start)
{
    return (Value){value.data + start.size, value.size - start.size};
}

static size_t count_byte(Value value, char byte)
{
    size_t count = 0;
    for (size_t i = 0; i < value.size; i++)
        count += value.data[i] == byte;
    return count;
}

/* Whether both are numbers, and as near as a number is to the double that is made of it. */
static bool are_near(Value a, Value b, Arena *arena)
{
    if (value_parse(TYPE_DECIMAL, a, NULL, arena, &a) || value_parse(TYPE_DECIMAL, b, NULL, arena, &b))
        return false;
    double first = g_ascii_strtod(a.data, NULL);
    double second = g_ascii_strtod(b.data, NULL);
    return first == second || fabs(first - second) < fabs(first) * 1e-13;
}

static const char *number_harm(const Column *column, Type type, Value written, Value stored, Arena *arena)
{
    bool whole_in_float = type == TYPE_INTEGER && column->type == TYPE_FLOAT;
    if ((column->enforced && !whole_in_float) || value_parse(TYPE_DECIMAL, written, NULL, arena, &written) ||
        value_parse(TYPE_DECIMAL, stored, NULL, arena, &stored) || decimal_compare(written, stored) == 0)
        return NULL;
    return whole_in_float || are_near(written, stored, arena)
               ? "has more digits than the column keeps: it stores a float"
               : NULL;
}

static const char *text_harm(const Column *column, Value written, Value stored, Arena *arena)
{
    if (starts_with(written, stored) && !value_is_blank(TYPE_TEXT, after(written, stored)))
        return arena_printf(arena, "would be cut to %zu bytes", stored.size);
    if (count_byte(stored, '?') > count_byte(written, '?') && !g_str_is_ascii(written.data))
        return "has characters that the column's character set lacks";
    bool keeps_text = column->type == TYPE_TEXT && (column->enforced || column->length);
    if (!keeps_text && !(column->enforced && column->type == TYPE_DECIMAL) && are_near(written, stored, arena))
        return "would be respelled as a number";
    return NULL;
}

const char *harm_find(const Column *column, Type type, Value written, Value stored, Arena *arena)
{
    if (!written.data || value_same_bytes(written, stored))
        return NULL;
    bool unbounded = type_is_number(type) && written.size && !decimal_is_finite(written);
    if (!stored.data)
        return written.size == 0 || unbounded ? "would be stored as null" : NULL;
    if (unbounded)
        return value_parse(TYPE_FLOAT, stored, NULL, arena, &stored) || decimal_is_finite(stored)
                   ? fit_out_of_range(column, arena)
                   : NULL;
    switch (type) {
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        return number_harm(column, type, written, stored, arena);
    case TYPE_JSON:
        return document_was_rounded(written, stored) ? "has a number with more digits than the column keeps" : NULL;
    case TYPE_BYTES:
        if (starts_with(stored, written) && count_byte(after(stored, written), '\0') == stored.size - written.size)
            return arena_printf(arena, "would be padded to %zu bytes", stored.size);
        return starts_with(written, stored) ? arena_printf(arena, "would be cut to %zu bytes", stored.size) : NULL;
    case TYPE_TEXT:
        return text_harm(column, written, stored, arena);
    default:
        return NULL;
    }
}
