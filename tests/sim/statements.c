/* Keeps compiled statements for as long as their connection. The tables here are so small that compiling the same SQL
 * at each cycle would otherwise be a quarter of a run. */
#include "tests/sim/sim.h"

static GHashTable *connections; /* To a table of their idle statements, by their SQL. */

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,*-identifier-naming): the linker's names, for --wrap. */
__typeof__(sqlite3_prepare_v2) __real_sqlite3_prepare_v2, __wrap_sqlite3_prepare_v2;
__typeof__(sqlite3_finalize) __real_sqlite3_finalize, __wrap_sqlite3_finalize;
__typeof__(sqlite3_close) __real_sqlite3_close, __wrap_sqlite3_close, __wrap_sqlite3_close_v2;

static void finalize(void *statement)
{
    __real_sqlite3_finalize(statement);
}

static GHashTable *idle_statements(sqlite3 *db)
{
    if (!connections)
        connections = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    if (!g_hash_table_contains(connections, db))
        g_hash_table_insert(connections, db, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize));
    return g_hash_table_lookup(connections, db);
}

int __wrap_sqlite3_prepare_v2(sqlite3 *db, const char *sql, int size, sqlite3_stmt **out, const char **rest)
{
    g_autofree char *key = NULL;
    if (size < 0 && !rest && g_hash_table_steal_extended(idle_statements(db), sql, (void **)&key, (void **)out))
        return SQLITE_OK;
    return __real_sqlite3_prepare_v2(db, sql, size, out, rest);
}

int __wrap_sqlite3_finalize(sqlite3_stmt *statement)
{
    if (!statement || g_str_has_prefix(sqlite3_sql(statement), "PRAGMA")) /* Some act as they are compiled. */
        return __real_sqlite3_finalize(statement);
    int status = sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    g_hash_table_insert(idle_statements(sqlite3_db_handle(statement)), g_strdup(sqlite3_sql(statement)), statement);
    return status;
}

int __wrap_sqlite3_close(sqlite3 *db)
{
    if (connections)
        g_hash_table_remove(connections, db);
    g_assert(__real_sqlite3_close(db) == SQLITE_OK); /* No statement was left unfinished. */
    return SQLITE_OK;
}

int __wrap_sqlite3_close_v2(sqlite3 *db)
{
    return __wrap_sqlite3_close(db);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*,*-identifier-naming) */
