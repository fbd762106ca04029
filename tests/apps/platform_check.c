/* Checks the real platform and the public producer against a broker.
 *
 *     platform_check SCENARIO BOOTSTRAP NAME
 *
 * NAME is new, and names the group and the topic. A scenario that needs the network to fail prints
 * what it wants on standard output, and waits for a line on standard input. `read` and `commit`
 * take orders instead, a line each, and answer them. Times are printed for the curious, and never
 * checked. */
#include "base/arena.h"
#include "runtime/platform.h"
#include <inttypes.h>
#include <leat/producer.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define PATIENCE_MS 60000
#define PARTITIONS 4

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define MUST(call) expect(__LINE__, call, LEAT_OK, "")
#define FAILS(call, code, text) expect(__LINE__, call, code, text)
#define OUTCOME(call, wanted) expect_outcome(__LINE__, call, wanted)
/* Repeats the statement that follows until `condition` holds. */
#define UNTIL(condition)                                                                           \
    for (int64_t limit_ms = now_ms() + PATIENCE_MS; !(condition); CHECK(now_ms() < limit_ms))

/* What a reader has brought from one partition. */
typedef struct tally {
    int64_t records;
    int64_t next;
    int64_t end;
    bool gone;
    bool failed;
} tally;

static leat_settings *settings;
static leat__platform *kafka;
static leat__bell *bell;
static leat_arena arena;
static const char *name;
static const char *topics[2]; /* The second does not exist. */
static tally tallies[PARTITIONS];
static atomic_int warnings;
static atomic_int recoveries;
static const leat__identity outsider = {.generation = -1};

static _Noreturn void fail(int line, const char *what)
{
    (void)fprintf(stderr, "platform_check.c:%d: %s\n", line, what);
    _Exit(1);
}

static void expect(int line, leat_error *error, leat_error_code code, const char *text)
{
    if (leat_error_get_code(error) != code || !strstr(leat_error_message(error), text))
        fail(line, error ? leat_error_message(error) : "no error");
    if (error) (void)fprintf(stderr, "as expected: %s\n", leat_error_message(error));
    leat_error_free(error);
}

static void expect_outcome(int line, leat__outcome outcome, leat__outcome wanted)
{
    if (outcome == wanted) return;
    (void)fprintf(stderr, "outcome %d, not %d\n", outcome, wanted);
    fail(line, "wrong outcome");
}

static int64_t now_ms(void)
{
    return kafka->now_ms(kafka);
}

static void nap(long duration_ms)
{
    nanosleep(&(struct timespec){duration_ms / 1000, duration_ms % 1000 * 1000000}, NULL);
}

static void lap(const char *what)
{
    static int64_t last_ms;
    if (what) (void)fprintf(stderr, "%6" PRId64 " ms  %s\n", now_ms() - last_ms, what);
    last_ms = now_ms();
}

static void on_log(leat_log_level level, const char *message, void *user)
{
    warnings += level <= LEAT_LOG_WARNING;
    recoveries += strstr(message, "is back") != NULL;
    leat_log_to_stderr(level, message, user);
}

static void network(const char *request)
{
    char answer[16];
    CHECK(puts(request) >= 0 && fflush(stdout) == 0 && fgets(answer, sizeof answer, stdin));
}

static leat_error *open_platform(leat__platform **out)
{
    leat__log log = {on_log, NULL, leat__log_level(leat_settings_get(settings, "log.level"))};
    return leat__platform_open(settings, name, log, out);
}

static leat__place at(int32_t partition, int64_t offset)
{
    return (leat__place){.topic = name, .partition = partition, .offset = offset};
}

static void create(const char *config)
{
    MUST(kafka->create_topic(kafka, name, PARTITIONS, (const char *[]){config, NULL}));
    lap("create_topic");
}

static int64_t offset_at(int64_t which, int32_t partition)
{
    leat__place place = at(partition, -9);
    MUST(kafka->list_offsets(kafka, which, &place, 1));
    return place.offset;
}

static leat__writer *open_writer(const char *suffix)
{
    const char *id = leat_arena_printf(&arena, "%s-%s", name, suffix).data;
    leat__writer *writer = NULL;
    lap(NULL);
    MUST(kafka->writer_open(kafka, &(leat__writer_options){id, topics, 2, 16384}, &writer));
    lap("writer_open");
    return writer;
}

static void send_records(leat__writer *writer, int32_t partition, int count)
{
    /* A writer may refer to it until the transaction ends. */
    leat__output *output = leat__arena_array(&arena, 1, sizeof *output);
    *output = (leat__output){{LEAT_LITERAL("key"), LEAT_LITERAL("value"), .timestamp_ms = 1000},
                             .partition = partition};
    for (int i = 0; i < count; i++)
        OUTCOME(kafka->writer_send(writer, output, 1, NULL), LEAT__DONE);
}

