/* What the files of the Kafka connector share. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "connectors/json/record.h"

typedef struct {
    Connector base;
    rd_kafka_t *consumer, *producer; /* The producer is made by the first write. */
    /* From librdkafka's error callback, which runs on our thread when we poll. */
    char *trouble;
    bool all_down;
} Cluster;

/* Columns that describe a message and are not in it. */
typedef enum { ENVELOPE_NONE, ENVELOPE_PARTITION, ENVELOPE_OFFSET, ENVELOPE_KEY, ENVELOPE_TIMESTAMP } Envelope;

/* kafka.c */
rd_kafka_t *cluster_connect(Cluster *cluster, rd_kafka_type_t type, GError **error);
int cluster_timeout_ms(const Cluster *cluster);
/* Sets an ERROR_TABLE if `code` is about the topic alone, else an ERROR_SYSTEM. Returns false. */
bool cluster_error(Cluster *cluster, const char *topic, rd_kafka_resp_err_t code, GError **error);
Envelope *envelope_columns(const Shape *shape); /* One per column; free it with g_free. */
/* Fills in the columns of `row` that describe `message`. */
void envelope_read(const Envelope *columns, size_t count, const rd_kafka_message_t *message, Value *row, Arena *arena);

/* consume.c */
Scan *cluster_scan(Connector *self, const Shape *shape, const Selection *selection, GError **error);
bool cluster_scan_next(Scan *scan, Batch *out, GError **error);
void cluster_scan_close(Scan *scan);
bool cluster_fetch(Connector *self, const Shape *shape, const Batch *values, bool lock, Batch *out, GError **error);
bool cluster_bookmark(Connector *self, const Table *table, char **bookmark, GError **error);
/* Puts in `last[i]` the last message after `bookmark` whose key is `keys[i]`, if there is one. The caller destroys
 * them, even after a failure. */
bool cluster_recall(Cluster *cluster, const Table *table, const char *bookmark, const char *const *keys, size_t count,
                    rd_kafka_message_t **last, GError **error);

/* produce.c */
bool cluster_write(Connector *self, Changes *changes, GError **error);
void cluster_delivered(rd_kafka_t *producer, const rd_kafka_message_t *message, void *cluster);
