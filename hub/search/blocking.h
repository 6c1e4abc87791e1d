/* Which pairs of rows are worth comparing: for each row, the few that share its rarest terms. The work for one row is
 * bounded, however common its values are. */
#pragma once

#include "hub/search/block_index.h"
#include "hub/search/model.h"

enum { BLOCKING_SHIFT_ROWS = 1024 };

/* `others` come after `row`, and may be overwritten. */
typedef void (*RowVisitor)(uint32_t row, uint32_t *others, size_t count, void *data);

/* Visits each row once, on several threads; but each BLOCKING_SHIFT_ROWS of them on one, in order. */
void blocking_visit(const BlockIndex *blocks, const Model *model, RowVisitor visit, void *data);
