/* Two inputs may merge in any order, so there is no one sequential run to compare with. Instead
 * each result says where its record stood in its key's order. The check runs the records in that
 * order, one at a time, and requires that it keep each input's own order and give the same results.
 */
#include "workload.h"

#include "base/arena.h"
#include "client.h"
#include <inttypes.h>
#include <leat/processor.h>
#include <stdio.h>
#include <stdlib.h>

#define KEYS_MOST 64
#define GROUPS 5
#define RECORDS_MOST 4096
#define PADDING_MOST 1500

static const char *const sources[] = {"left", "right"};

typedef struct input {
    size_t key, source;
    int64_t offset;
    bool aborted;
    bool seen; /* By the check under way. */
} input;

/* The value on the repartition topic, which lacks `total`, and on the sink. */
typedef struct result {
    uint64_t id;
    fold tally, total;
} result;

static struct {
    leat_topology *topology;
    int32_t partitions;
    size_t keys, padding;
    input inputs[RECORDS_MOST]; /* By id. */
    size_t input_count;
    fold folds[KEYS_MOST + GROUPS]; /* By workload_key.index. */
} work;

static bool is_bad(uint64_t id)
{
    return id % 13 == 5;
}

static fold folded(fold before, uint64_t id)
{
    return (fold){before.count + 1, (before.digest + id + 1) * 0x9e3779b97f4a7c15};
}

static void read_value(leat_bytes bytes, void *value, size_t size)
{
    SIM_CHECK(bytes.size >= size, "a value has %zu bytes, not %zu", bytes.size, size);
    memcpy(value, bytes.data, size);
}

static fold fold_of(leat_bytes bytes)
{
    fold value = {0};
    if (bytes.data) read_value(bytes, &value, sizeof value);
    return value;
}

static fold update(leat_context *context, const char *name, leat_bytes key, uint64_t id)
{
    leat_store *store = leat_context_store(context, name);
    fold value = folded(fold_of(leat_store_get(store, key)), id);
    char padded[sizeof value + PADDING_MOST] = {0};
    memcpy(padded, &value, sizeof value);
    leat_store_put(store, key, (leat_bytes){padded, sizeof value + value.digest % work.padding});
    return value;
}

/* It rejects last, so that there is a write and an output to undo. */
static void tally(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    result out = {0};
    read_value(record->value, &out.id, sizeof out.id);
    out.tally = update(context, "tallies", record->key, out.id);
    char group[] = {'g', (char)('0' + out.id % GROUPS)};
    leat_forward(context, &(leat_record){.key = {group, sizeof group},
                                         .value = {&out, sizeof out},
                                         .timestamp_ms = record->timestamp_ms});
    if (is_bad(out.id)) leat_reject(context, "it is bad");
}

static void total(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    result out;
    read_value(record->value, &out, sizeof out);
    out.total = update(context, "totals", record->key, out.id);
    leat_record forwarded = *record;
    forwarded.value = (leat_bytes){&out, sizeof out};
    leat_forward(context, &forwarded);
}

void workload_open(int32_t partitions)
{
    memset(&work, 0, sizeof work);
    work.partitions = partitions;
    work.keys = (size_t)SIM_PICK(3, 16, KEYS_MOST);
    work.padding = (size_t)SIM_PICK(1, 100, PADDING_MOST);
    broker_create(sources[0], partitions);
    broker_create(sources[1], partitions);

    leat_topology *topology = work.topology = leat_topology_new(APPLICATION);
    leat_declare_store(topology, "tallies", NULL);
    leat_declare_store(topology, "totals", NULL);
    leat_stream *stream = leat_merge(leat_source(topology, sources[0], NULL),
                                     leat_source(topology, sources[1], NULL));
    stream = leat_process(stream, "tally",
                          LEAT_PROCESSOR(.process = tally, .stores = LEAT_LIST("tallies")), NULL);
    stream = leat_repartition(stream, "groups", NULL);
    stream = leat_process(stream, "total",
                          LEAT_PROCESSOR(.process = total, .stores = LEAT_LIST("totals")), NULL);
    leat_sink(stream, "results", NULL);
    sim_must(leat_topology_finish(topology));
}

void workload_close(void)
{
    leat_topology_free(work.topology);
}

leat_topology *workload_topology(void)
{
    return work.topology;
}

size_t workload_key_count(void)
{
    return work.keys + GROUPS;
}

workload_key workload_key_at(size_t index)
{
    bool group = index >= work.keys;
    workload_key key = {.store = group ? "totals" : "tallies", .index = index};
    (void)snprintf(key.text, sizeof key.text, "%c%zu", group ? 'g' : 'k',
                   group ? index - work.keys : index);
    const leat_partitioner *murmur2 = leat_partitioner_murmur2();
    key.partition = murmur2->partition(leat_text(key.text), work.partitions, murmur2->user);
    return key;
}

