/* A batch that the system may have committed. Its outcomes are in the hub, on disk, before the system commits. */
#pragma once

#include "hub/flows/export/outcome.h"

bool pending_add(Flow *flow, const Outcome *outcomes, size_t count, GError **error);
/* For inserts that are about to be settled before the commit. See haul.h. */
bool pending_add_settled(Flow *flow, const Outcome *outcomes, size_t count, GError **error);
/* It did not happen. */
bool pending_drop(Flow *flow, GError **error);
/* It happened: pending_settle() reads the outcomes back and settles them; pending_close() is for a caller who has. */
bool pending_settle(Flow *flow, GError **error);
bool pending_close(Flow *flow, GError **error);
