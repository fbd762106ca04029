/** An active task's scrub, a stage at a time. state/scrub.proto lists the stages. Each is in the
 *  ledger before the next begins, so a successor goes on from there. The lane calls these. */
#ifndef LEAT_RUNTIME_SCRUBBER_H
#define LEAT_RUNTIME_SCRUBBER_H

#include "runtime/prober.h"
#include "runtime/snapshots.h"
#include "state/scrub.h"
#include "state/sweep.h"

/** The caller fills in the first five, and zeroes the rest. */
typedef struct leat__scrubber {
    leat_node *node;
    leat__copy *copy;
    leat__task *task;
    const leat__sweeper *sweeper;
    const leat__snapshotter *snapshotter; /**< NULL without an archive. */

    leat__state *state;
    leat__scrub scrub; /**< As last written. */
    int64_t wait_ms;
    uint64_t entered_sequence; /**< The epoch that notes the stage, if this owner wrote it. */
    bool purges;
    bool knows_segment;
    uint64_t unneeded_from; /**< Every kept snapshot must be this late, for the archive's sake. */
    leat__prober prober;
} leat__scrubber;

leat_error *leat__scrubber_open(leat__scrubber *scrubber);
void leat__scrubber_close(leat__scrubber *scrubber);

/** Notes that a key is being erased. */
leat_error *leat__scrubber_ask(leat__scrubber *scrubber, leat__turn *turn);

leat_error *leat__scrubber_step(leat__scrubber *scrubber, bool may_begin, leat__turn *turn);

/** The epoch from which the sweep, or every kept snapshot, must be; or 0. */
uint64_t leat__scrubber_least_base(const leat__scrubber *scrubber);

/** Whether a snapshot of this disk would put back into the archive what has been erased. */
bool leat__scrubber_forbids_snapshots(const leat__scrubber *scrubber);

#endif
