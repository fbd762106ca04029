/** A folder of a storage, as a storage of its own that shares the connections and cannot write. */
#ifndef LEAT_LAKE_CATALOG_BELOW_H
#define LEAT_LAKE_CATALOG_BELOW_H

#include <leat/objects.h>

/** `whole` outlives it. */
leat_error *leat__objects_below(leat_objects *whole, const char *folder, leat_objects **out);

#endif
