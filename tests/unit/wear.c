#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "hub/merge/wear.h"

/* 1 if the second is the first worn, and 0 if they are just different. Negative if the first is worn. */
static int direction_of(Type type, const char *first, const char *second)
{
    g_autoptr(Arena) arena = arena_new();
    return wear_explains(type, value_of(first), value_of(second), arena) -
           2 * wear_explains(type, value_of(second), value_of(first), arena);
}

static void the_fuller_value_is_the_original(void **state G_GNUC_UNUSED)
{
    assert_int_equal(direction_of(TYPE_TEXT, "Évry", "ÉVRY"), 1);
    assert_int_equal(direction_of(TYPE_TEXT, "Ada@Example.com", "ada@example.com"), 1);
    assert_int_equal(direction_of(TYPE_TEXT, " Ada ", "Ada"), 1);
    assert_int_equal(direction_of(TYPE_DECIMAL, "12.345", "12.350"), 1);
    assert_int_equal(direction_of(TYPE_DATETIME, "2027-01-31 14:00:00.75", "2027-01-31 14:00:01"), 1);
    assert_int_equal(direction_of(TYPE_TIMESTAMP, "2027-01-31 14:00:00.254+00:00", "2027-01-31 14:00:00.25+00:00"), 1);
}

static void other_differences_are_no_wear(void **state G_GNUC_UNUSED)
{
    assert_int_equal(direction_of(TYPE_TEXT, "Ada", "ADAM"), 0);
    assert_int_equal(direction_of(TYPE_TEXT, "Ada", NULL), 0);
    assert_int_equal(direction_of(TYPE_DECIMAL, "12.345", "12.34"), 0);
    assert_int_equal(direction_of(TYPE_DECIMAL, "NaN", "12"), 0);
    assert_int_equal(direction_of(TYPE_INTEGER, "12", "10"), 0);
    assert_int_equal(direction_of(TYPE_DATETIME, "infinity", "2027-01-31 14:00:01"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fuller_value_is_the_original),
        cmocka_unit_test(other_differences_are_no_wear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
