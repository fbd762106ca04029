/* Putting what the scratch application has computed into the real one's tasks.
 *
 * A keyed table's writers each get a round with new slices for all their groups, and its publisher
 * their reports. Those are last epochs, so they commit together or not at all. */
#include "runtime/backfill_private.h"

#include "runtime/carry.h"
#include "state/upgrade.h"
#include "topology/times.h"
#include "topology/two_phase.h"
#include "topology/two_phase_rules.h"
#include <inttypes.h>

#define PAGE_ENTRIES 4096
#define PAGE_BYTES ((size_t)1 << 20)

typedef struct grafting {
    leat__backfill *backfill;
    leat__stopped scratch;
    leat__graft graft;
    leat__graft_task real, fresh; /* One task of each application. */
    leat_round round;
    leat_bytes *receipts; /* By writer. */
} grafting;

static const leat__store_layout *store_named(const grafting *self, const char *name)
{
    return leat__layout_store(self->backfill->real.layout, name);
}

static bool is_agenda(const leat__layout *layout, const leat__store_layout *store)
{
    for (size_t i = 0; i < layout->store_count; i++)
        if (layout->stores[i].declared->agenda == store->declared) return true;
    return false;
}

typedef struct filling {
    grafting *grafting;
    const leat__store_layout *layout;
    leat_store *store;
    bool is_agenda;
    int64_t count;
    leat_arena scratch;
} filling;

/* Of an entry that has a deadline of its own. */
static int64_t ttl_of(const leat__value *value, int64_t wall_ms)
{
    int64_t deadline_ms = leat__value_deadline(value);
    int64_t from_ms = value->marks & LEAT__MARK_WALL_DEADLINE ? wall_ms : value->timestamp_ms;
    return deadline_ms == INT64_MAX ? LEAT_FOREVER : leat__later(deadline_ms - from_ms, 1);
}

/* An agenda's keys name the epochs that wrote them. No real one has the number 0. */
static leat_error *put_entry(leat_bytes key, const leat__value *value, void *user)
{
    filling *self = user;
    leat__graft_task *real = &self->grafting->real;
    char renumbered[3 * LEAT__TIME_BYTES];
    if (self->is_agenda && key.size == sizeof renumbered) {
        char *end = leat__time_put(renumbered, leat__time_at(key, 0));
        leat__time_put(leat__time_put(end, 0), self->count);
        key.data = renumbered;
    }
    leat_bytes content = leat__value_content(value);
    leat_arena_reset(&self->scratch);
    leat_error *error = leat__upgrade(self->layout->value_version, self->layout->name,
                                      leat__value_version(value), &self->scratch, &content);
    if (error) return error;
    real->access.timestamp_ms = value->timestamp_ms;
    if (value->marks & LEAT__DEADLINE_MARKS)
        leat_store_put_ttl(self->store, key, content, ttl_of(value, real->access.latest_wall_ms));
    else
        leat_store_put(self->store, key, content);
    self->count++;
    return leat__graft_go_on(&self->grafting->graft, real, false);
}

static leat_error *fill_store(grafting *self, const leat__store_layout *layout, int64_t *count)
{
    filling fill = {self, layout, leat__graft_store(&self->real, layout),
                    .is_agenda = is_agenda(self->backfill->real.layout, layout)};
    if (!fill.store) return leat__graft_go_on(&self->graft, &self->real, false);
    leat_error *error = leat__carry_store(
        self->fresh.task.state, &(leat__store_layout){.name = layout->name}, put_entry, &fill);
    leat__arena_release(&fill.scratch);
    *count += fill.count;
    return error;
}

static leat_error *empty_store(grafting *self, const leat__store_layout *layout, int64_t *count)
{
    leat_store *store = leat__graft_store(&self->real, layout);
    leat_arena pages[2] = {{0}};
    leat_bytes from = LEAT_NULL;
    leat_error *error = NULL;
    size_t page = 0;
    do {
        leat__scan scan = {.from = from,
                           .most = PAGE_ENTRIES,
                           .most_bytes = PAGE_BYTES,
                           .value_version = layout->value_version,
                           .arena = &pages[page++ % 2]};
        leat_arena_reset(scan.arena);
        error = leat__state_scan(self->real.task.state, layout->name, &scan);
        for (size_t i = 0; !error && store && i < scan.count; i++)
            leat_store_delete(store, scan.entries[i].key);
        *count += (int64_t)scan.count;
        from = scan.next;
        if (!error) error = leat__graft_go_on(&self->graft, &self->real, false);
    } while (!error && from.data);
    leat__arena_release(&pages[0]);
    leat__arena_release(&pages[1]);
    return error;
}

