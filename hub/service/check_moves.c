/* Whether a row would be linked or inserted in another system, and what that system would make of its values. */
#include "hub/service/check_survey.h"

/* How often a match hash occurs in one system. Counts stop at 2. */
typedef union {
    struct {
        uint8_t fresh, known; /* In rows that the hub has not seen, and in the others. */
        uint8_t sender;       /* 1 + the index of the binding whose row is to be inserted with it. */
    };
    void *packed;
} Occurrence;

static Occurrence occurrence_of(const Party *party, uint64_t hash)
{
    return (Occurrence){.packed = hash ? g_hash_table_lookup(party->matches, as_pointer(hash)) : NULL};
}

static bool has_reference(FieldList list)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.fields[i]->type == TYPE_REF)
            return true;
    return false;
}

/* A reference is a key of the source's, so such a hash never equals one from another system. */
static void hash_row(const Survey *survey, const Matcher *matcher, const Row *row, uint64_t *hashes)
{
    matcher_hash(matcher, row->values, sizeof(Value), hashes);
    for (size_t i = 0; i < matcher->count; i++)
        if (hashes[i] && has_reference(matcher->alternatives[i].fields))
            hashes[i] = value_hash(value_of(survey->source->binding->system->name), hashes[i]);
}

bool survey_count(Survey *survey, G_GNUC_UNUSED GError **error)
{
    Party *party = survey->source;
    uint64_t hashes[MATCH_MAX_ALTERNATIVES];
    party->has_rows |= survey->rows.count > 0;
    for (size_t row = 0; row < survey->rows.count; row++) {
        hash_row(survey, &survey->matcher, &survey->rows.rows[row], hashes);
        for (size_t i = 0; party->binding->direction & DIRECTION_IMPORT && i < survey->matcher.count; i++) {
            Occurrence seen = occurrence_of(party, hashes[i]);
            uint8_t *count = survey->ids[row] ? &seen.known : &seen.fresh;
            *count = MIN(*count + 1, 2);
            g_hash_table_insert(party->matches, as_pointer(hashes[i]), seen.packed);
        }
        hash_row(survey, &party->uniques, &survey->rows.rows[row], hashes);
        for (size_t i = 0; i < party->uniques.count; i++)
            g_hash_table_add(party->taken, as_pointer(hashes[i]));
    }
    return true;
}

/* Keys differ between systems, so only the hub could pair such rows. */
static bool matches_references(const Survey *survey)
{
    for (size_t i = 0; i < survey->matcher.count; i++)
        if (has_reference(survey->matcher.alternatives[i].fields))
            return true;
    return false;
}

/* What becomes of a row that is not linked to one of the target's yet. */
static Fate foresee(Survey *survey, Party *target, const Row *row, int64_t id)
{
    const Party *source = survey->source;
    uint64_t hashes[MATCH_MAX_ALTERNATIVES + 1];
    hash_row(survey, &survey->matcher, row, hashes);
    hashes[survey->matcher.count] = (uint64_t)id;
    uint8_t sender = (uint8_t)(source->binding->index + 1);
    for (size_t i = 0; i <= survey->matcher.count; i++) {
        Occurrence theirs = occurrence_of(target, hashes[i]), ours = occurrence_of(source, hashes[i]);
        int candidates = theirs.fresh + (source->linked ? 0 : theirs.known);
        if (candidates)
            return candidates > 1 || (id ? ours.known : ours.fresh) > 1 ? FATE_AMBIGUOUS : FATE_LINKED;
        if (theirs.sender && theirs.sender != sender)
            return FATE_LINKED; /* To the row that a third system brings. */
    }
    if (!check_inserts(target->binding) || (matches_references(survey) && target->has_rows && !target->linked))
        return FATE_UNKNOWN;
    for (size_t i = 0; survey->entity->n_bindings > 2 && i <= survey->matcher.count; i++) {
        Occurrence theirs = occurrence_of(target, hashes[i]);
        theirs.sender = sender;
        g_hash_table_insert(target->matches, as_pointer(hashes[i]), theirs.packed);
    }
    return FATE_INSERTED;
}

void survey_note(Survey *survey, const Party *target, Fate fate, Instance instance)
{
    instance.source = survey->source->binding;
    instance.target = target->binding;
    instance.doubtful = fate == FATE_INSERTED && target->binding->create_rule;
    tally_add(survey->tally, instance);
}

