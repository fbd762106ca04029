/* Seeded runs: against a simple model, and against the same run with restarts. */
#include "support.h"

#include <inttypes.h>

enum {
    KEYS = 12,
    WORDS = 9
};

static void split_words(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    for (size_t i = 0; i < record->value.size; i++) {
        leat_record word = *record;
        word.key = word.value = (leat_bytes){(const char *)record->value.data + i, 1};
        leat_forward(context, &word);
    }
}

static leat_bytes take_time(leat_context *context, leat_bytes row, const leat_record *record,
                            void *user)
{
    (void)row, (void)record, (void)user;
    return leat_arena_printf(leat_scratch(context), "%" PRId64, leat_stream_time_ms(context));
}

/* The guard sits after the fan-out, so a '!' is rejected only once earlier letters are packed. */
static leat_topology *build(void)
{
    leat_topology *topology = leat_topology_new("app");
    leat_stream *in = leat_source(topology, "a", LEAT_SOURCE(.more_topics = LEAT_LIST("b")));
    leat_sink(leat_changes(leat_aggregate(in, "lines", join_values, NULL, NULL)), "lines", NULL);
    leat_sink(leat_changes(leat_aggregate(in, "clock", take_time, NULL, NULL)), "clock", NULL);
    leat_stream *words = add_guard(leat_flat_map(in, split_words, NULL));
    leat_sink(as_decimal(leat_count(words, "words", NULL)), "words", NULL);
    return topology;
}

typedef struct model {
    leat_buf lines[KEYS];
    int64_t words[WORDS];
    size_t rejected;
} model;

static leat_record next_record(uint64_t *seed, model *expected)
{
    uint32_t key = random_below(seed, KEYS);
    char *value = leat__arena_array(test_arena(), 6, 1);
    for (size_t i = random_below(seed, 6); i-- > 0;)
        value[i] = random_below(seed, 20) ? (char)('a' + random_below(seed, WORDS)) : '!';
    int64_t time_ms = random_below(seed, 25) ? 1 + random_below(seed, 1000) : INT64_MAX;

    if (strchr(value, '!') || time_ms == INT64_MAX) {
        expected->rejected++;
    } else {
        if (!expected->lines[key].arena) expected->lines[key] = leat_arena_buf(test_arena());
        leat_buf_printf(&expected->lines[key], "+%s", value);
        for (const char *word = value; *word; word++)
            expected->words[*word - 'a']++;
    }
    return record_of(leat_arena_printf(test_arena(), "k%u", key).data, value, time_ms);
}

static void check_against(const bench *test, const model *expected)
{
    leat_bytes value = LEAT_NULL;
    for (int key = 0; key < KEYS; key++) {
        OK(leat_driver_get(test->driver, "lines", leat_arena_printf(test_arena(), "k%d", key),
                           &value));
        SAME(text_of(value), expected->lines[key].data ? expected->lines[key].data : "~");
    }
    for (int word = 0; word < WORDS; word++) {
        int64_t count = 0;
        OK(leat_driver_get(test->driver, "words", (leat_bytes){&"abcdefghi"[word], 1}, &value));
        cr_assert_eq(leat_int64_decode(value, &count) ? count : 0, expected->words[word]);
    }
    size_t letters = 0;
    while (has_dead_letter(test))
        letters++;
    cr_assert_eq(letters, expected->rejected);
}

Test(properties, any_commits_and_restarts_give_the_state_of_the_model)
{
    for (uint64_t run = 1; run <= 40; run++) {
        uint64_t seed = run;
        model expected = {0};
        bench test = bench_open(build(), LEAT_DRIVER(.partitions = 1 + random_below(&seed, 5),
                                                     .flags = LEAT_DRIVER_BATCH));
        for (int i = 0; i < 300; i++) {
            leat_record record = next_record(&seed, &expected);
            OK(leat_driver_send(test.driver, random_below(&seed, 2) ? "a" : "b", &record));
            if (!random_below(&seed, 15)) OK(leat_driver_commit(test.driver));
            if (!random_below(&seed, 80)) OK(leat_driver_restart(test.driver, NULL));
        }
        OK(leat_driver_commit(test.driver));
        check_against(&test, &expected);
        bench_close(&test);
    }
}

