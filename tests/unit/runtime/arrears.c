/* How far behind a task is, and why, from samples. */
#include "runtime/arrears.h"

#include <criterion/criterion.h>

Test(arrears, the_wait_is_that_of_the_oldest_input_left)
{
    leat__sightings seen = {0};
    leat__sightings_note(&seen, 0, 10, 10);
    cr_assert_eq(seen.count, 0);

    /* For an hour, ten records a second come and five go. */
    for (int64_t second = 1; second <= 3600; second++) {
        leat__sightings_note(&seen, second * 1000, 10 + 5 * second, 10 + 10 * second);
        int64_t waited_s = second - seen.items->at_ms / 1000;
        cr_assert(waited_s <= second / 2 && waited_s >= second / 2 * 3 / 4 - 1, "at %d s: %d s",
                  (int)second, (int)waited_s);
    }
    leat__sightings_note(&seen, 3601000, 36010, 36010);
    cr_assert_eq(seen.count, 0);
}

static void add(leat__key_samples *samples, leat_bytes key, int times)
{
    while (times-- > 0)
        leat__key_samples_add(samples, key);
}

Test(arrears, a_key_is_hot_with_over_half_of_enough_samples)
{
    leat__key_samples samples = {0};
    add(&samples, LEAT_LITERAL("a"), 16);
    cr_assert_eq(leat__key_samples_share(&samples), 0);
    add(&samples, LEAT_LITERAL("b"), 48);
    cr_assert_eq(leat__key_samples_share(&samples), 75);
    cr_assert(samples.hot_size == 1 && samples.hot_key[0] == 'b');
    add(&samples, LEAT_NULL, 64);
    cr_assert_eq(leat__key_samples_share(&samples), 0);
}

Test(arrears, steps_count_together_and_the_busiest_is_named)
{
    static const char light[] = "light", heavy[] = "heavy";
    leat__glimpses glimpses = {0};
    while (glimpses.count < 4)
        glimpses.items[glimpses.count++].cause = LEAT__BEHIND_COMMIT;
    for (int i = 0; i < 5; i++)
        glimpses.items[glimpses.count++] =
            (leat__glimpse){.cause = LEAT__BEHIND_CALLBACK, .step = i < 2 ? light : heavy};
    leat__glimpse verdict = leat__glimpses_verdict(&glimpses);
    cr_assert(verdict.cause == LEAT__BEHIND_CALLBACK && verdict.step == heavy);
}
