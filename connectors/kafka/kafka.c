#include "connectors/kafka/kafka.h"

#include "connectors/kafka/cluster.h"
#include "hub/base/clock.h"
#include "hub/base/error.h"
#include "hub/base/secret.h"

#define SCHEME "kafka://"
#define FIRST_PROBE_MS 200

static const char *const ENVELOPE_NAMES[] = {[ENVELOPE_PARTITION] = "_partition",
                                             [ENVELOPE_OFFSET] = "_offset",
                                             [ENVELOPE_KEY] = "_key",
                                             [ENVELOPE_TIMESTAMP] = "_timestamp"};

/* The mapping's options may replace these. */
static const Setting DEFAULTS[] = {
    {"client.id", "navette"},
    {"check.crcs", "true"},
    {"fetch.wait.max.ms", "10"},
    {"socket.nagle.disable", "true"},   /* Else the end of a batch may wait 40 ms for an acknowledgement. */
    {"queued.min.messages", "1000000"}, /* A full queue pauses fetching for a second. Its bytes are still limited. */
    {"partitioner", "murmur2_random"},  /* As Java's producers place keys. */
    {NULL, NULL},
};

/* The promises rest on these. */
static const Setting REQUIRED[] = {
    {"enable.idempotence", "true"},  {"enable.partition.eof", "true"},        {"auto.offset.reset", "error"},
    {"auto.commit.enable", "false"}, {"delivery.report.only.error", "false"}, {NULL, NULL},
};

int cluster_timeout_ms(const Cluster *cluster)
{
    return (int)MIN(cluster->base.system->timeout_ms, INT_MAX);
}

static void note_trouble(G_GNUC_UNUSED rd_kafka_t *handle, int code, const char *reason, void *data)
{
    Cluster *cluster = data;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        cluster->all_down = true;
        return;
    }
    g_free(cluster->trouble);
    cluster->trouble = g_utf8_make_valid(reason, -1);
}

static bool set_option(const System *system, rd_kafka_conf_t *conf, Setting option, GError **error)
{
    char message[512];
    if (g_regex_match_simple("password|secret|key\\.pem", option.name, 0, 0))
        secret_register(option.value);
    return !option.value ||
           rd_kafka_conf_set(conf, option.name, option.value, message, sizeof message) == RD_KAFKA_CONF_OK ||
           place_error(error, system->place, "in the options of \"%s\": %s", system->name, message);
}

static bool configure(const Cluster *cluster, rd_kafka_conf_t *conf, GError **error)
{
    const System *system = cluster->base.system;
    g_autofree char *password = NULL, *timeout = g_strdup_printf("%d", cluster_timeout_ms(cluster));
    const char *address = system->url + strlen(SCHEME);
    g_autofree char *brokers = g_strndup(address, strcspn(address, "/"));
    if (!*brokers || strchr(address, '@'))
        return place_error(error, system->place, "the url of \"%s\" must be kafka://HOST:PORT,… with no user in it",
                           system->name);
    bool set = system_password(system, &password, error) &&
               set_option(system, conf, (Setting){"bootstrap.servers", brokers}, error) &&
               set_option(system, conf, (Setting){"sasl.password", password}, error) &&
               set_option(system, conf, (Setting){"message.timeout.ms", timeout}, error);
    for (const Setting *option = DEFAULTS; set && option->name; option++)
        set = set_option(system, conf, *option, error);
    for (size_t i = 0; set && i < system->n_options; i++)
        set = set_option(system, conf, system->options[i], error);
    for (const Setting *option = REQUIRED; set && option->name; option++)
        set = set_option(system, conf, *option, error);
    return set;
}

rd_kafka_t *cluster_connect(Cluster *cluster, rd_kafka_type_t type, GError **error)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, cluster);
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_conf_set_error_cb(conf, note_trouble);
    rd_kafka_conf_set_dr_msg_cb(conf, cluster_delivered);
    char message[512];
    rd_kafka_t *handle = NULL;
    if (configure(cluster, conf, error) && !(handle = rd_kafka_new(type, conf, message, sizeof message)))
        error_set(error, ERROR_SYSTEM, "could not set up the Kafka client: %s", message);
    if (!handle)
        rd_kafka_conf_destroy(conf);
    return handle;
}

bool cluster_error(Cluster *cluster, const char *topic, rd_kafka_resp_err_t code, GError **error)
{
    if (topic && (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
                  code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED || code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION))
        return error_set(error, ERROR_TABLE, "topic \"%s\": %s", topic, rd_kafka_err2str(code));
    rd_kafka_poll(cluster->consumer, 0);
    error_set(error, ERROR_SYSTEM, "Kafka: %s", rd_kafka_err2str(code));
    return cluster->trouble && error_detail(error, "%s", cluster->trouble);
}

