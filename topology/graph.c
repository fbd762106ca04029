/* A topology's life, its first mistake, and the joining of nodes.
 *
 * A finished topology is shared between threads, so finishing it again writes nothing. */
#include "topology/graph.h"

#include "base/error.h"
#include "topology/layout.h"
#include <stdlib.h>

leat_topology *leat_topology_new(const char *name)
{
    leat_topology *topology = calloc(1, sizeof *topology);
    if (!topology) return NULL;
    topology->error = leat_error_wrap(leat__check_name(name, "topology"), "leat_topology_new");
    topology->name = leat__arena_string(&topology->arena, topology->error ? "" : name);
    if (topology->name) return topology;
    leat_topology_free(topology);
    return NULL;
}

void leat_topology_free(leat_topology *topology)
{
    if (!topology) return;
    for (const leat__node *node = topology->nodes; node; node = node->next)
        if (node->processor.destroy) node->processor.destroy(node->user);
    for (const leat__sink *sink = topology->sinks; sink; sink = sink->next)
        if (sink->calls.destroy) sink->calls.destroy(sink->user);
    leat_settings_free(topology->settings);
    leat_error_free(topology->error);
    leat__arena_release(&topology->arena);
    free(topology);
}

leat_error *leat_topology_finish(leat_topology *topology, const leat_settings *settings)
{
    if (!topology) return leat_error_no_memory();
    if (topology->finished && !topology->error && settings)
        return leat__builders_check(topology, settings);
    if (!topology->finished) {
        leat__builders_run(topology, settings);
        if (!topology->error) leat_topology_fail(topology, leat__graph_divide(topology));
        if (!topology->error) leat_topology_fail(topology, leat__check_stores(topology));
        if (!topology->error) leat_topology_fail(topology, leat__check_sinks(topology));
        topology->finished = true;
    }
    return leat__error_copy(topology->error);
}

void leat_topology_fail(leat_topology *topology, leat_error *error)
{
    if (!topology || topology->error)
        leat_error_free(error);
    else if (error)
        topology->error = leat_error_wrap(error, "topology '%s'", topology->name);
}

const char *leat__topology_name(const leat_topology *topology)
{
    return topology->name;
}

leat_arena *leat_topology_arena(leat_topology *topology)
{
    return topology ? &topology->arena : NULL;
}

leat_topology *leat_stream_topology(const leat_stream *stream)
{
    return stream ? stream->topology : NULL;
}

bool leat_stream_rekeyed(const leat_stream *stream)
{
    return stream && stream->node->rekeyed;
}

bool leat__graph_check(leat_topology *topology, const char *where, leat_error *error)
{
    if (!error && topology->arena.failed) error = leat_error_no_memory();
    leat_topology_fail(topology, leat_error_wrap(error, "%s", where));
    return !topology->error;
}

bool leat__graph_open(leat_topology *topology, const char *call)
{
    if (!topology || topology->error) return false;
    if (!topology->finished) return true;
    return leat__graph_check(
        topology, call,
        LEAT__MISTAKE("build all of it before it is finished, or given to a node or a driver",
                      "the topology is finished, and can no longer change"));
}

leat__declared_store *leat__graph_store(const leat_topology *topology, const char *name)
{
    leat__declared_store *store = topology->stores;
    while (store && strcmp(store->name, name) != 0)
        store = store->next;
    return store;
}

const leat__node *leat__graph_step(const leat_topology *topology, const char *name)
{
    for (const leat__node *node = topology->nodes; node; node = node->next)
        if (node->kind == LEAT__NODE_PROCESSOR && node->name && strcmp(node->name, name) == 0)
            return node;
    return NULL;
}

static void connect(leat_stream *stream, leat__node *reader)
{
    if (!stream) return;
    leat__edge **end = &stream->readers;
    while (*end)
        end = &(*end)->next;
    if (!(*end = leat__arena_array(&stream->topology->arena, 1, sizeof **end))) return;
    (*end)->node = reader;
    stream->reader_count++;
}

static size_t depth_of(const leat_stream *stream)
{
    return stream ? stream->node->depth : 0;
}

static leat_error *check_size(const leat_topology *topology, size_t depth)
{
    if (topology->node_count == LEAT__MAX_NODES)
        return LEAT__MISTAKE("split it into several applications",
                             "the topology has more than %d steps", LEAT__MAX_NODES);
    if (depth > LEAT__MAX_DEPTH)
        return LEAT__MISTAKE("combine some of them, or put leat_repartition() between them",
                             "more than %d steps follow one another", LEAT__MAX_DEPTH);
    return NULL;
}

leat__node *leat__graph_add(leat_topology *topology, const leat__node *node, leat_stream *first,
                            leat_stream *second)
{
    size_t depth = 1 + (depth_of(first) > depth_of(second) ? depth_of(first) : depth_of(second));
    leat__node *added = leat__arena_array(&topology->arena, 1, sizeof *added);
    const char *where = node->label ? node->label : "a step";
    if (!leat__graph_check(topology, where, check_size(topology, depth))) return NULL;

    *added = *node;
    added->index = topology->node_count;
    added->depth = depth;
    connect(first, added);
    connect(second, added);
    if (!leat__graph_check(topology, where, NULL)) return NULL;

    *(topology->last_node ? &topology->last_node->next : &topology->nodes) = added;
    topology->last_node = added;
    topology->node_count++;
    return added;
}

static bool widen_outputs(leat_topology *topology, leat__node *node, size_t count)
{
    leat_stream **outputs = leat__arena_array(&topology->arena, count, sizeof(leat_stream *));
    if (!outputs) return false;
    for (size_t i = 0; i < node->output_count; i++)
        outputs[i] = node->outputs[i];
    node->outputs = outputs;
    node->output_count = count;
    return true;
}

leat_stream *leat__graph_output(leat_topology *topology, leat__node *node, size_t output)
{
    if (!node) return NULL;
    if (output < node->output_count && node->outputs[output]) return node->outputs[output];

    leat_stream *stream = leat__arena_array(&topology->arena, 1, sizeof *stream);
    if (!stream || (output >= node->output_count && !widen_outputs(topology, node, output + 1))) {
        leat_topology_fail(topology, leat_error_no_memory());
        return NULL;
    }
    *stream = (leat_stream){.topology = topology, .node = node};
    return node->outputs[output] = stream;
}
