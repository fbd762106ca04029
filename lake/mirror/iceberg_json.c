/* The text of a metadata file, in Iceberg's format 2. */
#include "lake/mirror/iceberg_head.h"

#include "base/error.h"
#include "lake/json.h"
#include <inttypes.h>
#include <stdio.h>

static void put_type(leat_buf *out, const char *name, const leat__column *column);

static void put_fields(leat_buf *out, const leat__column *parent)
{
    leat__json_put_text(out, "type", "struct");
    leat_json_begin_array(out, "fields");
    for (size_t i = 0; i < parent->child_count; i++) {
        const leat__column *field = &parent->children[i];
        leat_json_begin_object(out, NULL);
        leat_json_put_int64(out, "id", field->id);
        leat__json_put_text(out, "name", field->name);
        leat_json_put_bool(out, "required", !field->nullable);
        put_type(out, "type", field);
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
}

static void put_nested(leat_buf *out, const leat__column *column)
{
    const leat__column *first = column->children;
    if (column->kind == LEAT__COLUMN_STRUCT) {
        put_fields(out, column);
    } else if (column->kind == LEAT__COLUMN_LIST) {
        leat__json_put_text(out, "type", "list");
        leat_json_put_int64(out, "element-id", first->id);
        put_type(out, "element", first);
        leat_json_put_bool(out, "element-required", !first->nullable);
    } else {
        leat__json_put_text(out, "type", "map");
        leat_json_put_int64(out, "key-id", first->id);
        put_type(out, "key", first);
        leat_json_put_int64(out, "value-id", first[1].id);
        put_type(out, "value", &first[1]);
        leat_json_put_bool(out, "value-required", !first[1].nullable);
    }
}

static void put_type(leat_buf *out, const char *name, const leat__column *column)
{
    static const char *const names[] = {[LEAT__COLUMN_BOOLEAN] = "boolean",
                                        [LEAT__COLUMN_INT] = "int",
                                        [LEAT__COLUMN_LONG] = "long",
                                        [LEAT__COLUMN_FLOAT] = "float",
                                        [LEAT__COLUMN_DOUBLE] = "double",
                                        [LEAT__COLUMN_STRING] = "string",
                                        [LEAT__COLUMN_BYTES] = "binary",
                                        [LEAT__COLUMN_DATE] = "date",
                                        [LEAT__COLUMN_TIMESTAMP] = "timestamptz"};
    char decimal[40];
    if (column->kind >= LEAT__COLUMN_STRUCT) {
        leat_json_begin_object(out, name);
        put_nested(out, column);
        leat_json_end_object(out);
    } else if (column->kind == LEAT__COLUMN_DECIMAL) {
        snprintf(decimal, sizeof decimal, "decimal(%d, %d)", column->precision, column->scale);
        leat__json_put_text(out, name, decimal);
    } else {
        leat__json_put_text(out, name, names[column->kind]);
    }
}

void leat__iceberg_put_schema(leat_buf *out, const leat__source *source, int64_t id)
{
    leat_json_begin_object(out, NULL);
    leat_json_put_int64(out, "schema-id", id);
    put_fields(out, &source->schema->root);
    leat_json_end_object(out);
}

void leat__iceberg_put_partition_fields(leat_buf *out, const char *name, const leat__source *source)
{
    leat_json_begin_array(out, name);
    for (size_t i = 0; i < source->partition_count; i++) {
        leat_json_begin_object(out, NULL);
        leat__json_put_text(out, "name", source->partitions[i]->name);
        leat__json_put_text(out, "transform", "identity");
        leat_json_put_int64(out, "source-id", source->partitions[i]->id);
        leat__json_put_count(out, "field-id", LEAT__FIRST_PARTITION_ID + i);
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
}

static int32_t greatest_id(const leat__column *parent)
{
    int32_t greatest = 0;
    for (size_t i = 0; i < parent->child_count; i++) {
        int32_t below = greatest_id(&parent->children[i]);
        if (below > greatest) greatest = below;
        if (parent->children[i].id > greatest) greatest = parent->children[i].id;
    }
    return greatest;
}

/* Their ids rise with the snapshots. */
static leat_error *put_schemas(leat_buf *out, const leat__iceberg_head *head, leat_bytes schemas)
{
    leat_json list = {0}, schema;
    leat_bytes text = leat_arena_printf(out->arena, "[%.*s]", LEAT_FORMAT(schemas));
    leat_error *error = text.data ? leat_json_parse(text, &list) : leat_error_no_memory();
    if (error) return leat__error_recode(error, LEAT_ERR_CORRUPT);
    leat_json_begin_array(out, "schemas");
    for (size_t cursor = 0; leat_json_next(list, &cursor, NULL, &schema);)
        if ((int64_t)leat__json_count(leat_json_field(schema, "schema-id")) >=
            head->snapshots->schema_id)
            leat_json_put_raw(out, NULL, schema.text);
    leat_json_end_array(out);
    return NULL;
}

static void put_layout(leat_buf *out, const leat__source *source)
{
    leat_json_put_int64(out, "default-spec-id", 0);
    leat_json_begin_array(out, "partition-specs");
    leat_json_begin_object(out, NULL);
    leat_json_put_int64(out, "spec-id", 0);
    leat__iceberg_put_partition_fields(out, "fields", source);
    leat_json_end_object(out);
    leat_json_end_array(out);
    leat__json_put_count(out, "last-partition-id",
                         LEAT__FIRST_PARTITION_ID - 1 + source->partition_count);
    leat_json_put_int64(out, "default-sort-order-id", 0);
    leat_json_put_raw(out, "sort-orders", LEAT_LITERAL("[{\"order-id\":0,\"fields\":[]}]"));
}

static void put_properties(leat_buf *out, int64_t version, leat__mark mark)
{
    leat_json_begin_object(out, "properties");
    /* So that no engine's expiry, or dropping of the table, deletes its files. */
    leat__json_put_text(out, "gc.enabled", "false");
    leat_json_put_string(out, "leat.format",
                         leat_arena_printf(out->arena, "%d", LEAT__LAKE_FORMAT));
    leat_json_put_string(out, "leat.version", leat_arena_printf(out->arena, "%" PRId64, version));
    leat__json_put_text(out, "leat.instant", mark.instant);
    if (*mark.watermark) leat__json_put_text(out, "leat.watermark", mark.watermark);
    leat_json_end_object(out);
}

static void put_snapshots(leat_buf *out, const leat__iceberg_head *head)
{
    const leat__snapshot *end = head->snapshots + head->snapshot_count;
    int64_t current = leat__instant_number(end[-1].mark.instant);
    leat_json_put_int64(out, "current-snapshot-id", current);
    leat_json_put_raw(
        out, "refs",
        leat_arena_printf(out->arena,
                          "{\"main\":{\"snapshot-id\":%" PRId64 ",\"type\":\"branch\"}}", current));
    leat_json_begin_array(out, "snapshots");
    for (const leat__snapshot *at = head->snapshots; at < end; at++)
        leat_json_put_raw(out, NULL, at->text);
    leat_json_end_array(out);
    leat_json_begin_array(out, "snapshot-log");
    for (const leat__snapshot *at = head->snapshots; at < end; at++) {
        leat_json_begin_object(out, NULL);
        leat_json_put_int64(out, "timestamp-ms", at->time_ms);
        leat_json_put_int64(out, "snapshot-id", leat__instant_number(at->mark.instant));
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
    leat_json_put_raw(out, "metadata-log", LEAT_LITERAL("[]"));
}

leat_error *leat__iceberg_put_metadata(leat_buf *out, const leat__iceberg_head *head,
                                       leat_bytes schemas, const leat__source *source)
{
    const leat__snapshot *current = &head->snapshots[head->snapshot_count - 1];
    char uuid[LEAT__UUID_BYTES];
    int64_t time_ms = current->time_ms;
    leat__source_uuid(source->inventory, uuid);
    leat__instant_parse(leat__inventory_latest(source->inventory)->time, &time_ms);
    leat_json_begin_object(out, NULL);
    leat_json_put_int64(out, "format-version", 2);
    leat__json_put_text(out, "table-uuid", uuid);
    leat__json_put_text(out, "location", head->location);
    leat_json_put_int64(out, "last-sequence-number", current->sequence);
    leat_json_put_int64(out, "last-updated-ms", time_ms);
    leat_json_put_int64(out, "last-column-id", greatest_id(&source->schema->root));
    leat_json_put_int64(out, "current-schema-id", current->schema_id);
    leat_error *error = put_schemas(out, head, schemas);
    put_layout(out, source);
    put_properties(out, head->file.version, current->mark);
    put_snapshots(out, head);
    leat_json_end_object(out);
    return !error && out->arena->failed ? leat_error_no_memory() : error;
}
