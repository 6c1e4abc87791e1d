#include "hub/search/compare.h"

enum { MOST_SLIPS = 3, SHORTEST_MOVED = 2, SHORTEST_MOVED_WITH_SLIP = 4, DATE_DIGITS = 8 };

static const double ALIKE_OVERLAP = 0.65, FAINT_OVERLAP = 0.35;

typedef struct {
    const Letter *at;
    int length;
} Span;

const char *level_name(Level level)
{
    static const char *const names[] = {"exact", "slip",  "number",  "close", "part",      "swapped",
                                        "moved", "alike", "initial", "faint", "different", "missing"};
    return names[level];
}

static Span whole(const Phrase *phrase)
{
    return (Span){phrase->letters, phrase->length};
}

static Span word_span(const Phrase *phrase, const Word *word)
{
    return (Span){phrase->letters + word->start, word->length};
}

static Span after(Span span, int count)
{
    return (Span){span.at + count, span.length - count};
}

static int common_head(Span a, Span b)
{
    int count = 0;
    while (count < a.length && count < b.length && a.at[count] == b.at[count])
        count++;
    return count;
}

/* Whether at most `most` insertions, deletions, substitutions and swaps of neighbours make one the other. */
static bool within_slips(Span a, Span b, int most)
{
    if (ABS(a.length - b.length) > most)
        return false;
    int head = common_head(a, b);
    a = after(a, head);
    b = after(b, head);
    if (MAX(a.length, b.length) <= most)
        return true;
    if (!most--)
        return false;
    bool swapped = a.length > 1 && b.length > 1 && a.at[0] == b.at[1] && a.at[1] == b.at[0];
    return (swapped && within_slips(after(a, 2), after(b, 2), most)) || within_slips(after(a, 1), after(b, 1), most) ||
           within_slips(after(a, 1), b, most) || within_slips(a, after(b, 1), most);
}

/* A slip takes at most one letter out of an alphabet, and puts one in. This spares most pairs the real test. */
static inline bool alphabets_within(uint64_t a, uint64_t b, int slips)
{
    uint64_t only_a = a & ~b, only_b = b & ~a;
    for (int i = 0; i < slips; i++) {
        only_a &= only_a - 1;
        only_b &= only_b - 1;
    }
    return !(only_a | only_b);
}

static inline bool phrases_within(const Phrase *a, const Phrase *b, int slips)
{
    return alphabets_within(a->alphabet, b->alphabet, slips) && within_slips(whole(a), whole(b), slips);
}

static bool all_digits(const Phrase *phrase)
{
    return phrase->alphabet < 1 << 10 && letter_is_digit(phrase->letters[0]);
}

static bool pairs_swapped(const Letter *a, const Letter *b, int start)
{
    for (int i = 0; i < DATE_DIGITS; i++)
        if (a[i] != b[i >= start && i < start + 4 ? i ^ 2 : i])
            return false;
    return true;
}

static bool day_and_month_swapped(const Phrase *a, const Phrase *b)
{
    return a->length == DATE_DIGITS && b->length == DATE_DIGITS && all_digits(a) &&
           (pairs_swapped(a->letters, b->letters, 0) || pairs_swapped(a->letters, b->letters, 4));
}

static bool same_words(const Phrase *a, const Phrase *b)
{
    if (a->n_words != b->n_words)
        return false;
    uint32_t balance = 0;
    for (size_t i = 0; i < a->n_words; i++)
        balance += a->words[i].hash - b->words[i].hash;
    return !balance;
}

static bool digits_differ(const Phrase *a, const Phrase *b)
{
    int at = common_head(whole(a), whole(b));
    bool in_a = at < a->length && letter_is_digit(a->letters[at]);
    bool in_b = at < b->length && letter_is_digit(b->letters[at]);
    return a->length == b->length ? in_a && in_b : a->length > b->length ? in_a : in_b;
}

/* From 0 to 1. */
static double word_likeness(Span a, Span b)
{
    int shorter = MIN(a.length, b.length), longer = MAX(a.length, b.length), head = common_head(a, b);
    if (head == longer)
        return 1;
    if (letter_is_digit(a.at[0]))
        return 0;
    if (head == shorter)
        return shorter < 3 ? 0.5 : 0.8;
    bool an_end_holds = head || a.at[a.length - 1] == b.at[b.length - 1];
    return longer >= 4 && an_end_holds && within_slips(a, b, longer >= 8 ? 2 : 1) ? 0.8 : 0;
}

