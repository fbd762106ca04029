/** What a file says about itself: its schema, and where each column of each row group lies.
 *
 *      "PAR1"  row group...  footer  the footer's size in 4 bytes  "PAR1"
 *      row group = a chunk for each leaf of the schema, then any bloom filter
 *      chunk     = [dictionary page]  data page...
 */
#ifndef LEAT_LAKE_PARQUET_FOOTER_H
#define LEAT_LAKE_PARQUET_FOOTER_H

#include "base/arena.h"
#include "lake/parquet/format.h"

/** What an element's logical type, or else its older converted type, makes of it. */
typedef enum leat__pq_meaning {
    PQ_BARE, /**< Nothing that changes how it is read. */
    PQ_STRING,
    PQ_MAP,
    PQ_LIST,
    PQ_DECIMAL,
    PQ_DATE,
    PQ_MILLIS,
    PQ_MICROS,
    PQ_NANOS,
    PQ_UNSIGNED, /**< Of all its physical type's bits. Narrower ones are bare. */
    PQ_FOREIGN   /**< No kind of column holds it. */
} leat__pq_meaning;

/** A node of the schema. Its descendants follow it. */
typedef struct leat__pq_element {
    const char *name;
    int type; /**< -1 for a group. */
    int repetition;
    leat__pq_meaning meaning;
    bool holds_only_nulls; /**< Its writer knew no type for it. */
    int32_t length, precision, scale;
    int32_t child_count;
    int32_t id; /**< 0: none. */
} leat__pq_element;

typedef struct leat__pq_statistics {
    bool present;
    bool min_cut, max_cut; /**< The bound is not itself a value. */
    uint64_t nulls;
    leat_bytes min, max; /**< Plain values, without a length. Null if unknown. */
} leat__pq_statistics;

typedef struct leat__pq_chunk {
    int type, codec;
    uint64_t entries; /**< Values, nulls and empty lists. */
    uint64_t offset, size, uncompressed_size;
    leat__pq_statistics statistics;

    /* These are only written. */
    uint32_t dictionary_size; /**< Of its page, with the header. */
    uint32_t bloom_size;
    uint64_t bloom_offset;
    uint32_t pages[PQ_ENCODINGS]; /**< How many data pages have each encoding. */
} leat__pq_chunk;

typedef struct leat__pq_group {
    uint64_t rows;
    leat__pq_chunk *chunks;
    size_t chunk_count;
} leat__pq_group;

typedef struct leat__pq_footer {
    leat__pq_element *elements;
    size_t element_count;
    leat__pq_group *groups;
    size_t group_count;
    uint64_t rows;
} leat__pq_footer;

/** Appends the footer and all that follows it. */
void leat__pq_footer_put(leat_buf *out, const leat__pq_footer *footer);

/** False if it is damaged, or the arena failed. Statistics point into `bytes`. */
bool leat__pq_footer_parse(leat_bytes bytes, leat_arena *arena, leat__pq_footer *out);

#endif
