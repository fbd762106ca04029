/** What the operators share while they build. Like a user's own, they reach the engine through the
 *  public API alone, and keep their descriptions in the topology's arena. */
#ifndef LEAT_TOPOLOGY_OPERATORS_BUILDING_H
#define LEAT_TOPOLOGY_OPERATORS_BUILDING_H

#include "base/options.h"
#include "topology/times.h"
#include <leat/table.h>
#include <leat/timer.h>

/** So that a few of them and a timestamp can be added up. */
#define LEAT__LONGEST_MS (INT64_MAX / 16)

#define LEAT__MISUSE(fix, ...) leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, __VA_ARGS__), fix)

/** Takes `error`, a mistake in the operator `name` (which may be NULL). True if there was one, or
 *  if `topology` is NULL. */
bool leat__refuse(leat_topology *topology, const char *noun, const char *name, leat_error *error);

leat_error *leat__need_callback(bool given, const char *which);
leat_error *leat__need_name(const char *name);

/** `least_ms` is LEAT_ZERO_MS, 0, or 1 for a field that is required. */
leat_error *leat__need_duration(const char *field, int64_t duration_ms, int64_t least_ms);

/** A copy that lasts as long as the topology. If memory ran out, this and the next give NULL, and
 *  the topology has failed. */
void *leat__keep(leat_topology *topology, const void *description, size_t size);

/** NAME.PART; with a NULL `part`, a copy of the name. */
const char *leat__part_name(leat_topology *topology, const char *name, const char *part);

/** Repartitions, under `name`, if keys may have changed. `partitioner` may be NULL. */
leat_stream *leat__gather(leat_stream *stream, const char *name,
                          const leat_partitioner *partitioner);

/** Declares a store whose entries mean nothing to queries. `format` names their layout. */
void leat__declare_aid(leat_topology *topology, const char *name, const char *format,
                       leat_store_options options);

static inline int64_t leat__retention_ms(int64_t duration_ms)
{
    return duration_ms > 0 ? duration_ms : LEAT_ZERO_MS;
}

/** Two values, either of which may be null, in one. */
leat_bytes leat__pair_encode(leat_arena *arena, leat_bytes first, leat_bytes second);

/** Rejects the record, and is false, if `pair` is none. */
bool leat__pair_decode(leat_context *context, leat_bytes pair, leat_bytes *first,
                       leat_bytes *second);
/** The same, but it rejects nothing. */
bool leat__pair_split(leat_bytes pair, leat_bytes *first, leat_bytes *second);

/** A number above any that `counter`, a store of its own, has given before. */
int64_t leat__next_number(leat_store *counter);

#endif
