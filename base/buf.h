/** The fast path of `leat_buf`, inline. */
#ifndef LEAT_BASE_BUF_H
#define LEAT_BASE_BUF_H

#include <leat/bytes.h>
#include <stdarg.h>

/** leat_buf_reserve() when there is no room. */
char *leat__buf_grow(leat_buf *buf, size_t size);

static inline char *leat__buf_reserve(leat_buf *buf, size_t size)
{
    if (buf->failed || !buf->data || size > buf->capacity - buf->size)
        return leat__buf_grow(buf, size);
    return buf->data + buf->size;
}

static inline void leat__buf_put(leat_buf *buf, char byte)
{
    char *at = leat__buf_reserve(buf, 1);
    if (!at) return;
    *at = byte;
    buf->size++;
}

/** The contents with a NUL after them, which `size` does not count. NULL if memory ran out. */
static inline char *leat__buf_string(leat_buf *buf)
{
    char *end = leat__buf_reserve(buf, 1);
    if (!end) return NULL;
    *end = '\0';
    return buf->data;
}

void leat__buf_vprintf(leat_buf *buf, const char *format, va_list arguments) LEAT_PRINTF(2, 0);

#endif
