#include "base/arena.h"
#include "tests/unit/base/support.h"

static leat_arena arena;

static void release(void)
{
    leat__arena_release(&arena);
}

TestSuite(arena, .fini = release);
TestSuite(buf, .fini = release);

Test(arena, blocks_survive_later_allocations_and_rewinds)
{
    struct {
        leat__arena_mark before;
        uint8_t *data;
        size_t size;
    } blocks[200];
    uint64_t seed = 1;
    size_t count = 0;
    for (int step = 0; step < 5000; step++) {
        if (count == COUNT(blocks) || (count && random_below(&seed, 30) == 0)) {
            for (size_t i = 0; i < count; i++)
                if (blocks[i].size)
                    cr_assert(blocks[i].data[0] == i && blocks[i].data[blocks[i].size - 1] == i);
            count = random_below(&seed, count);
            leat__arena_rewind(&arena, blocks[count].before);
        }
        size_t size = random_below(&seed, (size_t)1 << random_below(&seed, 20));
        bool aligned = random_below(&seed, 2);
        blocks[count].before = leat__arena_here(&arena);
        uint8_t *data = aligned ? leat_arena_alloc(&arena, size) : leat__arena_bytes(&arena, size);
        cr_assert(data && !(aligned && (uintptr_t)data % _Alignof(max_align_t)));
        blocks[count].data = memset(data, (int)count, size);
        blocks[count++].size = size;
    }
}

Test(arena, a_steady_load_stops_allocating)
{
    for (int round = 0; round < 10; round++) {
        if (round == 1) fail_allocation_after(0);
        for (int i = 0; i < 200; i++)
            leat_arena_alloc(&arena, 1000);
        leat_arena_reset(&arena);
    }
    cr_assert_not(allocation_failed());
}

Test(arena, reset_keeps_only_so_much)
{
    leat_arena_alloc(&arena, 8 << 20);
    for (int i = 0; i < 8000; i++)
        leat_arena_alloc(&arena, 1000);
    cr_assert_geq(arena.reserved_bytes, 15 << 20);
    leat_arena_reset(&arena);
    cr_assert_eq(arena.reserved_bytes, 0);

    size_t kept = 0;
    fail_allocation_after(0);
    while (leat_arena_alloc(&arena, 1000))
        kept += 1000;
    cr_assert(allocation_failed());
    cr_assert(kept > 0 && kept <= LEAT__ARENA_SPARE_BYTES);
}

Test(arena, failure_is_remembered_until_reset)
{
    cr_assert_null(leat_arena_alloc(&arena, SIZE_MAX - 8));
    cr_assert_not_null(leat_arena_alloc(&arena, 0));
    cr_assert(arena.failed);
    leat_arena_reset(&arena);
    cr_assert_not(arena.failed);
    cr_assert_null(leat__arena_array(&arena, SIZE_MAX / 2, 4));
    cr_assert(arena.failed);
}

Test(arena, copies_and_formats)
{
    cr_assert_null(leat_arena_copy(&arena, LEAT_NULL).data);
    assert_text(leat_arena_copy(&arena, LEAT_LITERAL("")), "");
    cr_assert_null(leat__arena_string(&arena, NULL));
    leat_bytes first = leat_arena_printf(&arena, "%d apples", 3);
    leat_bytes wide = leat_arena_printf(&arena, "%9000d", 7);
    cr_assert_str_eq(leat__arena_string(&arena, "pear"), "pear");
    cr_assert_str_eq(first.data, "3 apples");
    cr_assert(wide.size == 9000 && strlen(wide.data) == 9000);
}

#ifdef LEAT__ASAN
Test(arena, what_is_not_handed_out_is_poisoned)
{
    char *kept = leat_arena_alloc(&arena, 16);
    leat__arena_mark mark = leat__arena_here(&arena);
    char *dropped = leat_arena_alloc(&arena, 5);
    cr_assert(!__asan_address_is_poisoned(dropped + 4) && __asan_address_is_poisoned(dropped + 5));
    leat__arena_rewind(&arena, mark);
    cr_assert(__asan_address_is_poisoned(dropped) && !__asan_address_is_poisoned(kept));
    leat_arena_reset(&arena);
    cr_assert(__asan_address_is_poisoned(kept));
}
#endif

Test(buf, grows_in_place_only_while_it_is_last)
{
    leat_buf buf = leat_arena_buf(&arena);
    assert_text(leat_buf_bytes(&buf), "");
    leat_buf_append(&buf, LEAT_LITERAL("start"));
    char *first = buf.data;
    leat_buf_reserve(&buf, 1000);
    cr_assert_eq(buf.data, first);

    leat_bytes other = leat_arena_copy(&arena, LEAT_LITERAL("other"));
    memset(leat_buf_reserve(&buf, 1500), 'x', 1500);
    cr_assert_neq(buf.data, first);
    assert_text(leat_buf_bytes(&buf), "start");
    assert_text(other, "other");
    leat_buf_free(&buf);
}

Test(buf, formats_at_every_distance_from_its_end)
{
    leat_buf buf = {0};
    for (int i = 0; i < 3000; i++)
        leat_buf_printf(&buf, "%c", 'a' + i % 26);
    cr_assert(buf.size == 3000 && strlen(buf.data) == 3000 && buf.data[2999] == 'a' + 2999 % 26);
    leat_buf_free(&buf);
}

Test(buf, failure_sticks_until_it_is_cleared)
{
    leat_buf buf = {0};
    leat_buf_append(&buf, LEAT_LITERAL("a"));
    fail_allocation_after(0);
    leat_buf_reserve(&buf, 100000);
    cr_assert(allocation_failed());
    leat_buf_append(&buf, LEAT_LITERAL("b"));
    cr_assert(buf.size == 1 && !leat_buf_bytes(&buf).data);
    leat_buf_clear(&buf);
    leat_buf_append(&buf, LEAT_LITERAL("c"));
    assert_text(leat_buf_bytes(&buf), "c");
    leat_buf_free(&buf);

    buf = leat_arena_buf(&arena);
    cr_assert(!leat_buf_reserve(&buf, SIZE_MAX) && buf.failed && arena.failed);
}
