/* One store's topic. A record has an entry's plain value and its timestamp, and this key:
 *
 *     window    key | start, and in a changelog of Kafka Streams four bytes of 0
 *     session   key | end | start
 *     version   key. The store has the oldest first, so compaction keeps the newest
 *
 * Entries go first, and then tombstones for the other keys that the topic had. So a reader never
 * sees a live key deleted. For that, the hashes of one task's keys are held in memory. */
#include "runtime/export_private.h"

#include "runtime/carry.h"
#include "state/upgrade.h"
#include "topology/graph.h"
#include "topology/timed_stores.h"
#include "topology/times.h"
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#define DAY_MS INT64_C(86400000)

static leat_error *refuse_foreign(const leat__message *message, void *user)
{
    const leat__export_job *job = user;
    const leat_record *record = &message->record;
    for (size_t i = 0; i < record->header_count; i++)
        if (leat_bytes_equal(record->headers[i].name, job->header.name) &&
            leat_bytes_equal(record->headers[i].value, job->header.value))
            return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "no export of '%s' wrote this record", job->store->name),
        "choose another topic; or add --replace, which deletes every key that the store lacks");
}

static leat_error *check_existing(leat__exporting *self, const leat__export_job *job,
                                  int32_t partitions)
{
    if (partitions != job->partitions)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY,
                                             "the topic '%s' has %" PRId32
                                             " partitions, and the store '%s' has %" PRId32,
                                             job->topic, partitions, job->store->name,
                                             job->partitions),
                              "delete the topic, or choose another; a missing one is made");
    leat__platform *platform = self->stopped.platform;
    const char *policy = NULL;
    leat_error *error = platform->topic_config(platform, job->topic, LEAT_LIST("cleanup.policy"),
                                               &self->stopped.arena, &policy);
    if (error || (policy && strstr(policy, "compact"))) return error;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "the topic '%s' is not compacted", job->topic),
        "set its cleanup.policy to compact, or choose another; a missing one is made");
}

leat_error *leat__export_check_topic(leat__exporting *self, leat__export_job *job)
{
    leat__stopped *stopped = &self->stopped;
    leat__topic_info info = {0};
    if (leat__layout_topic(stopped->layout, job->topic) >= 0)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "the topology uses the topic '%s'", job->topic),
            "choose another");
    leat_error *error = stopped->platform->describe_topic(stopped->platform, job->topic, &info);
    if (error || !info.partitions || (error = check_existing(self, job, info.partitions)))
        return error;
    error = leat__topic_offsets(stopped->platform, job->topic, job->partitions,
                                LEAT__HIGH_WATERMARK, &stopped->arena, &job->ends);
    if (self->options.flags & LEAT_EXPORT_REPLACE) return error;
    for (int32_t i = 0; i < job->partitions && !error; i++)
        error = leat__read_through_to(&stopped->reading,
                                      (leat__place){job->topic, i, LEAT__LOG_START, ""},
                                      job->ends[i].offset, refuse_foreign, job);
    return error;
}

/* As Kafka Streams does, it spares a history from compaction for a day longer than it is kept. */
leat_error *leat__export_make_topic(leat__exporting *self, const leat__export_job *job)
{
    if (job->ends) return NULL;
    const char *config[] = {"cleanup.policy=compact", NULL, NULL};
    int64_t history_ms = leat__duration_ms(job->store->declared->options.retention_ms);
    if (job->store->kind == LEAT_STORE_VERSIONS)
        config[1] = leat_arena_printf(&self->stopped.arena, "min.compaction.lag.ms=%" PRId64,
                                      history_ms + DAY_MS)
                        .data;
    if (self->stopped.arena.failed) return leat_error_no_memory();
    return leat__offline_create_topic(self->stopped.platform, job->topic, job->partitions, config,
                                      &(leat__topic_info){0});
}

typedef struct sender {
    leat__exporting *exporting;
    leat__export_job *job;
    int32_t partition;
    int64_t old_end;
    leat_buf hashes; /* Of the keys that were sent, if the partition had records. */
    leat_arena scratch;
} sender;

static leat_error *send_record(sender *self, leat_bytes key, leat_bytes value, int64_t timestamp_ms)
{
    leat__exporting *exporting = self->exporting;
    if (!exporting->applies) return NULL;
    leat_record record = {key, value, leat__later(timestamp_ms, 1), &self->job->header, 1};
    return leat__outbox_add(
        &exporting->outbox,
        (leat__output){record, (int32_t)(self->job - exporting->jobs), self->partition});
}

