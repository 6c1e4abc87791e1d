/* A row under a linked key that may not be the record's own: while the record's delete is held, or when a restored hub
 * has missed a delete. Taken as an edit, it would overwrite the record in every other system. */
#pragma once

#include "hub/flows/reading.h"

/* Parts such rows from their records, whose deletes are then held, and clears their entries in `linked`. A row that
 * has no record, and is much like the held one whose key it has, gets a fault in `doubts`: as a new record it might be
 * a double. */
bool strangers_part(Flow *flow, Records *records, const Rows *rows, Record **linked, Fault *doubts, GError **error);

/* Does that ahead of a read since `since_us`, if the table refers to itself: a child may be read before its parent. */
bool strangers_part_ahead(Flow *flow, int64_t since_us, GError **error);
