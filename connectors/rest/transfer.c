#include "connectors/rest/transfer.h"

#include "connectors/rest/url.h"
#include "hub/base/error.h"
#include "hub/base/secret.h"

#define QUOTED_REPLY_CHARACTERS 300

static size_t receive(char *bytes, size_t size, size_t count, void *data)
{
    Transfer *transfer = data;
    GString *reply = transfer->exchange.reply;
    transfer->too_large = reply->len + size * count >= (size_t)REPLY_MAX_MEBIBYTES << 20;
    if (transfer->too_large)
        return CURL_WRITEFUNC_ERROR;
    g_string_append_len(reply, bytes, (gssize)(size * count));
    return size * count;
}

/* When a connection that it has used before dies with no reply, libcurl sends the request again, even a POST. */
static int before_sending(void *data, G_GNUC_UNUSED char *remote, G_GNUC_UNUSED char *local,
                          G_GNUC_UNUSED int remote_port, G_GNUC_UNUSED int local_port)
{
    Exchange *exchange = data;
    if (exchange->delivered && g_str_equal(exchange->method, "POST"))
        return CURL_PREREQFUNC_ABORT;
    exchange->delivered = true;
    return CURL_PREREQFUNC_OK;
}

void transfer_init(Transfer *transfer, const System *system)
{
    CURL *handle = curl_easy_init();
    *transfer = (Transfer){.handle = handle, .exchange = {.body = g_string_new(NULL), .reply = g_string_new(NULL)}};
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)system->timeout_ms);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "navette/" NAVETTE_VERSION);
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->message);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, transfer);
    if (system->rest.ca_file)
        curl_easy_setopt(handle, CURLOPT_CAINFO, system->rest.ca_file);
}

void transfer_clear(Transfer *transfer)
{
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->headers);
    exchange_aim(&transfer->exchange, NULL, NULL);
    g_string_free(transfer->exchange.body, TRUE);
    g_string_free(transfer->exchange.reply, TRUE);
}

/* The first header of a name stands, so that the mapping's own come before ours. */
static void add_header(Transfer *transfer, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);
    for (const struct curl_slist *header = transfer->headers; header; header = header->next)
        if (g_ascii_strncasecmp(header->data, line, strlen(name) + 1) == 0)
            return;
    if (value)
        transfer->headers = curl_slist_append(transfer->headers, line);
}

void transfer_prepare(Transfer *transfer, const Credentials *credentials, const char *content_type)
{
    Exchange *exchange = &transfer->exchange;
    CURL *handle = transfer->handle;
    curl_slist_free_all(g_steal_pointer(&transfer->headers));
    for (size_t i = 0; i < credentials->n_headers; i++)
        add_header(transfer, credentials->headers[i].name, credentials->headers[i].value);
    add_header(transfer, "Authorization", credentials->authorization);
    add_header(transfer, "Accept", "application/json");
    add_header(transfer, "Idempotency-Key", exchange->token);
    curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    if (exchange->body->len) {
        add_header(transfer, "Content-Type", content_type);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)exchange->body->len);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, exchange->body->str);
    }
    curl_easy_setopt(handle, CURLOPT_NOBODY, (long)g_str_equal(exchange->method, "HEAD"));
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, exchange->method);
    curl_easy_setopt(handle, CURLOPT_URL, exchange->url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
    g_string_truncate(exchange->reply, 0);
    exchange->delivered = transfer->too_large = false;
}

void transfer_conclude(Transfer *transfer, CURLcode result)
{
    Exchange *exchange = &transfer->exchange;
    transfer->result = result;
    exchange->status = 0;
    if (result == CURLE_OK)
        curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &exchange->status);
    else if (transfer->too_large)
        exchange->failure = "the reply reaches the limit of " G_STRINGIFY(REPLY_MAX_MEBIBYTES) " MiB";
    else if (result == CURLE_ABORTED_BY_CALLBACK)
        exchange->failure = "the connection closed with no reply";
    else
        exchange->failure = *transfer->message ? transfer->message : curl_easy_strerror(result);
}

void exchange_aim(Exchange *exchange, const char *method, char *url)
{
    g_free(exchange->url);
    g_clear_pointer(&exchange->token, g_free);
    g_string_truncate(exchange->body, 0);
    exchange->method = method;
    exchange->url = url;
    exchange->perishable = false;
}

bool exchange_succeeded(const Exchange *exchange)
{
    return exchange->status / 100 == 2;
}

const char *exchange_header(const Exchange *exchange, const char *name, size_t index)
{
    struct curl_header *header = NULL;
    CURL *handle = ((const Transfer *)exchange)->handle;
    return curl_easy_header(handle, name, index, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : NULL;
}

/* Appends the start of what a server said, as one line of harmless text. */
static void append_words(GString *line, const GString *reply)
{
    g_autofree char *start = g_utf8_make_valid(reply->str, (gssize)MIN(reply->len, 16384));
    g_autofree char *words = secret_mask(start);
    const char *at = words;
    for (int i = 0; *at && i < QUOTED_REPLY_CHARACTERS; i++, at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_isgraph(character) && character != ' ')
            g_string_append_unichar(line, character);
        else if (line->str[line->len - 1] != ' ')
            g_string_append_c(line, ' ');
    }
    g_string_append(line, *at ? "…" : "");
}

char *exchange_describe(const Exchange *exchange)
{
    g_autofree char *url = url_shown(exchange->url);
    g_autoptr(GString) line = g_string_new(NULL);
    if (exchange->status) {
        g_string_printf(line, "%s %s: HTTP %ld ", exchange->method, url, exchange->status);
        append_words(line, exchange->reply);
    } else {
        g_string_printf(line, "%s %s: %s", exchange->method, url, exchange->failure);
    }
    return secret_mask(g_strchomp(line->str));
}

static const char *hint_for(const Transfer *transfer)
{
    long status = transfer->exchange.status;
    if (transfer->too_large)
        return "Ask for fewer rows at a time, with `paging`.";
    if (transfer->result == CURLE_PEER_FAILED_VERIFICATION || transfer->result == CURLE_SSL_CACERT_BADFILE)
        return "If a private authority signed the server's certificate, name its PEM file in `ca_file`.";
    if (status == 401 || status == 403)
        return "Check the system's credentials and their rights.";
    if (status == 404 || status / 100 == 3)
        return "Check the system's `url` and the binding's `table`.";
    return status == 429 ? "Lower the system's `concurrency`, or raise its `timeout`." : NULL;
}

bool exchange_error(const Exchange *exchange, GError **error)
{
    g_autofree char *text = exchange_describe(exchange);
    const char *hint = hint_for((const Transfer *)exchange);
    error_set(error, ERROR_SYSTEM, "%s", text);
    return hint && error_hint(error, "%s", hint);
}
