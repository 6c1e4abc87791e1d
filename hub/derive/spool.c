#include "hub/derive/spool.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "hub/base/error.h"
#include "hub/derive/aside.h"
#include "hub/derive/pack.h"

enum { PARTS = 256, MOST_HELD_BYTES = 8 << 20, FEWEST_SORTED_BYTES = 1 << 20, MOST_BUCKET_BITS = 20 };
enum { BYTES_AHEAD = 128, ENTRIES_AHEAD = 32 };

typedef struct {
    off_t offset;
    size_t size;
    unsigned part;
} Extent;

struct Spool {
    GString *parts[PARTS]; /* By the first byte of the key; NULL until one is needed. */
    size_t held_bytes;
    unsigned spills;
    FILE *file;
    GArray *extents;
    int failure; /* An errno. */
};

Spool *spool_new(void)
{
    Spool *spool = g_new0(Spool, 1);
    spool->extents = g_array_new(FALSE, FALSE, sizeof(Extent));
    return spool;
}

static void spool_empty(Spool *spool)
{
    for (size_t i = 0; i < PARTS; i++)
        if (spool->parts[i])
            g_string_free(g_steal_pointer(&spool->parts[i]), TRUE);
    if (spool->file)
        (void)fclose(g_steal_pointer(&spool->file));
    g_array_set_size(spool->extents, 0);
    spool->held_bytes = 0;
}

void spool_free(Spool *spool)
{
    if (!spool)
        return;
    spool_empty(spool);
    g_array_unref(spool->extents);
    g_free(spool);
}

static FILE *open_nameless(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "navette-XXXXXX", NULL);
    int descriptor = g_mkstemp(path);
    return descriptor < 0 || unlink(path) != 0 ? NULL : fdopen(descriptor, "w+b");
}

/* One part at a time, in turn, so that no call takes long. */
static void spill(Spool *spool)
{
    if (!spool->file && !spool->failure && !(spool->file = open_nameless()))
        spool->failure = errno;
    unsigned turn = spool->spills++ % PARTS;
    GString *part = spool->parts[turn];
    if (!part || !part->len)
        return;
    if (!spool->failure) {
        Extent extent = {ftello(spool->file), part->len, turn};
        g_array_append_val(spool->extents, extent);
        if (fwrite(part->str, part->len, 1, spool->file) != 1)
            spool->failure = errno;
    }
    spool->held_bytes -= part->len;
    g_string_truncate(part, 0);
}

static size_t padded_size(const Entry *entry)
{
    return sizeof *entry + ((entry->size + sizeof(int64_t) - 1) & ~(sizeof(int64_t) - 1));
}

void spool_add(Spool *spool, const Entry *entry, const char *data)
{
    GString **part = &spool->parts[entry->key.bytes[0]];
    if (!*part)
        *part = g_string_new(NULL);
    size_t size = padded_size(entry);
    char *room = pack_room(*part, size);
    (*part)->len += size;
    __builtin_prefetch(room + BYTES_AHEAD, true); /* The processor does not follow so many places by itself. */
    memset(room + size - sizeof(int64_t), 0, sizeof(int64_t));
    memcpy(room, entry, sizeof *entry);
    if (entry->size)
        memcpy(room + sizeof *entry, data, entry->size);
    spool->held_bytes += size;
    while (spool->held_bytes > MOST_HELD_BYTES)
        spill(spool);
}

static void load_part(Spool *spool, unsigned part, GString *out)
{
    for (guint i = 0; i < spool->extents->len && !spool->failure; i++) {
        Extent extent = g_array_index(spool->extents, Extent, i);
        size_t start = out->len;
        if (extent.part == part &&
            (fseeko(spool->file, extent.offset, SEEK_SET) != 0 ||
             fread(g_string_set_size(out, start + extent.size)->str + start, extent.size, 1, spool->file) != 1))
            spool->failure = errno ? errno : EIO;
    }
    if (spool->parts[part])
        g_string_append_len(out, spool->parts[part]->str, (gssize)spool->parts[part]->len);
}

static int compare_entries(const void *left, const void *right)
{
    const Entry *a = *(const Entry *const *)left, *b = *(const Entry *const *)right;
    int order = digest_compare(&a->key, &b->key);
    if (order)
        return order;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank) : (a->id > b->id) - (a->id < b->id);
}

