/* The input is a codec, a count and then a batch's records, which get a sound header and checksum
 * so that the fuzzer reaches past those. It is also read as it is, as a run of batches. */
#include "base/crc32c.h"
#include "runtime/wire/unpack.h"
#include <stdlib.h>

#define CHECKSUM_AT 17
#define CHECKSUM_END 21

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_all(leat_bytes bytes)
{
    leat__wire_unpacker unpacker = {0};
    leat__wire_piece piece = {leat__frame_of(bytes), &(leat__wire_abort){1, 0}, 1};
    leat__wire_sheet *sheet = NULL;
    leat_arena arena = {0};
    const char *fault = NULL;
    int64_t next = 0;
    while (!fault && piece.batches.left && !leat__wire_spread(&unpacker, &piece, &sheet)) {
        leat__message message;
        for (int64_t before = next;
             !fault && leat__wire_read(sheet, &next, &message, 1, &arena, &fault); before = next) {
            if (message.offset < before || message.offset >= next) abort();
            leat__crc32c(leat__crc32c(0, message.record.key), message.record.value);
        }
        leat__wire_sheet_drop(sheet);
    }
    leat__arena_release(&arena);
    leat__wire_unpacker_release(&unpacker);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_all((leat_bytes){data, size});
    if (size < 2) return 0;
    leat_buf batch = {0};
    leat__wire_number(&batch, 0, 8);
    leat__wire_number(&batch, (int64_t)size - 2 + LEAT__WIRE_HEADER_BYTES - 12, 4);
    leat__wire_number(&batch, LEAT__WIRE_FORMAT, 5);
    leat__wire_number(&batch, data[0], 6);
    leat__wire_number(&batch, UINT8_MAX, 4);
    for (int i = 0; i < 3; i++) /* Two times, and the producer. */
        leat__wire_number(&batch, 2, 8);
    leat__wire_number(&batch, 0, 6);
    leat__wire_number(&batch, data[1], 4);
    leat_buf_append(&batch, (leat_bytes){data + 2, size - 2});
    if (batch.failed) abort();
    leat__wire_store(
        batch.data + CHECKSUM_AT,
        leat__crc32c(0, (leat_bytes){batch.data + CHECKSUM_END, batch.size - CHECKSUM_END}), 4);
    read_all(leat_buf_bytes(&batch));
    leat_buf_free(&batch);
    return 0;
}
