/* Queues. Records that change together often have ids that are close, so a row holds a bit for each of a run of ids. */
#include "hub/base/ids.h"
#include "hub/store/internal.h"

enum { WORD_IDS = 63, WORDS_PER_READ = 256 };
enum { WORD, BITS, WIDTH };
static const Type INTEGERS[] = {TYPE_INTEGER, TYPE_INTEGER};

static void add_pair(Batch *rows, int64_t first, int64_t second)
{
    Value *row = batch_add(rows);
    row[0] = value_of_int(rows->arena, first);
    row[1] = value_of_int(rows->arena, second);
}

static Batch *words_of(const int64_t *ids, size_t count)
{
    g_autoptr(GArray) sorted = g_array_append_vals(ids_new(), ids, (guint)count);
    ids_sort(sorted);
    Batch *words = batch_new(WIDTH);
    for (guint i = 0; i < sorted->len;) {
        int64_t word = *ids_at(sorted, i) / WORD_IDS, bits = 0;
        for (; i < sorted->len && *ids_at(sorted, i) / WORD_IDS == word; i++)
            bits |= INT64_C(1) << *ids_at(sorted, i) % WORD_IDS;
        add_pair(words, word, bits);
    }
    return words;
}

static bool add_words(Store *store, int64_t queue, const Batch *words, GError **error)
{
    g_autofree char *sql = g_strdup_printf(
        "INSERT INTO navette_queue (queue, word, bits) SELECT %" PRId64 ", c0, c1 FROM {rows} WHERE true "
        "ON CONFLICT (queue, word) DO UPDATE SET bits = navette_queue.bits | excluded.bits",
        queue);
    return store_query_rows(store, sql, INTEGERS, words, NULL, error);
}

bool store_queue_add(Store *store, int64_t queue, const int64_t *ids, size_t count, GError **error)
{
    g_autoptr(Batch) words = words_of(ids, count);
    return add_words(store, queue, words, error);
}

bool store_queue_remove(Store *store, int64_t queue, const int64_t *ids, size_t count, GError **error)
{
    g_autoptr(Batch) words = words_of(ids, count);
    g_autoptr(Batch) left = batch_new(WIDTH);
    g_autoptr(Batch) keys = batch_new(2);
    g_autofree char *sql = g_strdup_printf("SELECT c0, (SELECT bits & ~r.c1 FROM navette_queue WHERE queue = %" PRId64
                                           " AND word = r.c0) FROM {rows}",
                                           queue);
    if (!store_query_rows(store, sql, INTEGERS, words, left, error))
        return false;
    batch_clear(words);
    for (size_t i = 0; i < left->count; i++) {
        const Value *row = batch_row(left, i);
        if (!value_is_null(row[BITS]))
            add_pair(keys, queue, value_to_int(row[WORD]));
        if (value_to_int(row[BITS]))
            batch_append(words, row);
    }
    return store_remove(store, &(Bulk){"navette_queue", (const char *[]){"queue", "word"}, INTEGERS, keys}, error) &&
           add_words(store, queue, words, error);
}

bool queue_next(Store *store, int64_t queue, int64_t after, size_t most, GArray *ids, GError **error)
{
    for (int64_t word = after / WORD_IDS; ids->len < most; word++) {
        g_autoptr(Batch) words = batch_new(WIDTH);
        if (!store_run(store, words, error,
                       "SELECT word, bits FROM navette_queue WHERE queue = %" PRId64 " AND word >= %" PRId64
                       " ORDER BY word LIMIT %d",
                       queue, word, WORDS_PER_READ))
            return false;
        for (size_t i = 0; i < words->count; i++) {
            word = value_to_int(batch_row(words, i)[WORD]);
            for (uint64_t bits = value_to_int(batch_row(words, i)[BITS]); bits && ids->len < most; bits &= bits - 1) {
                int64_t id = word * WORD_IDS + __builtin_ctzll(bits);
                if (id > after)
                    ids_add(ids, id);
            }
        }
        if (words->count < WORDS_PER_READ)
            break;
    }
    return true;
}

void queue_append_test(GString *sql, int64_t queue, const char *id)
{
    g_string_append_printf(sql,
                           "EXISTS (SELECT 1 FROM navette_queue q WHERE q.queue = %" PRId64
                           " AND q.word = %s / %d AND (q.bits >> CAST(%s %% %d AS integer)) & 1 = 1)",
                           queue, id, WORD_IDS, id, WORD_IDS);
}

bool store_queues_in_use(Store *store, GArray *queues, GError **error)
{
    g_autoptr(Batch) rows = batch_new(1);
    bool ok = store_run(store, rows, error,
                        "WITH RECURSIVE used (queue) AS (SELECT min(queue) FROM navette_queue UNION ALL "
                        "SELECT (SELECT min(queue) FROM navette_queue WHERE queue > used.queue) FROM used "
                        "WHERE used.queue IS NOT NULL) SELECT queue FROM used WHERE queue IS NOT NULL");
    for (size_t i = 0; i < rows->count; i++) {
        int64_t queue = value_to_int(rows->values[i]);
        g_array_append_val(queues, queue);
    }
    return ok;
}
