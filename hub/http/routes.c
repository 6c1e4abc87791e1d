#include "hub/http/routes.h"

#include "hub/base/error.h"
#include "hub/http/handlers.h"
#include "hub/service/metrics.h"
#include "hub/service/names.h"

#define ENTITY "{entity}"
#define OF_ENTITY(action) "/api/entities/" ENTITY "/" action

const Route routes[] = {
    {"GET", "/metrics", get_status, "", 0, metrics_of},
    {"GET", "/api/openapi.json", get_openapi, "", 0, NULL},
    {"GET", "/api/outline", get_outline, "", 0, NULL},
    {"GET", "/api/status", get_status, "", 0, NULL},
    {"GET", "/api/check", get_check, "", ROUTE_HEAVY, NULL},
    {"GET", "/api/verify", get_verify, "only limit", ROUTE_HEAVY, NULL},
    {"POST", "/api/sync", post_sync, "since full only allow_deletes", 0, NULL},
    {"GET", "/api/rejects", get_rejects, "entity system direction reason all after limit", 0, NULL},
    {"GET", "/api/rejects/causes", get_causes, "entity system direction reason all", 0, NULL},
    {"POST", "/api/rejects/dismiss", post_rejects_dismiss, "ids entity system direction reason", 0, NULL},
    {"GET", "/api/conflicts", get_conflicts, "entity open after limit", 0, NULL},
    {"POST", "/api/resolve", post_resolve, "id keep", 0, NULL},
    {"POST", "/api/resync", post_resync, "system hub link rest", 0, NULL},
    {"POST", "/api/retire", post_retire, "system", 0, NULL},
    {"GET", OF_ENTITY("show"), get_show, "row events", 0, NULL},
    {"POST", OF_ENTITY("merge"), post_merge, "into row yes", 0, NULL},
    {"POST", OF_ENTITY("split"), post_split, "row", 0, NULL},
    {"POST", OF_ENTITY("restore"), post_restore, "row", 0, NULL},
    {"POST", OF_ENTITY("forget"), post_forget, "row yes cascade", 0, NULL},
    {"GET", OF_ENTITY("search"), get_search, "limit", ROUTE_FOR_APPLICATIONS | ROUTE_TAKES_FIELDS, NULL},
    {"GET", OF_ENTITY("duplicates"), get_duplicates, "min_score limit fields", ROUTE_HEAVY, NULL},
    {"POST", OF_ENTITY("duplicates/dismiss"), post_duplicates_dismiss, "a b", 0, NULL},
    {"GET", OF_ENTITY("segment"), get_segment, "", 0, NULL},
    {"GET", OF_ENTITY("journey"), get_journey, "", 0, NULL},
    {0},
};

static bool path_fits(const char *pattern, const char *path, char **entity)
{
    const char *mark = strstr(pattern, ENTITY);
    if (!mark)
        return strcmp(pattern, path) == 0;
    size_t before = (size_t)(mark - pattern);
    if (strncmp(pattern, path, before) != 0)
        return false;
    size_t length = strcspn(path + before, "/");
    if (strcmp(mark + strlen(ENTITY), path + before + length) != 0)
        return false;
    *entity = g_strndup(path + before, length);
    return true;
}

const Route *route_find(const char *method, const char *path, char **entity)
{
    *entity = NULL;
    for (const Route *route = routes; route->path; route++)
        if ((!method || strcmp(route->method, method) == 0) && path_fits(route->path, path, entity))
            return route;
    return NULL;
}

static bool check_names(const Route *route, json_object *parameters, GError **error)
{
    g_auto(GStrv) known = g_strsplit(route->parameters, " ", -1);
    json_object_iter given;
    json_object_object_foreachC(parameters, given)
    {
        if (!g_strv_contains((const char *const *)known, given.key)) {
            error_set(error, ERROR_USAGE, "%s %s has no parameter \"%s\"", route->method, route->path, given.key);
            return error_hint(error, "It takes: %s.", *known ? route->parameters : "none");
        }
    }
    return true;
}

json_object *route_call(const Route *route, Request *request, const char *entity, GError **error)
{
    if (entity) {
        request->entity = names_entity(request->loan.mapping, entity, error);
        if (!request->entity)
            return NULL;
    }
    if (!(route->flags & ROUTE_TAKES_FIELDS) && !check_names(route, request->parameters, error))
        return NULL;
    return route->handle(request, error);
}