static void sort_few(const Entry **entries, size_t count)
{
    size_t sorted = 1;
    while (sorted < count && compare_entries(&entries[sorted - 1], &entries[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        qsort(entries, count, sizeof *entries, compare_entries);
}

/* The entry at `*offset`, which then moves past it; NULL at the end. */
static const Entry *next_entry(const GString *bytes, size_t *offset)
{
    if (*offset == bytes->len)
        return NULL;
    const Entry *entry = (const Entry *)(bytes->str + *offset);
    *offset += padded_size(entry);
    return entry;
}

/* Keys are spread evenly, so a counting sort on their first bits leaves few in each bucket. The parts run from `first`
 * to before `end`. */
static const Entry **sort(const GString *bytes, unsigned first, unsigned end, size_t *count)
{
    unsigned bits = MIN(g_bit_storage(bytes->len / sizeof(Entry) / MAX(end - first, 1)), MOST_BUCKET_BITS);
    unsigned shift = 64 - 8 - bits;
    size_t base = (size_t)first << bits, n_buckets = (size_t)(end - first) << bits;
    const Entry *entry = NULL;
    g_autofree size_t *next = g_new0(size_t, n_buckets + 1);
    for (size_t offset = 0; (entry = next_entry(bytes, &offset));)
        next[(digest_head(&entry->key) >> shift) - base + 1]++;
    for (size_t i = 0; i < n_buckets; i++)
        next[i + 1] += next[i];
    *count = next[n_buckets];
    const Entry **entries = g_new(const Entry *, *count);
    for (size_t offset = 0; (entry = next_entry(bytes, &offset));)
        entries[next[(digest_head(&entry->key) >> shift) - base]++] = entry;
    for (size_t i = 0, start = 0; i < n_buckets; start = next[i++])
        sort_few(entries + start, next[i] - start);
    return entries;
}

static bool pass_on(const Entry *const *entries, size_t count, size_t most, RunsTaker take, void *data, GError **error)
{
    g_autofree Run *runs = g_new(Run, MIN(most, count));
    for (size_t at = 0; at < count;) {
        size_t n_runs = 0;
        for (; at < count && n_runs < most; n_runs++) {
            size_t start = at;
            do
                __builtin_prefetch(entries[MIN(at + ENTRIES_AHEAD, count - 1)]); /* The other core has them. */
            while (++at < count && digest_compare(&entries[at]->key, &entries[start]->key) == 0);
            runs[n_runs] = (Run){entries + start, at - start};
        }
        if (!take(runs, n_runs, data, error))
            return false;
    }
    return true;
}

/* Some parts, in memory and in order. */
typedef struct {
    Spool *spool;
    unsigned end; /* The part after them. */
    GString *bytes;
    const Entry **entries;
    size_t count;
} Stretch;

static void stretch_clear(Stretch *stretch)
{
    g_string_free(stretch->bytes, TRUE);
    g_free((void *)stretch->entries);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stretch, stretch_clear)

/* Moves a Stretch on to the parts from its `end`. */
static void *advance(void *data)
{
    Stretch *stretch = data;
    unsigned first = stretch->end;
    g_string_truncate(stretch->bytes, 0);
    g_free((void *)stretch->entries);
    while (stretch->end < PARTS && stretch->bytes->len < FEWEST_SORTED_BYTES)
        load_part(stretch->spool, stretch->end++, stretch->bytes);
    stretch->count = 0;
    bool any = stretch->bytes->len && !stretch->spool->failure;
    stretch->entries = any ? sort(stretch->bytes, first, stretch->end, &stretch->count) : NULL;
    return NULL;
}

static bool check_file(const Spool *spool, GError **error)
{
    if (!spool->failure)
        return true;
    error_set(error, ERROR_HUB, "could not use a temporary file in \"%s\": %s", g_get_tmp_dir(),
              g_strerror(spool->failure));
    return error_hint(error, "Make room there, or set TMPDIR to another folder.");
}

/* While one stretch is passed on, the next is sorted. */
bool spool_drain(Spool *spool, size_t most, RunsTaker take, void *data, GError **error)
{
    g_auto(Stretch) one = {.spool = spool, .bytes = g_string_new(NULL)};
    g_auto(Stretch) other = {.spool = spool, .bytes = g_string_new(NULL)};
    g_auto(Aside) sorting = {0};
    advance(&one);
    for (Stretch *now = &one; now;) {
        Stretch *next = now->end == PARTS ? NULL : now == &one ? &other : &one;
        if (!check_file(spool, error))
            return false;
        if (next) {
            next->end = now->end;
            aside_start(&sorting, advance, next, true);
        }
        if (!pass_on(now->entries, now->count, most, take, data, error))
            return false;
        aside_wait(&sorting);
        now = next;
    }
    spool_empty(spool);
    return true;
}
