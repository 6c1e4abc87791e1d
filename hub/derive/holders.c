/* A row of navette_unify is a page of values, which costs far less than a row for each.
 *
 * 1. Values are in the order of their digests, within pages and across them. A page goes by its first.
 * 2. A crowd has a page to itself, which is read only when the crowd changes.
 * 3. A value is its digest, then its key, the number of its members, and each one's distance from the one before. */
#include "hub/derive/holders.h"

#include "hub/derive/aside.h"
#include "hub/derive/pack.h"
#include "hub/derive/side.h"

enum { PAGE_BYTES = 900, HEAD_MOST_BYTES = 64, MANY_VALUES = 1024 };
enum { AT_OWNER, AT_DIGEST, AT_CROWD, AT_HOLDERS, WIDTH };
static const Type TYPES[WIDTH] = {TYPE_INTEGER, TYPE_BYTES, TYPE_INTEGER, TYPE_BYTES};
static const SideTable TABLE = {"navette_unify", (const char *const[]){"owner", "digest", "crowd", "holders", NULL},
                                TYPES};

/* The page where a value belongs. `first` is null if there is none; `bytes` also if it is a crowd's, and unread. */
typedef struct {
    Value first, bytes;
} Page;

/* What a pass leaves for graph_link(), which takes it on the second core. */
typedef struct {
    Graph *graph;
    GString *ties, *members;
    Aside linking;
} Links;

typedef struct {
    const Graph *graph;
    Batch *found, *removed, *added;
    GString *ties, *members;
    GArray *before;   /* One value's members. */
    GString *written; /* Values that are in no page yet. */
    size_t cut;       /* Where those would be split; or 0. */
} Pass;

