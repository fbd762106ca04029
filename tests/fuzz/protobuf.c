/* Any bytes as a message: checking must agree with reading, and what was read must be shown as JSON
 * and come back once it is written. The bytes are also searched as a registry's .proto file. */
#include <leat/json.h>
#include <leat/protobuf.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/proto_path.h"
#include "base/url.h"
#include "tests/support/older.pb-c.h"
#include "tests/support/samples.pb-c.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool succeeds(leat_error *error)
{
    bool good = !error;
    leat_error_free(error);
    return good;
}

static void read_as(const ProtobufCMessageDescriptor *descriptor, leat_bytes bytes,
                    leat_arena *arena)
{
    ProtobufCMessage *message, *again;
    bool good = succeeds(leat_protobuf_decode(descriptor, bytes, arena, &message));
    if (good != succeeds(leat_protobuf_check(bytes, (void *)descriptor))) abort();
    if (!good) return;
    leat_bytes written = leat_protobuf_encode(arena, message);
    if (leat_protobuf_decode(descriptor, written, arena, &again)) abort();
    if (!leat_bytes_equal(leat_protobuf_encode(arena, again), written)) abort();

    leat_buf shown = leat_arena_buf(arena);
    leat_json json;
    leat_protobuf_put_json(&shown, NULL, message);
    leat_error *error = leat_json_parse(leat_buf_bytes(&shown), &json);
    if (error) abort();
}

static void search(const char *schema, leat_arena *arena)
{
    leat__proto_path path;
    char indexes[LEAT__PROTO_PATH_BYTES];
    if (!leat__proto_path_find(schema, "A.B", arena, &path)) return;
    size_t size = (size_t)(leat__proto_path_write(&path, indexes) - indexes);
    leat__binary wire = leat__binary_of((leat_bytes){indexes, size});
    if (!leat__proto_path_matches(&path, &wire) || leat__binary_left(&wire)) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    leat_arena arena = {0};
    leat_bytes bytes = {data, size};
    read_as(&samples__sample__descriptor, bytes, &arena);
    read_as(&samples__older__descriptor, bytes, &arena);

    search(leat_arena_printf(&arena, "%.*s", LEAT_FORMAT(bytes)).data, &arena);
    leat_buf base64 = {0};
    leat__base64_encode(bytes, false, &base64);
    leat_buf_append(&base64, (leat_bytes){"", 1});
    search(base64.data, &arena);
    leat_buf_free(&base64);
    leat__arena_release(&arena);
    return 0;
}
