/* Puts, uploads and copies, and clearing what they abandon. */
#include "base/fs.h"

#include "base/random.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    COPY_PIECE_BYTES = 1 << 20,
    ABANDONED_S = 6 * 3600,
    SWEEP_EVERY_S = 3600,
    PLACING_ATTEMPTS = 100 /* Each is lost only to a delete that removes the folder just made. */
};

typedef struct staged {
    int root, file;
    char temporary[sizeof LEAT__FS_STAGING + 33]; /* Empty if there is no such file. */
    char name[LEAT__OBJECT_NAME_BYTES + 1];
} staged;

static int make_root(const leat__fs *self)
{
    char *path = strdup(self->path);
    if (!path) return ENOMEM;
    int number = 0;
    for (char *slash = path, *next; slash && !number; slash = next) {
        if ((next = strchr(slash + 1, '/'))) *next = '\0';
        if (mkdir(path, 0777) == 0) {
            *slash = '\0';
            number = leat__fs_sync(AT_FDCWD, slash == path ? "/" : path);
            *slash = '/';
        } else if (errno != EEXIST) {
            number = errno;
        }
        if (next) *next = '/';
    }
    free(path);
    return number;
}

static int make_parents(int root, char *name)
{
    int number = 0;
    for (char *slash = name; !number && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdirat(root, name, 0777) && errno != EEXIST) number = errno;
        *slash = '/';
    }
    return number;
}

/* All of them, since another writer may have made one and not synced it yet. */
static int sync_parents(int root, char *name)
{
    int number = leat__fs_sync(root, ".");
    for (char *slash = name; !number && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        number = leat__fs_sync(root, name);
        *slash = '/';
    }
    return number;
}

