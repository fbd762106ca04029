/* What a lake sink tells Kafka. */
#include "flow_support.h"

TestSuite(events, .fini = flow_end);

/* Takes the events, as "KIND:SECOND ...", with the partition of a new one. */
static const char *told(const char *topic)
{
    leat_buf text = leat_arena_buf(flow_arena());
    for (leat_record event; leat_driver_receive(shop.driver, topic, &event);) {
        const char *kind = flow_field(event.value, "event");
        assert_text(event.key, "rows");
        leat_buf_printf(&text, "%s%s:%s", text.size ? " " : "", kind,
                        flow_field(event.value, "instant") + 12);
        if (strcmp(kind, "partition") == 0)
            leat_buf_printf(&text, ":%s", flow_field(event.value, "partition"));
    }
    return flow_text(leat_buf_bytes(&text));
}

#define ASSERT_TOLD(expected) assert_text(leat_text(told(EVENTS)), expected)

Test(events, each_commit_follows_its_schema_and_its_new_partitions)
{
    app_open(&shop,
             shop_topology((leat_lake_options){.key = LEAT_LIST("id"),
                                               .type = LEAT_LAKE_COPY_ON_WRITE,
                                               .partition_by = LEAT_LIST("part"),
                                               .flags = LEAT_LAKE_ADOPT_FIELDS}),
             NULL);
    COMMIT("{'id':1,'seq':1,'part':'b'}", "{'id':2,'seq':1,'part':'a/\\n'}");
    ASSERT_TOLD("schema:59 commit:59 partition:20:part=a%2F%0A partition:20:part=b commit:20");
    assert_ok(leat_driver_publish(shop.driver));
    assert_ok(leat_driver_restart(shop.driver, NULL));
    ASSERT_TOLD("");
    COMMIT("{'id':1,'seq':2,'part':'b'}");
    ASSERT_TOLD("commit:22");
    COMMIT("{'id':3,'seq':1,'part':'c','colour':'red'}");
    leat_record event;
    cr_assert(leat_driver_receive(shop.driver, EVENTS, &event));
    assert_text(leat_text(flow_field(event.value, "event")), "schema");
    cr_assert(strstr(flow_field(event.value, "schema"), "\"colour\""));
    ASSERT_TOLD("partition:23:part=c commit:23");
}

Test(events, a_commit_gives_its_counts)
{
    app_open(&shop, shop_topology((leat_lake_options){.partition_by = LEAT_LIST("part")}), NULL);
    COMMIT("{'id':1,'seq':1,'part':'a'}", "{'id':1,'seq':1,'part':'b'}");
    told(EVENTS);
    COMMIT("{'id':1,'seq':1,'part':'a'}", "{'id':2,'seq':1,'part':'a'}",
           "{'id':3,'seq':1,'part':'b'}");
    size_t bytes = 0;
    for (const memory_object *at = flow_objects.first; at; at = at->next)
        if (strstr(at->name, "_20231114221321.parquet")) bytes += at->content.size;
    leat_json commit, watermark;
    assert_ok(leat_json_parse(
        leat_buf_bytes(
            &memory_objects_find(&flow_objects, ".hoodie/20231114221321.commit")->content),
        &commit));
    watermark = leat_json_field(leat_json_field(commit, "extraMetadata"), "leat.watermark");
    leat_record event;
    cr_assert(leat_driver_receive(shop.driver, EVENTS, &event));
    cr_assert_eq(event.timestamp_ms, START_MS + 1000);
    assert_text(event.value,
                leat_arena_printf(flow_arena(),
                                  "{\"format\":1,\"event\":\"commit\",\"table\":\"rows\","
                                  "\"instant\":\"20231114221321\",\"url\":\"memory://rows\","
                                  "\"previous\":\"20231114221320\",\"action\":\"commit\","
                                  "\"operation\":\"write\","
                                  "\"files\":2,\"bytes\":%zu,\"rows\":3,\"partitions\":2,"
                                  "\"superseded_files\":0,\"watermark\":%s}",
                                  bytes, watermark.type ? flow_text(watermark.text) : "null")
                    .data);
    ASSERT_TOLD("");
}

