/** A table's timeline, as a listing of its folder gives it. */
#ifndef LEAT_LAKE_HUDI_TIMELINE_H
#define LEAT_LAKE_HUDI_TIMELINE_H

#include <leat/objects.h>

/** 14 or 17 digits, and a NUL. Instants are ordered as strings. */
#define LEAT__INSTANT_BYTES 18
#define LEAT__SECOND_DIGITS 14

typedef enum leat__instant_action {
    LEAT__ACTION_COMMIT, /**< A completed compaction too. */
    LEAT__ACTION_DELTACOMMIT,
    LEAT__ACTION_REPLACECOMMIT,
    LEAT__ACTION_COMPACTION,
    LEAT__ACTION_CLEAN,
    LEAT__ACTION_ROLLBACK,
    LEAT__ACTION_SAVEPOINT,
    LEAT__ACTION_OTHER
} leat__instant_action;

typedef enum leat__instant_state {
    LEAT__INSTANT_REQUESTED,
    LEAT__INSTANT_INFLIGHT,
    LEAT__INSTANT_COMPLETED
} leat__instant_state;

typedef struct leat__instant {
    char time[LEAT__INSTANT_BYTES];
    char completion[LEAT__INSTANT_BYTES]; /**< From version 8 on; otherwise empty. */
    leat__instant_action action;
    leat__instant_state state;
    const char *files[3]; /**< By state: the object's name, or NULL. */
} leat__instant;

typedef struct leat__timeline {
    const leat__instant *instants; /**< Oldest first. */
    size_t count;
} leat__timeline;

static inline bool leat__is_commit(const leat__instant *instant)
{
    return instant->state == LEAT__INSTANT_COMPLETED &&
           instant->action <= LEAT__ACTION_REPLACECOMMIT;
}

leat_error *leat__timeline_load(leat_objects *table, int table_version, leat_arena *arena,
                                leat__timeline *out);

/** The instant at that time, if it is no savepoint; or NULL. */
const leat__instant *leat__timeline_find(const leat__timeline *timeline, const char *time);

/** As in the names of its files. */
const char *leat__action_name(leat__instant_action action);

/** Copies the instant with which `text` begins, and returns its length; 0 if there is none. */
size_t leat__instant_take(const char *text, char out[LEAT__INSTANT_BYTES]);

/** The 14 digits of a whole second, in UTC. */
void leat__instant_format(int64_t time_ms, char out[LEAT__INSTANT_BYTES]);
bool leat__instant_parse(const char *instant, int64_t *time_ms);

#endif
