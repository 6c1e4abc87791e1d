/* The log only starts afresh once all of it is in the file, and a thread never catches up with a writer. So once the
 * log is long, the writer moves the little that came meanwhile. A checkpoint that fails loses nothing: the log keeps
 * its pages.
 *
 * The thread makes one checkpoint, after a commit whose pages no other has moved, so the log cannot start afresh as it
 * begins. Before 3.51.3, SQLite could lose pages if it did: see "The WAL-Reset Bug" in its wal.html. */
#include "hub/store/checkpoint.h"

#include <glib.h>

enum { DUE_PAGES = 4000, LONG_PAGES = 8000, OVERDUE_PAGES = 32000 };

struct Checkpointer {
    sqlite3 *handle;
    char *path;
    GThread *thread;
    gint is_done;
    int handed_pages; /* How many the log had when the thread last started. */
};

static void *move_pages(void *data)
{
    Checkpointer *self = data;
    sqlite3 *handle = NULL;
    sqlite3_file *file = NULL;
    /* SQLite syncs the file only once the whole log is in it, which would leave all of that wait to the writer. */
    if (sqlite3_open_v2(self->path, &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK &&
        sqlite3_exec(handle, "PRAGMA wal_checkpoint(PASSIVE)", NULL, NULL, NULL) == SQLITE_OK &&
        sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file) == SQLITE_OK)
        file->pMethods->xSync(file, SQLITE_SYNC_NORMAL);
    sqlite3_close(handle);
    g_atomic_int_set(&self->is_done, TRUE);
    return NULL;
}

static int after_commit(void *data, sqlite3 *handle, const char *database, int pages)
{
    Checkpointer *self = data;
    if (pages < self->handed_pages)
        self->handed_pages = 0;
    if (pages >= self->handed_pages + DUE_PAGES && !self->thread) {
        self->is_done = FALSE;
        self->handed_pages = pages;
        self->thread = g_thread_new("checkpoint", move_pages, self);
    } else if (self->thread && (pages >= OVERDUE_PAGES || g_atomic_int_get(&self->is_done))) {
        checkpointer_wait(self);
        if (pages >= LONG_PAGES)
            sqlite3_wal_checkpoint(handle, database);
    }
    return SQLITE_OK;
}

Checkpointer *checkpointer_new(sqlite3 *handle)
{
    Checkpointer *self = g_new(Checkpointer, 1);
    *self = (Checkpointer){.handle = handle, .path = g_strdup(sqlite3_db_filename(handle, "main"))};
    sqlite3_wal_hook(handle, after_commit, self);
    return self;
}

void checkpointer_free(Checkpointer *self)
{
    checkpointer_wait(self);
    sqlite3_wal_hook(self->handle, NULL, NULL);
    g_free(self->path);
    g_free(self);
}

void checkpointer_wait(Checkpointer *self)
{
    if (self->thread)
        g_thread_join(g_steal_pointer(&self->thread));
}
