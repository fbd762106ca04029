/* Transactions through librdkafka, and fencing.
 *
 * The wait for delivery is ours, in slices that an interrupt can cut. The calls to the coordinator
 * cannot be sliced: librdkafka lets a commit that timed out be resumed, but can then take the
 * answer to one step for that of the next. So each is made once, for a few seconds, and after a
 * lost connection only when a request that can be interrupted has shown that Kafka is there. */
#include "runtime/rdkafka_platform.h"
#include "runtime/rounds.h"
#include "runtime/transport_checks.h"
#include <stdio.h>
#include <stdlib.h>

/* A queued message costs some 200 bytes, so a round ends once it has this many. */
#define MOST_QUEUED 65536
/* Each new call of rd_kafka_init_transactions() cuts short its fixed pause of 500 ms. */
#define INIT_SLICE_MS 20
#define FENCES_AT_ONCE 16

struct leat__writer {
    leat__kafka *kafka;
    leat__client *client;
    int64_t timeout_ms;
    const char *const *names;
    rd_kafka_topic_t **topics; /* Opened on first use: some may never exist. */
    size_t topic_count;
    leat__deadline deadline; /* Of the open transaction. */
    leat__rounds rounds;

    /* Written by librdkafka's threads too. */
    atomic_int end_requests;
    atomic_bool end_failed;
    atomic_bool gapped; /* A batch failed, and the broker would refuse the next for its number. */
    _Atomic int64_t ahead_ms;
    atomic_bool knows_clock;
    pthread_mutex_t lock;
    leat__failure failure;
};

/* Returns the transaction's first failure. */
static leat__outcome note_failure(leat__writer *writer, rd_kafka_resp_err_t code,
                                  const char *detail, int32_t topic, int32_t partition)
{
    pthread_mutex_lock(&writer->lock);
    leat__outcome outcome =
        leat__failure_note(&writer->failure, writer->kafka, code, detail,
                           topic < 0 ? NULL : writer->names[topic], topic, partition);
    pthread_mutex_unlock(&writer->lock);
    return outcome;
}

/* Takes `error`. */
static leat__outcome note_error(leat__writer *writer, rd_kafka_error_t *error)
{
    if (!error) return LEAT__DONE;
    leat__outcome outcome =
        note_failure(writer, rd_kafka_error_code(error), rd_kafka_error_string(error), -1, -1);
    rd_kafka_error_destroy(error);
    return outcome;
}

static void note_undelivered(leat__writer *writer, const rd_kafka_message_t *message)
{
    /* librdkafka purges its queues after some other failure, which the next call returns. */
    if (message->err == RD_KAFKA_RESP_ERR__PURGE_QUEUE ||
        message->err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT)
        return;
    writer->gapped = true;
    if (writer->failure.outcome != LEAT__DONE) return;
    const char *name = rd_kafka_topic_name(message->rkt);
    int32_t topic = (int32_t)writer->topic_count - 1;
    while (topic >= 0 && !(writer->names[topic] && strcmp(writer->names[topic], name) == 0))
        topic--;
    char detail[LEAT__REASON_BYTES];
    (void)snprintf(detail, sizeof detail, "a record of %zu bytes: %s",
                   message->key_len + message->len, rd_kafka_err2str(message->err));
    note_failure(writer, message->err, detail, topic, message->partition);
}

/* Returns the offset. */
static int64_t note_appended(leat__writer *writer, const rd_kafka_message_t *message)
{
    rd_kafka_timestamp_type_t type;
    int64_t time_ms = rd_kafka_message_timestamp(message, &type);
    if (type == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME) {
        writer->ahead_ms = time_ms - leat__system_now_ms();
        writer->knows_clock = true;
    }
    return message->offset;
}

static void on_delivered(void *user, const rd_kafka_message_t *message)
{
    int64_t *offset = message->_private;
    if (message->err)
        note_undelivered(user, message);
    else if (offset && message->offset >= 0)
        *offset = note_appended(user, message);
    else if (offset) /* A broker may answer a repeated batch so. */
        note_failure(user, RD_KAFKA_RESP_ERR__RETRY, "Kafka gave no offset for a record", -1, -1);
}

