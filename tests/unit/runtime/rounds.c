#include "runtime/rounds.h"

#include <criterion/criterion.h>

static leat__rounds rounds;
static const char filler[2000];

static void set_up(void)
{
    cr_assert(leat__rounds_init(&rounds, 2, 1000));
}

static void tear_down(void)
{
    leat__rounds_free(&rounds);
}

TestSuite(rounds, .init = set_up, .fini = tear_down);

static leat__output output_of(int32_t topic, int32_t partition, size_t size)
{
    return (leat__output){{.value = {filler, size}}, topic, partition};
}

static bool admit(const leat__output *output)
{
    return leat__rounds_admit(&rounds, (leat__deferred){output, NULL});
}

Test(rounds, a_full_partition_defers_its_records_in_order_and_holds_up_no_other)
{
    leat__output outputs[] = {output_of(0, 3, 500), output_of(0, 3, 500), output_of(0, 3, 1),
                              output_of(0, 2, 500), output_of(1, 3, 500)};
    cr_assert(admit(&outputs[0]));
    cr_assert_not(admit(&outputs[1]));
    cr_assert_not(admit(&outputs[2]), "it would fit, but would overtake the one before");
    cr_assert(admit(&outputs[3]));
    cr_assert(admit(&outputs[4]));

    leat_buf waiting = leat__rounds_next(&rounds);
    const leat__deferred *items = (const void *)waiting.data;
    cr_assert_eq(waiting.size, 2 * sizeof *items);
    cr_assert_eq(items[0].output, &outputs[1]);
    cr_assert_eq(items[1].output, &outputs[2]);
    cr_assert(admit(items[0].output));
    cr_assert(admit(items[1].output));
    leat_buf_free(&waiting);
}

Test(rounds, a_record_larger_than_a_batch_goes_alone)
{
    leat__output large = output_of(0, 0, 2000), small = output_of(0, 0, 1);
    cr_assert(admit(&large));
    cr_assert_not(admit(&small));
}
