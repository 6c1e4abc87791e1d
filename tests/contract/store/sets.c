/* Notes, queues, the match index, rejects, history and conflicts. */
#include "hub/store/history.h"
#include "tests/contract/store/fixture.h"

#define NAMED SYSTEMS THING("name: text")

static void notes_are_put_replaced_and_removed(void **state)
{
    Hub *hub = *state;
    hub_use(hub, NAMED, STORE_WRITE);
    const Value values[] = {V("a\0\xff"), V(""), VALUE_NULL};
    ok(hub, store_note_put(hub->store, 0, "note", V("the hub's"), &hub->error));
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        Value found;
        ok(hub, store_note_put(hub->store, 2, "note", values[i], &hub->error));
        ok(hub, store_note_get(hub->store, 2, "note", hub->arena, &found, &hub->error));
        assert_value(found, values[i]);
    }
    g_autoptr(Batch) all = batch_new(2);
    ok(hub, store_notes(hub->store, "note", all, &hub->error));
    assert_int_equal(all->count, 1);
    assert_value(all->values[1], V("the hub's"));
}

static void queues_are_sets(void **state)
{
    Hub *hub = *state;
    hub_use(hub, NAMED, STORE_WRITE);
    int64_t follower = 0, again = 0, binding = store_binding_id(hub->store, hub->crm);
    ok(hub, store_follower_id(hub->store, hub->entity, "search", &follower, &hub->error));
    ok(hub, store_follower_id(hub->store, hub->entity, "search", &again, &hub->error));
    assert_true(follower == again && follower > store_field_id(hub->store, hub->entity, hub->entity->fields));
    for (int round = 0; round < 2; round++) {
        ok(hub, store_queue_add(hub->store, follower, (int64_t[]){3, 1, 3, 2}, 4, &hub->error));
        ok(hub, store_queue_add(hub->store, binding, (int64_t[]){2}, 1, &hub->error));
        ok(hub, store_queue_remove(hub->store, follower, (int64_t[]){2, 2, 8}, 3, &hub->error));
    }
    assert_string_equal(hub_select(hub, 1, "SELECT bits FROM navette_queue ORDER BY queue"), "4|10");
    g_autoptr(GArray) queues = g_array_new(FALSE, FALSE, sizeof(int64_t));
    ok(hub, store_queues_in_use(hub->store, queues, &hub->error));
    assert_int_equal(queues->len, 2);
    assert_memory_equal(queues->data, ((int64_t[]){binding, follower}), 2 * sizeof(int64_t));
}

static void matches_without_a_key_come_first(void **state)
{
    Hub *hub = *state;
    hub_use(hub, NAMED, STORE_WRITE);
    Records *records = hub_records(hub);
    for (int id = 1; id <= 4; id++)
        hub_new_record(records, id)->links[1].key = id < 3 ? value_of_int(hub->arena, id) : VALUE_NULL;
    hub_save(hub, records);
    const MatchEntry entries[] = {{UINT64_MAX, 4}, {UINT64_MAX, 1}, {UINT64_MAX, 2}, {UINT64_MAX, 3}, {5, 1}, {5, 1}};
    ok(hub, store_match_add(hub->store, hub->entity, entries, G_N_ELEMENTS(entries), &hub->error));
    ok(hub, store_match_remove(hub->store, hub->entity, entries, 1, &hub->error));
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(MatchEntry));
    ok(hub, store_match_find(hub->store, hub->erp, (uint64_t[]){6, UINT64_MAX}, 2, 2, found, &hub->error));
    assert_int_equal(found->len, 2);
    assert_memory_equal(found->data, ((MatchEntry[]){{UINT64_MAX, 3}, {UINT64_MAX, 1}}), 2 * sizeof(MatchEntry));
    ok(hub, store_match_clear(hub->store, hub->entity, &hub->error));
    assert_string_equal(hub_select(hub, 1, "SELECT count(*) FROM navette_match"), "0");
}

/* Saves rejects with no records, and checks the counts against the table. */
static void put(Hub *hub, const Reject *rejects, size_t count)
{
    Records *records = hub_records(hub);
    g_array_append_vals(records->rejects, rejects, count);
    hub_save(hub, records);
    assert_string_equal(hub_select(hub, 5, "SELECT * FROM navette_reject_count WHERE total <> 0 ORDER BY 1, 2, 3, 4"),
                        hub_select(hub, 5,
                                   "SELECT state, binding, direction, reason, count(*) FROM navette_reject "
                                   "GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"));
}

static Reject import_reject(const Hub *hub, const char *key, Reason reason)
{
    return (Reject){hub->crm, DIRECTION_IMPORT, value_of(key), .fault = {reason, NULL, "why"}};
}

static const char *rejects_now(Hub *hub)
{
    return hub_select(hub, 3, "SELECT id, state, reason FROM navette_reject ORDER BY id");
}

