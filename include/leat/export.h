/** Writes the stores of a stopped application to compacted topics: one of your choice, or the
 *  changelogs of a Kafka Streams application. docs/rescaling.md has the formats. */
#ifndef LEAT_EXPORT_H
#define LEAT_EXPORT_H

#include <leat/log.h>
#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

/** On each record. Its value is "APPLICATION/STORE". */
#define LEAT_HEADER_EXPORT "leat.export"

/** The library makes it, and it may gain fields. */
typedef struct leat_export_entry {
    const char *store;
    leat_bytes key; /**< Without the times of its window. Set it to null to leave the entry out. */
    leat_bytes value; /**< Null only for a version that is a deletion. */
    int64_t timestamp_ms;
} leat_export_entry;

/** May change the key, the value and the timestamp, to bytes in `scratch`. The record stays in the
 *  partition of its task. It runs on the calling thread, and an error ends the export. */
typedef leat_error *leat_export_converter(leat_export_entry *entry, leat_arena *scratch,
                                          void *user);

typedef enum leat_export_flag {
    LEAT_EXPORT_APPLY = 1,   /**< Without it, all is read and checked, and nothing written. */
    LEAT_EXPORT_REPLACE = 2, /**< A topic may hold records that no export of its store wrote. */
    LEAT_EXPORT_JSON = 4     /**< Values as the store's serde shows them, in place of `convert`. */
} leat_export_flag;

typedef struct leat_export_options {
    size_t struct_size;
    /** Required, and ends with NULL. With `to`, "STORE=NAME" says what Kafka Streams calls one. */
    const char *const *stores;
    const char *topic; /**< For one store. Give this or `to`. */
    /** The `application.id` of Kafka Streams, which is stopped. It gets the stores as changelogs,
     *  and then its group gets the offsets of the inputs. */
    const char *to;
    uint64_t flags;                 /**< Any of leat_export_flag. */
    leat_export_converter *convert; /**< May be NULL. */
    void *convert_user;
    leat_logger *log; /**< Told what is done, or would be. May be NULL. */
    void *log_user;
} leat_export_options;
#define LEAT_EXPORT(...) LEAT_OPTIONS(leat_export_options, __VA_ARGS__)

/** Afterwards each topic's latest records are just the store's entries: other keys get tombstones.
 *  That holds after a repeat too, which completes an export that was interrupted.
 *  Errors: LEAT_ERR_NOT_FOUND; LEAT_ERR_TOPOLOGY if a topic does not suit, or the application is
 * not drained; LEAT_ERR_KAFKA if it runs; those of the converter, Kafka, the disk and the archive.
 */
LEAT_API LEAT_NODISCARD leat_error *leat_export(leat_topology *topology,
                                                const leat_settings *settings,
                                                const leat_export_options *options);

LEAT_END
#endif
