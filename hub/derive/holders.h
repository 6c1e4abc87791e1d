/* The index of `unify`: for each value of a key, the members that hold it. */
#pragma once

#include "hub/derive/graph.h"
#include "hub/derive/spool.h"

typedef enum { VALUE_TOUCH, VALUE_JOIN, VALUE_LEAVE } ValueChange;

static inline void holders_note(Spool *spool, const Digest *value, size_t key, int64_t member, ValueChange change)
{
    spool_add(spool, &(Entry){*value, change, 0, (int64_t)key, member}, NULL);
}

/* Applies the changes that were noted, and links the holders of each of those values in the graph. */
bool holders_apply(Spool *spool, Graph *graph, GError **error);

/* A value that more rows share than its key allows. */
typedef struct {
    size_t key;
    int64_t rows, first_member;
} Crowd;

/* Appends the largest (Crowd). */
bool holders_crowds(const Job *job, size_t most, GArray *crowds, GError **error);
