/** A table's files as of one commit, so that the commits before it can be trimmed. It is named
 * after that commit, and is lines of JSON: {"format":1,"files":N}, and then a line for each file.
 */
#ifndef LEAT_LAKE_UPKEEP_CHECKPOINT_H
#define LEAT_LAKE_UPKEEP_CHECKPOINT_H

#include "lake/upkeep/inventory.h"

#define LEAT__CHECKPOINTS_FOLDER LEAT__PRIVATE_FOLDER "inventory/"

/** Appends the newest one's files to `files`, as leat__stock. `time` is empty if there is none. */
leat_error *leat__checkpoint_read(leat_objects *table, leat_arena *arena,
                                  char time[LEAT__INSTANT_BYTES], leat_buf *files);

/** Writes what was known of these files at the commit `time`, and deletes older checkpoints. */
leat_error *leat__checkpoint_write(leat_objects *table, const char *time, const leat__stock *files,
                                   size_t count);

/* A file's kind and checksum, from its path and from their text in a commit or a checkpoint. */
leat__stock_kind leat__stock_kind_of(const char *path);
uint64_t leat__stock_checksum_of(leat_json text);

#endif
