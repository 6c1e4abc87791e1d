/* `systems` and `hub`. */
#include <stdlib.h>

#include "hub/base/secret.h"
#include "hub/mapping/load.h"
#include "hub/mapping/secrets.h"
#include "hub/mapping/sections.h"

#define SQLITE "sqlite:"
#define REST_KEYS "headers", "paging", "results", "record", "user", "oauth2", "ca_file", "concurrency"

enum { DEFAULT_TIMEOUT_MS = 30000, DEFAULT_PAGE_SIZE = 100, DEFAULT_CONCURRENCY = 8 };
enum { MOST_PAGE_SIZE = 100000, MOST_CONCURRENCY = 64 };

static const char *const *system_schemes = (Words){SQLITE, "", NULL}; /* Any, until the connectors are known. */
static const ConnectorType *const *connectors = (const ConnectorType *const[]){NULL};

void mapping_expect_connectors(const ConnectorType *const *types)
{
    connectors = types;
    GPtrArray *schemes = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (; *types; types++)
        for (const char *const *scheme = (*types)->schemes; *scheme; scheme++)
            g_ptr_array_add(schemes, (char *)*scheme);
    system_schemes = (const char *const *)g_ptr_array_free(schemes, FALSE);
}

bool system_is_rest(const System *system)
{
    return g_str_has_prefix(system->url, "http");
}

const char *read_url(Reader *reader, const Node *node, const char *const *schemes)
{
    if (!node)
        return NULL;
    const char *typed = read_text(reader, node);
    char *url = g_strstrip(arena_copy(reader->arena, typed, strlen(typed)));
    secrets_in_url(url);
    for (const char *const *scheme = schemes; *scheme; scheme++) {
        if (!g_str_has_prefix(url, *scheme))
            continue;
        const char *rest = url + strlen(*scheme);
        if (!*rest && !g_str_has_prefix(url, "postgres")) /* libpq can take everything from its environment. */
            reader_fail(reader, node->place, NULL, "nothing follows \"%s\"", *scheme);
        if (strcmp(*scheme, SQLITE) != 0)
            return url;
        return arena_printf(reader->arena, SQLITE "%s", read_path(reader, node, rest + strspn(rest, " ")));
    }
    g_autofree char *list = g_strjoinv(" or ", (char **)schemes);
    bool server = g_strv_contains(schemes, "odbc:");
    reader_fail(reader, node->place, server ? "MySQL, MariaDB, SQL Server and Oracle are reached with odbc:." : NULL,
                "\"%s\" must start with %s", node->label, list);
    return url;
}

static void read_zone(Reader *reader, System *system, const Node *node)
{
    const char *name = system->timezone = read_text(reader, node);
    if (!name || reader->error || g_ascii_strcasecmp(name, "UTC") == 0)
        return;
    static const char hint[] =
        "Use a name from the time zone database, such as Europe/Paris, or an offset: \"+02:00\".";
    /* POSIX reads "UTC+2" as two hours west, and people as two hours east. */
    if (g_regex_match_simple("^[A-Za-z]+ *[-+]", name, 0, 0) && strpbrk(name, G_CSET_DIGITS)) {
        reader_fail(reader, node->place, hint, "the time zone \"%s\" can be read as east or as west", name);
        return;
    }
    if (g_regex_match_simple("^([A-Za-z][-+/\\w]*|[-+][0-9:]+)$", name, 0, 0)) /* GLib would also open any path. */
        system->zone = g_time_zone_new_identifier(name);
    if (!system->zone)
        reader_fail(reader, node->place, hint, "unknown time zone \"%s\"", name);
}

