/* Reads a table in pages, since drivers hold a whole result in memory and allow one open result at a time.
 *
 * 1. Pages follow the primary key. Without one they follow the shape's key, which may repeat or be null: a page then
 *    ends at a key looked up beforehand and takes all its equals, and a last page takes the nulls.
 * 2. Only the engine orders keys. We hand its own values back to it.
 * 3. Where values can be long, the engine first adds up a page's bytes, and the page shrinks to fit.
 * 4. A read of recent changes is first tried with no order, which leaves the engine free to use the stamp's index. */
#include "connectors/odbc/read.h"

#include "connectors/odbc/statement.h"
#include "connectors/odbc/values.h"
#include "connectors/odbc/versions.h"
#include "hub/base/error.h"

#define PAGE_BYTES (4 * BATCH_MAX_BYTES)
enum { SHORT_VALUE = 1024, PAGE_ROWS = 2 * BATCH_MAX_ROWS };

typedef enum { STAGE_UNORDERED, STAGE_PAGES, STAGE_NULLS, STAGE_DONE } Stage;

struct Scan {
    Odbc *odbc;
    const Shape *shape;
    Arena *arena;
    Value since;
    const Column **columns; /* The shape's, then those of `order` that it lacks. */
    size_t n_columns;
    const Column **order;
    size_t *order_at; /* Where each is in `columns`. */
    size_t n_order;
    bool unique, has_long_values;
    Stage stage;
    size_t most_rows, page_rows;
    Batch *after, *until; /* No row, or the key that bounds the next page. */
    Batch *page;
    size_t next; /* In `page`. */
};

static bool is_long(const Column *column)
{
    bool sized = column->type == TYPE_TEXT || column->type == TYPE_BYTES || column->type == TYPE_JSON;
    return sized && (!column->length || column->length > SHORT_VALUE);
}

static void choose_order(Scan *scan)
{
    const Shape *shape = scan->shape;
    const Names *key = &shape->table->key;
    scan->unique = key->count > 0 && !scan->odbc->dialect.needs_probe; /* SQLite's may be null. */
    scan->n_order = key->count ? key->count : shape->n_key;
    scan->order = arena_array(scan->arena, const Column *, scan->n_order);
    scan->order_at = arena_array(scan->arena, size_t, scan->n_order);
    scan->columns = arena_array(scan->arena, const Column *, shape->n_columns + scan->n_order);
    for (; scan->n_columns < shape->n_columns; scan->n_columns++) {
        scan->columns[scan->n_columns] = shape->columns[scan->n_columns];
        scan->has_long_values |= scan->odbc->dialect.size && is_long(shape->columns[scan->n_columns]);
    }
    for (size_t i = 0; i < scan->n_order; i++) {
        scan->order[i] = key->count ? table_column(shape->table, key->names[i]) : shape->columns[i];
        while (scan->order_at[i] < scan->n_columns && scan->columns[scan->order_at[i]] != scan->order[i])
            scan->order_at[i]++;
        if (scan->order_at[i] == scan->n_columns)
            scan->columns[scan->n_columns++] = scan->order[i];
    }
}

static void add_recent(Statement *statement, const Column *changed, Value since)
{
    statement_add_column(statement, changed->nullable ? "($ IS NULL OR $ >= " : "($ >= ", "t.", changed);
    statement_add_operand(statement, changed, since);
    statement_add(statement, ")");
}

void odbc_ask_for_changes(Statement *statement, const Shape *shape, Value since)
{
    statement_add(statement, "SELECT 1 FROM %s t WHERE ", shape->table->quoted);
    add_recent(statement, shape->changed, since);
    statement_add(statement, " LIMIT 1");
}

static bool is_known_unchanged(const Scan *scan)
{
    g_auto(Statement) statement = statement_start(scan->odbc);
    odbc_ask_for_changes(&statement, scan->shape, scan->since);
    const Batch *answer = blocks_known(scan->odbc->blocks, statement_call(&statement));
    return answer && !answer->count;
}

Scan *odbc_scan(Connector *connector, const Shape *shape, const Selection *selection, G_GNUC_UNUSED GError **error)
{
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){.odbc = (Odbc *)connector, .shape = shape, .arena = arena_new()};
    if (shape->changed)
        scan->since = value_copy(scan->arena, selection->since);
    if (scan->since.data && odbc_fact(scan->odbc, shape->changed)->version)
        scan->since = versions_at(scan->odbc->versions, value_to_instant(scan->since), scan->arena);
    choose_order(scan);
    g_assert(scan->n_columns);
    scan->stage = scan->since.data ? STAGE_UNORDERED : STAGE_PAGES;
    if (!scan->n_order) /* Nothing to page by. */
        scan->stage = STAGE_NULLS;
    if (scan->since.data && is_known_unchanged(scan))
        scan->stage = STAGE_DONE;
    scan->most_rows = scan->page_rows = CLAMP(2 * BATCH_MAX_CELLS / scan->n_columns, 1, PAGE_ROWS);
    if (selection->most)
        scan->most_rows = scan->page_rows = MIN(scan->most_rows, selection->most);
    scan->after = batch_new(scan->n_order);
    scan->until = batch_new(scan->n_order);
    scan->page = batch_new(shape->n_columns);
    return scan;
}

