/* What librdkafka can do with leat's tuning and nothing on top: no topology, state or plan.
 *
 *     bench-ceiling consume BOOTSTRAP INPUT
 *     bench-ceiling produce BOOTSTRAP INPUT OUTPUT
 *
 * `produce` copies each record to the same partition of OUTPUT, and commits to the group $GROUP
 * every 100 ms. As in a lane, one thread fills an epoch while another sends the one before. The
 * figures cover the input from a quarter of the way to its end. LEAT_KAFKA_* variables apply. */
#include "base/arena.h"
#include "runtime/platform.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define COMMIT_INTERVAL_MS 100
#define EPOCH_RECORDS ((size_t)1 << 18)
#define PREFETCH_BYTES ((size_t)16 << 20)
#define BATCH_BYTES ((size_t)256 << 10)
#define SILENCE_MS 60000

typedef struct mark {
    int64_t records;
    double seconds;
    double cpu_seconds;
} mark;

typedef struct epoch {
    leat_arena arena;
    leat_buf outputs;
    leat__place *offsets;
    int64_t records; /* Read up to its end. */
} epoch;

typedef struct bench {
    leat__platform *kafka;
    leat__reader *reader;
    leat__writer *writer;
    leat__bell *lane_bell;
    leat__bell *committer_bell;
    size_t partitions;
    leat__place *positions;
    leat__place *ends;
    int64_t total; /* In offsets, of which a few may be markers. */
    int64_t records;
    epoch epochs[2];
    _Atomic(epoch *) sealed;
    atomic_bool finished;
    mark first;
    mark last;
} bench;

static _Noreturn void die(const char *message)
{
    (void)fprintf(stderr, "bench-ceiling: %s\n", message);
    _Exit(1);
}

static void must(leat_error *error)
{
    if (error) die(leat_error_message(error));
}

static void *allocated(void *memory)
{
    if (!memory) die("out of memory");
    return memory;
}

static double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void note_progress(bench *run, int64_t records)
{
    run->last = (mark){records, read_clock(CLOCK_MONOTONIC), read_clock(CLOCK_PROCESS_CPUTIME_ID)};
    if (!run->first.records && records >= run->total / 4) run->first = run->last;
}

static void commit(bench *run, const epoch *sealed)
{
    leat__platform *kafka = run->kafka;
    const leat__identity outsider = {.generation = -1};
    if (kafka->writer_begin(run->writer) ||
        kafka->writer_send_offsets(run->writer, &outsider, sealed->offsets, run->partitions) ||
        kafka->writer_send(run->writer, (const leat__output *)sealed->outputs.data,
                           sealed->outputs.size / sizeof(leat__output), NULL) ||
        kafka->writer_commit(run->writer) > LEAT__DONE_AFTER_RETRY)
        die(kafka->writer_failure(run->writer, NULL, NULL));
    note_progress(run, sealed->records);
}

static void run_committer(void *user)
{
    bench *run = user;
    while (!run->finished) {
        run->kafka->bell_wait(run->kafka, run->committer_bell, COMMIT_INTERVAL_MS);
        if (!run->sealed) continue;
        commit(run, run->sealed);
        run->sealed = NULL;
        run->kafka->bell_ring(run->kafka, run->lane_bell);
    }
}

static void await_committer(bench *run)
{
    while (run->sealed)
        run->kafka->bell_wait(run->kafka, run->lane_bell, COMMIT_INTERVAL_MS);
}

/* Returns the epoch to fill next. */
static epoch *seal(bench *run, epoch *open)
{
    if (open->arena.failed) die("out of memory");
    memcpy(open->offsets, run->positions, run->partitions * sizeof *open->offsets);
    open->records = run->records;
    await_committer(run);
    run->sealed = open;
    run->kafka->bell_ring(run->kafka, run->committer_bell);

    epoch *next = &run->epochs[open == run->epochs];
    leat_arena_reset(&next->arena);
    leat_buf_clear(&next->outputs);
    return next;
}

static void copy_run(epoch *open, const leat__fetch *fetch)
{
    size_t size = fetch->message_count * sizeof(leat__output);
    leat__output *outputs = allocated(leat_buf_reserve(&open->outputs, size));
    open->outputs.size += size;
    for (size_t i = 0; i < fetch->message_count; i++) {
        const leat_record *record = &fetch->messages[i].record;
        outputs[i] = (leat__output){{.key = leat_arena_copy(&open->arena, record->key),
                                     .value = leat_arena_copy(&open->arena, record->value),
                                     .timestamp_ms = record->timestamp_ms},
                                    .partition = fetch->partition};
    }
}

static void take(bench *run, epoch *open, const leat__batch *batch)
{
    for (size_t i = 0; i < batch->fetch_count; i++) {
        const leat__fetch *fetch = &batch->fetches[i];
        if (fetch->kind == LEAT__FETCH_GONE) die("the input was deleted");
        if (fetch->kind == LEAT__FETCH_ERROR) die(fetch->reason);
        run->positions[fetch->partition].offset = fetch->offset;
        run->records += (int64_t)fetch->message_count;
        if (run->writer && fetch->message_count) copy_run(open, fetch);
    }
    if (!run->writer) note_progress(run, run->records);
}

