/** Making a table, and knowing that it is ours. Its owner file names the application, the layout
 * and the sink's identity. It is created first, only if absent, and never changes; but that of
 * an imported table names no sink until one has created the claim file, and then becomes its copy.
 */
#ifndef LEAT_LAKE_SINK_OWNER_H
#define LEAT_LAKE_SINK_OWNER_H

#include "lake/sink/sink.h"

#define LEAT__OWNER_FILE LEAT__PRIVATE_FOLDER "owner.json"
#define LEAT__COLUMNS_FOLDER LEAT__PRIVATE_FOLDER "columns/"

typedef struct leat__owner {
    const char *application; /**< Empty while an imported table has no sink. */
    const char *layout;      /**< NULL: there is no such file. */
    const char *identity;    /**< That its commits have. */
    const char *sink;        /**< That of its sink: the same, unless it was imported. */
    bool is_imported;
} leat__owner;

leat_error *leat__owner_read(leat_objects *table, leat_arena *arena, leat__owner *out);

/** Refuses a table of a later release. The owner file has the version of its commits' notes, and of
 *  all else that has none of its own. One that is missing or damaged is no error here. `exists` may
 *  be NULL. */
leat_error *leat__owner_check_format(leat_objects *table, bool *exists);

/** Creates the object `name`, and sets `*owner` to what that holds, whoever created it. */
leat_error *leat__owner_create(leat_objects *table, const char *name, leat_arena *arena,
                               leat__owner *owner);

/** Refuses a folder that is some other table's, before a writer stages anything in it. Only a
 *  writer that `is_new` may find no folder: for any other, a share is not mounted. */
leat_error *leat__owner_check_writer(const leat__lake *lake, leat_objects *table, bool is_new);

/** Refuses a table that is another application's. One that no sink has claimed does not count. */
leat_error *leat__owner_check_application(leat_objects *table, const char *application,
                                          bool *exists);

/** Makes the owner file and hoodie.properties, or checks that they are this sink's. A replica of
 *  its table is taken over. Appends the identity that its commits have. */
leat_error *leat__owner_claim_table(const leat__lake *lake, leat_objects *table,
                                    const leat_publication *publication, leat_buf *identity);

/** A LEAT_ERR_UNAVAILABLE, for a sink whose table should have been imported. */
leat_error *leat__not_imported_yet(leat_objects *table);

/** A leat__column_claim. */
leat_error *leat__owner_claim_column(leat_objects *table, const char *name,
                                     leat__column_kind *kind);

/** A LEAT_ERR_DATA_LOSS about a second writer. */
leat_error *leat__second_writer(leat_objects *table, const char *format, ...) LEAT_PRINTF(2, 3);

#endif
