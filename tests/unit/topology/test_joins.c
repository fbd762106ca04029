/* What tests/conformance leaves out: several partitions, batches, large sizes, and mistakes. */
#include "support.h"

#include <inttypes.h>
#include <leat/join.h>

static leat_topology *topology;
static leat_stream *left, *right;
static bench test;

static void begin(void)
{
    topology = leat_topology_new("app");
    left = leat_source(topology, "left", NULL);
    right = leat_source(topology, "right", NULL);
    test = (bench){0};
}

static void end(void)
{
    if (test.driver)
        bench_close(&test);
    else
        leat_topology_free(topology);
}

TestSuite(joins, .init = begin, .fini = end);

static leat_bytes pair_up(leat_context *context, leat_bytes key, leat_bytes first,
                          leat_bytes second, void *user)
{
    (void)key, (void)user;
    return leat_arena_printf(leat_scratch(context), "(%s,%s)", text_of(first), text_of(second));
}

static leat_bytes unless_dash(leat_context *context, const leat_record *record, void *user)
{
    return value_holds(context, record, "-") ? LEAT_NULL : take_value(context, record, user);
}

static const char *numbered(uint32_t number)
{
    return leat_arena_printf(test_arena(), "%" PRIu32, number).data;
}

static leat_table *add_foreign_key_join(leat_join_type type)
{
    return leat_join_tables(leat_to_table(left, "l", NULL), leat_to_table(right, "r", NULL), "j",
                            LEAT_JOIN(.join = pair_up, .key = unless_dash, .type = type));
}

static size_t take_outputs(void)
{
    size_t count = 0;
    OK(leat_driver_commit(test.driver));
    for (leat_record record; leat_driver_receive(test.driver, "out", &record);)
        count++;
    return count;
}

Test(joins, a_left_record_is_given_up_only_after_its_span)
{
    leat_sink(
        leat_join_streams(left, right, "j",
                          LEAT_JOIN(.join = pair_up, .type = LEAT_JOIN_LEFT, .after_ms = 100)),
        "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "left", "a", "A", 0);
    put(&test, "left", "b", "B", 0);
    put(&test, "right", "x", "r", 50);
    put(&test, "right", "a", "r", 100);
    SAME(outputs(&test, "out"), "a=(A,r)@100");
    put(&test, "right", "y", "r", 201);
    SAME(outputs(&test, "out"), "b=(B,~)@0");
}

Test(joins, a_foreign_key_comes_and_goes)
{
    leat_sink(leat_changes(add_foreign_key_join(LEAT_JOIN_INNER)), "out", NULL);
    test = bench_open(topology, LEAT_DRIVER(.partitions = 3));
    put(&test, "right", "f1", "one", 0);
    put(&test, "right", "f2", "two", 0);
    const char *const values[] = {"-", "f1", "f2", "-", "f1", NULL};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        put(&test, "left", "k", values[i], (int64_t)i);
    SAME(outputs(&test, "out"), "k=(f1,one)@1 k=(f2,two)@2 k=~@3 k=(f1,one)@4 k=~@5");
    SAME(rows(&test, "j.pointers"), "");
}

Test(joins, a_row_that_many_point_to_tells_each_once)
{
    leat_sink(leat_changes(add_foreign_key_join(LEAT_JOIN_INNER)), "out", NULL);
    test = bench_open(topology, LEAT_DRIVER(.partitions = 2, .flags = LEAT_DRIVER_BATCH));
    for (uint32_t i = 0; i < 3000; i++)
        put(&test, "left", numbered(i), i % 3 ? "f" : "ff", 1);
    cr_assert_eq(take_outputs(), 0);
    put(&test, "right", "f", "v", 2);
    cr_assert_eq(take_outputs(), 2000);
}

Test(joins, a_busy_key_finds_all_its_matches_and_then_forgets_them)
{
    leat_sink(leat_join_streams(left, right, "j", LEAT_JOIN(.join = pair_up, .after_ms = 2000)),
              "out", NULL);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    for (uint32_t i = 0; i < 2000; i++)
        put(&test, "left", "k", "some twenty letters.", 1000 + i * 7 % 2000);
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "right", "k", "r", 3500);
    OK(leat_driver_commit(test.driver));
    int64_t count = 0;
    for (leat_record record; leat_driver_receive(test.driver, "out", &record); count++)
        cr_assert_eq(record.timestamp_ms, 3500);
    cr_assert_eq(count, 1500);
    cr_assert_str_not_empty(rows(&test, "j.left-chunks"));
    put(&test, "left", "other", "v", 9000);
    SAME(rows(&test, "j.left-chunks"), "");
    cr_assert_eq(strncmp(rows(&test, "j.left"), "other=", 6), 0);
}

static void group_by_value(leat_context *context, leat_record *row, void *user)
{
    row->key = take_value(context, row, user);
}

static leat_error *add_row(const leat_entry *row, void *text)
{
    int64_t count = -1;
    if (row->value.size && !*(const char *)row->value.data) leat_int64_decode(row->value, &count);
    if (count > 0) leat_buf_printf(text, "%s=%" PRId64 " ", text_of(row->key), count);
    if (count < 0) leat_buf_printf(text, "%s=%s ", text_of(row->key), text_of(row->value));
    return NULL;
}

