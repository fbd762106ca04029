#include "lake/mirror/manifest.h"

#include "base/text.h"
#include "lake/rows/cells.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define ENDING_BYTES sizeof "-0123456789abcdef.avro"

/* clang-format off */
static const char list_schema[] =
    ICEBERG_RECORD("manifest_file")
    ICEBERG_FIELD(500, "manifest_path", AVRO_TEXT)
    ICEBERG_AND(501, "manifest_length", ICEBERG_LONG)
    ICEBERG_AND(502, "partition_spec_id", ICEBERG_INT)
    ICEBERG_AND(517, "content", ICEBERG_INT)
    ICEBERG_AND(515, "sequence_number", ICEBERG_LONG)
    ICEBERG_AND(516, "min_sequence_number", ICEBERG_LONG)
    ICEBERG_AND(503, "added_snapshot_id", ICEBERG_LONG)
    ICEBERG_AND(504, "added_files_count", ICEBERG_INT)
    ICEBERG_AND(505, "existing_files_count", ICEBERG_INT)
    ICEBERG_AND(506, "deleted_files_count", ICEBERG_INT)
    ICEBERG_AND(512, "added_rows_count", ICEBERG_LONG)
    ICEBERG_AND(513, "existing_rows_count", ICEBERG_LONG)
    ICEBERG_AND(514, "deleted_rows_count", ICEBERG_LONG)
    ICEBERG_MAYBE(507, "partitions",
        "{\"type\":\"array\",\"element-id\":508,\"items\":" ICEBERG_RECORD("r508")
        ICEBERG_FIELD(509, "contains_null", "\"boolean\"")
        ICEBERG_MAYBE(518, "contains_nan", "\"boolean\"")
        ICEBERG_MAYBE(510, "lower_bound", ICEBERG_BYTES)
        ICEBERG_MAYBE(511, "upper_bound", ICEBERG_BYTES)
        "]}}")
    "]}";
/* clang-format on */

/* The fields between the path and the partitions. */
#define NUMBERS(manifest, zero)                                                                    \
    {                                                                                              \
        &(manifest)->bytes, zero, zero, &(manifest)->sequence, &(manifest)->least_sequence,        \
            &(manifest)->snapshot, &(manifest)->files[LEAT__ENTRY_ADDED],                          \
            &(manifest)->files[LEAT__ENTRY_EXISTING], &(manifest)->files[LEAT__ENTRY_DELETED],     \
            &(manifest)->rows[LEAT__ENTRY_ADDED], &(manifest)->rows[LEAT__ENTRY_EXISTING],         \
            &(manifest)->rows[LEAT__ENTRY_DELETED]                                                 \
    }

static void spell_ending(const leat_buf *content, char out[ENDING_BYTES])
{
    snprintf(out, ENDING_BYTES, "-%016" PRIx64 ".avro", XXH3_64bits(content->data, content->size));
}

int64_t leat__avro_version_of(const char *name)
{
    int64_t version = 0;
    size_t size = strlen(name), folder = strlen(LEAT__ICEBERG_FOLDER);
    if (size < folder + ENDING_BYTES || name[size - ENDING_BYTES + 1] != '-' ||
        strcmp(name + size - strlen(".avro"), ".avro") != 0)
        return 0;
    leat_bytes digits = {name + folder, strcspn(name + folder, "-")};
    const char *role = name + folder + digits.size;
    if (leat__starts_with(role, "-m-") || leat__starts_with(role, "-snap-"))
        leat__whole_number(digits, &version);
    return version;
}

leat_error *leat__iceberg_put_avro(const leat__draft *draft, const char *role,
                                   const leat_buf *content, const char **name)
{
    char ending[ENDING_BYTES];
    if (!role || content->failed) return leat_error_no_memory();
    spell_ending(content, ending);
    *name = leat_arena_printf(draft->arena, LEAT__ICEBERG_FOLDER "%" PRId64 "-%s%s", draft->version,
                              role, ending)
                .data;
    if (!*name) return leat_error_no_memory();
    bool created; /* If not, it is the same, and may be in use. */
    return leat_objects_create(draft->source->table, *name, leat_buf_bytes(content), &created);
}

