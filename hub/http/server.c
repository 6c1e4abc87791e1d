#include "hub/http/server.h"

#include <errno.h>
#include <netdb.h>
#include <unistd.h>

#include "hub/http/exchange.h"

enum {
    MAX_CONNECTIONS = 256,
    IDLE_SECONDS = 30,
    HEADER_BYTES = 64 << 10,
    STACK_BYTES = 4 << 20,
};

struct Server {
    Site site;
    struct MHD_Daemon *daemon;
    char *cookie, *certificate, *key, *url;
    bool on_loopback;
};

typedef struct addrinfo addrinfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo, freeaddrinfo)

static addrinfo *resolve(const char *listen, GError **error)
{
    const char *colon = strrchr(listen, ':');
    if (!colon || colon == listen || strchr(listen, '/') ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, 65535, NULL, NULL)) {
        error_set(error, ERROR_USAGE, "\"%s\" is not HOST:PORT", listen);
        error_hint(error, "Write 127.0.0.1:8787, [::1]:8787, or 0.0.0.0:8787 for every interface.");
        return NULL;
    }
    size_t brackets = listen[0] == '[' && colon[-1] == ']';
    g_autofree char *host = g_strndup(listen + brackets, (size_t)(colon - listen) - 2 * brackets);
    addrinfo *found = NULL;
    int status =
        getaddrinfo(host, colon + 1, &(addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found);
    if (status)
        error_set(error, ERROR_USAGE, "cannot listen on \"%s\": %s", host, gai_strerror(status));
    return found;
}

static bool is_loopback(const addrinfo *address)
{
    const void *any = address->ai_addr;
    if (address->ai_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)any)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)any)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* libmicrohttpd could make the socket, but would not say why it failed. */
static int open_socket(Server *server, const char *text, GError **error)
{
    g_autoptr(addrinfo) address = resolve(text, error);
    if (!address)
        return -1;
    server->on_loopback = is_loopback(address);
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
        !bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN))
        return fd;
    error_set(error, ERROR_USAGE, "cannot listen on %s: %s", text, g_strerror(errno));
    error_hint(error, "Choose another address with --listen.");
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool read_pem(const char *path, char **text, GError **error)
{
    g_autoptr(GError) cause = NULL;
    return g_file_get_contents(path, text, NULL, &cause) || error_set(error, ERROR_USAGE, "%s", cause->message);
}

static struct MHD_Daemon *start_daemon(Server *server, int fd)
{
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (char *)"NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    bool uses_tls = server->site.uses_tls;
    /* clang-format off */
    return MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (uses_tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, exchange_step, &server->site,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_URI_LOG_CALLBACK, exchange_begin, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_end, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_BYTES,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_BYTES,
        MHD_OPTION_ARRAY, uses_tls ? tls : &tls[G_N_ELEMENTS(tls) - 1],
        MHD_OPTION_END);
    /* clang-format on */
}

static bool refuse_start(const ServerOptions *options, GError **error)
{
    if (!options->certificate)
        return error_set(error, ERROR_SYSTEM, "the HTTP server could not start");
    error_set(error, ERROR_USAGE, "%s and %s are not a certificate and its key", options->certificate, options->key);
    return error_hint(error, "Both are PEM files, and the key has no passphrase.");
}

Server *server_start(const ServerOptions *options, GError **error)
{
    g_autoptr(Server) server = g_new0(Server, 1);
    server->cookie = access_new_secret();
    server->site = (Site){.keys = {options->token, options->search_token, server->cookie},
                          .uses_tls = options->certificate != NULL,
                          .pool = pool_new(options->mapping_path, error),
                          .connectors = options->connectors};
    g_mutex_init(&server->site.heavy);
    if (!server->site.pool || (server->site.uses_tls && !(read_pem(options->certificate, &server->certificate, error) &&
                                                          read_pem(options->key, &server->key, error))))
        return NULL;
    int fd = open_socket(server, options->listen, error);
    if (fd < 0)
        return NULL;
    server->daemon = start_daemon(server, fd);
    if (!server->daemon) {
        refuse_start(options, error);
        return NULL;
    }
    server->url = g_strdup_printf("%s://%.*s:%u/", server->site.uses_tls ? "https" : "http",
                                  (int)(strrchr(options->listen, ':') - options->listen), options->listen,
                                  MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    return g_steal_pointer(&server);
}

void server_stop(Server *server)
{
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
    g_clear_pointer(&server->site.pool, pool_free);
    g_mutex_clear(&server->site.heavy);
    g_free(server->cookie);
    g_free(server->certificate);
    g_free(server->key);
    g_free(server->url);
    g_free(server);
}

const char *server_url(const Server *server)
{
    return server->url;
}

bool server_is_exposed(const Server *server)
{
    return !server->on_loopback && !server->site.uses_tls;
}
