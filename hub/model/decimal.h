/* Numbers as text. Decimals are worked on digit by digit, and never pass through a double.
 * A `number` is a canonical integer or decimal; NaN and the infinities come out as they went in. */
#pragma once

#include "hub/model/value.h"

/* The most significant digits in a factor or a divisor. */
#define DECIMAL_FACTOR_DIGITS 18

/* As value_parse(), of text that has been trimmed. `out` may then lack its final NUL. */
const char *decimal_parse(Value text, Arena *arena, Value *out);
const char *float_parse(Value text, Arena *arena, Value *out);

bool decimal_is_finite(Value number);            /* Of a canonical float too. */
int decimal_compare(Value a, Value b);           /* NaN is above all. */
size_t decimal_whole_digits(Value number);       /* 0 for 0.5 */
size_t decimal_significant_digits(Value number); /* Without the zeros at either end. */

/* Appends bytes that are the same for every spelling of one finite number, however large its exponent. */
void decimal_put_essence(GString *out, Value text);

Value decimal_round(Arena *arena, Value number, int scale); /* Halves go away from zero. It adds no zeros. */
Value decimal_trim(Arena *arena, Value number);             /* Drops the zeros that end a fraction. */

/* `factor` is above zero. 12.34 times 100 is 1234, and 1200 divided by 100 is 12.00. A quotient that has no end is
 * rounded, closely enough to give `number` back when it is multiplied and rounded to its former scale. */
Value decimal_multiply(Arena *arena, Value number, Value factor);
Value decimal_divide(Arena *arena, Value number, Value factor);

/* Whether any text is a 64-bit integer, spelled as value_of_int() would. */
bool decimal_is_plain_integer(Value value, int64_t *number);
