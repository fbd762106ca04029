/** The inside of a topology: nodes joined by streams, and the stores that they use.
 *
 *  A node can only read streams that exist already, so the order of creation is an order in which
 *  every node comes after its inputs. A repartition is two nodes with no stream between them, which
 *  is why a cycle through one is no cycle here. Everything lives in the topology's arena. */
#ifndef LEAT_TOPOLOGY_GRAPH_H
#define LEAT_TOPOLOGY_GRAPH_H

#include "base/arena.h"
#include <leat/global.h>
#include <leat/policy.h>
#include <leat/two_phase.h>
#include <leat/upgrade.h>

enum {
    LEAT__MAX_NAME_BYTES = 100,
    LEAT__MAX_TOPIC_BYTES = 249, /* Kafka's. */
    LEAT__MAX_NODES = 4096,
    LEAT__MAX_DEPTH = 512, /* Forwarding recurses, so this bounds a task's stack. */
    LEAT__MAX_STORES = 1024,
    LEAT__MAX_OUTPUTS = 1024,
    LEAT__MAX_LIST_ITEMS = 1024,
    LEAT__MAX_PARTITIONS = 100000
};

#define LEAT__CHANGELOG_INFIX "-leat-changelog-"
#define LEAT__REPARTITION_INFIX "-leat-repartition-"

typedef enum leat__node_kind {
    LEAT__NODE_PROCESSOR,
    LEAT__NODE_SOURCE,
    LEAT__NODE_MERGE,
    LEAT__NODE_SINK,
    LEAT__NODE_PACK,  /**< Writes a repartition topic. */
    LEAT__NODE_UNPACK /**< Reads one. It is the node right after its LEAT__NODE_PACK. */
} leat__node_kind;

typedef struct leat__node leat__node;

typedef struct leat__edge {
    const leat__node *node;
    struct leat__edge *next;
} leat__edge;

struct leat_stream {
    leat_topology *topology;
    leat__node *node;
    leat__edge *readers; /**< In the order in which they were added. */
    size_t reader_count;
};

typedef struct leat__declared_store {
    const char *name;
    leat_store_options options; /**< Its serdes are never NULL. */
    leat_policy policy;
    leat_value_version value_version;
    leat_value_version stored_version; /**< The same, for values as the store holds them. */
    leat__node *expired; /**< A processor with no input, for leat_expired(); or NULL. */
    /** With a retention: the store NAME.expiry, which lists its keys by time. Otherwise NULL. */
    struct leat__declared_store *agenda;
    size_t index;
    const leat__node *user; /**< The first that uses it, once the topology is finished. */
    struct leat__declared_store *next;
} leat__declared_store;

struct leat_global {
    const leat_topology *topology;
    const char *name;
    const char *topic;
    const leat_serde *key, *value; /**< Never NULL. */
    size_t index;
    leat_global *next;
};

struct leat__node {
    leat__node_kind kind;
    size_t index;
    size_t depth;
    size_t subtopology;
    bool rekeyed;      /**< Of its outputs. */
    const char *name;  /**< A step's, a repartition's, or what a source calls its sub-topology. */
    const char *label; /**< For people: the name of a step, or "filter #2 after source 'sales'". */
    const char
        *anchor; /**< The nearest node with a name, at or above this one, as labels cite it. */
    leat_stream **outputs; /**< An output that nobody asked for is NULL. */
    size_t output_count;
    leat__node *next;

    /* A processor. */
    leat_processor processor;
    void *user;
    size_t store_count; /**< The last is that of its timers, if it has `on_timer`. */

    /* A source, a sink or a repartition. */
    const char *const *topics;
    size_t topic_count;
    const leat_serde *key, *value;
    const leat_partitioner *partitioner;
    int32_t partitions;
    const char *const *config;
    leat_timestamper *timestamp; /**< It takes `user`. */
};

/** A two-phase sink. */
typedef struct leat__sink {
    const char *name;
    leat_two_phase
        calls; /**< Its interval is resolved. Its pointers to data are no longer valid. */
    void *user;
    const leat__node *writer, *publisher; /**< Each follows the reader of its repartition. */
    size_t index;
    struct leat__sink *next;
} leat__sink;