/* Both are watched, since a request can be sent again with no error shown for the first. */
static void on_sent(void *user, int api)
{
    leat__writer *writer = user;
    if (api == LEAT__API_END_TRANSACTION) writer->end_requests++;
}

static void on_answered(void *user, int api, rd_kafka_resp_err_t code)
{
    leat__writer *writer = user;
    if (api == LEAT__API_END_TRANSACTION && code) writer->end_failed = true;
}

/* Waits until every queued record is delivered. */
static leat__outcome drain(leat__writer *writer)
{
    rd_kafka_t *handle = writer->client->handle;
    while (writer->failure.outcome == LEAT__DONE && rd_kafka_outq_len(handle) > 0) {
        int wait_ms = leat__deadline_left_ms(&writer->deadline, LEAT__WAIT_SLICE_MS);
        if (!wait_ms)
            return note_failure(writer, RD_KAFKA_RESP_ERR__TIMED_OUT,
                                "Kafka did not take the records in time", -1, -1);
        if (!rd_kafka_flush(handle, wait_ms)) break;
    }
    return writer->failure.outcome;
}

static void send_probe(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                       rd_kafka_queue_t *queue)
{
    (void)user;
    rd_kafka_DescribeCluster(handle, options, queue);
}

static bool reachable(leat__writer *writer)
{
    if (!atomic_exchange(&writer->client->disconnected, false)) return true;
    leat__request probe = {.operation = RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER, .send = send_probe};
    leat_error *error = leat__request_run(writer->client, &probe);
    bool silent = leat_error_get_code(error) == LEAT_ERR_UNAVAILABLE;
    leat_error_free(error);
    if (!silent) return true;
    writer->client->disconnected = true;
    note_failure(writer, RD_KAFKA_RESP_ERR__TRANSPORT, NULL, -1, -1);
    return false;
}

/* For one request to the coordinator. */
static int request_time_ms(leat__writer *writer)
{
    leat__deadline deadline = leat__deadline_in(writer->kafka, writer->timeout_ms);
    return leat__deadline_left_ms(&deadline, LEAT__REQUEST_TIMEOUT_MS);
}

static leat__outcome writer_begin(leat__writer *writer)
{
    /* Its metadata is read again on the next use, in case the topic has been mended. */
    if (writer->failure.outcome == LEAT__REFUSED && writer->failure.topic >= 0 &&
        writer->topics[writer->failure.topic]) {
        rd_kafka_topic_destroy(writer->topics[writer->failure.topic]);
        writer->topics[writer->failure.topic] = NULL;
    }
    leat_buf aborted = leat__rounds_next(&writer->rounds);
    leat_buf_free(&aborted);
    writer->failure.outcome = LEAT__DONE;
    writer->deadline = leat__deadline_in(writer->kafka, writer->timeout_ms);
    return note_error(writer, rd_kafka_begin_transaction(writer->client->handle));
}

/* The transaction or the producer has already failed, and produce calls do not say how. */
static leat__outcome explain_refusal_to_queue(leat__writer *writer)
{
    /* Reports of the records at fault may still be on their way. */
    if (drain(writer)) return writer->failure.outcome;
    /* Out of place here, so it does nothing but return the stored error. */
    leat__outcome outcome = note_error(writer, rd_kafka_begin_transaction(writer->client->handle));
    return outcome ? outcome : note_failure(writer, RD_KAFKA_RESP_ERR__STATE, NULL, -1, -1);
}

