/* A topic's messages, from the bookmark to where each partition ended when the scan began.
 *
 * No consumer group is joined and no offset is committed to Kafka. The bookmark, "TOPIC NEXT NEXT…" with one offset
 * per partition, never passes a message that has not been handed over, and the hub stores it with those rows. */
#include "connectors/kafka/cluster.h"

#include <inttypes.h>

#include "hub/base/error.h"
#include "hub/base/ids.h"

#define MOST_SKIPPED 1000 /* Messages to pass over rather than seek. */

typedef struct {
    int64_t next, end;
    int64_t first_lost; /* Where the bookmark stood, if the broker has dropped the messages from there to `next`. */
    bool consuming;
} Partition;

typedef struct {
    Cluster *cluster;
    const Shape *shape;
    Envelope *envelope;
    char **bookmark;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    Partition *partitions;
    int n_partitions, n_unfinished;
} Reader;

static bool count_partitions(Reader *reader, GError **error)
{
    Cluster *cluster = reader->cluster;
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code = reader->topic ? rd_kafka_metadata(cluster->consumer, false, reader->topic, &metadata,
                                                                 cluster_timeout_ms(cluster))
                                             : RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    if (!code) {
        code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
        reader->n_partitions = code ? 0 : metadata->topics[0].partition_cnt;
        reader->partitions = g_new0(Partition, reader->n_partitions);
        rd_kafka_metadata_destroy(metadata);
    }
    return !code || cluster_error(cluster, reader->shape->table->name, code, error);
}

static bool topic_was_replaced(const char *topic, GError **error)
{
    error_set(error, ERROR_TABLE, "topic \"%s\" ends before the offsets already read: it was made again, or lost data",
              topic);
    return error_hint(error, "To read it from the start, give the system a new name and `navette retire` the old one.");
}

static bool find_ends(Reader *reader, int index, int64_t *oldest, int64_t *end, GError **error)
{
    Cluster *cluster = reader->cluster;
    const char *topic = reader->shape->table->name;
    rd_kafka_resp_err_t code =
        rd_kafka_query_watermark_offsets(cluster->consumer, topic, index, oldest, end, cluster_timeout_ms(cluster));
    return !code || cluster_error(cluster, topic, code, error);
}

/* From the partition's `next`. */
static bool start_consuming(Reader *reader, int index, GError **error)
{
    Partition *partition = &reader->partitions[index];
    partition->consuming = rd_kafka_consume_start_queue(reader->topic, index, partition->next, reader->queue) == 0;
    return partition->consuming ||
           cluster_error(reader->cluster, reader->shape->table->name, rd_kafka_last_error(), error);
}

static void stop_consuming(Reader *reader, int index)
{
    if (reader->partitions[index].consuming)
        rd_kafka_consume_stop(reader->topic, index);
    reader->partitions[index].consuming = false;
}

/* `marked` is the bookmark's offset for this partition, or NULL. */
static bool start_partition(Reader *reader, int index, const char *marked, GError **error)
{
    Partition *partition = &reader->partitions[index];
    int64_t oldest = 0;
    if (!find_ends(reader, index, &oldest, &partition->end, error))
        return false;
    partition->first_lost = marked ? g_ascii_strtoll(marked, NULL, 10) : oldest;
    partition->next = MAX(partition->first_lost, oldest);
    if (partition->first_lost >= oldest)
        partition->first_lost = -1;
    if (partition->next > partition->end)
        return topic_was_replaced(reader->shape->table->name, error);
    reader->n_unfinished += partition->next < partition->end;
    return partition->next == partition->end || start_consuming(reader, index, error);
}

static bool start_partitions(Reader *reader, GError **error)
{
    const char *topic = reader->shape->table->name;
    g_auto(GStrv) words = g_strsplit(reader->bookmark && *reader->bookmark ? *reader->bookmark : "", " ", -1);
    int n_marked = g_strcmp0(words[0], topic) == 0 ? (int)g_strv_length(words) - 1 : 0;
    if (n_marked > reader->n_partitions)
        return topic_was_replaced(topic, error);
    for (int i = 0; i < reader->n_partitions; i++)
        if (!start_partition(reader, i, i < n_marked ? words[i + 1] : NULL, error))
            return false;
    return true;
}

static Reader *reader_new(Cluster *cluster, const Shape *shape, char **bookmark)
{
    Reader *reader = g_new0(Reader, 1);
    *reader = (Reader){.cluster = cluster,
                       .shape = shape,
                       .envelope = envelope_columns(shape),
                       .bookmark = bookmark,
                       .topic = rd_kafka_topic_new(cluster->consumer, shape->table->name, NULL),
                       .queue = rd_kafka_queue_new(cluster->consumer)};
    return reader;
}

