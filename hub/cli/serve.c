#include "hub/base/secret.h"
#include "hub/cli/command.h"
#include "hub/cli/every.h"
#include "hub/http/access.h"
#include "hub/http/server.h"
#include "hub/service/stop.h"
#include "hub/service/sync.h"

static char *address, *every, *certificate, *key;

static const GOptionEntry options[] = {
    {"listen", 0, 0, G_OPTION_ARG_STRING, &address, "Where to listen (127.0.0.1:8787)", "HOST:PORT"},
    {"every", 0, 0, G_OPTION_ARG_STRING, &every, "Also run a cycle this often", "DURATION"},
    {"tls-cert", 0, 0, G_OPTION_ARG_FILENAME, &certificate, "Serve HTTPS with this certificate chain", "FILE"},
    {"tls-key", 0, 0, G_OPTION_ARG_FILENAME, &key, "The certificate's private key", "FILE"},
    G_OPTION_ENTRY_NULL,
};

/* `*token` is NULL if the variable is unset or blank. The space or line feed that a secrets file leaves is dropped. */
static bool read_token(const char *variable, char **token, GError **error)
{
    g_autofree char *text = g_strdup(g_getenv(variable));
    if (!text || !*g_strstrip(text))
        return true;
    for (const char *at = text; *at; at++)
        if (!g_ascii_isprint(*at))
            return error_set(error, ERROR_USAGE, "$%s may hold only printable ASCII, as it goes in a header", variable);
    secret_register(text);
    *token = g_steal_pointer(&text);
    return true;
}

static bool check_call(const Call *call, int64_t *every_ms, GError **error)
{
    if (!certificate != !key)
        return call_misuse(call, error, "--tls-cert and --tls-key go together");
    return !every || every_parse(every, every_ms, error);
}

static void announce(const Server *server, const char *new_token)
{
    print_note("Listening on %s", server_url(server));
    if (new_token)
        print_note("$NAVETTE_TOKEN is not set, so the token for this run is %s\nOpen %s#token=%s", new_token,
                   server_url(server), new_token);
    if (server_is_exposed(server))
        print_warning("tokens and data will cross the network in the clear; use --tls-cert, or a proxy that has TLS");
}

static bool run(Call *call, GError **error)
{
    int64_t every_ms = 0;
    g_autofree char *token = NULL, *search_token = NULL;
    if (!check_call(call, &every_ms, error) || !read_token("NAVETTE_TOKEN", &token, error) ||
        !read_token("NAVETTE_SEARCH_TOKEN", &search_token, error))
        return false;
    if (token && g_strcmp0(token, search_token) == 0)
        return error_set(error, ERROR_USAGE,
                         "$NAVETTE_SEARCH_TOKEN must differ from $NAVETTE_TOKEN, which allows everything");
    g_autofree char *new_token = token ? NULL : access_new_secret();

    stop_on_signals();
    ServerOptions wanted = {call->mapping_path,
                            call->connectors,
                            address ? address : "127.0.0.1:8787",
                            token ? token : new_token,
                            search_token,
                            certificate,
                            key};
    g_autoptr(Server) server = server_start(&wanted, error);
    if (!server)
        return false;
    announce(server, new_token);
    if (!every) {
        stop_wait(INT64_MAX);
        return true;
    }
    g_autoptr(Sync) sync = sync_new(&(SyncRequest){.mapping_path = call->mapping_path, .connectors = call->connectors});
    call->status = every_run(sync, every_ms, false, call->json);
    return true;
}

const Command command_serve = {
    .name = "serve",
    .summary = "Serve the HTTP API and the web console",
    .description =
        "Every request but /healthz needs \"Authorization: Bearer TOKEN\". The token is $NAVETTE_TOKEN; without\n"
        "that, one is made and printed. $NAVETTE_SEARCH_TOKEN is a second one, which may only search.\n"
        "SIGTERM ends it with exit status 0.",
    .options = options,
    .without_mapping = true, /* The server loads it, and again when it changes. */
    .run = run,
};
