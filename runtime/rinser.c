/* Purging only hides records. Kafka deletes a segment once the log begins in a later one, and
 * starts a segment only for a record that comes segment.ms after the first of the last. So a
 * partition that has gone quiet would keep its bytes for ever.
 *
 * Now and then the task therefore pads each partition with a record. Once that has been read and
 * purged, nothing is left that is segment.ms older. The periods are those of the wall clock, so
 * that restarts do not put it off. */
#include "runtime/rinser.h"

#include "runtime/erase_pace.h"
#include "state/copy.h"
#include "topology/scrubbing.h"
#include <stdlib.h>

enum {
    PERIODS_PER_WAIT = 2
};

/* Each but the first is gone through for every input in turn. */
typedef enum phase {
    RESTS,
    ASKS_SEGMENT,
    PADS,
    ASKS_END,
    AWAITS_PURGE
} phase;

bool leat__copy_rinses(const leat_node *node, const leat__copy *copy, size_t input)
{
    return node->layout->topics[copy->subtopology->inputs[input]].kind == LEAT__TOPIC_REPARTITION &&
           leat__copy_reads(node, copy, input);
}

leat_error *leat__rinser_open(leat__rinser *rinser, const leat__turn *turn)
{
    size_t count = rinser->copy->subtopology->input_count;
    rinser->prober = (leat__prober){rinser->node, .partition = rinser->copy->partition};
    rinser->period_ms = leat__erase_wait_ms(rinser->node->settings) / PERIODS_PER_WAIT;
    rinser->padded_ms = rinser->scrub->padded_ms ? rinser->scrub->padded_ms : turn->wall_ms;
    for (size_t i = 0; i < count && !rinser->ends; i++)
        if (leat__copy_rinses(rinser->node, rinser->copy, i) &&
            !(rinser->ends = calloc(count, sizeof *rinser->ends)))
            return leat_error_no_memory();
    return NULL;
}

void leat__rinser_close(leat__rinser *rinser)
{
    leat__prober_reset(&rinser->prober);
    free(rinser->ends);
}

static bool ask(leat__rinser *rinser, leat__probe_kind question, const leat__turn *turn,
                int64_t *answer)
{
    int32_t topic = rinser->copy->subtopology->inputs[rinser->input];
    return leat__prober_poll(&rinser->prober, question, topic, turn->now_ms, answer);
}

static leat_error *work_on_input(leat__rinser *rinser, leat__turn *turn, bool *done)
{
    leat__state *state = rinser->copy->state;
    int64_t answer = 0, *end = &rinser->ends[rinser->input];
    switch (rinser->phase) {
    case ASKS_SEGMENT:
        *done = ask(rinser, LEAT__ASK_SEGMENT_MS, turn, &answer);
        if (answer > rinser->segment_ms) rinser->segment_ms = answer;
        return NULL;
    case PADS:
        rinser->padded_ms = turn->wall_ms;
        rinser->padded_sequence = leat__state_open_sequence(state);
        turn->changed = true;
        return leat__task_pad_input(rinser->task, rinser->input, turn->wall_ms);
    case ASKS_END:
        *done = state->position.sequence >= rinser->padded_sequence &&
                ask(rinser, LEAT__ASK_END, turn, end);
        return NULL;
    default: *done = ask(rinser, LEAT__ASK_START, turn, &answer) && answer >= *end; return NULL;
    }
}

static leat_error *finish(leat__rinser *rinser, leat__turn *turn)
{
    leat__scrub *scrub = rinser->scrub;
    scrub->rinsed_ms = rinser->padded_ms - leat__segment_span_ms(rinser->segment_ms);
    scrub->padded_ms = rinser->padded_ms;
    rinser->segment_ms = 0;
    rinser->phase = RESTS;
    turn->changed = true;
    return leat__scrub_write(rinser->copy->state, scrub);
}

leat_error *leat__rinser_step(leat__rinser *rinser, leat__turn *turn)
{
    if (!rinser->ends) return NULL;
    if (rinser->phase == RESTS) {
        if (turn->wall_ms / rinser->period_ms == rinser->padded_ms / rinser->period_ms) return NULL;
        rinser->phase = ASKS_SEGMENT;
    }
    for (; rinser->input < rinser->copy->subtopology->input_count; rinser->input++) {
        if (!leat__copy_rinses(rinser->node, rinser->copy, rinser->input)) continue;
        bool done = true;
        leat_error *error = work_on_input(rinser, turn, &done);
        if (error || !done) return error;
        leat__prober_reset(&rinser->prober);
    }
    rinser->input = 0;
    return rinser->phase++ == AWAITS_PURGE ? finish(rinser, turn) : NULL;
}
