/* An application that some records kill. Like tally.c it counts each key's records in the store
 * `counts` and writes every count out. After that, the step `stumble` acts on these values:
 *
 *     null      dereferences NULL
 *     overflow  overflows the stack
 *     loop      never returns
 *     flood     never returns, and takes ever more memory
 *     linger    makes its `flush` forward records for ever
 *
 * LEAT_TEST_INPUT and LEAT_TEST_OUTPUT name its topics. With LEAT_TEST_MENDED no value is fatal. */
#include <leat/leat.h>
#include <stdlib.h>
#include <time.h>

/* Volatile, so that no compiler can tell what goes wrong and leave it out. */
static int *volatile nowhere;
static volatile bool for_ever = true;
static _Thread_local bool lingers;

static void count(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_store *counts = leat_context_store(context, "counts");
    int64_t before = 0;
    if (!leat_int64_decode(leat_store_get(counts, record->key), &before)) before = 0;
    leat_record output = *record;
    output.value = leat_int64_encode(leat_scratch(context), before + 1);
    leat_store_put(counts, record->key, output.value);
    leat_forward(context, &output);
}

static int descend(const volatile char *above)
{
    volatile char frame[256] = {above[0]};
    return for_ever ? descend(frame) + frame[1] : 0;
}

static void stumble(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    if (leat_bytes_equal(record->value, LEAT_LITERAL("null"))) *nowhere = 1;
    if (leat_bytes_equal(record->value, LEAT_LITERAL("overflow"))) for_ever = descend("") == 0;
    while (leat_bytes_equal(record->value, LEAT_LITERAL("loop")) && for_ever)
        continue;
    while (leat_bytes_equal(record->value, LEAT_LITERAL("flood")) && for_ever) {
        leat_arena_printf(leat_scratch(context), "%500000s", "");
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
    lingers |= leat_bytes_equal(record->value, LEAT_LITERAL("linger"));
}

static void linger(leat_context *context, void *user)
{
    (void)user;
    while (lingers && for_ever)
        leat_forward(context, &(leat_record){.timestamp_ms = 1});
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("fragile");
    leat_declare_store(topology, "counts", LEAT_STORE(.value = leat_serde_int64()));
    leat_stream *input =
        leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.name = "tally"));
    leat_stream *counts = leat_process(
        input, "count",
        LEAT_PROCESSOR(.process = count, .stores = LEAT_LIST("counts"), .flags = LEAT_KEEPS_KEYS),
        NULL);
    leat_sink(counts, getenv("LEAT_TEST_OUTPUT"), NULL);
    if (!getenv("LEAT_TEST_MENDED"))
        leat_process(input, "stumble", LEAT_PROCESSOR(.process = stumble, .flush = linger), NULL);
    return leat_main(topology, argc, argv, NULL);
}
