#include "lake/sink/tape.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TAIL_BYTES ((size_t)256 << 10)

static leat_error *failure(const leat__tape *tape, const char *verb)
{
    char text[128];
    return leat_error_fix(leat_error_new(LEAT_ERR_IO, "cannot %s a temporary file in %s: %s", verb,
                                         tape->folder, strerror_r(errno, text, sizeof text)),
                          "check the room and the rights there, or change `state.dir`");
}

static leat_error *open_file(leat__tape *tape)
{
    if (!tape->folder || access(tape->folder, F_OK) != 0) tape->folder = P_tmpdir;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.leat-spill-XXXXXX", tape->folder);
    if ((tape->file = mkostemp(path, O_CLOEXEC)) < 0) return failure(tape, "make");
    unlink(path);
    return NULL;
}

static leat_error *write_file(leat__tape *tape, leat_bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t size = pwrite(tape->file, (const char *)bytes.data + done, bytes.size - done,
                              (off_t)(tape->file_bytes + done));
        if (size < 0 && errno == EINTR) continue;
        if (size < 0) return failure(tape, "write");
        done += (size_t)size;
    }
    tape->file_bytes += bytes.size;
    return NULL;
}

leat_error *leat__tape_write(leat_bytes piece, void *user)
{
    leat__tape *tape = user;
    if (tape->tail.size + piece.size > TAIL_BYTES) {
        leat_error *error = tape->file < 0 ? open_file(tape) : NULL;
        if (error || (error = write_file(tape, leat_buf_bytes(&tape->tail)))) return error;
        leat_buf_clear(&tape->tail);
        if (piece.size > TAIL_BYTES) return write_file(tape, piece);
    }
    leat_buf_append(&tape->tail, piece);
    return tape->tail.failed ? leat_error_no_memory() : NULL;
}

static leat_error *read_part(const leat__blob *blob, uint64_t offset, size_t size, leat_buf *out)
{
    const leat__tape *tape = blob->source;
    char *at = leat_buf_reserve(out, size);
    if (!at) return leat_error_no_memory();
    size_t done = 0;
    while (done < size && offset + done < tape->file_bytes) {
        uint64_t filed = tape->file_bytes - (offset + done); /* What lies beyond is stale. */
        ssize_t got =
            pread(tape->file, at + done, size - done < filed ? size - done : (size_t)filed,
                  (off_t)(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return failure(tape, "read");
        done += (size_t)got;
    }
    if (done < size)
        memcpy(at + done, tape->tail.data + (offset + done - tape->file_bytes), size - done);
    out->size += size;
    return NULL;
}

leat__blob leat__tape_part(const leat__tape *tape, uint64_t start, uint64_t size)
{
    return (leat__blob){read_part, tape, "a temporary file", start, size};
}

void leat__tape_rewind(leat__tape *tape)
{
    if (tape->file < 0 || ftruncate(tape->file, (off_t)tape->file_bytes) != 0)
        leat__tape_release(tape);
    leat_buf_free(&tape->tail);
    tape->file_bytes = 0;
}

void leat__tape_release(leat__tape *tape)
{
    if (tape->file >= 0) close(tape->file);
    leat_buf_free(&tape->tail);
    *tape = leat__tape_in(tape->folder);
}
