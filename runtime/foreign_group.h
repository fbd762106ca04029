/** Questions about another application's group. No node asks them, so they are not in the
 *  platform; they take the real one. */
#ifndef LEAT_RUNTIME_FOREIGN_GROUP_H
#define LEAT_RUNTIME_FOREIGN_GROUP_H

#include "runtime/platform.h"

/** `stable_offsets` or `committed_offsets`, with each offset's whole metadata. */
leat_error *leat__kafka_offsets_in_full(leat__platform *platform, leat__place *places, size_t count,
                                        bool stable, leat_arena *arena, const char **metadata);

/** Whether the group has members which `describe_group` cannot see, as with Kafka Streams'
 *  `group.protocol=streams`. It may commit this place, with this metadata. */
leat_error *leat__kafka_has_hidden_members(leat__platform *platform, leat__place place,
                                           const char *metadata, leat_arena *arena, bool *has);

#endif
