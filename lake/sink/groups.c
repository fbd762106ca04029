#include "lake/sink/groups.h"

#include "base/buf.h"
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* Further ones that need a compaction wait until they next get rows, or are stale. */
#define MOST_WAITING 2048
/* A compaction that nothing presses for is kept short, since stale groups wait for its end. */
#define MOST_UNHURRIED 256

#define LISTING_BYTES (1 + sizeof(int64_t))

static leat__group **chain_of(leat__groups *groups, leat_bytes partition, uint32_t bucket)
{
    return &groups->chains[XXH3_64bits_withSeed(partition.data, partition.size, bucket) %
                           LEAT__GROUP_CHAINS];
}

static leat_bytes partition_of(const leat__group *group)
{
    return (leat_bytes){group->partition, group->partition_bytes};
}

static leat_bytes key_for(leat_bytes prefix, leat_bytes partition, uint32_t bucket,
                          leat_arena *scratch)
{
    leat_buf key = leat_arena_buf(scratch);
    bucket = htobe32(bucket);
    leat_buf_append(&key, prefix);
    leat_buf_append(&key, (leat_bytes){&bucket, sizeof bucket});
    leat_buf_append(&key, partition);
    return leat_buf_bytes(&key);
}

static leat_bytes key_under(leat_bytes prefix, const leat__group *group, leat_arena *scratch)
{
    return key_for(prefix, partition_of(group), group->bucket, scratch);
}

static leat_bytes key_of(const leat__group *group, leat_arena *scratch)
{
    return key_under(LEAT_LITERAL("g"), group, scratch);
}

static leat_bytes listing_of(int64_t round_ms, leat_arena *scratch)
{
    leat_buf prefix = leat_arena_buf(scratch);
    leat__buf_put(&prefix, 'l');
    leat_buf_append(&prefix, leat_int64_encode(scratch, round_ms));
    return leat_buf_bytes(&prefix);
}

static int64_t first_logged_ms(const leat__lake_slice *slice)
{
    return slice && slice->n_logs ? slice->logs[0]->logged_ms : 0;
}

static void link_group(leat__groups *groups, leat__group *group)
{
    leat__group **chain = chain_of(groups, partition_of(group), group->bucket);
    group->next_alike = *chain;
    group->next = NULL;
    *chain = group;
    *(groups->last ? &groups->last->next : &groups->first) = group;
    groups->last = group;
    groups->count++;
}

leat_error *leat__groups_find(leat__groups *groups, leat_bytes partition, uint32_t bucket,
                              leat_arena *scratch, leat__group **out)
{
    if (!partition.data) partition = LEAT_LITERAL("");
    for (*out = *chain_of(groups, partition, bucket); *out; *out = (*out)->next_alike)
        if ((*out)->bucket == bucket && leat_bytes_equal(partition_of(*out), partition))
            return NULL;

    leat__group *group = *out = calloc(1, sizeof *group + partition.size + 1);
    if (!group) return leat_error_no_memory();
    group->bucket = bucket;
    group->partition_bytes = partition.size;
    memcpy(group->partition, partition.data, partition.size);
    link_group(groups, group);
    leat_bytes stored =
        groups->store ? leat_store_get(groups->store, key_of(group, scratch)) : LEAT_NULL;
    leat_error *error =
        stored.data ? leat__slice_decode(stored, &group->arena, &group->slice) : NULL;
    group->listed_ms = first_logged_ms(group->slice);
    return error;
}

void leat__groups_put(leat__groups *groups, leat_bytes partition, uint32_t bucket,
                      const leat__lake_slice *slice, leat_arena *scratch)
{
    leat_store_put(groups->store, key_for(LEAT_LITERAL("g"), partition, bucket, scratch),
                   leat__slice_encode(slice, scratch));
}

static void free_group(leat__group *group)
{
    leat__pile_release(&group->pile);
    leat__arena_release(&group->arena);
    free(group);
}

static void relist(leat__groups *groups, leat__group *group, leat_arena *scratch)
{
    int64_t old_ms = group->listed_ms, new_ms = group->listed_ms = first_logged_ms(group->slice);
    if (old_ms == new_ms) return;
    if (old_ms)
        leat_store_delete(groups->store, key_under(listing_of(old_ms, scratch), group, scratch));
    if (new_ms)
        leat_store_put(groups->store, key_under(listing_of(new_ms, scratch), group, scratch),
                       LEAT_LITERAL(""));
}

/* A busy group may stay in hand for good, so it must not keep the slices that it has had. */
static void store_slice(leat__groups *groups, leat__group *group, leat_arena *scratch)
{
    leat_bytes encoded = leat__slice_encode(group->slice, scratch);
    leat_store_put(groups->store, key_of(group, scratch), encoded);
    relist(groups, group, scratch);
    leat_arena old = group->arena, fresh = {0};
    leat_error *error = leat__slice_decode(encoded, &fresh, &group->slice);
    if (!error) group->arena = fresh;
    leat__arena_release(error ? &fresh : &old);
    leat_error_free(error);
}

