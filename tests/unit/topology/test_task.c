/* A task as the runtime sees it: merging, epochs, progress, poisons and the trace. */
#include "support.h"

#include "state/copy.h"
#include "topology/pack.h"

#define INBOX(messages) ((leat__inbox){.next = (messages), .end = (messages) + COUNT_OF(messages)})

static leat_topology *topology;
static leat_stream *in;
static rig test;

static void begin(void)
{
    topology = leat_topology_new("app");
    in = leat_source(topology, "in", NULL);
}

static void end(void)
{
    rig_close(&test);
}

TestSuite(task, .init = begin, .fini = end);

static void start(int32_t partitions)
{
    rig_prepare(&test, topology, partitions, NULL);
    rig_start(&test);
}

static void process(leat__inbox *inboxes, size_t limit_bytes)
{
    OK(leat__task_process(test.task, inboxes, NOW_MS, limit_bytes));
}

static void merge_with_second(void)
{
    leat_sink(leat_merge(leat_source(topology, "second", NULL), in), "out", NULL);
}

Test(task, merges_by_time_and_ties_go_to_the_lower_input)
{
    merge_with_second();
    start(1);
    leat__message a[] = {
        {record_of("a", "", 2), 0}, {record_of("a", "", 5), 1}, {record_of("a", "", 1), 2}};
    leat__message b[] = {{record_of("b", "", 1), 0},
                         {record_of("b", "", INT64_MAX), 3},
                         {record_of("b", "", 2), 4},
                         {record_of("b", "", 9), 5}};
    process((leat__inbox[]){INBOX(a), INBOX(b)}, SIZE_MAX);
    SAME(rig_commit(&test, "out"), "b=@1 a=@2 b=@2 a=@5 a=@1 b=@9");
    cr_assert_eq(leat__task_offset(test.task, 1).offset, 6);
}

Test(task, waits_for_an_input_that_has_more)
{
    merge_with_second();
    start(1);
    leat__message a[] = {{record_of("a", "", 1), 0}, {record_of("a", "", 8), 1}};
    leat__message b[] = {{record_of("b", "", 2), 0}};
    leat__inbox inboxes[] = {INBOX(a), INBOX(b)};
    inboxes[1].more = true;
    process(inboxes, SIZE_MAX);
    SAME(rig_commit(&test, "out"), "a=@1 b=@2");
    cr_assert_eq(inboxes[0].next, &a[1]);
    inboxes[1].more = false;
    process(inboxes, SIZE_MAX);
    SAME(rig_commit(&test, "out"), "a=@8");
}

Test(task, never_waits_for_an_input_that_it_does_not_read)
{
    merge_with_second();
    rig_prepare(&test, topology, 2, NULL);
    rig_topic(&test, "second")->partitions = 1;
    test.options.partition = 1;
    rig_start(&test);
    leat__message a[] = {{record_of("a", "", 1), 0}};
    process((leat__inbox[]){INBOX(a), {.more = true}}, SIZE_MAX);
    leat__task_skip_to(test.task, 1, 50);
    SAME(rig_commit(&test, "out"), "a=@1");
    cr_assert_eq(leat__task_offset(test.task, 1).offset, -1);
}

Test(task, passes_over_what_lies_before_its_position)
{
    leat_sink(in, "out", NULL);
    rig_prepare(&test, topology, 1, NULL);
    test.options.start = &(leat__offset){5, 0};
    rig_start(&test);
    leat__message messages[] = {{record_of("k", "old", 1), 4}, {record_of("k", "new", 1), 7}};
    leat__inbox inbox = {.next = messages, .end = messages + 1};
    process(&inbox, SIZE_MAX);
    cr_assert(inbox.next == inbox.end && !leat__task_dirty(test.task));
    process(&INBOX(messages), SIZE_MAX);
    SAME(rig_commit(&test, "out"), "k=new@1");

    leat__task_skip_to(test.task, 0, 8);
    cr_assert_not(leat__task_dirty(test.task));
    leat__task_skip_to(test.task, 0, 9);
    cr_assert(leat__task_dirty(test.task));
    cr_assert_eq(rig_seal(&test)->offsets[0].offset, 9);
    cr_assert_not(leat__task_dirty(test.task));
}

