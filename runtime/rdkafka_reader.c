/* Reading partitions that are assigned by hand.
 *
 *     broker thread -> a queue per partition -> (forwarded, unless held) -> one queue -> polls
 *
 * It uses librdkafka's simple consumer, which needs no group or coordinator. Stopping a partition
 * there outdates at once whatever was fetched for it, and since one thread stops and polls, the
 * races between rd_kafka_consume_batch_queue() and seeking cannot arise.
 *
 * Invariant: `next` is the first offset of a partition that no poll has covered. So fetching can be
 * stopped at any time and started again there. That bounds the memory of held partitions, and
 * keeps librdkafka from stepping over a damaged batch.
 *
 * Memory: librdkafka stops fetching while a queue is over its limit, which is a quarter of the
 * budget. Another quarter is for held partitions, and half for the fetch that is under way. */
#include "base/clamp.h"
#include "runtime/rdkafka_batch.h"
#include "runtime/transport_checks.h"
#include <stdio.h>
#include <stdlib.h>

/* What librdkafka allocates for a message, beside its bytes. */
#define MESSAGE_OVERHEAD_BYTES 320
/* Memory for each byte fetched: small compressed records take about 20 bytes on the wire. */
#define EXPANSION 16
#define RETRY_MS 1000

typedef enum slot_state {
    SLOT_FREE,
    SLOT_FETCHING,
    SLOT_RESTING, /* Stopped, and to be started again when it is not held and `resume_ms` has come.
                   */
    SLOT_GONE
} slot_state;

typedef struct slot {
    struct slot *following;
    slot_state state;
    int32_t tag;
    int32_t partition;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    int64_t next;       /* Or RD_KAFKA_OFFSET_BEGINNING. */
    int64_t stale_high; /* The watermark that an earlier assignment left in librdkafka. */
    int64_t resume_ms;
    size_t message_bytes; /* Of the latest message. */
    bool held;
    bool heard; /* A message or an end has come since fetching started. */
    bool at_end;
    bool missing; /* librdkafka knows no such partition, and no poll has said so yet. */
} slot;

#define BUCKETS 64

struct leat__reader {
    leat__kafka *kafka;
    leat__client *client;
    leat__bell *bell;
    rd_kafka_queue_t *queue;
    size_t held_limit_bytes;
    slot *buckets[BUCKETS]; /* By partition. */
    size_t held_count;
    bool unsettled; /* Some slot may be resting or missing. */
    leat__batch_pool pool;
    rd_kafka_message_t *sources[LEAT__BATCH_MESSAGES];
};

static slot **bucket_of(leat__reader *reader, int32_t partition)
{
    return &reader->buckets[(uint32_t)partition % BUCKETS];
}

static slot *find_tagged(leat__reader *reader, int32_t tag, int32_t partition)
{
    slot *found = *bucket_of(reader, partition);
    while (found && (found->tag != tag || found->partition != partition))
        found = found->following;
    return found;
}

static slot *find_source(leat__reader *reader, const rd_kafka_topic_t *topic, int32_t partition)
{
    slot *found = *bucket_of(reader, partition);
    while (found && (found->topic != topic || found->partition != partition))
        found = found->following;
    return found;
}

/* The slot after `previous`, or the first for NULL. */
static slot *each_slot(leat__reader *reader, const slot *previous)
{
    if (previous && previous->following) return previous->following;
    slot **bucket = previous ? bucket_of(reader, previous->partition) + 1 : reader->buckets;
    for (; bucket < reader->buckets + BUCKETS; bucket++)
        if (*bucket) return *bucket;
    return NULL;
}

static int64_t high_watermark(const leat__reader *reader, const slot *at)
{
    int64_t low = -1;
    int64_t high = -1;
    rd_kafka_get_watermark_offsets(reader->client->handle, rd_kafka_topic_name(at->topic),
                                   at->partition, &low, &high);
    return high < 0 ? -1 : high;
}

