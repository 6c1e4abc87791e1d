#include "hub/derive/persons.h"

#include "hub/base/clock.h"

typedef struct {
    Graph *graph;
    int64_t *persons; /* By leader; 0 until it has one. */
    uint32_t *next;   /* The next vertex of the same group; 0 after the last. */
    GArray *retired;  /* Retirement, in order. */
} Census;

typedef struct {
    int64_t person;
    int64_t heir; /* The leader of the group that its oldest row joined; or -1. */
} Retirement;

static void census_clear(Census *census)
{
    g_free(census->persons);
    g_free(census->next);
    g_array_unref(census->retired);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Census, census_clear)

Shelf persons_shelf(const Job *job, size_t source)
{
    const UnifySource *from = &job->derived->unify.sources[source];
    return (Shelf){job, store_field_id(job->store, from->entity, from->reference), sizeof(Belonging), true};
}

bool persons_recall(const int64_t *members, size_t count, void *data, GError **error)
{
    Graph *graph = data;
    g_autofree int64_t *ids = member_ids(members, count);
    g_autofree Belonging *belongings = g_new(Belonging, count);
    if (!shelf_get(persons_shelf(graph->job, member_source(members[0])), ids, count, belongings, error))
        return false;
    for (size_t i = 0; i < count; i++)
        graph_at(graph, graph_vertex(graph, members[i]))->was = belongings[i];
    return true;
}

static int by_person_then_age(const void *left, const void *right, void *graph)
{
    Belonging a = graph_at(graph, *(const uint32_t *)left)->was, b = graph_at(graph, *(const uint32_t *)right)->was;
    return a.person != b.person ? ids_compare(&a.person, &b.person) : ids_compare(&a.age, &b.age);
}

/* Older ids choose first. Each goes to the group of its oldest row that is in a group with none yet. */
static void inherit(Census *census)
{
    Graph *graph = census->graph;
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < graph->vertices->len; i++)
        if (graph_at(graph, i)->was.person)
            g_array_append_val(order, i);
    g_array_sort_with_data(order, by_person_then_age, graph);
    for (guint i = 0; i < order->len;) {
        Retirement former = {graph_at(graph, g_array_index(order, uint32_t, i))->was.person, -1};
        bool taken = false;
        for (; i < order->len; i++) {
            uint32_t at = g_array_index(order, uint32_t, i);
            if (graph_at(graph, at)->was.person != former.person)
                break;
            const Joint *joint = graph_joint(graph, at);
            if (taken || !joint->keyed)
                continue;
            taken = !census->persons[joint->leader];
            if (taken)
                census->persons[joint->leader] = former.person;
            else if (former.heir < 0)
                former.heir = joint->leader;
        }
        if (!taken)
            g_array_append_val(census->retired, former);
    }
}

/* For each choice, the newest row of the group that has a value; or 0. */
static void find_newest(const Census *census, uint32_t leader, int64_t *newest)
{
    const Graph *graph = census->graph;
    uint32_t at = leader;
    do {
        for (size_t c = 0; c < graph->unify->n_choices; c++)
            if (graph->offers->data[(at * graph->offers_size) + (c / CHAR_BIT)] >> (c % CHAR_BIT) & 1)
                newest[c] = MAX(newest[c], member_id(graph_at(graph, at)->member));
    } while ((at = census->next[at]));
    size_t filled = SIZE_MAX;
    for (size_t c = 0; c < graph->unify->n_choices; c++) {
        if (graph->unify->choices[c].target == filled)
            newest[c] = 0;
        else if (newest[c])
            filled = graph->unify->choices[c].target;
    }
}

/* `newest` has a row of choices for each of `persons`. */
static bool take_from_source(const Graph *graph, size_t source, const int64_t *newest, size_t count, Value *golden,
                             Arena *arena, GError **error)
{
    const Unify *unify = graph->unify;
    g_autoptr(Records) records = records_new(unify->sources[source].entity);
    g_autoptr(GArray) ids = ids_new();
    for (size_t i = 0; i < count * unify->n_choices; i++)
        ids_note(ids, unify->choices[i % unify->n_choices].source == source ? newest[i] : 0);
    if (!store_load_ids(graph->job->store, records, ids_at(ids, 0), ids->len, NULL, error))
        return false;
    for (size_t i = 0; i < count * unify->n_choices; i++) {
        GoldenChoice choice = unify->choices[i % unify->n_choices];
        const Record *record = choice.source == source ? records_find(records, newest[i]) : NULL;
        if (record)
            golden[(i / unify->n_choices * graph->job->entity->n_fields) + choice.target] =
                value_copy(arena, record->cells[choice.field->index].value);
    }
    return true;
}

