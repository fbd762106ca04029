/* The lane's loop: poll, process, seal, and apply what the committer reports.
 *
 * One flight is out at a time, and the open epochs of all the lane's tasks share one limit in
 * bytes. When that is reached the lane reads nothing until the flight has landed: the only
 * back-pressure. */
#include "runtime/lane.h"

#include "runtime/sinks.h"
#include <inttypes.h>
#include <stdlib.h>

#define TIDY_INTERVAL_MS 50
#define IDLE_WAIT_MS 100
#define MEMORY_WAIT_MS 2
#define TEND_INTERVAL_MS 20
#define SAMPLE_INTERVAL_MS 250
/* A busy lane spares one slice of a walk this often, and does at most so many that are owed. */
#define SPARE_INTERVAL_MS 10
#define SLICES_PER_TURN 8
/* However often a lane is woken, it tends no more tasks than this, on average, in a millisecond. */
#define TENDED_PER_MS 32

static bool epochs_full(const leat__lane *lane)
{
    return lane->open_bytes >= lane->node->config.epoch_bytes;
}

/* Walks leave half of the epochs' room to the input. */
static bool has_room_to_walk(const leat__lane *lane)
{
    return lane->open_bytes < lane->node->config.epoch_bytes / 2;
}

static bool slot_has_room_to_walk(const leat__lane *lane, const leat__slot *slot)
{
    if (!slot->writes) return has_room_to_walk(lane);
    return leat__task_open_bytes(slot->task) < leat__lane_writer_bytes(lane) / 2;
}

static bool writer_waits(const leat__lane *lane, const leat__slot *slot)
{
    return slot->writes && (leat__task_between_rounds(slot->task) ||
                            leat__task_open_bytes(slot->task) >= leat__lane_writer_bytes(lane));
}

static void measure(leat__lane *lane, leat__slot *slot)
{
    if (slot->writes) return;
    size_t bytes = leat__task_open_bytes(slot->task);
    lane->open_bytes += bytes - slot->open_bytes;
    slot->open_bytes = bytes;
}

static void process(leat__lane *lane, leat__slot *slot, int64_t wall_ms)
{
    if (slot->finishing) return;
    if (!epochs_full(lane)) {
        size_t room = slot->writes ? leat__lane_writer_bytes(lane)
                                   : lane->node->config.epoch_bytes - lane->open_bytes;
        atomic_store_explicit(&lane->traced, slot->copy, memory_order_relaxed);
        leat_error *error =
            leat__feed_run(slot->feed, slot->task, wall_ms, slot->open_bytes + room);
        if (error || slot->paused) leat__slot_note_head(lane, slot);
        if (error) leat__slot_finish(lane, slot, error);
        measure(lane, slot);
        if (leat__task_stalled(slot->task)) slot->copy->arrears.stalled_ms = wall_ms;
        slot->stalled = leat__task_stalled(slot->task) || writer_waits(lane, slot);
        lane->stalled |= slot->stalled;
        lane->eager |= !slot->sealed && leat__task_dirty(slot->task);
    }
    lane->backlog |= epochs_full(lane);
}

static leat__slot *find_slot(leat__lane *lane, const leat__fetch *fetch, size_t *input)
{
    const leat__layout *layout = lane->node->layout;
    for (size_t s = 0; s < layout->subtopology_count; s++) {
        const leat__subtopology *subtopology = &layout->subtopologies[s];
        for (*input = 0; *input < subtopology->input_count; ++*input)
            if (subtopology->inputs[*input] == fetch->topic)
                return &lane->slots[subtopology->first_task + (size_t)fetch->partition];
    }
    return NULL;
}

static leat_error *queue_fetch(leat__lane *lane, leat__slot *slot, size_t input,
                               const leat__fetch *fetch, leat__loan *loan)
{
    const char *topic = lane->node->topic_names[fetch->topic];
    switch (fetch->kind) {
    case LEAT__FETCH_MESSAGES:
        leat__copy_saw_end(slot->copy, input, fetch->messages[fetch->message_count - 1].offset + 1);
        return leat__feed_add(slot->feed, input, fetch, loan);
    case LEAT__FETCH_END: return leat__feed_add(slot->feed, input, fetch, loan);
    case LEAT__FETCH_GONE: /* Starting again finds out what is missing, and what may be done. */
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "'%s' no longer has offset %" PRId64, topic,
                              leat__task_offset(slot->task, input).offset);
    case LEAT__FETCH_ERROR: break;
    }
    return leat_error_new(LEAT_ERR_KAFKA, "cannot read '%s': %s", topic, fetch->reason);
}

