/** The file groups that a writer has in hand: those with rows in this round, and those that wait
 *  for a compaction. The rest are only in its store, under 'g', the bucket and the partition.
 *
 *  Each group with logs also has an empty entry under 'l', the round of its first log, the bucket
 *  and the partition. So the stalest are found without reading the others. */
#ifndef LEAT_LAKE_SINK_GROUPS_H
#define LEAT_LAKE_SINK_GROUPS_H

#include "lake/sink/compaction.h"
#include "lake/sink/spool.h"

typedef struct leat__group {
    leat_arena arena;
    leat__lake_slice *slice; /**< NULL before its first file, and in a table with no key. */
    leat__pile pile;
    const leat__compacted *compacted; /**< Its part in the writer's compaction; or NULL. */
    bool must_rewrite;                /**< This round asks for what a log cannot express. */
    bool changed;                     /**< Since it was stored. */
    int64_t listed_ms;                /**< The round in its entry under 'l'; or 0. */
    uint32_t bucket;
    struct leat__group *next, *next_alike;
    size_t partition_bytes;
    char partition[]; /**< With a NUL. */
} leat__group;

#define LEAT__GROUP_CHAINS 4096

/** Fill in `store`, and zero the rest. */
typedef struct leat__groups {
    leat_store *store;         /**< NULL for a table with no key. */
    leat__group *first, *last; /**< In the order in which they came. */
    size_t count;
    size_t kept; /**< Of those, from the last round. */
    leat__group *chains[LEAT__GROUP_CHAINS];
} leat__groups;

leat_error *leat__groups_find(leat__groups *groups, leat_bytes partition, uint32_t bucket,
                              leat_arena *scratch, leat__group **out);

/** Stores the slice, which has no logs, of a group that is not in hand. */
void leat__groups_put(leat__groups *groups, leat_bytes partition, uint32_t bucket,
                      const leat__lake_slice *slice, leat_arena *scratch);

/** Ends a round: stores the slices that have changed, and lets go of the groups that need no
 *  compaction. */
void leat__groups_settle(leat__groups *groups, leat_arena *scratch);

/** Fills a new compaction: first with the groups that have a log of the round `stale_ms` or before,
 *  which it takes in hand, and then with those whose logs cost readers too much. */
leat_error *leat__groups_choose(leat__groups *groups, int64_t stale_ms, leat_arena *scratch,
                                leat__compaction *compaction);

/** Whether that would find any. */
bool leat__groups_need_compaction(const leat__groups *groups, int64_t stale_ms,
                                  leat_arena *scratch);

void leat__groups_release(leat__groups *groups);

/** Whether it has been rewritten since its compaction began, which makes that useless. */
static inline bool leat__group_outran_compaction(const leat__group *group)
{
    return group->compacted && group->slice &&
           strcmp(group->compacted->slice->instant, group->slice->instant) != 0;
}

/** A new group's follows from the `instant` of its first file, since Hudi hides for good an id that
 *  an overwrite has replaced. */
void leat__group_file_id(const leat__group *group, const char *instant,
                         char out[LEAT__FILE_ID_BYTES]);

/** The group of an entry under 'g'. */
leat_error *leat__groups_find_stored(leat__groups *groups, leat_bytes key, leat_arena *scratch,
                                     leat__group **out);

/** Its slice in another writer's store; or NULL. */
leat_error *leat__group_slice_in(const leat__group *group, leat_store *store, leat_arena *arena,
                                 leat__lake_slice **out);

#endif
