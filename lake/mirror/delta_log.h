/** The objects in a table's Delta log. VERSION has 20 digits:
 *
 *      VERSION.json                  a line for each action; the first has the step's mark
 *      VERSION.checkpoint.parquet    all that the table has as of that version
 *      _last_checkpoint              the newest of those
 */
#ifndef LEAT_LAKE_MIRROR_DELTA_LOG_H
#define LEAT_LAKE_MIRROR_DELTA_LOG_H

#include "lake/listing.h"
#include "lake/mirror/format.h"
#include <leat/avro.h>

#define LEAT__DELTA_ENTRY ".json"
#define LEAT__DELTA_CHECKPOINT ".checkpoint.parquet"

/** Versions are -1 where there is none. */
typedef struct leat__delta_log {
    leat__listing listing;
    int64_t oldest, newest; /**< All from one to the other can be read. */
} leat__delta_log;

/** What the first line of an entry says. */
typedef struct leat__delta_note {
    leat__mark mark;
    const char *uuid;
    uint64_t file_count;
} leat__delta_note;

/** `ending` NULL: any. -1 for another name. */
int64_t leat__delta_version_of(const char *name, const char *ending);
const char *leat__delta_name(leat_arena *arena, int64_t version, const char *ending);

leat_error *leat__delta_list(leat__look *look, leat__delta_log *out);

/** The newest checkpoint that it lists from its oldest version up to that one. */
int64_t leat__delta_checkpoint_before(const leat__delta_log *log, int64_t version);

/** Refuses an entry that leat did not write. */
leat_error *leat__delta_read_note(leat__look *look, int64_t version, leat__delta_note *out);

/** `action` is a row of a checkpoint. `path` is that of the file which it adds, without escapes, or
 *  NULL. */
typedef leat_error *leat__action_visitor(leat_avro action, const char *path, void *user);

/** Visits the actions that make up the table as of a version. */
leat_error *leat__delta_replay(leat__look *look, const leat__delta_log *log, int64_t version,
                               leat__action_visitor *visit, void *user);

leat_error *leat__delta_write_checkpoint(leat__look *look, const leat__delta_log *log,
                                         int64_t version);

/** The text of an entry, in the making. Fill in the first two, and free the others. */
typedef struct leat__delta_entry {
    leat__source *source; /**< It has entered the step. */
    const leat__step *step;
    leat_buf text, line, inner;
} leat__delta_entry;

/** Puts what precedes the files. */
void leat__delta_begin(leat__delta_entry *entry, int64_t version);
leat_error *leat__delta_add(leat__delta_entry *entry, const leat__stock *stock);
leat_error *leat__delta_remove(leat__delta_entry *entry, const leat__stock *stock);

#endif
