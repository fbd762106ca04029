/* Prints the last committed value of each key of a topic, as a line "KEY VALUE" in hex. It reads
 * each partition up to the offset given for it, with librdkafka alone, so that it can judge leat.
 *
 * Rows sit in an open-addressed table that is at most half full. Keys whose last value is null are
 * left out. Any failure ends the program. */
#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH = 1000,
    MAX_PARTITIONS = 1024,
    WAIT_MS = 100,
    MAX_SILENT_WAITS = 600
};

typedef struct final_row {
    unsigned char *bytes; /* The key, then the value. NULL: a free slot. */
    uint32_t key_size;
    uint32_t value_size;
    uint32_t hash;
    bool deleted;
} final_row;

typedef struct final_table {
    final_row *rows;
    size_t capacity; /* A power of two. */
    size_t count;
} final_table;

static _Noreturn void fail(const char *why)
{
    (void)fprintf(stderr, "bench-finals: %s\n", why);
    _Exit(1);
}

static void *need(void *memory)
{
    if (!memory) fail("out of memory");
    return memory;
}

/* FNV-1a */
static uint32_t hash_of(const unsigned char *key, size_t size)
{
    uint32_t hash = 2166136261U;
    for (size_t at = 0; at < size; at++)
        hash = (hash ^ key[at]) * 16777619U;
    return hash;
}

static final_row *find(const final_table *table, const void *key, size_t size, uint32_t hash)
{
    for (size_t slot = hash;; slot++) {
        final_row *row = &table->rows[slot & (table->capacity - 1)];
        if (!row->bytes) return row;
        if (row->hash == hash && row->key_size == size && !memcmp(row->bytes, key, size))
            return row;
    }
}

static void grow(final_table *old)
{
    final_table grown = {.capacity = old->capacity ? old->capacity * 2 : 1024, .count = old->count};
    grown.rows = need(calloc(grown.capacity, sizeof *grown.rows));
    for (size_t slot = 0; slot < old->capacity; slot++) {
        const final_row *row = &old->rows[slot];
        if (row->bytes) *find(&grown, row->bytes, row->key_size, row->hash) = *row;
    }
    free(old->rows);
    *old = grown;
}

static void put(final_table *table, const rd_kafka_message_t *message)
{
    if (!message->key) fail("a record has no key, so the topic is not a table");
    if (table->count * 2 >= table->capacity) grow(table);
    uint32_t hash = hash_of(message->key, message->key_len);
    final_row *row = find(table, message->key, message->key_len, hash);
    if (!row->bytes) table->count++;
    if (!row->bytes || row->value_size != message->len) {
        free(row->bytes);
        row->bytes = need(malloc(message->key_len + message->len + 1));
        memcpy(row->bytes, message->key, message->key_len);
    }
    row->key_size = (uint32_t)message->key_len;
    row->value_size = (uint32_t)message->len;
    row->hash = hash;
    row->deleted = !message->payload;
    if (message->payload) memcpy(row->bytes + row->key_size, message->payload, message->len);
}

static void print_hex(const unsigned char *bytes, size_t size, char after)
{
    for (size_t at = 0; at < size; at++) {
        (void)putchar_unlocked("0123456789abcdef"[bytes[at] >> 4]);
        (void)putchar_unlocked("0123456789abcdef"[bytes[at] & 15]);
    }
    (void)putchar_unlocked(after);
}

static void print_and_free(final_table *table)
{
    for (size_t slot = 0; slot < table->capacity; slot++) {
        final_row *row = &table->rows[slot];
        if (row->bytes && !row->deleted) {
            print_hex(row->bytes, row->key_size, ' ');
            print_hex(row->bytes + row->key_size, row->value_size, '\n');
        }
        free(row->bytes);
    }
    free(table->rows);
    if (fflush(stdout) != 0 || ferror(stdout)) fail("cannot write the rows");
}

static rd_kafka_t *open_consumer(const char *bootstrap)
{
    const char *const settings[][2] = {
        {"bootstrap.servers", bootstrap}, {"isolation.level", "read_committed"},
        {"enable.partition.eof", "true"}, {"fetch.queue.backoff.ms", "1"},
        {"fetch.wait.max.ms", "10"},      {"auto.offset.reset", "error"},
    };
    char why[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (size_t at = 0; at < sizeof settings / sizeof *settings; at++) {
        if (rd_kafka_conf_set(conf, settings[at][0], settings[at][1], why, sizeof why)) fail(why);
    }
    rd_kafka_t *consumer = rd_kafka_new(RD_KAFKA_CONSUMER, conf, why, sizeof why);
    if (!consumer) fail(why);
    return consumer;
}

/* Transaction markers take offsets but are never delivered, so a partition is also done at the end
 * of its log. */
static void read_rows(rd_kafka_queue_t *queue, const int64_t *ends, int partitions,
                      final_table *table)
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
                if (!message->err) put(table, message);
            } else if (!done[message->partition]) {
                done[message->partition] = true;
                left--;
            }
            rd_kafka_message_destroy(message);
        }
    }
}

int main(int argc, char **argv)
{
    int partitions = argc - 3;
    if (partitions < 1 || partitions > MAX_PARTITIONS) {
        fail("usage: bench-finals BOOTSTRAP TOPIC END_OFFSET..., an offset for each partition");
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
    rd_kafka_queue_t *queue = rd_kafka_queue_new(consumer);
    for (int partition = 0; partition < partitions; partition++) {
        if (rd_kafka_consume_start_queue(topic, partition, 0, queue) != 0) {
            fail(rd_kafka_err2str(rd_kafka_last_error()));
        }
    }
    final_table table = {0};
    read_rows(queue, ends, partitions, &table);
    print_and_free(&table);

    for (int partition = 0; partition < partitions; partition++)
        rd_kafka_consume_stop(topic, partition);
    rd_kafka_queue_destroy(queue);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(consumer);
    return 0;
}