static Setting *read_pairs(Reader *reader, const Node *node, void (*find_secrets)(const char *, const char *),
                           size_t *count)
{
    const Node *map = read_map(reader, node, NULL);
    Setting *settings = arena_array(reader->arena, Setting, map->count);
    for (size_t i = 0; i < map->count; i++) {
        const char *name = read_text(reader, map->keys[i]);
        if (name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.!#$%&'*+^`|~")])
            reader_fail(reader, map->keys[i]->place, "A key needs a space after its colon.",
                        "a name in \"%s\" cannot hold spaces, colons or accents", map->label);
        settings[i] = (Setting){name, read_string(reader, map->items[i])};
        find_secrets(name, settings[i].value);
    }
    *count = map->count;
    return settings;
}

static void read_paging(Reader *reader, RestSettings *rest, const Node *node)
{
    rest->page_size = DEFAULT_PAGE_SIZE;
    if (!node || node->kind == NODE_SCALAR) {
        rest->paging = read_choice(reader, node, (Words){"none", "link", NULL}, 0) ? PAGING_LINK : PAGING_NONE;
        return;
    }
    const Node *map = read_map(reader, node, (Words){"page", "offset", "cursor", "link", "next", "size", "rows", NULL});
    static Words styles = {"page", "offset", "cursor", "link", NULL};
    int style = read_one_of(reader, map, styles);
    if (style < 0)
        return;
    rest->paging = (PagingStyle)(PAGING_PAGE + style);
    const char *given = read_text(reader, node_get(map, styles[style]));
    if (rest->paging != PAGING_LINK)
        rest->page_parameter = given;
    else if (strcmp(given, "header") != 0)
        rest->next = given;
    if (rest->paging == PAGING_CURSOR)
        rest->next = read_text(reader, read_required(reader, map, "next"));
    else if (node_get(map, "next"))
        reader_fail(reader, node_get(map, "next")->place, "For the next page's URL in a reply, write `link: PATH`.",
                    "\"next\" goes with \"cursor\"");
    rest->size_parameter = read_text(reader, node_get(map, "size"));
    rest->page_size = (int)read_integer(reader, node_get(map, "rows"), 1, MOST_PAGE_SIZE, DEFAULT_PAGE_SIZE);
}

static void read_oauth2(Reader *reader, RestSettings *rest, const Node *node)
{
    const Node *map = read_map(reader, node, (Words){"token_url", "client_id", "client_secret", "scope", NULL});
    rest->client_secret = read_text(reader, read_required(reader, map, "client_secret"));
    secret_register(rest->client_secret);
    rest->token_url = read_url(reader, read_required(reader, map, "token_url"), (Words){"https://", "http://", NULL});
    rest->client_id = read_text(reader, read_required(reader, map, "client_id"));
    rest->scope = read_text(reader, node_get(map, "scope"));
    if (rest->user)
        reader_fail(reader, node->place, NULL, "\"oauth2\" cannot go with \"user\"");
}

static void read_rest(Reader *reader, RestSettings *rest, const Node *map)
{
    const Node *headers = read_map(reader, node_get(map, "headers"), NULL);
    rest->headers = read_pairs(reader, headers, secrets_in_header, &rest->n_headers);
    for (size_t i = 0; i < headers->count; i++)
        read_text(reader, headers->items[i]);
    read_paging(reader, rest, node_get(map, "paging"));
    rest->results = read_text(reader, node_get(map, "results"));
    rest->record = read_text(reader, node_get(map, "record"));
    rest->user = read_text(reader, node_get(map, "user"));
    rest->ca_file = read_path(reader, node_get(map, "ca_file"), read_text(reader, node_get(map, "ca_file")));
    rest->concurrency =
        (int)read_integer(reader, node_get(map, "concurrency"), 1, MOST_CONCURRENCY, DEFAULT_CONCURRENCY);
    if (node_get(map, "oauth2"))
        read_oauth2(reader, rest, node_get(map, "oauth2"));
}

static void refuse_keys(Reader *reader, const Node *map, const char *const *keys, const char *kind)
{
    for (; *keys; keys++)
        if (node_get(map, *keys))
            reader_fail(reader, node_get(map, *keys)->place, NULL, "\"%s\" is only for %s systems", *keys, kind);
}

static void read_system(Reader *reader, System *system, const Node *node)
{
    const Node *map = read_map(reader, node,
                               (Words){"url", "was", "timezone", "password", "password_file", "timeout", "paused",
                                       "options", REST_KEYS, NULL});
    system->password = read_string(reader, node_get(map, "password"));
    secret_register(system->password);
    system->url = read_url(reader, read_required(reader, map, "url"), system_schemes);
    const ConnectorType *type = connector_type_of(connectors, system);
    system->is_stream = type && type->stream;
    const Node *file = node_get(map, "password_file");
    system->password_file = read_path(reader, file, read_text(reader, file));
    if (file && system->password)
        reader_fail(reader, file->place, NULL, "\"password_file\" cannot go with \"password\"");
    system->was = read_text(reader, node_get(map, "was"));
    system->timeout_ms = read_duration(reader, node_get(map, "timeout"), DEFAULT_TIMEOUT_MS);
    system->paused = read_boolean(reader, node_get(map, "paused"), false);
    read_zone(reader, system, node_get(map, "timezone"));
    if (system_is_rest(system))
        read_rest(reader, &system->rest, map);
    else
        refuse_keys(reader, map, (Words){REST_KEYS, NULL}, "REST");
    if (system->is_stream)
        system->options = read_pairs(reader, node_get(map, "options"), secrets_in_option, &system->n_options);
    else
        refuse_keys(reader, map, (Words){"options", NULL}, "Kafka");
}

static int by_name(const void *a, const void *b)
{
    const char *first = ((const System *)a)->name;
    const char *second = ((const System *)b)->name;
    return g_ascii_strcasecmp(first, second);
}

void read_systems(Reader *reader, const Node *systems)
{
    Mapping *mapping = reader->mapping;
    const Node *map = read_map(reader, systems, NULL);
    check_names(reader, map, "system", MAPPING_MAX_NAME_BYTES - strlen("_id"));
    if (!reader_allows(reader, map->place, map->count, MAPPING_MAX_SYSTEMS, "systems"))
        return;
    mapping->systems = arena_array(reader->arena, System, map->count);
    mapping->n_systems = map->count;
    for (size_t i = 0; i < map->count; i++) {
        System *system = &mapping->systems[i];
        system->name = map->keys[i]->text;
        system->place = map->keys[i]->place;
        if (g_ascii_strcasecmp(system->name, "hub") == 0)
            reader_fail(reader, system->place, "The hub's own URL goes in the top-level key `hub`.",
                        "a system cannot be named \"%s\"", system->name);
        read_system(reader, system, map->items[i]);
    }
    if (map->count)
        qsort(mapping->systems, map->count, sizeof(System), by_name);
    for (size_t i = 0; i < map->count; i++)
        mapping->systems[i].index = i;
}

void read_hub(Reader *reader, const Node *hub)
{
    Mapping *mapping = reader->mapping;
    Node standard = {.kind = NODE_SCALAR, .place = {mapping->path, 1, 1}, .text = SQLITE "navette.db", .label = "hub"};
    mapping->hub = read_url(reader, hub ? hub : &standard, (Words){SQLITE, "postgresql://", "postgres://", NULL});
    for (size_t i = 0; i < mapping->n_systems; i++)
        if (g_str_has_prefix(mapping->hub, SQLITE) && strcmp(mapping->hub, mapping->systems[i].url) == 0)
            reader_fail(reader, mapping->systems[i].place, "Give the hub a file of its own, with the key `hub`.",
                        "system \"%s\" is the hub's own file", mapping->systems[i].name);
}
