#include "hub/http/request.h"

#include "hub/base/error.h"

static bool refuse(const char *name, const char *wanted, GError **error)
{
    return error_set(error, ERROR_USAGE, "\"%s\" must be %s", name, wanted);
}

bool request_text(const Request *request, const char *name, const char **out, GError **error)
{
    json_object *given = json_get(request->parameters, name);
    if (!given)
        return true;
    const char *text = json_object_get_string(given);
    if (!json_object_is_type(given, json_type_string) || strlen(text) != (size_t)json_object_get_string_len(given))
        return refuse(name, "text, with no NUL in it", error);
    *out = text;
    return true;
}

bool request_names(const Request *request, const char *name, char ***out, GError **error)
{
    const char *text = NULL;
    if (!request_text(request, name, &text, error))
        return false;
    if (text && !*text)
        return refuse(name, "one or more names, between commas", error);
    if (text)
        *out = g_strsplit(text, ",", -1);
    return true;
}

bool request_texts(const Request *request, const char *name, const char ***out, GError **error)
{
    json_object *given = json_get(request->parameters, name);
    bool is_sound = !given || json_object_is_type(given, json_type_array);
    *out = g_new0(const char *, json_count(given) + 1);
    for (size_t i = 0; is_sound && i < json_count(given); i++) {
        is_sound = json_object_is_type(json_at(given, i), json_type_string);
        (*out)[i] = json_object_get_string(json_at(given, i));
    }
    return is_sound || refuse(name, "a list of texts", error);
}

const char *request_needed(const Request *request, const char *name, GError **error)
{
    const char *text = NULL;
    if (request_text(request, name, &text, error) && !text)
        refuse(name, "given", error);
    return text;
}

static bool read_count(json_object *given, int64_t *out)
{
    gint64 count;
    if (!given || !g_ascii_string_to_signed(json_object_get_string(given), 10, 0, INT64_MAX, &count, NULL))
        return false;
    *out = count;
    return true;
}

bool request_count(const Request *request, const char *name, int64_t *out, GError **error)
{
    json_object *given = json_get(request->parameters, name);
    return !given || read_count(given, out) || refuse(name, "a whole number, 0 or more", error);
}

bool request_counts(const Request *request, const char *name, GArray *out, GError **error)
{
    json_object *given = json_get(request->parameters, name);
    bool is_sound = !given || json_count(given);
    for (size_t i = 0; is_sound && i < json_count(given); i++) {
        int64_t count = 0;
        is_sound = read_count(json_at(given, i), &count);
        g_array_append_val(out, count);
    }
    return is_sound || refuse(name, "a list of one or more whole numbers", error);
}

bool request_number(const Request *request, const char *name, double *out, GError **error)
{
    const char *text = json_get_text(request->parameters, name);
    if (!text)
        return true;
    char *end;
    *out = g_ascii_strtod(text, &end);
    return (end > text && !*end) || refuse(name, "a number", error);
}

bool request_flag(const Request *request, const char *name, bool *out, GError **error)
{
    const char *text = json_get_text(request->parameters, name);
    if (!text)
        return true;
    *out = strcmp(text, "true") == 0;
    return *out || strcmp(text, "false") == 0 || refuse(name, "true or false", error);
}
