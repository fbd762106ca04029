/* Gathering seeds, and committing them as epochs. They are sorted by task, store and key, so that a
 * key which was put many times is written once. */
#include "runtime/seeder_private.h"

#include "runtime/stamp.h"
#include "topology/graph.h"
#include "topology/timed_stores.h"
#include "topology/times.h"
#include <stdlib.h>

#define TRANSACTION_BYTES ((size_t)8 << 20)
#define PART_BYTES ((size_t)512 << 10)
#define RECORD_OVERHEAD_BYTES ((size_t)128)
#define LIST_BYTES 4096

static leat__seed *seeds_of(const leat__seeder *seeder, size_t *count)
{
    *count = seeder->seeds.size / sizeof(leat__seed);
    return (void *)seeder->seeds.data;
}

static void add(leat__seeder *seeder, leat__seed seed)
{
    seed.order = seeder->seeds.size;
    leat_buf_append(&seeder->seeds, (leat_bytes){&seed, sizeof seed});
}

static int compare_stores(const leat__seed *a, const leat__seed *b)
{
    if (a->task != b->task) return a->task < b->task ? -1 : 1;
    return a->store == b->store ? 0 : strcmp(a->store->name, b->store->name);
}

static int compare_seeds(const void *first, const void *second)
{
    const leat__seed *a = first, *b = second;
    int order = compare_stores(a, b);
    if (!order) order = leat_bytes_compare(a->key, b->key);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

static void keep_latest(leat__seeder *seeder)
{
    size_t count, kept = 0;
    leat__seed *seeds = seeds_of(seeder, &count);
    if (count) qsort(seeds, count, sizeof *seeds, compare_seeds);
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || compare_stores(&seeds[i], &seeds[i + 1]) ||
            !leat_bytes_equal(seeds[i].key, seeds[i + 1].key))
            seeds[kept++] = seeds[i];
    seeder->seeds.size = kept * sizeof *seeds;
}

/* A seed's key in its store's agenda, with the time of its list as the value's. */
static bool listing_of(const leat__layout *layout, const leat__seed *seed, leat__seed *listing)
{
    const leat__declared_store *declared = seed->store->declared;
    if (!declared || !declared->agenda) return false;
    leat_entry entry = {seed->key, leat__value_content(&seed->value), seed->value.timestamp_ms};
    int64_t time_ms = leat__agenda_time_ms(leat__duration_ms(declared->options.retention_ms),
                                           leat__retained_from_ms(seed->store->kind, &entry));
    *listing = (leat__seed){leat__layout_store(layout, declared->agenda->name), seed->task,
                            .key = seed->key, .value.timestamp_ms = time_ms};
    return time_ms != LEAT_FOREVER;
}

static int compare_listings(const void *first, const void *second)
{
    const leat__seed *a = first, *b = second;
    int order = compare_stores(a, b);
    int64_t a_ms = a->value.timestamp_ms, b_ms = b->value.timestamp_ms;
    return order ? order : (a_ms > b_ms) - (a_ms < b_ms);
}

/* The lists of topology/retention.c, without which the entries would stay for ever. */
static bool add_agendas(leat__seeder *seeder)
{
    size_t count, listed = 0;
    const leat__seed *seeds = seeds_of(seeder, &count);
    leat__seed *listings = leat__arena_array(&seeder->bytes, count + 1, sizeof *listings);
    if (!listings) return false;
    for (size_t i = 0; i < count; i++)
        listed += listing_of(seeder->node.layout, &seeds[i], &listings[listed]);
    qsort(listings, listed, sizeof *listings, compare_listings);
    for (size_t i = 0; i < listed;) {
        leat__seed list = listings[i];
        int64_t times[] = {list.value.timestamp_ms, (int64_t)seeder->tasks[list.task].sequence + 1,
                           (int64_t)i};
        leat_buf keys = leat_arena_buf(&seeder->bytes);
        for (; i < listed && keys.size < LIST_BYTES && !compare_listings(&list, &listings[i]);
             i++) {
            char *room = leat_buf_reserve(&keys, LEAT__VARINT_MAX_BYTES + listings[i].key.size);
            if (!room) return false;
            keys.size += (size_t)(leat__varint_put_bytes(room, listings[i].key) - room);
        }
        list.key = leat__timed_key(&seeder->bytes, LEAT_LITERAL(""), times, 3);
        list.value = (leat__value){leat_buf_bytes(&keys), .written_ms = LEAT__NOT_YET_MS};
        add(seeder, list);
    }
    if (seeder->bytes.failed || seeder->seeds.failed) return false;
    if (listed) keep_latest(seeder);
    return true;
}

