/** Putting other rows in the place of a table's, for a backfill or a reset. This header is the
 *  runtime's way in, so it shows none of the lake's own types. */
#ifndef LEAT_LAKE_OVERWRITE_OVERWRITE_H
#define LEAT_LAKE_OVERWRITE_OVERWRITE_H

#include <leat/objects.h>
#include <leat/store.h>
#include <leat/two_phase.h>

struct leat__lake;

typedef struct leat__overwrite_counts {
    int64_t dropped_rows; /**< With a key: those of base files and logs together. */
    int64_t added_rows;
    int64_t partitions; /**< That lose or gain any. */
} leat__overwrite_counts;

/* scratch.c: the table that a backfill's run writes, in a hidden folder of the real one. */

typedef struct leat__lake_outline {
    const char *table, *url;
    bool is_keyed, is_imported, has_own_storage;
    const char *keys_store; /**< NULL if it has none. */
    const char *writer_store;
} leat__lake_outline;

/** NULL if that two-phase sink is no lake sink. */
struct leat__lake *leat__lake_of(const leat_two_phase *calls, void *user);
leat__lake_outline leat__lake_outline_of(const struct leat__lake *lake);

/** Has the sink write the scratch table, as that application's, until it is restored from the copy
 *  that this gives. NULL if memory ran out. */
const struct leat__lake *leat__lake_divert(struct leat__lake *lake, const char *application,
                                           leat_arena *arena);
void leat__lake_restore(struct leat__lake *lake, const struct leat__lake *saved);

leat_error *leat__scratch_open(const struct leat__lake *lake, leat_objects **out);
leat_error *leat__scratch_remove(const struct leat__lake *lake);

/* partitions.c: in a table with no key, one replacecommit. */

typedef struct leat__swap leat__swap;

/** Notes the table's latest commit. LEAT_ERR_NOT_FOUND if it has none. `patterns` ends with NULL,
 *  and outlives it. */
leat_error *leat__swap_open(const struct leat__lake *lake, const char *const *patterns,
                            leat__swap **out);
void leat__swap_close(leat__swap *swap);

/** What the table has in those partitions. */
leat__overwrite_counts leat__swap_foresee(leat__swap *swap);

/** Whether every file that writers had staged at the first call has been published, or dropped. */
leat_error *leat__swap_is_settled(leat__swap *swap, bool *settled);

/** Gives those partitions the scratch table's rows. It refuses if the sink has added rows to them
 *  since the swap was opened. */
leat_error *leat__swap_commit(leat__swap *swap, leat__overwrite_counts *counts);

/* buckets.c: in a table with a key, a round of its own writers. */

/** Stages the groups of the scratch table's writer in the place of those in `store`, moves that on,
 *  and appends the round's receipt. */
leat_error *leat__overwrite_buckets(const struct leat__lake *lake, leat_store *store,
                                    leat_store *scratch_store, const leat_round *round,
                                    leat_buf *receipt, leat__overwrite_counts *counts);

/* release.c and rollback.c: a reset hands the table to the application's next sink. */

typedef struct leat__release leat__release;

/** `*out` stays NULL if there is no table there. It changes nothing. */
leat_error *leat__release_open(const char *url, const char *application, leat__release **out);
void leat__release_close(leat__release *release);

/** Where one partition of an input goes on. */
typedef struct leat__resumption {
    const char *topic;
    int32_t partition;
    int64_t offset;
    int64_t end; /**< Of its log. */
    leat_bytes topic_id;
} leat__resumption;

/** Chooses the newest commit whose rows are exactly those before some offsets up to these, and
 *  lowers them to that. Without this call, no row is kept. `own_topic` is the writers'. */
leat_error *leat__release_roll_back(leat__release *release, const char *own_topic,
                                    leat__resumption *inputs, size_t count);

/** The commit that it goes back to, or NULL; and the rows that it drops. */
const char *leat__release_foresee(const leat__release *release, int64_t *dropped_rows);

/** Drops any round that was being published, and commits. A repeat does nothing. */
leat_error *leat__release_commit(leat__release *release);

#endif
