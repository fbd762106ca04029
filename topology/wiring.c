/* Turning a sub-topology's nodes, which all tasks share, into one task's steps. */
#include "topology/task_private.h"

static bool belongs(const leat__task *task, size_t subtopology)
{
    return &task->layout->subtopologies[subtopology] == task->subtopology;
}

static leat_error *bind_stores(leat__task *task)
{
    const leat__layout *layout = task->layout;
    task->stores = leat__arena_array(&task->arena, layout->store_count, sizeof *task->stores);
    if (!task->stores) return leat_error_no_memory();
    for (size_t i = 0; i < layout->store_count; i++) {
        if (!belongs(task, layout->stores[i].subtopology)) continue;
        leat__task_store *store = &task->stores[task->store_count++];
        store->layout = &layout->stores[i];
        store->task = task;
        leat__store_options options = {.policy = leat__policy_of(store->layout),
                                       .value_version = store->layout->value_version,
                                       .name = store->layout->name,
                                       .access = &task->access,
                                       .owner = store,
                                       .partitioner = store->layout->partitioner,
                                       .partition = task->partition,
                                       .partitions = task->subtopology->partitions};
        leat_error *error = leat__state_store(task->state, &options, &store->handle);
        if (error) return error;
    }
    return NULL;
}

static void describe_processor(leat__task *task, leat__step *step)
{
    const leat__node *node = step->node;
    step->process = node->processor.process;
    step->user = node->user;
    if (node->name) step->time_ms = -1;
    step->owns_time = node->processor.flags & LEAT_OWNS_TIME;
    if (node->processor.flush) task->state_copies = 3;
    step->stores = leat__arena_array(&task->arena, node->store_count, sizeof(leat_store *));
    for (size_t i = 0; step->stores && i < node->store_count; i++)
        step->stores[i] = leat__task_find_store(task, node->processor.stores[i]);
}

static void describe_writer(leat__task *task, leat__step *step)
{
    const leat__route *route = &task->layout->own->routes[step->node->index];
    const leat__topic *topic = &task->layout->topics[route->topic];
    step->topic = route->topic;
    step->partitioner = route->partitioner;
    step->partitions = topic->partitions;
    step->max_bytes = topic->max_record_bytes;
    step->process = leat__run_sink;
    if (step->node->kind != LEAT__NODE_PACK) return;
    step->process = leat__run_pack;
    step->first_destination = (uint32_t)task->destination_count;
    task->destination_count += (size_t)topic->partitions;
}

static void describe_step(leat__task *task, const leat__node *node, leat__step *step)
{
    *step = (leat__step){.node = node,
                         .label = node->label,
                         .user = step,
                         .time_ms = INT64_MAX,
                         .quiet_until_ms = INT64_MAX};
    switch (node->kind) {
    case LEAT__NODE_PROCESSOR: describe_processor(task, step); break;
    case LEAT__NODE_SOURCE: step->process = leat__run_source; break;
    case LEAT__NODE_UNPACK:
    case LEAT__NODE_MERGE: step->process = leat__run_merge; break;
    case LEAT__NODE_SINK:
    case LEAT__NODE_PACK: describe_writer(task, step); break;
    }
}

static bool connect_ports(leat__task *task, leat__step *step, leat__step *const *by_node)
{
    const leat__node *node = step->node;
    step->port_count = node->output_count ? node->output_count : 1;
    step->ports = leat__arena_array(&task->arena, step->port_count, sizeof *step->ports);
    if (!step->ports) return false;
    for (size_t i = 0; i < node->output_count; i++) {
        const leat_stream *stream = node->outputs[i];
        if (!stream) continue;
        leat__port *port = &step->ports[i];
        port->steps = leat__arena_array(&task->arena, stream->reader_count, sizeof(leat__step *));
        if (!port->steps) return false;
        for (const leat__edge *edge = stream->readers; edge; edge = edge->next)
            port->steps[port->count++] = by_node[edge->node->index];
    }
    return true;
}

/* `passed` marks the nodes from which no such step can be reached. */
static bool reaches_time_owner(const leat__node *node, bool *passed)
{
    if (passed[node->index]) return false;
    if (node->kind == LEAT__NODE_PACK && reaches_time_owner(node->next, passed)) return true;
    for (size_t i = 0; i < node->output_count; i++)
        for (const leat__edge *edge = node->outputs[i] ? node->outputs[i]->readers : NULL; edge;
             edge = edge->next)
            if (edge->node->processor.flags & LEAT_OWNS_TIME ||
                reaches_time_owner(edge->node, passed))
                return true;
    passed[node->index] = true;
    return false;
}

static bool make_steps(leat__task *task)
{
    const leat_topology *topology = task->layout->topology;
    size_t count = 0;
    for (const leat__node *node = topology->nodes; node; node = node->next)
        count += belongs(task, node->subtopology);
    leat__step **by_node =
        leat__arena_array(&task->scratch, topology->node_count, sizeof(leat__step *));
    task->steps = leat__arena_array(&task->arena, count, sizeof *task->steps);
    bool *passed = leat__arena_array(&task->scratch, topology->node_count, sizeof *passed);
    if (!by_node || !passed || !task->steps) return false;

    task->state_copies = 2;
    for (const leat__node *node = topology->nodes; node; node = node->next) {
        if (!belongs(task, node->subtopology)) continue;
        by_node[node->index] = &task->steps[task->step_count++];
        describe_step(task, node, by_node[node->index]);
        by_node[node->index]->sorts_changes =
            node->processor.flush && reaches_time_owner(node, passed);
    }
    for (size_t i = 0; i < task->step_count; i++)
        if (!connect_ports(task, &task->steps[i], by_node)) return false;
    return true;
}