static leat_error *convert(sender *self, leat_export_entry *entry)
{
    const leat_export_options *options = &self->exporting->options;
    if (!(options->flags & LEAT_EXPORT_JSON))
        return options->convert ? options->convert(entry, &self->scratch, options->convert_user)
                                : NULL;
    if (!entry->value.data) return NULL;
    const leat_serde *serde = self->job->store->value;
    leat_buf json = leat_arena_buf(&self->scratch);
    leat_error *error = serde->to_json(entry->value, &json, serde->user);
    entry->value = leat_buf_bytes(&json);
    return error;
}

static leat_error *send_entry(leat_bytes key, const leat__value *value, void *user)
{
    sender *self = user;
    const leat__store_layout *store = self->job->store;
    size_t time_bytes = leat__time_bytes(store->kind);
    if (key.size < time_bytes)
        return leat_error_new(LEAT_ERR_CORRUPT, "a key is too short to end with its times");
    leat_export_entry entry = {store->name,
                               {key.data, key.size - time_bytes},
                               leat__value_content(value),
                               value->timestamp_ms};
    leat_bytes times = {(const char *)key.data + entry.key.size, time_bytes};
    leat_arena_reset(&self->scratch);
    leat_error *error = leat__upgrade(store->value_version, store->name, leat__value_version(value),
                                      &self->scratch, &entry.value);
    if (store->kind == LEAT_STORE_VERSIONS) {
        entry.value = leat__version_content(entry.value);
        times.size = 0;
    }
    if (!error) error = convert(self, &entry);
    if (!error && self->scratch.failed) error = leat_error_no_memory();
    if (error || !entry.key.data) return error;

    leat_buf whole = leat_arena_buf(&self->scratch);
    leat_buf_append(&whole, entry.key);
    leat_buf_append(&whole, times);
    if (store->kind == LEAT_STORE_WINDOWS && self->exporting->options.to)
        leat_buf_append(&whole, LEAT_LITERAL("\0\0\0\0"));
    key = leat_buf_bytes(&whole);
    if (self->old_end) {
        XXH128_hash_t hash = XXH3_128bits(key.data, key.size);
        leat_buf_append(&self->hashes, (leat_bytes){&hash, sizeof hash});
    }
    if (whole.failed || self->hashes.failed) return leat_error_no_memory();
    self->job->records++;
    return send_record(self, key, entry.value, entry.timestamp_ms);
}

static leat_error *delete_if_stale(const leat__message *message, void *user)
{
    sender *self = user;
    const leat_record *old = &message->record;
    if (!old->key.data || !old->value.data) return NULL;
    XXH128_hash_t hash = XXH3_128bits(old->key.data, old->key.size);
    size_t count = self->hashes.size / sizeof hash;
    if (count && bsearch(&hash, self->hashes.data, count, sizeof hash, XXH128_cmp)) return NULL;
    self->job->tombstones++;
    return send_record(self, old->key, LEAT_NULL, old->timestamp_ms);
}

leat_error *leat__export_task(leat__exporting *self, leat__export_job *job,
                              const leat__stopped_task *task)
{
    leat__platform *platform = self->stopped.platform;
    sender sending = {self, job, task->partition,
                      .old_end = job->ends ? job->ends[task->partition].offset : 0};
    const leat_policy *policy = job->store->policy;
    leat__inspection_age(task->state, job->store->name,
                         (leat__policy){.ttl_ms = policy->ttl_ms,
                                        .ttl_by_wall = policy->ttl_clock == LEAT_WALL_CLOCK},
                         task->progress.stream_time_ms, platform->wall_ms(platform));
    leat_error *error = leat__carry_store(
        task->state, &(leat__store_layout){.name = job->store->name}, send_entry, &sending);
    if (sending.hashes.size)
        qsort(sending.hashes.data, sending.hashes.size / sizeof(XXH128_hash_t),
              sizeof(XXH128_hash_t), XXH128_cmp);
    leat__place start = {job->topic, task->partition, LEAT__LOG_START, ""};
    if (!error)
        error = leat__read_through_to(&self->stopped.reading, start, sending.old_end,
                                      delete_if_stale, &sending);
    leat_buf_free(&sending.hashes);
    leat__arena_release(&sending.scratch);
    return leat_error_wrap(error, "the store '%s'", job->store->name);
}