void odbc_scan_close(Scan *scan)
{
    if (!scan)
        return;
    batch_free(scan->after);
    batch_free(scan->until);
    batch_free(scan->page);
    arena_free(scan->arena);
    g_free(scan);
}

/* The table's name for it: a bare one in ORDER BY would mean the text that we select. */
static void add_ordered(Statement *statement, const Scan *scan, size_t index)
{
    statement_add_column(statement, odbc_fact(scan->odbc, scan->order[index])->order, "t.", scan->order[index]);
}

static void add_order_list(Statement *statement, const Scan *scan)
{
    for (size_t i = 0; i < scan->n_order; i++) {
        statement_separate(statement, i, ", ");
        add_ordered(statement, scan, i);
    }
}

static void add_comparison(Statement *statement, const Scan *scan, size_t index, const char *sign, const Value *key)
{
    add_ordered(statement, scan, index);
    statement_add(statement, " %s ", sign);
    statement_add_operand(statement, scan->order[index], key[index]);
}

/* The key is past `key` in the direction of `strict`; `last` compares its last part. */
static void add_bound(Statement *statement, const Scan *scan, const Value *key, const char *strict, const char *last)
{
    statement_add(statement, " AND (");
    if (scan->odbc->dialect.compares_rows) {
        add_order_list(statement, scan);
        statement_add(statement, ") %s (", last);
        for (size_t i = 0; i < scan->n_order; i++) {
            statement_separate(statement, i, ", ");
            statement_add_operand(statement, scan->order[i], key[i]);
        }
    }
    for (size_t part = 0; !scan->odbc->dialect.compares_rows && part < scan->n_order; part++) {
        statement_separate(statement, part, " OR ");
        for (size_t i = 0; i < part; i++) {
            add_comparison(statement, scan, i, "=", key);
            statement_add(statement, " AND ");
        }
        add_comparison(statement, scan, part, part + 1 < scan->n_order ? strict : last, key);
    }
    statement_add(statement, ")");
}

static void add_source(Statement *statement, const Scan *scan)
{
    statement_add(statement, " FROM ");
    statement_add_table(statement, scan->shape->table, "t", scan->order, scan->since.data ? 0 : scan->n_order);
    statement_add(statement, " WHERE 1 = 1");
    if (scan->since.data) {
        statement_add(statement, " AND ");
        add_recent(statement, scan->shape->changed, scan->since);
    }
    if (scan->n_order && !scan->unique && scan->stage != STAGE_UNORDERED) {
        statement_add(statement, scan->stage == STAGE_NULLS ? " AND (" : " AND NOT (");
        for (size_t i = 0; i < scan->n_order; i++)
            statement_add_column(statement, i ? " OR $ IS NULL" : "$ IS NULL", "t.", scan->order[i]);
        statement_add(statement, ")");
    }
    if (scan->stage == STAGE_PAGES && scan->after->count)
        add_bound(statement, scan, scan->after->values, ">", ">");
    if (scan->stage == STAGE_PAGES && scan->until->count)
        add_bound(statement, scan, scan->until->values, "<", "<=");
}

static void add_limit(Statement *statement, const Scan *scan)
{
    const char *limit = scan->odbc->dialect.limit;
    if (scan->stage == STAGE_PAGES) {
        statement_add(statement, " ORDER BY ");
        add_order_list(statement, scan);
    } else if (limit && scan->odbc->dialect.any_order) {
        statement_add(statement, " ORDER BY %s", scan->odbc->dialect.any_order);
    }
    if (limit)
        statement_add(statement, " %.*s%zu%s", (int)strcspn(limit, "$"), limit, scan->page_rows,
                      strchr(limit, '$') + 1);
    else
        statement->call.most_rows = scan->page_rows;
}

static const Batch *run(Statement *statement, GError **error)
{
    const Reply *reply = NULL;
    return statement_run(statement, &reply, NULL, error) == OUTCOME_DONE ? reply->rows : NULL;
}

