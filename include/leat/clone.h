/** Gives an application that has never run a copy of the state of one that is stopped and drained,
 *  which may be on another Kafka cluster. docs/rescaling.md has the steps. */
#ifndef LEAT_CLONE_H
#define LEAT_CLONE_H

#include <leat/log.h>
#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

/** Where the clone goes on in its inputs. */
typedef enum leat_clone_offsets {
    LEAT_CLONE_SAME_TOPICS = 0,  /**< Where the original stopped. Other topics are refused. */
    LEAT_CLONE_SAME_OFFSETS = 1, /**< Likewise, in mirrors that keep offsets. */
    LEAT_CLONE_FROM_START = 2,   /**< They hold nothing that the original has read. */
    LEAT_CLONE_FROM_END = 3,     /**< They hold nothing else. */
    LEAT_CLONE_FROM_GROUP = 4    /**< The clone's group has been given offsets. */
} leat_clone_offsets;

/** What becomes of two-phase sinks, such as the lake's. */
typedef enum leat_clone_sinks {
    LEAT_CLONE_NO_SINKS = 0,    /**< A topology that has any is refused. */
    LEAT_CLONE_FRESH_SINKS = 1, /**< They begin anew, and need a place of their own. */
    /** They go on with the same tables. The clone has the original's id, and that never runs again.
     */
    LEAT_CLONE_KEEP_SINKS = 2
} leat_clone_sinks;

typedef enum leat_clone_flag {
    LEAT_CLONE_APPLY = 1,          /**< Without it, all is read and checked, and nothing written. */
    LEAT_CLONE_SNAPSHOTS_ONLY = 2, /**< The original's Kafka is not asked. */
    /** For snapshots alone, of a topology with repartitions: nothing was on its way through one. */
    LEAT_CLONE_ASSUME_DRAINED = 4
} leat_clone_flag;

typedef struct leat_clone_options {
    size_t struct_size;
    const char *from; /**< The original's id. NULL: that which `from_settings` give. */
    /** Say where the original's Kafka and archive are. NULL: where the clone's are. */
    const leat_settings *from_settings;
    int64_t offsets;  /**< A leat_clone_offsets. */
    int64_t sinks;    /**< A leat_clone_sinks. */
    uint64_t flags;   /**< Any of leat_clone_flag. */
    leat_logger *log; /**< Told what is done, or would be. May be NULL. */
    void *log_user;
} leat_clone_options;
#define LEAT_CLONE(...) LEAT_OPTIONS(leat_clone_options, __VA_ARGS__)

/** `settings` are the clone's. The original is only read. Nodes refuse to start from a clone that
 *  was interrupted, and a repeat completes it. The repeat of one that had ended does nothing.
 *  Errors: LEAT_ERR_TOPOLOGY if the clone has state or other partitions, or the original is not
 *  drained; LEAT_ERR_KAFKA if either runs; LEAT_ERR_DATA_LOSS; those of Kafka, the disk and
 *  <leat/objects.h>. */
LEAT_API LEAT_NODISCARD leat_error *leat_clone(leat_topology *topology,
                                               const leat_settings *settings,
                                               const leat_clone_options *options);

LEAT_END
#endif
