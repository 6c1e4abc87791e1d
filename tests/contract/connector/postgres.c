/* What only PostgreSQL does. */
#include <inttypes.h>

#include "connectors/postgres/postgres.h"
#include "connectors/sql/deletes.h"
#include "tests/contract/connector/site.h"

static void what_the_server_makes_of_a_value_is_reported(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE DOMAIN code AS varchar(3) CHECK (VALUE <> 'no')\nCREATE TYPE mood AS ENUM ('ok')");
    const char *cases[][3] = {
        {"numeric(5,2)", "1.005", "1.01"},
        {"numeric(5,2)", "-7", "-7.00"},
        {"numeric(5,2)", "1000", "bad-value"},
        {"numeric(5,-2)", "149", "100"},
        {"numeric", "-12345678901234567890.000012300", "-12345678901234567890.000012300"},
        {"numeric", "0.00001", "0.00001"},
        {"numeric", "100000000", "100000000"},
        {"numeric", "NaN", "NaN"},
        {"money", "12.5", "12.50"},
        {"real", "0.123456789", "0.12345679"},
        {"smallint", "-32768", "-32768"},
        {"integer", "2147483648", "bad-value"},
        {"char(3)", "é", "é  "},
        {"boolean", "false", "f"},
        {"date", "2027-02-30", "bad-value"},
        {"date", "infinity", "infinity"},
        {"timestamp(0)", "2027-01-31 23:59:59.6", "2027-02-01 00:00:00"},
        {"timestamp", "0001-01-01 00:00:00.25", "0001-01-01 00:00:00.25"},
        {"timestamptz", "2027-01-31 14:00:00+01:00", "2027-01-31 13:00:00+00"},
        {"uuid", "0B0E7C0E-3F1A-4A57-9D1C-5A2A4F6E8B10", "0b0e7c0e-3f1a-4a57-9d1c-5a2a4f6e8b10"},
        {"jsonb", "[ 1.0 ]", "[1.0]"},
        {"interval", "90 minutes", "01:30:00"},
        {"bit(3)", "1010", "bad-value"},
        {"code", "abcd", "bad-value"},
        {"code", "no", "refused"},
        {"mood", "sad", "bad-value"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        site_check_stored(site, "serial PRIMARY KEY", cases[i][0], cases[i][1], cases[i][2],
                          site->type == &postgres_connector ? 300 : 3);

    /* A row that is not read back keeps our spelling of the same instant. */
    site_sql(site, "CREATE TABLE t (id serial PRIMARY KEY, v timestamptz)");
    site_insert(site, site_shape(site, "t", "id|v"), site_repeat(site, "~,2027-01-31 14:00:00+00:00", 300));
    assert_true(g_pattern_match_simple("2027-01-31 14:00:00+00*", site->stored->values[1].data));
    assert_string_equal(site_all(site, "t", "v"), site_repeat(site, "2027-01-31 14:00:00+00", 300));
}

static void a_large_insert_notices_new_triggers(void **state)
{
    Site *site = *state;
    const Shape *people = site_people(site);
    for (int i = 0; i < 2; i++)
        assert_string_equal(site_insert(site, people, site_repeat(site, "~,\\a\tb\n,-", 99)),
                            site_repeat(site, "\\a\tb\n,-", 99));
    assert_string_equal(site_text(site, site_scan(site, site_shape(site, "people", "name|"), NULL)),
                        site_repeat(site, "\\a\tb\n", 198));
    site_sql(site, site->engine->shout);
    assert_string_equal(site_insert(site, people, site_repeat(site, "~,a,-", 99)), site_repeat(site, "A,-", 99));
    site_sql(site, "DROP TRIGGER shout ON people\nALTER TABLE people DROP CONSTRAINT people_email_key, ALTER email SET "
                   "DEFAULT 'x'");
    assert_string_equal(site_insert(site, people, site_repeat(site, "~,a,~", 99)), site_repeat(site, "a,x", 99));
}

static void a_nul_is_refused(void **state)
{
    Site *site = *state;
    const Shape *people = site_people(site);
    Batch *rows = site_rows(site, "~,a,-|~,b,-");
    rows->values[1] = (Value){"a\0b", 3};
    site_begin(site);
    assert_string_equal(site_write(site, OPERATION_INSERT, people, NULL, rows), "bad-value|b,-");
}

static void a_role_s_settings_change_nothing(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t (id {key}, d date, f float8, b bytea, s timestamptz)\n"
                   "ALTER ROLE sync SET DateStyle = 'German'\nALTER ROLE sync SET extra_float_digits = -3\n"
                   "ALTER ROLE sync SET bytea_output = 'escape'\nALTER ROLE sync SET TimeZone = 'Asia/Tokyo'\n"
                   "ALTER ROLE sync SET default_transaction_isolation = 'serializable'");
    site_reopen(site);
    site_sql(site, "ALTER ROLE sync RESET ALL");
    const Shape *shape = site_shape(site, "t", "id|d,f,b,s");
    site_insert(site, shape, "~,2027-02-01,0.30000000000000004,ab,2027-01-31 14:00:00+00:00");
    assert_string_equal(site_fetch(site, shape, "1"), "1,2027-02-01,0.30000000000000004,ab,2027-01-31 14:00:00+00");
}

static void defaults_tell_the_time_in_the_system_s_zone(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t (id {key}, s timestamptz, zone text DEFAULT current_setting('TimeZone'))");
    site->system.timezone = "Europe/Paris";
    site_reopen(site);
    const Shape *shape = site_shape(site, "t", "id|s,zone");
    assert_string_equal(site_insert(site, shape, "~,2027-01-31 14:00:00+00:00,~"),
                        site->type == &postgres_connector ? "2027-01-31 14:00:00+00,Europe/Paris"
                                                          : "2027-01-31 15:00:00+01,Europe/Paris");
}

static void rows_move_between_partitions(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE SCHEMA other\n"
                   "CREATE TABLE other.t (id serial, part int, PRIMARY KEY (id, part)) PARTITION BY LIST (part)\n"
                   "CREATE TABLE other.t1 PARTITION OF other.t FOR VALUES IN (1)\n"
                   "CREATE TABLE other.t2 PARTITION OF other.t FOR VALUES IN (2)");
    site_prepare(site, "other.t", "changed", false);
    const Shape *shape = site_shape(site, "other.t", "id|part");
    assert_false(shape->table->records_deletes); /* A partition that is dropped fires no trigger. */
    assert_string_equal(site_insert(site, shape, "~,1|~,2"), "1|2");
    assert_string_equal(site_update(site, shape, "1|2", "~,2|~,3"), "2|refused");
    assert_string_equal(site_all(site, "other.t2", "id"), "1|2");
    site_prepare(site, "other.t", "changed", true);
    assert_int_equal(site_table(site, "other.t1")->n_columns, 2);
}

