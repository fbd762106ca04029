#include "lake/hudi/body.h"

#include "base/error.h"
#include "lake/hudi/container.h"
#include <leat/avro.h>

static leat_error *container_to_json(leat_bytes bytes, leat_arena *arena, leat_buf *out)
{
    leat__container found;
    if (!leat__container_take(bytes, &found) || found.count != 1)
        return leat_error_new(LEAT_ERR_CORRUPT, "it is not a container of one Avro record");
    if (!leat_bytes_equal(found.codec, LEAT_LITERAL("null")))
        return leat_error_new(LEAT_ERR_CORRUPT, "it is compressed, which Hudi never does");

    leat_avro_schema *schema = NULL;
    leat_avro value;
    leat_error *error = leat_avro_schema_parse(found.schema, NULL, &schema);
    if (!error) error = leat_avro_decode(schema, found.records, arena, &value);
    if (!error) leat_avro_put_json(out, NULL, value);
    leat_avro_schema_free(schema);
    return !error && out->failed ? leat_error_no_memory() : error;
}

leat_error *leat__body_load(leat_objects *table, const char *name, leat_arena *arena,
                            leat_json *out)
{
    leat_buf file = leat_arena_buf(arena), json = leat_arena_buf(arena);
    leat_error *error = leat_objects_get(table, name, 0, LEAT_TO_END, &file);
    if (error) return error;
    if (!file.size) {
        *out = (leat_json){0};
        return NULL;
    }
    if (leat__is_container(leat_buf_bytes(&file)))
        error = container_to_json(leat_buf_bytes(&file), arena, &json);
    else
        json = file;
    if (!error) error = leat_json_parse(leat_buf_bytes(&json), out);
    error = leat_error_wrap(leat__error_recode(error, LEAT_ERR_CORRUPT), "%s is damaged", name);
    return leat_error_fix(error, "restore the file from a copy of the table");
}
