/** Reads the committed records of one partition after another, for commands that run no node. */
#ifndef LEAT_RUNTIME_READ_THROUGH_H
#define LEAT_RUNTIME_READ_THROUGH_H

#include "runtime/platform.h"

/** Zero but for `platform`, at first. */
typedef struct leat__read_through {
    leat__platform *platform;
    leat__bell *bell;
    leat__reader *reader;
} leat__read_through;

typedef leat_error *leat__message_visitor(const leat__message *message, void *user);

/** Visits those from `from`, whose offset may be LEAT__LOG_START, up to but not including `end`. */
leat_error *leat__read_through_to(leat__read_through *reading, leat__place from, int64_t end,
                                  leat__message_visitor *visit, void *user);

void leat__read_through_close(leat__read_through *reading);

/** A place for each of a topic's partitions, with its offset at `which`, as list_offsets has it. */
leat_error *leat__topic_offsets(leat__platform *platform, const char *topic, int32_t partitions,
                                int64_t which, leat_arena *arena, leat__place **places);

#endif