void leat__groups_settle(leat__groups *groups, leat_arena *scratch)
{
    leat__group *next = groups->first;
    *groups = (leat__groups){.store = groups->store};
    for (leat__group *group = next; group; group = next) {
        next = group->next;
        if (group->changed) store_slice(groups, group, scratch);
        group->changed = group->must_rewrite = false;
        leat__pile_release(&group->pile);
        if (group->compacted || (group->slice && groups->count < MOST_WAITING &&
                                 leat__slice_needs_compaction(group->slice)))
            link_group(groups, group);
        else
            free_group(group);
    }
    groups->kept = groups->count;
}

/* Stalest first. */
static leat_iterator *find_stale(const leat__groups *groups, int64_t stale_ms, leat_arena *scratch)
{
    if (!groups->store || stale_ms <= 0) return NULL;
    return leat_store_range(groups->store, LEAT_LITERAL("l"), listing_of(stale_ms + 1, scratch));
}

bool leat__groups_need_compaction(const leat__groups *groups, int64_t stale_ms, leat_arena *scratch)
{
    leat_entry first;
    return groups->count || leat_iterator_next(find_stale(groups, stale_ms, scratch), &first);
}

static leat_error *find_listed(leat__groups *groups, leat_bytes key, leat_arena *scratch,
                               leat__group **out)
{
    uint32_t bucket;
    size_t head = LISTING_BYTES + sizeof bucket;
    if (key.size >= head) {
        memcpy(&bucket, (const char *)key.data + LISTING_BYTES, sizeof bucket);
        leat_bytes partition = {(const char *)key.data + head, key.size - head};
        leat_error *error = leat__groups_find(groups, partition, be32toh(bucket), scratch, out);
        if (error || (*out && (*out)->listed_ms)) return error;
    }
    return leat__lake_format_error("the list of file groups with logs", 0);
}

static leat_error *enrol(leat__group *group, leat__compaction *compaction)
{
    if (group->compacted) return NULL;
    char file_id[LEAT__FILE_ID_BYTES];
    leat__group_file_id(group, "", file_id);
    return leat__compaction_add(compaction, group->partition, file_id, group->slice,
                                &group->compacted);
}

leat_error *leat__groups_choose(leat__groups *groups, int64_t stale_ms, leat_arena *scratch,
                                leat__compaction *compaction)
{
    leat_error *error = NULL;
    leat_iterator *stale = find_stale(groups, stale_ms, scratch);
    for (leat_entry entry;
         !error && !leat__compaction_is_full(compaction) && leat_iterator_next(stale, &entry);) {
        leat__group *group = NULL;
        error = find_listed(groups, entry.key, scratch, &group);
        if (!error && group) error = enrol(group, compaction);
    }
    for (leat__group *group = groups->first; group && !error; group = group->next)
        if (compaction->count < MOST_UNHURRIED && !leat__compaction_is_full(compaction))
            error = enrol(group, compaction);
    groups->kept = groups->count;
    return error;
}

void leat__groups_release(leat__groups *groups)
{
    for (leat__group *group = groups->first, *next; group; group = next) {
        next = group->next;
        free_group(group);
    }
}

void leat__group_file_id(const leat__group *group, const char *instant,
                         char out[LEAT__FILE_ID_BYTES])
{
    if (group->slice) {
        const char *name = leat__path_name(group->slice->base_file->path);
        snprintf(out, LEAT__FILE_ID_BYTES, "%.*s", (int)strcspn(name, "_"), name);
        return;
    }
    char seed[LEAT__INSTANT_BYTES + 16];
    snprintf(seed, sizeof seed, "%s%016" PRIx64, instant,
             (uint64_t)XXH3_64bits(group->partition, group->partition_bytes));
    leat__file_id(leat_text(seed), group->bucket, out);
}

leat_error *leat__groups_find_stored(leat__groups *groups, leat_bytes key, leat_arena *scratch,
                                     leat__group **out)
{
    uint32_t bucket;
    if (key.size < 1 + sizeof bucket) return leat__lake_format_error("a file group's key", 0);
    memcpy(&bucket, (const char *)key.data + 1, sizeof bucket);
    leat_bytes partition = {(const char *)key.data + 1 + sizeof bucket,
                            key.size - 1 - sizeof bucket};
    return leat__groups_find(groups, partition, be32toh(bucket), scratch, out);
}

leat_error *leat__group_slice_in(const leat__group *group, leat_store *store, leat_arena *arena,
                                 leat__lake_slice **out)
{
    leat_bytes stored = leat_store_get(store, key_of(group, arena));
    *out = NULL;
    return stored.data ? leat__slice_decode(stored, arena, out) : NULL;
}
