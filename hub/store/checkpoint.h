/* Moves a SQLite hub's log into its file, mostly on a thread of its own, so that a cycle does not wait for the disk.
 * Private to hub/store. */
#pragma once

#include <sqlite3.h>

typedef struct Checkpointer Checkpointer;

/* It takes the place of the connection's automatic checkpoints. Free it before that is closed. */
Checkpointer *checkpointer_new(sqlite3 *handle);
void checkpointer_free(Checkpointer *self);
void checkpointer_wait(Checkpointer *self); /* Until its thread has let go of the log. */