/* What the events have said so far. */
typedef struct story {
    const char *commit, *instant;
    size_t commits, clusterings, cleans, others;
} story;

static void follow(story *self)
{
    for (leat_record event; leat_driver_receive(shop.driver, EVENTS, &event);) {
        const char *kind = flow_field(event.value, "event");
        const char *instant = flow_field(event.value, "instant");
        bool is_commit = strcmp(kind, "commit") == 0, is_clean = strcmp(kind, "clean") == 0;
        self->commits += is_commit;
        self->cleans += is_clean;
        self->others += !is_commit && !is_clean;
        if (!is_commit && !is_clean) continue;
        const char *action = is_commit ? flow_field(event.value, "action") : "clean";
        cr_assert(memory_objects_find(
            &flow_objects, leat_arena_printf(flow_arena(), ".hoodie/%s.%s", instant, action).data));
        cr_assert(strcmp(instant, self->instant) > 0);
        self->instant = instant;
        self->clusterings += strcmp(action, "replacecommit") == 0;
        if (is_clean) {
            cr_assert(strcmp(flow_field(event.value, "earliest"), instant) < 0);
            continue;
        }
        cr_assert_str_eq(flow_field(event.value, "previous"), self->commit);
        self->commit = instant;
    }
}

/* Each try fails one request later than the last, until one gets through. */
Test(events, nothing_is_told_twice_or_early_through_failures_restarts_and_cleans)
{
    app_open(&shop,
             shop_topology(
                 (leat_lake_options){.key = LEAT_LIST("id"), .partition_by = LEAT_LIST("part")}),
             LEAT_LIST("lake.retention.ms=1000"));
    story heard = {.commit = "null", .instant = ""};
    for (int round = 1; round <= 20; round++) {
        shop_send("{'id':1,'seq':%d,'part':'a'}", round);
        assert_ok(leat_driver_restart(shop.driver, NULL)); /* The writer's part is done. */
        leat_error *error = NULL;
        int64_t request = round % 3;
        do {
            leat_error_free(error);
            shop_outage.countdown = request += 3;
            error = leat_driver_publish(shop.driver);
            shop_outage.countdown = -1;
            follow(&heard);
        } while (error);
    }
    cr_assert_eq(heard.commits, 21);
    cr_assert_eq(heard.cleans, 2);
    cr_assert_eq(heard.others, 2);
}

Test(events, clusterings_are_told_in_their_place_among_commits_and_cleans)
{
    app_open(&shop, shop_topology((leat_lake_options){.partition_by = LEAT_LIST("part")}),
             LEAT_LIST("lake.retention.ms=1000", "lake.cluster.files=4"));
    story heard = {.commit = "null", .instant = ""};
    for (int round = 1; round <= 20; round++) {
        COMMIT("{'id':1,'seq':1,'part':'a'}");
        follow(&heard);
    }
    cr_assert_gt(heard.clusterings, 0);
    cr_assert_eq(heard.commits - heard.clusterings, 21);
    cr_assert_eq(heard.cleans, 2);
    cr_assert_eq(heard.others, 2);
}

Test(events, the_topic_is_a_setting)
{
    app_open(&shop, shop_topology((leat_lake_options){0}), LEAT_LIST("lake.events.topic=news"));
    COMMIT("{'id':1,'seq':1}");
    assert_text(leat_text(told("news")), "schema:59 commit:59 commit:20");
    flow_end();
    app_open(&shop, shop_topology((leat_lake_options){0}), LEAT_LIST("lake.events.topic=none"));
    COMMIT("{'id':1,'seq':1}");
    assert_text(leat_text(told("none")), "");
    ASSERT_TOLD("");
}
