/* Rows to JSON and back, and the addresses of an API. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "connectors/json/record.h"
#include "connectors/rest/url.h"
#include "hub/base/json.h"

static Span parsed(const char *text)
{
    Span span;
    assert_null(span_parse(text, strlen(text), &span));
    return span;
}

static Shape shape_of(Table *table, const char *column, Type type)
{
    const Column **columns = arena_array(table->arena, const Column *, 1);
    Type *types = arena_array(table->arena, Type, 1);
    columns[0] = table_column(table, column);
    types[0] = type;
    return (Shape){.table = table, .columns = columns, .types = types, .n_columns = 1};
}

static Value read_one(Table *table, const char *json, const char *column, Type type)
{
    Shape shape = shape_of(table, column, type);
    Value value;
    json_record_read(&shape, parsed(json), &value, table->arena);
    return value;
}

/* The object, or why there is none. */
static const char *write_one(Table *table, const char *present, const char *column, Type type, const char *value)
{
    Shape shape = shape_of(table, column, type);
    JsonWriting writing = {.present = present ? parsed(present) : SPAN_ABSENT, .quote_long_numbers = true};
    g_autoptr(GString) out = g_string_new(NULL);
    Value row = value_of(value);
    const char *fault = json_record_write(&shape, &row, &writing, table->arena, out);
    return fault ? fault : arena_copy(table->arena, out->str, out->len);
}

static void values_are_read_exactly(void **state)
{
    Table *t = *state;
    assert_string_equal(read_one(t, "{\"n\": 123456789012345678901234567890}", "n", TYPE_DECIMAL).data,
                        "123456789012345678901234567890");
    assert_string_equal(read_one(t, "{\"a\": {\"b\": [1, 19.90]}}", "a.b.1", TYPE_DECIMAL).data, "19.90");
    assert_string_equal(read_one(t, "{\"@odata.id\": \"x\"}", "@odata.id", TYPE_TEXT).data, "x");
    assert_string_equal(read_one(t, "{\"\\u00e9\": \"\\ud83d\\ude00\\n\"}", "é", TYPE_TEXT).data, "😀\n");
    assert_string_equal(read_one(t, "{\"j\": \"a\"}", "j", TYPE_JSON).data, "\"a\"");
    assert_int_equal(read_one(t, "{\"s\": \"a\\u0000b\"}", "s", TYPE_TEXT).size, 3);
    assert_false(g_utf8_validate(read_one(t, "{\"s\": \"\\ud83d\"}", "s", TYPE_TEXT).data, -1, NULL));
    assert_null(read_one(t, "{\"a\": 5}", "a.b", TYPE_TEXT).data);
    assert_memory_equal(read_one(t, "{\"b\": \"AP8\"}", "b", TYPE_BYTES).data, "\0\xff", 2);
    assert_non_null(value_unreadable(read_one(t, "{\"b\": \"not base64!\"}", "b", TYPE_BYTES)));
}

static void values_are_written_in_json_s_own_types(void **state)
{
    static const struct {
        Type type;
        const char *value, *json;
    } cases[] = {
        {TYPE_TEXT, "12", "\"12\""},
        {TYPE_TEXT, "a\"\\\x01", "\"a\\\"\\\\\\u0001\""},
        {TYPE_ANY, "12", "12"},
        {TYPE_ANY, "007", "\"007\""},
        {TYPE_ANY, "", "\"\""},
        {TYPE_DECIMAL, "19.90", "19.90"},
        {TYPE_DECIMAL, "0.1234567890123456789", "\"0.1234567890123456789\""},
        {TYPE_INTEGER, "9007199254740991", "9007199254740991"},
        {TYPE_INTEGER, "-9007199254740993", "\"-9007199254740993\""},
        {TYPE_BOOLEAN, "true", "true"},
        {TYPE_TIMESTAMP, "2027-01-31 14:00:00.25+00:00", "\"2027-01-31T14:00:00.25Z\""},
        {TYPE_BYTES, "\xff", "\"/w==\""},
        {TYPE_JSON, "[1, 2]", "[1, 2]"},
        {TYPE_DATE, NULL, "null"},
    };
    Table *table = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(write_one(table, NULL, "v", cases[i].type, cases[i].value),
                            arena_printf(table->arena, "{\"v\":%s}", cases[i].json));
    assert_non_null(strstr(write_one(table, NULL, "v", TYPE_FLOAT, "NaN"), "cannot hold"));
}

static void a_nested_write_keeps_its_neighbours_to_the_digit(void **state)
{
    Table *t = *state;
    const char *present =
        "{\"x\": 1, \"a\": {\"big\": 99999999999999999999999, \"c\": 1}, \"l\": [1, 2], \"s\": \"t\"}";
    assert_string_equal(write_one(t, present, "a.c", TYPE_INTEGER, "2"),
                        "{\"a\":{\"big\":99999999999999999999999,\"c\":2}}");
    assert_string_equal(write_one(t, present, "l.3.k", TYPE_INTEGER, "9"), "{\"l\":[1,2,null,{\"k\":9}]}");
    assert_string_equal(write_one(t, NULL, "p.q.0", TYPE_TEXT, "z"), "{\"p\":{\"q\":[\"z\"]}}");
    assert_non_null(strstr(write_one(t, present, "s.c", TYPE_TEXT, "z"), "would replace"));
}

