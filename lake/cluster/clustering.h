/** Writing bundles of a table with no key anew, and replacing them in one commit. The first takes
 *  long and changes nothing that readers see. The second copies what is staged. */
#ifndef LEAT_LAKE_CLUSTER_CLUSTERING_H
#define LEAT_LAKE_CLUSTER_CLUSTERING_H

#include "lake/cluster/sorted.h"
#include "lake/erase/sieve.h"

/** In the name of the workshop of a clustering that the command runs. */
#define LEAT__COMMAND_MARK "-command-"

/** What makes a clustering an overwrite: its bundles are not the files that it replaces. */
typedef struct leat__overwriting {
    leat_objects *source;        /**< That the bundles' files are in. */
    const char *const *replaced; /**< Paths, in order. */
    size_t replaced_count;
    const char *schema; /**< That the rows are written in. NULL: the table's. */
    bool redates;       /**< The rows count as new. */
    /** Sees each try to commit after the inventory's latest, and may refuse. */
    leat_error *(*amend)(const leat__inventory *inventory, leat__commit_notes *notes,
                         leat_arena *arena, void *user);
    void *user;
} leat__overwriting;

typedef struct leat__clustering {
    /* Fill in these, and zero the rest. What they point to must outlive it. */
    leat_objects *table;
    leat__file_shape shape;
    const leat__bundle *bundles;
    size_t bundle_count; /**< Of the list's first. */
    const char *spill_folder;
    size_t buffer_bytes;
    const leat__erasure *erasure;         /**< Whose rows are left out; or NULL. */
    const leat__overwriting *overwriting; /**< May be NULL. */

    atomic_bool stop;
    char planned[LEAT__INSTANT_BYTES];
    const char *workshop;
    leat__schema *stored;
    leat__order order;
    leat__sieve *sieve;
    leat_buf outputs; /**< Pointers to Leat__Sink__Written. */
    bool closed;      /**< The workshop has its verdict. */
    leat_arena arena;
} leat__clustering;

/** `inventory` is the one that the bundles were planned from, and `attempt` differs from that of
 *  any other clustering. It makes no request. */
leat_error *leat__clustering_begin(leat__clustering *clustering, const leat__inventory *inventory,
                                   const char *attempt);

/** Stages the new files. After an error, remove its workshop. */
leat_error *leat__clustering_write(leat__clustering *clustering);

typedef enum leat__replacement {
    LEAT__REPLACED,
    LEAT__OVERTAKEN, /**< Another has replaced some of its files, or its commit has been cleaned. */
    LEAT__DEFERRED   /**< A round is being published. Call again, or remove its workshop. */
} leat__replacement;

/** Updates the inventory, and unless it is deferred removes the workshop. After an error the table
 *  may depend on that: call again, or leave it. */
leat_error *leat__clustering_commit(leat__clustering *clustering, leat__inventory *inventory,
                                    leat__replacement *result);

void leat__clustering_release(leat__clustering *clustering);

/* Between its own two files. */

#define LEAT__PLAN_FILE "0-plan"

/** The instant of a clustering that follows the commit `latest`. False if its second has no more.
 */
bool leat__instant_after(const char *latest, char out[LEAT__INSTANT_BYTES]);

static inline Leat__Sink__Written **leat__clustering_outputs(const leat__clustering *clustering,
                                                             size_t *count)
{
    *count = clustering->outputs.size / sizeof(void *);
    return (void *)clustering->outputs.data;
}

/** What a replacecommit's requested file holds. */
leat_error *leat__replace_plan(leat_arena *arena, leat_bytes *out);

#endif
