/** All that a table which leat wrote should hold: its retained commits, and every file of theirs.
 *  It is read from the newest checkpoint and the commits since, each of which names the one before.
 *  So it lists no data folder, and notices a file or a commit that is missing. */
#ifndef LEAT_LAKE_UPKEEP_INVENTORY_H
#define LEAT_LAKE_UPKEEP_INVENTORY_H

#include "lake/sink/commit.h"

typedef enum leat__stock_kind {
    LEAT__STOCK_BASE,
    LEAT__STOCK_LOG,
    LEAT__STOCK_HIDDEN /**< Readers do not see it, but a writer needs it. */
} leat__stock_kind;

/** A file. */
typedef struct leat__stock {
    const char *path;
    leat__stock_kind kind;
    uint64_t bytes, rows, checksum; /**< XXH3. */
    const char *added;              /**< By this commit. */
    const char *removed;            /**< The commit that superseded it; or NULL. */
    const char *order;              /**< As in the notes of the first of those. */
} leat__stock;

typedef struct leat__kept_commit {
    const char *time;
    leat__instant_action action;
    leat__commit_notes notes; /**< Without the two lists. */
    leat__effect effect;
} leat__kept_commit;

/** `{0}` is one that has not been read. Each update may move all that it lends. */
typedef struct leat__inventory {
    leat__timeline timeline; /**< As it was last listed. */
    /** Oldest first, from the checkpoint's or the table's first. Those before the latest one's
     *  `earliest` are being cleaned. */
    leat__kept_commit *commits;
    size_t commit_count;
    /** By path. With those that the cleaner is free to delete, and perhaps has. */
    leat__stock *files;
    size_t file_count;

    leat_buf commit_list, file_list;
    leat_arena arena, timeline_arena;
} leat__inventory;

/** Reads what is new. After an error it is empty. LEAT_ERR_DATA_LOSS if a commit is missing, or is
 *  not leat's. */
leat_error *leat__inventory_update(leat__inventory *inventory, leat_objects *table);

void leat__inventory_release(leat__inventory *inventory);

/** NULL if the table has no commit. */
static inline const leat__kept_commit *leat__inventory_latest(const leat__inventory *inventory)
{
    return inventory->commit_count ? &inventory->commits[inventory->commit_count - 1] : NULL;
}

/** The oldest commit that is readable without a savepoint. NULL if the table has none. */
const char *leat__inventory_oldest(const leat__inventory *inventory);

/** NULL if it has no such file. */
const leat__stock *leat__inventory_find(const leat__inventory *inventory, const char *path);

/** The index of the first file whose path is not before `prefix`. */
size_t leat__inventory_seek(const leat__inventory *inventory, const char *prefix);

/** Whether the table has that file as of the commit at `time`. */
static inline bool leat__stock_lives_at(const leat__stock *file, const char *time)
{
    return strcmp(file->added, time) <= 0 && (!file->removed || strcmp(file->removed, time) > 0);
}

/** Whether the cleaner keeps it: for the earliest commit or a later one, or for a savepoint. */
bool leat__inventory_keeps(const leat__inventory *inventory, const leat__stock *file);

/** Lets go of the files that are not kept, and of the commits before the earliest. */
leat_error *leat__inventory_forget(leat__inventory *inventory);

#endif
