/* One flow_deliver(). Up to three batches are under way: while the system writes `now`, the hub settles the one before
 * and plans `next`. */
#pragma once

#include "hub/flows/export/haul.h"

typedef struct {
    Flow *flow;
    Site *site;
    const GArray *ids;
    int64_t cursor; /* The last id that was loaded; or, with `ids`, how many were. */
    bool is_over;   /* Nothing is left to load. */
    bool is_bulk;   /* All batches go in one transaction. */
    Shipment *done; /* Committed in the system, and not settled. */
    Shipment *now, *next;
    Haul haul;       /* The batches before `now` in its transaction. */
    int most_hauled; /* It grows with each commit. */
    int n_undone;    /* Transactions that had to be tried again. */
    bool is_covered; /* The open transaction has advanced the receipt. */
    int64_t counter; /* What the receipt holds. */
    GError *error;   /* Of the write. */
} Delivery;

static inline bool delivery_is_real(const Delivery *delivery)
{
    return !delivery->flow->cycle->options->dry_run;
}

static inline bool delivery_has_transactions(const Delivery *delivery)
{
    return delivery->site->connector->type->begin && delivery_is_real(delivery);
}

/* lineup.c */

/* Fills `next`, unless nothing is left; or `now` is on its way, and the source has stalled. */
bool lineup_load(Delivery *delivery, GError **error);
/* Settles the batch before `now`: `done`, or the haul's last. */
bool lineup_settle(Delivery *delivery, GError **error);
/* While `now` is being written. */
bool lineup_run_ahead(Delivery *delivery, GError **error);
/* Does what must come before `now` is locked and planned. */
bool lineup_get_ready(Delivery *delivery, GError **error);
/* After a haul was undone, as what it held is owed again. */
void lineup_start_again(Delivery *delivery);

/* transaction.c */

/* Writes `now`. It is then committed and ready to be settled; or it has joined the haul, and `now` is NULL. */
bool transaction_attempt(Delivery *delivery, GError **error);
/* After a failure, which is in `error`. False if the hub is at fault, as it then does no more. */
bool transaction_undo(Delivery *delivery, GError **error);
/* Sets `is_bulk` if it was asked for, and the table allows it. */
bool transaction_start_bulk(Delivery *delivery, GError **error);
bool transaction_end_bulk(Delivery *delivery, GError **error);
