#include "connectors/sql/catalog.h"

#include <sys/stat.h>

bool sql_is_true(Value flag)
{
    return flag.data && (flag.data[0] == '1' || flag.data[0] == 't');
}

GStrv sql_list(SqlConnector *self, const char *sql, GError **error)
{
    g_autoptr(Batch) rows = batch_new(1);
    if (!sql_query(self, sql, rows, error))
        return NULL;
    GStrv list = g_new0(char *, rows->count + 1);
    for (size_t i = 0; i < rows->count; i++)
        list[i] = g_strdup(rows->values[i].data);
    return list;
}

const char *sql_identity_in_file(const Table *table, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return arena_printf(table->arena, "%ju %ju %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, table->name);
}

size_t sql_run_length(const Batch *rows, size_t first)
{
    size_t end = first + 1;
    while (end < rows->count && value_same_bytes(batch_row(rows, end)[0], batch_row(rows, first)[0]))
        end++;
    return end - first;
}

static Names names_of(Arena *arena, const Batch *rows, size_t first, size_t count, size_t column)
{
    Names names = {arena_array(arena, const char *, count), 0};
    for (size_t i = first; i < first + count; i++)
        if (!value_is_null(batch_row(rows, i)[column]))
            names.names[names.count++] = value_copy(arena, batch_row(rows, i)[column]).data;
    return names;
}

void sql_fill_indexes(Table *table, const Batch *rows)
{
    table->indexes = arena_array(table->arena, Index, rows->count);
    table->n_indexes = 0;
    for (size_t first = 0, count = 0; first < rows->count; first += count) {
        const Value *row = batch_row(rows, first);
        count = sql_run_length(rows, first);
        Names columns = names_of(table->arena, rows, first, count, 3);
        table->indexes[table->n_indexes++] = (Index){.name = value_copy(table->arena, row[0]).data,
                                                     .columns = columns,
                                                     .unique = sql_is_true(row[1]),
                                                     .partial = sql_is_true(row[2]) || columns.count < count};
    }
}

void sql_fill_foreign_keys(Table *table, const Batch *rows)
{
    table->references = arena_array(table->arena, ForeignKey, rows->count);
    table->referrers = arena_array(table->arena, ForeignKey, rows->count);
    table->n_references = table->n_referrers = 0;
    for (size_t first = 0, count = 0; first < rows->count; first += count) {
        const Value *row = batch_row(rows, first);
        count = sql_run_length(rows, first);
        char action = row[5].data[0];
        ForeignKey key = {.table = value_copy(table->arena, row[1]).data,
                          .parent = value_copy(table->arena, row[2]).data,
                          .columns = names_of(table->arena, rows, first, count, 3),
                          .parent_columns = names_of(table->arena, rows, first, count, 4),
                          .on_delete = action == 'c'   ? ACTION_CASCADE
                                       : action == 's' ? ACTION_SET
                                                       : ACTION_RESTRICT};
        g_assert(key.table && key.parent);
        if (key.columns.count != key.parent_columns.count)
            continue; /* SQLite lets a key name columns that do not exist. */
        if (g_str_equal(key.table, table->name))
            table->references[table->n_references++] = key;
        if (g_str_equal(key.parent, table->name))
            table->referrers[table->n_referrers++] = key;
    }
}
