#include "hub/flows/replicas.h"

#include <inttypes.h>

#include "hub/base/clock.h"
#include "hub/flows/import/look.h"
#include "hub/flows/receipts.h"
#include "hub/flows/twins.h"

#define PAUSE_US (100 * US_PER_MS)
enum { MOST_PAUSES = 30 };

/* A view, or a table with row policies, may show each user other rows. */
static bool may_follow(const Flow *source, const Flow *target)
{
    if (source == target || !flow_is_up(source) || !flow_is_up(target) || !source->site->horizon.is_replica ||
        !target->site->has_receipts)
        return false;
    const Table *table = port_table(source->port);
    return !table->is_view && !table->has_policies && g_str_equal(table->name, port_table(target->port)->name) &&
           twins_reads_inserts(source->binding, target->binding);
}

/* False once either has failed. */
static bool read_copy(Flow *source, const Flow *target, int64_t *counter)
{
    GError *error = NULL;
    if (!receipts_read_copy(source->site, target, counter, &error))
        flow_fail(source, error);
    return !error;
}

/* Moves the receipt, and gives its copy some seconds to follow. One that is slower is caught by a later cycle. */
static void provoke(Flow *source, Flow *target, int64_t *counter)
{
    GError *error = NULL;
    int64_t first = *counter;
    if (!receipt_mark(target, &error))
        flow_fail(target, error);
    for (int i = 0; !error && i < MOST_PAUSES && read_copy(source, target, counter) && *counter == first; i++)
        clock_sleep_us(PAUSE_US);
}

static bool refuse(const Flow *source, const Flow *target, GError **error)
{
    const System *system = source->site->system;
    place_error(error, system->place, "\"%s\" is a replica of \"%s\", so table \"%s\" would be copied into itself",
                system->name, target->site->system->name, source->binding->table);
    error_detail(error, "Its rows would multiply, so none was read or written.");
    return error_hint(error, "Correct the `url` of one of them, or take one of the two bindings out of \"%s\".",
                      source->entity->name);
}

static bool check_pair(Flow *source, Flow *target, GError **error)
{
    Store *store = source->cycle->store;
    int64_t counter = 0;
    g_autofree char *name = g_strdup_printf("copy of receipt %" PRId64, store_binding_id(store, target->binding));
    g_autoptr(Arena) arena = arena_new();
    Value first;
    looks_drop(source->cycle, true);
    if (!read_copy(source, target, &counter))
        return true;
    if (!flow_note_get(source, name, arena, &first, error))
        return false;
    if (value_is_null(first) && !source->cycle->options->dry_run) {
        first = value_of_int(arena, counter);
        if (!flow_note_put(source, name, first, error))
            return false;
        provoke(source, target, &counter);
    }
    return value_is_null(first) || counter <= value_to_int(first) || refuse(source, target, error);
}

bool replicas_check(Cycle *cycle, GError **error)
{
    for (Flow *source = cycle->flows; source < cycle->flows + cycle->mapping->n_bindings; source++) {
        for (size_t i = 0; source->site->horizon.is_replica && i < source->entity->n_bindings; i++) {
            Flow *target = &cycle->flows[source->entity->bindings[i].number];
            if (may_follow(source, target) && !check_pair(source, target, error))
                return false;
        }
    }
    return true;
}
