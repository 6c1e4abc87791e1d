/* Ending a long-running command cleanly. There is one request for the whole process; any thread may use these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From now on, SIGTERM and SIGINT request a stop. If the process is still there a few seconds later, as when a server
 * does not answer, it exits with status 0: a cycle may be cut at any instant. Call it before any thread starts. */
void stop_on_signals(void);

bool stop_is_requested(void);
bool stop_poll(void *unused); /* The same, for CycleOptions.should_stop. */
/* Waits until that time of g_get_monotonic_time(). Returns true, at once, when a stop is requested. */
bool stop_wait(int64_t until_us);
