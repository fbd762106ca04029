/** What the two parts of a release share. */
#ifndef LEAT_LAKE_OVERWRITE_RELEASE_H
#define LEAT_LAKE_OVERWRITE_RELEASE_H

#include "lake/overwrite/replacement.h"
#include <leat/lake_reader.h>

struct leat__release {
    leat_objects *objects;
    leat_lake_table *table;
    leat__inventory inventory;
    const char *kept;         /**< The commit whose rows stay; NULL: none do. */
    leat__commit_notes notes; /**< Of that commit, with `firsts` where the inputs go on. */
    leat_arena arena;
};

#endif
