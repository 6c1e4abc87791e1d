#include "connectors/rest/client.h"

#include "connectors/rest/transfer.h"
#include "connectors/rest/url.h"
#include "hub/base/clock.h"
#include "hub/base/error.h"

#define MAX_REDIRECTS 5
#define MAX_TRIES 5 /* Unless the server asks us to wait; then the timeout is the limit. */
#define FIRST_WAIT_US (100 * US_PER_MS)
#define MAX_DOUBLINGS 6

typedef enum { SLOT_IDLE, SLOT_WAITING, SLOT_FLYING } SlotState;

/* One task at a time. Times are by the monotonic clock. */
typedef struct {
    Transfer transfer;
    SlotState state;
    int64_t due_us;
    bool starts_over;
    int tries, redirects;
    int64_t token_number; /* Of the token that it last sent. */
    bool token_renewed;
} Slot;

struct Client {
    const System *system;
    char *base;
    Credentials credentials;
    CURLM *multi;
    Slot *slots;
    size_t n_slots;
    int64_t quiet_until_us; /* The server asked for a pause, which holds for every request. */
};

typedef struct {
    Client *client;
    const Tasks *tasks;
    size_t started;
    int64_t progress_us; /* When a task last ended. */
    size_t failing;      /* Tasks in a row that ended in a 500. After a few, it is not a passing fault. */
    GError *error;
} Run;

Client *client_new(const System *system, GError **error)
{
    Client *client = g_new0(Client, 1);
    client->system = system;
    if (!credentials_init(&client->credentials, system, &client->base, error)) {
        client_free(client);
        return NULL;
    }
    curl_global_init(CURL_GLOBAL_DEFAULT);
    client->multi = curl_multi_init();
    client->n_slots = (size_t)system->rest.concurrency;
    client->slots = g_new0(Slot, client->n_slots);
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)client->n_slots);
    for (size_t i = 0; i < client->n_slots; i++) {
        transfer_init(&client->slots[i].transfer, system);
        curl_easy_setopt(client->slots[i].transfer.handle, CURLOPT_PRIVATE, &client->slots[i]);
    }
    return client;
}

void client_free(Client *client)
{
    for (size_t i = 0; i < client->n_slots; i++)
        transfer_clear(&client->slots[i].transfer);
    curl_multi_cleanup(client->multi);
    credentials_clear(&client->credentials);
    g_free(client->slots);
    g_free(client->base);
    g_free(client);
}

const char *client_base(const Client *client)
{
    return client->base;
}

size_t client_concurrency(const Client *client)
{
    return client->n_slots;
}

/* Whether the slot now holds the request at its new address. */
static bool follow_redirect(Slot *slot)
{
    Exchange *exchange = &slot->transfer.exchange;
    const char *location = exchange->status / 100 == 3 ? exchange_header(exchange, "Location", 0) : NULL;
    /* Only these two say that a write was not carried out and is to be sent as it is. */
    bool same_request = exchange->status == 307 || exchange->status == 308;
    if (!location || !(same_request || g_str_equal(exchange->method, "GET")))
        return false;
    exchange->delivered = false;
    char *url = url_follow(exchange->url, location);
    if (url && ++slot->redirects <= MAX_REDIRECTS) {
        g_free(exchange->url);
        exchange->url = url;
        return true;
    }
    exchange->status = 0;
    exchange->failure = url ? "too many redirects"
                            : "redirected to another scheme, host or port, where the credentials must not go; "
                              "if the API has moved, change `url`";
    g_free(url);
    return false;
}

/* These come from in front of the application, which did not get the request. A bare 503 says no such thing: some
 * proxies send it when they lose the application's reply. */
static bool is_turned_away(const Exchange *exchange)
{
    long status = exchange->status;
    return status == 401 || status == 408 || status == 429 ||
           (status == 503 && exchange_header(exchange, "Retry-After", 0));
}

static bool may_pass(const Transfer *transfer)
{
    switch (transfer->result) {
    case CURLE_OK:
        return transfer->exchange.status >= 500 || transfer->exchange.status == 408 || transfer->exchange.status == 429;
    case CURLE_COULDNT_CONNECT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return true;
    default:
        return false;
    }
}

