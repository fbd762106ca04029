#include "lake/upkeep/clean_instant.h"

#include "base/text.h"
#include "lake/hudi/container.h"
#include "lake/json.h"
#include "lake/sink/commit.h"
#include "lake/sink/slice.h"
#include <stdlib.h>

#define POLICY "KEEP_LATEST_COMMITS"

/* clang-format off */
static const char plan_schema[] = AVRO_HUDI_RECORD("HoodieCleanerPlan",
    AVRO_FIELD("earliestInstantToRetain", AVRO_MAYBE(AVRO_HUDI_RECORD("HoodieActionInstant",
        AVRO_FIELD("timestamp", AVRO_TEXT)
        AVRO_AND("action", AVRO_TEXT)
        AVRO_AND("state", AVRO_TEXT))))
    AVRO_AND("lastCompletedCommitTimestamp", AVRO_TEXT)
    AVRO_AND("policy", AVRO_TEXT)
    AVRO_AND("filesToBeDeletedPerPartition", AVRO_MAYBE(AVRO_MAP(AVRO_LIST(AVRO_TEXT))))
    AVRO_HUDI_VERSION
    AVRO_AND("filePathsToBeDeletedPerPartition",
        AVRO_MAYBE(AVRO_MAP(AVRO_LIST(AVRO_HUDI_RECORD("HoodieCleanFileInfo",
            AVRO_FIELD("filePath", AVRO_MAYBE(AVRO_TEXT))
            AVRO_AND("isBootstrapBaseFile", AVRO_MAYBE("\"boolean\"")))))))
    AVRO_AND("partitionsToBeDeleted", AVRO_MAYBE(AVRO_LIST(AVRO_TEXT))));

static const char result_schema[] = AVRO_HUDI_RECORD("HoodieCleanMetadata",
    AVRO_FIELD("startCleanTime", AVRO_TEXT)
    AVRO_AND("timeTakenInMillis", "\"long\"")
    AVRO_AND("totalFilesDeleted", "\"int\"")
    AVRO_AND("earliestCommitToRetain", AVRO_TEXT)
    AVRO_AND("lastCompletedCommitTimestamp", AVRO_TEXT)
    AVRO_AND("partitionMetadata", AVRO_MAP(AVRO_HUDI_RECORD("HoodieCleanPartitionMetadata",
        AVRO_FIELD("partitionPath", AVRO_TEXT)
        AVRO_AND("policy", AVRO_TEXT)
        AVRO_AND("deletePathPatterns", AVRO_LIST(AVRO_TEXT))
        AVRO_AND("successDeleteFiles", AVRO_LIST(AVRO_TEXT))
        AVRO_AND("failedDeleteFiles", AVRO_LIST(AVRO_TEXT)))))
    AVRO_HUDI_VERSION);
/* clang-format on */

static int compare_paths(const void *a, const void *b)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    int order = leat_bytes_compare(leat__path_partition(first), leat__path_partition(second));
    return order ? order : strcmp(first, second);
}

/* Steps through the partitions, whose paths run from `*from` up to `*to`. Both start at 0. */
static bool next_partition(const leat__clean_facts *facts, size_t *from, size_t *to)
{
    for (*from = *to; *from < facts->path_count; ++*from)
        if (!leat__starts_with(facts->paths[*from], LEAT__PRIVATE_FOLDER)) break;
    for (*to = *from; *to < facts->path_count; ++*to)
        if (!leat_bytes_equal(leat__path_partition(facts->paths[*from]),
                              leat__path_partition(facts->paths[*to])))
            break;
    return *from < *to;
}

static void describe_plan(const leat__clean_facts *facts, const char *url, leat_buf *out)
{
    leat_json_begin_object(out, NULL);
    leat_json_begin_object(out, "earliestInstantToRetain");
    leat__json_put_text(out, "timestamp", facts->earliest->time);
    leat__json_put_text(out, "action", leat__action_name(facts->earliest->action));
    leat__json_put_text(out, "state", "COMPLETED");
    leat_json_end_object(out);
    leat__json_put_text(out, "lastCompletedCommitTimestamp", facts->latest);
    leat__json_put_text(out, "policy", POLICY);
    leat_json_put_raw(out, "filesToBeDeletedPerPartition", LEAT_LITERAL("{}"));
    leat_json_put_int64(out, "version", 2);
    leat_json_begin_object(out, "filePathsToBeDeletedPerPartition");
    for (size_t from = 0, to = 0; next_partition(facts, &from, &to);) {
        leat_json_put_name(out, leat__path_partition(facts->paths[from]));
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
        leat__json_put_text(out, NULL, leat__path_name(paths[i]));
    leat_json_end_array(out);
}

static void describe_result(const leat__clean_facts *facts, leat_buf *out)
{
    size_t total = 0;
    leat_json_begin_object(out, NULL);
    leat__json_put_text(out, "startCleanTime", facts->time);
    leat_json_put_int64(out, "timeTakenInMillis", 0);
    leat__json_put_text(out, "earliestCommitToRetain", facts->earliest->time);
    leat__json_put_text(out, "lastCompletedCommitTimestamp", facts->latest);
    leat_json_begin_object(out, "partitionMetadata");
    for (size_t from = 0, to = 0; next_partition(facts, &from, &to); total += to - from) {
        leat_json_put_name(out, leat__path_partition(facts->paths[from]));
        leat_json_begin_object(out, NULL);
        leat_json_put_string(out, "partitionPath", leat__path_partition(facts->paths[from]));
        leat__json_put_text(out, "policy", POLICY);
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

leat_error *leat__write_clean_instant(leat_objects *table, const leat__clean_facts *facts,
                                      leat_arena *arena)
{
    if (facts->path_count) qsort(facts->paths, facts->path_count, sizeof(char *), compare_paths);
    leat_bytes plan = LEAT_NULL, result = LEAT_NULL;
    leat_buf json = leat_arena_buf(arena);
    describe_plan(facts, leat_objects_url(table), &json);
    leat_error *error = leat__container_of_json(plan_schema, &json, &plan);
    json = leat_arena_buf(arena);
    describe_result(facts, &json);
    if (!error) error = leat__container_of_json(result_schema, &json, &result);
    for (leat__instant_state state = 0; state <= LEAT__INSTANT_COMPLETED && !error; state++) {
        const char *name = leat__instant_file(arena, facts->time, LEAT__ACTION_CLEAN, state);
        error =
            name ? leat_objects_put(table, name, state == LEAT__INSTANT_COMPLETED ? result : plan)
                 : leat_error_no_memory();
    }
    return error;
}
