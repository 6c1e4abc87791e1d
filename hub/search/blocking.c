#include "hub/search/blocking.h"

#include <math.h>

#include "hub/search/shifts.h"

enum {
    WINDOW = 10,          /* Where a term is past LARGEST_BLOCK, a row meets this many on each side. */
    MOST_CANDIDATES = 40, /* For one row. */
    CHANCE_MEETINGS = 8,  /* What two rows share must be so rare that about this many others would by chance. */
    PAIR_BITS = 3, /* For sharing two common values, besides their own bits: a third may be common and mistyped. */
    ROWS_AHEAD = 8,
};

typedef struct {
    uint32_t visit; /* The last row and field that met this one. */
    float bits;
} Meeting;

/* What one thread needs to go through rows. */
typedef struct {
    const BlockIndex *blocks;
    const Model *model;
    Meeting *meetings; /* Per row. */
    uint32_t *met;
    size_t n_met;
    uint32_t visit, first_visit;
} Walk;

/* The place of the first of `rows` that comes after `row`, with no branch to mispredict. */
static uint32_t place_after(const uint32_t *rows, uint32_t size, uint32_t row)
{
    uint32_t at = 0;
    for (; size > 1; size -= size / 2)
        at += rows[at + size / 2] <= row ? size / 2 : 0;
    return at + (rows[at] <= row);
}

/* Credits the rows after `row` that have the term, unless a rarer term of the same visit already has. */
static void meet(Walk *walk, uint32_t row, uint32_t term, float ceiling)
{
    const Lists *lists = &walk->blocks->rows_of_term;
    uint32_t size = list_size(lists, term);
    if (size < 2)
        return;
    const uint32_t *rows = lists->items + lists->starts[term];
    uint32_t first = place_after(rows, size, row), end = size > LARGEST_BLOCK ? MIN(size, first + WINDOW) : size;
    float bits = first < end ? MIN(log2f((float)walk->blocks->corpus->n_rows / (float)size), ceiling) : 0;
    uint32_t visit = walk->visit, first_visit = walk->first_visit;
    size_t n_met = walk->n_met;
    for (uint32_t at = first; at < end; at++) {
        Meeting *meeting = &walk->meetings[rows[at]];
        bool is_new = meeting->visit < first_visit;
        walk->met[n_met] = rows[at];
        n_met += is_new;
        *meeting = (Meeting){visit, meeting->bits * (float)!is_new + bits * (float)(meeting->visit != visit)};
    }
    walk->n_met = n_met;
}

static void prefetch_lists(const BlockIndex *blocks, uint32_t row)
{
    const Lists *terms = &blocks->terms_of_phrase, *rows = &blocks->rows_of_term;
    for (size_t field = 0; field < blocks->corpus->n_fields; field++) {
        uint32_t phrase = corpus_numbers(blocks->corpus, row)[field];
        if (phrase != CORPUS_EMPTY)
            for (uint32_t at = terms->starts[phrase]; at < terms->starts[phrase + 1]; at++)
                __builtin_prefetch(rows->items + rows->starts[terms->items[at]]);
    }
}

static void meet_all(Walk *walk, uint32_t row)
{
    const BlockIndex *blocks = walk->blocks;
    const Lists *terms = &blocks->terms_of_phrase, *pairs = &blocks->pairs_of_row;
    prefetch_lists(blocks, row);
    walk->n_met = 0;
    walk->first_visit = walk->visit + 1;
    for (size_t field = 0; field < blocks->corpus->n_fields; field++) {
        uint32_t phrase = corpus_numbers(blocks->corpus, row)[field];
        if (phrase == CORPUS_EMPTY)
            continue;
        walk->visit++;
        for (uint32_t at = terms->starts[phrase]; at < terms->starts[phrase + 1]; at++)
            meet(walk, row, terms->items[at], INFINITY);
    }
    walk->visit++;
    for (uint32_t at = pairs->starts[row]; at < pairs->starts[row + 1]; at++)
        meet(walk, row, pairs->items[at], PAIR_BITS);
}

/* What it adds to the terms' bits that another row has the very same value in a field. */
typedef struct {
    float alone;      /* Something only if the value is too common to be listed. */
    float following;  /* The same, given that it also has the same value in one of `leaders`. It may be negative. */
    uint32_t leaders; /* The rarer fields that this one follows. */
} Worth;

