/** What the steps of a pass share.
 *
 *  Readers list folders, and take any file that is older than the timeline as committed. So no file
 *  may enter the copy's data folders unless its commit is sure to follow, whatever becomes of the
 *  source. Files are therefore checked and staged in LEAT__REPLICA_FOLDER, and a commit is decided
 *  by taking a turn, which lists its copies and which the next pass finishes.
 *
 *  A staged object's name begins with its commit's instant, and it is spent once the copy has that
 *  commit. The rest of the name follows from its content, so a second process stages the same. */
#ifndef LEAT_LAKE_REPLICA_PASS_H
#define LEAT_LAKE_REPLICA_PASS_H

#include "lake/listing.h"
#include "lake/mirror/mirror.h"
#include "lake/replica/marker.h"
#include "lake/replica/replica.h"

struct leat__replica {
    leat__replica_options options;
    leat__inventory theirs, ours; /**< The source's, from its earliest commit on; and the copy's. */
    leat__mirrors mirrors;
    leat__replica_progress *progress;
    bool hurries; /**< The source's cleaner has been too quick, so history is left out. */

    /* Of one attempt. */
    leat_arena arena;
    leat_bytes owner, properties; /**< The source's files. */
    const char *application, *table;
    leat__listing staged;
    const char *unread; /**< Commits before it are past their grace. NULL: all are. */
};

/** Some of an inventory's files. */
typedef struct leat__files {
    const leat__stock **items;
    size_t count;
} leat__files;

static inline const char *leat__replica_latest(const leat__replica *self)
{
    return leat__inventory_latest(&self->ours)->time;
}

/* replica.c */

/** Asks for another attempt, since another process has changed the copy. */
leat_error *leat__replica_overtaken(void);
leat_error *leat__replica_diverged(const leat__replica *self, const char *what);

/** Room for all of an inventory's files. `items` is NULL if memory ran out. */
leat__files leat__files_room(leat__replica *self, const leat__inventory *inventory);

/** Whether some file's path begins with `prefix`. Unless `time` is NULL it must live then. */
bool leat__has_below(const leat__inventory *inventory, leat_bytes prefix, const char *time);

/** Whether it is one that the copy should have as of the commit at `time`. */
bool leat__replica_wants(const leat__replica *self, const leat__stock *file, const char *time);

/** Brings Iceberg and Delta up to date, cleans, and removes what is spent. */
leat_error *leat__replica_tidy(leat__replica *self);

/* transfer.c */

typedef leat_error *leat__replica_job(const leat__replica *self, size_t index, void *user);

/** Runs the jobs in order, several at once, until one fails. `*done` of them, from the first, have
 *  succeeded. It may be NULL. */
leat_error *leat__replica_each(const leat__replica *self, size_t count, leat__replica_job *job,
                               void *user, size_t *done);

#define LEAT__STAGED_BYTES (sizeof LEAT__REPLICA_FOLDER + LEAT__INSTANT_BYTES + 34)

void leat__replica_staged_name(const leat__stock *file, char out[LEAT__STAGED_BYTES]);

/** Stages those that are not staged yet. `done` is as above. */
leat_error *leat__replica_fetch(leat__replica *self, leat__files files, size_t *done);

/** Copies, under the same names, what the source's writers have staged for rounds that the copy
 *  lacks. Kafka may have committed them, and a sink that takes the copy over then needs them. */
leat_error *leat__replica_fetch_unpublished(leat__replica *self);

/* landing.c */

/** Gives the partitions of these files, which are in order of path, their marker files. */
leat_error *leat__replica_mark_partitions(leat__replica *self, leat__files files, const char *time);

/** A commit for the copy. */
typedef struct leat__landing {
    const char *time;
    leat__instant_action action;
    leat_bytes body;
    leat__files files; /**< They are staged. */
    leat__files masks; /**< These all hold `mask`. */
    leat_bytes mask;
} leat__landing;

/** Makes it the copy's next commit, and updates the inventory. */
leat_error *leat__replica_land(leat__replica *self, const leat__landing *landing,
                               leat_arena *arena);

/* rewrite.c */

/** The source's commit, with only the filter's partitions, and with these two notes. */
leat_error *leat__replica_rewrite(const leat__replica *self, const leat__kept_commit *commit,
                                  const char *previous, const char *earliest, leat_arena *arena,
                                  leat_bytes *out);

/* grace.c */

/** Sets `unread`, from `staged`. */
leat_error *leat__grace_read(leat__replica *self);

/** Notes that the copy shows its latest commit by now. */
leat_error *leat__grace_note(leat__replica *self);

/* seed.c: the first copy. */

leat_error *leat__replica_seed(leat__replica *self);

/* replay.c: the commits from `next` on, one by one. */

leat_error *leat__replica_replay(leat__replica *self, const leat__kept_commit *next);

/* bridge.c: getting past commits that the source no longer has. */

/** Whether it is one of the commits that bridge a gap, and so none of a sink's. */
bool leat__is_bridge(const leat__kept_commit *commit);

/** Brings the copy to just before one of the source's commits, which it gives. */
leat_error *leat__bridge_build(leat__replica *self, const leat__kept_commit **next);

/** Does what is left, if the copy's latest commit is a bridge. */
leat_error *leat__bridge_finish(leat__replica *self);

#endif
