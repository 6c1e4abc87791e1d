#include "hub/model/span.h"

#define VALUE_MAX_DEPTH 512
#define MESSAGE_MAX_DEPTH 1024 /* Room for the deepest value, and what wraps it. */

static const char ESCAPE_LETTERS[] = "\"\\/bfnrt";
static const char ESCAPED_BYTES[] = "\"\\/\b\f\n\r\t";

typedef struct {
    const char *end;
    bool strict; /* A value of ours, as opposed to a system's message. */
    bool too_deep;
    const char *reached; /* The start of the last value that was tried. */
} Scan;

/* Each skip_ function returns the place after what it names, or NULL if that is not there. */

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

static const char *skip_word(const char *at, const char *end, const char *word)
{
    size_t size = strlen(word);
    return (size_t)(end - at) >= size && memcmp(at, word, size) == 0 ? at + size : NULL;
}

static const char *skip_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && g_ascii_isdigit(*at))
        at++;
    return at > start ? at : NULL;
}

static const char *skip_number(const char *at, const char *end)
{
    at += *at == '-';
    at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && at < end && (*at == 'e' || *at == 'E')) {
        at++;
        at = skip_digits(at + (at < end && (*at == '+' || *at == '-')), end);
    }
    return at;
}

/* The code unit that a \uXXXX at `at` stands for, or -1. */
static int code_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value(at[i]);
    }
    return unit;
}

static const char *skip_string(Scan *scan, const char *at)
{
    const char *end = scan->end;
    if (at == end || *at != '"')
        return NULL;
    for (at++; at < end && *at != '"'; at++) {
        if ((unsigned char)*at < ' ' && scan->strict)
            return NULL;
        if (*at != '\\')
            continue;
        if (code_unit(at, end) < 0 && (at + 1 == end || !at[1] || !strchr(ESCAPE_LETTERS, at[1])))
            return NULL;
        at++;
    }
    return at < end ? at + 1 : NULL;
}

static const char *skip_value(Scan *scan, const char *at, int depth);

static const char *skip_container(Scan *scan, const char *at, int depth)
{
    const char *end = scan->end;
    char close = *at == '{' ? '}' : ']';
    scan->too_deep = depth >= (scan->strict ? VALUE_MAX_DEPTH : MESSAGE_MAX_DEPTH);
    if (scan->too_deep)
        return NULL;
    at = skip_blanks(at + 1, end);
    if (at < end && *at == close)
        return at + 1;
    for (;;) {
        if (close == '}' && (!(at = skip_string(scan, at)) || !(at = skip_word(skip_blanks(at, end), end, ":"))))
            return NULL;
        if (!(at = skip_value(scan, skip_blanks(at, end), depth + 1)) || (at = skip_blanks(at, end)) == end)
            return NULL;
        if (*at != ',')
            return *at == close ? at + 1 : NULL;
        at = skip_blanks(at + 1, end);
    }
}

static const char *skip_value(Scan *scan, const char *at, int depth)
{
    scan->reached = at;
    switch (at < scan->end ? *at : 0) {
    case 0:
        return NULL;
    case '"':
        return skip_string(scan, at);
    case '{':
    case '[':
        return skip_container(scan, at, depth);
    case 't':
        return skip_word(at, scan->end, "true");
    case 'f':
        return skip_word(at, scan->end, "false");
    case 'n':
        return skip_word(at, scan->end, "null");
    default:
        return skip_number(at, scan->end);
    }
}

/* The one value that lies between `at` and the end, or absent. */
static Span scan_whole(Scan *scan, const char *at)
{
    const char *start = skip_blanks(at, scan->end), *stop = skip_value(scan, start, 0);
    return stop && skip_blanks(stop, scan->end) == scan->end ? (Span){start, (size_t)(stop - start)} : SPAN_ABSENT;
}

static const char *after_mark(const char *text, const char *end)
{
    const char *after = skip_word(text, end, "\xef\xbb\xbf");
    return after ? after : text;
}

const char *span_parse(const char *text, size_t size, Span *out)
{
    *out = SPAN_ABSENT;
    if (!size)
        return "is empty";
    Scan scan = {.end = text + size};
    *out = scan_whole(&scan, after_mark(text, scan.end));
    if (out->start)
        return NULL;
    return scan.too_deep ? "is JSON nested more than " G_STRINGIFY(MESSAGE_MAX_DEPTH) " deep" : "is not JSON";
}

