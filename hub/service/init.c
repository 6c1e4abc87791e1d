#include "hub/service/init.h"

#include <errno.h>
#include <stdio.h>

#include "hub/base/error.h"
#include "hub/base/secret.h"
#include "hub/mapping/load.h"
#include "hub/service/init_draft.h"

#define SQLITE "sqlite:"

/* Each has what to cut out as group 1, and the password as group 2. */
#define ODBC_PASSWORD "(?<=[:;])(\\s*(?:pwd|password)\\s*=\\s*(\\{(?:[^}]|\\}\\})*\\}|[^;]*)\\s*;?)"
#define QUERY_PASSWORD "(?<=[?&])(password=([^&]*)&?)"
#define USER_PASSWORD "://[^:/?]*(:(?![0-9]+/)(.*))@[^@]*$"

static bool cut_password(Draft *draft, DraftSystem *system, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0, end = 0;
    if (!g_regex_match(regex, system->url, 0, &match) || !g_match_info_fetch_pos(match, 1, &start, &end))
        return false;
    g_autofree char *typed = g_match_info_fetch(match, 2);
    if (g_str_has_prefix(typed, "${") && g_str_has_suffix(typed, "}"))
        return false; /* Already taken from the environment. */
    g_autoptr(GString) password = g_string_new(typed);
    bool odbc = g_str_has_prefix(system->url, "odbc:");
    g_autofree char *decoded = odbc ? NULL : g_uri_unescape_string(typed, NULL);
    if (odbc && *typed == '{' && g_str_has_suffix(typed, "}"))
        g_string_replace(g_string_erase(g_string_truncate(password, password->len - 1), 0, 1), "}}", "}", 0);
    system->password = arena_printf(draft->arena, "%s", decoded ? decoded : password->str);
    secret_register(system->password);
    start -= !system->url[end] && strchr(";?&", system->url[start - 1]);
    system->url = arena_printf(draft->arena, "%.*s%s", start, system->url, system->url + end);
    return true;
}

