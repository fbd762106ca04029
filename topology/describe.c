/* Describing a topology, as text and as a Mermaid flowchart.
 *
 * Sub-topologies come in the byte order of their names, and all else in the order of building. A
 * step's number is its index, as in GET /v1/topology. */
#include <leat/describe.h>

#include "topology/graph.h"
#include <strings.h>

static const char *kind_of(const leat__node *node)
{
    switch (node->kind) {
    case LEAT__NODE_SOURCE: return "source";
    case LEAT__NODE_SINK: return "sink";
    case LEAT__NODE_PACK: return "repartition-sink";
    case LEAT__NODE_UNPACK: return "repartition-source";
    default: return node->processor.kind;
    }
}

/* A source's name is that of its sub-topology. */
static const char *name_of(const leat__node *node)
{
    return node->kind == LEAT__NODE_SOURCE ? NULL : node->name;
}

static const char *kind_of_store(const leat__declared_store *store)
{
    static const char *const kinds[] = {[LEAT_STORE_PLAIN] = "plain",
                                        [LEAT_STORE_WINDOWS] = "windows",
                                        [LEAT_STORE_SESSIONS] = "sessions",
                                        [LEAT_STORE_VERSIONS] = "versions"};
    return kinds[store->options.kind];
}

static const leat__edge *readers_of(const leat__node *node, size_t output)
{
    return node->outputs[output] ? node->outputs[output]->readers : NULL;
}

/* The topology lists them newest first. */
static const leat_global *global_at(const leat_topology *topology, size_t index)
{
    const leat_global *global = topology->globals;
    while (global->index != index)
        global = global->next;
    return global;
}

/* Text. */

/* The kind of a step and the name of a serde may hold any byte. */
static void text_escaped(leat_buf *out, const char *before, const char *text)
{
    leat_buf_printf(out, "%s", before);
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        leat_buf_printf(out, *byte < ' ' || *byte == 0x7f ? "\\x%02x" : "%c", *byte);
}

static void text_serdes(leat_buf *out, const leat_serde *key, const leat_serde *value)
{
    text_escaped(out, ", key ", key->name);
    text_escaped(out, ", value ", value->name);
}

static void text_step(leat_buf *out, const leat__node *node)
{
    leat_buf_printf(out, "  %zu", node->index);
    text_escaped(out, " ", kind_of(node));
    if (name_of(node)) leat_buf_printf(out, " %s", name_of(node));
    for (size_t i = 0; i < node->topic_count; i++)
        leat_buf_printf(out, "%s%s", i ? ", " : " ", node->topics[i]);
    for (size_t i = 0; i < node->store_count; i++)
        leat_buf_printf(out, "%s%s%s", i ? ", " : " [", node->processor.stores[i],
                        i + 1 == node->store_count ? "]" : "");

    if (node->kind == LEAT__NODE_PACK) leat_buf_printf(out, " -> %zu", node->index + 1);
    const char *before = " -> ";
    for (size_t output = 0; output < node->output_count; output++) {
        for (const leat__edge *edge = readers_of(node, output); edge; edge = edge->next) {
            leat_buf_printf(out, "%s%zu", before, edge->node->index);
            if (output) leat_buf_printf(out, " (output %zu)", output);
            before = ", ";
        }
    }
    leat_buf_printf(out, "\n");
}

static void text_store(leat_buf *out, const leat__declared_store *store)
{
    leat_buf_printf(out, "  store %s: %s", store->name, kind_of_store(store));
    text_serdes(out, store->options.key, store->options.value);
    if (store->value_version.number)
        leat_buf_printf(out, ", value version %d", (int)store->value_version.number);
    leat_buf_printf(out, "\n");
}

static void text(leat_buf *out, const leat_topology *topology)
{
    leat_buf_printf(out, "topology %s\n", topology->name);
    for (size_t i = 0; i < topology->subtopology_count; i++) {
        leat_buf_printf(out, "\nsub-topology %s\n", topology->subtopologies[i]);
        for (const leat__node *node = topology->nodes; node; node = node->next)
            if (node->subtopology == i) text_step(out, node);
        for (const leat__declared_store *store = topology->stores; store; store = store->next)
            if (store->user->subtopology == i) text_store(out, store);
    }
    for (size_t i = 0; i < topology->global_count; i++) {
        const leat_global *global = global_at(topology, i);
        leat_buf_printf(out, "%sglobal table %s: topic %s", i ? "" : "\n", global->name,
                        global->topic);
        text_serdes(out, global->key, global->value);
        leat_buf_printf(out, "\n");
    }
}

/* Mermaid. */

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

static bool is_alphanumeric(char byte)
{
    return is_letter(byte) || (byte >= '0' && byte <= '9');
}

/* Even in quotes Mermaid finds keywords, HTML and Markdown: a list at the start of a line, emphasis
 * in an underscore at the edge of a word, a link after "www.". */
