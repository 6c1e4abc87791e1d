#include "hub/service/json.h"

#include <math.h>

#include "hub/model/hex.h"
#include "hub/model/span.h"

/* Text may hold NUL, which JSON can carry but GLib would replace. */
static void append_valid(GString *text, Value value)
{
    for (const char *run = value.data; run <= value.data + value.size; run += strlen(run) + 1) {
        g_autofree char *valid = g_utf8_make_valid(run, -1);
        if (run != value.data)
            g_string_append_c(text, '\0');
        g_string_append(text, valid);
    }
}

/* `value` itself, or the contents of `*spare`, which the caller frees. */
static Value spell(Type type, Value value, GString **spare)
{
    if (type != TYPE_BYTES && type != TYPE_TIMESTAMP && g_utf8_validate_len(value.data, value.size, NULL))
        return value;
    GString *text = *spare = g_string_sized_new(value.size);
    if (type == TYPE_BYTES)
        hex_append(g_string_append(text, "\\x"), value);
    else
        append_valid(text, value);
    if (type == TYPE_TIMESTAMP && g_string_replace(text, "+00:00", "Z", 1))
        g_string_replace(text, " ", "T", 1);
    return (Value){text->str, text->len};
}

void json_put_value(json_object *object, const char *name, Type type, Value value)
{
    g_autoptr(GString) spare = NULL;
    Value text = value_is_null(value) ? value : spell(type, value, &spare);
    json_put(object, name, text.data ? json_object_new_string_len(text.data, (int)text.size) : NULL);
}

void json_put_hub_id(json_object *object, const char *name, int64_t hub_id)
{
    json_put(object, name, hub_id ? json_object_new_int64(hub_id) : NULL);
}

static GString *start_member(GString *out, const char *name)
{
    char last = out->str[out->len - 1];
    if (last != '{' && last != '[')
        g_string_append_c(out, ',');
    if (!name)
        return out;
    span_append_string(out, value_of(name));
    return g_string_append_c(out, ':');
}

void json_text_open(GString *out, const char *name)
{
    g_string_append_c(start_member(out, name), '{');
}

void json_text_close(GString *out)
{
    g_string_append_c(out, '}');
}

void json_text_true(GString *out, const char *name)
{
    g_string_append(start_member(out, name), "true");
}

void json_text_value(GString *out, const char *name, Type type, Value value)
{
    g_autoptr(GString) spare = NULL;
    if (value_is_null(value))
        g_string_append(start_member(out, name), "null");
    else
        span_append_string(start_member(out, name), spell(type, value, &spare));
}

/* printf takes ten times as long. */
void json_text_number(GString *out, const char *name, double number, int decimals)
{
    for (int i = 0; i < decimals; i++)
        number *= 10;
    char text[32], *first = text + sizeof text;
    long long units = llround(number), rest = llabs(units);
    for (int place = -decimals; place <= 0 || rest; place++, rest /= 10) {
        if (decimals && !place)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    if (units < 0)
        *--first = '-';
    g_string_append_len(start_member(out, name), first, text + sizeof text - first);
}
