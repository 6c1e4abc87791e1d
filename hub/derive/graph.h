/* The rows that `unify` has to look at again, and the values that link them. */
#pragma once

#include "hub/derive/shelf.h"

/* A member is a row of one of the sources. Members sort by source, then by hub id. */
enum { MEMBER_ID_BITS = 56 };

static inline int64_t member_of(size_t source, int64_t id)
{
    return (int64_t)source << MEMBER_ID_BITS | id;
}

static inline size_t member_source(int64_t member)
{
    return (size_t)(member >> MEMBER_ID_BITS);
}

static inline int64_t member_id(int64_t member)
{
    return member & ((INT64_C(1) << MEMBER_ID_BITS) - 1);
}

static inline int64_t *member_ids(const int64_t *members, size_t count)
{
    int64_t *ids = g_new(int64_t, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = member_id(members[i]);
    return ids;
}

/* What is kept of a row, whatever becomes of the definition. */
typedef struct {
    int64_t person; /* Or 0. */
    int64_t age;    /* The order in which rows were first seen; 0 for one that is deleted. */
} Belonging;

typedef struct {
    int64_t member;
    Belonging was;
    bool comes_or_goes; /* `was.age` has just been given, or taken. */
    bool astray;        /* Its record does not refer to `was.person`. */
    bool loosened;      /* One of its values has just become a crowd. */
} Vertex;

enum { LOOK_AHEAD = 16 }; /* How many items before its turn each is fetched from memory. */

/* What the joins need of a vertex. They reach these at random, so the smaller the better. */
typedef struct {
    uint32_t leader : 31;
    uint32_t keyed : 1; /* It has a value that may join. */
} Joint;

typedef struct {
    Job *job;
    const Unify *unify;
    int64_t started_us;
    GArray *vertices, *joints;
    guint *seeds_end;     /* For each source. The changed rows come first, in order. */
    GHashTable *index;    /* Each other member to its vertex, counted from 1. */
    GArray *links, *ends; /* The joins that wait for graph_group(). */
    size_t n_marks;       /* The number of `distinct` keys. */
    GArray *marks;        /* uint64_t, `n_marks` for each vertex: its value of each of those keys, or 0. */
    size_t offers_size;
    GByteArray *offers; /* `offers_size` bytes for each vertex: a bit for each golden choice that it has a value for. */
} Graph;

Graph graph_make(Job *job);
void graph_clear(Graph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Graph, graph_clear)

static inline Vertex *graph_at(const Graph *graph, size_t index)
{
    return &g_array_index(graph->vertices, Vertex, index);
}

static inline Joint *graph_joint(const Graph *graph, size_t index)
{
    return &g_array_index(graph->joints, Joint, index);
}

/* How many of `count` items, which are `stride` bytes apart and start with members in order, make the next batch. It
 * has only one source. */
size_t graph_batch(const Graph *graph, const void *items, size_t count, size_t stride);

/* Adds a row that has changed. These come before any other, and in order. */
uint32_t graph_seed(Graph *graph, Vertex vertex);
/* The member's vertex, which is added if it is new. */
uint32_t graph_vertex(Graph *graph, int64_t member);

/* The members of one value of a key. */
typedef struct {
    uint32_t key, count;
    bool crowded; /* They are to be grouped without it. */
} Tie;

/* `members` has those of each of `ties` in turn, in order. */
void graph_link(Graph *graph, const Tie *ties, size_t n_ties, const int64_t *members, size_t n_members);

/* Passes the members of the vertices from `first` on to `visit`, in order, a batch of one source at a time. */
typedef bool (*MembersVisit)(const int64_t *members, size_t count, void *data, GError **error);
bool graph_visit(const Graph *graph, guint first, MembersVisit visit, void *data, GError **error);

/* Leaves in each joint's `leader` the first vertex of its group. The result depends on the members and their values,
 * and not on the order in which they were added. */
void graph_group(Graph *graph);