/* Whether the request is to be sent again, at the slot's due time. */
static bool plan_another_try(Run *run, Slot *slot)
{
    Client *client = run->client;
    const Exchange *exchange = &slot->transfer.exchange;
    if (exchange->status == 401 && client->system->rest.token_url && !slot->token_renewed) {
        if (slot->token_number == client->credentials.tokens) /* Else another request has already renewed it. */
            client->credentials.renew_at_us = 0;
        return slot->token_renewed = true;
    }
    if (!may_pass(&slot->transfer) || (exchange->delivered && g_str_equal(exchange->method, "POST")))
        return false;
    if (exchange->status == 500 && run->failing >= MAX_TRIES)
        return false;
    curl_off_t seconds = 0;
    curl_easy_getinfo(slot->transfer.handle, CURLINFO_RETRY_AFTER, &seconds);
    bool asked_to_wait = exchange->status == 429 || (exchange->status == 503 && seconds > 0);
    int64_t wait_us =
        MAX(FIRST_WAIT_US << MIN(slot->tries, MAX_DOUBLINGS), CLAMP(seconds, 0, INT32_MAX) * US_PER_SECOND);
    int64_t due_us = g_get_monotonic_time() + wait_us;
    if ((++slot->tries >= MAX_TRIES && !asked_to_wait) ||
        due_us > run->progress_us + client->system->timeout_ms * US_PER_MS)
        return false;
    if (asked_to_wait)
        client->quiet_until_us = MAX(client->quiet_until_us, due_us);
    slot->due_us = due_us;
    return true;
}

static void conclude(Run *run, Slot *slot, CURLcode result)
{
    Exchange *exchange = &slot->transfer.exchange;
    transfer_conclude(&slot->transfer, result);
    exchange->delivered &= !is_turned_away(exchange);
    slot->state = SLOT_WAITING;
    bool only_asks_the_time = exchange->status && g_str_equal(exchange->method, "HEAD");
    if (!only_asks_the_time && follow_redirect(slot))
        return;
    if (!only_asks_the_time && !run->error && plan_another_try(run, slot)) {
        slot->starts_over = exchange->perishable;
        return;
    }
    slot->redirects = 0;
    run->failing = exchange->status == 500 ? run->failing + 1 : 0;
    if (run->tasks->finish(run->tasks->data, exchange, run->error ? NULL : &run->error) != NEXT_REQUEST) {
        slot->state = SLOT_IDLE;
        run->progress_us = g_get_monotonic_time();
    }
}

static void start(Run *run, Slot *slot)
{
    slot->transfer.exchange.step = 0;
    slot->starts_over = false;
    slot->state = run->tasks->start(run->tasks->data, &slot->transfer.exchange) ? SLOT_WAITING : SLOT_IDLE;
}

/* Moves a slot on as far as it can go. Returns how long it may then be left alone; INT64_MAX if it is idle. */
static int64_t tend(Run *run, Slot *slot)
{
    Client *client = run->client;
    while (slot->state == SLOT_IDLE && !run->error && run->started < run->tasks->count) {
        slot->transfer.exchange.task = run->started++;
        slot->tries = 0;
        slot->token_renewed = false;
        start(run, slot);
    }
    if (slot->state != SLOT_WAITING)
        return slot->state == SLOT_IDLE ? INT64_MAX : US_PER_SECOND;
    int64_t wait_us = MAX(slot->due_us, client->quiet_until_us) - g_get_monotonic_time();
    if (wait_us > 0)
        return wait_us;
    if (slot->starts_over)
        start(run, slot);
    /* Once the run has failed, a task goes on only to read back what it wrote. */
    if (run->error ? !g_str_equal(slot->transfer.exchange.method, "GET") || !slot->transfer.exchange.step
                   : !credentials_renew(&client->credentials, client->system, &run->error)) {
        slot->state = SLOT_IDLE;
        return 0;
    }
    slot->token_number = client->credentials.tokens;
    transfer_prepare(&slot->transfer, &client->credentials, "application/json");
    curl_multi_add_handle(client->multi, slot->transfer.handle);
    slot->state = SLOT_FLYING;
    return US_PER_SECOND;
}

static bool conclude_finished(Run *run)
{
    bool any = false;
    int count = 0;
    curl_multi_perform(run->client->multi, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(run->client->multi, &count)); any = true) {
        char *slot = NULL;
        CURLcode result = message->data.result;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &slot);
        curl_multi_remove_handle(run->client->multi, message->easy_handle);
        conclude(run, (Slot *)slot, result);
    }
    return any;
}

bool client_run(Client *client, const Tasks *tasks, GError **error)
{
    Run run = {.client = client, .tasks = tasks, .progress_us = g_get_monotonic_time()};
    for (;;) {
        int64_t wait_us = INT64_MAX;
        for (size_t i = 0; i < client->n_slots; i++) {
            int64_t slot_wait_us = tend(&run, &client->slots[i]);
            wait_us = MIN(wait_us, slot_wait_us);
        }
        if (wait_us == INT64_MAX)
            break;
        if (!conclude_finished(&run))
            curl_multi_poll(client->multi, NULL, 0, (int)(MIN(wait_us, US_PER_SECOND) / US_PER_MS) + 1, NULL);
    }
    if (run.error)
        g_propagate_error(error, run.error);
    return !run.error;
}
