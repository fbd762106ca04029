#include "runtime/wire/unpack.h"

#include "base/crc32c.h"
#include <stdlib.h>

/* Small batches share a sheet up to this size, so that runs are long whoever produced them. */
#define SHEET_BYTES ((size_t)64 << 10)
#define KEPT_SCRATCH_BYTES ((size_t)2 << 20)
#define SMALLEST_RECORD_BYTES 7

static const char no_memory[] = "memory ran out";
static const char damaged[] = "a batch of records is damaged";

LEAT__INLINE int64_t read_signed(leat__unpacker *in)
{
    return leat__varint_get_delta(in, 0);
}

LEAT__INLINE leat_bytes read_field(leat__unpacker *in)
{
    int64_t size = read_signed(in);
    return size < 0 ? LEAT_NULL : leat__frame_take(in, (uint64_t)size);
}

/* A marker's key is a version and a type, where 0 means abort. */
static bool is_abort_marker(leat_bytes records)
{
    leat__unpacker in = leat__frame_of(records);
    read_signed(&in);
    leat__frame_take(&in, 1);
    read_signed(&in);
    read_signed(&in);
    leat__unpacker key = leat__frame_of(read_field(&in));
    leat__frame_i16(&key);
    return leat__frame_i16(&key) == 0 && !key.failed;
}

/* Whether the batch lies in an aborted transaction. With `ends`, it is that one's marker. */
static bool meet_aborts(leat__wire_piece *piece, const leat__wire_batch *batch, bool ends)
{
    if (!(batch->attributes & LEAT__WIRE_TRANSACTIONAL) || batch->producer < 0) return false;
    bool aborted = false;
    for (size_t i = 0; i < piece->abort_count; i++) {
        leat__wire_abort *entry = &piece->aborts[i];
        if (entry->producer != batch->producer || entry->first_offset >= batch->end_offset)
            continue;
        aborted = true;
        if (ends) entry->producer = -1;
    }
    return aborted;
}

/* Appends the batch to the scratch if it has records to give. */
static const char *spread_batch(leat__wire_unpacker *unpacker, leat__wire_piece *piece,
                                leat__wire_batch *batch, size_t *unread)
{
    if (leat__crc32c(0, batch->checked) != batch->checksum)
        return "a batch of records fails its checksum";
    bool control = batch->attributes & LEAT__WIRE_CONTROL;
    if (batch->count == 0 || (!control && meet_aborts(piece, batch, false))) return NULL;

    leat_buf *scratch = &unpacker->scratch;
    size_t start = scratch->size;
    leat_buf_append(scratch, (leat_bytes){batch, sizeof *batch});
    bool expanded = leat__wire_expand(&unpacker->codecs, batch->attributes & LEAT__WIRE_CODEC_BITS,
                                      batch->records, scratch);
    if (scratch->failed) return no_memory;
    leat_bytes records = {scratch->data + start + sizeof *batch,
                          scratch->size - start - sizeof *batch};
    scratch->size = start;
    if (!expanded) return "a batch of records is damaged, or expands to more than 1 GiB";
    if ((size_t)batch->count > records.size / SMALLEST_RECORD_BYTES) return damaged;
    if (control) {
        meet_aborts(piece, batch, is_abort_marker(records));
        return NULL;
    }
    batch->checked = LEAT_NULL;
    batch->records = (leat_bytes){NULL, records.size};
    memcpy(scratch->data + start, batch, sizeof *batch);
    scratch->size += sizeof *batch + records.size;
    *unread += (size_t)batch->count;
    return NULL;
}

static const char *spread_next(leat__wire_unpacker *unpacker, leat__wire_piece *piece,
                               leat__wire_sheet *plan)
{
    leat__unpacker rest = piece->batches;
    leat__wire_batch batch;
    switch (leat__wire_batch_next(&rest, &batch)) {
    case LEAT__WIRE_BATCH: break;
    case LEAT__WIRE_OTHER_FORMAT:
        return "it has records in a format from before Kafka 0.11, which need transport=librdkafka";
    default: return damaged;
    }
    const char *fault = spread_batch(unpacker, piece, &batch, &plan->unread);
    if (fault) return fault;
    piece->batches = rest;
    plan->end_offset = batch.end_offset;
    return NULL;
}