/* librdkafka would keep the records of a missing topic until they time out. */
static rd_kafka_resp_err_t open_topic(leat__writer *writer, int32_t index)
{
    rd_kafka_topic_t *topic =
        rd_kafka_topic_new(writer->client->handle, writer->names[index], NULL);
    if (!topic) return RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    int64_t until_ms = leat__system_now_ms() + LEAT__PROPAGATION_MS;
    while (!leat__client_refresh(writer->client, topic)) {
        if (leat__system_now_ms() >= until_ms) {
            rd_kafka_topic_destroy(topic);
            return RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
        }
        leat__system_sleep(LEAT__WAIT_SLICE_MS);
    }
    writer->topics[index] = topic;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static leat__outcome send_one(leat__writer *writer, const leat__output *output, int64_t *offset)
{
    rd_kafka_topic_t *const *topic = &writer->topics[output->topic];
    rd_kafka_resp_err_t code =
        *topic ? RD_KAFKA_RESP_ERR_NO_ERROR : open_topic(writer, output->topic);
    /* Only the user's settings give the queue a limit. */
    for (int tries = 0; *topic && tries < 2; tries++) {
        code = leat__client_produce(writer->client, *topic, output->partition, &output->record, 0,
                                    offset);
        if (!code) return LEAT__DONE;
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) break;
        if (drain(writer)) return writer->failure.outcome;
    }
    if (code == RD_KAFKA_RESP_ERR__STATE || code == RD_KAFKA_RESP_ERR__FATAL)
        return explain_refusal_to_queue(writer);
    return note_failure(writer, code, NULL, output->topic, output->partition);
}

static leat__outcome offer(leat__writer *writer, leat__deferred record)
{
    if (record.output->partition < 0 || leat__rounds_admit(&writer->rounds, record))
        return send_one(writer, record.output, record.offset);
    if (!writer->rounds.deferred.failed) return LEAT__DONE;
    return note_failure(writer, RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE, "out of memory", -1, -1);
}

/* Delivers every record so far, the deferred ones too. */
static leat__outcome finish_rounds(leat__writer *writer)
{
    while (writer->rounds.admitted > 0 && !drain(writer)) {
        leat_buf waiting = leat__rounds_next(&writer->rounds);
        const leat__deferred *records = (const void *)waiting.data;
        for (size_t i = 0; i < waiting.size / sizeof *records && !writer->failure.outcome; i++)
            offer(writer, records[i]);
        leat_buf_free(&waiting);
    }
    return writer->failure.outcome;
}

static leat__outcome writer_send(leat__writer *writer, const leat__output *outputs, size_t count,
                                 int64_t *last_offset)
{
    for (size_t i = 0; i < count; i++) {
        leat__outcome outcome =
            offer(writer, (leat__deferred){&outputs[i], i + 1 == count ? last_offset : NULL});
        if (!outcome && writer->rounds.admitted >= MOST_QUEUED) outcome = finish_rounds(writer);
        if (outcome) return outcome;
    }
    return writer->failure.outcome;
}

static rd_kafka_topic_partition_list_t *to_offsets(const leat__place *places, size_t count)
{
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new((int)count);
    for (const leat__place *place = places; place < places + count; place++) {
        rd_kafka_topic_partition_t *entry =
            rd_kafka_topic_partition_list_add(offsets, place->topic, place->partition);
        entry->offset = place->offset;
        entry->metadata_size = strnlen(place->metadata, sizeof place->metadata);
        entry->metadata = rd_kafka_mem_malloc(NULL, entry->metadata_size + 1);
        memcpy(entry->metadata, place->metadata, entry->metadata_size);
    }
    return offsets;
}

static leat__outcome writer_send_offsets(leat__writer *writer, const leat__identity *identity,
                                         const leat__place *places, size_t count)
{
    const char *fault = leat__offsets_fault(places, count);
    if (fault) return note_failure(writer, RD_KAFKA_RESP_ERR__INVALID_ARG, fault, -1, -1);
    if (writer->failure.outcome || !reachable(writer)) return writer->failure.outcome;

    rd_kafka_topic_partition_list_t *offsets = to_offsets(places, count);
    rd_kafka_consumer_group_metadata_t *member = rd_kafka_consumer_group_metadata_new_with_genid(
        writer->kafka->group, identity->generation, identity->member_id, NULL);
    writer->client->nudge.sending_since_ms = leat__system_now_ms();
    rd_kafka_error_t *error = rd_kafka_send_offsets_to_transaction(writer->client->handle, offsets,
                                                                   member, request_time_ms(writer));
    writer->client->nudge.sending_since_ms = 0;
    rd_kafka_consumer_group_metadata_destroy(member);
    rd_kafka_topic_partition_list_destroy(offsets);
    return note_error(writer, error);
}