static void pass_clear(Pass *pass)
{
    batch_free(pass->found);
    batch_free(pass->removed);
    batch_free(pass->added);
    if (pass->ties) {
        g_string_free(pass->ties, TRUE);
        g_string_free(pass->members, TRUE);
    }
    g_array_unref(pass->before);
    g_string_free(pass->written, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

/* Takes the start of a value from `bytes`, and gives the number of its members. */
static size_t unpack_head(Value *bytes, size_t *key)
{
    *bytes =
        bytes->size > sizeof(Digest) ? (Value){bytes->data + sizeof(Digest), bytes->size - sizeof(Digest)} : VALUE_NULL;
    *key = unpack_number(bytes);
    return unpack_number(bytes);
}

/* Takes a whole value. `members` may be NULL. */
static void unpack_holders(Value *bytes, GArray *members)
{
    size_t key = 0, count = unpack_head(bytes, &key);
    for (uint64_t member = 0; count && bytes->data; count--) {
        member += unpack_number(bytes);
        if (members)
            ids_add(members, (int64_t)member);
    }
}

/* Makes a page of the first `size` bytes that are written. */
static void close_page(Pass *pass, size_t size, int64_t crowd)
{
    if (!size)
        return;
    Arena *arena = pass->added->arena;
    Value *row = batch_add(pass->added);
    row[AT_OWNER] = value_of_int(arena, pass->graph->job->owner);
    row[AT_DIGEST] = value_copy(arena, (Value){pass->written->str, sizeof(Digest)});
    row[AT_CROWD] = value_of_id(arena, crowd);
    row[AT_HOLDERS] = value_copy(arena, (Value){pass->written->str, size});
    g_string_erase(pass->written, 0, (gssize)size);
    pass->cut = 0;
}

/* Between two values. A page is split only at twice its size, so that neither half is small. */
static void split_if_full(Pass *pass)
{
    if (pass->cut && pass->written->len >= (size_t)2 * PAGE_BYTES)
        close_page(pass, pass->cut, 0);
    if (!pass->cut && pass->written->len >= PAGE_BYTES)
        pass->cut = pass->written->len;
}

static void write_value(Pass *pass, const Digest *value, Tie tie, const int64_t *members)
{
    if (tie.crowded)
        close_page(pass, pass->written->len, 0);
    split_if_full(pass);
    memcpy(pack_room(pass->written, sizeof *value), value, sizeof *value);
    pass->written->len += sizeof *value;
    pack_number(pass->written, tie.key);
    pack_number(pass->written, tie.count);
    for (uint32_t i = 0; i < tie.count; i++)
        pack_number(pass->written, (uint64_t)(members[i] - (i ? members[i - 1] : 0)));
    if (tie.crowded)
        close_page(pass, pass->written->len, tie.count);
}

/* How the first value of `bytes` compares with `digest`. A remnant that is too short to be one comes before. */
static int compare_first(Value bytes, const Digest *digest)
{
    return bytes.size < sizeof *digest ? -1 : digest_compare((const Digest *)bytes.data, digest);
}

/* Takes from `bytes` the values that come before `digest` (NULL: all), and writes them if it is asked to. */
static void pass_over(Pass *pass, Value *bytes, const Digest *digest, bool rewrites)
{
    while (bytes->data && bytes->size && (!digest || compare_first(*bytes, digest) < 0)) {
        const char *start = bytes->data;
        unpack_holders(bytes, NULL);
        if (rewrites && bytes->data) {
            split_if_full(pass);
            g_string_append_len(pass->written, start, bytes->data - start);
        }
    }
}

/* Fills `members`, in order, and gives their number. */
static uint32_t apply_changes(const GArray *before, Run run, int64_t *members)
{
    guint at = 0, count = 0;
    for (size_t i = 0; i < run.count; i++) {
        const Entry *change = run.entries[i];
        if (change->kind == VALUE_TOUCH)
            continue;
        for (; at < before->len && *ids_at(before, at) <= change->id; at++)
            if (*ids_at(before, at) != change->id)
                members[count++] = *ids_at(before, at);
        if (change->kind == VALUE_JOIN)
            members[count++] = change->id;
    }
    while (at < before->len)
        members[count++] = *ids_at(before, at++);
    return count;
}

static bool changes_members(const Run *runs, size_t count)
{
    for (const Run *run = runs; run < runs + count; run++)
        for (size_t i = 0; i < run->count; i++)
            if (run->entries[i]->kind != VALUE_TOUCH)
                return true;
    return false;
}

/* The members of a crowd are of no concern to the graph, unless it has just formed. */
static void apply_to_value(Pass *pass, Run run, bool rewrites)
{
    const Entry *value = run.entries[0];
    GString *all = pass->members, *ties = pass->ties;
    int64_t *members = (int64_t *)pack_room(all, (pass->before->len + run.count) * sizeof *members);
    int64_t most = pass->graph->unify->keys[value->rank].max_rows;
    Tie tie = {(uint32_t)value->rank, apply_changes(pass->before, run, members), false};
    tie.crowded = tie.count > most;
    if (rewrites && tie.count)
        write_value(pass, &value->key, tie, members);
    if (tie.crowded && pass->before->len > most)
        return;
    *(Tie *)pack_room(ties, sizeof tie) = tie;
    ties->len += sizeof tie;
    all->len += tie.count * sizeof *members;
}

/* Of runs that belong in one page. */
static bool apply_to_page(Pass *pass, Page page, const Run *runs, size_t count, GError **error)
{
    bool rewrites = changes_members(runs, count);
    Value bytes = page.bytes;
    for (const Run *run = runs; run < runs + count; run++) {
        const Entry *value = run->entries[0];
        pass_over(pass, &bytes, &value->key, rewrites);
        pass->before->len = 0;
        if (bytes.data && compare_first(bytes, &value->key) == 0)
            unpack_holders(&bytes, pass->before);
        apply_to_value(pass, *run, rewrites);
    }
    if (rewrites) {
        pass_over(pass, &bytes, NULL, true);
        close_page(pass, pass->written->len, 0);
    }
    if (rewrites && page.bytes.data)
        batch_append(pass->removed, (Value[]){value_of_int(pass->removed->arena, pass->graph->job->owner), page.first});
    return bytes.data || !page.bytes.data || job_damaged(pass->graph->job, error);
}

static bool find_pages(const Pass *pass, const Run *runs, size_t count, Page *pages, GError **error)
{
    const Job *job = pass->graph->job;
    g_autoptr(Batch) sought = batch_new(2);
    for (size_t i = 0; i < count && !job->anew; i++)
        batch_append(sought, (Value[]){digest_value(&runs[i].entries[0]->key),
                                       value_of(changes_members(runs + i, 1) ? "1" : "0")});
    if (!job_query_rows(job, TYPES + AT_DIGEST, sought, pass->found, error,
                        "SELECT r.n, (SELECT CASE WHEN crowd IS NULL OR (r.c1 = 1 AND digest = r.c0) THEN holders "
                        "ELSE digest END AS page FROM navette_unify WHERE owner = %" PRId64
                        " AND digest <= r.c0 ORDER BY digest DESC LIMIT 1) FROM {rows}",
                        job->owner))
        return false;
    for (size_t i = 0; i < pass->found->count; i++) {
        const Value *row = batch_row(pass->found, i);
        Value first = {row[1].data, MIN(row[1].size, sizeof(Digest))};
        pages[value_to_int(row[0])] = (Page){first, row[1].size > first.size ? row[1] : VALUE_NULL};
    }
    return true;
}

static void *link_all(void *data)
{
    const Links *links = data;
    graph_link(links->graph, (const Tie *)links->ties->str, links->ties->len / sizeof(Tie),
               (const int64_t *)links->members->str, links->members->len / sizeof(int64_t));
    g_string_free(links->ties, TRUE);
    g_string_free(links->members, TRUE);
    return NULL;
}

static bool apply_runs(const Run *runs, size_t count, void *data, GError **error)
{
    Links *links = data;
    g_auto(Pass) pass = {.graph = links->graph,
                         .found = batch_new(2),
                         .removed = batch_new(2),
                         .added = batch_new(WIDTH),
                         .ties = g_string_sized_new(count * sizeof(Tie)),
                         .members = g_string_new(NULL),
                         .before = ids_new(),
                         .written = g_string_new(NULL)};
    Page *pages = arena_array(pass.found->arena, Page, count);
    if (!find_pages(&pass, runs, count, pages, error))
        return false;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && value_same_bytes(pages[end].first, pages[first].first))
            end++;
        if (!apply_to_page(&pass, pages[first], runs + first, end - first, error))
            return false;
    }
    aside_wait(&links->linking);
    *links = (Links){links->graph, g_steal_pointer(&pass.ties), g_steal_pointer(&pass.members), {0}};
    aside_start(&links->linking, link_all, links, count >= MANY_VALUES);
    return side_replace(pass.graph->job->store, &TABLE, pass.removed, pass.added, error);
}

bool holders_apply(Spool *spool, Graph *graph, GError **error)
{
    Links links = {.graph = graph};
    bool ok = spool_drain(spool, BATCH_MAX_ROWS, apply_runs, &links, error);
    aside_wait(&links.linking);
    return ok;
}

bool holders_crowds(const Job *job, size_t most, GArray *crowds, GError **error)
{
    g_autoptr(Batch) heads = batch_new(1);
    if (!job_query(job, heads, error,
                   "SELECT substr(holders, 1, %d) FROM navette_unify WHERE owner = %" PRId64
                   " AND crowd IS NOT NULL ORDER BY crowd DESC LIMIT %zu",
                   HEAD_MOST_BYTES, job->owner, most))
        return false;
    for (Value *head = heads->values; head < heads->values + heads->count; head++) {
        Crowd crowd = {0};
        crowd.rows = (int64_t)unpack_head(head, &crowd.key);
        crowd.first_member = (int64_t)unpack_number(head);
        g_array_append_val(crowds, crowd);
    }
    return true;
}
