/* A lake source in one driver, on the table that another writes. */
#include "flow_support.h"

#include "lake/replica/replica.h"
#include "lake/upkeep/inventory.h"
#include <stdlib.h>

#define KEYS 24
#define KEYED .key = LEAT_LIST("id")
#define ORDERED .key = LEAT_LIST("id"), .ordering = "seq"
#define PARTED .partition_by = LEAT_LIST("part")

static app copier;
static outage copier_outage = {.countdown = -1};
static int64_t now_ms = START_MS;
static const char *gap_told;
static int64_t records_to_outage = -1;
static memory_objects replica;

static void end(void)
{
    app_close(&copier);
    memory_objects_clear(&replica);
    flow_end();
}

TestSuite(source, .fini = end);

static void guard(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    if (record->value.size && memchr(record->value.data, '!', record->value.size))
        leat_reject(context, "too loud");
    if (records_to_outage-- == 0) copier_outage = (outage){.lasts = true};
    leat_forward(context, record);
}

static void add_source(leat_topology *topology, leat_lake_source_options options)
{
    options.struct_size = sizeof options;
    if (!options.topic) options.topic = EVENTS;
    if (!options.storage) options.storage = flow_storage;
    options.user = &copier_outage;
    leat_stream *changes = leat_lake_source(topology, "rows", &options);
    leat_sink(leat_flat_map(changes, guard, NULL), "out", NULL);
}

static void open_copier(leat_lake_source_options options)
{
    leat_topology *topology = leat_topology_new("copier");
    add_source(topology, options);
    app_open(&copier, topology, NULL);
}

static void open_shop(leat_lake_options options)
{
    app_open(&shop, shop_topology(options),
             LEAT_LIST("lake.retention.ms=1000", "lake.cluster.files=4"));
}

static leat_error *relay(void)
{
    for (leat_record event; leat_driver_receive(shop.driver, EVENTS, &event);)
        assert_ok(leat_driver_send(copier.driver, EVENTS, &event));
    return leat_driver_commit(copier.driver);
}

