/* Each row is one message under its token, and a delete is a tombstone. A write returns once the brokers have answered
 * for every message. The producer is idempotent, which keeps its own retries from repeating one; but not ours. */
#include "connectors/kafka/cluster.h"

#include "hub/base/error.h"

#define FULL_QUEUE_WAIT_MS 10

typedef struct {
    Cluster *cluster;
    Changes *changes;
    Envelope *envelope;
    rd_kafka_topic_t *topic;
    Arena *scratch;
    GString *payload;
    rd_kafka_resp_err_t failure; /* The first that is not one message's own. */
} Writer;

typedef struct {
    Writer *writer;
    size_t index;
    bool was_refused; /* By a broker, perhaps for the sake of another in its batch. */
} Delivery;

static bool is_refusal(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || code == RD_KAFKA_RESP_ERR_INVALID_RECORD;
}

static void note_failure(const Delivery *delivery, rd_kafka_resp_err_t code, bool maybe_stored)
{
    Writer *writer = delivery->writer;
    Verdict *verdict = &writer->changes->verdicts[delivery->index];
    bool refused = is_refusal(code);
    if (refused || maybe_stored)
        *verdict = (Verdict){refused ? REASON_REFUSED : REASON_IN_DOUBT,
                             arena_printf(writer->changes->stored->arena, "%s", rd_kafka_err2str(code)), false};
    if (!refused && !writer->failure)
        writer->failure = code;
}

/* A row keeps the key that it has. A new one whose key is not in the message gets its token. */
static void note_stored(const Delivery *delivery, const rd_kafka_message_t *message)
{
    const Changes *changes = delivery->writer->changes;
    if (changes->operation == OPERATION_DELETE)
        return;
    Batch *stored = changes->stored;
    Value *row = batch_row(stored, delivery->index);
    for (size_t i = 0; i < stored->width; i++) {
        Value sent = batch_row(changes->rows, delivery->index)[i];
        row[i] = sent.data ? value_copy(stored->arena, sent) : VALUE_NULL;
    }
    envelope_read(delivery->writer->envelope, stored->width, message, row, stored->arena);
    for (size_t i = 0; i < changes->shape->n_key; i++)
        if (changes->operation == OPERATION_UPDATE)
            row[i] = value_copy(stored->arena, batch_row(changes->keys, delivery->index)[i]);
        else if (!row[i].data)
            row[i] = value_copy(stored->arena, value_of(changes->tokens[delivery->index]));
}

void cluster_delivered(G_GNUC_UNUSED rd_kafka_t *producer, const rd_kafka_message_t *message,
                       G_GNUC_UNUSED void *cluster)
{
    Delivery *delivery = message->_private;
    delivery->was_refused = is_refusal(message->err);
    if (message->err)
        note_failure(delivery, message->err, rd_kafka_message_status(message) != RD_KAFKA_MSG_STATUS_NOT_PERSISTED);
    else
        note_stored(delivery, message);
}

/* Into the writer's payload, which is left empty for a tombstone. */
static bool compose(const Delivery *delivery)
{
    const Writer *writer = delivery->writer;
    const Changes *changes = writer->changes;
    g_string_truncate(writer->payload, 0);
    if (changes->operation == OPERATION_DELETE)
        return true;
    arena_clear(writer->scratch);
    Value *row = arena_array(writer->scratch, Value, changes->shape->n_columns);
    for (size_t i = 0; i < changes->shape->n_columns; i++)
        row[i] = writer->envelope[i] ? VALUE_SKIP : batch_row(changes->rows, delivery->index)[i];
    const char *fault = json_record_write(changes->shape, row, &(JsonWriting){0}, writer->scratch, writer->payload);
    if (fault)
        changes->verdicts[delivery->index] =
            (Verdict){REASON_BAD_VALUE, arena_printf(changes->stored->arena, "%s", fault), false};
    return !fault;
}

