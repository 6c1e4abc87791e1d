#include "hub/http/handlers.h"

#include "hub/base/embedded.h"
#include "hub/base/error.h"
#include "hub/service/check.h"
#include "hub/service/conflicts.h"
#include "hub/service/derived.h"
#include "hub/service/duplicates.h"
#include "hub/service/outline.h"
#include "hub/service/search.h"
#include "hub/service/status.h"
#include "hub/service/verify.h"

json_object *get_openapi(Request *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return json_tokener_parse(embedded_text("schema/openapi.json"));
}

json_object *get_outline(Request *request, GError **error G_GNUC_UNUSED)
{
    return outline_of(request->loan.mapping);
}

json_object *get_status(Request *request, GError **error)
{
    Store *store = loan_store(&request->loan, error);
    return store ? status_read(store, error) : NULL;
}

json_object *get_check(Request *request, GError **error G_GNUC_UNUSED)
{
    return check_mapping(request->loan.mapping, request->connectors);
}

json_object *get_verify(Request *request, GError **error)
{
    g_auto(GStrv) only = NULL;
    int64_t limit = VERIFY_USUAL_LIMIT;
    if (!request_names(request, "only", &only, error) || !request_count(request, "limit", &limit, error))
        return NULL;
    return verify_systems(request->loan.mapping, request->connectors, only, limit, error);
}

/* Takes `text`, and is written as it. */
static json_object *json_verbatim(char *text)
{
    json_object *verbatim = json_object_new_boolean(true);
    json_object_set_serializer(verbatim, json_object_userdata_to_json_string, text, json_object_free_userdata);
    return verbatim;
}

/* Appends the entries to `list` as one piece of text, which takes a tenth of their memory. */
static void append_written(json_object *entries, json_object *list)
{
    if (!json_count(entries))
        return;
    const char *bracketed = json_write(entries);
    json_put(list, NULL, json_verbatim(g_strndup(bracketed + 1, strlen(bracketed) - 2)));
}

typedef json_object *PageReader(Store *store, const void *filter, Page page, GError **error);

/* What `after` and `limit` ask for, read a page at a time. */
static json_object *read_pages(Request *request, PageReader read, const void *filter, GError **error)
{
    Page page = {0};
    if (!request_count(request, "after", &page.after, error) || !request_count(request, "limit", &page.limit, error) ||
        !loan_store(&request->loan, error))
        return NULL;
    g_autoptr(json_object) list = json_object_new_array();
    for (int64_t left = page_limit(page); left; left -= page.limit) {
        page.limit = MIN(left, PAGE_MOST);
        g_autoptr(json_object) entries = read(request->loan.store, filter, page, error);
        if (!entries)
            return NULL;
        append_written(entries, list);
        if ((int64_t)json_count(entries) < page.limit)
            break;
        page.after = json_get_int(json_at(entries, json_count(entries) - 1), "id");
    }
    return g_steal_pointer(&list);
}

bool request_reject_filter(const Request *request, RejectFilter *filter, GError **error)
{
    const char *direction = json_get_text(request->parameters, "direction");
    if (direction && strcmp(direction, "import") != 0 && strcmp(direction, "export") != 0)
        return error_set(error, ERROR_USAGE, "\"direction\" must be import or export");
    if (direction)
        filter->direction = strcmp(direction, "import") == 0 ? DIRECTION_IMPORT : DIRECTION_EXPORT;
    return request_text(request, "entity", &filter->entity, error) &&
           request_text(request, "system", &filter->system, error) &&
           request_text(request, "reason", &filter->reason, error) && request_flag(request, "all", &filter->all, error);
}

static json_object *read_rejects(Store *store, const void *filter, Page page, GError **error)
{
    return rejects_list(store, filter, page, error);
}

json_object *get_rejects(Request *request, GError **error)
{
    RejectFilter filter = {0};
    return request_reject_filter(request, &filter, error) ? read_pages(request, read_rejects, &filter, error) : NULL;
}

json_object *get_causes(Request *request, GError **error)
{
    RejectFilter filter = {0};
    if (!request_reject_filter(request, &filter, error) || !loan_store(&request->loan, error))
        return NULL;
    return rejects_causes(request->loan.store, &filter, REJECTS_USUAL_EXAMPLES, error);
}

static json_object *read_conflicts(Store *store, const void *filter, Page page, GError **error)
{
    return conflicts_list(store, filter, page, error);
}

json_object *get_conflicts(Request *request, GError **error)
{
    ConflictFilter filter = {0};
    if (!request_text(request, "entity", &filter.entity, error) || !request_flag(request, "open", &filter.open, error))
        return NULL;
    return read_pages(request, read_conflicts, &filter, error);
}

json_object *get_search(Request *request, GError **error)
{
    int64_t limit = SEARCH_USUAL_LIMIT;
    g_autoptr(GArray) terms = g_array_new(false, false, sizeof(Setting));
    json_object_iter given;
    json_object_object_foreachC(request->parameters, given)
    {
        Setting term = {given.key, json_object_get_string(given.val)};
        if (strcmp(given.key, "limit") != 0)
            g_array_append_val(terms, term);
    }
    if (!request_count(request, "limit", &limit, error) || !loan_store(&request->loan, error))
        return NULL;
    return search_find(request->loan.store, request->entity, (Setting *)(void *)terms->data, terms->len, limit, error);
}

json_object *get_duplicates(Request *request, GError **error)
{
    DuplicatesOptions options = {.min_score = DUPLICATES_USUAL_SCORE};
    if (!request_number(request, "min_score", &options.min_score, error) ||
        !request_count(request, "limit", &options.limit, error) ||
        !request_flag(request, "fields", &options.with_fields, error) || !loan_store(&request->loan, error))
        return NULL;
    char *text = duplicates_find(request->loan.store, request->entity, options, error);
    return text ? json_verbatim(text) : NULL;
}

json_object *get_segment(Request *request, GError **error)
{
    Store *store = loan_store(&request->loan, error);
    return store ? derived_segment(store, request->entity, error) : NULL;
}

json_object *get_journey(Request *request, GError **error)
{
    Store *store = loan_store(&request->loan, error);
    return store ? derived_journey(store, request->entity, error) : NULL;
}
