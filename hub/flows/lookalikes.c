#include "hub/flows/lookalikes.h"

#include "hub/base/ids.h"
#include "hub/flows/reading.h"
#include "hub/flows/references.h"

/* A value that more records share points at none of them. */
enum { MOST_SHARING = 8, MOST_FIELDS_TOLD = 3 };

struct Lookalikes {
    Flow *flow;
    GHashTable *by_hash;   /* Of a key, or of a field's value: a list of ids. */
    GHashTable *withdrawn; /* Ids of the derived records that have no values, and that no row has been paired with. */
    GArray *unpaired;      /* Value: as many keys of rows that are like no record. */
    GArray *matched, *doubts;
    Arena *arena;
};

static bool is_telling(const Flow *flow, const Field *field, Value value)
{
    return flow->binding->sources[field->index].column && field->type != TYPE_BOOLEAN && field->type != TYPE_CODE &&
           !value_is_skip(value) && !value_is_blank(field->type, value) && !port_has_default(flow->port, field);
}

Likeness flow_likeness(const Flow *flow, const Record *record, const Row *row)
{
    Likeness likeness = {.different = match_likeness(flow->binding, record, row, INT64_MAX).different};
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        const Field *field = &flow->entity->fields[i];
        Value shadow = record_shadow(record, &record->links[flow->binding->index], i);
        likeness.same += is_telling(flow, field, row->values[i]) && match_equal(field->type, shadow, row->values[i]);
    }
    return likeness;
}

bool flow_row_is_old(const Flow *flow, const Row *row)
{
    return row->stamp_us && row->stamp_us < flow->progress->position_us;
}

Lookalikes *lookalikes_new(Flow *flow)
{
    Lookalikes *self = g_new(Lookalikes, 1);
    *self = (Lookalikes){.flow = flow,
                         .by_hash = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free),
                         .withdrawn = g_hash_table_new(NULL, NULL),
                         .unpaired = g_array_new(FALSE, FALSE, sizeof(Value))};
    return self;
}

void lookalikes_free(Lookalikes *self)
{
    g_hash_table_unref(self->by_hash);
    g_hash_table_unref(self->withdrawn);
    g_array_unref(self->unpaired);
    g_free(self);
}

static uint64_t hash_field(const Flow *flow, size_t index, Value value)
{
    const Field *field = &flow->entity->fields[index];
    return is_telling(flow, field, value) ? match_hash(field->type, value, index + 1) : 0;
}

static GSList *ids_under(const Lookalikes *self, uint64_t hash)
{
    GSList *ids = g_hash_table_lookup(self->by_hash, GSIZE_TO_POINTER(hash));
    return g_slist_length(ids) > MOST_SHARING ? NULL : ids;
}

static void file_under(Lookalikes *self, uint64_t hash, int64_t id)
{
    GSList *ids = g_hash_table_lookup(self->by_hash, GSIZE_TO_POINTER(hash));
    if (!hash || g_slist_length(ids) > MOST_SHARING)
        return;
    g_hash_table_steal(self->by_hash, GSIZE_TO_POINTER(hash));
    g_hash_table_insert(self->by_hash, GSIZE_TO_POINTER(hash), g_slist_prepend(ids, ID_KEY(id)));
}

void lookalikes_add_key(Lookalikes *self, const Record *record, Value key)
{
    if (!value_is_null(key))
        file_under(self, value_hash(key, 0), record->id);
}

void lookalikes_add_record(Lookalikes *self, const Record *record)
{
    if (self->flow->entity->derived && record->deleted_us && !self->flow->progress->stray_links)
        g_hash_table_add(self->withdrawn, ID_KEY(record->id));
    for (size_t i = 0; i < self->flow->entity->n_fields; i++)
        file_under(self, hash_field(self->flow, i, record->cells[i].value), record->id);
}

/* Those that had the row's key, or that share a value with it. */
static void list_candidates(const Lookalikes *self, const Row *row, GArray *ids)
{
    size_t n_fields = self->flow->entity->n_fields;
    for (size_t i = 0; i <= n_fields; i++) {
        uint64_t hash = i < n_fields ? hash_field(self->flow, i, row->values[i]) : value_hash(row->key, 0);
        for (const GSList *id = ids_under(self, hash); id; id = id->next)
            ids_add(ids, (int64_t)GPOINTER_TO_SIZE(id->data));
    }
}

