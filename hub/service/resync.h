/* After a restore from a backup. Both change the hub alone; the next cycle does the writing. */
#pragma once

#include "hub/model/connector.h"
#include "hub/service/json.h"

/* What a person says of the rows in doubt. Either may be NULL. */
typedef struct {
    const char *const *links; /* Each is ENTITY:KEY=hub:ID. */
    const char *rest;         /* "new" or "linked". */
} ResyncAnswers;

/* {system, restored, rows, edits, deletes, doubts: [{entity, key, hub_id, link, difference}], message}. If there are
 * doubts, nothing was changed. */
json_object *resync_system(const Mapping *mapping, const ConnectorType *const *connectors, const char *name,
                           ResyncAnswers answers, GError **error);
/* {message} */
json_object *resync_hub(const Mapping *mapping, const ConnectorType *const *connectors, GError **error);
