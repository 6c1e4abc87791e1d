#include "hub/model/value.h"

#include <math.h>
#include <xxhash.h>

#include "hub/model/calendar.h"
#include "hub/model/decimal.h"
#include "hub/model/document.h"
#include "hub/model/hex.h"
#include "hub/model/span.h"

enum { INTEGER_TEXT = 20, SAFE_DIGITS = 18, UUID_TEXT = 36, QUOTED_CHARACTERS = 60, QUOTED_BYTES = 16 };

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
    double first = g_ascii_strtod(a.data, NULL);
    double second = g_ascii_strtod(b.data, NULL);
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

static bool is_ascii(Value text)
{
    uint64_t seen = 0;
    size_t i = 0;
    for (; i + sizeof seen <= text.size; i += sizeof seen) {
        uint64_t word = 0;
        memcpy(&word, text.data + i, sizeof word);
        seen |= word;
    }
    for (; i < text.size; i++)
        seen |= (unsigned char)text.data[i];
    return !(seen & UINT64_C(0x8080808080808080));
}

static const char *check_text(Value text)
{
    if (is_ascii(text))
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

/* Each of these two returns how many bytes it has shown. */
static size_t show_bytes(GString *shown, Value value)
{
    size_t count = MIN(value.size, QUOTED_BYTES);
    g_string_append(shown, "\\x");
    hex_append(shown, (Value){value.data, count});
    return count;
}

static size_t show_text(GString *shown, Value value)
{
    static const char plain[] = "\"\\\n\r\t";
    static const char escaped[] = "\"\\nrt";
    size_t at = 0;
    for (int count = 0; at < value.size && count < QUOTED_CHARACTERS; count++) {
        const char *next = value.data + at;
        gunichar character = g_utf8_get_char_validated(next, (gssize)(value.size - at));
        const char *special = *next ? strchr(plain, *next) : NULL;
        bool printable = g_unichar_validate(character) && g_unichar_isprint(character);
        size_t size = printable ? (size_t)(g_utf8_next_char(next) - next) : 1;
        if (special)
            g_string_append_printf(shown, "\\%c", escaped[special - plain]);
        else if (printable)
            g_string_append_len(shown, next, (gssize)size);
        else
            g_string_append_printf(shown, "\\x%02x", (unsigned char)*next);
        at += size;
    }
    return at;
}

const char *value_quote(Arena *arena, Type type, Value value)
{
    if (!value.data)
        return "null";
    g_autoptr(GString) shown = g_string_new("\"");
    if ((type == TYPE_BYTES ? show_bytes(shown, value) : show_text(shown, value)) < value.size)
        g_string_append_printf(shown, "…\" (%zu bytes)", value.size);
    else
        g_string_append_c(shown, '"');
    return arena_copy(arena, shown->str, shown->len);
}
