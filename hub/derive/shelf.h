/* A few bytes for each record of an entity, by hub id. They are stored in pages, which costs far less than a row each.
 * A cell is all zeros until it is written. */
#pragma once

#include "hub/derive/job.h"

typedef struct {
    const Job *job;
    int64_t number; /* Among the job's shelves. */
    size_t width;   /* Of a cell. */
    bool of_ids;    /* A cell is made of int64_t, which are stored in few bytes. */
} Shelf;

/* `ids` are distinct and in order. `cells` has one for each. */
bool shelf_get(Shelf shelf, const int64_t *ids, size_t count, void *cells, GError **error);
/* `former` (may be NULL) gets what the cells held. */
bool shelf_put(Shelf shelf, const int64_t *ids, size_t count, const void *cells, void *former, GError **error);

bool shelf_is_blank(const void *cell, size_t size);
