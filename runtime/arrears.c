/* Sampling a node, and putting the result into words. */
#include "runtime/arrears.h"

#include "base/url.h"
#include "runtime/lane.h"
#include "state/activity.h"
#include "topology/graph.h"
#include "topology/pack.h"

#define GLIMPSE_INTERVAL_MS 40
#define GLIMPSES_PER_SIGHTING 8
#define KEYS_PER_BATCH 32
/* Beyond the commit interval, input that has waited less than this is in good time. */
#define SLACK_MS 2000
#define STALL_MEMORY_MS 500

static leat__glimpse glimpse_of(const leat__lane *lane)
{
    const char *step = lane->trace.step;
    const leat__copy *copy = lane->traced;
    if (step && copy && copy->state && leat__state_reads_disk(copy->state))
        return (leat__glimpse){LEAT__BEHIND_DISK, step, copy};
    if (step) return (leat__glimpse){LEAT__BEHIND_CALLBACK, step, copy};
    if (leat__storage_full(lane->node->storage)) return (leat__glimpse){.cause = LEAT__BEHIND_DISK};
    bool commits = lane->committer.flying;
    return (leat__glimpse){.cause = commits ? LEAT__BEHIND_COMMIT : LEAT__BEHIND_INPUT};
}

/* What waits for a two-phase sink's round is no lag. */
static void sight(const leat_node *node, leat__copy *copy, int64_t now_ms)
{
    int64_t next = 0, end = 0;
    for (size_t i = 0; copy->grant && i < copy->subtopology->input_count; i++) {
        const leat__copy_input *input = &copy->inputs[i];
        if (input->end < 0 || node->layout->topics[copy->subtopology->inputs[i]].two_phase)
            continue;
        next += input->next.offset > 0 ? input->next.offset : 0;
        end += input->end;
    }
    if (!copy->grant) copy->arrears.sightings.count = 0;
    leat__sightings_note(&copy->arrears.sightings, now_ms, next, end);
}

void leat__arrears_look(leat_node *node, int64_t now_ms)
{
    if (now_ms - node->glimpsed_ms < GLIMPSE_INTERVAL_MS) return;
    node->glimpsed_ms = now_ms;
    leat__lock(node);
    for (uint32_t i = 0; i < node->config.lanes; i++) {
        leat__glimpses *glimpses = &node->lanes[i].glimpses;
        glimpses->items[glimpses->count++ % LEAT__GLIMPSES] = glimpse_of(&node->lanes[i]);
    }
    if (node->lanes->glimpses.count % GLIMPSES_PER_SIGHTING == 0)
        for (size_t i = 0; i < node->layout->task_count; i++)
            sight(node, &node->copies[i], now_ms);
    leat__unlock(node);
}

static void sample_pack(leat__key_samples *samples, leat_bytes pack)
{
    size_t position = pack.data && pack.size > LEAT__PACK_HEAD_BYTES ? LEAT__PACK_HEAD_BYTES : 0;
    leat_record record;
    for (int i = 0; position && i < KEYS_PER_BATCH; i++)
        if ((position = leat__pack_read(pack, position, NULL, &record)))
            leat__key_samples_add(samples, record.key);
}

void leat__arrears_sample(leat_node *node, leat__copy *copy, const leat__fetch *fetch)
{
    leat__key_samples *samples = &copy->arrears.keys;
    size_t count = fetch->message_count;
    leat__lock(node);
    if (node->layout->topics[fetch->topic].kind == LEAT__TOPIC_REPARTITION) {
        sample_pack(samples, fetch->messages[count / 2].record.value);
    } else {
        for (uint64_t i = 0; i < count && i < KEYS_PER_BATCH; i++) {
            /* Steps of the golden ratio fall in with no period that the keys may have. */
            uint64_t at = count <= KEYS_PER_BATCH ? i : (uint32_t)(i * 0x9E3779B9U) * count >> 32;
            leat__key_samples_add(samples, fetch->messages[at].record.key);
        }
    }
    leat__unlock(node);
}

static const char *step_named(const leat_node *node, const char *label)
{
    for (const leat__node *step = node->layout->topology->nodes; step; step = step->next)
        if (step->label == label) return label;
    return NULL;
}

