#include "hub/store/scout.h"

#include "hub/store/internal.h"

enum { WORD_IDS = 32 };

struct Findings {
    Store *store;
    int64_t transaction;
    GArray *parents; /* MemoEntry */
    Records *records;
};

/* A bit for each id, in words of WORD_IDS. */
static void *word_of(const Store *store, const Entity *entity, int64_t id)
{
    return GSIZE_TO_POINTER((size_t)id / WORD_IDS * store->mapping->n_entities + entity->index);
}

static size_t bit_of(int64_t id)
{
    return (size_t)1 << id % WORD_IDS;
}

void scout_note_saved(Store *store, const Entity *entity, int64_t id)
{
    void *word = word_of(store, entity, id);
    size_t bits = GPOINTER_TO_SIZE(g_hash_table_lookup(store->saved, word));
    g_hash_table_insert(store->saved, word, GSIZE_TO_POINTER(bits | bit_of(id)));
}

void scout_note_end(Store *store)
{
    store->transaction++;
    g_hash_table_remove_all(store->saved);
}

static bool still_holds(const Findings *findings, const Entity *entity, int64_t id)
{
    const Store *store = findings->store;
    return findings->transaction == store->transaction &&
           !(GPOINTER_TO_SIZE(g_hash_table_lookup(store->saved, word_of(store, entity, id))) & bit_of(id));
}

Findings *findings_new(Store *store, const Entity *entity)
{
    if (store->mode != STORE_WRITE || !store->locked || store->adapted)
        return NULL;
    Findings *findings = g_new(Findings, 1);
    *findings =
        (Findings){store, store->transaction, g_array_new(FALSE, FALSE, sizeof(MemoEntry)), records_new(entity)};
    return findings;
}

void findings_free(Findings *findings)
{
    if (!findings)
        return;
    g_array_unref(findings->parents);
    records_free(findings->records);
    g_free(findings);
}

/* A URL that names several servers may lead to a standby, which lags. */
static Store *open_scout(const Store *store)
{
    g_autoptr(Store) scout = store_open_beside(store);
    int64_t lags = 0;
    bool is_same = scout && store_fits(scout) && g_str_equal(scout->uuid, store->uuid) &&
                   (store_engine(scout) != ENGINE_POSTGRES ||
                    store_number(scout, &lags, NULL, "SELECT pg_is_in_recovery()::integer"));
    return is_same && !lags ? g_steal_pointer(&scout) : NULL;
}

/* NULL if it could not be opened, or has failed. */
static Store *scout_of(Store *store)
{
    if (!store->has_tried_scout)
        store->scout = open_scout(store);
    store->has_tried_scout = true;
    return store->scout;
}

/* A transaction that stayed open would go on seeing an older commit. */
static void end_look(Store *store, bool ok)
{
    store_rollback(store->scout);
    if (!ok)
        g_clear_pointer(&store->scout, store_close);
}

void findings_seek_parents(Findings *findings, const Binding *parent, const Value *keys, size_t count)
{
    g_autofree Value *numbers = g_new(Value, count); /* The memo keeps no others. */
    for (size_t i = 0; i < count; i++)
        numbers[i] = keys[i].data && value_is_short_integer(keys[i]) ? keys[i] : VALUE_NULL;
    Store *scout = scout_of(findings->store);
    if (!scout)
        return;
    g_autofree int64_t *ids = g_new(int64_t, count);
    g_autofree bool *deleted = g_new(bool, count);
    scout->memo.entries = findings->parents;
    end_look(findings->store, store_ids_of_keys(scout, parent, numbers, count, ids, deleted, NULL));
}

void findings_seek_records(Findings *findings, const Binding *binding, const Value *keys, size_t count, int64_t *ids)
{
    Store *scout = scout_of(findings->store);
    g_autofree Record **found = g_new(Record *, count);
    bool ok = scout && store_load_keys(scout, findings->records, binding, keys, count, found, NULL);
    for (size_t i = 0; i < count; i++)
        ids[i] = ok && found[i] ? found[i]->id : 0;
    if (!ok)
        g_clear_pointer(&findings->records, records_free);
    if (scout)
        end_look(findings->store, ok);
}

void findings_give_parents(Findings *findings)
{
    Memo *memo = store_memo(findings->store, findings->parents->len);
    for (guint i = 0; i < findings->parents->len; i++) {
        const MemoEntry *entry = &g_array_index(findings->parents, MemoEntry, i);
        if (still_holds(findings, entry->binding->entity, entry->id))
            memo_enter(memo, entry);
    }
}

Records *findings_give_records(Findings *findings)
{
    const Records *records = findings->records;
    for (guint i = 0; records && i < records->all->len; i++)
        if (!still_holds(findings, records->entity, records_at(records, i)->id))
            return NULL;
    return g_steal_pointer(&findings->records);
}

void scout_dismiss(Store *store)
{
    g_clear_pointer(&store->scout, store_close);
    store->has_tried_scout = false;
}
