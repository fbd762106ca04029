/** A commit's watermark is the least of its writers'. A writer gives a receipt only when it has
 *  news, so the note `watermarks` carries each one's last: a JSON array of milliseconds, with -1
 *  for a writer that has given none. */
#ifndef LEAT_LAKE_SINK_WATERMARK_H
#define LEAT_LAKE_SINK_WATERMARK_H

#include "lake/sink/commit.h"

/** Moves both notes on from the last commit's. */
leat_error *leat__watermark_advance(Leat__Sink__Receipt *const *receipts, size_t count,
                                    leat_arena *arena, leat__commit_notes *notes);

#endif
