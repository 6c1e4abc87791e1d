/* A column that is dropped and added again comes back empty, which is no edit. */
#pragma once

#include "hub/flows/cycle.h"

/* Notes the order of the table's columns, even while the table does not fit its binding. A mapped column is then linked
 * like a new one, in the rows where it has changed, if it was missing, has moved behind another, or has a higher
 * number. */
void columns_follow(Flow *flow);
/* The same for one that was wiped (see wipes.h), if the table may have been altered. The shadows must be settled. */
bool columns_follow_revision(Flow *flow, GError **error);
