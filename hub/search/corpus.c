#include "hub/search/corpus.h"

#include <math.h>

#include "hub/search/model.h"
#include "hub/search/numbering.h"

static const double FEWEST_UNSEEN_OWNERS = 0.1;

Corpus *corpus_new(const Type *types, size_t n_fields)
{
    g_assert(n_fields <= SIMILAR_MAX_FIELDS);
    Corpus *corpus = g_new0(Corpus, 1);
    corpus->n_fields = n_fields;
    memcpy(corpus->types, types, n_fields * sizeof *types);
    corpus->arena = arena_new();
    corpus->cells = g_ptr_array_new();
    corpus->numbers = g_array_new(false, false, sizeof(uint32_t));
    corpus->phrases = g_ptr_array_new();
    corpus->usages = g_array_new(false, false, sizeof(Usage));
    corpus->numbering = numbering_new();
    corpus->spellings = numbering_new();
    corpus->spelled = g_array_new(false, false, sizeof(uint32_t));
    return corpus;
}

void corpus_free(Corpus *corpus)
{
    arena_free(corpus->arena);
    g_ptr_array_unref(corpus->cells);
    g_array_unref(corpus->numbers);
    g_ptr_array_unref(corpus->phrases);
    g_array_unref(corpus->usages);
    numbering_free(corpus->numbering);
    numbering_free(corpus->spellings);
    g_array_unref(corpus->spelled);
    g_free(corpus);
}

static uint32_t number_of(Corpus *corpus, size_t field, Value value, uint64_t hash)
{
    if (value_is_null(value))
        return CORPUS_EMPTY;
    uint32_t spelling = numbering_of(corpus->spellings, hash);
    if (spelling == corpus->spelled->len) {
        Phrase *phrase = phrase_new(corpus->arena, corpus->types[field], value);
        uint32_t number = phrase ? numbering_of(corpus->numbering, phrase->hash + field) : CORPUS_EMPTY;
        if (number == corpus->phrases->len) {
            g_ptr_array_add(corpus->phrases, phrase);
            g_array_append_vals(corpus->usages, &(Usage){.field = (uint32_t)field}, 1);
        }
        g_array_append_val(corpus->spelled, number);
    }
    return g_array_index(corpus->spelled, uint32_t, spelling);
}

void corpus_add(Corpus *corpus, const Value *values)
{
    uint64_t hashes[SIMILAR_MAX_FIELDS];
    for (size_t field = 0; field < corpus->n_fields; field++) {
        hashes[field] = value_hash(values[field], field);
        numbering_prefetch(corpus->spellings, hashes[field]);
    }
    uint32_t numbers[SIMILAR_MAX_FIELDS];
    for (size_t field = 0; field < corpus->n_fields; field++)
        numbers[field] = number_of(corpus, field, values[field], hashes[field]);
    for (size_t field = 0; field < corpus->n_fields; field++) {
        g_ptr_array_add(corpus->cells, numbers[field] == CORPUS_EMPTY ? NULL : corpus->phrases->pdata[numbers[field]]);
        if (numbers[field] != CORPUS_EMPTY)
            corpus_usage(corpus, numbers[field])->n_rows++;
    }
    g_array_append_vals(corpus->numbers, numbers, (guint)corpus->n_fields);
    corpus->n_rows++;
}

float word_rarity(double count, double n_rows)
{
    return (float)log2(1 + (n_rows + MODEL_UNSEEN_ROWS) / MAX(count, 1));
}

void corpus_rate_words(Corpus *corpus)
{
    g_autoptr(Numbering) words = numbering_new();
    g_autoptr(GArray) counts = g_array_new(false, true, sizeof(uint32_t));
    for (size_t i = 0; i < corpus->phrases->len; i++) {
        const Phrase *phrase = corpus->phrases->pdata[i];
        for (const Word *word = phrase->words; word < phrase->words + phrase->n_words; word++) {
            uint32_t number = numbering_of(words, word->hash);
            g_array_set_size(counts, numbering_count(words));
            g_array_index(counts, uint32_t, number) += corpus_usage(corpus, i)->n_rows;
        }
    }
    for (size_t i = 0; i < corpus->phrases->len; i++) {
        const Phrase *phrase = corpus->phrases->pdata[i];
        for (Word *word = phrase->words; word < phrase->words + phrase->n_words; word++)
            word->rarity =
                word_rarity(g_array_index(counts, uint32_t, numbering_of(words, word->hash)), (double)corpus->n_rows);
    }
}

/* For each phrase, the number of distinct things that have it. */
static float *count_owners(const Corpus *corpus, const float *copies)
{
    float *owners = g_new(float, corpus->phrases->len + 1);
    for (size_t i = 0; i < corpus->phrases->len; i++)
        owners[i] = (float)corpus_usage(corpus, i)->n_rows;
    for (size_t cell = 0; copies && cell < corpus->cells->len; cell++)
        if (copies[cell] > 0)
            owners[g_array_index(corpus->numbers, uint32_t, cell)] -= copies[cell] / (1 + copies[cell]);
    return owners;
}

void corpus_rate_phrases(Corpus *corpus, const float *copies)
{
    g_autofree float *owners = count_owners(corpus, copies);
    double total[SIMILAR_MAX_FIELDS] = {0}, once[SIMILAR_MAX_FIELDS] = {0}, twice[SIMILAR_MAX_FIELDS] = {0};
    for (size_t i = 0; i < corpus->phrases->len; i++) {
        const Usage *usage = corpus_usage(corpus, i);
        total[usage->field] += owners[i];
        if (owners[i] < 2.5F)
            (owners[i] < 1.5F ? once : twice)[usage->field] += usage->n_rows;
    }
    for (size_t i = 0; i < corpus->phrases->len; i++) {
        size_t field = corpus_usage(corpus, i)->field;
        /* Good and Turing: how many other owners to expect of a value that has shown one. */
        double unseen = CLAMP((twice[field] + 1) / (once[field] + 1), FEWEST_UNSEEN_OWNERS, 1);
        Phrase *phrase = corpus->phrases->pdata[i];
        phrase->share = (float)(MAX(owners[i] - 1, unseen) / (total[field] + MODEL_UNSEEN_ROWS));
    }
}
