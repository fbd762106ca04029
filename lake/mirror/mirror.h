/** Iceberg and Delta metadata over a table's base files. Both follow from its inventory. */
#ifndef LEAT_LAKE_MIRROR_MIRROR_H
#define LEAT_LAKE_MIRROR_MIRROR_H

#include "lake/upkeep/inventory.h"
#include <leat/settings.h>

#define LEAT__ICEBERG_FOLDER "metadata/"
#define LEAT__DELTA_FOLDER "_delta_log/"

typedef enum leat__mirror_format {
    LEAT__ICEBERG = 1,
    LEAT__DELTA = 2
} leat__mirror_format;

/** Fill in `formats`, and zero the rest, which only spares requests. One thread at a time. */
typedef struct leat__mirrors {
    unsigned formats; /**< Any of leat__mirror_format. */
    /** For each format: the commit that it was brought up to, and what its hint file said then. */
    struct leat__mirror_memory {
        char instant[LEAT__INSTANT_BYTES];
        int64_t hint;
    } memories[2];
} leat__mirrors;

/** The formats that the setting `lake.formats` asks for. */
unsigned leat__mirrors_wanted(const leat_settings *settings);

/** The formats that the table has metadata for. */
leat_error *leat__mirrors_find(leat_objects *table, unsigned *formats);

/** Brings them up to the inventory's latest commit, and expires what lies before that commit's
 *  earliest. Several processes may do so at once, with inventories of any age, and stop anywhere.
 */
leat_error *leat__mirrors_update(leat__mirrors *mirrors, leat_objects *table,
                                 const leat__inventory *inventory);

void leat__mirrors_release(leat__mirrors *mirrors);

/** One update, of the formats that the table has and those in `more`. */
leat_error *leat__mirrors_refresh(leat_objects *table, const leat__inventory *inventory,
                                  unsigned more);

/** Visits the objects in their two folders that no reader needs, and no update under way will. */
leat_error *leat__mirrors_garbage(leat_objects *table, leat_object_visitor *visit, void *user);

/** Checks that the newest metadata of each format that the table has is whole, and names exactly
 *  the base files of one of the inventory's commits. LEAT_ERR_CORRUPT says how it differs. */
leat_error *leat__mirrors_check(leat_objects *table, const leat__inventory *inventory);

#endif
