/** One machine's disk, in memory, with the faults of a real one. It is deterministic, and outlives
 *  the storages that are opened on it. One thread at a time. */
#ifndef LEAT_SIM_MEMORY_DISK_H
#define LEAT_SIM_MEMORY_DISK_H

#include "state/disk.h"

typedef struct memory_disk memory_disk;

/** NULL if memory ran out. */
memory_disk *memory_disk_new(void);
void memory_disk_free(memory_disk *disk);

/** For leat__storage_options. */
const leat__disks *memory_disk_interface(memory_disk *disk);

/** Deletes every copy. One that is open works on until it is closed, as an unlinked file does. */
void memory_disk_wipe(memory_disk *disk);

/** While the power is off, writes, new copies and removals seem to succeed and leave no trace.
 *  Close the copies before turning it on again: they believe that their writes were kept. */
void memory_disk_set_power(memory_disk *disk, bool on);

/** While it is full, writes fail with LEAT_ERR_IO. */
void memory_disk_set_full(memory_disk *disk, bool full);

#endif
