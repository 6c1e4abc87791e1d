/* The text format of PostgreSQL's COPY, in which both the hub and the connector send rows. */
#pragma once

#include "hub/model/value.h"

/* Appends one column, without the tab or line feed after it. Unless it is of bytes, `value` holds no NUL. */
void copy_text_append(GString *out, Type type, Value value);
