/* Compares every row of every system with the hub. It writes nothing, and does not wait for a running cycle. */
#pragma once

#include "hub/model/connector.h"
#include "hub/service/json.h"

enum { VERIFY_USUAL_LIMIT = 10000 };

/* {ok, rows, count, differences: [{entity, system, key, hub_id, kind, field, hub_value, system_value, message}],
 * failures: [{system, entity, message}]}. It lists at most `limit` (0: all) of the `count` differences. `only` names
 * entities, up to a NULL; or is NULL. */
json_object *verify_systems(const Mapping *mapping, const ConnectorType *const *connectors, char **only, int64_t limit,
                            GError **error);
