/* Between a system's keys and hub ids. */
#include "hub/model/decimal.h"
#include "hub/model/hex.h"
#include "hub/store/internal.h"

static bool is_escaped(Value key)
{
    return key.size >= 2 && key.data[0] == '\\' && key.data[1] == 'x';
}

Value store_key_encode(Arena *arena, Value key)
{
    if (value_is_null(key) || (!is_escaped(key) && value_is_utf8(key)))
        return key;
    size_t size = 2 + 2 * key.size;
    char *text = arena_text(arena, size);
    hex_write(key, g_stpcpy(text, "\\x"));
    return (Value){text, size};
}

Value store_key_decode(Arena *arena, Value stored)
{
    return is_escaped(stored) ? hex_decode(arena, (Value){stored.data + 2, stored.size - 2}) : stored;
}

/* Whether the record is deleted, and then its keys in `*n_keys` systems. Where the index of a key holds the id, the
 * row need not be read. Where it must be, its keys are worth remembering, as an export will soon ask for them. */
static char *facts_of(const Store *store, const Entity *entity, size_t *n_keys)
{
    if (store->database->type->indexes_hold_ids && store_fits(store))
        return g_strdup_printf("(SELECT 1 FROM %s d WHERE d.hub_id + 0 = t.hub_id + 0 AND d.deleted_at IS NOT NULL)",
                               store_table(store, entity));
    GString *columns = g_string_new("t.deleted_at");
    for (*n_keys = 0; *n_keys < entity->n_bindings; ++*n_keys)
        g_string_append_printf(columns, ", t.%s", store_key_column(store, &entity->bindings[*n_keys]));
    return g_string_free(columns, FALSE);
}

bool store_ids_of_keys(Store *store, const Binding *binding, const Value *keys, size_t count, int64_t *ids,
                       bool *deleted, GError **error)
{
    Memo *memo = store_memo(store, count);
    g_autofree Value *unknown = g_new(Value, count);
    for (size_t i = 0; i < count; i++) {
        ids[i] = memo_id(memo, binding, keys[i]);
        unknown[i] = ids[i] ? VALUE_NULL : keys[i];
        if (deleted)
            deleted[i] = false;
    }
    g_auto(Probe) probe = probe_of_keys(unknown, count);
    size_t n_keys = 0;
    g_autofree char *facts = deleted ? facts_of(store, binding->entity, &n_keys) : g_strdup("NULL");
    g_autoptr(Batch) rows = batch_new(3 + n_keys);
    if (!probe_run(store, &probe, rows, error, "t.hub_id, %s FROM {rows} LEFT JOIN %s t ON t.%s = r.c0", facts,
                   store_table(store, binding->entity), store_key_column(store, binding)))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        size_t at = probe_position(&probe, row);
        ids[at] = value_to_int(row[1]);
        if (!deleted || !ids[at] || (deleted[at] = !value_is_null(row[2])))
            continue;
        if (!n_keys)
            memo_put(memo, binding, ids[at], keys[at]);
        for (size_t k = 0; k < n_keys; k++)
            memo_put(memo, &binding->entity->bindings[k], ids[at], row[3 + k]);
    }
    return true;
}

/* New rows often have a run of keys that no record has, which one look at the index shows. Numbers of one length sort
 * alike as numbers and as text. */
bool keys_may_be_held(Store *store, const Binding *binding, const Probe *probe, bool *may, GError **error)
{
    enum { FEWEST_KEYS = 256 };
    *may = true;
    if (probe->rows->count < FEWEST_KEYS)
        return true;
    Value ends[] = {probe->rows->values[0], probe->rows->values[probe->rows->count - 1]};
    int64_t last = 0;
    if (!decimal_is_plain_integer(ends[1], &last) || ends[0].size != ends[1].size || ends[0].data[0] == '-')
        return true;
    g_autofree char *sql = g_strdup_printf("SELECT 1 FROM %s t WHERE %s BETWEEN ? AND ? LIMIT 1",
                                           store_table(store, binding->entity), store_key_column(store, binding));
    g_autoptr(Batch) found = batch_new(1);
    Statement statement = {.sql = sql, .parameters = ends, .n_parameters = 2, .types = (Type[]){TYPE_ANY, TYPE_ANY}};
    bool ok = store_execute(store, &statement, found, error);
    *may = found->count > 0;
    return ok;
}

bool store_keys_are_free(Store *store, const Binding *binding, const Value *keys, size_t count, bool *are_free,
                         GError **error)
{
    g_auto(Probe) probe = probe_of_keys(keys, count);
    *are_free = probe.rows->count == count;
    for (size_t i = 1; *are_free && i < count; i++)
        *are_free = !value_same_bytes(probe.rows->values[i - 1], probe.rows->values[i]);
    bool may = false;
    if (*are_free && !keys_may_be_held(store, binding, &probe, &may, error))
        return false;
    g_autoptr(Batch) held = batch_new(2);
    bool ok = !may || probe_run(store, &probe, held, error, "t.hub_id FROM {rows} LEFT JOIN %s t ON t.%s = r.c0",
                                store_table(store, binding->entity), store_key_column(store, binding));
    for (size_t i = 0; i < held->count; i++)
        *are_free &= value_is_null(batch_row(held, i)[1]);
    return ok;
}

bool store_keys_of_ids(Store *store, const Binding *binding, const int64_t *ids, size_t count, Arena *arena,
                       Value *keys, GError **error)
{
    Memo *memo = store_memo(store, count);
    g_autofree int64_t *unknown = g_new(int64_t, count);
    for (size_t i = 0; i < count; i++) {
        keys[i] = memo_key(memo, binding, ids[i], arena);
        unknown[i] = value_is_null(keys[i]) ? ids[i] : 0;
    }
    g_auto(Probe) probe = probe_of_ids(unknown, count);
    g_autoptr(Batch) rows = batch_new(3);
    if (!probe_run(store, &probe, rows, error, "t.%s, t.deleted_at FROM {rows} LEFT JOIN %s t ON t.hub_id = r.c0",
                   store_key_column(store, binding), store_table(store, binding->entity)))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        size_t at = probe_position(&probe, row);
        keys[at] = value_copy(arena, store_key_decode(rows->arena, row[1]));
        if (value_is_null(row[2]))
            memo_put(memo, binding, ids[at], keys[at]);
    }
    return true;
}

bool store_keys_after(Store *store, const Binding *binding, Value after, Batch *out, GError **error)
{
    const char *column = store_key_column(store, binding);
    g_autofree char *sql = g_strdup_printf("SELECT %s, hub_id FROM %s t WHERE %s %s ORDER BY %s LIMIT %d", column,
                                           store_table(store, binding->entity), column,
                                           after.data ? "> ?" : "IS NOT NULL", column, BATCH_MAX_ROWS);
    Value bound = store_key_encode(out->arena, after);
    Statement statement = {
        .sql = sql, .parameters = &bound, .n_parameters = after.data ? 1 : 0, .types = (Type[]){TYPE_ANY}};
    size_t first = out->count;
    bool ok = store_execute(store, &statement, out, error);
    for (size_t i = first; i < out->count; i++)
        batch_row(out, i)[0] = store_key_decode(out->arena, batch_row(out, i)[0]);
    return ok;
}