static leat__outcome end_transaction(leat__writer *writer,
                                     rd_kafka_error_t *(*end)(rd_kafka_t *, int))
{
    if (!reachable(writer)) return LEAT__FAILED;
    writer->end_requests = 0;
    rd_kafka_error_t *error = end(writer->client->handle, request_time_ms(writer));
    if (!error) {
        if (writer->end_requests > 1) writer->end_failed = true;
        return writer->end_failed || writer->gapped ? LEAT__DONE_AFTER_RETRY : LEAT__DONE;
    }
    leat__outcome outcome = leat__kafka_outcome(rd_kafka_error_code(error));
    note_error(writer, error);
    /* Where a first request may have arrived, the refusal of a second proves nothing. */
    return writer->end_failed || writer->end_requests > 1 ? LEAT__FAILED : outcome;
}

static leat__outcome writer_commit(leat__writer *writer)
{
    if (finish_rounds(writer)) return writer->failure.outcome;
    return end_transaction(writer, rd_kafka_commit_transaction);
}

static leat__outcome writer_abort(leat__writer *writer)
{
    return end_transaction(writer, rd_kafka_abort_transaction);
}

static bool writer_clock(leat__writer *writer, int64_t *ahead_ms)
{
    if (!writer->knows_clock) return false;
    *ahead_ms = writer->ahead_ms;
    return true;
}

static const char *writer_failure(leat__writer *writer, int32_t *topic, int32_t *partition)
{
    return leat__failure_tell(&writer->failure, topic, partition);
}

static void writer_close(leat__writer *writer)
{
    if (!writer) return;
    for (size_t i = 0; writer->topics && i < writer->topic_count; i++)
        if (writer->topics[i]) rd_kafka_topic_destroy(writer->topics[i]);
    leat__client_close(writer->client);
    pthread_mutex_destroy(&writer->lock);
    leat__rounds_free(&writer->rounds);
    free(writer->topics);
    free(writer);
}

static leat_error *open_client(leat__kafka *kafka, const leat__writer_options *options,
                               leat__client_hooks hooks, leat__client **out)
{
    int64_t timeout_ms = leat_settings_get_int(kafka->settings, "transaction.timeout.ms");
    const leat__property tuning[] = {
        {"compression.type", "lz4", 0},
        /* Only full batches leave before the flush. */
        {"linger.ms", NULL, 50},
        {"batch.size", NULL, (int64_t)leat__batch_limit(options)},
        {"batch.num.messages", NULL, MOST_QUEUED},
        {"message.max.bytes", NULL, LEAT__MESSAGE_MAX_BYTES},
        {"queue.buffering.max.messages", NULL, 0},
        {"queue.buffering.max.kbytes", NULL, INT32_MAX},
        {"socket.timeout.ms", NULL,
         timeout_ms < LEAT__REQUEST_TIMEOUT_MS ? timeout_ms : LEAT__REQUEST_TIMEOUT_MS},
        {NULL, NULL, 0}};
    const leat__property fixed[] = {{"transactional.id", options->transactional_id, 0},
                                    {"transaction.timeout.ms", NULL, timeout_ms},
                                    {NULL, NULL, 0}};
    rd_kafka_conf_t *config = NULL;
    leat_error *error = leat__config_new(kafka, tuning, fixed, &config);
    return error ? error : leat__client_open(kafka, RD_KAFKA_PRODUCER, config, hooks, out);
}

