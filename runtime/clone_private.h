/** What the parts of a clone share. */
#ifndef LEAT_RUNTIME_CLONE_PRIVATE_H
#define LEAT_RUNTIME_CLONE_PRIVATE_H

#include "runtime/remains.h"
#include "runtime/seeder.h"
#include "runtime/stopped.h"
#include <leat/clone.h>

typedef struct leat__cloning {
    leat_clone_options options;
    leat__log log;
    /** From snapshots alone it has only a layout, whose topics get their ids from each task. */
    leat__stopped original;
    leat__remains *remains; /**< NULL unless from snapshots alone. */
    leat__seeder *seeder;
    /** The clone's. Both layouts have their topics, sub-topologies and stores in the same order. */
    const leat__layout *layout;
    leat_arena arena;
} leat__cloning;

/* clone_original.c */

leat_error *leat__clone_open_original(leat__cloning *self, const leat_topology *topology,
                                      const leat_settings *settings);

/** As leat__stopped_load(). It refuses unless the clone has as many tasks. */
leat_error *leat__clone_load(leat__cloning *self, leat__stopped_task *task, bool needs_state);
void leat__clone_unload(leat__cloning *self, leat__stopped_task *task);

/** Checks that the clone can go on from a loaded task, and tells the seeder where. */
leat_error *leat__clone_place_inputs(leat__cloning *self, const leat__stopped_task *task);

#endif
