/* From records to entries. A changelog of Kafka Streams has plain values, with an entry's timestamp
 * as the record's. Its keys are leat's, but for a window's, which ends with four more bytes:
 *
 *     window    key | start | a number, 0 unless the store keeps duplicates
 *     session   key | end | start */
#include "runtime/import_private.h"

#include "state/upgrade.h"
#include "topology/levers.h"
#include "topology/times.h"

#define NUMBER_BYTES 4

typedef struct copying {
    leat__importer *import;
    leat__import_job *job;
    bool writes;
    int32_t partition;  /* That is being read. */
    int32_t partitions; /* Of the store. */
    bool repartitioned; /* Records reach the store through a repartition. */
    bool reads_topic;   /* The store's tasks read the very topic. */
    bool is_table;
    bool has_strays; /* Some key did not choose the partition that it comes from. */
    leat__import_windows windows;
    leat_arena scratch;
} copying;

/* Leaves the user's key in `*key`. */
static leat_error *split_key(const leat__import_job *job, leat_bytes *key, leat_bytes *times)
{
    leat_store_kind kind = job->store->kind;
    size_t extra = job->theirs && kind == LEAT_STORE_WINDOWS ? NUMBER_BYTES : 0;
    size_t size = leat__time_bytes(kind);
    bool fits = key->size >= size + extra;
    if (fits) {
        key->size -= size + extra;
        *times = (leat_bytes){(const char *)key->data + key->size, size};
        fits = !extra || memcmp((const char *)times->data + times->size, "\0\0\0", extra) == 0;
    }
    for (size_t at = 0; fits && at < times->size; at += LEAT__TIME_BYTES) {
        int64_t time_ms = leat__time_at(*times, at);
        fits = time_ms >= 0 && time_ms <= leat__time_at(*times, 0) && time_ms <= INT64_MAX / 4;
    }
    if (fits) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, "the key is not that of a %s",
                                         kind == LEAT_STORE_WINDOWS
                                             ? "window, or its store keeps duplicates"
                                             : "session"),
                          "import only from a store of the same kind");
}

static int32_t partition_by(const copying *self, const leat_partitioner *partitioner,
                            leat_bytes key)
{
    if (!partitioner->partition) return self->partition;
    return partitioner->partition(key, self->partitions, partitioner->user);
}

/* An entry must lie where its key's next record will arrive. A table's keys are those of its
 * records; a processor's store can only show that by where all of them lie. */
static int32_t place(copying *self, leat_bytes original, leat_bytes key)
{
    const leat_partitioner *own = self->job->store->plain_partitioner;
    int32_t home = partition_by(self, own, key);
    if (!self->job->theirs && !self->reads_topic) return home;
    bool repartitioned = self->repartitioned && self->job->theirs;
    const leat_partitioner *theirs = repartitioned ? leat_partitioner_murmur2() : own;
    bool strays = !self->is_table && partition_by(self, theirs, original) != self->partition;
    self->has_strays |= strays;
    return !strays && (repartitioned || !leat_bytes_equal(original, key)) ? home : self->partition;
}

static leat_error *check_entry(const copying *self, int32_t partition, const leat_entry *row)
{
    const leat_serde *serde = self->job->store->value;
    if (partition < 0 || partition >= self->partitions)
        return leat_error_new(LEAT_ERR_TOPOLOGY, "the store has no partition %d", partition);
    if (row->key.size > LEAT_MAX_KEY_BYTES || row->value.size > LEAT_MAX_VALUE_BYTES)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOO_LARGE,
                                             "a store takes keys of %d bytes, and values of %d",
                                             LEAT_MAX_KEY_BYTES, LEAT_MAX_VALUE_BYTES),
                              "shorten or drop the entry in a converter");
    leat_error *error =
        row->value.data && serde->check ? serde->check(row->value, serde->user) : NULL;
    if (!error) return NULL;
    return leat_error_fix(leat_error_wrap(error, "the value is no '%s'", serde->name),
                          "give the import a converter, as in docs/migration.md");
}

static leat_error *note(copying *self, int32_t partition, const leat_entry *row)
{
    leat__import_job *job = self->job;
    leat_error *error = check_entry(self, partition, row);
    if (error) return error;
    job->moves |= partition != self->partition;
    if (job->moves && self->has_strays)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "its keys do not tell the partitions of its entries"),
            "declare it with leat_partitioner_none(), and they stay where they are");
    job->told.misplaced += row->value.data && job->store->partitioner->partition &&
                           partition_by(self, job->store->partitioner, row->key) != partition;
    job->told.deletions += !row->value.data;
    if (row->value.data && row->timestamp_ms <= self->import->latest_ms)
        job->times_ms[partition] = leat__later(job->times_ms[partition], row->timestamp_ms);
    return NULL;
}

