/* A column that was dropped and added again in its old place, where the catalog cannot tell. It holds one value, null
 * or its default, in rows whose stamps say that nobody touched them. */
#pragma once

#include "hub/flows/cycle.h"

/* Sets `wiped` for each such field. It looks at a bounded number of rows. */
bool wipes_find(Flow *flow, bool *wiped, GError **error);
