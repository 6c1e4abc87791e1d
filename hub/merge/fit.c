#include "hub/merge/fit.h"

#include <float.h>
#include <math.h>

#include "hub/model/calendar.h"
#include "hub/model/decimal.h"

enum { SAFE_DIGITS = 18 };

int64_t fit_highest(const Column *column)
{
    if (column->type == TYPE_INTEGER) {
        int bits = column->bits ? column->bits - !column->is_unsigned : 63;
        return bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1;
    }
    int digits = column->precision ? column->precision - column->scale : DBL_DIG;
    int64_t highest = 0;
    for (int i = 0; i < MIN(digits, SAFE_DIGITS); i++)
        highest = highest * 10 + 9;
    return highest;
}

const char *fit_out_of_range(const Column *column, Arena *arena)
{
    return arena_printf(arena, "is out of range for %s", column->declared);
}

static bool holds_integer(const Column *column, Value number)
{
    bool negative = number.data[0] == '-';
    if (negative && column->is_unsigned)
        return false;
    if (!column->bits)
        return true;
    if (number.size <= SAFE_DIGITS) {
        int64_t whole = value_to_int(number);
        return (negative ? -(whole + 1) : whole) <= fit_highest(column);
    }
    const char *highest = column->is_unsigned ? "18446744073709551615" : "9223372036854775807";
    return column->bits == 64 && decimal_compare(number, value_of(highest)) <= 0 &&
           decimal_compare(number, value_of("-9223372036854775808")) >= 0;
}

static const char *fit_exact_number(const Column *column, Type type, Value value, Arena *arena, Value *out)
{
    bool whole = column->type == TYPE_INTEGER;
    if (type != TYPE_FLOAT && value_is_short_integer(value)) {
        type = column->scale < 0 ? type : TYPE_INTEGER;
    } else if (type != TYPE_INTEGER && type != TYPE_DECIMAL) {
        const char *problem = value_parse(TYPE_DECIMAL, value, NULL, arena, out);
        if (problem)
            return problem;
        if (type != TYPE_FLOAT && !value_same_bytes(*out, value))
            return "would be respelled as a number";
    }
    Value exact = *out;
    if (!decimal_is_finite(exact))
        return whole && column->enforced ? fit_out_of_range(column, arena) : NULL;
    if (type != TYPE_INTEGER && (whole || column->precision))
        *out = decimal_round(arena, exact, whole ? 0 : column->scale);
    if (!type_is_number(type) && decimal_compare(*out, exact) != 0)
        return arena_printf(arena, "has more decimals than %s keeps", column->declared);
    if (!column->enforced)
        return NULL;
    bool holds =
        whole ? holds_integer(column, *out)
              : !column->precision || (int)decimal_whole_digits(*out) <= MAX(column->precision - column->scale, 0);
    return holds ? NULL : fit_out_of_range(column, arena);
}

static const char *fit_float(const Column *column, Type type, Value value, Arena *arena, Value *out)
{
    const char *problem = type == TYPE_FLOAT ? NULL : value_parse(TYPE_FLOAT, value, NULL, arena, out);
    if (problem || column->bits != 32)
        return problem;
    double size = fabs(g_ascii_strtod(out->data, NULL));
    bool holds = !isfinite(size) || size == 0 || (isfinite((float)size) && (float)size != 0);
    return holds ? NULL : fit_out_of_range(column, arena);
}

static const char *fit_text(const Column *column, Type type, Value value, Arena *arena)
{
    if (type == TYPE_BYTES && value_parse(TYPE_TEXT, value, NULL, arena, &value))
        return "is not text";
    if (!column->length || (int64_t)value.size <= column->length)
        return NULL;
    int64_t characters = 0;
    for (size_t i = 0; i < value.size; i++)
        characters += ((unsigned char)value.data[i] & 0xC0) != 0x80;
    if (characters <= column->length)
        return NULL;
    return arena_printf(arena, "is too long: %" G_GINT64_FORMAT " characters, where %" G_GINT64_FORMAT " fit",
                        characters, column->length);
}

/* For a field of another type. An engine would take "now" for a time, and drop an offset that it cannot keep. */
static const char *fit_moment(const Column *column, Value value)
{
    Moment moment = {0};
    const char *problem =
        value_is_word(value, "infinity") || value_is_word(value, "-infinity") ? NULL : moment_read(value, &moment);
    if (!problem && moment.offset_us && column->type == TYPE_DATETIME)
        return "has an offset, which the column cannot keep";
    return problem;
}

const char *fit_value(const Column *column, Type type, Value value, Arena *arena, Value *out)
{
    *out = value;
    bool exact = column->type == TYPE_INTEGER || column->type == TYPE_DECIMAL;
    if (exact && (column->enforced || type_is_number(type)))
        return fit_exact_number(column, type, value, arena, out);
    if (!column->enforced)
        return NULL;
    switch (column->type) {
    case TYPE_TEXT:
        return fit_text(column, type, value, arena);
    case TYPE_FLOAT:
        return fit_float(column, type, value, arena, out);
    case TYPE_BYTES:
        if (!column->length || (int64_t)value.size <= column->length)
            return NULL;
        return arena_printf(arena, "is too long: %zu bytes, where %" G_GINT64_FORMAT " fit", value.size,
                            column->length);
    case TYPE_TIME: /* Some engines keep spans such as 30:00:00 here, which a text field may carry. */
        *out = type == TYPE_TIME ? calendar_round(arena, type, value, column->scale) : value;
        return NULL;
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return fit_moment(column, value);
    case TYPE_DATE:
    case TYPE_UUID:
    case TYPE_JSON:
        return type == column->type ? NULL : value_parse(column->type, value, NULL, arena, out);
    default:
        return NULL;
    }
}