typedef struct leat__builder {
    const char *const *keys;
    leat_builder *build;
    void *user;
    struct leat__builder *next;
} leat__builder;

struct leat_topology {
    leat_arena arena;
    const char *name;
    leat_error *error;
    bool finished;
    leat__node *nodes, *last_node;
    size_t node_count;
    leat__declared_store *stores, *last_store;
    size_t store_count;
    leat_global *globals;
    size_t global_count;
    const char **subtopologies; /**< Their names, in byte order, once it is finished. */
    size_t subtopology_count;
    leat__sink *sinks;
    size_t sink_count;
    leat__builder *builders;
    leat_settings *settings; /**< That the builders were given; NULL if there is none. */
};

/* graph.c. A call that fails leaves its mistake in the topology, and returns NULL or false. */

/** Whether `call` may add to the topology, which may be NULL. */
bool leat__graph_open(leat_topology *topology, const char *call);

/** Keeps `error` as a mistake made in `where`. True if it is NULL and there was none before. */
bool leat__graph_check(leat_topology *topology, const char *where, leat_error *error);

/** Adds a copy of `node`, which reads those of the two streams that are not NULL. */
leat__node *leat__graph_add(leat_topology *topology, const leat__node *node, leat_stream *first,
                            leat_stream *second);

leat_stream *leat__graph_output(leat_topology *topology, leat__node *node, size_t output);

/** NULL if none has this name. */
leat__declared_store *leat__graph_store(const leat_topology *topology, const char *name);

/** Likewise. */
const leat__node *leat__graph_step(const leat_topology *topology, const char *name);

/* builders.c. `settings` may be NULL. */

void leat__builders_run(leat_topology *topology, const leat_settings *settings);

/** Whether the builders would have read the same from `settings`. */
leat_error *leat__builders_check(const leat_topology *topology, const leat_settings *settings);

/* stores.c */

/** Whether a store or a global table may be added under this name. */
leat_error *leat__check_store_name(const leat_topology *topology, const char *name);

/** Checks what only the divided graph can tell. */
leat_error *leat__check_stores(const leat_topology *topology);

/** The size of the times that end a key in a store of this leat_store_kind. */
static inline size_t leat__time_bytes(int64_t kind)
{
    if (kind == LEAT_STORE_PLAIN) return 0;
    return kind == LEAT_STORE_SESSIONS ? 16 : 8;
}

/* arguments.c: checking what the user passes in, and copying it. NULL is copied as NULL. */

leat_error *leat__check_name(const char *name, const char *noun);
leat_error *leat__check_topic(const char *topic);
leat_error *leat__check_partitions(int64_t partitions);
/** Whether `application`, `infix` and `name` together make a name that Kafka takes. */
leat_error *leat__check_internal_topic(const char *application, const char *infix,
                                       const char *name);
leat_error *leat__copy_serde(leat_arena *arena, const leat_serde **serde);
leat_error *leat__copy_partitioner(leat_arena *arena, const leat_partitioner **partitioner);
/** Copies `first`, unless it is NULL, and then `*list`. */
leat_error *leat__copy_list(leat_arena *arena, const char *first, const char *const **list,
                            size_t *count);

/** A LEAT_ERR_TOPOLOGY. */
#define LEAT__MISTAKE(fix, ...)                                                                    \
    leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, __VA_ARGS__), "%s", fix)

/* policy.c */

/** Checks `given`, which may be NULL, and fills in its defaults. */
leat_error *leat__read_policy(const leat_policy *given, leat_policy *policy);

/* two_phase.c */

/** Checks what only the divided graph can tell. */
leat_error *leat__check_sinks(const leat_topology *topology);

/* subtopologies.c */

/** Checks the graph as a whole, and divides it into sub-topologies. */
leat_error *leat__graph_divide(leat_topology *topology);

/* value_versions.c */

/** Checks and copies the one in the store's options. */
leat_error *leat__read_value_version(leat__declared_store *store);

#endif
