#include "hub/service/status.h"

#include "hub/base/clock.h"
#include "hub/service/derived.h"
#include "hub/service/journal.h"
#include "hub/store/sql.h"

/* Returns whether none has failed. */
static bool put_systems(json_object *systems, const Mapping *mapping, const Journal *journal)
{
    bool has_run = journal_standing(journal, NULL).last_cycle_us != 0, all_ok = true;
    for (size_t i = 0; i < mapping->n_systems; i++) {
        const System *system = &mapping->systems[i];
        int64_t since_us = 0;
        const char *failure = system->paused ? NULL : journal_failure(journal, system, &since_us);
        json_object *state = json_put_object(systems, system->name);
        json_put(state, "ok", has_run ? json_object_new_boolean(!failure) : NULL);
        json_put_text(state, "error", failure);
        json_put_time(state, "since", since_us);
        json_put_bool(state, "paused", system->paused);
        all_ok &= !failure;
    }
    return all_ok;
}

/* Returns the number of open rejects. */
static int64_t put_entities(json_object *entities, const Mapping *mapping, const Journal *journal,
                            const RejectCount *counts)
{
    int64_t total = 0;
    for (size_t i = 0; i < mapping->n_entities; i++) {
        const Entity *entity = mapping->entities[i];
        int64_t open = 0;
        for (size_t j = 0; j < entity->n_bindings; j++)
            open += counts[entity->bindings[j].number].open;
        json_object *state = json_put_object(entities, entity->name);
        json_put_time(state, "last_ok", journal_standing(journal, entity).last_ok_us);
        json_put_int(state, "rejects", open);
        total += open;
    }
    return total;
}

json_object *status_read(Store *store, GError **error)
{
    const Mapping *mapping = store_mapping(store);
    g_autofree RejectCount *counts = g_new0(RejectCount, mapping->n_bindings + 1);
    g_autoptr(Journal) journal = journal_read(store, error);
    if (!journal || !store_reject_counts(store, counts, error))
        return NULL;
    json_object *cycles = journal_cycles(store, error);
    if (!cycles)
        return NULL;

    Standing hub = journal_standing(journal, NULL);
    int64_t from_us = hub.last_ok_us ? hub.last_ok_us : hub.first_cycle_us;
    int64_t drift_us = from_us ? MAX(clock_now_us() - from_us, 0) : 0;
    bool drifting = mapping->alerts.drift_ms && drift_us > mapping->alerts.drift_ms * US_PER_MS;

    g_autoptr(json_object) status = json_object_new_object();
    json_put_time(status, "last_ok", hub.last_ok_us);
    json_put_time(status, "last_cycle", hub.last_cycle_us);
    json_put_number(status, "drift_seconds", (double)drift_us / US_PER_SECOND, 3);
    json_put_bool(status, "drifting", drifting);
    bool systems_ok = put_systems(json_put_object(status, "systems"), mapping, journal);
    int64_t rejects = put_entities(json_put_object(status, "entities"), mapping, journal, counts);
    json_put_int(status, "rejects", rejects);
    json_put_bool(status, "ok", hub.last_ok_us && !drifting && systems_ok && !rejects);
    json_put(status, "cycles", cycles);
    return json_put(status, "overshared", derived_overshared(store, error)) ? g_steal_pointer(&status) : NULL;
}
