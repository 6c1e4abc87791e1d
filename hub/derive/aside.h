/* Work that needs no hub, done on a second core while the hub is read or written. One piece at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GThread *thread;
} Aside;

static inline void aside_wait(Aside *aside)
{
    if (aside->thread)
        g_thread_join(g_steal_pointer(&aside->thread));
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Aside, aside_wait)

/* Waits for the piece before. One that is not long is done at once. */
static inline void aside_start(Aside *aside, GThreadFunc work, void *data, bool is_long)
{
    aside_wait(aside);
    if (is_long)
        aside->thread = g_thread_new("aside", work, data);
    else
        work(data);
}
