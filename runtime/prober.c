#include "runtime/prober.h"

#include "runtime/erase_pace.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHORTEST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 60000,
    PAUSES_PER_WAIT = 16,
    USUAL_SEGMENT_MS = 604800000
};

typedef struct leat__probe {
    leat__job job;
    leat__platform *platform;
    leat__probe_kind question;
    leat__place place;
    int64_t longest_segment_ms;
    int64_t answer; /* -1: none. There may be one even if the job fails. */
} probe;

/* A shorter one counts only once a later probe has seen it. */
static leat_error *ask_segment(probe *self)
{
    leat__platform *platform = self->platform;
    leat_arena arena = {0};
    const char *value = NULL, *topic = self->place.topic;
    leat_error *error =
        platform->topic_config(platform, topic, LEAT_LIST("segment.ms"), &arena, &value);
    if (!error) self->answer = value ? strtoll(value, NULL, 10) : USUAL_SEGMENT_MS;
    leat__arena_release(&arena);
    if (error || self->answer <= self->longest_segment_ms) return error;
    char wanted[48];
    (void)snprintf(wanted, sizeof wanted, "segment.ms=%" PRId64, self->longest_segment_ms);
    return leat_error_wrap(platform->alter_topic(platform, topic, LEAT_LIST(wanted)),
                           "giving '%s' %s", topic, wanted);
}

static leat_error *ask(leat__job *job)
{
    probe *self = (probe *)job;
    if (self->question == LEAT__ASK_SEGMENT_MS) return ask_segment(self);
    int64_t which = self->question == LEAT__ASK_START ? LEAT__LOG_START : LEAT__HIGH_WATERMARK;
    leat_error *error = self->platform->list_offsets(self->platform, which, &self->place, 1);
    if (!error) self->answer = self->place.offset;
    return error;
}

static void destroy(leat__job *job)
{
    free(job);
}

void leat__prober_reset(leat__prober *prober)
{
    if (prober->probe) leat__job_drop(&prober->probe->job);
    prober->probe = NULL;
    prober->next_ms = 0;
}

bool leat__prober_poll(leat__prober *prober, leat__probe_kind question, int32_t topic,
                       int64_t now_ms, int64_t *answer)
{
    leat_node *node = prober->node;
    probe *out = prober->probe;
    if (!out && now_ms >= prober->next_ms && (out = prober->probe = malloc(sizeof *out))) {
        *out = (probe){.job = {.run = ask, .destroy = destroy},
                       .platform = node->platform,
                       .question = question,
                       .place = {.topic = node->topic_names[topic], .partition = prober->partition},
                       .longest_segment_ms = leat__erase_wait_ms(node->settings),
                       .answer = -1};
        leat__job_launch(&out->job, leat__crew_launcher(&node->porters));
    }
    if (!out || out->job.running) return false;
    leat__node_setback(node, leat__job_take_error(&out->job), "keeping to erase.deadline.ms",
                       &prober->logged_ms);
    *answer = out->answer;
    int64_t pause_ms = out->longest_segment_ms / PAUSES_PER_WAIT + SHORTEST_PAUSE_MS;
    leat__prober_reset(prober);
    prober->next_ms = now_ms + (pause_ms < LONGEST_PAUSE_MS ? pause_ms : LONGEST_PAUSE_MS);
    return *answer >= 0;
}