static leat_error *wait_a_while(void)
{
    leat_driver_set_wall_time_ms(copier.driver, now_ms += 60000);
    return leat_driver_commit(copier.driver);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Takes the records, as "KEY=SEQ@SECOND", in the order of that text. */
static const char *taken(leat_driver *driver)
{
    const char *records[64];
    size_t count = 0;
    for (leat_record record; leat_driver_receive(driver, "out", &record);) {
        cr_assert(count < COUNT(records));
        records[count++] =
            leat_arena_printf(flow_arena(), "%s=%s@%s", flow_text(record.key),
                              flow_field(record.value, "seq"),
                              flow_text(leat_record_header(&record, LEAT_HEADER_INSTANT)) + 12)
                .data;
    }
    qsort(records, count, sizeof *records, compare_texts);
    leat_buf text = leat_arena_buf(flow_arena());
    for (size_t i = 0; i < count; i++)
        leat_buf_printf(&text, "%s%s", i ? " " : "", records[i]);
    return flow_text(leat_buf_bytes(&text));
}

#define ASSERT_TAKEN(expected) assert_text(leat_text(taken(copier.driver)), expected)
#define ASSERT_GIVES(expected) (assert_ok(relay()), ASSERT_TAKEN(expected))

static void erase(const char *key)
{
    assert_ok(leat_driver_send(shop.driver, "rows",
                               &(leat_record){.key = leat_text(key), .timestamp_ms = 1}));
}

Test(source, a_snapshot_comes_first_and_then_each_commit)
{
    open_shop((leat_lake_options){ORDERED});
    open_copier((leat_lake_source_options){0});
    COMMIT("{'id':1,'seq':1}", "{'id':2,'seq':5}", "{'id':3,'seq':1}", "{'id':4,'seq':1}");
    COMMIT("{'id':1,'seq':2}", "{'id':4,'seq':2,'note':'delete'}");
    ASSERT_GIVES("1=2@21 2=5@20 3=1@20");
    COMMIT("{'id':2,'seq':4}", "{'id':4,'seq':1}", "{'id':3,'seq':0,'note':'delete'}");
    ASSERT_GIVES("");
    COMMIT("{'id':1,'seq':3}", "{'id':3,'seq':3,'note':'delete'}");
    erase("2");
    COMMIT("{'id':1,'seq':4}");
    assert_ok(leat_driver_restart(copier.driver, NULL));
    ASSERT_GIVES("1=3@23 1=4@24 2=~@24 3=~@23");

    COMMIT("{'id':7,'seq':1,'note':'a \\'b\\''}");
    assert_ok(relay());
    leat_record record;
    cr_assert(leat_driver_receive(copier.driver, "out", &record));
    assert_text(record.value, "{\"id\":7,\"seq\":1,\"part\":null,\"note\":\"a \\\"b\\\"\"}");
    assert_text(leat_record_header(&record, LEAT_HEADER_INSTANT), "20231114221325");
    cr_assert_eq(record.timestamp_ms, START_MS + 5000);
}

Test(source, it_starts_now_or_after_an_instant)
{
    open_shop((leat_lake_options){PARTED});
    open_copier((leat_lake_source_options){.start = LEAT_LAKE_FROM_NOW});
    assert_ok(wait_a_while()); /* There is no table yet. */
    COMMIT("{'id':1,'seq':1}");
    COMMIT("{'id':1,'seq':2}", "{'id':1,'seq':2}");
    ASSERT_GIVES("~=1@20 ~=2@21 ~=2@21");

    app_close(&copier);
    open_copier((leat_lake_source_options){.start = LEAT_LAKE_FROM_NOW});
    assert_ok(wait_a_while());
    COMMIT("{'id':1,'seq':3}");
    assert_ok(leat_driver_restart(copier.driver, NULL));
    ASSERT_GIVES("~=3@22");

    app_close(&copier);
    open_copier((leat_lake_source_options){.after = "20231114221320500"});
    assert_ok(wait_a_while());
    ASSERT_TAKEN("~=2@21 ~=2@21 ~=3@22");
}

Test(source, a_key_of_several_fields_is_what_a_sink_takes)
{
    open_shop((leat_lake_options){.key = LEAT_LIST("part", "id", "note")});
    open_copier((leat_lake_source_options){0});
    COMMIT("{'id':-1,'seq':1,'part':'a,note:b','note':''}", "{'id':2,'seq':2,'note':',id:3'}");
    ASSERT_GIVES("{\"part\":\"a,note:b\",\"id\":-1,\"note\":\"\"}=1@20 "
                 "{\"part\":null,\"id\":2,\"note\":\",id:3\"}=2@20");
    erase("{\"part\":null,\"id\":2,\"note\":\",id:3\"}");
    COMMIT(NULL);
    ASSERT_GIVES("{\"part\":null,\"id\":2,\"note\":\",id:3\"}=~@21");
}

static void add_own_source(leat_topology *topology, const leat_settings *settings, void *user)
{
    (void)user;
    add_source(topology,
               (leat_lake_source_options){.topic = leat_lake_events_topic(topology, settings)});
}

Test(source, an_application_follows_its_own_table)
{
    leat_topology *topology = shop_topology((leat_lake_options){.flags = LEAT_LAKE_ADOPT_FIELDS});
    leat_build_later(topology, LEAT_LIST("application.id", "lake.events.topic"), add_own_source,
                     NULL);
    app_open(&shop, topology, LEAT_LIST("application.id=other"));
    COMMIT("{'id':1,'seq':1}", "{'id':1,'seq':2,'note':'!'}", "{'id':1,'seq':3}");
    assert_text(leat_text(taken(shop.driver)), "~=1@20 ~=3@20");
    leat_record record;
    cr_assert(leat_driver_receive(shop.driver, "other-dead-letters", &record));
    assert_text(leat_text(flow_field(record.value, "seq")), "2");
    COMMIT("{'id':1,'seq':4,'colour':'red'}");
    cr_assert(leat_driver_receive(shop.driver, "out", &record));
    assert_text(leat_text(flow_field(record.value, "colour")), "red");
}

/* By key: the row's note, which no other row has; or NULL. */
typedef const char *notes[KEYS];

static void read_table(notes out)
{
    leat_objects *objects = NULL;
    leat_lake_table *table = NULL;
    leat_lake_view *view = NULL;
    assert_ok(flow_storage("rows", &objects, &shop_outage));
    assert_ok(leat_lake_open(objects, &table));
    assert_ok(leat_lake_view_new(table, NULL, &view));
    for (bool found; assert_ok(leat_lake_view_next(view, &found)), found;) {
        leat_avro row;
        assert_ok(leat_lake_view_row(view, &row));
        out[leat_avro_field(row, "id").integer] = flow_text(leat_avro_field(row, "note").bytes);
    }
    leat_lake_view_free(view);
    leat_lake_close(table);
    leat_objects_close(objects);
}

static void send_random_edits(uint64_t *seed, int round)
{
    for (int i = 0; i < 12; i++) {
        int id = (int)random_below(seed, KEYS), seq = round + (int)random_below(seed, 8);
        uint64_t dice = random_below(seed, 40);
        const char *note = leat_arena_printf(flow_arena(), "%d.%d", round, i).data;
        if (dice)
            shop_send("{'id':%d,'seq':%d,'part':'%d','note':'%s'}", id, seq, (int)dice % 3,
                      dice < 9 ? "delete" : note);
        else
            erase(leat_arena_printf(flow_arena(), "%d", id).data);
    }
}

/* The records must keep a copy equal to the table, with no row that it has had already. */
static void follow_random_edits(leat_lake_options options)
{
    open_shop(options);
    open_copier((leat_lake_source_options){0});
    notes copy = {0}, last = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 18; round++) {
        send_random_edits(&seed, round);
        COMMIT(NULL);
        if (round % 4 == 1) continue;
        copier_outage.countdown = (int64_t)random_below(&seed, 12);
        assert_ok(relay());
        if (round % 3 == 0) assert_ok(leat_driver_restart(copier.driver, NULL));
        copier_outage.countdown = -1;
        assert_ok(wait_a_while());
        for (leat_record record; leat_driver_receive(copier.driver, "out", &record);) {
            long id = strtol(flow_text(record.key), NULL, 10);
            copy[id] = record.value.data ? flow_field(record.value, "note") : NULL;
            cr_assert(!copy[id] || !last[id] || strcmp(copy[id], last[id]) != 0);
            if (copy[id]) last[id] = copy[id];
        }
        notes table = {0};
        read_table(table);
        for (size_t id = 0; id < KEYS; id++)
            assert_text(leat_text(flow_text(leat_text(copy[id]))), flow_text(leat_text(table[id])));
    }
}

