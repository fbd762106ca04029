/** What the writers' receipts of one round come to. */
#ifndef LEAT_LAKE_SINK_RECEIPTS_H
#define LEAT_LAKE_SINK_RECEIPTS_H

#include "lake/sink/commit.h"

/** Fills in the files of `facts`, and moves `notes` on from the last commit's. All is in `arena`.
 */
leat_error *leat__receipts_read(const leat_publication *publication, leat_arena *arena,
                                leat__commit_notes *notes, leat__commit_facts *facts);

/** Into the order that a commit needs. */
void leat__sort_written(Leat__Sink__Written **files, size_t count);

#endif
