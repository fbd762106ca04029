/* The memory limit, and when a flush is due. */
#include "fixture.h"

#include "state/copy.h"
#include <stdio.h>

static void put_numbers(test_copy *copy, int first, int count, const char *value)
{
    for (int i = first; i < first + count; i++) {
        char key[32];
        snprintf(key, sizeof key, "key-%012d", i);
        put_text(copy, key, value);
    }
}

/** Does what the runtime does while there is no memory, and fails if that is not enough. */
static void make_room(const test_node *node, test_copy *copies, size_t count)
{
    for (int round = 0; round < 3 && leat__storage_full(node->storage); round++) {
        for (size_t i = 0; i < count; i++) {
            if (leat__state_flush_due(copies[i].state, 0)) MUST(leat__state_flush(copies[i].state));
            leat__state_tidy(copies[i].state);
        }
    }
    if (leat__storage_full(node->storage)) cr_assert_fail("the storage stays full");
}

Test(memory, an_idle_copy_gives_way_to_a_busy_one)
{
    test_node node = node_open(MEMORY_DISK, MEGABYTE);
    test_copy copies[2];
    copy_open(&copies[0], &node, "idle");
    copy_open(&copies[1], &node, "busy");
    put_numbers(&copies[0], 0, 2500, "idle");
    copy_commit(&copies[0], NULL);
    MUST(leat__state_flush(copies[0].state));

    for (int epoch = 0; epoch < 200; epoch++) {
        put_numbers(&copies[1], epoch * 100, 100, "busy");
        copy_commit(&copies[1], NULL);
        if (leat__state_flush_due(copies[1].state, 0)) MUST(leat__state_flush(copies[1].state));
        if (epoch % 10 == 0) leat__state_tidy(copies[0].state);
        make_room(&node, copies, 2);
        cr_assert_leq(copies[0].state->pool.bytes + copies[1].state->pool.bytes, MEGABYTE);
    }
    cr_assert_lt(copies[0].store->table.count, 500);
    cr_assert_gt(copies[1].store->table.count, 3000);
    cr_assert(owner_sees(&copies[0], "key-000000000007", "idle"));
    cr_assert(query_sees(&copies[1], "key-000000000007", "busy"));
    copy_close(&copies[0]);
    copy_close(&copies[1]);
    cr_assert_eq(leat__storage_cached_bytes(node.storage), 0);
    node_close(&node);
}

Test(memory, a_restore_ends_however_little_there_is)
{
    test_node source = node_open(NO_DISK, 0);
    test_copy copy;
    test_log log = {0};
    copy_open(&copy, &source, "source");
    for (int epoch = 0; epoch < 8; epoch++) {
        put_numbers(&copy, epoch * 1000, 1500, "value");
        copy_seal(&copy, LEAT_NULL, 4000, &log);
        leat__state_commit(copy.state, 0);
    }
    copy_close(&copy);
    node_close(&source);

    for (size_t memory_bytes = 0; memory_bytes < MEGABYTE; memory_bytes = memory_bytes * 8 + 5000) {
        test_node node = node_open(MEMORY_DISK, memory_bytes);
        copy_open(&copy, &node, "follower");
        for (size_t i = 0; i < log.count; i++) {
            MUST(copy_apply(&copy, &log, i));
            make_room(&node, &copy, 1);
            cr_assert_leq(copy.state->pool.bytes, memory_bytes);
        }
        cr_assert(query_sees(&copy, "key-000000000000", "value"));
        cr_assert(query_sees(&copy, "key-000000008499", "value"));
        copy_close(&copy);
        node_close(&node);
    }
    log_free(&log);
}

Test(memory, deleted_keys_do_not_pile_up)
{
    for (disk_kind kind = NO_DISK; kind <= MEMORY_DISK; kind++) {
        test_node node = node_open(kind, 1024 * MEGABYTE);
        test_copy copy;
        copy_open(&copy, &node, "queue");
        for (int epoch = 1; epoch < 200; epoch++) {
            put_numbers(&copy, epoch * 100, 100, "value");
            put_numbers(&copy, (epoch - 1) * 100, 100, NULL);
            copy_commit(&copy, NULL);
            if (epoch % 5 == 0) MUST(leat__state_flush(copy.state));
            cr_assert_lt(copy.store->table.count, 2000);
        }
        cr_assert(copy.store->complete);
        copy_close(&copy);
        node_close(&node);
    }
}