Test(task, an_epoch_stops_at_its_limit)
{
    leat_sink(in, "out", NULL);
    start(1);
    leat__message messages[100];
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        messages[i] = (leat__message){{.value = filler(1000), .timestamp_ms = 1}, (int64_t)i};
    leat__inbox inbox = INBOX(messages);
    process(&inbox, 10000);
    process(&inbox, 10000);
    cr_assert_eq(inbox.next - messages, 10);
    cr_assert_geq(leat__task_open_bytes(test.task), 10000);
    rig_commit(&test, "out");
    cr_assert_eq(leat__task_open_bytes(test.task), 0);
    process(&inbox, 0);
    cr_assert_eq(inbox.next - messages, 11);
}

Test(task, a_sealed_epoch_stays_whole_while_the_next_is_processed)
{
    leat_sink(leat_changes(leat_reduce(in, "t", join_values, NULL, NULL)), "out", NULL);
    leat_sink(in, "copy", NULL);
    start(1);
    OK(rig_put(&test, record_of("k", "a", 1)));
    const leat__epoch *first = rig_seal(&test);
    for (int i = 0; i < 100; i++)
        OK(rig_put(&test, record_of("k", i < 99 ? "delete" : "b", 2)));
    SAME(rig_outputs(&test, first, "out"), "k=a@1");
    SAME(rig_outputs(&test, first, "copy"), "k=a@1");
    cr_assert(first->sequence == 1 && first->grant == 1 && first->offsets[0].offset == 1);
    leat__task_commit(test.task, 1);
    rig_seal(&test);

    /* Closing forgets the second epoch, so its number is used again. */
    rig_start(&test);
    cr_assert_eq(leat__task_offset(test.task, 0).offset, 1);
    const leat__epoch *empty = rig_seal(&test);
    cr_assert(empty->sequence == 2 && empty->output_count == 1);
    cr_assert_eq(test.layout->topics[empty->outputs[0].topic].kind, LEAT__TOPIC_CHANGELOG);
    cr_assert_eq(empty->outputs[0].record.timestamp_ms, NOW_MS);
}

Test(task, writes_time_zero_as_one_and_counts_it)
{
    leat_sink(in, "out", NULL);
    add_guard(in);
    start(1);
    OK(rig_put(&test, record_of("k", "a", 0)));
    OK(rig_put(&test, record_of("k", "b!", 0)));
    OK(rig_put(&test, record_of("k", "c", 1)));
    const leat__epoch *epoch = rig_seal(&test);
    SAME(rig_outputs(&test, epoch, "out"), "k=a@1 k=c@1");
    leat__task_counts expected = {
        .records = 3, .outputs = 2, .dead_letters = 1, .zero_timestamps = 1};
    cr_assert_arr_eq(&epoch->counts, &expected, sizeof expected);
}

Test(task, spreads_null_keys_the_same_way_every_time)
{
    leat_sink(in, "out", LEAT_SINK(.partitions = 4));
    start(1);
    int32_t chosen[400];
    size_t counts[4] = {0};
    for (int run = 0; run < 2; run++) {
        for (size_t i = 0; i < COUNT_OF(chosen); i++) {
            leat__task_skip_to(test.task, 0, 4 * (int64_t)i);
            OK(rig_put(&test, record_of(NULL, "v", 1)));
        }
        const leat__epoch *epoch = rig_seal(&test);
        for (size_t i = 0; i < COUNT_OF(chosen); i++) {
            if (run)
                cr_assert_eq(epoch->outputs[i].partition, chosen[i]);
            else
                counts[chosen[i] = epoch->outputs[i].partition]++;
        }
        rig_start(&test);
    }
    for (size_t i = 0; i < 4; i++)
        cr_assert(counts[i] > 70 && counts[i] < 130, "%zu", counts[i]);
}

/* Checks that each record is in its key's partition and in order, and gives the largest pack. */
static size_t check_packs(const leat__epoch *epoch, int32_t partitions, size_t *records)
{
    int64_t last_ms[8] = {0};
    size_t largest = 0;
    for (size_t i = 0; i + 1 < epoch->output_count; i++) {
        const leat__output *output = &epoch->outputs[i];
        leat_bytes pack = output->record.value;
        int32_t count = 0;
        OK(leat__pack_check(pack, &count));
        cr_assert_eq(output->record.timestamp_ms, NOW_MS);
        if (count > 1 && pack.size > largest) largest = pack.size;
        leat_record record;
        for (size_t at = LEAT__PACK_HEAD_BYTES; (at = leat__pack_read(pack, at, NULL, &record));) {
            cr_assert(output->partition ==
                          leat_partitioner_murmur2()->partition(record.key, partitions, NULL) &&
                      record.timestamp_ms > last_ms[output->partition]);
            last_ms[output->partition] = record.timestamp_ms;
            ++*records;
        }
    }
    return largest;
}

