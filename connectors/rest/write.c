/* One row a request. A row's task may read it first, and may read it back.
 *
 * A row is in doubt from the moment that its write may have arrived, until a reply shows what became of it. */
#include "connectors/rest/api.h"

#include "connectors/rest/url.h"
#include "hub/base/error.h"

/* Rows in a row with no answer from the application, after which it is the system that has failed. */
#define MAX_UNANSWERED 4

typedef enum {
    STEP_READ_FIRST,
    STEP_WRITE,
    STEP_WRITE_QUOTED, /* With long numbers as strings. */
    STEP_READ_BACK,
    STEP_CONFIRM_MISSING,
} Step;

typedef struct {
    Api *api;
    Changes *changes;
    Arena *scratch;
    bool *bare_numbers; /* Per row: the server refused its long numbers as strings. */
    int unanswered;
} Writer;

static void judge(Writer *writer, const Exchange *exchange, Reason reason, const char *message)
{
    Arena *arena = writer->changes->stored->arena;
    writer->changes->verdicts[exchange->task] = (Verdict){reason, value_copy(arena, value_of(message)).data, false};
}

static void judge_by_reply(Writer *writer, const Exchange *exchange, Reason reason)
{
    g_autofree char *message = exchange_describe(exchange);
    judge(writer, exchange, reason, message);
}

/* The key that the row has once it is written, if we know it. */
static Value key_after(const Changes *changes, size_t index)
{
    Value key = batch_row(changes->rows, index)[0];
    return key.data || changes->operation == OPERATION_INSERT ? key : *batch_row(changes->keys, index);
}

static char *row_url(const Writer *writer, Value key)
{
    return url_of(client_base(writer->api->client), writer->changes->shape->table->name, key);
}

static bool aim_write(Writer *writer, Exchange *exchange, Span present)
{
    static const char *const methods[] = {
        [OPERATION_INSERT] = "POST", [OPERATION_UPDATE] = "PATCH", [OPERATION_DELETE] = "DELETE"};
    const Changes *changes = writer->changes;
    size_t index = exchange->task;
    Value key = changes->operation == OPERATION_INSERT ? VALUE_NULL : *batch_row(changes->keys, index);
    exchange_aim(exchange, methods[changes->operation], row_url(writer, key));
    JsonWriting writing = {.present = present, .quote_long_numbers = !writer->bare_numbers[index]};
    const char *fault = changes->operation == OPERATION_DELETE
                            ? NULL
                            : json_record_write(changes->shape, batch_row(changes->rows, index), &writing,
                                                writer->scratch, exchange->body);
    if (fault)
        judge(writer, exchange, REASON_BAD_VALUE, fault);
    /* One Idempotency-Key must not go with two bodies. */
    if (changes->tokens && changes->tokens[index])
        exchange->token = g_strconcat(changes->tokens[index], writer->bare_numbers[index] ? "-2" : "", NULL);
    exchange->step = writing.quoted ? STEP_WRITE_QUOTED : STEP_WRITE;
    exchange->perishable = present.start != NULL;
    arena_clear(writer->scratch);
    return !fault;
}

static bool start_row(void *data, Exchange *exchange)
{
    Writer *writer = data;
    const Changes *changes = writer->changes;
    if (changes->operation == OPERATION_INSERT)
        return aim_write(writer, exchange, SPAN_ABSENT);
    Value key = *batch_row(changes->keys, exchange->task);
    if (changes->keys->width != 1 || !url_takes_key(key)) {
        judge(writer, exchange, REASON_REFUSED,
              "the row has no URL: its key must be one member, and not \"\", \".\" or \"..\"");
        return false;
    }
    if (changes->operation == OPERATION_DELETE ||
        !json_record_is_nested(changes->shape, batch_row(changes->rows, exchange->task)))
        return aim_write(writer, exchange, SPAN_ABSENT);
    exchange_aim(exchange, "GET", row_url(writer, key));
    exchange->step = STEP_READ_FIRST;
    return true;
}

static Next note_missing(Writer *writer, const Exchange *exchange)
{
    writer->changes->verdicts[exchange->task] = (Verdict){.missing = true};
    return NEXT_DONE;
}

/* Many servers answer 404 for a method that they lack, or that our user may not use. */
static Next doubt_missing(Writer *writer, Exchange *exchange)
{
    g_autofree char *reply = exchange_describe(exchange);
    judge(writer, exchange, REASON_REFUSED, arena_printf(writer->scratch, "%s, though the row is there", reply));
    exchange_aim(exchange, "GET", row_url(writer, *batch_row(writer->changes->keys, exchange->task)));
    exchange->step = STEP_CONFIRM_MISSING;
    return NEXT_REQUEST;
}

static Next after_confirming(Writer *writer, Exchange *exchange, GError **error)
{
    if (api_says_missing(exchange))
        return note_missing(writer, exchange);
    if (exchange_succeeded(exchange))
        return NEXT_DONE;
    exchange_error(exchange, error);
    return NEXT_STOP;
}

