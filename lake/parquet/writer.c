/* Writes a file in one pass. Rows are shredded into their leaves, which only copies values. Every
 * few kilobytes the writer takes stock: a leaf that has staged enough encodes it as a page, in one
 * tight loop, and once the leaves hold `row_group_bytes` they go to the outlet as a row group.
 *
 * Pages are sized so that all leaves together stage a fraction of that budget. No buffer exists
 * until it is needed, and none outlives its row group. Only the footer grows with the file. */
#include "lake/parquet/parquet.h"

#include <stdlib.h>

#include "lake/parquet/bloom.h"
#include "lake/parquet/shred.h"

enum {
    DEFAULT_GROUP_BYTES = 16 << 20,
    /* A little under powers of two, so that the buffers need not double for the last rows. */
    MAX_PAGE_BYTES = 224 << 10,
    MIN_PAGE_BYTES = 3 << 10,
    PIECE_BYTES = 64 << 10, /* Less is not worth a call of the outlet. */
    /* For the estimate of the size. */
    ELEMENT_FOOTER_BYTES = 30,
    CHUNK_FOOTER_BYTES = 70,
    GUESSED_RATIO = 4
};

struct leat__parquet_writer {
    leat__pq_shredder shredder;
    leat__outlet outlet;
    size_t group_bytes, page_bytes;
    size_t stock_bytes, bytes_since_stock;
    uint64_t rows, group_rows;
    uint64_t sent;    /**< To the outlet. */
    leat_buf pending; /**< What follows that. */
    leat_buf groups;  /**< Of leat__pq_group. */
    leat_buf patch_offsets, patch_value;
    leat__pq_scratch scratch;
    leat_arena arena;
};

static leat_error *imply(leat__parquet_writer *writer, leat__parquet_implied implied)
{
    leat__pq_shredder *shredder = &writer->shredder;
    leat__pq_leaf *leaf = leat__pq_shredder_find(shredder, implied.column);
    bool fits = leaf && leaf->column->kind == LEAT__COLUMN_STRING;
    if (fits && !implied.value) {
        const leat__pq_leaf *before = leaf > shredder->leaves ? leaf - 1 : NULL;
        fits = before && before == leat__pq_shredder_find(shredder, before->column->name) &&
               before->column->kind == LEAT__COLUMN_STRING &&
               before->max_definition == leaf->max_definition && !leaf->filtered &&
               !leaf->patchable && !before->patchable;
    }
    if (!fits)
        return leat_error_new(LEAT_ERR_ARGUMENT, "the column '%s' cannot be implied",
                              implied.column);
    leaf->echoes = !implied.value;
    if (implied.value && !(leaf->constant = leat__arena_string(&writer->arena, implied.value)))
        return leat_error_no_memory();
    leat__pq_shredder_omit(shredder, leaf);
    return NULL;
}

static leat_error *mark_leaves(leat__parquet_writer *writer, const leat__parquet_options *options)
{
    if (options->patchable_column) {
        leat__pq_leaf *leaf = leat__pq_shredder_find(&writer->shredder, options->patchable_column);
        if (!leaf || leaf->column->kind != LEAT__COLUMN_STRING)
            return leat_error_new(LEAT_ERR_ARGUMENT,
                                  "the patchable column '%s' must be a top-level string",
                                  options->patchable_column);
        leaf->patchable = true;
        leaf->codec = PQ_UNCOMPRESSED;
    }
    if (options->bloom_column) {
        leat__pq_leaf *leaf = leat__pq_shredder_find(&writer->shredder, options->bloom_column);
        if (!leaf || leaf->type == PQ_BOOLEAN || leaf->patchable)
            return leat_error_new(LEAT_ERR_ARGUMENT,
                                  "the bloom filter's column '%s' must be a top-level scalar, and "
                                  "neither boolean nor patchable",
                                  options->bloom_column);
        leaf->filtered = true;
    }
    leat_error *error = NULL;
    for (size_t i = 0; i < options->implied_count && !error; i++)
        error = imply(writer, options->implied[i]);
    return error;
}

