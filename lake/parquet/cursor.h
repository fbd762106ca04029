/** Walks the entries of one leaf's chunks, with one page decompressed at a time. */
#ifndef LEAT_LAKE_PARQUET_CURSOR_H
#define LEAT_LAKE_PARQUET_CURSOR_H

#include "base/hints.h"
#include "lake/parquet/codec.h"
#include "lake/parquet/values.h"

typedef struct leat__pq_cursor {
    /** The levels of the entry at hand. After a chunk's last they are -1 and 0. */
    int definition, repetition;
    int max_definition, max_repetition;
    uint64_t page_left; /**< Entries after the one at hand. */
    leat__pq_runs definitions, repetitions;
    leat__pq_values values;

    const leat__pq_field *field;
    leat__pq_codecs *codecs;
    int codec;
    leat__binary pages;  /**< Those to come. */
    uint64_t chunk_left; /**< Their entries. */
    leat_buf page;
    leat_error *error; /**< Why a call gave false. The caller takes it. */
} leat__pq_cursor;

void leat__pq_cursor_init(leat__pq_cursor *cursor, const leat__pq_field *field,
                          leat__pq_codecs *codecs);

/** Moves to the chunk's first entry. `bytes` are borrowed, and need slack. */
bool leat__pq_cursor_start(leat__pq_cursor *cursor, const leat__pq_chunk *chunk, leat_bytes bytes);

/** Gives false, with LEAT_ERR_CORRUPT. */
bool leat__pq_cursor_fail(leat__pq_cursor *cursor, const char *what);

/** Opens the next page that has entries. There is one. */
bool leat__pq_cursor_turn(leat__pq_cursor *cursor);

/** Moves on. The value at hand, if it is wanted, must have been taken from `values`. */
LEAT__INLINE bool leat__pq_cursor_advance(leat__pq_cursor *cursor)
{
    if (!cursor->page_left) {
        cursor->definition = -1;
        cursor->repetition = 0;
        if (!cursor->chunk_left) return true;
        if (!leat__pq_cursor_turn(cursor)) return false;
    }
    cursor->page_left--;
    uint32_t definition = 0, repetition = 0;
    if ((cursor->max_definition && !leat__pq_runs_next(&cursor->definitions, &definition)) ||
        (cursor->max_repetition && !leat__pq_runs_next(&cursor->repetitions, &repetition)))
        return leat__pq_cursor_fail(cursor, "a page's levels are damaged");
    cursor->definition = (int)definition;
    cursor->repetition = (int)repetition;
    return true;
}

void leat__pq_cursor_release(leat__pq_cursor *cursor);

#endif
