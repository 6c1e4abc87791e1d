/* The option --every, of `sync` and `serve`. */
#pragma once

#include "hub/service/sync.h"

bool every_parse(const char *text, int64_t *every_ms, GError **error);

/* Runs cycles until it is told to stop. It prints a line for each that moved something, and trouble when it changes. */
ExitStatus every_run(Sync *sync, int64_t every_ms, bool quiet, bool json);
