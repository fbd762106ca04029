/** A memory disk whose writes take time, can spring a client's trap, and are audited. */
#ifndef LEAT_SIM_WATCHED_DISK_H
#define LEAT_SIM_WATCHED_DISK_H

#include "client.h"

/** For leat__storage_options: the client's disk. */
leat__disks watched_disk(sim_client *client);

#endif
