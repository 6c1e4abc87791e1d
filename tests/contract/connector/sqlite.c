/* What only SQLite does. */
#include <glib/gstdio.h>

#include "tests/contract/connector/site.h"

static void a_missing_file_is_not_created(void **state)
{
    Site *site = *state;
    System system = {.name = "gone", .url = arena_printf(site->arena, "sqlite:%s/gone.db", site->folder)};
    assert_null(site->type->open(&system, &site->error));
    site_expect_error(site, ERROR_SYSTEM, "gone.db");
    assert_false(g_file_test(system.url + strlen("sqlite:"), G_FILE_TEST_EXISTS));
}

static void a_file_that_was_replaced_is_not_written(void **state)
{
    Site *site = *state;
    site_people(site);
    g_remove(site->system.url + strlen("sqlite:"));
    assert_false(site->type->begin(site->hub, BEGIN_WRITE, &site->error));
    site_expect_error(site, ERROR_SYSTEM, "replaced");
}

static void affinity_alters_no_value(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t (id {key}, s STRING, d DECIMAL(38,10), r REAL)");
    assert_string_equal(site_insert(site, site_shape(site, "t", "id|s:text,d,r"),
                                    "~,007,~,~|~,7,~,~|~,~,1234567890123456789.0123456789,~|~,~,~,NaN"),
                        "bad-value|7,-,-|bad-value|bad-value");
}

static void a_key_is_found_however_it_is_stored(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t (k PRIMARY KEY, v)\nINSERT INTO t VALUES (1, 'a'), ('2', 'b'), (x'33', 'c')");
    assert_string_equal(site_fetch(site, site_shape(site, "t", "k|v"), "1|2|3"), "1,a|2,b|3,c");
}

static void a_scan_since_finds_every_spelling(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t (id {key}, changed TIMESTAMP)\nCREATE INDEX i ON t (changed)\n"
                   "INSERT INTO t (changed) VALUES ('2027-02-01 10:00'), ('2027-02-01T10:00:00Z'), (1801476000), "
                   "(1801476000000), (julianday('2027-02-01 10:00')), ('2027-02-01T05:00:00-05:00'), ('2027-02-02'), "
                   "('2027-02-01T09:59:00Z'), ('2027-02-01 09:59:00'), (1801475000), (1801475000000)");
    Batch *rows = site_scan(site, site_shape(site, "t", "id|changed"), "2027-02-01 10:00:00");
    assert_int_equal(rows->count, 7);
    for (size_t i = 0; i < rows->count; i++)
        assert_true(value_to_int(batch_row(rows, i)[0]) <= 7);
}

static void a_conflict_clause_removes_no_other_row(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t (id {key}, v UNIQUE ON CONFLICT REPLACE, w UNIQUE ON CONFLICT ROLLBACK)");
    assert_string_equal(site_insert(site, site_shape(site, "t", "id|v,w"), "~,a,a|~,a,b|~,c,a|~,d,d"),
                        "a,a|duplicate|duplicate|d,d");
    assert_string_equal(site_all(site, "t", "v"), "a|d");
}

static void an_ignored_write_is_refused(void **state)
{
    Site *site = *state;
    const Shape *people = site_people(site);
    site_sql(site, "CREATE TRIGGER a BEFORE INSERT ON people WHEN NEW.name = 'x' BEGIN SELECT RAISE(IGNORE); END\n"
                   "CREATE TRIGGER b BEFORE DELETE ON people BEGIN SELECT RAISE(IGNORE); END");
    assert_string_equal(site_insert(site, people, "~,Ann,-|~,x,-"), "Ann,-|refused");
    assert_string_equal(site_delete(site, people, "1|2"), "refused|missing");
}

static void a_row_whose_trigger_fails_is_not_left_behind(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)\nCREATE TABLE audit (n INTEGER) STRICT\n"
                   "CREATE TRIGGER a AFTER INSERT ON t BEGIN INSERT INTO audit VALUES (NEW.v); END");
    assert_string_equal(site_insert(site, site_shape(site, "t", "id|v"), "~,1|~,x|~,3"), "1|bad-value|3");
    assert_string_equal(site_all(site, "t", "v"), "1|3");
}

int sqlite_tests(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(a_missing_file_is_not_created),     SITE_TEST(a_file_that_was_replaced_is_not_written),
        SITE_TEST(affinity_alters_no_value),          SITE_TEST(a_key_is_found_however_it_is_stored),
        SITE_TEST(a_scan_since_finds_every_spelling), SITE_TEST(a_conflict_clause_removes_no_other_row),
        SITE_TEST(an_ignored_write_is_refused),       SITE_TEST(a_row_whose_trigger_fails_is_not_left_behind),
    };
    return cmocka_run_group_tests_name("sqlite", tests, NULL, NULL);
}
