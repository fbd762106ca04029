/* What a windowed table needs beside its rows, and Kafka Streams has no store for: a timer for each
 * window that is yet to be emitted on close, and each key's list of open sessions.
 *
 * Kafka Streams emits closed windows at most once a second, and not as it stops. Its offsets say
 * how far it has come, and the timers of the rest ring as soon as a task starts. */
#include "runtime/import_private.h"

#include "topology/timed_stores.h"
#include <stdlib.h>

#define FEWEST_TO_SETTLE 65536

typedef struct session {
    leat_windowed bounds;
    size_t order;
    int32_t partition;
    bool exists;
} session;

static const leat__store_layout *aid_of(leat__importer *import, const leat_table *table,
                                        const char *part)
{
    const char *name = leat_arena_printf(&import->arena, "%s.%s", table->name, part).data;
    return name ? leat__layout_store(import->layout, name) : NULL;
}

leat__import_windows leat__import_windows_of(leat__importer *import, const leat__import_job *job)
{
    const leat__node *step = job->store->declared->user;
    const leat_table *table = leat__table_of_step(&step->processor, step->user);
    leat__import_windows windows = {.import = import, .job = job};
    if (!table || !table->windowed || strcmp(table->name, job->store->name) != 0) return windows;
    windows.table = table;
    if (table->emit == LEAT_EMIT_ON_CLOSE) windows.timers = aid_of(import, table, "timers");
    if (table->window.kind == LEAT_WINDOW_SESSIONS) windows.lists = aid_of(import, table, "open");
    return windows;
}

void leat__import_windows_enter(leat__import_windows *windows, int32_t partition)
{
    leat__importer *import = windows->import;
    windows->emitted_ms = -1;
    if (!windows->timers || !windows->job->theirs) return;
    const leat_window *window = &windows->table->window;
    for (const leat__import_feed *feed = import->feeds; feed < import->feeds + import->feed_count;
         feed++) {
        int64_t end_ms;
        if (partition < feed->partitions &&
            leat__streams_time(feed->metadata[partition], windows->job->theirs, &import->arena,
                               &end_ms) &&
            end_ms <= INT64_MAX / 4)
            windows->emitted_ms =
                leat__later(windows->emitted_ms, end_ms + window->gap_ms + window->grace_ms);
    }
    /* It did not emit on close, so a suppress buffer held just the open windows. */
    if (windows->emitted_ms < 0) windows->emitted_ms = windows->job->their_times_ms[partition];
}

static leat_error *set_timer(leat__import_windows *windows, int32_t partition,
                             const leat_entry *row, int64_t time_ms, leat_arena *scratch)
{
    leat_bytes key = leat__timer_key(scratch, LEAT_STREAM_TIME, time_ms, row->key);
    leat__value value = {row->value.data ? LEAT_LITERAL("") : LEAT_NULL, row->timestamp_ms,
                         LEAT__NOT_YET_MS, 0, LEAT__BY_USER};
    if (!key.data) return leat_error_no_memory();
    return leat__seeder_put(windows->import->seeder, windows->timers, partition, key, &value);
}

static int compare_keys(const session *a, const session *b)
{
    if (a->partition != b->partition) return a->partition < b->partition ? -1 : 1;
    return leat_bytes_compare(a->bounds.key, b->bounds.key);
}

static int compare_sessions(const session *a, const session *b)
{
    int order = compare_keys(a, b);
    if (order) return order;
    if (a->bounds.end_ms != b->bounds.end_ms) return a->bounds.end_ms < b->bounds.end_ms ? -1 : 1;
    return (a->bounds.start_ms > b->bounds.start_ms) - (a->bounds.start_ms < b->bounds.start_ms);
}

static int compare_records(const void *first, const void *second)
{
    const session *a = first, *b = second;
    int order = compare_sessions(a, b);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

/* Sorts the sessions, and keeps those that their last record has not deleted. */
static bool settle(leat__import_windows *windows)
{
    session *all = (void *)windows->sessions.data;
    size_t count = windows->sessions.size / sizeof *all, kept = 0;
    leat_arena keys = {0};
    if (count) qsort(all, count, sizeof *all, compare_records);
    for (size_t i = 0; i < count; i++) {
        if (!all[i].exists || (i + 1 < count && !compare_sessions(&all[i], &all[i + 1]))) continue;
        all[kept] = all[i];
        all[kept].order = 0;
        all[kept++].bounds.key = leat_arena_copy(&keys, all[i].bounds.key);
    }
    leat__arena_release(&windows->keys);
    windows->keys = keys;
    windows->settled = kept;
    windows->sessions.size = kept * sizeof *all;
    return !keys.failed;
}

static bool add_session(leat__import_windows *windows, session added)
{
    added.bounds.key = leat_arena_copy(&windows->keys, added.bounds.key);
    added.order = windows->sessions.size / sizeof added + 1;
    leat_buf_append(&windows->sessions, (leat_bytes){&added, sizeof added});
    if (windows->sessions.failed || windows->keys.failed) return false;
    return added.order < 2 * windows->settled + FEWEST_TO_SETTLE || settle(windows);
}

leat_error *leat__import_windows_take(leat__import_windows *windows, int32_t partition,
                                      const leat_entry *row, leat_arena *scratch)
{
    leat_windowed bounds;
    if (!windows->table || !leat_window_key_decode(&windows->table->window, row->key, &bounds))
        return NULL;
    int64_t until_ms = leat__open_until_ms(&windows->table->window, bounds.end_ms);
    bool is_open = until_ms >= windows->job->times_ms[partition];
    if (windows->lists && is_open &&
        !add_session(windows, (session){bounds, 0, partition, row->value.data != NULL}))
        return leat_error_no_memory();
    bool is_due = windows->job->theirs ? until_ms >= windows->emitted_ms : is_open;
    if (!windows->timers || !is_due) return NULL;
    return set_timer(windows, partition, row, until_ms + 1, scratch);
}

/* In the form of topology/operators/sessions.c. */
leat_error *leat__import_windows_flush(leat__import_windows *windows)
{
    if (!settle(windows)) return leat_error_no_memory();
    const session *all = (const void *)windows->sessions.data;
    size_t count = windows->settled;
    leat_buf list = {0};
    leat_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++) {
        char bounds[2 * LEAT__TIME_BYTES];
        leat__time_put(leat__time_put(bounds, all[i].bounds.start_ms), all[i].bounds.end_ms);
        leat_buf_append(&list, (leat_bytes){bounds, sizeof bounds});
        if (i + 1 < count && !compare_keys(&all[i], &all[i + 1])) continue;
        leat__value value = {leat_buf_bytes(&list), all[i].bounds.end_ms, LEAT__NOT_YET_MS, 0,
                             LEAT__BY_USER};
        error = list.failed ? leat_error_no_memory()
                            : leat__seeder_put(windows->import->seeder, windows->lists,
                                               all[i].partition, all[i].bounds.key, &value);
        leat_buf_clear(&list);
    }
    leat_buf_free(&list);
    windows->settled = windows->sessions.size = 0;
    return error;
}

void leat__import_windows_free(leat__import_windows *windows)
{
    leat_buf_free(&windows->sessions);
    leat__arena_release(&windows->keys);
}
