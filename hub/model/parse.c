/* From any usual spelling of a value to its canonical one. */
#include "hub/model/calendar.h"
#include "hub/model/decimal.h"
#include "hub/model/span.h"

enum { SAFE_DIGITS = 18, UUID_TEXT = 36 };

/* The result may lack its final NUL. */
static Value trim(Value text)
{
    while (text.size && g_ascii_isspace(text.data[text.size - 1]))
        text.size--;
    while (text.size && g_ascii_isspace(text.data[0]))
        text = (Value){text.data + 1, text.size - 1};
    return text;
}

bool value_is_blank(Type type, Value value)
{
    return !value.data || (type == TYPE_TEXT && trim(value).size == 0);
}

/* GLib goes byte by byte, and most text is ASCII: a byte that is not sets its top bit, or does once 1 is taken off. */
bool value_is_utf8(Value text)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t seen = 0;
    size_t i = 0;
    for (; i + sizeof seen <= text.size; i += sizeof seen) {
        uint64_t word = 0;
        memcpy(&word, text.data + i, sizeof word);
        seen |= word | (word - ones);
    }
    for (; i < text.size; i++)
        seen |= (uint8_t)(text.data[i] | (text.data[i] - 1));
    return !(seen & ones << 7) || g_utf8_validate_len(text.data, text.size, NULL);
}

static const char *check_text(Value text)
{
    if (value_is_utf8(text))
        return NULL;
    const char *end = text.data + text.size;
    for (const char *next = text.data; !g_utf8_validate_len(next, (size_t)(end - next), &next); next++) {
        if (*next != '\0')
            return "is not valid UTF-8";
    }
    return NULL;
}

bool value_is_short_integer(Value text)
{
    size_t first = text.data[0] == '-';
    if (text.size <= first || text.size > SAFE_DIGITS || (text.data[first] == '0' && text.size > 1))
        return false;
    for (size_t i = first; i < text.size; i++) {
        if ((unsigned)(text.data[i] - '0') > 9)
            return false;
    }
    return true;
}

static const char *parse_integer(Value text, Arena *arena, Value *out)
{
    Value number = text;
    if (!value_is_short_integer(text)) {
        if (decimal_parse(text, arena, &number) || !decimal_is_finite(number))
            return "is not an integer";
        number = decimal_trim(arena, number);
        if (memchr(number.data, '.', number.size))
            return "is not an integer";
        if (decimal_compare(number, value_of("9223372036854775807")) > 0 ||
            decimal_compare(number, value_of("-9223372036854775808")) < 0)
            return "is out of range for a 64-bit integer";
    }
    *out = number;
    return NULL;
}

static const char *parse_boolean(Value text, Value *out)
{
    static const char *const words[] = {"t", "f", "1", "0", "true", "false", "y", "n", "yes", "no", "on", "off"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (value_is_word(text, words[i])) {
            *out = value_of(i % 2 ? "false" : "true");
            return NULL;
        }
    }
    return "is not true or false";
}

static const char *parse_uuid(Value text, Arena *arena, Value *out)
{
    static const char urn[] = "urn:uuid:";
    const char *next = text.data;
    const char *end = next + text.size;
    if (text.size > 2 && *next == '{' && end[-1] == '}') {
        next++;
        end--;
    } else if (text.size > UUID_TEXT && g_ascii_strncasecmp(next, urn, strlen(urn)) == 0) {
        next += strlen(urn);
    }
    char uuid[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (size_t i = 0; i < UUID_TEXT; i++) {
        if (next == end || (uuid[i] != '-' && !g_ascii_isxdigit(*next)))
            return "is not a UUID";
        if (uuid[i] == '-')
            next += *next == '-';
        else
            uuid[i] = (char)(*next++ | ' '); /* Lower case; digits have that bit already. */
    }
    if (next != end)
        return "is not a UUID";
    Value canonical = {uuid, UUID_TEXT};
    *out = value_same_bytes(canonical, text) ? text : value_copy(arena, canonical);
    return NULL;
}

static const char *parse_as(Type type, Value text, GTimeZone *zone, Arena *arena, Value *out)
{
    switch (type) {
    case TYPE_INTEGER:
    case TYPE_REF:
        return parse_integer(trim(text), arena, out);
    case TYPE_DECIMAL:
        return decimal_parse(trim(text), arena, out);
    case TYPE_FLOAT:
        return float_parse(trim(text), arena, out);
    case TYPE_BOOLEAN:
        return parse_boolean(trim(text), out);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_DATETIME:
        return calendar_parse(type, trim(text), zone, arena, out);
    case TYPE_UUID:
        return parse_uuid(trim(text), arena, out);
    case TYPE_JSON: {
        const char *problem = check_text(text);
        return problem ? problem : span_check(text);
    }
    case TYPE_BYTES:
        return NULL;
    default:
        return check_text(text);
    }
}

const char *value_parse(Type type, Value text, GTimeZone *zone, Arena *arena, Value *out)
{
    if (text.size > VALUE_MAX_BYTES)
        return "is larger than 64 MB";
    Value parsed = text;
    const char *problem = text.data ? parse_as(type, text, zone, arena, &parsed) : NULL;
    if (!problem)
        *out = parsed.data && parsed.data[parsed.size] ? value_copy(arena, parsed) : parsed;
    return problem;
}
