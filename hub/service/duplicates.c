/* The list is written as text. To build it as a json-c tree takes half as long as to find the pairs. */
#include "hub/service/duplicates.h"

#include "hub/base/error.h"
#include "hub/base/ids.h"
#include "hub/search/table.h"
#include "hub/search/train.h"
#include "hub/service/dismissals.h"
#include "hub/service/search.h"

enum { PAIRS_AT_ONCE = 256 };

typedef struct {
    Store *store;
    const Entity *entity;
    DuplicatesOptions options;
    const Roll *roll;
    const Model *model;
    const Pairs *pairs;
    Records *records; /* With `with_fields`: those of the pairs in hand. */
    GString *out;
} Listing;

static int64_t id_of(const Listing *listing, uint32_t row)
{
    return *ids_at(listing->roll->ids, row);
}

static int by_weight(const void *a, const void *b)
{
    const Pair *first = *(const Pair *const *)a, *second = *(const Pair *const *)b;
    return (first->weight < second->weight) - (first->weight > second->weight);
}

static GPtrArray *choose_pairs(const Listing *listing, GArray *dismissals)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (size_t i = 0; i < pairs_count(listing->pairs); i++) {
        Pair *pair = pairs_at(listing->pairs, i);
        if (weight_to_probability(pair->weight) >= listing->options.min_score &&
            !dismissals_hold(dismissals, id_of(listing, pair->a), id_of(listing, pair->b)))
            g_ptr_array_add(chosen, pair);
    }
    g_ptr_array_sort(chosen, by_weight);
    if (listing->options.limit && listing->options.limit < chosen->len)
        g_ptr_array_set_size(chosen, (int)listing->options.limit);
    return chosen;
}

static void write_side(const Listing *listing, const char *name, uint32_t row)
{
    GString *out = listing->out;
    json_text_open(out, name);
    json_text_number(out, "hub_id", (double)id_of(listing, row), 0);
    json_text_open(out, "keys");
    const Value *keys = batch_row(listing->roll->keys, row);
    for (size_t i = 0; i < listing->entity->n_bindings; i++)
        if (!value_is_null(keys[i]))
            json_text_value(out, listing->entity->bindings[i].system->name, TYPE_TEXT, keys[i]);
    json_text_close(out);
    if (listing->records) {
        const Record *record = records_find(listing->records, id_of(listing, row));
        const Field *fields = listing->entity->fields;
        json_text_open(out, "fields");
        for (size_t i = 0; i < listing->entity->n_fields; i++)
            json_text_value(out, fields[i].name, fields[i].type, record->cells[i].value);
        json_text_close(out);
    }
    json_text_close(out);
}

static void write_pair(const Listing *listing, const Pair *pair)
{
    GString *out = listing->out;
    const Field *const *fields = listing->entity->similar.fields;
    double weights[SIMILAR_MAX_FIELDS];
    pair_weigh(listing->pairs, pair, listing->model, weights);
    json_text_open(out, NULL);
    write_side(listing, "a", pair->a);
    write_side(listing, "b", pair->b);
    json_text_number(out, "score", weight_to_probability(pair->weight), 6);
    json_text_open(out, "why");
    for (size_t i = 0; i < listing->model->n_fields; i++)
        json_text_number(out, fields[i]->name, weights[i], 2);
    json_text_close(out);
    if (listing->options.with_fields) {
        json_text_open(out, "levels");
        for (size_t i = 0; i < listing->model->n_fields; i++)
            json_text_value(out, fields[i]->name, TYPE_TEXT, value_of(level_name(pair->agreements[i].level)));
        json_text_close(out);
    }
    if (pair->bridged)
        json_text_true(out, "bridged");
    json_text_close(out);
}

/* A cycle may have run since the rows were read. */
static bool is_live(const Listing *listing, uint32_t row)
{
    const Record *record = records_find(listing->records, id_of(listing, row));
    return record && !record->deleted_us;
}

static bool write_pairs(Listing listing, Pair *const *pairs, size_t count, GError **error)
{
    g_autoptr(Records) records = listing.options.with_fields ? records_new(listing.entity) : NULL;
    int64_t ids[2 * PAIRS_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        ids[2 * i] = id_of(&listing, pairs[i]->a);
        ids[2 * i + 1] = id_of(&listing, pairs[i]->b);
        corpus_prefetch(listing.pairs->corpus, pairs[i]->a);
        corpus_prefetch(listing.pairs->corpus, pairs[i]->b);
    }
    if (records && !store_load_ids(listing.store, records, ids, 2 * count, NULL, error))
        return false;
    listing.records = records;
    for (size_t i = 0; i < count; i++)
        if (!records || (is_live(&listing, pairs[i]->a) && is_live(&listing, pairs[i]->b)))
            write_pair(&listing, pairs[i]);
    return true;
}

static bool check_options(DuplicatesOptions options, GError **error)
{
    if (!(options.min_score >= 0 && options.min_score <= 1))
        return error_set(error, ERROR_USAGE, "a score is a probability, from 0 to 1");
    return options.limit >= 0 || error_set(error, ERROR_USAGE, "the limit cannot be negative");
}

char *duplicates_find(Store *store, const Entity *entity, DuplicatesOptions options, GError **error)
{
    if (!search_needs_similar(entity, error) || !check_options(options, error))
        return NULL;
    g_autoptr(Roll) roll = roll_new(entity);
    g_autoptr(Corpus) corpus = table_load(store, entity, SIZE_MAX, roll, error);
    g_autoptr(GArray) dismissals = corpus ? dismissals_load(store, entity, roll->absorbed, error) : NULL;
    if (!dismissals)
        return NULL;
    store_rollback(store); /* Training takes a while, and an open snapshot makes the hub's log grow. */
    g_autofree Model *model = g_new(Model, 1);
    g_autoptr(Pairs) pairs = train_model(corpus, model);

    g_autoptr(GString) out = g_string_new("[");
    Listing listing = {store, entity, options, roll, model, pairs, .out = out};
    g_autoptr(GPtrArray) chosen = choose_pairs(&listing, dismissals);
    for (size_t at = 0; at < chosen->len; at += PAIRS_AT_ONCE)
        if (!write_pairs(listing, (Pair **)chosen->pdata + at, MIN(chosen->len - at, PAIRS_AT_ONCE), error))
            return NULL;
    return g_string_free(g_string_append_c(g_steal_pointer(&out), ']'), FALSE);
}
