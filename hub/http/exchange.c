#include "hub/http/exchange.h"

#include "hub/http/pages.h"
#include "hub/http/routes.h"

#define NO_REPLY ((Reply){0})

/* A refused body is read to its end, up to this, since most clients cannot hear a reply while they send. */
enum { MOST_DRAINED_BYTES = 16 * MAX_BODY_BYTES };
enum { MAX_PARAMETERS = 100 };

typedef struct {
    bool url_is_long, url_is_crowded, url_has_nul;
    bool has_started;
    const Route *route;
    char *entity;
    GString *body;
    size_t received;
    Reply early; /* Known from the headers alone. */
} Exchange;

/* When a query's parameters fill a connection's memory, libmicrohttpd 0.9.75 sends no reply. It parses them from this
 * very buffer, after our call, so those past the limit are run together. Returns whether there were any. */
static bool cap_parameters(char *url)
{
    size_t count = 1;
    for (char *at = strchr(url, '?'); at && (at = strchr(at + 1, '&'));)
        if (++count > MAX_PARAMETERS)
            *at = ' ';
    return count > MAX_PARAMETERS;
}

void *exchange_begin(void *unused G_GNUC_UNUSED, const char *url, struct MHD_Connection *connection G_GNUC_UNUSED)
{
    Exchange *exchange = g_new0(Exchange, 1);
    exchange->url_is_long = strlen(url) > MAX_URL_BYTES;
    exchange->url_is_crowded = cap_parameters((char *)url);
    exchange->url_has_nul = strstr(url, "%00") != NULL;
    exchange->body = g_string_new(NULL);
    return exchange;
}

void exchange_end(void *unused G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED, void **data,
                  enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    g_autofree Exchange *exchange = g_steal_pointer(data);
    if (!exchange)
        return;
    g_clear_pointer(&exchange->early.response, MHD_destroy_response);
    g_string_free(exchange->body, true);
    g_free(exchange->entity);
}

static Reply refuse_body(void)
{
    return reply_refusal(MHD_HTTP_CONTENT_TOO_LARGE, "the body is over %d bytes", MAX_BODY_BYTES);
}

static guint64 declared_length(struct MHD_Connection *connection)
{
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length ? g_ascii_strtoull(length, NULL, 10) : 0;
}

static Reply open_session(const Site *site)
{
    g_autofree char *cookie = g_strdup_printf(ACCESS_COOKIE "=%s; Path=/; HttpOnly; SameSite=Strict%s",
                                              site->keys.cookie, site->uses_tls ? "; Secure" : "");
    return reply_with(reply_new(MHD_HTTP_OK, "application/json", "{}", NULL), MHD_HTTP_HEADER_SET_COOKIE, cookie);
}

static Reply refuse_path(const char *path)
{
    g_autofree char *entity = NULL;
    const Route *other = route_find(NULL, path, &entity);
    if (!other)
        return reply_refusal(MHD_HTTP_NOT_FOUND, "there is nothing at %s; /api/openapi.json lists what there is", path);
    return reply_with(reply_refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "%s takes %s", path, other->method),
                      MHD_HTTP_HEADER_ALLOW,
                      strcmp(other->method, MHD_HTTP_METHOD_GET) == 0 ? "GET, HEAD" : other->method);
}

/* Gives the reply, unless the request goes on to a route. */
static Reply admit(const Site *site, Exchange *exchange, struct MHD_Connection *connection, const char *method,
                   const char *path)
{
    bool looks = strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
    if (exchange->url_is_long)
        return reply_refusal(MHD_HTTP_URI_TOO_LONG, "the URL is over %d bytes", MAX_URL_BYTES);
    if (exchange->url_is_crowded)
        return reply_refusal(MHD_HTTP_URI_TOO_LONG, "the URL has over %d parameters", MAX_PARAMETERS);
    if (looks && strcmp(path, "/healthz") == 0)
        return reply_new(MHD_HTTP_OK, "text/plain", "ok\n", NULL);

    Access access = access_of(&site->keys, connection);
    if (looks && pages_have(path) && (access == ACCESS_ALL || access == ACCESS_CONSOLE_FILES))
        return pages_reply(path);
    if (looks && (strcmp(path, "/") == 0 || strcmp(path, "/sign-in") == 0))
        return pages_sign_in();
    if (access < ACCESS_SEARCH)
        return reply_refusal(MHD_HTTP_UNAUTHORIZED, "send the server's token, as \"Authorization: Bearer TOKEN\"");

    exchange->route = route_find(looks ? MHD_HTTP_METHOD_GET : method, path, &exchange->entity);
    if (access == ACCESS_SEARCH && !(exchange->route && exchange->route->flags & ROUTE_FOR_APPLICATIONS))
        return reply_refusal(MHD_HTTP_FORBIDDEN, "this token may only search");
    if (!looks && access_is_foreign(connection))
        return reply_refusal(MHD_HTTP_FORBIDDEN, "a page from another origin may change nothing");
    if (strcmp(method, MHD_HTTP_METHOD_POST) == 0 && strcmp(path, "/sign-in") == 0)
        return open_session(site);
    if (exchange->url_has_nul || !g_utf8_validate(path, -1, NULL))
        return reply_refusal(MHD_HTTP_BAD_REQUEST, "the URL is not UTF-8, or holds a NUL");
    if (!exchange->route)
        return refuse_path(path);
    return declared_length(connection) > MAX_BODY_BYTES ? refuse_body() : NO_REPLY;
}

