/* A sink whose storage fails at each request of a round in turn, and one that sleeps at each while
 * its successor works on. A reader looks after every change to the storage. */
#include "faults_support.h"
#include "tests/unit/base/support.h"
#include <leat/leat.h>
#include <stdio.h>
#include <sys/random.h>

#define KEYS 4
#define LAST_ROUND 19 /* By then the first rounds have been cleaned and trimmed. */

static const char schema[] =
    "{\"type\":\"record\",\"name\":\"row\",\"fields\":[{\"name\":\"id\",\"type\":\"int\"},"
    "{\"name\":\"round\",\"type\":\"long\"}]}";

typedef struct process {
    leat_topology *topology;
    leat_driver *driver;
    victim way;
} process;

static struct {
    faulty_storage storage;
    process first, successor;
    int64_t seen_round;
} world;

/* A driver draws its sink's identity from this, and two must pass for one sink. */
int getentropy(void *buffer, size_t length)
{
    memset(buffer, 7, length);
    return 0;
}

/* Every round writes every key, so a whole commit has one round in all its rows. */
static int64_t read_round(void)
{
    leat_objects *objects = NULL;
    leat_lake_table *table = NULL;
    leat_lake_view *view = NULL;
    int64_t round = 0, keys = 0;
    if (!memory_objects_find(&world.storage.objects, ".hoodie/hoodie.properties")) return 0;
    assert_ok(leat_objects_new("memory://table", &BACKEND, &world.storage.objects, &objects));
    assert_ok(leat_lake_open(objects, &table));
    assert_ok(leat_lake_view_new(table, NULL, &view));
    for (bool found; assert_ok(leat_lake_view_next(view, &found)), found;) {
        leat_avro row;
        assert_ok(leat_lake_view_row(view, &row));
        int64_t key = INT64_C(1) << leat_avro_field(row, "id").integer;
        if (!keys) round = leat_avro_field(row, "round").integer;
        cr_assert(!(keys & key) && leat_avro_field(row, "round").integer == round);
        keys |= key;
    }
    cr_assert(keys == (round ? (1 << KEYS) - 1 : 0));
    leat_lake_view_free(view);
    leat_lake_close(table);
    leat_objects_close(objects);
    cr_assert(round >= world.seen_round, "the table went back to round %d", (int)round);
    return world.seen_round = round;
}

static leat_error *play(process *who, int64_t round)
{
    for (int key = 0; key < KEYS; key++) {
        char json[64];
        (void)snprintf(json, sizeof json, "{\"id\":%d,\"round\":%d}", key, (int)round);
        assert_ok(leat_driver_send(who->driver, "rows",
                                   &(leat_record){.value = leat_text(json), .timestamp_ms = 1}));
    }
    return leat_driver_publish(who->driver);
}

static void start(process *who);

/* It replays the first's rounds to come by the same state, and finds them published. */
static void take_over(int64_t last_round)
{
    world.storage.watching = false;
    start(&world.successor);
    for (int64_t round = 1; round <= last_round; round++)
        assert_ok(play(&world.successor, round));
    cr_assert_eq(read_round(), last_round);
    world.storage.watching = true;
}

static void take_over_for_long(void)
{
    take_over(LAST_ROUND);
}

static void watch(void)
{
    read_round();
}

static leat_error *open_storage(const char *table, leat_objects **out, void *who)
{
    return leat_objects_new(table, &faulty_backend, who, out);
}

static void start(process *who)
{
    leat_settings *settings = leat_settings_new();
    assert_ok(leat_settings_set(settings, "lake.retention.ms", "1000"));
    *who = (process){leat_topology_new("faults"), .way = {&world.storage, SPARED, 0}};
    leat_lake_sink(leat_source(who->topology, "rows", NULL), "rows",
                   LEAT_LAKE(.schema = schema, .key = LEAT_LIST("id"), .ordering = "round",
                             .buckets = 2, .writers = 1, .compression = LEAT_LAKE_SNAPPY,
                             .storage = open_storage, .user = &who->way));
    assert_ok(leat_driver_open(who->topology,
                               LEAT_DRIVER(.settings = settings, .flags = LEAT_DRIVER_BATCH),
                               &who->driver));
    leat_settings_free(settings);
}

static void stop(process *who)
{
    leat_driver_close(who->driver);
    leat_topology_free(who->topology);
    *who = (process){0};
}

/* False if the round has fewer requests. */
static bool strike(fault kind, int64_t round, int64_t request)
{
    memset(&world, 0, sizeof world);
    world.storage =
        (faulty_storage){.fault = kind, .meanwhile = take_over_for_long, .watch = watch};
    start(&world.first);
    for (int64_t earlier = 1; earlier < round; earlier++)
        assert_ok(play(&world.first, earlier));
    world.storage.watching = true;
    world.first.way.countdown = request;
    leat_error_free(play(&world.first, round));
    bool struck = world.first.way.countdown < 0;
    world.first.way.countdown = SPARED;
    if (struck) {
        /* A driver restarts a publisher that has failed, but not a writer. */
        leat_error *error = kind == SLEEP ? NULL : leat_driver_restart(world.first.driver, NULL);
        if (error) {
            assert_error(error, LEAT_ERR_UNAVAILABLE, "preparing");
            take_over(round);
        }
        int64_t last = kind == SLEEP ? LAST_ROUND + 1 : round + 1;
        assert_ok(play(world.successor.driver ? &world.successor : &world.first, last));
        cr_assert_eq(read_round(), last);
        cr_assert_eq(count_objects(&world.storage, "/.temp/"), 0);
        size_t pending = count_objects(&world.storage, ".deltacommit.requested");
        cr_assert(count_objects(&world.storage, ".deltacommit") - 3 * pending <= 1,
                  "an instant is unfinished");
    }
    stop(&world.first);
    stop(&world.successor);
    memory_objects_clear(&world.storage.objects);
    return struck;
}

static void strike_each_request(fault kind, int64_t round, int64_t usual_step)
{
    int64_t request = 0, step = getenv("LEAT_FULL") ? 1 : usual_step;
    while (strike(kind, round, request))
        request += step;
    cr_assert_gt(request, 10);
}

Test(sink_faults, the_first_commit_fails_at_each_request)
{
    strike_each_request(LOSE_REQUEST, 1, 1);
    strike_each_request(LOSE_REPLY, 1, 1);
}

Test(sink_faults, a_commit_with_a_compaction_fails_at_each_request)
{
    strike_each_request(LOSE_REQUEST, 3, 2);
    strike_each_request(LOSE_REPLY, 3, 2);
}

Test(sink_faults, a_clean_fails_at_each_request)
{
    strike_each_request(LOSE_REPLY, 14, 7);
}

Test(sink_faults, a_zombie_wakes_at_each_request_after_its_round_was_trimmed)
{
    strike_each_request(SLEEP, 1, 5);
    strike_each_request(SLEEP, 3, 3);
}
