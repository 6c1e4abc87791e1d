/* A row that keeps its key is updated where it lies. That touches one page of the hub, and none of the index. */
#include "hub/derive/side.h"

#include "hub/derive/pack.h"

static GBytes *key_of(const Value *row, size_t width)
{
    GString *packed = g_string_new(NULL);
    for (size_t i = 0; i < width; i++)
        pack_bytes(packed, row[i].data, row[i].size);
    return g_string_free_to_bytes(packed);
}

static void lend_row(Batch *batch, const Value *row)
{
    memcpy(batch_add(batch), row, batch->width * sizeof *row);
}

static bool update(Store *store, const SideTable *table, size_t n_key, const Batch *rows, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autofree char *columns = g_strjoinv(", ", (char **)table->columns);
    g_string_printf(sql, "INSERT INTO %s (%s) SELECT", table->name, columns);
    for (size_t i = 0; i < rows->width; i++)
        g_string_append_printf(sql, "%s c%zu", i ? "," : "", i);
    for (size_t i = 0; i < n_key; i++)
        g_string_append_printf(sql, "%s%s", i ? ", " : " FROM {rows} WHERE true ON CONFLICT (", table->columns[i]);
    for (size_t i = n_key; i < rows->width; i++)
        g_string_append_printf(sql, "%s %s = excluded.%s", i > n_key ? "," : ") DO UPDATE SET", table->columns[i],
                               table->columns[i]);
    return store_query_rows(store, sql->str, table->types, rows, NULL, error);
}

static bool insert(Store *store, const SideTable *table, const Batch *rows, GError **error)
{
    g_autofree char *columns = g_strjoinv(", ", (char **)table->columns);
    return store_insert(store, table->name, columns, table->types, rows, error);
}

bool side_replace(Store *store, const SideTable *table, const Batch *keys, const Batch *rows, GError **error)
{
    if (!keys->count)
        return insert(store, table, rows, error);
    g_autoptr(GHashTable) leaving =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t i = 0; i < keys->count; i++)
        g_hash_table_add(leaving, key_of(batch_row(keys, i), keys->width));
    g_autoptr(Batch) removed = batch_new(keys->width);
    g_autoptr(Batch) updated = batch_new(rows->width);
    g_autoptr(Batch) added = batch_new(rows->width);
    for (size_t i = 0; i < rows->count; i++) {
        g_autoptr(GBytes) key = key_of(batch_row(rows, i), keys->width);
        lend_row(g_hash_table_remove(leaving, key) ? updated : added, batch_row(rows, i));
    }
    for (size_t i = 0; i < keys->count; i++) {
        g_autoptr(GBytes) key = key_of(batch_row(keys, i), keys->width);
        if (g_hash_table_contains(leaving, key))
            lend_row(removed, batch_row(keys, i));
    }
    return store_delete(store, table->name, table->columns, table->types, removed, error) &&
           update(store, table, keys->width, updated, error) && insert(store, table, added, error);
}
