#include "hub/search/index.h"

#include "hub/search/postings.h"
#include "hub/search/table.h"
#include "hub/search/train.h"

enum { INDEX_FORMAT = 1, TRAINING_ROWS = 10000 };

#define NOTE "search"

typedef struct {
    Store *store;
    const Entity *entity;
    int64_t entity_id;
    IndexState *state;
    PostingsWriter *writer;
} Update;

/* The model and the lists of keys are stored as they lie in memory, so their layout is part of it. */
static uint64_t signature_of(const Store *store, const Entity *entity)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%d %d %zu", INDEX_FORMAT, G_BYTE_ORDER, sizeof(IndexState));
    for (size_t i = 0; i < entity->similar.count; i++) {
        const Field *field = entity->similar.fields[i];
        g_string_append_printf(text, " %" G_GINT64_FORMAT ":%s", store_field_id(store, entity, field),
                               type_name(field->type));
    }
    return value_hash(value_of(text->str), 0) | 1;
}

static size_t state_size(const Entity *entity)
{
    return offsetof(IndexState, model.fields) + entity->similar.count * sizeof(FieldModel);
}

bool index_state_read(Store *store, const Entity *entity, IndexState *state, bool *current, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value note;
    if (!store_note_get(store, store_entity_id(store, entity), NOTE, arena, &note, error))
        return false;
    state->signature = 0;
    if (note.size == state_size(entity))
        memcpy(state, note.data, note.size);
    *current = state->signature == signature_of(store, entity);
    return true;
}

static bool drop_index(Store *store, int64_t entity_id, GError **error)
{
    return postings_drop(store, entity_id, error) &&
           store_query_ids(store, "DELETE FROM navette_search_record WHERE entity {in_rows}", &entity_id, 1, NULL,
                           error) &&
           store_note_put(store, entity_id, NOTE, VALUE_NULL, error);
}

static bool start_index(Ledger *ledger, const Update *update, GError **error)
{
    memset(update->state, 0, sizeof *update->state);
    update->state->signature = signature_of(update->store, update->entity);
    return postings_make_table(update->store, error) &&
           store_script(
               update->store,
               "CREATE TABLE IF NOT EXISTS navette_search_record (entity bigint NOT NULL, hub_id bigint NOT NULL, "
               "terms {bytes} NOT NULL, PRIMARY KEY (entity, hub_id)) {compact}",
               error) &&
           drop_index(update->store, update->entity_id, error) &&
           ledger_follow_anew(ledger, update->entity, INDEX_FOLLOWER, error);
}

