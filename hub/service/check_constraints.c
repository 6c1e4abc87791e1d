/* Unique indexes and check constraints, by which one system may refuse what another accepts. */
#include "hub/service/check_private.h"

static bool covers(FieldList list, FieldList part)
{
    for (size_t i = 0; i < part.count; i++)
        if (!field_list_has(list, part.fields[i]))
            return false;
    return part.count > 0;
}

/* Left out if some column is up to the system, or differs in each row. */
static void add_uniqueness(Checker *checker, const Port *port, Names columns, bool partial, GArray *all)
{
    Uniqueness found = {columns, {arena_array(checker->arena, const Field *, columns.count), 0}, partial};
    for (size_t i = 0; i < columns.count; i++) {
        const Column *column = table_column(port_table(port), columns.names[i]);
        Filling filling = column ? port_filling(port, column) : FILLING_NONE;
        if (filling == FILLING_FIELD)
            found.fields.fields[found.fields.count++] = port_column_field(port, column);
        else if (filling != FILLING_CONSTANT)
            return;
    }
    for (guint i = 0; i < all->len; i++) {
        const Uniqueness *earlier = &g_array_index(all, Uniqueness, i);
        if (!earlier->partial && names_cover(columns, earlier->columns))
            return;
    }
    if (found.fields.count || (columns.count && !partial))
        g_array_append_val(all, found);
}

GArray *check_uniquenesses(Checker *checker, const Binding *binding)
{
    const Port *port = check_port(checker, binding);
    const Table *table = port_table(port);
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Uniqueness));
    if (!table->schemaless)
        add_uniqueness(checker, port, table->key, false, all);
    for (size_t i = 0; i < table->n_indexes; i++)
        if (table->indexes[i].unique)
            add_uniqueness(checker, port, table->indexes[i].columns, table->indexes[i].partial, all);
    return all;
}

FieldList check_natural_key(const Checker *checker, const Entity *entity)
{
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const Port *port = check_port(checker, &entity->bindings[i]);
        if (port && port_natural_key(port).count)
            return port_natural_key(port);
    }
    return (FieldList){0};
}

/* Whether two rows with equal values in `fields` are linked, and so never meet in one table. */
static bool match_covers(const Checker *checker, const Entity *entity, FieldList fields)
{
    bool covered = !entity->n_match && covers(fields, check_natural_key(checker, entity));
    for (size_t i = 0; i < entity->n_match; i++)
        covered |= covers(fields, entity->match[i]);
    return covered;
}

/* A system that lets two rows have equal values in `fields`, or NULL. */
static const System *find_lenient(Checker *checker, const Binding *target, FieldList fields)
{
    const Entity *entity = target->entity;
    for (const Binding *source = entity->bindings; source < entity->bindings + entity->n_bindings; source++) {
        const Port *port = check_port(checker, source);
        if (!port || !check_feeds(source, target, fields.fields[0]) || covers(fields, port_natural_key(port)))
            continue;
        bool strict = false;
        const Table *table = port_table(port);
        for (const Index *index = table->indexes; index < table->indexes + table->n_indexes; index++) {
            bool within = index->unique && index->columns.count;
            for (size_t i = 0; within && i < index->columns.count; i++) {
                const Column *column = table_column(table, index->columns.names[i]);
                within = column && (field_list_has(fields, port_column_field(port, column)) ||
                                    port_filling(port, column) == FILLING_CONSTANT);
            }
            strict |= within;
        }
        if (!strict)
            return source->system;
    }
    return NULL;
}

static const char *list_fields(Checker *checker, FieldList fields)
{
    const char *text = "";
    for (size_t i = 0; i < fields.count; i++)
        text = arena_printf(checker->arena, "%s%s%s", text, i ? ", " : "", fields.fields[i]->name);
    return text;
}

static void check_uniqueness(Checker *checker, const Binding *binding, const Uniqueness *unique)
{
    const char *columns = check_quote_names(checker, unique->columns), *table = check_name_table(checker, binding);
    if (!unique->fields.count) {
        if (check_inserts(binding))
            check_find(checker, LEVEL_ERROR, binding, NULL,
                       "%s must be unique in %s, but every new row gets the same constant there", columns, table)
                ->remedy = "Use {generate: uuid} or {generate: key} in `on_insert`, or map a field to it.";
        return;
    }
    const Field *field = unique->fields.fields[0];
    if (binding->entity->derived)
        return;
    if (binding->direction & DIRECTION_IMPORT && check_inserts(binding) &&
        !match_covers(checker, binding->entity, unique->fields))
        check_advise(checker,
                     check_find(checker, LEVEL_WARNING, binding, field,
                                "`match` does not cover the unique index on %s of %s: a record that is entered in two "
                                "systems would be a duplicate, not a link",
                                columns, table),
                     "If equal values mean one record, add [%s] to the entity's `match`.",
                     list_fields(checker, unique->fields));
    const System *lenient = find_lenient(checker, binding, unique->fields);
    if (lenient)
        check_advise(checker,
                     check_find(checker, LEVEL_WARNING, binding, field,
                                "%s must be unique in %s, but \"%s\" accepts duplicates", columns, table,
                                lenient->name),
                     "Add the same unique index in \"%s\".", lenient->name);
}

