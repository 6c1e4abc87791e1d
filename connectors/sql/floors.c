/* The memory is "CLOCK POSITION ID FLOOR ID FLOOR ...". */
#include "connectors/sql/floors.h"

int64_t sql_floors_advance(char **memory, int64_t clock_us, const OpenTransaction *open, size_t count,
                           int64_t earliest_us)
{
    g_auto(GStrv) words = g_strsplit(*memory ? *memory : "", " ", -1);
    guint n_words = g_strv_length(words);
    int64_t last_clock_us = n_words >= 2 ? g_ascii_strtoll(words[0], NULL, 10) : earliest_us;
    int64_t last_safe_us = n_words >= 2 ? g_ascii_strtoll(words[1], NULL, 10) : earliest_us;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 2; i + 1 < n_words; i += 2)
        g_hash_table_insert(known, words[i], words[i + 1]);

    int64_t safe_us = clock_us;
    g_autoptr(GString) floors = g_string_new("");
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        if (!g_hash_table_add(listed, (char *)open[i].id))
            continue;
        const char *remembered = g_hash_table_lookup(known, open[i].id);
        int64_t floor_us = open[i].renamed ? last_safe_us : last_clock_us;
        if (remembered)
            floor_us = g_ascii_strtoll(remembered, NULL, 10);
        else if (open[i].start_us)
            floor_us = open[i].start_us;
        safe_us = MIN(safe_us, floor_us);
        g_string_append_printf(floors, " %s %" G_GINT64_FORMAT, open[i].id, floor_us);
    }
    g_free(*memory);
    *memory = g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT "%s", clock_us, safe_us, floors->str);
    return safe_us;
}

int64_t sql_floors_position(const char *memory)
{
    const char *space = memory ? strchr(memory, ' ') : NULL;
    return space ? g_ascii_strtoll(space + 1, NULL, 10) : 0;
}
