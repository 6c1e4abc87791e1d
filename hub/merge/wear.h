/* What a system may do to a value that it is given: round it, trim it, or change its case. */
#pragma once

#include "hub/model/value.h"

/* Whether `worn` looks like `original` after that, and not the other way round. Both are canonical. */
bool wear_explains(Type type, Value original, Value worn, Arena *arena);
