#include "hub/cli/options.h"

static const GOptionEntry *find_option(const GOptionEntry *const *tables, const char *typed, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; *tables; tables++)
        for (const GOptionEntry *entry = *tables; entry->long_name; entry++) {
            if (g_str_equal(entry->long_name, typed + strlen("--")))
                return entry;
            g_ptr_array_add(names, g_strconcat("--", entry->long_name, NULL));
        }
    error_set(error, ERROR_USAGE, "there is no option %s here", typed);
    error_suggest(error, typed, names);
    return NULL;
}

bool options_vet(char *const *words, const GOptionEntry *const *tables, GError **error)
{
    for (; *words && !g_str_equal(*words, "--"); words++) {
        if (!g_str_has_prefix(*words, "--") || g_str_equal(*words, "--help"))
            continue;
        g_autofree char *typed = g_strndup(*words, strcspn(*words, "="));
        const GOptionEntry *entry = find_option(tables, typed, error);
        if (!entry)
            return false;
        if (entry->arg == G_OPTION_ARG_NONE && strchr(*words, '=')) {
            error_set(error, ERROR_USAGE, "%s takes no value", typed);
            return error_hint(error, "Give it alone, or leave it out.");
        }
    }
    return true;
}
