/* The rules of <leat/store.h> that a random history does not reach. */
#include "fixture.h"

#include "state/copy.h"
#include <stdlib.h>

static test_node node;
static test_copy copy;

static void set_up(void)
{
    node = node_open(MEMORY_DISK, 1);
    copy_open(&copy, &node, "copy");
}

static void tear_down(void)
{
    copy_close(&copy);
    node_close(&node);
}

TestSuite(store, .init = set_up, .fini = tear_down);

static leat_error *take_error(void)
{
    leat_error *error = copy.access.error;
    copy.access.error = NULL;
    return error;
}

Test(store, a_null_store_is_empty)
{
    leat_entry entry = {LEAT_LITERAL("k"), LEAT_LITERAL("v"), 1};
    leat_store_put(NULL, entry.key, entry.value);
    leat_store_put_entry(NULL, &entry);
    leat_store_delete(NULL, entry.key);
    cr_assert_null(leat_store_get(NULL, entry.key).data);
    cr_assert_null(leat_store_get_entry(NULL, entry.key).value.data);
    cr_assert_not(leat_iterator_next(leat_store_range(NULL, LEAT_NULL, LEAT_NULL), &entry));
    cr_assert_not(leat_iterator_next(leat_store_prefix(NULL, entry.key), &entry));
    cr_assert_not(leat_iterator_next(leat_store_changes(NULL), &entry));
}

Test(store, refuses_null_and_oversized_writes)
{
    char *large = calloc(1, LEAT_MAX_KEY_BYTES + 1);
    put_text(&copy, NULL, "v");
    MUST_FAIL(take_error(), LEAT_ERR_BAD_RECORD, "'s' cannot take a null key");
    leat_store_put(copy.store, (leat_bytes){large, LEAT_MAX_KEY_BYTES + 1}, LEAT_LITERAL("v"));
    MUST_FAIL(take_error(), LEAT_ERR_BAD_RECORD, "key of 65536 bytes");
    leat_store_put(copy.store, LEAT_LITERAL("k"), (leat_bytes){large, LEAT_MAX_VALUE_BYTES + 1});
    MUST_FAIL(take_error(), LEAT_ERR_BAD_RECORD, "value of 268435457 bytes");
    cr_assert_eq(leat__state_open_bytes(copy.state), 0);

    leat_bytes longest = {large, LEAT_MAX_KEY_BYTES};
    leat_store_put(copy.store, longest, LEAT_LITERAL("v"));
    copy_commit(&copy, NULL);
    MUST(leat__state_flush(copy.state));
    leat__state_tidy(copy.state);
    cr_assert(leat_bytes_equal(leat_store_get(copy.store, longest), LEAT_LITERAL("v")));
    cr_assert(owner_sees(&copy, NULL, NULL));
    free(large);
}

Test(store, does_nothing_after_a_failure)
{
    put_text(&copy, "k", "old");
    copy.access.read_only = true;
    put_text(&copy, "k", "refused");
    copy.access.read_only = false;
    put_text(&copy, "k", "ignored");
    cr_assert_null(leat_store_get(copy.store, LEAT_LITERAL("k")).data);
    cr_assert_null(leat_store_changes(copy.store));
    MUST_FAIL(take_error(), LEAT_ERR_ARGUMENT, "cannot be written");
    cr_assert(owner_sees(&copy, "k", "old"));
}

Test(store, put_takes_the_time_of_the_record)
{
    copy.access.timestamp_ms = 42;
    put_text(&copy, "k", "v");
    cr_assert_eq(leat_store_get_entry(copy.store, LEAT_LITERAL("k")).timestamp_ms, 42);
}

static int32_t by_first_digit(leat_bytes key, int32_t partitions, void *user)
{
    (void)user;
    return (*(const char *)key.data - '0') % partitions;
}

