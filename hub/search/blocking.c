#include "hub/search/blocking.h"

#include <math.h>

#include "hub/search/numbering.h"
#include "hub/search/shifts.h"

enum {
    LARGEST_BLOCK = 100,  /* A term that more rows have is used only along with a second field. */
    WINDOW = 10,          /* Where even that is too common, a row meets this many on each side. */
    PAIRED_FIELDS = 5,    /* A row's rarest common values, which are taken two at a time. */
    MOST_CANDIDATES = 40, /* For one row. */
    CHANCE_MEETINGS = 8,  /* What two rows share must be so rare that about this many others would by chance. */
    PAIR_BITS = 3, /* For sharing two common values, besides their own bits: a third may be common and mistyped. */
    ROWS_AHEAD = 8,
};

/* Lists of numbers, end to end. */
typedef struct {
    uint32_t *starts; /* One more than there are lists. */
    uint32_t *items;
} Lists;

typedef struct {
    uint32_t visit; /* The last row and field that met this one. */
    float bits;
} Meeting;

struct Blocks {
    const Corpus *corpus;
    Lists terms_of_phrase; /* The whole value's term first, until they are sifted. */
    Lists pairs_of_row;    /* Terms that stand for two values. */
    Lists rows_of_term;    /* In order. */
    uint32_t n_terms;
};

/* What one thread needs to go through rows. */
typedef struct {
    const Blocks *blocks;
    const Model *model;
    Meeting *meetings; /* Per row. */
    uint32_t *met;
    size_t n_met;
    uint32_t visit, first_visit;
} Walk;

static void lists_clear(Lists *lists)
{
    g_free(lists->starts);
    g_free(lists->items);
}

static uint32_t list_size(const Lists *lists, uint32_t list)
{
    return lists->starts[list + 1] - lists->starts[list];
}

static void list_phrase_terms(Blocks *blocks, Numbering *numbering)
{
    const GPtrArray *phrases = blocks->corpus->phrases;
    GArray *items = g_array_new(false, false, sizeof(uint32_t));
    blocks->terms_of_phrase.starts = g_new0(uint32_t, phrases->len + 1);
    for (size_t i = 0; i < phrases->len; i++) {
        uint32_t terms[PHRASE_MAX_TERMS];
        size_t count = phrase_terms(phrases->pdata[i], false, terms);
        for (size_t t = 0; t < count; t++)
            numbering_prefetch(numbering, terms[t]);
        for (size_t t = 0; t < count; t++)
            terms[t] = numbering_of(numbering, terms[t]);
        g_array_append_vals(items, terms, (guint)count);
        blocks->terms_of_phrase.starts[i + 1] = items->len;
    }
    blocks->terms_of_phrase.items = (uint32_t *)(void *)g_array_free(items, false);
}

/* How many cells have each term of a phrase. */
static uint32_t *count_terms(const Blocks *blocks, uint32_t n_terms)
{
    const Lists *terms = &blocks->terms_of_phrase;
    uint32_t *counts = g_new0(uint32_t, n_terms + 1);
    for (size_t phrase = 0; phrase < blocks->corpus->phrases->len; phrase++)
        for (uint32_t at = terms->starts[phrase]; at < terms->starts[phrase + 1]; at++)
            counts[terms->items[at]] += corpus_usage(blocks->corpus, phrase)->n_rows;
    return counts;
}

static void insert_by_count(uint32_t *terms, size_t count, uint32_t term, const uint32_t *counts)
{
    for (; count && counts[terms[count - 1]] > counts[term]; count--)
        terms[count] = terms[count - 1];
    terms[count] = term;
}

/* For each term, a hash of the set of phrases that have it. */
static uint64_t *hash_owners(const Blocks *blocks, uint32_t n_terms)
{
    const Lists *terms = &blocks->terms_of_phrase;
    const GPtrArray *phrases = blocks->corpus->phrases;
    uint64_t *owners = g_new0(uint64_t, n_terms + 1);
    for (size_t i = 0; i < phrases->len; i++)
        for (uint32_t at = terms->starts[i]; at < terms->starts[i + 1]; at++)
            owners[terms->items[at]] += ((const Phrase *)phrases->pdata[i])->hash;
    return owners;
}

/* The parts of a rare word mostly lead to the very same rows. The one with the lowest number serves for all. */
static bool has_twin(uint32_t term, const uint32_t *others, size_t count, const uint64_t *owners)
{
    for (size_t i = 0; i < count; i++)
        if (others[i] < term && owners[others[i]] == owners[term])
            return true;
    return false;
}

/* Puts each phrase's rarest terms first, and drops those that are too common, are in one cell only or add nothing. */
static void sift_phrase_terms(Blocks *blocks, const uint32_t *counts, uint32_t n_terms)
{
    g_autofree uint64_t *owners = hash_owners(blocks, n_terms);
    Lists *terms = &blocks->terms_of_phrase;
    uint32_t from = 0, to = 0;
    for (size_t phrase = 0; phrase < blocks->corpus->phrases->len; phrase++) {
        uint32_t shared[PHRASE_MAX_TERMS];
        size_t n_shared = 0;
        for (; from < terms->starts[phrase + 1]; from++)
            if (counts[terms->items[from]] > 1 && counts[terms->items[from]] <= LARGEST_BLOCK)
                insert_by_count(shared, n_shared++, terms->items[from], counts);
        for (size_t i = 0; i < n_shared; i++)
            if (!has_twin(shared[i], shared, n_shared, owners))
                terms->items[to++] = shared[i];
        terms->starts[phrase + 1] = to;
    }
}

