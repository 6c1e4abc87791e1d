/* Batches of inserts that share one transaction of the system, so that it need not wait for the hub between them.
 *
 * They are too many to keep in memory until the commit. So each is settled while the next is written, and a pending
 * note lists the links to take back if the commit never comes. Until its fate is known, nothing else is written to that
 * system. A batch that did more than make links cannot be taken back: it is left pending in the usual way. So is one
 * with a key that is taken, which a system that answered in hope has yet to refuse. */
#pragma once

#include "hub/flows/export/shipment.h"

/* Zeroed, it is empty. */
typedef struct {
    Flow *flow;
    int count;
    int64_t since_us;
    int64_t created; /* The flow's count before it. */
    Shipment *last;  /* Written, and not collected yet. */
    bool has_unsettled;
} Haul;

/* Takes a shipment that has just been written, once the one before is settled. */
void haul_add(Haul *haul, Shipment *shipment);
bool haul_settle(Haul *haul, GError **error);
/* How many batches may precede the last in a transaction, after one in which `length` could. */
int haul_next_length(const Flow *flow, int length);
/* Whether it holds fewer than `most` batches, and has not held its locks for long. */
bool haul_has_room(const Haul *haul, int most);
/* Each empties it. haul_abandon() is for a transaction that was surely rolled back. */
bool haul_abandon(Haul *haul, GError **error);
void haul_clear(Haul *haul);
