#include <sqlite3.h>

#include "connectors/sqlite/sqlite.h"
#include "scripts/bench/drivers/bare.h"

static void *open_file(const char *url)
{
    sqlite3 *db = NULL;
    sqlite3_open_v2(url + strlen("sqlite:"), &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_exec(db, "PRAGMA cache_size = -8192", NULL, NULL, NULL);
    return db;
}

/* Gives the number of rows read, or else written. */
static size_t step(sqlite3 *db, sqlite3_stmt *statement)
{
    size_t count = 0;
    for (; sqlite3_step(statement) == SQLITE_ROW; count++)
        for (int i = 0; i < WIDTH; i++)
            sqlite3_column_text(statement, i);
    if (sqlite3_reset(statement) != SQLITE_OK)
        g_error("%s", sqlite3_errmsg(db));
    return count ? count : (size_t)sqlite3_changes(db);
}

static size_t work(void *db, Work kind, const Batch *rows)
{
    static const char *const statements[] = {
        [WORK_INSERT] = ("INSERT INTO bare (" BARE_COLUMNS ") VALUES (?2, ?3, ?4, ?5, ?6)"),
        [WORK_READ] = "SELECT * FROM bare",
        [WORK_FETCH] = "SELECT * FROM bare WHERE id = ?1",
        [WORK_UPDATE] = "UPDATE bare SET total = ?4, changed = ?6 WHERE id = ?1",
        [WORK_DELETE] = "DELETE FROM bare WHERE id = ?1",
    };
    sqlite3_stmt *statement = NULL;
    sqlite3_exec(db, "BEGIN", NULL, NULL, NULL);
    sqlite3_prepare_v2(db, statements[kind], -1, &statement, NULL);
    size_t count = 0;
    for (size_t r = 0; r < (kind == WORK_READ ? 1 : rows->count); r++) {
        for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
            sqlite3_bind_text(statement, i + 1, batch_row(rows, r)[i].data, (int)batch_row(rows, r)[i].size,
                              SQLITE_STATIC);
        count += step(db, statement);
    }
    sqlite3_finalize(statement);
    sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
    return count;
}

static void close_file(void *db)
{
    sqlite3_close(db);
}

const Bare bare_sqlite = {
    .name = "sqlite",
    .type = &sqlite_connector,
    .key = "INTEGER",
    .stamp = "TIMESTAMP",
    .open = open_file,
    .work = work,
    .close = close_file,
};
