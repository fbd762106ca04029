#include "runtime/import_private.h"

#include <criterion/criterion.h>

/* Version 2, the time 1000, and the stores "ab" at 7 and "a" at 9. */
#define TWO_STORES "AgAAAAAAAAPoAAAAAgAAAAJhYgAAAAAAAAAHAAAAAWEAAAAAAAAACQ=="

static int64_t time_of(const char *metadata, const char *store)
{
    leat_arena arena = {0};
    int64_t time_ms = 0;
    bool found = leat__streams_time(metadata, store, &arena, &time_ms);
    leat__arena_release(&arena);
    return found ? time_ms : INT64_MIN;
}

Test(import_metadata, gives_the_partitions_time_and_each_stores)
{
    cr_assert_eq(time_of(TWO_STORES, NULL), 1000);
    cr_assert_eq(time_of(TWO_STORES, "ab"), 7);
    cr_assert_eq(time_of(TWO_STORES, "a"), 9);
    cr_assert_eq(time_of(TWO_STORES, "b"), INT64_MIN);
    cr_assert_eq(time_of("AQAAAAAAAAPo", NULL), 1000); /* Version 1. */
    cr_assert_eq(time_of("AQAAAAAAAAPo", "a"), INT64_MIN);
}

Test(import_metadata, what_is_cut_short_has_no_last_store)
{
    for (size_t size = 0; size + 4 <= strlen(TWO_STORES); size++) {
        char cut[sizeof TWO_STORES] = "";
        memcpy(cut, TWO_STORES, size);
        cr_assert_eq(time_of(cut, "a"), INT64_MIN, "%zu", size);
    }
}

Test(import_metadata, that_of_others_has_no_time)
{
    const char *others[] = {NULL, "", "leat1:41:7:3", "AwAAAAAAAAPo", "AgAA"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        cr_assert_eq(time_of(others[i], NULL), INT64_MIN, "%zu", i);
    cr_assert_eq(time_of("AgAAAAAAAAPoAAAAAf////8=", "a"), INT64_MIN); /* A size of -1. */
}
