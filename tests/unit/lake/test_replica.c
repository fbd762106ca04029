/* A pass that meets trouble at each of its requests in turn. A reader looks at the copy after every
 * change to it. */
#include "lake/replica/replica.h"
#include "lake/upkeep/inventory.h"
#include "tests/sim/memory_objects.h"
#include "tests/unit/base/support.h"
#include <leat/leat.h>
#include <stdio.h>

#define BACKEND memory_objects_backend
#define USUAL_STEP 149
#define BUSY_KEYS 2
#define KEYS 8 /* The others come only in the first round, so that logs pile up. */

static const char schema[] =
    "{\"type\":\"record\",\"name\":\"row\",\"fields\":[{\"name\":\"id\",\"type\":\"int\"},"
    "{\"name\":\"round\",\"type\":\"long\"}]}";

/* The source at these rounds. The last two have cleaned all that came before them. */
enum {
    YOUNG,
    TRIMMED,
    LATE,
    LATER,
    AGES
};

static const int64_t rounds[AGES] = {11, 16, 33, 50};

typedef enum trouble {
    STOP,          /* And the next pass finds the same source. */
    STOP_FOR_LONG, /* And the next pass finds that the source has moved on. */
    SOURCE_CLEANS,
    RIVAL /* Another process makes a whole pass. */
} trouble;

static struct {
    memory_objects sources[AGES], copy;
    bool keyed, watching;
    int age;
    trouble trouble;
    int64_t countdown, seen_round;
    bool stopped;
    uint64_t fetched;
} world;

static leat_objects *open_memory(memory_objects *objects)
{
    leat_objects *table = NULL;
    assert_ok(leat_objects_new("memory://table", &BACKEND, objects, &table));
    return table;
}

static void clone_objects(const memory_objects *from, memory_objects *to)
{
    memory_objects_clear(to);
    for (const memory_object *at = from->first; at; at = at->next)
        assert_ok(BACKEND.put(at->name, leat_buf_bytes(&at->content), NULL, to));
}

/* The round of which the copy has exactly the rows. */
static int64_t read_round(void)
{
    if (!memory_objects_find(&world.copy, ".hoodie/hoodie.properties")) return 0;
    leat_objects *objects = open_memory(&world.copy);
    leat_lake_table *table = NULL;
    leat_lake_view *view = NULL;
    uint64_t found_rounds[KEYS] = {0};
    int64_t last = 0;
    assert_ok(leat_lake_open(objects, &table));
    assert_ok(leat_lake_view_new(table, NULL, &view));
    for (bool found; assert_ok(leat_lake_view_next(view, &found)), found;) {
        leat_avro row;
        assert_ok(leat_lake_view_row(view, &row));
        int64_t key = leat_avro_field(row, "id").integer;
        int64_t round = leat_avro_field(row, "round").integer;
        cr_assert(!(found_rounds[key] >> round & 1), "a row came twice");
        found_rounds[key] |= UINT64_C(1) << round;
        if (round > last) last = round;
    }
    for (int key = 0; last && key < KEYS; key++) {
        uint64_t newest = UINT64_C(1) << (key < BUSY_KEYS ? last : 1);
        cr_assert_eq(found_rounds[key], world.keyed ? newest : 2 * newest - 2, "a mixture");
    }
    leat_lake_view_free(view);
    leat_lake_close(table);
    leat_objects_close(objects);
    cr_assert(last >= world.seen_round, "the copy went back to round %d", (int)last);
    return world.seen_round = last;
}

static leat_error *run_pass(void);

/* `side` is the copy's objects, or NULL for the source's. Gives NULL if the request is lost. */
static memory_objects *arrive(void *side)
{
    if (world.countdown-- == 0) {
        world.stopped = world.trouble <= STOP_FOR_LONG;
        if (world.trouble == SOURCE_CLEANS) world.age = LATER;
        if (world.trouble == RIVAL) assert_ok(run_pass());
    }
    return world.stopped ? NULL : side ? side : &world.sources[world.age];
}

static leat_error *unavailable(void)
{
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "the storage is down");
}

static leat_error *changed(const char *name, const void *side, leat_error *error)
{
    cr_assert(side, "the source was written to");
    if (world.watching && !strstr(name, "/.temp/")) read_round();
    return error;
}

static leat_error *put(const char *name, leat_bytes content, bool *created, void *side)
{
    if (!arrive(side)) return unavailable();
    return changed(name, side, BACKEND.put(name, content, created, side));
}

static leat_error *copy(const char *from, const char *to, void *side)
{
    return arrive(side) ? changed(to, side, BACKEND.copy(from, to, side)) : unavailable();
}

static leat_error *delete (const char *name, void *side)
{
    return arrive(side) ? changed(name, side, BACKEND.remove(name, side)) : unavailable();
}

static leat_error *get(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *side)
{
    memory_objects *objects = arrive(side);
    return objects ? BACKEND.get(name, offset, size, out, objects) : unavailable();
}

static leat_error *list(const char *prefix, leat_object_visitor *visit, void *user, void *side)
{
    memory_objects *objects = arrive(side);
    return objects ? BACKEND.list(prefix, visit, user, objects) : unavailable();
}

