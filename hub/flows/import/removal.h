#pragma once

#include "hub/flows/cycle.h"

/* Once all of a system's tables are read: deletes the records whose rows are gone, unless the delete is held or loses,
 * and brings back the deleted parents that live records refer to. */
bool removal_decide(Site *site, GError **error);
bool removal_is_allowed(const Flow *flow); /* Whatever their number. */
