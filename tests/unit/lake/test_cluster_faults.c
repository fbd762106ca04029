/* A clustering beside a sink. One of the two dies or sleeps at each of its requests in turn, while
 * the others work on. A reader looks after every change to the storage. */
#include "lake/cluster/clustering.h"
#include "lake/upkeep/turn.h"
#include "lake/upkeep/workshop.h"
#include "tests/sim/memory_objects.h"
#include "tests/unit/base/support.h"
#include <leat/leat.h>
#include <stdio.h>

#define BACKEND memory_objects_backend
#define FIRST_ROUNDS 3
#define ROUNDS_TO_TRIM 17

static const char schema[] =
    "{\"type\":\"record\",\"name\":\"row\",\"fields\":[{\"name\":\"id\",\"type\":\"int\"},"
    "{\"name\":\"part\",\"type\":\"int\"}]}";

typedef struct party {
    int64_t countdown;       /* Requests until it is struck; negative afterwards. */
    void (*meanwhile)(void); /* NULL: it dies there. */
    bool dead;
} party;

static struct {
    memory_objects objects;
    party sink, command, bystander;
    leat_topology *topology;
    leat_driver *driver;
    int sent, seen, attempts;
    bool watching;
} world;

/* Each round has two rows, so a whole commit has the ids below an even number. */
static int read_rows(void)
{
    leat_objects *objects = NULL;
    leat_lake_table *table = NULL;
    leat_lake_view *view = NULL;
    uint64_t ids = 0;
    int count = 0;
    assert_ok(leat_objects_new("memory://table", &BACKEND, &world.objects, &objects));
    assert_ok(leat_lake_open(objects, &table));
    assert_ok(leat_lake_view_new(table, NULL, &view));
    for (bool found; assert_ok(leat_lake_view_next(view, &found)), found; count++) {
        leat_avro row;
        assert_ok(leat_lake_view_row(view, &row));
        ids |= (uint64_t)1 << leat_avro_field(row, "id").integer;
    }
    leat_lake_view_free(view);
    leat_lake_close(table);
    leat_objects_close(objects);
    cr_assert(ids == ((uint64_t)1 << count) - 1 && count % 2 == 0 && count >= world.seen);
    return world.seen = count;
}

static bool arrives(party *who)
{
    if (who->countdown-- != 0) return !who->dead;
    who->dead = !who->meanwhile;
    if (who->meanwhile) who->meanwhile();
    return !who->dead;
}

static leat_error *dead(void)
{
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "the process has died");
}

static leat_error *changed(const char *name, leat_error *error)
{
    if (world.watching && !strstr(name, "/.temp/")) read_rows();
    return error;
}

static leat_error *put(const char *name, leat_bytes content, bool *created, void *who)
{
    if (!arrives(who)) return dead();
    return changed(name, BACKEND.put(name, content, created, &world.objects));
}

static leat_error *copy(const char *from, const char *to, void *who)
{
    return arrives(who) ? changed(to, BACKEND.copy(from, to, &world.objects)) : dead();
}

static leat_error *get(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *who)
{
    return arrives(who) ? BACKEND.get(name, offset, size, out, &world.objects) : dead();
}

static leat_error *erase(const char *name, void *who)
{
    return arrives(who) ? changed(name, BACKEND.remove(name, &world.objects)) : dead();
}

static leat_error *list(const char *prefix, leat_object_visitor *visit, void *user, void *who)
{
    return arrives(who) ? BACKEND.list(prefix, visit, user, &world.objects) : dead();
}

static leat_error *open_storage(const char *table, leat_objects **out, void *who)
{
    return leat_objects_new(
        table,
        LEAT_OBJECTS_BACKEND(.put = put, .get = get, .remove = erase, .list = list, .copy = copy),
        who, out);
}

static void play_round(void)
{
    for (int part = 0; part < 2; part++) {
        char json[64];
        (void)snprintf(json, sizeof json, "{\"id\":%d,\"part\":%d}", world.sent++, part);
        assert_ok(leat_driver_send(world.driver, "rows",
                                   &(leat_record){.value = leat_text(json), .timestamp_ms = 1}));
    }
    assert_ok(leat_driver_publish(world.driver));
}

static void play_until_trimmed(void)
{
    world.watching = false;
    for (int i = 0; i < ROUNDS_TO_TRIM; i++)
        play_round();
    world.watching = true;
}

/* As the command does, but for waiting. */
static leat_error *cluster(party *who, const char *order, leat__replacement *result)
{
    char attempt[32];
    (void)snprintf(attempt, sizeof attempt, "test" LEAT__COMMAND_MARK "%d", world.attempts++);
    leat__inventory inventory = {0};
    leat_arena arena = {0};
    leat__clustering work = {.shape = {order, 1 << 20, LEAT_LAKE_SNAPPY}, .buffer_bytes = 4096};
    assert_ok(open_storage("rows", &work.table, who));
    leat_error *error = leat__inventory_update(&inventory, work.table);
    work.bundles = leat__plan_whole(&inventory, &work.shape, &arena);
    for (const leat__bundle *bundle = work.bundles; bundle; bundle = bundle->next)
        work.bundle_count++;
    if (!error) error = leat__clustering_begin(&work, &inventory, attempt);
    if (!error && (error = leat__clustering_write(&work)))
        leat_error_free(leat__workshop_remove(work.table, work.workshop));
    if (!error) error = leat__clustering_commit(&work, &inventory, result);
    leat_objects_close(work.table);
    leat__clustering_release(&work);
    leat__arena_release(&arena);
    leat__inventory_release(&inventory);
    return error;
}