/* 0 if the row is surely not the record's. Higher for a likelier one. */
static size_t weigh(const Lookalikes *self, const Record *record, const Row *row)
{
    const Flow *flow = self->flow;
    if (!record || !value_is_null(record->links[flow->binding->index].key))
        return 0;
    Likeness likeness = flow_likeness(flow, record, row);
    bool had_key = g_slist_find(ids_under(self, value_hash(row->key, 0)), ID_KEY(record->id));
    /* The hub has read every old row of a source. It keeps no values of a withdrawn or erased record. */
    bool was_known = flow_row_is_old(flow, row) && (had_key || flow->binding->direction & DIRECTION_IMPORT);
    bool is_blank = record->deleted_us && (flow->entity->derived || record->flags & RECORD_FORGOTTEN);
    /* Of a record that has changed keys, the hub remembers only the last two; of a deleted one, the last. */
    bool has_moved = !value_is_null(record->links[flow->binding->index].former_key);
    bool may_be = had_key ? was_known || is_blank || likeness.same
                          : likeness.same > (was_known || has_moved ? 0 : likeness.different);
    return may_be ? 2 * likeness.same + had_key : 0;
}

static const char *tell_difference(const Lookalikes *self, const Record *record, const Row *row)
{
    const Entity *entity = self->flow->entity;
    Arena *arena = self->arena;
    const char *text = "";
    for (size_t i = 0, told = 0; i < entity->n_fields && told < MOST_FIELDS_TOLD; i++) {
        const Field *field = &entity->fields[i];
        Value value = row->values[i], held = record->cells[i].value;
        if (value_is_skip(value) || match_equal(field->type, value, held))
            continue;
        text = arena_printf(arena, "%s%s%s", text, told++ ? "; " : "", field->name);
        text = field->type == TYPE_REF
                   ? arena_printf(arena, "%s differs", text)
                   : arena_printf(arena, "%s is %s here and %s in the hub", text,
                                  value_quote(arena, field->type, value), value_quote(arena, field->type, held));
    }
    return *text ? text : "their values are equal";
}

static void judge(Lookalikes *self, const Records *records, const Row *row)
{
    const Flow *flow = self->flow;
    g_autoptr(GArray) ids = ids_new();
    const Record *best = NULL;
    size_t highest = 0;
    list_candidates(self, row, ids);
    for (guint i = 0; i < ids->len; i++) {
        const Record *record = records_find(records, *ids_at(ids, i));
        size_t weight = weigh(self, record, row);
        best = weight > highest ? record : best;
        highest = MAX(highest, weight);
    }
    if (!best) {
        if (self->unpaired->len < g_hash_table_size(self->withdrawn))
            g_array_append_vals(self->unpaired, (Value[]){value_copy(self->arena, row->key)}, 1);
        return;
    }
    g_hash_table_remove(self->withdrawn, ID_KEY(best->id));
    bool is_matched = matcher_joins(ledger_matcher(flow->cycle->ledger, flow->entity), flow->entity, best, row);
    Pairing pairing = {flow->entity, value_copy(self->arena, row->key), best->id, tell_difference(self, best, row)};
    GArray *list = is_matched && (!best->deleted_us || flow_row_is_old(flow, row)) ? self->matched : self->doubts;
    g_array_append_val(list, pairing);
}

static bool judge_rows(Flow *flow, Rows *rows, void *data, GError **error)
{
    Store *store = flow->cycle->store;
    g_autofree Value *keys = reading_keys(rows);
    g_autofree int64_t *holders = g_new(int64_t, rows->count);
    if (!store_ids_of_keys(store, flow->binding, keys, rows->count, holders, NULL, error))
        return false;
    size_t strays = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (!holders[i] && rows->rows[i].state == ROW_LIVE && !value_is_null(keys[i]))
            rows->rows[strays++] = rows->rows[i];
    rows->count = strays;
    if (!references_resolve(flow, rows, NULL, error))
        return false;
    g_autoptr(GArray) ids = ids_new();
    g_autoptr(Records) records = records_new(flow->entity);
    for (size_t i = 0; i < strays; i++)
        list_candidates(data, &rows->rows[i], ids);
    ids_sort(ids);
    if (ids->len && !store_load_ids(store, records, ids_at(ids, 0), ids->len, NULL, error))
        return false;
    for (size_t i = 0; i < strays; i++)
        judge(data, records, &rows->rows[i]);
    return true;
}

/* The table had only our rows. A member who left, came back and left again has lost its first key, and any of the
 * withdrawn records serves to delete such a row. */
static void pair_withdrawn(Lookalikes *self)
{
    g_autoptr(GArray) ids = ids_of_set(self->withdrawn);
    for (guint i = 0; i < MIN(ids->len, self->unpaired->len); i++) {
        Pairing pairing = {self->flow->entity, g_array_index(self->unpaired, Value, i), *ids_at(ids, i),
                           "it may be a row that was withdrawn"};
        g_array_append_val(self->doubts, pairing);
    }
}

bool lookalikes_find(Lookalikes *self, GArray *matched, GArray *doubts, Arena *arena, GError **error)
{
    self->matched = matched;
    self->doubts = doubts;
    self->arena = arena;
    if (g_hash_table_size(self->by_hash) && !reading_scan(self->flow, SINCE_EVER, NULL, judge_rows, self, error))
        return false;
    pair_withdrawn(self);
    return true;
}
