#include "hub/store/memo.h"

#include "hub/model/decimal.h"

/* A small cycle is not worth clearing 16 MB for. */
enum { FEW_ROWS = 1024, FEW_PAIRS = 1 << 12, MOST_PAIRS = 1 << 20 };

typedef struct Pair {
    int64_t id, key;
} Pair;

static bool is_parent(const Mapping *mapping, const Entity *entity)
{
    for (size_t e = 0; e < mapping->n_entities; e++)
        for (size_t i = 0; i < mapping->entities[e]->n_fields; i++)
            if (mapping->entities[e]->fields[i].type == TYPE_REF && mapping->entities[e]->fields[i].target == entity)
                return true;
    return false;
}

void memo_make_room(Memo *memo, const Mapping *mapping, size_t rows)
{
    size_t size = rows < FEW_ROWS ? FEW_PAIRS : MOST_PAIRS;
    if (size <= memo->size)
        return;
    g_autoptr(GPtrArray) parents = g_ptr_array_new();
    for (size_t e = 0; e < mapping->n_entities; e++)
        for (size_t i = is_parent(mapping, mapping->entities[e]) ? mapping->entities[e]->n_bindings : 0; i-- > 0;)
            g_ptr_array_add(parents, &mapping->entities[e]->bindings[i]);
    memo_clear(memo);
    size_t room = size / 2 / MAX(parents->len, 1) + 1;
    *memo = (Memo){size, room, g_new0(Pair, 2 * room * parents->len), g_new0(Pair *, mapping->n_bindings), NULL};
    for (guint i = 0; i < parents->len; i++)
        memo->tables[((const Binding *)parents->pdata[i])->number] = memo->pairs + 2 * room * i;
}

void memo_clear(Memo *memo)
{
    g_free(memo->pairs);
    g_free(memo->tables);
    *memo = (Memo){0};
}

static bool covers(const Memo *memo, const Binding *binding)
{
    return memo->tables && memo->tables[binding->number];
}

static Pair *by_id(const Memo *memo, const Binding *binding, int64_t id)
{
    return memo->tables[binding->number] + (uint64_t)id % memo->room;
}

static Pair *by_key(const Memo *memo, const Binding *binding, int64_t key)
{
    return memo->tables[binding->number] + memo->room + (uint64_t)key % memo->room;
}

void memo_enter(Memo *memo, const MemoEntry *entry)
{
    if (memo->entries)
        g_array_append_vals(memo->entries, entry, 1);
    else if (covers(memo, entry->binding))
        *by_id(memo, entry->binding, entry->id) = *by_key(memo, entry->binding, entry->key) =
            (Pair){entry->id, entry->key};
}

void memo_put(Memo *memo, const Binding *binding, int64_t id, Value key)
{
    MemoEntry entry = {.binding = binding, .id = id};
    if (decimal_is_plain_integer(key, &entry.key))
        memo_enter(memo, &entry);
}

static void forget(Memo *memo, const Binding *binding, int64_t id, Value key)
{
    int64_t number = 0;
    if (decimal_is_plain_integer(key, &number))
        *by_id(memo, binding, id) = *by_key(memo, binding, number) = (Pair){0};
}

void memo_follow(Memo *memo, const Records *records)
{
    for (size_t b = 0; b < records->entity->n_bindings; b++) {
        const Binding *binding = &records->entity->bindings[b];
        /* A key may pass from one record to another. */
        for (guint i = 0; covers(memo, binding) && i < records->all->len; i++)
            if (records_at(records, i)->dirty)
                forget(memo, binding, records_at(records, i)->id, records_at(records, i)->links[b].stored_key);
        for (guint i = 0; covers(memo, binding) && i < records->all->len; i++) {
            const Record *record = records_at(records, i);
            if (record->dirty && !record->deleted_us)
                memo_put(memo, binding, record->id, record->links[b].key);
        }
    }
}

int64_t memo_id(const Memo *memo, const Binding *binding, Value key)
{
    int64_t number = 0;
    if (!covers(memo, binding) || !decimal_is_plain_integer(key, &number))
        return 0;
    const Pair *pair = by_key(memo, binding, number);
    return pair->key == number ? pair->id : 0;
}

Value memo_key(const Memo *memo, const Binding *binding, int64_t id, Arena *arena)
{
    const Pair *pair = covers(memo, binding) && id ? by_id(memo, binding, id) : NULL;
    return pair && pair->id == id ? value_of_int(arena, pair->key) : VALUE_NULL;
}
