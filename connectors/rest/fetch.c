/* Chosen rows: by their own addresses where they have them, else picked from a listing. */
#include "connectors/rest/api.h"

#include "connectors/rest/url.h"
#include "hub/base/error.h"
#include "hub/model/key.h"

typedef struct {
    Api *api;
    const Shape *shape;
    const Batch *keys;
    Batch *out;
} Fetch;

bool api_says_missing(const Exchange *exchange)
{
    return exchange->status == 404 || exchange->status == 410;
}

Span api_record(const Api *api, const Shape *shape, const Exchange *exchange)
{
    Span reply;
    span_parse(exchange->reply->str, exchange->reply->len, &reply);
    Span record = path_follow(reply, api->base.system->rest.record);
    bool usable = exchange_succeeded(exchange) && span_kind(record) == KIND_OBJECT &&
                  span_kind(path_follow(record, shape->columns[0]->name)) > KIND_NULL;
    return usable ? record : SPAN_ABSENT;
}

bool api_record_error(const Shape *shape, const Exchange *exchange, GError **error)
{
    if (!exchange_succeeded(exchange))
        return exchange_error(exchange, error);
    g_autofree char *url = url_shown(exchange->url);
    error_set(error, ERROR_SYSTEM, "%s %s: the reply is not a JSON object with the key \"%s\"", exchange->method, url,
              shape->columns[0]->name);
    return error_hint(error, "If the row is inside an envelope, set the system's `record` to its path.");
}

static bool ask_for_row(void *data, Exchange *exchange)
{
    const Fetch *fetch = data;
    Value key = *batch_row(fetch->keys, exchange->task);
    if (key.data)
        exchange_aim(exchange, "GET", url_of(client_base(fetch->api->client), fetch->shape->table->name, key));
    return key.data != NULL;
}

static Next receive_row(void *data, Exchange *exchange, GError **error)
{
    const Fetch *fetch = data;
    Span record = api_record(fetch->api, fetch->shape, exchange);
    if (record.start)
        json_record_read(fetch->shape, record, batch_add(fetch->out), fetch->out->arena);
    return record.start || api_says_missing(exchange) || api_record_error(fetch->shape, exchange, error) ? NEXT_DONE
                                                                                                         : NEXT_STOP;
}

static bool pick_from_listing(const Fetch *fetch, GError **error)
{
    size_t width = fetch->keys->width;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) wanted = g_hash_table_new(key_hash, key_equal);
    Value *keys = arena_array(arena, Value, fetch->keys->count);
    for (size_t i = 0; i < fetch->keys->count; i++)
        if ((keys[i] = key_join(arena, batch_row(fetch->keys, i), width)).data)
            g_hash_table_add(wanted, &keys[i]);

    g_autoptr(Batch) rows = batch_new(fetch->shape->n_columns);
    Scan *scan = api_scan(&fetch->api->base, fetch->shape, &(Selection){0}, error);
    bool read = true;
    for (; (read = api_scan_next(scan, rows, error)) && rows->count; batch_clear(rows))
        for (size_t i = 0; i < rows->count; i++) {
            Value key = key_join(rows->arena, batch_row(rows, i), width);
            if (key.data && g_hash_table_contains(wanted, &key))
                batch_append(fetch->out, batch_row(rows, i));
        }
    api_scan_close(scan);
    return read;
}

bool api_fetch(Connector *self, const Shape *shape, const Batch *values, G_GNUC_UNUSED bool lock, Batch *out,
               GError **error)
{
    Fetch fetch = {(Api *)self, shape, values, out};
    bool addressed = values->width == 1 && shape->n_key == 1;
    for (size_t i = 0; addressed && i < values->count; i++)
        addressed = value_is_null(values->values[i]) || url_takes_key(values->values[i]);
    if (values->count && !addressed)
        return pick_from_listing(&fetch, error);
    return client_run(fetch.api->client, &(Tasks){values->count, ask_for_row, receive_row, &fetch}, error);
}