static void commit_records(leat__writer *writer, int32_t partition, int count)
{
    OUTCOME(kafka->writer_begin(writer), LEAT__DONE);
    send_records(writer, partition, count);
    OUTCOME(kafka->writer_commit(writer), LEAT__DONE);
}

/* Leaves a transaction open, with records in the log. */
static void begin_with_records(leat__writer *writer, int32_t partition, int count)
{
    UNTIL(offset_at(LEAT__LAST_STABLE, partition) == offset_at(LEAT__HIGH_WATERMARK, partition))
    nap(5);
    int64_t wanted = offset_at(LEAT__HIGH_WATERMARK, partition) + count;
    OUTCOME(kafka->writer_begin(writer), LEAT__DONE);
    send_records(writer, partition, count);
    OUTCOME(kafka->writer_flush(writer), LEAT__DONE);
    UNTIL(offset_at(LEAT__HIGH_WATERMARK, partition) >= wanted) nap(5);
}

static leat__outcome begin_with_offset(leat__writer *writer, const leat__identity *identity,
                                       int64_t offset)
{
    leat__place place = {name, 0, offset, "stamp"};
    leat__outcome outcome = kafka->writer_begin(writer);
    return outcome ? outcome : kafka->writer_send_offsets(writer, identity, &place, 1);
}

static int64_t stable_offset(void)
{
    leat__place place = at(0, -9);
    UNTIL(place.offset != -9) leat_error_free(kafka->stable_offsets(kafka, &place, 1));
    CHECK(strcmp(place.metadata, place.offset < 0 ? "" : "stamp") == 0);
    return place.offset;
}

static leat__reader *open_reader(void)
{
    leat__reader *reader = NULL;
    MUST(kafka->reader_open(kafka, 1 << 20, bell, &reader));
    return reader;
}

static void assign(leat__reader *reader, int32_t partition, int64_t offset)
{
    leat__place place = at(partition, offset);
    tallies[partition] = (tally){.next = offset, .end = -1};
    MUST(kafka->reader_assign(reader, 7, &place));
}

static void count_fetch(const leat__fetch *fetch)
{
    tally *seen = &tallies[fetch->partition];
    CHECK(fetch->topic == 7);
    for (size_t i = 0; i < fetch->message_count; i++) {
        CHECK(fetch->messages[i].offset >= seen->next);
        seen->next = fetch->messages[i].offset + 1;
        seen->records++;
    }
    if (fetch->kind == LEAT__FETCH_END) seen->end = fetch->offset;
    seen->gone |= fetch->kind == LEAT__FETCH_GONE;
    seen->failed |= fetch->kind == LEAT__FETCH_ERROR && *fetch->reason;
}

static void pump(leat__reader *reader)
{
    leat__batch *batch = NULL;
    MUST(kafka->reader_poll(reader, &batch));
    if (!batch) kafka->bell_wait(kafka, bell, 100);
    for (size_t i = 0; batch && i < batch->fetch_count; i++)
        count_fetch(&batch->fetches[i]);
    kafka->reader_release(reader, batch);
}

static void pump_for(leat__reader *reader, int64_t duration_ms)
{
    for (int64_t until_ms = now_ms() + duration_ms; now_ms() < until_ms;)
        pump(reader);
}

static bool leads(leat__member *member)
{
    bool result = false;
    MUST(kafka->member_poll(member, &result));
    return result;
}

static leat__identity identity_of(leat__member *member)
{
    leat__identity identity;
    kafka->member_identity(member, &identity);
    return identity;
}

static bool is_stable_with(size_t count, leat__member *member)
{
    leat__listing listing = {0};
    leat_error_free(kafka->describe_group(kafka, &arena, &listing));
    leat__identity identity = identity_of(member);
    for (size_t i = 0; listing.stable && listing.member_count == count && i < count; i++)
        if (strcmp(listing.member_ids[i], identity.member_id) == 0) return true;
    return false;
}

static void ring_from_thread(void *user)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    *(bool *)user = sigismember(&blocked, SIGTERM) && !sigismember(&blocked, SIGSEGV);
    kafka->bell_ring(kafka, bell);
}

static void check_threads(void)
{
    bool masked = false;
    leat__thread *thread = NULL;
    MUST(kafka->thread_start(kafka, "a-name-too-long-for-linux", ring_from_thread, &masked,
                             &thread));
    kafka->bell_wait(kafka, bell, INT32_MAX);
    CHECK(masked);
    kafka->thread_join(kafka, thread);

    kafka->bell_ring(kafka, bell);
    kafka->bell_wait(kafka, bell, INT32_MAX);
    int64_t before_ms = now_ms();
    kafka->bell_wait(kafka, bell, 30);
    CHECK(now_ms() - before_ms >= 29);
    uint64_t bits = kafka->random(kafka);
    CHECK(kafka->random(kafka) != bits && llabs(kafka->wall_ms(kafka) / 1000 - time(NULL)) < 60);
}

