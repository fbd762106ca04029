/* What each encoding holds:
 *
 *     PLAIN                    little-endian values; a string after its length; booleans as bits
 *     RLE_DICTIONARY           a byte of bit width, runs of indexes
 *     RLE                      4 bytes of size, runs of booleans
 *     DELTA_BINARY_PACKED      deltas
 *     DELTA_LENGTH_BYTE_ARRAY  deltas of lengths, all the bytes
 *     DELTA_BYTE_ARRAY         deltas of how much each shares with the last, the rest as above
 *     BYTE_STREAM_SPLIT        every value's first byte, every value's second, and so on
 */
#include "lake/parquet/values.h"

static bool take_plain(leat__binary *wire, size_t width, leat_bytes *out)
{
    uint64_t size = width;
    return (width || leat__binary_word(wire, 4, &size)) && leat__binary_take(wire, size, out);
}

leat_error *leat__pq_values_dictionary(leat__pq_values *values, leat_bytes page, size_t count)
{
    leat__binary wire = leat__binary_of(page);
    values->entry_count = 0;
    leat_buf_clear(&values->entries);
    leat_buf_clear(&values->offsets);
    for (size_t i = 0;; i++) {
        uint32_t offset = (uint32_t)values->entries.size;
        leat_bytes value;
        leat_buf_append(&values->offsets, (leat_bytes){&offset, sizeof offset});
        if (i == count) break;
        if (values->type == PQ_BOOLEAN || !take_plain(&wire, values->width, &value) ||
            !leat__pq_convert(&values->conversion, value, &values->entries) ||
            values->entries.size > UINT32_MAX)
            return leat_error_new(LEAT_ERR_CORRUPT, "its dictionary's value %zu is damaged", i);
    }
    if (values->offsets.failed || !leat__pq_pad(&values->entries)) return leat_error_no_memory();
    values->entry_count = (uint32_t)count;
    return NULL;
}

static bool suits(int encoding, int type)
{
    switch (encoding) {
    case PQ_PLAIN:
    case PQ_RLE_DICTIONARY: return true;
    case PQ_RLE: return type == PQ_BOOLEAN;
    case PQ_DELTA_BINARY_PACKED: return type == PQ_INT32 || type == PQ_INT64;
    case PQ_DELTA_LENGTH_BYTE_ARRAY: return type == PQ_BYTE_ARRAY;
    case PQ_DELTA_BYTE_ARRAY: return type == PQ_BYTE_ARRAY || type == PQ_FIXED;
    case PQ_BYTE_STREAM_SPLIT: return type != PQ_BOOLEAN && type != PQ_BYTE_ARRAY;
    default: return false;
    }
}

static bool join_streams(leat__pq_values *values, leat_bytes bytes)
{
    size_t width = values->width, count = bytes.size / width;
    const char *from = bytes.data;
    char *to = leat__buf_reserve(&values->joined, bytes.size);
    if (!to || bytes.size % width) return false;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < width; k++)
            to[i * width + k] = from[k * count + i];
    values->wire = leat__binary_of((leat_bytes){to, bytes.size});
    values->encoding = PQ_PLAIN;
    return true;
}

static bool start(leat__pq_values *values, leat_bytes bytes)
{
    leat__binary *wire = &values->wire;
    switch (values->encoding) {
    case PQ_PLAIN:
        if (values->type != PQ_BOOLEAN) return true;
        values->runs = (leat__pq_runs){.width = 1, .left = bytes.size * 8, .packed = wire->at};
        values->encoding = PQ_RLE;
        return true;
    case PQ_RLE_DICTIONARY:
        values->runs = (leat__pq_runs){.wire = {wire->at + 1, wire->end}, .width = *wire->at};
        return values->runs.width <= 32;
    case PQ_RLE:
        if (!take_plain(wire, 0, &bytes)) return false;
        values->runs = (leat__pq_runs){.wire = leat__binary_of(bytes), .width = 1};
        return true;
    case PQ_BYTE_STREAM_SPLIT: return join_streams(values, bytes);
    case PQ_DELTA_BYTE_ARRAY:
        return leat__pq_deltas_start(&values->prefixes, wire) &&
               leat__pq_deltas_start(&values->numbers, wire);
    default: return leat__pq_deltas_start(&values->numbers, wire);
    }
}

leat_error *leat__pq_values_start(leat__pq_values *values, int encoding, leat_bytes bytes)
{
    if (encoding == PQ_PLAIN_DICTIONARY) encoding = PQ_RLE_DICTIONARY;
    if (!suits(encoding, values->type))
        return leat_error_new(LEAT_ERR_VERSION,
                              "a page has the encoding %d, which is unknown for its type",
                              encoding);
    values->encoding = bytes.size ? encoding : PQ_PLAIN; /* A page of nulls may hold nothing. */
    values->wire = leat__binary_of(bytes);
    leat_buf_clear(&values->joined);
    if (start(values, bytes)) return NULL;
    if (values->joined.failed) return leat_error_no_memory();
    return leat_error_new(LEAT_ERR_CORRUPT, "a page's values are damaged");
}

static bool take_suffix(leat__pq_values *values, leat_bytes *out)
{
    uint64_t size;
    return leat__pq_deltas_next(&values->numbers, &size) &&
           leat__binary_take(&values->wire, (uint32_t)size, out);
}

bool leat__pq_values_decode(leat__pq_values *values, leat_buf *out)
{
    leat_bytes value;
    uint64_t number;
    uint32_t bit;
    char word[8];
    switch (values->encoding) {
    case PQ_RLE:
        if (!leat__pq_runs_next(&values->runs, &bit) || bit > 1) return false;
        leat__buf_put(out, (char)bit);
        return true;
    case PQ_DELTA_BINARY_PACKED:
        if (!leat__pq_deltas_next(&values->numbers, &number)) return false;
        leat__pq_store64(word, number);
        value = (leat_bytes){word, values->width};
        break;
    case PQ_DELTA_LENGTH_BYTE_ARRAY:
        if (!take_suffix(values, &value)) return false;
        break;
    case PQ_DELTA_BYTE_ARRAY:
        if (!leat__pq_deltas_next(&values->prefixes, &number) ||
            (uint32_t)number > values->joined.size || !take_suffix(values, &value))
            return false;
        values->joined.size = (uint32_t)number;
        leat_buf_append(&values->joined, value);
        if (values->joined.failed) {
            out->failed = 1;
            return true;
        }
        value = leat_buf_bytes(&values->joined);
        if (values->width && value.size != values->width) return false;
        break;
    default:
        if (!take_plain(&values->wire, values->width, &value)) return false;
    }
    return leat__pq_convert(&values->conversion, value, out);
}

void leat__pq_values_release(leat__pq_values *values)
{
    leat_buf_free(&values->entries);
    leat_buf_free(&values->offsets);
    leat_buf_free(&values->joined);
}
