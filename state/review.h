/** Carrying out a store's policy: the active task walks the store now and then, and removes,
 *  rewrites or archives what it finds. All that it decides goes into the open epoch. */
#ifndef LEAT_STATE_REVIEW_H
#define LEAT_STATE_REVIEW_H

#include "state/state.h"
#include "state/upkeep.h"

typedef struct leat__review leat__review;

typedef struct leat__review_options {
    leat_store *store;
    uint64_t grant;
    leat__pace pace;
    leat__launcher launcher;
    /** For a store that `reports`: erases the entry in a unit of work that reports it; or sets
     *  `*later`, and has it offered again. */
    leat_error *(*report)(void *user, const leat_entry *entry, bool *later);
    /** For one that `compacts`. `*content` lasts until the next call. */
    leat_error *(*compact)(void *user, const leat_entry *entry, leat_bytes *content);
    /** Set if the store may hold values of earlier versions, and called once a whole walk has
     *  rewritten all that are not archived. */
    void (*upgraded)(void *user);
    void *user;
} leat__review_options;

/** `*out` stays NULL if the store has nothing to be looked after. */
leat_error *leat__review_open(const leat__review_options *options, leat__review **out);
void leat__review_close(leat__review *review);

/** An error is the task's. Trouble with the archive is none: that work is left for another walk. */
leat_error *leat__review_step(leat__review *review, leat__turn *turn);

/** Makes a walk due at once. */
void leat__review_hurry(leat__review *review);

/** Why the last walk could not archive all that it should have; or NULL. */
const leat_error *leat__review_trouble(const leat__review *review);

#endif