static int by_number(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* The record's distinct keys, in order; null if it has none. */
static Value keys_of(const Entity *entity, const Record *record, Arena *arena, GArray *scratch)
{
    if (record->deleted_us)
        return VALUE_NULL;
    Phrase *phrases[SIMILAR_MAX_FIELDS];
    table_phrases(entity, record, arena, phrases);
    g_array_set_size(scratch, (guint)(entity->similar.count * PHRASE_MAX_TERMS));
    uint32_t *keys = (uint32_t *)(void *)scratch->data;
    size_t count = 0, distinct = 0;
    for (size_t field = 0; field < entity->similar.count; field++)
        count += phrases[field] ? phrase_terms(phrases[field], false, keys + count) : 0;
    qsort(keys, count, sizeof *keys, by_number);
    for (size_t i = 0; i < count; i++) {
        uint32_t key = postings_key(keys[i]);
        if (!distinct || keys[distinct - 1] != key)
            keys[distinct++] = key;
    }
    return distinct ? value_copy(arena, (Value){(const char *)keys, distinct * sizeof *keys}) : VALUE_NULL;
}

/* Toggles the keys that are in only one of the two lists. */
static bool toggle_difference(Update *update, int64_t hub_id, Value before, Value now, GArray *scratch, GError **error)
{
    g_array_set_size(scratch, 0);
    g_array_append_vals(scratch, before.data, (guint)(before.size / sizeof(uint32_t)));
    g_array_append_vals(scratch, now.data, (guint)(now.size / sizeof(uint32_t)));
    uint32_t *keys = (uint32_t *)(void *)scratch->data;
    size_t count = scratch->len;
    if (before.size && now.size) {
        g_array_sort(scratch, by_number);
        count = 0;
        for (size_t i = 0; i < scratch->len; i++) {
            if (i + 1 < scratch->len && keys[i] == keys[i + 1])
                i++;
            else
                keys[count++] = keys[i];
        }
    }
    return postings_toggle(update->writer, hub_id, keys, count, error);
}

static void add_row(Batch *batch, Value entity_id, int64_t hub_id, Value keys)
{
    Value *row = batch_add(batch);
    row[0] = entity_id;
    row[1] = value_of_int(batch->arena, hub_id);
    if (batch->width > 2)
        row[2] = keys;
}

static const Type record_types[] = {TYPE_INTEGER, TYPE_INTEGER, TYPE_BYTES};

/* The keys that the index has for each record. They live in `found`. */
static Value *indexed_keys(const Update *update, const Records *records, Batch *found, GError **error)
{
    g_autoptr(Batch) wanted = batch_new(2);
    Value entity_id = value_of_int(wanted->arena, update->entity_id);
    for (size_t i = 0; i < records->all->len; i++)
        add_row(wanted, entity_id, records_at(records, i)->id, VALUE_NULL);
    if (!store_query_rows(update->store,
                          "SELECT r.n, t.terms FROM {rows} LEFT JOIN navette_search_record t "
                          "ON t.entity = r.c0 AND t.hub_id = r.c1",
                          record_types, wanted, found, error))
        return NULL;
    Value *keys = arena_array(found->arena, Value, records->all->len);
    for (size_t i = 0; i < found->count; i++)
        keys[value_to_int(batch_row(found, i)[0])] = batch_row(found, i)[1];
    return keys;
}

static bool take_records(Update *update, const Records *records, GError **error)
{
    g_autoptr(Batch) found = batch_new(2);
    const Value *before = indexed_keys(update, records, found, error);
    if (!before)
        return false;
    g_autoptr(Batch) removed = batch_new(2);
    g_autoptr(Batch) added = batch_new(3);
    g_autoptr(GArray) scratch = g_array_new(false, false, sizeof(uint32_t));
    Value entity_id = value_of_int(found->arena, update->entity_id);
    for (size_t i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        Value now = keys_of(update->entity, record, added->arena, scratch);
        if (value_same_bytes(before[i], now))
            continue;
        if (before[i].data)
            add_row(removed, entity_id, record->id, VALUE_NULL);
        if (now.data)
            add_row(added, entity_id, record->id, now);
        if (!toggle_difference(update, record->id, before[i], now, scratch, error))
            return false;
    }
    update->state->n_rows += (int64_t)added->count - (int64_t)removed->count;
    update->state->changes_until_training -= (int64_t)MAX(added->count, removed->count);
    return store_query_rows(update->store,
                            "DELETE FROM navette_search_record WHERE (entity, hub_id) IN (SELECT c0, c1 FROM {rows})",
                            record_types, removed, NULL, error) &&
           store_insert(update->store, "navette_search_record", "entity, hub_id, terms", record_types, added, error);
}

/* Who searches often types just a surname or an initial, which a stored duplicate seldom has. */
static void expect_short_queries(Model *model)
{
    for (FieldModel *field = model->fields; field < model->fields + model->n_fields; field++) {
        field->m[LEVEL_PART] = MAX(field->m[LEVEL_PART], field->m[LEVEL_EXACT] / 4);
        field->m[LEVEL_INITIAL] = MAX(field->m[LEVEL_INITIAL], field->m[LEVEL_EXACT] / 16);
    }
}

/* Again once half of the rows have changed, so that its cost follows the changes. */
static bool train_if_due(const Update *update, GError **error)
{
    IndexState *state = update->state;
    if (state->changes_until_training > 0)
        return true;
    g_autoptr(Corpus) corpus = table_load(update->store, update->entity, TRAINING_ROWS, NULL, error);
    if (!corpus)
        return false;
    pairs_free(train_model(corpus, &state->model));
    expect_short_queries(&state->model);
    state->changes_until_training = state->n_rows / 2 + 1;
    return true;
}

static bool follow_entity(Ledger *ledger, const Entity *entity, GError **error)
{
    Store *store = ledger_store(ledger);
    g_autofree IndexState *state = g_new(IndexState, 1);
    g_autoptr(PostingsWriter) writer = postings_writer_new(store, store_entity_id(store, entity));
    Update update = {store, entity, store_entity_id(store, entity), state, writer};
    bool current;
    if (!index_state_read(store, entity, state, &current, error) || (!current && !start_index(ledger, &update, error)))
        return false;

    bool has_news = !current;
    for (bool more = true; more; has_news |= more) {
        g_autoptr(Records) records = records_new(entity);
        if (!ledger_follow(ledger, INDEX_FOLLOWER, records, error))
            return false;
        more = records->all->len > 0;
        if (more && !take_records(&update, records, error))
            return false;
    }
    Value note = {(const char *)state, state_size(entity)};
    return !has_news ||
           (postings_flush(writer, error) && train_if_due(&update, error) &&
            store_note_put(store, update.entity_id, NOTE, note, error) && ledger_commit(ledger, false, error));
}

static bool drop_if_any(Ledger *ledger, const Entity *entity, GError **error)
{
    Store *store = ledger_store(ledger);
    return !ledger_is_followed(ledger, entity, INDEX_FOLLOWER) ||
           (drop_index(store, store_entity_id(store, entity), error) &&
            ledger_unfollow(ledger, entity, INDEX_FOLLOWER, error) && ledger_commit(ledger, false, error));
}

bool index_follow(Ledger *ledger, const bool *selected, GError **error)
{
    const Mapping *mapping = ledger_mapping(ledger);
    for (size_t i = 0; i < mapping->n_entities; i++) {
        const Entity *entity = mapping->entities[i];
        if (selected && !selected[i])
            continue;
        if (!(entity->similar.count ? follow_entity(ledger, entity, error) : drop_if_any(ledger, entity, error)))
            return false;
    }
    return true;
}