Test(memory, keys_that_never_reach_the_disk_do_not_wait_for_a_flush)
{
    test_node node = node_open(MEMORY_DISK, 1024 * MEGABYTE);
    test_copy copy;
    copy_open(&copy, &node, "queue");
    put_numbers(&copy, 0, 100, "value");
    copy_commit(&copy, NULL);
    MUST(leat__state_flush(copy.state));
    for (int epoch = 1; epoch < 200; epoch++) {
        put_numbers(&copy, epoch * 100, 100, "value");
        put_numbers(&copy, (epoch - 1) * 100, 100, NULL);
        copy_commit(&copy, NULL);
        cr_assert_lt(copy.store->table.count, 500);
        cr_assert_lt(copy.state->dirty_bytes, 500 * 64);
    }
    MUST(leat__state_flush(copy.state));
    cr_assert_eq(node.storage->dirty_bytes, 0);
    copy_close(&copy);

    copy_open(&copy, &node, "queue");
    cr_assert(owner_sees(&copy, "key-000000000007", NULL), "the disk had this one to delete");
    cr_assert(owner_sees(&copy, "key-000000000507", NULL));
    cr_assert(owner_sees(&copy, "key-000000019907", "value"));
    copy_close(&copy);
    node_close(&node);
}

Test(memory, a_large_epoch_leaves_little_but_its_entries)
{
    test_node node = node_open(MEMORY_DISK, 16 * MEGABYTE);
    test_copy copy;
    copy_open(&copy, &node, "copy");
    put_numbers(&copy, 0, 40000, "8 bytes.");
    copy_commit(&copy, NULL);
    cr_assert_eq(copy.store->table.count, 40000);
    cr_assert_lt(leat__storage_cached_bytes(node.storage), 40000 * 100);
    copy_close(&copy);
    node_close(&node);
}

Test(memory, an_entry_keeps_any_timestamp)
{
    const int64_t beyond = INT64_C(1) << LEAT__ENTRY_TIME_BITS;
    const int64_t times[] = {0, beyond - 1, beyond, 5, INT64_MAX, -1, INT64_MIN, 1700000000000};
    test_node node = node_open(MEMORY_DISK, MEGABYTE);
    test_copy copy;
    copy_open(&copy, &node, "copy");
    for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
        leat_store_put_entry(copy.store,
                             &(leat_entry){LEAT_LITERAL("k"), LEAT_LITERAL("v"), times[i]});
        copy_commit(&copy, NULL);
        cr_assert_eq(leat_store_get_entry(copy.store, LEAT_LITERAL("k")).timestamp_ms, times[i]);
        cr_assert(query_sees(&copy, "k", "v"));
    }
    copy_close(&copy);
    node_close(&node);
}

Test(memory, a_flush_falls_due_with_age)
{
    test_node node = node_open(MEMORY_DISK, 64 * MEGABYTE);
    test_copy copy;
    copy_open(&copy, &node, "copy");
    put_text(&copy, "k", "v");
    copy_commit(&copy, NULL);
    cr_assert_not(leat__state_flush_due(copy.state, 1000));
    cr_assert_not(leat__state_flush_due(copy.state, 5999));
    cr_assert(leat__state_flush_due(copy.state, 6000));
    MUST(leat__state_flush(copy.state));
    cr_assert_not(leat__state_flush_due(copy.state, 100000));

    copy_commit(&copy, NULL);
    cr_assert_not(leat__state_flush_due(copy.state, 100000));
    cr_assert_not(leat__state_flush_due(copy.state, 159999));
    cr_assert(leat__state_flush_due(copy.state, 160000));
    copy_close(&copy);
    node_close(&node);
}

Test(memory, a_large_flush_waits_for_a_tail_that_is_worth_it)
{
    test_node node = node_open(MEMORY_DISK, 64 * MEGABYTE);
    test_copy copy;
    copy_open(&copy, &node, "copy");
    put_numbers(&copy, 0, 30000, "value");
    copy_commit(&copy, NULL);
    cr_assert_not(leat__state_flush_due(copy.state, 0));
    cr_assert_not(leat__state_flush_due(copy.state, 59999));
    cr_assert(leat__state_flush_due(copy.state, 60000));
    for (int epoch = 0; epoch < 20; epoch++) {
        put_numbers(&copy, 0, 30000, "value");
        copy_commit(&copy, NULL);
    }
    cr_assert(leat__state_flush_due(copy.state, 5000));
    copy_close(&copy);
    node_close(&node);
}

Test(memory, trimming_hastens_only_a_small_flush)
{
    test_node node = node_open(MEMORY_DISK, 64 * MEGABYTE);
    test_copy copy;
    test_log log = {0};
    copy_open(&copy, &node, "copy");
    put_text(&copy, "k", "v");
    copy_commit(&copy, &log);
    cr_assert_not(leat__state_flush_due(copy.state, 0));
    copy.state->bases.snapshot_floor = copy.state->position.next_offset;
    cr_assert(leat__state_flush_due(copy.state, 0));
    MUST(leat__state_flush(copy.state));

    put_numbers(&copy, 0, 30000, "value");
    copy_commit(&copy, &log);
    copy.state->bases.snapshot_floor = copy.state->position.next_offset;
    cr_assert_not(leat__state_flush_due(copy.state, 0));
    cr_assert_not(leat__state_flush_due(copy.state, 59999));
    cr_assert(leat__state_flush_due(copy.state, 60000));
    log_free(&log);
    copy_close(&copy);
    node_close(&node);
}
