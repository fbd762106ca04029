/* A folder as object storage: its root, reading and deleting. */
#include "base/fs.h"

#include "base/error.h"
#include "base/text.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define AS_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

leat_error *leat__fs_failure(int number, const char *doing)
{
    leat_error *error = leat__error_errno(number, "cannot %s", doing);
    return number == EACCES || number == EPERM ? leat__error_recode(error, LEAT_ERR_DENIED) : error;
}

leat_error *leat__fs_root_failure(const leat__fs *self, int number)
{
    leat_error *error = leat__error_errno(number, "cannot use the folder %s", self->path);
    if (number == EACCES || number == EPERM) return leat__error_recode(error, LEAT_ERR_DENIED);
    if (number != ENOENT && number != ENOTDIR) return error;
    return leat_error_fix(leat__error_recode(error, LEAT_ERR_SETTING),
                          "check the path, and that its disk or share is mounted");
}

int leat__fs_open_root(leat__fs *self, int *root)
{
    if ((*root = open(self->path, AS_FOLDER)) < 0) return errno;
    atomic_store(&self->seen, true);
    return 0;
}

int leat__fs_sync(int at, const char *path)
{
    int file = openat(at, path, AS_FOLDER);
    if (file < 0) return errno == ENOENT ? 0 : errno; /* A delete has emptied it meanwhile. */
    int number = fsync(file) && errno != EINVAL ? errno : 0; /* Some shares cannot, and need not. */
    close(file);
    return number;
}

DIR *leat__fs_open_entries(int root, const char *path)
{
    int file = openat(root, path, AS_FOLDER);
    DIR *entries = file < 0 ? NULL : fdopendir(file);
    if (file >= 0 && !entries) close(file);
    return entries;
}

bool leat__fs_is_reserved(leat_bytes name)
{
    while (name.size)
        if (leat_bytes_equal(leat__next_field(&name, '/'), LEAT_LITERAL(LEAT__FS_STAGING)))
            return true;
    return false;
}

static leat_error *read_range(int file, uint64_t offset, uint64_t size, leat_buf *out)
{
    struct stat status;
    if (fstat(file, &status)) return leat__fs_failure(errno, "read the file");
    if (!S_ISREG(status.st_mode)) return leat__no_such_object();
    if (offset >= (uint64_t)status.st_size) return NULL;
    if (size > (uint64_t)status.st_size - offset) size = (uint64_t)status.st_size - offset;
    char *into = leat_buf_reserve(out, size);
    if (!into) return leat_error_no_memory();
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, into + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR) return leat__fs_failure(errno, "read the file");
        if (got == 0) return leat_error_new(LEAT_ERR_IO, "the file shrank while it was read");
        if (got > 0) done += (size_t)got;
    }
    out->size += size;
    return NULL;
}

leat_error *leat__fs_get(const char *name, uint64_t offset, uint64_t size, leat_buf *out,
                         void *user)
{
    int root, number = leat__fs_open_root(user, &root);
    if (number) return leat__fs_root_failure(user, number);
    int file = openat(root, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* It may be a pipe. */
    number = errno;
    close(root);
    if (file < 0)
        return leat__errno_is_absence(number) ? leat__no_such_object()
                                              : leat__fs_failure(number, "open the file");
    leat_error *error = read_range(file, offset, size, out);
    close(file);
    return error;
}

/* Removes the folders above `name` that are empty, and syncs the first that is not. */
static int prune(int root, const char *name)
{
    char path[LEAT__OBJECT_NAME_BYTES + 1];
    snprintf(path, sizeof path, "%s", name);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (unlinkat(root, path, AT_REMOVEDIR) && errno != ENOENT) return leat__fs_sync(root, path);
    }
    return leat__fs_sync(root, ".");
}

static leat_error *remove_object(const char *name, void *user)
{
    leat__fs *self = user;
    bool seen = atomic_load(&self->seen);
    int root, number = leat__fs_open_root(self, &root);
    if (number) return number == ENOENT && !seen ? NULL : leat__fs_root_failure(self, number);
    number = unlinkat(root, name, 0) ? errno : prune(root, name);
    close(root);
    return !number || leat__errno_is_absence(number) || number == EISDIR
               ? NULL
               : leat__fs_failure(number, "remove the file");
}

static void close_folder(void *self)
{
    free(self);
}

leat_error *leat__objects_sweep(leat_objects *objects, bool removes, leat_object_visitor *visit,
                                void *user)
{
    leat__fs *self = leat__objects_backend_user(objects, close_folder);
    if (!self) return NULL;
    int root, number = leat__fs_open_root(self, &root);
    if (number) return leat__fs_root_failure(self, number);
    leat_error *error = leat__fs_find_abandoned(root, removes, visit, user);
    close(root);
    return error;
}

leat_error *leat__objects_open_folder(const char *url, const char *path, leat_objects **out)
{
    size_t size = strlen(path) + 1;
    leat__fs *self = calloc(1, sizeof *self + size);
    if (!self) return leat_error_no_memory();
    memcpy(self->path, path, size);
    leat_error *error = leat_objects_new(
        url,
        LEAT_OBJECTS_BACKEND(.put = leat__fs_put, .get = leat__fs_get, .remove = remove_object,
                             .list = leat__fs_list, .close = close_folder,
                             .upload_begin = leat__fs_upload_begin,
                             .upload_write = leat__fs_upload_write,
                             .upload_finish = leat__fs_upload_finish,
                             .upload_close = leat__fs_upload_close, .copy = leat__fs_copy),
        self, out);
    if (!error) leat__objects_set_folder_lister(*out, leat__fs_list_folders);
    return error;
}
