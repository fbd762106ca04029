/* Every mistake that the builder catches, and what it copies. */
#include "support.h"

static leat_topology *topology;
static leat_stream *in;

static void begin(void)
{
    leat_topology_free(topology);
    topology = leat_topology_new("app");
    in = leat_source(topology, "in", NULL);
}

static void end(void)
{
    leat_topology_free(topology);
    topology = NULL;
}

TestSuite(builder, .init = begin, .fini = end);

/* Checks the mistake, and starts afresh. */
#define REFUSED(...)                                                                               \
    do {                                                                                           \
        FAILS(leat_topology_finish(topology, NULL), LEAT_ERR_TOPOLOGY, "topology 'app'", "To fix", \
              __VA_ARGS__);                                                                        \
        begin();                                                                                   \
    } while (0)

static const char *name_of_size(size_t size)
{
    return text_of(filler(size));
}

Test(builder, keeps_the_first_mistake_and_takes_null)
{
    cr_assert_null(leat_source(topology, "not a topic", NULL));
    cr_assert_null(leat_filter(in, value_holds, "a"));
    cr_assert_null(leat_count(in, "also bad", NULL));
    cr_assert_null(leat_changes(leat_count(leat_merge(NULL, NULL), "c", NULL)));
    leat_sink(leat_repartition(leat_output(NULL, 1), "r", NULL), "out", NULL);
    leat_declare_store(NULL, "s", NULL);
    leat_topology_fail(NULL, leat_error_new(LEAT_ERR_IO, "ignored"));
    FAILS(leat_topology_finish(topology, NULL), LEAT_ERR_TOPOLOGY, "'not a topic'");
    REFUSED("leat_source", "'not a topic'");
    FAILS(leat_topology_finish(NULL, NULL), LEAT_ERR_NO_MEMORY, "memory");
}

Test(builder, refuses_bad_names)
{
    const char *names[] = {"", "-a", ".", "a b", "a/b", "caf\xC3\xA9", name_of_size(101), NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        leat_topology *named = leat_topology_new(names[i]);
        FAILS(leat_topology_finish(named, NULL), LEAT_ERR_TOPOLOGY, "name", "To fix");
        leat_topology_free(named);
        leat_count(in, names[i], NULL);
        REFUSED("store");
        leat_repartition(in, names[i], NULL);
        REFUSED("repartition");
        if (!names[i]) continue;
        leat_process(in, names[i], LEAT_PROCESSOR(.process = pass_on), NULL);
        REFUSED("step");
        leat_source(topology, "other", LEAT_SOURCE(.name = names[i]));
        REFUSED("source 'other'", "sub-topology");
    }
    leat_count(leat_rekey(in, take_value, NULL), name_of_size(100), NULL);
    OK(leat_topology_finish(topology, NULL));
}

Test(builder, refuses_bad_topics)
{
    const char *names[] = {"", ".", "..", "a:b", name_of_size(250), NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        leat_source(topology, names[i], NULL);
        REFUSED("leat_source", "topic");
        leat_sink(in, names[i], NULL);
        REFUSED("leat_sink", "topic");
    }
    leat_source(topology, "a", LEAT_SOURCE(.more_topics = LEAT_LIST("b", "c d")));
    REFUSED("source 'a'", "'c d'");
    leat_source(topology, "a", LEAT_SOURCE(.more_topics = LEAT_LIST("b", "a")));
    REFUSED("'a' is listed twice");
}

Test(builder, refuses_topics_that_cannot_name_a_subtopology)
{
    leat_source(topology, name_of_size(240), NULL);
    REFUSED("too long", "`name`");
    leat_source(topology, ".hidden", NULL);
    REFUSED("'.hidden'", "`name`");
    leat_source(topology, name_of_size(249), LEAT_SOURCE(.name = "short"));
    OK(leat_topology_finish(topology, NULL));
}

Test(builder, refuses_repeated_names)
{
    leat_count(in, "twice", NULL);
    leat_count(in, "twice", NULL);
    REFUSED("two stores are named 'twice'");
    add_guard(add_guard(in));
    REFUSED("two steps are named 'guard'");
    leat_repartition(leat_repartition(in, "r", NULL), "r", NULL);
    REFUSED("two repartitions are named 'r'");
    leat_repartition(in, "in", NULL);
    REFUSED("two sub-topologies are named 'in'");
    leat_stream *first = leat_source(topology, "a", LEAT_SOURCE(.name = "x"));
    leat_merge(first, leat_source(topology, "b", LEAT_SOURCE(.name = "y")));
    REFUSED("both 'x' and 'y'");
}