Scan *cluster_scan(Connector *self, const Shape *shape, const Selection *selection, GError **error)
{
    Reader *reader = reader_new((Cluster *)self, shape, selection->bookmark);
    if (count_partitions(reader, error) && start_partitions(reader, error))
        return (Scan *)reader;
    cluster_scan_close((Scan *)reader);
    return NULL;
}

void cluster_scan_close(Scan *scan)
{
    Reader *reader = (Reader *)scan;
    for (int i = 0; i < reader->n_partitions; i++)
        stop_consuming(reader, i);
    rd_kafka_queue_destroy(reader->queue);
    g_clear_pointer(&reader->topic, rd_kafka_topic_destroy);
    g_free(reader->partitions);
    g_free(reader->envelope);
    g_free(reader);
}

/* A row that will be rejected. Its place in the topic stands in for a key that was to come from the message. */
static void add_bad_row(const Reader *reader, const rd_kafka_message_t *message, const char *fault, Batch *out)
{
    const char *place = arena_printf(out->arena, "%d:%" PRId64, message->partition, message->offset);
    Value why = json_record_unreadable(out->arena,
                                       arena_printf(out->arena, "the message at offset %" PRId64 " of partition %d %s",
                                                    message->offset, message->partition, fault));
    Value *row = batch_add(out);
    envelope_read(reader->envelope, out->width, message, row, out->arena);
    for (size_t i = 0; i < out->width; i++)
        if (i >= reader->shape->n_key)
            row[i] = why;
        else if (!row[i].data)
            row[i] = value_of(place);
}

static void add_row(const Reader *reader, const rd_kafka_message_t *message, Batch *out)
{
    Span object;
    const char *fault = span_parse(message->payload, message->len, &object);
    if (!fault && span_kind(object) != KIND_OBJECT)
        fault = "is not a JSON object";
    if (!fault) {
        Value *row = batch_add(out);
        json_record_read(reader->shape, object, row, out->arena);
        envelope_read(reader->envelope, out->width, message, row, out->arena);
        for (size_t i = 0; !fault && i < reader->shape->n_key; i++)
            if (!row[i].data)
                fault = arena_printf(out->arena, "lacks its key, \"%s\"", reader->shape->columns[i]->name);
        out->count -= fault != NULL;
    }
    if (fault)
        add_bad_row(reader, message, fault, out);
}

static void report_lost(Reader *reader, Batch *out)
{
    for (int i = 0; i < reader->n_partitions; i++) {
        Partition *partition = &reader->partitions[i];
        if (partition->first_lost < 0)
            continue;
        rd_kafka_message_t lost = {
            .err = RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE, .partition = i, .offset = partition->first_lost};
        add_bad_row(reader, &lost,
                    arena_printf(out->arena, "and any up to offset %" PRId64 " left the topic before they were read",
                                 partition->next - 1),
                    out);
        partition->first_lost = -1;
    }
}

/* Offsets have gaps, from compaction and transactions, so a partition may end without a message at its last one. */
static bool advance(Reader *reader, const rd_kafka_message_t *message, bool *is_wanted, GError **error)
{
    bool at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message->err && !at_end) {
        cluster_error(reader->cluster, reader->shape->table->name, message->err, error);
        return error_detail(error, "%s", rd_kafka_message_errstr(message));
    }
    Partition *partition = &reader->partitions[message->partition];
    if (partition->next == partition->end || message->offset < partition->next)
        return true;
    *is_wanted = !at_end && message->offset < partition->end;
    partition->next = MIN(message->offset + !at_end, partition->end);
    if (at_end)
        partition->end = partition->next;
    reader->n_unfinished -= partition->next == partition->end;
    return true;
}

static void leave_bookmark(const Reader *reader)
{
    GString *text = g_string_new(reader->shape->table->name);
    for (int i = 0; i < reader->n_partitions; i++)
        g_string_append_printf(text, " %" PRId64, reader->partitions[i].next);
    g_free(*reader->bookmark);
    *reader->bookmark = g_string_free(text, FALSE);
}

/* Leaves NULL in `*out` if what came is no message of those to be read. */
static bool receive(Reader *reader, rd_kafka_message_t **out, GError **error)
{
    *out = rd_kafka_consume_queue(reader->queue, cluster_timeout_ms(reader->cluster));
    if (!*out)
        return cluster_error(reader->cluster, NULL, RD_KAFKA_RESP_ERR__TIMED_OUT, error);
    bool is_wanted = false, ok = advance(reader, *out, &is_wanted, error);
    if (!is_wanted)
        g_clear_pointer(out, rd_kafka_message_destroy);
    return ok;
}

