/* Sub-topologies, topic names, partition counts and partitioners. */
#include "support.h"

/* "name[input,input]xpartitions ..." */
static const char *shape(const leat__layout *layout)
{
    leat_buf out = leat_arena_buf(test_arena());
    for (size_t s = 0; s < layout->subtopology_count; s++) {
        const leat__subtopology *part = &layout->subtopologies[s];
        leat_buf_printf(&out, "%s%s[", s ? " " : "", part->name);
        for (size_t i = 0; i < part->input_count; i++)
            leat_buf_printf(&out, "%s%s", i ? "," : "", layout->topics[part->inputs[i]].name);
        leat_buf_printf(&out, "]x%d", part->partitions);
    }
    return out.data;
}

static leat_topology *word_count(void)
{
    leat_topology *topology = leat_topology_new("app");
    leat_stream *words = leat_rekey(leat_source(topology, "lines", NULL), take_value, NULL);
    leat_sink(leat_changes(leat_count(words, "counts", NULL)), "out", NULL);
    return topology;
}

Test(layout, names_every_topic_and_numbers_the_tasks)
{
    rig test;
    rig_prepare(&test, word_count(), 4, LEAT_LIST("application.id=shop"));
    OK(leat__layout_resolve(test.layout));
    SAME(shape(test.layout), "counts[shop-leat-repartition-counts]x4 lines[lines]x4");
    cr_assert_eq(test.layout->task_count, 8);
    cr_assert_eq(test.layout->subtopologies[1].first_task, 4);
    cr_assert_eq(test.layout->topic_count, 8);
    cr_assert_not(rig_topic(&test, "lines")->written);
    cr_assert(rig_topic(&test, "out")->written);
    cr_assert_eq(rig_topic(&test, "out")->partitions, 4);
    cr_assert_eq(rig_topic(&test, "shop-leat-changelog-lines")->partitions, 4);
    cr_assert_eq(rig_topic(&test, "shop-leat-changelog-counts")->kind, LEAT__TOPIC_CHANGELOG);
    cr_assert_eq(rig_topic(&test, "shop-dead-letters")->partitions, 1);
    SAME(test.layout->topics[test.layout->plan].name, "shop-leat-plan");
    SAME(test.layout->topics[test.layout->status].name, "shop-leat-status");
    const leat__store_layout *store = leat__layout_store(test.layout, "counts");
    SAME(store->key->name, leat_serde_string()->name);
    SAME(store->value->name, leat_serde_int64()->name);
    cr_assert_null(leat__layout_store(test.layout, "other"));
    rig_close(&test);
}

Test(layout, groups_by_topic_and_by_store)
{
    leat_topology *topology = leat_topology_new("app");
    const leat_processor *sharer = LEAT_PROCESSOR(.process = pass_on, .stores = LEAT_LIST("s"));
    leat_declare_store(topology, "s", NULL);
    leat_source(topology, "z", LEAT_SOURCE(.more_topics = LEAT_LIST("m")));
    leat_process(leat_source(topology, "y", NULL), NULL, sharer, NULL);
    leat_source(topology, "b", LEAT_SOURCE(.name = "named"));
    leat_source(topology, "n", LEAT_SOURCE(.more_topics = LEAT_LIST("z")));
    leat_process(leat_source(topology, "c", NULL), NULL, sharer, NULL);

    rig test;
    rig_prepare(&test, topology, 2, NULL);
    rig_topic(&test, "n")->partitions = 5;
    OK(leat__layout_resolve(test.layout));
    SAME(shape(test.layout), "c[c,y]x2 m[m,n,z]x5 named[b]x2");
    rig_close(&test);
}

static leat_topology *meeting(const leat_repartition_options *options)
{
    leat_topology *topology = leat_topology_new("app");
    leat_stream *moved = leat_repartition(leat_source(topology, "a", NULL), "r", options);
    leat_count(leat_merge(moved, leat_source(topology, "b", NULL)), "both", NULL);
    leat_count(leat_rekey(moved, take_value, NULL), "alone", NULL);
    return topology;
}

Test(layout, a_repartition_follows_the_sources_that_it_meets)
{
    rig test;
    rig_prepare(&test, meeting(NULL), 3, LEAT_LIST("input.partitioner=crc32"));
    rig_topic(&test, "b")->partitions = 2;
    OK(leat__layout_resolve(test.layout));
    SAME(shape(test.layout),
         "a[a]x3 alone[app-leat-repartition-alone]x2 b[app-leat-repartition-r,b]x2");
    SAME(leat__layout_store(test.layout, "both")->partitioner->name, "crc32");
    SAME(leat__layout_store(test.layout, "alone")->partitioner->name, "murmur2");
    rig_close(&test);

    rig_prepare(&test, meeting(NULL), 3, LEAT_LIST("input.partitioner=none"));
    SAME(leat__layout_store(test.layout, "both")->partitioner->name, "none");
    rig_close(&test);
}

