#include <leat/record.h>

#include "base/arena.h"
#include "tests/unit/base/support.h"

Test(record, headers_change_without_touching_the_original)
{
    leat_arena arena = {0};
    const leat_header headers[] = {{LEAT_LITERAL("a"), LEAT_LITERAL("1")},
                                   {LEAT_LITERAL("b"), LEAT_LITERAL("")},
                                   {LEAT_LITERAL("a"), LEAT_LITERAL("2")}};
    leat_record original = {.headers = headers, .header_count = 3}, record = original;

    fail_allocation_after(0);
    leat_record_set_header(&record, &arena, "a", LEAT_LITERAL("3"));
    cr_assert(allocation_failed() && arena.failed && record.headers == headers);

    leat_record_set_header(&record, &arena, "a", LEAT_LITERAL("3"));
    cr_assert_eq(record.header_count, 2);
    assert_text(leat_record_header(&record, "a"), "3");
    assert_text(leat_record_header(&record, "b"), "");
    assert_text(leat_record_header(&original, "a"), "2");
    leat_record_set_header(&record, &arena, "a", LEAT_NULL);
    cr_assert(record.header_count == 1 && !leat_record_header(&record, "a").data);
    leat__arena_release(&arena);
}
