/** How far in event time the input of a two-phase sink is complete.
 *
 *  Stream time follows the fastest input. A watermark follows the slowest: if each source partition
 *  is in time order, no record with an earlier time is still to come. It flows along the streams
 *  that lead to a sink's writers. Across a repartition it travels behind the packs that it covers,
 *  to every partition, as a pack of no records:
 *
 *      mark    a pack's head, with the count 0 | time: 8 bytes, little-endian | idle: 1 byte
 *
 *  A task that leads to no such sink has none, and passes over the marks that it reads. */
#ifndef LEAT_TOPOLOGY_WATERMARKS_H
#define LEAT_TOPOLOGY_WATERMARKS_H

#include "topology/task_private.h"

/** `stored` is in the task's arena. */
leat_error *leat__watermarks_open(leat__task *task, const leat__progress *stored);

/** Whether a repartition's message is a mark. If so, it has been taken. */
bool leat__watermarks_take(leat__task *task, const leat__input *input, const leat_record *message);

/** The value of a mark that says nothing, if it is sent with no key. Null if memory ran out. */
leat_bytes leat__blank_mark(leat_arena *arena);

/** Makes the task dirty if marks are due. */
void leat__watermarks_look(leat__task *task);

/** Has marks go out without their usual pause. */
void leat__watermarks_hurry(leat__task *task, bool hurry);

/** The task is about to be parked, so records may wait for it. If it has said that it is idle, its
 *  last epoch takes that back. */
void leat__watermarks_park(leat__task *task);

/** Adds the marks that are due to the open epoch, whose records have all been packed. */
leat_error *leat__watermarks_seal(leat__task *task);

/** That of a sink's writer, for the round that ends now. */
int64_t leat__watermark_of_round(leat__task *task, const leat__step *writer);

#endif
