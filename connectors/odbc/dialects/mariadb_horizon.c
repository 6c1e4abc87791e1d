/* A safe read position on MariaDB and MySQL.
 *
 * 1. A stamp is its statement's start. A statement that waits for a table's lock shows only in the process list, so
 *    our clock is the start of the oldest running statement.
 * 2. Finished statements of open transactions are covered by floors (floors.h) on the writers in innodb_trx.
 * 3. innodb_trx is a cache, refreshed only after 100 ms with no reader. It is fresh if it shows our own query.
 * 4. A position stays safe for ever. So when the cache is stale we keep the last one, and wait only if that is old. */
#include "connectors/odbc/dialects/mariadb.h"

#include "connectors/sql/floors.h"

#define CACHE_LIFE_US (105 * US_PER_MS)
#define RECENT_US US_PER_SECOND
enum { ER_NEEDS_PRIVILEGE = 1227, MOST_LOOKS = 4 };

#define NO_PRIVILEGE                                                                                                   \
    "this user cannot see open transactions, so each cycle reads the last 15 minutes again, and a change that takes "  \
    "longer to commit is left to the audit; GRANT PROCESS ON *.* mends that"
#define REPLICA                                                                                                        \
    "this server applies another's changes, whose stamps come late, so each cycle reads the last 15 minutes again, "   \
    "and a longer lag is left to the audit"
#define POLLED                                                                                                         \
    "something reads information_schema.innodb_trx more than ten times a second, which keeps it stale, so the read "   \
    "position cannot advance; have it poll less often"

typedef struct {
    int64_t now_us, clock_us;
    bool replica;
} Clock;

typedef enum { LOOK_FRESH, LOOK_STALE, LOOK_FORBIDDEN, LOOK_FAILED } Look;

static char *clock_query(const char *age_us)
{
    return g_strdup_printf(
        "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)), "
        "CEIL(MAX(IF(user = 'system user' OR command IN ('Sleep', 'Binlog Dump', 'Binlog Dump GTID'), 0, %s))), "
        "MAX(user = 'system user') FROM information_schema.processlist "
        "WHERE command <> 'Daemon' AND id <> CONNECTION_ID()",
        age_us);
}

/* One that has not written has id 0 on MariaDB, and on MySQL one from 2^48 up. */
static char *writers_query(void)
{
    g_autofree char *nonce = g_uuid_string_random();
    return g_strdup_printf("SELECT trx_id, trx_query LIKE '%%%s%%' FROM information_schema.innodb_trx "
                           "WHERE trx_id BETWEEN 1 AND 281474976710655 OR trx_mysql_thread_id = CONNECTION_ID()",
                           nonce);
}

static bool read_clock(Odbc *self, const char *sql, Clock *out, GError **error)
{
    const Batch *rows = odbc_rows(self, sql, NULL, 0, error);
    if (!rows)
        return false;
    int64_t now_us = value_to_int(rows->values[0]);
    *out = (Clock){now_us, now_us - MAX(value_to_int(rows->values[1]), 0), value_to_int(rows->values[2])};
    return true;
}

static Look list_writers(Odbc *self, const char *sql, Batch *writers, GError **error)
{
    const Batch *rows = odbc_rows(self, sql, NULL, 0, error);
    Look look = LOOK_STALE;
    if (!rows)
        look = link_diagnostic(self->link)->native == ER_NEEDS_PRIVILEGE ? LOOK_FORBIDDEN : LOOK_FAILED;
    if (look == LOOK_FORBIDDEN)
        g_clear_error(error);
    batch_clear(writers);
    for (size_t i = 0; rows && i < rows->count; i++) {
        if (value_to_int(batch_row(rows, i)[1]))
            look = LOOK_FRESH;
        else
            batch_append(writers, batch_row(rows, i));
    }
    return look;
}

/* The transaction puts our own query in innodb_trx. */
static Look take_look(Odbc *self, const char *age_us, Clock *clock, Batch *writers, GError **error)
{
    g_autofree char *clock_sql = clock_query(age_us), *writers_sql = writers_query();
    Look look = LOOK_FAILED;
    if (odbc_begin(&self->sql.base, BEGIN_SNAPSHOT, error)) {
        odbc_foresee(self, clock_sql, NULL, 0);
        odbc_foresee(self, writers_sql, NULL, 0);
        blocks_send(self->blocks);
        if (read_clock(self, clock_sql, clock, error))
            look = list_writers(self, writers_sql, writers, error);
    }
    odbc_rollback(&self->sql.base);
    return look;
}

/* With no earlier look, all that is certain of a writer is that it began after the server did. */
static bool read_server_start(Odbc *self, int64_t now_us, int64_t *start_us, GError **error)
{
    const Batch *rows = odbc_rows(self, "SHOW GLOBAL STATUS LIKE 'Uptime'", NULL, 0, error);
    *start_us = rows && rows->count ? now_us - (value_to_int(rows->values[1]) + 1) * US_PER_SECOND : 0;
    return rows != NULL;
}

static bool find_horizon(Odbc *self, const char *age_us, char **memory, Horizon *out, GError **error)
{
    g_autoptr(Batch) writers = batch_new(1);
    int64_t last_us = sql_floors_position(*memory), start_us = 0;
    Clock clock;
    Look look = LOOK_STALE;
    for (int n_looks = 0; look == LOOK_STALE && n_looks < MOST_LOOKS; n_looks++) {
        if (n_looks) /* Unevenly, in case another hub is doing the same. */
            g_usleep(CACHE_LIFE_US + (gulong)g_random_int_range(0, (n_looks - 1) * CACHE_LIFE_US + 1));
        look = take_look(self, age_us, &clock, writers, error);
        if (look == LOOK_FAILED)
            return false;
        *out = (Horizon){.now_us = clock.now_us, .safe_us = MIN(last_us, clock.now_us)};
        if (look == LOOK_STALE && clock.now_us - last_us < RECENT_US)
            return true;
    }
    if (look == LOOK_FORBIDDEN || clock.replica) {
        *out = (Horizon){.now_us = clock.now_us,
                         .safe_us = clock.now_us - SQL_WIDE_MARGIN_US,
                         .caveat = clock.replica ? REPLICA : NO_PRIVILEGE,
                         .is_replica = clock.replica};
        return true;
    }
    if (!*memory && (writers->count || look == LOOK_STALE) && !read_server_start(self, clock.now_us, &start_us, error))
        return false;
    if (look == LOOK_STALE) {
        *out = (Horizon){.now_us = clock.now_us, .safe_us = MAX(out->safe_us, start_us), .caveat = POLLED};
        return true;
    }
    OpenTransaction *open = arena_array(writers->arena, OpenTransaction, writers->count);
    for (size_t i = 0; i < writers->count; i++)
        open[i].id = writers->values[i].data;
    out->safe_us = sql_floors_advance(memory, clock.clock_us, open, writers->count, start_us);
    return true;
}

bool mariadb_horizon(Connector *connector, char **memory, Horizon *out, GError **error)
{
    return find_horizon((Odbc *)connector, "time_ms * 1000", memory, out, error);
}

bool mysql_horizon(Connector *connector, char **memory, Horizon *out, GError **error)
{
    return find_horizon((Odbc *)connector, "(time + 1) * 1000000", memory, out, error);
}
