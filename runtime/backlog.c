#include "runtime/backlog.h"

/* The partitions of `topic` with records that a task here has yet to commit, and where it is. */
static size_t list_unread(leat_node *node, int32_t topic, leat__place *places)
{
    size_t count = 0;
    leat__lock(node);
    for (const leat__copy *copy = node->copies; copy < node->copies + node->layout->task_count;
         copy++) {
        for (size_t i = 0; copy->grant && i < copy->subtopology->input_count; i++) {
            int64_t next = copy->inputs[i].next.offset;
            /* The last offset of all is a transaction's marker. */
            if (copy->subtopology->inputs[i] != topic || next < 0 ||
                next + 1 >= copy->inputs[i].end)
                continue;
            places[count] = leat__copy_place(node, copy, i);
            places[count++].offset = next;
        }
    }
    leat__unlock(node);
    return count;
}

static leat_error *is_endangered(leat_node *node, int32_t topic, leat_arena *arena,
                                 bool *endangered)
{
    size_t room = (size_t)node->layout->topics[topic].partitions;
    leat__place *unread = leat__arena_array(arena, 2 * room, sizeof *unread);
    if (!unread) return leat_error_no_memory();
    size_t count = list_unread(node, topic, unread);
    int64_t old_ms = leat__wall_ms(node) - node->retentions_ms[topic] / 2;
    if (!count || old_ms < 0) return NULL;
    leat__place *young = memcpy(unread + room, unread, count * sizeof *unread);
    leat_error *error = node->platform->list_offsets(node->platform, old_ms, young, count);
    for (size_t i = 0; i < count && !error; i++)
        *endangered |= young[i].offset < 0 || young[i].offset > unread[i].offset + 1;
    return error;
}

leat_error *leat__backlog_watch(leat_node *node, leat_arena *arena)
{
    const char *name = NULL;
    for (size_t i = 0; i < node->layout->topic_count && !name; i++) {
        if (node->layout->topics[i].kind != LEAT__TOPIC_REPARTITION || !node->retentions_ms[i])
            continue;
        bool endangered = false;
        leat_error *error = is_endangered(node, (int32_t)i, arena, &endangered);
        if (error) return error;
        if (endangered) name = node->topic_names[i];
    }
    if (atomic_exchange(&node->endangered_topic, name) != name && name)
        leat__log_printf(&node->log, LEAT_LOG_WARNING, LEAT__BACKLOG_FORMAT, name);
    return NULL;
}
