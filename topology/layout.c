/* Naming a topology's topics, and choosing its partitioners. resolve.c counts the partitions. */
#include "topology/layout_private.h"

#include "base/partitioner.h"
#include <stdlib.h>

enum {
    KAFKA_MAX_MESSAGE_BYTES = 1048588,
    MAX_TOPICS = 16384
};

static int32_t find_topic(const leat__layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->topic_count; i++)
        if (strcmp(layout->topics[i].name, name) == 0) return (int32_t)i;
    return -1;
}

int32_t leat__layout_topic(const leat__layout *layout, const char *name)
{
    return name ? find_topic(layout, name) : -1;
}

const leat__store_layout *leat__layout_store(const leat__layout *layout, const char *name)
{
    for (size_t i = 0; name && i < layout->store_count; i++)
        if (strcmp(layout->stores[i].name, name) == 0) return &layout->stores[i];
    return NULL;
}

bool leat__layout_has_store(const leat__layout *layout, size_t subtopology)
{
    for (size_t i = 0; i < layout->store_count; i++)
        if (layout->stores[i].subtopology == subtopology) return true;
    return false;
}

bool leat__layout_reads_sources(const leat__layout *layout, size_t subtopology)
{
    const leat__subtopology *reader = &layout->subtopologies[subtopology];
    for (size_t i = 0; i < reader->input_count; i++)
        if (layout->topics[reader->inputs[i]].kind == LEAT__TOPIC_SOURCE) return true;
    return false;
}

static int32_t find_or_add_topic(leat__layout *layout, const char *name, leat__topic_kind kind)
{
    int32_t found = find_topic(layout, name);
    if (found >= 0) return found;
    layout->topics[layout->topic_count] =
        (leat__topic){.name = name, .kind = kind, .max_record_bytes = KAFKA_MAX_MESSAGE_BYTES};
    return (int32_t)layout->topic_count++;
}

static leat_error *add_global_topics(leat__layout *layout)
{
    for (const leat_global *global = layout->topology->globals; global; global = global->next) {
        int32_t topic = find_or_add_topic(layout, global->topic, LEAT__TOPIC_GLOBAL);
        if (layout->topics[topic].kind != LEAT__TOPIC_GLOBAL)
            return LEAT__MISTAKE("read it in one way only",
                                 "the topic '%s' is a source, and the global table '%s' too",
                                 global->topic, global->name);
        layout->globals[global->index] =
            (leat__global_layout){global->name, global->key, global->value, topic};
    }
    return NULL;
}

/* Sinks come last, so that a topic which is also read has its reader's kind. */
static leat_error *add_user_topics(leat__layout *layout)
{
    for (const leat__node *node = layout->topology->nodes; node; node = node->next)
        for (size_t i = 0; node->kind == LEAT__NODE_SOURCE && i < node->topic_count; i++)
            find_or_add_topic(layout, node->topics[i], LEAT__TOPIC_SOURCE);
    leat_error *error = add_global_topics(layout);
    if (error) return error;

    for (const leat__node *node = layout->topology->nodes; node; node = node->next) {
        if (node->kind != LEAT__NODE_SINK) continue;
        int32_t topic = find_or_add_topic(layout, node->topics[0], LEAT__TOPIC_SINK);
        layout->topics[topic].written = true;
        /* Nobody else need create an input that a sink says how to create. */
        if (node->partitions && leat__topic_is_input(&layout->topics[topic]))
            layout->topics[topic].partitions = node->partitions;
        if (node->config) layout->topics[topic].config = node->config;
        layout->own->routes[node->index] = (leat__route){topic, node->partitioner};
    }
    return NULL;
}

static leat_error *add_internal_topic(leat__layout *layout, leat__topic_kind kind,
                                      const char *infix, const char *name, int32_t *topic)
{
    leat_error *error = leat__check_internal_topic(layout->application, infix, name);
    if (error) return error;
    const char *full =
        leat_arena_printf(&layout->own->arena, "%s%s%s", layout->application, infix, name).data;
    if (!full) return leat_error_no_memory();
    if (leat__layout_topic(layout, full) >= 0)
        return LEAT__MISTAKE("use another topic, or another `application.id`",
                             "the topic '%s' is leat's own, and cannot be a source or a sink",
                             full);
    *topic = find_or_add_topic(layout, full, kind);
    layout->topics[*topic].written = kind != LEAT__TOPIC_PLAN && kind != LEAT__TOPIC_STATUS;
    return NULL;
}

