/** Memory that is handed out by moving a pointer and taken back all at once. One thread at a time.
 *  Callbacks get one from leat_scratch(). */
#ifndef LEAT_ARENA_H
#define LEAT_ARENA_H

#include <leat/bytes.h>

LEAT_BEGIN

typedef struct leat_arena leat_arena;

/** NULL if memory ran out. */
LEAT_API leat_arena *leat_arena_new(void);

/** Uninitialised memory, aligned for any type. NULL if memory ran out; in a callback that also
 *  stops the task, so that nothing made from the failure is committed. */
LEAT_API void *leat_arena_alloc(leat_arena *arena, size_t size);

/** A copy of `bytes`. Null stays null. */
LEAT_API leat_bytes leat_arena_copy(leat_arena *arena, leat_bytes bytes);

/** Formatted text. A NUL follows it, which its size does not count. */
LEAT_API leat_bytes leat_arena_printf(leat_arena *arena, const char *format, ...) LEAT_PRINTF(2, 3);

/** An empty buffer that grows inside the arena. */
LEAT_API leat_buf leat_arena_buf(leat_arena *arena);

/** Takes back everything handed out, and keeps some of the memory for next time. */
LEAT_API void leat_arena_reset(leat_arena *arena);

LEAT_API void leat_arena_free(leat_arena *arena);

LEAT_END
#endif
