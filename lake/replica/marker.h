/** The file that makes a table a replica. It is the folder's first, and never changes:
 *  {"format":1,"identity":"...","table":"...","partitions":[...],"excluded":[...]}. */
#ifndef LEAT_LAKE_REPLICA_MARKER_H
#define LEAT_LAKE_REPLICA_MARKER_H

#include "lake/replica/filter.h"
#include "lake/sink/sink.h"

#define LEAT__REPLICA_FILE LEAT__PRIVATE_FOLDER "replica.json"
#define LEAT__REPLICA_FOLDER ".hoodie/.temp/leat-replica/"

typedef struct leat__marker {
    const char *identity; /**< Of the sink that writes the original. NULL: there is no such file. */
    const char *table;
    leat__partition_filter filter;
} leat__marker;

leat_error *leat__marker_read(leat_objects *table, leat_arena *arena, leat__marker *out);

/** Marks an empty folder, or checks that it is marked so. LEAT_ERR_ARGUMENT if it is neither. */
leat_error *leat__marker_claim(leat_objects *table, const leat__marker *wanted, leat_arena *arena);

#endif
