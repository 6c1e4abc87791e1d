/* Ids or keys to look up, put in the order of their index. */
#include "hub/model/decimal.h"
#include "hub/store/internal.h"

typedef struct {
    int64_t number;
    Value text; /* Null for a number. */
    size_t position;
} Sought;

static int compare_sought(const void *left, const void *right)
{
    const Sought *a = left, *b = right;
    if (a->text.data && b->text.data)
        return strcmp(a->text.data, b->text.data);
    if (a->text.data || b->text.data)
        return a->text.data ? 1 : -1;
    return (a->number > b->number) - (a->number < b->number);
}

static void probe_fill(Probe *probe, Sought *sought, size_t count, const Value *keys)
{
    size_t sorted = 1;
    while (sorted < count && compare_sought(&sought[sorted - 1], &sought[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        qsort(sought, count, sizeof *sought, compare_sought);
    probe->positions = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        probe->positions[i] = sought[i].position;
        Value *row = batch_add(probe->rows);
        if (sought[i].text.data)
            *row = sought[i].text;
        else
            *row = keys ? keys[sought[i].position] : value_of_int(probe->rows->arena, sought[i].number);
    }
}

Probe probe_of_ids(const int64_t *ids, size_t count)
{
    Probe probe = {.rows = batch_new(1), .type = TYPE_INTEGER};
    g_autofree Sought *sought = g_new(Sought, count + 1);
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (ids[i])
            sought[used++] = (Sought){.number = ids[i], .position = i};
    probe_fill(&probe, sought, used, NULL);
    return probe;
}

Probe probe_of_keys(const Value *keys, size_t count)
{
    Probe probe = {.rows = batch_new(1), .type = TYPE_ANY};
    g_autofree Sought *sought = g_new(Sought, count + 1);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (value_is_null(keys[i]))
            continue;
        Sought *next = &sought[used++];
        *next = (Sought){.position = i};
        if (!decimal_is_plain_integer(keys[i], &next->number))
            next->text = store_key_encode(probe.rows->arena, keys[i]);
    }
    probe_fill(&probe, sought, used, keys);
    return probe;
}

void probe_clear(Probe *probe)
{
    batch_free(probe->rows);
    g_free(probe->positions);
}

bool probe_run(Store *store, const Probe *probe, Batch *out, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *rest = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *sql = g_strconcat("SELECT r.n, ", rest, NULL);
    return store_query_rows(store, sql, &probe->type, probe->rows, out, error);
}
