/** Keeping a changelog finite with no archive. A sweep takes the committed epoch as its base, and
 *  logs again, as echoes, every entry that has not been written since. Once it has ended, a restore
 *  needs nothing from before its base. */
#ifndef LEAT_STATE_SWEEP_H
#define LEAT_STATE_SWEEP_H

#include "state/state.h"
#include "state/upkeep.h"

typedef struct leat__sweeper {
    leat__state *state;
    leat__pace pace;
    leat__base swept;
    int64_t swept_ms; /**< When that was, on the steady clock. */
    uint64_t swept_bytes;
    uint64_t noted_bytes; /**< The copy's `logged_bytes`, as the ledger has it. */
    int64_t rested_ms;    /**< Since when. */

    leat__base begun; /**< Its sequence is 0 between sweeps. */
    int64_t begun_ms;
    leat_buf next; /**< A key as the disk has it. */
    uint64_t walked_bytes;
} leat__sweeper;

/** Why a sweep might begin. */
typedef struct leat__sweep_needs {
    bool by_size;
    bool idle;
    int64_t retention_ms; /**< 0: none that sweeps must outrun. */
    uint64_t disk_bytes;
    uint64_t least_base; /**< One must begin at this committed epoch, or later. */
} leat__sweep_needs;

/** Takes up where the last active task left off. */
leat_error *leat__sweeper_open(leat__sweeper *sweeper, leat__state *state, leat__pace pace,
                               const leat__turn *turn);
void leat__sweeper_close(leat__sweeper *sweeper);

leat_error *leat__sweeper_step(leat__sweeper *sweeper, leat__sweep_needs needs, leat__turn *turn);

#endif
