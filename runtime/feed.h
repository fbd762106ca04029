/** The fetched messages that wait for one task: a queue of runs for each of its inputs.
 *  Runs borrow from the reader's batches, which go back when their last run is done. */
#ifndef LEAT_RUNTIME_FEED_H
#define LEAT_RUNTIME_FEED_H

#include "runtime/platform.h"

/** A batch and the count of those who use it. */
typedef struct leat__loan leat__loan;

/** A lane's reader. */
typedef struct leat__source {
    leat__platform *platform;
    leat__reader *reader;
    leat__loan *spare;
} leat__source;

/** Polls. `*loan` stays NULL if there is nothing; otherwise the caller is its first user. */
leat_error *leat__source_poll(leat__source *source, leat__loan **loan, const leat__batch **batch);
void leat__source_return(leat__source *source, leat__loan *loan);

/** After its feeds. */
void leat__source_close(leat__source *source);

typedef struct leat__feed leat__feed;

/** Assigns each input of the task at its offset. */
leat_error *leat__feed_open(leat__source *source, const leat__layout *layout,
                            const leat__subtopology *subtopology, int32_t partition,
                            const leat__offset *start, leat__feed **out);
void leat__feed_close(leat__feed *feed);

/** Has an input, which starts at `start`, end for good at the offset `end`. */
void leat__feed_bound(leat__feed *feed, size_t input, int64_t start, int64_t end);

/** Queues messages, or the news that the input has ended for now. */
leat_error *leat__feed_add(leat__feed *feed, size_t input, const leat__fetch *fetch,
                           leat__loan *loan);

/** Gives the task all that it can take, with the errors of leat__task_process(). */
leat_error *leat__feed_run(leat__feed *feed, leat__task *task, int64_t wall_ms, size_t limit_bytes);

#endif