Test(builder, refuses_undeclared_and_unused_stores)
{
    leat_process(in, NULL, LEAT_PROCESSOR(.process = pass_on, .stores = LEAT_LIST("lost")), NULL);
    REFUSED("processor #1 after source 'in'", "'lost' is not declared");
    leat_declare_store(topology, "idle", NULL);
    REFUSED("no step uses the store 'idle'");
    leat_process(in, NULL, LEAT_PROCESSOR(.process = pass_on, .stores = LEAT_LIST("late")), NULL);
    leat_declare_store(topology, "late", NULL);
    OK(leat_topology_finish(topology, NULL));
}

Test(builder, refuses_streams_of_another_topology)
{
    leat_topology *other = leat_topology_new("other");
    cr_assert_null(leat_merge(in, leat_source(other, "in", NULL)));
    FAILS(leat_topology_finish(other, NULL), LEAT_ERR_TOPOLOGY, "belongs to the topology 'app'");
    REFUSED("belongs to the topology 'other'");
    leat_topology_free(other);
    leat_merge(NULL, in);
    REFUSED("NULL");
}

Test(builder, refuses_building_after_finish_and_no_source)
{
    OK(leat_topology_finish(topology, NULL));
    OK(leat_topology_finish(topology, NULL));
    leat_sink(in, "out", NULL);
    REFUSED("leat_sink", "finished");

    leat_topology *empty = leat_topology_new("empty");
    FAILS(leat_topology_finish(empty, NULL), LEAT_ERR_TOPOLOGY, "no source", "leat_source");
    leat_topology_free(empty);
}

Test(builder, refuses_missing_callbacks)
{
    leat_stream *rest = in;
    cr_assert_null(leat_branch(in, NULL, NULL, &rest));
    cr_assert_null(rest);
    REFUSED("leat_branch", "NULL");
    leat_filter(in, NULL, NULL);
    REFUSED("leat_filter");
    leat_map(in, NULL, NULL);
    REFUSED("leat_map");
    leat_map_values(in, NULL, NULL);
    REFUSED("leat_map_values");
    leat_rekey(in, NULL, NULL);
    REFUSED("leat_rekey");
    leat_flat_map(in, NULL, NULL);
    REFUSED("leat_flat_map");
    leat_flat_map_values(in, NULL, NULL);
    REFUSED("leat_flat_map_values");
    leat_reduce(in, "t", NULL, NULL, NULL);
    REFUSED("table 't'", "NULL");
    leat_process(in, "p", NULL, NULL);
    REFUSED("`process`");
}

static int32_t always_zero(leat_bytes key, int32_t partitions, void *user)
{
    (void)key, (void)partitions, (void)user;
    return 0;
}

Test(builder, refuses_bad_options)
{
    leat_sink(in, "out", LEAT_SINK(.partitions = -1));
    REFUSED("sink 'out'", "-1 partitions");
    leat_repartition(in, "r", LEAT_REPARTITION(.partitions = INT64_C(1) << 32));
    REFUSED("repartition 'r'", "4294967296");
    leat_sink(in, "out", LEAT_SINK(.topic_config = LEAT_LIST("compact")));
    REFUSED("KEY=VALUE");
    leat_sink(in, "out", LEAT_SINK(.partitions = 2));
    leat_sink(in, "out", LEAT_SINK(.partitions = 3));
    REFUSED("earlier sink");
    leat_sink(
        in, "out",
        LEAT_SINK(.partitioner = LEAT_PARTITIONER(.name = "crc32", .partition = always_zero)));
    REFUSED("built-in");
    leat_sink(in, "out", LEAT_SINK(.partitioner = LEAT_PARTITIONER(.partition = always_zero)));
    REFUSED("partitioner has no name");
    leat_count(in, "t", LEAT_TABLE(.key = LEAT_SERDE(.name = NULL)));
    REFUSED("serde has no name");
    leat_count(in, "t", LEAT_TABLE(.emit = 7));
    REFUSED("`emit` cannot be 7");
    leat_process(in, "p", LEAT_PROCESSOR(.process = pass_on, .flags = 64), NULL);
    REFUSED("0x40");
    leat_output(in, 1);
    REFUSED("source 'in'", "one output");
}

