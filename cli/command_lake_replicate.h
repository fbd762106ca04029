/** `leat lake replicate`: what its two files share. */
#ifndef LEAT_CLI_COMMAND_LAKE_REPLICATE_H
#define LEAT_CLI_COMMAND_LAKE_REPLICATE_H

#include "lake/replica/replica.h"
#include <leat/settings.h>

typedef struct leat__following {
    leat__replica *replica;
    leat_objects *source, *target;
    const leat_settings *settings;
    const char *topic; /**< NULL: the application's usual one. */
    bool has_events;
    int64_t interval_ms;
} leat__following;

/** Makes passes until SIGTERM or SIGINT, or an error that waiting will not mend. */
leat_error *leat__follow_table(const leat__following *following);

/** Says what a pass has done. */
void leat__print_progress(const leat__replica_progress *progress);

#endif
