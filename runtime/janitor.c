/* Chores that wait on Kafka. The urgent one is the leader's: ending the transactions that dead
 * members left open. Their tasks' new owners are safe without it, since a stable read waits for
 * those transactions, but they would wait for the transaction timeout. */
#include "runtime/backlog.h"
#include "runtime/lender.h"
#include "runtime/topics.h"

#include <stdlib.h>
#include <xxhash.h>

#define CHORES_INTERVAL_MS 5000
#define RETRY_MS 50
#define IDLE_LOAN_MS 30000

static bool is_listed(const leat_buf *ids, const char *member_id)
{
    for (size_t at = 0; at < ids->size; at += strlen(ids->data + at) + 1)
        if (strcmp(ids->data + at, member_id) == 0) return true;
    return false;
}

static leat_error *fence_dead(leat_node *node, const Leat__Plan *plan, leat_arena *arena)
{
    size_t room = 0, count = 0;
    for (size_t i = 0; i < plan->n_dead; i++)
        room += plan->dead[i]->lanes;
    const char **ids = leat__arena_array(arena, room + 1, sizeof *ids);
    leat_buf members = {0};
    for (size_t i = 0; ids && i < plan->n_dead; i++) {
        const char *member_id = plan->dead[i]->member_id;
        leat_buf_append(&members, (leat_bytes){member_id, strlen(member_id) + 1});
        if (is_listed(&node->fenced, member_id)) continue; /* Only this thread writes it. */
        for (uint32_t lane = 0; lane < plan->dead[i]->lanes; lane++) {
            leat_buf id = leat_arena_buf(arena);
            leat__transactional_id(node->layout->application, member_id, lane, &id);
            ids[count++] = id.data;
        }
    }
    leat_error *error = arena->failed || members.failed ? leat_error_no_memory() : NULL;
    if (!error && count > 0) error = node->platform->fence(node->platform, ids, count);
    if (!error && count > 0) {
        leat__lock(node);
        leat_buf replaced = node->fenced;
        node->fenced = members;
        leat__unlock(node);
        members = replaced;
        leat__worker_wake(&node->leader);
    }
    leat_buf_free(&members);
    return error;
}

/* `*purged` is a hash of the places that it last got to. */
static leat_error *purge_repartitions(leat_node *node, uint64_t *purged, leat_arena *arena)
{
    const leat__layout *layout = node->layout;
    size_t room = 0, count = 0;
    for (size_t i = 0; i < layout->task_count; i++)
        room += node->copies[i].subtopology->input_count;
    leat__place *places = leat__arena_array(arena, room, sizeof *places);
    if (!places) return leat_error_no_memory();

    uint64_t hash = 0;
    leat__lock(node);
    for (size_t i = 0; i < layout->task_count; i++) {
        const leat__copy *copy = &node->copies[i];
        for (size_t input = 0; copy->lane && input < copy->subtopology->input_count; input++) {
            if (layout->topics[copy->subtopology->inputs[input]].kind != LEAT__TOPIC_REPARTITION ||
                copy->inputs[input].next.offset <= 0)
                continue;
            places[count] = leat__copy_place(node, copy, input);
            places[count].offset = copy->inputs[input].next.offset;
            hash = XXH64(&places[count++].offset, sizeof(int64_t), hash + i);
        }
    }
    leat__unlock(node);
    if (!count || hash == *purged) return NULL;
    leat_error *error = node->platform->delete_records(node->platform, places, count);
    if (!error) *purged = hash;
    return error;
}

/* `trimmed` has, by task, how far this thread has got. */
static leat_error *trim_changelogs(leat_node *node, int64_t *trimmed, leat_arena *arena)
{
    size_t tasks = node->layout->task_count, count = 0;
    leat__place *places = leat__arena_array(arena, tasks, sizeof *places);
    int64_t *wanted = leat__arena_array(arena, tasks, sizeof *wanted);
    if (!places || !wanted) return leat_error_no_memory();
    leat__lock(node);
    for (size_t i = 0; i < tasks; i++) {
        const leat__copy *copy = &node->copies[i];
        if ((wanted[i] = copy->trim_to) == trimmed[i]) continue;
        places[count++] = (leat__place){.topic = node->topic_names[copy->subtopology->changelog],
                                        .partition = copy->partition,
                                        .offset = copy->trim_to};
    }
    leat__unlock(node);
    if (!count) return NULL;
    /* The offsets mean something only in the topics that they came from. */
    leat_error *error = leat__topics_check_all(node);
    if (!error) error = node->platform->delete_records(node->platform, places, count);
    if (!error) memcpy(trimmed, wanted, tasks * sizeof *trimmed);
    return error;
}

static leat_error *watch_topics(leat_node *node)
{
    leat_error *error = leat__topics_check_all(node);
    if (!error) error = leat__topics_keep_retention(node);
    if (leat_error_get_code(error) != LEAT_ERR_TOPOLOGY) return error;
    leat__node_fail(node, error);
    return NULL;
}

void leat__janitor_run(void *user)
{
    leat_node *node = user;
    leat_arena arena = {0};
    int64_t chores_ms = leat__now_ms(node) + CHORES_INTERVAL_MS;
    int64_t logged_ms = 0, trim_ms = 0, wait_ms;
    uint64_t purged = 0;
    int64_t *trimmed = calloc(node->layout->task_count, sizeof *trimmed);
    if (!trimmed) {
        leat__node_fail(node, leat_error_no_memory());
        return;
    }
    do {
        leat_arena_reset(&arena);
        leat__plan *plan = node->leads ? leat__node_plan(node) : NULL;
        bool again = plan && leat__node_setback(node, fence_dead(node, plan->body, &arena),
                                                "fencing a dead node", &logged_ms);
        leat__plan_release(plan);
        if (!again && !node->config.by_retention && leat__now_ms(node) >= trim_ms &&
            leat__node_setback(node, trim_changelogs(node, trimmed, &arena),
                               "trimming the changelogs", &logged_ms))
            trim_ms = leat__now_ms(node) + CHORES_INTERVAL_MS;
        if (leat__now_ms(node) >= chores_ms) {
            leat__lender_recall(node, leat__now_ms(node) - IDLE_LOAN_MS);
            leat__node_setback(node, watch_topics(node), "checking the topics", &logged_ms);
            leat__node_setback(node, leat__backlog_watch(node, &arena), "checking the backlog",
                               &logged_ms);
            if (!node->config.by_retention)
                leat__node_setback(node, purge_repartitions(node, &purged, &arena),
                                   "purging repartition topics", &logged_ms);
            chores_ms = leat__now_ms(node) + CHORES_INTERVAL_MS;
        }
        wait_ms = again ? RETRY_MS : chores_ms - leat__now_ms(node);
    } while (leat__worker_wait(&node->janitor, wait_ms));
    leat__arena_release(&arena);
    free(trimmed);
}
