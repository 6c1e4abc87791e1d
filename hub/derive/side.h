/* The tables in which jobs keep what they know from one cycle to the next. */
#pragma once

#include "hub/store/sql.h"

typedef struct {
    const char *name;
    const char *const *columns; /* Up to a NULL. The primary key comes first. */
    const Type *types;
} SideTable;

/* Removes the rows that have one of `keys`, and adds `rows`. */
bool side_replace(Store *store, const SideTable *table, const Batch *keys, const Batch *rows, GError **error);
