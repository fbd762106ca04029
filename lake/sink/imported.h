/** A sink that carries on in a table that `leat lake import` made. Each step learns from the table
 *  what it would otherwise have in its store: the checker the schema, a writer its groups' first
 *  files, and a resolver its keys. The last two do so at the first announcement, which comes ahead
 *  of any edit. A table with a key gets no import once it has rows, and a group's first file stays
 *  until that group's own writer replaces it. */
#ifndef LEAT_LAKE_SINK_IMPORTED_H
#define LEAT_LAKE_SINK_IMPORTED_H

#include "lake/parquet/parquet.h"
#include "lake/sink/groups.h"
#include "lake/upkeep/inventory.h"

/** In the store of a writer or a resolver that has begun to learn from the table. */
#define LEAT__IMPORTED_KEY LEAT_LITERAL("imported")

/** Checks that the import has committed, and that the sink may have the table. */
leat_error *leat__imported_check(const leat__lake *lake, leat_objects *table,
                                 leat__inventory *inventory);

/** Joins in the table's schema. It holds up the lane. */
leat_error *leat__imported_schema(const leat__lake *lake, leat__intake *intake);

/** Stores the slices of this task's writer, unless it has done so before. It holds up the lane. */
leat_error *leat__imported_slices(const leat__lake *lake, leat_context *context,
                                  leat__groups *groups);

/** One writer's imported keys. `{0}` can be released. */
typedef struct leat__imported_keys {
    leat_objects *table;
    leat__inventory inventory;
    leat__schema *schema; /**< Of the key and the ordering field. */
    leat__parquet_reader *reader;
    const leat__stock *file;
    uint64_t rows; /**< Of that file, so far. */
} leat__imported_keys;

typedef void leat__key_visitor(leat_bytes key, leat_bytes partition, int64_t order, void *user);

/** Visits some keys from `*place` on, which is empty at first, and sets it to where the next call
 *  goes on, or to null at the end. It holds up the lane. */
leat_error *leat__imported_keys_next(leat__imported_keys *keys, const leat__lake *lake,
                                     int32_t writer, leat_arena *scratch, leat_bytes *place,
                                     leat__key_visitor *visit, void *user);

void leat__imported_keys_release(leat__imported_keys *keys);

#endif
