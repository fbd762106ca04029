/* Checking orders, and writing them to the plan topic. */
#include "base/text.h"
#include "runtime/node.h"
#include "runtime/system.h"
#include <inttypes.h>

#define ECHO_WAIT_MS 2000
#define ECHO_TICK_MS 10

static uint64_t new_id(leat_node *node)
{
    return node->platform->random(node->platform) | 1;
}

static leat_error *publish(leat_node *node, const char *kind, const char *task,
                           Leat__Control *control)
{
    leat_arena arena = {0};
    leat_buf value = leat_arena_buf(&arena);
    leat__control_encode(control, &value);
    leat_bytes key = leat_arena_printf(&arena, "%s/%s", kind, task);
    leat_error *error =
        arena.failed
            ? leat_error_no_memory()
            : node->platform->publish(node->platform, node->topic_names[node->layout->plan], key,
                                      leat_buf_bytes(&value));
    leat__arena_release(&arena);
    return error;
}

static leat_error *publish_pause(leat_node *node, const leat__copy *copy, Leat__Pause pause)
{
    if (copy) pause.task = (char *)copy->name;
    Leat__Control control = LEAT__CONTROL__INIT;
    control.body_case = LEAT__CONTROL__BODY_PAUSE;
    control.pause = &pause;
    return publish(node, "pause", pause.task, &control);
}

static leat_error *publish_skip(leat_node *node, const leat__copy *copy, uint64_t id,
                                leat__skip range, bool spent)
{
    leat__topic *topic = &node->layout->topics[copy->subtopology->inputs[range.input]];
    Leat__Skip skip = LEAT__SKIP__INIT;
    skip.id = id;
    skip.task = (char *)copy->name;
    skip.topic = (char *)topic->name;
    skip.topic_id = (ProtobufCBinaryData){sizeof topic->id.bytes, topic->id.bytes};
    skip.from_offset = range.from.offset;
    skip.from_index = range.from.index;
    skip.to_offset = range.to.offset;
    skip.to_index = range.to.index;
    skip.spent = spent;
    Leat__Control control = LEAT__CONTROL__INIT;
    control.body_case = LEAT__CONTROL__BODY_SKIP;
    control.skip = &skip;
    return publish(node, spent ? "skipped" : "skip", copy->name, &control);
}

/* So that the status which answers an order shows it. False if it takes long. */
static bool await_echo(leat_node *node, const uint64_t *heard, uint64_t id)
{
    for (int waited_ms = 0; waited_ms < ECHO_WAIT_MS; waited_ms += ECHO_TICK_MS) {
        leat__lock(node);
        bool echoed = *heard == id;
        leat__unlock(node);
        if (echoed) return true;
        leat__system_sleep(ECHO_TICK_MS);
    }
    return false;
}

leat_error *leat__levers_pause(leat_node *node, leat__copy *copy, bool paused)
{
    Leat__Pause pause = LEAT__PAUSE__INIT;
    pause.id = new_id(node);
    pause.paused = paused;
    pause.time_ms = leat__wall_ms(node);
    leat_error *error = publish_pause(node, copy, pause);
    if (error) return error;
    leat__log_printf(&node->log, LEAT_LOG_INFO, "told to %s %s", paused ? "pause" : "resume",
                     copy ? copy->name : "every task");
    await_echo(node, &(copy ? copy : node->copies)->levers.pause_id, pause.id);
    return NULL;
}

static leat_error *read_place(const leat_node *node, const leat__copy *copy, leat_bytes text,
                              int32_t *input, leat__offset *at)
{
    leat_bytes rest = text, name = leat__next_field(&rest, ':');
    int64_t partition = 0, index = 0;
    if (!leat__whole_number(leat__next_field(&rest, ':'), &partition) ||
        !leat__whole_number(leat__next_field(&rest, ':'), &at->offset) ||
        (rest.size && !leat__whole_number(rest, &index)) || index >= INT32_MAX)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_ARGUMENT, "'%.*s' is not a position", LEAT_FORMAT(text)),
            "write TOPIC:PARTITION:OFFSET, and :INDEX for a place within a repartition's pack");
    at->index = (int32_t)index;
    for (size_t i = 0; partition == copy->partition && i < copy->subtopology->input_count; i++) {
        const leat__topic *topic = &node->layout->topics[copy->subtopology->inputs[i]];
        if (!leat_bytes_equal(name, leat_text(topic->name)) || !leat__copy_reads(node, copy, i))
            continue;
        *input = (int32_t)i;
        if (topic->two_phase)
            return leat_error_new(LEAT_ERR_ARGUMENT,
                                  "'%s' belongs to a two-phase sink, which "
                                  "cannot do without any of its records",
                                  topic->name);
        if (index == 0 || topic->kind == LEAT__TOPIC_REPARTITION) return NULL;
        return leat_error_new(LEAT_ERR_ARGUMENT, "'%s' has no packs, so no index", topic->name);
    }
    return leat_error_new(LEAT_ERR_ARGUMENT, "it does not read partition %" PRId64 " of '%.*s'",
                          partition, LEAT_FORMAT(name));
}

