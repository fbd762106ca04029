/** Keeping a copy of a table that leat wrote, such that readers of the copy see only whole commits.
 *  The copy's own timeline is the cursor, so a pass may be cut short anywhere, and several
 * processes may make passes at once. */
#ifndef LEAT_LAKE_REPLICA_REPLICA_H
#define LEAT_LAKE_REPLICA_REPLICA_H

#include "lake/hudi/timeline.h"
#include "lake/replica/filter.h"

#define LEAT__MOST_REPLICA_JOBS 64

/** All that it points to must outlive the replica. */
typedef struct leat__replica_options {
    leat_objects *source, *target;
    leat__partition_filter filter;
    size_t jobs;      /**< Files that are copied at once. */
    int64_t grace_ms; /**< A commit stays readable for so long after the copy last showed it. */
    bool may_be_last; /**< A sink may take the copy over after any pass. */
} leat__replica_options;

/** What a pass has done, also if it then failed. */
typedef struct leat__replica_progress {
    uint64_t commits, files, bytes;
    bool skipped;                     /**< Some commits were cleaned before they could be copied. */
    char latest[LEAT__INSTANT_BYTES]; /**< Empty after an error. */
} leat__replica_progress;

typedef struct leat__replica leat__replica;

leat_error *leat__replica_new(const leat__replica_options *options, leat__replica **out);
void leat__replica_free(leat__replica *replica);

/** Brings the copy up to the source's latest commit. Beside the storages' errors:
 *  LEAT_ERR_NOT_FOUND if the source has no table yet; LEAT_ERR_ARGUMENT if the two do not belong
 *  together; LEAT_ERR_CORRUPT and LEAT_ERR_DATA_LOSS if either is damaged. */
leat_error *leat__replica_pass(leat__replica *replica, leat__replica_progress *progress);

/** The source's, until the next pass. False while no pass has read them. */
bool leat__replica_names(const leat__replica *replica, const char **application,
                         const char **table);

#endif
