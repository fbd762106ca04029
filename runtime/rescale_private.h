/** What the parts of a rescale share. rescale.c has the design. */
#ifndef LEAT_RUNTIME_RESCALE_PRIVATE_H
#define LEAT_RUNTIME_RESCALE_PRIVATE_H

#include "runtime/rescale.pb-c.h"
#include "runtime/seeder.h"
#include "runtime/stopped.h"
#include <leat/rescale.h>

/** The topics of the outbox. */
enum {
    LEAT__TO_PLAN,
    LEAT__TO_STAGING
};

typedef struct leat__rescaling {
    leat_rescale_options options;
    bool applies;
    leat__log log;
    leat_topology *topology;
    leat__stopped old;
    leat__layout *wanted; /**< Resolved. Its topics and stores are in the order of the old one's. */
    Leat__Rescale record;
    const char *topics[2];
    leat__outbox outbox;
} leat__rescaling;

static inline bool leat__is_topic_id(ProtobufCBinaryData bytes, leat__topic_id id)
{
    return leat_bytes_equal((leat_bytes){bytes.data, bytes.len}, (leat_bytes){&id, sizeof id});
}

static inline ProtobufCBinaryData leat__keep_topic_id(leat_arena *arena, leat__topic_id id)
{
    leat_bytes copy = leat_arena_copy(arena, (leat_bytes){&id, sizeof id});
    return (ProtobufCBinaryData){copy.size, (uint8_t *)copy.data};
}

/* rescale_moves.c */

/** Fills in `wanted`. */
leat_error *leat__rescale_want(leat__rescaling *self);

/** Lists the record's moves afresh, and refuses those that the topology rules out. */
leat_error *leat__rescale_list_moves(leat__rescaling *self);

/** Refuses unless the record's moves lead to `wanted`. */
leat_error *leat__rescale_check_moves(const leat__rescaling *self);

/** Refuses if the old tasks' inputs have records that the new tasks must not read. */
leat_error *leat__rescale_check_read(leat__rescaling *self, const Leat__RescaleInput *input,
                                     size_t partition);

bool leat__rescale_drops(const leat__rescaling *self, const char *store);

/** The index of the move's sub-topology; the number of sub-topologies if there is none. */
size_t leat__rescale_subtopology(const leat__layout *layout, const Leat__RescaleMove *move);

/* rescale_progress.c */

/** Adds a loaded task's offsets and times to its move. Refuses unless it is drained. */
leat_error *leat__rescale_note_progress(leat__rescaling *self, Leat__RescaleMove *move,
                                        const leat__stopped_task *task);
leat_error *leat__rescale_seed_progress(leat__rescaling *self, const Leat__RescaleMove *move,
                                        leat__seeder *seeder);

/* rescale_stage.c */

/** Reads the old tasks, and completes the moves. If it applies, it fills the staging topic. */
leat_error *leat__rescale_stage(leat__rescaling *self);

/* rescale_pour.c */

/** Replaces the old tasks' topics. `*shapes` are those of the application afterwards. */
leat_error *leat__rescale_pour(leat__rescaling *self, Leat__Shape ***shapes);

/** Deletes the old changelogs' snapshots and cold files. */
leat_error *leat__rescale_clear_archive(leat__rescaling *self);

/* rescale_delete.c */

/** Deletes the topic if it has that id, and no other rescale has taken over. */
leat_error *leat__rescale_delete(leat__rescaling *self, const char *topic, leat__topic_id id);

/** Once a plan has fenced the earlier rescales: waits for any deletion that one has begun. */
leat_error *leat__rescale_await_deletions(leat__rescaling *self);

/* rescale_plan.c */

/** Takes the record from the plan. */
leat_error *leat__rescale_recall(leat__rescaling *self);

/** Commits a plan with the record, and awaits the deletions of other rescales. */
leat_error *leat__rescale_hold(leat__rescaling *self, Leat__Rescale__Phase phase);

/** Commits one without. Unless `shapes` is NULL, the moves' sub-topologies get theirs from it. */
leat_error *leat__rescale_release(leat__rescaling *self, Leat__Shape *const *shapes);

#endif
