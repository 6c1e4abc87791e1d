/* Writes to a stream, which has no transactions and cannot be asked for a row.
 *
 * 1. Before a batch goes out, its records are on the hub's disk as LINK_UNSURE. Whatever becomes of such a record, the
 *    stream is owed its whole state, or its tombstone.
 * 2. So is a bookmark from before the batch. The connector leaves out each message that it finds again after there. */
#pragma once

#include "hub/flows/export/shipment.h"

/* Before the writes. The caller commits. */
bool repeats_guard(Shipment *shipment, GError **error);
/* After the export. If it went to its end, nothing before then need be looked at again. */
bool repeats_end(const Flow *flow, GError **error);
