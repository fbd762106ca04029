/** The bytes of the changelog. An epoch's *body* holds its progress and its changes; it is cut into
 *  parts at any byte, and each part travels in an envelope. docs/formats.md has the layout. */
#ifndef LEAT_STATE_CHANGELOG_H
#define LEAT_STATE_CHANGELOG_H

#include "state/entry.h"
#include "state/state.h"
#include "state/varint.h"
#include <leat/arena.h>

/** The most that an envelope adds to its part of the body. */
#define LEAT__ENVELOPE_BYTES 64

typedef struct leat__envelope {
    uint64_t sequence;
    uint64_t grant;
    int64_t sealed_ms;
    uint32_t part;
    uint32_t part_count;
    leat_bytes body;
} leat__envelope;

/** `{0}` is a writer. It keeps its memory from epoch to epoch only while that is little. */
typedef struct leat__changelog_writer {
    leat_buf body;
    leat_buf records;
    leat_buf parts; /**< An array of leat_bytes. */
    int64_t sealed_ms;
    int64_t timestamp_ms;
} leat__changelog_writer;

void leat__changelog_begin(leat__changelog_writer *writer, int64_t sealed_ms, leat_bytes progress);
/** Entries that a sweep logs again, as they were before the epoch. It comes before any store. */
void leat__changelog_echo(leat__changelog_writer *writer, leat_bytes echo);
/** Exactly `change_count` changes follow. */
void leat__changelog_store(leat__changelog_writer *writer, leat_bytes name, size_t change_count);
void leat__changelog_change(leat__changelog_writer *writer, leat_bytes key,
                            const leat__value *value);
/** `*sealed` borrows from the writer until leat__changelog_committed(), or the next epoch. */
leat_error *leat__changelog_finish(leat__changelog_writer *writer, uint64_t sequence,
                                   uint64_t grant, size_t part_bytes, leat__sealed *sealed);
void leat__changelog_committed(leat__changelog_writer *writer);
size_t leat__changelog_writer_bytes(const leat__changelog_writer *writer);
void leat__changelog_writer_free(leat__changelog_writer *writer);

/** Checks and opens a record. The envelope's body is borrowed from `arena`. */
leat_error *leat__changelog_open(leat_bytes record, leat_arena *arena, leat__envelope *envelope);

/** The parts of an epoch that have arrived so far. */
typedef struct leat__changelog_assembly {
    leat__envelope first; /**< Without its body. */
    uint32_t next_part;   /**< 0: none has. */
    leat_buf body;
} leat__changelog_assembly;

/** Takes the next part. `*body` is the epoch's once it is whole, and else null. It borrows from the
 *  envelope or the assembly, which the caller then frees and zeroes.
 *  Errors: LEAT_ERR_DATA_LOSS, for parts that are missing. */
leat_error *leat__changelog_assemble(leat__changelog_assembly *assembly,
                                     const leat__envelope *envelope, leat_bytes *body);

typedef struct leat__changelog_reader {
    leat__unpacker in;
    leat_bytes progress;
    leat_bytes echo; /**< A list of state/pairs.h, with keys as the disk has them. */
    int64_t sealed_ms;
    int64_t timestamp_ms;
    uint64_t changes_left; /**< Of the current store. */
    bool unknown_flags;
} leat__changelog_reader;

leat__changelog_reader leat__changelog_read(leat_bytes body, int64_t sealed_ms);
/** Both are false at the end, and where the body cannot be read. */
bool leat__changelog_next_store(leat__changelog_reader *reader, leat_bytes *name);
bool leat__changelog_next_change(leat__changelog_reader *reader, leat_bytes *key,
                                 leat__value *value);
/** Why the reader stopped, or NULL if it reached the end. */
leat_error *leat__changelog_read_error(const leat__changelog_reader *reader);

#endif