Test(properties, a_restart_after_every_record_changes_nothing)
{
    const char *topics[] = {"lines", "clock", "words", "app-dead-letters"};
    for (uint64_t run = 1; run <= 6; run++) {
        uint64_t seed = run;
        model expected = {0};
        const leat_driver_options *options = LEAT_DRIVER(.partitions = 1 + (int64_t)run % 3);
        bench steady = bench_open(build(), options);
        bench restarted = bench_open(build(), options);
        for (int i = 0; i < 80; i++) {
            leat_record record = next_record(&seed, &expected);
            OK(leat_driver_send(steady.driver, i % 3 ? "a" : "b", &record));
            OK(leat_driver_send(restarted.driver, i % 3 ? "a" : "b", &record));
            OK(leat_driver_restart(restarted.driver, NULL));
        }
        for (size_t i = 0; i < COUNT_OF(topics); i++) {
            const char *written = outputs(&steady, topics[i]);
            cr_assert_gt(strlen(written), 0);
            SAME(outputs(&restarted, topics[i]), written);
        }
        bench_close(&steady);
        bench_close(&restarted);
    }
}

/* However the inputs are cut into batches and epochs, the merge gives one order. */
Test(properties, the_merge_does_not_depend_on_batches_or_epochs)
{
    enum {
        RECORDS = 40
    };
    for (uint64_t run = 1; run <= 30; run++) {
        uint64_t seed = run;
        leat_record records[2][RECORDS];
        leat__message messages[2][RECORDS];
        size_t counts[2] = {0, RECORDS};
        for (int64_t i = 0; i < RECORDS; i++) {
            records[0][i] = record_of("p", "", 1 + i + random_below(&seed, 9));
            records[1][i] = record_of("s", "", 1 + i + random_below(&seed, 9));
            messages[1][i] = (leat__message){records[1][i], 2 * i};
        }
        for (uint32_t at = 0, size = 0; at < RECORDS; at += size) {
            size = 1 + random_below(&seed, RECORDS - at < 7 ? RECORDS - at : 7);
            messages[0][counts[0]++] =
                (leat__message){{.value = pack_of(&records[0][at], size)}, at};
        }
        leat_buf expected = leat_arena_buf(test_arena());
        for (size_t p = 0, s = 0; p + s < 2 * RECORDS;) {
            bool packed = s == RECORDS ||
                          (p < RECORDS && records[0][p].timestamp_ms <= records[1][s].timestamp_ms);
            const leat_record *next = packed ? &records[0][p++] : &records[1][s++];
            leat_buf_printf(&expected, " %s=@%" PRId64, text_of(next->key), next->timestamp_ms);
        }

        leat_topology *topology = leat_topology_new("app");
        leat_stream *in = leat_source(topology, "in", NULL);
        leat_sink(leat_merge(in, leat_repartition(in, "r", NULL)), "out", NULL);
        rig test;
        rig_prepare(&test, topology, 1, NULL);
        rig_start(&test);
        leat_buf actual = leat_arena_buf(test_arena());
        for (int turn = 0; turn < 2000 && actual.size < expected.size; turn++) {
            leat__inbox inboxes[2];
            for (size_t i = 0; i < 2; i++) {
                size_t shown = random_below(&seed, (uint32_t)counts[i] + 5);
                if (shown > counts[i]) shown = counts[i];
                inboxes[i] = (leat__inbox){messages[i], messages[i] + shown, shown < counts[i]};
            }
            OK(leat__task_process(test.task, inboxes, NOW_MS, random_below(&seed, 600)));
            const char *written = rig_commit(&test, "out");
            if (*written) leat_buf_printf(&actual, " %s", written);
            if (!random_below(&seed, 4)) rig_start(&test);
        }
        SAME(actual.data, expected.data);
        rig_close(&test);
    }
}
