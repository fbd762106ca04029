/** One task's part of a key-value store, as a processor sees it.
 *
 *  Threads:  only inside a callback of the task that owns it.
 *  Reads:    they include the task's own uncommitted writes. What they return is borrowed until the
 *            callback returns, even if the key is written again meanwhile.
 *  Failures: no call returns one. A failure marks the context, reads then find nothing, and
 *            whatever the callback goes on to do is undone when it returns. A read that must wait
 *            for the archive acts the same way, and the callback runs again once it can be
 *            answered. */
#ifndef LEAT_STORE_H
#define LEAT_STORE_H

#include <leat/bytes.h>
#include <stdint.h>

LEAT_BEGIN

/** A larger key or value makes the record a bad one. So does writing under a null key. */
#define LEAT_MAX_KEY_BYTES 65535
#define LEAT_MAX_VALUE_BYTES 268435456

typedef struct leat_store leat_store;
typedef struct leat_iterator leat_iterator;

/** Its layout is fixed for good. */
typedef struct leat_entry {
    leat_bytes key;
    leat_bytes value;     /**< Null if the key is absent. */
    int64_t timestamp_ms; /**< The time that it was written with. */
} leat_entry;

/** The value under `key`; null if there is none. */
LEAT_API leat_bytes leat_store_get(leat_store *store, leat_bytes key);
LEAT_API leat_entry leat_store_get_entry(leat_store *store, leat_bytes key);

/** Copies `value` under `key`, with the input record's time. A null value deletes the key. */
LEAT_API void leat_store_put(leat_store *store, leat_bytes key, leat_bytes value);
LEAT_API void leat_store_put_entry(leat_store *store, const leat_entry *entry);
LEAT_API void leat_store_delete(leat_store *store, leat_bytes key);

/** A hint, ahead of other work, that `key` is about to be used. It only warms the CPU's cache. */
LEAT_API void leat_store_prefetch(const leat_store *store, leat_bytes key);

#define LEAT_FOREVER INT64_MAX

/** leat_store_put(), with a TTL for this value in place of the store's: above 0, or LEAT_FOREVER.
 *  The store's policy must have a `ttl_ms`, and its clock applies. */
LEAT_API void leat_store_put_ttl(leat_store *store, leat_bytes key, leat_bytes value,
                                 int64_t ttl_ms);

/* Iterators end when the callback returns, and need no closing. The store may be written while one
 * is open: each key comes at most once, with its value at that moment; a key added since the
 * iterator was made may or may not come. All that a callback reads from the disk stays in memory
 * until it returns, even beyond `memory.bytes`, so scan a large store a part at a time. */

/** Keys from `from` up to but not including `to`, in byte order. A null bound is open. */
LEAT_API leat_iterator *leat_store_range(leat_store *store, leat_bytes from, leat_bytes to);

/** Keys that begin with `prefix`, in byte order. */
LEAT_API leat_iterator *leat_store_prefix(leat_store *store, leat_bytes prefix);

/** Keys written since the last commit began, deleted ones too, in the order of their first write.
 *  A processor's `flush` uses it to emit only each key's last update. What only a policy has
 * changed is left out. In a `flush` that feeds a step with LEAT_OWNS_TIME, such as windows, they
 * come in order of their timestamps, so that none makes another late. */
LEAT_API leat_iterator *leat_store_changes(leat_store *store);

/** What the key that leat_store_changes() gave last held before those writes, even if that would
 *  have expired since. */
LEAT_API leat_bytes leat_iterator_previous(leat_iterator *changes);

/** False at the end, and for a NULL iterator. */
LEAT_API bool leat_iterator_next(leat_iterator *iterator, leat_entry *entry);

/* Stores whose keys end with times. See leat_store_kind. */

/** The entries of `key` whose first time is from `from_ms` to `to_ms`, both included, in order. */
LEAT_API leat_iterator *leat_store_windows(leat_store *store, leat_bytes key, int64_t from_ms,
                                           int64_t to_ms);

/** The time that its `retention_ms` goes by. */
LEAT_API int64_t leat_store_time_ms(const leat_store *store);

typedef enum leat_version_fate {
    LEAT_PUT_NEWEST = 0,
    LEAT_PUT_OLDER = 1,  /**< The key has a later one. */
    LEAT_PUT_TOO_OLD = 2 /**< It lies beyond the retention, and was not written. */
} leat_version_fate;

/** Writes a version, or a deletion, that holds from its timestamp until the key's next one. */
LEAT_API leat_version_fate leat_store_put_version(leat_store *store, const leat_entry *version);

/** The version that held at `time_ms`; LEAT_FOREVER gives the newest. Beyond the retention only a
 *  key's newest can be found. */
LEAT_API leat_entry leat_store_get_version(leat_store *store, leat_bytes key, int64_t time_ms);

LEAT_END
#endif