static bool write_persons(Census *census, const uint32_t *leaders, size_t count, GError **error)
{
    const Graph *graph = census->graph;
    const Unify *unify = graph->unify;
    Job *job = graph->job;
    size_t width = job->entity->n_fields;
    size_t n_golden = unify->n_choices ? unify->choices[unify->n_choices - 1].target + 1 : 0;
    g_autoptr(Records) rows = records_new(job->entity);
    int64_t *ids = arena_array(rows->arena, int64_t, count);
    int64_t *newest = arena_array(rows->arena, int64_t, (count * unify->n_choices) + 1);
    Value *golden = arena_array(rows->arena, Value, (count * width) + 1);
    for (size_t i = 0; i < count; i++) {
        ids[i] = census->persons[leaders[i]];
        if (unify->n_choices)
            find_newest(census, leaders[i], newest + (i * unify->n_choices));
    }
    bool ok = store_load_ids(job->store, rows, ids, count, NULL, error);
    for (size_t source = 0; ok && source < unify->n_sources; source++)
        ok = take_from_source(graph, source, newest, count, golden, rows->arena, error);
    for (size_t i = 0; ok && i < count; i++) {
        Record *row = job_row(job, rows, ids[i], error);
        if (!row)
            return false;
        census->persons[leaders[i]] = row->id;
        for (size_t f = 0; f < n_golden; f++)
            job_set(job, rows, row, f, golden[(i * width) + f]);
    }
    return ok && ledger_save(job->ledger, rows, error);
}

static bool write_all_persons(Census *census, GError **error)
{
    const Graph *graph = census->graph;
    size_t step = records_batch_size(graph->job->entity), count = 0;
    g_autofree uint32_t *leaders = g_new(uint32_t, step);
    for (uint32_t i = 0; i < graph->vertices->len; i++) {
        if (graph_joint(graph, i)->keyed && graph_joint(graph, i)->leader == i)
            leaders[count++] = i;
        if (count == step || (count && i + 1 == graph->vertices->len)) {
            if (!write_persons(census, leaders, count, error))
                return false;
            count = 0;
        }
    }
    return true;
}

/* Leaves in the graph only the vertices that are to be written, in order, with their new persons. */
static void keep_changed(const Graph *graph, const int64_t *persons)
{
    guint kept = 0;
    bool sorted = true;
    for (guint i = 0; i < graph->vertices->len; i++) {
        if (i + LOOK_AHEAD < graph->vertices->len)
            __builtin_prefetch(&persons[graph_joint(graph, i + LOOK_AHEAD)->leader]);
        Vertex vertex = *graph_at(graph, i);
        int64_t person = graph_joint(graph, i)->keyed ? persons[graph_joint(graph, i)->leader] : 0;
        vertex.astray |= vertex.was.age && vertex.was.person != person;
        vertex.was.person = person;
        if (!vertex.astray && !vertex.comes_or_goes)
            continue;
        sorted &= !kept || graph_at(graph, kept - 1)->member < vertex.member;
        *graph_at(graph, kept++) = vertex;
    }
    g_array_set_size(graph->vertices, kept);
    if (!sorted)
        g_array_sort(graph->vertices, ids_compare);
}

/* `vertices` are in order, and of one source. */
typedef bool (*VerticesWrite)(const Graph *graph, const Vertex *vertices, size_t count, GError **error);

static bool write_belongings(const Graph *graph, const Vertex *vertices, size_t count, GError **error)
{
    g_autofree int64_t *ids = g_new(int64_t, count);
    g_autofree Belonging *belongings = g_new(Belonging, count);
    for (size_t i = 0; i < count; i++) {
        ids[i] = member_id(vertices[i].member);
        belongings[i] = vertices[i].was;
    }
    return shelf_put(persons_shelf(graph->job, member_source(vertices[0].member)), ids, count, belongings, NULL, error);
}

