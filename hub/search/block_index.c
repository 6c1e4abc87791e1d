#include "hub/search/block_index.h"

#include "hub/search/numbering.h"

enum { PAIRED_FIELDS = 5 }; /* A row's rarest common values, which are taken two at a time. */

static void lists_clear(Lists *lists)
{
    g_free(lists->starts);
    g_free(lists->items);
}

static void list_phrase_terms(BlockIndex *blocks, Numbering *numbering)
{
    const GPtrArray *phrases = blocks->corpus->phrases;
    GArray *items = g_array_new(false, false, sizeof(uint32_t));
    blocks->terms_of_phrase.starts = g_new0(uint32_t, phrases->len + 1);
    for (size_t i = 0; i < phrases->len; i++) {
        uint32_t terms[PHRASE_MAX_TERMS];
        size_t count = phrase_terms(phrases->pdata[i], false, terms);
        for (size_t t = 0; t < count; t++)
            numbering_prefetch(numbering, terms[t]);
        for (size_t t = 0; t < count; t++)
            terms[t] = numbering_of(numbering, terms[t]);
        g_array_append_vals(items, terms, (guint)count);
        blocks->terms_of_phrase.starts[i + 1] = items->len;
    }
    blocks->terms_of_phrase.items = (uint32_t *)(void *)g_array_free(items, false);
}

/* How many cells have each term of a phrase. */
static uint32_t *count_terms(const BlockIndex *blocks, uint32_t n_terms)
{
    const Lists *terms = &blocks->terms_of_phrase;
    uint32_t *counts = g_new0(uint32_t, n_terms + 1);
    for (size_t phrase = 0; phrase < blocks->corpus->phrases->len; phrase++)
        for (uint32_t at = terms->starts[phrase]; at < terms->starts[phrase + 1]; at++)
            counts[terms->items[at]] += corpus_usage(blocks->corpus, phrase)->n_rows;
    return counts;
}

static void insert_by_count(uint32_t *terms, size_t count, uint32_t term, const uint32_t *counts)
{
    for (; count && counts[terms[count - 1]] > counts[term]; count--)
        terms[count] = terms[count - 1];
    terms[count] = term;
}

/* For each term, a hash of the set of phrases that have it. */
static uint64_t *hash_owners(const BlockIndex *blocks, uint32_t n_terms)
{
    const Lists *terms = &blocks->terms_of_phrase;
    const GPtrArray *phrases = blocks->corpus->phrases;
    uint64_t *owners = g_new0(uint64_t, n_terms + 1);
    for (size_t i = 0; i < phrases->len; i++)
        for (uint32_t at = terms->starts[i]; at < terms->starts[i + 1]; at++)
            owners[terms->items[at]] += ((const Phrase *)phrases->pdata[i])->hash;
    return owners;
}

/* The parts of a rare word mostly lead to the very same rows. The one with the lowest number serves for all. */
static bool has_twin(uint32_t term, const uint32_t *others, size_t count, const uint64_t *owners)
{
    for (size_t i = 0; i < count; i++)
        if (others[i] < term && owners[others[i]] == owners[term])
            return true;
    return false;
}

/* Puts each phrase's rarest terms first, and drops those that are too common, are in one cell only or add nothing. */
static void sift_phrase_terms(BlockIndex *blocks, const uint32_t *counts, uint32_t n_terms)
{
    g_autofree uint64_t *owners = hash_owners(blocks, n_terms);
    Lists *terms = &blocks->terms_of_phrase;
    uint32_t from = 0, to = 0;
    for (size_t phrase = 0; phrase < blocks->corpus->phrases->len; phrase++) {
        uint32_t shared[PHRASE_MAX_TERMS];
        size_t n_shared = 0;
        for (; from < terms->starts[phrase + 1]; from++)
            if (counts[terms->items[from]] > 1 && counts[terms->items[from]] <= LARGEST_BLOCK)
                insert_by_count(shared, n_shared++, terms->items[from], counts);
        for (size_t i = 0; i < n_shared; i++)
            if (!has_twin(shared[i], shared, n_shared, owners))
                terms->items[to++] = shared[i];
        terms->starts[phrase + 1] = to;
    }
}

