/* The receipt: a counter in the system that rises with each batch that we write and each import that finds changes. It
 * tells whether a pending batch happened, and whether the system or the hub was restored from a backup. */
#pragma once

#include "hub/flows/cycle.h"

/* One per flow of the site, freed with g_free. `create` makes those that are missing. */
Receipt *receipts_read(Site *site, bool create, GError **error);
/* Whether the system holds a write that the hub has no record of. */
bool receipt_is_ahead(const Flow *flow, const Receipt *receipt);
/* Compares the system's receipts with the hub's, and settles or drops the pending batches. */
bool receipts_recover(Site *site, GError **error);
/* Advances the receipts of the flows that have merged something: in an import, before the hub commits that; or
 * under an export's lock, where no write followed. */
bool receipts_cover_merges(Site *site, GError **error);
/* In the transaction of a batch. Call it outside the hub's mutex, with what `counter` was inside it. */
bool receipt_cover_write(const Flow *flow, int64_t counter, GError **error);
/* The same, where a read follows that may fail in its place. */
bool receipt_cover_lock(const Flow *flow, int64_t counter, GError **error);
/* Advances the receipt as a batch that wrote no row. */
bool receipt_mark(Flow *flow, GError **error);
/* After inserts into a system that has no receipts, marks another's. A restored hub would otherwise repeat them. */
void receipts_witness(Cycle *cycle);

/* Sets the error that stops a system which was restored. Returns false. */
bool site_was_restored(const Site *site, const char *evidence, GError **error);

/* Whether another hub has written to the system, as far as its receipts tell. */
bool receipts_show_writes(Site *site, bool *shown, GError **error);
/* The counter of another system's receipt, where this one holds a copy of it; else 0. */
bool receipts_read_copy(Site *site, const Flow *other, int64_t *counter, GError **error);
