/** Sends a stream into an Apache Hudi table, exactly once. docs/lake.md is the manual, and
 *  lake_reader.h reads the table back.
 *
 *      leat_lake_sink(orders, "orders", LEAT_LAKE(.schema = text, .key = LEAT_LIST("id")));
 */
#ifndef LEAT_LAKE_H
#define LEAT_LAKE_H

#include <leat/objects.h>
#include <leat/processor.h>
#include <leat/registry.h>

LEAT_BEGIN

/** Of the records' values. */
typedef enum leat_lake_format {
    LEAT_LAKE_JSON = 0,
    LEAT_LAKE_AVRO = 1,    /**< Of `schema`; with a `registry`, in its wire format. */
    LEAT_LAKE_PROTOBUF = 2 /**< Of `message`; likewise. */
} leat_lake_format;

typedef enum leat_lake_type {
    LEAT_LAKE_USUAL_TYPE = 0, /**< Merge-on-read with a key, and otherwise copy-on-write. */
    LEAT_LAKE_COPY_ON_WRITE = 1,
    LEAT_LAKE_MERGE_ON_READ = 2
} leat_lake_type;

/** What a row does to the one that has its key. */
typedef enum leat_lake_operation {
    LEAT_LAKE_UPSERT = 0, /**< Replaces it, unless its own ordering value is lower. */
    LEAT_LAKE_INSERT = 1, /**< Nothing: it is dropped as a duplicate. */
    /** The one with the greater ordering value wins, and has its nulls filled from the other. */
    LEAT_LAKE_PARTIAL = 2
} leat_lake_operation;

typedef enum leat_lake_action {
    LEAT_LAKE_PUT = 0,
    LEAT_LAKE_DELETE = 1,      /**< Only the key, ordering and partition fields are needed. */
    LEAT_LAKE_SOFT_DELETE = 2, /**< The row stays, with every other nullable field null. */
    LEAT_LAKE_SKIP = 3
} leat_lake_action;

typedef leat_lake_action leat_lake_classifier(leat_context *context, const leat_record *record,
                                              void *user);

typedef enum leat_lake_flag {
    /** Values are Debezium's change events, whose `after` or `before` is the row. */
    LEAT_LAKE_DEBEZIUM = 1,
    /** A top-level JSON field that the schema lacks becomes a nullable column. */
    LEAT_LAKE_ADOPT_FIELDS = 2
} leat_lake_flag;

typedef enum leat_lake_compression {
    LEAT_LAKE_ZSTD = 0,
    LEAT_LAKE_SNAPPY = 1
} leat_lake_compression;

/** How clustering orders rows by several columns. */
typedef enum leat_lake_curve {
    LEAT_LAKE_LINEAR = 0, /**< By the first, then the second: best for filters on the first. */
    LEAT_LAKE_Z_ORDER = 1,
    LEAT_LAKE_HILBERT = 2 /**< These two serve filters on any of them. */
} leat_lake_curve;

/** Gives a new handle on the table's folder. Any thread may call it. */
typedef leat_error *leat_lake_storage(const char *table, leat_objects **out, void *user);

typedef struct leat_lake_options {
    size_t struct_size;
    /* The columns come from the first of these three that is set. */
    const char *schema; /**< Avro's JSON for a record. */
    const struct ProtobufCMessageDescriptor *message;
    /** It must outlive the topology. The columns then follow the schemas of the records. */
    leat_registry *registry;
    const char *subject; /**< For JSON with a registry: its latest schema gives the columns. */
    int64_t format;      /**< A leat_lake_format. */

    const char *const *key; /**< Fields. NULL: the table is append-only. */
    /** A field: an int, long or timestamp. NULL: of two rows with one key, the later wins. */
    const char *ordering;
    /** Fields, or columns to add: "month(time)", or with a name "sold_on=day(time)". The functions
     *  are year, month, day and hour, in UTC. */
    const char *const *partition_by;
    int64_t type;      /**< A leat_lake_type. */
    int64_t operation; /**< A leat_lake_operation. */
    /** NULL: a null value deletes the row of the record's key, and any other is put. */
    leat_lake_classifier *classify;
    uint64_t flags; /**< Any of leat_lake_flag. */

    /** File groups in each partition. 0: with a key 8, or 2 if partitioned; without, 1. */
    int64_t buckets;
    int64_t writers;     /**< Tasks that write files. 0: 4. */
    int64_t compression; /**< A leat_lake_compression. */

    /** With no key: up to 8 top-level columns by which files are sorted as they are merged. */
    const char *const *cluster_by;
    int64_t curve; /**< A leat_lake_curve. */

    const char *url;            /**< The table's folder. NULL: its name, below `lake.url`. */
    leat_lake_storage *storage; /**< In place of a URL. */
    void *user;                 /**< For `classify` and `storage`. */
} leat_lake_options;
#define LEAT_LAKE(...) LEAT_OPTIONS(leat_lake_options, __VA_ARGS__)

/** Writes a row for each record to the table `name`: letters, digits and '_'. A record that does
 *  not fit the schema is a bad one. With no `url`, `storage` or `lake.url` it adds nothing. For a
 *  table, pass its leat_changes(). */
LEAT_API void leat_lake_sink(leat_stream *stream, const char *name,
                             const leat_lake_options *options);

LEAT_END
#endif
