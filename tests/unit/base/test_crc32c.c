#include "base/crc32c.h"
#include <criterion/criterion.h>

/* The check value of the catalogue of CRCs, and two from RFC 3720. */
Test(crc32c, known_values)
{
    char zeroes[32] = {0}, ones[32];
    memset(ones, 0xff, sizeof ones);
    cr_assert_eq(leat__crc32c(0, LEAT_LITERAL("123456789")), 0xe3069283);
    cr_assert_eq(leat__crc32c(0, (leat_bytes){zeroes, sizeof zeroes}), 0x8a9136aa);
    cr_assert_eq(leat__crc32c(0, (leat_bytes){ones, sizeof ones}), 0x62a8ab43);
    cr_assert_eq(leat__crc32c(0, LEAT_NULL), 0);
}

Test(crc32c, may_be_taken_in_two_parts)
{
    const char *text = "any text that is longer than a few words";
    for (size_t cut = 0; cut <= strlen(text); cut++)
        cr_assert_eq(leat__crc32c(leat__crc32c(0, (leat_bytes){text, cut}), leat_text(text + cut)),
                     leat__crc32c(0, leat_text(text)));
}

Test(crc32c, is_the_same_with_no_instruction_for_it)
{
    const char *text = "any text that is longer than a few words";
    for (size_t size = 0; size <= strlen(text); size++)
        cr_assert_eq(leat__crc32c_by_table(7, (leat_bytes){text, size}),
                     leat__crc32c(7, (leat_bytes){text, size}));
}
