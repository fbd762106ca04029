/** The value of a repartition topic's record: many records in one.
 *
 *      pack    F5 'L' 'P' | version: 1 byte | count: 4 bytes | count x record
 *      record  timestamp: 8 bytes | key: field | value: field | headers: varint | headers x header
 *      header  name: field | value: field
 *      field   varint: 0 for null, else size + 1 | the bytes
 *
 *  Fixed numbers are little-endian; varints are LEB128 of at most five bytes. */
#ifndef LEAT_TOPOLOGY_PACK_H
#define LEAT_TOPOLOGY_PACK_H

#include <leat/arena.h>
#include <leat/error.h>
#include <leat/record.h>

enum {
    LEAT__PACK_HEAD_BYTES = 8,
    LEAT__PACK_KEY_BYTES = 4 /**< The record's key is the partition of the task that wrote it. */
};

/** UINT32_MAX if the key names none. */
uint32_t leat__pack_sender(leat_bytes key);

/** Writes the LEAT__PACK_HEAD_BYTES that open a pack. */
void leat__pack_write_head(char *out, uint32_t count);

/** The most that leat__pack_write() needs for `record`. */
size_t leat__pack_bound(const leat_record *record);

/** Returns the size written. The record's bound must be below 4 GiB. */
size_t leat__pack_write(char *out, const leat_record *record);

/** Checks the whole of `pack`, and counts its records, the first of which is at the position
 *  LEAT__PACK_HEAD_BYTES. Errors: LEAT_ERR_BAD_RECORD, LEAT_ERR_VERSION. */
leat_error *leat__pack_check(leat_bytes pack, int32_t *count);

/** Reads the record at `position`, borrowing its bytes, and returns the position after it; 0 if
 *  there is no whole record, or if `arena` ran out. With no `arena` the headers are left out. */
size_t leat__pack_read(leat_bytes pack, size_t position, leat_arena *arena, leat_record *record);

/** The timestamp of the record at `position`; -1 if there is none. */
int64_t leat__pack_timestamp(leat_bytes pack, size_t position);

#endif
