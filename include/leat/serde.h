/** Serdes say what keys and values are. Records stay bytes inside a topology; a serde checks them
 *  at a source, and turns them into JSON and back for queries. */
#ifndef LEAT_SERDE_H
#define LEAT_SERDE_H

#include <leat/arena.h>
#include <leat/error.h>
#include <stdint.h>

LEAT_BEGIN

/** Callbacks may run on any thread, several at once, and never see null bytes. */
typedef struct leat_serde {
    size_t struct_size;
    /** Required, and durable: a store changes it only along with its `value_version`. */
    const char *name;
    /** Says why `bytes` cannot be decoded. NULL: any bytes can. */
    leat_error *(*check)(leat_bytes bytes, void *user);
    /** Appends one JSON value to the empty `out`. NULL: a base64 string. */
    leat_error *(*to_json)(leat_bytes bytes, leat_buf *out, void *user);
    /** Appends the bytes for a key as a person types it. NULL: the text's own bytes. */
    leat_error *(*from_text)(leat_bytes text, leat_buf *out, void *user);
    void *user;
} leat_serde;
#define LEAT_SERDE(...) LEAT_OPTIONS(leat_serde, __VA_ARGS__)

LEAT_API const leat_serde *leat_serde_bytes(void);  /**< Anything; shown as base64. */
LEAT_API const leat_serde *leat_serde_string(void); /**< UTF-8. */
LEAT_API const leat_serde *leat_serde_int32(void);  /**< As Java's IntegerSerializer. */
LEAT_API const leat_serde *leat_serde_int64(void);  /**< As Java's LongSerializer. */
LEAT_API const leat_serde *leat_serde_double(void); /**< As Java's DoubleSerializer. */
LEAT_API const leat_serde *leat_serde_json(void);   /**< One JSON document. */

/* Java's big-endian numbers. Decoding is false for null, or bytes of the wrong size. */
LEAT_API leat_bytes leat_int32_encode(leat_arena *arena, int32_t value);
LEAT_API leat_bytes leat_int64_encode(leat_arena *arena, int64_t value);
LEAT_API leat_bytes leat_double_encode(leat_arena *arena, double value);
LEAT_API bool leat_int32_decode(leat_bytes bytes, int32_t *value);
LEAT_API bool leat_int64_decode(leat_bytes bytes, int64_t *value);
LEAT_API bool leat_double_decode(leat_bytes bytes, double *value);

LEAT_END
#endif
