/* Opening, closing and restarting the test driver. driver_private.h has the design. */
#include "topology/driver_private.h"

#include "base/error.h"
#include "base/options.h"
#include "topology/graph.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#define DEFAULT_WALL_MS INT64_C(2000000000000)
#define STORAGE_BYTES ((size_t)256 << 20)

static leat_error *check_options(const leat_driver_options *options)
{
    if (options->flags & ~(uint64_t)(LEAT_DRIVER_BATCH | LEAT_DRIVER_STATE_ONLY))
        return leat_error_new(LEAT_ERR_ARGUMENT, "the flags 0x%" PRIx64 " are unknown",
                              options->flags);
    if (options->wall_time_ms < 0)
        return leat_error_new(LEAT_ERR_ARGUMENT, "`wall_time_ms` cannot be negative");
    return leat__error_recode(leat__check_partitions(options->partitions), LEAT_ERR_ARGUMENT);
}

static leat_error *copy_settings(leat_driver *driver, const leat_settings *given)
{
    static const char *const keys[] = {"application.id",  "input.partitioner",
                                       "on.bad.record",   "timestamp.max.ahead.ms",
                                       "idle.timeout.ms", "repartition.max.skew.ms"};
    if (!(driver->settings = leat_settings_new())) return leat_error_no_memory();
    for (size_t i = 0; given && i < sizeof keys / sizeof keys[0]; i++) {
        const char *value = leat_settings_get(given, keys[i]);
        leat_error *error = value ? leat_settings_set(driver->settings, keys[i], value) : NULL;
        if (error) return error;
    }
    return NULL;
}

static leat_error *lay_out(leat_driver *driver, const leat_topology *topology, int64_t partitions)
{
    leat_error *error = leat__layout_new(topology, driver->settings, &driver->layout);
    if (error) return error;
    for (size_t i = 0; i < driver->layout->topic_count; i++) {
        leat__topic *topic = &driver->layout->topics[i];
        if (topic->kind == LEAT__TOPIC_GLOBAL) topic->partitions = 1;
        if (topic->kind != LEAT__TOPIC_SOURCE) continue;
        topic->partitions = partitions ? (int32_t)partitions : 1;
        driver->cyclic |= topic->written;
    }
    return leat__layout_resolve(driver->layout);
}

static leat_error *allocate(leat_driver *driver)
{
    const leat__layout *layout = driver->layout;
    leat_arena *arena = &driver->arena;
    driver->topics = leat__arena_array(arena, layout->topic_count, sizeof *driver->topics);
    driver->inboxes = leat__arena_array(arena, layout->topic_count, sizeof *driver->inboxes);
    driver->tasks = leat__arena_array(arena, layout->task_count, sizeof *driver->tasks);
    for (size_t s = 0; s < layout->subtopology_count && !arena->failed; s++) {
        const leat__subtopology *reader = &layout->subtopologies[s];
        for (size_t i = 0; i < reader->input_count; i++)
            driver->topics[reader->inputs[i]] = (leat__driver_topic){.reader = reader, .input = i};
        for (int32_t partition = 0; partition < reader->partitions; partition++)
            driver->tasks[reader->first_task + (size_t)partition] = (leat__driven){
                .subtopology = s,
                .partition = partition,
                .feeds = leat__arena_array(arena, reader->input_count, sizeof(leat__feed))};
    }
    return arena->failed ? leat_error_no_memory() : NULL;
}

static leat_error *open_globals(leat_driver *driver)
{
    size_t count = driver->layout->global_count;
    driver->globals = leat__arena_array(&driver->arena, count, sizeof(leat__global *));
    driver->global_states = leat__arena_array(&driver->arena, count, sizeof(leat__state *));
    if (driver->arena.failed) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        leat_error *error = leat__global_open(driver->layout, i, driver->storage, (leat__log){0},
                                              &driver->globals[i]);
        if (error) return error;
        driver->global_states[i] = leat__global_state(driver->globals[i]);
    }
    return NULL;
}

