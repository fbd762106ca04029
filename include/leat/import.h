/** Gives an application that has never run its first state: from the changelogs of a Kafka Streams
 *  application that is stopped and drained, with its offsets, or from any keyed topics.
 *  docs/migration.md has the whole move.
 *
 *  The library makes the structs that callbacks get, and they may gain fields. They are borrowed
 *  until the callback returns. Callbacks run on the calling thread, and an error ends the import.
 */
#ifndef LEAT_IMPORT_H
#define LEAT_IMPORT_H

#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

typedef enum leat_import_origin {
    LEAT_IMPORT_NOTHING = 0,   /**< The store starts empty. */
    LEAT_IMPORT_CHANGELOG = 1, /**< Of Kafka Streams, with as many partitions as the store. */
    /** Entries go where the store's partitioner says. The key of a window or a session is as
     *  leat_window_key_encode() writes it. */
    LEAT_IMPORT_TOPIC = 2
} leat_import_origin;

typedef struct leat_import_store {
    const char *name;
    const char *topic; /**< NULL with LEAT_IMPORT_NOTHING. */
    int64_t origin;    /**< A leat_import_origin. */
    int64_t records;   /**< Read so far. Each update of a key counts. */
    int64_t deletions; /**< Of those. */
    int64_t dropped;   /**< Of those: the ones with no key, and those that a converter drops. */
    int64_t misplaced; /**< Of those: the ones that the store's partitioner would put elsewhere. */
} leat_import_store;

typedef struct leat_import_input {
    const char *topic;
    int64_t adopted; /**< Partitions that go on from an offset. Others follow `start.from`. */
    int64_t partitions;
    int64_t unread; /**< Offsets that the nodes have yet to read. */
} leat_import_input;

typedef struct leat_import_entry {
    const leat_import_store *store;
    leat_bytes key;   /**< Without the times of its window. Set it to null to drop the record. */
    leat_bytes value; /**< Null deletes the key. */
    int64_t timestamp_ms;
} leat_import_entry;

/** May change the key, the value and the timestamp, to bytes in `scratch`. It sees each record
 *  twice, deletions too, and must do the same both times. */
typedef leat_error *leat_import_converter(leat_import_entry *entry, leat_arena *scratch,
                                          void *user);

typedef struct leat_import_report {
    int64_t done_before; /**< 1: an import had ended already, so this one did nothing. */
} leat_import_report;

typedef enum leat_import_flag {
    LEAT_IMPORT_APPLY = 1 /**< Without it, all is read and checked, and nothing written. */
} leat_import_flag;

/** Lists end with NULL, and may be NULL. */
typedef struct leat_import_options {
    size_t struct_size;
    /** The `application.id` of Kafka Streams, which may be this application's. Each store takes the
     *  changelog of its own name. NULL: only `topics` are read, and the offsets stay. */
    const char *from;
    const char *const *renamed; /**< "STORE=NAME": Kafka Streams calls this store NAME. */
    const char *const *topics;  /**< "STORE=TOPIC": this store is read from a keyed topic. */
    /** Stores that start empty, and stores and repartitions of `from` that are left behind. */
    const char *const *skipped;
    const char *const *new_inputs; /**< Inputs that take no offsets, and follow `start.from`. */
    uint64_t flags;                /**< Any of leat_import_flag. */
    /* Any may be NULL. */
    leat_import_converter *convert;
    /** Called once the store is checked. */
    leat_error *(*visit_store)(const leat_import_store *store, void *user);
    leat_error *(*visit_input)(const leat_import_input *input, void *user);
    void (*report)(const leat_import_report *report, void *user); /**< Once, on success. */
    void *user;
} leat_import_options;
#define LEAT_IMPORT(...) LEAT_OPTIONS(leat_import_options, __VA_ARGS__)

/** Nodes refuse to start from an import that was interrupted, and a repeat completes it. The repeat
 *  of one that had ended does nothing.
 *  Errors: LEAT_ERR_TOPOLOGY if the application has state, or its stores do not match the source's;
 *  LEAT_ERR_KAFKA if either is running, or the source is not drained; those of the converter, and
 * of a store's serde of values. */
LEAT_API LEAT_NODISCARD leat_error *leat_import(leat_topology *topology,
                                                const leat_settings *settings,
                                                const leat_import_options *options);

LEAT_END
#endif
