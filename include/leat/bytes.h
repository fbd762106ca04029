/** Borrowed bytes (`leat_bytes`) and owned, growable ones (`leat_buf`). */
#ifndef LEAT_BYTES_H
#define LEAT_BYTES_H

#include <leat/api.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

LEAT_BEGIN

/** A slice that owns nothing and has no terminator. `data == NULL` is null, which differs from
 *  empty: a null value deletes a key. */
typedef struct leat_bytes {
    const void *data;
    size_t size;
} leat_bytes;

#define LEAT_NULL ((leat_bytes){NULL, 0})
#define LEAT_LITERAL(text) ((leat_bytes){"" text, sizeof(text) - 1})
/** The arguments for a "%.*s". */
#define LEAT_FORMAT(bytes) (int)(bytes).size, (bytes).data ? (const char *)(bytes).data : ""

/** Borrows a C string. NULL gives null. */
static inline leat_bytes leat_text(const char *text)
{
    leat_bytes bytes = {text, text ? strlen(text) : 0};
    return bytes;
}

/** Unsigned byte order, which is the order of keys in stores. Null sorts as empty. */
static inline int leat_bytes_compare(leat_bytes a, leat_bytes b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared && a.data && b.data ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/** Null equals only null. */
static inline bool leat_bytes_equal(leat_bytes a, leat_bytes b)
{
    if (!a.data || !b.data) return a.data == b.data;
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/** Growable bytes. Start from `{0}`, which grows on the heap and needs leat_buf_free(), or from
 *  leat_arena_buf(), which needs nothing. When memory runs out `failed` is set, and later appends
 *  do nothing, so one check at the end is enough. One thread at a time. */
typedef struct leat_buf {
    char *data;
    size_t size;
    size_t capacity;
    struct leat_arena *arena;
    size_t failed;
} leat_buf;

/** Makes room for `size` more bytes and returns where they go, or NULL. Add what you wrote to
 *  `buf->size`. */
LEAT_API char *leat_buf_reserve(leat_buf *buf, size_t size);
LEAT_API void leat_buf_append(leat_buf *buf, leat_bytes bytes);
/** Appends formatted text. A NUL follows it, which `size` does not count. */
LEAT_API void leat_buf_printf(leat_buf *buf, const char *format, ...) LEAT_PRINTF(2, 3);
/** Borrows the contents until the next change. Null only if `failed` is set. */
LEAT_API leat_bytes leat_buf_bytes(const leat_buf *buf);
/** Empties it and forgets a failure, keeping the memory. */
LEAT_API void leat_buf_clear(leat_buf *buf);
LEAT_API void leat_buf_free(leat_buf *buf);

LEAT_END
#endif