static void write_changes(leat__changelog_writer *epoch, leat__seed *seeds, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_stores(&seeds[first], &seeds[end]))
            end++;
        const char *name = seeds[first].store->name;
        leat__changelog_store(epoch, (leat_bytes){name, strlen(name)}, end - first);
        for (leat__seed *seed = seeds + first; seed < seeds + end; seed++) {
            if (seed->value.written_ms == LEAT__NOT_YET_MS)
                seed->value.written_ms = epoch->sealed_ms;
            leat__changelog_change(epoch, seed->key, &seed->value);
        }
    }
}

static leat_error *check(const leat__seeder *seeder, leat__outcome outcome)
{
    if (outcome == LEAT__DONE || outcome == LEAT__DONE_AFTER_RETRY) return NULL;
    const char *reason = seeder->node.platform->writer_failure(seeder->writer, NULL, NULL);
    return leat_error_fix(
        leat_error_new(outcome == LEAT__REFUSED ? LEAT_ERR_KAFKA : LEAT_ERR_UNAVAILABLE,
                       "writing the changelogs: %s", reason),
        "mend that, see that the command is not running twice, and run it again");
}

static leat_error *send_epoch(leat__seeder *seeder, leat__seeded_task *task, leat__seed *seeds,
                              size_t count, uint64_t grant)
{
    leat_node *node = &seeder->node;
    int32_t changelog = task->subtopology->changelog;
    size_t room = node->layout->topics[changelog].max_record_bytes;
    room = room > RECORD_OVERHEAD_BYTES ? room - RECORD_OVERHEAD_BYTES : 0;
    leat_buf progress = leat_arena_buf(&seeder->bytes);
    leat__progress_encode(&task->progress, &progress);
    if (progress.failed) return leat_error_no_memory();
    leat__changelog_begin(&seeder->epoch, leat__wall_ms(node), leat_buf_bytes(&progress));
    write_changes(&seeder->epoch, seeds, count);

    leat__sealed sealed;
    task->grant = grant;
    leat_error *error = leat__changelog_finish(&seeder->epoch, ++task->sequence, grant,
                                               room < PART_BYTES ? room : PART_BYTES, &sealed);
    if (error) return error;
    leat__output *outputs = leat__arena_array(&seeder->bytes, sealed.part_count, sizeof *outputs);
    for (size_t i = 0; outputs && i < sealed.part_count; i++)
        outputs[i] = (leat__output){{.value = leat_arena_copy(&seeder->bytes, sealed.parts[i]),
                                     .timestamp_ms = seeder->epoch.sealed_ms},
                                    changelog,
                                    task->partition};
    if (seeder->bytes.failed) return leat_error_no_memory();
    return check(seeder, node->platform->writer_send(seeder->writer, outputs, sealed.part_count,
                                                     &task->last_offset));
}

static leat_error *send_epochs(leat__seeder *seeder, bool all, uint64_t grant)
{
    size_t count, first = 0;
    leat__seed none = {0}, *seeds = seeds_of(seeder, &count);
    leat_error *error = NULL;
    for (size_t task = 0, end = 0; task < seeder->node.layout->task_count && !error; task++) {
        while (end < count && seeds[end].task == task)
            end++;
        if ((all && !seeder->tasks[task].is_kept) || end > first)
            error = send_epoch(seeder, &seeder->tasks[task], count ? seeds + first : &none,
                               end - first, grant);
        first = end;
    }
    return error;
}

leat_error *leat__seeder_connect(leat__seeder *seeder)
{
    leat_node *node = &seeder->node;
    const leat__layout *layout = node->layout;
    leat__writer_options options = {
        leat_arena_printf(&node->arena, "%s-leat-seeder", layout->application).data,
        node->topic_names, layout->topic_count, SIZE_MAX};
    for (const leat__topic *topic = layout->topics; topic < layout->topics + layout->topic_count;
         topic++)
        if (topic->kind == LEAT__TOPIC_CHANGELOG && topic->max_record_bytes < options.batch_bytes)
            options.batch_bytes = topic->max_record_bytes;
    node->platform->writer_close(seeder->writer);
    seeder->writer = NULL;
    if (!options.transactional_id) return leat_error_no_memory();
    return node->platform->writer_open(node->platform, &options, &seeder->writer);
}

