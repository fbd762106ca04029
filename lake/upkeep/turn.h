/** Taking turns on a timeline, so that clustering can commit beside the publisher with no lock.
 *
 *  Whoever creates the object named after the latest commit, and then sees that it is still the
 *  latest, makes the next. A clustering's object lists the copies that make its commit, so nobody
 *  waits for it: whoever finds it carries them out. A round's lists none, since its publisher's
 *  successor finishes it. Both copy only from staged files, which go once the commit is there. */
#ifndef LEAT_LAKE_UPKEEP_TURN_H
#define LEAT_LAKE_UPKEEP_TURN_H

#include "lake/upkeep/inventory.h"

#define LEAT__TURNS_FOLDER ".hoodie/.temp/leat-turns/"

typedef struct leat__copying {
    const char *from, *to;
} leat__copying;

/** Appends to a list of them. A name that is NULL, for want of memory, fails the list. */
static inline void leat__copying_add(leat_buf *copies, const char *from, const char *to)
{
    leat_buf_append(copies, (leat_bytes){&(leat__copying){from, to}, sizeof(leat__copying)});
    copies->failed |= !from || !to;
}

typedef enum leat__turn_result {
    LEAT__TURN_TAKEN,  /**< With copies, they have been made. */
    LEAT__TURN_PASSED, /**< There is a later commit now, which may even be this one. */
    LEAT__TURN_HELD    /**< By a round that is being published. */
} leat__turn_result;

/** Whether it is of a kind that stays within the second of the commit before it: a replacecommit,
 *  or an import's commit. */
static inline bool leat__follows_round(const leat__instant *instant)
{
    return instant->action == LEAT__ACTION_REPLACECOMMIT ||
           (instant->action == LEAT__ACTION_COMMIT && strlen(instant->time) > LEAT__SECOND_DIGITS);
}

/** Asks for the turn after the inventory's latest commit, and updates the inventory. After an error
 *  the turn may have been taken. */
leat_error *leat__turn_take(leat_objects *table, leat__inventory *inventory, const char *instant,
                            const leat__copying *copies, size_t count, leat__turn_result *result);

/** For a command that finds the turn held: pauses before its next try, and takes that off
 *  `*left_ms`. With no time left it removes `workshop`, and gives LEAT_ERR_UNAVAILABLE. */
leat_error *leat__turn_wait(leat_objects *table, const char *workshop, int64_t *left_ms);

/** Finishes a clustering that has its turn, if there is one, and updates the inventory. */
leat_error *leat__turn_finish(leat_objects *table, leat__inventory *inventory);

/** Whether the object `name`, in the folder of turns, is of one that has passed. */
bool leat__turn_is_over(const leat__inventory *inventory, const char *name);

#endif
