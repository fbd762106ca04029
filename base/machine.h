/** What this process may use of the machine. */
#ifndef LEAT_BASE_MACHINE_H
#define LEAT_BASE_MACHINE_H

#include <stdint.h>

typedef struct leat__machine {
    int64_t cores;
    int64_t memory_bytes;
} leat__machine;

/** The machine's cores and memory, less what affinity and control groups rule out. */
leat__machine leat__machine_available(void);

/** Lowers `machine` to the limits of this process's control groups, of either version.
 *  `root` goes in front of /proc and /sys; it is "" outside tests. */
leat__machine leat__machine_limit(leat__machine machine, const char *root);

/** This process's resident size; 0 if it cannot be read. */
int64_t leat__machine_resident_bytes(void);

#endif
