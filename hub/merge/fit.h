/* What a column can hold. Phrases are as in transcode.h. */
#pragma once

#include "hub/model/table.h"

/* `value` is a canonical `type`, not null. It comes out as it is, or rounded to the column's declared precision. */
const char *fit_value(const Column *column, Type type, Value value, Arena *arena, Value *out);
/* The highest whole number that a numeric column holds, but no more than INT64_MAX. */
int64_t fit_highest(const Column *column);

const char *fit_out_of_range(const Column *column, Arena *arena); /* That phrase. */
