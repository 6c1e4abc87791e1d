#include "hub/model/decimal.h"

#include <errno.h>
#include <float.h>
#include <math.h>

enum {
    MAX_EXPONENT = 131072, /* The digits in PostgreSQL's widest numeric. */
    QUOTIENT_DIGITS = 20,  /* How far a division goes on after the dividend's last digit. */
    PLAIN_FROM = -4,       /* A float is written without an exponent from 1e-4 to below 1e15, as PostgreSQL does. */
    PLAIN_BELOW = 15,
};

/* A number as it was written: sign, whole "." fraction, "e" exponent. */
typedef struct {
    bool negative, has_exponent;
    Value whole, fraction;
    long exponent;
} Numeral;

static Value take_digits(const char **next, const char *end)
{
    const char *start = *next;
    while (*next < end && (unsigned)(**next - '0') <= 9)
        ++*next;
    return (Value){start, (size_t)(*next - start)};
}

static bool take_sign(const char **next, const char *end)
{
    return *next < end && (**next == '-' || **next == '+') && *(*next)++ == '-';
}

static bool read_numeral(Value text, Numeral *out)
{
    const char *next = text.data;
    const char *end = next + text.size;
    *out = (Numeral){.negative = take_sign(&next, end)};
    out->whole = take_digits(&next, end);
    next += next < end && *next == '.';
    out->fraction = take_digits(&next, end);
    if (out->whole.size + out->fraction.size == 0)
        return false;
    if (next < end && (*next == 'e' || *next == 'E')) {
        next++;
        bool negative = take_sign(&next, end);
        Value digits = take_digits(&next, end);
        for (size_t i = 0; i < digits.size && out->exponent <= MAX_EXPONENT; i++)
            out->exponent = out->exponent * 10 + (digits.data[i] - '0');
        out->exponent *= negative ? -1 : 1;
        out->has_exponent = true;
        return digits.size > 0 && next == end;
    }
    return next == end;
}

static long digit_count(const Numeral *numeral)
{
    return (long)(numeral->whole.size + numeral->fraction.size);
}

/* Counting from the first that was written; zeros lie on either side. */
static char digit_at(const Numeral *numeral, long index)
{
    if (index < 0 || index >= digit_count(numeral))
        return '0';
    size_t at = (size_t)index;
    if (at < numeral->whole.size)
        return numeral->whole.data[at];
    return numeral->fraction.data[at - numeral->whole.size];
}

/* The digits from `*first` and before `*end` are those between the zeros at either end. */
static long significant(const Numeral *numeral, long *first, long *end)
{
    *first = 0;
    *end = digit_count(numeral);
    while (*first < *end && digit_at(numeral, *first) == '0')
        ++*first;
    while (*end > *first && digit_at(numeral, *end - 1) == '0')
        --*end;
    return *end - *first;
}

static Value spell(Arena *arena, const Numeral *numeral)
{
    long first = 0;
    long last = 0;
    bool zero = significant(numeral, &first, &last) == 0;
    long point = (long)numeral->whole.size + numeral->exponent;
    long start = zero ? point - 1 : MIN(first, point - 1);
    long end = MAX(point, digit_count(numeral));
    bool negative = numeral->negative && !zero;
    size_t size = (size_t)(end - start) + negative + (end > point);
    char *text = arena_text(arena, size);
    char *next = text;
    if (negative)
        *next++ = '-';
    for (long i = start; i < end; i++) {
        if (i == point)
            *next++ = '.';
        *next++ = digit_at(numeral, i);
    }
    return (Value){text, size};
}

static bool is_spelled_plainly(Value text, const Numeral *numeral)
{
    Value whole = numeral->whole;
    if (numeral->has_exponent || text.data[0] == '+' || whole.size == 0 || text.data[text.size - 1] == '.')
        return false;
    if (whole.data[0] != '0')
        return true;
    long first = 0;
    long end = 0;
    return whole.size == 1 && (!numeral->negative || significant(numeral, &first, &end) > 0);
}