/* Other machines may be writing here, so only its age tells that a file was abandoned. */
leat_error *leat__fs_find_abandoned(int root, bool removes, leat_object_visitor *visit, void *user)
{
    DIR *entries = leat__fs_open_entries(root, LEAT__FS_STAGING);
    if (!entries) return NULL;
    leat_error *error = NULL;
    struct stat status;
    for (const struct dirent *next; !error && (next = readdir(entries));) {
        if (fstatat(dirfd(entries), next->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(status.st_mode) || time(NULL) - status.st_mtime <= ABANDONED_S ||
            (removes && unlinkat(dirfd(entries), next->d_name, 0)) || !visit)
            continue;
        char name[LEAT__OBJECT_NAME_BYTES + 1];
        snprintf(name, sizeof name, LEAT__FS_STAGING "/%s", next->d_name);
        error = visit(name, (uint64_t)status.st_size, user);
    }
    closedir(entries);
    return error;
}

static void sweep(leat__fs *self, int root)
{
    int64_t now_s = time(NULL), last_s = atomic_load(&self->swept_s);
    if (now_s - last_s >= SWEEP_EVERY_S &&
        atomic_compare_exchange_strong(&self->swept_s, &last_s, now_s))
        leat_error_free(leat__fs_find_abandoned(root, true, NULL, NULL));
}

static leat_error *reserved(void)
{
    return leat_error_new(LEAT_ERR_ARGUMENT, "the name " LEAT__FS_STAGING " is reserved");
}

static leat_error *stage(leat__fs *self, const char *name, staged *object)
{
    *object = (staged){.root = -1, .file = -1};
    if (leat__fs_is_reserved(leat_text(name))) return reserved();
    snprintf(object->name, sizeof object->name, "%s", name);
    bool seen = atomic_load(&self->seen);
    int number = leat__fs_open_root(self, &object->root);
    if (number == ENOENT && !seen && !(number = make_root(self)))
        number = leat__fs_open_root(self, &object->root);
    if (number) return leat__fs_root_failure(self, number);
    sweep(self, object->root);

    char digits[33];
    leat_error *error = leat__random_hex(digits, sizeof digits);
    if (error) return error;
    if (mkdirat(object->root, LEAT__FS_STAGING, 0777) && errno != EEXIST)
        return leat__fs_failure(errno, "make the folder " LEAT__FS_STAGING);
    snprintf(object->temporary, sizeof object->temporary, LEAT__FS_STAGING "/%s", digits);
    object->file =
        openat(object->root, object->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return object->file < 0 ? leat__fs_failure(errno, "make a file in " LEAT__FS_STAGING) : NULL;
}

static void unstage(staged *object)
{
    if (object->file >= 0) close(object->file);
    if (*object->temporary) unlinkat(object->root, object->temporary, 0);
    if (object->root >= 0) close(object->root);
}

leat_error *leat__fs_upload_write(void *upload, leat_bytes piece)
{
    const staged *object = upload;
    for (size_t done = 0; done < piece.size;) {
        ssize_t size = write(object->file, (const char *)piece.data + done, piece.size - done);
        if (size < 0 && errno != EINTR) return leat__fs_failure(errno, "write the file");
        if (size > 0) done += (size_t)size;
    }
    return NULL;
}

static int move(const staged *object, bool replace)
{
    int root = object->root;
    if (replace) return renameat(root, object->temporary, root, object->name) ? errno : 0;
    if (renameat2(root, object->temporary, root, object->name, RENAME_NOREPLACE) == 0) return 0;
    if (errno != EINVAL && errno != ENOSYS) return errno;
    /* NFS has only links, and may report a failure when it has sent the request twice. */
    if (linkat(root, object->temporary, root, object->name, 0) == 0) return 0;
    int number = errno;
    struct stat status;
    return fstatat(root, object->temporary, &status, 0) == 0 && status.st_nlink == 2 ? 0 : number;
}

static bool is_folder(int root, const char *name)
{
    struct stat status;
    return fstatat(root, name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static leat_error *name_clash(void)
{
    return leat_error_new(LEAT_ERR_ARGUMENT,
                          "in a folder, one name cannot be both an object and a folder");
}

static leat_error *publish(staged *object, bool *created)
{
    if (fsync(object->file)) return leat__fs_failure(errno, "sync the file");
    int number = move(object, !created);
    for (int attempt = 0; number && attempt < PLACING_ATTEMPTS; attempt++) {
        if (number == ENOENT) {
            number = make_parents(object->root, object->name);
        } else if (is_folder(object->root, object->name)) { /* A crash can leave an empty one. */
            number = unlinkat(object->root, object->name, AT_REMOVEDIR) ? EISDIR : 0;
            if (number) break;
        } else {
            break;
        }
        if (!number) number = move(object, !created);
    }
    if (number == EISDIR || number == ENOTDIR) return name_clash();
    if (number && !(created && number == EEXIST))
        return leat__fs_failure(number, "put the file in place");
    if (created) *created = !number;
    number = sync_parents(object->root, object->name); /* A loser relies on the winner's, too. */
    return number ? leat__fs_failure(number, "sync the file's folder") : NULL;
}

leat_error *leat__fs_put(const char *name, leat_bytes content, bool *created, void *user)
{
    staged object;
    leat_error *error = stage(user, name, &object);
    if (!error) error = leat__fs_upload_write(&object, content);
    if (!error) error = publish(&object, created);
    unstage(&object);
    return error;
}

void leat__fs_upload_close(void *upload)
{
    unstage(upload);
    free(upload);
}

leat_error *leat__fs_upload_begin(const char *name, void **upload, void *user)
{
    staged *object = malloc(sizeof *object);
    if (!object) return leat_error_no_memory();
    leat_error *error = stage(user, name, object);
    if (error)
        leat__fs_upload_close(object);
    else
        *upload = object;
    return error;
}

leat_error *leat__fs_upload_finish(void *upload)
{
    return publish(upload, NULL);
}

static leat_error *copy_bytes(leat__fs *self, const char *from, const char *to)
{
    staged object;
    leat_buf piece = {0};
    leat_error *error = stage(self, to, &object);
    for (uint64_t offset = 0; !error; offset += piece.size) {
        leat_buf_clear(&piece);
        if ((error = leat__fs_get(from, offset, COPY_PIECE_BYTES, &piece, self)) || !piece.size)
            break;
        error = leat__fs_upload_write(&object, leat_buf_bytes(&piece));
    }
    if (!error) error = publish(&object, NULL);
    leat_buf_free(&piece);
    unstage(&object);
    return error;
}

/* The link goes straight to its place, so none can appear once `from` has been deleted. */
static leat_error *link_or_copy(leat__fs *self, int root, const char *from, char *to)
{
    int number = ENOENT;
    for (int attempt = 0; number == ENOENT && attempt < PLACING_ATTEMPTS; attempt++) {
        struct stat status;
        if (fstatat(root, from, &status, 0))
            return leat__errno_is_absence(errno) ? leat__no_such_object()
                                                 : leat__fs_failure(errno, "find the file");
        if (!S_ISREG(status.st_mode)) return leat__no_such_object();
        if ((number = make_parents(root, to))) continue;
        number = linkat(root, from, root, to, AT_SYMLINK_FOLLOW) ? errno : 0;
    }
    if (number == ENOTDIR) return name_clash();
    /* Some file systems have no links, and whatever else is wrong will show again. */
    if (number && (number != EEXIST || is_folder(root, to))) return copy_bytes(self, from, to);
    number = sync_parents(root, to);
    return number ? leat__fs_failure(number, "sync the file's folder") : NULL;
}

leat_error *leat__fs_copy(const char *from, const char *to, void *user)
{
    if (leat__fs_is_reserved(leat_text(to))) return reserved();
    int root, number = leat__fs_open_root(user, &root);
    if (number) return leat__fs_root_failure(user, number);
    char name[LEAT__OBJECT_NAME_BYTES + 1];
    snprintf(name, sizeof name, "%s", to);
    leat_error *error = link_or_copy(user, root, from, name);
    close(root);
    return error;
}
