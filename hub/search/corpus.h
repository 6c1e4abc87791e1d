/* A table's `similar` fields in memory, with each field's distinct values held once. */
#pragma once

#include "hub/search/compare.h"

#define CORPUS_EMPTY UINT32_MAX

typedef struct {
    uint32_t field, n_rows;
} Usage;

typedef struct {
    size_t n_fields, n_rows;
    Type types[SIMILAR_MAX_FIELDS];
    Arena *arena;
    GPtrArray *cells;   /* Phrase *, or NULL: row after row. */
    GArray *numbers;    /* uint32_t, as `cells`: the phrase's place in `phrases`, or CORPUS_EMPTY. */
    GPtrArray *phrases; /* Phrase *: the distinct values of each field. */
    GArray *usages;     /* Usage, as `phrases`. */
    struct Numbering *numbering, *spellings; /* Of the phrases, and of the values as they were given. */
    GArray *spelled;                         /* uint32_t: the phrase of each spelling. */
} Corpus;

Corpus *corpus_new(const Type *types, size_t n_fields);
void corpus_free(Corpus *corpus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Corpus, corpus_free)

void corpus_add(Corpus *corpus, const Value *values);

/* Sets each word's rarity. Call it once all the rows are in. */
void corpus_rate_words(Corpus *corpus);
/* Sets each phrase's share. `copies` (NULL for none) says, for each cell, how many other rows that have the same value
 * are thought to be duplicates of its row: they are no sign that the value is common. */
void corpus_rate_phrases(Corpus *corpus, const float *copies);

static inline Phrase *const *corpus_row(const Corpus *corpus, size_t row)
{
    return (Phrase *const *)corpus->cells->pdata + row * corpus->n_fields;
}

/* A row's phrases lie all over memory. Asking early for those of several rows lets the waits overlap. */
static inline void corpus_prefetch(const Corpus *corpus, size_t row)
{
    for (size_t field = 0; field < corpus->n_fields; field++) {
        const Phrase *phrase = corpus_row(corpus, row)[field];
        if (phrase) {
            __builtin_prefetch(phrase);
            __builtin_prefetch(phrase + 1);
        }
    }
}

static inline const uint32_t *corpus_numbers(const Corpus *corpus, size_t row)
{
    return &g_array_index(corpus->numbers, uint32_t, row * corpus->n_fields);
}

static inline Usage *corpus_usage(const Corpus *corpus, size_t phrase)
{
    return &g_array_index(corpus->usages, Usage, phrase);
}

/* In bits, for a word that `count` of `n_rows` rows have. */
float word_rarity(double count, double n_rows);
