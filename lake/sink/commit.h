/** A commit's JSON. Beside Hudi's fields it carries all that the next commit and the cleaner need,
 * so whoever commits has no state of their own. */
#ifndef LEAT_LAKE_SINK_COMMIT_H
#define LEAT_LAKE_SINK_COMMIT_H

#include "lake/sink/staging.h"

/** The strings of its `extraMetadata`. What it lacks is empty. Lists are JSON arrays. */
typedef struct leat__commit_notes {
    const char *schema;
    const char *identity;
    const char *round;       /**< Its own instant, or that of the last commit that was a round's. */
    const char *previous;    /**< The commit before it. Both are empty in the table's first. */
    const char *earliest;    /**< The oldest commit that stays readable. */
    const char *offsets;     /**< As leat__positions_write() has them. */
    const char *watermark;   /**< ISO 8601. */
    const char *watermarks;  /**< What the next one is worked out from. */
    const char *shape;       /**< That the sink wants files to have; for `leat lake cluster`. */
    const char *overwritten; /**< The last commit that put other rows in the place of some. */
    /** After a reset: LEAT__RELEASED, and then the identity of the sink that has taken the table
     *  on. The table keeps its own. */
    const char *heir;
    /* These are about its own files. */
    /** As `offsets`, the lowest that a round's rows have; the topic "" stands for rows with none.
     *  In the commit that rolls a table back, where its inputs go on. */
    const char *firsts;
    const char *superseded; /**< A list of paths that only queries of earlier commits need. */
    const char *hidden;     /**< A list of the write stats of files that readers do not see. */
    const char *order;      /**< That clustering has put their rows in. */
} leat__commit_notes;

#define LEAT__RELEASED "released"

static inline bool leat__is_released(const leat__commit_notes *notes)
{
    return strcmp(notes->heir, LEAT__RELEASED) == 0;
}

/** Whether the table was released to that sink. */
static inline bool leat__is_heir(const leat__commit_notes *notes,
                                 const leat_publication *publication)
{
    if (leat__is_released(notes)) return !publication->previous_ms;
    return strcmp(notes->heir, publication->identity) == 0;
}

/** What a commit brings. */
typedef struct leat__commit_facts {
    const char *operation;             /**< As Hudi names them. */
    Leat__Sink__Written *const *files; /**< In order of partition. */
    size_t file_count;
    /** In a replacecommit their file groups are replaced. They are then in order too. */
    const char *const *superseded;
    size_t superseded_count;
} leat__commit_facts;

/* The operations of replacecommits. */
#define LEAT__CLUSTER_OPERATION "CLUSTER"
#define LEAT__DELETE_OPERATION "DELETE"
#define LEAT__OVERWRITE_OPERATION "INSERT_OVERWRITE"

/** What a commit does to the rows. */
typedef enum leat__effect {
    LEAT__EFFECT_WRITE,    /**< A round's. */
    LEAT__EFFECT_CLUSTER,  /**< Nothing. */
    LEAT__EFFECT_DELETE,   /**< It drops some from a table with no key, and the rest stay. */
    LEAT__EFFECT_OVERWRITE /**< Anything. */
} leat__effect;

leat__effect leat__effect_of(const char *operation);

/** As events tell it. */
const char *leat__effect_name(leat__effect effect);

leat__commit_notes leat__commit_notes_of(leat_json commit, leat_arena *arena);

/** Copies all but the two lists, which become empty. Strings that `like` has too are shared. */
leat__commit_notes leat__commit_notes_keep(leat__commit_notes notes, const leat__commit_notes *like,
                                           leat_arena *arena);

/** The two lists of `notes` are made from `facts`. `out` lies in an arena. */
void leat__commit_write(leat__commit_notes notes, const leat__commit_facts *facts, leat_buf *out);

/** The name of an instant's file, in table version 6. NULL if memory ran out. */
const char *leat__instant_file(leat_arena *arena, const char *time, leat__instant_action action,
                               leat__instant_state state);

#endif
