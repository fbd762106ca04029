/* A node's life: made, run, stopped and freed. */
#include "runtime/node.h"

#include "base/error.h"
#include "base/options.h"
#include "runtime/bounds.h"
#include "runtime/control.h"
#include "runtime/folder.h"
#include "runtime/globals.h"
#include "runtime/lane.h"
#include "runtime/lender.h"
#include "runtime/sinks.h"
#include "runtime/snapshots.h"
#include "runtime/watchdog.h"
#include "topology/graph.h"
#include <stdlib.h>
#include <time.h>

#define SETBACK_INTERVAL_MS 60000
#define CRASH_WAIT_MS 3000
#define QUIET_EXIT_MS 1000
/* Whatever uses the archive tries again by itself, and says in health that it has failed. */
#define ARCHIVE_RETRY_MS 5000

enum {
    WORKER_COUNT = 7,
    PORTERS = 4,
    COURIERS = 6,
    JOBBERS = 2,
    LEAST_PREPARERS = 4,
    PUBLISHERS = 16
};

static void list_workers(leat_node *node, leat__worker *workers[WORKER_COUNT])
{
    leat__worker *all[] = {&node->control, &node->leader,  &node->surveyor,     &node->follower,
                           &node->flusher, &node->janitor, &node->global_reader};
    memcpy(workers, all, sizeof all);
}

static void ring_lanes(void *user)
{
    leat__lanes_ring(user);
}

static void fetch_block(void *user)
{
    if (leat__storage_fetch(((leat_node *)user)->storage)) ring_lanes(user);
}

static void call_fetcher(void *user)
{
    leat__crew_call(&((leat_node *)user)->fetchers);
}

static void wake_follower(void *user)
{
    leat__worker_wake(&((leat_node *)user)->follower);
}

static leat_error *init_crews(leat_node *node)
{
    leat__platform *platform = node->platform;
    leat__crew_options fetchers = {platform, "leat-fetch", node->config.archive_threads,
                                   fetch_block, node};
    leat__crew_options porters = {platform, "leat-porter", PORTERS, ring_lanes, node};
    leat__crew_options couriers = {platform, "leat-courier", COURIERS, wake_follower, node};
    leat__crew_options jobbers = {platform, "leat-job", JOBBERS, ring_lanes, node};
    leat__crew_options preparers = {platform, "leat-prepare", node->config.lanes, ring_lanes, node};
    if (preparers.most < LEAST_PREPARERS) preparers.most = LEAST_PREPARERS;
    leat__crew_options publishers = {platform, "leat-publish", PUBLISHERS, ring_lanes, node};
    leat_error *error = leat__crew_init(&node->fetchers, &fetchers);
    if (!error) error = leat__crew_init(&node->jobbers, &jobbers);
    if (!error) error = leat__crew_init(&node->preparers, &preparers);
    if (!error) error = leat__crew_init(&node->publishers, &publishers);
    if (!error) error = leat__crew_init(&node->porters, &porters);
    return error ? error : leat__crew_init(&node->couriers, &couriers);
}

static void warn_of_missing_archive(const leat_node *node)
{
    for (size_t i = 0; !node->archive && i < node->layout->store_count; i++)
        if (node->layout->stores[i].policy->archive_after_ms)
            leat__log_printf(&node->log, LEAT_LOG_WARNING,
                             "the store '%s' keeps its old entries on the disk, since there is no "
                             "archive. To fix: set archive.url",
                             node->layout->stores[i].name);
}

static leat_error *fill_node(leat_node *node, leat_topology *topology,
                             const leat__node_parts *parts)
{
    leat_error *error = leat_topology_finish(topology, node->settings);
    if (!error) error = leat__layout_new(topology, node->settings, &node->layout);
    if (error) return error;
    node->name = leat__arena_string(&node->arena, parts->name);
    node->lanes = leat__arena_array(&node->arena, node->config.lanes, sizeof *node->lanes);
    node->scattered =
        leat__arena_array(&node->arena, node->layout->store_count + 1, sizeof *node->scattered);
    node->step_records =
        leat__arena_array(&node->arena, topology->node_count, sizeof *node->step_records);
    node->sinks = leat__arena_array(&node->arena, topology->sink_count, sizeof *node->sinks);
    size_t topics = node->layout->topic_count;
    node->topic_names = leat__arena_array(&node->arena, topics, sizeof *node->topic_names);
    node->retentions_ms = leat__arena_array(&node->arena, topics, sizeof *node->retentions_ms);
    if (node->arena.failed) return leat_error_no_memory();
    for (size_t i = 0; i < topics; i++)
        node->topic_names[i] = node->layout->topics[i].name;

    leat__worker *workers[WORKER_COUNT];
    list_workers(node, workers);
    for (size_t i = 0; i < WORKER_COUNT && !error; i++)
        error = leat__worker_init(workers[i], node->platform);
    if (!error) error = init_crews(node);
    warn_of_missing_archive(node);
    leat__storage_options options = {.memory_bytes = node->config.storage_bytes,
                                     .folder = parts->folder,
                                     .disks = parts->disks,
                                     .log = node->log,
                                     .archive = node->archive,
                                     .application = node->layout->application,
                                     .want_fetch = call_fetcher,
                                     .user = node};
    return error ? error : leat__storage_open(&options, &node->storage);
}

