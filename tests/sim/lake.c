#include "lake.h"

#include "workload.h"
#include <inttypes.h>
#include <leat/json.h>
#include <stdio.h>

#define SCHEMA                                                                                     \
    "{\"type\":\"record\",\"name\":\"result\",\"fields\":["                                        \
    "{\"name\":\"id\",\"type\":\"long\"},{\"name\":\"key\",\"type\":\"long\"},"                    \
    "{\"name\":\"rank\",\"type\":\"long\"},{\"name\":\"part\",\"type\":\"long\"}]}"

static lake_options chosen;

lake_options lake_choose(void)
{
    lake_options options = {.writers = sim_between(1, LAKE_WRITERS_MOST), .partitioned = true};
    if (sim_chance(30)) {
        options.sorted = sim_chance(50);
        return options;
    }
    options.keys = (uint64_t)SIM_PICK(7, 31, 211);
    options.type = sim_chance(65) ? LEAT_LAKE_MERGE_ON_READ : LEAT_LAKE_COPY_ON_WRITE;
    options.partitioned = sim_chance(40);
    return options;
}

/* Some rows are late by half of the run, so they meet deletes that have been compacted. */
lake_row lake_row_of(uint64_t id)
{
    return (lake_row){.key = chosen.keys ? id % chosen.keys : id,
                      .order = (int64_t)((id % 11 == 4 ? id / 2 : id) * RECORDS_MOST + id + 1),
                      .part = (int64_t)(id / 3 % 2),
                      .deletes = chosen.keys && id % 5 == 2};
}

static uint64_t id_in(leat_bytes bytes)
{
    uint64_t id;
    memcpy(&id, bytes.data, sizeof id);
    return id;
}

static void make_row(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    uint64_t id = id_in(record->value);
    lake_row row = lake_row_of(id);
    leat_buf json = leat_arena_buf(leat_scratch(context));
    leat_json_begin_object(&json, NULL);
    leat_json_put_int64(&json, "id", (int64_t)id);
    leat_json_put_int64(&json, "key", (int64_t)row.key);
    leat_json_put_int64(&json, "rank", row.order);
    leat_json_put_int64(&json, "part", row.part);
    leat_json_end_object(&json);
    leat_forward(context, &(leat_record){.key = {&id, sizeof id},
                                         .value = leat_buf_bytes(&json),
                                         .timestamp_ms = record->timestamp_ms});
}

static leat_lake_action classify(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    return lake_row_of(id_in(record->key)).deletes ? LEAT_LAKE_DELETE : LEAT_LAKE_PUT;
}

static leat_error *open_storage(const char *table, leat_objects **out, void *user)
{
    (void)table, (void)user;
    *out = client_lake(client_self());
    return NULL;
}

void lake_add(leat_stream *stream, lake_options options)
{
    chosen = options;
    sim_note("a lake table of type %d with %" PRId64 " writers and %" PRIu64 " keys%s",
             (int)options.type, options.writers, options.keys,
             options.partitioned ? ", partitioned" : "");
    leat_lake_sink(leat_process(stream, "row", LEAT_PROCESSOR(.process = make_row), NULL), "rows",
                   LEAT_LAKE(.schema = SCHEMA, .key = options.keys ? LEAT_LIST("key") : NULL,
                             .ordering = options.keys ? "rank" : NULL,
                             .partition_by = options.partitioned ? LEAT_LIST("part") : NULL,
                             .type = options.type, .classify = classify,
                             .buckets = options.keys ? options.writers : 0,
                             .writers = options.writers, .compression = LEAT_LAKE_SNAPPY,
                             .cluster_by = options.sorted ? LEAT_LIST("rank") : NULL,
                             .storage = open_storage));
}

void lake_configure(leat_settings *settings, int64_t erase_deadline_ms)
{
    char deadline[24];
    (void)snprintf(deadline, sizeof deadline, "%" PRId64, erase_deadline_ms);
    if (erase_deadline_ms) sim_must(leat_settings_set(settings, "erase.deadline.ms", deadline));
    sim_must(leat_settings_set(settings, "lake.commit.interval.ms", "1000"));
    sim_must(leat_settings_set(settings, "lake.retention.ms", "1000"));
    sim_must(leat_settings_set(settings, "lake.cluster.files", "2"));
    sim_must(leat_settings_set(settings, "lake.staleness.ms", "3000"));
}
