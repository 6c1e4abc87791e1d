/* Opens connections, and tells a busy server from a hung one. */
#include <poll.h>

#include "connectors/postgres/wire.h"
#include "connectors/sql/statement.h"
#include "hub/base/embedded.h"
#include "hub/base/error.h"
#include "hub/model/pg_url.h"

#define OLDEST_SERVER 120000

static void ignore_notice(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const PGresult *notice)
{
}

static PGconn *connect_as(const System *system, const char *name, GError **error)
{
    g_autofree char *password = NULL;
    if (!pg_url_vet(system->url, ERROR_SYSTEM, "the url", error) || !system_password(system, &password, error))
        return NULL;
    g_autofree char *seconds = g_strdup_printf("%d", (int)MIN((system->timeout_ms + 999) / 1000, INT16_MAX));
    /* The URL overrides what comes before it. */
    const char *keywords[] = {"connect_timeout", "keepalives_idle",  "dbname", "password",
                              "client_encoding", "application_name", NULL};
    const char *values[] = {seconds, seconds, system->url, password, "UTF8", name, NULL};
    g_autoptr(PGconn) connection = PQconnectdbParams(keywords, values, true);
    if (PQstatus(connection) != CONNECTION_OK) {
        const char *message = PQerrorMessage(connection);
        error_set(error, ERROR_SYSTEM, "%.*s", (int)strcspn(message, "\n"), message);
        return NULL;
    }
    PQsetNoticeReceiver(connection, ignore_notice, NULL);
    return g_steal_pointer(&connection);
}

static void find_zones(Postgres *self)
{
    const char *server = PQparameterStatus(self->connection, "TimeZone");
    self->server_zone = server && !pg_zone_is_utc(server) ? g_strdup(server) : NULL;
    const char *local = self->sql.base.system->timezone ? self->sql.base.system->timezone : self->server_zone;
    if (!local || pg_zone_is_utc(local))
        return;
    g_autoptr(Arena) arena = arena_new();
    self->local_zone = g_strdup(pg_zone_literal(arena, local));
}

static char *find_charset(const char *encoding)
{
    if (g_str_has_prefix(encoding, "WIN125"))
        return g_strconcat("CP", encoding + strlen("WIN"), NULL);
    return g_str_has_prefix(encoding, "LATIN") ? g_strdup(encoding) : NULL;
}

bool pg_connect(Postgres *self, GError **error)
{
    const System *system = self->sql.base.system;
    self->name = g_strdup_printf("navette %08x%08x", g_random_int(), g_random_int());
    self->connection = connect_as(system, self->name, error);
    if (!self->connection)
        return false;
    if (PQserverVersion(self->connection) < OLDEST_SERVER)
        return error_set(error, ERROR_SYSTEM, "the server is PostgreSQL %s, and 12 is the oldest that will do",
                         PQparameterStatus(self->connection, "server_version"));
    if (PQsetnonblocking(self->connection, true) != 0 || !PQenterPipelineMode(self->connection))
        return pg_fail(self, NULL, error);
    find_zones(self);
    const char *encoding = PQparameterStatus(self->connection, "server_encoding");
    self->charset = encoding ? find_charset(encoding) : NULL;
    g_autoptr(Arena) arena = arena_new();
    const char *timeout = arena_printf(arena, "%d", (int)MIN(system->timeout_ms, INT_MAX));
    self->settings = g_strdup(sql_fill_in(arena, embedded_text("connectors/postgres/settings.sql"),
                                          (const char *[]){"timeout", timeout, NULL}));
    return true;
}

bool pg_still_working(const Postgres *self, bool may_go_on)
{
    const System *system = self->sql.base.system;
    g_autoptr(PGconn) probe = connect_as(system, "navette", NULL);
    const char *sql =
        "SELECT CASE WHEN $2 AND state IN ('active', 'disabled') AND wait_event_type IS DISTINCT FROM 'Client' "
        "THEN 'working' ELSE pg_terminate_backend(pid)::text END FROM pg_stat_activity "
        "WHERE application_name = $1 AND backend_type = 'client backend' AND state <> 'idle'";
    const char *values[] = {self->name, may_go_on ? "true" : "false"};
    if (!probe || !PQsendQueryParams(probe, sql, 2, NULL, values, NULL, NULL, 0))
        return false;
    struct pollfd socket = {.fd = PQsocket(probe), .events = POLLIN};
    while (PQisBusy(probe))
        if (poll(&socket, 1, (int)MIN(system->timeout_ms, INT_MAX)) <= 0 || !PQconsumeInput(probe))
            return false;
    g_autoptr(PGresult) result = PQgetResult(probe);
    return PQntuples(result) > 0 && g_str_equal(PQgetvalue(result, 0, 0), "working");
}
