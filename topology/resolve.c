/* Counting the partitions of every topic, from those of the sources.
 *
 * `needs` holds the count that each topic must have. Counts flow downstream through repartitions,
 * which may form cycles. They only ever grow, to a count that some topic was given, so repeating
 * the flow until nothing changes ends. The layout takes them only once every check has passed. */
#include "topology/layout_private.h"

#include <stdlib.h>

static int32_t larger(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static int32_t width_of(const leat__layout *layout, const int32_t *needs, size_t subtopology)
{
    const leat__subtopology *reader = &layout->subtopologies[subtopology];
    int32_t width = 0;
    for (size_t i = 0; i < reader->input_count; i++)
        width = larger(width, needs[reader->inputs[i]]);
    return width;
}

/* Sources, and repartitions that were given a count. */
static leat_error *take_given(const leat__layout *layout, int32_t *given)
{
    for (size_t i = 0; i < layout->topic_count; i++) {
        const leat__topic *topic = &layout->topics[i];
        if (topic->kind != LEAT__TOPIC_SOURCE && topic->kind != LEAT__TOPIC_GLOBAL) continue;
        if (topic->partitions <= 0)
            return LEAT__MISTAKE("create it", "the input topic '%s' does not exist", topic->name);
        given[i] = topic->partitions;
    }
    for (const leat__node *node = layout->topology->nodes; node; node = node->next)
        if (node->kind == LEAT__NODE_PACK)
            given[layout->own->routes[node->index].topic] = node->partitions;
    return NULL;
}

static int32_t repartition_need(const leat__layout *layout, const int32_t *given,
                                const int32_t *needs, const leat__node *pack)
{
    if (pack->partitions) return pack->partitions;
    size_t reader = pack->next->subtopology;
    int32_t upstream = width_of(layout, needs, pack->subtopology);
    if (!leat__layout_reads_sources(layout, reader) && !leat__layout_has_store(layout, reader))
        return upstream;
    int32_t fixed = width_of(layout, given, reader);
    return fixed ? fixed : larger(upstream, width_of(layout, needs, reader));
}

static void derive(const leat__layout *layout, const int32_t *given, int32_t *needs)
{
    memcpy(needs, given, layout->topic_count * sizeof *needs);
    for (bool changed = true; changed;) {
        changed = false;
        for (const leat__node *node = layout->topology->nodes; node; node = node->next) {
            if (node->kind != LEAT__NODE_PACK) continue;
            int32_t need = repartition_need(layout, given, needs, node);
            int32_t topic = layout->own->routes[node->index].topic;
            changed |= need != needs[topic];
            needs[topic] = need;
        }
    }
    for (size_t i = 0; i < layout->subtopology_count; i++)
        needs[layout->subtopologies[i].changelog] = width_of(layout, needs, i);
    needs[layout->dead_letters] = needs[layout->plan] = needs[layout->status] = 1;
}

static void derive_sinks(const leat__layout *layout, int32_t *given, int32_t *needs)
{
    for (const leat__node *node = layout->topology->nodes; node; node = node->next) {
        int32_t topic = layout->own->routes[node->index].topic;
        if (node->kind != LEAT__NODE_SINK || layout->topics[topic].kind != LEAT__TOPIC_SINK)
            continue;
        if (node->partitions) given[topic] = node->partitions;
        int32_t widest = larger(needs[topic], width_of(layout, needs, node->subtopology));
        needs[topic] = given[topic] ? given[topic] : widest;
    }
}

static leat_error *check_copartitioned(const leat__layout *layout, const int32_t *needs)
{
    for (size_t s = 0; s < layout->store_count; s++) {
        const leat__subtopology *reader = &layout->subtopologies[layout->stores[s].subtopology];
        int32_t first = reader->inputs[0];
        for (size_t i = 1; i < reader->input_count; i++) {
            int32_t other = reader->inputs[i];
            if (needs[other] == needs[first]) continue;
            return LEAT__MISTAKE("give them the same number of partitions, or put "
                                 "leat_repartition() after one of them",
                                 "the store '%s' is fed by '%s' (%d partitions) and '%s' (%d "
                                 "partitions), which are not co-partitioned",
                                 layout->stores[s].name, layout->topics[first].name, needs[first],
                                 layout->topics[other].name, needs[other]);
        }
    }
    return NULL;
}

static leat_error *check_existing(const leat__layout *layout, const int32_t *needs)
{
    for (size_t i = 0; i < layout->topic_count; i++) {
        const leat__topic *topic = &layout->topics[i];
        if (topic->partitions <= 0 || topic->partitions == needs[i]) continue;
        if (topic->kind == LEAT__TOPIC_PLAN)
            return LEAT__MISTAKE("stop every node and delete that topic; leat makes it again",
                                 "the topic '%s' has %d partitions, and must have one", topic->name,
                                 topic->partitions);
        if (topic->kind == LEAT__TOPIC_CHANGELOG || topic->kind == LEAT__TOPIC_REPARTITION)
            return LEAT__MISTAKE(
                "run this program's `rescale`, which moves the state; or start under a new "
                "`application.id`, which builds it again from the inputs",
                "the topic '%s' has %d partitions, but %d are needed now: an input's number of "
                "partitions has changed, so keys would be parted from their state",
                topic->name, topic->partitions, needs[i]);
    }
    return NULL;
}

static void adopt(leat__layout *layout, const int32_t *needs)
{
    for (size_t i = 0; i < layout->topic_count; i++)
        if (layout->topics[i].partitions <= 0) layout->topics[i].partitions = needs[i];
    layout->task_count = 0;
    for (size_t i = 0; i < layout->subtopology_count; i++) {
        leat__subtopology *subtopology = &layout->subtopologies[i];
        subtopology->partitions = needs[subtopology->changelog];
        subtopology->first_task = layout->task_count;
        layout->task_count += (size_t)subtopology->partitions;
    }
}

leat_error *leat__layout_resolve(leat__layout *layout)
{
    int32_t *given = calloc(2 * layout->topic_count, sizeof *given);
    if (!given) return leat_error_no_memory();
    int32_t *needs = given + layout->topic_count;

    leat_error *error = take_given(layout, given);
    if (error) goto done;
    derive(layout, given, needs);
    derive_sinks(layout, given, needs);
    if ((error = check_copartitioned(layout, needs))) goto done;
    if ((error = check_existing(layout, needs))) goto done;
    adopt(layout, needs);
done:
    free(given);
    return leat_error_wrap(error, "topology '%s'", layout->topology->name);
}
