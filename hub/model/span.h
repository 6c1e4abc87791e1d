/* JSON, read in place. A span is the text of one value inside a document that span_parse() or span_check() accepts.
 *
 * json-c is not used for the systems' data. It takes NaN even when strict, clamps integers past 64 bits and replaces a
 * lone surrogate, which would damage values that we only pass along. Its tree also takes hundreds of times the size of
 * a reply made of small objects. */
#pragma once

#include "hub/model/value.h"

typedef struct {
    const char *start; /* NULL: there is no such value. */
    size_t size;
} Span;

#define SPAN_ABSENT ((Span){NULL, 0})

typedef enum { KIND_ABSENT, KIND_NULL, KIND_BOOLEAN, KIND_NUMBER, KIND_STRING, KIND_ARRAY, KIND_OBJECT } SpanKind;

/* Checks the grammar of a system's message, which may start with a byte-order mark. Its strings may hold any byte, so
 * that a bad one stops only its row. Returns NULL, or a static phrase such as "is not JSON". */
const char *span_parse(const char *text, size_t size, Span *out);
size_t span_fault_offset(const char *text, size_t size); /* About where span_parse() gave up. */
/* NULL if the UTF-8 `text` is JSON by RFC 8259; else a phrase, as value_parse() gives. */
const char *span_check(Value text);

SpanKind span_kind(Span span);

/* Steps through an object or an array. Start with `*value` absent. `name` is absent in an array, and may be NULL. */
bool span_next(Span container, Span *name, Span *value);
/* Takes the next bracket, name or plain value off the front of `rest`, which has one. It reads each byte once, however
 * deep the document is. */
Span span_take_token(Span *rest);

/* A string's contents; null for null or absent; the JSON text of anything else. */
Value span_value(Span span, Arena *arena);
/* Writes a string's contents and a NUL to `out`, which has room for `string.size` bytes, and returns their size. A lone
 * surrogate comes out as invalid UTF-8. */
size_t span_unescape(Span string, char *out);
void span_append_string(GString *out, Value text);
