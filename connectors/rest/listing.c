/* A table's rows, page after page. Numbered pages are asked for several at a time, and taken in order. */
#include "connectors/rest/api.h"

#include "connectors/rest/url.h"
#include "hub/base/error.h"

#define MAX_EMPTY_PAGES 1000 /* In a row, each promising another. */

typedef struct {
    int64_t position; /* Its number or offset. */
    GString *reply;
    Span rows;
    char *next;    /* The URL of the page after it, where the server names one. */
    GError *error; /* It counts only if the listing gets this far. */
} Page;

typedef struct {
    Api *api;
    const RestSettings *settings;
    const Shape *shape;
    Arena *arena;
    char *first_url;
    char *next_url;   /* Cursors and links. */
    int64_t position; /* Numbers and offsets: of the page to take next, */
    int64_t stride;   /* and how far the last page moved it. */
    Page *pages;      /* Those that were asked for together. */
    size_t n_pages, current, taken;
    Span row; /* The last one read from the current page, with their count and a hash of their keys. */
    int64_t n_rows;
    uint64_t hash;
    GHashTable *seen; /* The hashes of earlier pages. */
    int empty_pages;
    bool ended;
} Listing;

static bool is_numbered(const Listing *listing)
{
    return listing->settings->paging == PAGING_PAGE || listing->settings->paging == PAGING_OFFSET;
}

Scan *api_scan(Connector *self, const Shape *shape, const Selection *selection, G_GNUC_UNUSED GError **error)
{
    const RestSettings *settings = &self->system->rest;
    Listing *listing = g_new0(Listing, 1);
    *listing = (Listing){.api = (Api *)self, .settings = settings, .shape = shape, .arena = arena_new()};
    listing->first_url = url_of(client_base(listing->api->client), shape->table->name, VALUE_NULL);
    if (shape->since && selection->since.data)
        url_add(&listing->first_url, shape->since, json_time(TYPE_TIMESTAMP, selection->since, listing->arena));
    if (settings->size_parameter)
        url_add(&listing->first_url, settings->size_parameter, value_of_int(listing->arena, settings->page_size));
    listing->next_url = g_strdup(listing->first_url);
    listing->position = settings->paging == PAGING_PAGE;
    listing->pages = g_new0(Page, client_concurrency(listing->api->client));
    listing->seen = g_hash_table_new(NULL, NULL);
    return (Scan *)listing;
}

static void drop_pages(Listing *listing)
{
    for (size_t i = 0; i < listing->n_pages; i++) {
        Page *page = &listing->pages[i];
        if (page->reply)
            g_string_free(page->reply, TRUE);
        g_free(page->next);
        g_clear_error(&page->error);
        *page = (Page){0};
    }
    listing->n_pages = listing->current = 0;
    arena_clear(listing->arena);
}

void api_scan_close(Scan *scan)
{
    Listing *listing = (Listing *)scan;
    drop_pages(listing);
    g_hash_table_destroy(listing->seen);
    arena_free(listing->arena);
    g_free(listing->pages);
    g_free(listing->first_url);
    g_free(listing->next_url);
    g_free(listing);
}

static bool ask_for_page(void *data, Exchange *exchange)
{
    Listing *listing = data;
    Page *page = &listing->pages[exchange->task];
    page->position = listing->position + (int64_t)exchange->task * listing->stride;
    exchange_aim(exchange, "GET", g_strdup(listing->next_url));
    if (is_numbered(listing))
        url_add(&exchange->url, listing->settings->page_parameter, value_of_int(listing->arena, page->position));
    return true;
}

/* With no `paging` a Link header is still followed: the first page alone would pass for the whole table. */
static bool find_next_page(Listing *listing, const Exchange *exchange, Span reply, Page *page)
{
    const RestSettings *settings = listing->settings;
    g_autofree char *link = NULL;
    if (settings->next) {
        Span next = path_follow(reply, settings->next);
        Value value = span_kind(next) == KIND_BOOLEAN ? VALUE_NULL : span_value(next, listing->arena);
        if (value.size && settings->page_parameter) {
            page->next = g_strdup(listing->first_url);
            url_add(&page->next, settings->page_parameter, value);
        } else if (value.size) {
            link = g_strdup(value.data);
        }
    }
    for (size_t i = 0; !settings->next && !link && exchange_header(exchange, "Link", i); i++)
        link = url_next_link(exchange_header(exchange, "Link", i));
    if (!link || (page->next = url_follow(exchange->url, link)))
        return true;
    error_set(&page->error, ERROR_SYSTEM,
              "the next page of \"%s\" is at another scheme, host or port, where the credentials must not go",
              listing->shape->table->name);
    return error_hint(&page->error, "Set `url` to the address that the server uses in its links.");
}

