#include "hub/flows/relink.h"

#include "hub/merge/edit.h"
#include "hub/model/key.h"

/* Records are compared by their spread: a letter for each binding, and then one for the record's age. */
enum { HAS_ROW = 'r', IS_OWED = 'o', IS_ABSENT = '-', IS_NEW = 'n' };

typedef struct {
    int64_t last_old_id;
    GHashTable *spreads; /* char * */
} Census;

static char letter_of(const Binding *binding, bool has_row)
{
    return (char)(has_row ? HAS_ROW : binding->create && binding->direction & DIRECTION_EXPORT ? IS_OWED : IS_ABSENT);
}

/* An edit that the export finds under its lock still beats the delete. */
static bool may_return(const Record *record, const Entity *entity)
{
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (record_has_work(record, &entity->bindings[i]))
            return !(record->flags & (RECORD_ABSORBED | RECORD_FORGOTTEN));
    return false;
}

static bool count_records(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    Census *census = data;
    const Entity *entity = records->entity;
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        if (record->deleted_us && !may_return(record, entity))
            continue;
        char *spread = g_strnfill(entity->n_bindings + 1, record->id > census->last_old_id ? IS_NEW : IS_ABSENT);
        for (size_t b = 0; b < entity->n_bindings; b++) {
            const Link *link = &record->links[b];
            spread[b] = letter_of(&entity->bindings[b],
                                  !value_is_null(link->key) && !key_is_void(link->key) && !(link->flags & LINK_HELD));
        }
        g_hash_table_add(census->spreads, spread);
    }
    return true;
}

/* `*key` gets that of a rejected row that has no record, if there is one; it is freed with g_free. */
static bool find_stray(Cycle *cycle, const Binding *binding, char **key, GError **error)
{
    for (int64_t after = 0; !*key;) {
        g_autoptr(Batch) rejects = batch_new(2);
        if (!store_rejects_to_retry(cycle->store, binding, after, INT64_MAX, rejects, error))
            return false;
        if (!rejects->count)
            break;
        Value *keys = arena_array(rejects->arena, Value, rejects->count);
        int64_t *ids = arena_array(rejects->arena, int64_t, rejects->count);
        for (size_t i = 0; i < rejects->count; i++)
            keys[i] = batch_row(rejects, i)[1];
        after = value_to_int(batch_row(rejects, rejects->count - 1)[0]);
        if (!store_ids_of_keys(cycle->store, binding, keys, rejects->count, ids, NULL, error))
            return false;
        for (size_t i = 0; i < rejects->count && !*key; i++)
            if (!ids[i])
                *key = g_strdup(keys[i].data ? keys[i].data : "");
    }
    return true;
}

/* Such a row counts as a new record of that system alone. */
static bool count_strays(Cycle *cycle, const Binding *binding, Census *census, GError **error)
{
    g_autofree char *key = NULL;
    if (!find_stray(cycle, binding, &key, error))
        return false;
    if (!key)
        return true;
    char *spread = g_strnfill(binding->entity->n_bindings + 1, IS_NEW);
    for (size_t b = 0; b < binding->entity->n_bindings; b++)
        spread[b] = letter_of(&binding->entity->bindings[b], b == binding->index);
    g_hash_table_add(census->spreads, spread);
    return true;
}

/* Whether they may be one record, of which an insert would then make a second row. */
static bool may_be_one(const char *a, const char *b)
{
    for (size_t i = 0; a[i]; i++)
        if (a[i] == HAS_ROW && b[i] == HAS_ROW)
            return false;
    return (strchr(a, IS_NEW) || strchr(b, IS_NEW)) && strchr(a, IS_OWED);
}

static bool find_doubt(Cycle *cycle, const Entity *entity, bool *has_doubt, GError **error)
{
    g_autoptr(GHashTable) spreads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Census census = {cycle->flows[entity->bindings[0].number].progress->relink_id, spreads};
    if (!store_each_page(cycle->store, entity, count_records, &census, error))
        return false;
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (!count_strays(cycle, &entity->bindings[i], &census, error))
            return false;
    g_autofree char **list = (char **)g_hash_table_get_keys_as_array(spreads, NULL);
    for (char **a = list; *a; a++)
        for (char **b = list; *b; b++)
            *has_doubt |= may_be_one(*a, *b);
    return true;
}

static bool is_relinking(const Cycle *cycle, const Entity *entity)
{
    return cycle->selected[entity->index] && entity->n_bindings &&
           cycle->flows[entity->bindings[0].number].progress->relink;
}

bool relink_weigh(Cycle *cycle, bool *holds_any, GError **error)
{
    *holds_any = false;
    for (size_t e = 0; e < cycle->mapping->n_entities; e++) {
        const Entity *entity = cycle->mapping->entities[e];
        bool has_doubt = false;
        if (is_relinking(cycle, entity) && !entity->derived && !find_doubt(cycle, entity, &has_doubt, error))
            return false;
        for (size_t i = 0; i < entity->n_bindings; i++)
            cycle->flows[entity->bindings[i].number].holds_inserts = has_doubt;
        *holds_any |= has_doubt;
    }
    return true;
}

/* Where no insert is due, as under a `create` rule, no reject tells of the hold. */
static void warn_of_hold(Cycle *cycle, const Entity *entity)
{
    bool is_silent = entity->n_bindings && cycle->flows[entity->bindings[0].number].holds_inserts;
    for (size_t i = 0; i < entity->n_bindings; i++)
        is_silent &= !cycle->flows[entity->bindings[i].number].out.rejected;
    if (is_silent)
        g_ptr_array_add(
            cycle->warnings,
            g_strdup_printf(
                "since the hub was restored, two records of \"%s\" may be one, so none is inserted "
                "and nothing is derived. Join such pairs with `navette merge`, then run `navette resync --hub`.",
                entity->name));
}

void relink_conclude(Cycle *cycle)
{
    for (size_t e = 0; e < cycle->mapping->n_entities; e++) {
        const Entity *entity = cycle->mapping->entities[e];
        warn_of_hold(cycle, entity);
        bool is_over = is_relinking(cycle, entity) && !cycle->stopped;
        for (size_t i = 0; i < entity->n_bindings; i++) {
            const Flow *flow = &cycle->flows[entity->bindings[i].number];
            is_over &= flow->imported && flow_is_up(flow) && !flow->holds_inserts;
        }
        for (size_t i = 0; is_over && i < entity->n_bindings; i++)
            cycle->flows[entity->bindings[i].number].progress->relink = false;
    }
}

bool relink_may_release(Cycle *cycle, GError **error)
{
    for (const Flow *flow = cycle->flows; flow < cycle->flows + cycle->mapping->n_bindings; flow++) {
        g_autofree char *key = NULL;
        if (flow->progress->relink && !find_stray(cycle, flow->binding, &key, error))
            return false;
        if (!key)
            continue;
        error_set(error, ERROR_USAGE, "%s %s:%s is rejected, and may be a record whose insert is held back",
                  flow->entity->name, flow->site->system->name, key);
        error_detail(error, "It would then be doubled, so nothing was let through.");
        return error_hint(error, "See `navette rejects`. Mend such rows and run `navette sync`, or dismiss those that "
                                 "no other system has. Then run `navette resync --hub` again.");
    }
    return true;
}

const Fault relink_fault = {REASON_AMBIGUOUS_MATCH, NULL,
                            "since the hub was restored, it may be a row that another system has under a record of its "
                            "own. Join such pairs with `navette merge`; `navette resync --hub` then lets the others "
                            "through"};