/* A batch far larger than the last may be the start of a backlog, and keep the lane for long. */
static void sample_keys(leat__lane *lane, leat__slot *slot, const leat__fetch *fetch,
                        int64_t wall_ms)
{
    if (fetch->kind != LEAT__FETCH_MESSAGES) return;
    if (llabs(wall_ms - slot->sampled_ms) < SAMPLE_INTERVAL_MS &&
        fetch->message_count <= 2 * slot->sampled_count)
        return;
    slot->sampled_count = fetch->message_count;
    slot->sampled_ms = wall_ms;
    leat__arrears_sample(lane->node, slot->copy, fetch);
}

/* True if any went on. */
static bool resume_stalled(leat__lane *lane, int64_t wall_ms)
{
    bool resumed = false;
    lane->stalled = false;
    for (size_t i = 0; i < lane->active_count; i++) {
        leat__slot *slot = lane->active[i];
        if (!slot->stalled || slot->finishing) continue;
        if (leat__task_awaits(slot->task) || writer_waits(lane, slot)) {
            if (leat__task_stalled(slot->task)) slot->copy->arrears.stalled_ms = wall_ms;
            lane->stalled = true;
            continue;
        }
        slot->stalled = false;
        resumed = true;
        process(lane, slot, wall_ms);
    }
    return resumed;
}

/* True if there may be more to do at once. */
static bool read_input(leat__lane *lane)
{
    int64_t wall_ms = leat__wall_ms(lane->node);
    bool resumed = lane->stalled && resume_stalled(lane, wall_ms);
    if (lane->backlog) {
        lane->backlog = false;
        lane->turn++;
        for (size_t i = 0; i < lane->active_count; i++)
            process(lane, lane->active[(lane->turn + i) % lane->active_count], wall_ms);
        return true;
    }
    if (!lane->source.reader) return false;
    leat__loan *loan = NULL;
    const leat__batch *batch = NULL;
    leat_error *error = leat__source_poll(&lane->source, &loan, &batch);
    if (error) leat__node_fail(lane->node, leat_error_wrap(error, "reading the input"));
    if (!loan) return resumed;
    for (size_t i = 0; i < batch->fetch_count; i++) {
        size_t input;
        leat__slot *slot = find_slot(lane, &batch->fetches[i], &input);
        if (!slot || !slot->task || slot->finishing) continue;
        sample_keys(lane, slot, &batch->fetches[i], wall_ms);
        if ((error = queue_fetch(lane, slot, input, &batch->fetches[i], loan)))
            leat__slot_finish(lane, slot, error);
        process(lane, slot, wall_ms);
    }
    leat__source_return(&lane->source, loan);
    return true;
}

static void note_ends(leat__lane *lane, leat__copy *copy)
{
    for (size_t i = 0; i < copy->subtopology->input_count; i++)
        if (leat__copy_reads(lane->node, copy, i))
            leat__copy_saw_end(copy, i,
                               lane->node->platform->reader_end(lane->source.reader,
                                                                copy->subtopology->inputs[i],
                                                                copy->partition));
}

/* A task's first epoch is sealed even if it is empty, to record where the task has started. What
 * upkeep has left for the next epoch must not take up the room, or the memory, for good. */
static bool wants_seal(const leat__lane *lane, const leat__slot *slot, int64_t now_ms)
{
    if (slot->broken || leat__task_holds(slot->task)) return false;
    if (leat__task_dirty(slot->task)) return true;
    if (slot->finishing) return false;
    return now_ms >= slot->refresh_ms ||
           (slot->open_bytes &&
            (!has_room_to_walk(lane) || leat__storage_full(lane->node->storage)));
}

void leat__lane_fly(leat__lane *lane)
{
    memcpy(lane->committer.member_id, lane->member_id, sizeof lane->member_id);
    lane->flying = true;
    leat__committer_launch(&lane->committer);
}

