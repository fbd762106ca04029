/** The file that marks a partition. Spark skips a folder that lacks it. */
#ifndef LEAT_LAKE_UPKEEP_PARTITION_H
#define LEAT_LAKE_UPKEEP_PARTITION_H

#include <leat/objects.h>

/** Marks the folder of the file `path` as a partition since `instant`, unless it is marked. */
leat_error *leat__partition_mark(leat_objects *table, const char *path, const char *instant);

#endif
