/** The built-in partitioners by name. */
#ifndef LEAT_BASE_PARTITIONER_H
#define LEAT_BASE_PARTITIONER_H

#include <leat/partitioner.h>

/** NULL if no built-in one has this name. */
const leat_partitioner *leat__partitioner_named(const char *name);

#endif
