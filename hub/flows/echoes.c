#include "hub/flows/echoes.h"

/* Fewer rows are merged faster than their hashes are stored. Past the most, rows are simply merged again. */
enum { FEWEST_SAVED = 64, MOST_PER_CYCLE = 400000 };

typedef struct Echoes {
    GHashTable *before, *now; /* From a hash of the key to a hash of the row. */
    int64_t since_us;
} Echoes;

bool echoes_open(Flow *flow, int64_t next_since_us, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value note = VALUE_NULL;
    echoes_close(flow);
    if (flow->progress->has_echoes &&
        (!flow_note_get(flow, "echoes", arena, &note, error) || !flow_note_put(flow, "echoes", VALUE_NULL, error)))
        return false;
    flow->progress->has_echoes = false;
    if (!port_is_incremental(flow->port) || flow_is_stream(flow) || flow->doubted)
        return true;
    flow->echoes = g_new(Echoes, 1);
    *flow->echoes = (Echoes){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), next_since_us};
    uint64_t pair[2];
    for (size_t at = 0; at + sizeof pair <= note.size; at += sizeof pair) {
        memcpy(pair, note.data + at, sizeof pair);
        g_hash_table_insert(flow->echoes->before, GSIZE_TO_POINTER(pair[0]), GSIZE_TO_POINTER(pair[1]));
    }
    return true;
}

static void *hash_row(const Flow *flow, const Row *row)
{
    uint64_t hash = value_hash(row->key, (uint64_t)row->stamp_us);
    for (size_t i = 0; i < flow->entity->n_fields; i++)
        hash = value_hash(row->values[i], hash);
    return GSIZE_TO_POINTER(hash);
}

static bool is_plain(const Row *row)
{
    return row->state == ROW_LIVE && !row->fault.reason;
}

void echoes_note(Flow *flow, const Row *row)
{
    Echoes *echoes = flow->echoes;
    if (!echoes || value_is_null(row->key))
        return;
    bool comes_again = is_plain(row) && (!row->stamp_us || row->stamp_us >= echoes->since_us);
    if (comes_again && flow->cycle->n_echoes < MOST_PER_CYCLE)
        flow->cycle->n_echoes +=
            g_hash_table_insert(echoes->now, GSIZE_TO_POINTER(value_hash(row->key, 0)), hash_row(flow, row));
    else if (g_hash_table_size(echoes->now))
        g_hash_table_remove(echoes->now, GSIZE_TO_POINTER(value_hash(row->key, 0)));
}

void echoes_drop(Flow *flow, Rows *rows)
{
    if (!flow->echoes || !g_hash_table_size(flow->echoes->before))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const Row *row = &rows->rows[i];
        void *known =
            is_plain(row) ? g_hash_table_lookup(flow->echoes->before, GSIZE_TO_POINTER(value_hash(row->key, 0))) : NULL;
        if (known && known == hash_row(flow, row))
            echoes_note(flow, row);
        else
            rows->rows[kept++] = *row;
    }
    rows->count = kept;
}

bool echoes_save(Flow *flow, GError **error)
{
    size_t count = flow->echoes ? g_hash_table_size(flow->echoes->now) : 0;
    size_t fewest = flow->cycle->options->batch_rows ? 1 : FEWEST_SAVED;
    if (count < fewest || !flow->imported || !flow_is_up(flow))
        return true;
    g_autofree uint64_t *pairs = g_new(uint64_t, 2 * count);
    uint64_t *next = pairs;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, flow->echoes->now);
    for (void *key, *row; g_hash_table_iter_next(&iter, &key, &row);) {
        *next++ = GPOINTER_TO_SIZE(key);
        *next++ = GPOINTER_TO_SIZE(row);
    }
    flow->progress->has_echoes = true;
    return flow_note_put(flow, "echoes", (Value){(const char *)pairs, 2 * count * sizeof *pairs}, error);
}

void echoes_close(Flow *flow)
{
    Echoes *echoes = g_steal_pointer(&flow->echoes);
    if (!echoes)
        return;
    g_hash_table_unref(echoes->before);
    g_hash_table_unref(echoes->now);
    g_free(echoes);
}
