/** Values of other versions than a build's own. A NULL leat_value_version is the version 0. */
#ifndef LEAT_STATE_UPGRADE_H
#define LEAT_STATE_UPGRADE_H

#include "base/arena.h"
#include "state/entry.h"
#include <leat/upgrade.h>

static inline uint32_t leat__writes_version(const leat_value_version *build)
{
    return build ? (uint32_t)build->number : 0;
}

static inline uint32_t leat__reads_version(const leat_value_version *build)
{
    return build ? (uint32_t)build->reads_up_to : 0;
}

/** LEAT_ERR_VERSION, with the way out, if the build cannot read values of `version`. */
leat_error *leat__check_version(const leat_value_version *build, const char *store,
                                uint32_t version);

/** Gives `*content`, which has the version `from` or is null, the build's version, in `arena` if
 *  that takes any change. Errors: LEAT_ERR_VERSION, LEAT_ERR_CALLBACK. */
leat_error *leat__upgrade(const leat_value_version *build, const char *store, uint32_t from,
                          leat_arena *arena, leat_bytes *content);

/** Adds `version` to a value that has no marks yet. False if memory ran out. */
bool leat__value_set_version(leat__value *value, uint32_t version, leat_arena *arena);

#endif