Test(task, packs_by_partition_within_the_limits)
{
    leat_repartition(in, "r", LEAT_REPARTITION(.partitions = 3));
    rig_prepare(&test, topology, 1, NULL);
    const size_t limits[] = {1048588, 2000};
    for (size_t run = 0; run < COUNT_OF(limits); run++) {
        rig_topic(&test, "app-leat-repartition-r")->max_record_bytes = limits[run];
        rig_start(&test);
        for (int i = 1; i <= 600; i++) {
            size_t size = i == 300 ? limits[run] - 200 : 500;
            OK(rig_put(&test, (leat_record){.key = leat_arena_printf(test_arena(), "%d", i),
                                            .value = filler(size),
                                            .timestamp_ms = i}));
        }
        size_t records = 0;
        size_t largest = check_packs(rig_seal(&test), 3, &records);
        cr_assert_eq(records, 600);
        cr_assert(run ? largest <= 1872 : largest > 32000 && largest <= 32768, "%zu", largest);
    }
}

/* Input 0 is the repartition, and input 1 the source. */
static void read_own_repartition(void)
{
    leat_stream *moved = leat_repartition(leat_filter(in, value_holds, "never"), "r", NULL);
    leat_sink(leat_merge(in, moved), "out", NULL);
}

Test(task, merges_a_pack_record_by_record_and_stops_inside_it)
{
    read_own_repartition();
    start(1);
    leat_record records[] = {record_of("p", "", 1), record_of("p", "", 3), record_of("p", "", 5)};
    leat__message plain[] = {{record_of("s", "", 2), 0}, {record_of("s", "", 4), 1}};
    const char *expected[] = {"p=@1", "s=@2", "p=@3", "s=@4", "p=@5"};
    const int32_t indexes[] = {1, 1, 2, 2, 0};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        /* The same message, at another address. */
        leat__message packs[] = {{{.value = pack_of(records, 3), .timestamp_ms = NOW_MS}, 7}};
        process((leat__inbox[]){INBOX(packs), INBOX(plain)}, 1);
        SAME(rig_commit(&test, "out"), expected[i]);
        leat__offset next = leat__task_offset(test.task, 0);
        cr_assert(next.offset == (i < 4 ? 7 : 8) && next.index == indexes[i]);
        if (i == 2) rig_start(&test);
    }
}

Test(task, a_damaged_pack_is_one_dead_letter_and_a_later_one_stops_the_task)
{
    read_own_repartition();
    start(1);
    leat_record records[] = {record_of("p", "a", 1), record_of("p", "b", 2)};
    leat_bytes whole = pack_of(records, 2);
    char *later = memcpy(leat_arena_alloc(test_arena(), whole.size), whole.data, whole.size);
    later[3] = 2;
    leat__message packs[] = {{{.value = {whole.data, whole.size - 1}}, 0},
                             {record_of("k", NULL, 1), 1},
                             {{.value = whole}, 2},
                             {{.value = {later, whole.size}}, 3}};
    leat__inbox inboxes[] = {INBOX(packs), {0}};
    FAILS(leat__task_process(test.task, inboxes, NOW_MS, SIZE_MAX), LEAT_ERR_VERSION,
          "app-leat-repartition-r:0:3", "format 2");
    const leat__epoch *epoch = rig_seal(&test);
    SAME(rig_outputs(&test, epoch, "out"), "p=a@1 p=b@2");
    cr_assert(epoch->counts.dead_letters == 2 && epoch->offsets[0].offset == 3);
    cr_assert(leat_bytes_equal(epoch->outputs[0].record.value, packs[0].record.value));
    cr_assert_eq(inboxes[0].next, &packs[3]);
}

static leat_error *trace_check(leat_bytes bytes, void *user)
{
    leat_buf_printf(user, "[%s %.*s %d:%d]", test.trace.step, LEAT_FORMAT(bytes), test.trace.input,
                    (int)test.trace.offset);
    return NULL;
}

static int32_t trace_partition(leat_bytes key, int32_t partitions, void *user)
{
    (void)key, (void)partitions;
    leat_buf_printf(user, "[%s]", test.trace.step);
    return 0;
}

static void trace_around(leat_context *context, const leat_record *record, void *user)
{
    leat_forward(context, record);
    leat_buf_printf(user, "[%s]", test.trace.step);
}

