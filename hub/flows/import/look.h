/* The start of an import: its snapshot, and the questions that its tables' reads would open with. Systems are imported
 * in turn, but they can all answer those at once. */
#pragma once

#include "hub/flows/cycle.h"

/* Takes `arena`, which holds the intents, and goes on while the system answers. */
void look_start(Site *site, Arena *arena, const Intent *intents, size_t count);
/* Waits for it. The snapshot is then the caller's to end, even after a failure. */
bool look_take(Site *site, GError **error);
/* Ends those that no import has taken: all, or the ones whose snapshots have waited too long for their turn. */
void looks_drop(Cycle *cycle, bool all);
