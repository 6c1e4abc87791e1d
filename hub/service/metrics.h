/* The status, in Prometheus's text format. */
#pragma once

#include "hub/base/json.h"

/* `status` is from status_read(). The result is freed with g_free. */
char *metrics_of(json_object *status);