static Worth worth_of(const BlockIndex *blocks, const FieldModel *own, Phrase *const *row, size_t field)
{
    if (!row[field])
        return (Worth){0};
    float share = row[field]->share, chance = share;
    Worth worth = {.alone = share * (float)blocks->corpus->n_rows > LARGEST_BLOCK ? -log2f(share) : 0};
    for (size_t other = 0; other < blocks->corpus->n_fields; other++) {
        if (own->leaders >> other & 1 && row[other] && row[other]->share < share) {
            worth.leaders |= 1U << other;
            chance = MAX(chance, own->follows[other][GIVEN_EXACT][LEVEL_EXACT]);
        }
    }
    worth.following = worth.alone - log2f(chance / share);
    return worth;
}

static float shared_bits(const Walk *walk, uint32_t row, uint32_t other, const Worth *worths)
{
    const Corpus *corpus = walk->blocks->corpus;
    const uint32_t *mine = corpus_numbers(corpus, row), *theirs = corpus_numbers(corpus, other);
    uint32_t same = 0;
    for (size_t field = 0; field < corpus->n_fields; field++)
        same |= (uint32_t)(mine[field] == theirs[field]) << field;
    float bits = walk->meetings[other].bits;
    for (uint32_t left = same; left; left &= left - 1) {
        const Worth *worth = &worths[__builtin_ctz(left)];
        bits += same & worth->leaders ? worth->following : worth->alone;
    }
    return bits;
}

/* No less than shared_bits(), from only the few fields (a bit for each) in which the row's value is common. */
static float most_bits(const Walk *walk, uint32_t row, uint32_t other, const Worth *worths, uint32_t common)
{
    const Corpus *corpus = walk->blocks->corpus;
    float bits = walk->meetings[other].bits;
    for (; common; common &= common - 1) {
        int field = __builtin_ctz(common);
        bits += corpus_numbers(corpus, row)[field] == corpus_numbers(corpus, other)[field] ? worths[field].alone : 0;
    }
    return bits;
}

static int by_bits(const void *a, const void *b, void *data)
{
    const Meeting *meetings = data;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    float difference = meetings[second].bits - meetings[first].bits;
    return difference > 0 ? 1 : difference < 0 ? -1 : (first > second) - (first < second);
}

/* Leaves the best of the rows that were met at the start of `met`, and returns their number. */
static size_t choose(Walk *walk, uint32_t row)
{
    const Corpus *corpus = walk->blocks->corpus;
    Worth worths[SIMILAR_MAX_FIELDS];
    uint32_t common = 0;
    for (size_t field = 0; field < corpus->n_fields; field++) {
        worths[field] = worth_of(walk->blocks, &walk->model->fields[field], corpus_row(corpus, row), field);
        common |= (uint32_t)(worths[field].alone > 0) << field;
    }
    float enough = log2f((float)corpus->n_rows / CHANCE_MEETINGS);
    size_t count = 0;
    for (size_t i = 0; i < walk->n_met; i++) {
        __builtin_prefetch(corpus_numbers(corpus, walk->met[MIN(i + ROWS_AHEAD, walk->n_met - 1)]));
        uint32_t other = walk->met[i];
        if (most_bits(walk, row, other, worths, common) < enough)
            continue;
        walk->meetings[other].bits = shared_bits(walk, row, other, worths);
        if (walk->meetings[other].bits >= enough) {
            __builtin_prefetch(corpus_row(corpus, other));
            walk->met[count++] = other;
        }
    }
    if (count > MOST_CANDIDATES)
        qsort_r(walk->met, count, sizeof *walk->met, by_bits, walk->meetings);
    return MIN(count, MOST_CANDIDATES);
}

typedef struct {
    const BlockIndex *blocks;
    const Model *model;
    RowVisitor visit;
    void *data;
    Walk walks[SHIFTS_MOST_WORKERS];
} Tour;

static void walk_rows(Shift shift, void *data)
{
    Tour *tour = data;
    Walk walk = tour->walks[shift.worker]; /* A copy, or the workers would write to one cache line. */
    size_t room = tour->blocks->corpus->n_rows;
    if (!walk.blocks)
        walk = (Walk){.blocks = tour->blocks,
                      .model = tour->model,
                      .meetings = g_new0(Meeting, room),
                      .met = g_new(uint32_t, room)};
    for (uint32_t row = (uint32_t)shift.first; row < shift.end; row++) {
        meet_all(&walk, row);
        tour->visit(row, walk.met, choose(&walk, row), tour->data);
    }
    tour->walks[shift.worker] = walk;
}

void blocking_visit(const BlockIndex *blocks, const Model *model, RowVisitor visit, void *data)
{
    Tour tour = {.blocks = blocks, .model = model, .visit = visit, .data = data};
    shifts_run(blocks->corpus->n_rows, BLOCKING_SHIFT_ROWS, walk_rows, &tour);
    for (size_t i = 0; i < SHIFTS_MOST_WORKERS; i++) {
        g_free(tour.walks[i].meetings);
        g_free(tour.walks[i].met);
    }
}
