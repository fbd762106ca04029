/* Each file is an Avro container with one record, which Hudi resolves against its own schema by
 * name. The schemas here have only the fields that we fill. */
#include "lake/sink/clean_instant.h"

#include "base/text.h"
#include "lake/sink/encoding.h"
#include "lake/sink/slice.h"
#include <leat/avro.h>
#include <stdlib.h>

#define POLICY "KEEP_LATEST_COMMITS"
#define SYNC_MARKER "leat clean block"

#define RECORD(name, fields)                                                                       \
    "{\"type\":\"record\",\"namespace\":\"org.apache.hudi.avro.model\",\"name\":\"" name           \
    "\",\"fields\":[" fields "]}"
#define FIELD(name, type) "{\"name\":\"" name "\",\"type\":" type "}"
#define AND(name, type) "," FIELD(name, type)
#define TEXT "\"string\""
#define MAYBE(type) "[\"null\"," type "]"
#define LIST(type) "{\"type\":\"array\",\"items\":" type "}"
#define MAP(type) "{\"type\":\"map\",\"values\":" type "}"
#define VERSION AND("version", "[\"int\",\"null\"]")

/* clang-format off */
static const char plan_schema[] = RECORD("HoodieCleanerPlan",
    FIELD("earliestInstantToRetain", MAYBE(RECORD("HoodieActionInstant",
        FIELD("timestamp", TEXT) AND("action", TEXT) AND("state", TEXT))))
    AND("lastCompletedCommitTimestamp", TEXT)
    AND("policy", TEXT)
    AND("filesToBeDeletedPerPartition", MAYBE(MAP(LIST(TEXT))))
    VERSION
    AND("filePathsToBeDeletedPerPartition", MAYBE(MAP(LIST(RECORD("HoodieCleanFileInfo",
        FIELD("filePath", MAYBE(TEXT)) AND("isBootstrapBaseFile", MAYBE("\"boolean\"")))))))
    AND("partitionsToBeDeleted", MAYBE(LIST(TEXT))));

static const char result_schema[] = RECORD("HoodieCleanMetadata",
    FIELD("startCleanTime", TEXT)
    AND("timeTakenInMillis", "\"long\"")
    AND("totalFilesDeleted", "\"int\"")
    AND("earliestCommitToRetain", TEXT)
    AND("lastCompletedCommitTimestamp", TEXT)
    AND("partitionMetadata", MAP(RECORD("HoodieCleanPartitionMetadata",
        FIELD("partitionPath", TEXT) AND("policy", TEXT) AND("deletePathPatterns", LIST(TEXT))
        AND("successDeleteFiles", LIST(TEXT)) AND("failedDeleteFiles", LIST(TEXT)))))
    VERSION);
/* clang-format on */

static void put_text(leat_buf *out, const char *name, const char *text)
{
    leat_json_put_string(out, name, leat_text(text));
}

static leat_bytes partition_of(const char *path)
{
    size_t size = (size_t)(leat__path_name(path) - path);
    return (leat_bytes){path, size ? size - 1 : 0};
}

static int compare_paths(const void *a, const void *b)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    int order = leat_bytes_compare(partition_of(first), partition_of(second));
    return order ? order : strcmp(first, second);
}

/* Steps through the partitions, whose paths run from `*from` up to `*to`. Both start at 0. */
static bool next_partition(const leat__clean_facts *facts, size_t *from, size_t *to)
{
    for (*from = *to; *from < facts->path_count; ++*from)
        if (!leat__starts_with(facts->paths[*from], LEAT__PRIVATE_FOLDER)) break;
    for (*to = *from; *to < facts->path_count; ++*to)
        if (!leat_bytes_equal(partition_of(facts->paths[*from]), partition_of(facts->paths[*to])))
            break;
    return *from < *to;
}

