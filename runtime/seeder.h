/** Gives the tasks of a stopped application their first state, so that nodes start from it as if
 *  they had run. One thread uses it, and it holds a few megabytes however much it is given.
 *
 *      open    looks, and changes nothing: enough for a dry run
 *      begin   makes the topics, and takes back what an interrupted seeding wrote
 *      put, set_offset, set_time, in any order
 *      finish  commits every task's last epoch, and the offsets, in one transaction
 *
 *  From `begin` until `finish`, nodes refuse to start. After an error it can only be closed. */
#ifndef LEAT_RUNTIME_SEEDER_H
#define LEAT_RUNTIME_SEEDER_H

#include "runtime/platform.h"
#include "state/entry.h"

typedef struct leat__seeder leat__seeder;

/** What the changelogs hold. */
typedef enum leat__seeding {
    LEAT__SEEDING_NONE,
    LEAT__SEEDING_INTERRUPTED,
    LEAT__SEEDING_FINISHED /**< And no node has added to it. `begin` refuses. */
} leat__seeding;

/** Refuses while the group has members or a rescale is unfinished, and if a task has state that no
 *  seeder gave it. It finishes `topology`, which outlives it, as do `settings`. */
leat_error *leat__seeder_open(leat_topology *topology, const leat_settings *settings, leat__log log,
                              leat__seeder **out);

/** For a rescale: it neither reads nor writes the tasks of the sub-topologies that are `kept`. */
leat_error *leat__seeder_open_part(leat_topology *topology, const leat_settings *settings,
                                   leat__log log, const bool *kept, leat__seeder **out);

/** Resolved on the topics as they are. */
const leat__layout *leat__seeder_layout(const leat__seeder *seeder);
/** Its group is the application's. */
leat__platform *leat__seeder_platform(const leat__seeder *seeder);
leat__seeding leat__seeder_found(const leat__seeder *seeder);

leat_error *leat__seeder_begin(leat__seeder *seeder);

/** Copies an entry, as the store holds it; null bytes delete it, and a key's last put counts.
 *  `written_ms` may be LEAT__NOT_YET_MS. A store with a retention gets its agenda (NAME.expiry)
 *  from here, so do not put that. For a store that the topology lacks, pass a layout with only
 *  `name` and `subtopology`, which outlives the seeder. */
leat_error *leat__seeder_put(leat__seeder *seeder, const leat__store_layout *store,
                             int32_t partition, leat_bytes key, const leat__value *value);

/** Where the tasks that read this topic of the layout go on. By default, at the start of its log.
 */
void leat__seeder_set_offset(leat__seeder *seeder, int32_t topic, int32_t partition,
                             int64_t offset);

/** Raises the stream time of a step of `task`. With a NULL `step`, that of the task, which is also
 *  that of each step that is given none. */
leat_error *leat__seeder_set_time(leat__seeder *seeder, size_t task, const char *step,
                                  int64_t time_ms);

/** They outlive the seeder. */
void leat__seeder_set_watermarks(leat__seeder *seeder, size_t task,
                                 struct Leat__Stored__Watermarks *watermarks);

leat_error *leat__seeder_finish(leat__seeder *seeder);

void leat__seeder_close(leat__seeder *seeder);

/** An error, which says what to do, if the platform's group has members. */
leat_error *leat__check_stopped(leat__platform *platform, const char *group);

#endif
