#include "runtime/copy.h"

#include "base/error.h"
#include "runtime/lane.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define RETRY_SOON_MS 1000
#define RETRY_LATER_MS 5000
#define REBUILD_INTERVAL_MS 3600000

static void init_copy(leat_node *node, leat__copy *copy, const leat__subtopology *subtopology,
                      int32_t partition)
{
    copy->subtopology = subtopology;
    copy->partition = partition;
    snprintf(copy->name, sizeof copy->name, "%s-%" PRId32, subtopology->name, partition);
    copy->proved_ms = copy->probe_ms = -1;
    copy->inputs = leat__arena_array(&node->arena, subtopology->input_count, sizeof *copy->inputs);
    for (size_t i = 0; copy->inputs && i < subtopology->input_count; i++) {
        copy->inputs[i].next.offset = -1;
        copy->inputs[i].end = -1;
    }
}

leat_error *leat__copies_new(leat_node *node)
{
    const leat__layout *layout = node->layout;
    leat__copy *copies = leat__arena_array(&node->arena, layout->task_count, sizeof *copies);
    for (size_t s = 0; copies && s < layout->subtopology_count; s++) {
        const leat__subtopology *subtopology = &layout->subtopologies[s];
        for (int32_t p = 0; p < subtopology->partitions; p++)
            init_copy(node, &copies[subtopology->first_task + (size_t)p], subtopology, p);
    }
    if (node->arena.failed) return leat_error_no_memory();
    node->copies = copies;
    return NULL;
}

void leat__copies_free(leat_node *node)
{
    for (size_t i = 0; node->copies && i < node->layout->task_count; i++) {
        leat__copy *copy = &node->copies[i];
        if (copy->state) leat__state_close(copy->state);
        if (copy->deaths) leat__deaths__free_unpacked(copy->deaths, NULL);
        free(copy->survey);
        leat__hindrance_clear(copy);
        leat_error_free(copy->parked);
        leat_error_free(copy->flush_failure);
        leat_error_free(copy->damage);
        leat_error_free(copy->archive_failure);
        leat__job_drop(copy->farewell);
    }
    node->copies = NULL;
}

bool leat__copy_reads(const leat_node *node, const leat__copy *copy, size_t input)
{
    return copy->partition < node->layout->topics[copy->subtopology->inputs[input]].partitions;
}

leat__place leat__copy_place(const leat_node *node, const leat__copy *copy, size_t input)
{
    return (leat__place){.topic = node->layout->topics[copy->subtopology->inputs[input]].name,
                         .partition = copy->partition,
                         .offset = -1};
}

void leat__copy_saw_end(leat__copy *copy, size_t input, int64_t end)
{
    int64_t seen = copy->inputs[input].end;
    while (seen < end && !atomic_compare_exchange_weak(&copy->inputs[input].end, &seen, end)) {
    }
}

leat__state *leat__copy_pin(leat_node *node, leat__copy *copy)
{
    leat__lock(node);
    leat__state *state = copy->state;
    if (state) copy->pins++;
    leat__unlock(node);
    return state;
}

void leat__copy_unpin(leat_node *node, leat__copy *copy)
{
    leat__lock(node);
    copy->pins--;
    leat__unlock(node);
}

/* 0 where the same code would fail on the same data again. */
static int64_t retry_delay_ms(leat_error_code code)
{
    if (code == LEAT_ERR_UNAVAILABLE) return RETRY_SOON_MS;
    bool may_pass = code == LEAT_ERR_IO || code == LEAT_ERR_NO_MEMORY || code == LEAT_ERR_KAFKA;
    return may_pass ? RETRY_LATER_MS : 0;
}

static void park(leat_node *node, leat__copy *copy, leat_error *error, int64_t delay_ms)
{
    leat_error_code code = leat_error_get_code(error);
    if (strncmp(leat_error_message(error), "task ", strlen("task ")) != 0)
        error = leat_error_wrap(error, "task %s", copy->name);
    if (code == LEAT_ERR_TOPOLOGY ||
        (code == LEAT_ERR_BAD_RECORD && node->config.stop_on_bad_record))
        leat__node_fail(node, leat__error_copy(error));

    leat_error *text = leat__error_copy(error);
    leat__lock(node);
    bool repeated = strcmp(leat_error_message(copy->parked), leat_error_message(error)) == 0;
    bool quiet = repeated || node->failure;
    leat_error_free(copy->parked);
    copy->parked = error;
    copy->retry_ms = delay_ms ? leat__now_ms(node) + delay_ms : 0;
    copy->running = copy->grant;
    copy->halted = true;
    leat__unlock(node);

    if (!quiet)
        leat__log_printf(&node->log, LEAT_LOG_ERROR, "parked%s: %s", delay_ms ? " for now" : "",
                         leat_error_message(text));
    leat_error_free(text);
    leat__worker_wake(&node->control);
}

