/* The public producer: a platform for the questions about the topic, then an idempotent client.
 *
 * Records never time out by themselves. A call that waits gives up once no record at all has been
 * delivered for `timeout_ms`, so a slow link is no error. After a record is refused librdkafka
 * sends no more, which keeps a gap out of the topic. */
#include "base/arena.h"
#include "base/error.h"
#include "base/options.h"
#include "runtime/rdkafka_platform.h"
#include <inttypes.h>
#include <leat/producer.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_TIMEOUT_MS 30000
#define POSITION_BYTES 300
#define BATCH_BYTES (256 << 10)

struct leat_producer {
    leat__platform *platform;
    leat__client *client;
    rd_kafka_topic_t *topic;
    char *name;
    leat_partitioner partitioner;
    int32_t partitions;
    int32_t next_partition; /* For records whose key does not decide. */
    int64_t limit_bytes;    /* The topic's max.message.bytes; 0 if it may not be read. */
    int64_t timeout_ms;
    _Atomic int64_t written_offset; /* Of the last record that was tagged. */
    char position[POSITION_BYTES];
    _Atomic(leat_error *) failure; /* The first. It stays. */
};

static void keep_failure(leat_producer *producer, leat_error *error)
{
    leat_error *none = NULL;
    error = leat_error_wrap(error, "writing to the topic '%s'", producer->name);
    if (!atomic_compare_exchange_strong(&producer->failure, &none, error)) leat_error_free(error);
}

static leat_error *describe_refusal(const leat_producer *producer, rd_kafka_resp_err_t code,
                                    size_t bytes)
{
    if (code != RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE &&
        code != RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE)
        return leat_error_wrap(leat__kafka_error(leat__kafka_of(producer->platform), code, NULL),
                               "a record of %zu bytes", bytes);
    leat_error *error =
        leat_error_new(LEAT_ERR_TOO_LARGE, "a record of %zu bytes is too large", bytes);
    if (!producer->limit_bytes) return leat_error_fix(error, "raise the topic's max.message.bytes");
    return leat_error_fix(error, "raise the topic's max.message.bytes, which is %" PRId64,
                          producer->limit_bytes);
}

static void on_delivered(void *user, const rd_kafka_message_t *message)
{
    leat_producer *producer = user;
    if (!message->err && message->_private) producer->written_offset = message->offset;
    if (!message->err || message->err == RD_KAFKA_RESP_ERR__PURGE_QUEUE ||
        message->err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT || producer->failure)
        return;
    keep_failure(producer,
                 describe_refusal(producer, message->err, message->key_len + message->len));
}

static void give_up(leat_producer *producer, int queued)
{
    keep_failure(producer, leat_error_wrap(leat__reach_error(leat__kafka_of(producer->platform)),
                                           "gave up on %d records after %" PRId64 " ms", queued,
                                           producer->timeout_ms));
    rd_kafka_purge(producer->client->handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT |
                                                 RD_KAFKA_PURGE_F_NON_BLOCKING);
}

/* Waits until at most `most` records are undelivered. */
static leat_error *drain(leat_producer *producer, int most)
{
    rd_kafka_t *handle = producer->client->handle;
    int64_t progress_ms = leat__system_now_ms();
    int fewest = INT32_MAX;
    int queued;
    while (!producer->failure && (queued = rd_kafka_outq_len(handle)) > most) {
        if (queued < fewest) {
            fewest = queued;
            progress_ms = leat__system_now_ms();
        }
        if (leat__system_now_ms() - progress_ms >= producer->timeout_ms)
            give_up(producer, queued);
        else if (!rd_kafka_flush(handle, most ? 2 : LEAT__WAIT_SLICE_MS))
            break;
    }
    char reason[LEAT__REASON_BYTES];
    rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(handle, reason, sizeof reason);
    if (fatal && !producer->failure)
        keep_failure(producer, leat_error_new(LEAT_ERR_KAFKA, "%s", reason));
    return leat__error_copy(producer->failure);
}

static leat_error *choose_partition(leat_producer *producer, leat_bytes key, int32_t *partition)
{
    const leat_partitioner *partitioner = &producer->partitioner;
    if (!key.data || !partitioner->partition) {
        *partition = producer->next_partition;
        producer->next_partition = (*partition + 1) % producer->partitions;
        return NULL;
    }
    *partition = partitioner->partition(key, producer->partitions, partitioner->user);
    if (*partition >= 0 && *partition < producer->partitions) return NULL;
    return leat_error_new(LEAT_ERR_CALLBACK,
                          "the partitioner chose partition %d, but the topic '%s' has 0 to %d",
                          *partition, producer->name, producer->partitions - 1);
}

