/* An arena is a stack of chunks, newest on top, and a list of spare ones.
 *
 *     current -> [ used | next..end ] -> [ full ] -> ... -> [ first ]
 *
 * Each new chunk is about as large as all before it, up to a cap. Going back never gives up an
 * ordinary first chunk, so the reset that follows each record only moves a pointer. */
#include "base/arena.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/buf.h"

#define SMALLEST_CHUNK_BYTES ((size_t)4 << 10)
#define LARGEST_CHUNK_BYTES ((size_t)256 << 10)

struct leat__chunk {
    leat__chunk *below;
    size_t capacity;
    _Alignas(max_align_t) char data[];
};

static leat__chunk *take_spare(leat_arena *arena, size_t size)
{
    for (leat__chunk **link = &arena->spare; *link; link = &(*link)->below) {
        leat__chunk *chunk = *link;
        if (chunk->capacity < size) continue;
        *link = chunk->below;
        return chunk;
    }
    return NULL;
}

static leat__chunk *new_chunk(const leat_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4) return NULL;
    /* The header counts, so that the allocator is asked for round sizes. */
    size_t total = SMALLEST_CHUNK_BYTES;
    while (total < arena->reserved_bytes && total < LARGEST_CHUNK_BYTES)
        total *= 2;
    if (total < size + sizeof(leat__chunk))
        total = (size + sizeof(leat__chunk) + SMALLEST_CHUNK_BYTES - 1) & -SMALLEST_CHUNK_BYTES;

    leat__chunk *chunk = malloc(total);
    if (!chunk) return NULL;
    chunk->capacity = total - sizeof *chunk;
    LEAT__POISON(chunk->data, chunk->capacity);
    return chunk;
}

static void free_chunk(leat__chunk *chunk)
{
    LEAT__UNPOISON(chunk->data, chunk->capacity);
    free(chunk);
}

void *leat__arena_grow(leat_arena *arena, size_t size)
{
    leat__chunk *chunk = take_spare(arena, size);
    if (!chunk) chunk = new_chunk(arena, size);
    if (!chunk) {
        arena->failed = true;
        return NULL;
    }
    chunk->below = arena->current;
    arena->current = chunk;
    arena->reserved_bytes += chunk->capacity;
    arena->next = chunk->data + size;
    arena->end = chunk->data + chunk->capacity;
    LEAT__UNPOISON(chunk->data, size);
    return chunk->data;
}

static void retire_current(leat_arena *arena)
{
    leat__chunk *chunk = arena->current;
    arena->current = chunk->below;
    arena->reserved_bytes -= chunk->capacity;

    size_t spare_bytes = chunk->capacity;
    for (const leat__chunk *spare = arena->spare; spare; spare = spare->below)
        spare_bytes += spare->capacity;
    if (spare_bytes > LEAT__ARENA_SPARE_BYTES) {
        free_chunk(chunk);
        return;
    }
    LEAT__POISON(chunk->data, chunk->capacity);
    chunk->below = arena->spare;
    arena->spare = chunk;
}

static bool is_ordinary_first(const leat__chunk *chunk)
{
    return !chunk->below && chunk->capacity <= LARGEST_CHUNK_BYTES;
}

static void rewind_chunks(leat_arena *arena, leat__arena_mark mark)
{
    while (arena->current && arena->current != mark.chunk && !is_ordinary_first(arena->current))
        retire_current(arena);
    leat__chunk *chunk = arena->current;
    if (!chunk) {
        arena->next = arena->end = NULL;
        return;
    }
    arena->next = chunk == mark.chunk ? mark.next : chunk->data;
    arena->end = chunk->data + chunk->capacity;
    LEAT__POISON(arena->next, (size_t)(arena->end - arena->next));
}

void leat__arena_rewind(leat_arena *arena, leat__arena_mark mark)
{
    if (!mark.chunk || mark.chunk != arena->current) {
        rewind_chunks(arena, mark);
        return;
    }
    LEAT__POISON(mark.next, (size_t)(arena->next - mark.next));
    arena->next = mark.next;
}

void leat_arena_reset(leat_arena *arena)
{
    leat__chunk *chunk = arena->current;
    arena->failed = false;
    if (!chunk) return;
    bool small = is_ordinary_first(chunk);
    leat__arena_rewind(arena, (leat__arena_mark){small ? chunk : NULL, chunk->data});
}

void leat__arena_release(leat_arena *arena)
{
    leat__chunk *lists[] = {arena->current, arena->spare};
    for (size_t i = 0; i < 2; i++) {
        while (lists[i]) {
            leat__chunk *chunk = lists[i];
            lists[i] = chunk->below;
            free_chunk(chunk);
        }
    }
    *arena = (leat_arena){0};
}

leat_arena *leat_arena_new(void)
{
    return calloc(1, sizeof(leat_arena));
}

void leat_arena_free(leat_arena *arena)
{
    if (!arena) return;
    leat__arena_release(arena);
    free(arena);
}

void *leat_arena_alloc(leat_arena *arena, size_t size)
{
    return leat__arena_aligned(arena, size);
}

void *leat__arena_array(leat_arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size)) {
        arena->failed = true;
        return NULL;
    }
    void *items = leat__arena_aligned(arena, size);
    return items ? memset(items, 0, size) : NULL;
}

leat_bytes leat_arena_copy(leat_arena *arena, leat_bytes bytes)
{
    void *copy = bytes.data ? leat__arena_bytes(arena, bytes.size) : NULL;
    return copy ? (leat_bytes){memcpy(copy, bytes.data, bytes.size), bytes.size} : LEAT_NULL;
}

char *leat__arena_string(leat_arena *arena, const char *text)
{
    if (!text) return NULL;
    size_t size = strlen(text) + 1;
    char *copy = leat__arena_bytes(arena, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

leat_buf leat_arena_buf(leat_arena *arena)
{
    return (leat_buf){.arena = arena};
}

leat_bytes leat_arena_printf(leat_arena *arena, const char *format, ...)
{
    leat_buf text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    leat__buf_vprintf(&text, format, arguments);
    va_end(arguments);
    if (text.failed) return LEAT_NULL;

    /* The buffer is the last allocation, so what it did not need goes back. */
    leat__arena_rewind(arena, (leat__arena_mark){arena->current, text.data + text.size + 1});
    return leat_buf_bytes(&text);
}

static void *protobuf_alloc(void *arena, size_t size)
{
    return leat__arena_aligned(arena, size);
}

static void protobuf_free(void *arena, void *pointer)
{
    (void)arena;
    (void)pointer;
}

ProtobufCAllocator leat__arena_allocator(leat_arena *arena)
{
    return (ProtobufCAllocator){protobuf_alloc, protobuf_free, arena};
}
