/* Writes committed state to the disk. A failure loses nothing, since the changelog has it all: the
 * changes stay in memory, and once that is full the lanes wait until a flush succeeds. */
#include "runtime/node.h"

#define TICK_MS 200
#define RETRY_MS 500

/* A failure is logged when it begins, and again when it ends. */
static void note_result(leat_node *node, leat__copy *copy, leat_error *error, size_t *failing)
{
    bool failed = error != NULL;
    if (failed && *failing == 0)
        leat__log_printf(&node->log, LEAT_LOG_ERROR, "task %s cannot save its state: %s",
                         copy->name, leat_error_message(error));
    leat__lock(node);
    leat_error *earlier = copy->flush_failure;
    copy->flush_failure = error;
    leat__unlock(node);
    if (failed && !earlier) ++*failing;
    if (!failed && earlier && --*failing == 0)
        leat__log_printf(&node->log, LEAT_LOG_INFO, "state is being saved again");
    leat_error_free(earlier);
}

void leat__flusher_run(void *user)
{
    leat_node *node = user;
    size_t failing = 0;
    do {
        for (size_t i = 0; i < node->layout->task_count && !node->flusher.stopping; i++) {
            leat__copy *copy = &node->copies[i];
            leat__state *state = leat__copy_pin(node, copy);
            bool retry = copy->flush_failure != NULL; /* Only this thread writes it. */
            if (state && (retry || leat__state_flush_due(state, leat__now_ms(node))))
                note_result(node, copy, leat__state_flush(state), &failing);
            if (state)
                leat__copy_unpin(node, copy);
            else if (retry)
                note_result(node, copy, NULL, &failing);
        }
    } while (failing ? leat__worker_sleep(&node->flusher, RETRY_MS)
                     : leat__worker_wait(&node->flusher, TICK_MS));
}
