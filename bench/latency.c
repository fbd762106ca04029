/* The load and the clock of the workload `latency`, for both sides: it sends RATE records a second
 * to a job that counts by key, and reads the counts with read_committed.
 *
 * Keys take turns, so a key and its count name one record. Records fall due in ticks, and are timed
 * from then, so that a stall counts against all that it delays. An output answers every record of
 * its key that no earlier one has. It prints the percentiles, or a `mismatch` if a count is wrong.
 */
#include "readback.h"
#include <inttypes.h>
#include <string.h>
#include <time.h>

enum {
    KEYS = 100000,
    KEY_SIZE = 16,
    TICK_US = 5000,
    SECOND_US = 1000000,
    PATIENCE_S = 120
};

typedef struct load {
    rd_kafka_topic_t *input;
    rd_kafka_queue_t *outputs;
    int64_t per_tick, began_us, sent, answered;
    int64_t first_timed, total; /* The records before the first are the warm-up. */
    int64_t *latencies_us;
    int64_t counts[KEYS];
} load;

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

static int64_t due_us(const load *all, int64_t record)
{
    return all->began_us + record / all->per_tick * TICK_US;
}

static int64_t read_positive(const char *text)
{
    char *rest = NULL;
    int64_t number = strtoll(text, &rest, 10);
    if (*rest || number < 1 || number > SECOND_US) fail("expected a number from 1 to a million");
    return number;
}

static rd_kafka_t *open_producer(const char *bootstrap)
{
    const char *const settings[][2] = {
        {"bootstrap.servers", bootstrap},  {"enable.idempotence", "true"},
        {"partitioner", "murmur2_random"}, {"compression.type", "lz4"},
        {"socket.nagle.disable", "true"},  {"linger.ms", "1"},
    };
    return open_client(RD_KAFKA_PRODUCER, settings, sizeof settings / sizeof *settings);
}

static void send_tick(load *all)
{
    for (int64_t end = all->sent + all->per_tick; all->sent < end; all->sent++) {
        char key[32];
        (void)snprintf(key, sizeof key, "%0*" PRId64, KEY_SIZE, all->sent % KEYS);
        if (rd_kafka_produce(all->input, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, key, KEY_SIZE,
                             key, KEY_SIZE, NULL) != 0)
            fail(rd_kafka_err2str(rd_kafka_last_error()));
    }
}

static _Noreturn void mismatch(const char *what, int64_t key)
{
    printf("{\"mismatch\": \"key %" PRId64 " has %s\"}\n", key, what);
    _Exit(fflush(stdout) != 0);
}

static void note_output(load *all, const rd_kafka_message_t *message)
{
    if (message->key_len != KEY_SIZE || message->len != sizeof(int64_t))
        fail("an output is not a key with its count");
    char name[KEY_SIZE + 1] = {0};
    memcpy(name, message->key, KEY_SIZE);
    int64_t key = strtoll(name, NULL, 10);
    if (key < 0 || key >= KEYS || key >= all->sent) mismatch("a count but no record", key);
    uint64_t count = 0;
    for (size_t at = 0; at < message->len; at++)
        count = count << 8 | ((const unsigned char *)message->payload)[at];
    if (count <= (uint64_t)all->counts[key]) mismatch("a count that did not rise", key);
    if (count - 1 > (uint64_t)((all->sent - 1 - key) / KEYS)) mismatch("too high a count", key);
    for (int64_t at_us = now_us(); all->counts[key] < (int64_t)count; all->answered++) {
        int64_t record = all->counts[key]++ * KEYS + key;
        if (record >= all->first_timed)
            all->latencies_us[record - all->first_timed] = at_us - due_us(all, record);
    }
}

static void receive(load *all, int64_t wait_us)
{
    rd_kafka_message_t *message =
        rd_kafka_consume_queue(all->outputs, (int)((wait_us + 999) / 1000));
    if (!message) return;
    if (!message->err) {
        note_output(all, message);
    } else if (message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        fail(rd_kafka_message_errstr(message));
    }
    rd_kafka_message_destroy(message);
}

static void await_answers(load *all)
{
    for (int64_t until_us = now_us() + (int64_t)PATIENCE_S * SECOND_US;
         all->answered < all->sent;) {
        if (now_us() > until_us) fail("some records have had no output for two minutes");
        receive(all, TICK_US);
    }
}

/* The clock starts once the first tick is answered, which shows that the node is running. */
static void run(load *all)
{
    send_tick(all);
    await_answers(all);
    all->began_us = now_us();
    while (all->sent < all->total) {
        int64_t wait_us = due_us(all, all->sent) - now_us();
        if (wait_us > 0) {
            receive(all, wait_us);
        } else {
            send_tick(all);
        }
    }
    await_answers(all);
}

static int compare(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static void report(load *all)
{
    int64_t timed = all->total - all->first_timed;
    qsort(all->latencies_us, (size_t)timed, sizeof *all->latencies_us, compare);
    int64_t median_us = all->latencies_us[timed / 2], p99_us = all->latencies_us[timed * 99 / 100];
    printf("{\"p50_ms\": %.3f, \"p99_ms\": %.3f, \"max_ms\": %.3f}\n", (double)median_us / 1000,
           (double)p99_us / 1000, (double)all->latencies_us[timed - 1] / 1000);
}

int main(int argc, char **argv)
{
    static load all;
    if (argc != 8) fail("expected BOOTSTRAP INPUT OUTPUT PARTITIONS RATE WARM_UP_SECONDS SECONDS");
    const int64_t ticks_per_s = SECOND_US / TICK_US, partitions = read_positive(argv[4]);
    all.per_tick = (read_positive(argv[5]) + ticks_per_s - 1) / ticks_per_s;
    all.first_timed = read_positive(argv[6]) * ticks_per_s * all.per_tick;
    all.total = all.first_timed + read_positive(argv[7]) * ticks_per_s * all.per_tick;
    all.latencies_us = calloc((size_t)(all.total - all.first_timed), sizeof *all.latencies_us);
    if (!all.latencies_us) fail("out of memory");

    rd_kafka_t *consumer = open_consumer(argv[1]);
    rd_kafka_topic_t *output = rd_kafka_topic_new(consumer, argv[3], NULL);
    all.input = rd_kafka_topic_new(open_producer(argv[1]), argv[2], NULL);
    if (!output || !all.input) fail(rd_kafka_err2str(rd_kafka_last_error()));
    all.outputs = start_reading(consumer, output, (int)partitions);
    run(&all);
    report(&all);
    _Exit(fflush(stdout) != 0);
}
