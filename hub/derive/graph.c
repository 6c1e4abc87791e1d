#include "hub/derive/graph.h"

#include <stdlib.h>

/* One shared value. */
typedef struct {
    int64_t first_member;
    uint32_t key, start, count; /* Its vertices are in `ends`. */
} Shared;

Graph graph_make(Job *job)
{
    const Unify *unify = &job->derived->unify;
    Graph graph = {.job = job,
                   .unify = unify,
                   .started_us = g_get_monotonic_time(),
                   .vertices = g_array_new(FALSE, FALSE, sizeof(Vertex)),
                   .joints = g_array_new(FALSE, FALSE, sizeof(Joint)),
                   .seeds_end = g_new0(guint, unify->n_sources),
                   .index = g_hash_table_new(NULL, NULL),
                   .links = g_array_new(FALSE, FALSE, sizeof(Shared)),
                   .ends = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                   .marks = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
                   .offers_size = (unify->n_choices + CHAR_BIT - 1) / CHAR_BIT,
                   .offers = g_byte_array_new()};
    for (size_t k = 0; k < unify->n_keys; k++)
        graph.n_marks += unify->keys[k].distinct;
    return graph;
}

void graph_clear(Graph *graph)
{
    g_clear_pointer(&graph->index, g_hash_table_unref);
    g_clear_pointer(&graph->links, g_array_unref);
    g_clear_pointer(&graph->ends, g_array_unref);
    g_free(graph->seeds_end);
    g_array_unref(graph->vertices);
    g_array_unref(graph->joints);
    g_array_unref(graph->marks);
    g_byte_array_unref(graph->offers);
}

size_t graph_batch(const Graph *graph, const void *items, size_t count, size_t stride)
{
    size_t source = member_source(*(const int64_t *)items), taken = 1;
    count = MIN(count, records_batch_size(graph->unify->sources[source].entity));
    while (taken < count && member_source(*(const int64_t *)((const char *)items + (taken * stride))) == source)
        taken++;
    return taken;
}

bool graph_visit(const Graph *graph, guint first, MembersVisit visit, void *data, GError **error)
{
    g_autoptr(GArray) members = ids_new();
    for (guint i = first; i < graph->vertices->len; i++)
        ids_add(members, graph_at(graph, i)->member);
    ids_sort(members);
    for (size_t done = 0, count = 0; done < members->len; done += count) {
        count = graph_batch(graph, ids_at(members, done), members->len - done, sizeof(int64_t));
        if (!visit(ids_at(members, done), count, data, error))
            return false;
    }
    return true;
}

/* GLib hashes the low 32 bits, so the source is moved there. */
static void *index_key(int64_t member)
{
    return GSIZE_TO_POINTER((size_t)member_id(member) << (63 - MEMBER_ID_BITS) | member_source(member));
}

static uint32_t add_vertex(const Graph *graph, Vertex vertex)
{
    uint32_t at = graph->vertices->len;
    g_array_append_val(graph->vertices, vertex);
    g_array_append_vals(graph->joints, &(Joint){.leader = at}, 1);
    if (graph->n_marks)
        g_array_set_size(graph->marks, (at + 1) * graph->n_marks);
    if (graph->offers_size)
        g_byte_array_set_size(graph->offers, (at + 1) * graph->offers_size);
    return at;
}

uint32_t graph_seed(Graph *graph, Vertex vertex)
{
    uint32_t at = add_vertex(graph, vertex);
    for (size_t source = member_source(vertex.member); source < graph->unify->n_sources; source++)
        graph->seeds_end[source] = at + 1;
    return at;
}

/* When a whole table is read, its ids have no gaps, and tell their places. */
static const Vertex *find_seed(const Graph *graph, int64_t member)
{
    size_t source = member_source(member), first = source ? graph->seeds_end[source - 1] : 0;
    size_t count = graph->seeds_end[source] - first;
    if (!count)
        return NULL;
    const Vertex *seeds = graph_at(graph, first);
    size_t guess = (size_t)(member - seeds->member);
    bool has_gaps = seeds[count - 1].member - seeds->member != (int64_t)count - 1;
    if (guess < count && (!has_gaps || seeds[guess].member == member))
        return &seeds[guess];
    return bsearch(&member, seeds, count, sizeof *seeds, ids_compare);
}

