/* What the engines share. */
#include "hub/store/database.h"

/* The length of the quoted text or comment that starts here; else 0. */
static size_t verbatim_length(const char *sql)
{
    const char *end = NULL;
    if (*sql == '\'' || *sql == '"')
        end = strchr(sql + 1, *sql);
    else if (sql[0] == '-' && sql[1] == '-')
        end = strchr(sql, '\n');
    else
        return 0;
    return end ? (size_t)(end - sql) + 1 : strlen(sql);
}

static size_t append_word(GString *text, const DatabaseType *type, const char *sql, const char *rows)
{
    if (rows && g_str_has_prefix(sql, "{in_rows}")) {
        g_string_append_printf(text, type->has_arrays ? "= ANY (ARRAY(SELECT c0 FROM %s))" : "IN (SELECT c0 FROM %s)",
                               rows);
        return strlen("{in_rows}");
    }
    const Setting words[] = {{"{rows}", rows},
                             {"{serial}", type->serial},
                             {"{compact}", type->compact},
                             {"{bytes}", type->column_types[TYPE_BYTES]},
                             {"{key}", type->column_types[TYPE_ANY]}};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (words[i].value && g_str_has_prefix(sql, words[i].name)) {
            g_string_append(text, words[i].value);
            return strlen(words[i].name);
        }
    }
    g_string_append_c(text, *sql);
    return 1;
}

char *statement_expand(const DatabaseType *type, const char *sql, const char *rows,
                       void (*parameter)(GString *text, size_t index, const Type *types), const Type *types)
{
    GString *text = g_string_sized_new(strlen(sql));
    size_t n_parameters = 0;
    while (*sql) {
        size_t length = verbatim_length(sql);
        if (*sql == '{') {
            length = append_word(text, type, sql, rows);
        } else if (*sql == '?' && parameter) {
            parameter(text, n_parameters++, types);
            length = 1;
        } else {
            length = length ? length : 1 + strcspn(sql + 1, "'\"-{?");
            g_string_append_len(text, sql, (gssize)length);
        }
        sql += length;
    }
    return g_string_free(text, FALSE);
}

char *bulk_pairs(const Bulk *bulk, size_t first, const char *separator, const char *prefix, size_t base)
{
    GString *text = g_string_new(NULL);
    for (size_t i = first; i < bulk->rows->width; i++)
        g_string_append_printf(text, "%s%s = %s%zu", i > first ? separator : "", bulk->columns[i], prefix, base + i);
    return g_string_free(text, FALSE);
}
