/** The metadata of a committed offset, which names the epoch that committed it:
 *
 *      leat1:<sequence>:<grant>:<index within a packed record>
 *
 *  A later release may append ":<more>". Offsets with any other metadata are foreign. */
#ifndef LEAT_RUNTIME_STAMP_H
#define LEAT_RUNTIME_STAMP_H

#include "runtime/platform.h"

/** The grants of epochs that runtime/seeder.h wrote: while it was at work, and the last. */
#define LEAT__SEEDING_GRANT UINT64_MAX
#define LEAT__SEEDED_GRANT (UINT64_MAX - 1)

/** The same for runtime/graft.h. */
#define LEAT__GRAFTING_GRANT (UINT64_MAX - 8)
#define LEAT__GRAFTED_GRANT (UINT64_MAX - 9)

typedef struct leat__stamp {
    uint64_t sequence; /**< 0: set by `leat reset`, for a task that starts empty. */
    uint64_t grant;
    int32_t index;
} leat__stamp;

void leat__stamp_write(leat__stamp stamp, leat__place *place);

/** False if the place has no offset, or a foreign one. */
bool leat__stamp_read(const leat__place *place, leat__stamp *stamp);

#endif
