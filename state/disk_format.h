/** How a copy lies on its disk. docs/formats.md has the layout. */
#ifndef LEAT_STATE_DISK_FORMAT_H
#define LEAT_STATE_DISK_FORMAT_H

#include "state/copy.h"

/** No store has an empty name, so this comes before every entry. */
#define LEAT__SUMMARY_KEY LEAT_LITERAL("\0")

/** The bytes before each of a store's keys: its name, with the NUL. */
static inline size_t leat__disk_prefix_size(const leat_store *store)
{
    return store->name_size + 1;
}

/** Appends the key as the disk has it. */
void leat__disk_key(const leat_store *store, leat_bytes key, leat_buf *out);

/** False unless it is the key of an entry. */
bool leat__disk_key_split(leat_bytes disk_key, leat_bytes *store, leat_bytes *key);

/** Fills two empty buffers with the disk's bounds for a range of the store. A null bound is open.
 */
void leat__disk_range(const leat_store *store, leat_bytes from, leat_bytes to, leat_buf *disk_from,
                      leat_buf *disk_to);

/** The most that the disk's form adds to a value. */
#define LEAT__DISK_VALUE_HEADER_BYTES (1 + 2 * LEAT__VARINT_MAX_BYTES)

/** Writes a value that is not null as the disk has it, and returns where that ends. */
char *leat__disk_value_put(char *out, const leat__value *value);

/** `*value` borrows from `stored`. LEAT_OK, LEAT_ERR_CORRUPT or LEAT_ERR_VERSION. */
leat_error_code leat__stored_value(leat_bytes stored, leat__value *value);

/** The same, with an error that names the copy. */
leat_error *leat__disk_value_read(const leat__state *state, leat_bytes stored, leat__value *value);

/** Reads a key from the disk. `*value` borrows from `value_space`. Any thread. */
leat_error *leat__disk_fetch(const leat_store *store, leat_bytes key, leat_buf *key_space,
                             leat_buf *value_space, leat__value *value);

/** Appends the summary of the committed epoch. The caller holds the lock. */
void leat__disk_summary_write(const leat__state *state, leat_buf *out);

/** The position in a summary. */
leat_error *leat__disk_summary_position(const leat__state *state, leat_bytes stored,
                                        leat__position *position);

/** Gives a copy that is being opened its position and its stores, if the disk has any. */
leat_error *leat__disk_summary_load(leat__state *state);

#endif
