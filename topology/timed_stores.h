/** The entries of stores whose keys end with times, for those who read them from outside a task. */
#ifndef LEAT_TOPOLOGY_TIMED_STORES_H
#define LEAT_TOPOLOGY_TIMED_STORES_H

#include <leat/store.h>
#include <leat/timer.h>
#include <leat/topology.h>

/** The time from which an entry's retention counts; LEAT_FOREVER while it has none. */
int64_t leat__retained_from_ms(leat_store_kind kind, const leat_entry *entry);

/** The time of the list in which a store's agenda names such an entry; LEAT_FOREVER if none does.
 */
int64_t leat__agenda_time_ms(int64_t retention_ms, int64_t retained_from_ms);

/** The key of a timer in its step's store NAME.timers. Null if memory ran out. */
leat_bytes leat__timer_key(leat_arena *arena, leat_clock clock, int64_t time_ms, leat_bytes key);

/** The value within a stored version; null if that is null, or is a deletion. */
leat_bytes leat__version_content(leat_bytes stored);

#endif
