/** Where a clustering stages its files: a folder of its own, named after the commit that it was
 *  planned at. Once it has asked for a turn the table may depend on them, so others may remove them
 *  only when it can no longer get one. That is so in three cases:
 *
 *  - its commit has been cleaned;
 *  - the collector has created its verdict before it did;
 *  - its own verdict names a file that it replaces, and that file has been superseded. */
#ifndef LEAT_LAKE_UPKEEP_WORKSHOP_H
#define LEAT_LAKE_UPKEEP_WORKSHOP_H

#include "lake/upkeep/inventory.h"

#define LEAT__WORKSHOPS_FOLDER ".hoodie/.temp/leat-work/"

/** In place of the file that it replaces: it can follow no other commit than it was planned at. */
#define LEAT__FOLLOWS_AT_ONCE "/next"

/** Likewise: it replaces none, and may follow any commit. */
#define LEAT__REPLACES_NONE "/"

/** The first case, for the object `name` in a workshop. */
bool leat__workshop_is_stale(const leat__inventory *inventory, const char *name);

/** The clustering's own verdict. LEAT_ERR_UNAVAILABLE if it has been, or is being, collected.
 *  `folder` ends with '/', and should hold `file_count` files. */
leat_error *leat__workshop_close(leat_objects *table, const char *folder, const char *replaced,
                                 size_t file_count);

/** Removes the folder, unless the table may come to depend on it. */
leat_error *leat__workshop_collect(leat_objects *table, const leat__inventory *inventory,
                                   const char *folder, bool *removed);

/** Whether that would remove it now. This changes nothing. */
leat_error *leat__workshop_foresee(leat_objects *table, const leat__inventory *inventory,
                                   const char *folder, bool *removed);

/** Removes it, for the clustering itself or whoever has made its commit. */
leat_error *leat__workshop_remove(leat_objects *table, const char *folder);

#endif
