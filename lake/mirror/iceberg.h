/** Finding a table's Iceberg metadata. */
#ifndef LEAT_LAKE_MIRROR_ICEBERG_H
#define LEAT_LAKE_MIRROR_ICEBERG_H

#include <leat/json.h>
#include <leat/objects.h>

typedef struct leat__iceberg_metadata {
    int64_t version;      /**< 0, and the rest unset, if the table has none. */
    const char *name;     /**< Of its object. */
    const char *location; /**< The same, as engines address it. */
    leat_json json;       /**< Its content. */
} leat__iceberg_metadata;

/** Reads the newest metadata file into `arena`. It goes by a listing, so never by a stale hint. */
leat_error *leat__iceberg_newest(leat_objects *table, leat_arena *arena,
                                 leat__iceberg_metadata *out);

/** The table's URL as Iceberg has it: with no escapes, and no '/' at its end. NULL if memory ran
 *  out. */
const char *leat__iceberg_location(const leat_objects *table, leat_arena *arena);

#endif