static json_object *parse_body(const GString *body, GError **error)
{
    if (!body->len)
        return json_object_new_object();
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    g_autoptr(json_object) document = json_tokener_parse_ex(tokener, body->str, (int)body->len + 1);
    json_tokener_free(tokener);
    if (json_object_is_type(document, json_type_object) && g_utf8_validate_len(body->str, body->len, NULL))
        return g_steal_pointer(&document);
    error_set(error, ERROR_USAGE, "the body is not a JSON object in UTF-8");
    return NULL;
}

typedef struct {
    json_object *parameters;
    GError *error;
} Query;

static enum MHD_Result add_parameter(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                                     const char *value)
{
    Query *query = data;
    if (!g_utf8_validate(name, -1, NULL) || (value && !g_utf8_validate(value, -1, NULL)))
        error_set(&query->error, ERROR_USAGE, "\"%s\" is not UTF-8", name);
    else if (json_object_object_get_ex(query->parameters, name, NULL))
        error_set(&query->error, ERROR_USAGE, "\"%s\" is given twice", name);
    else if (*name)
        json_put_text(query->parameters, name, value ? value : "");
    return query->error ? MHD_NO : MHD_YES;
}

static Reply call_route(Site *site, const Exchange *exchange, json_object *parameters)
{
    const Route *route = exchange->route;
    g_autoptr(GMutexLocker) turn = route->flags & ROUTE_HEAVY ? g_mutex_locker_new(&site->heavy) : NULL;
    g_autoptr(GError) error = NULL;
    Request request = {pool_lend(site->pool), site->connectors, NULL, parameters};
    g_autoptr(json_object) result = route_call(route, &request, exchange->entity, &error);
    loan_return(&request.loan, !error_is(error, ERROR_HUB));
    if (!result)
        return reply_of_error(error);
    if (!route->as_text)
        return reply_of_json(MHD_HTTP_OK, result);
    g_autofree char *text = route->as_text(result);
    return reply_new(MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text, NULL);
}

static Reply answer(Site *site, const Exchange *exchange, struct MHD_Connection *connection)
{
    g_autoptr(GError) error = NULL;
    bool has_body = strcmp(exchange->route->method, MHD_HTTP_METHOD_POST) == 0;
    g_autoptr(json_object) parameters = has_body ? parse_body(exchange->body, &error) : json_object_new_object();
    if (parameters) {
        Query query = {parameters, NULL};
        MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &query);
        error = query.error;
    }
    return error ? reply_of_error(error) : call_route(site, exchange, parameters);
}

/* Called with the headers, then with each piece of the body, and once more at its end. A reply can be sent only at the
 * first call, which closes the connection, or at the last. */
enum MHD_Result exchange_step(void *site, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version G_GNUC_UNUSED, const char *upload, size_t *upload_size, void **data)
{
    Exchange *exchange = *data;
    if (!exchange->has_started) {
        exchange->has_started = true;
        exchange->early = admit(site, exchange, connection, method, path);
        if (!exchange->early.response || declared_length(connection) <= MOST_DRAINED_BYTES)
            return MHD_YES;
    } else if (*upload_size) {
        exchange->received += *upload_size;
        if (!exchange->early.response && exchange->received > MAX_BODY_BYTES)
            exchange->early = refuse_body();
        if (!exchange->early.response)
            g_string_append_len(exchange->body, upload, (gssize)*upload_size);
        *upload_size = 0;
        return exchange->received <= MOST_DRAINED_BYTES ? MHD_YES : MHD_NO;
    }
    Reply reply = exchange->early.response ? exchange->early : answer(site, exchange, connection);
    exchange->early = NO_REPLY;
    return reply_send(reply, connection);
}
