/* Notes, and the match index. */
#include "hub/store/internal.h"

static const Type NOTE_TYPES[] = {TYPE_TEXT, TYPE_INTEGER, TYPE_BYTES};
static const Type INTEGERS[] = {TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER};

static bool run_on_note(Store *store, const char *sql, const Value *parameters, size_t count, Batch *out,
                        GError **error)
{
    Statement statement = {.sql = sql, .parameters = parameters, .n_parameters = count, .types = NOTE_TYPES};
    return store_execute(store, &statement, out, error);
}

bool store_note_get(Store *store, int64_t owner, const char *name, Arena *arena, Value *out, GError **error)
{
    g_autoptr(Batch) found = batch_new(1);
    const Value parameters[] = {value_of(name), value_of_int(found->arena, owner)};
    bool ok =
        run_on_note(store, "SELECT value FROM navette_note WHERE name = ? AND owner = ?", parameters, 2, found, error);
    *out = found->count ? value_copy(arena, found->values[0]) : VALUE_NULL;
    return ok;
}

bool store_note_put(Store *store, int64_t owner, const char *name, Value value, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Value parameters[] = {value_of(name), value_of_int(arena, owner), value};
    if (value_is_null(value))
        return run_on_note(store, "DELETE FROM navette_note WHERE name = ? AND owner = ?", parameters, 2, NULL, error);
    return run_on_note(store,
                       "INSERT INTO navette_note (name, owner, value) VALUES (?, ?, ?) ON CONFLICT (name, owner) "
                       "DO UPDATE SET value = excluded.value WHERE navette_note.value <> excluded.value",
                       parameters, 3, NULL, error);
}

bool store_notes(Store *store, const char *name, Batch *out, GError **error)
{
    return run_on_note(store, "SELECT owner, value FROM navette_note WHERE name = ? ORDER BY owner",
                       (Value[]){value_of(name)}, 1, out, error);
}

/* In the order of the index, where hashes are signed. */
static int compare_entries(const void *left, const void *right)
{
    const MatchEntry *a = left, *b = right;
    if (a->hash != b->hash)
        return (int64_t)a->hash < (int64_t)b->hash ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static Batch *match_rows(const Store *store, const Entity *entity, const MatchEntry *entries, size_t count)
{
    Batch *rows = batch_new(3);
    if (!count)
        return rows;
    g_autofree MatchEntry *sorted = g_memdup2(entries, count * sizeof *entries);
    qsort(sorted, count, sizeof *sorted, compare_entries);
    Value owner = value_of_int(rows->arena, store_entity_id(store, entity));
    for (size_t i = 0; i < count; i++) {
        Value *row = batch_add(rows);
        row[0] = owner;
        row[1] = value_of_int(rows->arena, (int64_t)sorted[i].hash);
        row[2] = value_of_int(rows->arena, sorted[i].id);
    }
    return rows;
}

bool store_match_add(Store *store, const Entity *entity, const MatchEntry *entries, size_t count, GError **error)
{
    g_autoptr(Batch) rows = match_rows(store, entity, entries, count);
    return store_query_rows(store,
                            "INSERT INTO navette_match (entity, hash, hub_id) SELECT c0, c1, c2 FROM {rows} WHERE true "
                            "ON CONFLICT DO NOTHING",
                            INTEGERS, rows, NULL, error);
}

bool store_match_remove(Store *store, const Entity *entity, const MatchEntry *entries, size_t count, GError **error)
{
    g_autoptr(Batch) rows = match_rows(store, entity, entries, count);
    return store_remove(store, &(Bulk){"navette_match", (const char *[]){"entity", "hash", "hub_id"}, INTEGERS, rows},
                        error);
}

bool store_match_clear(Store *store, const Entity *entity, GError **error)
{
    return store_run(store, NULL, error, "DELETE FROM navette_match WHERE entity = %" PRId64,
                     store_entity_id(store, entity));
}

bool store_match_find(Store *store, const Binding *binding, const uint64_t *hashes, size_t count, size_t most,
                      GArray *out, GError **error)
{
    g_auto(Probe) probe = probe_of_ids((const int64_t *)hashes, count);
    g_autoptr(Batch) rows = batch_new(3);
    if (!probe_run(store, &probe, rows, error,
                   "t.hub_id, t.%s FROM {rows} LEFT JOIN navette_match m ON m.entity = %" PRId64
                   " AND m.hash = r.c0 LEFT JOIN %s t ON t.hub_id = m.hub_id",
                   store_key_column(store, binding), store_entity_id(store, binding->entity),
                   store_table(store, binding->entity)))
        return false;
    g_autofree size_t *taken = g_new0(size_t, count + 1);
    for (int linked = 0; linked <= 1; linked++) {
        for (size_t i = 0; i < rows->count; i++) {
            const Value *row = batch_row(rows, i);
            size_t position = probe_position(&probe, row);
            MatchEntry entry = {hashes[position], value_to_int(row[1])};
            if (entry.id && value_is_null(row[2]) != linked && taken[position]++ < most)
                g_array_append_val(out, entry);
        }
    }
    return true;
}

bool store_match_unlinked(Store *store, const Binding *binding, const uint64_t *hashes, size_t count, int *counts,
                          Arena *arena, Value *keys, GError **error)
{
    g_auto(Probe) probe = probe_of_ids((const int64_t *)hashes, count);
    g_autoptr(Batch) rows = batch_new(3);
    g_autofree char *first = g_strdup_printf("SELECT key FROM navette_reject_match WHERE binding = %" PRId64
                                             " AND hash = r.c0 ORDER BY key LIMIT 1",
                                             store_binding_id(store, binding));
    if (!probe_run(store, &probe, rows, error, "(%s), (%s OFFSET 1) FROM {rows}", first, first))
        return false;
    for (size_t i = 0; i < count; i++) {
        counts[i] = 0;
        if (keys)
            keys[i] = VALUE_NULL;
    }
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        size_t position = probe_position(&probe, row);
        counts[position] = !value_is_null(row[1]) + !value_is_null(row[2]);
        if (keys)
            keys[position] = value_copy(arena, store_key_decode(rows->arena, row[1]));
    }
    return true;
}
