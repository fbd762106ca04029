/* Pages are of version 1, which every reader knows:
 *
 *     header  compressed( [size, runs of repetitions]  [size, runs of definitions]  values )
 *
 * A chunk uses its dictionary until that stops paying, and never again: Spark misreads a
 * dictionary's page that follows other values. After that, strings are written as what each adds to
 * the one before, integers as deltas if those are small, and the rest plain.
 *
 * Bounds and the bloom filter see only a dictionary's new values, not every row. */
#include "lake/parquet/leaf.h"

#include <zlib.h>

#include "base/ahead.h"
#include "lake/parquet/bloom.h"
#include "lake/parquet/packing.h"
#include "lake/parquet/thrift.h"

enum {
    LEAST_DELTAS = 16,    /* Deltas come in padded groups, which fewer values would not fill. */
    MOST_FILLED = 1 << 17 /* Of a page's entries. Some readers expand a page at once. */
};

static void put_levels(leat_buf *page, const leat_buf *levels, unsigned max, uint32_t *numbers)
{
    if (!max) return;
    const uint8_t *bytes = (const uint8_t *)levels->data;
    size_t start = page->size, count = levels->size;
    leat_buf_append(page, LEAT_LITERAL("size"));
    if (memcmp(bytes, bytes + 1, count - 1) == 0) { /* Mostly none is null, or all are. */
        leat__pq_put_repeat(page, *bytes, count, leat__pq_bits(max));
    } else {
        for (size_t i = 0; i < count; i++)
            numbers[i] = bytes[i];
        leat__pq_put_runs(page, numbers, count, leat__pq_bits(max));
    }
    if (!page->failed) leat__pq_store32(page->data + start, (uint32_t)(page->size - start - 4));
}

static void put_booleans(leat_buf *page, const char *values, size_t count)
{
    for (size_t at = 0; at < count; at += 8) {
        int byte = 0;
        for (size_t i = 0; i < 8 && at + i < count; i++)
            byte |= values[at + i] << i;
        leat__buf_put(page, (char)byte);
    }
}

/** Both have slack. */
static size_t shared_prefix(const char *a, const char *b, size_t limit)
{
    size_t size = 0;
    uint64_t difference;
    while (!(difference = leat__pq_load64(a + size) ^ leat__pq_load64(b + size)))
        if ((size += 8) >= limit) return limit;
    size += (size_t)__builtin_ctzll(difference) / 8;
    return size < limit ? size : limit;
}

static void put_suffixes(leat_buf *page, const char *plain, size_t count, int64_t *numbers)
{
    int64_t *prefixes = numbers, *suffixes = numbers + count;
    const char *at = plain, *last = plain;
    size_t last_size = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = leat__pq_load32(at);
        size_t prefix = shared_prefix(last, at + 4, size < last_size ? size : last_size);
        prefixes[i] = (int64_t)prefix;
        suffixes[i] = (int64_t)(size - prefix);
        total += size - prefix;
        last = at + 4;
        last_size = size;
        at += 4 + size;
    }
    leat__pq_put_deltas(page, prefixes, count, true);
    leat__pq_put_deltas(page, suffixes, count, true);

    char *to = leat__buf_reserve(page, total + LEAT__AHEAD_BYTES);
    if (!to) return;
    page->size += total;
    for (size_t i = 0; i < count; i++) {
        plain += 4 + prefixes[i];
        to = leat__copy_ahead(to, plain, (size_t)suffixes[i], PQ_SLACK_BYTES);
        plain += suffixes[i];
    }
}

/** False, with nothing put, if they would save too little to make up for compressing badly. */
static bool put_differences(leat_buf *page, const leat__pq_leaf *leaf, int64_t *numbers)
{
    const char *plain = leaf->values.data;
    bool narrow = leaf->type == PQ_INT32;
    for (size_t i = 0; i < leaf->value_count; i++)
        numbers[i] = narrow ? (int32_t)leat__pq_load32(plain + i * 4)
                            : (int64_t)leat__pq_load64(plain + i * 8);
    size_t start = page->size;
    leat__pq_put_deltas(page, numbers, leaf->value_count, narrow);
    if (page->size - start < leaf->values.size / 4 * 3) return true;
    page->size = start;
    return false;
}

