#include "hub/search/model.h"

#include <math.h>

void model_init(Model *model, size_t n_fields, size_t n_rows)
{
    static const FieldModel usual = {
        .m = {[LEVEL_EXACT] = 0.72F,
              [LEVEL_SLIP] = 0.08F,
              [LEVEL_NUMBER] = 0.005F,
              [LEVEL_CLOSE] = 0.025F,
              [LEVEL_SWAPPED] = 0.01F,
              [LEVEL_MOVED] = 0.005F,
              [LEVEL_PART] = 0.03F,
              [LEVEL_ALIKE] = 0.02F,
              [LEVEL_INITIAL] = 0.015F,
              [LEVEL_FAINT] = 0.02F,
              [LEVEL_DIFFERENT] = 0.07F},
        .u = {[LEVEL_EXACT] = 0.005F,
              [LEVEL_SLIP] = 0.002F,
              [LEVEL_NUMBER] = 0.002F,
              [LEVEL_CLOSE] = 0.01F,
              [LEVEL_SWAPPED] = 0.0005F,
              [LEVEL_MOVED] = 0.001F,
              [LEVEL_PART] = 0.003F,
              [LEVEL_ALIKE] = 0.003F,
              [LEVEL_INITIAL] = 0.003F,
              [LEVEL_FAINT] = 0.03F,
              [LEVEL_DIFFERENT] = 0.94F},
    };
    *model = (Model){.n_fields = n_fields, .prior = -log2(2.0 * (double)(n_rows + MODEL_UNSEEN_ROWS))};
    for (size_t field = 0; field < n_fields; field++)
        model->fields[field] = usual;
}

/* The chance of this agreement between records of two things, were it the only one. */
static double chance_alone(const FieldModel *field, Level level, const Phrase *a, const Phrase *b)
{
    if (level >= LEVEL_INITIAL)
        return field->u[level];
    /* Nearly "London" is no rarer than "London". */
    double share = MAX(a->share, b->share);
    return level == LEVEL_EXACT ? share : MAX(share, field->u[level]);
}

static double chance_following(const FieldModel *field, Level level, size_t other, Level given)
{
    const float *follows = field->follows[other][GIVEN_EXACT];
    /* A value that follows can be mistyped like any other, and so can the one that it follows. */
    double chance = MAX(follows[level], follows[LEVEL_EXACT] * field->m[level] / field->m[LEVEL_EXACT]);
    return MAX(chance, field->follows[other][level_given(given)][level]);
}

/* A pair that is being weighed. */
typedef struct {
    const Agreement *agreements;
    uint32_t agreeing, differing;     /* A bit for each field that does. */
    double alone[SIMILAR_MAX_FIELDS]; /* From chance_alone(). */
} Evidence;

/* The same, given the agreements that are rarer or firmer, which count in full. */
static double chance_given_others(const FieldModel *own, size_t field, const Evidence *evidence)
{
    Level level = evidence->agreements[field].level;
    const double *alone = evidence->alone;
    double chance = alone[field];
    uint32_t others = evidence->agreeing & (level == LEVEL_NUMBER ? UINT32_MAX : own->leaders);
    for (; others; others &= others - 1) {
        size_t other = (size_t)__builtin_ctz(others);
        Level given = evidence->agreements[other].level;
        if (level_agrees(level) && (alone[other] > alone[field] || (other >= field && alone[other] >= alone[field])))
            continue;
        if (level == LEVEL_NUMBER && given == LEVEL_NUMBER)
            return own->m[level]; /* Serial numbers move together. */
        if (own->leaders >> other & 1)
            chance = MAX(chance, chance_following(own, level, other, given));
    }
    return chance;
}

/* The chance that records of one thing differ in the field, given the earlier fields in which they do. */
static double chance_of_differing(const FieldModel *own, size_t field, const Evidence *evidence)
{
    float chance = own->m[LEVEL_DIFFERENT];
    for (uint32_t earlier = evidence->differing & ((1U << field) - 1); earlier; earlier &= earlier - 1)
        chance = MAX(chance, own->differs_with[__builtin_ctz(earlier)]);
    return chance;
}

static double field_ratio(const FieldModel *own, size_t field, const Evidence *evidence)
{
    Level level = evidence->agreements[field].level;
    if (level == LEVEL_MISSING)
        return 1;
    /* To be equal is never a reason for doubt, and some likeness is never worse than none. */
    double least = level == LEVEL_EXACT ? 1 : chance_of_differing(own, field, evidence) / own->u[LEVEL_DIFFERENT];
    if (level == LEVEL_DIFFERENT)
        return MIN(least, 1);
    double m = own->m[level];
    if (level == LEVEL_SWAPPED)
        m = sqrt(m * own->m[LEVEL_EXACT]); /* One mishap, which two fields share. */
    double ratio = m / chance_given_others(own, field, evidence);
    return MAX(ratio, least);
}

/* A loose likeness in a field that is made of others counts only as far as it goes beyond theirs. So does a slip, if it
 * is the part's own slip over again. */
static double beyond_embedded(const Model *model, size_t field, Phrase *const *a, Phrase *const *b,
                              const Agreement *agreements, const double *ratios)
{
    Level level = agreements[field].level;
    bool is_loose = level != LEVEL_SLIP && level != LEVEL_CLOSE;
    double rest = ratios[field];
    for (uint32_t embeds = level == LEVEL_EXACT ? 0 : model->fields[field].embeds; embeds; embeds &= embeds - 1) {
        int part = __builtin_ctz(embeds);
        if (is_loose || (agreements[part].level != LEVEL_EXACT && phrase_holds(a[field], a[part]) &&
                         phrase_holds(b[field], b[part])))
            rest /= MAX(ratios[part], 1);
    }
    return MAX(rest, MIN(ratios[field], 1));
}

double model_weigh(const Model *model, Phrase *const *a, Phrase *const *b, const Agreement *agreements, double *weights)
{
    Evidence evidence;
    evidence.agreements = agreements;
    evidence.agreeing = evidence.differing = 0;
    for (size_t field = 0; field < model->n_fields; field++) {
        Agreement agreement = agreements[field];
        evidence.agreeing |= (uint32_t)level_agrees(agreement.level) << field;
        evidence.differing |= (uint32_t)(agreement.level == LEVEL_DIFFERENT) << field;
        evidence.alone[field] =
            agreement.level >= LEVEL_DIFFERENT
                ? 1
                : chance_alone(&model->fields[field], agreement.level, a[field], b[agreement.other]);
    }
    double ratios[SIMILAR_MAX_FIELDS], product = 1;
    for (size_t field = 0; field < model->n_fields; field++)
        ratios[field] = field_ratio(&model->fields[field], field, &evidence);
    for (size_t field = 0; field < model->n_fields; field++) {
        double ratio =
            model->fields[field].embeds ? beyond_embedded(model, field, a, b, agreements, ratios) : ratios[field];
        product *= ratio;
        if (weights)
            weights[field] = log2(ratio);
    }
    return log2(product);
}

double weight_to_probability(double weight)
{
    return 1 / (1 + exp2(-weight));
}