static bool is_target(const grafting *self, const char *store)
{
    for (const char *const *name = self->backfill->options.stores; name && *name; name++)
        if (strcmp(*name, store) == 0) return true;
    return false;
}

static bool fills_for(const grafting *self, const char *step)
{
    const leat__node *node = leat__graph_step(self->backfill->topology, step);
    for (size_t i = 0; node && i < node->store_count; i++)
        if (is_target(self, node->processor.stores[i])) return true;
    return false;
}

/* The store's steps go on from the time that they have reached in the scratch application, so that
 * its closed windows stay closed. A store with no check has its keys checked when the task opens.
 */
static leat_error *merge_progress(grafting *self)
{
    leat__progress *ours = &self->real.task.progress, *theirs = &self->fresh.task.progress;
    leat__step_time *times = leat__arena_array(
        &self->real.task.arena, ours->time_count + theirs->time_count + 1, sizeof *times);
    if (!times) return leat_error_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < ours->time_count; i++)
        if (!fills_for(self, ours->times[i].step)) times[count++] = ours->times[i];
    for (size_t i = 0; i < theirs->time_count; i++)
        if (fills_for(self, theirs->times[i].step)) times[count++] = theirs->times[i];
    ours->times = times;
    ours->time_count = count;
    ours->stream_time_ms = leat__later(ours->stream_time_ms, theirs->stream_time_ms);
    count = 0;
    for (size_t i = 0; i < ours->store_count; i++)
        if (!is_target(self, ours->stores[i].store)) ours->stores[count++] = ours->stores[i];
    ours->store_count = count;
    return NULL;
}

static leat_error *copy_stores(grafting *self)
{
    leat__backfill *backfill = self->backfill;
    const leat__layout *layout = backfill->real.layout;
    leat_error *error = merge_progress(self);
    for (size_t i = 0; i < layout->store_count && !error; i++) {
        const leat__store_layout *store = &layout->stores[i];
        if (!backfill->copied[i] ||
            &layout->subtopologies[store->subtopology] != self->real.task.subtopology)
            continue;
        int64_t uncounted = 0;
        bool counts = is_target(self, store->name);
        error = empty_store(self, store, counts ? &backfill->report.dropped : &uncounted);
        if (!error) error = fill_store(self, store, counts ? &backfill->report.added : &uncounted);
    }
    /* What is held back stays in memory. */
    if (!error) error = leat__graft_go_on(&self->graft, &self->real, true);
    return error ? error : leat__graft_hold(&self->graft, &self->real);
}

static leat_store *first_store(grafting *self, const leat__node *node)
{
    return leat__graft_store(&self->real, store_named(self, node->processor.stores[0]));
}

static leat_error *find_round(grafting *self)
{
    leat_store *promises = first_store(self, self->backfill->sink->writer);
    if (promises)
        self->round.time_ms =
            leat__later(self->round.time_ms, leat__writer_promise(promises) + LEAT__SECOND_MS);
    return leat__graft_go_on(&self->graft, &self->real, false);
}

static leat_error *write_round(grafting *self)
{
    leat__backfill *backfill = self->backfill;
    const leat__store_layout *layout =
        store_named(self, leat__lake_outline_of(backfill->lake).writer_store);
    leat_store *store = leat__graft_store(&self->real, layout);
    leat_store *fresh = leat__graft_store(&self->fresh, layout);
    leat_store *promises = first_store(self, backfill->sink->writer);
    leat_buf receipt = leat_arena_buf(&backfill->arena);
    leat__overwrite_counts counts = {0};
    leat_error *error = NULL;
    self->round.writer = self->real.task.partition;
    if (store && fresh && promises) {
        error =
            leat__overwrite_buckets(backfill->lake, store, fresh, &self->round, &receipt, &counts);
        leat__writer_set_promise(promises, self->round.time_ms);
    }
    self->receipts[self->round.writer] = leat_buf_bytes(&receipt);
    backfill->report.added += counts.added_rows;
    if (!error) error = leat__graft_go_on(&self->graft, &self->fresh, false);
    return error ? error : leat__graft_hold(&self->graft, &self->real);
}

