/* The comparison of values, and what the model learns from tables whose duplicates are known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>

#include "hub/search/blocking.h"
#include "hub/search/train.h"

#include <cmocka.h>

static const Type texts[SIMILAR_MAX_FIELDS] = {TYPE_TEXT};

static const char *level_of(Type type, const char *a, const char *b)
{
    g_autoptr(Arena) arena = arena_new();
    return level_name(compare_phrases(phrase_new(arena, type, value_of(a)), phrase_new(arena, type, value_of(b))));
}

static void values_are_compared_as_people_mistype_them(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"Cédric", "CEDRIC", "exact"},
        {"Ce\u0301dric", "Cédric", "exact"},
        {"Straße", "STRASSE", "exact"},
        {"Łukasz Sørensen", "lukasz sorensen", "exact"},
        {"Ёлкин", "елкин", "exact"},
        {"ﾔﾏﾀﾞ", "やまだ", "exact"},
        {"O'Brien", "o brien", "exact"},
        {"٠١٢٣", "0123", "exact"},
        {"Martin", "Martni", "slip"},
        {"Martin Cédric", "Cédric Martin", "slip"},
        {"1976-03-12", "1976-12-03", "slip"},
        {"03/12/1976", "12/03/1976", "slip"},
        {"山田太郎", "山田太朗", "slip"},
        {"Drill X100", "Drill X200", "number"},
        {"Charlotte", "Chralote", "close"},
        {"Greta Kowalski", "Priya Kowalski", "faint"},
        {"Rob", "Robert", "part"},
        {"C. Martin", "Cédric Martin", "part"},
        {"C.", "Cédric", "initial"},
        {"Martin", "Dupont", "different"},
        {"Martin", " - ", "missing"},
        {"Martin", NULL, "missing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(level_of(TYPE_TEXT, cases[i][0], cases[i][1]), cases[i][2]);
        assert_string_equal(level_of(TYPE_TEXT, cases[i][1], cases[i][0]), cases[i][2]);
    }
    assert_string_equal(level_of(TYPE_REF, "1234", "1235"), "different");
    assert_string_equal(level_of(TYPE_DECIMAL, "19.90", "19.9"), "exact");
}

static void add_row(Corpus *corpus, const char *line)
{
    g_auto(GStrv) parts = g_strsplit(line, "|", -1);
    Value values[SIMILAR_MAX_FIELDS];
    for (size_t i = 0; i < corpus->n_fields; i++)
        values[i] = value_of(parts[i]);
    corpus_add(corpus, values);
}

static void a_value_in_another_field_counts_once(void **state)
{
    (void)state;
    g_autoptr(Corpus) corpus = corpus_new(texts, 2);
    add_row(corpus, "Yann|Le Goff");
    add_row(corpus, "Le Goff|Yann");
    add_row(corpus, "Le Goff|Pierre");
    g_autoptr(Pairs) pairs = pairs_new(corpus);
    const Agreement *both = pairs_add(pairs, 0, 1)->agreements;
    assert_true(both[0].level == LEVEL_SWAPPED && both[1].level == LEVEL_SWAPPED);
    const Agreement *one = pairs_add(pairs, 0, 2)->agreements;
    assert_true(one[0].level == LEVEL_DIFFERENT && one[1].level == LEVEL_MOVED);
}

/* The same word for the same two numbers. */
static const char *word(Arena *arena, guint32 kind, gint32 number)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(kind << 20 | (guint32)number);
    char *letters = arena_text(arena, 7);
    for (size_t i = 0; i < 7; i++)
        letters[i] = (char)g_rand_int_range(dice, 'a', 'z' + 1);
    return letters;
}

