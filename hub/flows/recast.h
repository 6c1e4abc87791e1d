/* A field whose type changed in the mapping, or whose hub codes were renamed. The systems hold what they held, so the
 * hub restates its own values and keeps its shadows, where a new column would be linked. */
#pragma once

#include "hub/ledger/ledger.h"

/* Before the bindings' signatures are compared, whether or not their systems are in reach. */
bool recast_entity(Ledger *ledger, const Entity *entity, GError **error);
