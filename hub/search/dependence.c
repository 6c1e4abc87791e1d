/* Take pairs that agree on one field. If most of them plainly differ in some other field, the witness, then those that
 * do are nearly all of two things, since duplicates seldom differ outright. What else they agree on, they agree on
 * because of the first field. The model's own scores could not tell this: it is what fools them. */
#include "hub/search/dependence.h"

#include "hub/search/shifts.h"

enum { NEIGHBOUR_PAIRS = 2000, NEIGHBOUR_REACH = 8, FEWEST_FOLLOWING = 5, EMBEDDING_ROWS = 500 };

static const double DUPLICATES_DIFFERING = 0.15; /* In any one field, as a generous guess. */
static const double OFTEN_EMBEDDED = 0.25;

typedef struct {
    const Phrase *phrase;
    uint64_t head; /* The first letters, which spare most comparisons a look at the phrase. */
    uint32_t number;
} Ranked;

static uint64_t head_of(const Phrase *phrase)
{
    uint64_t head = 0;
    for (size_t i = 0; i < sizeof head; i++)
        head = head << 8 | (i < phrase->length ? phrase->letters[i] & 0xff : 0);
    return head;
}

static int by_letters(const void *a, const void *b)
{
    const Ranked *first = a, *second = b;
    if (first->head != second->head)
        return first->head < second->head ? -1 : 1;
    size_t shorter = MIN(first->phrase->length, second->phrase->length);
    int order = memcmp(first->phrase->letters, second->phrase->letters, shorter * sizeof(Letter));
    return order ? order : first->phrase->length - second->phrase->length;
}

/* For each of the field's phrases, where its rows start when they are sorted by it. `count` gets how many they are. */
static uint32_t *place_phrases(const Corpus *corpus, size_t field, size_t *count)
{
    g_autofree Ranked *ranked = g_new(Ranked, corpus->n_rows + 1);
    size_t n_ranked = 0;
    for (uint32_t i = 0; i < corpus->phrases->len; i++)
        if (corpus_usage(corpus, i)->field == field)
            ranked[n_ranked++] = (Ranked){corpus->phrases->pdata[i], head_of(corpus->phrases->pdata[i]), i};
    qsort(ranked, n_ranked, sizeof *ranked, by_letters);
    uint32_t *starts = g_new(uint32_t, corpus->phrases->len + 1);
    *count = 0;
    for (size_t i = 0; i < n_ranked; i++) {
        starts[ranked[i].number] = (uint32_t)*count;
        *count += corpus_usage(corpus, ranked[i].number)->n_rows;
    }
    return starts;
}

/* The rows that have the field, sorted by it. Equal ones are shuffled, as a table's order may follow another field. */
static uint32_t *sort_rows(const Corpus *corpus, size_t field, GRand *dice, size_t *count)
{
    g_autofree uint32_t *starts = place_phrases(corpus, field, count);
    g_autofree uint32_t *placed = g_new0(uint32_t, corpus->phrases->len + 1);
    uint32_t *rows = g_new0(uint32_t, *count + 1);
    for (uint32_t row = 0; row < corpus->n_rows; row++) {
        uint32_t phrase = corpus_numbers(corpus, row)[field];
        if (phrase == CORPUS_EMPTY)
            continue;
        uint32_t *equals = rows + starts[phrase], last = placed[phrase]++, lot = g_rand_int(dice) % (last + 1);
        equals[last] = equals[lot];
        equals[lot] = row;
    }
    return rows;
}

/* Rows that lie near each other when sorted by the field, and agree on it. */
static Pairs *draw_neighbours(const Corpus *corpus, size_t field, GRand *dice)
{
    size_t count;
    g_autofree uint32_t *rows = sort_rows(corpus, field, dice, &count);
    Pairs *pairs = pairs_new(corpus);
    for (size_t at = 0; at < count; at += count / NEIGHBOUR_PAIRS + 1) {
        const Phrase *phrase = corpus_row(corpus, rows[at])[field];
        size_t other = at + (size_t)g_rand_int_range(dice, 1, NEIGHBOUR_REACH);
        if (other >= count || corpus_row(corpus, rows[other])[field] != phrase)
            other = at + 1;
        if (other < count && level_agrees(compare_phrases(phrase, corpus_row(corpus, rows[other])[field])))
            pairs_add(pairs, rows[at], rows[other]);
    }
    return pairs;
}