static bool read_argument(Draft *draft, const char *argument, const char *path, DraftSystem *system, GError **error)
{
    size_t size = strspn(argument, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-");
    if (!g_ascii_isalpha(*argument) || argument[size] != '=') {
        error_set(error, ERROR_USAGE, "argument %zu is not NAME=URL", (size_t)(system - draft->systems) + 1);
        return error_hint(error, "Give each system a short name of letters and digits, as in crm=sqlite:crm.db.");
    }
    system->name = arena_copy(draft->arena, argument, size);
    for (const DraftSystem *other = draft->systems; other < system; other++)
        if (g_ascii_strcasecmp(other->name, system->name) == 0)
            return error_set(error, ERROR_USAGE, "two systems are named \"%s\"", system->name);
    system->url = argument + size + 1;
    g_autofree char *capitals = g_strdelimit(g_ascii_strup(system->name, -1), "-", '_');
    system->variable = arena_printf(draft->arena, "%s_PASSWORD", capitals);
    if (g_str_has_prefix(system->url, "odbc:")) {
        cut_password(draft, system, ODBC_PASSWORD);
    } else if (!g_str_has_prefix(system->url, SQLITE)) {
        cut_password(draft, system, QUERY_PASSWORD);
        cut_password(draft, system, USER_PASSWORD);
    } else if (strchr(path, '/')) {
        /* The file's paths start from its own folder, and this one was typed from here. */
        g_autofree char *absolute = g_canonicalize_filename(system->url + strlen(SQLITE), NULL);
        system->url = arena_printf(draft->arena, SQLITE "%s", absolute);
    }
    return true;
}

/* A table that we may not read is left out. */
static bool read_table(Connector *connector, const char *name, GPtrArray *tables, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Table) table = connector->type->describe(connector, name, &cause);
    const ConnectorType *type = connector->type;
    if (table && !table->is_view && (!type->detail || type->detail(connector, table, &cause)) &&
        (!type->read_rules || type->read_rules(connector, table, &cause)))
        g_ptr_array_add(tables, g_steal_pointer(&table));
    if (!cause || error_is(cause, ERROR_TABLE))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool read_catalog(Draft *draft, DraftSystem *system, Connector *connector, GError **error)
{
    const ConnectorType *type = connector->type;
    if (!type->list_tables)
        return true;
    g_autofree char *zone = NULL;
    g_auto(GStrv) names = type->list_tables(connector, error);
    if (!names || (type->server_zone && !type->server_zone(connector, &zone, error)))
        return false;
    system->zone = value_copy(draft->arena, value_of(zone)).data;
    system->tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    for (char **name = names; *name; name++)
        if (!read_table(connector, *name, system->tables, error))
            return false;
    return true;
}

/* The mapping's reader vets the URL, and gives the system its defaults. */
static Mapping *map_alone(const Draft *draft, DraftSystem *system, GError **error)
{
    g_autofree char *text = draft_systems_text(&(Draft){.arena = draft->arena, .systems = system, .n_systems = 1});
    g_autoptr(GError) fault = NULL;
    Mapping *mapping = mapping_parse("init", text, strlen(text), &fault);
    if (!mapping) /* The place is in a text that the user has not seen. */
        error_set(error, ERROR_USAGE, "%s: %s", system->name, strstr(fault->message, "error: ") + strlen("error: "));
    return mapping;
}

static bool read_system(Draft *draft, DraftSystem *system, const ConnectorType *const *connectors, GError **error)
{
    g_autoptr(Mapping) mapping = map_alone(draft, system, error);
    if (!mapping)
        return false;
    g_autoptr(Connector) connector = connector_open(connectors, mapping->systems, error);
    if (connector && read_catalog(draft, system, connector, error))
        return true;
    g_prefix_error(error, "could not read the catalog of \"%s\": ", system->name);
    return error_detail(error, "No file was written.");
}

static bool refuse_file(const char *path, int cause, GError **error)
{
    error_set(error, ERROR_USAGE, "could not write %s: %s", path, g_strerror(cause));
    return cause == EEXIST && error_hint(error, "Move it away, or name another file with -c.");
}

static bool write_new_file(const char *path, const char *text, GError **error)
{
    FILE *file = fopen(path, "wx");
    if (!file)
        return refuse_file(path, errno, error);
    bool written = fputs(text, file) != EOF;
    if (fclose(file) == 0 && written)
        return true;
    int cause = errno;
    (void)remove(path);
    return refuse_file(path, cause, error);
}

static void describe_entity(const Draft *draft, const DraftEntity *entity, json_object *result)
{
    json_object *tables = NULL;
    if (entity->paired) {
        json_object *entry = json_put_object(json_get(result, "entities"), NULL);
        json_put_text(entry, "name", entity->name);
        tables = json_put_object(entry, "tables");
        json_put_int(entry, "fields", (int64_t)entity->n_fields);
        json_put_bool(entry, "match", entity->n_match);
    }
    for (size_t i = 0; i < draft->n_systems; i++) {
        if (entity->tables[i] && tables) {
            json_put_text(tables, draft->systems[i].name, entity->tables[i]->table->name);
        } else if (entity->tables[i]) {
            json_object *entry = json_put_object(json_get(result, "unpaired"), NULL);
            json_put_text(entry, "system", draft->systems[i].name);
            json_put_text(entry, "table", entity->tables[i]->table->name);
        }
    }
}

static json_object *describe(const Draft *draft, const char *path)
{
    json_object *result = json_object_new_object();
    json_put_text(result, "path", path);
    json_put_list(result, "entities");
    json_put_list(result, "unpaired");
    json_object *variables = json_put_list(result, "variables");
    for (size_t i = 0; i < draft->n_entities; i++)
        describe_entity(draft, &draft->entities[i], result);
    for (size_t i = 0; i < draft->n_systems; i++)
        if (draft->systems[i].password)
            json_put_text(variables, NULL, draft->systems[i].variable);
    return result;
}

static void draft_clear(Draft *draft)
{
    for (size_t i = 0; i < draft->n_systems; i++)
        g_clear_pointer(&draft->systems[i].tables, g_ptr_array_unref);
    arena_free(draft->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

json_object *init_mapping(const char *path, char *const *arguments, const ConnectorType *const *connectors,
                          GError **error)
{
    g_auto(Draft) draft = {.arena = arena_new(), .n_systems = g_strv_length((char **)arguments)};
    draft.systems = arena_array(draft.arena, DraftSystem, draft.n_systems);
    bool ready = !g_file_test(path, G_FILE_TEST_EXISTS) || refuse_file(path, EEXIST, error);
    for (size_t i = 0; ready && i < draft.n_systems; i++)
        ready = read_argument(&draft, arguments[i], path, &draft.systems[i], error);
    for (size_t i = 0; ready && i < draft.n_systems; i++)
        ready = read_system(&draft, &draft.systems[i], connectors, error);
    if (!ready)
        return NULL;
    draft_pair(&draft);
    g_autofree char *text = draft_text(&draft);
    return write_new_file(path, text, error) ? describe(&draft, path) : NULL;
}
