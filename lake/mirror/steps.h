/** The steps by which a mirror follows the inventory: one for each commit that changes what it
 *  shows. Each step's mark is stored with it, and the next is worked out from that alone. */
#ifndef LEAT_LAKE_MIRROR_STEPS_H
#define LEAT_LAKE_MIRROR_STEPS_H

#include "lake/upkeep/inventory.h"

/** What a snapshot or a version shows. */
typedef struct leat__mark {
    const char *instant;   /**< Empty: nothing yet. */
    const char *watermark; /**< May be empty. */
    uint64_t files;        /**< The sum of the hashes of their paths. */
    uint64_t schema;       /**< The hash of the commit's. */
} leat__mark;

#define LEAT__NO_MARK ((leat__mark){"", "", 0, 0})

/** Puts fields, all of them strings, into an open object. */
void leat__mark_put(leat_buf *out, leat__mark mark);

/** From such an object. Its instant is empty if leat did not write that. */
leat__mark leat__mark_of(leat_json object, leat_arena *arena);

typedef struct leat__step {
    const leat__kept_commit *commit; /**< NULL: there is none to take. */
    leat__mark from, to;
    int64_t time_ms;
    uint64_t file_count, bytes; /**< Afterwards. */
    size_t added, removed;
    bool rewrites; /**< The rows stay the same. */
} leat__step;

/** Whether the inventory knows every file of a mark that is not after its latest commit. It does
 *  not once a format has been off for longer than commits are kept. */
bool leat__mark_is_known(const leat__inventory *inventory, leat__mark mark);

/** The next step after a mark that is known. It goes to no commit before the earliest. */
leat__step leat__step_after(const leat__inventory *inventory, leat__mark mark);

/** A step from any other mark, to the first commit that it can reach. What it adds and removes is
 *  for the caller to find. */
leat__step leat__step_across(const leat__inventory *inventory, leat__mark mark);

/** Whether a mirror has that file as of the commit at `time`. */
static inline bool leat__shows(const leat__stock *file, const char *time)
{
    return file && file->kind == LEAT__STOCK_BASE && leat__stock_lives_at(file, time);
}

static inline bool leat__step_adds(const leat__step *step, const leat__stock *file)
{
    return leat__shows(file, step->to.instant) && !leat__shows(file, step->from.instant);
}

static inline bool leat__step_removes(const leat__step *step, const leat__stock *file)
{
    return leat__shows(file, step->from.instant) && !leat__shows(file, step->to.instant);
}

/** As a number of 17 digits, which keeps their order. */
int64_t leat__instant_number(const char *instant);

#endif
