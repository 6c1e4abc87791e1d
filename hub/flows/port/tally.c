/* Notices that side rows were deleted, which leaves no stamp.
 *
 * The bookmark keeps a tally of each side table's keys: their number, their checksum and the highest. New rows have
 * stamps and higher keys, so they can be added to it. If it then differs from the table's digest, rows have gone.
 * Keys that are not integers have no such order. They are all read, and any difference may be a row that has gone. */
#include "hub/flows/port/private.h"

typedef struct {
    int64_t count, sum, highest;
} Tally;

static void add_key(const Sheet *sheet, const Value *raw, int64_t known, Tally *tally)
{
    uint64_t hash = 0;
    for (size_t i = 0; !sheet_has_digest(sheet) && i < sheet->n_key; i++)
        hash = value_hash(raw[i], hash);
    int64_t key = sheet_has_digest(sheet) ? value_to_int(raw[0]) : (int64_t)(hash >> 1);
    if (key > known)
        *tally = (Tally){tally->count + 1, tally->sum + key_digest(key), MAX(tally->highest, key)};
}

/* Adds the keys above the highest so far, of the rows stamped at or after `since` (null: of all). */
static bool add_new_keys(const Sheet *sheet, Value since, Tally *tally, GError **error)
{
    const ConnectorType *type = sheet->connector->type;
    Shape shape = sheet_shape(sheet, since.data ? MAX(sheet->changed.at + 1, sheet->n_key) : sheet->n_key);
    Selection selection = {.since = since};
    g_autoptr(Batch) batch = batch_new(shape.n_columns);
    Scan *scan = type->scan(sheet->connector, &shape, &selection, error);
    if (!scan)
        return false;
    int64_t known = tally->highest;
    bool ok = true;
    do {
        batch_clear(batch);
        ok = type->scan_next(scan, batch, error);
        for (size_t i = 0; i < batch->count; i++)
            add_key(sheet, batch_row(batch, i), known, tally);
    } while (ok && batch->count);
    type->scan_close(scan);
    return ok;
}

static bool read_tally(char **next, Tally *tally)
{
    if (!*next || !**next)
        return false;
    tally->count = g_ascii_strtoll(*next, next, 10);
    tally->sum = g_ascii_strtoll(*next, next, 10);
    tally->highest = g_ascii_strtoll(*next, next, 10);
    return true;
}

static bool carry_forward(Sheet *sheet, int64_t since_us, Tally *tally, bool *agrees, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Shape shape = sheet_shape(sheet, 1);
    Tally actual = {0};
    if (!sheet_sample(sheet, error) ||
        !add_new_keys(sheet, stamp_bound(&sheet->changed.codec.time, since_us, arena), tally, error) ||
        !sheet->connector->type->digest(sheet->connector, &shape, &actual.count, &actual.sum, error))
        return false;
    *agrees = actual.count == tally->count && actual.sum == tally->sum;
    return true;
}

/* `tally` is the former one, if it is `known`, and becomes the present one. */
static bool renew(Sheet *sheet, bool known, int64_t since_us, Tally *tally, bool *agrees, GError **error)
{
    Tally former = *tally;
    if (known && sheet_has_digest(sheet) && !carry_forward(sheet, since_us, tally, agrees, error))
        return false;
    if (*agrees)
        return true;
    *tally = (Tally){.highest = INT64_MIN};
    if (!add_new_keys(sheet, VALUE_NULL, tally, error))
        return false;
    *agrees = known && tally->count == former.count && tally->sum == former.sum;
    return true;
}

/* Joins often share a table, which needs only one tally. */
static bool is_first_of_its_table(const Port *port, size_t index)
{
    const Sheet *sheet = &port->sides[index].sheet;
    for (size_t i = 0; sheet->table->key.count && i < index; i++) {
        if (strcmp(port->sides[i].sheet.table->name, sheet->table->name) == 0)
            return false;
    }
    return true;
}

char *port_tally_sides(Port *port, const char *bookmark, int64_t *since_us, GError **error)
{
    g_autoptr(GString) tallies = g_string_new("");
    char *next = (char *)bookmark;
    for (size_t i = 0; i < port->binding->n_joins; i++) {
        if (!is_first_of_its_table(port, i))
            continue;
        Tally tally = {0};
        bool agrees = false;
        bool known = read_tally(&next, &tally) && *since_us != SINCE_EVER;
        if (!renew(&port->sides[i].sheet, known, *since_us, &tally, &agrees, error))
            return NULL;
        if (!agrees)
            *since_us = SINCE_EVER;
        g_string_append_printf(tallies, " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT, tally.count,
                               tally.sum, tally.highest);
    }
    return g_string_free(g_steal_pointer(&tallies), FALSE);
}