static void launch(leat__lane *lane, int64_t now_ms)
{
    leat__committer *committer = &lane->committer;
    int64_t wall_ms = leat__wall_ms(lane->node);
    committer->parcel_count = 0;
    lane->eager = false;
    for (size_t i = 0; i < lane->active_count; i++) {
        leat__slot *slot = lane->active[i];
        if (!wants_seal(lane, slot, now_ms)) continue;
        const leat__epoch *epoch = NULL;
        lane->traced = slot->copy;
        leat_error *error = leat__task_seal(slot->task, wall_ms, &epoch);
        if (error) {
            leat__slot_break(lane, slot, error);
            continue;
        }
        committer->parcels[committer->parcel_count++] =
            (leat__parcel){.copy = slot->copy, .epoch = epoch};
        slot->flying = slot->sealed = true;
        slot->pressed = false;
        slot->refresh_ms = now_ms + lane->node->config.offsets_refresh_ms;
        measure(lane, slot);
        note_ends(lane, slot->copy);
    }
    if (committer->parcel_count == 0) return;
    lane->launched_ms = now_ms;
    leat__lane_fly(lane);
}

/* State is committed before the offsets are shown, so a lag of 0 means that queries see it all. */
static void apply_commit(leat__lane *lane, leat__slot *slot, const leat__parcel *parcel)
{
    leat_node *node = lane->node;
    leat__copy *copy = slot->copy;
    leat__task_counts counts = parcel->epoch->counts;
    bool misplaced = parcel->epoch->misplaced;
    for (size_t i = 0; i < copy->subtopology->input_count; i++)
        slot->committed[i] = parcel->epoch->offsets[i];
    for (size_t i = 0; i < parcel->epoch->step_count; i++)
        node->step_records[parcel->epoch->steps[i].step] += parcel->epoch->steps[i].records;
    leat__task_commit(slot->task, parcel->last_offset + 1);
    measure(lane, slot);
    if (misplaced) leat__copy_note_scattered(node, slot->state);
    bool two_phase = node->layout->topics[copy->subtopology->changelog].two_phase;
    if (two_phase) leat__sinks_settle_clock(node, copy);

    leat__lock(node);
    for (size_t i = 0; i < copy->subtopology->input_count; i++)
        copy->inputs[i].next = slot->committed[i];
    /* Reports are no lag, so a sink's rounds leave that exact. */
    bool feeds = !two_phase || (!slot->writes && counts.outputs != copy->counts.outputs);
    copy->counts = counts;
    if (copy->proved_ms < lane->launched_ms) copy->proved_ms = lane->launched_ms;
    if (feeds) node->fed_ms = leat__now_ms(node);
    leat_error *mended = slot->finishing ? NULL : copy->parked;
    if (mended) copy->parked = NULL;
    leat__unlock(node);
    leat_error_free(mended);
}

static void land(leat__lane *lane)
{
    lane->flying = false;
    for (size_t i = 0; i < lane->committer.parcel_count; i++) {
        const leat__parcel *parcel = &lane->committer.parcels[i];
        leat__slot *slot = &lane->slots[parcel->copy - lane->node->copies];
        slot->flying = false;
        if (parcel->ending == LEAT__COMMIT_COMMITTED) {
            apply_commit(lane, slot, parcel);
            continue;
        }
        slot->lost = parcel->ending == LEAT__COMMIT_LOST;
        leat__slot_break(lane, slot, parcel->refusal);
    }
    leat__news_post(&lane->node->news);
}

static void tidy(leat__lane *lane, int64_t now_ms)
{
    lane->tidy_ms = now_ms + TIDY_INTERVAL_MS;
    for (size_t i = 0; i < lane->active_count; i++)
        leat__state_tidy(lane->active[i]->state);
}

/* True if it walked. */
static bool tend_slot(leat__lane *lane, leat__slot *slot, leat__turn turn)
{
    bool walked = false;
    atomic_store_explicit(&lane->traced, slot->copy, memory_order_relaxed);
    for (int i = 0; i < SLICES_PER_TURN && !slot->finishing && slot_has_room_to_walk(lane, slot);
         i++) {
        leat__turn step = turn;
        step.spare &= i == 0;
        leat_error *error = leat__upkeep_step(slot->upkeep, &step);
        if (error) leat__slot_finish(lane, slot, error);
        if (step.wants_flush) leat__worker_ring(&lane->node->flusher);
        measure(lane, slot);
        lane->walking |= step.has_more;
        slot->pressed |=
            step.changed && slot->copy->snapshot_requests > slot->copy->snapshot_requests_met;
        if (!step.walked) break;
        walked = true;
    }
    return walked;
}

