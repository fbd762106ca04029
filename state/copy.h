/** The inside of a storage, a copy and a store, for the files of this module.
 *
 *  A committed change is stamped with the copy's current *generation*. A flush closes that
 *  generation, and once it has succeeded, every entry stamped with it or an earlier one is *clean*.
 *  The others are *dirty*.
 *
 *  Invariants:
 *  - A key with no entry, or whose entry holds "unknown", has its committed value on the disk.
 *  - An entry stays in memory while it is dirty or has a pending version.
 *  - A dirty entry is in its store's `dirty` list exactly once.
 *  - Entries are freed, and committed values replaced, only between units of work.
 *  - An index that has been built holds every entry that is dirty or pending, and, while the store
 *    is complete, every live one. */
#ifndef LEAT_STATE_COPY_H
#define LEAT_STATE_COPY_H

#include "base/arena.h"
#include "state/changelog.h"
#include "state/disk.h"
#include "state/hash_table.h"
#include "state/index.h"
#include "state/state.h"

struct leat__storage {
    const leat__disks *disks; /**< NULL: everything stays in memory. */
    struct leat__rocks *rocks;
    leat__log log;
    uint64_t hash_seed;
    size_t cache_limit_bytes;

    /* Sums over the copies. */
    atomic_size_t cached_bytes; /**< What commits, flushes and tidying can free. */
    atomic_size_t held_bytes;   /**< What they cannot: waiting for it could last for ever. */
    atomic_size_t dirty_bytes;
    atomic_size_t copy_count;

    /** How far eviction has got. Each copy keeps up with it, so all age at the same pace. */
    _Atomic uint64_t clock_steps;
};

/** The committed value that an entry had when a flush began, kept because it has changed since. */
typedef struct leat__preserved {
    struct leat__preserved *next_in_bucket;
    struct leat__preserved *next_in_store;
    leat__entry *entry;
    leat__value value;
} leat__preserved;

struct leat_store {
    leat__state *state;
    leat__access *access;
    leat__hash_table table;
    leat__entry *recent; /**< The last one found: a put mostly follows a get of the same key. */
    leat__entries open;  /**< In the order of their first write. */
    leat__entries sealed;
    size_t usual_value_size;
    uint64_t reads; /**< These two count from the last commit. */
    uint64_t disk_reads;
    uint64_t hinted_hashes[LEAT__PREFETCH_DISTANCE / 2]; /**< A ring. */
    size_t hint_count;

    const leat_partitioner *partitioner;
    int32_t partition;
    int32_t partitions;
    size_t misplaced_count;

    bool has_index;
    leat__index index;

    size_t clock_hand;
    size_t litter_count;        /**< Entries that came to hold nothing since the last sweep. */
    uint32_t litter_generation; /**< The flush after which they can all go. */

    /* Written under the lock. */
    leat_store *next; /**< In order of name, which is their order on the disk. */
    bool complete;    /**< Every live key is in memory, so a miss needs no disk. */
    bool on_disk;     /**< It is, or is about to be, listed in the disk's summary. */
    leat__entries dirty;
    size_t flushing_count; /**< The first so many of `dirty` belong to the running flush. */
    leat__preserved *preserved;

    size_t name_size;
    char name[];
};

typedef struct leat__undo {
    leat_store *store;
    leat__entry *entry;
    leat__version *replaced; /**< NULL: this was the key's first write of the epoch. */
    bool misplaced;
} leat__undo;

struct leat__state {
    leat__storage *storage;
    void *disk; /**< NULL with no disk. */
    char *name;
    uint64_t hash_seed;

    /* The owner's: the unit of work. */
    leat__undo *undo;
    size_t undo_count;
    size_t undo_capacity;
    leat__version *undone; /**< Kept until the unit ends, since reads may point into them. */
    bool scanning;
    uint32_t scan_generation; /**< Every cursor of the unit sees at least this flush. */
    leat_iterator *iterators; /**< Those with a disk cursor. */
    leat_arena scan_arena;
    leat_buf disk_key;
    leat_buf disk_value;

    /* The owner's: epochs and memory. */
    bool open_parity;
    size_t open_bytes;
    bool has_sealed;
    size_t sealed_bytes;
    size_t sealed_log_bytes;
    leat__position sealed_position;
    leat_buf sealed_progress;
    leat__changelog_writer writer;
    leat__changelog_assembly assembly;
    leat__pool pool;
    size_t reported_pool_bytes;
    size_t reported_cached_bytes;
    size_t reported_held_bytes;
    uint64_t clock_steps;

    /* Written under the lock. */
    pthread_mutex_t lock;
    leat_store *stores;
    leat__position position;
    leat_buf progress;
    uint32_t generation;
    _Atomic uint32_t clean_generation;
    size_t dirty_bytes;
    size_t unflushed_log_bytes; /**< What a restart would replay. */
    bool position_flushed;
    leat__state_usage usage;
    struct leat__flush *flush; /**< The running one. */

    /* The flusher's. */
    bool flush_timer_running;
    int64_t unflushed_since_ms;
};

static inline uint32_t leat__state_clean_generation(leat__state *state)
{
    return atomic_load_explicit(&state->clean_generation, memory_order_acquire);
}

static inline size_t leat__storage_cached_bytes(const leat__storage *storage)
{
    return atomic_load_explicit(&storage->cached_bytes, memory_order_relaxed);
}

/* storage.c */

/** What `cached_bytes` may reach just now. */
size_t leat__storage_allowance(const leat__storage *storage);
leat_error *leat__storage_check_name(const char *name);

/* state.c */

/** The store of this name, made if need be. NULL if memory ran out. */
leat_store *leat__state_find_store(leat__state *state, leat_bytes name);

/* store.c */

/** Writes into the open epoch with no check and no undo. False if memory ran out. */
bool leat__store_stage(leat_store *store, leat_bytes key, const leat__value *value);

/** Hints that a key will be staged soon, and again when that is nearer. */
void leat__store_prefetch_slot(const leat_store *store, uint64_t hash);
void leat__store_prefetch_entry(const leat_store *store, uint64_t hash);

/** Notes that an entry has come to hold nothing, so that it is swept away in time. */
void leat__store_note_litter(leat_store *store, const leat__entry *entry);

/* iterator.c */

void leat__state_end_scans(leat__state *state);

/** Ends only the iterators that were made within `inner`. */
void leat__state_end_inner_scans(leat__state *state, const leat__inner_unit *inner);

/* epoch.c */

/** Seals the open epoch without encoding it. `log_bytes` is its size in the changelog. */
leat_error *leat__state_close_epoch(leat__state *state, leat__position position,
                                    leat_bytes progress, size_t log_bytes);

/* memory.c */

/** Brings the storage's sums up to date with this copy. */
void leat__state_report_memory(leat__state *state);

/* flush.c */

/** Called under the lock, during a flush, before a dirty entry's committed value is replaced. */
void leat__flush_preserve(struct leat__flush *flush, leat_store *store, leat__entry *entry);

#endif
