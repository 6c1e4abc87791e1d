/* Expectation-maximisation. Pairs taken at random give u. The candidates that blocking finds hold nearly all the
 * duplicates, and give m and the prior.
 *
 * Every estimate starts from model_init()'s, which counts as a few pairs, so a small table stays near it. */
#include "hub/search/train.h"

#include <math.h>

#include "hub/search/blocking.h"
#include "hub/search/bridges.h"
#include "hub/search/dependence.h"
#include "hub/search/shifts.h"

enum {
    RANDOM_PAIRS = 40000,
    RANDOM_PAIRS_PER_ROW = 20,
    ROUNDS = 8, /* A multiple of 4, as each fourth weighs every pair. */
    PAIRS_BEHIND_M = 20,
    PAIRS_BEHIND_U = 200,
    HOPELESS_WEIGHT = -14, /* Before m is known. No m lifts such a pair into view. */
    SURE_WEIGHT = 8,       /* Either way. One round seldom brings such a pair into doubt, so most rounds leave it. */
};

static const float MOST_DIFFERING = 0.5F, MOST_NUMBER_SLIPS = 0.03F;

typedef struct {
    Corpus *corpus;
    Model *model;
    Model usual;
    Pairs *random, *candidates;
    BlockIndex *blocks;
    uint64_t telling; /* A bit for each field that tells relatives apart. Pairs that differ in one teach nothing. */
} Training;

typedef double Tally[SIMILAR_MAX_FIELDS][LEVEL_COUNT + 1];

static void draw_random_pairs(Training *training)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    size_t n_rows = training->corpus->n_rows;
    size_t wanted = MIN(MIN(RANDOM_PAIRS, RANDOM_PAIRS_PER_ROW * n_rows), n_rows * (n_rows - 1) / 2);
    for (size_t i = 0; i < wanted; i++) {
        uint32_t a = (uint32_t)g_rand_int_range(dice, 0, (gint32)n_rows);
        pairs_add(training->random, a, (uint32_t)((a + (size_t)g_rand_int_range(dice, 1, (gint32)n_rows)) % n_rows));
    }
}

static void tally_pair(Tally tally, const Pair *pair, size_t n_fields, double part)
{
    for (size_t field = 0; field < n_fields; field++)
        tally[field][pair->agreements[field].level] += part;
}

static void estimate(float *chances, const double *tally, const float *usual, double pairs_behind)
{
    double total = pairs_behind;
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        total += tally[level];
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        chances[level] = (float)((tally[level] + pairs_behind * usual[level]) / total);
}

static void learn_u(Training *training)
{
    Tally tally = {0};
    pairs_weigh(training->random, training->model, SURE_WEIGHT);
    for (size_t i = 0; i < pairs_count(training->random); i++) {
        const Pair *pair = pairs_at(training->random, i);
        tally_pair(tally, pair, training->model->n_fields, weight_to_probability(-pair->weight));
    }
    for (size_t field = 0; field < training->model->n_fields; field++)
        estimate(training->model->fields[field].u, tally[field], training->usual.fields[field].u, PAIRS_BEHIND_U);
}

static double part_duplicate(const Training *training, const Pair *pair)
{
    for (size_t field = 0; training->telling >> field; field++)
        if (training->telling >> field & 1 && model_differs(training->model, field, pair->agreements[field].level))
            return 0;
    return weight_to_probability(pair->weight);
}

static void discount_copies(Training *training)
{
    Corpus *corpus = training->corpus;
    g_autofree float *copies = g_new0(float, corpus->cells->len + 1);
    for (size_t i = 0; i < pairs_count(training->candidates); i++) {
        const Pair *pair = pairs_at(training->candidates, i);
        float part = (float)part_duplicate(training, pair);
        for (size_t field = 0; field < corpus->n_fields; field++) {
            if (pair->agreements[field].level == LEVEL_EXACT) {
                copies[pair->a * corpus->n_fields + field] += part;
                copies[pair->b * corpus->n_fields + field] += part;
            }
        }
    }
    corpus_rate_phrases(corpus, copies);
}

/* Left alone, the estimate can drift from duplicates to relatives, such as the tracks of one album. It shows as a field
 * in which the supposed duplicates mostly differ. Returns whether it found a new one. */
static bool find_drift(Training *training)
{
    const Model *model = training->model;
    for (size_t field = 0; field < model->n_fields; field++) {
        double differing = 0;
        for (Level level = 0; level < LEVEL_COUNT; level++)
            differing += model_differs(model, field, level) ? model->fields[field].m[level] : 0;
        if (differing > MOST_DIFFERING && !(training->telling >> field & 1)) {
            training->telling |= UINT64_C(1) << field;
            return true;
        }
    }
    return false;
}

/* Among duplicates that differ in one field: how many have a later field, and how many differ in that too. */
typedef struct {
    float seen, differing;
} Changes[SIMILAR_MAX_FIELDS][SIMILAR_MAX_FIELDS];

