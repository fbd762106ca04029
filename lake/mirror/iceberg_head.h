/** One metadata file of leat's own: reading it, and writing the next. The folder holds:
 *
 *      vN.metadata.json
 *      version-hint.text          N
 *      N-snap-ID-HASH.avro        a snapshot's list of manifests
 *      N-m-FIRST-LAST-HASH.avro   a manifest of files that the commits FIRST to LAST added
 *
 *  N is the version that an object was written for, and HASH that of its content. So updates that
 *  race never give one name two contents, and what an update under way has written is told from
 *  garbage by its name. */
#ifndef LEAT_LAKE_MIRROR_ICEBERG_HEAD_H
#define LEAT_LAKE_MIRROR_ICEBERG_HEAD_H

#include "lake/listing.h"
#include "lake/mirror/format.h"
#include "lake/mirror/iceberg.h"

#define LEAT__FIRST_PARTITION_ID 1000

typedef struct leat__snapshot {
    leat_bytes text; /**< Its JSON. */
    leat__mark mark;
    int64_t sequence, schema_id, time_ms;
    const char *list; /**< The name of its object. */
} leat__snapshot;

/** `{0}` is that of a table with no version. One that was just written lacks its JSON. */
typedef struct leat__iceberg_head {
    leat__iceberg_metadata file;
    const char *location;      /**< Where it says that the table is. */
    leat__snapshot *snapshots; /**< Oldest first. The last is the current one. */
    size_t snapshot_count;
} leat__iceberg_head;

/** The N of a metadata file's name; 0 for any other. */
int64_t leat__iceberg_version_of(const char *name);
const char *leat__iceberg_name(leat_arena *arena, int64_t version);

/** The greatest such N. */
int64_t leat__iceberg_newest_in(leat__listing listing);

/** Lists the folder, and reads its newest version unless `*head` is that already. */
leat_error *leat__iceberg_load(leat__look *look, leat__listing *listing, leat__iceberg_head *head);

/** What follows `location` and a '/', with a NUL; or NULL. */
const char *leat__iceberg_relative(const char *location, leat_bytes url, leat_arena *arena);

/** Where the next version says that the table is: as `head` has it, if that is another path to the
 *  same folder. NULL if memory ran out. */
const char *leat__iceberg_home(const leat__look *look, const leat__iceberg_head *head);

/** Refuses the metadata of another table. */
leat_error *leat__iceberg_check_owner(leat_objects *table, const leat__iceberg_head *head,
                                      const leat__inventory *inventory);

/* Parts of the JSON, for the step that `source` has entered. */
void leat__iceberg_put_schema(leat_buf *out, const leat__source *source, int64_t id);
void leat__iceberg_put_partition_fields(leat_buf *out, const char *name,
                                        const leat__source *source);

/** Appends the text of a version. `source` has entered a commit with its current schema, and
 *  `schemas` are the JSON of at least those that its snapshots have, with commas between. */
leat_error *leat__iceberg_put_metadata(leat_buf *out, const leat__iceberg_head *head,
                                       leat_bytes schemas, const leat__source *source);

/** Makes and creates the version after `*head`, if there is anything new, and sets `*head`. */
leat_error *leat__iceberg_advance(leat__look *look, leat__source *source, leat__iceberg_head *head);

#endif
