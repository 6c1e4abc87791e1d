/* JSON documents as values. They are compared, and never spelled again. */
#pragma once

#include "hub/model/value.h"

/* Whether two valid documents differ only in spacing, escapes, the order of members and the spelling of numbers. */
bool document_equal(Value a, Value b);
/* Whether they differ, but only in digits that a double does not keep. */
bool document_was_rounded(Value before, Value after);
