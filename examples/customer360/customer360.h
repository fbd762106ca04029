/** The customer360 job: sales in, one profile per customer out. */
#ifndef CUSTOMER360_H
#define CUSTOMER360_H

#include <leat/topology.h>

/** Reads the topic `sales`, and keeps the store and the topic `profiles`. The caller frees it. */
leat_topology *customer360_topology(void);

#endif
