/* The two sides take turns, and each figure is the median. Exits 1 if a ratio is past the limit. */
#include <stdio.h>

#include "scripts/bench/json/contest.h"

#define MOST_RATIO 1.5
enum { TURNS = 7, WIDTH = 4 };

static GError *error;

void give_up(const char *call)
{
    (void)fprintf(stderr, "%s: %s\n", call, error ? error->message : "failed");
    exit(2);
}

static size_t read_rows(Connector *connector, const Shape *shape)
{
    g_autoptr(Batch) rows = batch_new(WIDTH);
    Scan *scan = connector->type->scan(connector, shape, &(Selection){0}, &error);
    size_t count = 0;
    do {
        batch_clear(rows);
        MUST(scan && connector->type->scan_next(scan, rows, &error));
        count += rows->count;
    } while (rows->count);
    connector->type->scan_close(scan);
    return count;
}

static size_t write_rows(Connector *connector, const Shape *shape, const Batch *rows, const char *const *tokens)
{
    g_autoptr(Batch) stored = batch_new(WIDTH);
    g_autofree Verdict *verdicts = g_new0(Verdict, rows->count);
    MUST(connector->type->write(
        connector, &(Changes){OPERATION_INSERT, shape, NULL, rows, tokens, verdicts, stored, NULL}, &error));
    for (size_t i = 0; i < rows->count; i++)
        MUST(!verdicts[i].reason);
    return stored->count;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static double median_us(int64_t *turns_us, size_t rows)
{
    qsort(turns_us, TURNS, sizeof *turns_us, compare_times);
    int64_t middle_us = turns_us[TURNS / 2];
    return (double)middle_us / (double)rows;
}

static bool compete(const Contest *contest, Connector *connector, bool writing)
{
    static const char *const names[WIDTH] = {"id", "status", "total", "note"};
    static const Type types[WIDTH] = {TYPE_INTEGER, TYPE_TEXT, TYPE_DECIMAL, TYPE_TEXT};
    g_autoptr(Table) table = connector->type->describe(connector, writing ? "written" : "read", &error);
    const Column *columns[WIDTH];
    for (size_t i = 0; i < WIDTH; i++)
        columns[i] = table_column(table, names[i]);
    Shape shape = {.table = table, .columns = columns, .types = types, .n_columns = WIDTH, .n_key = 1};
    size_t count = writing ? contest->writes : contest->reads;
    g_autoptr(Batch) rows = batch_new(WIDTH);
    g_autofree const char **tokens = g_new(const char *, count);
    for (size_t id = 0; writing && id < count; id++) {
        const char *text = arena_printf(rows->arena, "%zu,shipped,%zu.25,note no %032zx", ROW_VALUES(id));
        g_auto(GStrv) cells = g_strsplit(text, ",", WIDTH);
        batch_append(rows, (Value[]){value_of(cells[0]), value_of(cells[1]), value_of(cells[2]), value_of(cells[3])});
        tokens[id] = batch_row(rows, id)->data;
    }
    int64_t ours_us[TURNS], theirs_us[TURNS];
    for (size_t turn = 0; turn < TURNS; turn++) {
        int64_t start_us = g_get_monotonic_time();
        MUST((writing ? contest->write : contest->read)(count) == count);
        theirs_us[turn] = g_get_monotonic_time() - start_us;
        MUST((writing ? write_rows(connector, &shape, rows, tokens) : read_rows(connector, &shape)) == count);
        ours_us[turn] = g_get_monotonic_time() - start_us - theirs_us[turn];
    }
    double ours = median_us(ours_us, count), theirs = median_us(theirs_us, count);
    bool met = ours <= MOST_RATIO * theirs;
    printf("%-10s %-36s %9.2f %9.2f %6.2f%s\n", contest->name, writing ? "insert" : "read", ours, theirs, ours / theirs,
           met ? "" : " missed");
    return met;
}

int main(int argc, char **argv)
{
    MUST(argc == 2);
    const Contest *contest = g_str_equal(argv[1], rest_contest.name) ? &rest_contest : &kafka_contest;
    System system = {.name = contest->name, .timeout_ms = 60000};
    contest->start(&system, contest->reads);
    g_autoptr(Connector) connector = contest->type->open(&system, &error);
    MUST(connector);
    bool read_met = compete(contest, connector, false);
    return !(compete(contest, connector, true) && read_met);
}