static leat_error *start_task(leat_driver *driver, leat__driven *driven)
{
    char name[32];
    (void)snprintf(name, sizeof name, "task-%td", driven - driver->tasks);
    leat_error *error =
        leat__state_open(driver->storage, name, (leat__topic_id){{0}}, &driven->state);
    for (const leat__kept *kept = driven->changelog.first; kept && !error; kept = kept->next) {
        error = leat__state_apply(driven->state, kept->message.offset, kept->message.record.value);
    }
    if (error) return error;

    uint64_t random = 0;
    if (driver->layout->topology->sinks && getentropy(&random, sizeof random))
        return leat__error_errno(errno, "cannot get random bytes");
    leat__task_options options = {.layout = driver->layout,
                                  .settings = driver->settings,
                                  .subtopology = driven->subtopology,
                                  .partition = driven->partition,
                                  .state = driven->state,
                                  .globals = driver->global_states,
                                  .grant = driver->grant,
                                  .random = random,
                                  .wall_ms = driver->wall_ms,
                                  .keeps_time_zero = true,
                                  .pace = {.slice_bytes = SIZE_MAX}};
    if (!(error = leat__task_open(&options, &driven->task)))
        leat__task_set_drained(driven->task, true, driver->wall_ms);
    return error;
}

static leat_error *start_tasks(leat_driver *driver)
{
    leat_error *error = NULL;
    driver->grant++;
    for (size_t i = 0; i < driver->layout->task_count && !error; i++)
        error = start_task(driver, &driver->tasks[i]);
    return error;
}

static void stop_tasks(leat_driver *driver)
{
    for (size_t i = 0; driver->tasks && i < driver->layout->task_count; i++) {
        leat__driven *driven = &driver->tasks[i];
        leat__task_close(driven->task);
        if (driven->state) leat__state_close(driven->state);
        driven->task = NULL;
        driven->state = NULL;
    }
}

leat_error *leat_driver_open(leat_topology *topology, const leat_driver_options *options,
                             leat_driver **out)
{
    leat_driver_options given;
    leat_error *error = LEAT__OPTIONS_READ(leat_driver_options, &given, options);
    if (error || (error = leat_topology_finish(topology, given.settings))) return error;
    if (!given.settings && (error = leat__builders_check(topology, NULL))) return error;
    if ((error = check_options(&given))) return leat_error_wrap(error, "leat_driver_options");

    leat_driver *driver = calloc(1, sizeof *driver);
    if (!driver) return leat_error_no_memory();
    driver->flags = given.flags;
    driver->partitions = given.partitions;
    driver->wall_ms = driver->round_ms = given.wall_time_ms ? given.wall_time_ms : DEFAULT_WALL_MS;
    leat__storage_options storage = {.memory_bytes = STORAGE_BYTES};

    if ((error = copy_settings(driver, given.settings))) goto done;
    if ((error = lay_out(driver, topology, given.partitions))) goto done;
    if ((error = allocate(driver))) goto done;
    if ((error = leat__storage_open(&storage, &driver->storage))) goto done;
    if ((error = open_globals(driver)) || (error = start_tasks(driver))) goto done;
    *out = driver;
    driver = NULL;
done:
    leat_driver_close(driver);
    return error;
}

static void clear_queues(leat_driver *driver)
{
    const leat__layout *layout = driver->layout;
    for (size_t i = 0; driver->topics && i < layout->topic_count; i++)
        leat__queue_clear(&driver->topics[i].outputs);
    for (size_t i = 0; driver->tasks && i < layout->task_count; i++) {
        leat__driven *driven = &driver->tasks[i];
        leat__queue_clear(&driven->changelog);
        size_t inputs = driven->feeds ? layout->subtopologies[driven->subtopology].input_count : 0;
        for (size_t input = 0; input < inputs; input++)
            leat__queue_clear(&driven->feeds[input].waiting);
    }
}