static void cluster_too(void)
{
    leat__replacement result;
    assert_ok(cluster(&world.bystander, "linear(part,id)", &result));
}

static void collect(void)
{
    leat_objects *table = NULL;
    leat__inventory inventory = {0};
    assert_ok(open_storage("rows", &table, &world.bystander));
    assert_ok(leat__inventory_update(&inventory, table));
    const memory_object *at = world.objects.first;
    while (at && !strstr(at->name, LEAT__WORKSHOPS_FOLDER))
        at = at->next;
    if (at) {
        char folder[128];
        bool removed;
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(at->name, '/') + 1 - at->name),
                       at->name);
        assert_ok(leat__workshop_collect(table, &inventory, folder, &removed));
    }
    leat__inventory_release(&inventory);
    leat_objects_close(table);
}

static void begin(void)
{
    memset(&world, 0, sizeof world);
    world.sink.countdown = world.command.countdown = world.bystander.countdown = -1;
    leat_settings *settings = leat_settings_new();
    assert_ok(leat_settings_set(settings, "lake.retention.ms", "1000"));
    assert_ok(leat_settings_set(settings, "lake.formats", "hudi"));
    world.topology = leat_topology_new("faults");
    leat_lake_sink(leat_source(world.topology, "rows", NULL), "rows",
                   LEAT_LAKE(.schema = schema, .partition_by = LEAT_LIST("part"), .writers = 1,
                             .compression = LEAT_LAKE_SNAPPY, .storage = open_storage,
                             .user = &world.sink));
    assert_ok(leat_driver_open(world.topology,
                               LEAT_DRIVER(.settings = settings, .flags = LEAT_DRIVER_BATCH),
                               &world.driver));
    leat_settings_free(settings);
    for (int i = 0; i < FIRST_ROUNDS; i++)
        play_round();
    world.watching = true;
}

/* After one more round, the table's folders and its timeline hold just what its commits name. */
static void end(void)
{
    world.sink.countdown = -1;
    play_round();
    cr_assert_eq(read_rows(), world.sent);
    leat_objects *table = NULL;
    leat__inventory inventory = {0};
    assert_ok(open_storage("rows", &table, &world.bystander));
    assert_ok(leat__inventory_update(&inventory, table));
    for (size_t i = 0; i < inventory.timeline.count; i++)
        cr_assert_eq(inventory.timeline.instants[i].state, LEAT__INSTANT_COMPLETED);
    for (const memory_object *at = world.objects.first; at; at = at->next) {
        cr_assert(!strstr(at->name, ".parquet") || leat__inventory_find(&inventory, at->name));
        cr_assert_null(strstr(at->name, LEAT__TURNS_FOLDER));
    }
    leat__inventory_release(&inventory);
    leat_objects_close(table);
    leat_driver_close(world.driver);
    leat_topology_free(world.topology);
    memory_objects_clear(&world.objects);
}

/* Returns how many of the clusterings were committed by themselves. */
static int strike_the_command(void (*meanwhile)(void), int64_t usual_step)
{
    int replaced = 0;
    int64_t request = 0;
    for (bool struck = true; struck; request += getenv("LEAT_FULL") ? 1 : usual_step) {
        begin();
        world.command = (party){request, meanwhile, false};
        leat__replacement result = LEAT__DEFERRED;
        leat_error *error = cluster(&world.command, "hilbert(id,part)", &result);
        cr_assert(!error || !meanwhile || meanwhile == collect || meanwhile == play_until_trimmed,
                  "%s", leat_error_message(error));
        cr_assert(error || result != LEAT__DEFERRED);
        replaced += !error && result == LEAT__REPLACED;
        leat_error_free(error);
        struck = world.command.countdown < 0;
        end();
    }
    cr_assert_gt(request, 30);
    return replaced;
}

Test(cluster_faults, a_clustering_dies_at_each_request)
{
    cr_assert_eq(strike_the_command(NULL, 2), 1);
}

Test(cluster_faults, a_round_comes_at_each_request)
{
    cr_assert_gt(strike_the_command(play_round, 2), 10);
}

Test(cluster_faults, another_clustering_comes_at_each_request)
{
    cr_assert_gt(strike_the_command(cluster_too, 2), 1);
}

Test(cluster_faults, the_collector_comes_at_each_request)
{
    cr_assert_gt(strike_the_command(collect, 2), 1);
}

Test(cluster_faults, a_clustering_wakes_at_each_request_after_its_commit_was_trimmed)
{
    cr_assert_gt(strike_the_command(play_until_trimmed, 5), 0);
}

Test(cluster_faults, a_clustering_comes_at_each_request_of_a_round)
{
    int64_t request = 0;
    for (bool struck = true; struck; request++) {
        begin();
        world.sink = (party){request, cluster_too, false};
        play_round();
        struck = world.sink.countdown < 0;
        end();
    }
    cr_assert_gt(request, 20);
}
