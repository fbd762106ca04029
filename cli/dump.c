/* leat_dump(): the copies that runtime/remains.c finds, read as a query's scan reads them. */
#include "base/options.h"
#include "queryserver/render.h"
#include "runtime/remains.h"
#include "topology/graph.h"
#include "topology/progress.h"
#include <inttypes.h>
#include <leat/dump.h>
#include <leat/json.h>
#include <time.h>

enum {
    PAGE_ENTRIES = 4096,
    PAGE_BYTES = 4 << 20
};

typedef struct dump {
    leat_dump_options options;
    leat__layout *layout;
    leat__remains *remains;
    int64_t wall_ms;
    int64_t stream_time_ms; /* Of the task that is being read. */
    int32_t partitions;     /* Of its sub-topology, as far as is known yet. */
    leat__renderer renderer;
    leat_buf json;
    leat_buf from;
    leat_arena page;
} dump;

static bool is_chosen(const dump *run, const leat__store_layout *store, size_t subtopology)
{
    const char *wanted = run->options.store;
    return store->subtopology == subtopology && (!wanted || strcmp(store->name, wanted) == 0);
}

static leat_error *visit_entry(dump *run, const leat_dump_task *task, const leat_entry *stored)
{
    leat_dump_entry entry = {.task = task,
                             .store = run->renderer.store->name,
                             .key = stored->key,
                             .value = stored->value,
                             .timestamp_ms = stored->timestamp_ms};
    if (run->options.flags & LEAT_DUMP_JSON) {
        leat_buf *out = &run->json;
        leat_buf_clear(out);
        leat_json_begin_object(out, NULL);
        leat_json_put_string(out, "store", leat_text(entry.store));
        leat_json_put_int64(out, "partition", task->partition);
        leat__render_stored(&run->renderer, stored, out);
        leat_json_put_int64(out, "timestamp_ms", entry.timestamp_ms);
        leat_json_end_object(out);
        if (out->failed) return leat_error_no_memory();
        entry.json = leat_buf_bytes(out);
    }
    return run->options.visit_entry(&entry, run->options.user);
}

static leat_error *dump_store(dump *run, const leat_dump_task *task, leat__state *state,
                              const leat__store_layout *store)
{
    run->renderer.store = store;
    leat__scan scan = {.most = PAGE_ENTRIES,
                       .most_bytes = PAGE_BYTES,
                       .arena = &run->page,
                       .value_version = store->value_version};
    leat__policy policy = {.ttl_ms = store->policy->ttl_ms,
                           .ttl_by_wall = store->policy->ttl_clock == LEAT_WALL_CLOCK};
    leat__inspection_age(state, store->name, policy, run->stream_time_ms, run->wall_ms);
    leat_error *error = NULL;
    while (!error) {
        leat_arena_reset(&run->page);
        error = leat_error_wrap(leat__state_scan(state, store->name, &scan),
                                "the dump stops part of the way through the store '%s' of task %s",
                                store->name, task->name);
        for (size_t i = 0; !error && i < scan.count; i++)
            error = visit_entry(run, task, &scan.entries[i]);
        if (error || !scan.next.data) break;
        leat_buf_clear(&run->from);
        leat_buf_append(&run->from, scan.next);
        if (run->from.failed) error = leat_error_no_memory();
        scan.from = leat_buf_bytes(&run->from);
    }
    return error;
}

static leat_error *read_position(dump *run, leat__state *state, leat_dump_task *task)
{
    leat_buf bytes = leat_arena_buf(&run->page);
    leat__position position = leat__state_position(state, &bytes);
    task->epoch = (int64_t)position.sequence;
    task->time_ms = position.sealed_ms;
    if (bytes.failed) return leat_error_no_memory();
    leat__progress progress = {0};
    leat_error *error = leat__progress_decode(leat_buf_bytes(&bytes), &run->page, &progress);
    run->stream_time_ms = progress.stream_time_ms;
    if (progress.partitions && progress.partitions <= LEAT__MAX_PARTITIONS)
        run->partitions = (int32_t)progress.partitions;
    return leat_error_wrap(error, "task %s", task->name);
}

