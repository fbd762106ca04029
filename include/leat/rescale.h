/** Splitting or merging a stopped application's state, to match another number of partitions.
 *  docs/rescaling.md has the steps. */
#ifndef LEAT_RESCALE_H
#define LEAT_RESCALE_H

#include <leat/log.h>
#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

typedef enum leat_rescale_flag {
    LEAT_RESCALE_APPLY = 1, /**< Without it, all is read and checked, and nothing changes. */
    LEAT_RESCALE_CANCEL = 2 /**< Give up one that has not begun to replace the old state. */
} leat_rescale_flag;

/** The library makes it, and it may gain fields. */
typedef struct leat_rescale_report {
    int64_t awaits_inputs; /**< 1: an input has yet to get its new partitions. */
} leat_rescale_report;

typedef struct leat_rescale_options {
    size_t struct_size;
    int64_t partitions;                /**< That the inputs are to have. 0: what each has now. */
    const char *const *inputs;         /**< The topics that this is about. NULL: every source. */
    const char *const *dropped_stores; /**< These start empty. */
    uint64_t flags;                    /**< Any of leat_rescale_flag. */
    leat_logger *log;                  /**< Told what is done, or would be. May be NULL. */
    void *log_user;
    /** May be NULL. Called once, on success. The report is borrowed until it returns. */
    void (*report)(const leat_rescale_report *report, void *user);
    void *user;
} leat_rescale_options;
#define LEAT_RESCALE(...) LEAT_OPTIONS(leat_rescale_options, __VA_ARGS__)

/** It never changes an input. If one has yet to get its new partitions, the state is made ready,
 *  and the report says so: change the topic, and call again. Call again after an error
 *  or a crash too. From the first change until the last, nodes refuse to start.
 *  Errors: LEAT_ERR_TOPOLOGY if the application is not drained, or has state that cannot be moved;
 *  LEAT_ERR_KAFKA if it runs; LEAT_ERR_DATA_LOSS; those of Kafka, the disk and <leat/objects.h>. */
LEAT_API LEAT_NODISCARD leat_error *leat_rescale(leat_topology *topology,
                                                 const leat_settings *settings,
                                                 const leat_rescale_options *options);

LEAT_END
#endif