static void check_settings(void)
{
    static const char *const cases[][3] = {
        {"kafka.isolation.level", "read_uncommitted", "committed records"},
        {"kafka.topic.request.required.acks", "1", "could be lost"},
        {"kafka.group.instance.id", "a", "new member id"},
        {"kafka.sasl.pasword", "hunter2", "No such configuration property"},
        {"kafka.linger.ms", "soon", "linger.ms"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        leat_settings *wrong = leat_settings_new();
        leat__platform *platform = NULL;
        MUST(leat_settings_set(wrong, cases[i][0], cases[i][1]));
        leat_error *error = leat__platform_open(wrong, name, (leat__log){0}, &platform);
        CHECK(!strstr(leat_error_message(error), "hunter2") && !platform);
        FAILS(error, LEAT_ERR_SETTING, cases[i][2]);
        leat_settings_free(wrong);
    }
}

static void check_topics(void)
{
    leat__topic_info info;
    MUST(kafka->describe_topic(kafka, name, &info));
    CHECK(info.partitions == 0);
    create("retention.ms=-1");
    create("retention.ms=5");
    MUST(kafka->describe_topic(kafka, name, &info));
    CHECK(info.partitions == PARTITIONS && !leat__topic_id_equal(info.id, (leat__topic_id){0}));
    FAILS(kafka->create_topic(kafka, "no spaces", 1, NULL), LEAT_ERR_KAFKA, "no spaces");

    const char *keys[] = {"retention.ms", "no.such.key", NULL};
    const char *values[2];
    MUST(kafka->topic_config(kafka, name, keys, &arena, values));
    CHECK(strcmp(values[0], "-1") == 0 && !values[1]);
    FAILS(kafka->topic_config(kafka, topics[1], keys, &arena, values), LEAT_ERR_KAFKA, topics[1]);

    lap(NULL);
    for (int i = 0; i < 3; i++) {
        MUST(kafka->publish(kafka, name, LEAT_LITERAL("key"), LEAT_NULL));
        lap("publish");
    }
    CHECK(offset_at(LEAT__HIGH_WATERMARK, 0) == 3 && offset_at(0, 0) == 0);
    CHECK(offset_at(kafka->wall_ms(kafka) + 100000, 0) == -1);
    leat__place places[] = {at(0, 2), at(1, -1)};
    MUST(kafka->delete_records(kafka, places, 2));
    CHECK(offset_at(LEAT__LOG_START, 0) == 2);
    places[1].topic = topics[1];
    FAILS(kafka->list_offsets(kafka, LEAT__LOG_START, places, 2), LEAT_ERR_KAFKA, "");
    MUST(kafka->describe_topic(kafka, topics[1], &info));
    CHECK(info.partitions == 0);
}

static void check_same(const leat_record *got, const leat_record *sent)
{
    CHECK(leat_bytes_equal(got->key, sent->key) && leat_bytes_equal(got->value, sent->value));
    CHECK(got->timestamp_ms == sent->timestamp_ms && got->header_count == sent->header_count);
    for (size_t i = 0; i < sent->header_count; i++)
        CHECK(leat_bytes_equal(got->headers[i].name, sent->headers[i].name) &&
              leat_bytes_equal(got->headers[i].value, sent->headers[i].value));
}

/* Every mix of null, empty and full keys and values, with and without headers. */
static void check_records(void)
{
    const leat_bytes shapes[] = {LEAT_NULL, LEAT_LITERAL(""), LEAT_LITERAL("a\0")};
    const leat_header headers[] = {{LEAT_LITERAL("null"), shapes[0]},
                                   {LEAT_LITERAL(""), shapes[1]},
                                   {LEAT_LITERAL("full"), shapes[2]}};
    leat__output outputs[18];
    for (size_t i = 0; i < 18; i++)
        outputs[i] = (leat__output){
            .record = {shapes[i % 3], shapes[i / 3 % 3], (int64_t)i + 1, headers, i / 9 * 3}};
    create("retention.ms=-1");
    leat__writer *writer = open_writer("a");
    int64_t last_offset = -1;
    OUTCOME(kafka->writer_begin(writer), LEAT__DONE);
    OUTCOME(kafka->writer_send(writer, outputs, 18, &last_offset), LEAT__DONE);
    OUTCOME(kafka->writer_commit(writer), LEAT__DONE);
    CHECK(last_offset == 17);
    kafka->writer_close(writer);

    leat__reader *reader = open_reader();
    assign(reader, 0, LEAT__LOG_START);
    for (size_t seen = 0; seen < 18;) {
        leat__batch *batch = NULL;
        MUST(kafka->reader_poll(reader, &batch));
        if (!batch) kafka->bell_wait(kafka, bell, INT32_MAX); /* The bell must ring. */
        for (size_t i = 0; batch && i < batch->fetch_count; i++)
            for (size_t j = 0; j < batch->fetches[i].message_count; j++)
                check_same(&batch->fetches[i].messages[j].record, &outputs[seen++].record);
        kafka->reader_release(reader, batch);
    }
    kafka->reader_close(reader);
}

/* Whichever number a record gives for the topic, the partition has one run of sequence numbers. */
static void check_topic_listed_twice(void)
{
    create("retention.ms=-1");
    topics[1] = name;
    leat__writer *writer = open_writer("a");
    const leat__output outputs[] = {{.topic = 1}, {.topic = 0}, {.topic = 1}, {.topic = 0}};
    const size_t bounds[] = {0, 1, 2, 4};
    OUTCOME(kafka->writer_begin(writer), LEAT__DONE);
    for (size_t i = 1; i < 4; i++) {
        int64_t last_offset = -1;
        size_t count = bounds[i] - bounds[i - 1];
        OUTCOME(kafka->writer_send(writer, outputs + bounds[i - 1], count, &last_offset),
                LEAT__DONE);
        OUTCOME(kafka->writer_flush(writer), LEAT__DONE);
        CHECK(last_offset == (int64_t)bounds[i] - 1);
    }
    OUTCOME(kafka->writer_commit(writer), LEAT__DONE);
    kafka->writer_close(writer);
}

static void check_ends(void)
{
    create("retention.ms=-1");
    leat__writer *writer = open_writer("a");
    leat__reader *reader = open_reader();
    CHECK(kafka->reader_end(reader, 7, 0) == -1);
    assign(reader, 0, 0);
    UNTIL(tallies[0].end == 0) pump(reader);
    lap("first end");
    commit_records(writer, 0, 5);
    UNTIL(tallies[0].end == 6) pump(reader);

    begin_with_records(writer, 0, 3);
    pump_for(reader, 200);
    CHECK(offset_at(LEAT__LAST_STABLE, 0) == 6 && kafka->reader_end(reader, 7, 0) == 6);
    OUTCOME(kafka->writer_abort(writer), LEAT__DONE);
    UNTIL(tallies[0].end == 10) pump(reader);
    CHECK(tallies[0].records == 5 && kafka->reader_end(reader, 7, 0) == 10);

    commit_records(writer, 1, 5);
    UNTIL(offset_at(LEAT__LAST_STABLE, 1) == 6) nap(5);
    lap(NULL);
    assign(reader, 1, 0);
    UNTIL(tallies[1].records == 5) pump(reader);
    lap("first record beside an idle partition");
    kafka->reader_close(reader);
    kafka->writer_close(writer);
}

/* Each transaction is fetched as the end of the log, and has been overtaken when it is polled. */
static void check_stale_ends(void)
{
    create("retention.ms=-1");
    leat__writer *writer = open_writer("a");
    leat__reader *reader = open_reader();
    assign(reader, 0, 0);
    UNTIL(tallies[0].end == 0) pump(reader);
    for (int64_t end = 0; end < 24; tallies[0].end = -1) {
        kafka->reader_hold(reader, 7, 0, end > 0);
        for (int i = 0; i < 2; i++) {
            commit_records(writer, 0, 5);
            end += 6;
            UNTIL(offset_at(LEAT__LAST_STABLE, 0) == end) nap(5);
            if (end <= 12) UNTIL(kafka->reader_end(reader, 7, 0) == end) nap(5);
            nap(200);
        }
        kafka->reader_hold(reader, 7, 0, false);
        UNTIL(tallies[0].end > 0) pump(reader);
        CHECK(tallies[0].end == end);
    }
    kafka->reader_close(reader);
    kafka->writer_close(writer);
}

static void check_gone(void)
{
    create("retention.ms=-1");
    leat__writer *writer = open_writer("a");
    commit_records(writer, 0, 10);
    kafka->writer_close(writer);
    leat__place cut = at(0, 4);
    MUST(kafka->delete_records(kafka, &cut, 1));

    leat__reader *reader = open_reader();
    assign(reader, 0, 3);
    assign(reader, 1, 99);
    UNTIL(tallies[0].gone && tallies[1].gone) pump(reader);
    CHECK(tallies[0].records == 0);

    /* The error of an assignment that was never polled must not reach the next. */
    assign(reader, 0, 2);
    nap(300);
    assign(reader, 0, LEAT__LOG_START);
    UNTIL(tallies[0].end == 11) pump(reader);
    CHECK(tallies[0].records == 6 && !tallies[0].gone);

    leat__place missing = {.topic = topics[1], .partition = 2};
    MUST(kafka->reader_assign(reader, 7, &missing));
    UNTIL(tallies[2].failed) pump(reader);

    leat__place wrong[] = {at(-1, 0), at(3, LEAT__HIGH_WATERMARK), at(0, 5)};
    for (size_t i = 0; i < 3; i++)
        FAILS(kafka->reader_assign(reader, 8, &wrong[i]), LEAT_ERR_KAFKA,
              i < 2 ? "INVALID_ARG" : "CONFLICT");
    kafka->reader_close(reader);
}

static void check_hold(void)
{
    enum {
        RECORDS = 40000
    };
    create("retention.ms=-1");
    leat__writer *writer = open_writer("a");
    for (int32_t i = 0; i < PARTITIONS; i++)
        commit_records(writer, i, RECORDS);
    kafka->writer_close(writer);

    /* Three held partitions pass the budget, so some are stopped and fetched again. */
    leat__reader *reader = open_reader();
    for (int32_t i = 1; i < PARTITIONS; i++) {
        assign(reader, i, 0);
        UNTIL(tallies[i].records > 0) pump(reader);
        kafka->reader_hold(reader, 7, i, true);
    }
    assign(reader, 0, 0);
    UNTIL(tallies[0].end > RECORDS) pump(reader);
    int64_t held_at = tallies[1].records;
    pump_for(reader, 200);
    CHECK(tallies[1].records == held_at && held_at < RECORDS);
    CHECK(kafka->reader_end(reader, 7, 1) == RECORDS + 1);
    for (int32_t i = 1; i < PARTITIONS; i++) {
        kafka->reader_hold(reader, 7, i, false);
        UNTIL(tallies[i].end > RECORDS) pump(reader);
        CHECK(tallies[i].records == RECORDS);
    }

    /* Whatever was fetched before, each assignment starts exactly where it is told to. */
    for (int64_t round = 1; round <= 20; round++) {
        int64_t start = round * 7919 % (RECORDS - 1);
        kafka->reader_unassign(reader, 7, 0);
        assign(reader, 0, start);
        UNTIL(tallies[0].records > 0) pump(reader);
        CHECK(tallies[0].next == start + tallies[0].records);
        kafka->reader_hold(reader, 7, 0, round % 2);
    }
    kafka->reader_close(reader);
}

static void check_offsets(void)
{
    create("retention.ms=-1");
    CHECK(stable_offset() == -1);
    lap("first stable_offsets");
    leat__writer *writer = open_writer("a");
    for (int i = 1; i <= 8; i++) {
        OUTCOME(begin_with_offset(writer, &outsider, i), LEAT__DONE);
        send_records(writer, 0, 1);
        OUTCOME(kafka->writer_commit(writer), LEAT__DONE);
        lap("transaction");
    }
    CHECK(stable_offset() == 8);

    leat__place place = at(0, -9);
    OUTCOME(begin_with_offset(writer, &outsider, 9), LEAT__DONE);
    FAILS(kafka->stable_offsets(kafka, &place, 1), LEAT_ERR_UNAVAILABLE, "pending");
    MUST(kafka->committed_offsets(kafka, &place, 1));
    CHECK(place.offset == 8);
    OUTCOME(kafka->writer_abort(writer), LEAT__DONE);
    CHECK(stable_offset() == 8);
    OUTCOME(begin_with_offset(writer, &outsider, -1), LEAT__REFUSED);
    kafka->writer_close(writer);
}

static void check_fencing(void)
{
    create("retention.ms=-1");
    leat__writer *writers[] = {open_writer("a"), open_writer("b"), open_writer("c")};
    OUTCOME(begin_with_offset(writers[0], &outsider, 5), LEAT__DONE);
    begin_with_records(writers[1], 1, 3);
    const char *ids[4];
    for (int i = 0; i < 4; i++)
        ids[i] = leat_arena_printf(&arena, "%s-%c", name, 'a' + i).data;
    lap(NULL);
    MUST(kafka->fence(kafka, ids, 4));
    lap("fence");
    CHECK(stable_offset() == -1);
    UNTIL(offset_at(LEAT__LAST_STABLE, 1) == 4) nap(5);

    OUTCOME(kafka->writer_commit(writers[0]), LEAT__FENCED);
    leat__output output = {.partition = 1};
    OUTCOME(kafka->writer_send(writers[1], &output, 1, NULL), LEAT__DONE);
    OUTCOME(kafka->writer_commit(writers[1]), LEAT__FENCED);
    OUTCOME(begin_with_offset(writers[2], &outsider, 6), LEAT__FENCED);
    for (int i = 0; i < 3; i++) {
        CHECK(kafka->writer_abort(writers[i]) != LEAT__DONE_AFTER_RETRY);
        kafka->writer_close(writers[i]);
    }
    CHECK(stable_offset() == -1);
}

static leat_bytes noise(size_t size)
{
    uint64_t *words = leat__arena_array(&arena, size / 8, 8);
    CHECK(words);
    for (size_t i = 0; i < size / 8; i++)
        words[i] = kafka->random(kafka);
    return (leat_bytes){words, size};
}

static void expect_refusal(leat__output output, const char *text)
{
    leat__writer *writer = open_writer("a");
    OUTCOME(begin_with_offset(writer, &outsider, 1), LEAT__DONE);
    leat__outcome outcome = kafka->writer_send(writer, &output, 1, NULL);
    OUTCOME(outcome ? outcome : kafka->writer_commit(writer), LEAT__REFUSED);
    int32_t topic = -1;
    int32_t partition = -1;
    const char *reason = kafka->writer_failure(writer, &topic, &partition);
    if (!strstr(reason, text)) fail(__LINE__, reason);
    CHECK(topic == output.topic && partition == output.partition);
    outcome = kafka->writer_abort(writer);
    lap("refusal");
    if (outcome != LEAT__DONE) {
        OUTCOME(outcome, LEAT__DONE_AFTER_RETRY);
        kafka->writer_close(writer);
        writer = open_writer("a");
    }
    commit_records(writer, 2, 1);
    kafka->writer_close(writer);
}

static void check_refusals(void)
{
    create("max.message.bytes=2000000");
    leat__writer *writer = open_writer("a");
    leat__output large = {.record.value = noise(1900000), .partition = 2};
    OUTCOME(kafka->writer_begin(writer), LEAT__DONE);
    OUTCOME(kafka->writer_send(writer, &large, 1, NULL), LEAT__DONE);
    OUTCOME(kafka->writer_commit(writer), LEAT__DONE);
    kafka->writer_close(writer);
    large.record.value = noise(2100000);
    expect_refusal(large, "2100000 bytes");
    expect_refusal((leat__output){.partition = PARTITIONS}, "partition");
    expect_refusal((leat__output){.topic = 1}, "topic");

    /* The large record is many times the reader's fetch size. */
    leat__reader *reader = open_reader();
    assign(reader, 2, 0);
    UNTIL(tallies[2].records == 4) pump(reader);
    kafka->reader_close(reader);
    CHECK(stable_offset() == -1);
}

static leat__member *join(void)
{
    leat__member *member = NULL;
    MUST(kafka->member_open(kafka, name, &member));
    return member;
}

static void check_members(void)
{
    /* Nobody is expelled while the check lasts, so whoever goes has left. */
    MUST(leat_settings_set(settings, "session.timeout.ms", "300000"));
    MUST(kafka->create_topic(kafka, name, 1, NULL));
    leat__listing listing;
    UNTIL(stable_offset() == -1) nap(5);
    MUST(kafka->describe_group(kafka, &arena, &listing));
    CHECK(!listing.stable && listing.member_count == 0);
    lap(NULL);
    leat__member *first = join();
    UNTIL(leads(first)) nap(2);
    lap("join and lead");
    leat__identity early = identity_of(first);
    leat__member *second = join();
    leat__member *third = join();
    UNTIL(is_stable_with(3, second) && is_stable_with(3, third)) nap(5);
    lap("two more join");
    CHECK(leads(first) && !leads(second) && !leads(third));

    leat__writer *writer = open_writer("a");
    leat__identity current = identity_of(first);
    CHECK(strcmp(early.member_id, current.member_id) == 0 && current.generation > early.generation);
    OUTCOME(begin_with_offset(writer, &early, 1), LEAT__ILLEGAL_GENERATION);
    OUTCOME(kafka->writer_abort(writer), LEAT__DONE);
    OUTCOME(begin_with_offset(writer, &current, 2), LEAT__DONE);
    OUTCOME(kafka->writer_commit(writer), LEAT__DONE);

    lap(NULL);
    kafka->member_close(third);
    lap("a member with no partition leaves");
    UNTIL(is_stable_with(2, second)) nap(5);
    nap(1100); /* librdkafka joins at most once a second. */
    CHECK(leads(first));
    lap(NULL);
    kafka->member_close(first);
    UNTIL(leads(second)) nap(2);
    lap("the lead passes on");
    OUTCOME(begin_with_offset(writer, &current, 3), LEAT__UNKNOWN_MEMBER);
    OUTCOME(kafka->writer_abort(writer), LEAT__DONE);
    kafka->writer_close(writer);
    kafka->member_close(second);
    CHECK(stable_offset() == 2);

    MUST(leat_settings_set(settings, "session.timeout.ms", "3000000"));
    leat__member *refused = join();
    leat_error *error = NULL;
    UNTIL((error = kafka->member_poll(refused, &(bool){false}))) nap(5);
    FAILS(error, LEAT_ERR_KAFKA, "session.timeout.ms");
    kafka->member_close(refused);
}

static void check_producer(void)
{
    leat_producer *producer = NULL;
    FAILS(leat_producer_open(settings, name, NULL, &producer), LEAT_ERR_NOT_FOUND, name);
    const char *config[] = {"max.message.bytes=3000000", NULL};
    MUST(leat_producer_open(settings, name,
                            LEAT_PRODUCER(.partitions = PARTITIONS, .topic_config = config),
                            &producer));
    CHECK(leat_producer_partitions(producer) == PARTITIONS);
    int64_t start_ms = kafka->wall_ms(kafka);
    lap("open");
    for (int i = 0; i < 40000 * PARTITIONS; i++) /* More than the queue holds. */
        MUST(leat_producer_send(producer, &(leat_record){.value = LEAT_LITERAL("spread")}));
    leat_record keyed = {.key = LEAT_LITERAL("key"), .value = noise(2900000)};
    MUST(leat_producer_send(producer, &keyed));
    MUST(leat_producer_flush(producer));
    lap("send and flush");
    int32_t home = leat_partitioner_murmur2()->partition(keyed.key, PARTITIONS, NULL);
    for (int32_t i = 0; i < PARTITIONS; i++)
        CHECK(offset_at(LEAT__HIGH_WATERMARK, i) == 40000 + (i == home));
    CHECK(offset_at(start_ms, 0) == 0);
    FAILS(leat_producer_send(producer, &(leat_record){.timestamp_ms = -5}), LEAT_ERR_ARGUMENT,
          "-5");

    keyed.value = noise(3100000);
    MUST(leat_producer_send(producer, &keyed));
    FAILS(leat_producer_flush(producer), LEAT_ERR_TOO_LARGE, "3100003 bytes");
    FAILS(leat_producer_send(producer, &(leat_record){0}), LEAT_ERR_TOO_LARGE, name);
    leat_producer_close(producer);
}

static void check_lost_commit(void)
{
    create("retention.ms=-1");
    leat__writer *writer = open_writer("a");
    OUTCOME(begin_with_offset(writer, &outsider, 1), LEAT__DONE);
    network("cut-end-txn");
    OUTCOME(kafka->writer_commit(writer), LEAT__DONE_AFTER_RETRY);
    lap("commit, cut once");
    kafka->writer_close(writer);
    CHECK(stable_offset() == 1);

    writer = open_writer("a");
    OUTCOME(begin_with_offset(writer, &outsider, 2), LEAT__DONE);
    network("swallow-end-txn");
    OUTCOME(kafka->writer_commit(writer), LEAT__FAILED);
    lap("commit, never answered");
    kafka->writer_close(writer);
    lap("writer_close");
    network("up");
    kafka->writer_close(open_writer("a"));
    CHECK(stable_offset() == 1);
}

static void idle(const char *what, leat__reader *reader)
{
    clock_t before = clock();
    pump_for(reader, 2000);
    (void)fprintf(stderr, "%6.1f %%   of a core, %s\n",
                  50.0 * (double)(clock() - before) / CLOCKS_PER_SEC, what);
}

static void check_outage(void)
{
    MUST(leat_settings_set(settings, "session.timeout.ms", "2000"));
    create("retention.ms=-1");
    leat__member *member = join();
    leat__reader *reader = open_reader();
    leat__writer *writer = open_writer("a");
    assign(reader, 0, 0);
    UNTIL(leads(member) && is_stable_with(1, member)) pump(reader);
    leat__identity before = identity_of(member);
    idle("idle", reader);
    CHECK(warnings == 0);

    network("down");
    idle("with no broker", reader);
    UNTIL(!leads(member) && warnings > 0) pump(reader);
    FAILS(kafka->describe_topic(kafka, name, &(leat__topic_info){0}), LEAT_ERR_UNAVAILABLE,
          "bootstrap.servers");
    network("up");
    lap(NULL);
    UNTIL(recoveries > 0) nap(2);
    lap("reconnect");
    UNTIL(leads(member)) pump(reader);
    lap("lead again");
    leat__identity after = identity_of(member);
    CHECK(strcmp(before.member_id, after.member_id) != 0);
    commit_records(writer, 0, 3);
    UNTIL(tallies[0].records == 3) pump(reader);
    lap("commit and read");
    CHECK(warnings == 1 && recoveries == 1);
    kafka->writer_close(writer);
    kafka->reader_close(reader);
    kafka->member_close(member);
}

/* With these timeouts, only the interrupt lets the scenario finish. */
static void stop_during(const char *trouble)
{
    MUST(leat_settings_set(settings, "transaction.timeout.ms", "800000"));
    create("retention.ms=-1");
    leat__member *member = join();
    leat__reader *reader = open_reader();
    leat__writer *writer = open_writer("a");
    assign(reader, 0, 0);
    commit_records(writer, 0, 1);
    UNTIL(leads(member) && tallies[0].records == 1) pump(reader);
    network(trouble);
    nap(200);
    kafka->interrupt(kafka);

    lap(NULL);
    leat__place place = at(1, 1);
    leat__writer *another = NULL;
    leat_error *errors[] = {
        kafka->list_offsets(kafka, LEAT__LOG_START, &place, 1),
        kafka->delete_records(kafka, &place, 1),
        kafka->stable_offsets(kafka, &place, 1),
        kafka->describe_group(kafka, &arena, &(leat__listing){0}),
        kafka->create_topic(kafka, name, 1, NULL),
        kafka->publish(kafka, name, LEAT_NULL, LEAT_NULL),
        kafka->fence(kafka, &name, 1),
        kafka->writer_open(kafka, &(leat__writer_options){name, topics, 2, 0}, &another)};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        FAILS(errors[i], LEAT_ERR_UNAVAILABLE, "");
    lap("eight interrupted calls");
    OUTCOME(begin_with_offset(writer, &outsider, 1), LEAT__FAILED);
    lap("send_offsets");
    kafka->writer_abort(writer);
    lap("abort");
    kafka->writer_close(writer);
    lap("writer_close");
    kafka->reader_close(reader);
    lap("reader_close");
    kafka->member_close(member);
    lap("member_close");
}

static void check_stop_while_down(void)
{
    stop_during("down");
}

static void check_stop_while_frozen(void)
{
    stop_during("freeze");
}

static void check_producer_outage(void)
{
    leat_producer *producer = NULL;
    create("retention.ms=-1");
    MUST(leat_producer_open(settings, name, LEAT_PRODUCER(.timeout_ms = 3000), &producer));
    network("down");
    MUST(leat_producer_send(producer, &(leat_record){0}));
    FAILS(leat_producer_flush(producer), LEAT_ERR_UNAVAILABLE, "after 3000 ms");
    leat_producer_close(producer);
    FAILS(leat_producer_open(settings, name, LEAT_PRODUCER(.timeout_ms = 300), &producer),
          LEAT_ERR_UNAVAILABLE, "out of reach");
}

static void check_wrong_security(void)
{
    static const char *const cases[][2] = {{"ssl", "TLS"}, {"sasl_plaintext", "authentication"}};
    MUST(leat_settings_set(settings, "kafka.sasl.mechanism", "PLAIN"));
    MUST(leat_settings_set(settings, "kafka.sasl.username", "leat"));
    MUST(leat_settings_set(settings, "kafka.sasl.password", "hunter2"));
    for (size_t i = 0; i < 2; i++) {
        leat__platform *platform = NULL;
        MUST(leat_settings_set(settings, "kafka.security.protocol", cases[i][0]));
        MUST(open_platform(&platform));
        FAILS(platform->describe_topic(platform, name, &(leat__topic_info){0}),
              i ? LEAT_ERR_DENIED : LEAT_ERR_UNAVAILABLE, cases[i][1]);
        platform->close(platform);
        if (i == 0) CHECK(warnings == 1);
    }
}

static bool take_order(int64_t *offset)
{
    char line[32];
    if (fflush(stdout) != 0 || !fgets(line, sizeof line, stdin)) return false;
    *offset = strtoll(line, NULL, 10);
    return true;
}

/* Reads partition 0 from its start up to each offset, and says how many records it has had. */
static void read_on_order(void)
{
    leat__reader *reader = open_reader();
    assign(reader, 0, LEAT__LOG_START);
    for (int64_t offset; take_order(&offset); printf("%" PRId64 "\n", tallies[0].records))
        while (tallies[0].next < offset) {
            pump(reader);
            CHECK(!tallies[0].gone && !tallies[0].failed);
        }
    kafka->reader_close(reader);
}

/* Commits each offset with one record, and says "done" or what went wrong. */
static void commit_on_order(void)
{
    leat__writer *writer = open_writer("a");
    for (int64_t offset; take_order(&offset);) {
        leat__outcome outcome = begin_with_offset(writer, &outsider, offset);
        if (!outcome) send_records(writer, 0, 1);
        if (!outcome) outcome = kafka->writer_commit(writer);
        if (outcome)
            printf("outcome %d: %s\n", outcome, kafka->writer_failure(writer, NULL, NULL));
        else
            puts("done");
    }
    kafka->writer_close(writer);
}

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    {"threads", check_threads},
    {"settings", check_settings},
    {"topics", check_topics},
    {"records", check_records},
    {"listed-twice", check_topic_listed_twice},
    {"ends", check_ends},
    {"stale-ends", check_stale_ends},
    {"gone", check_gone},
    {"hold", check_hold},
    {"offsets", check_offsets},
    {"fencing", check_fencing},
    {"refusals", check_refusals},
    {"members", check_members},
    {"producer", check_producer},
    {"wrong-security", check_wrong_security},
    {"lost-commit", check_lost_commit},
    {"outage", check_outage},
    {"stop-while-down", check_stop_while_down},
    {"stop-while-frozen", check_stop_while_frozen},
    {"producer-outage", check_producer_outage},
    {"read", read_on_order},
    {"commit", commit_on_order},
};

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    size_t chosen = 0;
    while (strcmp(scenarios[chosen].name, argv[1]) != 0)
        CHECK(++chosen < sizeof scenarios / sizeof *scenarios);
    topics[0] = name = argv[3];
    topics[1] = leat_arena_printf(&arena, "%s-missing", name).data;
    settings = leat_settings_new();
    MUST(leat_settings_read_arguments(settings, &(int){1}, (char *[]){argv[0], NULL}));
    MUST(leat_settings_set(settings, "bootstrap.servers", argv[2]));
    MUST(open_platform(&kafka));
    bell = kafka->bell_new(kafka);

    lap(NULL);
    scenarios[chosen].run();

    kafka->bell_close(kafka, bell);
    kafka->close(kafka);
    leat_settings_free(settings);
    leat__arena_release(&arena);
    return 0;
}