Test(builder, states_its_limits)
{
    leat_stream *deep = in;
    for (int i = 0; i < 600; i++)
        deep = leat_filter(deep, value_holds, "");
    REFUSED("more than 512 steps follow");
    for (int i = 0; i < 5000; i++)
        leat_flat_map(in, pass_on, NULL);
    REFUSED("more than 4096 steps");
    for (int i = 0; i < 1100; i++)
        leat_declare_store(topology, leat_arena_printf(test_arena(), "s%d", i).data, NULL);
    REFUSED("more than 1024 stores");
    leat_output(add_guard(in), SIZE_MAX);
    REFUSED("limit of 1024 outputs");

    static const char *topics[2000];
    for (size_t i = 0; i + 1 < COUNT_OF(topics); i++)
        topics[i] = "t";
    leat_source(topology, "a", LEAT_SOURCE(.more_topics = topics));
    REFUSED("more than 1024 items");
}

Test(builder, runs_the_deepest_topology)
{
    for (int i = 0; i < 510; i++)
        in = leat_filter(in, value_holds, "");
    leat_sink(in, "out", NULL);
    bench test = bench_open(topology, NULL);
    put(&test, "in", "k", "v", 1);
    SAME(outputs(&test, "out"), "k=v@1");
    leat_driver_close(test.driver);
}

static void count_call(void *user)
{
    ++*(int *)user;
}

Test(builder, destroys_each_user_once)
{
    int calls = 0;
    const leat_processor *processor = LEAT_PROCESSOR(.process = pass_on, .destroy = count_call);
    leat_process(in, "kept", processor, &calls);
    cr_assert_eq(calls, 0);
    leat_process(NULL, "no-stream", processor, &calls);
    leat_process(in, "kept", processor, &calls);
    leat_process(in, "after-a-mistake", processor, &calls);
    cr_assert_eq(calls, 3);
    begin();
    cr_assert_eq(calls, 4);
}

Test(builder, gives_defaults_to_an_older_caller)
{
    leat_sink_options older = {offsetof(leat_sink_options, partitions), .partitions = -5};
    leat_processor processor = {offsetof(leat_processor, flags), pass_on, .flags = 99, .kind = "?"};
    leat_table_options table = {offsetof(leat_table_options, emit), .emit = 7};
    leat_stream *passed = leat_process(in, NULL, &processor, NULL);
    cr_assert(leat_stream_rekeyed(passed));
    leat_sink(leat_changes(leat_count(passed, "t", &table)), "out", &older);
    OK(leat_topology_finish(topology, NULL));
}

Test(builder, takes_a_newer_caller_only_if_it_uses_nothing_new)
{
    struct {
        leat_source_options known;
        int64_t added;
    } newer = {.known.struct_size = sizeof newer};
    cr_assert_not_null(leat_source(topology, "a", &newer.known));
    newer.added = 1;
    cr_assert_null(leat_source(topology, "b", &newer.known));
    FAILS(leat_topology_finish(topology, NULL), LEAT_ERR_ARGUMENT, "source 'b'",
          "leat_source_options");
}

Test(builder, copies_what_options_point_to)
{
    char name[] = "mine";
    char pair[] = "a=b";
    const char *list[] = {name, NULL};
    const char *config[] = {pair, NULL};
    leat_serde serde = {sizeof serde, .name = name};
    leat_partitioner partitioner = {sizeof partitioner, .name = name, .partition = always_zero};
    leat_declare_store(topology, name, LEAT_STORE(.key = &serde, .partitioner = &partitioner));
    leat_stream *source = leat_source(topology, "z", LEAT_SOURCE(.more_topics = list));
    leat_process(source, name, LEAT_PROCESSOR(.process = pass_on, .stores = list), NULL);
    leat_sink(in, "out", LEAT_SINK(.topic_config = config));
    name[0] = pair[0] = '?';
    list[0] = config[0] = NULL;
    memset(&serde, 0, sizeof serde);
    memset(&partitioner, 0, sizeof partitioner);

    rig test;
    rig_prepare(&test, topology, 1, NULL);
    topology = NULL;
    const leat__store_layout *store = leat__layout_store(test.layout, "mine");
    SAME(store->key->name, "mine");
    SAME(store->partitioner->name, "mine");
    cr_assert_eq(store->partitioner->partition, always_zero);
    SAME(test.layout->subtopologies[store->subtopology].name, "mine");
    SAME(rig_topic(&test, "out")->config[0], "a=b");
    rig_close(&test);
}