const char *leat__wire_spread(leat__wire_unpacker *unpacker, leat__wire_piece *piece,
                              leat__wire_sheet **out)
{
    leat_buf *scratch = &unpacker->scratch;
    leat__wire_sheet plan = {.uses = 1};
    leat_buf_clear(scratch);
    const char *fault = spread_next(unpacker, piece, &plan);
    /* A later batch that fails stays in the piece, and is the first of the next call. */
    while (!fault && piece->batches.left && scratch->size < SHEET_BYTES &&
           !spread_next(unpacker, piece, &plan))
        continue;

    leat__wire_sheet *sheet = fault || scratch->failed ? NULL : malloc(sizeof plan + scratch->size);
    if (sheet) {
        *sheet = plan;
        if (scratch->size) memcpy(sheet->bytes, scratch->data, scratch->size);
        sheet->rest = leat__frame_of((leat_bytes){sheet->bytes, scratch->size});
        *out = sheet;
    }
    if (scratch->capacity > KEPT_SCRATCH_BYTES) leat_buf_free(scratch);
    return sheet || fault ? fault : no_memory;
}

static const char *read_headers(leat__unpacker *in, int64_t count, leat_arena *arena,
                                leat_record *record)
{
    if (count < 0 || (uint64_t)count > in->left / 2) return damaged;
    leat_header *headers = leat__arena_array(arena, (size_t)count, sizeof *headers);
    if (!headers) return no_memory;
    for (int64_t i = 0; i < count; i++) {
        headers[i].name = read_field(in);
        headers[i].value = read_field(in);
        if (!headers[i].name.data) return damaged;
    }
    record->headers = headers;
    record->header_count = (size_t)count;
    return NULL;
}

LEAT__INLINE const char *read_record(leat__unpacker *records, const leat__wire_batch *batch,
                                     leat_arena *arena, leat__message *message)
{
    leat__unpacker in = leat__frame_of(read_field(records));
    leat__frame_take(&in, 1);
    int64_t time_ms = leat__varint_get_delta(&in, batch->base_time_ms);
    uint64_t delta = (uint64_t)read_signed(&in);
    leat_record *record = &message->record;
    record->key = read_field(&in);
    record->value = read_field(&in);
    record->timestamp_ms =
        batch->attributes & LEAT__WIRE_APPEND_TIME ? batch->greatest_time_ms : time_ms;
    record->headers = NULL;
    record->header_count = 0;
    int64_t header_count = read_signed(&in);
    const char *fault = header_count ? read_headers(&in, header_count, arena, record) : NULL;
    if (LEAT__UNLIKELY(in.failed || delta >= (uint64_t)(batch->end_offset - batch->base_offset)))
        return damaged;
    message->offset = batch->base_offset + (int64_t)delta;
    return fault;
}

static void turn_to_next_batch(leat__wire_sheet *sheet)
{
    memcpy(&sheet->batch, sheet->rest.next, sizeof sheet->batch);
    leat__frame_take(&sheet->rest, sizeof sheet->batch);
    sheet->records = leat__frame_of(leat__frame_take(&sheet->rest, sheet->batch.records.size));
}

size_t leat__wire_read(leat__wire_sheet *sheet, int64_t *next, leat__message *messages, size_t room,
                       leat_arena *arena, const char **fault)
{
    size_t count = 0;
    int64_t wanted = *next;
    const char *problem = NULL;
    while (count < room && sheet->unread && !problem) {
        if (sheet->batch.count == 0) turn_to_next_batch(sheet);
        /* Copies, which the compiler need not reload after each store to a message. */
        const leat__wire_batch batch = sheet->batch;
        leat__unpacker records = sheet->records;
        int32_t left = batch.count;
        for (; left && count < room; left--) {
            if ((problem = read_record(&records, &batch, arena, &messages[count]))) break;
            if (messages[count].offset >= wanted) wanted = messages[count++].offset + 1;
        }
        sheet->records = records;
        sheet->batch.count = left;
        sheet->unread -= (size_t)(batch.count - left);
    }
    *next = !sheet->unread && sheet->end_offset > wanted ? sheet->end_offset : wanted;
    *fault = problem;
    return count;
}

void leat__wire_sheet_drop(leat__wire_sheet *sheet)
{
    if (sheet && --sheet->uses == 0) free(sheet);
}

void leat__wire_unpacker_release(leat__wire_unpacker *unpacker)
{
    leat__wire_codecs_release(&unpacker->codecs);
    leat_buf_free(&unpacker->scratch);
}
