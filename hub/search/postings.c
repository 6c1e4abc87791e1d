#include "hub/search/postings.h"

enum {
    TAG_BITS = 32 - SPAN_BITS,
    BUCKET_BITS = 16,
    BUCKETS = 1 << BUCKET_BITS,
    SPAN_NUMBER_BITS = 26,
    MOST_PENDING = 1 << 22,
    BUCKETS_AT_ONCE = 2048,
};

/* The rows of the bucket whose first place is r.c0; or one of nulls. */
#define OF_BUCKET "FROM {rows} LEFT JOIN navette_search_term t ON t.place >= r.c0 AND t.place < r.c0 + 67108864"
G_STATIC_ASSERT(1 << SPAN_NUMBER_BITS == 67108864);

typedef struct {
    uint32_t bucket, posting;
} Toggle;

struct PostingsWriter {
    Store *store;
    int64_t entity_id;
    int64_t span; /* Of all that is pending. */
    GArray *pending;
};

static int64_t place_of(int64_t entity_id, uint32_t bucket, int64_t span)
{
    return ((entity_id << BUCKET_BITS) + bucket) << SPAN_NUMBER_BITS | span;
}

uint32_t postings_key(uint32_t term)
{
    return term >> (32 - BUCKET_BITS - TAG_BITS);
}

bool postings_make_table(Store *store, GError **error)
{
    /* On SQLite only "integer" makes the key the row's own, which long values need to be quick. */
    g_autofree char *sql = g_strdup_printf(
        "CREATE TABLE IF NOT EXISTS navette_search_term (place %s PRIMARY KEY, postings {bytes} NOT NULL)",
        store_engine(store) == ENGINE_SQLITE ? "integer" : "bigint");
    return store_script(store, sql, error);
}

bool postings_drop(Store *store, int64_t entity_id, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value range[] = {value_of_int(arena, place_of(entity_id, 0, 0)),
                     value_of_int(arena, place_of(entity_id + 1, 0, 0))};
    return store_query(store, "DELETE FROM navette_search_term WHERE place >= ? AND place < ?", range,
                       (Type[]){TYPE_INTEGER, TYPE_INTEGER}, 2, NULL, error);
}

typedef struct {
    const uint8_t *at, *end;
    uint32_t posting;
} Reader;

static Reader reader_of(Value postings)
{
    const uint8_t *bytes = (const uint8_t *)(postings.data ? postings.data : "");
    return (Reader){bytes, bytes + postings.size, 0};
}

static inline bool reader_next(Reader *reader)
{
    for (unsigned shift = 0; reader->at < reader->end && shift < 32; shift += 7) {
        reader->posting += (uint32_t)(*reader->at & 0x7f) << shift;
        if (!(*reader->at++ & 0x80))
            return true;
    }
    return false;
}

static char *put_posting(char *out, uint32_t posting, uint32_t *previous)
{
    uint32_t step = posting - *previous;
    for (*previous = posting; step >= 0x80; step >>= 7)
        *out++ = (char)(step | 0x80);
    *out++ = (char)step;
    return out;
}

/* Those postings that are in `old` or among the toggles, which are sorted, an odd number of times. */
static Value apply_toggles(Arena *arena, Value old, const Toggle *toggle, const Toggle *end)
{
    char *start = arena_text(arena, old.size + 5 * (size_t)(end - toggle)), *out = start;
    Reader reader = reader_of(old);
    uint32_t previous = 0;
    for (bool more = reader_next(&reader); more || toggle < end;) {
        uint32_t posting =
            more && (toggle == end || reader.posting < toggle->posting) ? reader.posting : toggle->posting;
        bool present = more && reader.posting == posting;
        if (present)
            more = reader_next(&reader);
        for (; toggle < end && toggle->posting == posting; toggle++)
            present = !present;
        if (present)
            out = put_posting(out, posting, &previous);
    }
    *out = '\0';
    return (Value){start, (size_t)(out - start)};
}

