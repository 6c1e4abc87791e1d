/* A double as the shortest text that reads back, and back. */
#include <float.h>
#include <math.h>

#include "hub/model/value.h"

enum { FLOAT_TEXT = 32 };

/* The fewest digits that read back, with an exponent. Zeros may follow them. */
static void print_shortest(char *text, double number)
{
    for (int digits = fabs(number) < DBL_MIN ? 1 : DBL_DIG;; digits++) {
        char format[] = {'%', '.', (char)('0' + (digits - 1) / 10), (char)('0' + (digits - 1) % 10), 'e', '\0'};
        g_ascii_formatd(text, FLOAT_TEXT, format, number);
        if (digits == DBL_DECIMAL_DIG || g_ascii_strtod(text, NULL) == number)
            return;
    }
}

/* The digits of a fraction, `rest` over two to the `bits`, until they are nearer than 1 over the same. */
static char *put_fraction(char *next, unsigned __int128 rest, int bits)
{
    const unsigned __int128 one = (unsigned __int128)1 << bits;
    unsigned __int128 margin = 1;
    int digit = 0;
    for (;; *next++ = (char)('0' + digit)) {
        margin *= 10;
        rest *= 10;
        digit = (int)(rest >> bits);
        rest &= one - 1;
        if (rest < margin || one - rest < margin)
            break;
    }
    *next++ = (char)('0' + digit + (2 * rest > one || (2 * rest == one && digit % 2)));
    return next;
}

/* Where a float has no exponent, its fraction fits in 128 bits, which spares us printf. A text reads back if it is
 * nearer than half of the last bit. */
static Value spell_plain_double(Arena *arena, double number)
{
    char text[2 * FLOAT_TEXT];
    char *first = text + FLOAT_TEXT;
    char *end = first;
    uint64_t whole = (uint64_t)fabs(number);
    double fraction = fabs(number) - (double)whole;
    if (fraction > 0) {
        int bits = DBL_MANT_DIG - ilogb(number);
        *end = '.';
        end = put_fraction(end + 1, (uint64_t)ldexp(fraction, bits), bits);
    }
    do {
        *--first = (char)('0' + whole % 10);
        whole /= 10;
    } while (whole);
    if (number < 0)
        *--first = '-';
    return value_copy(arena, (Value){first, (size_t)(end - first)});
}

Value value_of_double(Arena *arena, double number)
{
    if (fabs(number) >= 1e-4 && fabs(number) < 1e15)
        return spell_plain_double(arena, number);
    if (isnan(number))
        return value_of("NaN");
    if (isinf(number))
        return value_of(number > 0 ? "Infinity" : "-Infinity");
    if (number == 0)
        return value_of(signbit(number) ? "-0" : "0");
    char text[FLOAT_TEXT];
    print_shortest(text, number);
    char *exponent = strchr(text, 'e'), *end = exponent;
    while (end[-1] == '0')
        end--;
    memmove(end - (end[-1] == '.'), exponent, strlen(exponent) + 1);
    return value_copy(arena, value_of(text));
}

/* Up to 15 digits and their power of ten are exact doubles, so one division rounds as strtod() would. */
double value_to_double(Value number)
{
    bool negative = number.data[0] == '-';
    int64_t digits = 0, unit = 0;
    for (size_t i = negative; i < number.size; i++) {
        if (i >= DBL_DIG || !(number.data[i] == '.' || g_ascii_isdigit(number.data[i])))
            return g_ascii_strtod(number.data, NULL);
        unit = number.data[i] == '.' ? 1 : 10 * unit;
        digits = number.data[i] == '.' ? digits : 10 * digits + (number.data[i] - '0');
    }
    double size = (double)digits / (double)MAX(unit, 1);
    return negative ? -size : size;
}
