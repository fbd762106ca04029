/* Operators when one commit holds many records, as on a node; and when their options change. */
#include "support.h"

#include <leat/join.h>
#include <leat/policy.h>

static leat_topology *topology;
static leat_stream *in;
static bench test;

static void begin(void)
{
    topology = leat_topology_new("app");
    in = leat_source(topology, "in", NULL);
    test = (bench){0};
}

static void end(void)
{
    if (test.driver)
        bench_close(&test);
    else
        leat_topology_free(topology);
}

TestSuite(batches, .init = begin, .fini = end);

static void start(void)
{
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
}

static leat_bytes pair_up(leat_context *context, leat_bytes key, leat_bytes first,
                          leat_bytes second, void *user)
{
    (void)key, (void)user;
    return leat_arena_printf(leat_scratch(context), "(%s,%s)", text_of(first), text_of(second));
}

static leat_table *right_table(void)
{
    return leat_to_table(leat_source(topology, "right", NULL), "r", NULL);
}

static void join_with(leat_table *right)
{
    leat_table *left = leat_to_table(in, "l", LEAT_TABLE(.emit = LEAT_EMIT_EVERY));
    leat_join_tables(left, right, "j", LEAT_JOIN(.join = pair_up, .type = LEAT_JOIN_LEFT));
    leat_sink(leat_changes(right), "out", NULL);
    start();
}

Test(batches, a_join_forgets_a_row_that_came_and_went)
{
    join_with(right_table());
    put(&test, "right", "k", "r", 1);
    put(&test, "in", "k", "l", 2);
    put(&test, "right", "k", NULL, 3);
    SAME(rows(&test, "j"), "k=(l,~)@3");
    SAME(outputs(&test, "out"), "");
}

Test(batches, a_join_forgets_a_row_that_passed_a_filter_for_a_moment)
{
    join_with(leat_map_rows(leat_filter_rows(right_table(), value_holds, "+"), take_value, NULL));
    put(&test, "right", "k", "+", 1);
    put(&test, "in", "k", "l", 2);
    put(&test, "right", "k", "-", 3);
    SAME(rows(&test, "j"), "k=(l,~)@3");
    SAME(outputs(&test, "out"), "");
}

static void join_by_foreign_key(rig *task)
{
    leat_join_tables(leat_to_table(in, "l", NULL), right_table(), "j",
                     LEAT_JOIN(.join = pair_up, .key = take_value));
    rig_prepare(task, topology, 1, NULL);
    topology = NULL;
}

/* The driver cannot put a repartition's record between two others of one commit. */
static void offer(rig *task, const char *topic, leat_record record)
{
    const leat__subtopology *own = &task->layout->subtopologies[task->options.subtopology];
    leat__inbox inboxes[2] = {{0}};
    size_t input = !strstr(task->layout->topics[own->inputs[0]].name, topic);
    leat__message message = {record, leat__task_offset(task->task, input).offset};
    inboxes[input] = (leat__inbox){.next = &message, .end = &message + 1};
    OK(leat__task_process(task->task, inboxes, NOW_MS, SIZE_MAX));
}

/* Commits, and gives the one pack that the task wrote. */
static leat_record commit_pack(rig *task)
{
    const leat__epoch *epoch = rig_seal(task);
    cr_assert_eq(epoch->output_count, 2);
    leat_record pack = {.value = leat_arena_copy(test_arena(), epoch->outputs->record.value)};
    leat__task_commit(task->task, (int64_t)epoch->sequence);
    return pack;
}

static void start_side(rig *task, const char *store)
{
    for (size_t i = 0; i < task->layout->store_count; i++)
        if (strcmp(task->layout->stores[i].name, store) == 0)
            task->options.subtopology = task->layout->stores[i].subtopology;
    rig_start(task);
}

static const char *result_of(rig *task, const char *key)
{
    leat__reading reading = {.value = leat_arena_buf(test_arena()), .bare = true};
    rig_commit(task, "out");
    OK(leat__state_read(task->options.state, "j", leat_text(key), &reading));
    return reading.found ? text_of(leat_buf_bytes(&reading.value)) : "~";
}

Test(batches, a_foreign_key_join_forgets_rows_that_came_and_went)
{
    rig left, right;
    join_by_foreign_key(&left);
    begin();
    join_by_foreign_key(&right);
    start_side(&left, "l");
    start_side(&right, "r");

    offer(&left, "in", record_of("k", "f", 1));
    offer(&right, "right", record_of("f", "r", 2));
    offer(&right, "asks", commit_pack(&left));
    offer(&right, "right", record_of("f", NULL, 3));
    offer(&left, "answers", commit_pack(&right));
    SAME(result_of(&left, "k"), "~");

    offer(&right, "right", record_of("f", "r", 4));
    leat_record slow_answer = commit_pack(&right);
    offer(&left, "in", record_of("k", NULL, 5));
    offer(&right, "asks", commit_pack(&left));
    offer(&left, "in", record_of("k", "f", 6));
    offer(&left, "answers", slow_answer);
    offer(&left, "in", record_of("k", NULL, 7));
    SAME(result_of(&left, "k"), "~");
    rig_close(&left);
    rig_close(&right);
}