/* Gives each client its producer id, side by side. */
static leat_error *initialise(leat__kafka *kafka, leat__client *const *clients, size_t count)
{
    leat__deadline deadline =
        leat__deadline_in(kafka, leat_settings_get_int(kafka->settings, "transaction.timeout.ms"));
    bool ready[FENCES_AT_ONCE] = {false};
    int slice_ms = count == 1 ? INIT_SLICE_MS / 4 : 1;
    for (size_t i = 0, left = count; left; i = (i + 1) % count) {
        if (ready[i]) continue;
        rd_kafka_error_t *failure = rd_kafka_init_transactions(clients[i]->handle, slice_ms);
        if (!failure) {
            ready[i] = true;
            left--;
            continue;
        }
        leat_error *error = NULL;
        rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
        if (!rd_kafka_error_is_retriable(failure) && leat__kafka_outcome(code) != LEAT__FENCED)
            error = leat__kafka_error(kafka, code, rd_kafka_error_string(failure));
        else if (!rd_kafka_error_is_retriable(failure)) /* Another took the id meanwhile. */
            error = leat_error_new(LEAT_ERR_UNAVAILABLE, "%s", rd_kafka_error_string(failure));
        else if (!leat__deadline_left_ms(&deadline, 1))
            error = leat__kafka_error(kafka, RD_KAFKA_RESP_ERR__TIMED_OUT, rd_kafka_err2str(code));
        rd_kafka_error_destroy(failure);
        if (error) return error;
        if (slice_ms < INIT_SLICE_MS) slice_ms++;
    }
    return NULL;
}

static leat_error *writer_open(leat__platform *platform, const leat__writer_options *options,
                               leat__writer **out)
{
    leat__writer *writer = calloc(1, sizeof *writer);
    if (!writer) return leat_error_no_memory();
    pthread_mutex_init(&writer->lock, NULL);
    writer->kafka = leat__kafka_of(platform);
    writer->timeout_ms = leat_settings_get_int(writer->kafka->settings, "transaction.timeout.ms");
    writer->names = options->topics;
    writer->topic_count = options->topic_count;
    writer->topics = calloc(options->topic_count + 1, sizeof(void *));

    leat__client_hooks hooks = {on_delivered, on_sent, on_answered, NULL, writer};
    bool allocated = writer->topics && leat__rounds_init(&writer->rounds, options->topic_count,
                                                         leat__batch_limit(options));
    leat_error *error = allocated ? open_client(writer->kafka, options, hooks, &writer->client)
                                  : leat_error_no_memory();
    if (!error) error = initialise(writer->kafka, &writer->client, 1);
    if (error) {
        writer_close(writer);
        return leat_error_wrap(error, "starting the producer '%s'", options->transactional_id);
    }
    writer->client->disconnected = false; /* The bootstrap connection ends as a matter of course. */
    *out = writer;
    return NULL;
}

static leat_error *fence(leat__platform *platform, const char *const *ids, size_t count)
{
    leat__kafka *kafka = leat__kafka_of(platform);
    leat_error *error = NULL;
    for (size_t first = 0; first < count && !error; first += FENCES_AT_ONCE) {
        leat__client *clients[FENCES_AT_ONCE] = {NULL};
        size_t opened = 0;
        for (; opened < FENCES_AT_ONCE && first + opened < count && !error; opened++) {
            leat__writer_options options = {.transactional_id = ids[first + opened]};
            error = open_client(kafka, &options, (leat__client_hooks){0}, &clients[opened]);
        }
        if (!error) error = initialise(kafka, clients, opened);
        for (size_t i = 0; i < opened; i++)
            leat__client_close(clients[i]);
    }
    return leat_error_wrap(error, "fencing earlier producers");
}

void leat__writer_install(leat__platform *platform)
{
    platform->fence = fence;
    platform->writer_open = writer_open;
    platform->writer_begin = writer_begin;
    platform->writer_send = writer_send;
    platform->writer_flush = finish_rounds;
    platform->writer_send_offsets = writer_send_offsets;
    platform->writer_commit = writer_commit;
    platform->writer_abort = writer_abort;
    platform->writer_clock = writer_clock;
    platform->writer_failure = writer_failure;
    platform->writer_close = writer_close;
}