static void put_indexes(leat_buf *page, const uint32_t *indexes, size_t count, uint32_t distinct)
{
    unsigned width = leat__pq_bits((distinct - 1) | 1);
    leat__buf_put(page, (char)width);
    leat__pq_put_runs(page, indexes, count, width);
}

static void observe(leat__pq_leaf *leaf, const leat_buf *values, size_t from)
{
    if (values->size == from) return;
    leat_bytes plain = {values->data + from, values->size - from};
    leat__pq_bounds_add(&leaf->bounds, leaf->column->kind, leaf->width, plain);
    if (leaf->filtered) leat__pq_bloom_gather(&leaf->hashes, plain, leaf->width);
}

/** Returns the encoding. `numbers` has room for two words a value. */
static int put_values(leat_buf *page, leat__pq_leaf *leaf, void *numbers)
{
    leat__pq_dictionary *dictionary = &leaf->dictionary;
    const char *plain = leat_buf_bytes(&leaf->values).data;
    size_t count = leaf->value_count, known = dictionary->values.size;
    if (leaf->type != PQ_BOOLEAN && (count || dictionary->count) &&
        leat__pq_dictionary_index(dictionary, plain, count, leaf->width, leaf->patchable,
                                  numbers)) {
        observe(leaf, &dictionary->values, known);
        put_indexes(page, numbers, count, dictionary->count);
        return PQ_RLE_DICTIONARY;
    }

    observe(leaf, &leaf->values, 0);
    if (leaf->type == PQ_BOOLEAN) {
        put_booleans(page, plain, count);
        return PQ_PLAIN;
    }
    if (count >= LEAST_DELTAS && leaf->type == PQ_BYTE_ARRAY) {
        put_suffixes(page, plain, count, numbers);
        return PQ_DELTA_BYTE_ARRAY;
    }
    if (count >= LEAST_DELTAS && (leaf->type == PQ_INT32 || leaf->type == PQ_INT64) &&
        put_differences(page, leaf, numbers))
        return PQ_DELTA_BINARY_PACKED;
    leat_buf_append(page, leat_buf_bytes(&leaf->values));
    return PQ_PLAIN;
}

/** False if memory ran out. */
static bool put_page(leat_buf *out, leat__pq_leaf *leaf, leat__pq_scratch *scratch, int type,
                     int encoding, size_t count, const leat_buf *content)
{
    leat_bytes stored = leat_buf_bytes(content);
    if (!stored.data) return false;
    if (leaf->codec != PQ_UNCOMPRESSED) {
        if (!leat__pq_compress(&scratch->codecs, leaf->codec, stored, &scratch->compressed))
            return false;
        stored = leat_buf_bytes(&scratch->compressed);
    }

    size_t start = out->size;
    leat__thrift_out header = {out, 0};
    leat__thrift_put_i32(&header, 1, type);
    leat__thrift_put_i32(&header, 2, (int32_t)content->size);
    leat__thrift_put_i32(&header, 3, (int32_t)stored.size);
    if (!leaf->patchable)
        leat__thrift_put_i32(&header, 4, (int32_t)crc32(0, stored.data, (uInt)stored.size));
    leat__thrift_out details = leat__thrift_put_struct(&header, type == PQ_DATA_PAGE ? 5 : 7);
    leat__thrift_put_i32(&details, 1, (int32_t)count);
    leat__thrift_put_i32(&details, 2, encoding);
    if (type == PQ_DATA_PAGE) {
        leat__thrift_put_i32(&details, 3, PQ_RLE);
        leat__thrift_put_i32(&details, 4, PQ_RLE);
    }
    leat__thrift_end(&details);
    leat__thrift_end(&header);
    leaf->chunk.uncompressed_size += out->size - start + content->size;
    leat_buf_append(out, stored);
    return !out->failed;
}