static rd_kafka_resp_err_t start(leat__reader *reader, slot *at)
{
    if (rd_kafka_consume_start_queue(at->topic, at->partition, at->next, reader->queue) != 0)
        return rd_kafka_last_error();
    at->queue = rd_kafka_queue_get_partition(reader->client->handle, rd_kafka_topic_name(at->topic),
                                             at->partition);
    rd_kafka_queue_forward(at->queue, reader->queue);
    at->state = SLOT_FETCHING;
    at->heard = false;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static void stop(leat__reader *reader, slot *at, slot_state state)
{
    if (at->state == SLOT_FETCHING) {
        rd_kafka_consume_stop(at->topic, at->partition);
        /* What a held partition has gathered is outdated now, and the next poll frees it. */
        rd_kafka_queue_forward(at->queue, reader->queue);
        rd_kafka_queue_destroy(at->queue);
        at->queue = NULL;
    }
    at->state = state;
    if (state == SLOT_RESTING) reader->unsettled = true;
}

static void fail(leat__reader *reader, slot *at, leat__polled *polled, const char *reason)
{
    leat__fetch *fetch = leat__batch_add(polled, LEAT__FETCH_ERROR, at->tag, at->partition);
    fetch->offset = at->next;
    fetch->reason = leat__arena_string(&polled->arena, reason);
    if (!fetch->reason) fetch->reason = "out of memory";
    at->resume_ms = leat__system_now_ms() + RETRY_MS;
    stop(reader, at, SLOT_RESTING);
}

static void take_event(leat__reader *reader, slot *at, leat__polled *polled,
                       const rd_kafka_message_t *event)
{
    if (event->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        leat__batch_add(polled, LEAT__FETCH_END, at->tag, at->partition)->offset = event->offset;
        at->next = event->offset;
        at->heard = at->at_end = true;
    } else if (event->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
               event->err == RD_KAFKA_RESP_ERR__LOG_TRUNCATION) {
        /* This error alone outlives its assignment. It also comes when the start of the log moves
         * just after it was looked up. Either way, trying again tells. */
        bool ours = at->heard || (at->next >= 0 && event->offset == at->next);
        if (ours)
            leat__batch_add(polled, LEAT__FETCH_GONE, at->tag, at->partition)->offset = at->next;
        else
            at->resume_ms = leat__system_now_ms() + (event->offset < 0 ? RETRY_MS : 0);
        stop(reader, at, ours ? SLOT_GONE : SLOT_RESTING);
    } else if (!leat__kafka_passing(event->err)) {
        fail(reader, at, polled, rd_kafka_message_errstr(event));
    }
}

static void take_run(leat__reader *reader, slot *at, leat__polled *polled,
                     rd_kafka_message_t *const *run, size_t count)
{
    if (!leat__batch_add_run(polled, at->tag, run, count)) {
        fail(reader, at, polled, "a record's headers are damaged, or memory ran out");
        return;
    }
    const rd_kafka_message_t *last = run[count - 1];
    at->next = last->offset + 1;
    at->message_bytes = last->key_len + last->len;
    at->heard = true;
    at->at_end = false;
}

static void sort_into_runs(leat__reader *reader, leat__polled *polled)
{
    rd_kafka_message_t *const *end = polled->sources + polled->source_count;
    for (rd_kafka_message_t *const *run = polled->sources; run < end;) {
        const rd_kafka_message_t *first = *run;
        size_t count = 1;
        while (!first->err && run + count < end && !run[count]->err &&
               run[count]->partition == first->partition && run[count]->rkt == first->rkt)
            count++;
        slot *at = find_source(reader, first->rkt, first->partition);
        if (at && at->state == SLOT_FETCHING) {
            if (first->err)
                take_event(reader, at, polled, first);
            else
                take_run(reader, at, polled, run, count);
        }
        run += count;
    }
}

/* A missing topic or partition is reported as an error of the client, named only in the text. */
static void on_error(void *user, rd_kafka_resp_err_t code, const char *reason)
{
    leat__reader *reader = user;
    if (leat__kafka_passing(code)) return;
    for (slot *at = each_slot(reader, NULL); at; at = each_slot(reader, at)) {
        char prefix[LEAT__REASON_BYTES];
        (void)snprintf(prefix, sizeof prefix, "%s [%d]", rd_kafka_topic_name(at->topic),
                       at->partition);
        if (strncmp(reason, prefix, strlen(prefix)) == 0) at->missing = reader->unsettled = true;
    }
}

/* Starts resting partitions whose time has come. Returns one that is missing, or NULL. */
static slot *settle(leat__reader *reader)
{
    int64_t now_ms = leat__system_now_ms();
    for (slot *at = each_slot(reader, NULL); at; at = each_slot(reader, at))
        if (at->missing && at->state == SLOT_FETCHING) return at;
    reader->unsettled = false;
    for (slot *at = each_slot(reader, NULL); at; at = each_slot(reader, at)) {
        at->missing = false;
        if (at->state != SLOT_RESTING || at->held) continue;
        if (now_ms < at->resume_ms || start(reader, at)) reader->unsettled = true;
    }
    return NULL;
}

/* Each held partition would fill a queue of its own. Those beyond the budget are fetched again. */
static void limit_held(leat__reader *reader)
{
    size_t total_bytes = 0;
    for (slot *at = each_slot(reader, NULL); at; at = each_slot(reader, at)) {
        if (!at->held || at->state != SLOT_FETCHING) continue;
        size_t bytes =
            rd_kafka_queue_length(at->queue) * (MESSAGE_OVERHEAD_BYTES + at->message_bytes);
        if (bytes) at->at_end = false;
        if (total_bytes > 0 && total_bytes + bytes > reader->held_limit_bytes)
            stop(reader, at, SLOT_RESTING);
        else
            total_bytes += bytes;
    }
}

static leat_error *report_missing(leat__reader *reader, slot *at, leat__batch **out)
{
    leat__polled *polled = leat__batch_take(&reader->pool, NULL, 0);
    if (!polled) return leat_error_no_memory();
    fail(reader, at, polled, "the topic or partition does not exist, or may not be read");
    *out = &polled->batch;
    return NULL;
}

/* The messages that were taken from the queue are lost, so every partition goes back to `next`. */
static leat_error *run_out_of_memory(leat__reader *reader)
{
    for (slot *at = each_slot(reader, NULL); at; at = each_slot(reader, at))
        if (at->state == SLOT_FETCHING) stop(reader, at, SLOT_RESTING);
    return leat_error_no_memory();
}

static leat_error *reader_poll(leat__reader *reader, leat__batch **out)
{
    *out = NULL;
    if (reader->held_count) limit_held(reader);
    for (;;) {
        slot *missing = reader->unsettled ? settle(reader) : NULL;
        if (missing) return report_missing(reader, missing, out);
        ssize_t count =
            rd_kafka_consume_batch_queue(reader->queue, 0, reader->sources, LEAT__BATCH_MESSAGES);
        if (count <= 0) {
            missing = reader->unsettled ? settle(reader) : NULL;
            return missing ? report_missing(reader, missing, out) : NULL;
        }
        leat__polled *polled = leat__batch_take(&reader->pool, reader->sources, (size_t)count);
        if (!polled) return run_out_of_memory(reader);
        sort_into_runs(reader, polled);
        if (polled->batch.fetch_count) {
            *out = &polled->batch;
            return NULL;
        }
        leat__batch_return(&reader->pool, polled);
    }
}

static void reader_release(leat__reader *reader, leat__batch *batch)
{
    if (batch) leat__batch_return(&reader->pool, (leat__polled *)batch);
}

static void reader_hold(leat__reader *reader, int32_t tag, int32_t partition, bool hold)
{
    slot *at = find_tagged(reader, tag, partition);
    if (!at || at->held == hold) return;
    at->held = hold;
    reader->held_count = hold ? reader->held_count + 1 : reader->held_count - 1;
    if (at->state == SLOT_FETCHING) rd_kafka_queue_forward(at->queue, hold ? NULL : reader->queue);
    if (at->state == SLOT_RESTING && !hold) {
        reader->unsettled = true;
        settle(reader);
    }
}

/* librdkafka shows the high watermark of a fetch but not its last stable offset. At an end the
 * latter is known; elsewhere the former stands in, and an end will come to correct it. */
static int64_t reader_end(leat__reader *reader, int32_t tag, int32_t partition)
{
    const slot *at = find_tagged(reader, tag, partition);
    if (!at) return -1;
    if (at->at_end) return at->next;
    int64_t high = high_watermark(reader, at);
    if (at->heard) return high > at->next ? high : at->next;
    return at->message_bytes || high != at->stale_high ? high : -1;
}

static void reader_unassign(leat__reader *reader, int32_t tag, int32_t partition)
{
    slot *at = find_tagged(reader, tag, partition);
    if (!at) return;
    stop(reader, at, SLOT_FREE);
    if (at->held) reader->held_count--;
    slot **link = bucket_of(reader, partition);
    while (*link != at)
        link = &(*link)->following;
    *link = at->following;
    rd_kafka_topic_destroy(at->topic);
    free(at);
}

/* Only a topic's first partition waits for metadata. */
static rd_kafka_topic_t *open_topic(leat__reader *reader, const char *name)
{
    for (const slot *at = each_slot(reader, NULL); at; at = each_slot(reader, at))
        if (strcmp(rd_kafka_topic_name(at->topic), name) == 0)
            return rd_kafka_topic_new(reader->client->handle, name, NULL);
    return leat__client_topic(reader->client, name);
}

static leat_error *reader_assign(leat__reader *reader, int32_t tag, const leat__place *place)
{
    reader_unassign(reader, tag, place->partition);
    slot *at = calloc(1, sizeof *at);
    if (!at) return leat_error_no_memory();
    at->tag = tag;
    at->partition = place->partition;
    at->next = place->offset == LEAT__LOG_START ? RD_KAFKA_OFFSET_BEGINNING : place->offset;
    at->topic = open_topic(reader, place->topic);

    leat__kafka *kafka = reader->kafka;
    leat_error *error =
        at->topic
            ? leat__assignment_check(kafka, place, find_source(reader, at->topic, at->partition))
            : leat__assignment_error(kafka, place, RD_KAFKA_RESP_ERR__INVALID_ARG);
    if (!error) {
        at->stale_high = high_watermark(reader, at);
        error = leat__assignment_error(kafka, place, start(reader, at));
    }
    if (error) {
        if (at->topic) rd_kafka_topic_destroy(at->topic);
        free(at);
        return error;
    }
    at->following = *bucket_of(reader, at->partition);
    *bucket_of(reader, at->partition) = at;
    return NULL;
}

static void reader_close(leat__reader *reader)
{
    if (!reader) return;
    for (const slot *at; (at = each_slot(reader, NULL));)
        reader_unassign(reader, at->tag, at->partition);
    leat__batch_pool_release(&reader->pool);
    if (reader->queue) {
        rd_kafka_queue_cb_event_enable(reader->queue, NULL, NULL);
        rd_kafka_queue_destroy(reader->queue);
    }
    leat__client_close(reader->client);
    free(reader);
}

static leat_error *configure(const leat__kafka *kafka, size_t prefetch_bytes, rd_kafka_conf_t **out)
{
    const char *rack = leat_settings_get(kafka->settings, "rack");
    size_t queue_bytes = prefetch_bytes / 4;
    int64_t fetch_bytes = (int64_t)leat__clamp(prefetch_bytes / 2 / EXPANSION, 32 << 10, 32 << 20);
    const leat__property tuning[] = {
        {"queued.min.messages", NULL,
         (int64_t)leat__clamp(queue_bytes / MESSAGE_OVERHEAD_BYTES, 100, 1000000)},
        {"queued.max.messages.kbytes", NULL, (int64_t)leat__clamp(queue_bytes >> 10, 32, 1 << 20)},
        /* A batch that is larger still comes, alone. */
        {"fetch.max.bytes", NULL, fetch_bytes},
        {"max.partition.fetch.bytes", NULL, fetch_bytes / 2},
        /* A partition that is assigned or let go waits for the fetch of the idle ones. */
        {"fetch.wait.max.ms", NULL, 40},
        {"fetch.queue.backoff.ms", NULL, 1},
        {"fetch.error.backoff.ms", NULL, 100},
        {"socket.timeout.ms", NULL, 10000},
        {"check.crcs", "true", 0},
        {"client.rack", rack ? rack : "", 0},
        {NULL, NULL, 0}};
    static const leat__property fixed[] = {
        {"isolation.level", "read_committed", 0}, {"auto.offset.reset", "error", 0},
        {"enable.partition.eof", "true", 0},      {"enable.auto.commit", "false", 0},
        {"enable.auto.offset.store", "false", 0}, {NULL, NULL, 0}};
    leat_error *error = leat__config_new(kafka, tuning, fixed, out);
    if (error) return error;
    /* It limits nothing that a consumer reads, but may not exceed the size of a fetch. */
    char fetch_size[24];
    size_t size = sizeof fetch_size;
    if (rd_kafka_conf_get(*out, "fetch.max.bytes", fetch_size, &size) == RD_KAFKA_CONF_OK)
        rd_kafka_conf_set(*out, "message.max.bytes", fetch_size, NULL, 0);
    return NULL;
}

static void ring(rd_kafka_t *handle, void *user)
{
    (void)handle;
    const leat__reader *reader = user;
    reader->kafka->platform.bell_ring(&reader->kafka->platform, reader->bell);
}

static leat_error *reader_open(leat__platform *platform, size_t prefetch_bytes, leat__bell *bell,
                               leat__reader **out)
{
    leat__reader *reader = calloc(1, sizeof *reader);
    if (!reader) return leat_error_no_memory();
    reader->kafka = leat__kafka_of(platform);
    reader->bell = bell;
    reader->held_limit_bytes = prefetch_bytes / 4;

    rd_kafka_conf_t *config = NULL;
    leat__client_hooks hooks = {.error = on_error, .user = reader};
    leat_error *error = configure(reader->kafka, prefetch_bytes, &config);
    if (!error)
        error = leat__client_open(reader->kafka, RD_KAFKA_CONSUMER, config, hooks, &reader->client);
    if (error) {
        reader_close(reader);
        return error;
    }
    reader->queue = rd_kafka_queue_new(reader->client->handle);
    rd_kafka_queue_cb_event_enable(reader->queue, ring, reader);
    rd_kafka_queue_t *events = rd_kafka_queue_get_main(reader->client->handle);
    rd_kafka_queue_forward(events, reader->queue);
    rd_kafka_queue_destroy(events);
    *out = reader;
    return NULL;
}

void leat__reader_install(leat__platform *platform)
{
    platform->reader_open = reader_open;
    platform->reader_assign = reader_assign;
    platform->reader_unassign = reader_unassign;
    platform->reader_hold = reader_hold;
    platform->reader_end = reader_end;
    platform->reader_poll = reader_poll;
    platform->reader_release = reader_release;
    platform->reader_close = reader_close;
}
