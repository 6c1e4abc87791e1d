#include "connectors/rest/credentials.h"

#include "connectors/json/path.h"
#include "connectors/rest/transfer.h"
#include "connectors/rest/url.h"
#include "hub/base/clock.h"
#include "hub/base/error.h"
#include "hub/base/secret.h"

/* A line break would start another header. */
static bool fits_a_header(const char *text)
{
    for (; *text; text++)
        if (g_ascii_iscntrl(*text) && *text != '\t')
            return false;
    return true;
}

static char *basic_authorization(const char *user, const char *password)
{
    g_autofree char *pair = g_strconcat(user, ":", password, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    secret_register(password);
    secret_register(encoded);
    return g_strconcat("Basic ", encoded, NULL);
}

bool credentials_init(Credentials *credentials, const System *system, char **base, GError **error)
{
    const RestSettings *rest = &system->rest;
    *credentials = (Credentials){rest->headers, rest->n_headers, NULL, rest->token_url ? 0 : INT64_MAX, 0};
    g_autofree char *url_user = NULL, *url_password = NULL, *password = NULL;
    if (!(*base = url_clean(system->url, &url_user, &url_password)))
        return place_error(error, system->place, "the url of \"%s\" is not a valid HTTP URL", system->name);
    if (!system_password(system, &password, error))
        return false;
    if (rest->user || url_user)
        credentials->authorization =
            basic_authorization(rest->user ? rest->user : url_user, password ? password : url_password);
    return true;
}

void credentials_clear(Credentials *credentials)
{
    g_clear_pointer(&credentials->authorization, g_free);
}

static bool take_token(Credentials *credentials, const Exchange *exchange, GError **error)
{
    if (!exchange_succeeded(exchange))
        return exchange_error(exchange, error);
    g_autoptr(Arena) arena = arena_new();
    Span reply;
    span_parse(exchange->reply->str, exchange->reply->len, &reply);
    Value token = span_value(path_follow(reply, "access_token"), arena);
    Value lifetime = span_value(path_follow(reply, "expires_in"), arena);
    if (!token.size || !fits_a_header(token.data))
        return error_set(error, ERROR_SYSTEM, "the reply from `token_url` has no usable \"access_token\"");
    secret_register(token.data);
    credentials->tokens++;
    g_free(credentials->authorization);
    credentials->authorization = g_strconcat("Bearer ", token.data, NULL);
    int64_t seconds = lifetime.data ? g_ascii_strtoll(lifetime.data, NULL, 10) : 0;
    /* With a tenth of its life to spare. Where that life is unknown, a 401 tells of its end. */
    credentials->renew_at_us =
        seconds > 0 && seconds < INT32_MAX ? g_get_monotonic_time() + seconds * (US_PER_SECOND / 10 * 9) : INT64_MAX;
    return true;
}

/* RFC 6749, section 4.4. The client's id and secret are form-encoded inside the header (section 2.3.1). */
bool credentials_renew(Credentials *credentials, const System *system, GError **error)
{
    if (g_get_monotonic_time() < credentials->renew_at_us)
        return true;
    const RestSettings *rest = &system->rest;
    g_autofree char *password = NULL;
    if (!system_password(system, &password, error))
        return false;
    const char *plain_secret = rest->client_secret ? rest->client_secret : password;
    secret_register(plain_secret);
    g_autofree char *id = g_uri_escape_string(rest->client_id ? rest->client_id : "", NULL, FALSE);
    g_autofree char *secret = g_uri_escape_string(plain_secret ? plain_secret : "", NULL, FALSE);
    g_autofree char *authorization = basic_authorization(id, secret);

    Transfer transfer;
    transfer_init(&transfer, system);
    exchange_aim(&transfer.exchange, "POST", g_strdup(rest->token_url));
    g_string_append(transfer.exchange.body, "grant_type=client_credentials");
    if (rest->scope)
        g_string_append_uri_escaped(g_string_append(transfer.exchange.body, "&scope="), rest->scope, NULL, FALSE);
    transfer_prepare(&transfer, &(Credentials){.authorization = authorization}, "application/x-www-form-urlencoded");
    transfer_conclude(&transfer, curl_easy_perform(transfer.handle));
    bool taken = take_token(credentials, &transfer.exchange, error);
    transfer_clear(&transfer);
    if (!taken)
        g_prefix_error(error, "could not get an access token: ");
    return taken;
}
