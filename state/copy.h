/** The inside of a storage, a copy and a store, for the files of this module.
 *
 *  A committed change is stamped with the copy's current *generation*. A flush closes that
 *  generation, and once it has succeeded, every entry stamped with it or an earlier one is *clean*.
 *  The others are *dirty*.
 *
 *  Invariants:
 *  - A key with no entry, or whose entry holds "unknown", has its committed value on the disk.
 *  - An entry stays in memory while it has a pending version, and while it is dirty unless both it
 *    and the disk say that its key is absent.
 *  - A dirty entry is in its store's `dirty` list exactly once.
 *  - Entries are freed, and committed values replaced, only between units of work.
 *  - An index that has been built holds every entry that is dirty or pending, and, while the store
 *    is complete, every live one. */
#ifndef LEAT_STATE_COPY_H
#define LEAT_STATE_COPY_H

#include "base/arena.h"
#include "state/archive.h"
#include "state/changelog.h"
#include "state/cold_cache.h"
#include "state/disk.h"
#include "state/expiry.h"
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

    const char *application;
    leat__cold_cache cold;
    atomic_int move_count; /**< Of large batches on their way to the archive. */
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
    void *owner;
    leat__hash_table table;
    leat__entry *recent; /**< The last one found: a put mostly follows a get of the same key. */
    leat__writes open;   /**< In the order of their first write. */
    leat__writes sealed;
    size_t usual_write_count; /**< Of the last epoch. */
    size_t usual_value_size;
    uint64_t reads; /**< These two count from the last commit. */
    uint64_t disk_reads;
    uint64_t hinted_hashes[LEAT__PREFETCH_DISTANCE / 3 * 2]; /**< A ring. */
    size_t hint_count;

    const leat_partitioner *partitioner;
    int32_t partition;
    int32_t partitions;
    size_t misplaced_count;

    leat__policy policy;
    const leat_value_version *value_version;
    bool ages;     /**< It has a policy, an expiry or a catalogue. */
    bool filtered; /**< That, or it writes a version, so stored values are not all. */

    uint64_t moving_since; /**< Unless 0, the sequence in the names of files on their way. */

    bool has_index;
    leat__index index;

    size_t clock_hand;
    size_t litter_count;        /**< Entries that came to hold nothing since the last sweep. */
    uint32_t litter_generation; /**< The flush after which they can all go. */
    size_t traceless_count;     /**< Of those, the ones that need not wait for it; roughly. */

    /* Written under the lock. */
    leat_store *next; /**< In order of name, which is their order on the disk. */
    bool complete;    /**< Every live key is in memory, so a miss needs no disk. */
    bool on_disk;     /**< It is, or is about to be, listed in the disk's summary. */
    leat__entries dirty;
    size_t flushing_count; /**< The first so many of `dirty` belong to the running flush. */
    leat__preserved *preserved;
    bool expires; /**< It has, or once had, a TTL. */
    leat__expiry expiry;
    leat__catalogue *catalogue; /**< NULL if nothing is archived. */

    size_t name_size;
    char name[];
};

typedef struct leat__undo {
    leat_store *store;
    leat__entry *entry;
    leat__version *replaced; /**< NULL: this was the key's first write of the epoch. */
    uint32_t pending;        /**< Then the entry's before it, which is of the sealed epoch. */
    bool misplaced;
} leat__undo;

struct leat__state {
    leat__storage *storage;
    void *disk; /**< NULL with no disk. */
    char *name;
    leat__archive archive;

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
    leat_buf blocks;   /**< Pointers to the cold blocks that it has pinned. */
    size_t last_block; /**< The one of those that was last found. */
    bool holds_blocks;
    atomic_bool reads_disk; /**< Any thread may look. */

    /* The owner's: epochs and memory. */
    bool open_parity;
    size_t open_bytes;
    bool has_sealed;
    size_t sealed_bytes;
    size_t sealed_log_bytes;
    leat__position sealed_position;
    leat_buf sealed_progress;
    leat_buf echo;         /**< What a sweep adds to the open epoch. */
    uint64_t logged_bytes; /**< By the active task and those before it, less echoes; roughly. */
    bool begins_anywhere;
    struct leat__ledger_effect *ledger_effects; /**< Of the sealed epoch. */
    size_t catalogue_bytes;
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
    uint64_t changed_sequence; /**< The last that may have changed a store or a catalogue. */
    leat__position durable;
    uint64_t wanted_durable;
    leat__bases bases;
    leat__state_usage usage;
    struct leat__flush *flush; /**< The running one. */

    /* The flusher's. */
    bool flush_deleted;
    bool flush_timer_running;
    int64_t unflushed_since_ms;
};

static inline uint32_t leat__state_clean_generation(leat__state *state)
{
    return atomic_load_explicit(&state->clean_generation, memory_order_acquire);
}

/** For the owner: the newest write of an entry that is pending. */
static inline leat__write *leat__store_write_of(const leat_store *store, const leat__entry *entry)
{
    const leat__writes *epoch =
        entry->parity == store->state->open_parity ? &store->open : &store->sealed;
    return &epoch->items[entry->pending - 1];
}

/** The value that the owner sees. */
static inline leat__value leat__store_current(const leat_store *store, const leat__entry *entry)
{
    if (!entry->pending) return leat__entry_committed(entry);
    return leat__version_value(leat__store_write_of(store, entry)->version);
}