/* For each field, the part of the pairs that have it which differ in it. */
static void rate_witnesses(const Pairs *pairs, Given how, size_t given, const Model *model, double *rates)
{
    double differing[SIMILAR_MAX_FIELDS] = {0}, seen[SIMILAR_MAX_FIELDS] = {0};
    for (size_t i = 0; i < pairs_count(pairs); i++) {
        const Agreement *agreements = pairs_at(pairs, i)->agreements;
        for (size_t field = 0; field < pairs->corpus->n_fields && level_given(agreements[given].level) == how;
             field++) {
            seen[field] += agreements[field].level != LEVEL_MISSING;
            differing[field] += model_differs(model, field, agreements[field].level);
        }
    }
    for (size_t field = 0; field < pairs->corpus->n_fields; field++)
        rates[field] = differing[field] / (seen[field] + FEWEST_FOLLOWING);
}

static void learn_field(const Pairs *pairs, Given how, size_t given, size_t field, const double *rates, Model *model)
{
    size_t witness = given;
    for (size_t other = 0; other < model->n_fields; other++)
        if (other != field && rates[other] > rates[witness])
            witness = other;
    if (rates[witness] < 0.5)
        return;

    double tally[LEVEL_COUNT] = {0}, total = 0;
    for (size_t i = 0; i < pairs_count(pairs); i++) {
        const Agreement *agreements = pairs_at(pairs, i)->agreements;
        if (level_given(agreements[given].level) == how && model_differs(model, witness, agreements[witness].level) &&
            agreements[field].level != LEVEL_MISSING) {
            tally[agreements[field].level]++;
            total++;
        }
    }
    double duplicates = total * DUPLICATES_DIFFERING * (1 - rates[witness]) / rates[witness];
    FieldModel *own = &model->fields[field];
    for (size_t level = 0; level < LEVEL_DIFFERENT; level++) {
        double strangers = tally[level] - duplicates * own->m[level];
        if (strangers >= FEWEST_FOLLOWING + 2 * own->u[level] * total) {
            own->follows[given][how][level] = (float)(strangers / (total - duplicates));
            own->leaders |= 1U << given;
        }
    }
}

static bool is_embedded(const Corpus *corpus, size_t field, size_t other)
{
    double seen = 0, held = 0;
    for (size_t row = 0; row < corpus->n_rows; row += corpus->n_rows / EMBEDDING_ROWS + 1) {
        Phrase *const *phrases = corpus_row(corpus, row);
        if (phrases[field] && phrases[other]) {
            seen++;
            held += phrase_holds(phrases[field], phrases[other]);
        }
    }
    return held > OFTEN_EMBEDDED * seen;
}

typedef struct {
    const Corpus *corpus;
    Pairs *of_field[SIMILAR_MAX_FIELDS];
} Neighbours;

static void draw_for_field(Shift shift, void *data)
{
    Neighbours *neighbours = data;
    g_autoptr(GRand) dice = g_rand_new_with_seed((guint32)shift.number);
    neighbours->of_field[shift.number] = draw_neighbours(neighbours->corpus, shift.number, dice);
}

void dependence_learn(const Corpus *corpus, Model *model)
{
    Neighbours neighbours = {.corpus = corpus};
    shifts_run(corpus->n_fields, 1, draw_for_field, &neighbours);
    for (size_t given = 0; given < corpus->n_fields; given++) {
        g_autoptr(Pairs) pairs = neighbours.of_field[given];
        for (size_t field = 0; field < corpus->n_fields; field++)
            model->fields[field].embeds |= (uint32_t)is_embedded(corpus, field, given) << given;
        for (Given how = 0; how < GIVEN_COUNT; how++) {
            double rates[SIMILAR_MAX_FIELDS] = {0};
            rate_witnesses(pairs, how, given, model, rates);
            for (size_t field = 0; field < corpus->n_fields; field++)
                if (field != given)
                    learn_field(pairs, how, given, field, rates, model);
        }
    }
}
