/** Work that a processor does when a time comes, rather than when a record does.
 *
 *  Stream time is the step's own. What it makes due runs, earliest first, as soon as `process` has
 *  returned; a large batch goes on in later commits, ahead of the task's next input. The wall clock
 *  is looked at every 100 ms or sooner. These callbacks may read, write and forward. A record that
 *  they forward is undone and dead-lettered on its own if a later step rejects it. */
#ifndef LEAT_TIMER_H
#define LEAT_TIMER_H

#include <leat/processor.h>

LEAT_BEGIN

/** Has the processor's `on_timer` called with `timer`, exactly once, when `clock` reaches
 *  `timer->timestamp_ms`. The key and value are yours; headers are not kept, and null is kept as
 *  empty. It replaces a timer with the same clock, time and key. Those with one time come in the
 *  order of their keys. Timers are state, in the store STEP.timers. */
LEAT_API void leat_timer_set(leat_context *context, leat_clock clock, const leat_record *timer);

/** It is no error that there is none. */
LEAT_API void leat_timer_cancel(leat_context *context, leat_clock clock, leat_bytes key,
                                int64_t time_ms);

/** `user` is the one that the processor's `process` gets. */
typedef void leat_punctuator(leat_context *context, int64_t now_ms, void *user);

/** Has `punctuate` called whenever stream time passes a multiple of `interval_ms`, or every
 *  `interval_ms` of the wall clock while the task is open. A jump makes one call. Only for the
 *  `open` of a step with a name. */
LEAT_API void leat_schedule(leat_context *context, leat_clock clock, int64_t interval_ms,
                            leat_punctuator *punctuate);

/** Moves the stream time of a step with LEAT_OWNS_TIME forward, as a record would have. */
LEAT_API void leat_advance_time(leat_context *context, int64_t time_ms);

/** Runs what stream time has made due now, instead of after `process`. */
LEAT_API void leat_timers_run(leat_context *context);

LEAT_END
#endif