/* The final rows of a foreign-key join, its join with a view, and their counts by value. */
static const char *final_rows(uint64_t seed, int64_t partitions, uint32_t batch)
{
    leat_table *pointing = add_foreign_key_join(seed % 2 ? LEAT_JOIN_LEFT : LEAT_JOIN_INNER);
    leat_table *some = leat_filter_rows(
        leat_to_table(leat_rekey(right, take_value, NULL), "by-value", NULL), value_holds, "1");
    leat_table *both = leat_join_tables(pointing, some, "both",
                                        LEAT_JOIN(.join = pair_up, .type = LEAT_JOIN_OUTER));
    leat_regroup(both, "groups", LEAT_GROUPING(.group = group_by_value), NULL);
    test = bench_open(topology, LEAT_DRIVER(.partitions = partitions, .flags = LEAT_DRIVER_BATCH));
    for (uint32_t i = 1; i <= 300; i++) {
        const char *topic = random_below(&seed, 3) ? "left" : "right";
        const char *key = numbered(random_below(&seed, 12));
        uint32_t value = random_below(&seed, 16);
        put(&test, topic, key, value > 13 ? NULL : value == 13 ? "-" : numbered(value), i);
        if (i % batch == 0) OK(leat_driver_commit(test.driver));
    }
    leat_buf text = leat_arena_buf(test_arena());
    OK(leat_driver_scan(test.driver, "both", add_row, &text));
    OK(leat_driver_scan(test.driver, "groups", add_row, &text));
    cr_assert_not(has_dead_letter(&test));
    end();
    begin();
    return text_of(leat_buf_bytes(&text));
}

Test(joins, partitions_and_batches_change_no_final_row)
{
    for (uint64_t seed = 1; seed <= 12; seed++) {
        const char *plain = final_rows(seed, 1, 1);
        HOLDS(plain, "=((");
        SAME(final_rows(seed, 4, 7), plain);
        SAME(final_rows(seed, 3, 60), plain);
    }
}

Test(joins, versions_beyond_the_history_are_late_and_then_removed)
{
    leat_table *versions = leat_to_table(right, "v", LEAT_TABLE(.history_ms = 100));
    leat_sink(leat_late(versions), "late", NULL);
    leat_sink(leat_join_table(left, versions, "j", LEAT_JOIN(.join = pair_up)), "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "right", "a", "1", 10);
    put(&test, "right", "a", "2", 20);
    put(&test, "right", "b", "1", 10);
    put(&test, "right", "b", NULL, 20);
    put(&test, "left", "a", "x", 15);
    put(&test, "right", "a", "3", 1000);
    put(&test, "right", "a", "4", 899);
    put(&test, "left", "a", "y", 950);
    SAME(outputs(&test, "out"), "a=(x,1)@15 a=(y,2)@950");
    SAME(outputs(&test, "late"), "a=4@899");
    const char *kept = rows(&test, "v");
    cr_assert(strstr(kept, "2@20 ") && !strstr(kept, "@10 ") && !strchr(kept, 'b'), "%s", kept);
}

Test(joins, a_record_that_waits_keeps_its_headers)
{
    leat_table *versions = leat_to_table(right, "v", LEAT_TABLE(.history_ms = 100));
    leat_sink(leat_join_table(left, versions, "j", LEAT_JOIN(.join = pair_up, .grace_ms = 10)),
              "out", NULL);
    test = bench_open(topology, NULL);
    leat_record record = record_of("a", "x", 5);
    leat_record_set_header(&record, test_arena(), "trace", LEAT_LITERAL("7"));
    OK(leat_driver_send(test.driver, "left", &record));
    put(&test, "right", "a", "1", 4);
    put(&test, "left", "b", "y", 15);
    cr_assert(leat_driver_receive(test.driver, "out", &record));
    SAME(text_of(record.value), "(x,1)");
    SAME(header_of(&record, "trace"), "7");
}

Test(joins, every_task_sees_a_global_table)
{
    leat_global *names = leat_global_table(topology, "names", "g", NULL);
    leat_sink(leat_join_global(left, names, LEAT_JOIN(.join = pair_up, .key = take_value)), "out",
              NULL);
    test = bench_open(topology, LEAT_DRIVER(.partitions = 5));
    put(&test, "names", "n", "name", 1);
    for (uint32_t i = 0; i < 20; i++)
        put(&test, "left", numbered(i), "n", 2);
    put(&test, "names", "n", NULL, 3);
    put(&test, "left", "k", "n", 4);
    cr_assert_eq(take_outputs(), 20);
}

#define REFUSED(call, ...)                                                                         \
    do {                                                                                           \
        call;                                                                                      \
        FAILS(leat_topology_finish(topology, NULL), LEAT_ERR_TOPOLOGY, "To fix", __VA_ARGS__);     \
        end();                                                                                     \
        begin();                                                                                   \
    } while (0)
#define LOOK_UP(options, ...)                                                                      \
    leat_join_table(left, leat_count(right, "r", options), "j",                                    \
                    LEAT_JOIN(.join = pair_up, __VA_ARGS__))

Test(joins, mistakes_are_named)
{
    REFUSED(leat_join_streams(left, right, "j", NULL), "'j'", "join");
    REFUSED(leat_join_streams(left, right, NULL, LEAT_JOIN(.join = pair_up)), "name");
    REFUSED(leat_join_streams(left, right, "j", LEAT_JOIN(.join = pair_up, .key = take_value)),
            "key");
    REFUSED(LOOK_UP(NULL, .type = LEAT_JOIN_OUTER), "outer");
    REFUSED(LOOK_UP(NULL, .grace_ms = 5), "history_ms");
    REFUSED(LOOK_UP(NULL, .before_ms = 5), "before_ms");
    REFUSED(LOOK_UP(LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 5)), .user = NULL), "window");
    REFUSED(add_foreign_key_join(LEAT_JOIN_OUTER), "outer");
    leat_global_table(topology, "left", "g", NULL);
    FAILS(leat_driver_open(topology, NULL, &test.driver), LEAT_ERR_TOPOLOGY, "'left'", "global");
}
