/* In a long read, the thread that fetches a batch also looks up its records and their parents: see hub/store/scout.h.
 */
#pragma once

#include "hub/flows/cycle.h"
#include "hub/store/scout.h"

Findings *scouting_start(const Flow *flow); /* NULL if the next batch is not worth it. */
/* Without the hub's mutex. It sets each row's `hub_id`. */
void scouting_run(const Flow *flow, Rows *rows);
/* store_load_keys() of the rows, into new records, with the help of their findings. */
Records *scouting_load(Flow *flow, const Rows *rows, Record **found, GError **error);
