/** One copy of one task's state: all its stores, and its place in the changelog.
 *
 *      open ──seal──► sealed ──commit──► committed ──flush──► disk
 *                        └─► changelog ──apply──┘ (on other copies, and after a crash)
 *
 *  The module has no thread and no clock. Three kinds of thread call it:
 *  - the owner (a lane, or whoever restores the copy), one at a time, for all that is not marked;
 *  - one flusher, for leat__state_flush();
 *  - any number of readers, for the calls marked "any thread", which see committed state only. */
#ifndef LEAT_STATE_STATE_H
#define LEAT_STATE_STATE_H

#include "base/arena.h"
#include "base/log.h"
#include "base/message.h"
#include <leat/error.h>
#include <leat/objects.h>
#include <leat/partitioner.h>
#include <leat/store.h>
#include <leat/upgrade.h>

/* Storage: what all the copies on a node share, above all the memory. */

typedef struct leat__storage leat__storage;
typedef struct leat__disks leat__disks; /**< state/disk.h */

typedef struct leat__storage_options {
    size_t memory_bytes;      /**< For every cache, memtable and flush together. */
    const char *folder;       /**< Holds a folder per copy. NULL: no disk and no memory limit. */
    const leat__disks *disks; /**< NULL: RocksDB. */
    leat__log log;
    leat_objects *archive;   /**< May be NULL. It outlives the storage. */
    const char *application; /**< Its folder there. */
    /** An owner wants an archived block: some other thread should call leat__storage_fetch(). */
    void (*want_fetch)(void *user);
    void *user;
} leat__storage_options;

leat_error *leat__storage_open(const leat__storage_options *options, leat__storage **out);
void leat__storage_close(leat__storage *storage);

/** Whether the caches are over their limit, so that owners should tidy and take no more input.
 *  Any thread; cheap enough to ask once a batch. */
bool leat__storage_full(const leat__storage *storage);

/** Whether they are full, or nearly so with much that only a flush can free. Flushes are then due,
 *  and a restore should wait for them, which leaves the lanes room to work. Any thread. */
bool leat__storage_crowded(const leat__storage *storage);

/** The memory that the caches take. Any thread. */
size_t leat__storage_memory_bytes(const leat__storage *storage);

/** Whether a copy of this name is on the disk. Any thread. */
bool leat__storage_has(leat__storage *storage, const char *name);

/** Deletes a copy that is not open. A crash never leaves part of it looking whole. Any thread. */
leat_error *leat__storage_remove(leat__storage *storage, const char *name);

/** Renames a copy that is not open, in place of any named `to`. Any thread. */
leat_error *leat__storage_rename(leat__storage *storage, const char *from, const char *to);

/** Fetches one of the archived blocks that owners want. False if there was none. Any thread. */
bool leat__storage_fetch(leat__storage *storage);

/** Whether the archive was out of reach when a block was last asked of it. Any thread. */
bool leat__storage_fetches_fail(const leat__storage *storage);

/** How many blocks have been asked of the archive. Any thread. */
uint64_t leat__storage_fetch_count(const leat__storage *storage);

/* A copy. */

typedef struct leat__state leat__state;

/** The last epoch that a copy holds. */
typedef struct leat__position {
    uint64_t sequence; /**< 0: none. */
    uint64_t grant;
    int64_t sealed_ms;           /**< The wall clock when it was sealed. */
    int64_t next_offset;         /**< Every later epoch lies at or after this changelog offset. */
    leat__topic_id changelog_id; /**< Of the log that it came from. */
    /** Unless 0, the copy began at this epoch, and lacks entries until a sweep has logged them. */
    uint64_t partial_since;
} leat__position;

/** Opens or makes the copy `name`. A new one belongs to `changelog_id`; an old one keeps its own.
 *  Errors: LEAT_ERR_IO, LEAT_ERR_CORRUPT, LEAT_ERR_VERSION. */
leat_error *leat__state_open(leat__storage *storage, const char *name, leat__topic_id changelog_id,
                             leat__state **out);

/** Drops whatever has not been flushed. No other thread may be using the copy. */
void leat__state_close(leat__state *state);

/** The committed position. `progress`, unless NULL, is set to the bytes that were sealed with that
 *  epoch. Any thread. */
leat__position leat__state_position(leat__state *state, leat_buf *progress);

/** Its sequence, or 0 while the copy is partial. Any thread. */
uint64_t leat__state_whole_sequence(leat__state *state);

/** The position that the disk holds. Any thread. */
leat__position leat__state_durable(leat__state *state);

/** A place in the changelog from which a restore can start. */
typedef struct leat__base {
    uint64_t sequence; /**< 0: the very beginning. */
    int64_t next_offset;
    int64_t wall_ms;       /**< No later record is older. */
    uint64_t logged_bytes; /**< By the task, in all, up to there. */
} leat__base;

/** The bases that committed epochs have named. */
typedef struct leat__bases {
    leat__base swept;         /**< Where the last whole sweep began. */
    int64_t snapshot_floor;   /**< The offset before which the snapshots need nothing. */
    uint64_t oldest_snapshot; /**< The sequence of the oldest that is kept. */
} leat__bases;

