/* What a connector tells of tables. */
#include "tests/contract/connector/site.h"

static void columns_have_their_types_and_limits(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE c_h (id {key}, code VARCHAR(5) NOT NULL, price DECIMAL(9,3) DEFAULT 1, born DATE, "
                   "twice DECIMAL(10,3) GENERATED ALWAYS AS (price * 2) STORED, photo {bytes})\n"
                   "CREATE TABLE cxh (other INTEGER)");
    const Table *table = site_table(site, "c_h");
    const Column *columns = table->columns;
    assert_int_equal(table->n_columns, 6);
    assert_true(table->key.count == 1 && g_str_equal(table->key.names[0], "id"));
    assert_true(!table->is_view && !table->read_only && !table->records_deletes);
    assert_true(columns[0].type == TYPE_INTEGER && columns[0].automatic && !columns[0].nullable);
    assert_true(columns[1].type == TYPE_TEXT && columns[1].length == 5 && !columns[1].nullable &&
                !columns[1].has_default);
    assert_true(columns[2].type == TYPE_DECIMAL && columns[2].precision == 9 && columns[2].scale == 3);
    assert_true(columns[2].has_default && columns[2].nullable && !columns[2].generated);
    assert_true(columns[3].type == TYPE_DATE && columns[4].generated && columns[5].type == TYPE_BYTES);
}

static void a_missing_table_leaves_the_connector_working(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE t (b INTEGER NOT NULL, a INTEGER NOT NULL, PRIMARY KEY (a, b))");
    assert_null(site->type->describe(site->hub, "no'such\"table", &site->error));
    site_expect_error(site, ERROR_TABLE, "no'such\"table");
    Names key = site_table(site, "t")->key;
    assert_true(key.count == 2 && g_str_equal(key.names[0], "a") && g_str_equal(key.names[1], "b"));
}

static void tables_can_be_described_ahead(void **state)
{
    Site *site = *state;
    needs(site->type->describe_ahead);
    site_sql(site, "CREATE TABLE a (x INTEGER)\nCREATE TABLE \"b\\,\" (y INTEGER, z INTEGER)");
    ok(site, site->type->describe_ahead(site->hub, (const char *[]){"b\\,", "none", "a", NULL}, &site->error));
    site_sql(site, "ALTER TABLE a ADD COLUMN later INTEGER");
    assert_in_range(site_table(site, "a")->n_columns, 1, 2); /* Not every ODBC dialect asks ahead. */
    assert_int_equal(site_table(site, "a")->n_columns, 2);
    assert_string_equal(site_table(site, "b\\,")->columns[1].name, "z");
    assert_null(site->type->describe(site->hub, "none", &site->error));
    site_expect_error(site, ERROR_TABLE, "none");
}

static void odd_names_are_quoted(void **state)
{
    Site *site = *state;
    site_sql(site, "CREATE TABLE \"Order é\" (\"select\" {key}, \"a \"\"b' ?;\" VARCHAR(9) UNIQUE)");
    const Shape *shape = site_shape(site, "Order é", "select|a \"b' ?;");
    assert_string_equal(site_insert(site, shape, "~,x|~,x"), "x|duplicate");
    assert_string_equal(site_update(site, shape, site->stored->values[0].data, "~,y"), "y");
    site_prepare(site, "Order é", "when 'x' $navette$", false);
    assert_string_equal(site_delete(site, shape, site->stored->values[0].data), "deleted");
    site_prepare(site, "Order é", "when 'x' $navette$", true);
    assert_int_equal(site_table(site, "Order é")->n_columns, 2);
}

static const Index *index_on(const Table *table, const char *first_column)
{
    for (size_t i = 0; i < table->n_indexes; i++)
        if (table->indexes[i].columns.count && g_str_equal(table->indexes[i].columns.names[0], first_column))
            return &table->indexes[i];
    fail_msg("no index on %s", first_column);
    return NULL;
}

static void detail_gives_indexes_keys_checks_and_rights(void **state)
{
    Site *site = *state;
    site_people(site);
    site_sql(site, "CREATE TABLE pets (id {key}, owner BIGINT, legs INTEGER CHECK (legs < 9), "
                   "FOREIGN KEY (owner) REFERENCES people (id) ON DELETE CASCADE)\n"
                   "CREATE INDEX pets_legs ON pets (legs, owner)");
    Table *people = site_table(site, "people"), *pets = site_table(site, "pets");
    ok(site, site->type->detail(site->hub, people, &site->error) && site->type->detail(site->hub, pets, &site->error));
    assert_true(index_on(people, "email")->unique && index_on(people, "id")->unique);
    assert_true(!index_on(pets, "legs")->unique && index_on(pets, "legs")->columns.count == 2);
    assert_true(people->n_referrers == 1 && !people->n_references && pets->n_references == 1 && !pets->n_referrers);
    const ForeignKey *key = people->referrers;
    assert_true(g_str_equal(key->table, "pets") && g_str_equal(key->parent, "people"));
    assert_true(g_str_equal(key->columns.names[0], "owner") && g_str_equal(key->parent_columns.names[0], "id"));
    assert_int_equal(key->on_delete, ACTION_CASCADE);
    assert_true(pets->checks.count == 1 && strstr(pets->checks.names[0], "legs"));
    assert_true(pets->detailed && pets->may_select && pets->may_insert && pets->may_update && pets->may_delete);
}

static void the_list_of_tables_leaves_ours_out(void **state)
{
    Site *site = *state;
    site_people(site);
    site_prepare(site, NULL, NULL, false);
    site_prepare(site, "people", NULL, false);
    g_auto(GStrv) tables = site->type->list_tables(site->hub, &site->error);
    ok(site, tables);
    assert_true(g_strv_length(tables) == 1 && g_str_equal(tables[0], "people"));
}

static void a_view_is_read(void **state)
{
    Site *site = *state;
    site_insert(site, site_people(site), "~,Ann,a|~,Ann,b|~,Bob,c");
    site_sql(site, "CREATE VIEW tally AS SELECT name, COUNT(*) AS n FROM people GROUP BY name");
    const Shape *shape = site_shape(site, "tally", "name|n");
    assert_true(shape->table->is_view && shape->table->read_only);
    assert_string_equal(site_text(site, site_scan(site, shape, NULL)), "Ann,2|Bob,1");
    assert_string_equal(site_fetch(site, shape, "Bob"), "Bob,1");
}

int catalog_tests(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(columns_have_their_types_and_limits),
        SITE_TEST(a_missing_table_leaves_the_connector_working),
        SITE_TEST(tables_can_be_described_ahead),
        SITE_TEST(odd_names_are_quoted),
        SITE_TEST(detail_gives_indexes_keys_checks_and_rights),
        SITE_TEST(the_list_of_tables_leaves_ours_out),
        SITE_TEST(a_view_is_read),
    };
    return cmocka_run_group_tests_name("catalog", tests, NULL, NULL);
}
