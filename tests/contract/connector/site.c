/* What hub/model/connector.h promises, on every connector: contract_connector URL ENGINE [TEST PATTERN]. */
#include <glib/gstdio.h>

#include "connectors/sql/statement.h"
#include "tests/contract/connector/site.h"

static const char *url;
static const Engine *engine;

void site_fail(Site *site, const char *call, int line)
{
    fail_msg("line %d: %s: %s", line, call, site->error ? site->error->message : "failed");
}

void site_expect_error(Site *site, ErrorCode code, const char *words)
{
    if (!error_is(site->error, code) || !strstr(site->error->message, words))
        fail_msg("expected error %d with \"%s\", got %d: %s", code, words, site->error ? site->error->code : -1,
                 site->error ? site->error->message : "none");
    g_clear_error(&site->error);
}

/* The parts of `text`, in the site's arena. */
static char **split(Site *site, const char *text, const char *separator)
{
    char **parts = g_strsplit(text, separator, -1);
    arena_own(site->arena, parts);
    for (char **part = parts; *part; part++)
        arena_own(site->arena, *part);
    return parts;
}

void site_reopen(Site *site)
{
    g_clear_pointer(&site->hub, connector_close);
    ok(site, site->hub = site->type->open(&site->system, &site->error));
}

void site_sql(Site *site, const char *statements)
{
    needs(engine->words);
    for (char **line = split(site, sql_fill_in(site->arena, statements, engine->words), "\n"); *line; line++)
        if (!site->type->execute(site->app, *line, &site->error))
            fail_msg("%.300s: %s", *line, site->error->message);
}

Table *site_table(Site *site, const char *name)
{
    Table *table = site->type->describe(site->hub, name, &site->error);
    ok(site, table);
    g_ptr_array_add(site->tables, table);
    return table;
}

static Type type_called(const char *name)
{
    Type type = TYPE_TEXT;
    while (!g_str_equal(type_name(type), name))
        type++;
    return type;
}

const Shape *site_shape(Site *site, const char *table, const char *columns)
{
    Shape *shape = arena_array(site->arena, Shape, 1);
    Type *types = arena_array(site->arena, Type, strlen(columns));
    *shape = (Shape){site_table(site, table), arena_array(site->arena, const Column *, strlen(columns)), types};
    for (char **parts = split(site, columns, "|"), **part = parts; *part; part++) {
        for (char **name = split(site, *part, ","); *name; name++) {
            char **words = split(site, *name, ":");
            const Column *column = shape->columns[shape->n_columns] = table_column(shape->table, words[0]);
            ok(site, column);
            types[shape->n_columns++] = words[1] ? type_called(words[1]) : column->type;
            shape->changed = g_str_equal(words[0], "changed") ? column : shape->changed;
        }
        shape->n_key = part == parts && part[1] ? shape->n_columns : shape->n_key;
    }
    return shape;
}

const Shape *site_people(Site *site)
{
    if (engine->words)
        site_sql(site, "CREATE TABLE people (id {key}, name VARCHAR(20) NOT NULL, email VARCHAR(40) UNIQUE)");
    return site_shape(site, "people", "id:integer|name:text,email:text");
}

Batch *site_batch(Site *site, size_t width)
{
    Batch *batch = batch_new(width);
    g_ptr_array_add(site->batches, batch);
    return batch;
}

Batch *site_rows(Site *site, const char *text)
{
    Batch *rows = NULL;
    for (char **line = split(site, text, "|"); *line; line++) {
        char **cells = split(site, *line, ",");
        rows = rows ? rows : site_batch(site, g_strv_length(cells));
        assert_int_equal(g_strv_length(cells), rows->width);
        for (Value *row = batch_add(rows); *cells; cells++)
            *row++ = g_str_equal(*cells, "-") ? VALUE_NULL : g_str_equal(*cells, "~") ? VALUE_SKIP : value_of(*cells);
    }
    return rows;
}

static const char *row_text(Site *site, const Value *row, size_t width)
{
    const char *text = "";
    for (size_t i = 0; i < width; i++)
        text = arena_printf(site->arena, "%s%s%s", text, i ? "," : "", row[i].data ? row[i].data : "-");
    return text;
}