typedef struct {
    double shared;  /* The part of both phrases' rarity that is in words which they share. */
    bool contained; /* All the words of one are in the other. */
} Overlap;

static Overlap word_overlap(const Phrase *a, const Phrase *b)
{
    double shared = 0, total = 0;
    uint32_t taken = 0;
    int found = 0, spelled_out = 0;
    for (const Word *word = a->words; word < a->words + a->n_words; word++) {
        double best = 0;
        int partner = 0;
        for (int i = 0; i < b->n_words && best < 1; i++) {
            double likeness = taken >> i & 1 ? 0 : word_likeness(word_span(a, word), word_span(b, &b->words[i]));
            if (likeness > best) {
                best = likeness;
                partner = i;
            }
        }
        total += word->rarity;
        if (best > 0) {
            taken |= 1U << partner;
            found++;
            spelled_out += best > 0.5;
            shared += best * (word->rarity + b->words[partner].rarity);
        }
    }
    for (int i = 0; i < b->n_words; i++)
        total += b->words[i].rarity;
    return (Overlap){shared / total, spelled_out && found == MIN(a->n_words, b->n_words)};
}

static int count_pairs(const Phrase *a, const Phrase *b)
{
    return __builtin_popcountll(a->pairs[0] & b->pairs[0]) + __builtin_popcountll(a->pairs[1] & b->pairs[1]);
}

static int count_ends(const Phrase *a, const Phrase *b)
{
    return (a->letters[0] == b->letters[0]) + (a->letters[a->length - 1] == b->letters[b->length - 1]);
}

/* Dice's coefficient over pairs of neighbouring letters, which serves scripts that have no spaces too. */
static double letter_overlap(const Phrase *a, const Phrase *b)
{
    uint8_t unmatched[512] = {0};
    for (int i = 1; i < a->length; i++)
        unmatched[(a->letters[i - 1] * 37U + a->letters[i]) % sizeof unmatched]++;
    int shared = count_ends(a, b);
    for (int i = 1; i < b->length; i++) {
        uint8_t *count = &unmatched[(b->letters[i - 1] * 37U + b->letters[i]) % sizeof unmatched];
        if (*count) {
            --*count;
            shared++;
        }
    }
    return 2.0 * shared / (a->length + b->length + 2);
}

static Level compare_loosely(const Phrase *a, const Phrase *b)
{
    int shorter = MIN(a->length, b->length);
    if (common_head(whole(a), whole(b)) == shorter)
        return shorter == 1 ? LEVEL_INITIAL : LEVEL_PART;
    int pairs = count_pairs(a, b); /* Quick, and enough to dismiss most strangers. */
    double overlap = 0;
    if ((a->n_words > 1 || b->n_words > 1) && pairs >= MIN(shorter / 2, 2)) {
        Overlap words = word_overlap(a, b);
        if (words.contained && words.shared >= FAINT_OVERLAP)
            return LEVEL_PART;
        overlap = words.shared;
    }
    /* Letters do not know which words are common, so they must show more. */
    if (overlap < ALIKE_OVERLAP && 2 * (pairs + count_ends(a, b)) >= FAINT_OVERLAP * (a->length + b->length + 2))
        overlap = MAX(overlap, letter_overlap(a, b) - (a->n_words > 1 && b->n_words > 1 ? 0.15 : 0.05));
    return overlap >= ALIKE_OVERLAP ? LEVEL_ALIKE : overlap >= FAINT_OVERLAP ? LEVEL_FAINT : LEVEL_DIFFERENT;
}

/* The letters of a's words that b lacks. */
static int unshared_length(const Phrase *a, const Phrase *b)
{
    int length = 0;
    for (const Word *word = a->words; word < a->words + a->n_words; word++) {
        bool shared = false;
        for (size_t i = 0; i < b->n_words; i++)
            shared |= b->words[i].hash == word->hash;
        length += shared ? 0 : word->length;
    }
    return length;
}

