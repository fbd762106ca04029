/** Making a table, and knowing that it is ours. Its owner file names the application, the layout
 * and the sink's identity. It is created first, only if absent, and never changes. */
#ifndef LEAT_LAKE_SINK_OWNER_H
#define LEAT_LAKE_SINK_OWNER_H

#include "lake/sink/sink.h"

#define LEAT__OWNER_FILE LEAT__PRIVATE_FOLDER "owner.json"
#define LEAT__COLUMNS_FOLDER LEAT__PRIVATE_FOLDER "columns/"

/** Refuses a folder that is some other table's, before a writer stages anything in it. Only a
 *  writer that `is_new` may find no folder: for any other, a share is not mounted. */
leat_error *leat__owner_check_writer(const leat__lake *lake, leat_objects *table, bool is_new);

/** Makes the owner file and hoodie.properties, or checks that they are this sink's. A replica of
 *  its table is taken over. */
leat_error *leat__owner_claim_table(const leat__lake *lake, leat_objects *table,
                                    const leat_publication *publication);

/** A leat__column_claim. */
leat_error *leat__owner_claim_column(leat_objects *table, const char *name,
                                     leat__column_kind *kind);

/** A LEAT_ERR_DATA_LOSS about a second writer. */
leat_error *leat__second_writer(leat_objects *table, const char *format, ...) LEAT_PRINTF(2, 3);

#endif