static leat_error *dump_task(dump *run, size_t subtopology, int32_t partition)
{
    leat_dump_task task = {.subtopology = run->layout->subtopologies[subtopology].name,
                           .partition = partition};
    task.name =
        leat_arena_printf(&run->remains->arena, "%s-%" PRId32, task.subtopology, partition).data;
    if (!task.name) return leat_error_no_memory();
    leat__state *state = NULL;
    leat_error *error =
        leat__remains_load(run->remains, task.subtopology, partition, &state, &task.remark);
    if (error) return leat_error_wrap(error, "task %s", task.name);
    if (state) error = read_position(run, state, &task);
    if (!error && run->options.visit_task)
        error = run->options.visit_task(&task, run->options.user);
    size_t store_count = state && run->options.visit_entry ? run->layout->store_count : 0;
    for (size_t i = 0; i < store_count && !error; i++)
        if (is_chosen(run, &run->layout->stores[i], subtopology))
            error = dump_store(run, &task, state, &run->layout->stores[i]);
    leat__inspection_unload(&run->remains->inspection, state);
    return error;
}

/* Until a whole copy says how many there are. Every sub-topology has a partition 0. */
static int32_t tasks_to_visit(const dump *run, size_t subtopology)
{
    bool chosen = false;
    for (size_t i = 0; i < run->layout->store_count; i++)
        chosen |= is_chosen(run, &run->layout->stores[i], subtopology);
    if (!chosen) return 0;
    int32_t found =
        leat__remains_partitions(run->remains, run->layout->subtopologies[subtopology].name);
    return found ? found : 1;
}

static leat_error *dump_tasks(dump *run)
{
    if (!run->remains->count)
        return leat_error_fix(leat_error_new(LEAT_ERR_NOT_FOUND, "%s holds no state of '%s'",
                                             run->remains->place, run->layout->application),
                              "give the settings that the application's nodes have");
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    run->wall_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    leat_error *error = NULL;
    for (size_t s = 0; s < run->layout->subtopology_count; s++) {
        run->partitions = tasks_to_visit(run, s);
        for (int32_t p = 0; p < run->partitions && !error; p++)
            error = dump_task(run, s, p);
    }
    return error;
}

static leat_error *check_store(dump *run)
{
    const leat__layout *layout = run->layout;
    if (!layout->store_count)
        return leat_error_new(LEAT_ERR_NOT_FOUND, "the topology has no store");
    if (!run->options.store || leat__layout_store(layout, run->options.store)) return NULL;
    leat_buf names = leat_arena_buf(&run->page);
    for (size_t i = 0; i < layout->store_count; i++)
        leat_buf_printf(&names, "%s%s", i ? ", " : "", layout->stores[i].name);
    return leat_error_fix(
        leat_error_new(LEAT_ERR_NOT_FOUND, "there is no store '%s'", run->options.store),
        "give one of %.*s", LEAT_FORMAT(leat_buf_bytes(&names)));
}

static leat_error *check_options(const leat_dump_options *options)
{
    if (options->source != LEAT_DUMP_FOLDER && options->source != LEAT_DUMP_ARCHIVE)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a dump's source is not a leat_dump_source");
    if (options->flags & ~(uint64_t)LEAT_DUMP_JSON)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a dump has a flag that is no leat_dump_flag");
    return NULL;
}

leat_error *leat_dump(leat_topology *topology, const leat_settings *settings,
                      const leat_dump_options *options)
{
    if (!settings) return leat_error_new(LEAT_ERR_ARGUMENT, "a dump needs settings");
    dump run = {0};
    leat_error *error = LEAT__OPTIONS_READ(leat_dump_options, &run.options, options);
    if (!error) error = check_options(&run.options);
    if (!error) error = leat_topology_finish(topology, settings);
    if (!error) error = leat__layout_new(topology, settings, &run.layout);
    if (!error) error = check_store(&run);
    if (!error)
        error = leat__remains_open(settings, run.layout->application,
                                   run.options.source == LEAT_DUMP_ARCHIVE, &run.remains);
    if (!error) error = dump_tasks(&run);
    leat__remains_close(run.remains);
    leat__layout_free(run.layout);
    leat__arena_release(&run.page);
    leat_buf_free(&run.renderer.scratch);
    leat_buf_free(&run.json);
    leat_buf_free(&run.from);
    return error;
}