/* `last` is the message that the topic is known to have under its key, or NULL. */
static void send_message(Delivery *delivery, const rd_kafka_message_t *last)
{
    const Writer *writer = delivery->writer;
    rd_kafka_t *producer = writer->cluster->producer;
    const char *key = writer->changes->tokens[delivery->index];
    if (!compose(delivery))
        return;
    Value payload = {writer->payload->len ? writer->payload->str : NULL, writer->payload->len};
    if (last && value_same_bytes(payload, (Value){last->payload, last->len})) {
        note_stored(delivery, last);
        return;
    }
    while (rd_kafka_produce(writer->topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, (void *)payload.data,
                            payload.size, key, strlen(key), delivery) != 0) {
        rd_kafka_resp_err_t code = rd_kafka_last_error();
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || !rd_kafka_outq_len(producer)) {
            note_failure(delivery, code, false);
            return;
        }
        rd_kafka_poll(producer, FULL_QUEUE_WAIT_MS);
    }
}

/* No report may come after the call, as each points into it. */
static void await_deliveries(const Cluster *cluster)
{
    if (rd_kafka_flush(cluster->producer, cluster_timeout_ms(cluster)) == RD_KAFKA_RESP_ERR_NO_ERROR)
        return;
    rd_kafka_purge(cluster->producer, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_flush(cluster->producer, -1);
}

/* A broker refuses a whole batch of messages at a time, so each of those gets a second try by itself. */
static void send_all(Writer *writer, rd_kafka_message_t *const *last, size_t count)
{
    g_autofree Delivery *deliveries = g_new(Delivery, count);
    for (size_t i = 0; i < count && !writer->failure; i++) {
        deliveries[i] = (Delivery){writer, i, false};
        send_message(&deliveries[i], last[i]);
    }
    await_deliveries(writer->cluster);
    for (size_t i = 0; i < count && !writer->failure; i++) {
        if (!deliveries[i].was_refused)
            continue;
        writer->changes->verdicts[i] = (Verdict){0};
        send_message(&deliveries[i], NULL);
        await_deliveries(writer->cluster);
    }
}

static void forget_messages(rd_kafka_message_t **messages, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_clear_pointer(&messages[i], rd_kafka_message_destroy);
}

/* A topic that we may not read, or that is not the one we wrote to, gets every message again. */
static bool recall(Cluster *cluster, const Changes *changes, rd_kafka_message_t **last, size_t count, GError **error)
{
    g_autoptr(GError) fault = NULL;
    if (!changes->tried_after ||
        cluster_recall(cluster, changes->shape->table, changes->tried_after, changes->tokens, count, last, &fault))
        return true;
    forget_messages(last, count);
    if (error_is(fault, ERROR_TABLE))
        return true;
    g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}

bool cluster_write(Connector *self, Changes *changes, GError **error)
{
    Cluster *cluster = (Cluster *)self;
    const char *name = changes->shape->table->name;
    size_t count = (changes->operation == OPERATION_INSERT ? changes->rows : changes->keys)->count;
    for (size_t i = 0; i < count; i++)
        batch_add(changes->stored);
    g_autofree rd_kafka_message_t **last = g_new0(rd_kafka_message_t *, count);
    if ((!cluster->producer && !(cluster->producer = cluster_connect(cluster, RD_KAFKA_PRODUCER, error))) ||
        !recall(cluster, changes, last, count, error))
        return false;

    g_autofree Envelope *envelope = envelope_columns(changes->shape);
    g_autoptr(GString) payload = g_string_new(NULL);
    g_autoptr(Arena) scratch = arena_new();
    rd_kafka_topic_t *topic = rd_kafka_topic_new(cluster->producer, name, NULL);
    Writer writer = {cluster,
                     changes,
                     envelope,
                     topic,
                     scratch,
                     payload,
                     topic ? RD_KAFKA_RESP_ERR_NO_ERROR : RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION};
    send_all(&writer, last, count);
    forget_messages(last, count);
    g_clear_pointer(&topic, rd_kafka_topic_destroy);
    if (writer.failure == RD_KAFKA_RESP_ERR__PURGE_QUEUE || writer.failure == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT)
        writer.failure = RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
    return !writer.failure || cluster_error(cluster, name, writer.failure, error);
}
