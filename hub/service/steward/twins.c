/* Children that a merge of their parents makes one. */
#include "hub/model/key.h"
#include "hub/service/steward/internal.h"

typedef struct {
    const Entity *parent;
    const Move *move;
    FieldList key;
    Arena *arena;
    GHashTable *holders; /* A key after the move (Value *), to the first record that has it. */
    GArray *out;
} Pairing;

static Value key_after_move(const Pairing *pairing, const Record *record)
{
    Value *parts = arena_array(pairing->arena, Value, pairing->key.count);
    for (size_t i = 0; i < pairing->key.count; i++) {
        const Field *field = pairing->key.fields[i];
        Value value = record->cells[field->index].value;
        bool moves = field->target == pairing->parent && value_to_int(value) == pairing->move->from;
        parts[i] = moves ? value_of_int(pairing->arena, pairing->move->to) : value_copy(pairing->arena, value);
    }
    return key_join(pairing->arena, parts, pairing->key.count);
}

static bool pair_batch(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    Pairing *pairing = data;
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        Value *key = arena_array(pairing->arena, Value, 1);
        *key = key_after_move(pairing, record);
        int64_t holder = key->data ? (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(pairing->holders, key)) : 0;
        if (holder)
            g_array_append_vals(pairing->out, &(Twins){records->entity, holder, record->id}, 1);
        else if (key->data)
            g_hash_table_insert(pairing->holders, key, ID_KEY(record->id));
    }
    return true;
}

static bool pair_children(Desk *desk, Referrer referrer, int64_t parent, Pairing *pairing, GError **error)
{
    g_autoptr(GArray) ids = ids_new();
    return store_children(desk->store, referrer.entity, referrer.field, &parent, 1, false, ids, error) &&
           ledger_edit_ids(desk->ledger, referrer.entity, ids, pair_batch, pairing, error);
}

bool twins_find(Desk *desk, const Entity *entity, const Move *move, GArray *out, GError **error)
{
    g_autoptr(GArray) referrers = family_referrers(ledger_mapping(desk->ledger), entity);
    for (guint i = 0; i < referrers->len; i++) {
        Referrer referrer = g_array_index(referrers, Referrer, i);
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GHashTable) holders = g_hash_table_new(key_hash, key_equal);
        Pairing pairing = {entity, move, ledger_natural_key(desk->ledger, referrer.entity), arena, holders, out};
        if (field_list_has(pairing.key, referrer.field) &&
            (!pair_children(desk, referrer, move->to, &pairing, error) ||
             !pair_children(desk, referrer, move->from, &pairing, error)))
            return false;
    }
    return true;
}
