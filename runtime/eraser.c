#include "runtime/eraser.h"

#include "runtime/lane.h"

static void destroy(leat__job *job)
{
    leat_buf_free(&((leat__erase_order *)job)->removal.next);
    free(job);
}

/* With the lock held: takes the oldest order for `copy`, or just `which`, off the lane's list. */
static leat__erase_order *unlist(leat__lane *lane, const leat__copy *copy,
                                 const leat__erase_order *which)
{
    leat__erase_order *found = NULL, *before = NULL;
    for (leat__erase_order *each = lane->erase_orders, *last = NULL; each;
         last = each, each = each->next) {
        if (each->copy != copy || (which && each != which)) continue;
        found = each;
        before = last;
    }
    if (found && before) before->next = found->next;
    if (found && !before) lane->erase_orders = found->next;
    return found;
}

/* Takes `error`, and ends the lane's hold. */
static void finish(leat__erase_order *order, leat_error *error)
{
    order->job.error = error;
    order->job.running = false;
    leat__job_release(&order->job);
}

static leat_error *task_has_left(const leat__copy *copy)
{
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "task %s stopped before it had erased the key",
                          copy->name);
}

leat_error *leat__erase_order_post(leat_node *node, leat__copy *copy, const leat__removal *removal,
                                   leat__erase_order **out)
{
    leat__erase_order *order = calloc(1, sizeof *order + removal->key.size);
    if (!order) return leat_error_no_memory();
    order->job.destroy = destroy;
    order->job.running = true;
    order->job.other_holders = 1;
    order->copy = copy;
    order->removal = *removal;
    order->removal.key.data = memcpy(order->key, removal->key.data, removal->key.size);

    leat__lock(node);
    leat__lane *lane = order->lane = copy->lane;
    if (lane) {
        order->next = lane->erase_orders;
        lane->erase_orders = *out = order;
    }
    leat__unlock(node);
    if (lane)
        leat__worker_ring(&lane->worker);
    else
        free(order);
    return NULL;
}

bool leat__erase_order_is_pending(leat_node *node, leat__erase_order *order)
{
    leat__lock(node);
    bool stays = order->copy->lane == order->lane;
    leat__unlock(node);
    return stays && order->job.running;
}

leat_error *leat__erase_order_end(leat_node *node, leat__erase_order *order, uint64_t *entries)
{
    leat__lock(node);
    bool unbegun = unlist(order->lane, order->copy, order) != NULL;
    leat__unlock(node);
    if (unbegun) order->job.other_holders--;
    leat_error *error = NULL;
    if (order->job.running)
        error = leat_error_new(LEAT_ERR_UNAVAILABLE, "task %s has not erased the key yet",
                               order->copy->name);
    else if (!(error = leat__job_take_error(&order->job)))
        *entries = order->removal.entries;
    leat__job_release(&order->job);
    return error;
}

static leat__erase_order *take_order(const leat__scrubber *scrubber)
{
    leat__lane *lane = scrubber->copy->lane; /* It stays while the task is open. */
    if (!lane->erase_orders) return NULL;
    leat__lock(scrubber->node);
    leat__erase_order *order = unlist(lane, scrubber->copy, NULL);
    leat__unlock(scrubber->node);
    return order;
}

/* A scrub begins only between orders, so it covers each one wholly or not at all. It is asked for
 * before the first entry goes, so the ledger has it however the order ends. */
leat_error *leat__eraser_step(leat__eraser *eraser, leat__turn *turn)
{
    leat__scrubber *scrubber = &eraser->scrubber;
    leat_error *error = leat__scrubber_step(scrubber, !eraser->order, turn);
    if (!error && !eraser->order && (eraser->order = take_order(scrubber)) &&
        !eraser->order->removal.only_counts)
        error = leat__scrubber_ask(scrubber, turn);
    if (error || !eraser->order) return error;

    leat_error *failure = leat__removal_step(&eraser->order->removal, scrubber->task, turn);
    if (!failure && eraser->order->removal.phase != LEAT__REMOVAL_DONE) return NULL;
    finish(eraser->order, failure);
    eraser->order = NULL;
    return NULL;
}

void leat__eraser_close(leat__eraser *eraser)
{
    if (eraser->order) finish(eraser->order, task_has_left(eraser->scrubber.copy));
    leat__scrubber_close(&eraser->scrubber);
}
