/** Reads a topic's committed records with librdkafka alone, so that it can judge leat. Any failure
 *  ends the program. */
#ifndef LEAT_BENCH_READBACK_H
#define LEAT_BENCH_READBACK_H

#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BATCH = 1000,
    MAX_PARTITIONS = 1024,
    WAIT_MS = 100,
    MAX_SILENT_WAITS = 600
};

typedef void record_visitor(const rd_kafka_message_t *message, void *user);

static inline _Noreturn void fail(const char *why)
{
    (void)fprintf(stderr, "reading back: %s\n", why);
    _Exit(1);
}

static inline rd_kafka_t *open_client(rd_kafka_type_t type, const char *const settings[][2],
                                      size_t count)
{
    char why[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (size_t at = 0; at < count; at++) {
        if (rd_kafka_conf_set(conf, settings[at][0], settings[at][1], why, sizeof why)) fail(why);
    }
    rd_kafka_t *client = rd_kafka_new(type, conf, why, sizeof why);
    if (!client) fail(why);
    return client;
}

static inline rd_kafka_t *open_consumer(const char *bootstrap)
{
    const char *const settings[][2] = {
        {"bootstrap.servers", bootstrap}, {"isolation.level", "read_committed"},
        {"enable.partition.eof", "true"}, {"fetch.queue.backoff.ms", "1"},
        {"fetch.wait.max.ms", "10"},      {"auto.offset.reset", "error"},
        {"socket.nagle.disable", "true"},
    };
    return open_client(RD_KAFKA_CONSUMER, settings, sizeof settings / sizeof *settings);
}

static inline rd_kafka_queue_t *start_reading(rd_kafka_t *consumer, rd_kafka_topic_t *topic,
                                              int partitions)
{
    rd_kafka_queue_t *queue = rd_kafka_queue_new(consumer);
    for (int partition = 0; partition < partitions; partition++) {
        if (rd_kafka_consume_start_queue(topic, partition, 0, queue) != 0) {
            fail(rd_kafka_err2str(rd_kafka_last_error()));
        }
    }
    return queue;
}

/* Transaction markers take offsets but are never delivered, so a partition is also done at the end
 * of its log. */
static inline void read_records(rd_kafka_queue_t *queue, const int64_t *ends, int partitions,
                                record_visitor *visit, void *user)
{
    bool done[MAX_PARTITIONS] = {false};
    rd_kafka_message_t *batch[BATCH];
    for (int left = partitions, silent_waits = 0; left > 0;) {
        ssize_t count = rd_kafka_consume_batch_queue(queue, WAIT_MS, batch, BATCH);
        silent_waits = count > 0 ? 0 : silent_waits + 1;
        if (silent_waits > MAX_SILENT_WAITS) fail("Kafka sent nothing for a minute");
        for (ssize_t at = 0; at < count; at++) {
            rd_kafka_message_t *message = batch[at];
            if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
                fail(rd_kafka_message_errstr(message));
            }
            if (message->offset < ends[message->partition]) {
                if (!message->err) visit(message, user);
            } else if (!done[message->partition]) {
                done[message->partition] = true;
                left--;
            }
            rd_kafka_message_destroy(message);
        }
    }
}

/** Takes main()'s arguments, and reads each partition up to the offset that they give for it. */
static inline void read_back(int argc, char **argv, record_visitor *visit, void *user)
{
    int partitions = argc - 3;
    if (partitions < 1 || partitions > MAX_PARTITIONS) {
        fail("expected BOOTSTRAP TOPIC END_OFFSET..., an offset for each partition");
    }
    int64_t ends[MAX_PARTITIONS] = {0};
    for (int partition = 0; partition < partitions; partition++) {
        const char *text = argv[3 + partition];
        char *rest = NULL;
        ends[partition] = strtoll(text, &rest, 10);
        if (rest == text || *rest || ends[partition] < 0) fail("an end offset is not an offset");
    }

    rd_kafka_t *consumer = open_consumer(argv[1]);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(consumer, argv[2], NULL);
    if (!topic) fail(rd_kafka_err2str(rd_kafka_last_error()));
    rd_kafka_queue_t *queue = start_reading(consumer, topic, partitions);
    read_records(queue, ends, partitions, visit, user);

    for (int partition = 0; partition < partitions; partition++)
        rd_kafka_consume_stop(topic, partition);
    rd_kafka_queue_destroy(queue);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(consumer);
}

#endif
