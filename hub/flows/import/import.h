#pragma once

#include "hub/flows/cycle.h"

/* Lets the system start on its import before its turn. looks_drop() must follow the imports. */
void site_look_ahead(Site *site);
/* Reads one system from one snapshot, parents first, and commits what changed in one transaction of the hub. A table
 * that fails stops only its own flow. */
bool site_import(Site *site, GError **error);

/* Just before a flow's first insert: links, or holds back, the rows that have come since its import. */
bool import_newcomers(Flow *flow, GError **error);
