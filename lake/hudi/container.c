#include "lake/hudi/container.h"

#include "lake/rows/cells.h"
#include <leat/avro.h>

#define SYNC_MARKER "leat avro marker"

void leat__container_put(leat_buf *out, const char *schema, const char *const *metadata,
                         leat_bytes records, size_t count)
{
    size_t texts = 0;
    while (metadata && metadata[texts])
        texts++;
    leat_buf_append(out, LEAT_LITERAL("Obj\x01"));
    leat__put_long(out, (int64_t)(1 + texts / 2));
    leat__put_sized(out, LEAT_LITERAL("avro.schema"));
    leat__put_sized(out, leat_text(schema));
    for (size_t i = 0; i < texts; i++)
        leat__put_sized(out, leat_text(metadata[i]));
    leat__put_long(out, 0);
    leat_buf_append(out, LEAT_LITERAL(SYNC_MARKER));
    if (!count) return;
    leat__put_long(out, (int64_t)count);
    leat__put_sized(out, records);
    leat_buf_append(out, LEAT_LITERAL(SYNC_MARKER));
}

leat_error *leat__container_of_json(const char *schema_text, const leat_buf *json, leat_bytes *out)
{
    leat_avro_schema *schema = NULL;
    leat_json document;
    leat_avro value;
    leat_bytes record = LEAT_NULL;
    leat_error *error = json->failed
                            ? leat_error_no_memory()
                            : leat_avro_schema_parse(leat_text(schema_text), NULL, &schema);
    if (!error) error = leat_json_parse(leat_buf_bytes(json), &document);
    if (!error) error = leat_avro_from_json(schema, document, json->arena, &value);
    if (!error) error = leat_avro_encode(schema, value, json->arena, &record);
    leat_avro_schema_free(schema);
    if (error) return error;

    leat_buf file = leat_arena_buf(json->arena);
    leat__container_put(&file, schema_text, NULL, record, 1);
    *out = leat_buf_bytes(&file);
    return file.failed ? leat_error_no_memory() : NULL;
}