static Next after_first_read(Writer *writer, Exchange *exchange, GError **error)
{
    Span record = api_record(writer->api, writer->changes->shape, exchange);
    if (record.start)
        return aim_write(writer, exchange, record) ? NEXT_REQUEST : NEXT_DONE;
    if (api_says_missing(exchange))
        return note_missing(writer, exchange);
    api_record_error(writer->changes->shape, exchange, error);
    return NEXT_STOP;
}

/* Whether the reply was taken as the stored row. Unless it is `trusted`, it must have every column: many servers
 * answer a write with only some, and the rest would read as nulls. */
static bool take_stored(Writer *writer, const Exchange *exchange, Span record, bool trusted)
{
    Batch *stored = writer->changes->stored;
    Value *row = batch_row(stored, exchange->task);
    if (record.start && (json_record_read(writer->changes->shape, record, row, stored->arena) || trusted)) {
        judge(writer, exchange, REASON_NONE, NULL);
        return true;
    }
    memset(row, 0, stored->width * sizeof *row);
    return false;
}

static Next after_success(Writer *writer, Exchange *exchange)
{
    const Shape *shape = writer->changes->shape;
    Span record = api_record(writer->api, shape, exchange);
    if (writer->changes->operation == OPERATION_DELETE || take_stored(writer, exchange, record, shape->n_key != 1))
        return NEXT_DONE;
    judge(writer, exchange, REASON_IN_DOUBT, "the server took the write, but did not show the row");
    Value key = record.start ? span_value(path_follow(record, shape->columns[0]->name), writer->scratch)
                             : key_after(writer->changes, exchange->task);
    const char *location = exchange_header(exchange, "Location", 0);
    char *url = NULL;
    if (shape->n_key == 1 && url_takes_key(key))
        url = row_url(writer, key);
    else if (location)
        url = url_follow(exchange->url, location);
    exchange_aim(exchange, "GET", url);
    exchange->step = STEP_READ_BACK;
    return url ? NEXT_REQUEST : NEXT_DONE;
}

static bool is_refusal(long status)
{
    return status / 100 == 4 && status != 401 && status != 404 && status != 407 && status != 408 && status != 429;
}

static Next after_failure(Writer *writer, const Exchange *exchange, GError **error)
{
    bool in_doubt =
        exchange->delivered && (!exchange->status || exchange->status >= 500 || exchange->status / 100 == 3);
    if (in_doubt)
        judge_by_reply(writer, exchange, REASON_IN_DOUBT);
    /* A 500 is often the application's answer to one row, which must not stop the others. */
    if (in_doubt && (exchange->status == 500 || ++writer->unanswered < MAX_UNANSWERED))
        return NEXT_DONE;
    exchange_error(exchange, error);
    return NEXT_STOP;
}

static Next after_write(Writer *writer, Exchange *exchange, GError **error)
{
    bool inserting = writer->changes->operation == OPERATION_INSERT;
    if (exchange->status / 100 == 2 || exchange->status / 100 == 4)
        writer->unanswered = 0;
    if (exchange_succeeded(exchange) || (inserting && exchange->status == 303))
        return after_success(writer, exchange);
    if (!inserting && api_says_missing(exchange))
        return doubt_missing(writer, exchange);
    if (!is_refusal(exchange->status))
        return after_failure(writer, exchange, error);
    /* A server with typed fields refuses the strings, and can hold the numbers. */
    if (exchange->step == STEP_WRITE_QUOTED && (exchange->status == 400 || exchange->status == 422)) {
        writer->bare_numbers[exchange->task] = true;
        return start_row(writer, exchange) ? NEXT_REQUEST : NEXT_DONE;
    }
    judge_by_reply(writer, exchange, REASON_REFUSED);
    return NEXT_DONE;
}

static Next finish_step(void *data, Exchange *exchange, GError **error)
{
    Writer *writer = data;
    if (exchange->step == STEP_READ_FIRST)
        return after_first_read(writer, exchange, error);
    if (exchange->step == STEP_CONFIRM_MISSING)
        return after_confirming(writer, exchange, error);
    if (exchange->step != STEP_READ_BACK)
        return after_write(writer, exchange, error);
    const Shape *shape = writer->changes->shape;
    if (take_stored(writer, exchange, api_record(writer->api, shape, exchange), true) || api_says_missing(exchange))
        return NEXT_DONE;
    api_record_error(shape, exchange, error);
    return NEXT_STOP;
}

bool api_write(Connector *self, Changes *changes, GError **error)
{
    size_t count = (changes->operation == OPERATION_INSERT ? changes->rows : changes->keys)->count;
    for (size_t i = 0; i < count; i++)
        batch_add(changes->stored);
    g_autoptr(Arena) scratch = arena_new();
    g_autofree bool *bare_numbers = g_new0(bool, count);
    Writer writer = {(Api *)self, changes, scratch, bare_numbers, 0};
    return client_run(writer.api->client, &(Tasks){count, start_row, finish_step, &writer}, error);
}
