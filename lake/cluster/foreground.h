/** A clustering that a command runs and waits for. It takes turns with the table's sink, whether
 *  that runs or not. */
#ifndef LEAT_LAKE_CLUSTER_FOREGROUND_H
#define LEAT_LAKE_CLUSTER_FOREGROUND_H

#include "lake/cluster/clustering.h"

/** Begins a clustering that is filled in, and writes its files. `kind` goes into the name of its
 *  workshop, which an error removes. */
leat_error *leat__foreground_stage(leat__clustering *clustering, const leat__inventory *inventory,
                                   const char *kind);

/** Waits so long for a round that is being published, so the result is never LEAT__DEFERRED. */
leat_error *leat__foreground_commit(leat__clustering *clustering, leat__inventory *inventory,
                                    int64_t timeout_ms, leat__replacement *result);

#endif
