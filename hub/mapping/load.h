/* Reads the mapping file. Every mistake is an ERROR_USAGE that starts "FILE:LINE:COLUMN: error: ". */
#pragma once

#include "hub/model/connector.h"

/* From then on, a system's URL must be one that these take (up to a NULL). Call it before any thread starts. */
void mapping_expect_connectors(const ConnectorType *const *types);

Mapping *mapping_load(const char *path, GError **error);

/* The same from memory. `path` names the text in messages, and relative paths start from its folder. */
Mapping *mapping_parse(const char *path, const char *bytes, size_t size, GError **error);

/* Only the `path` and `alerts` of a file that does not load, so that this can be told; or NULL. */
Mapping *mapping_load_alerts(const char *path);