static inline uint32_t digit_of(Toggle toggle, int pass)
{
    return pass == 2 ? toggle.bucket : toggle.posting >> (pass * BUCKET_BITS) & (BUCKETS - 1);
}

static int by_bucket_then_posting(const void *a, const void *b)
{
    const Toggle *first = a, *second = b;
    if (first->bucket != second->bucket)
        return first->bucket < second->bucket ? -1 : 1;
    return (first->posting > second->posting) - (first->posting < second->posting);
}

/* A first load sorts tens of millions, for which a radix sort takes a tenth of the time. */
static void sort_toggles(GArray *toggles)
{
    if (toggles->len < BUCKETS / 8) {
        g_array_sort(toggles, by_bucket_then_posting);
        return;
    }
    g_autofree Toggle *spare = g_new(Toggle, toggles->len);
    Toggle *from = (Toggle *)(void *)toggles->data, *to = spare;
    for (int pass = 0; pass < 3; pass++) {
        g_autofree uint32_t *starts = g_new0(uint32_t, BUCKETS + 1);
        for (size_t i = 0; i < toggles->len; i++)
            starts[digit_of(from[i], pass) + 1]++;
        for (size_t digit = 0; digit < BUCKETS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < toggles->len; i++)
            to[starts[digit_of(from[i], pass)]++] = from[i];
        Toggle *sorted = to;
        to = from;
        from = sorted;
    }
    memcpy(to, from, toggles->len * sizeof *from);
}

/* Row i has the toggles from `bounds[i]` to `bounds[i + 1]`. */
static bool rewrite_rows(Store *store, const int64_t *places, const Toggle *const *bounds, size_t count, GError **error)
{
    g_autoptr(Batch) found = batch_new(2);
    if (!store_query_ids(store, "SELECT r.n, t.postings FROM {rows} LEFT JOIN navette_search_term t ON t.place = r.c0",
                         places, count, found, error))
        return false;
    g_autofree Value *old = g_new0(Value, count);
    for (size_t i = 0; i < found->count; i++)
        old[value_to_int(batch_row(found, i)[0])] = batch_row(found, i)[1];

    g_autoptr(Batch) rows = batch_new(2);
    g_autoptr(GArray) emptied = g_array_new(false, false, sizeof(int64_t));
    for (size_t i = 0; i < count; i++) {
        Value postings = apply_toggles(rows->arena, old[i], bounds[i], bounds[i + 1]);
        if (postings.size) {
            Value *row = batch_add(rows);
            row[0] = value_of_int(rows->arena, places[i]);
            row[1] = postings;
        } else {
            g_array_append_val(emptied, places[i]);
        }
    }
    return store_query_ids(store, "DELETE FROM navette_search_term WHERE place {in_rows}",
                           (int64_t *)(void *)emptied->data, emptied->len, NULL, error) &&
           store_query_rows(store,
                            "INSERT INTO navette_search_term SELECT c0, c1 FROM {rows} WHERE true "
                            "ON CONFLICT (place) DO UPDATE SET postings = excluded.postings",
                            (Type[]){TYPE_INTEGER, TYPE_BYTES}, rows, NULL, error);
}

PostingsWriter *postings_writer_new(Store *store, int64_t entity_id)
{
    PostingsWriter *writer = g_new(PostingsWriter, 1);
    *writer = (PostingsWriter){store, entity_id, 0, g_array_new(false, false, sizeof(Toggle))};
    return writer;
}

void postings_writer_free(PostingsWriter *writer)
{
    g_array_unref(writer->pending);
    g_free(writer);
}

