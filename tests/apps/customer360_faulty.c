/* customer360 as a bad deploy might leave it: the same store, but every tenth sale of a partition
 * is rejected. The example is compiled in, so that nothing else differs. */
#include <leat/leat.h>

static leat_aggregator *sound_fold;

static leat_bytes faulty_fold(leat_context *context, leat_bytes row, const leat_record *record,
                              void *user)
{
    if (leat_context_offset(context) % 10 == 9) leat_reject(context, "every tenth sale");
    return sound_fold(context, row, record, user);
}

#define leat_aggregate(stream, name, fold, user, options)                                          \
    (sound_fold = (fold), leat_aggregate(stream, name, faulty_fold, user, options))

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "examples/customer360/topology.c"
/* NOLINTEND(bugprone-suspicious-include) */

int main(int argc, char **argv)
{
    return leat_main(customer360_topology(), argc, argv, NULL);
}
