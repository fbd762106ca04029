#include "lake/hudi/container.h"

#include "lake/rows/cells.h"
#include <leat/avro.h>

#define MAGIC "Obj\x01"
#define SYNC_MARKER "leat avro marker"

void leat__container_put(leat_buf *out, const char *schema, const char *const *metadata,
                         leat_bytes records, size_t count)
{
    size_t texts = 0;
    while (metadata && metadata[texts])
        texts++;
    leat_buf_append(out, LEAT_LITERAL(MAGIC));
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

bool leat__take_sized(leat__binary *wire, leat_bytes *out)
{
    uint64_t bits;
    return leat__binary_varint(wire, &bits) && !(bits & 1) &&
           leat__binary_take(wire, bits >> 1, out);
}

static bool take_metadata(leat__binary *wire, leat__container *found)
{
    for (uint64_t bits, size; leat__binary_varint(wire, &bits);) {
        if (!bits) return true;
        if (bits & 1 && !leat__binary_varint(wire, &size)) return false;
        for (uint64_t left = (bits >> 1) + (bits & 1); left; left--) {
            leat_bytes key, value;
            if (!leat__take_sized(wire, &key) || !leat__take_sized(wire, &value)) return false;
            if (leat_bytes_equal(key, LEAT_LITERAL("avro.schema"))) found->schema = value;
            if (leat_bytes_equal(key, LEAT_LITERAL("avro.codec"))) found->codec = value;
        }
    }
    return false;
}

bool leat__is_container(leat_bytes file)
{
    return file.size >= strlen(MAGIC) && memcmp(file.data, MAGIC, strlen(MAGIC)) == 0;
}

bool leat__container_take(leat_bytes file, leat__container *out)
{
    if (!leat__is_container(file)) return false;
    leat__binary wire = leat__binary_of(file);
    wire.at += strlen(MAGIC);
    *out = (leat__container){.codec = LEAT_LITERAL("null")};
    leat_bytes sync;
    uint64_t bits;
    if (!take_metadata(&wire, out) || !out->schema.data ||
        !leat__binary_take(&wire, strlen(SYNC_MARKER), &sync))
        return false;
    if (!leat__binary_left(&wire)) return true;
    if (!leat__binary_varint(&wire, &bits) || bits & 1) return false;
    out->count = bits >> 1;
    return leat__take_sized(&wire, &out->records);
}
