/* Two inputs may merge in any order, so there is no one sequential run to compare with. Instead
 * each result says where its record stood in its key's order. The check runs the records in that
 * order, one at a time, and requires that it keep each input's own order and give the same results.
 */
#include "workload.h"

#include "base/arena.h"
#include "catalogue.h"
#include "client.h"
#include <inttypes.h>
#include <leat/erasure.h>
#include <leat/policy.h>
#include <stdio.h>
#include <stdlib.h>

#define KEYS_MOST 64
#define GROUPS 5
#define PADDING_MOST 1500

static const char *const sources[] = {"left", "right"};

typedef struct input {
    size_t key, source;
    int64_t offset;
    bool aborted;
    int64_t timestamp_ms;
    bool seen, expired; /* By the check under way. */
} input;

/* The value on the repartition topic, which lacks `total`, and on the sink. */
typedef struct result {
    uint64_t id;
    fold tally, total;
    uint64_t noted; /* One more than the id in the key's note, if it had one. */
    int64_t stream_time_ms;
} result;

static struct {
    leat_topology *topology;
    int32_t partitions;
    size_t keys, padding;
    leat_policy notes;
    input inputs[RECORDS_MOST]; /* By id. */
    size_t input_count, result_count;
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

static bool deletes_note(uint64_t id)
{
    return id % 7 == 3;
}

/* 0 if it is the store's. */
static int64_t own_ttl_ms(uint64_t id)
{
    if (id % 5 != 1 || !work.notes.ttl_ms) return 0;
    return id % 2 ? LEAT_FOREVER : 1 + (int64_t)(id * 37 % 3000);
}

static uint64_t replace_note(leat_context *context, leat_bytes key, uint64_t id)
{
    leat_store *notes = leat_context_store(context, "notes");
    leat_bytes old = leat_store_get(notes, key);
    uint64_t noted = 0, note[8] = {id};
    if (old.data) read_value(old, &noted, sizeof noted);
    if (deletes_note(id)) leat_scrub(context);
    if (deletes_note(id))
        leat_store_delete(notes, key);
    else if (own_ttl_ms(id))
        leat_store_put_ttl(notes, key, (leat_bytes){note, sizeof note}, own_ttl_ms(id));
    else
        leat_store_put(notes, key, (leat_bytes){note, sizeof note});
    return old.data ? noted + 1 : 0;
}

static leat_bytes shorten_note(leat_context *context, const leat_entry *entry, void *user)
{
    (void)context, (void)user;
    return (leat_bytes){entry->value.data, sizeof(uint64_t)};
}

/* It rejects last, so that there is a write and an output to undo. */
static void tally(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    result out = {0};
    read_value(record->value, &out.id, sizeof out.id);
    catalogue_check_lookup(context, out.id);
    out.tally = update(context, "tallies", record->key, out.id);
    out.noted = replace_note(context, record->key, out.id);
    out.stream_time_ms = leat_stream_time_ms(context);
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

void workload_open(int32_t partitions, depot_options depot, lake_options lake,
                   int64_t erase_deadline_ms)
{
    memset(&work, 0, sizeof work);
    work.partitions = partitions;
    work.keys = (size_t)SIM_PICK(3, 16, KEYS_MOST);
    work.padding = (size_t)SIM_PICK(1, 100, PADDING_MOST);
    broker_create(sources[0], partitions);
    broker_create(sources[1], partitions);

    leat_topology *topology = work.topology = leat_topology_new(APPLICATION);
    const leat_policy *archival =
        LEAT_POLICY(.archive_after_ms = SIM_PICK(0, 1, 300, 2000), .archive_clock = sim_chance(50),
                    .interval_ms = SIM_PICK(300, 1000));
    work.notes = *archival;
    work.notes.ttl_ms = SIM_PICK(0, 500, 3000, LEAT_FOREVER);
    work.notes.ttl_clock = sim_chance(30);
    work.notes.compact = sim_chance(50) ? shorten_note : NULL;
    sim_note("archival after %" PRId64 " ms, a TTL of %" PRId64 " ms by clock %" PRId64,
             archival->archive_after_ms, work.notes.ttl_ms, work.notes.ttl_clock);
    leat_declare_store(topology, "tallies", LEAT_STORE(.policy = archival));
    leat_declare_store(topology, "notes", LEAT_STORE(.policy = &work.notes));
    leat_declare_store(topology, "totals", LEAT_STORE(.policy = archival));
    leat_stream *stream = leat_merge(leat_source(topology, sources[0], NULL),
                                     leat_source(topology, sources[1], NULL));
    stream = leat_process(stream, "tally",
                          LEAT_PROCESSOR(.process = tally, .stores = LEAT_LIST("tallies", "notes")),
                          NULL);
    if (work.notes.ttl_ms) leat_sink(leat_expired(topology, "notes"), "expired", NULL);
    stream = leat_repartition(stream, "groups", NULL);
    stream = leat_process(stream, "total",
                          LEAT_PROCESSOR(.process = total, .stores = LEAT_LIST("totals")), NULL);
    leat_sink(stream, "results", NULL);
    if (depot.writers) depot_add(stream, depot);
    if (lake.writers) lake_add(stream, lake);
    catalogue_open(topology);
    leat_settings *settings = leat_settings_new();
    SIM_CHECK(settings, "out of memory");
    lake_configure(settings, erase_deadline_ms);
    sim_must(leat_topology_finish(topology, settings));
    leat_settings_free(settings);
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
                              .timestamp_ms =
                                  EPOCH_MS + sim_now() / MS - sim_between(0, DISORDER_MS)};
        added->timestamp_ms = record.timestamp_ms;
        added->offset =
            broker_append(broker_log_of(sources[added->source], key.partition), producer, &record);
    }
    catalogue_produce(producer, aborted);
    if (producer) broker_end(producer, producer->epoch, !aborted);
}

