/* What a second connection finds is taken only while it is true. */
#include "hub/store/scout.h"

#include <libpq-fe.h>

#include "tests/contract/store/fixture.h"

/* Commits records 1, 2 and 3, with the keys 10, 20 and 30. The store remembers none of them. */
static void fill(Hub *hub)
{
    hub_use(hub, SYSTEMS THING("name: text, parent: {ref: thing}"), STORE_WRITE);
    Records *records = hub_records(hub);
    for (int64_t id = 1; id <= 3; id++)
        hub_new_record(records, id)->links[0].key = value_of_int(hub->arena, 10 * id);
    hub_save(hub, records);
    ok(hub, store_commit(hub->store, false, &hub->error) && store_lock(hub->store, NULL, 0, &hub->error));
}

static Findings *seek(Hub *hub, Value key, int64_t expected)
{
    Findings *findings = findings_new(hub->store, hub->entity);
    int64_t id = -1;
    findings_seek_records(findings, hub->crm, &key, 1, &id);
    assert_int_equal(id, expected);
    return findings;
}

static bool are_taken(Findings *findings)
{
    g_autoptr(Records) records = findings_give_records(findings);
    findings_free(findings);
    return records != NULL;
}

static void change(Hub *hub, int64_t id, Value key, int64_t deleted_us)
{
    Records *records = hub_records(hub);
    Record *record = hub_load(hub, records, id);
    record->links[0].key = key;
    record->deleted_us = deleted_us;
    record->dirty = true;
    hub_save(hub, records);
}

static void a_record_that_was_saved_is_not_taken(void **state)
{
    Hub *hub = *state;
    fill(hub);
    Findings *before = seek(hub, V("10"), 1), *other = seek(hub, V("20"), 2);
    change(hub, 1, V("11"), 0);
    assert_false(are_taken(before));
    assert_false(are_taken(seek(hub, V("10"), 1)));
    assert_true(are_taken(other));
}

static void nothing_is_taken_after_a_commit(void **state)
{
    Hub *hub = *state;
    fill(hub);
    Findings *before = seek(hub, V("10"), 1);
    change(hub, 1, V("11"), 0);
    ok(hub, store_commit(hub->store, false, &hub->error));
    assert_false(are_taken(before));
    assert_true(are_taken(seek(hub, V("11"), 1)));
}

static void a_parent_that_lost_its_key_or_was_deleted_is_looked_up_again(void **state)
{
    Hub *hub = *state;
    fill(hub);
    const Value keys[] = {V("10"), V("20"), V("30")};
    Findings *findings = findings_new(hub->store, hub->entity);
    findings_seek_parents(findings, hub->crm, keys, 3);
    change(hub, 1, VALUE_NULL, 0);
    change(hub, 2, V("20"), 1);
    findings_give_parents(findings);
    findings_free(findings);
    int64_t ids[3];
    bool deleted[3];
    ok(hub, store_ids_of_keys(hub->store, hub->crm, keys, 3, ids, deleted, &hub->error));
    assert_true(ids[0] == 0 && ids[1] == 2 && deleted[1] && ids[2] == 3 && !deleted[2]);
}

/* It would wait for the lock, which waits for the store, which waits for it. The server cannot see that circle. */
static void a_scout_gives_up_behind_a_lock_that_waits_for_the_store(void **state)
{
    Hub *hub = *state;
    fill(hub);
    if (store_engine(hub->store) != ENGINE_POSTGRES)
        skip();
    change(hub, 1, V("11"), 0);
    PGconn *other = PQconnectdb(hub->url);
    assert_true(PQsendQuery(other, "BEGIN; SET lock_timeout = '20s'; LOCK navette.thing; COMMIT"));
    while (g_str_equal(hub_select(hub, 1, "SELECT count(*) FROM pg_locks WHERE NOT granted"), "0"))
        g_usleep(1000);
    assert_false(are_taken(seek(hub, V("20"), 0)));
    PQfinish(other);
}

int store_scout_tests(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(a_record_that_was_saved_is_not_taken),
        HUB_TEST(nothing_is_taken_after_a_commit),
        HUB_TEST(a_parent_that_lost_its_key_or_was_deleted_is_looked_up_again),
        HUB_TEST(a_scout_gives_up_behind_a_lock_that_waits_for_the_store),
    };
    return cmocka_run_group_tests_name("scout", tests, NULL, NULL);
}
