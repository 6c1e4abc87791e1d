#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "hub/derive/spool.h"

enum { KEYS = 60000, EACH = 8, RUNS_AT_A_TIME = 1000 }; /* More than is held in memory. */

typedef struct {
    Digest last;
    size_t runs, most_runs;
} Reader;

static Digest key_of(int64_t number)
{
    return digest_of(TYPE_BYTES, (Value){(const char *)&number, sizeof number}, 0);
}

static Spool *filled_spool(void)
{
    Spool *spool = spool_new();
    for (int64_t rank = EACH; rank-- > 0;)
        for (int64_t id = 0; id < KEYS; id++)
            spool_add(spool, &(Entry){key_of(id), 0, sizeof id, rank, id}, (const char *)&id);
    return spool;
}

static bool check_runs(const Run *runs, size_t count, void *data, GError **error G_GNUC_UNUSED)
{
    Reader *reader = data;
    assert_in_range(count, 1, RUNS_AT_A_TIME);
    for (const Run *run = runs; run < runs + count; run++) {
        Digest key = key_of(run->entries[0]->id);
        assert_true(digest_compare(&reader->last, &key) < 0);
        assert_int_equal(run->count, EACH);
        for (size_t i = 0; i < EACH; i++) {
            assert_int_equal(run->entries[i]->rank, i);
            assert_memory_equal(run->entries[i]->data, &run->entries[0]->id, sizeof(int64_t));
        }
        reader->last = key;
    }
    reader->runs += count;
    return reader->runs <= reader->most_runs;
}

static void all_come_back_once_and_in_order(void **state G_GNUC_UNUSED)
{
    g_autoptr(Spool) spool = filled_spool();
    Reader reader = {.most_runs = KEYS};
    assert_true(spool_drain(spool, RUNS_AT_A_TIME, check_runs, &reader, NULL));
    assert_true(spool_drain(spool, RUNS_AT_A_TIME, check_runs, &reader, NULL));
    assert_int_equal(reader.runs, KEYS);
}

static void a_failure_ends_the_drain(void **state G_GNUC_UNUSED)
{
    g_autoptr(Spool) spool = filled_spool();
    Reader reader = {.most_runs = KEYS / 2};
    assert_false(spool_drain(spool, RUNS_AT_A_TIME, check_runs, &reader, NULL));
    assert_in_range(reader.runs, KEYS / 2, (KEYS / 2) + RUNS_AT_A_TIME);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_come_back_once_and_in_order),
        cmocka_unit_test(a_failure_ends_the_drain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