static bool take_next(Reader *reader, Batch *out, GError **error)
{
    rd_kafka_message_t *message = NULL;
    if (!receive(reader, &message, error))
        return false;
    if (message && message->payload) /* A tombstone is no event. */
        add_row(reader, message, out);
    g_clear_pointer(&message, rd_kafka_message_destroy);
    return true;
}

bool cluster_scan_next(Scan *scan, Batch *out, GError **error)
{
    Reader *reader = (Reader *)scan;
    size_t before = out->count;
    report_lost(reader, out);
    while (reader->n_unfinished && (out->count == before || !batch_is_full(out)))
        if (!take_next(reader, out, error))
            return false;
    if (reader->bookmark)
        leave_bookmark(reader);
    return true;
}

static bool fetch_offset(Reader *reader, int index, int64_t offset, Batch *out, GError **error)
{
    Partition *partition = &reader->partitions[index];
    size_t before = out->count;
    if (offset < partition->next || offset > partition->next + MOST_SKIPPED)
        stop_consuming(reader, index);
    partition->next = offset;
    partition->end = offset + 1;
    if (!partition->consuming && !start_consuming(reader, index, error))
        return false;
    for (reader->n_unfinished = 1; reader->n_unfinished;)
        if (!take_next(reader, out, error))
            return false;
    if (out->count == before) /* It was compacted away, and a later message has been used up in its place. */
        stop_consuming(reader, index);
    return true;
}

static bool fetch_from(Reader *reader, int index, const Batch *places, Batch *out, GError **error)
{
    g_autoptr(GArray) offsets = ids_new();
    for (const Value *place = places->values; place < batch_row(places, places->count); place += 2)
        if (value_to_int(place[0]) == index)
            ids_add(offsets, value_to_int(place[1]));
    g_array_sort(offsets, ids_compare);
    int64_t oldest = 0, end = 0;
    bool ok = !offsets->len || find_ends(reader, index, &oldest, &end, error);
    for (guint i = 0; ok && i < offsets->len; i++) {
        int64_t offset = g_array_index(offsets, int64_t, i);
        ok = offset < oldest || offset >= end || fetch_offset(reader, index, offset, out, error);
    }
    stop_consuming(reader, index);
    return ok;
}

bool cluster_fetch(Connector *self, const Shape *shape, const Batch *values, G_GNUC_UNUSED bool lock, Batch *out,
                   GError **error)
{
    Reader *reader = reader_new((Cluster *)self, shape, NULL);
    bool ok = values->width == 2 && reader->envelope[0] == ENVELOPE_PARTITION && reader->envelope[1] == ENVELOPE_OFFSET;
    if (!ok)
        error_set(error, ERROR_TABLE, "topic \"%s\" cannot be searched, as `joins` and `lookup` need",
                  shape->table->name);
    ok = ok && count_partitions(reader, error);
    for (int i = 0; ok && i < reader->n_partitions; i++)
        ok = fetch_from(reader, i, values, out, error);
    cluster_scan_close((Scan *)reader);
    return ok;
}

bool cluster_bookmark(Connector *self, const Table *table, char **bookmark, GError **error)
{
    Reader *reader = reader_new((Cluster *)self, &(Shape){.table = table}, bookmark);
    g_autoptr(GError) fault = NULL;
    bool ok = count_partitions(reader, &fault);
    for (int i = 0; ok && i < reader->n_partitions; i++)
        ok = find_ends(reader, i, &(int64_t){0}, &reader->partitions[i].next, &fault);
    /* The write may make the topic, or else say what is wrong with it. */
    ok = ok || error_is(fault, ERROR_TABLE);
    if (ok)
        leave_bookmark(reader);
    else
        g_propagate_error(error, g_steal_pointer(&fault));
    cluster_scan_close((Scan *)reader);
    return ok;
}

/* `places` gives each key's place among the last messages. */
static void keep_if_sought(GHashTable *places, rd_kafka_message_t *message)
{
    g_autofree char *key = g_strndup(message->key, message->key_len);
    rd_kafka_message_t **place = key ? g_hash_table_lookup(places, key) : NULL;
    rd_kafka_message_t *spare = place ? *place : message;
    if (place)
        *place = message;
    g_clear_pointer(&spare, rd_kafka_message_destroy);
}

bool cluster_recall(Cluster *cluster, const Table *table, const char *bookmark, const char *const *keys, size_t count,
                    rd_kafka_message_t **last, GError **error)
{
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(places, (void *)keys[i], (void *)&last[i]);
    Reader *reader = reader_new(cluster, &(Shape){.table = table}, (char **)&bookmark);
    bool ok = count_partitions(reader, error) && start_partitions(reader, error);
    while (ok && reader->n_unfinished) {
        rd_kafka_message_t *message = NULL;
        ok = receive(reader, &message, error);
        if (message)
            keep_if_sought(places, message);
    }
    cluster_scan_close((Scan *)reader);
    return ok;
}
