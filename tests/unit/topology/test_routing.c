/* Timestamp extractors, deduplication, and topics chosen by record. */
#include "support.h"

static leat_topology *topology;
static bench test;

static void begin(void)
{
    topology = leat_topology_new("app");
}

static void end(void)
{
    bench_close(&test);
}

TestSuite(routing, .init = begin, .fini = end);

static int64_t time_in_value(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    char *rest;
    int64_t time_ms = strtoll(text_of(record->value), &rest, 10);
    if (*rest) leat_reject(context, "it has no time");
    return time_ms;
}

Test(routing, an_extractor_gives_the_time_or_rejects_the_record)
{
    leat_sink(leat_source(topology, "in", LEAT_SOURCE(.timestamp = time_in_value)), "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "70", -1);
    put(&test, "in", "b", "soon", 5);
    put(&test, "in", "c", "-4", 6);
    SAME(outputs(&test, "out"), "a=70@70");
    leat_record letter = dead_letter(&test);
    HOLDS(header_of(&letter, LEAT_HEADER_REASON), "it has no time");
    SAME(header_of(&letter, LEAT_HEADER_TIMESTAMP), "5");
    SAME(text_of(dead_letter(&test).key), "c");
}

Test(routing, a_repeat_is_dropped_only_within_the_span)
{
    leat_sink(leat_deduplicate(leat_source(topology, "in", NULL), "once",
                               LEAT_DEDUPLICATE(.span_ms = 10, .id = take_value)),
              "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "1", 100);
    put(&test, "in", "b", "1", 100);
    put(&test, "in", "a", "2", 101);
    put(&test, "in", "a", NULL, 102);
    put(&test, "in", "a", NULL, 102);
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "a", "1", 50);
    put(&test, "in", "a", "1", 110);
    put(&test, "in", "a", "1", 111);
    SAME(outputs(&test, "out"), "a=1@100 b=1@100 a=2@101 a=~@102 a=~@102 a=1@111");
    put(&test, "in", "a", NULL, 500);
    SAME(rows(&test, "once"), "");
}

Test(routing, each_record_goes_to_the_topic_that_it_names)
{
    leat_route(leat_source(topology, "in", NULL), LEAT_LIST("uk", "fr", "de"), take_value, NULL,
               NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "uk", 1);
    put(&test, "in", "b", "de", 2);
    put(&test, "in", "c", NULL, 3);
    put(&test, "in", "d", "u", 4);
    SAME(outputs(&test, "uk"), "a=uk@1");
    SAME(outputs(&test, "de"), "b=de@2");
    SAME(outputs(&test, "fr"), "");
    leat_record letter = dead_letter(&test);
    HOLDS(header_of(&letter, LEAT_HEADER_REASON), "'u'");
    cr_assert_not(has_dead_letter(&test));
}
