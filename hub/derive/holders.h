/* The index of `unify`: for each value of a key, the members that hold it. */
#pragma once

#include "hub/derive/graph.h"
#include "hub/derive/spool.h"

/* The kinds of an Entry. Its key is a value, its rank that value's key, and its id a member. */
typedef enum { VALUE_TOUCH, VALUE_JOIN, VALUE_LEAVE } ValueChange;

/* A RunsTaker. Applies each value's changes, and links its holders in the graph. */
bool holders_apply(const Run *runs, size_t count, void *graph, GError **error);

/* A value that more rows share than its key allows. */
typedef struct {
    size_t key;
    int64_t rows, first_member;
} Crowd;

/* Appends the largest (Crowd). */
bool holders_crowds(const Job *job, size_t most, GArray *crowds, GError **error);
