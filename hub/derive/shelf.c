#include "hub/derive/shelf.h"

#include "hub/derive/pack.h"
#include "hub/derive/side.h"

enum { PAGE_BYTES = 992 }; /* PostgreSQL keeps that much in the row itself, and four fill a page of SQLite's. */
enum { AT_PAGE = 2 };

static const Type TYPES[] = {TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_BYTES};
static const SideTable TABLE = {"navette_derived_page", (const char *const[]){"owner", "shelf", "page", "cells", NULL},
                                TYPES};

/* The pages that hold some ids. */
typedef struct {
    int64_t cells; /* In each. */
    size_t size;   /* Of each. */
    Batch *keys, *stored;
    Value *contents; /* One for each key; null if there is no such page. */
} Pages;

static void pages_clear(Pages *pages)
{
    batch_free(pages->keys);
    batch_free(pages->stored);
    g_free(pages->contents);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pages, pages_clear)

/* The end of the ids that are in the same page as `ids[first]`. */
static size_t page_end(const Pages *pages, const int64_t *ids, size_t count, size_t first)
{
    int64_t limit = (ids[first] / pages->cells + 1) * pages->cells;
    size_t end = first + 1;
    for (; end < count && ids[end] < limit; end++)
        g_assert(ids[end] > ids[end - 1]);
    return end;
}

/* Each goes by its distance from the same one of the cell before. */
static Value pack_ids(Arena *arena, Value page, size_t width)
{
    g_autoptr(GString) packed = g_string_sized_new(page.size);
    const int64_t *ids = (const int64_t *)page.data;
    for (size_t i = 0, back = width / sizeof *ids; i < page.size / sizeof *ids; i++)
        pack_difference(packed, ids[i], i < back ? 0 : ids[i - back]);
    return value_copy(arena, (Value){packed->str, packed->len});
}

/* Empty if it is damaged. */
static Value unpack_ids(Arena *arena, Value packed, size_t size, size_t width)
{
    int64_t *ids = arena_alloc(arena, size);
    for (size_t i = 0, back = width / sizeof *ids; i < size / sizeof *ids; i++)
        ids[i] = unpack_difference(&packed, i < back ? 0 : ids[i - back]);
    return (Value){(const char *)ids, packed.data && !packed.size ? size : 0};
}

/* A run of pages is read in one walk. */
static bool pages_find(const Pages *pages, Shelf shelf, GError **error)
{
    const Batch *keys = pages->keys;
    int64_t count = (int64_t)keys->count, first = count ? value_to_int(batch_row(keys, 0)[AT_PAGE]) : 0;
    if (count > 1 && value_to_int(batch_row(keys, count - 1)[AT_PAGE]) == first + count - 1)
        return job_query(shelf.job, pages->stored, error,
                         "SELECT page - %" PRId64 ", cells FROM navette_derived_page WHERE owner = %" PRId64
                         " AND shelf = %" PRId64 " AND page BETWEEN %" PRId64 " AND %" PRId64,
                         first, shelf.job->owner, shelf.number, first, first + count - 1);
    return store_query_rows(shelf.job->store,
                            "SELECT r.n, p.cells FROM {rows} LEFT JOIN navette_derived_page p "
                            "ON p.owner = r.c0 AND p.shelf = r.c1 AND p.page = r.c2",
                            TYPES, keys, pages->stored, error);
}

static bool pages_load(Pages *pages, Shelf shelf, const int64_t *ids, size_t count, GError **error)
{
    pages->cells = MAX(PAGE_BYTES / (int64_t)shelf.width, 1);
    pages->size = (size_t)pages->cells * shelf.width;
    Batch *keys = pages->keys = batch_new(3);
    pages->stored = batch_new(2);
    Value owner = value_of_int(keys->arena, shelf.job->owner), number = value_of_int(keys->arena, shelf.number);
    for (size_t i = 0; i < count; i = page_end(pages, ids, count, i))
        batch_append(keys, (Value[]){owner, number, value_of_int(keys->arena, ids[i] / pages->cells)});
    pages->contents = g_new0(Value, keys->count + 1);
    if (!pages_find(pages, shelf, error))
        return false;
    for (size_t i = 0; i < pages->stored->count; i++) {
        const Value *row = batch_row(pages->stored, i);
        Value page = row[1].data && shelf.of_ids ? unpack_ids(keys->arena, row[1], pages->size, shelf.width) : row[1];
        if (page.data && page.size != pages->size)
            return job_damaged(shelf.job, error);
        pages->contents[value_to_int(row[0])] = page;
    }
    return true;
}

static void pages_read(const Pages *pages, size_t width, const int64_t *ids, size_t count, char *cells)
{
    memset(cells, 0, count * width);
    for (size_t first = 0, end = 0, page = 0; first < count; first = end, page++) {
        end = page_end(pages, ids, count, first);
        const char *bytes = pages->contents[page].data;
        int64_t base = ids[first] - (ids[first] % pages->cells);
        for (size_t i = first; bytes && i < end; i++)
            memcpy(cells + (i * width), bytes + ((size_t)(ids[i] - base) * width), width);
    }
}

bool shelf_get(Shelf shelf, const int64_t *ids, size_t count, void *cells, GError **error)
{
    g_auto(Pages) pages = {0};
    if (!pages_load(&pages, shelf, ids, count, error))
        return false;
    if (count)
        pages_read(&pages, shelf.width, ids, count, cells);
    return true;
}

bool shelf_is_blank(const void *cell, size_t size)
{
    const char *bytes = cell;
    return !size || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

bool shelf_put(Shelf shelf, const int64_t *ids, size_t count, const void *cells, void *former, GError **error)
{
    g_auto(Pages) pages = {0};
    if (!pages_load(&pages, shelf, ids, count, error))
        return false;
    if (former && count)
        pages_read(&pages, shelf.width, ids, count, former);
    g_autoptr(Batch) removed = batch_new(3);
    g_autoptr(Batch) added = batch_new(4);
    for (size_t page = 0, i = 0; i < count; page++) {
        Value before = pages.contents[page];
        char *bytes = arena_alloc(added->arena, pages.size + 1);
        if (before.data)
            memcpy(bytes, before.data, pages.size);
        int64_t base = ids[i] - (ids[i] % pages.cells);
        for (size_t end = page_end(&pages, ids, count, i); i < end; i++)
            memcpy(bytes + ((size_t)(ids[i] - base) * shelf.width), (const char *)cells + (i * shelf.width),
                   shelf.width);
        Value after = shelf_is_blank(bytes, pages.size) ? VALUE_NULL : (Value){bytes, pages.size};
        if (value_same_bytes(before, after))
            continue;
        const Value *key = batch_row(pages.keys, page);
        if (before.data)
            batch_append(removed, key);
        if (after.data && shelf.of_ids)
            after = pack_ids(added->arena, after, shelf.width);
        if (after.data)
            memcpy(batch_add(added), (Value[]){key[0], key[1], key[2], after}, added->width * sizeof(Value));
    }
    return side_replace(shelf.job->store, &TABLE, removed, added, error);
}
