/** What a copy's owner is doing just now, for any thread that samples it. */
#ifndef LEAT_STATE_ACTIVITY_H
#define LEAT_STATE_ACTIVITY_H

#include "state/state.h"

/** Whether it is in a get that memory could not answer. */
bool leat__state_reads_disk(const leat__state *state);

#endif