static leat_error *enqueue(leat_producer *producer, const leat_record *record, int32_t partition,
                           void *tag)
{
    bool was_empty = false;
    for (;;) {
        rd_kafka_resp_err_t code = leat__client_produce(
            producer->client, producer->topic, partition, record, RD_KAFKA_MSG_F_COPY, tag);
        if (!code) return NULL;
        if (code == RD_KAFKA_RESP_ERR__FATAL) return drain(producer, 0);
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || was_empty) {
            keep_failure(producer,
                         describe_refusal(producer,
                                          was_empty ? RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE : code,
                                          record->key.size + record->value.size));
            return leat__error_copy(producer->failure);
        }
        int most = rd_kafka_outq_len(producer->client->handle) / 4 * 3;
        leat_error *error = drain(producer, most);
        if (error) return error;
        was_empty = most == 0;
    }
}

static leat_error *send_record(leat_producer *producer, const leat_record *record, void *tag,
                               int32_t *partition)
{
    if (!producer || !record)
        return leat_error_new(LEAT_ERR_ARGUMENT, "sending needs a producer and a record");
    if (producer->failure) return leat__error_copy(producer->failure);
    if (record->timestamp_ms < 0)
        return leat_error_new(LEAT_ERR_ARGUMENT,
                              "a record for the topic '%s' has the timestamp %" PRId64
                              ", and Kafka takes none before 1970",
                              producer->name, record->timestamp_ms);
    leat_error *error = choose_partition(producer, record->key, partition);
    return error ? error : enqueue(producer, record, *partition, tag);
}

leat_error *leat_producer_send(leat_producer *producer, const leat_record *record)
{
    int32_t partition = 0;
    return send_record(producer, record, NULL, &partition);
}

leat_error *leat_producer_write(leat_producer *producer, const leat_record *record,
                                const char **position)
{
    int32_t partition = 0;
    leat_error *error = send_record(producer, record, producer, &partition);
    if (error || (error = drain(producer, 0))) return error;
    int64_t offset = producer->written_offset;
    if (offset < 0) { /* A retry was known for a duplicate, but its offset no longer was. */
        return leat_error_new(LEAT_ERR_KAFKA, "'%s' has the record, but did not say where",
                              producer->name);
    }
    (void)snprintf(producer->position, sizeof producer->position, "%s:%" PRId32 ":%" PRId64,
                   producer->name, partition, offset);
    *position = producer->position;
    return NULL;
}

leat_error *leat_producer_flush(leat_producer *producer)
{
    if (!producer) return leat_error_new(LEAT_ERR_ARGUMENT, "leat_producer_flush needs a producer");
    return drain(producer, 0);
}

int32_t leat_producer_partitions(const leat_producer *producer)
{
    return producer ? producer->partitions : 0;
}

static leat_error *find_or_create(leat_producer *producer, const leat_producer_options *options)
{
    leat__platform *platform = producer->platform;
    leat__topic_info info = {0};
    leat_error *error = platform->describe_topic(platform, producer->name, &info);
    if (!error && !info.partitions && options->partitions) {
        error = platform->create_topic(platform, producer->name, (int32_t)options->partitions,
                                       options->topic_config);
        if (!error) error = platform->describe_topic(platform, producer->name, &info);
        if (!error && !info.partitions)
            error = leat_error_new(LEAT_ERR_UNAVAILABLE, "the new topic '%s' is not visible yet",
                                   producer->name);
    }
    if (!error && !info.partitions)
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_NOT_FOUND, "the topic '%s' does not exist", producer->name),
            "create it, or give the option `partitions`");
    producer->partitions = info.partitions;
    return error;
}

/* A user who may write need not be allowed to read the settings, so a failure is no error. */
static void read_limit(leat_producer *producer)
{
    static const char *const keys[] = {"max.message.bytes", NULL};
    const char *value = NULL;
    leat_arena arena = {0};
    leat_error_free(
        producer->platform->topic_config(producer->platform, producer->name, keys, &arena, &value));
    if (value) producer->limit_bytes = strtoll(value, NULL, 10);
    leat__arena_release(&arena);
}

