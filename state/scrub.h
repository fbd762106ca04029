/** A scrub rids every copy of a task of the bytes of erased entries. It knows no key: it rewrites
 *  all that may hold one. This is its entry in the ledger, and its work on one disk. */
#ifndef LEAT_STATE_SCRUB_H
#define LEAT_STATE_SCRUB_H

#include "state/contents.h"
#include "state/scrub.pb-c.h"
#include "state/state.h"

typedef Leat__State__Scrub leat__scrub;

/** The entry as committed; a blank one if the task has never erased. Any thread. */
leat_error *leat__scrub_read(leat__state *state, leat__scrub *scrub);

/** Writes into the open epoch. For the owner, between units of work. */
leat_error *leat__scrub_write(leat__state *state, const leat__scrub *scrub);

/** Notes an erasure in `*scrub`, and writes that likewise. */
leat_error *leat__scrub_ask(leat__state *state, leat__scrub *scrub, int64_t wall_ms);

/** When the oldest erasure was made whose scrub has not ended; or 0. */
static inline int64_t leat__scrub_owed_ms(const leat__scrub *scrub)
{
    return scrub->stage ? scrub->asked_ms : scrub->waiting_ms;
}

/** Adds the task's erasures to `*heir`, which begins as zeros: the entry of a task that takes over
 *  its keys in another changelog. There they wait for a scrub of its own. */
leat_error *leat__scrub_bequeath(leat__state *state, leat__scrub *heir);

/** Visits the ledger's entry for such an `heir`, unless nothing was ever erased. */
leat_error *leat__scrub_visit_heir(const leat__scrub *heir, leat__contents_visitor *visit,
                                   void *user);

/** The disk holds nothing that was deleted up to this epoch. Any thread. */
uint64_t leat__scrubbed_sequence(leat__state *state);

/** The epoch up to which the disk should now be scrubbed, or 0. It has the copy flushed if that is
 *  all that is lacking. Any thread. */
uint64_t leat__scrub_disk_due(leat__state *state);

/** Rewrites the whole disk, if that is due. It takes long, and leat__state_interrupt() makes it
 *  fail. One thread at a time. */
leat_error *leat__scrub_disk(leat__state *state);

#endif
