/** The inside of a review. The walk takes one cold file's range of keys at a time:
 *
 *      GATHER ─► LOAD ─► RECONSIDER ─► WRITE ─► SWAP ─► SHED ─► GATHER ...
 *
 *  It gathers old entries and masks into a batch. If that is worth it, it loads the file, applies
 *  the policy to the file's entries, has the two merged into new files, and swaps those into the
 *  catalogue. Only once that is committed does it shed the entries of the batch that are still as
 *  they were. So at every epoch each key is in memory, on the disk or in the catalogue. */
#ifndef LEAT_STATE_REVIEW_PRIVATE_H
#define LEAT_STATE_REVIEW_PRIVATE_H

#include "state/cold_move.h"
#include "state/review.h"
#include "state/walk.h"

typedef enum leat__review_phase {
    LEAT__REVIEW_RESTS,
    LEAT__REVIEW_GATHERS,
    LEAT__REVIEW_QUEUES, /**< For one of the node's turns at moving. */
    LEAT__REVIEW_LOADS,
    LEAT__REVIEW_RECONSIDERS,
    LEAT__REVIEW_WRITES,
    LEAT__REVIEW_SWAPS,
    LEAT__REVIEW_SHEDS
} leat__review_phase;

struct leat__review {
    leat__review_options options;
    leat_store *store;
    leat__review_phase phase;
    leat__turn *turn; /**< During a step. */
    int64_t due_ms;   /**< INT64_MAX before the first step. */
    uint64_t awaited_sequence;

    leat_buf next;       /**< The key at which gathering goes on. */
    bool has_ended;      /**< There is none. */
    bool is_noted;       /**< The ledger has one. */
    bool is_whole;       /**< This walk began at the first key. */
    leat_arena upgraded; /**< Holds the value at hand, in the build's version. */
    uint64_t walked_bytes;
    uint64_t logged_before; /**< The copy's `logged_bytes` when the walk began. */

    leat__move *move;
    leat__unpacker pairs; /**< The old file's, then the batch's. */
    leat_buf shed_next;
    bool archive_is_down; /**< For the rest of this walk. */
    bool was_troubled;    /**< In this walk. */
    leat_error *trouble;
    bool wants_purge;
    bool purges; /**< This walk is a whole one, and began after that was asked. */
};

/* review.c */

/** Expires, compacts or upgrades an entry that is no mask. `*kept` if it stays as it is. */
leat_error *leat__review_apply(leat__review *review, leat_bytes key, const leat__value *value,
                               bool *kept, bool *later);

/* review_moves.c */

/** Adds an entry to the batch, if it belongs there. Sets `walk->pause` if it must wait. */
leat_error *leat__review_gather(leat__review *review, leat__walk *walk, const leat__walked *entry);

/** For a purge: has the archive drop a key that is also here. Sets `walk->pause` likewise. */
leat_error *leat__review_supersede(leat__review *review, leat__walk *walk, leat_bytes key);

/** The batch is complete. Begins a move if that is worth it. `file` may be NULL. */
leat_error *leat__review_decide(leat__review *review, leat__cold_file *file);

/** The phases from QUEUES on. `*bytes` is how much it walked. */
leat_error *leat__review_move(leat__review *review, bool may_walk, size_t *bytes);

void leat__review_end_move(leat__review *review);

#endif
