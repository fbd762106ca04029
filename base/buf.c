/* Buffers double, on the heap or in an arena. There, one that is the last allocation just takes the
 * bytes that follow it; any other moves, and leaves its old bytes until the arena is reset. */
#include "base/buf.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"

#define FIRST_CAPACITY 256

static char *grow_in_arena(const leat_buf *buf, size_t capacity)
{
    leat_arena *arena = buf->arena;
    size_t more = capacity - buf->capacity;
    if (buf->data && buf->data + buf->capacity == arena->next &&
        more <= (size_t)(arena->end - arena->next)) {
        leat__arena_bytes(arena, more);
        return buf->data;
    }
    char *data = leat__arena_aligned(arena, capacity);
    if (data && buf->data) memcpy(data, buf->data, buf->size);
    return data;
}

static char *fail(leat_buf *buf)
{
    buf->failed = 1;
    if (buf->arena) buf->arena->failed = true;
    return NULL;
}

char *leat__buf_grow(leat_buf *buf, size_t size)
{
    if (buf->failed) return NULL;
    if (size > SIZE_MAX / 4 - buf->size) return fail(buf);

    size_t capacity = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
    if (capacity < buf->size + size) capacity = buf->size + size;
    char *data = buf->arena ? grow_in_arena(buf, capacity) : realloc(buf->data, capacity);
    if (!data) return fail(buf);
    buf->data = data;
    buf->capacity = capacity;
    return data + buf->size;
}

char *leat_buf_reserve(leat_buf *buf, size_t size)
{
    return leat__buf_reserve(buf, size);
}

void leat_buf_append(leat_buf *buf, leat_bytes bytes)
{
    if (!bytes.data || !bytes.size) return;
    char *at = leat__buf_reserve(buf, bytes.size);
    if (!at) return;
    memcpy(at, bytes.data, bytes.size);
    buf->size += bytes.size;
}

void leat__buf_vprintf(leat_buf *buf, const char *format, va_list arguments)
{
    /* The first try measures the text if it does not fit, so the second always does. */
    for (size_t needed = 1; leat__buf_reserve(buf, needed);) {
        size_t room = buf->capacity - buf->size;
        va_list copy;
        va_copy(copy, arguments);
        int size = vsnprintf(buf->data + buf->size, room, format, copy);
        va_end(copy);
        if (size < 0) {
            fail(buf);
            return;
        }
        if ((size_t)size < room) {
            buf->size += (size_t)size;
            return;
        }
        needed = (size_t)size + 1;
    }
}

void leat_buf_printf(leat_buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    leat__buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

leat_bytes leat_buf_bytes(const leat_buf *buf)
{
    if (buf->failed) return LEAT_NULL;
    return (leat_bytes){buf->data ? buf->data : "", buf->size};
}

void leat_buf_clear(leat_buf *buf)
{
    buf->size = 0;
    buf->failed = 0;
}

void leat_buf_free(leat_buf *buf)
{
    if (!buf) return;
    if (!buf->arena) free(buf->data);
    *buf = (leat_buf){.arena = buf->arena};
}