static void a_row_policy_refuses_rows_and_not_the_table(void **state)
{
    Site *site = *state;
    const Shape *people = site_people(site);
    site_sql(site, "ALTER TABLE people ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY\n"
                   "CREATE POLICY p ON people USING (name <> 'hidden')");
    assert_string_equal(site_insert(site, people, "~,hidden,-|~,Ann,-"), "refused|Ann,-");
    assert_string_equal(site_update(site, people, batch_row(site->stored, 1)->data, "~,hidden,~"), "refused");
}

static void a_row_that_may_not_be_changed_is_not_missing(void **state)
{
    Site *site = *state;
    site_insert(site, site_people(site), "~,Ann,-");
    site_sql(site, "ALTER TABLE people ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY\n"
                   "CREATE POLICY p ON people FOR SELECT USING (true)");
    const Shape *people = site_shape(site, "people", "id|name");
    Batch *found = site_batch(site, 2);
    site_begin(site);
    ok(site,
       site->type->fetch(site->hub, people, site_rows(site, "1"), true, found, &site->error) && found->count == 1);
    assert_string_equal(site_write(site, OPERATION_UPDATE, people, site_rows(site, "1"), site_rows(site, "~,Anne")),
                        "refused");
}

static void a_swallowed_write_is_refused(void **state)
{
    Site *site = *state;
    const Shape *people = site_people(site);
    site_insert(site, people, "~,Ann,-");
    site_sql(site, "CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'\n"
                   "CREATE TRIGGER a BEFORE INSERT OR UPDATE ON people FOR EACH ROW WHEN (NEW.name = 'x') "
                   "EXECUTE FUNCTION swallow()\n"
                   "CREATE TRIGGER b BEFORE DELETE ON people FOR EACH ROW EXECUTE FUNCTION swallow()");
    assert_string_equal(site_insert(site, people, "~,x,-|~,Bob,-"), "refused|Bob,-");
    assert_string_equal(site_update(site, people, "1|99", "~,x,~|~,x,~"), "refused|missing");
    assert_string_equal(site_delete(site, people, "1|99"), "refused|missing");
}