void workload_produce(void)
{
    broker_producer *producer = sim_chance(20) ? broker_producer_of("upstream") : NULL;
    if (producer && producer->markers_due) return;
    bool aborted = producer && sim_chance(40);
    for (int64_t left = SIM_PICK(1, 1, 2, 4, 8, 40); left && work.input_count < RECORDS_MOST;
         left--) {
        uint64_t id = work.input_count++;
        input *added = &work.inputs[id];
        *added = (input){.key = sim_index(work.keys), .source = sim_index(2), .aborted = aborted};
        workload_key key = workload_key_at(added->key);
        leat_record record = {.key = leat_text(key.text),
                              .value = {&id, sizeof id},
                              .timestamp_ms = EPOCH_MS + sim_now() / MS - sim_between(0, 500)};
        added->offset =
            broker_append(broker_log_of(sources[added->source], key.partition), producer, &record);
    }
    if (producer) broker_end(producer, producer->epoch, !aborted);
}

static input *see(uint64_t id, bool as_dead_letter)
{
    const char *as = as_dead_letter ? "a dead letter" : "a result";
    SIM_CHECK(id < work.input_count && !work.inputs[id].aborted && is_bad(id) == as_dead_letter,
              "record %" PRIu64 " should not be %s", id, as);
    SIM_CHECK(!work.inputs[id].seen, "record %" PRIu64 " is %s twice", id, as);
    work.inputs[id].seen = true;
    return &work.inputs[id];
}

static void run_fold(size_t index, uint64_t id, fold claimed)
{
    fold *expected = &work.folds[index];
    *expected = folded(*expected, id);
    SIM_CHECK(claimed.count == expected->count && claimed.digest == expected->digest,
              "record %" PRIu64 " left %s at count %" PRIu64 ", digest %" PRIx64
              ", where a sequential run has %" PRIu64 " and %" PRIx64,
              id, workload_key_at(index).text, claimed.count, claimed.digest, expected->count,
              expected->digest);
}

static size_t read_results(result *results)
{
    size_t count = 0;
    for (int32_t p = 0; p < work.partitions; p++) {
        const broker_log *log = broker_log_of("results", p);
        for (int64_t at = 0; log && at < log->stable; at++) {
            if (!broker_visible(&log->entries[at])) continue;
            result found;
            read_value(log->entries[at].record.value, &found, sizeof found);
            see(found.id, false);
            run_fold(work.keys + found.id % GROUPS, found.id, found.total);
            results[count++] = found;
        }
    }
    return count;
}

static void read_dead_letters(void)
{
    const broker_log *log = broker_log_of(APPLICATION "-dead-letters", 0);
    for (int64_t at = 0; log && at < log->stable; at++) {
        if (!broker_visible(&log->entries[at])) continue;
        uint64_t id;
        read_value(log->entries[at].record.value, &id, sizeof id);
        see(id, true);
    }
}

static int by_tally(const void *a, const void *b)
{
    uint64_t first = ((const result *)a)->tally.count, second = ((const result *)b)->tally.count;
    return (first > second) - (first < second);
}

static void run_tallies(result *results, size_t count)
{
    int64_t next_offsets[KEYS_MOST][2] = {{0}};
    qsort(results, count, sizeof *results, by_tally);
    for (size_t i = 0; i < count; i++) {
        const input *record = &work.inputs[results[i].id];
        int64_t *next = &next_offsets[record->key][record->source];
        SIM_CHECK(record->offset >= *next, "record %" PRIu64 " was overtaken", results[i].id);
        *next = record->offset + 1;
        run_fold(record->key, results[i].id, results[i].tally);
    }
}

bool workload_check_results(void)
{
    static result results[RECORDS_MOST];
    memset(work.folds, 0, sizeof work.folds);
    for (size_t id = 0; id < work.input_count; id++)
        work.inputs[id].seen = false;
    size_t count = read_results(results);
    read_dead_letters();
    for (size_t id = 0; id < work.input_count; id++)
        if (!work.inputs[id].seen && !work.inputs[id].aborted) return false;
    run_tallies(results, count);
    return true;
}

static fold fold_read(const leat__reading *reading)
{
    return fold_of(reading->found ? leat_buf_bytes(&reading->value) : LEAT_NULL);
}

void workload_check_reading(const workload_key *key, const leat__reading *reading)
{
    if (key->index >= work.keys) return;
    leat_arena arena = {0};
    leat__progress progress;
    sim_must(leat__progress_decode(leat_buf_bytes(&reading->progress), &arena, &progress));
    const leat__input_progress *read[] = {leat__progress_input(&progress, sources[0]),
                                          leat__progress_input(&progress, sources[1])};
    uint64_t count = 0;
    for (size_t id = 0; id < work.input_count; id++) {
        const input *record = &work.inputs[id];
        count += record->key == key->index && !record->aborted && !is_bad(id) &&
                 read[record->source] && record->offset < read[record->source]->next.offset;
    }
    leat__arena_release(&arena);
    SIM_CHECK(fold_read(reading).count == count,
              "a query counts %" PRIu64 " records of %s, but its offsets cover %" PRIu64,
              fold_read(reading).count, key->text, count);
}

bool workload_is_final(const workload_key *key, const leat__reading *reading)
{
    fold found = fold_read(reading), expected = work.folds[key->index];
    return found.count == expected.count && found.digest == expected.digest;
}