leat_error *leat__parquet_writer_new(const leat__parquet_options *options,
                                     leat__parquet_writer **out)
{
    leat__parquet_writer *writer = calloc(1, sizeof *writer);
    if (!writer) return leat_error_no_memory();
    int codec = options->compression == LEAT_LAKE_SNAPPY ? PQ_SNAPPY : PQ_ZSTD;
    leat_error *error =
        leat__pq_shredder_init(&writer->shredder, options->schema, codec, &writer->arena)
            ? mark_leaves(writer, options)
            : leat_error_no_memory();
    if (error) {
        leat__parquet_writer_free(writer);
        return error;
    }

    size_t budget = options->row_group_bytes ? options->row_group_bytes : DEFAULT_GROUP_BYTES;
    size_t page = budget / 4 / writer->shredder.leaf_count;
    if (page > MAX_PAGE_BYTES) page = MAX_PAGE_BYTES;
    if (page < MIN_PAGE_BYTES) page = MIN_PAGE_BYTES;
    writer->outlet = options->outlet;
    writer->group_bytes = budget;
    writer->page_bytes = page;
    writer->stock_bytes = (page < budget ? page : budget) / 8;
    leat_buf_append(&writer->pending, LEAT_LITERAL(PQ_MAGIC));
    *out = writer;
    return NULL;
}

static uint64_t position(const leat__parquet_writer *writer)
{
    return writer->sent + writer->pending.size;
}

static leat_error *send_pending(leat__parquet_writer *writer, size_t least)
{
    if (writer->pending.failed) return leat_error_no_memory();
    if (writer->pending.size < least) return NULL;
    leat_error *error = writer->outlet.write(leat_buf_bytes(&writer->pending), writer->outlet.user);
    writer->sent += writer->pending.size;
    leat_buf_free(&writer->pending);
    return error;
}

static leat_error *note_patch(leat__parquet_writer *writer, const leat__pq_leaf *leaf,
                              const leat__pq_chunk *chunk)
{
    leat_bytes plain = leat_buf_bytes(&leaf->dictionary.values);
    if (!writer->patch_value.size) leat_buf_append(&writer->patch_value, plain);
    if (writer->patch_value.failed) return leat_error_no_memory();
    if (leaf->dictionary.count > 1 || leaf->dictionary.closed ||
        (plain.size && !leat_bytes_equal(plain, leat_buf_bytes(&writer->patch_value))))
        return leat_error_new(LEAT_ERR_ARGUMENT,
                              "the patchable column '%s' must have one value in the whole file",
                              leaf->column->name);
    uint64_t offset = chunk->offset + chunk->dictionary_size - plain.size + 4;
    if (plain.size) leat_buf_append(&writer->patch_offsets, (leat_bytes){&offset, sizeof offset});
    return writer->patch_offsets.failed ? leat_error_no_memory() : NULL;
}

/* The chunk before it is the last that is pending. */
static void echo(leat__parquet_writer *writer, leat__pq_chunk *chunk)
{
    *chunk = chunk[-1];
    chunk->offset = position(writer);
    char *at = leat__buf_reserve(&writer->pending, (size_t)chunk->size);
    if (!at) return;
    memcpy(at, at - chunk->size, (size_t)chunk->size);
    writer->pending.size += (size_t)chunk->size;
}

static leat_error *put_chunk(leat__parquet_writer *writer, leat__pq_leaf *leaf,
                             leat__pq_chunk *chunk)
{
    uint64_t offset = position(writer);
    leat_error *error = send_pending(writer, PIECE_BYTES);
    if (!error && leaf->constant)
        error = leat__pq_leaf_fill(leaf, &writer->scratch, writer->group_rows);
    if (!error)
        error =
            leat__pq_leaf_finish(leaf, &writer->scratch, &writer->arena, &writer->pending, chunk);
    chunk->offset = offset;
    return error || !leaf->patchable ? error : note_patch(writer, leaf, chunk);
}

static leat_error *end_group(leat__parquet_writer *writer)
{
    leat_error *error = NULL;
    leat__pq_leaf *leaves = writer->shredder.leaves;
    size_t count = writer->shredder.leaf_count, filtered = count;
    leat__pq_chunk *chunks = leat__arena_array(&writer->arena, count, sizeof *chunks);
    if (!chunks) return leat_error_no_memory();

    for (size_t i = 0; i < count; i++) {
        if (leaves[i].echoes)
            echo(writer, &chunks[i]);
        else if ((error = put_chunk(writer, &leaves[i], &chunks[i])))
            return error;
        if (leaves[i].filtered)
            filtered = i;
        else
            leat__pq_leaf_reset(&leaves[i]);
    }
    if ((error = send_pending(writer, PIECE_BYTES))) return error;
    if (filtered < count) {
        chunks[filtered].bloom_offset = position(writer);
        leat__pq_bloom_put(&writer->pending, &leaves[filtered].hashes);
        chunks[filtered].bloom_size = (uint32_t)(position(writer) - chunks[filtered].bloom_offset);
        leat__pq_leaf_reset(&leaves[filtered]);
    }
    leat__pq_scratch_release(&writer->scratch);

    leat__pq_group group = {writer->group_rows, chunks, count};
    leat_buf_append(&writer->groups, (leat_bytes){&group, sizeof group});
    writer->group_rows = 0;
    return writer->groups.failed ? leat_error_no_memory() : send_pending(writer, PIECE_BYTES);
}

