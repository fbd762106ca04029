/** The leader's list of the group's members, each with its latest status. */
#ifndef LEAT_RUNTIME_ROSTER_H
#define LEAT_RUNTIME_ROSTER_H

#include "runtime/planner.h"
#include "runtime/platform.h"

/** Start from `{0}`. */
typedef struct leat__roster {
    struct leat__roster_entry *entries; /**< In the order of their member ids. */
    size_t count;
    bool changed; /**< Set by the calls below; the caller clears it. */
} leat__roster;

/** Keeps a control record that holds a status. It may come before its member is listed. */
leat_error *leat__roster_hear(leat__roster *roster, const char *member_id, leat_bytes record);

/** Takes a Stable listing. */
leat_error *leat__roster_list(leat__roster *roster, const leat__listing *listing);

/** Whether every listed member has been heard from; with `plan`, every one that it names. */
bool leat__roster_complete(const leat__roster *roster, const Leat__Plan *plan);

/** The listed members, until the roster next changes. NULL if memory ran out. */
const leat__candidate *leat__roster_candidates(const leat__roster *roster, leat_arena *arena,
                                               size_t *count);

void leat__roster_free(leat__roster *roster);

#endif
