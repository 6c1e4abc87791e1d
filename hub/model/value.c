#include "hub/model/value.h"

#include <math.h>
#include <xxhash.h>

#include "hub/model/decimal.h"
#include "hub/model/document.h"

enum { INTEGER_TEXT = 20 };

const char *type_name(Type type)
{
    static const char *const names[] = {
        [TYPE_TEXT] = "text",         [TYPE_INTEGER] = "integer", [TYPE_DECIMAL] = "decimal",
        [TYPE_FLOAT] = "float",       [TYPE_BOOLEAN] = "boolean", [TYPE_DATE] = "date",
        [TYPE_TIME] = "time",         [TYPE_BYTES] = "bytes",     [TYPE_TIMESTAMP] = "timestamp",
        [TYPE_DATETIME] = "datetime", [TYPE_UUID] = "uuid",       [TYPE_JSON] = "json",
        [TYPE_REF] = "ref",           [TYPE_CODE] = "code",       [TYPE_ANY] = "any",
    };
    return names[type];
}

Value value_of_int(Arena *arena, int64_t number)
{
    char text[INTEGER_TEXT];
    char *first = text + sizeof text;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0)
        *--first = '-';
    return value_copy(arena, (Value){first, (size_t)(text + sizeof text - first)});
}

int64_t value_to_int(Value value)
{
    if (!value.data)
        return 0;
    bool negative = value.data[0] == '-';
    uint64_t number = 0;
    for (size_t i = negative; i < value.size; i++)
        number = number * 10 + (uint64_t)(value.data[i] - '0');
    return (int64_t)(negative ? -number : number);
}

uint64_t value_hash(Value value, uint64_t seed)
{
    seed *= HASH_SPREAD;
    return value.data ? XXH3_64bits_withSeed(value.data, value.size, seed) : XXH3_64bits_withSeed("", 0, ~seed);
}

bool value_equal(Type type, Value a, Value b)
{
    if (value_same_bytes(a, b))
        return true;
    if (!a.data || !b.data)
        return false;
    if (type == TYPE_DECIMAL || type == TYPE_FLOAT)
        return value_compare(type, a, b) == 0;
    return type == TYPE_JSON && document_equal(a, b);
}

static int compare_floats(Value a, Value b)
{
    double first = value_to_double(a);
    double second = value_to_double(b);
    if (isnan(first) || isnan(second))
        return !isnan(second) - !isnan(first);
    return (first > second) - (first < second);
}

int value_compare(Type type, Value a, Value b)
{
    if (type == TYPE_INTEGER || type == TYPE_DECIMAL || type == TYPE_REF)
        return decimal_compare(a, b);
    if (type == TYPE_FLOAT)
        return compare_floats(a, b);
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}
