/* Trimming only hides records: Kafka deletes a segment once the log begins in a later one. It
 * starts a segment for a record that is segment.ms younger than the first of the last. So the base
 * that the log is trimmed to is taken that long after the last epoch which holds anything erased.
 */
#include "runtime/scrubber.h"

#include "runtime/erase_pace.h"
#include "topology/scrubbing.h"
#include <inttypes.h>
#include <stdlib.h>

#define STAGE(name) LEAT__STATE__SCRUB__STAGE__##name

static bool ask_kafka(leat__scrubber *scrubber, leat__probe_kind question, const leat__turn *turn,
                      int64_t *answer)
{
    return leat__prober_poll(&scrubber->prober, question, scrubber->copy->subtopology->changelog,
                             turn->now_ms, answer);
}

leat_error *leat__scrubber_open(leat__scrubber *scrubber)
{
    scrubber->state = scrubber->copy->state;
    scrubber->wait_ms = leat__erase_wait_ms(scrubber->node->settings);
    scrubber->prober = (leat__prober){scrubber->node, .partition = scrubber->copy->partition};
    leat__task_set_scrub(scrubber->task, &scrubber->scrub);
    return leat__scrub_read(scrubber->state, &scrubber->scrub);
}

void leat__scrubber_close(leat__scrubber *scrubber)
{
    leat__task_set_scrub(scrubber->task, NULL);
    leat__prober_reset(&scrubber->prober);
}

static leat_error *note(leat__scrubber *scrubber, leat__turn *turn)
{
    turn->changed = true;
    return leat__scrub_write(scrubber->state, &scrubber->scrub);
}

static leat_error *enter(leat__scrubber *scrubber, Leat__State__Scrub__Stage stage,
                         leat__turn *turn)
{
    leat__prober_reset(&scrubber->prober);
    scrubber->purges = scrubber->knows_segment = false;
    scrubber->entered_sequence = leat__state_open_sequence(scrubber->state);
    scrubber->scrub.stage = stage;
    return note(scrubber, turn);
}

leat_error *leat__scrubber_ask(leat__scrubber *scrubber, leat__turn *turn)
{
    turn->changed = true;
    return leat__scrub_ask(scrubber->state, &scrubber->scrub, turn->wall_ms);
}

/* One scrub serves many erasures. A time in the future, from a wrong clock, must not put it off. */
static leat_error *begin_if_due(leat__scrubber *scrubber, leat__turn *turn)
{
    leat__scrub *scrub = &scrubber->scrub;
    if (!scrub->waiting_ms || llabs(turn->wall_ms - scrub->waiting_ms) < scrubber->wait_ms)
        return NULL;
    scrub->asked_ms = scrub->waiting_ms;
    scrub->waiting_ms = 0;
    return enter(scrubber, STAGE(COLD), turn);
}

/* A purge covers what has been committed. A sweep's place in the ledger may be an erased key. */
static leat_error *purge(leat__scrubber *scrubber, leat__turn *turn)
{
    if (scrubber->state->position.sequence < scrubber->entered_sequence) return NULL;
    if (!scrubber->purges) leat__task_purge(scrubber->task);
    scrubber->purges = true;
    if (!leat__task_is_purged(scrubber->task) || scrubber->sweeper->begun.sequence) return NULL;
    scrubber->scrub.clean_sequence = leat__state_open_sequence(scrubber->state);
    scrubber->scrub.clean_ms = 0;
    return enter(scrubber, STAGE(SEGMENT), turn);
}

static bool is_disk_scrubbed(const leat__scrubber *scrubber)
{
    return leat__scrubbed_sequence(scrubber->state) >= scrubber->scrub.clean_sequence;
}

static leat_error *await_segment(leat__scrubber *scrubber, leat__turn *turn)
{
    leat__scrub *scrub = &scrubber->scrub;
    const leat__position *committed = &scrubber->state->position;
    if (committed->sequence < scrub->clean_sequence) return NULL;
    if (!scrub->clean_ms) {
        scrub->clean_ms = committed->sealed_ms;
        return note(scrubber, turn);
    }
    int64_t segment_ms = 0;
    if (ask_kafka(scrubber, LEAT__ASK_SEGMENT_MS, turn, &segment_ms)) {
        bool differs = segment_ms != scrub->segment_ms;
        scrubber->knows_segment = true;
        scrub->segment_ms = segment_ms;
        if (differs) return note(scrubber, turn);
    }
    if (!scrubber->knows_segment || !is_disk_scrubbed(scrubber) ||
        turn->wall_ms - scrub->clean_ms <= leat__segment_span_ms(scrub->segment_ms))
        return NULL;
    scrub->base_sequence = leat__state_open_sequence(scrubber->state);
    return enter(scrubber, STAGE(BASE), turn);
}

