/* How the hub is doing. The cost does not grow with its records or its rejects. */
#pragma once

#include "hub/service/json.h"
#include "hub/store/store.h"

/* {ok, last_ok, last_cycle, drift_seconds, drifting, rejects, systems: {NAME: {ok, error, since, paused}},
 *  entities: {NAME: {last_ok, rejects}}, cycles: […]}. `drifting`: drift is past `alerts.drift`. */
json_object *status_read(Store *store, GError **error);