Test(store, only_a_new_key_is_misplaced)
{
    put_text(&copy, "1-old", "v");
    copy_commit(&copy, NULL);
    MUST(leat__state_flush(copy.state));
    leat__state_tidy(copy.state);
    leat_partitioner partitioner = {.name = "digit", .partition = by_first_digit};
    leat__store_options options = {"s", &copy.access, &partitioner, .partitions = 2};
    MUST(leat__state_store(copy.state, &options, &copy.store));

    put_text(&copy, "0-new", "v");
    put_text(&copy, "1-old", "again");
    put_text(&copy, "1-absent", NULL);
    cr_assert_not(leat__store_misplaced(copy.store));
    leat_store_put(copy.store, LEAT_LITERAL("1-new"), LEAT_LITERAL("v"));
    cr_assert(leat__store_misplaced(copy.store));
    leat__state_undo(copy.state, 0);
    cr_assert_not(leat__store_misplaced(copy.store));
    put_text(&copy, "1-new", "v");
    cr_assert(leat__store_misplaced(copy.store));
    copy_commit(&copy, NULL);
    cr_assert_not(leat__store_misplaced(copy.store));
}

static bool holds_misplaced_key(void)
{
    bool misplaced = false;
    MUST(leat__store_check_keys(copy.store, &misplaced));
    return misplaced;
}

static void move_to_disk(void)
{
    MUST(leat__state_flush(copy.state));
    leat__state_tidy(copy.state);
    cr_assert_eq(copy.store->table.count, 0);
}

Test(store, old_keys_are_checked_wherever_they_lie_and_none_is_kept)
{
    leat_partitioner partitioner = {.name = "digit", .partition = by_first_digit};
    leat__store_options options = {"s", &copy.access, &partitioner, .partitions = 2};
    MUST(leat__state_store(copy.state, &options, &copy.store));
    leat_store_put(copy_store(&copy, "t"), LEAT_LITERAL("1-other"), LEAT_LITERAL("v"));
    put_text(&copy, "0-here", "v");
    copy_commit(&copy, NULL);
    move_to_disk();
    cr_assert_not(holds_misplaced_key());

    put_text(&copy, "1-elsewhere", "v");
    cr_assert(holds_misplaced_key());
    copy_commit(&copy, NULL);
    move_to_disk();
    cr_assert(holds_misplaced_key());
    cr_assert(!copy.store->table.count && !copy.store->has_index);

    put_text(&copy, "1-elsewhere", NULL);
    copy_commit(&copy, NULL);
    cr_assert_not(holds_misplaced_key(), "the deletion is not on the disk yet");
}

Test(store, an_inner_unit_ends_its_own_scans_only)
{
    put_text(&copy, "a", "1");
    put_text(&copy, "b", "2");
    copy_commit(&copy, NULL);
    move_to_disk();
    leat_iterator *outer = leat_store_range(copy.store, LEAT_NULL, LEAT_NULL);
    leat_entry first, entry;
    cr_assert(leat_iterator_next(outer, &first));
    const char *arena_end = copy.state->scan_arena.next;

    leat__inner_unit inner;
    leat__state_begin_inner(copy.state, &inner);
    cr_assert(leat_iterator_next(leat_store_prefix(copy.store, LEAT_LITERAL("b")), &entry));
    leat__state_settle_inner(copy.state, &inner, &copy.store, 1);
    cr_assert(copy.state->iterators == outer && copy.state->scan_arena.next == arena_end);
    cr_assert(leat_iterator_next(outer, &entry));
    cr_assert(leat_bytes_equal(first.value, LEAT_LITERAL("1")));
    cr_assert(leat_bytes_equal(entry.value, LEAT_LITERAL("2")));
}

Test(store, a_failed_seal_keeps_the_epoch_open)
{
    put_text(&copy, "k", "v");
    leat__sealed sealed;
    leat__seal seal = {.part_bytes = 10};
    MUST_FAIL(leat__state_seal(copy.state, &seal, &sealed), LEAT_ERR_ARGUMENT, "more than 64");
    copy_seal(&copy, LEAT_NULL, 65, NULL);
    MUST_FAIL(leat__state_seal(copy.state, &seal, &sealed), LEAT_ERR_ARGUMENT, "sealed epoch");
    cr_assert(query_sees(&copy, "k", NULL));
    leat__state_commit(copy.state, 1);
    cr_assert(query_sees(&copy, "k", "v"));
}