static bool has_read_all(const bench *run)
{
    for (size_t i = 0; i < run->partitions; i++)
        if (run->positions[i].offset < run->ends[i].offset) return false;
    return true;
}

static void read_all(bench *run)
{
    leat__platform *kafka = run->kafka;
    epoch *open = run->epochs;
    int64_t heard_ms = kafka->now_ms(kafka);
    int64_t due_ms = heard_ms + COMMIT_INTERVAL_MS;
    while (!has_read_all(run)) {
        leat__batch *batch = NULL;
        must(kafka->reader_poll(run->reader, &batch));
        int64_t now_ms = kafka->now_ms(kafka);
        if (batch) {
            take(run, open, batch);
            kafka->reader_release(run->reader, batch);
            heard_ms = now_ms;
        } else {
            if (now_ms - heard_ms > SILENCE_MS) die("Kafka has stopped sending the input");
            kafka->bell_wait(kafka, run->lane_bell, COMMIT_INTERVAL_MS);
        }
        bool full = open->outputs.size >= EPOCH_RECORDS * sizeof(leat__output);
        if (run->writer && (full || (now_ms >= due_ms && !run->sealed))) {
            open = seal(run, open);
            due_ms = now_ms + COMMIT_INTERVAL_MS;
        }
    }
    if (run->writer) seal(run, open);
    await_committer(run);
}

static leat__place *list_offsets(bench *run, const char *topic, int64_t which)
{
    leat__place *places = allocated(calloc(run->partitions, sizeof *places));
    for (size_t i = 0; i < run->partitions; i++)
        places[i] = (leat__place){.topic = topic, .partition = (int32_t)i};
    must(run->kafka->list_offsets(run->kafka, which, places, run->partitions));
    return places;
}

static void open_input(bench *run, const char *topic)
{
    leat__platform *kafka = run->kafka;
    leat__topic_info info;
    must(kafka->describe_topic(kafka, topic, &info));
    if (!info.partitions) die("the input topic does not exist");
    run->partitions = (size_t)info.partitions;
    run->positions = list_offsets(run, topic, LEAT__LOG_START);
    run->ends = list_offsets(run, topic, LEAT__LAST_STABLE);
    must(kafka->reader_open(kafka, PREFETCH_BYTES, run->lane_bell, &run->reader));
    for (size_t i = 0; i < run->partitions; i++) {
        run->total += run->ends[i].offset - run->positions[i].offset;
        must(kafka->reader_assign(run->reader, 0, &run->positions[i]));
    }
}

static void copy_all(bench *run, const char *group, const char *const *output)
{
    leat__platform *kafka = run->kafka;
    leat__thread *committer = NULL;
    must(kafka->create_topic(kafka, *output, (int32_t)run->partitions, NULL));
    must(kafka->writer_open(kafka, &(leat__writer_options){group, output, 1, BATCH_BYTES},
                            &run->writer));
    for (size_t i = 0; i < 2; i++)
        run->epochs[i].offsets = allocated(calloc(run->partitions, sizeof(leat__place)));
    must(kafka->thread_start(kafka, "committer", run_committer, run, &committer));

    read_all(run);

    run->finished = true;
    kafka->bell_ring(kafka, run->committer_bell);
    kafka->thread_join(kafka, committer);
    kafka->writer_close(run->writer);
    for (size_t i = 0; i < 2; i++) {
        leat__arena_release(&run->epochs[i].arena);
        leat_buf_free(&run->epochs[i].outputs);
        free(run->epochs[i].offsets);
    }
}

int main(int argc, char **argv)
{
    bool produce = argc == 5 && strcmp(argv[1], "produce") == 0;
    if (!produce && !(argc == 4 && strcmp(argv[1], "consume") == 0))
        die("give `consume BOOTSTRAP INPUT` or `produce BOOTSTRAP INPUT OUTPUT`");
    const char *group = getenv("GROUP");
    if (!group) group = "ceiling";

    bench run = {0};
    leat_settings *settings = allocated(leat_settings_new());
    must(leat_settings_read_arguments(settings, &(int){1}, (char *[]){argv[0], NULL}));
    must(leat_settings_set(settings, "bootstrap.servers", argv[2]));
    must(leat_settings_set(settings, "transport", "librdkafka"));
    must(leat__platform_open(settings, group, (leat__log){leat_log_to_stderr, NULL, LEAT_LOG_INFO},
                             &run.kafka));
    leat__platform *kafka = run.kafka;
    run.lane_bell = allocated(kafka->bell_new(kafka));
    run.committer_bell = allocated(kafka->bell_new(kafka));
    open_input(&run, argv[3]);
    if (produce)
        copy_all(&run, group, (const char *const *)&argv[4]);
    else
        read_all(&run);

    if (!run.first.records || run.last.records == run.first.records)
        die("the input is too short to measure");
    printf("{\"records\": %" PRId64 ", \"seconds\": %.4f, \"cpu_seconds\": %.4f}\n",
           run.last.records - run.first.records, run.last.seconds - run.first.seconds,
           run.last.cpu_seconds - run.first.cpu_seconds);

    kafka->reader_close(run.reader);
    kafka->bell_close(kafka, run.lane_bell);
    kafka->bell_close(kafka, run.committer_bell);
    kafka->close(kafka);
    leat_settings_free(settings);
    free(run.positions);
    free(run.ends);
    return 0;
}
