/* Hearing orders, and saying how they stand. */
#include "runtime/levers.h"

#include "runtime/lane.h"
#include <inttypes.h>

leat__copy *leat__levers_find(leat_node *node, leat_bytes task)
{
    for (size_t i = 0; i < node->layout->task_count; i++)
        if (leat_bytes_equal(task, leat_text(node->copies[i].name))) return &node->copies[i];
    return NULL;
}

/* A task that is running stops after its present record. One that is parked may try again. */
static void tell(leat_node *node, leat__copy *copy, bool retries)
{
    if (copy->lane) {
        copy->lane->trace.yield = true;
        leat__worker_ring(&copy->lane->worker);
    }
    if (!retries || !copy->halted) return;
    copy->retry_ms = leat__now_ms(node) + 1;
    leat__worker_wake(&node->follower);
}

static void take_pause(leat_node *node, leat__copy *copy, const Leat__Pause *pause)
{
    leat__levers *levers = &copy->levers;
    levers->pause_id = pause->id;
    levers->paused = pause->paused;
    levers->over_limit = pause->over_limit;
    levers->paused_ms = pause->time_ms;
    if (levers->trip_sent || levers->trip_id == pause->id) levers->trip_id = 0;
    levers->trip_sent = false;
    tell(node, copy, !pause->paused);
}

/* Compaction keeps the last order for each task and the last for all, in their order. */
void leat__levers_note_pause(leat_node *node, const Leat__Pause *pause)
{
    leat__lock(node);
    for (size_t i = 0; i < node->layout->task_count; i++)
        if (!pause->task[0] || strcmp(pause->task, node->copies[i].name) == 0)
            take_pause(node, &node->copies[i], pause);
    leat__unlock(node);
}

void leat__levers_note_skip(leat_node *node, const Leat__Skip *skip)
{
    leat__copy *copy = leat__levers_find(node, leat_text(skip->task));
    if (!copy) return;
    leat__levers *levers = &copy->levers;
    leat__lock(node);
    if (!skip->spent || skip->id == levers->skip_id) {
        levers->skip_id = 0;
        levers->skip = (leat__skip){0};
    }
    for (size_t i = 0; !skip->spent && i < copy->subtopology->input_count; i++) {
        const leat__topic *topic = &node->layout->topics[copy->subtopology->inputs[i]];
        /* A topic that has been made again has other records at the same offsets. */
        if (strcmp(topic->name, skip->topic) != 0 ||
            !leat_bytes_equal((leat_bytes){skip->topic_id.data, skip->topic_id.len},
                              (leat_bytes){&topic->id, sizeof topic->id}))
            continue;
        levers->skip_id = skip->id;
        levers->skip = (leat__skip){
            (int32_t)i, {skip->from_offset, skip->from_index}, {skip->to_offset, skip->to_index}};
    }
    tell(node, copy, !skip->spent);
    leat__unlock(node);
}

const char *leat__levers_place(const leat_node *node, const leat__copy *copy, int32_t input,
                               leat__offset at, leat_arena *arena)
{
    const leat__topic *topic = &node->layout->topics[copy->subtopology->inputs[input]];
    leat_buf text = leat_arena_buf(arena);
    leat_buf_printf(&text, "%s:%" PRId32 ":%" PRId64, topic->name, copy->partition, at.offset);
    if (topic->kind == LEAT__TOPIC_REPARTITION) leat_buf_printf(&text, ":%" PRId32, at.index);
    return text.failed ? NULL : text.data;
}

leat__head leat__levers_head(const leat__copy *copy)
{
    leat__head head = copy->levers.head;
    head.known &= copy->grant && (copy->parked || leat__levers_paused(&copy->levers)) &&
                  !leat__offset_before(head.at, copy->inputs[head.input].next);
    return head;
}

bool leat__levers_skipping(const leat__copy *copy)
{
    const leat__levers *levers = &copy->levers;
    return copy->grant && levers->skip_id &&
           leat__offset_before(copy->inputs[levers->skip.input].next, levers->skip.to);
}