uint32_t graph_vertex(Graph *graph, int64_t member)
{
    const Vertex *seed = find_seed(graph, member);
    if (seed)
        return (uint32_t)(seed - graph_at(graph, 0));
    uint32_t place = GPOINTER_TO_UINT(g_hash_table_lookup(graph->index, index_key(member)));
    if (!place) {
        place = add_vertex(graph, (Vertex){.member = member}) + 1;
        g_hash_table_insert(graph->index, index_key(member), GUINT_TO_POINTER(place));
    }
    return place - 1;
}

static uint32_t leader_of(const Graph *graph, uint32_t at)
{
    Joint *joints = graph_joint(graph, 0);
    while (joints[at].leader != at)
        at = joints[at].leader = joints[joints[at].leader].leader;
    return at;
}

/* False, and nothing happens, if the two groups have different values of a `distinct` key. */
static bool join(const Graph *graph, uint32_t a, uint32_t b)
{
    a = leader_of(graph, a);
    b = leader_of(graph, b);
    uint32_t first = MIN(a, b), second = MAX(a, b);
    for (size_t i = 0; i < graph->n_marks; i++) {
        uint64_t ours = g_array_index(graph->marks, uint64_t, (first * graph->n_marks) + i);
        uint64_t theirs = g_array_index(graph->marks, uint64_t, (second * graph->n_marks) + i);
        if (ours && theirs && ours != theirs)
            return false;
    }
    for (size_t i = 0; i < graph->n_marks; i++)
        g_array_index(graph->marks, uint64_t, (first * graph->n_marks) + i) |=
            g_array_index(graph->marks, uint64_t, (second * graph->n_marks) + i);
    graph_joint(graph, second)->leader = first;
    return true;
}

/* The joints are far apart in memory, so each is asked for some time before it is needed; and then its leader.
 * `vertices` can be read that far past the tie's own. */
static void link_one(const Graph *graph, Tie tie, const uint32_t *vertices)
{
    bool waits = graph->n_marks && tie.count > 1; /* Only `distinct` makes the order of the joins matter. */
    if (waits) {
        Shared shared = {graph_at(graph, vertices[0])->member, tie.key, graph->ends->len, tie.count};
        g_array_append_val(graph->links, shared);
        g_array_append_vals(graph->ends, vertices, tie.count);
    }
    Joint *joints = graph_joint(graph, 0);
    for (uint32_t i = 0; i < tie.count; i++) {
        __builtin_prefetch(&joints[vertices[i + (2 * LOOK_AHEAD)]]);
        __builtin_prefetch(&joints[joints[vertices[i + LOOK_AHEAD]].leader]);
        joints[vertices[i]] = (Joint){joints[vertices[i]].leader, true};
        if (i && !waits)
            join(graph, vertices[0], vertices[i]);
    }
}

void graph_link(Graph *graph, const Tie *ties, size_t n_ties, const int64_t *members, size_t n_members)
{
    g_autofree uint32_t *vertices = g_new0(uint32_t, n_members + ((size_t)2 * LOOK_AHEAD));
    for (size_t i = 0; i < n_members; i++)
        vertices[i] = graph_vertex(graph, members[i]);
    for (size_t i = 0, first = 0; i < n_ties; first += ties[i++].count) {
        if (!ties[i].crowded)
            link_one(graph, ties[i], vertices + first);
        for (uint32_t n = 0; ties[i].crowded && n < ties[i].count; n++)
            graph_at(graph, vertices[first + n])->loosened = true;
    }
}

static int strongest_first(const void *left, const void *right)
{
    const Shared *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : ids_compare(a, b);
}

/* Each joins the first of those before it that it can. The vertices that joined none gather at the start. */
static void join_all(const Graph *graph, uint32_t *ends, uint32_t count)
{
    for (uint32_t i = 1, apart = 1; i < count; i++) {
        uint32_t other = 0;
        while (other < apart && !join(graph, ends[other], ends[i]))
            other++;
        if (other == apart)
            ends[apart++] = ends[i];
    }
}

void graph_group(Graph *graph)
{
    g_clear_pointer(&graph->index, g_hash_table_unref);
    g_array_sort(graph->links, strongest_first);
    for (guint i = 0; i < graph->links->len; i++) {
        Shared shared = g_array_index(graph->links, Shared, i);
        join_all(graph, &g_array_index(graph->ends, uint32_t, shared.start), shared.count);
    }
    g_clear_pointer(&graph->links, g_array_unref);
    g_clear_pointer(&graph->ends, g_array_unref);
    for (uint32_t i = 0; i < graph->vertices->len; i++) /* A leader comes before those that it leads. */
        graph_joint(graph, i)->leader = graph_joint(graph, graph_joint(graph, i)->leader)->leader;
}
