/* Loose indexes and triggers, whose expressions SQLite keeps only in the text of their definitions. */
#include "connectors/sql/rules.h"

#include "connectors/sql/statement.h"
#include "connectors/sqlite/internal.h"
#include "hub/base/embedded.h"

#define QUOTED "'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^]]*]|--[^\\n]*|/\\*.*?\\*/"
#define WORDS_BEFORE(stop) "(?:" QUOTED "|(?!" stop ").)*+"
#define INDEX_HEAD WORDS_BEFORE("\\(") "\\("
#define TERM "(?:(?&nested)|" QUOTED "|(?!\\s+(?:ASC|DESC)\\s*[,)])[^(),])++"
#define TERM_END "(?:\\s+(?:ASC|DESC)\\s*)?[,)]"
#define NESTED "(?(DEFINE)(?<nested>\\((?:" QUOTED "|[^()]|(?&nested))*+\\)))"
#define TRIGGER_HEAD WORDS_BEFORE("\\b(?:WHEN|BEGIN)\\b")

enum { PART_INDEX, PART_SQL, PART_NUMBER, PART_COLUMN, PART_COLLATION };

/* Group 1 of `pattern`, which starts at the start of `text`; or NULL. */
static const char *extract(Arena *arena, const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_ANCHORED | G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *found = text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return found ? arena_printf(arena, strstr(found, "--") ? "%s\n" : "%s", g_strstrip(found)) : NULL;
}

static void add_term(const Sqlite *self, const Value *part, Batch *terms)
{
    Arena *arena = terms->arena;
    const char *sql = part[PART_SQL].data, *collation = part[PART_COLLATION].data;
    const char *nth =
        arena_printf(arena, INDEX_HEAD "(?:" TERM TERM_END "){%s}(" TERM ")" NESTED, part[PART_NUMBER].data);
    const char *term =
        part[PART_COLUMN].data ? sql_name(arena, self->sql.dialect, part[PART_COLUMN].data) : extract(arena, nth, sql);
    Value *row = batch_add(terms);
    row[0] = value_copy(arena, part[PART_INDEX]);
    row[1] = value_of(extract(arena, WORDS_BEFORE("\\(") "(?&nested)\\s*WHERE\\b(.*)" NESTED, sql));
    if (!term)
        return;
    const char *fold = g_str_equal(collation, "NOCASE") ? "lower" : g_str_equal(collation, "RTRIM") ? "rtrim" : "";
    row[2] = row[3] =
        value_of(arena_printf(arena, "(%s) COLLATE %s", term, sql_name(arena, self->sql.dialect, collation)));
    row[4] = value_of(arena_printf(arena, "%s(%s)", fold, term));
}

static void add_trigger(const Value *trigger, bool of_inserts, Batch *guards)
{
    Arena *arena = guards->arena;
    const char *sql = trigger[1].data;
    const char *event = extract(arena, WORDS_BEFORE("\\b(?:INSERT|UPDATE|DELETE)\\b") "(\\w+)", sql);
    if (!event || g_ascii_strcasecmp(event, of_inserts ? "INSERT" : "UPDATE") != 0)
        return;
    const char *when = extract(arena, TRIGGER_HEAD "WHEN\\b(" WORDS_BEFORE("(?<!\\.)\\bBEGIN\\b") ")", sql);
    const char *body = extract(arena, WORDS_BEFORE("(?<!\\.)\\bBEGIN\\b") "(.*)", sql);
    batch_append(guards, (Value[]){value_of(arena_printf(arena, "trigger \"%s\"", trigger[0].data)),
                                   value_of(of_inserts ? "1" : "0"), value_of(when), value_of(body)});
}

bool sqlite_read_rules(Connector *connector, Table *table, GError **error)
{
    Sqlite *self = (Sqlite *)connector;
    const char *of_triggers =
        "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE";
    const char *of_defaults = "SELECT name, dflt_value FROM pragma_table_info(?) WHERE dflt_value IS NOT NULL";
    g_autoptr(Batch) parts = sqlite_ask(self, embedded_text("connectors/sqlite/loose_indexes.sql"), table->name, error);
    g_autoptr(Batch) triggers = parts ? sqlite_ask(self, of_triggers, table->name, error) : NULL;
    g_autoptr(Batch) defaults = triggers ? sqlite_ask(self, of_defaults, table->name, error) : NULL;
    if (!defaults)
        return false;
    g_autoptr(Batch) terms = batch_new(5);
    g_autoptr(Batch) guards = batch_new(4);
    for (size_t i = 0; i < parts->count; i++)
        add_term(self, batch_row(parts, i), terms);
    for (size_t i = 0; i < 2 * triggers->count; i++)
        add_trigger(batch_row(triggers, i % triggers->count), i < triggers->count, guards);
    sql_fill_loose_indexes(table, terms);
    sql_fill_guards(table, guards);
    sql_fill_constants(table, defaults);
    return true;
}