static void assert_agrees(Span span, json_object *tree, Arena *arena)
{
    size_t count = 0;
    for (Span name, value = SPAN_ABSENT; span_next(span, &name, &value); count++)
        if (!name.start)
            assert_agrees(value, json_at(tree, count), arena);
        else if (path_follow(span, span_value(name, arena).data).start == value.start)
            assert_agrees(value, json_get(tree, span_value(name, arena).data), arena);
    if (span_kind(span) == KIND_ARRAY)
        assert_int_equal(count, json_count(tree));
    if (span_kind(span) == KIND_STRING && g_utf8_validate(span_value(span, arena).data, -1, NULL))
        assert_string_equal(span_value(span, arena).data, json_object_get_string(tree));
}

/* json-c is laxer than the standard, so it cannot say what must be refused. */
static void what_is_accepted_reads_as_json_c_reads_it(void **state)
{
    static const char seed[] = "{\"a\": [1, -2.5e3, true, null, {\"b\": \"x\\n\\u00e9\\\\\"}], \"c\": {}, \"d\": [[]]}";
    static const char pieces[] = "{}[],:\"\\ 019-.eEu";
    int accepted = 0;
    g_random_set_seed(1);
    for (int round = 0; round < 50000; round++) {
        size_t size = sizeof seed - 1 - (round % 50 ? 0 : (size_t)g_random_int_range(0, sizeof seed - 1));
        g_autofree char *text = g_memdup2(seed, size);
        for (int i = round % 3; i >= 0; i--)
            text[g_random_int() % size] = pieces[g_random_int() % (sizeof pieces - 1)];
        Span span;
        if (span_parse(text, size, &span))
            continue;
        g_autoptr(json_object) tree = json_tokener_parse(arena_copy(((Table *)*state)->arena, text, size));
        assert_non_null(tree);
        assert_agrees(span, tree, ((Table *)*state)->arena);
        accepted++;
    }
    assert_in_range(accepted, 1000, 25000);
}

static void what_is_not_json_is_refused(G_GNUC_UNUSED void **state)
{
    g_autofree char *deep = g_strnfill(1000000, '[');
    const char *texts[] = {"", " ", "[1,]", "{\"a\"}", "01", "1.", "-", "\"\\x\"", "\"\\u12\"", "[1] 2", "NaN", deep};
    Span span;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_non_null(span_parse(texts[i], strlen(texts[i]), &span));
    assert_int_equal(span_fault_offset("[1, NaN, 3]", 11), 4);
}

static void a_message_has_room_for_the_deepest_value(void **state)
{
    Table *table = *state;
    g_autofree char *opening = g_strnfill(512, '['), *closing = g_strnfill(512, ']');
    const char *deep = arena_printf(table->arena, "%s%s", opening, closing);
    assert_null(span_check(value_of(deep)));
    assert_string_equal(read_one(table, write_one(table, NULL, "a.b", TYPE_JSON, deep), "a.b", TYPE_JSON).data, deep);
}

static void assert_url(char *made, const char *expected)
{
    assert_string_equal(made ? made : "(none)", expected);
    g_free(made);
}

static void urls_stay_inside_the_api(G_GNUC_UNUSED void **state)
{
    const char *page = "https://api.example/v1/t?page=1";
    assert_url(url_of("https://api.example/v1?k=1", "t?open=1", value_of("../a b?#")),
               "https://api.example/v1/t/..%2Fa%20b%3F%23?k=1&open=1");
    assert_url(url_of("https://api.example/", "t/", value_of("7")), "https://api.example/t/7/");
    assert_url(url_follow(page, "?page=2"), "https://api.example/v1/t?page=2");
    assert_url(url_follow(page, "https://API.example:443/x"), "https://API.example:443/x");
    assert_url(url_follow(page, "http://api.example/x"), "(none)");
    assert_url(url_follow(page, "//other.example/x"), "(none)");
    assert_url(url_follow(page, "https://api.example@other.example/"), "(none)");
    assert_false(url_takes_key(value_of("")) || url_takes_key(value_of("..")));
    assert_url(url_next_link("<a>; rel=\"prev\", <b,c>; title=\"x\"; rel=\"last next\""), "b,c");
    assert_url(url_next_link("<a>; rel=next"), "a");
    assert_url(url_next_link("<a>; rel=\"next-archive\", <b>; title=\"; rel=next\""), "(none)");
}

static int make_table(void **state)
{
    *state = json_table_new("t", (const char *const[]){"id", NULL});
    return 0;
}

static int free_table(void **state)
{
    table_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_exactly),
        cmocka_unit_test(values_are_written_in_json_s_own_types),
        cmocka_unit_test(a_nested_write_keeps_its_neighbours_to_the_digit),
        cmocka_unit_test(what_is_accepted_reads_as_json_c_reads_it),
        cmocka_unit_test(what_is_not_json_is_refused),
        cmocka_unit_test(a_message_has_room_for_the_deepest_value),
        cmocka_unit_test(urls_stay_inside_the_api),
    };
    return cmocka_run_group_tests(tests, make_table, free_table);
}
