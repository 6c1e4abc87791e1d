/* Sends several statements in one round trip, where the engine takes a block of them (OdbcDialect.block).
 *
 * 1. A statement that opens a transaction or a savepoint is held back. It goes with the next query, or else just before
 *    the next write. If that query fails it is held again: it may not have run, and nothing has been written since.
 * 2. Queries that are foreseen go together. Each answer serves once, and lasts until a write, the end of a transaction
 *    or a horizon. */
#pragma once

#include "connectors/odbc/link.h"

typedef struct Blocks Blocks;

/* `opening` starts a block, which END closes. With NULL, nothing may be held or foreseen. */
Blocks *blocks_new(Link *link, const char *opening);
void blocks_free(Blocks *blocks);

const Reply *blocks_call(Blocks *blocks, const Call *call); /* As link_call(). */

void blocks_hold(Blocks *blocks, const char *sql);
/* Runs statements (up to a NULL) that end the transaction, in place of those that are held. */
bool blocks_end(Blocks *blocks, const char *const *statements);

/* Copies a query. One that fails, or shares its block with one that does, is left to be asked on its own. */
void blocks_foresee(Blocks *blocks, const Call *call);
void blocks_send(Blocks *blocks);
const Batch *blocks_known(const Blocks *blocks, const Call *call); /* Its answer, or NULL. */
void blocks_forget(Blocks *blocks);