/** The changelog offset before which no restore needs anything. Any thread. */
int64_t leat__state_floor(leat__state *state);

/* Processing. */

/** Shared by a task and its stores. */
typedef struct leat__access {
    leat_error *error;      /**< The first failure. While it is set, store calls do nothing. */
    int64_t timestamp_ms;   /**< For leat_store_put(). */
    int64_t stream_time_ms; /**< The task's; -1 before its first record. */
    int64_t latest_wall_ms; /**< It never goes back. */
    bool read_only;         /**< A write fails, with LEAT_ERR_ARGUMENT. */
    /** A read that needs the archive fails at once and sets `stalled`, rather than wait. */
    bool may_stall;
    bool stalled;
    /** For a store that `reports`: a write has removed this expired entry, and is about to replace
     *  it. */
    void (*lapse)(struct leat__access *access, leat_store *store, const leat_entry *entry);
} leat__access;

/** `{0}` is none. <leat/policy.h> describes the fields. */
typedef struct leat__policy {
    int64_t ttl_ms;
    int64_t archive_after_ms;
    int64_t interval_ms;
    bool ttl_by_wall;
    bool archive_by_wall;
    bool compacts;
    bool reports; /**< What expires is wanted. */
} leat__policy;

typedef struct leat__store_options {
    const char *name;
    leat__access *access;
    /* A key that is written here but belongs elsewhere is counted as misplaced. */
    const leat_partitioner *partitioner;
    int32_t partition;
    int32_t partitions;
    leat__policy policy;
    const leat_value_version *value_version; /**< May be NULL. */
    void *owner;
} leat__store_options;

/** The handle for the calls of <leat/store.h>, which the state owns. Asking again for the same name
 *  binds it to the new options. */
leat_error *leat__state_store(leat__state *state, const leat__store_options *options,
                              leat_store **out);

void *leat__store_owner(const leat_store *store);

/** leat_store_range(), of only the keys that are as long as `from`. */
leat_iterator *leat__store_range_alike(leat_store *store, leat_bytes from, leat_bytes to);

/** Puts the open epoch's changes so far in order of their timestamps. No unit may be under way. */
leat_error *leat__store_sort_changes(leat_store *store);

/** Whether memory alone can tell that the store lacks `key`. */
bool leat__store_surely_lacks(leat_store *store, leat_bytes key);

/** Whether the open epoch has put a misplaced key that the store did not hold before. */
bool leat__store_misplaced(const leat_store *store);

/** Sets `*misplaced` to whether any key that the store holds belongs in another partition. It may
 *  read the whole store, and keeps none of it in memory. */
leat_error *leat__store_check_keys(leat_store *store, bool *misplaced);

/** How many records ahead leat__store_prefetch() should be told of each key. */
#define LEAT__PREFETCH_DISTANCE 24

/** A hint that `key` will soon be read or written, which hides the cache misses of a large store.
 *  It changes nothing, and costs a small store next to nothing. Each hint also takes earlier ones a
 *  step further, and a null key does only that. */
void leat__store_prefetch(leat_store *store, leat_bytes key);

/** The same for `key` followed by the last bytes, at most 16, of the key that was used last. */
void leat__store_prefetch_alike(leat_store *store, leat_bytes key, size_t suffix_size);

/** Whether any of the store's entries are in the archive. */
bool leat__store_has_archived(const leat_store *store);

/** A hint that `key` will soon be read, which starts fetching it if it is archived. False if so
 *  much is being fetched that the hint should be given again later. */
bool leat__store_fetch_ahead(leat_store *store, leat_bytes key);

/** Keeps the archived blocks that the unit of work has asked for, so that it finds them when it
 *  runs again; or lets them go with the next unit that is settled. */
void leat__state_hold_blocks(leat__state *state, bool hold);

/** Whether any of those has yet to arrive. */
bool leat__state_awaits_blocks(leat__state *state);

/** Removes an entry on behalf of a policy. It can be undone like any write. */
leat_error *leat__store_erase(leat_store *store, leat_bytes key);

/** Ends a unit of work: its writes can no longer be undone, and its reads and iterators end. */
void leat__state_settle(leat__state *state);

/** A point within the unit of work, and undoing every write since such a point (0: all of them).
 *  Reads and iterators stay valid. */
size_t leat__state_mark(const leat__state *state);
void leat__state_undo(leat__state *state, size_t mark);

/** Where a unit of work began inside another, which rests until the inner one is settled. */
typedef struct leat__inner_unit {
    size_t mark;
    leat_iterator *iterators;
    leat__arena_mark scan_arena;
} leat__inner_unit;

void leat__state_begin_inner(leat__state *state, leat__inner_unit *inner);

/** Ends the inner unit. The outer one's iterators, and its reads from `outer_stores`, stay valid,
 *  but none of its writes so far can be undone any more. */
void leat__state_settle_inner(leat__state *state, const leat__inner_unit *inner,
                              leat_store *const *outer_stores, size_t outer_count);

/** The memory that the open epoch's changes take, roughly. */
size_t leat__state_open_bytes(const leat__state *state);

