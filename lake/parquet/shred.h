/** Lays a schema out as Parquet's, and takes rows apart into its leaves. */
#ifndef LEAT_LAKE_PARQUET_SHRED_H
#define LEAT_LAKE_PARQUET_SHRED_H

#include "lake/parquet/leaf.h"

typedef struct leat__pq_shredder {
    struct leat__pq_branch *root;
    leat__pq_leaf *leaves;
    size_t leaf_count;
    leat__pq_element *elements;
    size_t element_count;
} leat__pq_shredder;

/** False if memory ran out. */
bool leat__pq_shredder_init(leat__pq_shredder *shredder, const leat__schema *schema, int codec,
                            leat_arena *arena);

/** The leaf of a top-level scalar, or NULL. */
leat__pq_leaf *leat__pq_shredder_find(const leat__pq_shredder *shredder, const char *name);

/** Rows will have no cell for that top-level scalar, and it can no longer be found. */
void leat__pq_shredder_omit(leat__pq_shredder *shredder, const leat__pq_leaf *leaf);

/** Stages the row. A leaf whose memory ran out says so when it is sealed. */
leat_error *leat__pq_shred(const leat__pq_shredder *shredder, leat_bytes head, leat_bytes rest);

#endif