static void a_reject_keeps_its_id_and_date(void **state)
{
    Hub *hub = *state;
    hub_use(hub, NAMED, STORE_WRITE);
    Reject bad = import_reject(hub, "1", REASON_BAD_VALUE), clear = import_reject(hub, "1", REASON_NONE);
    Reject export = {hub->crm, DIRECTION_EXPORT, V("1"), 1, .fault = {REASON_REFUSED, hub->entity->fields, "no \xff"}};
    bad.hub_id = 1;
    put(hub, (Reject[]){bad, export, import_reject(hub, "2", REASON_NONE)}, 3);
    const char *dates = hub_select(hub, 1, "SELECT since_us FROM navette_reject ORDER BY id");
    put(hub, (Reject[]){clear, import_reject(hub, "1", REASON_UNKNOWN_CODE), export}, 3);
    assert_string_equal(rejects_now(hub), "1 open unknown-code|2 open refused");
    assert_string_equal(hub_select(hub, 1, "SELECT since_us FROM navette_reject ORDER BY id"), dates);

    RejectCount counts[2];
    ok(hub, store_reject_counts(hub->store, counts, &hub->error));
    assert_memory_equal(counts, ((RejectCount[]){{2, 1, 1}, {0, 0, 0}}), sizeof counts);
    export.fault.reason = REASON_NONE;
    put(hub, (Reject[]){bad, clear, export}, 3);
    put(hub, &bad, 1);
    assert_string_equal(rejects_now(hub), "3 open bad-value");
}

static const char *to_retry(Hub *hub, int64_t through)
{
    g_autoptr(Batch) rows = batch_new(2);
    const char *keys = "";
    for (size_t seen = 0;; seen++) {
        int64_t after = seen ? value_to_int(batch_row(rows, seen - 1)[0]) : 0;
        if (seen == rows->count)
            ok(hub, store_rejects_to_retry(hub->store, hub->crm, after, through, rows, &hub->error));
        if (seen == rows->count)
            return keys;
        keys = arena_printf(hub->arena, "%s%s", keys, batch_row(rows, seen)[1].data);
    }
}

static void a_dismissed_reject_opens_when_its_row_changes(void **state)
{
    Hub *hub = *state;
    hub_use(hub, NAMED, STORE_WRITE);
    Reject bad = import_reject(hub, "a", REASON_BAD_VALUE);
    put(hub, &bad, 1);
    int64_t dismissed = 0;
    ok(hub, store_rejects_dismiss(hub->store, (int64_t[]){1, 1, 5}, 3, &dismissed, &hub->error));
    assert_int_equal(dismissed, 1);
    put(hub, &bad, 1);
    assert_string_equal(rejects_now(hub), "1 dismissed bad-value");
    assert_string_equal(to_retry(hub, 1), "");
    bad.row_hash = UINT64_MAX;
    put(hub, &bad, 1);
    assert_string_equal(rejects_now(hub), "1 open bad-value");
}

static void a_provisional_reject_only_asks_for_another_read(void **state)
{
    Hub *hub = *state;
    hub_use(hub, NAMED, STORE_WRITE);
    Reject real = import_reject(hub, "a", REASON_BAD_VALUE);
    Reject over = import_reject(hub, "a", REASON_WAITING), fresh = import_reject(hub, "c", REASON_WAITING);
    over.provisional = fresh.provisional = true;
    over.matches = fresh.matches = (uint64_t[]){UINT64_MAX, 7};
    over.n_matches = 2;
    fresh.n_matches = 1;
    put(hub, (Reject[]){real, import_reject(hub, "b", REASON_BAD_VALUE)}, 2);
    put(hub, (Reject[]){over, fresh}, 2);
    assert_string_equal(rejects_now(hub), "1 open bad-value|2 open bad-value|3 provisional waiting");
    assert_string_equal(to_retry(hub, 0), "ac");
    assert_string_equal(to_retry(hub, 2), "abc");

    int counts[3];
    Value keys[3];
    bool exist[2];
    const uint64_t hashes[] = {7, 8, UINT64_MAX};
    ok(hub, store_match_unlinked(hub->store, hub->crm, hashes, 3, counts, hub->arena, keys, &hub->error));
    assert_memory_equal(counts, ((int[]){1, 0, 2}), sizeof counts);
    assert_value(keys[0], V("a"));
    ok(hub, store_rejects_exist(hub->store, hub->crm, (Value[]){V("z"), V("c")}, 2, exist, &hub->error));
    assert_true(!exist[0] && exist[1]);

    put(hub, (Reject[]){real, import_reject(hub, "c", REASON_NONE)}, 2);
    assert_string_equal(to_retry(hub, 0), "");
    assert_string_equal(hub_select(hub, 1, "SELECT count(*) FROM navette_reject_match"), "0");
}

