#include "hub/cli/process.h"

#include <fcntl.h>
#include <glib.h>
#include <malloc.h>
#include <signal.h>
#include <sqlite3.h>
#include <unistd.h>

enum { LARGEST_FROM_HEAP = 8 << 20, MOST_KEPT_FREE = 64 << 20 };

/* Started with one closed, we would give its number to a database connection, and then print into that. */
static void fill_standard_streams(void)
{
    int file = STDIN_FILENO;
    while (file >= 0 && file <= STDERR_FILENO)
        file = open("/dev/null", O_RDWR);
    if (file >= 0)
        close(file);
}

void process_prepare(void)
{
    fill_standard_streams();
    /* Arguments and help are UTF-8 even under cron. The C library's locale stays "C", as drivers read it too. */
    g_setenv("CHARSET", "UTF-8", TRUE);
    g_log_writer_default_set_use_stderr(TRUE); /* Even what G_MESSAGES_DEBUG asks for. */
    /* A reader or a server that goes away must not end a cycle half way. */
    signal(SIGPIPE, SIG_IGN);
    /* Each batch frees what the next one needs, often on another thread: keep that memory, in one heap. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, LARGEST_FROM_HEAP);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT_FREE);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* Its statistics take a lock at each allocation. */
    /* No temporary file to undo one batch. On reaching a threshold of 128 kB or more, SQLite says "disk is full". */
    sqlite3_config(SQLITE_CONFIG_STMTJRNL_SPILL, -1);
}
