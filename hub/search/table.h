/* An entity's records, as the model sees them. */
#pragma once

#include "hub/search/corpus.h"
#include "hub/store/store.h"

typedef struct {
    int64_t id, successor;
} Absorbed;

/* Who the rows of a corpus are. */
typedef struct {
    GArray *ids;      /* int64_t: each row's hub id. */
    Batch *keys;      /* Each row's key in each binding. */
    GArray *absorbed; /* Absorbed: each record that `merge` has put into another, in order. */
} Roll;

Roll *roll_new(const Entity *entity);
void roll_free(Roll *roll);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roll, roll_free)

/* One phrase, or NULL, for each `similar` field. */
void table_phrases(const Entity *entity, const Record *record, Arena *arena, Phrase **phrases);

/* The first live records, until there are `most`. `roll` may be NULL. */
Corpus *table_load(Store *store, const Entity *entity, size_t most, Roll *roll, GError **error);
