#include "hub/derive/newcomers.h"

#include "hub/derive/holders.h"
#include "hub/derive/persons.h"

enum { FEW_ROWS = 64, KNOWN_ROWS_FOR_EACH = 16, MIXED = -1 };

Newcomers newcomers_make(Job *job)
{
    return (Newcomers){graph_make(job), spool_new(),
                       job->anew ? 0 : FEW_ROWS + (job->state.tally / KNOWN_ROWS_FOR_EACH)};
}

void newcomers_clear(Newcomers *newcomers)
{
    graph_clear(&newcomers->graph);
    spool_free(newcomers->spool);
}

bool newcomers_take(Newcomers *newcomers, Vertex vertex, const Digest *values)
{
    const Unify *unify = newcomers->graph.unify;
    if (!newcomers->room || !shelf_is_blank(values + unify->n_keys, newcomers->graph.offers_size))
        return false;
    for (size_t k = 0; k < unify->n_keys; k++)
        if (unify->keys[k].distinct && !digest_is_none(&values[k]))
            return false;
    newcomers->room--;
    graph_seed(&newcomers->graph, vertex);
    for (size_t k = 0; k < unify->n_keys; k++)
        if (!digest_is_none(&values[k]))
            holders_note(newcomers->spool, &values[k], k, vertex.member, VALUE_JOIN);
    return true;
}

/* By leader: the one person that all the known rows of its group belong to; else 0. */
static int64_t *find_hosts(const Graph *graph, guint n_new)
{
    int64_t *hosts = g_new0(int64_t, graph->vertices->len);
    for (guint i = 0; i < graph->vertices->len; i++) {
        int64_t *host = &hosts[graph_joint(graph, i)->leader], person = graph_at(graph, i)->was.person;
        if (graph_at(graph, i)->loosened)
            *host = MIXED;
        else if (i >= n_new)
            *host = !*host || *host == person ? person : MIXED;
    }
    for (guint i = 0; i < graph->vertices->len; i++)
        hosts[i] = MAX(hosts[i], 0);
    return hosts;
}

bool newcomers_settle(Newcomers *newcomers, Graph *rest, GError **error)
{
    Graph *graph = &newcomers->graph;
    guint n_new = graph->vertices->len;
    if (!n_new)
        return true;
    if (!holders_apply(newcomers->spool, graph, error) || !graph_visit(graph, n_new, persons_recall, graph, error))
        return false;
    graph_group(graph);
    g_autofree int64_t *hosts = find_hosts(graph, n_new);
    for (guint i = 0; i < graph->vertices->len; i++)
        if (graph_at(graph, i)->loosened || (i < n_new && !hosts[graph_joint(graph, i)->leader]))
            graph_vertex(rest, graph_at(graph, i)->member);
    g_array_set_size(graph->vertices, n_new);
    return persons_refer(graph, hosts, error);
}
