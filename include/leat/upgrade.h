/** Changing the format of a store's values while it has data. docs/upgrades.md has the details.
 *
 *  Each value is stored with the version of the build that wrote it. Whatever reads it gets it in
 *  the reading build's own version, and the task rewrites older ones in the background. */
#ifndef LEAT_UPGRADE_H
#define LEAT_UPGRADE_H

#include <leat/topology.h>

LEAT_BEGIN

#define LEAT_MAX_VALUE_VERSION 65535

/** Appends `value`, which has the version `from`, to the empty `out` in the build's own version.
 *  It must be pure. It may run on any thread, several at once, and never sees null bytes. An error
 *  parks the task or fails the query, and the stored value stays as it is. */
typedef leat_error *leat_upgrader(leat_bytes value, int64_t from, leat_buf *out, void *user);

struct leat_value_version {
    size_t struct_size;
    /** What this build writes. A store with no leat_value_version has the version 0. */
    int64_t number;
    leat_upgrader *upgrade; /**< Required. */
    void *user;
    /** The latest version that `upgrade` takes, so that this build can stand in for a later one.
     *  0: `number`. */
    int64_t reads_up_to;
};
#define LEAT_VALUE_VERSION(...) LEAT_OPTIONS(leat_value_version, __VA_ARGS__)

LEAT_END
#endif