static leat_error *report_round(grafting *self)
{
    leat__backfill *backfill = self->backfill;
    leat_store *rounds = first_store(self, backfill->sink->publisher);
    int32_t writers =
        backfill->real.layout->subtopologies[backfill->sink->writer->subtopology].partitions;
    for (self->round.writer = 0; rounds && self->round.writer < writers; self->round.writer++)
        leat__publisher_add_report(rounds, &self->round, self->receipts[self->round.writer],
                                   &backfill->arena);
    return backfill->arena.failed ? leat_error_no_memory()
                                  : leat__graft_hold(&self->graft, &self->real);
}

static leat_error *each_task(grafting *self, size_t index, bool needs_scratch,
                             leat_error *(*work)(grafting *))
{
    leat__stopped *real = &self->backfill->real;
    const leat__subtopology *ours = &real->layout->subtopologies[index];
    const leat__subtopology *theirs = &self->scratch.layout->subtopologies[index];
    if (ours->partitions != theirs->partitions)
        return leat__backfill_unready(
            leat_error_new(LEAT_ERR_TOPOLOGY, "'%s' has %" PRId32 " tasks, and needs %" PRId32,
                           ours->name, ours->partitions, theirs->partitions));
    leat_error *error = NULL;
    for (int32_t partition = 0; partition < ours->partitions && !error; partition++) {
        self->real.task = (leat__stopped_task){.subtopology = ours, .partition = partition};
        self->fresh.task = (leat__stopped_task){.subtopology = theirs, .partition = partition};
        error = leat__graft_load(real, &self->real);
        if (!error && needs_scratch) error = leat__graft_load(&self->scratch, &self->fresh);
        if (!error) error = work(self);
        leat__graft_unload(real, &self->real);
        leat__graft_unload(&self->scratch, &self->fresh);
    }
    return error;
}

static leat_error *add_round(grafting *self)
{
    leat__backfill *backfill = self->backfill;
    const leat__sink *sink = backfill->sink;
    size_t writers =
        (size_t)backfill->real.layout->subtopologies[sink->writer->subtopology].partitions;
    self->round.attempt =
        leat_arena_printf(&backfill->arena, "backfill-%016" PRIx64,
                          backfill->real.platform->random(backfill->real.platform))
            .data;
    self->receipts = leat__arena_array(&backfill->arena, writers + 1, sizeof *self->receipts);
    if (backfill->arena.failed) return leat_error_no_memory();
    leat_error *error = each_task(self, sink->writer->subtopology, false, find_round);
    if (!error) error = each_task(self, sink->writer->subtopology, true, write_round);
    return error ? error : each_task(self, sink->publisher->subtopology, false, report_round);
}

static bool has_copied_store(const leat__backfill *backfill, size_t subtopology)
{
    for (size_t i = 0; i < backfill->real.layout->store_count; i++)
        if (backfill->copied[i] && backfill->real.layout->stores[i].subtopology == subtopology)
            return true;
    return false;
}

leat_error *leat__backfill_graft(leat__backfill *backfill)
{
    grafting self = {.backfill = backfill, .graft.stopped = &backfill->real};
    leat_error *error = leat__scratch_look(backfill, &self.scratch);
    if (!error) error = leat__stopped_check_still(&backfill->real);
    if (!error) error = leat__backfill_raise_versions(backfill);
    if (!error) error = leat__graft_connect(&self.graft);
    for (size_t i = 0; i < backfill->real.layout->subtopology_count && !error; i++)
        if (has_copied_store(backfill, i)) error = each_task(&self, i, true, copy_stores);
    if (!error && backfill->lake) error = add_round(&self);
    if (!error) error = leat__graft_finish(&self.graft);
    leat__graft_close(&self.graft);
    leat__stopped_close(&self.scratch);
    return error;
}
