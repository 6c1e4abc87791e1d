/* The URL of a PostgreSQL hub or system. */
#pragma once

#include "hub/base/error.h"

/* Before connecting: registers its passwords as secrets. If libpq could not read it, sets an error that calls it
 * `subject` and does not quote it. */
bool pg_url_vet(const char *url, ErrorCode code, const char *subject, GError **error);