Test(source, a_copy_keeps_up_with_logs_and_late_rows)
{
    follow_random_edits((leat_lake_options){ORDERED});
}

Test(source, a_copy_keeps_up_with_logs_in_no_order)
{
    follow_random_edits((leat_lake_options){KEYED});
}

Test(source, a_copy_keeps_up_with_rows_that_move)
{
    follow_random_edits((leat_lake_options){ORDERED, PARTED});
}

Test(source, a_copy_keeps_up_with_copy_on_write)
{
    follow_random_edits((leat_lake_options){ORDERED, .type = LEAT_LAKE_COPY_ON_WRITE});
}

Test(source, a_copy_keeps_up_with_copy_on_write_and_rows_that_move)
{
    follow_random_edits((leat_lake_options){KEYED, PARTED, .type = LEAT_LAKE_COPY_ON_WRITE});
}

enum {
    MANY = 10000 /* With their notes, three batches. */
};

static uint8_t times_given[MANY];

static size_t take_many(void)
{
    size_t count = 0;
    for (leat_record record; leat_driver_receive(copier.driver, "out", &record); count++)
        if (strcmp(flow_field(record.value, "seq"), "1") == 0)
            times_given[strtol(flow_field(record.value, "id"), NULL, 10)]++;
    return count;
}

/* Ends with a new task, whose cursor is within a large commit. */
static size_t stop_in_mid_commit(leat_lake_options table, leat_lake_source_options options)
{
    open_shop(table);
    open_copier(options);
    COMMIT("{'id':0,'seq':0,'part':'0'}", "{'id':1,'seq':0,'part':'0'}");
    assert_ok(relay());
    cr_assert_eq(take_many(), 2);
    for (int id = 0; id < MANY; id++)
        shop_send("{'id':%d,'seq':1,'part':'%d','note':'%01000d'}", id, id * 6 / MANY, 0);
    COMMIT(NULL);
    records_to_outage = 0;
    assert_ok(relay());
    assert_ok(leat_driver_restart(copier.driver, NULL));
    assert_ok(wait_a_while());
    size_t count = take_many();
    cr_assert(count > 0 && count < MANY, "%zu", count);
    copier_outage = (outage){.countdown = -1};
    return count;
}

