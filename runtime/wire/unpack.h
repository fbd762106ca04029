/** From what one fetch brought for a partition to its committed records, in two steps:
 *
 *     piece (as fetched) --spread--> sheet (checked, expanded, committed only) --read--> messages
 *
 *  Input waits in its compressed form, and is expanded just before it is used. Nothing here does
 *  I/O or takes a lock. */
#ifndef LEAT_RUNTIME_WIRE_UNPACK_H
#define LEAT_RUNTIME_WIRE_UNPACK_H

#include "base/arena.h"
#include "runtime/wire/batch.h"
#include "topology/task.h"

/** A transaction that the broker lists as aborted. */
typedef struct leat__wire_abort {
    int64_t producer; /**< -1 once its marker has been passed. */
    int64_t first_offset;
} leat__wire_abort;

typedef struct leat__wire_piece {
    leat__unpacker batches; /**< Those not yet spread. */
    leat__wire_abort *aborts;
    size_t abort_count;
} leat__wire_piece;

/** Records' bytes, which messages point into. Whoever drops the last use frees it. */
typedef struct leat__wire_sheet {
    size_t uses;
    size_t unread;          /**< Records. */
    int64_t end_offset;     /**< After the last batch that was spread, aborted ones included. */
    leat__unpacker rest;    /**< For each later batch, its leat__wire_batch and its records. */
    leat__wire_batch batch; /**< `count` is what is left of it. */
    leat__unpacker records;
    uint8_t bytes[];
} leat__wire_sheet;

typedef struct leat__wire_unpacker {
    leat__wire_codecs codecs;
    leat_buf scratch;
} leat__wire_unpacker;

/** Makes a sheet, with one use, of the next batches of a piece that has some. Returns NULL, or why
 *  the very next batch cannot be read. */
const char *leat__wire_spread(leat__wire_unpacker *unpacker, leat__wire_piece *piece,
                              leat__wire_sheet **out);

/** Reads on, passing over records before `*next`, which it moves past those that it gives. Headers
 *  go in `arena`. Returns how many; with `*fault` set, the record after them cannot be read. */
size_t leat__wire_read(leat__wire_sheet *sheet, int64_t *next, leat__message *messages, size_t room,
                       leat_arena *arena, const char **fault);

/** Accepts NULL. */
void leat__wire_sheet_drop(leat__wire_sheet *sheet);

void leat__wire_unpacker_release(leat__wire_unpacker *unpacker);

#endif
