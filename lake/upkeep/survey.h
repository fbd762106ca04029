/** What a table's folder holds, beside what its inventory says it should. It is right even while
 *  the table is written, clustered, cleaned or replicated into. */
#ifndef LEAT_LAKE_UPKEEP_SURVEY_H
#define LEAT_LAKE_UPKEEP_SURVEY_H

#include "lake/listing.h"
#include "lake/upkeep/inventory.h"
#include <leat/lake_reader.h>

/** The scratch table of a backfill, which is that command's to remove. */
#define LEAT__SCRATCH_FOLDER ".hoodie/.temp/backfill"

#define LEAT__PARTITION_MARKER ".hoodie_partition_metadata"

typedef enum leat__spare_kind {
    LEAT__SPARE_STRAY,      /**< A base file or a log that no commit names. */
    LEAT__SPARE_SUPERSEDED, /**< It is the cleaner's to remove. */
    LEAT__SPARE_INSTANT,    /**< A file of a commit that is not completed. */
    LEAT__SPARE_STAGED,
    LEAT__SPARE_TURN,
    LEAT__SPARE_WORKSHOP,
    LEAT__SPARE_CHECKPOINT,
    LEAT__SPARE_MIRROR, /**< The survey leaves this kind and the next to those who know them. */
    LEAT__SPARE_UPLOAD,
    LEAT__SPARE_FOREIGN /**< Not of a kind that leat writes there. */
} leat__spare_kind;

/** An object that no retained commit or savepoint needs. */
typedef struct leat__spare {
    const char *name;
    uint64_t bytes;
    leat__spare_kind kind;
    bool is_pending; /**< A commit that is yet to come may need it. */
    bool is_read;    /**< Readers would take it as part of the table. */
    /** When it was written or superseded. Empty if nothing tells. */
    char time[LEAT__INSTANT_BYTES];
} leat__spare;

/** `{0}` can be released. */
typedef struct leat__survey {
    leat__inventory inventory; /**< Read after the listing. */
    leat__listing listing;
    char listed[LEAT__INSTANT_BYTES]; /**< The latest commit before the listing; or empty. */
    const leat__spare *spares;        /**< By name. */
    size_t spare_count;

    leat_buf spare_list;
    leat_arena arena;
} leat__survey;

/** Release it even after an error. */
leat_error *leat__survey_take(const leat_lake_table *table, leat__survey *survey);
void leat__survey_release(leat__survey *survey);

/** Whether a commit that is retained, or a completed savepoint, has that file. */
bool leat__stock_is_needed(const leat__inventory *inventory, const leat__stock *file);

/** Whether the listing must have that file of the survey's inventory. */
bool leat__survey_expects(const leat__survey *survey, const leat__stock *file);

/** One word. */
const char *leat__spare_kind_name(leat__spare_kind kind);

/** Whether the object is there now. */
leat_error *leat__object_exists(leat_objects *table, const char *name, bool *exists);

#endif
