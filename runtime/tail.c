#include "runtime/tail.h"

#define PREFETCH_BYTES ((size_t)1 << 20)

static leat_error *assign(leat__tail *tail, int64_t offset)
{
    leat__place place = {.topic = tail->node->layout->topics[tail->topic].name, .offset = offset};
    return tail->node->platform->reader_assign(tail->reader, tail->topic, &place);
}

leat_error *leat__tail_open(leat_node *node, int32_t topic, int64_t offset, leat__bell *bell,
                            leat__tail *tail)
{
    *tail = (leat__tail){.node = node, .topic = topic};
    leat_error *error =
        node->platform->reader_open(node->platform, PREFETCH_BYTES, bell, &tail->reader);
    if (!error) error = assign(tail, offset);
    if (error) leat__tail_close(tail);
    return error;
}

static leat_error *visit_run(leat__tail *tail, const leat__fetch *fetch, leat__tail_visitor *visit,
                             void *user)
{
    leat_error *error = NULL;
    leat_arena arena = {0};
    for (size_t i = 0; i < fetch->message_count && !error; i++) {
        leat_bytes bytes = fetch->messages[i].record.value;
        Leat__Control *control = NULL;
        if (!bytes.data) continue;
        leat_arena_reset(&arena);
        error = leat__control_decode(bytes, &arena, &control);
        if (!error) error = visit(control, bytes, user);
        /* A node whose status is of a later format gets no tasks, and the rest are still led. */
        bool newer = leat_error_get_code(error) == LEAT_ERR_VERSION &&
                     tail->topic == tail->node->layout->status;
        if (leat_error_get_code(error) != LEAT_ERR_CORRUPT && !newer) continue;
        leat__node_setback(tail->node, error, tail->node->layout->topics[tail->topic].name,
                           &tail->logged_ms);
        error = NULL;
    }
    leat__arena_release(&arena);
    return error;
}

static leat_error *take(leat__tail *tail, const leat__fetch *fetch, leat__tail_visitor *visit,
                        void *user)
{
    switch (fetch->kind) {
    case LEAT__FETCH_MESSAGES: return visit_run(tail, fetch, visit, user);
    case LEAT__FETCH_END: tail->reached_end = true; break;
    case LEAT__FETCH_GONE:
        tail->node->platform->reader_unassign(tail->reader, tail->topic, 0);
        return assign(tail, LEAT__LOG_START);
    case LEAT__FETCH_ERROR:
        leat__node_setback(tail->node, leat_error_new(LEAT_ERR_KAFKA, "%s", fetch->reason),
                           tail->node->layout->topics[tail->topic].name, &tail->logged_ms);
        break;
    }
    return NULL;
}

leat_error *leat__tail_read(leat__tail *tail, leat__tail_visitor *visit, void *user)
{
    leat__platform *platform = tail->node->platform;
    for (;;) {
        leat__batch *batch = NULL;
        leat_error *error = platform->reader_poll(tail->reader, &batch);
        if (error || !batch) return error;
        for (size_t i = 0; i < batch->fetch_count && !error; i++)
            error = take(tail, &batch->fetches[i], visit, user);
        platform->reader_release(tail->reader, batch);
        if (error) return error;
    }
}

void leat__tail_close(leat__tail *tail)
{
    if (tail->reader) tail->node->platform->reader_close(tail->reader);
    tail->reader = NULL;
}
