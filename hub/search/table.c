#include "hub/search/table.h"

#include "hub/base/ids.h"
#include "hub/search/shifts.h"

enum { PAGE_RECORDS = 4096 };

Roll *roll_new(const Entity *entity)
{
    Roll *roll = g_new(Roll, 1);
    *roll = (Roll){ids_new(), batch_new(entity->n_bindings), g_array_new(false, false, sizeof(Absorbed))};
    return roll;
}

void roll_free(Roll *roll)
{
    g_array_unref(roll->ids);
    batch_free(roll->keys);
    g_array_unref(roll->absorbed);
    g_free(roll);
}

static void roll_add(Roll *roll, const Record *record)
{
    if (record->flags & RECORD_ABSORBED)
        g_array_append_vals(roll->absorbed, &(Absorbed){record->id, record->successor}, 1);
    if (record->deleted_us)
        return;
    ids_add(roll->ids, record->id);
    Value *keys = batch_add(roll->keys);
    for (size_t i = 0; i < roll->keys->width; i++)
        keys[i] = value_copy(roll->keys->arena, record->links[i].key);
}

void table_phrases(const Entity *entity, const Record *record, Arena *arena, Phrase **phrases)
{
    for (size_t i = 0; i < entity->similar.count; i++) {
        const Field *field = entity->similar.fields[i];
        phrases[i] = phrase_new(arena, field->type, record->cells[field->index].value);
    }
}

/* One thread reads the next page, while another takes in the last. */
typedef struct {
    Store *store;
    Corpus *corpus;
    Roll *roll;
    Records *last, *next;
    int64_t after;
    size_t wanted; /* Live records that are still to be read. */
    GError *error;
} Loading;

static void read_next(Loading *loading)
{
    if (!loading->wanted || !store_load_after(loading->store, loading->next, loading->after,
                                              MIN(loading->wanted, PAGE_RECORDS), &loading->error))
        return;
    for (size_t i = 0; i < loading->next->all->len; i++) {
        const Record *record = records_at(loading->next, i);
        loading->after = record->id;
        loading->wanted -= !record->deleted_us;
        if (loading->roll)
            roll_add(loading->roll, record);
    }
}

static void take_in(Corpus *corpus, const Records *records)
{
    const Entity *entity = records->entity;
    for (size_t i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        Value values[SIMILAR_MAX_FIELDS];
        for (size_t field = 0; field < entity->similar.count; field++)
            values[field] = record->cells[entity->similar.fields[field]->index].value;
        if (!record->deleted_us)
            corpus_add(corpus, values);
    }
}

static void turn_page(Shift shift, void *data)
{
    Loading *loading = data;
    if (shift.number)
        take_in(loading->corpus, loading->last);
    else
        read_next(loading);
}

Corpus *table_load(Store *store, const Entity *entity, size_t most, Roll *roll, GError **error)
{
    Type types[SIMILAR_MAX_FIELDS];
    for (size_t i = 0; i < entity->similar.count; i++)
        types[i] = entity->similar.fields[i]->type;
    g_autoptr(Corpus) corpus = corpus_new(types, entity->similar.count);
    Loading loading = {store, corpus, roll, .last = records_new(entity), .wanted = most};
    do {
        loading.next = records_new(entity);
        shifts_run(2, 1, turn_page, &loading);
        records_free(loading.last);
        loading.last = loading.next;
    } while (!loading.error && loading.last->all->len);
    records_free(loading.last);
    if (!loading.error)
        return g_steal_pointer(&corpus);
    g_propagate_error(error, loading.error);
    return NULL;
}
