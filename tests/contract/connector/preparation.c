/* The changes to a schema that a connector makes: `prepare`, and a bulk load. */
#include "tests/contract/connector/site.h"

static int64_t stamp_of(Site *site, const char *key)
{
    Value stamp = value_of(strchr(site_fetch(site, site_shape(site, "people", "id|changed"), key), ',') + 1);
    if (!strchr(stamp.data, '-')) /* Unix seconds. */
        return (int64_t)(g_ascii_strtod(stamp.data, NULL) * US_PER_SECOND);
    assert_null(value_parse(TYPE_TIMESTAMP, stamp, NULL, site->arena, &stamp));
    return value_to_instant(stamp);
}

static size_t count_indexes(Site *site, const char *name)
{
    Table *table = site_table(site, name);
    ok(site, site->type->detail(site->hub, table, &site->error));
    return table->n_indexes;
}

/* An instant that comes after everything so far, even on a clock that counts milliseconds. */
static int64_t next_instant(void)
{
    g_usleep(2 * US_PER_MS);
    int64_t now_us = clock_now_us();
    g_usleep(2 * US_PER_MS);
    return now_us;
}

static void an_added_stamp_follows_inserts_and_updates(void **state)
{
    Site *site = *state;
    site_insert(site, site_people(site), "~,Ann,a|~,Bob,b");
    assert_true(site_prepare(site, "people", "changed", false) > 0);
    assert_int_equal(site_prepare(site, "people", "changed", false), 0);
    assert_int_equal(count_indexes(site, "people"), 3);
    int64_t before_us = next_instant();
    site_sql(site, "UPDATE people SET name = 'Anne' WHERE id = 1\nINSERT INTO people (name) VALUES ('Cy')");
    assert_true(stamp_of(site, "1") >= before_us && stamp_of(site, "2") < before_us);
    assert_true(stamp_of(site, "3") >= before_us);
}

static void undo_removes_what_was_added_and_no_more(void **state)
{
    Site *site = *state;
    site_people(site);
    site_sql(site, "CREATE TABLE t (id {key}, changed {stamp} NULL)");
    const char *tables[] = {"people", "t", NULL};
    for (int undo = 0; undo < 2; undo++)
        for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
            assert_true(site_prepare(site, tables[i], "changed", undo) > 0);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        assert_int_equal(site_prepare(site, tables[i], "changed", true), 0);
    assert_true(site_table(site, "people")->n_columns == 3 && site_table(site, "t")->n_columns == 2);
    assert_true(count_indexes(site, "people") == 2 && count_indexes(site, "t") == 1);
    site_sql(site, "INSERT INTO people (name) VALUES ('Ann')\nUPDATE people SET name = 'Anne'\nDELETE FROM people\n"
                   "CREATE TABLE navette_deleted (free INTEGER)\nCREATE TABLE navette_receipt (free INTEGER)");
}

/* The keys, without their instants; or "incomplete". */
static const char *deleted_since(Site *site, const Shape *shape, int64_t since_us, size_t most)
{
    Batch *rows = site_batch(site, shape->n_key + 1), *keys = site_batch(site, shape->n_key);
    bool complete = false;
    ok(site, site->type->deleted_keys(site->hub, shape, since_us, most, rows, &complete, &site->error));
    for (size_t i = 0; i < rows->count; i++) {
        assert_true(value_to_int(batch_row(rows, i)[shape->n_key]) >= since_us);
        batch_append(keys, batch_row(rows, i));
    }
    return complete ? site_text(site, keys) : "incomplete";
}

static void deletes_and_changed_keys_are_recorded(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t (a INTEGER NOT NULL, b VARCHAR(9) NOT NULL, v INTEGER, PRIMARY KEY (a, b))\n"
                   "INSERT INTO t (a, b) VALUES (1, 'x'), (1, 'y'), (2, 'x'), (3, '007')");
    int64_t unprepared_us = next_instant();
    site_prepare(site, "t", NULL, false);
    const Shape *shape = site_shape(site, "t", "a,b|");
    assert_true(shape->table->records_deletes);
    int64_t start_us = next_instant();
    assert_string_equal(deleted_since(site, shape, start_us, 9), "");
    site_sql(site, "DELETE FROM t WHERE a = 1\nUPDATE t SET a = a, v = 1");
    int64_t middle_us = next_instant();
    site_sql(site, "UPDATE t SET b = 'z' WHERE a = 3");
    assert_string_equal(deleted_since(site, shape, start_us, 3), "1,x|1,y|3,007");
    assert_string_equal(deleted_since(site, shape, middle_us, 3), "3,007");
    assert_string_equal(deleted_since(site, shape, start_us, 2), "incomplete");
    assert_string_equal(deleted_since(site, shape, unprepared_us, 9), "incomplete");

    ok(site, site->type->prune_deletes(site->hub, shape->table, middle_us, &site->error));
    assert_string_equal(deleted_since(site, shape, start_us, 9), "incomplete");
    assert_string_equal(deleted_since(site, shape, middle_us, 9), "3,007");
}

