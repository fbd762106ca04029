/* Entries are carried from one manifest to the next as they are encoded. That holds when a
 * partition column is widened too, since Avro writes an int as it does a long. */
#include "lake/mirror/manifest.h"

#include "lake/parquet/format.h"
#include "lake/rows/cells.h"
#include <inttypes.h>

/* clang-format off */
#define BY_COLUMN(id, name, key_id, value_id, type)                                                \
    ICEBERG_MAYBE(id, name,                                                                        \
        "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":"                                   \
        ICEBERG_RECORD("k" #key_id "_v" #value_id)                                                 \
        ICEBERG_FIELD(key_id, "key", ICEBERG_INT) ICEBERG_AND(value_id, "value", type) "]}}")

static const char before_partition[] =
    ICEBERG_RECORD("manifest_entry")
    ICEBERG_FIELD(0, "status", ICEBERG_INT)
    ICEBERG_MAYBE(1, "snapshot_id", ICEBERG_LONG)
    ICEBERG_MAYBE(3, "sequence_number", ICEBERG_LONG)
    ICEBERG_MAYBE(4, "file_sequence_number", ICEBERG_LONG)
    ",{\"name\":\"data_file\",\"field-id\":2,\"type\":" ICEBERG_RECORD("r2")
    ICEBERG_FIELD(134, "content", ICEBERG_INT)
    ICEBERG_AND(100, "file_path", AVRO_TEXT)
    ICEBERG_AND(101, "file_format", AVRO_TEXT)
    ",{\"name\":\"partition\",\"field-id\":102,\"type\":" ICEBERG_RECORD("r102");

static const char after_partition[] =
    "]}}"
    ICEBERG_AND(103, "record_count", ICEBERG_LONG)
    ICEBERG_AND(104, "file_size_in_bytes", ICEBERG_LONG)
    BY_COLUMN(108, "column_sizes", 117, 118, ICEBERG_LONG)
    BY_COLUMN(109, "value_counts", 119, 120, ICEBERG_LONG)
    BY_COLUMN(110, "null_value_counts", 121, 122, ICEBERG_LONG)
    BY_COLUMN(137, "nan_value_counts", 138, 139, ICEBERG_LONG)
    BY_COLUMN(125, "lower_bounds", 126, 127, ICEBERG_BYTES)
    BY_COLUMN(128, "upper_bounds", 129, 130, ICEBERG_BYTES)
    "]}}]}";
/* clang-format on */

enum {
    COUNT_MAPS = 4,
    BOUND_MAPS = 2
};

/* A string, or else a number. */
typedef struct value {
    leat_bytes text;
    int64_t number;
} value;

/* Of one partition column's values in a manifest. */
struct leat__summary {
    bool has_null, has_value;
    value lower, upper;
};

/* Reading. `kinds` has a letter for each partition column: 's' for a string. */

static bool take_value(leat__binary *wire, bool is_string, bool *present, value *out)
{
    int64_t branch;
    *out = (value){0};
    if (!leat__take_long(wire, &branch)) return false;
    if (!(*present = branch)) return true;
    return is_string ? leat__take_sized(wire, &out->text) : leat__take_long(wire, &out->number);
}

static bool skip_map(leat__binary *wire, bool of_bytes)
{
    int64_t count, number;
    leat_bytes bytes;
    if (!leat__take_long(wire, &number) || !leat__take_long(wire, &count)) return false;
    for (int64_t i = 0; i < count; i++)
        if (!leat__take_long(wire, &number) ||
            !(of_bytes ? leat__take_sized(wire, &bytes) : leat__take_long(wire, &number)))
            return false;
    return !count || leat__take_long(wire, &count);
}

static leat_bytes since(const leat__binary *wire, const uint8_t *start)
{
    return (leat_bytes){start, (size_t)(wire->at - start)};
}

static bool take_file(leat__binary *wire, const char *kinds, leat__file_entry *entry)
{
    const uint8_t *start = wire->at;
    int64_t content, rows, bytes;
    leat_bytes format;
    if (!leat__take_long(wire, &content) || !leat__take_sized(wire, &entry->url) ||
        !leat__take_sized(wire, &format))
        return false;
    const uint8_t *partition = wire->at;
    for (bool present; *kinds; kinds++)
        if (!take_value(wire, *kinds == 's', &present, &(value){0})) return false;
    entry->partition = since(wire, partition);
    if (!leat__take_long(wire, &rows) || !leat__take_long(wire, &bytes)) return false;
    for (int i = 0; i < COUNT_MAPS + BOUND_MAPS; i++) {
        if (i == COUNT_MAPS) entry->unbounded = since(wire, start);
        if (!skip_map(wire, i >= COUNT_MAPS)) return false;
    }
    entry->rows = (uint64_t)rows;
    entry->bytes = (uint64_t)bytes;
    entry->file = since(wire, start);
    return true;
}