leat_error *leat__node_assemble(leat_topology *topology, const leat_settings *settings,
                                const leat__node_parts *parts, leat_node **out)
{
    leat_node *node = calloc(1, sizeof *node);
    if (!node) {
        leat_objects_close(parts->archive);
        parts->platform->close(parts->platform);
        return leat_error_no_memory();
    }
    pthread_mutex_init(&node->lock, NULL);
    leat__news_init(&node->news);
    node->settings = settings;
    node->config = leat__config_read(settings);
    node->log = parts->log;
    node->platform = parts->platform;
    node->archive = parts->archive;
    node->url = node->address = "";
    leat_error *error = fill_node(node, topology, parts);
    if (error)
        leat_node_free(node);
    else
        *out = node;
    return error;
}

static leat_error *open_archive(const leat_settings *settings, leat_objects **out)
{
    const char *url = leat_settings_get(settings, "archive.url");
    if (!url) return NULL;
    return leat_error_wrap(leat_objects_open(url, LEAT_OBJECTS(.retry_ms = ARCHIVE_RETRY_MS), out),
                           "archive.url");
}

leat_error *leat_node_new(leat_topology *topology, const leat_settings *settings,
                          const leat_node_options *options, leat_node **out)
{
    leat_node_options given;
    leat_error *error = LEAT__OPTIONS_READ(leat_node_options, &given, options);
    if (!error) error = leat_topology_finish(topology, settings);
    if (!error && !settings) error = leat_error_new(LEAT_ERR_ARGUMENT, "a node needs settings");
    if (error) return error;

    const char *application = leat_settings_get(settings, "application.id");
    if (!application) application = leat__topology_name(topology);
    leat__node_parts parts = {.log = {given.log, given.log_user,
                                      leat__log_level(leat_settings_get(settings, "log.level"))}};
    if ((error = leat__platform_open(settings, application, parts.log, &parts.platform)))
        return error;
    leat__folder *folder = NULL;
    if ((error = open_archive(settings, &parts.archive)) ||
        (error = leat__folder_open(leat_settings_get(settings, "state.dir"), application,
                                   parts.platform->random(parts.platform), &folder))) {
        leat_objects_close(parts.archive);
        parts.platform->close(parts.platform);
        return error;
    }
    parts.folder = folder->tasks;
    parts.name = folder->name;
    leat_node *node = NULL;
    if ((error = leat__node_assemble(topology, settings, &parts, &node)) || !node) {
        leat__folder_close(folder);
        return error;
    }
    node->folder = folder;
    if ((given.from || given.until) && (error = leat__bounds_new(node, given.from, given.until)))
        leat_node_free(node);
    else
        *out = node;
    return error;
}

static leat_error *start_threads(leat_node *node)
{
    leat_error *error = leat__globals_start(node);
    if (!error) error = leat__lanes_start(node);
    if (!error) error = leat__worker_start(&node->leader, "leat-leader", leat__leader_run, node);
    if (!error)
        error = leat__worker_start(&node->surveyor, "leat-survey", leat__surveyor_run, node);
    if (!error)
        error = leat__worker_start(&node->follower, "leat-follow", leat__follower_run, node);
    if (!error) error = leat__worker_start(&node->flusher, "leat-flush", leat__flusher_run, node);
    if (!error) error = leat__worker_start(&node->janitor, "leat-janitor", leat__janitor_run, node);
    if (!error && node->bounds)
        error = leat__worker_start(&node->bounds->closer, "leat-closer", leat__closer_run, node);
    return error;
}

static bool uses_member(const leat_node *node)
{
    bool running = leat__worker_running(&node->leader);
    for (uint32_t i = 0; i < node->config.lanes; i++)
        running |= leat__worker_running(&node->lanes[i].committer.worker);
    return running;
}

/* The node leaves the group as soon as it can commit no more, and saves its state after that. */
static void stop_threads(leat_node *node)
{
    leat__platform *platform = node->platform;
    leat__lanes_stop(node);
    leat__worker_stop(&node->leader);
    int64_t until_ms = leat__now_ms(node) + QUIET_EXIT_MS;
    while (uses_member(node) && leat__now_ms(node) < until_ms)
        leat__worker_wait(&node->control, 5);
    if (uses_member(node)) platform->interrupt(platform);
    leat__worker_join(&node->leader);
    if (leat__watchdog_join_committers(node)) {
        platform->member_close(node->member);
        node->member = NULL;
    }
    leat__watchdog_join_lanes(node);

    platform->interrupt(platform);
    if (node->bounds) leat__worker_join(&node->bounds->closer);
    leat__worker_join(&node->surveyor);
    leat__worker_join(&node->janitor);
    leat__worker_join(&node->flusher);
    leat__worker_join(&node->global_reader);
    leat__snapshots_take_farewells(node);
    if (node->archive) leat_objects_interrupt(node->archive);
    leat__worker_join(&node->follower);
    leat__crew_stop(&node->couriers);
    if (node->stuck) return; /* Its lane may yet call the others. */
    leat__crew_stop(&node->jobbers);
    leat__crew_stop(&node->preparers);
    leat__crew_stop(&node->publishers);
    leat__crew_stop(&node->porters);
    leat__crew_stop(&node->fetchers);
}

