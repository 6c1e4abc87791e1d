/* bench_connectors URL ENGINE [ROWS]: a connector beside its bare driver. The two sides take turns, batch by batch, so
 * that both meet the same noise; each figure is the median of those turns. Exits 1 if a ratio is past the limit. */
#include <glib/gstdio.h>

#include "scripts/bench/drivers/bare.h"

#define MOST_RATIO 1.5
enum { DEFAULT_ROWS = 200000, READS = 5 };

static const Bare *const drivers[] = {&bare_postgres, &bare_sqlite, &bare_mariadb, &bare_psqlodbc, NULL};
static const char *const work_names[] = {"insert", "read", "locked fetch", "update", "delete"};

typedef struct {
    const Bare *bare;
    void *connection; /* The bare driver's. */
    Connector *connector;
    Shape shape;
    Arena *arena;
    GArray *ours, *theirs; /* Microseconds a row, one for each turn. */
    bool missed;
} Bench;

static GError *error;
#define MUST(call) ((call) ? (void)0 : give_up(#call))

static void give_up(const char *call)
{
    fprintf(stderr, "%s: %s\n", call, error ? error->message : "failed");
    exit(2);
}

static void execute(const Bench *bench, const char *sql)
{
    MUST(bench->bare->type->execute(bench->connector, sql, &error));
}