static void commit_rounds(int count)
{
    for (int round = 0; round < count; round++)
        COMMIT("{'id':1,'seq':2,'part':'0'}");
}

static size_t count_objects(const char *part)
{
    size_t count = 0;
    for (const memory_object *at = flow_objects.first; at; at = at->next)
        count += strstr(at->name, part) != NULL;
    return count;
}

Test(source, a_large_commit_goes_on_where_it_stopped_though_it_has_been_compacted)
{
    size_t count = stop_in_mid_commit((leat_lake_options){ORDERED}, (leat_lake_source_options){0});
    commit_rounds(3);
    cr_assert_geq(count_objects(".parquet"), 4);
    assert_ok(wait_a_while());
    cr_assert_eq(count + take_many(), MANY + 3);
    for (size_t id = 0; id < MANY; id++)
        cr_assert_eq(times_given[id], 1);
}

static bool go_on(leat_context *context, const leat_lake_gap *gap, void *user)
{
    (void)context, (void)user;
    cr_assert_null(gap_told);
    gap_told = leat_arena_printf(flow_arena(), "%s %s %s %d: %s", gap->table,
                                 gap->after ? gap->after + 12 : "~", gap->earliest + 12,
                                 (int)gap->repeats, gap->reason)
                   .data;
    return true;
}

Test(source, a_commit_that_is_cleaned_in_its_middle_says_what_comes_again)
{
    size_t count = stop_in_mid_commit((leat_lake_options){PARTED},
                                      (leat_lake_source_options){.on_gap = go_on});
    commit_rounds(14);
    assert_ok(wait_a_while());
    assert_text(leat_text(gap_told),
                leat_arena_printf(flow_arena(),
                                  "rows 20 24 %zu: the commit 20231114221321 was cleaned while it "
                                  "was being read",
                                  count)
                    .data);
    cr_assert_eq(take_many(), MANY + 14);
}

/* Two rows a round, with ids from `first` on. */
static int append_rounds(int first, int count)
{
    for (int id = first; id < first + 2 * count; id++) {
        shop_send("{'id':%d,'seq':1}", id);
        if (id % 2) COMMIT(NULL);
    }
    cr_assert_gt(count_objects(".replacecommit"), 0);
    return first + 2 * count;
}

Test(source, clustering_gives_no_row_twice_nor_does_a_gap_behind_it)
{
    open_shop((leat_lake_options){.cluster_by = LEAT_LIST("id")});
    open_copier((leat_lake_source_options){.on_gap = go_on});
    int sent = append_rounds(0, 7);
    assert_ok(relay());
    sent = append_rounds(sent, 8);
    assert_ok(relay());
    cr_assert_null(gap_told);
    sent = append_rounds(sent, 16);
    assert_ok(relay());
    cr_assert_not_null(gap_told);
    cr_assert_eq(take_many(), (size_t)sent);
    for (int id = 0; id < sent; id++)
        cr_assert_eq(times_given[id], 1);
}

static void fall_behind(leat_lake_source_options options)
{
    open_shop((leat_lake_options){ORDERED});
    open_copier(options);
    COMMIT("{'id':1,'seq':1}", "{'id':2,'seq':1}");
    ASSERT_GIVES("1=1@20 2=1@20");
    COMMIT("{'id':3,'seq':1}");
    commit_rounds(13);
}

Test(source, a_cleaned_range_parks_the_task)
{
    fall_behind((leat_lake_source_options){0});
    assert_error(relay(), LEAT_ERR_DATA_LOSS,
                 "the lake source 'rows': the commits after 20231114221320 and up to "
                 "20231114221323 have been cleaned; the oldest commit of 'rows' is now "
                 "20231114221324");
    assert_error(leat_driver_commit(copier.driver), LEAT_ERR_DATA_LOSS, "`on_gap`");
    ASSERT_TAKEN("");
}