size_t span_fault_offset(const char *text, size_t size)
{
    Scan scan = {.end = text + size};
    scan_whole(&scan, after_mark(text, scan.end));
    return (size_t)(scan.reached - text);
}

const char *span_check(Value text)
{
    Scan scan = {.end = text.data + text.size, .strict = true};
    if (scan_whole(&scan, text.data).start)
        return NULL;
    return scan.too_deep ? "is JSON nested more than " G_STRINGIFY(VALUE_MAX_DEPTH) " deep" : "is not valid JSON";
}

SpanKind span_kind(Span span)
{
    switch (span.start ? *span.start : 0) {
    case 0:
        return KIND_ABSENT;
    case 'n':
        return KIND_NULL;
    case 't':
    case 'f':
        return KIND_BOOLEAN;
    case '"':
        return KIND_STRING;
    case '[':
        return KIND_ARRAY;
    case '{':
        return KIND_OBJECT;
    default:
        return KIND_NUMBER;
    }
}

bool span_next(Span container, Span *name, Span *value)
{
    SpanKind kind = span_kind(container);
    if (kind != KIND_OBJECT && kind != KIND_ARRAY)
        return false;
    const char *end = container.start + container.size - 1;
    const char *at = skip_blanks(value->start ? value->start + value->size : container.start + 1, end);
    if (at == end)
        return false;
    at = skip_blanks(at + (*at == ','), end);
    Scan scan = {.end = end};
    Span found = SPAN_ABSENT;
    if (kind == KIND_OBJECT) {
        found = (Span){at, (size_t)(skip_string(&scan, at) - at)};
        at = skip_blanks(skip_blanks(at + found.size, end) + 1, end);
    }
    if (name)
        *name = found;
    *value = (Span){at, (size_t)(skip_value(&scan, at, 0) - at)};
    return true;
}

Span span_take_token(Span *rest)
{
    Scan scan = {.end = rest->start + rest->size};
    const char *at = skip_blanks(rest->start, scan.end);
    at = skip_blanks(at + (*at == ',' || *at == ':'), scan.end);
    const char *stop = strchr("{}[]", *at) ? at + 1 : skip_value(&scan, at, 0);
    *rest = (Span){stop, (size_t)(scan.end - stop)};
    return (Span){at, (size_t)(stop - at)};
}

size_t span_unescape(Span string, char *out)
{
    char *to = out;
    for (const char *at = string.start + 1, *end = string.start + string.size - 1; at < end;) {
        int unit = *at == '\\' ? code_unit(at, end) : -1;
        if (unit >= 0) {
            at += 6;
            int low = (unit & 0xfc00) == 0xd800 ? code_unit(at, end) : -1;
            if (low >= 0 && (low & 0xfc00) == 0xdc00) {
                unit = 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff);
                at += 6;
            }
            to += g_unichar_to_utf8((gunichar)unit, to);
        } else if (*at == '\\') {
            *to++ = ESCAPED_BYTES[strchr(ESCAPE_LETTERS, at[1]) - ESCAPE_LETTERS];
            at += 2;
        } else {
            *to++ = *at++;
        }
    }
    *to = 0;
    return (size_t)(to - out);
}

Value span_value(Span span, Arena *arena)
{
    SpanKind kind = span_kind(span);
    if (kind == KIND_ABSENT || kind == KIND_NULL)
        return VALUE_NULL;
    if (kind != KIND_STRING)
        return value_copy(arena, (Value){span.start, span.size});
    if (!memchr(span.start, '\\', span.size))
        return value_copy(arena, (Value){span.start + 1, span.size - 2});
    char *text = arena_text(arena, span.size - 2);
    return (Value){text, span_unescape(span, text)};
}

void span_append_string(GString *out, Value text)
{
    g_string_append_c(out, '"');
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        g_string_append_len(out, text.data + plain, (gssize)(i - plain));
        const char *known = byte ? strchr(ESCAPED_BYTES, byte) : NULL;
        if (known)
            g_string_append_c(g_string_append_c(out, '\\'), ESCAPE_LETTERS[known - ESCAPED_BYTES]);
        else
            g_string_append_printf(out, "\\u%04x", byte);
        plain = i + 1;
    }
    g_string_append_c(g_string_append_len(out, text.data + plain, (gssize)(text.size - plain)), '"');
}