static void an_after_trigger_is_read_back(void **state)
{
    Site *site = *state;
    const Shape *people = site_people(site);
    site_sql(site, "CREATE FUNCTION mend() RETURNS trigger LANGUAGE plpgsql AS "
                   "'BEGIN UPDATE people SET email = name WHERE id = NEW.id; RETURN NULL; END'\n"
                   "CREATE TRIGGER a AFTER INSERT OR UPDATE OF name ON people FOR EACH ROW EXECUTE FUNCTION mend()");
    assert_string_equal(site_insert(site, people, "~,Ann,-"), "Ann,Ann");
    assert_string_equal(site_update(site, people, "1", "~,Anne,~"), "Anne,Anne");
}

static void a_view_is_written(void **state)
{
    Site *site = *state;
    site_people(site);
    site_sql(site, "CREATE VIEW v AS SELECT id, name FROM people WHERE name <> 'x'");
    const Shape *shape = site_shape(site, "v", "id|name");
    assert_string_equal(site_insert(site, shape, "~,Ann|~,x"), "Ann|refused");
    assert_string_equal(site_update(site, shape, site->stored->values[0].data, "~,Anne"), "Anne");
    assert_string_equal(site_all(site, "people", "name"), "Anne");
}

static void a_truncate_leaves_the_record_of_deletes_incomplete(void **state)
{
    Site *site = *state;
    site_people(site);
    site_prepare(site, "people", NULL, false);
    const Shape *shape = site_shape(site, "people", "id|");
    int64_t since_us = clock_now_us();
    bool complete = false;
    ok(site, site->type->deleted_keys(site->hub, shape, since_us, 9, site_batch(site, 2), &complete, &site->error) &&
                 complete);
    site_sql(site, "TRUNCATE people");
    ok(site, site->type->deleted_keys(site->hub, shape, since_us, 9, site_batch(site, 2), &complete, &site->error) &&
                 !complete);
}

static void a_delete_that_was_cut_short_leaves_the_record_incomplete(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t AS SELECT generate_series(0, " G_STRINGIFY(
                       SQL_DELETED_MAX_LIST) " + 1) AS id\n"
                                             "ALTER TABLE t ADD PRIMARY KEY (id)");
    site_prepare(site, "t", NULL, false);
    const Shape *shape = site_shape(site, "t", "id|");
    int64_t since_us = clock_now_us();
    site_sql(site, "DELETE FROM t");
    Batch *keys = site_batch(site, 2);
    bool complete = true;
    ok(site, site->type->deleted_keys(site->hub, shape, since_us, SIZE_MAX, keys, &complete, &site->error));
    assert_true(!complete && !keys->count);
}

