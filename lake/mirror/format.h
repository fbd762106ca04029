/** What each format does for mirror.c. In all of it, LEAT_ERR_NOT_FOUND means that another process
 *  may have got ahead, so that the call is worth repeating. */
#ifndef LEAT_LAKE_MIRROR_FORMAT_H
#define LEAT_LAKE_MIRROR_FORMAT_H

#include "lake/mirror/mirror.h"
#include "lake/mirror/source.h"

/** One try. */
typedef struct leat__look {
    leat_objects *table;
    leat_arena *arena;
    int64_t version; /**< The newest that it has seen; -1 for none. */
    int64_t hint;    /**< What an update has left in the hint file; -1 if there is none. */
    leat__mark mark; /**< Of the version that a check has read. */
} leat__look;

typedef struct leat__format {
    leat__mirror_format flag;
    const char *name, *folder;
    /** Whether that object, in its folder, is one of its versions. */
    bool (*is_version)(const char *name);
    /** Reads the version that its hint file names, or -1. */
    leat_error *(*read_hint)(leat_objects *table, int64_t *version);
    leat_error *(*update)(leat__look *look, leat__source *source);
    /** Appends a leat__listed for each object. */
    leat_error *(*find_garbage)(leat__look *look, leat_buf *found);
    /** It only sets the mark, if that is after the inventory's latest commit. */
    leat_error *(*check)(leat__look *look, const leat__inventory *inventory);
} leat__format;

static inline leat_error *leat__overtaken(void)
{
    return leat_error_new(LEAT_ERR_NOT_FOUND, "another process keeps writing it");
}

extern const leat__format leat__iceberg_format, leat__delta_format;

#endif