void leat_driver_close(leat_driver *driver)
{
    if (!driver) return;
    stop_tasks(driver);
    clear_queues(driver);
    for (size_t i = 0; driver->globals && i < driver->layout->global_count; i++)
        leat__global_close(driver->globals[i]);
    if (driver->storage) leat__storage_close(driver->storage);
    leat__layout_free(driver->layout);
    leat__layout_free(driver->first_layout);
    leat_settings_free(driver->settings);
    leat_error_free(driver->failure);
    leat_buf_free(&driver->reading.value);
    leat_buf_free(&driver->reading.progress);
    leat__arena_release(&driver->key_arena);
    leat__arena_release(&driver->arena);
    free(driver->received);
    free(driver);
}

leat_error *leat__driver_ready(const leat_driver *driver)
{
    if (!driver->scanning) return leat__error_copy(driver->failure);
    return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "the driver is in a scan"),
                          "from a visitor, call only leat_driver_get() and leat_driver_receive()");
}

void leat_driver_set_wall_time_ms(leat_driver *driver, int64_t wall_time_ms)
{
    driver->wall_ms = wall_time_ms;
    driver->clock_has_moved = true;
}

static leat_error *leave(leat_driver *driver)
{
    if (driver->flags & LEAT_DRIVER_STATE_ONLY)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_ARGUMENT, "the driver keeps no changelog to restart from"),
            "open it without LEAT_DRIVER_STATE_ONLY");
    leat_error *error = leat_driver_commit(driver);
    driver->leaving = true;
    if (!error) error = leat_driver_commit(driver);
    driver->leaving = false;
    if (!error) stop_tasks(driver);
    return error;
}

static leat_error *restart(leat_driver *driver)
{
    leat_error *error = leave(driver);
    if (error) return error;
    driver->failure = start_tasks(driver);
    return leat__error_copy(driver->failure);
}

static bool is_alike(const leat__layout *a, const leat__layout *b)
{
    bool alike = a->topic_count == b->topic_count && a->global_count == b->global_count &&
                 a->subtopology_count == b->subtopology_count;
    for (size_t i = 0; alike && i < a->topic_count; i++)
        alike = !strcmp(a->topics[i].name, b->topics[i].name) &&
                a->topics[i].kind == b->topics[i].kind &&
                a->topics[i].partitions == b->topics[i].partitions;
    for (size_t i = 0; alike && i < a->global_count; i++)
        alike = !strcmp(a->globals[i].name, b->globals[i].name);
    for (size_t i = 0; alike && i < a->subtopology_count; i++) {
        const leat__subtopology *first = &a->subtopologies[i], *second = &b->subtopologies[i];
        alike = first->input_count == second->input_count &&
                !memcmp(first->inputs, second->inputs, first->input_count * sizeof *first->inputs);
    }
    return alike;
}

leat_error *leat_driver_restart(leat_driver *driver, leat_topology *topology)
{
    if (!topology) return restart(driver);
    leat_driver next = {.settings = driver->settings};
    leat__layout *old = driver->layout;
    leat_error *error = leat_topology_finish(topology, NULL);
    if (!error) error = lay_out(&next, topology, driver->partitions);
    if (!error && !is_alike(old, next.layout))
        error = leat_error_new(LEAT_ERR_ARGUMENT,
                               "the topology has other topics or sub-topologies than the driver's");
    if (error || (error = leave(driver))) {
        leat__layout_free(next.layout);
        return error;
    }
    driver->layout = next.layout;
    driver->cyclic = next.cyclic;
    for (leat__driver_topic *topic = driver->topics; topic < driver->topics + old->topic_count;
         topic++)
        if (topic->reader)
            topic->reader = &next.layout->subtopologies[topic->reader - old->subtopologies];
    if (driver->first_layout)
        leat__layout_free(old);
    else
        driver->first_layout = old;
    driver->failure = start_tasks(driver);
    return leat__error_copy(driver->failure);
}