static void a_lost_record_of_deletes_is_noticed_and_made_again(void **state)
{
    Site *site = *state;
    site_insert(site, site_people(site), "~,Ann,a|~,Bob,b");
    site_prepare(site, "people", NULL, false);
    site_sql(site, "DROP TABLE navette_deleted");
    assert_false(site_table(site, "people")->records_deletes);
    site_prepare(site, "people", NULL, false);
    int64_t start_us = next_instant();
    site_sql(site, "DELETE FROM people WHERE id = 1");
    assert_string_equal(deleted_since(site, site_shape(site, "people", "id|"), start_us, 9), "1");
}

static const char *read_after_intent(Site *site, const Shape *shape, const Shape *other, int64_t since_us)
{
    Value since = value_of_instant(site->arena, since_us);
    Intent intents[] = {{shape, since, true, since_us, true}, {other, since, false, 0, true}};
    int64_t count = 0, sum = 0;
    ok(site, site->type->begin(site->hub, BEGIN_SNAPSHOT, &site->error) &&
                 site->type->read_ahead(site->hub, intents, 2, &site->error) &&
                 site->type->digest(site->hub, shape, &count, &sum, &site->error));
    const char *found =
        arena_printf(site->arena, "%d rows, %zu changed, deleted: %s", (int)count,
                     site_scan(site, shape, since.data)->count, deleted_since(site, shape, since_us, 9));
    site_commit(site);
    return found;
}

static void reading_ahead_changes_no_result(void **state)
{
    Site *site = *state;
    needs(site->type->read_ahead);
    site_insert(site, site_people(site), "~,Ann,a|~,Bob,b|~,Cy,c");
    site_prepare(site, "people", "changed", false);
    site_sql(site, "CREATE TABLE t (id {key}, changed {stamp})");
    const Shape *people = site_shape(site, "people", "id|changed"), *other = site_shape(site, "t", "id|changed");
    int64_t since_us = next_instant();
    assert_string_equal(read_after_intent(site, people, other, since_us), "3 rows, 0 changed, deleted: ");
    site_sql(site, "INSERT INTO people (name, changed) VALUES ('Di', NULL)");
    assert_string_equal(read_after_intent(site, people, other, since_us), "4 rows, 1 changed, deleted: ");
    site_sql(site, "DELETE FROM people WHERE id > 3\nUPDATE people SET name = 'x' WHERE id < 3");
    assert_string_equal(read_after_intent(site, people, other, since_us), "3 rows, 2 changed, deleted: 4");
    site_sql(site, "DROP TABLE t");
    assert_string_equal(read_after_intent(site, people, other, since_us), "3 rows, 2 changed, deleted: 4");
}

static const Shape *begin_bulk_load(Site *site)
{
    needs(site->type->bulk_begin && !site->engine->ddl_commits);
    site_insert(site, site_people(site), "~,Ann,a");
    site_sql(site, "CREATE TABLE pets (id {key}, owner BIGINT, tag INTEGER UNIQUE, "
                   "FOREIGN KEY (owner) REFERENCES people (id))\nCREATE INDEX pets_owner ON pets (owner, tag)");
    const Shape *pets = site_shape(site, "pets", "id|owner,tag");
    bool started = false;
    site_begin(site);
    ok(site, site->type->bulk_begin(site->hub, pets->table, &started, &site->error) && started);
    assert_string_equal(site_write(site, OPERATION_INSERT, pets, NULL, site_rows(site, "~,1,1|~,1,1|~,1,2")),
                        "1,1|duplicate|1,2");
    return pets;
}

static void assert_rules_are_on(Site *site, const Shape *pets)
{
    assert_int_equal(count_indexes(site, "pets"), 3);
    assert_string_equal(site_insert(site, pets, "~,9,9"), "refused");
}

static void a_bulk_load_puts_everything_back(void **state)
{
    Site *site = *state;
    const Shape *pets = begin_bulk_load(site);
    ok(site, site->type->bulk_end(site->hub, pets->table, &site->error));
    site_commit(site);
    assert_rules_are_on(site, pets);
    bool started = true;
    site_begin(site);
    ok(site, site->type->bulk_begin(site->hub, pets->table, &started, &site->error) && !started);
}

static void an_unfinished_bulk_load_leaves_no_trace(void **state)
{
    Site *site = *state;
    const Shape *pets = begin_bulk_load(site);
    assert_false(site->type->commit(site->hub, &site->error));
    site_expect_error(site, ERROR_TABLE, "bulk load");
    site->type->rollback(site->hub);
    assert_rules_are_on(site, pets);
    assert_string_equal(site_all(site, "pets", "tag"), "");
}

int preparation_tests(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(an_added_stamp_follows_inserts_and_updates),
        SITE_TEST(undo_removes_what_was_added_and_no_more),
        SITE_TEST(deletes_and_changed_keys_are_recorded),
        SITE_TEST(a_lost_record_of_deletes_is_noticed_and_made_again),
        SITE_TEST(reading_ahead_changes_no_result),
        SITE_TEST(a_bulk_load_puts_everything_back),
        SITE_TEST(an_unfinished_bulk_load_leaves_no_trace),
    };
    return cmocka_run_group_tests_name("preparation", tests, NULL, NULL);
}
