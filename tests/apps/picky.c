/* A build that can be wrong, and then be mended. It counts each key's records in the store `counts`
 * and, after a repartition, again in `recounts`, whose counts it writes out. Values are orders:
 *
 *     slow          takes 20 ms in the step `dawdle`
 *     hoard         keeps 32 KB under its key, in the store `hoard`
 *     fetch         reads that
 *     fail          fails there, which parks the task
 *     reject        is rejected there
 *     aside         is counted, and set aside there too
 *     reject-later  is rejected after the repartition
 *     fail-later    fails after the repartition
 *
 * LEAT_TEST_INPUT and LEAT_TEST_OUTPUT name its topics. With LEAT_TEST_MENDED every value is just
 * counted. With LEAT_TEST_SLOW_DISK each read from a file takes 20 ms. */
#include <leat/leat.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    HOARD_BYTES = 32768
};

static bool mended, slow_disk;

static void linger(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
}

/* Visible, so that it takes the C library's place for RocksDB. */
__attribute__((visibility("default"))) ssize_t read_at(int file, void *out, size_t size,
                                                       off_t offset) __asm__("pread");

ssize_t read_at(int file, void *out, size_t size, off_t offset)
{
    if (slow_disk) linger();
    return syscall(SYS_pread64, file, out, size, offset);
}

/* Bytes that do not compress. */
static leat_bytes noise(leat_context *context)
{
    uint64_t *words = leat_arena_alloc(leat_scratch(context), HOARD_BYTES);
    uint64_t word = (uint64_t)leat_context_offset(context) << 32;
    for (size_t i = 0; words && i < HOARD_BYTES / sizeof word; i++)
        words[i] = word = (word ^ word >> 29) * 6364136223846793005U + 1;
    return words ? (leat_bytes){words, HOARD_BYTES} : LEAT_NULL;
}

static bool says(const leat_record *record, const char *order)
{
    return !mended && leat_bytes_equal(record->value, leat_text(order));
}

static leat_bytes add_one(leat_context *context, const char *name, leat_bytes key)
{
    leat_store *store = leat_context_store(context, name);
    int64_t count = 0;
    if (!leat_int64_decode(leat_store_get(store, key), &count)) count = 0;
    leat_bytes value = leat_int64_encode(leat_scratch(context), count + 1);
    leat_store_put(store, key, value);
    return value;
}

static void dawdle(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    add_one(context, "counts", record->key);
    if (says(record, "slow")) linger();
    leat_store *hoard = leat_context_store(context, "hoard");
    if (says(record, "hoard")) leat_store_put(hoard, record->key, noise(context));
    if (says(record, "fetch") && !leat_store_get(hoard, record->key).data)
        leat_reject(context, "nothing is hoarded");
    if (says(record, "fail")) leat_fail(context, leat_error_new(LEAT_ERR_CALLBACK, "told to fail"));
    if (says(record, "reject")) leat_reject(context, "told to reject");
    if (says(record, "aside")) leat_set_aside(context, record, "told to set aside");
    leat_forward(context, record);
}

static void recount(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_record output = *record;
    output.value = add_one(context, "recounts", record->key);
    if (says(record, "reject-later")) leat_reject(context, "told to reject later");
    if (says(record, "fail-later"))
        leat_fail(context, leat_error_new(LEAT_ERR_CALLBACK, "told to fail later"));
    leat_forward(context, &output);
}

int main(int argc, char **argv)
{
    mended = getenv("LEAT_TEST_MENDED") != NULL;
    slow_disk = getenv("LEAT_TEST_SLOW_DISK") != NULL;
    signal(SIGXFSZ, SIG_IGN); /* A limit on the size of files stands for a full disk. */
    leat_topology *topology = leat_topology_new("picky");
    leat_declare_store(topology, "counts", LEAT_STORE(.value = leat_serde_int64()));
    leat_declare_store(topology, "recounts", LEAT_STORE(.value = leat_serde_int64()));
    leat_declare_store(topology, "hoard", NULL);
    leat_stream *input =
        leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.name = "tally"));
    leat_stream *counted =
        leat_process(input, "dawdle",
                     LEAT_PROCESSOR(.process = dawdle, .stores = LEAT_LIST("counts", "hoard"),
                                    .flags = LEAT_KEEPS_KEYS),
                     NULL);
    leat_stream *counts =
        leat_process(leat_repartition(counted, "again", NULL), "recount",
                     LEAT_PROCESSOR(.process = recount, .stores = LEAT_LIST("recounts")), NULL);
    leat_sink(counts, getenv("LEAT_TEST_OUTPUT"), NULL);
    return leat_main(topology, argc, argv, NULL);
}