bool postings_flush(PostingsWriter *writer, GError **error)
{
    sort_toggles(writer->pending);
    for (size_t at = 0; at < writer->pending->len;) {
        const Toggle *toggles = (const Toggle *)(void *)writer->pending->data, *bounds[BUCKETS_AT_ONCE + 1];
        int64_t places[BUCKETS_AT_ONCE];
        size_t count = 0;
        for (; at < writer->pending->len && count < BUCKETS_AT_ONCE; count++) {
            bounds[count] = &toggles[at];
            places[count] = place_of(writer->entity_id, toggles[at].bucket, writer->span);
            while (at < writer->pending->len && toggles[at].bucket == bounds[count]->bucket)
                at++;
        }
        bounds[count] = &toggles[at];
        if (!rewrite_rows(writer->store, places, bounds, count, error))
            return false;
    }
    g_array_set_size(writer->pending, 0);
    return true;
}

bool postings_toggle(PostingsWriter *writer, int64_t hub_id, const uint32_t *keys, size_t count, GError **error)
{
    int64_t span = hub_id >> SPAN_BITS;
    if ((span != writer->span || writer->pending->len >= MOST_PENDING) && !postings_flush(writer, error))
        return false;
    writer->span = span;
    guint first = writer->pending->len;
    g_array_set_size(writer->pending, first + (guint)count);
    for (size_t i = 0; i < count; i++)
        g_array_index(writer->pending, Toggle, first + i) =
            (Toggle){keys[i] >> TAG_BITS, keys[i] << SPAN_BITS | (uint32_t)(hub_id - (span << SPAN_BITS))};
    return true;
}

static bool query_buckets(Store *store, const char *sql, int64_t entity_id, const uint32_t *keys, size_t count,
                          Batch *out, GError **error)
{
    g_autofree int64_t *places = g_new(int64_t, count);
    for (size_t i = 0; i < count; i++)
        places[i] = place_of(entity_id, keys[i] >> TAG_BITS, 0);
    return store_query_ids(store, sql, places, count, out, error);
}

bool postings_sizes(Store *store, int64_t entity_id, const uint32_t *keys, size_t count, size_t *sizes, GError **error)
{
    g_autoptr(Batch) rows = batch_new(2);
    if (!query_buckets(store, "SELECT r.n, length(t.postings) " OF_BUCKET, entity_id, keys, count, rows, error))
        return false;
    memset(sizes, 0, count * sizeof *sizes);
    for (size_t i = 0; i < rows->count; i++)
        sizes[value_to_int(batch_row(rows, i)[0])] += (size_t)value_to_int(batch_row(rows, i)[1]);
    return true;
}

static size_t decode_run(Value postings, uint32_t key, uint32_t *offsets, size_t most)
{
    uint32_t lowest = key << SPAN_BITS;
    size_t count = 0;
    for (Reader reader = reader_of(postings); count < most && reader_next(&reader);) {
        if (reader.posting < lowest)
            continue;
        if ((reader.posting - lowest) >> SPAN_BITS)
            break;
        offsets[count++] = reader.posting - lowest;
    }
    return count;
}

static int by_base(const void *a, const void *b)
{
    const Run *first = a, *second = b;
    return (first->base > second->base) - (first->base < second->base);
}

GArray *postings_read(Store *store, int64_t entity_id, const uint32_t *keys, size_t count, size_t most, Arena *arena,
                      GError **error)
{
    g_autoptr(Batch) rows = batch_new(3);
    if (!query_buckets(store, "SELECT r.n, t.place, t.postings " OF_BUCKET, entity_id, keys, count, rows, error))
        return NULL;
    GArray *runs = g_array_new(false, false, sizeof(Run));
    size_t *taken = arena_array(arena, size_t, count);
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        if (value_is_null(row[1]))
            continue;
        size_t key = (size_t)value_to_int(row[0]), room = MIN(most - taken[key], row[2].size);
        uint32_t *offsets = arena_array(arena, uint32_t, room);
        Run run = {key, (value_to_int(row[1]) & ((1 << SPAN_NUMBER_BITS) - 1)) << SPAN_BITS, offsets,
                   decode_run(row[2], keys[key], offsets, room)};
        taken[key] += run.count;
        g_array_append_val(runs, run);
    }
    g_array_sort(runs, by_base);
    return runs;
}