static leat_error *run_pass(void)
{
    const leat_objects_backend *backend =
        LEAT_OBJECTS_BACKEND(.put = put, .get = get, .remove = delete, .list = list, .copy = copy);
    leat__replica_options options = {.jobs = 1};
    leat__replica *replica = NULL;
    leat__replica_progress progress;
    assert_ok(leat_objects_new("memory://source", backend, NULL, &options.source));
    assert_ok(leat_objects_new("memory://table", backend, &world.copy, &options.target));
    assert_ok(leat__replica_new(&options, &replica));
    leat_error *error = leat__replica_pass(replica, &progress);
    world.fetched += progress.files;
    leat__replica_free(replica);
    leat_objects_close(options.source);
    leat_objects_close(options.target);
    return error;
}

static leat_error *open_source(const char *table, leat_objects **out, void *objects)
{
    return leat_objects_new(table, &BACKEND, objects, out);
}

static void write_sources(bool keyed)
{
    memory_objects objects = {0};
    leat_driver *driver = NULL;
    leat_settings *settings = leat_settings_new();
    leat_topology *topology = leat_topology_new("replicated");
    assert_ok(leat_settings_set(settings, "lake.retention.ms", "1000"));
    assert_ok(leat_settings_set(settings, "lake.formats", keyed ? "delta" : "iceberg"));
    leat_lake_sink(leat_source(topology, "rows", NULL), "rows",
                   LEAT_LAKE(.schema = schema, .key = keyed ? LEAT_LIST("id") : NULL,
                             .ordering = keyed ? "round" : NULL, .buckets = 1 + keyed, .writers = 1,
                             .compression = LEAT_LAKE_SNAPPY, .storage = open_source,
                             .user = &objects));
    assert_ok(leat_driver_open(
        topology, LEAT_DRIVER(.settings = settings, .flags = LEAT_DRIVER_BATCH), &driver));
    for (int round = 1, age = 0; age < AGES; round++) {
        for (int key = 0; key < (round == 1 ? KEYS : BUSY_KEYS); key++) {
            char json[64];
            (void)snprintf(json, sizeof json, "{\"id\":%d,\"round\":%d}", key, round);
            assert_ok(leat_driver_send(
                driver, "rows", &(leat_record){.value = leat_text(json), .timestamp_ms = 1}));
        }
        assert_ok(leat_driver_publish(driver));
        if (round == rounds[age]) clone_objects(&objects, &world.sources[age++]);
    }
    world.keyed = keyed;
    leat_driver_close(driver);
    leat_topology_free(topology);
    leat_settings_free(settings);
    memory_objects_clear(&objects);
}

/* The copy has the source's last round, each file of its inventory, and no other. */
static void check_finished(void)
{
    cr_assert_eq(read_round(), rounds[world.age]);
    leat_objects *table = open_memory(&world.copy);
    leat__inventory inventory = {0};
    size_t files = 0;
    assert_ok(leat__inventory_update(&inventory, table));
    for (const memory_object *at = world.copy.first; at; at = at->next) {
        cr_assert(!strstr(at->name, "/.temp/"), "%s is left", at->name);
        if (!strstr(at->name, "_0-0-0")) continue;
        cr_assert(leat__inventory_find(&inventory, at->name), "%s is a stray", at->name);
        files++;
    }
    cr_assert_eq(files, inventory.file_count);
    leat__inventory_release(&inventory);
    leat_objects_close(table);
}

/* False if the pass has fewer requests. */
static bool strike(const memory_objects *start, int age, trouble kind, int64_t request)
{
    clone_objects(start, &world.copy);
    world.age = age;
    world.trouble = kind;
    world.countdown = request;
    world.seen_round = 0;
    world.fetched = 0;
    leat_error *error = run_pass();
    bool struck = world.countdown < 0;
    if (world.stopped)
        assert_error(error, LEAT_ERR_UNAVAILABLE, "the storage is down");
    else
        assert_ok(error);
    read_round();
    world.stopped = false;
    world.countdown = -1;
    if (struck && kind == STOP_FOR_LONG) world.age = LATER;
    assert_ok(run_pass());
    check_finished();
    return struck;
}

/* `from` is the age of the source that the copy has; or AGES, for no copy yet. */
static void strike_each_request(int from, int to)
{
    memory_objects start = {0};
    memory_objects_clear(&world.copy);
    world.watching = false;
    world.countdown = -1;
    if ((world.age = from) != AGES) assert_ok(run_pass());
    clone_objects(&world.copy, &start);

    world.watching = true;
    cr_assert(!strike(&start, to, STOP, INT64_MAX));
    uint64_t files = world.fetched;
    bool is_full = getenv("LEAT_FULL");
    world.watching = false;
    for (trouble kind = STOP; kind <= RIVAL; kind++) {
        int64_t step = is_full ? 1 : USUAL_STEP, request = is_full ? 0 : 23 * (int64_t)kind + 17;
        for (; strike(&start, to, kind, request); request += step)
            if (kind == STOP) cr_assert_eq(world.fetched, files, "a file was fetched twice");
        cr_assert_gt(request, 50);
    }
    memory_objects_clear(&start);
}

static void clear_world(void)
{
    for (int age = 0; age < AGES; age++)
        memory_objects_clear(&world.sources[age]);
    memory_objects_clear(&world.copy);
}

TestSuite(replica, .fini = clear_world);

static void strike_both_kinds(int from, int to)
{
    for (int keyed = 0; keyed < 2; keyed++) {
        write_sources(keyed);
        strike_each_request(from, to);
    }
}

Test(replica, the_first_copy_of_a_trimmed_table)
{
    strike_both_kinds(AGES, TRIMMED);
}

Test(replica, commits_and_a_clean)
{
    strike_both_kinds(YOUNG, TRIMMED);
}

Test(replica, catching_up_from_behind_the_retention)
{
    strike_both_kinds(YOUNG, LATE);
}
