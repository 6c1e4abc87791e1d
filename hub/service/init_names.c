/* Names across styles: FirstName, first_name and cust_first_name are one name, as are Category and tbl_categories. */
#include "hub/service/init_draft.h"

enum { LONGEST_NAME = 56, LONGEST_COLUMN_PREFIX = 4 };

/* Lower case, with one underscore between words. */
static const char *to_snake(const char *name, Arena *arena)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autoptr(GString) snake = g_string_new(NULL);
    gunichar before = '_';
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at), after = g_utf8_get_char(g_utf8_next_char(at));
        bool starts_word = !g_unichar_isalnum(before) ||
                           (g_unichar_isupper(letter) && (g_unichar_islower(before) || g_unichar_islower(after)));
        before = letter;
        if (!g_unichar_isalnum(letter))
            continue;
        if (starts_word && snake->len)
            g_string_append_c(snake, '_');
        g_string_append_unichar(snake, g_unichar_tolower(letter));
    }
    return arena_copy(arena, snake->str, snake->len);
}

static bool drop_ending(GString *word, const char *ending)
{
    bool drops = word->len > strlen(ending) + 1 && g_str_has_suffix(word->str, ending);
    if (drops)
        g_string_truncate(word, word->len - strlen(ending));
    return drops;
}

static void make_singular(GString *word)
{
    static const char *const plurals[][2] = {{"people", "person"},      {"children", "child"}, {"men", "man"},
                                             {"indices", "index"},      {"yses", "ysis"},      {"lves", "lf"},
                                             {"criteria", "criterion"}, {"quizzes", "quiz"}};
    for (size_t i = 0; i < G_N_ELEMENTS(plurals); i++)
        if (g_str_has_suffix(word->str, plurals[i][0]))
            g_string_append(g_string_truncate(word, word->len - strlen(plurals[i][0])), plurals[i][1]);
}

/* Each word is cut to what its singular and its plural share: categor(y, ies), addre(ss, sses), hou(se, ses). */
static const char *to_styleless(const char *snake, Arena *arena)
{
    g_autofree char *plain = g_str_to_ascii(snake, "C");
    g_auto(GStrv) words = g_strsplit(strchr(plain, '?') ? snake : plain, "_", -1);
    g_autoptr(GString) joined = g_string_new(NULL);
    for (char **word = words; *word; word++)
        g_string_append(joined, *word);
    make_singular(joined);
    while (drop_ending(joined, "s") || drop_ending(joined, "ie") || drop_ending(joined, "e"))
        continue;
    drop_ending(joined, "y");
    return arena_copy(arena, joined->str, joined->len);
}

static const char *after_first_word(const char *snake)
{
    const char *gap = strchr(snake, '_');
    return gap ? gap + 1 : NULL;
}

/* As cmp does company: it has the first letter, and the others in order. */
static bool abbreviates(const char *word, const char *name)
{
    bool starts_alike = *word == *name;
    for (; *word && *name; name++)
        word += *word == *name;
    return starts_alike && !*word;
}

static bool has_shared_prefix(const char *snake, Name *const *names, size_t count, const Name *owner, Arena *arena)
{
    size_t size = strcspn(snake, "_"), sharing = 0;
    if (!snake[size])
        return false;
    const char *word = arena_copy(arena, snake, size);
    if (g_strv_contains((const char *const[]){"tbl", "tb", "col", "fld", NULL}, word))
        return true;
    for (size_t i = 0; i < count; i++)
        sharing += strncmp(names[i]->snake, snake, size + 1) == 0;
    if (owner && sharing >= 2 && size <= LONGEST_COLUMN_PREFIX && abbreviates(word, owner->snake))
        return true;
    /* A long word that columns share, as in billing_city and billing_street, is part of their meaning. */
    return sharing >= 2 && sharing * 3 >= count * 2 && (!owner || size <= LONGEST_COLUMN_PREFIX);
}

static const char *without_owner(const char *snake, const Name *owner, Arena *arena)
{
    for (const char *rest = after_first_word(snake); rest; rest = after_first_word(rest))
        if (g_str_equal(to_styleless(arena_copy(arena, snake, (size_t)(rest - snake)), arena),
                        owner->forms[FORM_UNPREFIXED]))
            return rest;
    return snake;
}

void draft_name_all(Name *const *names, size_t count, const Name *owner, Arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        const char *exact = names[i]->forms[FORM_EXACT], *schema_end = owner ? NULL : strrchr(exact, '.');
        names[i]->snake = to_snake(schema_end ? schema_end + 1 : exact, arena);
        names[i]->forms[FORM_STYLELESS] = to_styleless(names[i]->snake, arena);
    }
    bool *prefixed = arena_array(arena, bool, count);
    for (size_t i = 0; i < count; i++)
        prefixed[i] = has_shared_prefix(names[i]->snake, names, count, owner, arena);
    for (size_t i = 0; i < count; i++) {
        if (prefixed[i])
            names[i]->snake = after_first_word(names[i]->snake);
        names[i]->forms[FORM_UNSHARED] = to_styleless(names[i]->snake, arena);
        if (owner)
            names[i]->snake = without_owner(names[i]->snake, owner, arena);
        names[i]->forms[FORM_UNPREFIXED] = to_styleless(names[i]->snake, arena);
    }
}

bool draft_name_extends(const Name *name, const Name *other)
{
    const char *rest = after_first_word(name->snake);
    if (!rest || !g_str_has_suffix(name->forms[FORM_UNPREFIXED], other->forms[FORM_UNPREFIXED]))
        return false;
    g_autoptr(Arena) arena = arena_new();
    return g_str_equal(to_styleless(rest, arena), other->forms[FORM_UNPREFIXED]);
}

bool draft_name_tells_change(const Name *name, Type type)
{
    /* "modified" alone may be a flag, unless the column holds times. */
    bool holds_times = type == TYPE_TIMESTAMP || type == TYPE_DATETIME;
    if (!holds_times && type != TYPE_TEXT && type != TYPE_INTEGER && type != TYPE_ANY)
        return false;
    g_autofree char *pattern =
        g_strdup_printf("^((row|sys|last|date|time|dt|ts)_?)*(updated?|modified|modification|changed?|edited|write)"
                        "(_?(at|on|date|time|timestamp|ts|utc|gmt))%s$|^(tms|mtime)$",
                        holds_times ? "*" : "+");
    return g_regex_match_simple(pattern, name->snake, 0, 0);
}

const char *draft_name_pointee(const Name *name, Arena *arena)
{
    const char *snake = name->snake;
    if (g_str_has_prefix(snake, "fk_") || g_str_has_prefix(snake, "id_"))
        return to_styleless(after_first_word(snake), arena);
    return g_str_has_suffix(snake, "_id") ? to_styleless(arena_copy(arena, snake, strlen(snake) - strlen("_id")), arena)
                                          : NULL;
}

const char *draft_name_claim(const char *wanted, GHashTable *taken, Arena *arena)
{
    if (!*wanted || g_str_has_prefix(wanted, "navette_") || g_str_has_prefix(wanted, "sqlite_"))
        wanted = arena_printf(arena, "the_%s", wanted);
    const char *end = NULL;
    g_utf8_validate(wanted, (gssize)MIN(strlen(wanted), LONGEST_NAME), &end);
    const char *stem = arena_copy(arena, wanted, (size_t)(end - wanted)), *name = stem;
    for (int number = 2; g_hash_table_contains(taken, name); number++)
        name = arena_printf(arena, "%s_%d", stem, number);
    g_hash_table_add(taken, (char *)name);
    return name;
}