static bool make_destinations(leat__task *task)
{
    task->destinations =
        leat__arena_array(&task->arena, task->destination_count, sizeof *task->destinations);
    if (!task->destinations) return false;
    for (const leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        for (int32_t i = 0; step->node->kind == LEAT__NODE_PACK && i < step->partitions; i++)
            task->destinations[step->first_destination + (uint32_t)i].writer = step;
    return true;
}

static bool reads(const leat__task *task, const leat__node *node, int32_t topic)
{
    if (node->kind == LEAT__NODE_UNPACK)
        return task->layout->own->routes[node->index].topic == topic;
    for (size_t i = 0; node->kind == LEAT__NODE_SOURCE && i < node->topic_count; i++)
        if (strcmp(node->topics[i], task->layout->topics[topic].name) == 0) return true;
    return false;
}

static bool make_input(leat__task *task, int32_t topic, leat__input *input)
{
    input->topic = &task->layout->topics[topic];
    input->packed = input->topic->kind == LEAT__TOPIC_REPARTITION;
    input->pack_offset = input->stamped_offset = -1;
    if (input->packed && task->skew_ms) leat__skew_open(task, input);

    size_t count = 0;
    leat__step *only = NULL;
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++) {
        if (!reads(task, step->node, topic)) continue;
        if (step->node->timestamp) input->timestamper = step;
        only = step;
        count++;
    }
    /* A lone source with nothing to check is left out of the record's path. */
    if (count == 1 && !only->node->key && !only->node->value) {
        input->readers = only->ports[0];
        input->bypassed = only;
        return true;
    }
    input->readers.steps = leat__arena_array(&task->arena, count, sizeof(leat__step *));
    if (!input->readers.steps) return false;
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        if (reads(task, step->node, topic)) input->readers.steps[input->readers.count++] = step;
    return true;
}

static void mark_reached(const leat__task *task, const leat__port *port, bool *reached)
{
    for (size_t i = 0; i < port->count; i++)
        reached[port->steps[i] - task->steps] = true;
}

static void add_keyed_store(leat__input *input, leat_store *store)
{
    const leat__store_layout *layout = ((const leat__task_store *)leat__store_owner(store))->layout;
    if (layout->kind == LEAT_STORE_WINDOWS && !input->window_store) input->window_store = store;
    if (layout->kind != LEAT_STORE_PLAIN) return;
    for (size_t i = 0; i < input->keyed_store_count; i++)
        if (input->keyed_stores[i] == store) return;
    if (input->keyed_store_count < LEAT__PREFETCHED_STORES)
        input->keyed_stores[input->keyed_store_count++] = store;
}

/* Only a hint hangs on this. A step that flushes is taken to forward nothing before then. */
static void find_keyed_stores(leat__task *task, leat__input *input)
{
    bool *reached = leat__arena_array(&task->scratch, task->step_count, sizeof *reached);
    if (!reached) return;
    mark_reached(task, &input->readers, reached);
    for (const leat__step *step = task->steps; step < task->steps + task->step_count; step++) {
        if (!reached[step - task->steps]) continue;
        const leat_processor *processor = &step->node->processor;
        for (size_t i = 0; i + (processor->on_timer != NULL) < step->node->store_count; i++)
            add_keyed_store(input, step->stores[i]);
        if (processor->process && (processor->flush || !(processor->flags & LEAT_KEEPS_KEYS)))
            continue;
        for (size_t i = 0; i < step->port_count; i++)
            mark_reached(task, &step->ports[i], reached);
    }
}

static bool make_inputs(leat__task *task)
{
    task->input_count = task->subtopology->input_count;
    task->inputs = leat__arena_array(&task->arena, task->input_count, sizeof *task->inputs);
    for (size_t i = 0; i < task->input_count; i++)
        if (!task->inputs || !make_input(task, task->subtopology->inputs[i], &task->inputs[i]))
            return false;
    for (leat__draft *draft = task->drafts; draft < task->drafts + 2; draft++) {
        draft->offsets = leat__arena_array(&task->arena, task->input_count, sizeof *draft->offsets);
        draft->steps = leat__arena_array(&task->arena, task->step_count, sizeof *draft->steps);
    }
    return !task->arena.failed;
}

leat_error *leat__task_wire(leat__task *task)
{
    leat_error *error = bind_stores(task);
    if (error) return error;
    bool made = make_steps(task) && make_destinations(task) && make_inputs(task);
    for (size_t i = 0; made && i < task->input_count; i++) {
        leat_arena_reset(&task->scratch);
        find_keyed_stores(task, &task->inputs[i]);
    }
    for (size_t i = 0; made && i < task->store_count; i++)
        leat__retention_open(task, &task->stores[i]);
    leat_arena_reset(&task->scratch);
    return made && !task->arena.failed ? NULL : leat_error_no_memory();
}