static leat_error *await_base(leat__scrubber *scrubber, leat__turn *turn)
{
    leat__scrub *scrub = &scrubber->scrub;
    const leat__snapshotter *snapshotter = scrubber->snapshotter;
    const leat__bases *bases = &scrubber->state->bases;
    if ((snapshotter ? bases->oldest_snapshot : bases->swept.sequence) < scrub->base_sequence ||
        (snapshotter && bases->snapshot_floor < snapshotter->kept[0].base.next_offset))
        return NULL;
    scrub->floor = leat__state_floor(scrubber->state);
    scrub->condemned_sequence = 0;
    return enter(scrubber, STAGE(RELEASE), turn);
}

/* Whether the archive still has any of what the first collection behind the new base condemned. */
static leat_error *check_archive(leat__scrubber *scrubber, bool *lingers)
{
    leat_arena arena = {0};
    leat__ledger_entry *entry = NULL;
    leat_error *error = leat__ledger_read(
        scrubber->state, NULL, LEAT__STATE__LEDGER_ENTRY__BODY_CONDEMNED, &arena, &entry);
    for (size_t i = 0; entry && i < entry->condemned->n_objects; i++) {
        const Leat__State__CondemnedObject *object = entry->condemned->objects[i];
        if (object->sequence > scrubber->scrub.condemned_sequence) continue;
        *lingers = true;
        if (object->unneeded_from > scrubber->unneeded_from)
            scrubber->unneeded_from = object->unneeded_from;
    }
    leat__arena_release(&arena);
    return error;
}

static leat_error *await_release(leat__scrubber *scrubber, leat__turn *turn)
{
    leat__scrub *scrub = &scrubber->scrub;
    if (scrubber->snapshotter && !scrub->condemned_sequence) {
        if (scrubber->snapshotter->collected_behind < scrub->base_sequence) return NULL;
        scrub->condemned_sequence = leat__state_open_sequence(scrubber->state);
        return note(scrubber, turn);
    }
    int64_t start = 0;
    if (!ask_kafka(scrubber, LEAT__ASK_START, turn, &start)) return NULL;
    bool lingers = start < scrub->floor;
    leat_error *error = scrubber->snapshotter ? check_archive(scrubber, &lingers) : NULL;
    if (error || lingers) return error;
    leat__log_printf(&scrubber->node->log, LEAT_LOG_INFO,
                     "task %s is rid of what was erased %" PRId64 " s ago", scrubber->copy->name,
                     (turn->wall_ms - scrub->asked_ms) / 1000);
    scrub->done_ms = turn->wall_ms;
    return enter(scrubber, STAGE(NONE), turn);
}

leat_error *leat__scrubber_step(leat__scrubber *scrubber, bool may_begin, leat__turn *turn)
{
    switch (scrubber->scrub.stage) {
    case STAGE(COLD): return purge(scrubber, turn);
    case STAGE(SEGMENT): return await_segment(scrubber, turn);
    case STAGE(BASE): return await_base(scrubber, turn);
    case STAGE(RELEASE): return await_release(scrubber, turn);
    default: return may_begin ? begin_if_due(scrubber, turn) : NULL;
    }
}

uint64_t leat__scrubber_least_base(const leat__scrubber *scrubber)
{
    const leat__scrub *scrub = &scrubber->scrub;
    if (scrub->stage == STAGE(RELEASE)) return scrubber->unneeded_from;
    bool committed = scrubber->state->position.sequence >= scrub->base_sequence;
    return scrub->stage == STAGE(BASE) && committed ? scrub->base_sequence : 0;
}

/* Before the base, whatever is taken will be replaced anyway. */
bool leat__scrubber_forbids_snapshots(const leat__scrubber *scrubber)
{
    return scrubber->scrub.base_sequence > scrubber->scrub.clean_sequence &&
           !is_disk_scrubbed(scrubber);
}
