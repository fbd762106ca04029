/** What a copy needs of a disk: an ordered map of bytes that changes in atomic, durable steps.
 *  RocksDB is one such disk, and the simulator has another. */
#ifndef LEAT_STATE_DISK_H
#define LEAT_STATE_DISK_H

#include <leat/bytes.h>
#include <leat/error.h>
#include <stdint.h>

typedef struct leat__disks leat__disks;

/** A null key marks the end of a series. In a write, a null value deletes the key. */
typedef struct leat__pair {
    leat_bytes key;
    leat_bytes value;
} leat__pair;

/** Gives the next pair of a write, in rising key order, borrowed until the next call. */
typedef leat_error *leat__pair_source(void *source, leat__pair *pair);

/** Any thread may read a disk, also while one thread writes it. Keys are never empty. */
struct leat__disks {
    void *user;

    bool (*has)(void *user, const char *name);
    /** Succeeds if there is no such disk. */
    leat_error *(*remove)(void *user, const char *name);
    /** Makes the disk if there is none. */
    leat_error *(*open)(void *user, const char *name, void **disk);
    /** Every cursor has been closed. */
    void (*close)(void *disk);

    /** Appends the value, if there is one, to `value`. */
    leat_error *(*get)(void *disk, leat_bytes key, leat_buf *value, bool *found);
    /** Writes all the pairs, at least one, or none. They are durable if it succeeds. */
    leat_error *(*write)(void *disk, leat__pair_source *next, void *source);

    /** A cursor over the keys from `from` up to but not including `to`, which outlive it. A key
     *  that is written meanwhile may show as it was before or after. */
    leat_error *(*cursor_open)(void *disk, leat_bytes from, leat_bytes to, void **cursor);
    /** `*pair` is borrowed until the next call on this cursor. */
    leat_error *(*cursor_next)(void *cursor, leat__pair *pair);
    void (*cursor_close)(void *cursor);

    /** The bytes that it takes up. NULL: not known. */
    uint64_t (*size)(void *disk);
};

#endif
