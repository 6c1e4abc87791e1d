/* A trigger cannot be tried without a write. But many only test the new row and raise an error, and such a test is as
 * good as a check constraint. Only the tests at the start of a body are taken, as what follows may depend on anything.
 */
#include "connectors/sql/rules.h"

#include "connectors/sql/catalog.h"

#define STRING "'(?:[^']|'')*+'"
#define OUTSIDE_STRINGS STRING "(*SKIP)(*FAIL)|"
#define REST "(?:" STRING "|[^';])*+"
#define CONDITION "((?:" STRING "|(?!\\bTHEN\\b)[^';])++)"
#define RAISE_CALL "RAISE\\s*\\((?:" STRING "|[^')])*+\\)"
#define RAISES "\\b(?:RAISE(?!\\s+(?:DEBUG|LOG|INFO|NOTICE|WARNING)\\b)|SIGNAL(?!\\s+SQLSTATE\\s+(?:VALUE\\s+)?'01))\\b"

/* In PL/pgSQL or MariaDB, then in SQLite's two ways. Group 1 is the condition, if there is one. */
#define LEADING_TEST                                                                                                   \
    "\\A\\s*(?:BEGIN\\b\\s*)?(?|IF\\b" CONDITION "THEN\\s+" RAISES REST ";\\s*END\\s+IF"                               \
    "|SELECT\\s+" RAISE_CALL "(?:\\s*WHERE\\b(" REST "))?"                                                             \
    "|SELECT\\s+CASE\\s+WHEN\\b" CONDITION "THEN\\s+" RAISE_CALL "\\s*END)\\s*(?:;|\\z)"
#define MAY_REFUSE OUTSIDE_STRINGS RAISES "|\\b(?:RESIGNAL|ASSERT|CALL|PERFORM|EXECUTE)\\b"
#define CATCHES OUTSIDE_STRINGS "\\bEXCEPTION\\s+WHEN\\b"
#define LOOKS_FURTHER OUTSIDE_STRINGS "\\b(?:OLD|SELECT|TG_\\w+)\\b"
#define NEW_ROW OUTSIDE_STRINGS "\\bNEW\\s*\\.\\s*"
#define AROUND_A_COLUMN "\\b(?:lower|upper|b?trim)\\s*\\(|BOTH FROM|::text\\b|\\bCOLLATE\\b.*|[()\"`]"
#define COMMENT OUTSIDE_STRINGS "--[^\\n]*|/\\*.*?\\*/"

static const GRegexCompileFlags FLAGS = G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_RAW;

static bool has(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, FLAGS, 0);
}

static char *replace(Arena *arena, const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, FLAGS, 0, NULL);
    g_autofree char *result = g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL);
    return arena_printf(arena, "%s", result ? result : text);
}

static const char *as_check(Arena *arena, const char *when, const char *condition)
{
    const char *both =
        when && *condition ? arena_printf(arena, "(%s) AND (%s)", when, condition) : (when ? when : condition);
    if (!has(both, NEW_ROW) || has(both, LOOKS_FURTHER))
        return NULL;
    return arena_printf(arena, "NOT (%s)", g_strstrip(replace(arena, both, NEW_ROW, "")));
}

/* A trigger on updates that repeats a test of inserts adds nothing. */
static void add_guard(Table *table, GArray *guards, const Value *row, const char *check)
{
    Guard guard = {value_copy(table->arena, row[0]).data, sql_is_true(row[1]) ? check : NULL};
    for (guint i = 0; i < guards->len; i++) {
        const Guard *other = &g_array_index(guards, Guard, i);
        if ((check && g_strcmp0(other->check, check) == 0) ||
            (!guard.check && !other->check && g_strcmp0(other->name, guard.name) == 0))
            return;
    }
    g_array_append_val(guards, guard);
}

static void read_trigger(Table *table, const Value *row, GArray *guards)
{
    const char *body = row[3].data ? replace(table->arena, row[3].data, COMMENT, " ") : NULL;
    g_autoptr(GRegex) test = g_regex_new(LEADING_TEST, FLAGS, 0, NULL);
    while (body && !has(body, CATCHES)) {
        g_autoptr(GMatchInfo) match = NULL;
        int end = 0;
        if (!g_regex_match(test, body, 0, &match) || !g_match_info_fetch_pos(match, 0, NULL, &end))
            break;
        g_autofree char *condition = g_match_info_fetch(match, 1);
        add_guard(table, guards, row, as_check(table->arena, row[2].data, condition ? g_strstrip(condition) : ""));
        body += end;
    }
    if (!body || has(body, MAY_REFUSE))
        add_guard(table, guards, row, NULL);
}

void sql_fill_guards(Table *table, const Batch *rows)
{
    GArray *guards = g_array_new(FALSE, FALSE, sizeof(Guard));
    for (size_t i = 0; i < rows->count; i++)
        read_trigger(table, batch_row(rows, i), guards);
    table->n_guards = guards->len;
    table->guards = (void *)g_array_free(guards, FALSE);
    arena_own(table->arena, table->guards);
}

/* What is unique in any case is unique as it is, so an index on lower(email) is also one on email. */
static void see_through_case(Table *table, const LooseIndex *loose)
{
    Names columns = {arena_array(table->arena, const char *, loose->n_terms), 0};
    for (size_t i = 0; i < loose->n_terms; i++) {
        const char *name = replace(table->arena, loose->terms[i].stored, AROUND_A_COLUMN, "");
        const Column *column = table_column(table, g_strstrip((char *)name));
        if (!column)
            return;
        columns.names[columns.count++] = column->name;
    }
    for (Index *index = table->indexes; columns.count && index < table->indexes + table->n_indexes; index++)
        if (g_str_equal(index->name, loose->name))
            *index = (Index){index->name, columns, true, loose->condition != NULL};
}

void sql_fill_loose_indexes(Table *table, const Batch *rows)
{
    Arena *arena = table->arena;
    table->loose_indexes = arena_array(arena, LooseIndex, rows->count);
    table->n_loose_indexes = 0;
    for (size_t first = 0, count = 0; first < rows->count; first += count) {
        count = sql_run_length(rows, first);
        LooseIndex *index = &table->loose_indexes[table->n_loose_indexes++];
        *index = (LooseIndex){value_copy(arena, batch_row(rows, first)[0]).data,
                              value_copy(arena, batch_row(rows, first)[1]).data, arena_array(arena, IndexTerm, count),
                              count};
        for (size_t i = 0; i < count; i++) {
            const Value *row = batch_row(rows, first + i);
            index->terms[i] = (IndexTerm){value_copy(arena, row[2]).data, value_copy(arena, row[3]).data,
                                          value_copy(arena, row[4]).data};
            if (!row[2].data || !row[3].data || !row[4].data)
                index->n_terms = 0;
        }
        see_through_case(table, index);
    }
}

void sql_fill_constants(Table *table, const Batch *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        Column *column = (Column *)table_column(table, row[0].data);
        if (!column || column->generated)
            continue;
        char *text = replace(table->arena, row[1].data, "::[\\w .\"]+\\z", "");
        if (has(text, "\\A(?:-?\\d+(?:\\.\\d+)?|true|false)\\z"))
            column->constant = value_of(replace(table->arena, replace(table->arena, text, "true", "1"), "false", "0"));
        else if (has(text, "\\A'[^'\\\\]*'\\z"))
            column->constant = value_copy(table->arena, (Value){text + 1, strlen(text) - 2});
    }
}