size_t workload_result_count(void)
{
    return work.result_count;
}

bool workload_has_result(uint64_t id)
{
    return id < work.input_count && !work.inputs[id].aborted && !is_bad(id);
}

int64_t workload_time_ms(uint64_t id)
{
    return work.inputs[id].timestamp_ms;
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

static void read_expired(void)
{
    for (int32_t p = 0; p < work.partitions; p++) {
        const broker_log *log = broker_log_of("expired", p);
        for (int64_t at = 0; log && at < log->stable; at++) {
            if (!broker_visible(&log->entries[at])) continue;
            uint64_t id;
            read_value(log->entries[at].record.value, &id, sizeof id);
            SIM_CHECK(id < work.input_count && !is_bad(id) && !deletes_note(id) &&
                          own_ttl_ms(id) != LEAT_FOREVER && !work.inputs[id].expired,
                      "the note of record %" PRIu64 " expires twice, or should not at all", id);
            work.inputs[id].expired = true;
        }
    }
}

/* False if the note before this result has yet to show as expired. */
static bool run_note(const result *next, uint64_t noted)
{
    if (next->noted || !noted) {
        SIM_CHECK(next->noted == noted, "record %" PRIu64 " found the wrong note", next->id);
        if (!noted) return true;
    }
    const input *note = &work.inputs[noted - 1];
    SIM_CHECK(!next->noted || !note->expired, "record %" PRIu64 " found an expired note", next->id);
    int64_t ttl_ms = own_ttl_ms(noted - 1) ? own_ttl_ms(noted - 1) : work.notes.ttl_ms;
    bool outlived = ttl_ms && next->stream_time_ms - note->timestamp_ms >= ttl_ms;
    bool by_wall = work.notes.ttl_clock == LEAT_WALL_CLOCK && ttl_ms && ttl_ms != LEAT_FOREVER;
    SIM_CHECK(by_wall || outlived == !next->noted,
              "record %" PRIu64 " finds a note that is too old, or misses one that is not",
              next->id);
    return next->noted || note->expired;
}

static int by_tally(const void *a, const void *b)
{
    uint64_t first = ((const result *)a)->tally.count, second = ((const result *)b)->tally.count;
    return (first > second) - (first < second);
}

static bool run_tallies(result *results, size_t count)
{
    bool complete = true;
    uint64_t notes[KEYS_MOST] = {0};
    int64_t next_offsets[KEYS_MOST][2] = {{0}};
    qsort(results, count, sizeof *results, by_tally);
    for (size_t i = 0; i < count; i++) {
        const input *record = &work.inputs[results[i].id];
        int64_t *next = &next_offsets[record->key][record->source];
        SIM_CHECK(record->offset >= *next, "record %" PRIu64 " was overtaken", results[i].id);
        *next = record->offset + 1;
        run_fold(record->key, results[i].id, results[i].tally);
        complete &= run_note(&results[i], notes[record->key]);
        notes[record->key] = deletes_note(results[i].id) ? 0 : results[i].id + 1;
    }
    return complete;
}

bool workload_check_results(void)
{
    static result results[RECORDS_MOST];
    memset(work.folds, 0, sizeof work.folds);
    for (size_t id = 0; id < work.input_count; id++)
        work.inputs[id].seen = work.inputs[id].expired = false;
    size_t count = work.result_count = read_results(results);
    read_dead_letters();
    read_expired();
    for (size_t id = 0; id < work.input_count; id++)
        if (!work.inputs[id].seen && !work.inputs[id].aborted) return false;
    return run_tallies(results, count);
}

static fold fold_read(const leat__reading *reading)
{
    return fold_of(reading->found ? leat_buf_bytes(&reading->value) : LEAT_NULL);
}

void workload_check_reading(const workload_key *key, const leat__reading *reading)
{
    if (key->index >= work.keys || (reading->position.partial_since && !reading->found)) return;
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
