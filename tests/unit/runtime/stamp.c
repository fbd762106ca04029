#include "runtime/stamp.h"

#include <criterion/criterion.h>
#include <stdio.h>

static bool read_text(const char *text, leat__stamp *stamp)
{
    leat__place place = {0};
    (void)snprintf(place.metadata, sizeof place.metadata, "%s", text);
    return leat__stamp_read(&place, stamp);
}

Test(stamp, golden_text)
{
    leat__place place = {0};
    leat__stamp_write((leat__stamp){41, 7, 3}, &place);
    cr_assert_str_eq(place.metadata, "leat1:41:7:3");
}

Test(stamp, the_largest_fits_and_comes_back)
{
    leat__place place = {0};
    leat__stamp stamp;
    leat__stamp_write((leat__stamp){UINT64_MAX, UINT64_MAX - 1, INT32_MAX}, &place);
    cr_assert(leat__stamp_read(&place, &stamp));
    cr_assert(stamp.sequence == UINT64_MAX && stamp.grant == UINT64_MAX - 1);
    cr_assert_eq(stamp.index, INT32_MAX);
}

Test(stamp, a_later_release_may_append_fields)
{
    leat__stamp stamp;
    cr_assert(read_text("leat1:41:7:3:more", &stamp));
    cr_assert(stamp.sequence == 41 && stamp.grant == 7 && stamp.index == 3);
}

Test(stamp, anything_else_is_foreign)
{
    const char *texts[] = {"",
                           "AgAAAYs=",
                           "leat1",
                           "leat1:1:2",
                           "leat1:1:2:",
                           "leat1:1:2:3x",
                           "leat1::2:3",
                           "leat1:-1:2:3",
                           "leat1: 1:2:3",
                           "leat2:1:2:3",
                           "leat11:1:2:3",
                           "leat1:1:2:2147483648",
                           "leat1:18446744073709551616:2:3"};
    leat__stamp stamp = {.sequence = 99};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        cr_assert_not(read_text(texts[i], &stamp), "'%s'", texts[i]);
    cr_assert_not(
        leat__stamp_read(&(leat__place){.offset = -1, .metadata = "leat1:1:2:3"}, &stamp));
    cr_assert_eq(stamp.sequence, 99);
}
