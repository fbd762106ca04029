/** Ridding a database of every byte of what has been deleted from it. */
#ifndef LEAT_STATE_ROCKS_SCRUB_H
#define LEAT_STATE_ROCKS_SCRUB_H

#include <leat/error.h>
#include <stdint.h>

/** Rewrites every file, and then notes `sequence`, which the disk holds, as scrubbed. */
leat_error *leat__rocks_scrub(void *disk, uint64_t sequence);

/** What was last noted for these files, on whichever node; or 0. */
uint64_t leat__rocks_scrubbed(void *disk);

#endif
