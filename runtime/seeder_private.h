/** What the parts of the seeder share. */
#ifndef LEAT_RUNTIME_SEEDER_PRIVATE_H
#define LEAT_RUNTIME_SEEDER_PRIVATE_H

#include "runtime/node.h"
#include "runtime/read_through.h"
#include "runtime/seeder.h"
#include "state/changelog.h"

typedef struct leat__seeded_task {
    const leat__subtopology *subtopology;
    int32_t partition;
    bool is_kept;
    uint64_t sequence; /**< Of its last epoch. */
    uint64_t grant;
    int64_t read_to;     /**< The changelog is known up to here. */
    int64_t last_offset; /**< Of the record that was last sent. */
    leat__progress progress;
    leat_buf times;  /**< Of leat__step_time. */
    leat_buf checks; /**< Of leat__store_check, for the stores that have a misplaced key. */
} leat__seeded_task;

typedef struct leat__seed {
    const leat__store_layout *store;
    size_t task;
    size_t order;
    leat_bytes key;
    leat__value value;
} leat__seed;

struct leat__seeder {
    leat_node node; /**< It never runs, and has only what runtime/topics.h needs. */
    leat__seeded_task *tasks;
    int64_t **offsets; /**< By topic and partition. -1: none was given. */
    leat__seeding found;
    leat__read_through reading;
    leat__writer *writer;

    /* The next transaction. */
    leat_buf seeds; /**< Of leat__seed. */
    leat_arena bytes;
    leat__changelog_writer epoch;
};

/* seeder_epochs.c */

/** Fences any other seeder. */
leat_error *leat__seeder_connect(leat__seeder *seeder);

/** Commits the seeds that wait, and with `all` an epoch of every task. `places` make it the last.*/
leat_error *leat__seeder_commit(leat__seeder *seeder, bool all, const leat__place *places,
                                size_t place_count);

/* seeder_past.c */

/** Reads on in the changelogs, for each task's last epoch and for `found`. */
leat_error *leat__seeder_survey(leat__seeder *seeder);

/** Deletes every entry that the changelogs held when they were last surveyed. */
leat_error *leat__seeder_undo(leat__seeder *seeder);

#endif
