/* ID unification. This part finds the rows that a change may affect: all that can be reached from a changed row
 * through the values that it has or had. Those are then grouped from scratch. */
#include "hub/derive/aside.h"
#include "hub/derive/holders.h"
#include "hub/derive/newcomers.h"
#include "hub/derive/persons.h"
#include "hub/model/pattern.h"

/* A round of the search costs about as much as so many rows do when all are read. */
enum { FEW_ROUNDS = 64, ROWS_FOR_A_ROUND = 64 };
enum { MANY_CHANGES = 1024 };

typedef struct Search Search;

/* A batch of changed rows of one source, each with its profiles from before and after. */
typedef struct {
    Search *search;
    Arena *arena; /* Holds this too. */
    size_t source, count, width;
    int64_t *ids;
    int64_t *references; /* What each record refers to; NOT_LIVE if it is deleted or incomplete. */
    Belonging *belongings;
    unsigned char *before, *now;
} Sheaf;

enum { NOT_LIVE = -1 };

struct Search {
    Graph graph;
    Spool *spool;
    Newcomers newcomers;
    GHashTable *ignored;
    GHashTable *visited; /* The values that have been spooled; NULL when all will be. */
    GPtrArray *patterns; /* One for each key, or NULL. */
    size_t source;       /* The one being followed. */
    Sheaf *sheaf;        /* The batch that is being heard of. */
    Aside sowing;        /* Until it is over, it has the graphs, the spools, `visited` and the job's tally to itself. */
};