static uint64_t count_epochs(const leat__seeder *seeder)
{
    uint64_t count = 0;
    for (size_t i = 0; i < seeder->node.layout->task_count; i++)
        count += seeder->tasks[i].sequence;
    return count;
}

/* A new producer would take over from a seeder that had fenced the old one. */
static leat_error *reconnect(leat__seeder *seeder)
{
    uint64_t count = count_epochs(seeder);
    leat_error *error = leat__seeder_connect(seeder);
    if (!error) error = leat__seeder_survey(seeder);
    if (error || count == count_epochs(seeder)) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_KAFKA, "the command is running twice"),
                          "run it again, once");
}

leat_error *leat__seeder_commit(leat__seeder *seeder, bool all, const leat__place *places,
                                size_t place_count)
{
    leat__platform *platform = seeder->node.platform;
    keep_latest(seeder);
    if (!add_agendas(seeder)) return leat_error_no_memory();
    leat_error *error = check(seeder, platform->writer_begin(seeder->writer));
    if (!error && places)
        error = check(seeder, platform->writer_send_offsets(seeder->writer,
                                                            &(leat__identity){.generation = -1},
                                                            places, place_count));
    if (!error) error = send_epochs(seeder, all, places ? LEAT__SEEDED_GRANT : LEAT__SEEDING_GRANT);
    if (error) return error;
    leat__outcome outcome = platform->writer_commit(seeder->writer);
    if ((error = check(seeder, outcome))) return error;
    leat_buf_clear(&seeder->seeds);
    leat_arena_reset(&seeder->bytes);
    for (size_t i = 0; i < seeder->node.layout->task_count; i++)
        if (seeder->tasks[i].last_offset >= seeder->tasks[i].read_to)
            seeder->tasks[i].read_to = seeder->tasks[i].last_offset + 1;
    return outcome == LEAT__DONE_AFTER_RETRY && !places ? reconnect(seeder) : NULL;
}

/* Only a task's progress tells lookups to ask every partition, and older builds to keep off. */
static bool note_entry(leat__seeded_task *task, const leat__store_layout *store, leat_bytes key,
                       uint32_t version)
{
    const leat_partitioner *own = store->partitioner;
    bool misplaced =
        own && own->partition &&
        own->partition(key, task->subtopology->partitions, own->user) != task->partition;
    if (!misplaced && !version) return true;
    if (!leat__progress_store(&task->progress, store->name)) {
        leat__store_check first = {store->name, .partitioner = own ? own->name : ""};
        leat_buf_append(&task->checks, (leat_bytes){&first, sizeof first});
        if (task->checks.failed) return false;
        task->progress.stores = (void *)task->checks.data;
        task->progress.store_count = task->checks.size / sizeof first;
    }
    leat__store_check *check =
        (leat__store_check *)leat__progress_store(&task->progress, store->name);
    check->misplaced |= misplaced;
    if (version > check->newest_version) check->newest_version = version;
    return true;
}

leat_error *leat__seeder_put(leat__seeder *seeder, const leat__store_layout *store,
                             int32_t partition, leat_bytes key, const leat__value *value)
{
    const leat__subtopology *subtopology = &seeder->node.layout->subtopologies[store->subtopology];
    if (partition < 0 || partition >= subtopology->partitions)
        return leat_error_new(LEAT_ERR_ARGUMENT, "the store '%s' has no partition %d", store->name,
                              partition);
    if (!key.data || key.size > LEAT_MAX_KEY_BYTES ||
        (value->bytes.data && !leat__marks_fit(value->marks, value->bytes.size)))
        return leat_error_new(LEAT_ERR_TOO_LARGE,
                              "the store '%s' takes keys of up to %d bytes that are not null, and "
                              "values of up to %d",
                              store->name, LEAT_MAX_KEY_BYTES, LEAT_MAX_VALUE_BYTES);
    leat__seed seed = {store, subtopology->first_task + (size_t)partition,
                       .key = leat_arena_copy(&seeder->bytes, key), .value = *value};
    if (value->bytes.data &&
        !note_entry(&seeder->tasks[seed.task], store, key, leat__value_version(value)))
        return leat_error_no_memory();
    seed.value.bytes = leat_arena_copy(&seeder->bytes, value->bytes);
    add(seeder, seed);
    if (seeder->bytes.failed || seeder->seeds.failed) return leat_error_no_memory();
    if (seeder->bytes.reserved_bytes + seeder->seeds.size < TRANSACTION_BYTES) return NULL;
    return leat__seeder_commit(seeder, false, NULL, 0);
}
