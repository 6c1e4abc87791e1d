/* From groups of rows to persons: their ids, their golden records, and the rows' references to them. */
#pragma once

#include "hub/derive/graph.h"

/* The shelf of Belonging for one source. */
Shelf persons_shelf(const Job *job, size_t source);
/* A MembersVisit, of a Graph. Reads each one's `was`. */
bool persons_recall(const int64_t *members, size_t count, void *graph, GError **error);

/* These follow graph_group(), and spend the graph. */

/* Gives each group its person, and each row its reference. */
bool persons_settle(Graph *graph, GError **error);
/* Only the references, to `persons`, which go by leader. */
bool persons_refer(Graph *graph, const int64_t *persons, GError **error);