static leat_error *add_internal_topics(leat__layout *layout)
{
    leat_error *error = NULL;
    for (const leat__node *node = layout->topology->nodes; node && !error; node = node->next) {
        if (node->kind != LEAT__NODE_PACK) continue;
        leat__route *route = &layout->own->routes[node->index];
        error = add_internal_topic(layout, LEAT__TOPIC_REPARTITION, LEAT__REPARTITION_INFIX,
                                   node->name, &route->topic);
        route[1].topic = route->topic;
    }
    for (size_t i = 0; i < layout->subtopology_count && !error; i++) {
        leat__subtopology *subtopology = &layout->subtopologies[i];
        subtopology->name = layout->topology->subtopologies[i];
        error = add_internal_topic(layout, LEAT__TOPIC_CHANGELOG, LEAT__CHANGELOG_INFIX,
                                   subtopology->name, &subtopology->changelog);
    }
    if (!error)
        error = add_internal_topic(layout, LEAT__TOPIC_DEAD_LETTERS, "-", "dead-letters",
                                   &layout->dead_letters);
    if (!error)
        error = add_internal_topic(layout, LEAT__TOPIC_PLAN, "-leat-", "plan", &layout->plan);
    if (!error)
        error = add_internal_topic(layout, LEAT__TOPIC_STATUS, "-leat-", "status", &layout->status);
    return error;
}

static void mark_two_phase(leat__layout *layout, const leat__node *step)
{
    layout->topics[layout->own->routes[step->index - 1].topic].two_phase = true;
    layout->topics[layout->subtopologies[step->subtopology].changelog].two_phase = true;
}

static void mark_sinks(leat__layout *layout)
{
    for (const leat__sink *sink = layout->topology->sinks; sink; sink = sink->next) {
        mark_two_phase(layout, sink->writer);
        mark_two_phase(layout, sink->publisher);
        layout->subtopologies[sink->writer->subtopology].writes = sink;
        layout->subtopologies[sink->publisher->subtopology].publishes = true;
    }
}

static void insert_input(const leat__layout *layout, int32_t *inputs, size_t *count, int32_t topic)
{
    size_t at = 0;
    while (at < *count && strcmp(layout->topics[inputs[at]].name, layout->topics[topic].name) < 0)
        at++;
    if (at < *count && inputs[at] == topic) return;
    memmove(inputs + at + 1, inputs + at, (*count - at) * sizeof *inputs);
    inputs[at] = topic;
    ++*count;
}

static leat_error *list_inputs(leat__layout *layout)
{
    /* A topic has one reading sub-topology, so all the lists fit in one array. */
    int32_t *inputs = leat__arena_array(&layout->own->arena, layout->topic_count, sizeof *inputs);
    if (!inputs) return leat_error_no_memory();
    for (size_t i = 0; i < layout->subtopology_count; i++) {
        size_t count = 0;
        for (const leat__node *node = layout->topology->nodes; node; node = node->next) {
            if (node->subtopology != i) continue;
            if (node->kind == LEAT__NODE_UNPACK)
                insert_input(layout, inputs, &count, layout->own->routes[node->index].topic);
            for (size_t t = 0; node->kind == LEAT__NODE_SOURCE && t < node->topic_count; t++)
                insert_input(layout, inputs, &count, leat__layout_topic(layout, node->topics[t]));
        }
        layout->subtopologies[i].inputs = inputs;
        layout->subtopologies[i].input_count = count;
        inputs += count;
    }
    return NULL;
}

/* A repartition whose records meet those of a source must put each key where the source has it.
 * Where the source has no rule, the repartition still has to gather its keys. */
static void choose_repartitioners(leat__layout *layout)
{
    const leat_partitioner *input = layout->own->input_partitioner;
    for (const leat__node *node = layout->topology->nodes; node; node = node->next) {
        if (node->kind != LEAT__NODE_UNPACK) continue;
        const leat_partitioner *chosen = node->partitioner;
        if (!chosen && input->partition && leat__layout_reads_sources(layout, node->subtopology))
            chosen = input;
        if (!chosen) chosen = leat_partitioner_murmur2();
        layout->own->routes[node->index - 1].partitioner = chosen;
        layout->own->routes[node->index].partitioner = chosen;
    }
}

static leat_error *inherit_partitioner(const leat__layout *layout, leat__store_layout *store)
{
    const leat__node *first = NULL;
    for (const leat__node *node = layout->topology->nodes; node; node = node->next) {
        bool source = node->kind == LEAT__NODE_SOURCE;
        if (node->subtopology != store->subtopology || !(source || node->kind == LEAT__NODE_UNPACK))
            continue;
        const leat_partitioner *partitioner =
            source ? layout->own->input_partitioner : layout->own->routes[node->index].partitioner;
        if (!first || !partitioner->partition) {
            first = node;
            store->partitioner = partitioner;
        } else if (store->partitioner->partition &&
                   strcmp(store->partitioner->name, partitioner->name) != 0) {
            return LEAT__MISTAKE("give the repartition the partitioner of the other input; or, if "
                                 "they do agree, give the store a `partitioner` option",
                                 "the store '%s' would split keys between tasks: %s places them "
                                 "by '%s', and %s by '%s'",
                                 store->name, first->label, store->partitioner->name, node->label,
                                 partitioner->name);
        }
    }
    return NULL;
}

