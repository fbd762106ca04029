/* The reader of a task's progress. What decodes must encode to bytes that come back the same. */
#include "topology/progress.h"
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    leat_arena *arena = leat_arena_new();
    if (!arena) abort();
    leat__progress progress;
    leat_error *error = leat__progress_decode((leat_bytes){data, size}, arena, &progress);
    if (!error) {
        leat_buf first = leat_arena_buf(arena);
        leat_buf second = leat_arena_buf(arena);
        leat__progress_encode(&progress, &first);
        if (leat__progress_decode(leat_buf_bytes(&first), arena, &progress)) abort();
        leat__progress_encode(&progress, &second);
        if (!leat_bytes_equal(leat_buf_bytes(&first), leat_buf_bytes(&second))) abort();
    }
    leat_error_free(error);
    leat_arena_free(arena);
    return 0;
}
