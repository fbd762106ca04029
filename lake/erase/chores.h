/** A writer's part in the requests to erase that came in one round. `{0}` has none. */
#ifndef LEAT_LAKE_ERASE_CHORES_H
#define LEAT_LAKE_ERASE_CHORES_H

#include "lake/erase/sieve.h"
#include "lake/sink/envelope.h"
#include "lake/sink/groups.h"

typedef struct leat__chores {
    struct leat__chore *first;
    leat_arena arena;
} leat__chores;

/** Takes a request, and has the writer's groups among those that it names rewritten. */
leat_error *leat__chores_add(leat__chores *chores, const leat__lake *lake, leat_context *context,
                             const leat__envelope *envelope, leat__groups *groups);

/** What the rewrites leave out, among rows of `schema`. NULL if nothing, and if `arena` fails. */
leat__sieve *leat__chores_sieve(const leat__chores *chores, const leat__lake *lake,
                                const leat__schema *schema, leat_arena *arena);

/** Deletes the requests' files. */
leat_error *leat__chores_acknowledge(const leat__chores *chores, leat_objects *table);

void leat__chores_release(leat__chores *chores);

#endif
