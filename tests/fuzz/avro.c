/* The input is a writer's schema, a reader's schema and data, with a NUL after each schema.
 * Checking must agree with reading; what was read must be shown as JSON, and must come back the
 * same once it is written. The data is also tried as a typed key. */
#include <stdlib.h>

#include "base/avro.h"
#include "base/text.h"
#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static leat_bytes show(leat_avro value, leat_arena *arena)
{
    leat_buf out = leat_arena_buf(arena);
    leat_json json;
    leat_avro_put_json(&out, NULL, value);
    if (leat_json_parse(leat_buf_bytes(&out), &json)) abort();
    return json.text;
}

static void come_back(const leat_avro_schema *schema, leat_avro value, leat_arena *arena)
{
    leat_bytes bytes;
    leat_avro again;
    leat_bytes shown = show(value, arena);
    if (leat_avro_encode(schema, value, arena, &bytes)) abort();
    /* Shorter bytes have a lower limit of values. */
    leat_error *error = leat_avro_decode(schema, bytes, arena, &again);
    if (error ? !strstr(leat_error_message(error), "more values than the limit")
              : !leat_bytes_equal(show(again, arena), shown))
        abort();
    leat_error_free(error);
}

static void read_as(const leat_avro_schema *writer, const leat_avro_schema *reader,
                    leat_bytes bytes, leat_arena *arena)
{
    leat__avro_step *plan;
    leat_avro value;
    if (leat__avro_plan(writer->root, reader->root, arena, &plan)) abort();
    bool good = succeeds(leat__avro_decode(writer->root, plan, bytes, arena, &value));
    if (good != succeeds(leat__avro_decode(writer->root, plan, bytes, NULL, NULL))) abort();
    if (good) come_back(reader, value, arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    leat_bytes rest = {data, size};
    leat_avro_schema *writer = NULL, *reader = NULL;
    leat_avro_resolver *resolver = NULL;
    leat_arena arena = {0};
    leat_avro value;
    succeeds(leat__avro_schema_new(leat__next_field(&rest, '\0'), NULL, true, &writer));
    succeeds(leat_avro_schema_parse(leat__next_field(&rest, '\0'), NULL, &reader));
    if (writer) read_as(writer, writer, rest, &arena);
    if (writer && reader) {
        succeeds(leat_avro_resolver_new(writer, reader, &resolver));
        read_as(writer, reader, rest, &arena);
    }
    if (reader && rest.data && succeeds(leat__avro_from_text(reader, rest, &arena, &value)))
        come_back(reader, value, &arena);
    leat__arena_release(&arena);
    leat_avro_resolver_free(resolver);
    leat_avro_schema_free(writer);
    leat_avro_schema_free(reader);
    return 0;
}