static int slips_allowed(int length)
{
    return length >= 12 ? MOST_SLIPS : length >= 5 ? 2 : 1;
}

/* A long surname in common does not make two short first names close. */
static bool is_close(const Phrase *a, const Phrase *b)
{
    int most = slips_allowed(MAX(a->length, b->length));
    if (most < 2 || !phrases_within(a, b, most))
        return false;
    int fewer = slips_allowed(MAX(unshared_length(a, b), unshared_length(b, a)));
    return fewer == most || phrases_within(a, b, fewer);
}

Level compare_phrases(const Phrase *a, const Phrase *b)
{
    if (!a || !b)
        return LEVEL_MISSING;
    if (a->hash == b->hash)
        return LEVEL_EXACT;
    int longer = MAX(a->length, b->length);
    if (a->opaque || longer == 1)
        return LEVEL_DIFFERENT;
    bool numbers = all_digits(a) && all_digits(b);
    if (phrases_within(a, b, 1))
        return !numbers && digits_differ(a, b) ? LEVEL_NUMBER : longer > 2 ? LEVEL_SLIP : LEVEL_FAINT;
    if (a->alphabet == b->alphabet && (same_words(a, b) || day_and_month_swapped(a, b)))
        return LEVEL_SLIP;
    if (numbers ? longer >= 5 && phrases_within(a, b, slips_allowed(longer)) : is_close(a, b))
        return LEVEL_CLOSE;
    return numbers ? LEVEL_DIFFERENT : compare_loosely(a, b);
}

static inline bool is_moved(const Phrase *a, const Phrase *b)
{
    if (!a || !b || ABS(a->length - b->length) > 2 || a->opaque || a->length < SHORTEST_MOVED)
        return false;
    return a->hash == b->hash ||
           (a->length >= SHORTEST_MOVED_WITH_SLIP && !all_digits(a) && phrases_within(a, b, a->length >= 8 ? 2 : 1));
}

/* Those of `fields` whose alphabets are near enough to the phrase's for is_moved(). */
static uint32_t near_alphabets(const Phrase *phrase, const uint64_t *alphabets, uint32_t fields)
{
    uint32_t near = 0;
    for (; fields; fields &= fields - 1)
        near |= alphabets_within(phrase->alphabet, alphabets[__builtin_ctz(fields)], 2) ? fields & -fields : 0;
    return near;
}

/* Looks for a's value of `field` among b's `others`, which have found no partner. */
static void find_moved(Phrase *const *a, Phrase *const *b, size_t field, uint32_t others, Agreement *agreements,
                       uint32_t *unsettled)
{
    for (; others; others &= others - 1) {
        size_t other = (size_t)__builtin_ctz(others);
        if (!is_moved(a[field], b[other]))
            continue;
        bool both = is_moved(a[other], b[field]);
        agreements[field] = (Agreement){both ? LEVEL_SWAPPED : LEVEL_MOVED, (uint8_t)other};
        Level rest = both ? LEVEL_SWAPPED : a[other] && b[field] ? LEVEL_DIFFERENT : LEVEL_MISSING;
        agreements[other] = (Agreement){(uint8_t)rest, (uint8_t)field};
        *unsettled &= ~(1U << field | 1U << other);
        return;
    }
}

void compare_records(Phrase *const *a, Phrase *const *b, size_t n_fields, Agreement *agreements)
{
    uint32_t unsettled = 0;
    uint64_t alphabets[SIMILAR_MAX_FIELDS];
    for (size_t field = 0; field < n_fields; field++) {
        Level level = compare_phrases(a[field], b[field]);
        agreements[field] = (Agreement){(uint8_t)level, (uint8_t)field};
        unsettled |= (uint32_t)(level >= LEVEL_INITIAL) << field;
        alphabets[field] = b[field] ? b[field]->alphabet : UINT64_MAX;
    }
    for (size_t field = 0; field < n_fields; field++) {
        if (a[field] && unsettled >> field & 1) {
            uint32_t others = near_alphabets(a[field], alphabets, unsettled & ~(1U << field));
            find_moved(a, b, field, others, agreements, &unsettled);
        }
    }
}