/* True if any task walked. */
static bool tend(leat__lane *lane, int64_t now_ms)
{
    leat__turn turn = {.now_ms = now_ms, .wall_ms = leat__wall_ms(lane->node)};
    turn.spare = !lane->had_input || now_ms - lane->spared_ms >= SPARE_INTERVAL_MS;
    lane->tended_ms = now_ms;
    lane->walking = false;
    bool walked = false;
    for (size_t i = 0, first = lane->walker; i < lane->active_count; i++) {
        leat__slot *slot = lane->active[(first + i) % lane->active_count];
        if (!has_room_to_walk(lane)) {
            lane->walker = first + i; /* Or those before it could take the room in every epoch. */
            break;
        }
        if (!slot->upkeep || !tend_slot(lane, slot, turn)) continue;
        walked = true;
        if (!turn.spare) continue;
        turn.spare = false;
        lane->spared_ms = now_ms;
        lane->walker = first + i + 1;
    }
    lane->walking |= !has_room_to_walk(lane);
    return walked;
}

/* A lane that has been woken may have been woken for a walk. But input that trickles in wakes it
 * too, and tending takes a step for every task. */
static int64_t tend_due_ms(const leat__lane *lane)
{
    if (lane->walking) return lane->tended_ms;
    int64_t rest_ms = (int64_t)(lane->active_count / TENDED_PER_MS);
    return lane->tended_ms +
           (lane->had_input && rest_ms < TEND_INTERVAL_MS ? TEND_INTERVAL_MS : rest_ms);
}

/* Does what there is to do, and returns how long the lane may then wait. */
static int64_t turn(leat__lane *lane)
{
    leat_node *node = lane->node;
    if (leat__worker_news(&lane->worker)) leat__lane_take_news(lane);
    if (lane->trace.yield) leat__lane_obey(lane);
    if (lane->flying && !lane->committer.flying) land(lane);
    if (lane->retiring) leat__lane_retire(lane);

    int64_t now_ms = leat__now_ms(node);
    if (now_ms >= lane->tidy_ms || leat__storage_full(node->storage)) tidy(lane, now_ms);
    bool no_memory = leat__storage_full(node->storage);
    if (no_memory) leat__worker_wake(&node->flusher);
    bool has_sinks = node->layout->topology->sinks != NULL;
    if (has_sinks) leat__lane_turn_sinks(lane, now_ms, no_memory);
    if (node->bounds) leat__lane_rest(lane);

    int64_t due_ms = lane->launched_ms + node->config.commit_interval_ms;
    bool early = lane->eager || lane->retiring || no_memory || epochs_full(lane) ||
                 (lane->walking && !lane->had_input && !has_room_to_walk(lane));
    if (!lane->flying && (early || now_ms >= due_ms)) launch(lane, now_ms);
    int64_t untended_ms = tend_due_ms(lane) - now_ms;
    bool tends = untended_ms <= 0;
    bool has_room = !no_memory && !epochs_full(lane);
    bool yields = lane->starved && has_room;
    bool walked = tends && !no_memory && !yields && tend(lane, now_ms);
    if (has_room) lane->starved = epochs_full(lane);
    if (has_room && !lane->starved) {
        lane->had_input = read_input(lane);
        if (lane->had_input || walked || yields) return 0;
    }

    if (lane->trace.yield || (lane->retiring && !lane->flying)) return 0;
    if (no_memory) return MEMORY_WAIT_MS;
    if (walked && !lane->flying) return 0;
    int64_t wait_ms = lane->flying || now_ms >= due_ms ? IDLE_WAIT_MS : due_ms - now_ms;
    if (has_sinks && wait_ms > IDLE_WAIT_MS) wait_ms = IDLE_WAIT_MS;
    return !tends && untended_ms < wait_ms ? untended_ms : wait_ms;
}

void leat__lane_run(void *user)
{
    leat__lane *lane = user;
    lane->thread = pthread_self();
    while (leat__worker_wait(&lane->worker, turn(lane))) {
    }

    /* The committer may be reading the epochs until it has finished. */
    leat__platform *platform = lane->node->platform;
    while (lane->flying && lane->committer.flying && !lane->committer.worker.finished)
        platform->bell_wait(platform, lane->worker.bell, TIDY_INTERVAL_MS);
    if (lane->flying) land(lane);
    for (size_t i = 0; i < lane->active_count; i++)
        leat__slot_break(lane, lane->active[i], NULL);
    leat__lane_retire(lane);
    leat__source_close(&lane->source);
}
