/** The "message indexes" of Confluent's wire format: which message of a .proto file a record is, as
 *  its place among the file's messages, then among that one's nested messages, and so on. */
#ifndef LEAT_BASE_PROTO_PATH_H
#define LEAT_BASE_PROTO_PATH_H

#include <leat/arena.h>

#include "base/binary.h"

#define LEAT__PROTO_PATH_STEPS 32
#define LEAT__PROTO_PATH_BYTES ((LEAT__PROTO_PATH_STEPS + 1) * LEAT__BINARY_VARINT_BYTES)

/** A map field stands for a nested message, which a file's descriptor has and its text does not.
 *  So writers number nested messages in one of two ways. */
typedef struct leat__proto_path {
    size_t count;
    int64_t steps[LEAT__PROTO_PATH_STEPS];
    int64_t other_steps[LEAT__PROTO_PATH_STEPS]; /**< As the file's other form would have them. */
} leat__proto_path;

/** `schema` is the text of a file, or its descriptor in base64. `name` is as "Order.Line". False if
 *  there is no such message, or `arena` failed. */
bool leat__proto_path_find(const char *schema, const char *name, leat_arena *arena,
                           leat__proto_path *out);

/** Returns the end of what it wrote. */
char *leat__proto_path_write(const leat__proto_path *path, char *at);

/** Reads indexes, and says whether they are the path's. */
bool leat__proto_path_matches(const leat__proto_path *path, leat__binary *wire);

#endif