Test(source, or_it_goes_on_with_what_has_changed_since)
{
    fall_behind((leat_lake_source_options){.on_gap = go_on});
    ASSERT_GIVES("1=2@34 3=1@21");
    cr_assert(strstr(gap_told, "rows 20 24 0: the commits after") == gap_told);
    COMMIT("{'id':2,'seq':2}");
    ASSERT_GIVES("2=2@35");
}

static leat_error *replica_storage(const char *table, leat_objects **out, void *user)
{
    (void)table, (void)user;
    return leat_objects_new("memory://replica", &memory_objects_backend, &replica, out);
}

static void replicate(void)
{
    leat__replica_options options = {.jobs = 1, .grace_ms = 3600000};
    leat__replica *copy = NULL;
    assert_ok(flow_storage("rows", &options.source, &shop_outage));
    assert_ok(replica_storage("rows", &options.target, NULL));
    assert_ok(leat__replica_new(&options, &copy));
    assert_ok(leat__replica_pass(copy, &(leat__replica_progress){0}));
    leat__replica_free(copy);
    leat_objects_close(options.source);
    leat_objects_close(options.target);
}

Test(source, the_commits_that_a_replica_has_skipped_are_a_gap)
{
    open_shop((leat_lake_options){0});
    open_copier((leat_lake_source_options){.storage = replica_storage, .on_gap = go_on});
    int sent = append_rounds(0, 7);
    replicate();
    assert_ok(relay());
    cr_assert_null(gap_told);

    sent = append_rounds(sent, 16);
    replicate();
    assert_ok(relay());
    cr_assert_not_null(gap_told);
    sent = append_rounds(sent, 1);
    replicate();
    assert_ok(relay());
    cr_assert_eq(take_many(), (size_t)sent);
    for (int id = 0; id < sent; id++)
        cr_assert_eq(times_given[id], 1);
}

Test(source, the_commit_that_a_replica_began_with_is_a_gap_if_it_hides_deletes)
{
    open_shop((leat_lake_options){KEYED, .type = LEAT_LAKE_COPY_ON_WRITE, .buckets = 1});
    for (int id = 1; id <= 16; id++) {
        shop_send("{'id':%d,'seq':1}", id);
        shop_send("{'id':%d,'seq':2,'note':'delete'}", id - 1);
        COMMIT("{'id':99,'seq':1}");
    }
    replicate();
    leat_objects *table = NULL;
    leat__inventory inventory = {0};
    assert_ok(replica_storage("rows", &table, NULL));
    assert_ok(leat__inventory_update(&inventory, table));
    const char *before = flow_text(leat_text(inventory.commits->notes.previous));
    leat__inventory_release(&inventory);
    leat_objects_close(table);

    open_copier(
        (leat_lake_source_options){.storage = replica_storage, .after = before, .on_gap = go_on});
    assert_ok(relay());
    const char *given = taken(copier.driver);
    cr_assert(gap_told && strstr(gap_told, "began with"), "%s", given);
    cr_assert(strstr(given, "16=1@"), "%s", given);
}

/* In these tests every sink draws the same identity. */
static void give_the_table_another_identity(void)
{
    for (memory_object *at = flow_objects.first; at; at = at->next) {
        char *identity = strstr(at->name, "commit") && at->content.size
                             ? strstr(at->content.data, "-0707")
                             : NULL;
        if (identity) identity[1] = 'f';
    }
}

Test(source, a_table_that_was_made_anew_is_a_gap)
{
    open_shop((leat_lake_options){0});
    open_copier((leat_lake_source_options){.on_gap = go_on});
    COMMIT("{'id':1,'seq':1}");
    ASSERT_GIVES("~=1@20");
    app_close(&shop);
    memory_objects_clear(&flow_objects);
    open_shop((leat_lake_options){KEYED});
    leat_driver_set_wall_time_ms(shop.driver, START_MS + 60000);
    COMMIT("{'id':1,'seq':2}");
    give_the_table_another_identity();
    ASSERT_GIVES("1=2@00");
    assert_text(leat_text(gap_told), "rows ~ 59 0: the table has been replaced by another");
}

Test(source, a_table_of_a_later_release_is_refused)
{
    open_shop((leat_lake_options){0});
    COMMIT("{'id':1,'seq':1}");
    for (memory_object *at = flow_objects.first; at; at = at->next)
        if (strstr(at->name, "owner.json")) *strchr(at->content.data, '1') = '2';
    open_copier((leat_lake_source_options){0});
    assert_error(wait_a_while(), LEAT_ERR_VERSION, "owner.json has format 2");
}

