/** Has Kafka delete the bytes of what a task has read from its repartitions. It knows nothing of
 *  erasures, since a key's records may have gone through any partition: it simply keeps all of them
 *  younger than `erase.deadline.ms`. The lane calls these. */
#ifndef LEAT_RUNTIME_RINSER_H
#define LEAT_RUNTIME_RINSER_H

#include "runtime/prober.h"
#include "state/scrub.h"

/** The caller fills in the first four, and zeroes the rest. */
typedef struct leat__rinser {
    leat_node *node;
    const leat__copy *copy;
    leat__task *task;
    leat__scrub *scrub; /**< The task's, as last written. */

    int64_t *ends; /**< By input. NULL if the task reads no repartition. */
    leat__prober prober;
    int phase;
    size_t input;
    int64_t period_ms;
    int64_t padded_ms;
    uint64_t padded_sequence;
    int64_t segment_ms; /**< The longest of the inputs'. */
} leat__rinser;

leat_error *leat__rinser_open(leat__rinser *rinser, const leat__turn *turn);
leat_error *leat__rinser_step(leat__rinser *rinser, leat__turn *turn);
void leat__rinser_close(leat__rinser *rinser);

/** Whether this input of the copy's task is one that it rinses. */
bool leat__copy_rinses(const leat_node *node, const leat__copy *copy, size_t input);

#endif
