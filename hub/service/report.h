/* What a cycle did, or would do, as JSON. */
#pragma once

#include "hub/service/json.h"
#include "hub/service/sequencer.h"

json_object *report_json(const Report *report);
json_object *report_json_of_error(const GError *error); /* Of a cycle that could not start. */
/* Appends {system, entity, message}. `entity` is NULL if the whole system failed. */
void report_put_failure(json_object *list, const System *system, const Entity *entity, const char *message);

/* {action, entity, system, direction, key, hub_id, fields: {NAME: {old, new}}, reason, field, message}; `old` or `new`
 * is left out where there is none, and the last three are a reject's. */
json_object *report_json_of_step(const Step *step);