static void a_household_is_not_one_person(void **state)
{
    (void)state;
    enum { PEOPLE = 900, COPIED_ONE_IN = 10 };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    g_autoptr(Corpus) corpus = corpus_new(texts, 6);
    int person_of[2 * PEOPLE];
    for (int person = 0; person < PEOPLE; person++) {
        int house = person / 3;
        char *line = arena_printf(arena, "%s|%s|%s|%s|%s|%s", word(arena, 1, person % 400), word(arena, 2, house % 211),
                                  word(arena, 3, person), word(arena, 4, house), word(arena, 5, house % 40),
                                  word(arena, 6, house % 40));
        person_of[corpus->n_rows] = person;
        add_row(corpus, line);
        if (person % COPIED_ONE_IN == 0) {
            line[8 * g_rand_int_range(dice, 0, 6) + 2] = 'q';
            person_of[corpus->n_rows] = person;
            add_row(corpus, line);
        }
    }
    Model *model = arena_array(arena, Model, 1);
    g_autoptr(Pairs) pairs = train_model(corpus, model);
    int right = 0, wrong = 0;
    for (size_t i = 0; i < pairs_count(pairs); i++) {
        const Pair *pair = pairs_at(pairs, i);
        if (pair->weight >= 0)
            ++*(person_of[pair->a] == person_of[pair->b] ? &right : &wrong);
    }
    assert_int_equal(right, PEOPLE / COPIED_ONE_IN);
    assert_int_equal(wrong, 0);
}

static void an_email_made_from_a_name_does_not_count_it_again(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Corpus) corpus = corpus_new(texts, 3);
    for (int person = 0; person < 600; person++) {
        const char *first = word(arena, 1, person % 590), *last = word(arena, 2, person);
        add_row(corpus, arena_printf(arena, "%s|%s|%s.%s@customers.example.org", first, last, first, last));
    }
    Model *model = arena_array(arena, Model, 1);
    g_autoptr(Pairs) pairs = train_model(corpus, model);
    assert_int_equal(model->fields[2].embeds, 3);
    assert_true(pairs_count(pairs) >= 10);
    for (size_t i = 0; i < pairs_count(pairs); i++)
        assert_true(pairs_at(pairs, i)->weight < 0);
}

static void a_move_counts_as_one_change(void **state)
{
    (void)state;
    enum { PEOPLE = 3000, COPIED_ONE_IN = 5, MOVED_ONE_IN = 20 };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Corpus) corpus = corpus_new(texts, 5);
    for (int person = 0; person < PEOPLE; person++) {
        for (int copy = 0; copy <= (person % COPIED_ONE_IN == 0); copy++) {
            int street = (person + (copy && person % MOVED_ONE_IN == 0 ? 7 : 0)) % 701;
            add_row(corpus,
                    arena_printf(arena, "%s|%s|%s|%s|%s", word(arena, 1, person % 499), word(arena, 2, person),
                                 word(arena, 3, street), word(arena, 4, street % 90), word(arena, 5, street % 30)));
        }
    }
    Model *model = arena_array(arena, Model, 1);
    g_autoptr(Pairs) pairs = train_model(corpus, model);
    const Pair *moved = pairs_at(pairs, 0);
    assert_true(moved->a == 0 && moved->b == 1 && moved->weight > 0);
    double weights[5];
    pair_weigh(pairs, moved, model, weights);
    assert_true(weights[2] < -1 && weights[3] + weights[4] > weights[2] / 2);
}

static void count_pairs(uint32_t row, uint32_t *others, size_t count, void *total)
{
    (void)row, (void)others;
    *(atomic_size_t *)total += count;
}

static void common_values_do_not_make_blocking_quadratic(void **state)
{
    (void)state;
    enum { ROWS = 20000 };
    g_autoptr(Corpus) corpus = corpus_new(texts, 3);
    for (int i = 0; i < ROWS; i++) {
        g_autofree char *line = g_strdup_printf("John|surname%d|street%d", i % 50, i % 47);
        add_row(corpus, line);
    }
    corpus_rate_phrases(corpus, NULL);
    atomic_size_t count = 0;
    g_autofree Model *model = g_new(Model, 1);
    model_init(model, corpus->n_fields, ROWS);
    BlockIndex *blocks = block_index_new(corpus);
    blocking_visit(blocks, model, count_pairs, &count);
    block_index_free(blocks);
    assert_in_range(count, ROWS, 40 * ROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_compared_as_people_mistype_them),
        cmocka_unit_test(a_value_in_another_field_counts_once),
        cmocka_unit_test(a_household_is_not_one_person),
        cmocka_unit_test(an_email_made_from_a_name_does_not_count_it_again),
        cmocka_unit_test(a_move_counts_as_one_change),
        cmocka_unit_test(common_values_do_not_make_blocking_quadratic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
