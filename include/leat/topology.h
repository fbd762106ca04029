/** Building a topology: where records come from, where they go, and the stores between.
 *
 *  The first mistake is kept in the topology. From then on each call does nothing and returns NULL,
 *  and NULL is a valid input, so there is one check: leat_topology_finish(), which leat_main(),
 *  leat_node_new() and leat_driver_open() make for you. The topology owns every stream and table.
 *  One thread builds it; once it is finished any number may use it.
 *
 *  Names are durable, since topics and folders are named after them. They have 1 to 100 letters,
 *  digits, '.', '_' and '-', and begin with a letter or digit. */
#ifndef LEAT_TOPOLOGY_H
#define LEAT_TOPOLOGY_H

#include <leat/error.h>
#include <leat/partitioner.h>
#include <leat/record.h>
#include <leat/serde.h>
#include <leat/settings.h>

LEAT_BEGIN

typedef struct leat_topology leat_topology;
typedef struct leat_stream leat_stream;
typedef struct leat_policy leat_policy;               /**< policy.h */
typedef struct leat_context leat_context;             /**< processor.h */
typedef struct leat_value_version leat_value_version; /**< upgrade.h */

/** `name` is the default `application.id`. NULL if memory ran out. */
LEAT_API leat_topology *leat_topology_new(const char *name);

/** Ends the building, and reports the first mistake. It may be called again.
 *  `settings` are for leat_build_later(). NULL: the defaults, or those that it was finished with.
 *  LEAT_ERR_SETTING if it was finished with other values for the keys that a builder reads. */
LEAT_API LEAT_NODISCARD leat_error *leat_topology_finish(leat_topology *topology,
                                                         const leat_settings *settings);

LEAT_API void leat_topology_free(leat_topology *topology);

/** For operators of your own: the topology of a stream; memory that lasts as long as that, for use
 *  while building; and a way to report a mistake, which takes `error`. */
LEAT_API leat_topology *leat_stream_topology(const leat_stream *stream);
LEAT_API leat_arena *leat_topology_arena(leat_topology *topology);
LEAT_API void leat_topology_fail(leat_topology *topology, leat_error *error);

/** Adds to a topology once the settings are known. It reports mistakes with leat_topology_fail().
 *  `settings` last as long as the topology, and always have an `application.id`. */
typedef void leat_builder(leat_topology *topology, const leat_settings *settings, void *user);

/** Has `build` called as the topology is finished, with the settings of the node, driver or command
 *  that finishes it. `keys` are the settings that it reads. A later node or driver with other
 *  values for them is refused. */
LEAT_API void leat_build_later(leat_topology *topology, const char *const *keys,
                               leat_builder *build, void *user);

/** Returns a record's time. It must be pure, may reject the record, and has no stores. */
typedef int64_t leat_timestamper(leat_context *context, const leat_record *record, void *user);

typedef struct leat_source_options {
    size_t struct_size;
    const char *const *more_topics; /**< Read with the first, merged in timestamp order. */
    const leat_serde *key;          /**< Records that fail a serde's check are bad records. */
    const leat_serde *value;
    /** Names the sub-topology, and so its tasks and changelog. NULL: the first of its input topics
     *  in byte order. Set it to that name before adding a topic that would come earlier. */
    const char *name;
    /** NULL: Kafka's timestamp. It runs before the serdes' checks. Sources that share a topic must
     *  share this too. */
    leat_timestamper *timestamp;
    void *user;
} leat_source_options;
#define LEAT_SOURCE(...) LEAT_OPTIONS(leat_source_options, __VA_ARGS__)

/** The records of `topic`, which must exist before the node starts work. */
LEAT_API leat_stream *leat_source(leat_topology *topology, const char *topic,
                                  const leat_source_options *options);

typedef struct leat_sink_options {
    size_t struct_size;
    const leat_partitioner *partitioner; /**< NULL: murmur2. Null keys are spread evenly. */
    /* Used only if the topic does not exist, in which case leat creates it. */
    int64_t partitions;              /**< 0: as many as the stream has. */
    const char *const *topic_config; /**< Such as `LEAT_LIST("cleanup.policy=compact")`. */
} leat_sink_options;
#define LEAT_SINK(...) LEAT_OPTIONS(leat_sink_options, __VA_ARGS__)

/** Writes every record to `topic`. One that is too large for it is a bad record. */
LEAT_API void leat_sink(leat_stream *stream, const char *topic, const leat_sink_options *options);

typedef struct leat_repartition_options {
    size_t struct_size;
    /* Where the records meet those of a source in one task, the defaults are that source's. */
    int64_t partitions;                  /**< 0: as many as the stream has. */
    const leat_partitioner *partitioner; /**< NULL: murmur2. */
} leat_repartition_options;
#define LEAT_REPARTITION(...) LEAT_OPTIONS(leat_repartition_options, __VA_ARGS__)

/** Sends each record to the task that owns its key, through a topic that leat looks after. */
LEAT_API leat_stream *leat_repartition(leat_stream *stream, const char *name,
                                       const leat_repartition_options *options);

/** Whether a step since the last source or repartition may have changed the keys. */
LEAT_API bool leat_stream_rekeyed(const leat_stream *stream);

/** The records of both streams. */
LEAT_API leat_stream *leat_merge(leat_stream *first, leat_stream *second);

/** What follows the user's key in a store's keys. Times are Java's longs. Serdes and partitioners
 *  see the key without them. */
typedef enum leat_store_kind {
    LEAT_STORE_PLAIN = 0,
    LEAT_STORE_WINDOWS = 1,  /**< The start, as leat_window_key_encode() writes it. */
    LEAT_STORE_SESSIONS = 2, /**< The end and the start, likewise. */
    /** When the version was replaced. Use only leat_store_put_version() and _get_version(). */
    LEAT_STORE_VERSIONS = 3
} leat_store_kind;

typedef struct leat_store_options {
    size_t struct_size;
    const leat_serde *key;   /**< NULL: strings. */
    const leat_serde *value; /**< NULL: bytes. */
    /** Where a key's entry lives, for queries. NULL: where the input puts that key, which is the
     *  setting `input.partitioner`, or a repartition's partitioner. */
    const leat_partitioner *partitioner;
    const leat_policy *policy; /**< NULL: entries stay until they are deleted. */
    int64_t kind;              /**< A leat_store_kind. */
    /** An entry is removed, in time order and not at once, after the first time in its key (in a
     *  plain store, its timestamp) is more than this behind the store's time. Entries written with
     *  no retention set stay. 0: none. It may be LEAT_ZERO_MS. */
    int64_t retention_ms;
    /** The steps whose least stream time is the store's. NULL: the first step that uses it. */
    const char *const *timed_by;
    /** Of the windows in a LEAT_STORE_WINDOWS, so that queries can show their ends. 0: they show
     *  none. It may be LEAT_ZERO_MS. */
    int64_t length_ms;
    const leat_value_version *value_version; /**< NULL: 0. */
} leat_store_options;
#define LEAT_STORE(...) LEAT_OPTIONS(leat_store_options, __VA_ARGS__)

/** Declares a store for processors to use. Those that share one run in the same task. */
LEAT_API void leat_declare_store(leat_topology *topology, const char *name,
                                 const leat_store_options *options);

LEAT_END
#endif
