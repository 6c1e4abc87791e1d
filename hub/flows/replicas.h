/* A source that is a replica of a target gives back each row that we insert, as a new one. No catalog tells a server's
 * replica from its clone's, but only the former's copy of the target's receipt moves. */
#pragma once

#include "hub/flows/cycle.h"

/* After recovery, and before any import. ERROR_USAGE if a table would be copied into itself by way of a replica. */
bool replicas_check(Cycle *cycle, GError **error);