static void history_comes_back_in_order(void **state)
{
    Hub *hub = *state;
    hub_use(hub, NAMED, STORE_WRITE);
    Records *records = hub_records(hub);
    const Event events[] = {{1, 10, EVENT_LINK, hub->crm->system, NULL, VALUE_NULL, V("k")},
                            {1, 20, EVENT_CHANGE, hub->erp->system, hub->entity->fields, V("a\0"), V("")},
                            {2, 25, EVENT_DELETE, NULL, NULL, VALUE_NULL, VALUE_NULL},
                            {1, 30, EVENT_SPLIT, NULL, NULL, VALUE_NULL, V("2")}};
    g_array_append_vals(records->events, events, G_N_ELEMENTS(events));
    hub_save(hub, records);
    assert_int_equal(records->events->len, 0);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(PastEvent));
    ok(hub, store_history(hub->store, hub->entity, 1, 2, hub->arena, found, &hub->error));
    const PastEvent *past = &g_array_index(found, PastEvent, 0);
    assert_true(found->len == 2 && past[0].event.at_us == 20 && past[1].event.kind == EVENT_SPLIT);
    assert_true(past[0].event.field == hub->entity->fields && !past[1].system_name);
    assert_string_equal(past[0].system_name, "erp");
    assert_value(past[0].event.before, V("a\0"));
    assert_value(past[0].event.after, V(""));
}

static void an_open_conflict_is_renewed_then_settled(void **state)
{
    Hub *hub = *state;
    hub_use(hub, NAMED, STORE_WRITE);
    Records *records = hub_records(hub);
    Conflict closed = {1, 10, hub->entity->fields, hub->crm->system, hub->erp->system, V("a"), V("b"), .open = false};
    Conflict open = closed;
    open.open = true;
    g_array_append_vals(records->conflicts, ((Conflict[]){closed, open, open}), 3);
    hub_save(hub, records);
    open.lost = V("newer");
    g_array_append_val(records->conflicts, open);
    hub_save(hub, records);
    assert_string_equal(hub_select(hub, 2, "SELECT id, open FROM navette_conflict ORDER BY id"), "1 0|2 1");
    const Entity *entity = NULL;
    Conflict found;
    ok(hub, store_conflict(hub->store, 2, hub->arena, &entity, &found, &hub->error));
    assert_true(entity == hub->entity && found.open && found.lost_system == hub->erp->system);
    assert_value(found.lost, V("newer"));

    found.settles = true;
    g_array_append_val(records->conflicts, found);
    hub_save(hub, records);
    assert_string_equal(hub_select(hub, 2, "SELECT id, open FROM navette_conflict"), "1 0");
}

static void a_module_keeps_a_side_table(void **state)
{
    Hub *hub = *state;
    hub_use(hub, NAMED, STORE_WRITE);
    bool exists = true;
    ok(hub, store_table_exists(hub->store, "navette_side", &exists, &hub->error));
    assert_false(exists);
    ok(hub, store_script(hub->store, "CREATE TABLE navette_side (token {bytes} PRIMARY KEY, id bigint) {compact}",
                         &hub->error));
    ok(hub, store_table_exists(hub->store, "navette_side", &exists, &hub->error));
    assert_true(exists);
    g_autoptr(Batch) rows = batch_new(2);
    g_autoptr(Batch) found = batch_new(1);
    const Type types[] = {TYPE_BYTES, TYPE_INTEGER};
    batch_append(rows, (Value[]){V("\0"), V("1")});
    batch_append(rows, (Value[]){V("\\"), V("2")});
    ok(hub, store_insert(hub->store, "navette_side", "token, id", types, rows, &hub->error));
    ok(hub, store_query_ids(hub->store, "DELETE FROM navette_side WHERE id IN (SELECT c0 FROM {rows})", (int64_t[]){1},
                            1, NULL, &hub->error));
    ok(hub, store_query_rows(hub->store, "SELECT r.n FROM {rows} CROSS JOIN navette_side t WHERE t.token = r.c0", types,
                             rows, found, &hub->error));
    assert_int_equal(found->count, 1);
    assert_value(found->values[0], V("1"));
}

int store_set_tests(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(notes_are_put_replaced_and_removed),
        HUB_TEST(queues_are_sets),
        HUB_TEST(matches_without_a_key_come_first),
        HUB_TEST(a_reject_keeps_its_id_and_date),
        HUB_TEST(a_dismissed_reject_opens_when_its_row_changes),
        HUB_TEST(a_provisional_reject_only_asks_for_another_read),
        HUB_TEST(history_comes_back_in_order),
        HUB_TEST(an_open_conflict_is_renewed_then_settled),
        HUB_TEST(a_module_keeps_a_side_table),
    };
    return cmocka_run_group_tests_name("sets", tests, NULL, NULL);
}