static void note(GArray *turns, int64_t start_us, size_t rows)
{
    double each_us = (double)(g_get_monotonic_time() - start_us) / (double)rows;
    g_array_append_val(turns, each_us);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double take_median(GArray *turns)
{
    g_array_sort(turns, compare_doubles);
    double median = g_array_index(turns, double, turns->len / 2);
    g_array_set_size(turns, 0);
    return median;
}

static void report(Bench *bench, const char *what)
{
    double ours = take_median(bench->ours), theirs = take_median(bench->theirs);
    bool missed = ours > MOST_RATIO * theirs;
    printf("%-10s %-36s %9.2f %9.2f %6.2f%s\n", bench->bare->name, what, ours, theirs, ours / theirs,
           missed ? " missed" : "");
    bench->missed |= missed;
}

static Batch *make_rows(Work work, size_t first, size_t count)
{
    Batch *rows = batch_new(WIDTH);
    Arena *arena = rows->arena;
    for (size_t id = first; id < first + count; id++) {
        Value *row = batch_add(rows);
        row[ID] = value_of_int(arena, (int64_t)id);
        row[CUSTOMER] = value_of_int(arena, (int64_t)(id * 7919 % 20000));
        row[STATUS] = value_of(id % 2 ? "new" : "shipped");
        row[TOTAL] = value_of(arena_printf(arena, "%zu.%02zu", id * 53 % 10000 + work, id % 100));
        row[NOTE] = value_of(arena_printf(arena, "note no %032zx", id * 0x9e3779b97f4a7c15));
        row[CHANGED] =
            value_of(arena_printf(arena, "2027-01-%02d 10:00:00.%06zu", 1 + work, id / 1000 * 10 % 1000000 + 1));
    }
    return rows;
}

static size_t read_all(const Bench *bench)
{
    const ConnectorType *type = bench->bare->type;
    g_autoptr(Batch) rows = batch_new(WIDTH);
    Scan *scan = type->scan(bench->connector, &bench->shape, &(Selection){0}, &error);
    size_t count = 0;
    do {
        batch_clear(rows);
        MUST(scan && type->scan_next(scan, rows, &error));
        count += rows->count;
    } while (rows->count);
    type->scan_close(scan);
    return count;
}

static size_t work_on(const Bench *bench, Work work, const Batch *keys, const Batch *rows)
{
    const ConnectorType *type = bench->bare->type;
    g_autoptr(Batch) stored = batch_new(WIDTH);
    g_autofree Verdict *verdicts = g_new0(Verdict, keys->count);
    Operation operation = work == WORK_INSERT   ? OPERATION_INSERT
                          : work == WORK_UPDATE ? OPERATION_UPDATE
                                                : OPERATION_DELETE;
    Changes changes = {operation, &bench->shape, keys, rows, NULL, verdicts, stored, NULL};
    MUST(type->begin(bench->connector, BEGIN_WRITE, &error));
    MUST(work == WORK_FETCH ? type->fetch(bench->connector, &bench->shape, keys, true, stored, &error)
                            : type->write(bench->connector, &changes, &error));
    MUST(type->commit(bench->connector, &error));
    for (size_t i = 0; i < keys->count; i++)
        MUST(!verdicts[i].reason && !verdicts[i].missing);
    return stored->count;
}

static void take_turns(Bench *bench, Work work, size_t first, size_t count)
{
    g_autoptr(Batch) rows = make_rows(work, first, work == WORK_READ ? 0 : count);
    g_autoptr(Batch) keys = batch_new(1);
    bool instants = bench->shape.columns[CHANGED]->type == TYPE_TIMESTAMP;
    for (size_t r = 0; r < rows->count; r++) {
        Value *row = batch_row(rows, r);
        batch_append(keys, row);
        row[CHANGED] = value_of(arena_printf(rows->arena, "%s%s", row[CHANGED].data, instants ? "+00:00" : ""));
    }
    int64_t start_us = g_get_monotonic_time();
    MUST(bench->bare->work(bench->connection, work, rows) == count);
    note(bench->theirs, start_us, count);
    for (size_t r = 0; r < rows->count; r++)
        for (size_t i = 0; i < WIDTH; i++)
            if (i == ID || (work == WORK_UPDATE && i != TOTAL && i != CHANGED))
                batch_row(rows, r)[i] = VALUE_SKIP;
    start_us = g_get_monotonic_time();
    MUST((work == WORK_READ ? read_all(bench) : work_on(bench, work, keys, rows)) == count);
    note(bench->ours, start_us, count);
}

static Table *make_table(const Bench *bench, const char *name)
{
    Arena *arena = bench->arena;
    execute(bench, arena_printf(arena,
                                "CREATE TABLE %s (id %s PRIMARY KEY, customer BIGINT, status VARCHAR(10), "
                                "total DECIMAL(12,2), note VARCHAR(80), changed %s)",
                                name, bench->bare->key, bench->bare->stamp));
    execute(bench, arena_printf(arena, "CREATE INDEX %s_customer ON %s (customer)", name, name));
    execute(bench, arena_printf(arena, "CREATE INDEX %s_changed ON %s (changed)", name, name));
    Table *table = bench->bare->type->describe(bench->connector, name, &error);
    MUST(table);
    return table;
}

static void measure(Bench *bench, size_t count)
{
    table_free(make_table(bench, "bare"));
    g_autoptr(Table) table = make_table(bench, "ours");
    const Column *columns[WIDTH];
    Type types[WIDTH];
    for (size_t i = 0; i < WIDTH; i++) {
        columns[i] = &table->columns[i];
        types[i] = columns[i]->type;
    }
    bench->shape = (Shape){.table = table, .columns = columns, .types = types, .n_columns = WIDTH, .n_key = 1};
    for (Work work = 0; work < WORK_COUNT; work++) {
        for (size_t turn = 0; work == WORK_READ && turn < READS; turn++)
            take_turns(bench, work, 1, count);
        for (size_t done = 0; work != WORK_READ && done < count; done += BATCH_MAX_ROWS)
            take_turns(bench, work, done + 1, MIN(BATCH_MAX_ROWS, count - done));
        report(bench, work_names[work]);
    }
    bench->shape = (Shape){0};
}

int main(int argc, char **argv)
{
    MUST(argc >= 3);
    const Bare *const *bare = drivers;
    while (*bare && !g_str_equal((*bare)->name, argv[2]))
        bare++;
    size_t count = argc > 3 ? g_ascii_strtoull(argv[3], NULL, 10) : DEFAULT_ROWS;
    MUST(*bare && count);
    g_autofree char *file = NULL;
    MUST(g_close(g_file_open_tmp("navette-bench-XXXXXX.db", &file, NULL), &error));
    g_autoptr(GString) url = g_string_new(argv[1]);
    g_string_replace(url, "{file}", file, 0);

    System system = {.name = argv[2], .url = url->str, .timeout_ms = 60000};
    g_autoptr(Connector) connector = (*bare)->type->open(&system, &error);
    MUST(connector);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) ours = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(double));
    Bench bench = {.bare = *bare,
                   .connection = (*bare)->open(url->str),
                   .connector = connector,
                   .arena = arena,
                   .ours = ours,
                   .theirs = theirs};
    measure(&bench, count);
    (*bare)->close(bench.connection);
    g_remove(file);
    return bench.missed;
}