static bool take_entry(leat__binary *wire, const char *kinds, leat__file_entry *entry)
{
    int64_t head[7]; /* The status, and three numbers that each follow their branch. */
    for (size_t i = 0; i < sizeof head / sizeof *head; i++)
        if (!leat__take_long(wire, &head[i])) return false;
    *entry = (leat__file_entry){(leat__entry_status)head[0], head[2], .sequence = head[4]};
    return take_file(wire, kinds, entry);
}

static const char *kinds_of_schema(leat_bytes schema, leat_arena *arena)
{
    size_t before = strlen(before_partition), after = strlen(after_partition);
    if (schema.size < before + after) return NULL;
    leat_json fields = {0}, field;
    leat_error_free(
        leat_json_parse(leat_arena_printf(arena, "[%.*s]", (int)(schema.size - before - after),
                                          (const char *)schema.data + before),
                        &fields));
    leat_buf kinds = leat_arena_buf(arena);
    for (size_t cursor = 0; leat_json_next(fields, &cursor, NULL, &field);) {
        leat_bytes type = leat_json_field(field, "type").text;
        leat__buf_put(&kinds,
                      leat_bytes_equal(type, LEAT_LITERAL(AVRO_MAYBE(AVRO_TEXT))) ? 's' : 'n');
    }
    return fields.type ? leat__buf_string(&kinds) : NULL;
}

leat_error *leat__manifest_read(leat_objects *table, const char *location, const char *name,
                                leat__file_entry_visitor *visit, void *user)
{
    leat_buf content = {0};
    leat_arena arena = {0};
    leat__container manifest = {0};
    leat_error *error = leat__iceberg_get_avro(table, name, &content, &manifest);
    const char *kinds = error ? NULL : kinds_of_schema(manifest.schema, &arena), *path = NULL;
    leat__binary wire = leat__binary_of(manifest.records);
    for (uint64_t i = 0; i < manifest.count && !error; i++) {
        leat__file_entry entry;
        if (!kinds || !take_entry(&wire, kinds, &entry) ||
            !(path = leat__iceberg_relative(location, entry.url, &arena)))
            error = arena.failed ? leat_error_no_memory() : leat__lake_format_error(name, 0);
        else if (entry.status != LEAT__ENTRY_DELETED)
            error = visit(&entry, path, user);
    }
    leat_buf_free(&content);
    leat__arena_release(&arena);
    return error;
}

/* Writing. */

static void summarize(leat__manifest_writer *writer, leat_bytes partition)
{
    const leat__source *source = writer->draft->source;
    leat__binary wire = leat__binary_of(partition);
    for (size_t i = 0; i < source->partition_count; i++) {
        struct leat__summary *summary = &writer->summaries[i];
        leat__column_kind kind = source->partitions[i]->kind;
        bool present = false;
        value found;
        take_value(&wire, kind == LEAT__COLUMN_STRING, &present, &found);
        summary->has_null |= !present;
        if (!present) continue;
        if (kind == LEAT__COLUMN_BOOLEAN) found.number = found.number != 0;
        found.text = leat_arena_copy(&writer->arena, found.text);
        if (!summary->has_value || found.number < summary->lower.number ||
            leat_bytes_compare(found.text, summary->lower.text) < 0)
            summary->lower = found;
        if (!summary->has_value || found.number > summary->upper.number ||
            leat_bytes_compare(found.text, summary->upper.text) > 0)
            summary->upper = found;
        summary->has_value = true;
    }
}

static void put_summary_bound(leat_buf *out, leat__column_kind kind, bool present, value bound)
{
    uint8_t word[8];
    leat__pq_store64(word, (uint64_t)bound.number);
    size_t width = kind == LEAT__COLUMN_BOOLEAN ? 1 : kind == LEAT__COLUMN_LONG ? 8 : 4;
    leat__buf_put(out, present ? LEAT__CELL_PRESENT : LEAT__CELL_NULL);
    if (present)
        leat__put_sized(out, kind == LEAT__COLUMN_STRING ? bound.text : (leat_bytes){word, width});
}

static leat_bytes encode_summaries(const leat__manifest_writer *writer)
{
    const leat__source *source = writer->draft->source;
    leat_buf out = leat_arena_buf(writer->draft->arena);
    leat__buf_put(&out, LEAT__CELL_PRESENT);
    size_t begun = leat__put_list_begin(&out);
    for (size_t i = 0; i < source->partition_count; i++) {
        const struct leat__summary *summary = &writer->summaries[i];
        const char flags[] = {summary->has_null, LEAT__CELL_PRESENT, false /* No NaN. */};
        leat_buf_append(&out, (leat_bytes){flags, sizeof flags});
        put_summary_bound(&out, source->partitions[i]->kind, summary->has_value, summary->lower);
        put_summary_bound(&out, source->partitions[i]->kind, summary->has_value, summary->upper);
    }
    leat__put_list_end(&out, begun, source->partition_count);
    return leat_buf_bytes(&out);
}