static leat_error *take_stock(leat__parquet_writer *writer)
{
    size_t held = 0;
    writer->bytes_since_stock = 0;
    for (size_t i = 0; i < writer->shredder.leaf_count; i++) {
        leat__pq_leaf *leaf = &writer->shredder.leaves[i];
        if (leat__pq_leaf_staged(leaf) >= writer->page_bytes) {
            leat_error *error = leat__pq_leaf_seal(leaf, &writer->scratch);
            if (error) return error;
        }
        /* A staging buffer keeps its size when it is emptied. */
        held += leaf->chunk.entries ? leaf->values.capacity + leaf->definitions.capacity +
                                          leaf->repetitions.capacity
                                    : leat__pq_leaf_staged(leaf);
        held +=
            leaf->pages.size + leaf->hashes.size + leat__pq_dictionary_memory(&leaf->dictionary);
    }
    return held >= writer->group_bytes ? end_group(writer) : NULL;
}

leat_error *leat__parquet_write(leat__parquet_writer *writer, leat_bytes head, leat_bytes rest)
{
    size_t size = head.size + rest.size;
    if (size > PQ_MAX_ROW_BYTES)
        return leat_error_new(LEAT_ERR_TOO_LARGE, "a row has %zu bytes, and the limit is %d MB",
                              size, PQ_MAX_ROW_BYTES >> 20);
    leat_error *error = leat__pq_shred(&writer->shredder, head, rest);
    if (error) return error;
    writer->rows++;
    writer->group_rows++;
    /* One byte for a null struct gives each of its leaves an entry. */
    writer->bytes_since_stock += size + writer->shredder.leaf_count;
    return writer->bytes_since_stock >= writer->stock_bytes ? take_stock(writer) : NULL;
}

uint64_t leat__parquet_size(const leat__parquet_writer *writer)
{
    const leat__pq_shredder *shredder = &writer->shredder;
    size_t groups = writer->groups.size / sizeof(leat__pq_group) + (writer->group_rows > 0);
    uint64_t size = position(writer) + shredder->element_count * ELEMENT_FOOTER_BYTES +
                    groups * shredder->leaf_count * CHUNK_FOOTER_BYTES;
    for (size_t i = 0; i < shredder->leaf_count; i++) {
        const leat__pq_leaf *leaf = &shredder->leaves[i - shredder->leaves[i].echoes];
        size_t entries = leaf->max_definition ? leaf->definitions.size : leaf->value_count;
        size += leaf->pages.size + leaf->dictionary.values.size / 2 + leaf->hashes.size / 6;
        size += leaf->chunk.entries ? entries * leaf->pages.size / leaf->chunk.entries
                                    : leat__pq_leaf_staged(leaf) / GUESSED_RATIO;
    }
    return size;
}

leat_error *leat__parquet_finish(leat__parquet_writer *writer, leat__parquet_summary *summary)
{
    leat_error *error = writer->group_rows ? end_group(writer) : NULL;
    if (error) return error;
    leat__pq_footer footer = {.elements = writer->shredder.elements,
                              .element_count = writer->shredder.element_count,
                              .groups = (void *)writer->groups.data,
                              .group_count = writer->groups.size / sizeof(leat__pq_group),
                              .rows = writer->rows};
    leat__pq_footer_put(&writer->pending, &footer);
    if ((error = send_pending(writer, 0))) return error;
    *summary =
        (leat__parquet_summary){.rows = writer->rows,
                                .bytes = writer->sent,
                                .patch_offsets = (const void *)writer->patch_offsets.data,
                                .patch_count = writer->patch_offsets.size / sizeof(uint64_t)};
    return NULL;
}

void leat__parquet_writer_free(leat__parquet_writer *writer)
{
    if (!writer) return;
    for (size_t i = 0; i < writer->shredder.leaf_count; i++)
        leat__pq_leaf_reset(&writer->shredder.leaves[i]);
    leat__pq_scratch_release(&writer->scratch);
    leat_buf_free(&writer->pending);
    leat_buf_free(&writer->groups);
    leat_buf_free(&writer->patch_offsets);
    leat_buf_free(&writer->patch_value);
    leat__arena_release(&writer->arena);
    free(writer);
}