static void close_keys_are_told_from_those_between_them(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE DOMAIN number AS integer");
    const struct {
        const char *type;
        int64_t first;
    } cases[] = {{"smallint", -20}, {"smallint", 32700}, {"number", -2147483647}, {"bigint", 99999999999999900}};
    for (size_t c = 0; c < G_N_ELEMENTS(cases); c++) {
        const char *name = arena_printf(site->arena, "t%zu", c);
        site_sql(site, arena_printf(site->arena,
                                    "CREATE TABLE %s (id %s PRIMARY KEY, n integer)\n"
                                    "INSERT INTO %s SELECT %" PRId64 " + n, n FROM generate_series(-1, 60) n",
                                    name, cases[c].type, name, cases[c].first));
        Batch *keys = site_batch(site, 1), *found = site_batch(site, 2);
        for (int n = 57; n >= 0; n -= 3)
            *batch_add(keys) = value_of_int(site->arena, cases[c].first + n);
        const Shape *shape = site_shape(site, name, "id|n");
        site_begin(site);
        ok(site, site->type->fetch(site->hub, shape, keys, true, found, &site->error));
        site_write(site, OPERATION_DELETE, shape, keys, NULL);
        site_commit(site);
        const Batch *left = site_scan(site, shape, NULL);
        assert_true(found->count == keys->count && left->count == 62 - keys->count);
        for (size_t i = 0; i < found->count; i++)
            assert_int_equal(value_to_int(batch_row(found, i)[1]) % 3, 0);
        for (size_t i = 0; i < left->count; i++)
            assert_true(value_to_int(batch_row(left, i)[1]) % 3 || value_to_int(batch_row(left, i)[1]) == 60);
    }
}

static void a_prepared_transaction_holds_the_horizon(void **state)
{
    Site *site = *state;
    site_people(site);
    site_horizon(site);
    int64_t before_us = clock_now_us();
    ok(site, site->type->begin(site->app, BEGIN_WRITE, &site->error));
    site_sql(site, "INSERT INTO people (name) VALUES ('Ann')\nPREPARE TRANSACTION 'late'");
    /* COMMIT PREPARED must come alone. Outside a transaction libpq's connector sends its settings first; inside one,
     * psqlODBC sends a BEGIN. */
    if (site->type != &postgres_connector)
        site->type->rollback(site->app);
    site_horizon(site);
    int64_t safe_us = site_horizon(site).safe_us;
    site_sql(site, "COMMIT PREPARED 'late'");
    assert_true(safe_us <= before_us);
}

static void a_read_that_is_cut_short_is_an_error(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE VIEW v AS SELECT i, CASE WHEN i = 20000 THEN pg_terminate_backend(pg_backend_pid()) END "
                   "FROM generate_series(1, 90000) i");
    ok(site, site->scan = site->type->scan(site->hub, site_shape(site, "v", "i|case"), &(Selection){0}, &site->error));
    for (Batch *some = site_batch(site, 2); site->type->scan_next(site->scan, some, &site->error); batch_clear(some))
        assert_true(some->count > 0);
    site_expect_error(site, ERROR_SYSTEM, "");
}

static void a_slow_statement_outlasts_the_timeout(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE VIEW v AS SELECT 1 AS id FROM pg_sleep(0.9)");
    site->system.timeout_ms = 100;
    site_reopen(site);
    site->system.timeout_ms = 300;
    assert_string_equal(site_all(site, "v", "id"), "1");
}

int postgres_tests(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(what_the_server_makes_of_a_value_is_reported),
        SITE_TEST(a_large_insert_notices_new_triggers),
        SITE_TEST(a_nul_is_refused),
        SITE_TEST(a_role_s_settings_change_nothing),
        SITE_TEST(defaults_tell_the_time_in_the_system_s_zone),
        SITE_TEST(rows_move_between_partitions),
        SITE_TEST(a_row_policy_refuses_rows_and_not_the_table),
        SITE_TEST(a_row_that_may_not_be_changed_is_not_missing),
        SITE_TEST(a_swallowed_write_is_refused),
        SITE_TEST(an_after_trigger_is_read_back),
        SITE_TEST(a_view_is_written),
        SITE_TEST(a_truncate_leaves_the_record_of_deletes_incomplete),
        SITE_TEST(a_delete_that_was_cut_short_leaves_the_record_incomplete),
        SITE_TEST(close_keys_are_told_from_those_between_them),
        SITE_TEST(a_prepared_transaction_holds_the_horizon),
        SITE_TEST(a_read_that_is_cut_short_is_an_error),
        SITE_TEST(a_slow_statement_outlasts_the_timeout),
    };
    return cmocka_run_group_tests_name("postgres", tests, NULL, NULL);
}
