#pragma once

#include "hub/flows/lookalikes.h"

/* What to do with the rows that may or may not be a known record's. */
typedef enum { REST_ASK, REST_LINKED, REST_NEW } Rest;

/* One system's `resync`. */
typedef struct {
    GArray *links; /* Pairing: those that a person has made. */
    Rest rest;
    GArray *doubts; /* Pairing, with texts in `arena`. If any is added, the transaction is not to be committed. */
    Arena *arena;
    int64_t rows, edits, deletes; /* That the system lost. */
} Resync;

/* After a system was restored from a backup: makes the hub owe it all that it lost, in the open transaction. `receipt`
 * is the restored one, or NULL for a system that has none. */
bool flow_owe_losses(Flow *flow, const Receipt *receipt, Resync *resync, GError **error);