static void describe_plan(const leat__clean_facts *facts, const char *url, leat_buf *out)
{
    leat_json_begin_object(out, NULL);
    leat_json_begin_object(out, "earliestInstantToRetain");
    put_text(out, "timestamp", facts->earliest->time);
    put_text(out, "action",
             facts->earliest->action == LEAT__ACTION_COMMIT ? "commit" : "deltacommit");
    put_text(out, "state", "COMPLETED");
    leat_json_end_object(out);
    put_text(out, "lastCompletedCommitTimestamp", facts->latest);
    put_text(out, "policy", POLICY);
    leat_json_put_raw(out, "filesToBeDeletedPerPartition", LEAT_LITERAL("{}"));
    leat_json_put_int64(out, "version", 2);
    leat_json_begin_object(out, "filePathsToBeDeletedPerPartition");
    for (size_t from = 0, to = 0; next_partition(facts, &from, &to);) {
        leat_json_put_name(out, partition_of(facts->paths[from]));
        leat_json_begin_array(out, NULL);
        for (size_t i = from; i < to; i++) {
            leat_bytes path = leat_arena_printf(out->arena, "%s/%s", url, facts->paths[i]);
            leat_json_begin_object(out, NULL);
            leat_json_put_string(out, "filePath", path);
            leat_json_put_bool(out, "isBootstrapBaseFile", false);
            leat_json_end_object(out);
        }
        leat_json_end_array(out);
    }
    leat_json_end_object(out);
    leat_json_put_raw(out, "partitionsToBeDeleted", LEAT_LITERAL("[]"));
    leat_json_end_object(out);
}

static void put_names(leat_buf *out, const char *field, const char **paths, size_t count)
{
    leat_json_begin_array(out, field);
    for (size_t i = 0; i < count; i++)
        put_text(out, NULL, leat__path_name(paths[i]));
    leat_json_end_array(out);
}

static void describe_result(const leat__clean_facts *facts, leat_buf *out)
{
    size_t total = 0;
    leat_json_begin_object(out, NULL);
    put_text(out, "startCleanTime", facts->time);
    leat_json_put_int64(out, "timeTakenInMillis", 0);
    put_text(out, "earliestCommitToRetain", facts->earliest->time);
    put_text(out, "lastCompletedCommitTimestamp", facts->latest);
    leat_json_begin_object(out, "partitionMetadata");
    for (size_t from = 0, to = 0; next_partition(facts, &from, &to); total += to - from) {
        leat_json_put_name(out, partition_of(facts->paths[from]));
        leat_json_begin_object(out, NULL);
        leat_json_put_string(out, "partitionPath", partition_of(facts->paths[from]));
        put_text(out, "policy", POLICY);
        put_names(out, "deletePathPatterns", facts->paths + from, to - from);
        put_names(out, "successDeleteFiles", facts->paths + from, to - from);
        put_names(out, "failedDeleteFiles", NULL, 0);
        leat_json_end_object(out);
    }
    leat_json_end_object(out);
    leat_json_put_int64(out, "totalFilesDeleted", (int64_t)total);
    leat_json_put_int64(out, "version", 2);
    leat_json_end_object(out);
}

static leat_error *make_container(const char *schema_text, const leat_buf *json, leat_bytes *out)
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
    leat_buf_append(&file, LEAT_LITERAL("Obj\x01"));
    leat__put_long(&file, 1);
    leat__put_sized(&file, LEAT_LITERAL("avro.schema"));
    leat__put_sized(&file, leat_text(schema_text));
    leat__put_long(&file, 0);
    leat_buf_append(&file, LEAT_LITERAL(SYNC_MARKER));
    leat__put_long(&file, 1);
    leat__put_sized(&file, record);
    leat_buf_append(&file, LEAT_LITERAL(SYNC_MARKER));
    *out = leat_buf_bytes(&file);
    return file.failed ? leat_error_no_memory() : NULL;
}

leat_error *leat__write_clean_instant(leat_objects *table, const leat__clean_facts *facts,
                                      leat_arena *arena)
{
    static const char *const endings[] = {".requested", ".inflight", ""};
    if (facts->path_count) qsort(facts->paths, facts->path_count, sizeof(char *), compare_paths);
    leat_bytes plan = LEAT_NULL, result = LEAT_NULL;
    leat_buf json = leat_arena_buf(arena);
    describe_plan(facts, leat_objects_url(table), &json);
    leat_error *error = make_container(plan_schema, &json, &plan);
    json = leat_arena_buf(arena);
    describe_result(facts, &json);
    if (!error) error = make_container(result_schema, &json, &result);
    for (int state = LEAT__INSTANT_REQUESTED; state <= LEAT__INSTANT_COMPLETED && !error; state++) {
        leat_bytes name =
            leat_arena_printf(arena, ".hoodie/%s.clean%s", facts->time, endings[state]);
        error = name.data ? leat_objects_put(table, name.data,
                                             state == LEAT__INSTANT_COMPLETED ? result : plan)
                          : leat_error_no_memory();
    }
    return error;
}