static bool is_inert(const char *text, size_t at)
{
    if (is_alphanumeric(text[at]) || (unsigned char)text[at] >= 0x80) return true;
    if (at == 0 || !is_alphanumeric(text[at - 1]) || !is_alphanumeric(text[at + 1])) return false;
    if (text[at] == '.') return at < 3 || strncasecmp(text + at - 3, "www", 3) != 0;
    return text[at] == '-' || text[at] == '_';
}

static void mermaid_escaped(leat_buf *out, const char *before, const char *text)
{
    leat_buf_printf(out, "%s", before);
    for (size_t at = 0; text[at]; at++)
        leat_buf_printf(out, is_inert(text, at) ? "%c" : "#%d;", text[at]);
}

/* Its id is made from its name, so all that read or write a topic meet in one box. */
static void mermaid_topic(leat_buf *out, const char *topic)
{
    leat_buf_printf(out, "topic_");
    for (const char *byte = topic; *byte; byte++)
        leat_buf_printf(out, is_alphanumeric(*byte) ? "%c" : "_%02x", (unsigned char)*byte);
    mermaid_escaped(out, "[/\"", topic);
    leat_buf_printf(out, "\"/]");
}

static void mermaid_subtopology(leat_buf *out, const leat_topology *topology, size_t index)
{
    leat_buf_printf(out, "  subgraph part%zu", index);
    mermaid_escaped(out, "[\"sub-topology ", topology->subtopologies[index]);
    leat_buf_printf(out, "\"]\n");
    for (const leat__node *node = topology->nodes; node; node = node->next) {
        if (node->subtopology != index) continue;
        leat_buf_printf(out, "    step%zu", node->index);
        mermaid_escaped(out, "(\"",
                        *kind_of(node) ? kind_of(node) : " "); /* It may not be empty. */
        if (name_of(node)) mermaid_escaped(out, "<br>", name_of(node));
        leat_buf_printf(out, "\")\n");
    }
    for (const leat__declared_store *store = topology->stores; store; store = store->next) {
        if (store->user->subtopology != index) continue;
        leat_buf_printf(out, "    store%zu[(\"%s store", store->index, kind_of_store(store));
        mermaid_escaped(out, "<br>", store->name);
        leat_buf_printf(out, "\")]\n");
    }
    leat_buf_printf(out, "  end\n");
}

static void mermaid_links(leat_buf *out, const leat_topology *topology, const leat__node *node)
{
    for (size_t i = 0; i < node->topic_count; i++) {
        leat_buf_printf(out, "  ");
        if (node->kind == LEAT__NODE_SINK) leat_buf_printf(out, "step%zu --> ", node->index);
        mermaid_topic(out, node->topics[i]);
        if (node->kind == LEAT__NODE_SOURCE) leat_buf_printf(out, " --> step%zu", node->index);
        leat_buf_printf(out, "\n");
    }
    if (node->kind == LEAT__NODE_PACK)
        leat_buf_printf(out, "  step%zu ==> step%zu\n", node->index, node->index + 1);
    for (size_t output = 0; output < node->output_count; output++) {
        for (const leat__edge *edge = readers_of(node, output); edge; edge = edge->next) {
            leat_buf_printf(out, "  step%zu -->", node->index);
            if (output) leat_buf_printf(out, "|output %zu|", output);
            leat_buf_printf(out, " step%zu\n", edge->node->index);
        }
    }
    for (size_t i = 0; i < node->store_count; i++)
        leat_buf_printf(out, "  step%zu -.- store%zu\n", node->index,
                        leat__graph_store(topology, node->processor.stores[i])->index);
}

static void mermaid(leat_buf *out, const leat_topology *topology)
{
    leat_buf_printf(out, "flowchart TD\n");
    for (size_t i = 0; i < topology->subtopology_count; i++)
        mermaid_subtopology(out, topology, i);
    for (const leat__node *node = topology->nodes; node; node = node->next)
        mermaid_links(out, topology, node);
    for (const leat__declared_store *store = topology->stores; store; store = store->next)
        if (store->agenda)
            leat_buf_printf(out, "  store%zu -.- store%zu\n", store->index, store->agenda->index);
    for (size_t i = 0; i < topology->global_count; i++) {
        const leat_global *global = global_at(topology, i);
        leat_buf_printf(out, "  ");
        mermaid_topic(out, global->topic);
        leat_buf_printf(out, " --> global%zu", i);
        mermaid_escaped(out, "[(\"global table<br>", global->name);
        leat_buf_printf(out, "\")]\n");
    }
}

leat_error *leat_topology_describe(leat_topology *topology, leat_notation notation, leat_buf *out)
{
    if (notation != LEAT_NOTATION_TEXT && notation != LEAT_NOTATION_MERMAID)
        return leat_error_new(LEAT_ERR_ARGUMENT, "%d is no leat_notation", (int)notation);
    leat_error *error = leat_topology_finish(topology, NULL);
    if (error) return error;
    (notation == LEAT_NOTATION_TEXT ? text : mermaid)(out, topology);
    return out->failed ? leat_error_no_memory() : NULL;
}