/* Steps through a constraint. Group 1 is a string or an operator, and group 2 a word or a quoted name. */
static GMatchInfo *first_token(const char *text)
{
    g_autoptr(GRegex) token = g_regex_new("::\\w+(?: varying| precision)?|('(?:[^']|'')*'|[-+*/<>=!~]+)|"
                                          "(?|\"([^\"]*)\"|`([^`]*)`|\\[([\\w ]+)\\]|([\\w\\x80-\\xff.]+))",
                                          G_REGEX_RAW, 0, NULL);
    GMatchInfo *match = NULL;
    g_regex_match(token, text, 0, &match);
    return match;
}

static const Column *token_column(const Port *port, const GMatchInfo *match)
{
    g_autofree char *word = g_match_info_fetch(match, 2);
    const Column *column = word && *word ? table_column(port_table(port), word) : NULL;
    const char *dot = word ? strrchr(word, '.') : NULL; /* SQLite keeps a table's name before a column's. */
    return column || !dot || g_ascii_isdigit(*word) ? column : table_column(port_table(port), dot + 1);
}

Names check_constraint_columns(const Port *port, const char *text, Arena *arena, const Field **written)
{
    Names names = {arena_array(arena, const char *, port_table(port)->n_columns), 0};
    *written = NULL;
    for (g_autoptr(GMatchInfo) match = first_token(text); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        const Column *column = token_column(port, match);
        if (!column || names_contain(names, column->name))
            continue;
        names.names[names.count++] = column->name;
        const Field *field = port_column_field(port, column);
        if (field && !*written && port_writes(port, field))
            *written = field;
    }
    return names;
}

/* The constraint without its punctuation and with fields for columns, so that two engines' texts compare. */
static char *constraint_gist(const Port *port, const char *text)
{
    GString *gist = g_string_new(NULL);
    for (g_autoptr(GMatchInfo) match = first_token(text); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *literal = g_match_info_fetch(match, 1), *word = g_match_info_fetch(match, 2);
        const Column *column = token_column(port, match);
        const Field *field = column ? port_column_field(port, column) : NULL;
        g_autofree char *lower = g_ascii_strdown(word && g_ascii_strcasecmp(word, "check") ? word : "", -1);
        g_string_append(gist, field ? field->name : literal && *literal ? literal : lower);
    }
    return g_string_free(gist, FALSE);
}

static bool has_constraint(const Port *port, const char *gist)
{
    Names checks = port_table(port)->checks;
    for (size_t i = 0; i < checks.count; i++) {
        g_autofree char *other = constraint_gist(port, checks.names[i]);
        if (g_str_equal(other, gist))
            return true;
    }
    return false;
}

static void check_check(Checker *checker, const Binding *binding, const char *text)
{
    const Entity *entity = binding->entity;
    const Field *field = NULL;
    check_constraint_columns(check_port(checker, binding), text, checker->arena, &field);
    g_autofree char *gist = constraint_gist(check_port(checker, binding), text);
    for (const Binding *source = entity->bindings; field && source < entity->bindings + entity->n_bindings; source++) {
        const Port *port = check_port(checker, source);
        if (!port || !check_feeds(source, binding, field) || has_constraint(port, gist))
            continue;
        check_advise(checker,
                     check_find(checker, LEVEL_WARNING, binding, field, "%s has a check that \"%s\" lacks: %s",
                                check_name_table(checker, binding), source->system->name, text),
                     "Add it in \"%s\" too. A row that breaks it is rejected.", source->system->name);
        return;
    }
}

bool check_is_exclusion(const char *check)
{
    return g_str_has_prefix(check, "EXCLUDE ");
}

void check_cannot_judge(Checker *checker, const Binding *binding, const char *rule, const char *why)
{
    check_find(checker, LEVEL_WARNING, binding, NULL, "the rows that %s of %s would refuse could not be counted: %s",
               rule, check_name_table(checker, binding), why)
        ->remedy = "A row that it refuses becomes a reject, and stops only itself. To know beforehand, sync a copy.";
}

static void list_unjudged(Checker *checker, const Binding *binding)
{
    const Table *table = port_table(check_port(checker, binding));
    const char *why = "only a write would tell";
    for (size_t i = 0; i < table->checks.count; i++)
        if (check_is_exclusion(table->checks.names[i]))
            check_cannot_judge(checker, binding, table->checks.names[i], why);
    for (size_t i = 0; i < table->n_guards; i++)
        if (!table->guards[i].check)
            check_cannot_judge(checker, binding, table->guards[i].name, why);
    for (const LooseIndex *index = table->loose_indexes; index < table->loose_indexes + table->n_loose_indexes; index++)
        if (!index->n_terms)
            check_cannot_judge(checker, binding, arena_printf(checker->arena, "unique index \"%s\"", index->name), why);
}

void check_constraints(Checker *checker, const Binding *binding)
{
    if (!check_is_written(binding))
        return;
    g_autoptr(GArray) uniquenesses = check_uniquenesses(checker, binding);
    for (guint i = 0; i < uniquenesses->len; i++)
        check_uniqueness(checker, binding, &g_array_index(uniquenesses, Uniqueness, i));
    Names checks = port_table(check_port(checker, binding))->checks;
    for (size_t i = 0; i < checks.count; i++)
        check_check(checker, binding, checks.names[i]);
    list_unjudged(checker, binding);
}
