#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <math.h>

#include "hub/base/clock.h"
#include "hub/model/calendar.h"
#include "hub/model/decimal.h"
#include "hub/model/key.h"

#define BYTES(literal) ((Value){literal, sizeof(literal) - 1})

static Arena *arena;
static GTimeZone *paris;

static const char *parsed(Type type, const char *text, GTimeZone *zone)
{
    Value out = VALUE_NULL;
    const char *problem = value_parse(type, value_of(text), zone, arena, &out);
    assert_true(problem || strlen(out.data) == out.size);
    return problem ? problem : out.data;
}

static int64_t instant(const char *text)
{
    return value_to_instant(value_of(text));
}

static const struct {
    Type type;
    const char *text, *canonical;
} spellings[] = {
    {TYPE_INTEGER, " +007\r", "7"},
    {TYPE_INTEGER, "-0", "0"},
    {TYPE_INTEGER, "12.00", "12"},
    {TYPE_INTEGER, "1e3", "1000"},
    {TYPE_INTEGER, "-9223372036854775808", "-9223372036854775808"},
    {TYPE_DECIMAL, "19.90", "19.90"},
    {TYPE_DECIMAL, "-.5", "-0.5"},
    {TYPE_DECIMAL, "-0.00", "0.00"},
    {TYPE_DECIMAL, "005.", "5"},
    {TYPE_DECIMAL, "1.50E-3", "0.00150"},
    {TYPE_DECIMAL, "0e5", "0"},
    {TYPE_DECIMAL, "1234567890123456789012345678.0123456789", "1234567890123456789012345678.0123456789"},
    {TYPE_DECIMAL, "-inf", "-Infinity"},
    {TYPE_FLOAT, "0.10000000000000001", "0.1"},
    {TYPE_FLOAT, "100.0", "100"},
    {TYPE_FLOAT, "-0.0", "-0"},
    {TYPE_FLOAT, "1000000000000000", "1e+15"},
    {TYPE_FLOAT, "0.00001", "1e-05"},
    {TYPE_FLOAT, "4.9406564584124654e-324", "5e-324"},
    {TYPE_FLOAT, "nan", "NaN"},
    {TYPE_BOOLEAN, "T", "true"},
    {TYPE_BOOLEAN, "off", "false"},
    {TYPE_DATE, "2024/2/29", "2024-02-29"},
    {TYPE_DATE, "2027-01-31T00:00:00Z", "2027-01-31"},
    {TYPE_DATE, "-Infinity", "-infinity"},
    {TYPE_TIME, "9:05", "09:05:00"},
    {TYPE_TIME, "24:00:00", "24:00:00"},
    {TYPE_TIME, "14:00:00.250000", "14:00:00.25"},
    {TYPE_DATETIME, "2027-01-31T14:00:00+09:00", "2027-01-31 14:00:00"},
    {TYPE_DATETIME, "9999-12-31 23:59:59.9999999", "9999-12-31 23:59:59.999999"},
    {TYPE_DATETIME, "0001-01-01", "0001-01-01 00:00:00"},
    {TYPE_TIMESTAMP, "2027-01-01T00:30:00.1234565+0100", "2026-12-31 23:30:00.123457+00:00"},
    {TYPE_TIMESTAMP, "1900-01-01 00:00:00+00:09:21", "1899-12-31 23:50:39+00:00"},
    {TYPE_TIMESTAMP, "2027-01-31 14:00 UTC", "2027-01-31 14:00:00+00:00"},
    {TYPE_UUID, "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
    {TYPE_JSON, " {\"a\": [1.0, -2e3, \"\\u00e9\", null, {}]}", " {\"a\": [1.0, -2e3, \"\\u00e9\", null, {}]}"},
    {TYPE_TEXT, " Zoë 青木 😀 ", " Zoë 青木 😀 "},
};

static void common_spellings_become_canonical(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        assert_string_equal(parsed(spellings[i].type, spellings[i].text, NULL), spellings[i].canonical);
}

static void canonical_text_stays_as_it_is(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        assert_string_equal(parsed(spellings[i].type, spellings[i].canonical, NULL), spellings[i].canonical);
    size_t used = arena_size(arena);
    parsed(TYPE_INTEGER, "-12", NULL);
    parsed(TYPE_DECIMAL, "19.90", NULL);
    parsed(TYPE_FLOAT, "0.25", NULL);
    parsed(TYPE_TIMESTAMP, "2027-01-31 14:00:00.25+00:00", NULL);
    parsed(TYPE_UUID, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", NULL);
    assert_int_equal(arena_size(arena), used);
}

static void what_is_not_of_the_type_is_refused(void **state G_GNUC_UNUSED)
{
    static const struct {
        Type type;
        const char *problem, *texts[9];
    } cases[] = {
        {TYPE_INTEGER, "is not an integer", {"", "-", "1.5", "1 000", "0x10", "NaN", "five"}},
        {TYPE_INTEGER, "is out of range for a 64-bit integer", {"9223372036854775808", "-1e19"}},
        {TYPE_DECIMAL, "is not a number", {"", ".", "1,5", "1e", "1.2.3", "--1"}},
        {TYPE_DECIMAL, "has an exponent that is out of range", {"1e99999999999999999999"}},
        {TYPE_FLOAT, "is out of range for a float", {"1e999", "1e-999"}},
        {TYPE_BOOLEAN, "is not true or false", {"", "2"}},
        {TYPE_DATE, "is not a date such as 2027-01-31", {"", "01/02/2027", "20270131", "2027-01/31"}},
        {TYPE_DATE, "is not a day of the calendar", {"0000-00-00", "2020-00-15", "2100-02-29"}},
        {TYPE_DATE, "is outside the years 1 to 9999", {"10000-01-01", "0044-03-15 BC"}},
        {TYPE_DATE, "has a time of day, which a date cannot keep", {"2027-01-31 14:00"}},
        {TYPE_TIME, "is not a time such as 14:00:00", {"-838:59:59", "24:00:01", "12:60"}},
        {TYPE_TIMESTAMP, "is outside the years 1 to 9999", {"9999-12-31 23:00:00-05"}},
        {TYPE_UUID, "is not a UUID", {"", "a0eebc99", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11f"}},
        {TYPE_JSON, "is not valid JSON", {"", "NaN", "[1,]", "{'a':1}", "{\"a\"}", "01", "\"\\u12", "[1] 2"}},
        {TYPE_TEXT, "is not valid UTF-8", {"caf\xe9", "\xed\xa0\x80"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (const char *const *text = cases[i].texts; *text; text++)
            assert_string_equal(parsed(cases[i].type, *text, NULL), cases[i].problem);
    }
    Value out;
    assert_null(value_parse(TYPE_TEXT, BYTES("é\0é"), NULL, arena, &out));
    assert_non_null(value_parse(TYPE_TEXT, BYTES("é\0\xff"), NULL, arena, &out));
    assert_non_null(value_parse(TYPE_JSON, BYTES("1\0"), NULL, arena, &out));
    char *deep = memset(arena_text(arena, 100000), '[', 100000);
    assert_string_equal(parsed(TYPE_JSON, deep, NULL), "is JSON nested more than 512 deep");
}

static void any_double_reads_back(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = (uint64_t)g_rand_int(chance) << 32 | g_rand_int(chance);
        double number = g_rand_int_range(chance, -100000, 100000) / 1000.0;
        if (i % 2)
            memcpy(&number, &bits, sizeof number);
        Value text = value_of_double(arena, number);
        assert_true(isnan(number) || g_ascii_strtod(text.data, NULL) == number);
        assert_string_equal(parsed(TYPE_FLOAT, arena_printf(arena, "%.17g", number), NULL), text.data);
    }
}

static void a_number_becomes_the_double_that_glib_makes_of_it(void **state G_GNUC_UNUSED)
{
    const char *edges[] = {"0", "-0", "-0.00", "1e+21", "5e-324", "Infinity", "-Infinity", "9007199254740993"};
    g_autoptr(GRand) chance = g_rand_new_with_seed(3);
    for (size_t i = 0; i < 50000; i++) {
        g_autoptr(GString) text = g_string_new(i % 2 ? "-" : "");
        int count = g_rand_int_range(chance, 1, 20), point = g_rand_int_range(chance, 1, count + 1);
        for (int n = 0; n < count; n++)
            g_string_append_printf(text, n == point ? ".%d" : "%d", g_rand_int_range(chance, 0, 10));
        Value number = value_of(i < G_N_ELEMENTS(edges) ? edges[i] : text->str);
        double actual = value_to_double(number), expected = g_ascii_strtod(number.data, NULL);
        assert_true(actual == expected && !signbit(actual) == !signbit(expected));
    }
}

static void text_is_utf8_just_when_glib_says_so(void **state G_GNUC_UNUSED)
{
    for (size_t size = 0; size < 20; size++) {
        for (size_t at = 0; at <= size; at++) {
            for (int byte = 0; byte <= UINT8_MAX; byte++) {
                char text[] = "\001bcdefg\001\177jklmnopqrstu";
                text[at] = (char)byte;
                assert_int_equal(value_is_utf8((Value){text, size}), g_utf8_validate_len(text, size, NULL));
                text[at + 1] = '\xa9'; /* It ends a character of two bytes. */
                assert_int_equal(value_is_utf8((Value){text, size}), g_utf8_validate_len(text, size, NULL));
            }
        }
    }
}

static void a_float_has_the_digits_that_printf_would_give_it(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(2);
    for (int i = 0; i < 20000; i++) {
        double digits = i % 3 ? g_rand_double_range(chance, 1, 2) : i % 2 ? 1 : nextafter(2, 1);
        double number = ldexp(digits, g_rand_int_range(chance, -13, 49)) * (i % 5 ? 1 : -1);
        const char *expected = arena_printf(arena, "%.15g", number);
        for (int count = 16; g_ascii_strtod(expected, NULL) != number; count++)
            expected = arena_printf(arena, "%.*g", count, number);
        assert_string_equal(value_of_double(arena, number).data, expected);
    }
    assert_string_equal(value_of_double(arena, 1e-4).data, "0.0001");
    assert_string_equal(value_of_double(arena, nextafter(1e-4, 0)).data, "9.999999999999999e-05");
    assert_string_equal(value_of_double(arena, nextafter(1e15, 0)).data, "999999999999999.9");
}

static void days_agree_with_glib(void **state G_GNUC_UNUSED)
{
    for (int64_t day = -719162; day < 2932897; day += 97) {
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(day * 86400 + 1);
        g_autofree char *expected = g_date_time_format(time, "-%m-%d %T+00:00");
        Value text = value_of_instant(arena, day * US_PER_DAY + US_PER_SECOND);
        assert_string_equal(text.data, arena_printf(arena, "%04d%s", g_date_time_get_year(time), expected));
        assert_int_equal(value_to_instant(text), day * US_PER_DAY + US_PER_SECOND);
    }
}

static void daylight_saving_is_never_guessed_through(void **state G_GNUC_UNUSED)
{
    assert_string_equal(parsed(TYPE_TIMESTAMP, "2026-03-29 02:30", paris),
                        "is a local time that daylight saving skips");
    assert_string_equal(parsed(TYPE_TIMESTAMP, "2026-03-29 03:00", paris), "2026-03-29 01:00:00+00:00");
    assert_string_equal(parsed(TYPE_TIMESTAMP, "2026-10-25 02:30", paris), "2026-10-25 00:30:00+00:00");
    assert_string_equal(parsed(TYPE_DATETIME, "2026-03-29 02:30", paris), "2026-03-29 02:30:00");
    int64_t twice = instant("2026-10-25 02:30");
    assert_int_equal(zone_instant_before(paris, twice, instant("2026-10-25 01:00")), instant("2026-10-25 00:30"));
    assert_int_equal(zone_instant_before(paris, twice, instant("2026-10-25 01:45")), instant("2026-10-25 01:30"));
    for (int64_t since = instant("2026-10-24 22:00"); since < instant("2026-10-25 04:00");
         since += 10 * US_PER_MINUTE) {
        for (int64_t later = since; later < since + 3 * US_PER_HOUR; later += US_PER_MINUTE)
            assert_true(zone_wall(paris, later) >= zone_earliest_wall(paris, since));
    }
    assert_int_equal(zone_earliest_wall(paris, instant("2026-10-24 22:00")), instant("2026-10-25 00:00"));
}

static void decimals_are_rounded_and_scaled_by_digits(void **state G_GNUC_UNUSED)
{
    assert_string_equal(decimal_round(arena, value_of("19.9949"), 2).data, "19.99");
    assert_string_equal(decimal_round(arena, value_of("-99.995"), 2).data, "-100.00");
    assert_string_equal(decimal_round(arena, value_of("-0.004"), 2).data, "0.00");
    assert_string_equal(decimal_round(arena, value_of("1250"), -2).data, "1300");
    assert_string_equal(decimal_multiply(arena, value_of("12.34"), value_of("100")).data, "1234");
    assert_string_equal(decimal_multiply(arena, value_of("-999"), value_of("0.999999999999999999")).data,
                        "-998.999999999999999001");
    assert_string_equal(decimal_divide(arena, value_of("1200"), value_of("100")).data, "12.00");
    assert_string_equal(decimal_divide(arena, value_of("-1"), value_of("0.008")).data, "-125");
    assert_string_equal(decimal_divide(arena, value_of("100"), value_of("60")).data, "1.666666666666666666667");
    assert_string_equal(decimal_divide(arena, value_of("NaN"), value_of("60")).data, "NaN");
}

static void values_are_ordered_by_meaning(void **state G_GNUC_UNUSED)
{
    static const struct {
        Type type;
        const char *rising[10];
    } cases[] = {
        {TYPE_DECIMAL, {"-Infinity", "-10", "-9.5", "0", "0.01", "9", "10", "Infinity", "NaN"}},
        {TYPE_FLOAT, {"-Infinity", "-1e+20", "5e-324", "2", "10", "Infinity", "NaN"}},
        {TYPE_TIMESTAMP, {"-infinity", "2027-01-31 14:00:00+00:00", "2027-01-31 14:00:00.5+00:00", "infinity"}},
        {TYPE_TEXT, {"", "a", "ab", "é"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (const char *const *text = cases[i].rising; text[1]; text++) {
            assert_true(value_compare(cases[i].type, value_of(text[0]), value_of(text[1])) < 0);
            assert_true(value_compare(cases[i].type, value_of(text[1]), value_of(text[0])) > 0);
        }
    }
}

static void equality_loses_no_edit_and_imagines_none(void **state G_GNUC_UNUSED)
{
    assert_true(value_equal(TYPE_DECIMAL, value_of("1"), value_of("1.00")));
    assert_false(value_equal(TYPE_TEXT, value_of(""), VALUE_NULL));
    static const char *const same[][2] = {
        {"{\"b\":[1.0,null],\"a\":\"\\u00e9\\/\\n\"}", "{\"a\": \"é/\\u000A\", \"b\": [1, null]}"},
        {"[100000000000000000000, -0.0, 0.025]", "[1e20,0,25E-3]"},
        {"{\"\\u0000\":\"\\ud800\"}", " { \"\\u0000\" : \"\\uD800\" } "},
        {"\"\\ud83d\\ude00\"", "\"😀\""},
        {"{\"a\":1,\"b\":{},\"a\":2}", "{\"b\":{ },\"a\":2}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        assert_true(value_equal(TYPE_JSON, value_of(same[i][0]), value_of(same[i][1])));
    static const char *const different[][2] = {
        {"100000000000000000001", "100000000000000000002"},
        {"0.10000000000000000001", "0.1"},
        {"{\"a\":null}", "{}"},
        {"{\"a\\u0000b\":1}", "{\"a\\u0000c\":1}"},
        {"[\"\\ud800\"]", "[\"\\ud801\"]"},
        {"[1,2]", "[2,1]"},
        {"[[],1]", "[{},1]"},
        {"[true]", "[false]"},
        {"10", "-10"},
        {"10", "1"},
        {"1", "\"1\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(different); i++) {
        assert_false(value_equal(TYPE_JSON, value_of(different[i][0]), value_of(different[i][1])));
        assert_false(value_equal(TYPE_JSON, value_of(different[i][1]), value_of(different[i][0])));
    }
}

static void a_composite_key_splits_back(void **state G_GNUC_UNUSED)
{
    Value parts[] = {value_of("a,b"), value_of(""), value_of("c\\")};
    Value key = key_join(arena, parts, 3);
    Value back[4];
    assert_string_equal(key.data, "a\\,b,,c\\\\");
    assert_true(key_split(arena, key, back, 3));
    for (size_t i = 0; i < 3; i++)
        assert_string_equal(back[i].data, parts[i].data);
    assert_false(key_split(arena, key, back, 2));
    assert_false(key_split(arena, key, back, 4));
    parts[1] = VALUE_NULL;
    assert_true(value_is_null(key_join(arena, parts, 3)));
}

static void a_quoted_value_is_safe_and_short(void **state G_GNUC_UNUSED)
{
    assert_string_equal(value_quote(arena, TYPE_TEXT, BYTES("é\0\x1b\n\"\xff")), "\"é\\x00\\x1b\\n\\\"\\xff\"");
    assert_string_equal(value_quote(arena, TYPE_BYTES, BYTES("0123456789abcdefg")),
                        "\"\\x30313233343536373839616263646566…\" (17 bytes)");
    assert_string_equal(value_quote(arena, TYPE_TEXT, VALUE_NULL), "null");
}

static void short_values_do_not_collide_under_neighbouring_seeds(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint64_t seed = 0; seed < 8; seed++)
        for (int64_t number = 0; number < 2000; number++)
            assert_true(g_hash_table_add(seen, GSIZE_TO_POINTER(value_hash(value_of_int(arena, number), seed))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_spellings_become_canonical),
        cmocka_unit_test(canonical_text_stays_as_it_is),
        cmocka_unit_test(what_is_not_of_the_type_is_refused),
        cmocka_unit_test(any_double_reads_back),
        cmocka_unit_test(a_number_becomes_the_double_that_glib_makes_of_it),
        cmocka_unit_test(text_is_utf8_just_when_glib_says_so),
        cmocka_unit_test(a_float_has_the_digits_that_printf_would_give_it),
        cmocka_unit_test(days_agree_with_glib),
        cmocka_unit_test(daylight_saving_is_never_guessed_through),
        cmocka_unit_test(decimals_are_rounded_and_scaled_by_digits),
        cmocka_unit_test(values_are_ordered_by_meaning),
        cmocka_unit_test(equality_loses_no_edit_and_imagines_none),
        cmocka_unit_test(a_composite_key_splits_back),
        cmocka_unit_test(short_values_do_not_collide_under_neighbouring_seeds),
        cmocka_unit_test(a_quoted_value_is_safe_and_short),
    };
    arena = arena_new();
    paris = g_time_zone_new_identifier("Europe/Paris");
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    g_time_zone_unref(paris);
    arena_free(arena);
    return failed;
}
