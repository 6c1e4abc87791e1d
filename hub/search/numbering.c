#include "hub/search/numbering.h"

typedef struct {
    uint32_t low, high;
    uint32_t ordinal; /* The number plus one; 0 in a free place. */
} Entry;

struct Numbering {
    Entry *entries;
    size_t size; /* A power of two. */
    uint32_t count;
};

Numbering *numbering_new(void)
{
    Numbering *numbering = g_new0(Numbering, 1);
    numbering->size = 1024;
    numbering->entries = g_new0(Entry, numbering->size);
    return numbering;
}

void numbering_free(Numbering *numbering)
{
    g_free(numbering->entries);
    g_free(numbering);
}

static Entry *place_of(const Numbering *numbering, uint32_t low, uint32_t high)
{
    for (size_t at = low ^ high;; at++) {
        Entry *entry = &numbering->entries[at & (numbering->size - 1)];
        if (!entry->ordinal || (entry->low == low && entry->high == high))
            return entry;
    }
}

static void grow(Numbering *numbering)
{
    g_autofree Entry *old = numbering->entries;
    size_t old_size = numbering->size;
    numbering->size *= 2;
    numbering->entries = g_new0(Entry, numbering->size);
    for (size_t i = 0; i < old_size; i++)
        if (old[i].ordinal)
            *place_of(numbering, old[i].low, old[i].high) = old[i];
}

uint32_t numbering_of(Numbering *numbering, uint64_t hash)
{
    if (numbering->count > numbering->size / 3 * 2)
        grow(numbering);
    uint32_t low = (uint32_t)hash, high = (uint32_t)(hash >> 32);
    Entry *entry = place_of(numbering, low, high);
    if (!entry->ordinal)
        *entry = (Entry){low, high, ++numbering->count};
    return entry->ordinal - 1;
}

void numbering_prefetch(const Numbering *numbering, uint64_t hash)
{
    __builtin_prefetch(&numbering->entries[(uint32_t)(hash ^ hash >> 32) & (numbering->size - 1)]);
}

uint32_t numbering_count(const Numbering *numbering)
{
    return numbering->count;
}
