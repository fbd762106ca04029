/** Bytes that are written in order and read back: in memory while they are few, and then in a
 *  temporary file that has no name. One thread at a time. */
#ifndef LEAT_LAKE_SINK_TAPE_H
#define LEAT_LAKE_SINK_TAPE_H

#include "lake/blob.h"

typedef struct leat__tape {
    const char *folder; /**< Borrowed. The system's is used if it does not exist. */
    int file;
    uint64_t file_bytes;
    leat_buf tail;
} leat__tape;

static inline leat__tape leat__tape_in(const char *folder)
{
    return (leat__tape){.folder = folder, .file = -1};
}

static inline uint64_t leat__tape_size(const leat__tape *tape)
{
    return tape->file_bytes + tape->tail.size;
}

/** As an outlet's `write`. */
leat_error *leat__tape_write(leat_bytes piece, void *tape);

/** The same, with the usual case inline. */
static inline leat_error *leat__tape_put(leat__tape *tape, leat_bytes piece)
{
    leat_buf *tail = &tape->tail;
    if (piece.size >= tail->capacity - tail->size || tail->failed)
        return leat__tape_write(piece, tape);
    memcpy(tail->data + tail->size, piece.data, piece.size);
    tail->size += piece.size;
    return NULL;
}

leat__blob leat__tape_part(const leat__tape *tape, uint64_t start, uint64_t size);

/** Empties it, but keeps as much of its file as it had filled. Writing over the system's cached
 *  pages costs far less than having new ones. */
void leat__tape_rewind(leat__tape *tape);

/** Leaves it empty, and usable. */
void leat__tape_release(leat__tape *tape);

#endif
