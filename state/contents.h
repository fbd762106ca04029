/** All that a store holds, as it is stored, for commands that run no node. */
#ifndef LEAT_STATE_CONTENTS_H
#define LEAT_STATE_CONTENTS_H

#include "state/copy.h"

typedef leat_error *leat__contents_visitor(leat_bytes key, const leat__value *value, void *user);

/** Visits the entries on the disk and in the archive, in key order, but for those that are masked.
 *  Some may have expired. The copy must have been flushed. */
leat_error *leat__contents_visit(leat_store *store, leat__contents_visitor *visit, void *user);

#endif