Test(task, the_trace_names_the_step)
{
    leat_buf seen = leat_arena_buf(test_arena());
    leat_stream *stream = leat_source(
        topology, "in",
        LEAT_SOURCE(.key = LEAT_SERDE(.name = "spy", .check = trace_check, .user = &seen)));
    stream = leat_flat_map(leat_flat_map(stream, trace_around, &seen), trace_around, &seen);
    stream = leat_process(stream, "named", LEAT_PROCESSOR(.process = trace_around), &seen);
    leat_sink(leat_flat_map(stream, trace_around, &seen), "out",
              LEAT_SINK(.partitioner = LEAT_PARTITIONER(.name = "spy", .partition = trace_partition,
                                                        .user = &seen)));
    start(1);
    leat__task_skip_to(test.task, 0, 9);
    uint64_t units = test.trace.units;
    OK(rig_put(&test, record_of("k", "v", 1)));
    SAME(seen.data, "[source 'in' k 0:9][sink 'out'][flat_map #1 after 'named'][named]"
                    "[flat_map #2 after source 'in'][flat_map #1 after source 'in']");
    cr_assert(!test.trace.step && test.trace.input == -1 && test.trace.units == units + 1);
}

Test(task, a_poison_never_reaches_the_callbacks)
{
    leat_buf seen = leat_arena_buf(test_arena());
    leat_source(topology, "in",
                LEAT_SOURCE(.key = LEAT_SERDE(.name = "spy", .check = trace_check, .user = &seen)));
    rig_prepare(&test, topology, 1, NULL);
    test.options.poisons = &(leat__poison){.at = {0, 0}, .reason = "it crashed 3 nodes"};
    test.options.poison_count = 1;
    rig_start(&test);
    OK(rig_put(&test, record_of("a", "v", 1)));
    OK(rig_put(&test, record_of("b", "v", 1)));
    leat__task_set_poisons(test.task, &(leat__poison){0, {2, 0}, "it hangs", true}, 1);
    FAILS(rig_put(&test, record_of("c", "v", 1)), LEAT_ERR_CALLBACK, "in:0:2", "it hangs");
    SAME(seen.data, "[source 'in' b 0:1]");
    const leat__epoch *epoch = rig_seal(&test);
    SAME(header_of(&epoch->outputs[0].record, "leat.reason"), "it crashed 3 nodes");
    cr_assert(epoch->offsets[0].offset == 2 && epoch->counts.dead_letters == 1);
}

Test(task, progress_keeps_the_times_of_steps_that_are_gone)
{
    add_guard(in);
    rig_prepare(&test, topology, 1, NULL);
    rig_topic(&test, "in")->id.bytes[15] = 7;
    rig_start(&test);
    OK(rig_put(&test, record_of("k", "v", 30)));
    rig_commit(&test, "");
    cr_assert_eq(rig_progress(&test).inputs[0].id.bytes[15], 7);

    rig upgraded;
    begin();
    leat_count(in, "new", NULL);
    rig_prepare(&upgraded, topology, 1, NULL);
    leat__state *unused = upgraded.options.state;
    upgraded.options.state = test.options.state;
    rig_start(&upgraded);
    OK(rig_put(&upgraded, record_of("k", "v", 20)));
    rig_commit(&upgraded, "");
    upgraded.options.state = unused;
    rig_close(&upgraded);

    leat__progress progress = rig_progress(&test);
    cr_assert(progress.time_count == 2 && progress.stream_time_ms == 30);
    cr_assert(!strcmp(progress.times[0].step, "new") && progress.times[0].time_ms == 20);
    cr_assert(!strcmp(progress.times[1].step, "guard") && progress.times[1].time_ms == 30);
    cr_assert_eq(leat__progress_input(&progress, "in")->next.offset, 2);
}

static void put_keys(const leat_partitioner *partitioner, int from)
{
    for (int i = from; i < from + 200; i++) {
        leat_record record = record_of(leat_arena_printf(test_arena(), "%d", i).data, "v", 1);
        if (partitioner->partition(record.key, 4, NULL) == 0) OK(rig_put(&test, record));
    }
}

Test(task, warns_once_of_misplaced_keys_and_names_the_setting)
{
    leat_count(in, "counts", NULL);
    start(4);
    put_keys(leat_partitioner_murmur2(), 0);
    cr_assert_not(rig_seal(&test)->misplaced);
    leat__task_commit(test.task, 1);

    for (int run = 1; run <= 2; run++) {
        put_keys(leat_partitioner_crc32(), 1000 * run);
        cr_assert(rig_seal(&test)->misplaced);
        leat__task_commit(test.task, 1 + run);
        rig_start(&test);
    }
    cr_assert_eq(test.log_lines, 1);
    HOLDS(test.log.data, "'counts'");
    HOLDS(test.log.data, "ask every partition");
    HOLDS(test.log.data, "input.partitioner=crc32");
    leat__progress progress = rig_progress(&test);
    cr_assert(progress.store_count == 1 && progress.stores[0].misplaced);
    SAME(progress.stores[0].store, "counts");
    SAME(progress.stores[0].partitioner, "murmur2");
}