/* Waits in growing steps, so as to give up as soon as every broker has refused. */
static bool reach(Cluster *cluster, GError **error)
{
    rd_kafka_poll(cluster->consumer, 0);
    cluster->all_down = false;
    g_clear_pointer(&cluster->trouble, g_free);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR__TIMED_OUT;
    for (int64_t left_ms = cluster_timeout_ms(cluster), step_ms = FIRST_PROBE_MS; left_ms > 0 && !cluster->all_down;
         left_ms -= step_ms, step_ms *= 2) {
        const struct rd_kafka_metadata *metadata = NULL;
        code = rd_kafka_metadata(cluster->consumer, false, NULL, &metadata, (int)MIN(step_ms, left_ms));
        if (!code) {
            rd_kafka_metadata_destroy(metadata);
            return true;
        }
        rd_kafka_poll(cluster->consumer, 0);
    }
    return cluster_error(cluster, NULL, code, error);
}

static void cluster_close(Connector *self)
{
    Cluster *cluster = (Cluster *)self;
    g_clear_pointer(&cluster->producer, rd_kafka_destroy);
    g_clear_pointer(&cluster->consumer, rd_kafka_destroy);
    g_free(cluster->trouble);
    g_free(cluster);
}

static Connector *cluster_open(const System *system, GError **error)
{
    Cluster *cluster = g_new0(Cluster, 1);
    cluster->base = (Connector){.type = &kafka_connector, .system = system};
    g_autoptr(Connector) self = &cluster->base;
    cluster->consumer = cluster_connect(cluster, RD_KAFKA_CONSUMER, error);
    return cluster->consumer && reach(cluster, error) ? g_steal_pointer(&self) : NULL;
}

/* A topic that is only written need not exist yet: the brokers may make it. */
static Table *cluster_describe(G_GNUC_UNUSED Connector *self, const char *table, G_GNUC_UNUSED GError **error)
{
    return json_table_new(
        table, (const char *const[]){ENVELOPE_NAMES[ENVELOPE_PARTITION], ENVELOPE_NAMES[ENVELOPE_OFFSET], NULL});
}

/* Brokers do not tell the time. Ours stands for theirs, but only while they answer. */
static bool cluster_horizon(Connector *self, G_GNUC_UNUSED char **memory, Horizon *out, GError **error)
{
    int64_t now_us = clock_now_us();
    *out = (Horizon){.now_us = now_us, .safe_us = now_us};
    return reach((Cluster *)self, error);
}

Envelope *envelope_columns(const Shape *shape)
{
    Envelope *columns = g_new0(Envelope, shape->n_columns);
    for (size_t i = 0; i < shape->n_columns; i++)
        for (Envelope part = ENVELOPE_PARTITION; part <= ENVELOPE_TIMESTAMP; part++)
            if (g_str_equal(shape->columns[i]->name, ENVELOPE_NAMES[part]))
                columns[i] = part;
    return columns;
}

static Value envelope_value(Envelope part, const rd_kafka_message_t *message, Arena *arena)
{
    if (part == ENVELOPE_KEY)
        return value_copy(arena, (Value){message->key, message->key_len});
    if (part != ENVELOPE_TIMESTAMP)
        return value_of_int(arena, part == ENVELOPE_PARTITION ? message->partition : message->offset);
    /* A message with an error has no timestamp to ask for. */
    int64_t stamp_ms = message->err ? -1 : rd_kafka_message_timestamp(message, NULL);
    return stamp_ms < 0 || stamp_ms > INT64_MAX / US_PER_MS ? VALUE_NULL
                                                            : value_of_instant(arena, stamp_ms * US_PER_MS);
}

void envelope_read(const Envelope *columns, size_t count, const rd_kafka_message_t *message, Value *row, Arena *arena)
{
    for (size_t i = 0; i < count; i++)
        if (columns[i])
            row[i] = envelope_value(columns[i], message, arena);
}

const ConnectorType kafka_connector = {
    .schemes = (const char *const[]){SCHEME, NULL},
    .stream = true,
    .open = cluster_open,
    .close = cluster_close,
    .describe = cluster_describe,
    .horizon = cluster_horizon,
    .scan = cluster_scan,
    .scan_next = cluster_scan_next,
    .scan_close = cluster_scan_close,
    .fetch = cluster_fetch,
    .write = cluster_write,
    .bookmark = cluster_bookmark,
};