leat_error *leat__pq_leaf_seal(leat__pq_leaf *leaf, leat__pq_scratch *scratch)
{
    if (leaf->values.failed || leaf->definitions.failed || leaf->repetitions.failed)
        return leat_error_no_memory();
    size_t entries = leaf->max_definition ? leaf->definitions.size : leaf->value_count;
    if (!entries) return NULL;
    void *numbers = leat__buf_reserve(&scratch->numbers, entries * 4 + leaf->value_count * 12);
    if (!numbers || !leat__pq_pad(&leaf->values)) return leat_error_no_memory();

    leat_buf *page = &scratch->page;
    leat_buf_clear(page);
    put_levels(page, &leaf->repetitions, leaf->max_repetition, numbers);
    put_levels(page, &leaf->definitions, leaf->max_definition, numbers);
    int encoding = put_values(page, leaf, numbers);
    if (leaf->dictionary.values.failed || leaf->hashes.failed ||
        !put_page(&leaf->pages, leaf, scratch, PQ_DATA_PAGE, encoding, entries, page))
        return leat_error_no_memory();

    leaf->chunk.pages[encoding]++;
    leaf->chunk.entries += entries;
    leaf->chunk.statistics.nulls += entries - leaf->value_count;
    leaf->values.size = leaf->definitions.size = leaf->repetitions.size = leaf->value_count = 0;
    return NULL;
}

leat_error *leat__pq_leaf_fill(leat__pq_leaf *leaf, leat__pq_scratch *scratch, uint64_t rows)
{
    leat_buf *plain = &leaf->dictionary.values, *page = &scratch->page;
    leat_buf_append(plain, LEAT_LITERAL("size"));
    leat_buf_append(plain, leat_text(leaf->constant));
    if (plain->failed) return leat_error_no_memory();
    leat__pq_store32(plain->data, (uint32_t)(plain->size - 4));
    leaf->dictionary.count = 1;
    observe(leaf, plain, 0);

    for (size_t count; rows; rows -= count) {
        count = rows < MOST_FILLED ? (size_t)rows : MOST_FILLED;
        leat_buf_clear(page);
        if (leaf->max_definition) {
            leat_buf_append(page, LEAT_LITERAL("size"));
            leat__pq_put_repeat(page, 1, count, 1);
            if (!page->failed) leat__pq_store32(page->data, (uint32_t)(page->size - 4));
        }
        leat__buf_put(page, 1); /* The width of an index. */
        leat__pq_put_repeat(page, 0, count, 1);
        if (leaf->hashes.failed ||
            !put_page(&leaf->pages, leaf, scratch, PQ_DATA_PAGE, PQ_RLE_DICTIONARY, count, page))
            return leat_error_no_memory();
        leaf->chunk.pages[PQ_RLE_DICTIONARY]++;
        leaf->chunk.entries += count;
    }
    return NULL;
}

leat_error *leat__pq_leaf_finish(leat__pq_leaf *leaf, leat__pq_scratch *scratch, leat_arena *arena,
                                 leat_buf *out, leat__pq_chunk *chunk)
{
    leat_error *error = leat__pq_leaf_seal(leaf, scratch);
    if (error) return error;
    size_t start = out->size;
    if (leaf->dictionary.count && !put_page(out, leaf, scratch, PQ_DICTIONARY_PAGE, PQ_PLAIN,
                                            leaf->dictionary.count, &leaf->dictionary.values))
        return leat_error_no_memory();

    *chunk = leaf->chunk;
    chunk->type = leaf->type;
    chunk->codec = leaf->codec;
    chunk->dictionary_size = (uint32_t)(out->size - start);
    chunk->size = chunk->dictionary_size + leaf->pages.size;
    chunk->statistics.present = !leaf->patchable;
    if (!leaf->patchable)
        leat__pq_bounds_finish(&leaf->bounds, leaf->column->kind, arena, &chunk->statistics);
    leat_buf_append(out, leat_buf_bytes(&leaf->pages));
    return out->failed || arena->failed ? leat_error_no_memory() : NULL;
}

void leat__pq_leaf_reset(leat__pq_leaf *leaf)
{
    leat_buf_free(&leaf->values);
    leat_buf_free(&leaf->definitions);
    leat_buf_free(&leaf->repetitions);
    leat_buf_free(&leaf->pages);
    leat_buf_free(&leaf->hashes);
    leat__pq_dictionary_release(&leaf->dictionary);
    leaf->bounds = (leat__pq_bounds){0};
    leaf->chunk = (leat__pq_chunk){0};
}

void leat__pq_scratch_release(leat__pq_scratch *scratch)
{
    leat__pq_codecs_release(&scratch->codecs);
    leat_buf_free(&scratch->numbers);
    leat_buf_free(&scratch->page);
    leat_buf_free(&scratch->compressed);
}