static const char *join(Site *site, const char **lines)
{
    char *text = g_strjoinv("|", (char **)lines);
    arena_own(site->arena, text);
    return text;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *site_text(Site *site, const Batch *rows)
{
    const char **lines = arena_array(site->arena, const char *, rows->count + 1);
    for (size_t i = 0; i < rows->count; i++)
        lines[i] = row_text(site, batch_row(rows, i), rows->width);
    qsort(lines, rows->count, sizeof *lines, compare_lines);
    return join(site, lines);
}

void site_begin(Site *site)
{
    ok(site, !site->type->begin || site->type->begin(site->hub, BEGIN_WRITE, &site->error));
}

void site_commit(Site *site)
{
    ok(site, !site->type->commit || site->type->commit(site->hub, &site->error));
}

const char *site_write(Site *site, Operation operation, const Shape *shape, const Batch *keys, const Batch *rows)
{
    static unsigned serial;
    size_t count = (rows ? rows : keys)->count;
    const char **tokens = arena_array(site->arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        tokens[i] = arena_printf(site->arena, "token-%u", ++serial);
    site->verdicts = arena_array(site->arena, Verdict, count);
    site->stored = site_batch(site, shape->n_columns);
    Changes changes = {operation, shape, keys, rows, tokens, site->verdicts, site->stored, NULL};
    ok(site, site->type->write(site->hub, &changes, &site->error));
    assert_int_equal(site->stored->count, count);

    const char **lines = arena_array(site->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const Value *row = batch_row(site->stored, i);
        Verdict verdict = site->verdicts[i];
        assert_int_equal(verdict.reason != REASON_NONE, verdict.message != NULL);
        assert_int_equal(value_is_null(row[0]), verdict.reason || verdict.missing || operation == OPERATION_DELETE);
        lines[i] = verdict.reason          ? reason_name(verdict.reason)
                   : verdict.missing       ? "missing"
                   : value_is_null(row[0]) ? "deleted"
                                           : row_text(site, row + shape->n_key, shape->n_columns - shape->n_key);
    }
    return join(site, lines);
}

static const char *write_alone(Site *site, Operation operation, const Shape *shape, const char *keys, const char *rows)
{
    site_begin(site);
    const char *outcome =
        site_write(site, operation, shape, keys ? site_rows(site, keys) : NULL, rows ? site_rows(site, rows) : NULL);
    site_commit(site);
    return outcome;
}

const char *site_insert(Site *site, const Shape *shape, const char *rows)
{
    return write_alone(site, OPERATION_INSERT, shape, NULL, rows);
}

const char *site_update(Site *site, const Shape *shape, const char *keys, const char *rows)
{
    return write_alone(site, OPERATION_UPDATE, shape, keys, rows);
}

const char *site_delete(Site *site, const Shape *shape, const char *keys)
{
    return write_alone(site, OPERATION_DELETE, shape, keys, NULL);
}

static Batch *scan_all(Site *site, const Shape *shape, const Selection *selection)
{
    Batch *all = site_batch(site, shape->n_columns), *some = site_batch(site, shape->n_columns);
    ok(site, site->scan = site->type->scan(site->hub, shape, selection, &site->error));
    do {
        batch_clear(some);
        ok(site, site->type->scan_next(site->scan, some, &site->error));
        for (size_t i = 0; i < some->count; i++)
            batch_append(all, batch_row(some, i));
    } while (some->count);
    site->type->scan_close(g_steal_pointer(&site->scan));
    return all;
}

Batch *site_scan(Site *site, const Shape *shape, const char *since)
{
    return scan_all(site, shape, &(Selection){.since = value_of(since)});
}

Batch *site_scan_in_small_pages(Site *site, const Shape *shape)
{
    return scan_all(site, shape, &(Selection){.most = 2});
}

const char *site_all(Site *site, const char *table, const char *columns)
{
    /* A connector may page by key, so the shape starts with one. */
    const Table *about = site_table(site, table);
    const char *key = "";
    for (size_t i = 0; i < about->key.count; i++)
        key = arena_printf(site->arena, "%s%s%c", key, about->key.names[i], i + 1 < about->key.count ? ',' : '|');
    const Shape *shape = site_shape(site, table, arena_printf(site->arena, "%s%s", key, columns));
    const Batch *rows = site_scan(site, shape, NULL);
    Batch *asked = site_batch(site, shape->n_columns - shape->n_key);
    for (size_t i = 0; i < rows->count; i++)
        batch_append(asked, batch_row(rows, i) + shape->n_key);
    return site_text(site, asked);
}

const char *site_fetch(Site *site, const Shape *shape, const char *values)
{
    Batch *found = site_batch(site, shape->n_columns);
    ok(site, site->type->fetch(site->hub, shape, site_rows(site, values), false, found, &site->error));
    return site_text(site, found);
}

/* `count` rows of `cells`, as a write of many rows takes another path than one of a few. */
const char *site_repeat(Site *site, const char *cells, size_t count)
{
    GString *text = g_string_new(cells);
    while (--count)
        g_string_append_printf(text, "|%s", cells);
    arena_own(site->arena, text->str);
    return g_string_free(text, FALSE);
}

void site_check_stored(Site *site, const char *key, const char *declared, const char *sent, const char *stored,
                       size_t many)
{
    site_sql(site, arena_printf(site->arena, "CREATE TABLE t (id %s, v %s)", key, declared));
    const Shape *shape = site_shape(site, "t", "id|v");
    const char *row = arena_printf(site->arena, "~,%s", sent);
    assert_string_equal(site_insert(site, shape, site_repeat(site, row, many)), site_repeat(site, stored, many));
    if (!site->verdicts[0].reason)
        assert_string_equal(site_all(site, "t", "v"), site_repeat(site, stored, many));
    assert_string_equal(site_insert(site, shape, row), stored);
    site_insert(site, shape, "~,~");
    assert_string_equal(site_update(site, shape, site->stored->values[0].data, row), stored);
    site_sql(site, "DROP TABLE t");
}

Horizon site_horizon(Site *site)
{
    Horizon horizon = {0};
    ok(site, site->type->horizon(site->hub, &site->memory, &horizon, &site->error));
    return horizon;
}

size_t site_prepare(Site *site, const char *table, const char *changed, bool undo)
{
    Preparation wanted = {.changed = changed, .record_deletes = table != NULL, .undo = undo};
    if (table) {
        wanted.table = site_table(site, table);
        wanted.key = wanted.table->key;
    }
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    ok(site, site->type->preparation(site->hub, &wanted, statements, &site->error));
    for (guint i = 0; i < statements->len; i++)
        if (!site->type->execute(site->app, statements->pdata[i], &site->error))
            fail_msg("%s: %s", (char *)statements->pdata[i], site->error->message);
    return statements->len;
}

static void empty_collection(Site *site)
{
    const Shape *shape = site_shape(site, "people", "id:integer|");
    Batch *keys = site_scan(site, shape, NULL);
    site_write(site, OPERATION_DELETE, shape, keys, NULL);
}

int site_setup(void **state)
{
    Site *site = *state = g_new(Site, 1);
    *site = (Site){.engine = engine,
                   .type = engine->type,
                   .folder = g_dir_make_tmp("navette-site-XXXXXX", NULL),
                   .arena = arena_new(),
                   .tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free),
                   .batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free)};
    const char *file = arena_printf(site->arena, "%s/system.db", site->folder);
    g_file_set_contents_full(file, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    GString *address = g_string_new(url);
    g_string_replace(address, "{file}", file, 0);
    arena_own(site->arena, address->str);
    site->system = (System){.name = "site", .url = g_string_free(address, FALSE), .timeout_ms = 30000};
    site->system.rest = (RestSettings){.paging = PAGING_PAGE,
                                       .page_parameter = "_page",
                                       .size_parameter = "_limit",
                                       .page_size = 100,
                                       .concurrency = 1};
    ok(site, site->app = site->type->open(&site->system, &site->error));
    if (engine->reset)
        site_sql(site, engine->reset);
    site_reopen(site);
    if (!engine->words)
        empty_collection(site);
    return 0;
}

int site_teardown(void **state)
{
    Site *site = *state;
    if (site->scan)
        site->type->scan_close(site->scan);
    connector_close(site->hub);
    connector_close(site->app);
    g_autoptr(GDir) folder = g_dir_open(site->folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_remove(arena_printf(site->arena, "%s/%s", site->folder, name));
    g_rmdir(site->folder);
    g_ptr_array_unref(site->tables);
    g_ptr_array_unref(site->batches);
    g_clear_error(&site->error);
    arena_free(site->arena);
    g_free(site->folder);
    g_free(site->memory);
    g_free(site);
    return 0;
}

int main(int argc, char **argv)
{
    g_assert(argc >= 3);
    url = argv[1];
    g_autofree char *name = g_strdup_printf(" %s ", argv[2]);
    for (engine = engines; !strstr(engine->names, name); engine++)
        g_assert(engine[1].names);
    if (argc > 3)
        cmocka_set_test_filter(argv[3]);
    int failed = row_tests();
    if (engine->words)
        failed += transaction_tests() + catalog_tests() + preparation_tests();
    return failed + (engine->own_tests ? engine->own_tests() : 0) > 0;
}