/* The job is not told of these changes of its own. */
static bool write_references(const Graph *graph, const Vertex *vertices, size_t count, GError **error)
{
    Job *job = graph->job;
    g_autofree int64_t *movers = g_new(int64_t, count);
    g_autofree int64_t *persons = g_new(int64_t, count);
    size_t moved = 0;
    for (size_t i = 0; i < count; i++) {
        if (vertices[i].astray) {
            movers[moved] = member_id(vertices[i].member);
            persons[moved++] = vertices[i].was.person;
        }
    }
    const UnifySource *from = &graph->unify->sources[member_source(vertices[0].member)];
    g_autofree char *name = follower_name(job->owner, HEAR_ROWS);
    return ledger_refer(job->ledger, name, &(References){from->entity, from->reference, movers, persons, moved},
                        job->now_us, error);
}

static bool write_all(const Graph *graph, VerticesWrite write, GError **error)
{
    for (size_t done = 0, count = 0; done < graph->vertices->len; done += count) {
        count = graph_batch(graph, graph_at(graph, done), graph->vertices->len - done, sizeof(Vertex));
        if (!write(graph, graph_at(graph, done), count, error))
            return false;
    }
    return true;
}

bool persons_refer(Graph *graph, const int64_t *persons, GError **error)
{
    keep_changed(graph, persons);
    if (!write_all(graph, write_belongings, error))
        return false;
    g_debug("%s: stored whom %u rows belong to in %.3f s", graph->job->entity->name, graph->vertices->len,
            (double)(g_get_monotonic_time() - graph->started_us) / US_PER_SECOND);
    return write_all(graph, write_references, error);
}

static bool retire(Records *rows, void *data, GError **error)
{
    (void)error;
    const Census *census = data;
    for (guint i = 0; i < rows->all->len; i++) {
        Record *row = records_at(rows, i);
        const Retirement *retirement =
            bsearch(&row->id, census->retired->data, census->retired->len, sizeof(Retirement), ids_compare);
        job_withdraw(census->graph->job, rows, row);
        if (retirement->heir >= 0) {
            row->successor = census->persons[retirement->heir];
            row->flags |= RECORD_ABSORBED;
        }
    }
    return true;
}

/* After a change of definition, a person may have had only rows that no longer count. */
static bool add_orphans(const Census *census, GError **error)
{
    const Job *job = census->graph->job;
    g_autoptr(GArray) known = ids_new();
    g_autoptr(GArray) live = job_live_ids(job, error);
    for (guint i = 0; live && live->len && i < census->graph->vertices->len; i++)
        ids_note(known, graph_at(census->graph, i)->was.person);
    ids_sort(known);
    for (guint i = 0; live && i < live->len; i++)
        if (!bsearch(ids_at(live, i), known->data, known->len, sizeof(int64_t), ids_compare))
            g_array_append_vals(census->retired, &(Retirement){*ids_at(live, i), -1}, 1);
    g_array_sort(census->retired, ids_compare);
    return live != NULL;
}

bool persons_settle(Graph *graph, GError **error)
{
    guint count = graph->vertices->len;
    g_auto(Census) census = {graph, g_new0(int64_t, count), g_new0(uint32_t, count),
                             g_array_new(FALSE, FALSE, sizeof(Retirement))};
    for (uint32_t i = 0; i < count && graph->unify->n_choices; i++) {
        uint32_t leader = graph_joint(graph, i)->leader;
        if (leader != i) {
            census.next[i] = census.next[leader];
            census.next[leader] = i;
        }
    }
    inherit(&census);
    if ((graph->job->anew && !add_orphans(&census, error)) || !write_all_persons(&census, error) ||
        !persons_refer(graph, census.persons, error))
        return false;
    g_autoptr(GArray) ids = ids_new();
    for (guint i = 0; i < census.retired->len; i++)
        ids_note(ids, g_array_index(census.retired, Retirement, i).person);
    return ledger_edit_ids(graph->job->ledger, graph->job->entity, ids, retire, &census, error);
}