/* False if one is taken. */
static bool claim_unique_values(Survey *survey, Party *target, const Row *row)
{
    uint64_t hashes[MATCH_MAX_ALTERNATIVES];
    hash_row(survey, &target->uniques, row, hashes);
    for (size_t i = 0; i < target->uniques.count; i++)
        if (hashes[i] && !g_hash_table_add(target->taken, as_pointer(hashes[i]))) {
            const Field *field = target->uniques.alternatives[i].fields.fields[0];
            const char *detail = arena_printf(survey->rows.arena, "another row has %s, and %s must be unique",
                                              value_quote(survey->rows.arena, field->type, row->values[field->index]),
                                              target->unique_names[i]);
            survey_note(survey, target, FATE_INSERTED,
                        (Instance){PROBLEM_DUPLICATE, .field = field, .key = row->key, .detail = detail});
            return false;
        }
    return true;
}

static void judge_value(Survey *survey, const Party *target, Fate fate, const Rehearsal *trial, Instance instance)
{
    Arena *arena = survey->rows.arena;
    Type type = instance.field->type;
    if (trial->fault.reason) {
        instance.problem = PROBLEM_UNFIT;
        instance.detail = trial->fault.message;
    } else if (!trial->back.data || (type != TYPE_TEXT && !value_equal(type, trial->value, trial->back))) {
        instance.problem = trial->back.data ? PROBLEM_ROUNDED : PROBLEM_READ_AS_NULL;
        instance.detail =
            arena_printf(arena, "%s reads back from column \"%s\" as %s", value_quote(arena, type, trial->value),
                         port_value_column(target->port, instance.field)->name, value_quote(arena, type, trial->back));
    } else {
        return;
    }
    survey_note(survey, target, fate, instance);
}

static bool rehearse_field(Survey *survey, Party *target, const Field *field, const Fate *fates, GError **error)
{
    const Rows *rows = &survey->rows;
    bool given = check_feeds(survey->source->binding, target->binding, field);
    bool required = !port_takes_null(target->port, field) && !port_has_default(target->port, field) && !field->derived;
    g_autofree Rehearsal *trials = g_new0(Rehearsal, rows->count);
    for (size_t i = 0; given && field->type != TYPE_REF && i < rows->count; i++)
        trials[i].value = fates[i] <= FATE_INSERTED ? rows->rows[i].values[field->index] : VALUE_NULL;
    if (!port_rehearse(target->port, field, trials, rows->count, rows->arena, error))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        Value value = given ? rows->rows[i].values[field->index] : VALUE_NULL;
        Instance instance = {PROBLEM_NULL, .field = field, .key = rows->rows[i].key};
        if (trials[i].value.data) {
            judge_value(survey, target, fates[i], &trials[i], instance);
        } else if (required && fates[i] == FATE_INSERTED && !value.data && !value_is_skip(value)) {
            instance.detail = arena_printf(rows->arena, "column \"%s\" is required, and \"%s\" has no value",
                                           target->binding->sources[field->index].column, field->name);
            survey_note(survey, target, fates[i], instance);
        }
    }
    return true;
}

bool survey_rehearse(Survey *survey, Party *target, GError **error)
{
    const Rows *rows = &survey->rows;
    Store *store = survey->checker->store;
    Value *keys = arena_array(rows->arena, Value, rows->count);
    Fate *fates = arena_array(rows->arena, Fate, rows->count);
    survey->duplicates = arena_array(rows->arena, bool, rows->count);
    if (store && target->linked && survey->source->linked &&
        !store_keys_of_ids(store, target->binding, survey->ids, rows->count, rows->arena, keys, error))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        fates[i] = keys[i].data ? FATE_LINKED
                   : store      ? foresee(survey, target, &rows->rows[i], survey->ids[i])
                                : FATE_UNKNOWN;
        if (fates[i] == FATE_AMBIGUOUS)
            survey_note(survey, target, fates[i], (Instance){PROBLEM_AMBIGUOUS, .key = rows->rows[i].key});
        else if (fates[i] == FATE_INSERTED)
            survey->duplicates[i] = !claim_unique_values(survey, target, &rows->rows[i]);
    }
    survey->blamed = target->binding;
    for (const Field *field = survey->entity->fields; field < survey->entity->fields + survey->entity->n_fields;
         field++)
        if (port_writes(target->port, field) && !rehearse_field(survey, target, field, fates, error))
            return false;
    if (!survey_try_rules(survey, target, fates, error))
        return false;
    survey->blamed = survey->source->binding;
    return true;
}