/* Runs `topology` for one epoch on the state of `test`, and gives what it logged. */
static const char *run_other_build(const char *setting)
{
    rig other;
    leat__task_close(test.task);
    test.task = NULL;
    rig_prepare(&other, topology, 4, setting ? LEAT_LIST(setting) : NULL);
    leat__state *unused = other.options.state;
    other.options.state = test.options.state;
    rig_start(&other);
    rig_commit(&other, "");
    const char *log = text_of(leat_buf_bytes(&other.log));
    other.options.state = unused;
    rig_close(&other);
    return log;
}

static const char *count_under(const char *setting)
{
    begin();
    leat_count(in, "counts", NULL);
    return run_other_build(setting);
}

static bool scatters(const char *partitioner)
{
    leat__progress progress = rig_progress(&test);
    return leat__progress_scatters(&progress, "counts", partitioner);
}

Test(task, checks_its_keys_again_under_another_partitioner)
{
    leat_count(in, "counts", NULL);
    start(4);
    cr_assert_not(scatters("crc32"), "an empty copy hides nothing");
    put_keys(leat_partitioner_crc32(), 0);
    rig_commit(&test, "");
    cr_assert(scatters("murmur2") && scatters("crc32"));

    cr_assert_null(strstr(count_under("input.partitioner=crc32"), "To fix"));
    cr_assert(!scatters("crc32") && scatters("murmur2"));
    cr_assert_null(strstr(count_under("input.partitioner=crc32"), "checking"));

    HOLDS(count_under("input.partitioner=fnv1a"), "its partitioner, fnv1a, puts in other");
    cr_assert(scatters("fnv1a"));
    begin();
    leat_count(in, "other", NULL);
    run_other_build(NULL);
    cr_assert(scatters("fnv1a"), "a build without the store keeps what is known of it");
    count_under("input.partitioner=crc32");
    cr_assert_not(scatters("crc32"));
}

Test(task, progress_keeps_the_offsets_of_inputs_that_are_gone)
{
    merge_with_second();
    start(4);
    leat__task_skip_to(test.task, 1, 77);
    rig_commit(&test, "");
    for (int run = 0; run < 2; run++) {
        begin();
        leat_sink(in, "out", NULL);
        run_other_build(NULL);
        leat__progress progress = rig_progress(&test);
        cr_assert(progress.input_count == 1 && progress.dormant_count == 1);
        cr_assert_eq(leat__progress_input(&progress, "second")->next.offset, 77);
    }
    rig_start(&test);
    cr_assert_eq(leat__task_offset(test.task, 1).offset, 77);
    rig_commit(&test, "");
    cr_assert(rig_progress(&test).input_count == 2 && rig_progress(&test).dormant_count == 0);
}

static void overwrite_both(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_store_put(leat_context_store(context, "other"), record->key, record->value);
    if (record->timestamp_ms < 3)
        leat_store_put(leat_context_store(context, "shared"), record->key, LEAT_LITERAL("later"));
}

static void forward_many(leat_context *context, void *user)
{
    (void)user;
    leat_store *shared = leat_context_store(context, "shared");
    leat_record record = {.key = LEAT_LITERAL("k"), .value = filler(1000)};
    leat_store_put(shared, record.key, LEAT_LITERAL("first"));
    leat_bytes read = leat_store_get(shared, record.key);
    for (; record.timestamp_ms < 2000; record.timestamp_ms++)
        leat_forward(context, &record);
    SAME(text_of(read), "first");
    SAME(text_of(leat_store_get(shared, record.key)), "later");
    cr_assert_eq(test.options.state->undo_count, 1);
    cr_assert_lt(test.options.state->pool.bytes, 20000);
}

Test(task, a_flush_keeps_its_reads_but_not_what_its_records_overwrite)
{
    leat_declare_store(topology, "shared", NULL);
    leat_declare_store(topology, "other", NULL);
    leat_stream *flushed = leat_process(
        in, NULL,
        LEAT_PROCESSOR(.process = pass_on, .flush = forward_many, .stores = LEAT_LIST("shared")),
        NULL);
    leat_process(flushed, NULL,
                 LEAT_PROCESSOR(.process = overwrite_both, .stores = LEAT_LIST("shared", "other")),
                 NULL);
    start(1);
    rig_commit(&test, "");
}