void leat__copy_park(leat_node *node, leat__copy *copy, leat_error *error)
{
    park(node, copy, error, retry_delay_ms(leat_error_get_code(error)));
}

void leat__copy_park_for_state(leat_node *node, leat__copy *copy, leat_error *error)
{
    park(node, copy, error, RETRY_LATER_MS);
}

bool leat__copy_rebuilt(const leat__copy *copy, int64_t now_ms)
{
    return copy->rebuilt_ms && now_ms - copy->rebuilt_ms < REBUILD_INTERVAL_MS;
}

void leat__copy_report(leat_node *node, leat__copy *copy, const leat_error *error)
{
    if (leat_error_get_code(error) != LEAT_ERR_CORRUPT) return;
    leat__lock(node);
    bool news = copy->state && !copy->damage && !copy->halted &&
                !leat__copy_rebuilt(copy, leat__now_ms(node));
    if (news) copy->damage = leat__error_copy(error);
    leat__unlock(node);
    if (!news) return;
    leat__lanes_wake(node);
    leat__worker_wake(&node->follower);
}

int64_t leat__copy_survivable_ms(const leat_node *node, const leat__copy *copy, int64_t now_ms)
{
    int64_t retention_ms = node->retentions_ms[copy->subtopology->changelog];
    if (!retention_ms || !copy->grant || !copy->safety.needs_log) return -1;
    int64_t left_ms = retention_ms - (now_ms - copy->safety.needed_since_ms);
    return left_ms > 0 ? left_ms : 0;
}

bool leat__copy_at_risk(const leat_node *node, const leat__copy *copy, int64_t now_ms)
{
    int64_t left_ms = leat__copy_survivable_ms(node, copy, now_ms);
    return left_ms >= 0 && left_ms < node->retentions_ms[copy->subtopology->changelog] / 3;
}

/* Whether a lookup by this build's partitioner might miss a key of `store` that `state` holds. */
static bool scatters(const leat_node *node, leat__state *state, const leat__store_layout *store)
{
    if (!store->partitioner->partition ||
        node->layout->subtopologies[store->subtopology].partitions == 1)
        return false;
    leat_arena arena = {0};
    leat_buf bytes = leat_arena_buf(&arena);
    leat__progress progress = {0};
    leat__state_position(state, &bytes);
    leat_error *error = leat__progress_decode(leat_buf_bytes(&bytes), &arena, &progress);
    bool scattered = error || arena.failed ||
                     leat__progress_scatters(&progress, store->name, store->partitioner->name);
    leat_error_free(error);
    leat__arena_release(&arena);
    return scattered;
}

static const leat__copy *first_copy(const leat_node *node, const leat__store_layout *store)
{
    return &node->copies[node->layout->subtopologies[store->subtopology].first_task];
}

void leat__copy_note_scattered(leat_node *node, leat__state *state)
{
    leat__lock(node);
    for (size_t i = 0; i < node->layout->store_count; i++) {
        const leat__store_layout *store = &node->layout->stores[i];
        const leat__copy *copies = first_copy(node, store);
        for (int32_t p = 0; p < copies->subtopology->partitions && !node->scattered[i]; p++)
            if (copies[p].state == state) node->scattered[i] = scatters(node, state, store);
    }
    leat__unlock(node);
}

void leat__copies_review_scattered(leat_node *node)
{
    for (size_t i = 0; i < node->layout->store_count; i++) {
        if (!node->scattered[i]) continue;
        const leat__store_layout *store = &node->layout->stores[i];
        const leat__copy *copies = first_copy(node, store);
        bool scattered = false;
        for (int32_t p = 0; p < copies->subtopology->partitions && !scattered; p++)
            scattered = copies[p].state && scatters(node, copies[p].state, store);
        node->scattered[i] = scattered;
    }
}

bool leat__copy_runnable(const leat_node *node, const leat__copy *copy)
{
    return copy->grant && copy->grant != copy->released && !copy->releasing && !node->leaving;
}

void leat__copy_reached(leat__copy *copy, uint64_t sequence)
{
    if (copy->probe_ms < 0 || sequence < copy->probe_sequence) return;
    if (copy->probe_ms > copy->proved_ms) copy->proved_ms = copy->probe_ms;
    copy->probe_ms = -1;
}