leat_error *leat__iceberg_get_avro(leat_objects *table, const char *name, leat_buf *content,
                                   leat__container *out)
{
    char ending[ENDING_BYTES];
    leat_error *error = leat__get_all(table, name, content);
    if (error) return error;
    spell_ending(content, ending);
    if (strstr(name, ending) && leat__container_take(leat_buf_bytes(content), out)) return NULL;
    return leat__lake_format_error(name, 0);
}

static bool skip_summaries(leat__binary *wire)
{
    int64_t present, count;
    leat_bytes skipped;
    if (!leat__take_long(wire, &present) || !leat__take_long(wire, &count)) return false;
    for (int64_t i = 0; i < count; i++) {
        if (!leat__binary_take(wire, 3, &skipped)) return false;
        for (int bound = 0; bound < 2; bound++)
            if (!leat__take_long(wire, &present) || (present && !leat__take_sized(wire, &skipped)))
                return false;
    }
    return !count || leat__take_long(wire, &count);
}

static bool take_manifest(leat__binary *wire, const char *location, leat_arena *arena,
                          leat__manifest *out)
{
    int64_t unused, *numbers[] = NUMBERS(out, &unused);
    leat_bytes url;
    if (!leat__take_sized(wire, &url)) return false;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (!leat__take_long(wire, numbers[i])) return false;
    const uint8_t *start = wire->at;
    if (!skip_summaries(wire) || !(out->name = leat__iceberg_relative(location, url, arena)))
        return false;
    out->summaries = leat_arena_copy(arena, (leat_bytes){start, (size_t)(wire->at - start)});
    char *range = strstr(out->name, "-m-");
    if (!range) return false;
    out->first = strtoll(range + strlen("-m-"), &range, 10);
    out->last = *range ? strtoll(range + 1, NULL, 10) : 0;
    return out->summaries.data;
}

leat_error *leat__manifests_read(leat_objects *table, const char *location, const char *name,
                                 leat_arena *arena, leat_buf *out)
{
    leat_buf content = {0};
    leat__container list = {0};
    leat_error *error = leat__iceberg_get_avro(table, name, &content, &list);
    leat__binary wire = leat__binary_of(list.records);
    for (uint64_t i = 0; i < list.count && !error; i++) {
        leat__manifest manifest = {0};
        if (take_manifest(&wire, location, arena, &manifest))
            leat_buf_append(out, (leat_bytes){&manifest, sizeof manifest});
        else
            error = arena->failed ? leat_error_no_memory() : leat__lake_format_error(name, 0);
    }
    leat_buf_free(&content);
    return !error && out->failed ? leat_error_no_memory() : error;
}

static const char *text_of(leat_arena *arena, int64_t number)
{
    return leat_arena_printf(arena, "%" PRId64, number).data;
}

leat_error *leat__manifests_write(const leat__draft *draft, int64_t parent,
                                  const leat_buf *manifests, const char **name)
{
    leat_arena arena = {0};
    leat_buf records = leat_arena_buf(&arena), content = leat_arena_buf(&arena);
    const leat__manifest *all = (const void *)manifests->data;
    size_t count = manifests->size / sizeof *all;
    for (size_t i = 0; i < count; i++) {
        const int64_t zero = 0, *numbers[] = NUMBERS(&all[i], &zero);
        leat__put_sized(&records, leat_arena_printf(&arena, "%s/%s", draft->location, all[i].name));
        for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++)
            leat__put_long(&records, *numbers[at]);
        leat_buf_append(&records, all[i].summaries);
    }
    const char *const metadata[] = {"avro.codec",
                                    "null",
                                    "format-version",
                                    "2",
                                    "snapshot-id",
                                    text_of(&arena, draft->snapshot),
                                    "parent-snapshot-id",
                                    parent ? text_of(&arena, parent) : "null",
                                    "sequence-number",
                                    text_of(&arena, draft->sequence),
                                    NULL};
    leat__container_put(&content, list_schema, metadata, leat_buf_bytes(&records), count);
    const char *role = leat_arena_printf(&arena, "snap-%" PRId64, draft->snapshot).data;
    content.failed |= arena.failed || manifests->failed;
    leat_error *error = leat__iceberg_put_avro(draft, role, &content, name);
    leat__arena_release(&arena);
    return error;
}
