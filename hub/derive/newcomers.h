/* A short cut for the commonest change: a new row whose values are all one person's, such as a click with a known
 * cookie. It joins that person, whose other rows are not looked at.
 *
 * Such a row has no value of a `distinct` key and none for the golden record, so it changes nothing else. Newcomers are
 * settled before the cycle's other changes, which then find them like any row. */
#pragma once

#include "hub/derive/graph.h"
#include "hub/derive/spool.h"

typedef struct {
    Graph graph;
    Spool *spool;
    int64_t room; /* For how many more. Those that turn out not to fit are looked at twice, so it is for few. */
} Newcomers;

Newcomers newcomers_make(Job *job);
void newcomers_clear(Newcomers *newcomers);

/* Takes a new row, if it may be one. `values` is its profile. */
bool newcomers_take(Newcomers *newcomers, Vertex vertex, const Digest *values);
/* Adds to `rest` the rows that have to be grouped after all. */
bool newcomers_settle(Newcomers *newcomers, Graph *rest, GError **error);