static leat_error *put(copying *self, int32_t partition, const leat_entry *row)
{
    leat__value value = {row->value, row->timestamp_ms, LEAT__NOT_YET_MS, 0, LEAT__BY_USER};
    uint32_t version = leat__writes_version(self->job->store->value_version);
    if (!leat__value_set_version(&value, version, &self->scratch)) return leat_error_no_memory();
    leat_error *error =
        leat__seeder_put(self->import->seeder, self->job->store, partition, row->key, &value);
    return error ? error
                 : leat__import_windows_take(&self->windows, partition, row, &self->scratch);
}

static leat_error *take(const leat__message *message, void *user)
{
    copying *self = user;
    leat__import_job *job = self->job;
    const leat_import_options *options = &self->import->options;
    const leat_record *record = &message->record;
    if (leat__is_replayed(record)) return NULL; /* It is a copy of an earlier record. */
    leat_import_entry entry = {&job->told, record->key, record->value, record->timestamp_ms};
    leat_bytes times = LEAT_NULL;
    leat_arena_reset(&self->scratch);
    leat_error *error = entry.key.data ? split_key(job, &entry.key, &times) : NULL;
    if (error) return error;
    /* The record has the time of whichever input made Kafka Streams flush its cache. */
    if (times.size > LEAT__TIME_BYTES) entry.timestamp_ms = leat__time_at(times, 0);
    int64_t *their_time_ms = &job->their_times_ms[self->partition];
    if (entry.value.data) *their_time_ms = leat__later(*their_time_ms, entry.timestamp_ms);
    leat_bytes original = entry.key;
    if (entry.key.data && options->convert)
        error = options->convert(&entry, &self->scratch, options->user);
    if (!self->writes) {
        job->told.records++;
        job->told.dropped += !entry.key.data;
    }
    if (self->scratch.failed && !error) return leat_error_no_memory();
    if (error || !entry.key.data) return error;

    char *key = leat__arena_bytes(&self->scratch, entry.key.size + times.size);
    if (!key) return leat_error_no_memory();
    memcpy(key, entry.key.data, entry.key.size);
    if (times.size) memcpy(key + entry.key.size, times.data, times.size);
    leat_entry row = {{key, entry.key.size + times.size},
                      entry.value.data ? entry.value : LEAT_NULL,
                      leat__later(entry.timestamp_ms, 0)};
    return (self->writes ? put : note)(self, place(self, original, entry.key), &row);
}

static leat_error *copy_partitions(copying *self)
{
    leat__import_job *job = self->job;
    leat_error *error = NULL;
    for (int32_t i = 0; i < job->partitions && !error; i++) {
        self->partition = i;
        if (self->writes) leat__import_windows_enter(&self->windows, i);
        leat__place from = {job->told.topic, i, LEAT__LOG_START, ""};
        if (job->starts[i].offset < job->ends[i].offset)
            error = leat__read_through_to(&self->import->reading, from, job->ends[i].offset, take,
                                          self);
        if (!error && (!job->moves || i + 1 == job->partitions))
            error = leat__import_windows_flush(&self->windows);
    }
    return error;
}

static int64_t *no_times(leat__importer *import, int32_t count)
{
    int64_t *times_ms = leat__arena_array(&import->arena, (size_t)count, sizeof *times_ms);
    for (int32_t i = 0; times_ms && i < count; i++)
        times_ms[i] = -1;
    return times_ms;
}

leat_error *leat__import_copy(leat__importer *import, leat__import_job *job, bool writes)
{
    if (!job->told.topic) return NULL;
    const leat__subtopology *subtopology = &import->layout->subtopologies[job->store->subtopology];
    const leat__node *step = job->store->declared->user;
    copying self = {import,
                    job,
                    writes,
                    .partitions = subtopology->partitions,
                    .is_table = leat__table_of_step(&step->processor, step->user),
                    .windows = leat__import_windows_of(import, job)};
    for (size_t i = 0; i < subtopology->input_count; i++) {
        const leat__topic *input = &import->layout->topics[subtopology->inputs[i]];
        self.repartitioned |= input->kind == LEAT__TOPIC_REPARTITION;
        self.reads_topic |= strcmp(input->name, job->told.topic) == 0;
    }
    if (!writes) {
        job->times_ms = no_times(import, self.partitions);
        job->their_times_ms = no_times(import, job->partitions);
        if (!job->times_ms || !job->their_times_ms) return leat_error_no_memory();
    }
    leat_error *error = copy_partitions(&self);
    leat__import_windows_free(&self.windows);
    leat__arena_release(&self.scratch);
    return leat_error_wrap(error, "store '%s'", job->told.name);
}
