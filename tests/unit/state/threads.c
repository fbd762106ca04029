/* An owner, a flusher and readers at once. What a key holds follows from the number of the epoch,
 * so every reading, and every disk left by a flush, can be checked against its own position. */
#include "fixture.h"

#include "state/disk.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    KEYS = 1500,
    STRIDE = 10, /* Epoch n writes the keys that are n modulo this. */
    EPOCHS = 300,
    LONGEST_VALUE = 400
};

typedef struct shared {
    test_copy copy;
    atomic_bool done;
    atomic_int failures;
    atomic_int flushes;
} shared;

static leat_bytes key_of(uint64_t number, char space[32])
{
    return (leat_bytes){space, (size_t)snprintf(space, 32, "key-%05d", (int)number)};
}

static leat_bytes value_at(uint64_t key, uint64_t sequence, char space[LONGEST_VALUE])
{
    uint64_t age = (sequence + STRIDE - key % STRIDE) % STRIDE;
    if (age >= sequence || (sequence - age + key) % 7 == 0) return LEAT_NULL;
    int written = (int)(sequence - age);
    int size = snprintf(space, LONGEST_VALUE, "%0*d", written % 3 ? 6 : 300, written);
    return (leat_bytes){space, (size_t)size};
}

static bool reads_right(leat__state *state, uint64_t key, leat__reading *reading)
{
    char key_space[32], value_space[LONGEST_VALUE];
    leat_error *error = leat__state_read(state, "s", key_of(key, key_space), reading);
    bool right =
        !error && leat_bytes_equal(reading->found ? leat_buf_bytes(&reading->value) : LEAT_NULL,
                                   value_at(key, reading->position.sequence, value_space));
    leat_error_free(error);
    return right;
}

static void check_every_key(leat__state *state, atomic_int *failures)
{
    leat__reading reading = {0};
    for (uint64_t key = 0; key < KEYS; key++)
        if (!reads_right(state, key, &reading)) ++*failures;
    leat_buf_free(&reading.value);
    leat_buf_free(&reading.progress);
}

static void write_epoch(test_copy *copy, uint64_t sequence)
{
    char key_space[32], value_space[LONGEST_VALUE];
    for (uint64_t key = sequence % STRIDE; key < KEYS; key += STRIDE) {
        leat_bytes name = key_of(key, key_space);
        if (key % 3 == 0 && !leat_bytes_equal(leat_store_get(copy->store, name),
                                              value_at(key, sequence - 1, value_space)))
            cr_assert_fail("key %d is wrong before epoch %d", (int)key, (int)sequence);
        leat_store_put(copy->store, name, value_at(key, sequence, value_space));
        leat__state_settle(copy->state);
    }
}

static void check_scan(test_copy *copy, uint64_t sequence)
{
    char key_space[32], value_space[LONGEST_VALUE];
    leat_iterator *iterator = leat_store_range(copy->store, LEAT_NULL, LEAT_NULL);
    leat_entry entry;
    for (uint64_t key = 0; key < KEYS; key++) {
        leat_bytes value = value_at(key, sequence, value_space);
        if (value.data && !(leat_iterator_next(iterator, &entry) &&
                            leat_bytes_equal(entry.key, key_of(key, key_space)) &&
                            leat_bytes_equal(entry.value, value)))
            cr_assert_fail("a scan has key %d wrong in epoch %d", (int)key, (int)sequence);
    }
    cr_assert_not(leat_iterator_next(iterator, &entry));
    leat__state_settle(copy->state);
}

static void *run_reader(void *argument)
{
    shared *run = argument;
    while (!run->done)
        check_every_key(run->copy.state, &run->failures);
    return NULL;
}

static void *run_flusher(void *argument)
{
    shared *run = argument;
    for (int64_t now_ms = 0; !run->done; now_ms += 5000) {
        if (!leat__state_flush_due(run->copy.state, now_ms)) {
            sched_yield();
            continue;
        }
        leat_error *error = leat__state_flush(run->copy.state);
        if (error) run->failures++;
        leat_error_free(error);
        run->flushes++;
    }
    return NULL;
}

Test(threads, readers_see_whole_epochs_while_the_owner_writes_and_evicts)
{
    test_node node = node_open(ROCKS_DISK, 300000);
    shared run = {0};
    copy_open(&run.copy, &node, "copy");
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, i ? run_reader : run_flusher, &run), 0);

    for (uint64_t sequence = 1; sequence <= EPOCHS || run.flushes < 10; sequence++) {
        write_epoch(&run.copy, sequence);
        if (sequence > 1) leat__state_commit(run.copy.state, 0);
        copy_seal(&run.copy, LEAT_NULL, MEGABYTE, NULL);
        if (sequence % 25 == 0) check_scan(&run.copy, sequence);
    }
    run.done = true;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);

    copy_close(&run.copy);
    copy_open(&run.copy, &node, "copy");
    cr_assert_gt(leat__state_position(run.copy.state, NULL).sequence, 0);
    check_every_key(run.copy.state, &run.failures);
    cr_assert_eq(run.failures, 0);
    copy_close(&run.copy);
    node_close(&node);
}

/* The same overlap without threads, so that it happens every time: a disk that lets the owner
 * commit epochs in the middle of a write. Its calls carry no user pointer, hence the statics. */
static test_copy interrupted;
static const leat__disks *real_disks;
static leat__pair_source *real_source;
static uint64_t last_sequence;
static int pairs_given;

static void commit_next_epoch(void)
{
    write_epoch(&interrupted, ++last_sequence);
    copy_commit(&interrupted, NULL);
}

static leat_error *interrupt_source(void *source, leat__pair *pair)
{
    if (pairs_given++ % 211 == 0) commit_next_epoch();
    return real_source(source, pair);
}

static leat_error *interrupt_write(void *disk, leat__pair_source *next, void *source)
{
    real_source = next;
    return real_disks->write(disk, interrupt_source, source);
}

Test(threads, a_flush_writes_the_epoch_at_which_it_began)
{
    for (int flushes = 1; flushes <= 6; flushes++) {
        test_node node = {.disk = memory_disk_new()};
        real_disks = memory_disk_interface(node.disk);
        leat__disks disks = *real_disks;
        disks.write = interrupt_write;
        MUST(leat__storage_open(&(leat__storage_options){.disks = &disks}, &node.storage));
        copy_open(&interrupted, &node, "copy");
        for (last_sequence = 0; last_sequence < STRIDE;)
            commit_next_epoch();

        uint64_t flushed_sequence = 0;
        for (int i = 0; i < flushes; i++) {
            bool full = i % 3 == 1;
            uint64_t began = last_sequence;
            memory_disk_set_full(node.disk, full);
            if (full) {
                MUST_FAIL(leat__state_flush(interrupted.state), LEAT_ERR_IO, "full");
                continue;
            }
            MUST(leat__state_flush(interrupted.state));
            flushed_sequence = began;
        }
        cr_assert_gt(last_sequence, flushed_sequence);
        atomic_int failures = 0;
        check_every_key(interrupted.state, &failures);
        copy_close(&interrupted);
        copy_open(&interrupted, &node, "copy");
        cr_assert_eq(leat__state_position(interrupted.state, NULL).sequence, flushed_sequence);
        check_every_key(interrupted.state, &failures);
        cr_assert_eq(failures, 0);
        copy_close(&interrupted);
        node_close(&node);
    }
}
