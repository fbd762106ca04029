/** The distinct values of a chunk that is being written. */
#ifndef LEAT_LAKE_PARQUET_DICTIONARY_H
#define LEAT_LAKE_PARQUET_DICTIONARY_H

#include "lake/parquet/format.h"

/** Start with `{0}`. If memory runs out, `values` has failed. */
typedef struct leat__pq_dictionary {
    leat_buf values; /**< Plain, in the order of their indexes: the page's content. */
    uint32_t count;
    uint32_t slot_count;
    struct leat__pq_slot *slots;
    bool closed; /**< It takes no more pages. */
} leat__pq_dictionary;

/** Gives the indexes of `count` plain values, which need slack, and adds those that are new.
 *  False, with nothing added and the dictionary closed, if it would not pay; unless `forced`. */
bool leat__pq_dictionary_index(leat__pq_dictionary *dictionary, const char *plain, size_t count,
                               size_t width, bool forced, uint32_t *indexes);

size_t leat__pq_dictionary_memory(const leat__pq_dictionary *dictionary);
void leat__pq_dictionary_release(leat__pq_dictionary *dictionary);

#endif
