/* Dotted paths into JSON, such as "address.lines.0": members by name, and elements by position. */
#pragma once

#include "hub/model/span.h"

/* NULL or "" leads to `span` itself. Of repeated names, the last counts. */
Span path_follow(Span span, const char *path);

/* If `path` is the member `name`, or is inside it, the rest of the path ("" or what follows the dot); else NULL. */
const char *path_inside(Span name, const char *path);
/* The position that `path` starts with, and what follows it; -1 if its first part is not a small number. */
int path_index(const char *path, const char **rest);