Test(layout, repartitions_that_share_a_store_get_one_count)
{
    leat_topology *topology = leat_topology_new("app");
    leat_count(leat_merge(leat_repartition(leat_source(topology, "a", NULL), "p", NULL),
                          leat_repartition(leat_source(topology, "b", NULL), "q", NULL)),
               "t", NULL);
    rig test;
    rig_prepare(&test, topology, 3, NULL);
    rig_topic(&test, "b")->partitions = 7;
    OK(leat__layout_resolve(test.layout));
    cr_assert_eq(rig_topic(&test, "app-leat-repartition-p")->partitions, 7);
    cr_assert_eq(rig_topic(&test, "app-leat-repartition-q")->partitions, 7);
    rig_close(&test);
}

static leat_error *layout_error(leat_topology *topology, const char *const *pairs)
{
    leat__layout *layout = NULL;
    leat_settings *settings = settings_of(pairs);
    OK(leat_topology_finish(topology, NULL));
    leat_error *error = leat__layout_new(topology, settings, &layout);
    leat__layout_free(layout);
    leat_settings_free(settings);
    leat_topology_free(topology);
    return error;
}

Test(layout, refuses_inputs_that_are_not_copartitioned)
{
    rig test;
    rig_prepare(&test, meeting(LEAT_REPARTITION(.partitions = 5)), 3, NULL);
    FAILS(leat__layout_resolve(test.layout), LEAT_ERR_TOPOLOGY, "'both'", "(5 partitions)",
          "'b' (3 partitions)", "To fix");
    rig_close(&test);
    FAILS(layout_error(meeting(LEAT_REPARTITION(.partitioner = leat_partitioner_fnv1a())), NULL),
          LEAT_ERR_TOPOLOGY, "'both'", "'fnv1a'", "'murmur2'", "To fix");
}

Test(layout, refuses_an_input_that_has_grown_or_is_missing)
{
    const char *internal[] = {"app-leat-changelog-lines", "app-leat-repartition-counts"};
    rig test;
    for (size_t i = 0; i < COUNT_OF(internal); i++) {
        rig_prepare(&test, word_count(), 6, NULL);
        rig_topic(&test, internal[i])->partitions = 4;
        FAILS(leat__layout_resolve(test.layout), LEAT_ERR_TOPOLOGY, internal[i], "has 4", "6 are",
              "application.id");
        cr_assert_eq(rig_topic(&test, "out")->partitions, 0);
        rig_close(&test);
    }
    rig_prepare(&test, word_count(), 0, NULL);
    FAILS(leat__layout_resolve(test.layout), LEAT_ERR_TOPOLOGY, "'lines' does not exist");
    rig_close(&test);
}

Test(layout, a_sink_keeps_its_count_or_gets_the_one_asked_for)
{
    leat_topology *topology = leat_topology_new("app");
    leat_stream *in = leat_source(topology, "in", NULL);
    leat_sink(in, "exists", LEAT_SINK(.partitions = 9));
    leat_sink(in, "asked", LEAT_SINK(.partitions = 1));
    leat_sink(in, "asked", NULL);
    leat_sink(in, "in", NULL);
    rig test;
    rig_prepare(&test, topology, 4, NULL);
    rig_topic(&test, "exists")->partitions = 2;
    OK(leat__layout_resolve(test.layout));
    cr_assert_eq(rig_topic(&test, "exists")->partitions, 2);
    cr_assert_eq(rig_topic(&test, "asked")->partitions, 1);
    cr_assert(rig_topic(&test, "in")->kind == LEAT__TOPIC_SOURCE &&
              rig_topic(&test, "in")->written);
    rig_close(&test);
}

Test(layout, refuses_internal_names_that_clash_or_are_too_long)
{
    leat_topology *topology = leat_topology_new("app");
    leat_sink(leat_source(topology, "in", NULL), "app-leat-changelog-in", NULL);
    FAILS(layout_error(topology, NULL), LEAT_ERR_TOPOLOGY, "'app-leat-changelog-in' is leat's own");

    topology = leat_topology_new("app");
    leat_source(topology, text_of(filler(230)), NULL);
    FAILS(layout_error(topology, LEAT_LIST("application.id=apps")), LEAT_ERR_TOPOLOGY, "too long",
          "250");
}