static const char *spell_schema(const leat__source *source, leat_arena *arena)
{
    static const char *const types[LEAT__COLUMN_STRUCT] = {
        [LEAT__COLUMN_BOOLEAN] = "\"boolean\"",
        [LEAT__COLUMN_INT] = ICEBERG_INT,
        [LEAT__COLUMN_LONG] = ICEBERG_LONG,
        [LEAT__COLUMN_STRING] = AVRO_TEXT,
        [LEAT__COLUMN_DATE] = "{\"type\":\"int\",\"logicalType\":\"date\"}"};
    leat_buf out = leat_arena_buf(arena);
    leat_buf_append(&out, leat_text(before_partition));
    for (size_t i = 0; i < source->partition_count; i++)
        leat_buf_printf(&out,
                        "%s{\"name\":\"%s\",\"type\":" AVRO_MAYBE("%s") ",\"default\":null,"
                                                                        "\"field-id\":%zu}",
                        i ? "," : "", source->partitions[i]->name,
                        types[source->partitions[i]->kind], LEAT__FIRST_PARTITION_ID + i);
    leat_buf_append(&out, leat_text(after_partition));
    return leat__buf_string(&out);
}

static void put_container(leat__manifest_writer *writer, leat_buf *out)
{
    const leat__draft *draft = writer->draft;
    leat_arena *arena = &writer->arena;
    leat_buf schema = leat_arena_buf(arena), spec = leat_arena_buf(arena);
    leat__iceberg_put_schema(&schema, draft->source, draft->schema_id);
    leat__iceberg_put_partition_fields(&spec, NULL, draft->source);
    const char *id = leat_arena_printf(arena, "%" PRId64, draft->schema_id).data;
    /* clang-format off */
    const char *const metadata[] = {
        "avro.codec", "null", "format-version", "2", "content", "data",
        "schema", leat__buf_string(&schema), "schema-id", id,
        "partition-spec", leat__buf_string(&spec), "partition-spec-id", "0", NULL};
    /* clang-format on */
    leat__container_put(out, spell_schema(draft->source, arena), metadata,
                        leat_buf_bytes(&writer->records), writer->count);
    out->failed |= arena->failed || writer->records.failed;
}

leat_error *leat__manifest_flush(leat__manifest_writer *writer)
{
    if (!writer->count) return NULL;
    leat__manifest *next = &writer->next;
    leat_buf content = {0};
    put_container(writer, &content);
    const char *role =
        leat_arena_printf(&writer->arena, "m-%" PRId64 "-%" PRId64, next->first, next->last).data;
    leat_error *error = leat__iceberg_put_avro(writer->draft, role, &content, &next->name);
    next->bytes = (int64_t)content.size;
    next->summaries = encode_summaries(writer);
    leat_buf_append(writer->manifests, (leat_bytes){next, sizeof *next});
    leat_buf_free(&content);
    leat__manifest_writer_release(writer);
    if (!error && (writer->manifests->failed || writer->draft->arena->failed))
        return leat_error_no_memory();
    return error;
}

leat_error *leat__manifest_add(leat__manifest_writer *writer, const leat__file_entry *entry,
                               const char *added)
{
    const leat__draft *draft = writer->draft;
    leat__manifest *next = &writer->next;
    int64_t instant = leat__instant_number(added);
    if (!writer->count) {
        *next = (leat__manifest){.sequence = draft->sequence,
                                 .least_sequence = draft->sequence,
                                 .snapshot = draft->snapshot,
                                 .first = instant};
        writer->summaries = leat__arena_array(&writer->arena, draft->source->partition_count + 1,
                                              sizeof *writer->summaries);
        if (!writer->summaries) return leat_error_no_memory();
    }
    if (instant < next->first) next->first = instant;
    if (instant > next->last) next->last = instant;
    if (entry->status != LEAT__ENTRY_DELETED && entry->sequence < next->least_sequence)
        next->least_sequence = entry->sequence;
    next->files[entry->status]++;
    next->rows[entry->status] += (int64_t)entry->rows;
    summarize(writer, entry->partition);

    const int64_t head[] = {entry->status,   1, entry->snapshot, 1,
                            entry->sequence, 1, entry->sequence};
    for (size_t i = 0; i < sizeof head / sizeof *head; i++)
        leat__put_long(&writer->records, head[i]);
    /* A deleted file's bounds would outlive it, and may be values that were erased. */
    bool is_gone = entry->status == LEAT__ENTRY_DELETED;
    leat_buf_append(&writer->records, is_gone ? entry->unbounded : entry->file);
    for (int i = 0; is_gone && i < BOUND_MAPS; i++)
        leat_buf_append(&writer->records, (leat_bytes){(char[]){LEAT__CELL_PRESENT, 0}, 2});
    return ++writer->count < LEAT__MANIFEST_FILES ? NULL : leat__manifest_flush(writer);
}

void leat__manifest_writer_release(leat__manifest_writer *writer)
{
    leat_buf_free(&writer->records);
    leat__arena_release(&writer->arena);
    writer->count = 0;
}
