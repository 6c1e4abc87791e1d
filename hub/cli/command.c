#include "hub/cli/command.h"

bool call_show(const Call *call, json_object *result, void (*render)(json_object *))
{
    if (!result)
        return false;
    if (call->json)
        print_json(result);
    else
        render(result);
    return true;
}

bool call_misuse(const Call *call, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(error, ERROR_USAGE, "%s", message);
    return error_hint(error, "See `navette %s --help`.", call->command->name);
}

bool call_entities(const Call *call, char **only, char ***entities, GError **error)
{
    if (!only)
        return !call->n_arguments ||
               call_misuse(call, error,
                           "unexpected argument \"%s\"; entities go after --only, and a value with spaces needs quotes",
                           call->arguments[0]);
    g_autofree char *given = g_strjoinv(",", only), *rest = g_strjoinv(",", call->arguments);
    g_autofree char *all = g_strjoin(",", given, rest, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_auto(GStrv) parts = g_strsplit(all, ",", -1);
    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part))
            g_strv_builder_add(names, *part);
    *entities = g_strv_builder_end(names);
    return **entities || call_misuse(call, error, "--only needs the name of an entity");
}