static int32_t partition_without_times(leat_bytes key, int32_t partitions, void *user)
{
    const leat__store_layout *store = user;
    size_t times = leat__time_bytes(store->kind);
    key.size -= key.size < times ? key.size : times;
    return store->plain_partitioner->partition(key, partitions, store->plain_partitioner->user);
}

static leat_error *allow_for_times(leat__layout *layout, leat__store_layout *store)
{
    store->plain_partitioner = store->partitioner;
    if (store->kind == LEAT_STORE_PLAIN || !store->partitioner->partition) return NULL;
    leat_partitioner *whole = leat__arena_array(&layout->own->arena, 1, sizeof *whole);
    if (!whole) return leat_error_no_memory();
    *whole =
        (leat_partitioner){sizeof *whole, store->partitioner->name, partition_without_times, store};
    store->partitioner = whole;
    return NULL;
}

static leat_error *list_stores(leat__layout *layout)
{
    for (const leat__declared_store *store = layout->topology->stores; store; store = store->next) {
        leat__store_layout *laid = &layout->stores[store->index];
        *laid = (leat__store_layout){.name = store->name,
                                     .key = store->options.key,
                                     .value = store->options.value,
                                     .partitioner = store->options.partitioner,
                                     .policy = &store->policy,
                                     .expired = store->expired,
                                     .kind = (leat_store_kind)store->options.kind,
                                     .declared = store,
                                     .subtopology = store->user->subtopology};
        if (store->options.value_version) laid->value_version = &store->stored_version;
        leat_error *error = laid->partitioner ? NULL : inherit_partitioner(layout, laid);
        if (error || (error = allow_for_times(layout, laid))) return error;
    }
    return NULL;
}

static size_t most_topics(const leat_topology *topology)
{
    size_t topics = topology->subtopology_count + topology->global_count + 3;
    for (const leat__node *node = topology->nodes; node; node = node->next)
        topics += node->kind == LEAT__NODE_PACK ? 1 : node->topic_count;
    return topics;
}

static bool allocate(leat__layout *layout, const char *application)
{
    const leat_topology *topology = layout->topology;
    leat_arena *arena = &layout->own->arena;
    layout->application = leat__arena_string(arena, application ? application : topology->name);
    layout->subtopology_count = topology->subtopology_count;
    layout->store_count = topology->store_count;
    layout->topics = leat__arena_array(arena, most_topics(topology), sizeof *layout->topics);
    layout->subtopologies =
        leat__arena_array(arena, layout->subtopology_count, sizeof *layout->subtopologies);
    layout->stores = leat__arena_array(arena, layout->store_count, sizeof *layout->stores);
    layout->global_count = topology->global_count;
    layout->globals = leat__arena_array(arena, layout->global_count, sizeof *layout->globals);
    layout->own->routes = leat__arena_array(arena, topology->node_count, sizeof(leat__route));
    return !arena->failed;
}

static leat_error *lay_out(leat__layout *layout, const leat_settings *settings)
{
    const char *application = settings ? leat_settings_get(settings, "application.id") : NULL;
    const char *partitioner = settings ? leat_settings_get(settings, "input.partitioner") : NULL;
    layout->own->input_partitioner = leat__partitioner_named(partitioner ? partitioner : "murmur2");
    if (!layout->own->input_partitioner)
        return leat_error_new(LEAT_ERR_SETTING,
                              "`input.partitioner` names no built-in partitioner");
    if (most_topics(layout->topology) > MAX_TOPICS)
        return LEAT__MISTAKE("split it into several applications",
                             "the topology uses more than %d topics", MAX_TOPICS);
    if (!allocate(layout, application)) return leat_error_no_memory();

    leat_error *error = add_user_topics(layout);
    if (error || (error = add_internal_topics(layout)) || (error = list_inputs(layout)))
        return error;
    choose_repartitioners(layout);
    mark_sinks(layout);
    return list_stores(layout);
}

leat_error *leat__layout_new(const leat_topology *topology, const leat_settings *settings,
                             leat__layout **out)
{
    if (!topology->finished || topology->error)
        return leat_error_new(LEAT_ERR_ARGUMENT, "the topology '%s' is unfinished or has a mistake",
                              topology->name);
    leat_error *error = NULL;
    leat__layout *layout = calloc(1, sizeof *layout);
    if (!layout || !(layout->own = calloc(1, sizeof *layout->own))) {
        error = leat_error_no_memory();
        goto done;
    }
    layout->topology = topology;
    if ((error = lay_out(layout, settings))) goto done;
    *out = layout;
    layout = NULL;
done:
    leat__layout_free(layout);
    return leat_error_wrap(error, "topology '%s'", topology->name);
}

void leat__layout_free(leat__layout *layout)
{
    if (!layout) return;
    if (layout->own) leat__arena_release(&layout->own->arena);
    free(layout->own);
    free(layout);
}
