/* Tables that give a deleted row's key to a new row, and record their deletes. A delete that is stamped after a link's
 * `since_us` was that of the link's own row, whatever holds the key now. */
#pragma once

#include "hub/flows/cycle.h"

/* Whether the flow's table is such a one, or a table that it refers to. */
bool reuse_is_watched(const Flow *flow);

/* Voids the links whose rows these deletes took. Their records go into `gone`; or, if that is NULL, are left to the
 * next import. */
bool reuse_part(Flow *flow, const Row *deletes, size_t count, GHashTable *gone, GError **error);
/* The same in an import, for a table where only the application gives a key again. That is often to replace the row, so
 * one that keeps at least half of its values is taken as edited. */
bool reuse_part_unlike(Flow *flow, const Row *deletes, size_t count, GHashTable *gone, GError **error);

/* Under the write lock: does that for the deletes since the import, in those tables, so that no write goes to a row
 * that only has the same key, or refers to one. `*any` is set if there were some. */
bool reuse_catch_up(Flow *flow, bool *any, GError **error);
/* The same for the flow's own table, with no lock. A delete may still be uncommitted, so all are read again later. */
bool reuse_look(Flow *flow, GError **error);