typedef struct leat__seal {
    uint64_t grant;
    int64_t wall_ms;     /**< Also the write time of the epoch's changes. */
    leat_bytes progress; /**< Opaque here: input positions and stream times. */
    size_t part_bytes;   /**< No changelog record is larger. */
} leat__seal;

typedef struct leat__sealed {
    uint64_t sequence;
    const leat_bytes *parts; /**< The changelog records' values: at least one. */
    size_t part_count;
} leat__sealed;

/** Turns the open epoch into the sealed one, of which there must be none. Any thread may read
 *  `*sealed` until leat__state_commit() or leat__state_discard(). */
leat_error *leat__state_seal(leat__state *state, const leat__seal *seal, leat__sealed *sealed);

/** Kafka has committed the sealed epoch, whose records lie before `next_offset`. Cannot fail. */
void leat__state_commit(leat__state *state, int64_t next_offset);

/** Forgets the open and sealed epochs, and any that leat__state_apply() holds only part of. */
void leat__state_discard(leat__state *state);

/** Evicts flushed entries as memory requires. Call it often, between units of work, busy or not. */
void leat__state_tidy(leat__state *state);

/* Following the changelog. */

#define LEAT__LOST_STATE_FIX                                                                       \
    "start a node whose state folder has them, put back the archive, or rebuild the state from "   \
    "the input with `leat reset`"

/** Takes the changelog record at `offset`. An epoch takes effect with its last part, and epochs
 * that the copy holds already are passed over.
 *  Errors: LEAT_ERR_DATA_LOSS (a gap, with the missing range), LEAT_ERR_CORRUPT (also when the log
 *  has this copy's last sequence number under another grant), LEAT_ERR_VERSION. */
leat_error *leat__state_apply(leat__state *state, int64_t offset, leat_bytes value);

/** Lets an empty copy start at whichever epoch comes first, and be partial if that is not 1. */
void leat__state_begin_anywhere(leat__state *state);

/* Flushing. */

/** Makes a flush due unless the disk holds the epoch `sequence`. True if it does. Any thread. */
bool leat__state_want_durable(leat__state *state, uint64_t sequence);

/** Whether so much is unflushed, or for so long, or memory is so short, that a flush is worth it.
 *  The flusher calls it several times a second, with a steady clock. */
bool leat__state_flush_due(leat__state *state, int64_t now_ms);

/** Writes the committed changes and their position to the disk, durably and all or nothing, while
 *  the owner works on. After an error, such as a full disk, nothing is lost: call it again. */
leat_error *leat__state_flush(leat__state *state);

/** The last epoch that may have changed a store. Any thread. */
uint64_t leat__state_changed(leat__state *state);

/** Whether flushes have deleted keys since the last call. For the flusher. */
bool leat__state_take_deletions(leat__state *state);

/** The disk's `reclaim` and `interrupt`. Any thread. */
void leat__state_reclaim(leat__state *state, int64_t oldest_ms, bool idle);
void leat__state_interrupt(leat__state *state);

/* Queries. Any thread. A read that needs the archive may fail with LEAT_ERR_UNAVAILABLE, and
 * one of a value of another version as leat__upgrade() does. */

typedef struct leat__reading {
    const leat_value_version *value_version; /**< Asked: the build's. NULL: 0. */
    bool impatient; /**< Asked: set `must_wait`, rather than wait for the archive. */
    bool bare;      /**< Asked: leave `progress` as it is. */
    bool must_wait;
    bool found;
    leat_buf value;
    int64_t timestamp_ms;
    leat_buf progress;       /**< Of the epoch at which the value was read. */
    leat__position position; /**< Likewise. */
} leat__reading;

/** Fills `reading`, reusing its buffers. A store that the copy has never seen is empty. */
leat_error *leat__state_read(leat__state *state, const char *store, leat_bytes key,
                             leat__reading *reading);

typedef struct leat__scan {
    /* What is asked: keys from `from` up to but not including `to`. A null bound is open. */
    leat_bytes from;
    leat_bytes to;
    size_t most;                             /**< At least 1. */
    size_t most_bytes;                       /**< Likewise. The entry that passes it is the last. */
    leat_arena *arena;                       /**< Holds the answer. */
    const leat_value_version *value_version; /**< The build's. NULL: 0. */

    leat_entry *entries;
    size_t count;    /**< After many deletions, fewer than would fit. */
    leat_bytes next; /**< Where to go on from; null at the end of the range. */
    leat_bytes progress;
    leat__position position;
} leat__scan;

/** The start of a range, as it stood at one epoch. */
leat_error *leat__state_scan(leat__state *state, const char *store, leat__scan *scan);

typedef struct leat__state_usage {
    uint64_t reads;      /**< Gets by processors, up to the last commit. */
    uint64_t disk_reads; /**< Those that memory could not answer. */
    uint64_t disk_bytes;
    uint64_t archived_entries; /**< Some may be dead, until their file is rewritten. */
    uint64_t archived_bytes;
} leat__state_usage;

leat__state_usage leat__state_measure(leat__state *state);

#endif
