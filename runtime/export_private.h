/** What the parts of an export share. */
#ifndef LEAT_RUNTIME_EXPORT_PRIVATE_H
#define LEAT_RUNTIME_EXPORT_PRIVATE_H

#include "runtime/stopped.h"
#include <leat/export.h>

/** One store, and its topic. */
typedef struct leat__export_job {
    const leat__store_layout *store;
    const char *topic;
    int32_t partitions;
    leat_header header;
    leat__place *ends; /**< Before this export. NULL if the topic was not there. */
    uint64_t records, tombstones;
} leat__export_job;

typedef struct leat__exporting {
    leat_export_options options;
    bool applies;
    leat__log log;
    leat__stopped stopped;
    leat__export_job *jobs; /**< In the order of the outbox's topics. */
    size_t job_count;
    leat__outbox outbox;
} leat__exporting;

/* export_topic.c */

/** Refuses a topic that does not suit. Fills in `ends`. */
leat_error *leat__export_check_topic(leat__exporting *self, leat__export_job *job);

leat_error *leat__export_make_topic(leat__exporting *self, const leat__export_job *job);

/** Makes the task's partition of the topic hold what its store does. */
leat_error *leat__export_task(leat__exporting *self, leat__export_job *job,
                              const leat__stopped_task *task);

#endif
