#include "connectors/rest/rest.h"

#include <curl/curl.h>

#include "connectors/rest/api.h"
#include "hub/base/clock.h"

#define STAMP_MARGIN_US (5 * US_PER_MINUTE)
/* A Date header has whole seconds, and servers keep it for a while. */
#define DATE_SLACK_US (2 * US_PER_SECOND)

static Connector *api_open(const System *system, GError **error)
{
    Client *client = client_new(system, error);
    if (!client)
        return NULL;
    Api *api = g_new0(Api, 1);
    *api = (Api){{.type = &rest_connector, .system = system}, client};
    return &api->base;
}

static void api_close(Connector *self)
{
    client_free(((Api *)self)->client);
    g_free(self);
}

static Table *api_describe(G_GNUC_UNUSED Connector *self, const char *table, G_GNUC_UNUSED GError **error)
{
    return json_table_new(table, (const char *const[]){"id", NULL});
}

typedef struct {
    const Client *client;
    int64_t now_us;
} TimeQuery;

static bool ask_the_time(void *data, Exchange *exchange)
{
    exchange_aim(exchange, "HEAD", g_strdup(client_base(((TimeQuery *)data)->client)));
    return true;
}

/* Any reply will do, even a 404. */
static Next hear_the_time(void *data, Exchange *exchange, GError **error)
{
    if (!exchange->status) {
        exchange_error(exchange, error);
        return NEXT_STOP;
    }
    const char *date = exchange_header(exchange, "Date", 0);
    int64_t theirs_us = date ? curl_getdate(date, NULL) * US_PER_SECOND : 0, ours_us = clock_now_us();
    ((TimeQuery *)data)->now_us = theirs_us > 0 && ABS(theirs_us - ours_us) > DATE_SLACK_US ? theirs_us : ours_us;
    return NEXT_DONE;
}

static bool api_horizon(Connector *self, G_GNUC_UNUSED char **memory, Horizon *out, GError **error)
{
    Client *client = ((Api *)self)->client;
    TimeQuery query = {client, 0};
    if (!client_run(client, &(Tasks){1, ask_the_time, hear_the_time, &query}, error))
        return false;
    *out = (Horizon){.now_us = query.now_us,
                     .safe_us = query.now_us - STAMP_MARGIN_US,
                     .caveat =
                         "an API does not show its open transactions, so each cycle reads the last 5 minutes again; a "
                         "change that appears later than that is found by the audit"};
    return true;
}

const ConnectorType rest_connector = {
    .schemes = (const char *const[]){"https://", "http://", NULL},
    .open = api_open,
    .close = api_close,
    .describe = api_describe,
    .horizon = api_horizon,
    .scan = api_scan,
    .scan_next = api_scan_next,
    .scan_close = api_scan_close,
    .fetch = api_fetch,
    .write = api_write,
};
