/** A walk that leaves no mask on the disk, and no entry in a cold file that a later write hides. */
#ifndef LEAT_STATE_REVIEW_PURGE_H
#define LEAT_STATE_REVIEW_PURGE_H

#include "state/review.h"

/** Asks for one, which covers what has been committed so far. */
void leat__review_purge(leat__review *review);

/** Whether it has ended. Its last writes may still be in the open epoch. */
bool leat__review_is_purged(const leat__review *review);

#endif