leat_error *leat_node_run(leat_node *node)
{
    if (atomic_exchange(&node->ran, true))
        return leat_error_new(LEAT_ERR_ARGUMENT, "leat_node_run() was called twice on one node");
    leat__control control = {.node = node};
    leat_error *error = leat__control_prepare(&control);
    if (!error && node->member) error = start_threads(node);
    if (!error && node->member) {
        node->ready = true;
        leat__log_printf(&node->log, LEAT_LOG_INFO, "node %s is joining '%s'%s%s", node->name,
                         node->layout->application, node->url[0] ? " at " : "", node->url);
        leat__control_run(&control);
    }
    stop_threads(node);
    leat__tail_close(&control.plans);
    leat__plan_release(control.plan);
    leat_buf_free(&control.reporter.last);
    if (error) return error;

    leat__lock(node);
    error = leat__error_copy(node->failure);
    leat__unlock(node);
    if (!error && node->bounds && !node->bounds->finished)
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_UNAVAILABLE, "the run was stopped before its end"),
            "repeat the command to go on");
    return node->stuck ? leat__error_recode(error, LEAT_ERR_CALLBACK) : error;
}

void leat_node_stop(leat_node *node)
{
    node->stop_requests++;
    leat__worker_wake(&node->control);
}

void leat_node_report_crash(leat_node *node, int signal_number)
{
    leat__lane *lane = NULL, *none = NULL;
    for (uint32_t i = 0; node->ready && i < node->config.lanes; i++)
        if (pthread_equal(node->lanes[i].thread, pthread_self())) lane = &node->lanes[i];
    if (!lane || !lane->trace.step) return;
    node->crash_signal = signal_number;
    atomic_compare_exchange_strong(&node->crashed_lane, &none, lane);
    leat__worker_wake(&node->control);
    for (int waited_ms = 0; waited_ms < CRASH_WAIT_MS && !node->crash_reported; waited_ms += 10)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
}

void leat_node_free(leat_node *node)
{
    if (!node || node->stuck) return;
    leat__lanes_free(node);
    leat__bounds_free(node->bounds);
    leat__worker *workers[WORKER_COUNT];
    list_workers(node, workers);
    for (size_t i = 0; i < WORKER_COUNT; i++)
        leat__worker_free(workers[i]);
    leat__crew_free(&node->fetchers);
    leat__crew_free(&node->porters);
    leat__crew_free(&node->couriers);
    leat__crew_free(&node->jobbers);
    leat__crew_free(&node->preparers);
    leat__crew_free(&node->publishers);
    leat__lender_recall(node, INT64_MAX);
    leat__copies_free(node);
    leat__globals_free(node);
    if (node->storage) leat__storage_close(node->storage);
    leat_objects_close(node->archive);
    node->platform->close(node->platform);
    leat__folder_close(node->folder);
    leat__plan_release(node->plan);
    leat__layout_free(node->layout);
    leat_buf_free(&node->fenced);
    leat_error_free(node->failure);
    leat__arena_release(&node->arena);
    leat__news_free(&node->news);
    pthread_mutex_destroy(&node->lock);
    free(node);
}

void leat__node_fail(leat_node *node, leat_error *error)
{
    leat__lock(node);
    if (!node->failure) {
        node->failure = error;
        error = NULL;
    }
    leat__unlock(node);
    leat_error_free(error);
    leat__worker_wake(&node->control);
}

bool leat__node_setback(leat_node *node, leat_error *error, const char *doing, int64_t *logged_ms)
{
    if (!error) return false;
    int64_t now_ms = leat__now_ms(node);
    bool news = !leat_error_retriable(error) &&
                (*logged_ms == 0 || now_ms - *logged_ms >= SETBACK_INTERVAL_MS);
    if (news) *logged_ms = now_ms;
    leat__log_printf(&node->log, news ? LEAT_LOG_WARNING : LEAT_LOG_DEBUG, "%s: %s", doing,
                     leat_error_message(error));
    leat_error_free(error);
    return true;
}

leat__plan *leat__node_plan(leat_node *node)
{
    leat__lock(node);
    leat__plan *plan = leat__plan_retain(node->plan);
    leat__unlock(node);
    return plan;
}