Test(source, each_allocation_may_fail)
{
    open_shop((leat_lake_options){ORDERED});
    COMMIT("{'id':1,'seq':1}", "{'id':2,'seq':1}");
    COMMIT("{'id':1,'seq':2}");
    erase("1");
    COMMIT(NULL);
    int step = getenv("LEAT_FULL") ? 1 : 7, count = 0;
    for (bool failed = true; failed; count += step) {
        open_copier((leat_lake_source_options){.after = "20231114221320"});
        fail_allocation_after(count);
        leat_error *error = wait_a_while();
        failed = allocation_failed();
        if (error)
            assert_error(error, LEAT_ERR_NO_MEMORY, "memory");
        else
            ASSERT_TAKEN("1=2@21 1=~@22");
        app_close(&copier);
    }
    cr_assert_gt(count, 50);
}

Test(source, a_long_outage_parks_the_task_with_an_error_that_a_node_retries)
{
    open_shop((leat_lake_options){0});
    open_copier((leat_lake_source_options){0});
    COMMIT("{'id':1,'seq':1}");
    copier_outage = (outage){.lasts = true};
    ASSERT_GIVES("");
    for (int i = 0; i < 7; i++)
        assert_ok(wait_a_while());
    assert_error(wait_a_while(), LEAT_ERR_UNAVAILABLE, "the storage is down");
}

/* As with a replica, which its events outrun. */
Test(source, it_waits_for_a_commit_that_was_announced)
{
    open_shop((leat_lake_options){0});
    open_copier((leat_lake_source_options){0});
    leat_record event = {LEAT_LITERAL("rows"),
                         LEAT_LITERAL("{\"event\":\"commit\",\"instant\":\"20231114221321\"}"),
                         .timestamp_ms = 1};
    assert_ok(leat_driver_send(copier.driver, EVENTS, &event));
    event.value = LEAT_LITERAL("nonsense");
    assert_ok(leat_driver_send(copier.driver, EVENTS, &event));
    assert_ok(leat_driver_commit(copier.driver));
    cr_assert(leat_driver_receive(copier.driver, "copier-dead-letters", &event));
    COMMIT("{'id':1,'seq':1}");
    assert_ok(wait_a_while());
    ASSERT_TAKEN("~=1@20");
    COMMIT("{'id':1,'seq':2}");
    assert_ok(wait_a_while());
    ASSERT_TAKEN("~=2@21");
    COMMIT("{'id':1,'seq':3}");
    assert_ok(wait_a_while());
    ASSERT_TAKEN(""); /* Only an event wakes it now. */
    ASSERT_GIVES("~=3@22");
}

static void refuses(const char *name, const leat_lake_source_options *options, const char *part)
{
    leat_topology *topology = leat_topology_new("copier");
    leat_sink(leat_lake_source(topology, name, options), "out", NULL);
    leat_error *error = leat_topology_finish(topology, NULL);
    cr_assert_not_null(error);
    assert_error(error, leat_error_get_code(error), part);
    leat_topology_free(topology);
}

Test(source, mistakes_in_building_are_named)
{
    refuses("rows", NULL, "the lake source 'rows': it has no `topic`");
    refuses(NULL, LEAT_LAKE_SOURCE(.topic = "t"), "has no name");
    refuses("a b", LEAT_LAKE_SOURCE(.topic = "t", .table = "rows"), "a b");
    refuses("rows", LEAT_LAKE_SOURCE(.topic = "t", .table = "../x"), "'../x' is no table's name");
    refuses("rows", LEAT_LAKE_SOURCE(.topic = "t"), "set `lake.url`");
    refuses("rows", LEAT_LAKE_SOURCE(.topic = "t", .url = "ftp://x"), "the lake source 'rows'");
    refuses("rows", LEAT_LAKE_SOURCE(.topic = "t", .after = "today"), "its `after` is 'today'");
    refuses("rows", LEAT_LAKE_SOURCE(.topic = "t", .start = 2), "`start` is unknown");
    refuses("rows", LEAT_LAKE_SOURCE(.topic = "t", .start = 1, .after = "20231114221321"), "both");
}
