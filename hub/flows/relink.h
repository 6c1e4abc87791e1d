/* After `resync --hub`. Rows made since the backup are in several systems, and the hub no longer knows that they are
 * one. Those that are equal in every field are linked again by the import. */
#pragma once

#include "hub/flows/cycle.h"

/* After the imports. An entity gets no inserts while two of its records, one of them new, have rows in no common
 * system: they may be one. Nothing is to be derived from such records. */
bool relink_weigh(Cycle *cycle, bool *holds_any, GError **error);
extern const Fault relink_fault;

/* After the exports. The relinking is over for an entity that reached all its systems and held nothing back. */
void relink_conclude(Cycle *cycle);

/* Before the held inserts are let through. ERROR_USAGE while a rejected row has no record: nobody could join it. */
bool relink_may_release(Cycle *cycle, GError **error);
