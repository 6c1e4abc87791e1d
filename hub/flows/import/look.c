#include "hub/flows/import/look.h"

#include "hub/base/clock.h"

#define LONGEST_WAIT_US US_PER_SECOND

typedef struct Look {
    Connector *connector;
    Arena *arena;
    const Intent *intents;
    size_t count;
    int64_t started_us;
    GError *error;
} Look;

static void *ask(void *data)
{
    Look *look = data;
    const ConnectorType *type = look->connector->type;
    if ((!type->begin || type->begin(look->connector, BEGIN_SNAPSHOT, &look->error)) && look->count)
        type->read_ahead(look->connector, look->intents, look->count, &look->error);
    return NULL;
}

void look_start(Site *site, Arena *arena, const Intent *intents, size_t count)
{
    site->look = arena_array(arena, Look, 1);
    *site->look = (Look){site->connector, arena, intents, count, clock_now_us(), NULL};
    site_send(site, ask, site->look, count > 0);
}

bool look_take(Site *site, GError **error)
{
    site_wait(site);
    const Look *look = g_steal_pointer(&site->look);
    GError *fault = look->error;
    arena_free(look->arena);
    if (fault)
        g_propagate_error(error, fault);
    return !fault;
}

void looks_drop(Cycle *cycle, bool all)
{
    if (cycle->feed) /* The only look is then the source's own, which another thread is waiting for. */
        return;
    for (Site *site = cycle->sites; site < cycle->sites + cycle->mapping->n_systems; site++) {
        if (!site->look || (!all && clock_now_us() - site->look->started_us < LONGEST_WAIT_US))
            continue;
        GError *error = NULL;
        bool is_lost = !look_take(site, &error) && error_is(error, ERROR_SYSTEM);
        site_rollback(site);
        if (is_lost)
            site_fail(site, error);
        else
            g_clear_error(&error);
    }
}
