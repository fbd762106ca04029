/** Decodes the values of a chunk's pages, one at a time, into Avro. Pages need slack after them. */
#ifndef LEAT_LAKE_PARQUET_VALUES_H
#define LEAT_LAKE_PARQUET_VALUES_H

#include "base/ahead.h"
#include "lake/parquet/convert.h"
#include "lake/parquet/packing.h"

/** Start with zeros, `type`, `width` and `conversion`. */
typedef struct leat__pq_values {
    int type;
    int encoding;       /**< The page's, or the simpler one that it has been brought to. */
    leat__pq_runs runs; /**< Indexes or booleans. */

    /* The dictionary is converted once, so a row only copies from it. */
    leat_buf entries;
    leat_buf offsets; /**< Of uint32_t: where each entry starts, and where the last ends. */
    uint32_t entry_count;

    size_t width; /**< Of a plain value; 0 if it starts with its length. */
    leat__pq_conversion conversion;
    leat__binary wire;
    leat__pq_deltas numbers, prefixes;
    leat_buf joined; /**< The last string, or a split page put together. */
} leat__pq_values;

leat_error *leat__pq_values_dictionary(leat__pq_values *values, leat_bytes page, size_t count);
leat_error *leat__pq_values_start(leat__pq_values *values, int encoding, leat_bytes bytes);

bool leat__pq_values_decode(leat__pq_values *values, leat_buf *out);

/** Appends the next value. False if the page is damaged. If memory ran out, `out` has failed. */
static inline bool leat__pq_values_next(leat__pq_values *values, leat_buf *out)
{
    if (values->encoding != PQ_RLE_DICTIONARY) return leat__pq_values_decode(values, out);
    uint32_t index;
    if (!leat__pq_runs_next(&values->runs, &index) || index >= values->entry_count) return false;
    const uint32_t *offsets = (const void *)values->offsets.data;
    const char *entry = values->entries.data + offsets[index];
    size_t size = offsets[index + 1] - offsets[index];
    char *at = leat__buf_reserve(out, size + LEAT__AHEAD_BYTES);
    if (!at) return true;
    out->size += size;
    leat__copy_ahead(at, entry, size, PQ_SLACK_BYTES);
    return true;
}

void leat__pq_values_release(leat__pq_values *values);

#endif
