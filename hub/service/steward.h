/* What a person does to records. Names are as the user typed them; a row is SYSTEM:KEY or hub:ID, and a deleted record
 * is also found by a key that it had.
 *
 * Each change waits for a running cycle (else ERROR_BUSY), is made in the hub alone, whole or not at all, and reaches
 * the systems with the next cycle. Its result has `entity`, `hub_id` and `message`, which is for people. What does not
 * exist is ERROR_NOT_FOUND; what cannot be done, or lacks `confirmed`, is ERROR_USAGE; what must wait for a write to be
 * settled is ERROR_SYSTEM. */
#pragma once

#include "hub/service/json.h"
#include "hub/store/store.h"

enum { SHOW_USUAL_EVENTS = 200 };

/* {entity, hub_id, deleted, deleted_at, forgotten, merged_into, modified_at, fields: {…}, origins: {FIELD: {system,
 * at}}, systems: {NAME: {key, state, fields: {…}, owed: [FIELD…], rejects: [{id, direction, reason, message}]}},
 *  history: [{at, kind, system, field, old, new}]}, with the last `most_events` of the history, oldest first. */
json_object *steward_show(Store *store, const char *entity, const char *row, size_t most_events, GError **error);

/* `keep` names one of the conflict's two systems, or "hub". Adds {id, field, kept: {system, value}}. */
json_object *steward_resolve(const Mapping *mapping, int64_t conflict, const char *keep, GError **error);

/* Adds {restored}: the number of records that came back, its relatives included. */
json_object *steward_restore(const Mapping *mapping, const char *entity, const char *row, GError **error);

/* `confirmed` is needed where a system holds both. Adds {absorbed, deletes: [ROW…], filled: [FIELD…], conflicts,
 * references, merged}. `merged` counts this pair, and the pairs of children that became one with it. */
json_object *steward_merge(const Mapping *mapping, const char *entity, const char *first, const char *second,
                           bool confirmed, GError **error);

/* `hub_id` is the new record. Adds {from, references}. */
json_object *steward_split(const Mapping *mapping, const char *entity, const char *row, GError **error);

typedef struct {
    bool confirmed;
    bool cascade; /* Records of other entities that refer to it are erased too. Otherwise they lose the reference. */
} ForgetOptions;

/* Adds {erased, references, deletes: [ROW…], remains: [ROW…]}; the last are rows that the hub cannot delete. */
json_object *steward_forget(const Mapping *mapping, const char *entity, const char *row, ForgetOptions options,
                            GError **error);

/* Gives {system, message}. */
json_object *steward_retire(const Mapping *mapping, const char *system, GError **error);