static void expect_none_late(leat_stream *changes)
{
    leat_table *counts =
        leat_count(changes, "w", LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 10)));
    leat_sink(leat_late(counts), "late", NULL);
    start();
    put(&test, "in", "a", "v", 1);
    put(&test, "in", "b", "v", 2);
    put(&test, "in", "a", "v", 100);
    OK(leat_driver_commit(test.driver));
    SAME(outputs(&test, "late"), "");
}

Test(batches, a_table_makes_none_of_its_changes_late)
{
    expect_none_late(leat_changes(leat_to_table(in, "t", NULL)));
}

Test(batches, nor_through_a_repartition)
{
    expect_none_late(leat_rekey(leat_changes(leat_to_table(in, "t", NULL)), take_value, NULL));
}

static leat_bytes without_window(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    return (leat_bytes){record->key.data, record->key.size - sizeof(int64_t)};
}

Test(batches, an_idle_task_releases_no_window_ahead_of_its_last_update)
{
    leat_table *counts = leat_count(in, "w", LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 10)));
    leat_sink(leat_rekey(as_decimal(leat_suppress(counts, "s", NULL)), without_window, NULL), "out",
              NULL);
    leat_settings *settings = settings_of(LEAT_LIST("idle.timeout.ms=10"));
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH, .settings = settings));
    leat_settings_free(settings);
    put(&test, "in", "a", "v", 1);
    OK(leat_driver_commit(test.driver));
    put(&test, "in", "a", "v", 2);
    leat_driver_set_wall_time_ms(test.driver, NOW_MS + 100);
    OK(leat_driver_commit(test.driver));
    SAME(outputs(&test, "out"), "a=2@2");
}

Test(batches, a_window_that_expires_before_its_retention_is_reported_once)
{
    leat_count(in, "w",
               LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 10, .keep_ms = 100),
                          .policy = LEAT_POLICY(.ttl_ms = 50)));
    leat_sink(leat_rekey(leat_map_values(leat_expired(topology, "w"), without_window, NULL),
                         without_window, NULL),
              "out", NULL);
    start();
    put(&test, "in", "a", "v", 1);
    OK(leat_driver_commit(test.driver));
    put(&test, "in", "b", "v", 1000);
    OK(leat_driver_apply_policies(test.driver));
    SAME(outputs(&test, "out"), "a=a@1000");
}

static void close_after(rig *task, int64_t grace_ms)
{
    leat_table *counts =
        leat_count(in, "w",
                   LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 10, .grace_ms = grace_ms),
                              .emit = LEAT_EMIT_ON_CLOSE));
    leat_sink(leat_rekey(as_decimal(counts), without_window, NULL), "out", NULL);
    rig_prepare(task, topology, 1, NULL);
    topology = NULL;
}

Test(batches, an_open_window_gets_a_longer_grace)
{
    rig old, new;
    close_after(&old, 0);
    begin();
    close_after(&new, 50);
    rig_start(&old);
    OK(rig_put(&old, record_of("a", "v", 1)));
    rig_commit(&old, "out");

    OK(leat__layout_resolve(new.layout));
    old.options.layout = new.layout;
    rig_start(&old);
    OK(rig_put(&old, record_of("b", "v", 30)));
    OK(rig_put(&old, record_of("a", "v", 2)));
    OK(rig_put(&old, record_of("b", "v", 60)));
    SAME(rig_commit(&old, "out"), "a=2@2");
    rig_close(&old);
    rig_close(&new);
}

Test(batches, a_search_for_a_version_passes_no_longer_keys, .timeout = 30)
{
    leat_table *versions =
        leat_to_table(leat_source(topology, "right", NULL), "r", LEAT_TABLE(.history_ms = 1000));
    leat_sink(leat_join_table(in, versions, "j", LEAT_JOIN(.join = pair_up)), "out", NULL);
    start();
    put(&test, "right", "k", "r", 100);
    for (int i = 0; i < 40000; i++)
        put(&test, "right", leat_arena_printf(test_arena(), "k%d", i).data, "r", 100);
    for (int i = 0; i < 40000; i++)
        put(&test, "in", "k", "too early", 99);
    OK(leat_driver_commit(test.driver));
    SAME(outputs(&test, "out"), "");
}

static void one_group(leat_context *context, leat_record *row, void *user)
{
    (void)context, (void)user;
    row->key = LEAT_LITERAL("all");
}

Test(batches, a_row_that_was_replaced_in_time_does_not_expire_before_the_commit)
{
    leat_table *table = leat_to_table(in, "t", LEAT_TABLE(.policy = LEAT_POLICY(.ttl_ms = 50)));
    leat_sink(leat_changes(table), "changes", NULL);
    leat_sink(as_decimal(leat_regroup(table, "g", LEAT_GROUPING(.group = one_group), NULL)), "out",
              NULL);
    start();
    put(&test, "in", "a", "old", 1);
    put(&test, "in", "b", "old", 1);
    OK(leat_driver_commit(test.driver));
    put(&test, "in", "a", "new", 40);
    put(&test, "in", "b", NULL, 40);
    put(&test, "in", "c", "new", 60);
    OK(leat_driver_commit(test.driver));
    SAME(outputs(&test, "changes"), "a=old@1 b=old@1 a=new@40 b=~@40 c=new@60");
    SAME(outputs(&test, "out"), "all=2@1 all=2@60");
}