/* A value that is common is paired as it is. A rare one, which may be a common one mistyped, is found by itself. */
static void list_row_pairs(Blocks *blocks, Numbering *numbering, const uint32_t *counts)
{
    const Corpus *corpus = blocks->corpus;
    GArray *items = g_array_new(false, false, sizeof(uint32_t));
    blocks->pairs_of_row.starts = g_new0(uint32_t, corpus->n_rows + 1);
    for (size_t row = 0; row < corpus->n_rows; row++) {
        uint32_t common[SIMILAR_MAX_FIELDS];
        size_t n_common = 0;
        for (size_t field = 0; field < corpus->n_fields; field++) {
            uint32_t phrase = corpus_numbers(corpus, row)[field];
            if (phrase == CORPUS_EMPTY)
                continue;
            uint32_t term = blocks->terms_of_phrase.items[blocks->terms_of_phrase.starts[phrase]];
            if (counts[term] > LARGEST_BLOCK)
                insert_by_count(common, n_common++, term, counts);
        }
        n_common = MIN(n_common, PAIRED_FIELDS);
        uint64_t all = 0;
        for (size_t i = 0; i < n_common; i++) {
            uint64_t mixed = (common[i] + UINT64_C(1)) * HASH_SPREAD;
            all += mixed;
            for (size_t j = 0; j < i; j++) {
                uint32_t term = numbering_of(numbering, mixed ^ (common[j] + UINT64_C(1)) * HASH_SPREAD);
                g_array_append_val(items, term);
            }
        }
        if (n_common && n_common != 2) {
            uint32_t term = numbering_of(numbering, all);
            g_array_append_val(items, term);
        }
        blocks->pairs_of_row.starts[row + 1] = items->len;
    }
    blocks->pairs_of_row.items = (uint32_t *)(void *)g_array_free(items, false);
}

static void list_term_rows(Blocks *blocks)
{
    const Corpus *corpus = blocks->corpus;
    Lists *rows = &blocks->rows_of_term;
    const Lists *terms = &blocks->terms_of_phrase, *pairs = &blocks->pairs_of_row;
    g_autofree uint32_t *counts = count_terms(blocks, blocks->n_terms);
    for (uint32_t at = 0; at < pairs->starts[corpus->n_rows]; at++)
        counts[pairs->items[at]]++;
    /* Each start begins as its list's end, and comes down as the list is filled from the last row. */
    rows->starts = g_new0(uint32_t, blocks->n_terms + 1);
    uint32_t total = 0;
    for (uint32_t term = 0; term <= blocks->n_terms; term++)
        rows->starts[term] = total += counts[term];
    rows->items = g_new(uint32_t, total + 1);
    for (uint32_t row = (uint32_t)corpus->n_rows; row--;) {
        for (size_t field = 0; field < corpus->n_fields; field++) {
            uint32_t phrase = corpus_numbers(corpus, row)[field];
            if (phrase == CORPUS_EMPTY)
                continue;
            for (uint32_t at = terms->starts[phrase]; at < terms->starts[phrase + 1]; at++)
                rows->items[--rows->starts[terms->items[at]]] = row;
        }
        for (uint32_t at = pairs->starts[row]; at < pairs->starts[row + 1]; at++)
            rows->items[--rows->starts[pairs->items[at]]] = row;
    }
}

Blocks *blocking_new(const Corpus *corpus)
{
    Blocks *blocks = g_new0(Blocks, 1);
    blocks->corpus = corpus;
    g_autoptr(Numbering) numbering = numbering_new();
    list_phrase_terms(blocks, numbering);
    uint32_t n_single = numbering_count(numbering);
    g_autofree uint32_t *counts = count_terms(blocks, n_single);
    list_row_pairs(blocks, numbering, counts);
    sift_phrase_terms(blocks, counts, n_single);
    blocks->n_terms = numbering_count(numbering);
    list_term_rows(blocks);
    return blocks;
}

void blocking_free(Blocks *blocks)
{
    lists_clear(&blocks->terms_of_phrase);
    lists_clear(&blocks->pairs_of_row);
    lists_clear(&blocks->rows_of_term);
    g_free(blocks);
}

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

static void prefetch_lists(const Blocks *blocks, uint32_t row)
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
    const Blocks *blocks = walk->blocks;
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

static Worth worth_of(const Blocks *blocks, const FieldModel *own, Phrase *const *row, size_t field)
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
    const Blocks *blocks;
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

void blocking_visit(const Blocks *blocks, const Model *model, RowVisitor visit, void *data)
{
    Tour tour = {.blocks = blocks, .model = model, .visit = visit, .data = data};
    shifts_run(blocks->corpus->n_rows, BLOCKING_SHIFT_ROWS, walk_rows, &tour);
    for (size_t i = 0; i < SHIFTS_MOST_WORKERS; i++) {
        g_free(tour.walks[i].meetings);
        g_free(tour.walks[i].met);
    }
}
