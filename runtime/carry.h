/** What of a task's state goes into a new changelog, for a rescale or a clone. Cold files,
 * snapshots and sweeps belong to the old one, so of the ledger this carries only the horizons. */
#ifndef LEAT_RUNTIME_CARRY_H
#define LEAT_RUNTIME_CARRY_H

#include "state/contents.h"
#include "topology/layout.h"

/** Visits the entries that can be read, and those that have expired but are still to be reported.
 */
leat_error *leat__carry_store(leat__state *state, const leat__store_layout *store,
                              leat__contents_visitor *visit, void *user);

/** Raises `*expiry` to that of the store. */
void leat__carry_raise_expiry(leat__state *state, const char *store, leat__expiry *expiry);

/** Visits the ledger's entry for a store's `expiry`, unless that is LEAT__NO_EXPIRY. */
leat_error *leat__carry_expiry(const char *store, leat__expiry expiry,
                               leat__contents_visitor *visit, void *user);

#endif
