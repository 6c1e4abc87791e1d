#include "hub/service/check_tally.h"

#include "hub/base/wording.h"

enum { MOST_CODES_LISTED = 20 };

static const struct {
    Level level;
    const char *fate; /* Follows "3 rows of "crm"", and is followed by the target's name if there is one. */
    const char *remedy;
} WORDINGS[] = {
    [PROBLEM_UNREADABLE] = {LEVEL_ERROR, "would be rejected on import", "Mend the rows, or the mapping."},
    [PROBLEM_UNKNOWN_CODE] = {LEVEL_ERROR, "would be rejected for a value that code list",
                              "Add the values to the list, or to the column's `none` if they mean null."},
    [PROBLEM_DANGLING] = {LEVEL_ERROR, "would be rejected for an unknown reference",
                          "Mend the rows. If the value means null, put it in the column's `none`."},
    [PROBLEM_SHARED_KEY] = {LEVEL_ERROR, "would be rejected for having the key of another",
                            "Set `key` to columns that tell the rows apart."},
    [PROBLEM_NO_STAMP] = {LEVEL_WARNING, "will be read at every cycle, for want of a time in the modification column",
                          "Give them a time, and the column a default."},
    [PROBLEM_FUTURE_STAMP] = {LEVEL_WARNING, "will win every conflict, being stamped in the future",
                              "If the column holds local times, set the system's `timezone`."},
    [PROBLEM_UNLISTED] = {LEVEL_ERROR, "of those sampled would lose a value that the listing leaves out",
                          "Ask for whole rows with a query in `table`, or leave the field out of `columns`."},
    [PROBLEM_AMBIGUOUS] = {LEVEL_ERROR, "would be rejected, as `match` has several ways to pair them with rows of",
                           "Remove the duplicates, or add a field to `match` that tells them apart."},
    [PROBLEM_UNFIT] = {LEVEL_ERROR, "would be rejected by", "Make room for the values there, or mend them."},
    [PROBLEM_NULL] = {LEVEL_ERROR, "would be refused by",
                      "Fill the rows in, or give the column a value with `on_insert` or `none`."},
    [PROBLEM_DUPLICATE] = {LEVEL_ERROR, "would be refused as duplicates by",
                           "Mend the rows. If equal values mean one record, put those fields in `match`; rows that a "
                           "cycle has already imported need `navette merge`."},
    [PROBLEM_CHECK] = {LEVEL_ERROR, "would be refused by a check constraint of",
                       "Mend the rows, or loosen the constraint."},
    [PROBLEM_GUARD] = {LEVEL_ERROR, "would be refused by a trigger of", "Mend the rows, or loosen the trigger."},
    [PROBLEM_ROUNDED] = {LEVEL_WARNING, "would lose precision in",
                         "Give the column more precision, if that matters. The rounding does not flow back."},
    [PROBLEM_READ_AS_NULL] = {LEVEL_WARNING, "would have a value that means null in",
                              "Choose a `none` that is not a real value."},
};

typedef struct {
    Instance first;
    int64_t rows;
    const char *codes[MOST_CODES_LISTED];
    size_t n_codes;
    bool more_codes;
} Group;

struct Tally {
    Checker *checker;
    GPtrArray *groups;
    GHashTable *index; /* Group, by its first instance. */
};

static guint instance_hash(const void *data)
{
    const Instance *instance = data;
    return instance->problem + 31 * g_direct_hash(instance->field) + 961 * g_direct_hash(instance->target);
}

static gboolean instance_equal(const void *first, const void *second)
{
    const Instance *a = first, *b = second;
    return a->problem == b->problem && a->source == b->source && a->target == b->target && a->field == b->field &&
           a->doubtful == b->doubtful && a->rule == b->rule;
}

Tally *tally_new(Checker *checker)
{
    Tally *tally = arena_array(checker->arena, Tally, 1);
    *tally = (Tally){checker, g_ptr_array_new(), g_hash_table_new(instance_hash, instance_equal)};
    return tally;
}

static void list_code(Group *group, const char *code, Arena *arena)
{
    if (names_contain((Names){group->codes, group->n_codes}, code))
        return;
    group->more_codes = group->n_codes == MOST_CODES_LISTED;
    if (!group->more_codes)
        group->codes[group->n_codes++] = arena_printf(arena, "%s", code);
}

void tally_add(Tally *tally, Instance instance)
{
    Arena *arena = tally->checker->arena;
    Group *group = g_hash_table_lookup(tally->index, &instance);
    if (!group) {
        group = arena_array(arena, Group, 1);
        group->first = instance;
        group->first.key = value_copy(arena, instance.key);
        group->first.detail = value_copy(arena, value_of(instance.detail)).data;
        g_hash_table_add(tally->index, group);
        g_ptr_array_add(tally->groups, group);
    }
    group->rows++;
    if (instance.problem == PROBLEM_UNKNOWN_CODE)
        list_code(group, instance.detail, arena);
}

static void report(Checker *checker, const Group *group)
{
    const Instance *first = &group->first;
    g_autofree char *rows = wording_count(group->rows, "row");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s of %s %s", rows, check_name_table(checker, first->source), WORDINGS[first->problem].fate);
    if (first->target)
        g_string_append_printf(text, " \"%s\"%s", first->target->system->name,
                               first->doubtful ? ", if its `create` rule takes them" : "");
    if (first->problem == PROBLEM_UNKNOWN_CODE) {
        g_string_append_printf(text, " \"%s\" lacks: ", first->field->codes->name);
        for (size_t i = 0; i < group->n_codes; i++)
            g_string_append_printf(text, "%s%s", i ? ", " : "", group->codes[i]);
        g_string_append(text, group->more_codes ? " and more" : "");
    }
    bool detailed = first->detail && first->problem != PROBLEM_UNKNOWN_CODE;
    g_string_append_printf(text, "\n  detail: %s%s:%s%s%s", group->rows > 1 ? "The first is " : "It is ",
                           first->source->system->name, first->key.data, detailed ? ": " : "",
                           detailed ? first->detail : "");
    Finding *finding = check_find(checker, first->doubtful ? LEVEL_WARNING : WORDINGS[first->problem].level,
                                  first->target ? first->target : first->source, first->field, "%s.", text->str);
    finding->remedy = WORDINGS[first->problem].remedy;
    finding->rows = group->rows;
}

void tally_close(Tally *tally)
{
    for (guint i = 0; i < tally->groups->len; i++)
        report(tally->checker, tally->groups->pdata[i]);
    g_hash_table_unref(tally->index);
    g_ptr_array_unref(tally->groups);
}
