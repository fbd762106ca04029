#include "runtime/wire/unpack.h"

#include "base/crc32c.h"
#include <criterion/criterion.h>

enum {
    MOST = 4000,
    CHECKSUM_AT = 17,
    ATTRIBUTES_AT = 21
};

static leat__wire_packer packer;
static leat__wire_unpacker unpacker;
static leat_arena arena;
static leat_buf log_bytes;
static int64_t log_end;
static leat__message messages[MOST];
static const char *fault;
static int64_t next;

static void tear_down(void)
{
    leat__wire_packer_release(&packer);
    leat__wire_unpacker_release(&unpacker);
    leat__arena_release(&arena);
    leat_buf_free(&log_bytes);
}

TestSuite(wire_batch, .fini = tear_down);

/* As a broker would. Returns the batch. */
static leat_bytes append(int64_t producer, const leat__output *outputs, size_t count,
                         size_t limit_bytes, size_t *taken)
{
    const leat__output **list = leat__arena_array(&arena, count, sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = &outputs[i];
    size_t start = log_bytes.size;
    *taken = leat__wire_batch_write(&packer, (leat__wire_producer){producer, 0}, 0, list, count,
                                    limit_bytes, &log_bytes);
    cr_assert(*taken > 0);
    leat__wire_store(log_bytes.data + start, log_end, 8);
    log_end += (int64_t)*taken;
    return (leat_bytes){log_bytes.data + start, log_bytes.size - start};
}

static leat_bytes append_one(int64_t producer, leat_bytes key)
{
    return append(producer, &(leat__output){.record = {key, .timestamp_ms = 1}}, 1, 0,
                  &(size_t){0});
}

static void append_marker(int64_t producer, bool commit)
{
    leat_bytes batch = append_one(producer, (leat_bytes){commit ? "\0\0\0\1" : "\0\0\0\0", 4});
    char *start = (char *)batch.data;
    leat__wire_store(start + ATTRIBUTES_AT, LEAT__WIRE_TRANSACTIONAL | LEAT__WIRE_CONTROL, 2);
    leat__wire_store(
        start + CHECKSUM_AT,
        leat__crc32c(0, (leat_bytes){start + ATTRIBUTES_AT, batch.size - ATTRIBUTES_AT}), 4);
}

/* Reads the log from `next`, seven records at a time, up to its end or a fault. */
static size_t read_log(leat__wire_abort *aborts, size_t abort_count)
{
    leat__wire_piece piece = {leat__frame_of(leat_buf_bytes(&log_bytes)), aborts, abort_count};
    size_t count = 0;
    fault = NULL;
    while (!fault && piece.batches.left) {
        leat__wire_sheet *sheet = NULL;
        if ((fault = leat__wire_spread(&unpacker, &piece, &sheet))) break;
        do {
            size_t got = leat__wire_read(sheet, &next, messages + count, 7, &arena, &fault);
            for (; got; got--, count++) {
                leat_record *record = &messages[count].record;
                record->key = leat_arena_copy(&arena, record->key);
                record->value = leat_arena_copy(&arena, record->value);
            }
        } while (sheet->unread && !fault);
        leat__wire_sheet_drop(sheet);
    }
    return count;
}

Test(wire_batch, records_come_back_and_batches_keep_their_limit)
{
    static const char filler[20000];
    static const leat__wire_codec codecs[] = {LEAT__WIRE_PLAIN, LEAT__WIRE_LZ4, LEAT__WIRE_ZSTD};
    static const int64_t times[] = {5, -1, INT64_MAX, INT64_MIN, 1700000000000};
    static leat__output outputs[3000];
    for (size_t i = 0; i < 3000; i++)
        outputs[i].record = (leat_record){.key = i % 7 ? (leat_bytes){filler, i % 130} : LEAT_NULL,
                                          .value = {filler, i % 500 ? i % 70 : sizeof filler},
                                          .timestamp_ms = times[i % 5]};
    for (size_t done = 0, taken = 0, round = 0; done < 3000; done += taken) {
        packer.codec = codecs[round++ % 3];
        leat_bytes batch = append(1, outputs + done, 3000 - done, 16384, &taken);
        cr_assert(batch.size <= 16384 || taken == 1);
    }
    next = 10;
    cr_assert_eq(read_log(NULL, 0), 2990);
    cr_assert(!fault && next == 3000);
    for (size_t i = 10; i < 3000; i++) {
        const leat__message *got = &messages[i - 10];
        cr_assert(got->offset == (int64_t)i && got->record.timestamp_ms == times[i % 5]);
        cr_assert(leat_bytes_equal(got->record.key, outputs[i].record.key));
        cr_assert(leat_bytes_equal(got->record.value, outputs[i].record.value));
    }
}

Test(wire_batch, a_large_batch_of_random_keys_is_compressed_too)
{
    static uint64_t keys[3000][2];
    static leat__output outputs[3000];
    uint64_t bits = 1;
    for (size_t i = 0; i < 3000; i++) {
        for (size_t half = 0; half < 2; half++)
            keys[i][half] = bits = bits * 6364136223846793005U + 1442695040888963407U;
        outputs[i].record = (leat_record){
            .key = {keys[i], 16}, .value = LEAT_LITERAL("the same"), .timestamp_ms = 1};
    }
    packer.codec = LEAT__WIRE_LZ4;
    size_t taken = 0;
    leat_bytes batch = append(1, outputs, 3000, 1 << 20, &taken);
    cr_assert(taken == 3000 && batch.size < packer.plain.size / 10 * 9);
    cr_assert_eq(read_log(NULL, 0), 3000);
    for (size_t i = 0; i < 3000; i++)
        cr_assert(leat_bytes_equal(messages[i].record.key, outputs[i].record.key));
}

Test(wire_batch, an_abort_hides_its_producer_from_its_first_offset_to_its_marker)
{
    append_one(1, LEAT_LITERAL("a"));
    append_marker(1, true);
    append_one(1, LEAT_LITERAL("x")); /* Offset 2. */
    append_one(2, LEAT_LITERAL("b"));
    append_one(1, LEAT_LITERAL("x"));
    append_marker(1, false);
    append_one(1, LEAT_LITERAL("c"));
    append_marker(2, true);
    append_marker(1, true);
    append_one(1, LEAT_LITERAL("x")); /* Offset 9. */
    append_marker(1, false);
    cr_assert_eq(read_log((leat__wire_abort[]){{1, 9}, {1, 2}}, 2), 3);
    for (size_t i = 0; i < 3; i++)
        cr_assert(leat_bytes_equal(messages[i].record.key, (leat_bytes){&"abc"[i], 1}));
    cr_assert(!fault && next == 11);
}

Test(wire_batch, reading_stops_before_a_batch_with_any_damaged_byte)
{
    append_one(1, LEAT_LITERAL("sound"));
    size_t start = log_bytes.size;
    size_t end = start + append_one(1, LEAT_LITERAL("damaged")).size;
    append_one(1, LEAT_LITERAL("later"));
    for (size_t at = start + CHECKSUM_AT - 1; at < end; at++) {
        log_bytes.data[at] ^= 1;
        next = 0;
        cr_assert_eq(read_log(NULL, 0), 1);
        cr_assert(fault && next == 1);
        log_bytes.data[at] ^= 1;
    }
}

Test(wire_batch, a_batch_that_is_cut_short_is_left_for_the_next_fetch)
{
    leat_bytes batch = append_one(1, LEAT_LITERAL("key"));
    for (size_t size = 0; size <= batch.size; size++) {
        leat__unpacker in = leat__frame_of((leat_bytes){batch.data, size});
        cr_assert_eq(leat__wire_batch_next(&in, &(leat__wire_batch){0}),
                     size < batch.size ? LEAT__WIRE_NO_MORE : LEAT__WIRE_BATCH);
    }
}
