/** Loading Parquet files or a Hudi table into a table of leat's. docs/lake-import.md is the manual.
 *
 *      source.c   lists the source as units, each of which is imported whole and once
 *      columns.c  works out their columns
 *      target.c   looks at the table, settles its layout, and makes it
 *      rows.c     reads a unit's rows
 *      load.c     sorts a batch of units into file groups
 *      commit.c   stages their files, and takes a turn on the timeline
 *
 *  Each commit has a hidden file, its ledger, which names its units. */
#ifndef LEAT_LAKE_IMPORT_IMPORT_H
#define LEAT_LAKE_IMPORT_IMPORT_H

#include "lake/sink/batch.h"
#include "lake/upkeep/inventory.h"
#include <leat/lake_reader.h>

#define LEAT__LEDGERS_FOLDER LEAT__PRIVATE_FOLDER "imports/"
#define LEAT__DIGEST_BYTES 33

/** A Parquet file, or a whole Hudi table. */
typedef struct leat__import_unit {
    const char *name;
    uint64_t bytes;
    /** Its folders of the form NAME=VALUE, with any that end the source's own path. */
    const char *folders;
    char place[LEAT__DIGEST_BYTES];   /**< Of its URL. */
    char content[LEAT__DIGEST_BYTES]; /**< Of its bytes, `folders` and the last part of its name. */
    bool is_done;
} leat__import_unit;

typedef struct leat__import_tally {
    uint64_t units, rows;
    uint64_t repeats; /**< Rows that lost to another of their key, or delete it. */
    size_t files;
    const char *instant;
} leat__import_tally;

/** Fill in the fields up to `now_ms`, and zero the rest. */
typedef struct leat__import {
    leat_objects *source, *table;
    const char *only; /**< The one object of the source to read; or NULL. */
    const char *name; /**< For a new table. */
    /** Of these `schema`, `key`, `ordering`, `partition_by`, `type` and `buckets` count. What is
     *  zero is as the table has it, or else the source. An empty `ordering` is none. */
    leat_lake_options asked;
    const char *const *without; /**< Columns to leave out. Never NULL. */
    uint64_t commit_bytes;      /**< Of the source. */
    int64_t timeout_ms;
    leat__lake lake; /**< Its `spill_folder`, `file_bytes`, `buffer_bytes` and `mirrors`. */
    uint64_t random;
    int64_t now_ms;

    leat__import_unit *units;
    size_t unit_count, pending_count;
    leat_buf passed_over; /**< Pointers to the names of objects that are no Parquet files. */
    leat_lake_table *hudi;
    leat_lake_view *view;

    leat__inventory inventory;
    const char *layout;   /**< As its owner file has it. NULL: there is no table. */
    const char *identity; /**< Likewise. */
    bool has_sink;
    leat__schema *own;   /**< The columns that rows bring. */
    leat__schema *loose; /**< The same, with every top-level one nullable. */
    leat__intake *intake;
    leat_arena arena;
} leat__import;

/** Finds all that needs no row, and changes nothing. Release it even after an error. */
leat_error *leat__import_plan(leat__import *import);

/** Checks every row of the units that are pending. */
leat_error *leat__import_rehearse(leat__import *import, leat__import_tally *tally);

/** Finishes and clears away what an interrupted import left. */
leat_error *leat__import_tidy(leat__import *import);

/** Makes one commit of pending units. Its `instant` lasts as long as the import. */
leat_error *leat__import_next(leat__import *import, leat__import_tally *tally);

void leat__import_release(leat__import *import);

/** Whether an import has committed after one instant and before another, though it be cleaned. */
bool leat__imported_between(const leat__inventory *inventory, const char *after,
                            const char *before);

/* Between its own files. */

leat_error *leat__import_list(leat__import *import);

/** Takes the next NAME=VALUE off a unit's `folders`. `*value` is null for Hive's null. */
bool leat__import_next_folder(leat_bytes *folders, leat_arena *arena, const char **name,
                              leat_bytes *value);

/** Marks the units that the table has, and counts the others. */
leat_error *leat__import_read_ledgers(leat__import *import);

void leat__import_write_ledger(leat__import_unit *const *units, size_t count, leat_buf *out);

/** What a source's column is called in a table. NULL if it is left out. */
const char *leat__import_column_name(const leat__import *import, const char *name,
                                     leat_arena *arena);

/** The columns of the pending units, all nullable, and the names of those that come from folders.
 */
leat_error *leat__import_find_columns(leat__import *import, leat__column *root,
                                      const char *const **from_folders);

leat_error *leat__import_read_table(leat__import *import);

/** Sets `lake`, `own`, `loose` and `intake`. */
leat_error *leat__import_settle_table(leat__import *import);

/** Does nothing if it is there. */
leat_error *leat__import_make_table(leat__import *import);

static inline const char *leat__import_instant_file(leat__import *import, const char *time,
                                                    leat__instant_state state)
{
    bool is_delta = leat__lake_merges_on_read(&import->lake);
    return leat__instant_file(&import->arena, time,
                              is_delta ? LEAT__ACTION_DELTACOMMIT : LEAT__ACTION_COMMIT, state);
}

typedef leat_error *leat__edit_visitor(const leat__edit *edit, void *user);

leat_error *leat__import_read_unit(leat__import *import, const leat__import_unit *unit,
                                   leat__edit_visitor *visit, void *user);

/** Commits rows that have been spilled. */
leat_error *leat__import_commit(leat__import *import, leat__import_unit *const *units, size_t count,
                                const leat__spool *spool, leat__groups *groups,
                                leat__import_tally *tally);

#endif