static leat_error *prepare_topic(leat_producer *producer, const leat_producer_options *options)
{
    leat__kafka *kafka = leat__kafka_of(producer->platform);
    leat__deadline deadline = leat__deadline_in(kafka, producer->timeout_ms);
    if (producer->timeout_ms < kafka->patience_ms) kafka->patience_ms = producer->timeout_ms;
    leat_error *error;
    int pause_ms = 0;
    do {
        error = find_or_create(producer, options);
    } while (leat__request_again(error, &deadline, &pause_ms));
    if (!error) read_limit(producer);
    return error;
}

static leat_error *open_client(leat_producer *producer)
{
    leat__kafka *kafka = leat__kafka_of(producer->platform);
    /* Half, since data that does not compress grows a little. */
    int64_t batch_bytes = producer->limit_bytes / 2;
    if (batch_bytes <= 0 || batch_bytes > BATCH_BYTES) batch_bytes = BATCH_BYTES;
    int64_t queue_bytes = producer->limit_bytes > (32 << 20) ? LEAT__MESSAGE_MAX_BYTES : 32 << 20;
    const leat__property tuning[] = {{"compression.type", "lz4", 0},
                                     {"linger.ms", NULL, 10},
                                     {"batch.size", NULL, batch_bytes},
                                     {"message.max.bytes", NULL, LEAT__MESSAGE_MAX_BYTES},
                                     {"queue.buffering.max.kbytes", NULL, queue_bytes >> 10},
                                     {"message.timeout.ms", NULL, 0},
                                     {NULL, NULL, 0}};
    static const leat__property fixed[] = {{"enable.idempotence", "true", 0},
                                           {"enable.gapless.guarantee", "true", 0},
                                           {NULL, NULL, 0}};
    rd_kafka_conf_t *config = NULL;
    leat_error *error = leat__config_new(kafka, tuning, fixed, &config);
    if (error) return error;
    leat__client_hooks hooks = {.delivered = on_delivered, .user = producer};
    error = leat__client_open(kafka, RD_KAFKA_PRODUCER, config, hooks, &producer->client);
    if (error) return error;
    producer->topic = leat__client_topic(producer->client, producer->name);
    return producer->topic ? NULL : leat__kafka_error(kafka, rd_kafka_last_error(), NULL);
}

static leat_error *read_options(leat_producer *producer, const leat_producer_options *theirs,
                                leat_producer_options *options)
{
    leat_error *error = LEAT__OPTIONS_READ(leat_producer_options, options, theirs);
    if (error) return error;
    if (options->partitions < 0 || options->partitions > INT32_MAX || options->timeout_ms < 0)
        return leat_error_new(LEAT_ERR_ARGUMENT,
                              "the producer's `partitions` or `timeout_ms` is out of range");
    producer->timeout_ms = options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS;
    if (producer->timeout_ms > INT64_MAX / 2) producer->timeout_ms = INT64_MAX / 2;
    return LEAT__OPTIONS_READ(leat_partitioner, &producer->partitioner,
                              options->partitioner ? options->partitioner
                                                   : leat_partitioner_murmur2());
}

leat_error *leat_producer_open(const leat_settings *settings, const char *topic,
                               const leat_producer_options *options, leat_producer **out)
{
    if (!settings || !topic || !*topic || !out)
        return leat_error_new(LEAT_ERR_ARGUMENT, "leat_producer_open needs settings and a topic");
    leat_producer *producer = calloc(1, sizeof *producer);
    if (!producer) return leat_error_no_memory();

    leat_producer_options ours;
    leat_error *error = read_options(producer, options, &ours);
    if (error) goto done;
    if (!(producer->name = strdup(topic))) {
        error = leat_error_no_memory();
        goto done;
    }
    leat__log log = {ours.log, ours.log_user,
                     leat__log_level(leat_settings_get(settings, "log.level"))};
    if ((error = leat__platform_open(settings, NULL, log, &producer->platform))) goto done;
    if ((error = prepare_topic(producer, &ours))) goto done;
    if ((error = open_client(producer))) goto done;

    /* Neither is needed again, and the caller may free the settings. */
    leat__kafka *kafka = leat__kafka_of(producer->platform);
    leat__client_close(kafka->admin);
    kafka->admin = NULL;
    kafka->settings = NULL;
    *out = producer;
    producer = NULL;
done:
    leat_producer_close(producer);
    return error;
}

void leat_producer_close(leat_producer *producer)
{
    if (!producer) return;
    if (producer->topic) rd_kafka_topic_destroy(producer->topic);
    leat__client_close(producer->client);
    if (producer->platform) producer->platform->close(producer->platform);
    leat_error_free(producer->failure);
    free(producer->name);
    free(producer);
}