static void search_clear(Search *search)
{
    aside_wait(&search->sowing);
    if (search->sheaf)
        arena_free(search->sheaf->arena);
    graph_clear(&search->graph);
    spool_free(search->spool);
    newcomers_clear(&search->newcomers);
    g_hash_table_unref(search->ignored);
    g_clear_pointer(&search->visited, g_hash_table_unref);
    g_ptr_array_unref(search->patterns);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

/* A row's profile is a Digest for each key, then its offers. Profiles have the shelves below 0. */
static Shelf profile_shelf(const Graph *graph, size_t source)
{
    return (Shelf){graph->job, -1 - (int64_t)source, (graph->unify->n_keys * sizeof(Digest)) + graph->offers_size,
                   false};
}

static void release_pattern(void *regex)
{
    if (regex)
        g_regex_unref(regex);
}

static void prepare_key(Search *search, size_t k)
{
    const Unify *unify = search->graph.unify;
    const UnifyKey *key = &unify->keys[k];
    g_autoptr(Arena) arena = arena_new();
    g_ptr_array_add(search->patterns, key->pattern ? pattern_compile(key->pattern) : NULL);
    for (size_t s = 0; s < unify->n_sources; s++) {
        const Field *field = unify->sources[s].keys[k];
        for (size_t i = 0; field && i < key->n_ignore; i++) {
            Value value = key->ignore[i];
            if (!value.data || (field->type < TYPE_REF && value_parse(field->type, value, NULL, arena, &value)))
                continue;
            Digest digest = digest_of(field->type, value, search->graph.job->seed + k);
            digests_add(search->ignored, &digest);
        }
    }
}

static void write_profile(const Search *search, const Record *record, unsigned char *profile)
{
    const Unify *unify = search->graph.unify;
    for (size_t k = 0; k < unify->n_keys; k++) {
        const Field *field = unify->sources[search->source].keys[k];
        Value value = field ? record->cells[field->index].value : VALUE_NULL;
        const GRegex *pattern = search->patterns->pdata[k];
        if (!value.size || value_is_blank(field->type, value) || (pattern && !pattern_finds(pattern, value)))
            continue;
        Digest digest = digest_of(field->type, value, search->graph.job->seed + k);
        if (!unify->keys[k].n_ignore || !g_hash_table_contains(search->ignored, &digest))
            ((Digest *)profile)[k] = digest;
    }
    unsigned char *offers = profile + (unify->n_keys * sizeof(Digest));
    for (size_t c = 0; c < unify->n_choices; c++) {
        GoldenChoice choice = unify->choices[c];
        if (choice.source == search->source &&
            !value_is_blank(choice.field->type, record->cells[choice.field->index].value))
            offers[c / CHAR_BIT] |= 1U << (c % CHAR_BIT);
    }
}

static void spool_value(const Search *search, const Digest *value, size_t key, int64_t member, ValueChange change)
{
    if (digest_is_none(value))
        return;
    bool is_new = !search->visited || digests_add(search->visited, value);
    if (is_new || change != VALUE_TOUCH)
        holders_note(search->spool, value, key, member, change);
}

static void fill(const Search *search, uint32_t at, const unsigned char *profile, const unsigned char *former)
{
    const Graph *graph = &search->graph;
    const Digest *now = (const Digest *)profile, *before = (const Digest *)former;
    int64_t member = graph_at(graph, at)->member;
    for (size_t k = 0, mark = at * graph->n_marks; k < graph->unify->n_keys; k++) {
        bool same = digest_compare(&now[k], &before[k]) == 0;
        spool_value(search, &now[k], k, member, same ? VALUE_TOUCH : VALUE_JOIN);
        if (!same)
            spool_value(search, &before[k], k, member, VALUE_LEAVE);
        if (graph->unify->keys[k].distinct)
            g_array_index(graph->marks, uint64_t, mark++) = digest_head(&now[k]);
    }
    if (graph->offers_size)
        memcpy(graph->offers->data + (at * graph->offers_size), now + graph->unify->n_keys, graph->offers_size);
}

static void sow_one(const Sheaf *sheaf, size_t i, int64_t *newest_age)
{
    Graph *graph = &sheaf->search->graph;
    const Job *job = graph->job;
    const unsigned char *now = sheaf->now + (i * sheaf->width), *before = sheaf->before + (i * sheaf->width);
    Belonging was = sheaf->belongings[i];
    bool live = sheaf->references[i] != NOT_LIVE, comes_or_goes = live != (was.age != 0);
    bool astray = live && sheaf->references[i] != was.person;
    if (!comes_or_goes && !astray && !job->anew && memcmp(now, before, sheaf->width) == 0 &&
        shelf_is_blank(now + sheaf->width - graph->offers_size, graph->offers_size))
        return;
    if (comes_or_goes)
        was.age = live ? ++*newest_age : 0;
    Vertex vertex = {member_of(sheaf->source, sheaf->ids[i]), was, comes_or_goes, astray, false};
    if (!(live && comes_or_goes && newcomers_take(&sheaf->search->newcomers, vertex, (const Digest *)now)))
        fill(sheaf->search, graph_seed(graph, vertex), now, before);
}

/* Makes seeds of the rows of a Sheaf whose change matters, and frees it. */
static void *sow(void *data)
{
    const Sheaf *sheaf = data;
    JobState *state = &sheaf->search->graph.job->state;
    int64_t newest_age = state->tally; /* Counted here, as the other core keeps reading what lies beside it. */
    for (size_t i = 0; i < sheaf->count; i++)
        sow_one(sheaf, i, &newest_age);
    state->tally = newest_age;
    arena_free(sheaf->arena);
    return NULL;
}

static Sheaf *sheaf_new(Search *search)
{
    size_t most = records_batch_size(search->graph.unify->sources[search->source].entity);
    size_t width = profile_shelf(&search->graph, search->source).width;
    Arena *arena = arena_new();
    Sheaf *sheaf = arena_array(arena, Sheaf, 1);
    *sheaf = (Sheaf){.search = search,
                     .arena = arena,
                     .source = search->source,
                     .width = width,
                     .ids = arena_array(arena, int64_t, most),
                     .references = arena_array(arena, int64_t, most),
                     .belongings = arena_array(arena, Belonging, most),
                     .before = arena_alloc(arena, most * width),
                     .now = arena_alloc(arena, most * width)};
    return sheaf;
}

static void see_change(const Record *record, size_t index, void *data)
{
    Search *search = data;
    if (!index)
        search->sheaf = sheaf_new(search);
    const Sheaf *sheaf = search->sheaf;
    size_t reference = search->graph.unify->sources[search->source].reference->index;
    sheaf->ids[index] = record->id;
    sheaf->references[index] = record_is_live(record) ? value_to_int(record->cells[reference].value) : NOT_LIVE;
    if (record_is_live(record))
        write_profile(search, record, sheaf->now + (index * sheaf->width));
}

static bool take_changes(const int64_t *ids, size_t count, void *data, GError **error)
{
    Search *search = data;
    Sheaf *sheaf = search->sheaf;
    sheaf->count = count;
    if (!shelf_put(profile_shelf(&search->graph, search->source), ids, count, sheaf->now, sheaf->before, error) ||
        !shelf_get(persons_shelf(search->graph.job, search->source), ids, count, sheaf->belongings, error))
        return false;
    aside_start(&search->sowing, sow, g_steal_pointer(&search->sheaf), count >= MANY_CHANGES);
    return true;
}

/* A MembersVisit, of rows that have not changed. */
static bool fill_reached(const int64_t *members, size_t count, void *data, GError **error)
{
    Search *search = data;
    Graph *graph = &search->graph;
    Shelf shelf = profile_shelf(graph, member_source(members[0]));
    g_autofree int64_t *ids = member_ids(members, count);
    g_autofree unsigned char *profiles = g_malloc(count * shelf.width);
    if (!shelf_get(shelf, ids, count, profiles, error))
        return false;
    for (size_t i = 0; i < count; i++)
        fill(search, graph_vertex(graph, members[i]), profiles + (i * shelf.width), profiles + (i * shelf.width));
    return true;
}

/* Each round goes one link further. Along a very long chain that costs more than to start anew, so it gives up. */
static bool spread(Search *search, bool *gave_up, GError **error)
{
    Graph *graph = &search->graph;
    guint n_seeds = graph->vertices->len, filled = n_seeds;
    if (!newcomers_settle(&search->newcomers, graph, error))
        return false;
    for (int64_t rounds_left = FEW_ROUNDS + (graph->job->state.tally / ROWS_FOR_A_ROUND);; rounds_left--) {
        if (!holders_apply(search->spool, graph, error))
            return false;
        if (filled == graph->vertices->len)
            return graph_visit(graph, n_seeds, persons_recall, graph, error);
        if (!rounds_left) {
            *gave_up = true;
            return true;
        }
        if (!graph_visit(graph, filled, fill_reached, search, error))
            return false;
        filled = graph->vertices->len;
    }
}

/* All but who belongs to whom. */
static bool forget_values(const Job *job, GError **error)
{
    return job_query(job, NULL, error, "DELETE FROM navette_unify WHERE owner = %" PRId64, job->owner) &&
           job_query(job, NULL, error, "DELETE FROM navette_derived_page WHERE owner = %" PRId64 " AND shelf < 0",
                     job->owner);
}

static bool try_run(Job *job, bool *gave_up, GError **error)
{
    g_auto(Search) search = {.graph = graph_make(job),
                             .spool = spool_new(),
                             .newcomers = newcomers_make(job),
                             .ignored = digests_new(),
                             .visited = job->anew ? NULL : digests_new(),
                             .patterns = g_ptr_array_new_with_free_func(release_pattern)};
    const Unify *unify = search.graph.unify;
    if (job->anew && !forget_values(job, error))
        return false;
    for (size_t k = 0; k < unify->n_keys; k++)
        prepare_key(&search, k);
    for (; search.source < unify->n_sources; search.source++)
        if (!job_follow(job, unify->sources[search.source].entity, HEAR_ROWS,
                        (Listener){see_change, take_changes, &search}, error))
            return false;
    aside_wait(&search.sowing);
    if (!spread(&search, gave_up, error))
        return false;
    if (*gave_up)
        return true;
    graph_group(&search.graph);
    return persons_settle(&search.graph, error);
}

bool unify_run(Job *job, GError **error)
{
    bool gave_up = false;
    if (!try_run(job, &gave_up, error))
        return false;
    job->anew |= gave_up;
    return !gave_up || try_run(job, &(bool){false}, error);
}
