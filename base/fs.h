/** Objects as files. One is written and synced in ROOT/.leat-staging, then renamed into place, so
 *  that a reader sees all of it or nothing and a crash leaves litter in that one folder only.
 *
 *  Every call opens the root anew and works from that descriptor. So "no such file" is only ever
 *  said of a root that is there, and a share that was mounted again is picked up. */
#ifndef LEAT_BASE_FS_H
#define LEAT_BASE_FS_H

#include "base/objects.h"
#include <dirent.h>
#include <errno.h>
#include <stdatomic.h>

#define LEAT__FS_STAGING ".leat-staging"

typedef struct leat__fs {
    atomic_bool seen; /**< Once the root has been there, its absence is a fault. */
    _Atomic int64_t swept_s;
    char path[];
} leat__fs;

static inline bool leat__errno_is_absence(int number)
{
    return number == ENOENT || number == ENOTDIR;
}

static inline leat_error *leat__no_such_object(void)
{
    return leat_error_new(LEAT_ERR_NOT_FOUND, "there is no such object");
}

/* objects_folder.c. Here and in the other two files, an int that is returned is 0 or an errno. */

leat_error *leat__fs_failure(int number, const char *doing);
leat_error *leat__fs_root_failure(const leat__fs *self, int number);
int leat__fs_open_root(leat__fs *self, int *root);
int leat__fs_sync(int at, const char *path);
DIR *leat__fs_open_entries(int root, const char *path);
/** Whether the staging folder is one of its segments. */
bool leat__fs_is_reserved(leat_bytes name);
leat_error *leat__fs_get(const char *name, uint64_t offset, uint64_t size, leat_buf *out,
                         void *user);

/* fs_write.c */

leat_error *leat__fs_put(const char *name, leat_bytes content, bool *created, void *user);
leat_error *leat__fs_copy(const char *from, const char *to, void *user);
leat_error *leat__fs_upload_begin(const char *name, void **upload, void *user);
leat_error *leat__fs_upload_write(void *upload, leat_bytes piece);
leat_error *leat__fs_upload_finish(void *upload);
void leat__fs_upload_close(void *upload);
/** Visits the staged files that are hours old. `visit` may be NULL. */
leat_error *leat__fs_find_abandoned(int root, bool removes, leat_object_visitor *visit, void *user);

/* fs_list.c */

leat_error *leat__fs_list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                          void *user);
leat__folder_lister leat__fs_list_folders;

#endif
