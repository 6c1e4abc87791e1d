/* For each term that is rare enough to tell rows apart, the rows that have it. */
#pragma once

#include "hub/search/corpus.h"

enum { LARGEST_BLOCK = 100 }; /* A term that more rows have is used only along with a second field. */

/* Lists of numbers, end to end. */
typedef struct {
    uint32_t *starts; /* One more than there are lists. */
    uint32_t *items;
} Lists;

static inline uint32_t list_size(const Lists *lists, uint32_t list)
{
    return lists->starts[list + 1] - lists->starts[list];
}

typedef struct {
    const Corpus *corpus;
    Lists terms_of_phrase; /* The whole value's term first, until they are sifted. */
    Lists pairs_of_row;    /* Terms that stand for two values. */
    Lists rows_of_term;    /* In order. */
    uint32_t n_terms;
} BlockIndex;

BlockIndex *block_index_new(const Corpus *corpus);
void block_index_free(BlockIndex *blocks);