static bool read_special(Value text, Value *out)
{
    static const char *const spellings[][2] = {
        {"nan", "NaN"},       {"infinity", "Infinity"},   {"+infinity", "Infinity"}, {"inf", "Infinity"},
        {"+inf", "Infinity"}, {"-infinity", "-Infinity"}, {"-inf", "-Infinity"},     {"-nan", "NaN"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (value_is_word(text, spellings[i][0])) {
            *out = value_of(spellings[i][1]);
            return true;
        }
    }
    return false;
}

const char *decimal_parse(Value text, Arena *arena, Value *out)
{
    Numeral numeral;
    if (!read_numeral(text, &numeral))
        return read_special(text, out) ? NULL : "is not a number";
    if (labs(numeral.exponent) > MAX_EXPONENT)
        return "has an exponent that is out of range";
    *out = is_spelled_plainly(text, &numeral) ? text : spell(arena, &numeral);
    return NULL;
}

/* Up to DBL_DIG digits always read back as they were written, so none can be spared. */
static bool is_short_float(Value text, const Numeral *numeral)
{
    long first = 0;
    long end = 0;
    if (!is_spelled_plainly(text, numeral) || significant(numeral, &first, &end) > DBL_DIG)
        return false;
    long magnitude = (long)numeral->whole.size - 1 - first;
    return magnitude >= PLAIN_FROM && magnitude < PLAIN_BELOW &&
           (!numeral->fraction.size || end == digit_count(numeral));
}

const char *float_parse(Value text, Arena *arena, Value *out)
{
    Numeral numeral;
    if (!read_numeral(text, &numeral))
        return read_special(text, out) ? NULL : "is not a number";
    if (is_short_float(text, &numeral)) {
        *out = text;
        return NULL;
    }
    double number = g_ascii_strtod(text.data, NULL);
    if (errno == ERANGE && (number == 0 || isinf(number)))
        return "is out of range for a float";
    *out = value_of_double(arena, number);
    return NULL;
}

bool decimal_is_finite(Value number)
{
    return g_ascii_isdigit(number.data[number.size - 1]);
}

static int rank(Value number)
{
    bool negative = number.data[0] == '-';
    if (decimal_is_finite(number))
        return negative ? -1 : 1;
    if (number.data[0] == 'N')
        return 3;
    return negative ? -2 : 2;
}

int decimal_compare(Value a, Value b)
{
    int sign = rank(a);
    if (sign != rank(b))
        return sign < rank(b) ? -1 : 1;
    Numeral first;
    Numeral second;
    if (!read_numeral(a, &first) || !read_numeral(b, &second))
        return 0;
    if (first.whole.size != second.whole.size)
        return first.whole.size < second.whole.size ? -sign : sign;
    for (long i = 0; i < MAX(digit_count(&first), digit_count(&second)); i++) {
        if (digit_at(&first, i) != digit_at(&second, i))
            return digit_at(&first, i) < digit_at(&second, i) ? -sign : sign;
    }
    return 0;
}

size_t decimal_whole_digits(Value number)
{
    Numeral numeral;
    return read_numeral(number, &numeral) && numeral.whole.data[0] != '0' ? numeral.whole.size : 0;
}

size_t decimal_significant_digits(Value number)
{
    Numeral numeral;
    long first = 0;
    long end = 0;
    return read_numeral(number, &numeral) ? (size_t)significant(&numeral, &first, &end) : 0;
}

void decimal_put_essence(GString *out, Value text)
{
    Numeral numeral;
    long first = 0;
    long end = 0;
    if (!read_numeral(text, &numeral) || labs(numeral.exponent) > MAX_EXPONENT) {
        g_string_append_len(out, text.data, (gssize)text.size);
    } else if (significant(&numeral, &first, &end)) {
        long point = (long)numeral.whole.size + numeral.exponent - first;
        g_string_append_c(out, numeral.negative ? '<' : '>');
        g_string_append_len(out, (const char *)&point, sizeof point);
        for (long i = first; i < end; i++)
            g_string_append_c(out, digit_at(&numeral, i));
    }
}

/* `digits` times ten to the `exponent`. Its first digit must be free to take a carry. */
static Value spell_digits(Arena *arena, bool negative, char *digits, long count, long exponent, bool round_up)
{
    for (long i = count - 1; round_up; i--) {
        round_up = digits[i] == '9';
        digits[i] = (char)(round_up ? '0' : digits[i] + 1);
    }
    return spell(arena, &(Numeral){.negative = negative, .whole = {digits, (size_t)count}, .exponent = exponent});
}

Value decimal_round(Arena *arena, Value number, int scale)
{
    Numeral numeral;
    if (!read_numeral(number, &numeral) || (long)numeral.fraction.size <= scale)
        return number;
    long kept = (long)numeral.whole.size + scale;
    if (kept < 0)
        return value_of("0");
    char *digits = arena_text(arena, (size_t)kept + 1);
    for (long i = 0; i <= kept; i++)
        digits[i] = digit_at(&numeral, i - 1);
    return spell_digits(arena, numeral.negative, digits, kept + 1, -scale, digit_at(&numeral, kept) >= '5');
}

Value decimal_trim(Arena *arena, Value number)
{
    if (number.data[number.size - 1] != '0' || !memchr(number.data, '.', number.size))
        return number;
    while (number.data[number.size - 1] == '0')
        number.size--;
    number.size -= number.data[number.size - 1] == '.';
    return value_copy(arena, number);
}

/* `factor` is the result times ten to the `*exponent`. */
static uint64_t split_factor(Value factor, long *exponent)
{
    Numeral numeral;
    long first = 0;
    long end = 0;
    read_numeral(factor, &numeral);
    significant(&numeral, &first, &end);
    uint64_t digits = 0;
    for (long i = first; i < end; i++)
        digits = digits * 10 + (uint64_t)(digit_at(&numeral, i) - '0');
    g_assert(digits > 0 && end - first <= DECIMAL_FACTOR_DIGITS);
    *exponent = (long)numeral.whole.size + numeral.exponent - end;
    return digits;
}

Value decimal_multiply(Arena *arena, Value number, Value factor)
{
    Numeral numeral;
    if (!read_numeral(number, &numeral))
        return number;
    long exponent = 0;
    uint64_t multiplier = split_factor(factor, &exponent);
    long count = digit_count(&numeral) + DECIMAL_FACTOR_DIGITS;
    char *digits = arena_text(arena, (size_t)count);
    uint64_t carry = 0;
    for (long i = count - 1; i >= 0; i--) {
        carry += multiplier * (uint64_t)(digit_at(&numeral, i - DECIMAL_FACTOR_DIGITS) - '0');
        digits[i] = (char)('0' + carry % 10);
        carry /= 10;
    }
    return spell_digits(arena, numeral.negative, digits, count, exponent - (long)numeral.fraction.size, false);
}

Value decimal_divide(Arena *arena, Value number, Value factor)
{
    Numeral numeral;
    if (!read_numeral(number, &numeral))
        return number;
    long exponent = 0;
    uint64_t divisor = split_factor(factor, &exponent);
    long written = digit_count(&numeral);
    char *digits = arena_text(arena, (size_t)(written + QUOTIENT_DIGITS + 1));
    digits[0] = '0';
    uint64_t rest = 0;
    long done = 0;
    for (; done < written || (rest && done < written + QUOTIENT_DIGITS); done++) {
        rest = rest * 10 + (uint64_t)(digit_at(&numeral, done) - '0');
        digits[done + 1] = (char)('0' + rest / divisor);
        rest %= divisor;
    }
    exponent = (long)numeral.whole.size - done - exponent;
    return spell_digits(arena, numeral.negative, digits, done + 1, exponent, rest * 2 >= divisor);
}

bool decimal_is_plain_integer(Value value, int64_t *number)
{
    enum { MOST_DIGITS = 19 };
    bool negative = value.size && value.data[0] == '-';
    size_t digits = value.size - negative;
    if (!digits || digits > MOST_DIGITS || (value.data[negative] == '0' && value.size > 1))
        return false;
    uint64_t magnitude = 0;
    for (size_t i = negative; i < value.size; i++) {
        unsigned digit = (unsigned)(value.data[i] - '0');
        if (digit > 9)
            return false;
        magnitude = magnitude * 10 + digit;
    }
    *number = (int64_t)(negative ? 0 - magnitude : magnitude);
    return magnitude <= (uint64_t)INT64_MAX + negative;
}