static bool parse_page(Listing *listing, const Exchange *exchange, Page *page)
{
    if (!exchange_succeeded(exchange))
        return exchange_error(exchange, &page->error);
    if (exchange->status == 204)
        return true;
    g_autofree char *url = url_shown(exchange->url);
    Span reply;
    const char *fault = span_parse(exchange->reply->str, exchange->reply->len, &reply);
    if (fault)
        return error_set(&page->error, ERROR_SYSTEM, "GET %s: the reply %s, near byte %zu of %zu", url, fault,
                         span_fault_offset(exchange->reply->str, exchange->reply->len), exchange->reply->len);
    const char *results = listing->settings->results;
    page->rows = path_follow(reply, results);
    if (span_kind(page->rows) != KIND_ARRAY && span_kind(page->rows) != KIND_NULL) {
        error_set(&page->error, ERROR_SYSTEM, "GET %s: the reply %s%s", url,
                  results ? "has no list at " : "is not a list", results ? results : "");
        return error_hint(&page->error, "Set the system's `results` to the path of the list in a reply.");
    }
    return is_numbered(listing) || find_next_page(listing, exchange, reply, page);
}

static Next receive_page(void *data, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    Listing *listing = data;
    Page *page = &listing->pages[exchange->task];
    parse_page(listing, exchange, page);
    page->reply = exchange->reply;
    exchange->reply = g_string_new(NULL);
    return NEXT_DONE;
}

/* The more pages a table has shown, the more are asked for at once, so a small one costs no spare request. */
static bool load_pages(Listing *listing, GError **error)
{
    drop_pages(listing);
    size_t most = is_numbered(listing) ? client_concurrency(listing->api->client) : 1;
    listing->n_pages = CLAMP(listing->taken, 1, most);
    return client_run(listing->api->client, &(Tasks){listing->n_pages, ask_for_page, receive_page, listing}, error);
}

static bool leave_page(Listing *listing, Page *page, GError **error)
{
    listing->empty_pages = listing->n_rows ? 0 : listing->empty_pages + 1;
    if (listing->empty_pages > MAX_EMPTY_PAGES ||
        (listing->n_rows && !g_hash_table_add(listing->seen, GSIZE_TO_POINTER(listing->hash)))) {
        error_set(error, ERROR_SYSTEM, "the listing of \"%s\" does not end: page %zu %s", listing->shape->table->name,
                  listing->taken + 1, listing->n_rows ? "repeats an earlier one" : "is empty again, and names another");
        return error_hint(error, "The server may not know the parameters in `paging`. Check their names, or leave "
                                 "`paging` out if one reply holds every row.");
    }
    if (is_numbered(listing)) {
        /* A server may give fewer rows than were asked for, so an offset moves by those that came. */
        listing->stride = listing->settings->paging == PAGING_PAGE ? 1 : listing->n_rows;
        listing->position += listing->stride;
        listing->ended = !listing->n_rows;
    } else {
        g_free(listing->next_url);
        listing->next_url = g_steal_pointer(&page->next);
        listing->ended = !listing->next_url;
    }
    listing->current++;
    listing->taken++;
    listing->row = SPAN_ABSENT;
    listing->n_rows = 0;
    listing->hash = 0;
    return true;
}

static void take_row(Listing *listing, Batch *out)
{
    Value *row = batch_add(out);
    json_record_read(listing->shape, listing->row, row, out->arena);
    bool keyed = listing->shape->n_key == 1 && row[0].data;
    listing->hash += value_hash(keyed ? row[0] : (Value){listing->row.start, listing->row.size}, 0);
    listing->n_rows++;
}

bool api_scan_next(Scan *scan, Batch *out, GError **error)
{
    Listing *listing = (Listing *)scan;
    for (size_t before = out->count; !listing->ended && (out->count == before || !batch_is_full(out));) {
        bool at_hand =
            listing->current < listing->n_pages && listing->pages[listing->current].position == listing->position;
        if (!at_hand && !load_pages(listing, error))
            return false;
        Page *page = &listing->pages[listing->current];
        if (page->error) {
            g_propagate_error(error, g_error_copy(page->error));
            return false;
        }
        if (span_next(page->rows, NULL, &listing->row))
            take_row(listing, out);
        else if (!leave_page(listing, page, error))
            return false;
    }
    return true;
}