static bool fit_page(Scan *scan, GError **error)
{
    for (scan->page_rows = MIN(scan->most_rows, scan->page_rows * 2); scan->has_long_values;) {
        g_auto(Statement) statement = statement_start(scan->odbc);
        statement_add(&statement, "SELECT COUNT(*), SUM(bytes) FROM (SELECT 0");
        for (size_t i = 0; i < scan->n_columns; i++) {
            if (!is_long(scan->columns[i]))
                continue;
            statement_add(&statement, " + COALESCE(");
            const char *size = odbc_fact(scan->odbc, scan->columns[i])->size;
            statement_add_column(&statement, size ? size : scan->odbc->dialect.size, "t.", scan->columns[i]);
            statement_add(&statement, ", 0)");
        }
        statement_add(&statement, " AS bytes");
        add_source(&statement, scan);
        add_limit(&statement, scan);
        statement_add(&statement, ") sizes");
        const Batch *sums = run(&statement, error);
        if (!sums)
            return false;
        size_t rows = (size_t)value_to_int(sums->values[0]), bytes = (size_t)value_to_int(sums->values[1]);
        if (bytes <= PAGE_BYTES || scan->page_rows == 1)
            break;
        scan->page_rows = MAX(rows * (PAGE_BYTES / 2) / bytes, 1);
    }
    return true;
}

/* Keeps the key of the last row of `rows`, where its parts are at `places`, or else first. */
static void keep_last_key(const Scan *scan, const Batch *rows, const size_t *places, Batch *key)
{
    batch_clear(key);
    const Value *row = batch_row(rows, rows->count - 1);
    Value *parts = batch_add(key);
    for (size_t i = 0; i < scan->n_order; i++)
        values_incoming(scan->odbc, &scan->order[i], 1, &row[places ? places[i] : i], key->arena, &parts[i]);
}

static bool find_end(Scan *scan, GError **error)
{
    g_auto(Statement) statement = statement_start(scan->odbc);
    statement_add(&statement, "SELECT ");
    statement_add_reads(&statement, "t.", scan->order, scan->n_order);
    add_source(&statement, scan);
    add_limit(&statement, scan);
    const Batch *keys = run(&statement, error);
    if (keys && keys->count == scan->page_rows)
        keep_last_key(scan, keys, NULL, scan->until);
    return keys != NULL;
}

/* The next page starts after `until`. */
static bool move_on(Scan *scan, GError **error)
{
    bool stuck = scan->after->count > 0;
    for (size_t i = 0; stuck && i < scan->n_order; i++)
        stuck = value_same_bytes(scan->after->values[i], scan->until->values[i]);
    if (stuck)
        return error_set(error, ERROR_TABLE, "table \"%s\" cannot be read in pages: its key \"%s\" is not read exactly",
                         scan->shape->table->name, scan->order[0]->name);
    batch_clear(scan->after);
    batch_append(scan->after, scan->until->values);
    batch_clear(scan->until);
    return true;
}

static bool read_page(Scan *scan, GError **error)
{
    bool bounded = scan->stage == STAGE_PAGES && !scan->unique;
    bool limited = scan->stage != STAGE_NULLS && !bounded;
    if ((scan->stage != STAGE_NULLS && !fit_page(scan, error)) || (bounded && !find_end(scan, error)))
        return false;
    g_auto(Statement) statement = statement_start(scan->odbc);
    statement_add(&statement, "SELECT ");
    statement_add_reads(&statement, "t.", scan->columns, scan->n_columns);
    add_source(&statement, scan);
    if (limited)
        add_limit(&statement, scan);
    const Batch *rows = run(&statement, error);
    if (!rows)
        return false;
    bool full = limited && rows->count == scan->page_rows;
    if (scan->stage == STAGE_UNORDERED && full) {
        scan->stage = STAGE_PAGES;
        return true;
    }
    for (size_t i = 0; i < rows->count; i++)
        values_incoming(scan->odbc, scan->columns, scan->page->width, batch_row(rows, i), scan->page->arena,
                        batch_add(scan->page));
    if (full)
        keep_last_key(scan, rows, scan->order_at, scan->until);
    if (scan->until->count)
        return move_on(scan, error);
    scan->stage = bounded ? STAGE_NULLS : STAGE_DONE;
    return true;
}

bool odbc_scan_next(Scan *scan, Batch *out, GError **error)
{
    while (scan->next == scan->page->count && scan->stage != STAGE_DONE) {
        batch_clear(scan->page);
        scan->next = 0;
        bool began = false;
        bool ok = odbc_begin_alone(scan->odbc, BEGIN_SNAPSHOT, &began, error) && read_page(scan, error);
        if (began)
            odbc_rollback(&scan->odbc->sql.base);
        if (!ok)
            return false;
    }
    for (bool room = true; room && scan->next < scan->page->count; room = !batch_is_full(out))
        batch_append(out, batch_row(scan->page, scan->next++));
    return true;
}