/* With the lock held. Fills in `skip->from`, or empties `*skip` if the task has passed it all. */
static leat_error *check_skip(const leat__copy *copy, bool just_one, leat__skip *skip)
{
    const leat__copy_input *input = &copy->inputs[skip->input];
    if (!copy->grant)
        return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "it does not run on this node"),
                              "ask the node that `leat status` names");
    if (input->next.offset < 0 || (!copy->lane && !copy->parked))
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "it has yet to start");
    if (!leat__offset_before(input->next, skip->to)) {
        *skip = (leat__skip){0};
        return NULL;
    }
    if (!copy->parked && !leat__levers_paused(&copy->levers))
        return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "it is running"), "pause it first");
    leat__head head = leat__levers_head(copy);
    if (just_one && (!head.known || !leat__skip_holds(skip, head.input, head.at)))
        return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "it is not stuck at that record"),
                              "give the position that `leat skip %s` shows", copy->name);
    if (just_one) return NULL;
    skip->from = input->next;
    if (skip->to.offset <= input->end - (skip->to.index > 0)) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "that input ends at offset %" PRId64,
                                         (int64_t)input->end),
                          "skip only records that have been written");
}

static leat_error *order_skip(leat_node *node, leat__copy *copy, leat_bytes place, bool just_one)
{
    leat__skip skip = {0};
    leat_error *error = read_place(node, copy, place, &skip.input, &skip.to);
    if (error) return error;
    skip.from = skip.to;
    skip.to.index += just_one;
    leat__lock(node);
    const leat__skip *last = &copy->levers.skip;
    /* One that is under way, on a task that it has set going again. */
    bool repeated = leat__levers_skipping(copy) && !copy->halted && last->input == skip.input &&
                    last->to.offset == skip.to.offset && last->to.index == skip.to.index;
    if (!repeated) error = check_skip(copy, just_one, &skip);
    leat__unlock(node);
    if (error || repeated || !leat__offset_before(skip.from, skip.to)) return error;

    uint64_t id = new_id(node);
    if ((error = publish_skip(node, copy, id, skip, false))) return error;
    leat__log_printf(&node->log, LEAT_LOG_WARNING, "task %s is told to skip %s %.*s", copy->name,
                     just_one ? "the record at" : "on to", LEAT_FORMAT(place));
    if (await_echo(node, &copy->levers.skip_id, id)) return NULL;
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "the order is given, but has yet to come back");
}

leat_error *leat__levers_skip(leat_node *node, leat__copy *copy, leat_bytes place, bool just_one)
{
    return leat_error_wrap(order_skip(node, copy, place, just_one), "task %s", copy->name);
}

/* A skip that stayed in force would strike again once an operator had moved the offsets back. */
static leat_error *report(leat_node *node, leat__copy *copy)
{
    leat__lock(node);
    leat__levers levers = copy->levers;
    bool spent = levers.skip_id && copy->lane && copy->grant && !leat__levers_skipping(copy);
    leat__unlock(node);
    leat_error *error = spent ? publish_skip(node, copy, levers.skip_id, levers.skip, true) : NULL;
    if (error || !levers.trip_id || levers.trip_sent) return error;
    Leat__Pause pause = LEAT__PAUSE__INIT;
    pause.id = levers.trip_id;
    pause.paused = pause.over_limit = true;
    pause.time_ms = levers.paused_ms;
    if ((error = publish_pause(node, copy, pause))) return error;
    leat__lock(node);
    copy->levers.trip_sent = copy->levers.trip_id == levers.trip_id;
    leat__unlock(node);
    return NULL;
}

leat_error *leat__levers_report(leat_node *node)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < node->layout->task_count && !error; i++)
        error = report(node, &node->copies[i]);
    return error;
}
