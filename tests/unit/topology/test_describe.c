/* A topology as text and as Mermaid. */
#include "support.h"
#include <leat/leat.h>

static const char *described(leat_topology *topology, leat_notation notation)
{
    leat_buf out = leat_arena_buf(test_arena());
    OK(leat_topology_describe(topology, notation, &out));
    leat_topology_free(topology);
    cr_assert_eq(strlen(out.data), out.size);
    return out.data;
}

static leat_stream *add_step(leat_stream *stream, const char *name, const char *store)
{
    return leat_process(stream, name,
                        LEAT_PROCESSOR(.process = pass_on, .stores = LEAT_LIST(store)), NULL);
}

/* Its sub-topologies are built in another order than that of their names. */
static leat_topology *shop(void)
{
    leat_topology *topology = leat_topology_new("shop");
    leat_global_table(topology, "fx", "rates", LEAT_GLOBAL(.value = leat_serde_double()));
    leat_global_table(topology, "maps", "places", NULL);
    leat_declare_store(topology, "daily",
                       LEAT_STORE(.kind = LEAT_STORE_WINDOWS, .retention_ms = 1000));
    leat_stream *orders =
        leat_source(topology, "web", LEAT_SOURCE(.more_topics = LEAT_LIST("till"), .name = "in"));
    leat_stream *rest, *paid = leat_branch(orders, value_holds, "paid", &rest);
    leat_sink(rest, "till", NULL);
    leat_sink(add_step(leat_repartition(paid, "by-day", NULL), "add", "daily"), "totals", NULL);
    return topology;
}

Test(describe, text_has_a_line_for_each_part)
{
    SAME(described(shop(), LEAT_NOTATION_TEXT),
         "topology shop\n"
         "\n"
         "sub-topology by-day\n"
         "  4 repartition-source by-day -> 5\n"
         "  5 processor add [daily] -> 6\n"
         "  6 sink totals\n"
         "  store daily: windows, key string, value bytes\n"
         "  store daily.expiry: plain, key leat-expiry-1, value bytes\n"
         "\n"
         "sub-topology in\n"
         "  0 source web, till -> 1\n"
         "  1 branch -> 3, 2 (output 1)\n"
         "  2 sink till\n"
         "  3 repartition-sink by-day -> 4\n"
         "\n"
         "global table rates: topic fx, key string, value double\n"
         "global table places: topic maps, key string, value bytes\n");
}

Test(describe, mermaid_has_a_box_for_each_part)
{
    SAME(described(shop(), LEAT_NOTATION_MERMAID),
         "flowchart TD\n"
         "  subgraph part0[\"sub-topology by-day\"]\n"
         "    step4(\"repartition-source<br>by-day\")\n"
         "    step5(\"processor<br>add\")\n"
         "    step6(\"sink\")\n"
         "    store0[(\"windows store<br>daily\")]\n"
         "    store1[(\"plain store<br>daily.expiry\")]\n"
         "  end\n"
         "  subgraph part1[\"sub-topology in\"]\n"
         "    step0(\"source\")\n"
         "    step1(\"branch\")\n"
         "    step2(\"sink\")\n"
         "    step3(\"repartition-sink<br>by-day\")\n"
         "  end\n"
         "  topic_web[/\"web\"/] --> step0\n"
         "  topic_till[/\"till\"/] --> step0\n"
         "  step0 --> step1\n"
         "  step1 --> step3\n"
         "  step1 -->|output 1| step2\n"
         "  step2 --> topic_till[/\"till\"/]\n"
         "  step3 ==> step4\n"
         "  step4 --> step5\n"
         "  step5 --> step6\n"
         "  step5 -.- store0\n"
         "  step6 --> topic_totals[/\"totals\"/]\n"
         "  store0 -.- store1\n"
         "  topic_fx[/\"fx\"/] --> global0[(\"global table<br>rates\")]\n"
         "  topic_maps[/\"maps\"/] --> global1[(\"global table<br>places\")]\n");
}

Test(describe, tables_show_the_kinds_of_their_stores)
{
    leat_topology *topology = leat_topology_new("shop");
    leat_stream *orders = leat_source(topology, "orders", NULL);
    leat_count(orders, "visits",
               LEAT_TABLE(.window = LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 10)));
    leat_to_table(orders, "prices", LEAT_TABLE(.history_ms = 10));
    const char *text = described(topology, LEAT_NOTATION_TEXT);
    HOLDS(text, "  0 source orders -> 1, 2\n");
    HOLDS(text, " visits [visits, visits.open]\n");
    HOLDS(text, "  store visits: sessions, key string, value int64\n");
    HOLDS(text, "  store prices: versions, key string, value bytes\n");
}

static leat_topology *with_odd_names(void)
{
    leat_topology *topology = leat_topology_new("shop");
    leat_stream *stream =
        leat_source(topology, "a.b", LEAT_SOURCE(.more_topics = LEAT_LIST("a_b", "a_2eb")));
    stream = leat_process(stream, "www.end",
                          LEAT_PROCESSOR(.process = pass_on, .kind = "\") <b>#1;\n`é`"), NULL);
    stream = leat_process(stream, NULL, LEAT_PROCESSOR(.process = pass_on, .kind = ""), NULL);
    leat_sink(stream, "__flat_map__", NULL);
    return topology;
}

Test(describe, names_stay_text)
{
    const char *chart = described(with_odd_names(), LEAT_NOTATION_MERMAID);
    HOLDS(chart, " step1(\"#34;#41;#32;#60;b#62;#35;1#59;#10;#96;é#96;<br>www#46;end\")\n");
    HOLDS(chart, " step2(\"#32;\")\n");
    HOLDS(chart, "[/\"#95;#95;flat_map#95;#95;\"/]\n");
    HOLDS(described(with_odd_names(), LEAT_NOTATION_TEXT), "  1 \") <b>#1;\\x0a`é` www.end -> 2\n");
}

Test(describe, topics_with_like_names_keep_their_own_boxes)
{
    HOLDS(described(with_odd_names(), LEAT_NOTATION_MERMAID),
          "  topic_a_2eb[/\"a.b\"/] --> step0\n"
          "  topic_a_5fb[/\"a_b\"/] --> step0\n"
          "  topic_a_5f2eb[/\"a_2eb\"/] --> step0\n");
}

Test(describe, a_mistake_is_reported_and_nothing_is_written)
{
    leat_buf out = {0};
    leat_topology *topology = leat_topology_new("shop");
    add_step(leat_source(topology, "orders", NULL), "add", "missing");
    FAILS(leat_topology_describe(topology, (leat_notation)2, &out), LEAT_ERR_ARGUMENT, "notation");
    FAILS(leat_topology_describe(topology, LEAT_NOTATION_TEXT, &out), LEAT_ERR_TOPOLOGY,
          "'missing' is not declared");
    FAILS(leat_topology_describe(NULL, LEAT_NOTATION_TEXT, &out), LEAT_ERR_NO_MEMORY, "memory");
    cr_expect_eq(out.size, 0);
    leat_topology_free(topology);
}
