#include "hub/merge/wear.h"

#include "hub/merge/match.h"
#include "hub/model/calendar.h"
#include "hub/model/decimal.h"

/* Mixed case tells most, and capitals least. */
static int rank_case(Value text)
{
    bool has_lower = false, has_upper = false;
    for (const char *at = text.data; *at; at = g_utf8_next_char(at)) {
        has_lower |= g_unichar_islower(g_utf8_get_char(at));
        has_upper |= g_unichar_isupper(g_utf8_get_char(at));
    }
    return has_lower ? 1 + has_upper : 0;
}

static int count_decimals(Value value)
{
    const char *point = memchr(value.data, '.', value.size);
    return point ? (int)strspn(point + 1, "0123456789") : 0;
}

static bool is_rounded(Value original, Value worn, Arena *arena)
{
    int scale = count_decimals(decimal_trim(arena, worn));
    return decimal_compare(decimal_round(arena, original, scale), worn) == 0;
}

bool wear_explains(Type type, Value original, Value worn, Arena *arena)
{
    if (value_is_null(original) || value_is_null(worn) || value_equal(type, original, worn))
        return false;
    if (type == TYPE_TEXT)
        return match_equal(type, original, worn) &&
               (rank_case(original) == rank_case(worn) ? original.size > worn.size
                                                       : rank_case(original) > rank_case(worn));
    if (type == TYPE_DECIMAL)
        return is_rounded(original, worn, arena);
    return (type == TYPE_TIME || type == TYPE_DATETIME || type == TYPE_TIMESTAMP) &&
           value_same_bytes(calendar_round(arena, type, original, count_decimals(worn)), worn);
}