static inline size_t leat__storage_cached_bytes(const leat__storage *storage)
{
    return atomic_load_explicit(&storage->cached_bytes, memory_order_relaxed);
}

/** Under the lock: the catalogue for a query, which releases it. A partial copy has none to give,
 *  since it may lack the masks. */
static inline leat__catalogue *leat__store_lend_catalogue(const leat_store *store)
{
    return store->state->position.partial_since ? NULL : leat__catalogue_retain(store->catalogue);
}

/** Under the lock, or for the owner. */
static inline int64_t leat__state_locked_floor(const leat__state *state)
{
    const leat__bases *bases = &state->bases;
    int64_t swept = bases->swept.next_offset;
    return swept > bases->snapshot_floor ? swept : bases->snapshot_floor;
}

/** For the owner: the sequence that the open epoch will have. */
static inline uint64_t leat__state_open_sequence(const leat__state *state)
{
    return state->position.sequence + 1 + state->has_sealed;
}

/** For the owner: the committed position, as a base. */
static inline leat__base leat__state_base(const leat__state *state, int64_t wall_ms)
{
    return (leat__base){state->position.sequence, state->position.next_offset,
                        state->has_sealed ? state->sealed_position.sealed_ms : wall_ms,
                        state->logged_bytes};
}

/* storage.c */

/** What `cached_bytes` may reach just now. */
size_t leat__storage_allowance(const leat__storage *storage);
leat_error *leat__storage_check_name(const char *name);

/* state.c */

/** NULL if the copy has no such store. */
leat_store *leat__state_known_store(leat__state *state, leat_bytes name);

/** The store of this name, made if need be. NULL if memory ran out. */
leat_store *leat__state_find_store(leat__state *state, leat_bytes name);

/** leat__state_position(), for a caller that holds the lock. */
leat__position leat__state_locked_position(const leat__state *state, leat_buf *progress);

/* store.c */

/** Writes into the open epoch with no check and no undo. False if memory ran out. */
bool leat__store_stage(leat_store *store, leat_bytes key, const leat__value *value);

/** What is stored under a key on this node, unfiltered. It caches what it reads. */
leat_error *leat__store_stored(leat_store *store, leat_bytes key, leat__value *value);

/** What a reader saw of an entry that the open epoch has written, before that. */
leat_error *leat__store_previous(leat_store *store, leat__entry *entry, leat_bytes *content);

/** Writes into the open epoch, so that it can be undone, with no check of the key's partition. */
leat_error *leat__store_write(leat_store *store, leat_bytes key, const leat__value *value);

/** Hints that a key will be staged soon, and again when that is nearer. */
void leat__store_prefetch_slot(const leat_store *store, uint64_t hash);
void leat__store_prefetch_entry(const leat_store *store, uint64_t hash);

/** Notes that an entry has come to hold nothing, so that it is swept away in time. */
void leat__store_note_litter(leat_store *store, const leat__entry *entry);

/* filter.c: the record path of a store that is `filtered`. */

/** By the task's clocks as they stand. */
leat__expiry leat__store_expiry(const leat_store *store);

/** What a reader sees of `key`, under which this node stores `*value`. */
leat_error *leat__filter_read(leat_store *store, leat_bytes key, leat__value *value);

/** The same, by the times of the last commit. */
leat_error *leat__filter_read_committed(leat_store *store, leat_bytes key, leat__value *value);

/** Turns what a user writes into what is stored. `ttl_ms` is 0 for the policy's. It may borrow from
 *  the unit of work. */
leat_error *leat__filter_write(leat_store *store, leat_bytes key, int64_t ttl_ms,
                               leat__value *value);

/** The owner's way to a block, which stays until the unit of work is settled. */
leat_error *leat__store_block(void *store, leat__cold_file *file, size_t index, size_t ahead,
                              leat_bytes *pairs);
void leat__state_release_blocks(leat__state *state);

/** Gives `*content`, which is that of `value`, the build's version until the unit of work ends. */
leat_error *leat__store_upgrade(leat_store *store, const leat__value *value, leat_bytes *content);

/** Gives an entry other content, of the build's version. It keeps its age. */
leat_error *leat__store_rewrite(leat_store *store, leat_bytes key, const leat__value *old,
                                leat_bytes content, leat__author author);

/** Removes what this node stores under a key, where no read can tell. Between units of work. */
leat_error *leat__store_shed(leat_store *store, leat_bytes key);

/* iterator.c */

/** Memory that lasts until the unit of work is settled. */
leat_arena *leat__state_unit_arena(leat__state *state);

void leat__state_end_scans(leat__state *state);

/** Ends only the iterators that were made within `inner`. */
void leat__state_end_inner_scans(leat__state *state, const leat__inner_unit *inner);

/* epoch.c */

/** Seals the open epoch without encoding it. `log_bytes` is its size in the changelog. */
leat_error *leat__state_close_epoch(leat__state *state, leat__position position,
                                    leat_bytes progress, size_t log_bytes);

/** Forgets the store's writes of both epochs. */
void leat__store_drop_writes(leat_store *store);

/* memory.c */

/** Brings the storage's sums up to date with this copy. */
void leat__state_report_memory(leat__state *state);

/* flush.c */

/** Called under the lock, during a flush, before a dirty entry's committed value is replaced. */
void leat__flush_preserve(struct leat__flush *flush, leat_store *store, leat__entry *entry);

#endif