static void tally_changes(Changes changes, const Pair *pair, size_t n_fields, float part)
{
    for (size_t first = 0; first < n_fields; first++) {
        for (size_t field = first + 1; pair->agreements[first].level == LEVEL_DIFFERENT && field < n_fields; field++) {
            changes[field][first].seen += pair->agreements[field].level != LEVEL_MISSING ? part : 0;
            changes[field][first].differing += pair->agreements[field].level == LEVEL_DIFFERENT ? part : 0;
        }
    }
}

/* Only between fields that go together among strangers too. A first name and a date of birth do not, and if they could
 * differ for the price of one, a household would pass for one person. */
static void estimate_changes(Model *model, Changes changes)
{
    for (size_t field = 0; field < model->n_fields; field++) {
        FieldModel *own = &model->fields[field];
        for (size_t first = 0; first < field; first++)
            if ((own->leaders >> first | model->fields[first].leaders >> field) & 1)
                own->differs_with[first] =
                    (changes[field][first].differing + PAIRS_BEHIND_M * own->m[LEVEL_DIFFERENT]) /
                    (changes[field][first].seen + PAIRS_BEHIND_M);
    }
}

static void learn_duplicates(Training *training)
{
    Model *model = training->model;
    Tally tally = {0};
    Changes changes = {0};
    double duplicates = 0;
    for (size_t i = 0; i < pairs_count(training->candidates); i++) {
        const Pair *pair = pairs_at(training->candidates, i);
        double part = part_duplicate(training, pair);
        tally_pair(tally, pair, model->n_fields, part);
        tally_changes(changes, pair, model->n_fields, (float)part);
        duplicates += part;
    }
    for (size_t field = 0; field < model->n_fields; field++) {
        float *m = model->fields[field].m;
        const float *usual = training->usual.fields[field].m;
        estimate(m, tally[field], usual, PAIRS_BEHIND_M);
        /* What has not been seen to happen to a duplicate still may. */
        for (size_t level = 0; level < LEVEL_COUNT; level++)
            m[level] = MAX(m[level], usual[level] / 8);
        m[LEVEL_NUMBER] = MIN(m[LEVEL_NUMBER], MOST_NUMBER_SLIPS);
    }
    estimate_changes(model, changes);
    double n_rows = (double)(training->corpus->n_rows + MODEL_UNSEEN_ROWS);
    model->prior = log2((duplicates + MODEL_UNSEEN_ROWS / 4.0) / (n_rows * n_rows / 2));
}

typedef struct {
    const Model *model;
    Pairs **found; /* Per shift, so that their order does not depend on the threads. */
} Gathering;

static void consider(uint32_t row, uint32_t *others, size_t count, void *data)
{
    const Gathering *gathering = data;
    Pairs *found = gathering->found[row / BLOCKING_SHIFT_ROWS];
    for (size_t i = 0; i < count; i++)
        corpus_prefetch(found->corpus, others[i]);
    for (size_t i = 0; i < count; i++) {
        Pair *pair = pairs_add(found, row, others[i]);
        pair->weight = (float)pair_weigh(found, pair, gathering->model, NULL);
        if (pair->weight < HOPELESS_WEIGHT)
            pairs_drop_last(found);
    }
}

static void gather_candidates(Training *training)
{
    size_t n_shifts = shifts_count(training->corpus->n_rows, BLOCKING_SHIFT_ROWS);
    g_autofree Pairs **found = g_new(Pairs *, n_shifts);
    for (size_t i = 0; i < n_shifts; i++)
        found[i] = pairs_new(training->corpus);
    blocking_visit(training->blocks, training->model, consider, &(Gathering){training->model, found});
    g_clear_pointer(&training->blocks, block_index_free);
    for (size_t i = 0; i < n_shifts; i++) {
        g_array_append_vals(training->candidates->all, found[i]->all->data, found[i]->all->len);
        pairs_free(found[i]);
    }
}

/* Neither of the two shifts reads what the other writes. */
static void prepare(Shift shift, void *data)
{
    Training *training = data;
    if (shift.number) {
        training->blocks = block_index_new(training->corpus);
        return;
    }
    corpus_rate_words(training->corpus);
    corpus_rate_phrases(training->corpus, NULL);
    draw_random_pairs(training);
    learn_u(training);
    dependence_learn(training->corpus, training->model);
}

Pairs *train_model(Corpus *corpus, Model *model)
{
    model_init(model, corpus->n_fields, corpus->n_rows);
    g_autoptr(Pairs) random = pairs_new(corpus);
    Training training = {corpus, model, *model, random, pairs_new(corpus), NULL, 0};
    if (corpus->n_rows < 2)
        return training.candidates;

    shifts_run(2, 1, prepare, &training);
    gather_candidates(&training);

    for (int round = 0; round < ROUNDS; round++) {
        do
            learn_duplicates(&training);
        while (find_drift(&training));
        if (round % 2 == 0)
            discount_copies(&training);
        if (round % 4 == 0)
            learn_u(&training);
        pairs_weigh(training.candidates, model, round % 4 == 3 || !round ? INFINITY : SURE_WEIGHT);
    }
    bridges_add(training.candidates, model);
    return training.candidates;
}
