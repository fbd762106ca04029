/** Disks made of RocksDB: one database for each copy, in a folder of the copy's name. */
#ifndef LEAT_STATE_ROCKS_H
#define LEAT_STATE_ROCKS_H

#include "base/log.h"
#include "state/disk.h"

typedef struct leat__rocks leat__rocks;

/** The databases share a block cache of `cache_bytes`. `log` outlives them. */
leat_error *leat__rocks_open(const char *folder, size_t cache_bytes, const leat__log *log,
                             leat__rocks **out);
void leat__rocks_close(leat__rocks *rocks);

const leat__disks *leat__rocks_disks(const leat__rocks *rocks);

#endif
