/* Counts the rows that a target's check constraints, guards and loose indexes would refuse. The target's own engine
 * is the judge, in a transaction that can only read. */
#include "hub/service/check_survey.h"

/* What the hub would send of each row. A reference is left open, as the target's key is not known here. */
static Write *draft_writes(const Survey *survey, const Party *target, const Fate *fates)
{
    const Rows *rows = &survey->rows;
    const Entity *entity = survey->entity;
    Write *writes = arena_array(rows->arena, Write, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        if (fates[i] > FATE_INSERTED)
            continue;
        writes[i].operation = fates[i] == FATE_INSERTED ? OPERATION_INSERT : OPERATION_UPDATE;
        writes[i].values = arena_array(rows->arena, Value, entity->n_fields);
        for (const Field *field = entity->fields; field < entity->fields + entity->n_fields; field++) {
            Value value = rows->rows[i].values[field->index];
            bool known = check_feeds(survey->source->binding, target->binding, field) &&
                         (value.data ? field->type != TYPE_REF : fates[i] == FATE_INSERTED);
            writes[i].values[field->index] = known ? value : VALUE_SKIP;
        }
    }
    return writes;
}

/* One batch, on its way to one target. */
typedef struct {
    Survey *survey;
    Party *target;
    Connector *connector;
    const Fate *fates;
    const Draft *draft;
} Hearing;

/* A check constraint, a guard or a loose index. */
typedef struct {
    const char *name;
    const char *sql; /* It names the columns. Its address tells the rule from the others. */
    Problem problem;
    const LooseIndex *index;
} Law;

static void give_up(const Hearing *hearing, const Law *law, const char *why)
{
    if (g_hash_table_add(hearing->target->untried, (void *)law->sql))
        check_cannot_judge(hearing->survey->checker, hearing->target->binding, law->name, why);
}

static void note(const Hearing *hearing, const Law *law, const Field *field, size_t row, const char *detail)
{
    Survey *survey = hearing->survey;
    survey_note(survey, hearing->target, hearing->fates[row],
                (Instance){law->problem, .field = field, .key = survey->rows.rows[row].key, .rule = law->sql,
                           .detail = detail});
}

static bool try_check(const Hearing *hearing, const Law *law, const Trial *trial, const Field *field, GError **error)
{
    Arena *arena = trial->rows->arena;
    bool *broken = arena_array(arena, bool, trial->rows->count);
    if (!hearing->connector->type->try_check(hearing->connector, &trial->shape, law->sql, trial->rows, broken, error))
        return false;
    for (size_t i = 0; i < trial->rows->count; i++)
        if (broken[i])
            note(hearing, law, field, trial->origins[i],
                 arena_printf(arena, "%s breaks %s", trial_describe(trial, i), law->name));
    return true;
}

static bool try_index(const Hearing *hearing, const Law *law, const Trial *trial, const Field *field, GError **error)
{
    Arena *arena = trial->rows->arena;
    IndexEntry *entries = arena_array(arena, IndexEntry, trial->rows->count);
    if (!hearing->connector->type->try_index(hearing->connector, &trial->shape, law->index, trial->rows, entries,
                                             error))
        return false;
    for (size_t i = 0; i < trial->rows->count; i++) {
        bool *counted = &hearing->survey->duplicates[trial->origins[i]];
        void *entry = as_pointer(value_hash(value_of(law->name), entries[i].hash));
        if (*counted || !entries[i].hash || (g_hash_table_add(hearing->target->taken, entry) && !entries[i].taken))
            continue;
        *counted = true;
        note(hearing, law, field, trial->origins[i],
             arena_printf(arena, "to %s, %s is the same as another row", law->name, trial_describe(trial, i)));
    }
    return true;
}

/* A rule that the engine fails to judge by is reported, and left alone from then on. */
static bool hear(const Hearing *hearing, Law law, const char *text, GError **error)
{
    const Field *field = NULL;
    Arena *arena = hearing->survey->rows.arena;
    Names columns = check_constraint_columns(hearing->target->port, text, arena, &field);
    if (!columns.count || (!field && !law.index) || g_hash_table_contains(hearing->target->untried, law.sql))
        return true;
    g_auto(Trial) trial = draft_trial(hearing->draft, columns, law.problem != PROBLEM_CHECK);
    if (trial.open && law.problem != PROBLEM_CHECK && (field || trial.open->generated))
        give_up(hearing, &law, arena_printf(arena, "it depends on what column \"%s\" will hold", trial.open->name));
    if (!trial.rows->count || !field)
        return true;
    const ConnectorType *type = hearing->connector->type;
    g_autoptr(GError) trouble = NULL;
    if (type->begin(hearing->connector, BEGIN_SNAPSHOT, &trouble))
        (law.index ? try_index : try_check)(hearing, &law, &trial, field, &trouble);
    type->rollback(hearing->connector);
    if (error_is(trouble, ERROR_TABLE))
        give_up(hearing, &law, trouble->message);
    else if (trouble)
        g_propagate_error(error, g_steal_pointer(&trouble));
    return !error || !*error;
}

static bool hear_index(const Hearing *hearing, const LooseIndex *index, GError **error)
{
    Arena *arena = hearing->survey->rows.arena;
    const char *text = index->condition ? index->condition : "";
    for (size_t i = index->n_terms; i-- > 0;)
        text = arena_printf(arena, "%s, %s", index->terms[i].given, text);
    Law law = {arena_printf(arena, "unique index \"%s\"", index->name), index->name, PROBLEM_DUPLICATE, index};
    return !index->n_terms || hear(hearing, law, text, error);
}

bool survey_try_rules(Survey *survey, Party *target, const Fate *fates, GError **error)
{
    const Table *table = port_table(target->port);
    Connector *connector = survey->checker->sites[target->binding->system->index].connector;
    if (!connector->type->try_check || !check_is_written(target->binding) ||
        !(table->checks.count + table->n_guards + table->n_loose_indexes))
        return true;
    const Draft *draft =
        port_draft(target->port, draft_writes(survey, target, fates), survey->rows.count, survey->rows.arena, error);
    Hearing hearing = {survey, target, connector, fates, draft};
    bool ok = draft != NULL;
    for (const char **check = table->checks.names; ok && check < table->checks.names + table->checks.count; check++)
        ok = check_is_exclusion(*check) || hear(&hearing, (Law){*check, *check, PROBLEM_CHECK, NULL}, *check, error);
    for (const Guard *guard = table->guards; ok && guard < table->guards + table->n_guards; guard++)
        ok =
            !guard->check || hear(&hearing, (Law){guard->name, guard->check, PROBLEM_GUARD, NULL}, guard->check, error);
    for (size_t i = 0; ok && i < table->n_loose_indexes; i++)
        ok = hear_index(&hearing, &table->loose_indexes[i], error);
    return ok;
}