static const char *hot_key_of(const leat__key_samples *samples, leat_arena *arena)
{
    bool cut = samples->hot_size > sizeof samples->hot_key;
    leat_buf text = leat_arena_buf(arena);
    leat__percent_encode(
        (leat_bytes){samples->hot_key, cut ? sizeof samples->hot_key : samples->hot_size},
        " :,@=", &text);
    if (cut) leat_buf_printf(&text, "...");
    return text.size ? text.data : "";
}

static void explain_callback(const leat_node *node, const leat__copy *copy, leat__glimpse seen,
                             leat_arena *arena, leat__behind *behind)
{
    leat_buf text = leat_arena_buf(arena);
    int share = seen.copy == copy ? leat__key_samples_share(&copy->arrears.keys) : 0;
    if (share) {
        behind->cause = LEAT__BEHIND_HOT_KEY;
        behind->key = hot_key_of(&copy->arrears.keys, arena);
        leat_buf_printf(&text, "the key '%s' has %d%% of its input, and ", behind->key, share);
    }
    if ((behind->step = step_named(node, seen.step)))
        leat_buf_printf(&text, "its thread is busy in the step '%s'", behind->step);
    else
        leat_buf_printf(&text, "its thread is busy in a store's policy");
    if (seen.copy && seen.copy != copy) leat_buf_printf(&text, " of task %s", seen.copy->name);
    behind->detail = text.data;
}

static void explain_running(const leat_node *node, const leat__copy *copy, leat_arena *arena,
                            leat__behind *behind)
{
    leat__glimpse seen = leat__glimpses_verdict(&copy->lane->glimpses);
    bool stalled = leat__wall_ms(node) - copy->arrears.stalled_ms < STALL_MEMORY_MS;
    behind->cause = seen.cause;
    if (stalled && seen.copy != copy) {
        behind->cause = LEAT__BEHIND_ARCHIVE;
        behind->detail = "its records wait for entries from the archive";
    } else if (seen.cause == LEAT__BEHIND_CALLBACK) {
        explain_callback(node, copy, seen, arena, behind);
    } else if (seen.cause == LEAT__BEHIND_DISK && seen.copy) {
        behind->step = step_named(node, seen.step);
        behind->detail =
            leat_arena_printf(arena, "its thread reads entries of task %s from the disk",
                              seen.copy->name)
                .data;
    } else if (seen.cause == LEAT__BEHIND_DISK) {
        behind->detail = copy->flush_failure
                             ? leat__arena_string(arena, leat_error_message(copy->flush_failure))
                             : "memory is full of changes that the disk has yet to take";
    } else if (seen.cause == LEAT__BEHIND_COMMIT) {
        behind->detail = "it waits for Kafka to commit its transactions";
    } else {
        behind->detail = "Kafka is slow to deliver its input, or holds that back behind an open "
                         "transaction";
    }
}

leat__behind leat__arrears_explain(const leat_node *node, const leat__copy *copy, leat_arena *arena)
{
    const leat__sightings *seen = &copy->arrears.sightings;
    leat__behind behind = {.by_ms = seen->count ? leat__now_ms(node) - seen->items->at_ms : 0};
    if (copy->parked) {
        behind.cause = LEAT__BEHIND_PARKED;
        behind.detail = leat__arena_string(arena, leat_error_message(copy->parked));
    } else if (leat__levers_paused(&copy->levers)) {
        behind.cause = LEAT__BEHIND_PAUSED;
        behind.detail = copy->levers.over_limit || copy->levers.trip_id
                            ? "it had more dead letters than dead.letters.per.minute allows"
                            : "an operator has paused it";
    } else if (!copy->lane) {
        if (!leat__copy_runnable(node, copy)) return behind;
        behind.cause = LEAT__BEHIND_RESTORE;
        const char *hindrance = leat__hindrance_reason(node, copy);
        behind.detail = hindrance ? leat__arena_string(arena, hindrance)
                                  : "its state is being restored, or the global tables loaded";
    } else if (behind.by_ms >= node->config.commit_interval_ms + SLACK_MS) {
        explain_running(node, copy, arena, &behind);
    }
    return behind;
}
