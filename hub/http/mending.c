#include "hub/http/handlers.h"

#include "hub/base/clock.h"
#include "hub/service/dismissals.h"
#include "hub/service/resync.h"
#include "hub/service/stop.h"
#include "hub/service/sync.h"
#include "hub/service/when.h"

static bool read_sync(const Request *request, SyncRequest *wanted, GError **error)
{
    const char *since = NULL;
    if (!request_text(request, "since", &since, error) ||
        !request_flag(request, "full", &wanted->options.full, error) ||
        !request_text(request, "allow_deletes", &wanted->allow_deletes_of, error) ||
        !request_names(request, "only", &wanted->only, error))
        return false;
    wanted->options.has_since = since != NULL;
    wanted->options.allow_deletes = wanted->allow_deletes_of != NULL;
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    return !since || when_parse(since, zone, clock_now_us(), &wanted->options.since_us, error);
}

json_object *post_sync(Request *request, GError **error)
{
    SyncRequest wanted = {.mapping_path = request->loan.mapping->path,
                          .connectors = request->connectors,
                          .options.should_stop = stop_poll};
    bool is_sound = read_sync(request, &wanted, error);
    g_auto(GStrv) only G_GNUC_UNUSED = wanted.only;
    if (!is_sound)
        return NULL;
    g_autoptr(Sync) sync = sync_new(&wanted);
    g_autoptr(json_object) report = sync_once(sync);
    int64_t status = json_get_int(report, "exit");
    if (status != EXIT_BUSY && (status != EXIT_USAGE || !json_get(report, "error")))
        return g_steal_pointer(&report);
    error_set(error, status == EXIT_BUSY ? ERROR_BUSY : ERROR_USAGE, "%s", json_get_text(report, "error"));
    return NULL;
}

json_object *post_resync(Request *request, GError **error)
{
    const char *system = NULL;
    bool hub = false;
    if (!request_text(request, "system", &system, error) || !request_flag(request, "hub", &hub, error))
        return NULL;
    if (hub == (system != NULL)) {
        error_set(error, ERROR_USAGE, "say what was restored, with either \"system\" or \"hub\"");
        return NULL;
    }
    g_autofree const char **links = NULL;
    ResyncAnswers answers = {0};
    if (!request_texts(request, "link", &links, error) || !request_text(request, "rest", &answers.rest, error))
        return NULL;
    if (hub && (*links || answers.rest)) {
        error_set(error, ERROR_USAGE, "\"link\" and \"rest\" are for a restored system");
        return NULL;
    }
    answers.links = links;
    return hub ? resync_hub(request->loan.mapping, request->connectors, error)
               : resync_system(request->loan.mapping, request->connectors, system, answers, error);
}

json_object *post_rejects_dismiss(Request *request, GError **error)
{
    RejectFilter filter = {0};
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int64_t));
    if (!request_reject_filter(request, &filter, error) || !request_counts(request, "ids", ids, error))
        return NULL;
    if (!ids->len && !filter.reason) {
        error_set(error, ERROR_USAGE, "say which rejects to dismiss, with \"ids\" or \"reason\"");
        return NULL;
    }
    return rejects_dismiss(request->loan.mapping, &filter, (int64_t *)(void *)ids->data, ids->len, error);
}

json_object *post_duplicates_dismiss(Request *request, GError **error)
{
    const char *a = request_needed(request, "a", error), *b = a ? request_needed(request, "b", error) : NULL;
    return b ? dismissals_add(request->loan.mapping, request->entity, a, b, error) : NULL;
}