/* A value that is common is paired as it is. A rare one, which may be a common one mistyped, is found by itself. */
static void list_row_pairs(BlockIndex *blocks, Numbering *numbering, const uint32_t *counts)
{
    const Corpus *corpus = blocks->corpus;
    GArray *items = g_array_new(false, false, sizeof(uint32_t));
    blocks->pairs_of_row.starts = g_new0(uint32_t, corpus->n_rows + 1);
    for (size_t row = 0; row < corpus->n_rows; row++) {
        uint32_t common[SIMILAR_MAX_FIELDS];
        size_t n_common = 0;
        for (size_t field = 0; field < corpus->n_fields; field++) {
            uint32_t phrase = corpus_numbers(corpus, row)[field];
            if (phrase == CORPUS_EMPTY)
                continue;
            uint32_t term = blocks->terms_of_phrase.items[blocks->terms_of_phrase.starts[phrase]];
            if (counts[term] > LARGEST_BLOCK)
                insert_by_count(common, n_common++, term, counts);
        }
        n_common = MIN(n_common, PAIRED_FIELDS);
        uint64_t all = 0;
        for (size_t i = 0; i < n_common; i++) {
            uint64_t mixed = (common[i] + UINT64_C(1)) * HASH_SPREAD;
            all += mixed;
            for (size_t j = 0; j < i; j++) {
                uint32_t term = numbering_of(numbering, mixed ^ (common[j] + UINT64_C(1)) * HASH_SPREAD);
                g_array_append_val(items, term);
            }
        }
        if (n_common && n_common != 2) {
            uint32_t term = numbering_of(numbering, all);
            g_array_append_val(items, term);
        }
        blocks->pairs_of_row.starts[row + 1] = items->len;
    }
    blocks->pairs_of_row.items = (uint32_t *)(void *)g_array_free(items, false);
}

static void list_term_rows(BlockIndex *blocks)
{
    const Corpus *corpus = blocks->corpus;
    Lists *rows = &blocks->rows_of_term;
    const Lists *terms = &blocks->terms_of_phrase, *pairs = &blocks->pairs_of_row;
    g_autofree uint32_t *counts = count_terms(blocks, blocks->n_terms);
    for (uint32_t at = 0; at < pairs->starts[corpus->n_rows]; at++)
        counts[pairs->items[at]]++;
    /* Each start begins as its list's end, and comes down as the list is filled from the last row. */
    rows->starts = g_new0(uint32_t, blocks->n_terms + 1);
    uint32_t total = 0;
    for (uint32_t term = 0; term <= blocks->n_terms; term++)
        rows->starts[term] = total += counts[term];
    rows->items = g_new(uint32_t, total + 1);
    for (uint32_t row = (uint32_t)corpus->n_rows; row--;) {
        for (size_t field = 0; field < corpus->n_fields; field++) {
            uint32_t phrase = corpus_numbers(corpus, row)[field];
            if (phrase == CORPUS_EMPTY)
                continue;
            for (uint32_t at = terms->starts[phrase]; at < terms->starts[phrase + 1]; at++)
                rows->items[--rows->starts[terms->items[at]]] = row;
        }
        for (uint32_t at = pairs->starts[row]; at < pairs->starts[row + 1]; at++)
            rows->items[--rows->starts[pairs->items[at]]] = row;
    }
}

BlockIndex *block_index_new(const Corpus *corpus)
{
    BlockIndex *blocks = g_new0(BlockIndex, 1);
    blocks->corpus = corpus;
    g_autoptr(Numbering) numbering = numbering_new();
    list_phrase_terms(blocks, numbering);
    uint32_t n_single = numbering_count(numbering);
    g_autofree uint32_t *counts = count_terms(blocks, n_single);
    list_row_pairs(blocks, numbering, counts);
    sift_phrase_terms(blocks, counts, n_single);
    blocks->n_terms = numbering_count(numbering);
    list_term_rows(blocks);
    return blocks;
}

void block_index_free(BlockIndex *blocks)
{
    lists_clear(&blocks->terms_of_phrase);
    lists_clear(&blocks->pairs_of_row);
    lists_clear(&blocks->rows_of_term);
    g_free(blocks);
}
