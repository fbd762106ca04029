/* Objects as files. One is written and synced in ROOT/.leat-staging, then renamed into place, so
 * that a reader sees all of it or nothing and a crash leaves litter in that one folder only.
 *
 * Every call opens the root anew and works from that descriptor. So "no such file" is only ever
 * said of a root that is there, and a share that was mounted again is picked up. */
#include "base/arena.h"
#include "base/error.h"
#include "base/objects.h"
#include "base/text.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define STAGING ".leat-staging"
#define AS_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

enum {
    NAME_ROOM = LEAT__OBJECT_NAME_BYTES + 1,
    COPY_PIECE_BYTES = 1 << 20,
    ABANDONED_S = 6 * 3600,
    SWEEP_EVERY_S = 3600,
    PLACING_ATTEMPTS = 100 /* Each is lost only to a delete that removes the folder just made. */
};

typedef struct folder {
    atomic_bool seen; /* Once the root has been there, its absence is a fault. */
    _Atomic int64_t swept_s;
    char path[];
} folder;

typedef struct staged {
    int root, file;
    char temporary[sizeof STAGING + 33]; /* Empty if there is no such file. */
    char name[NAME_ROOM];
} staged;

static leat_error *failure(int number, const char *doing)
{
    leat_error *error = leat__error_errno(number, "cannot %s", doing);
    return number == EACCES || number == EPERM ? leat__error_recode(error, LEAT_ERR_DENIED) : error;
}

static leat_error *root_failure(const folder *self, int number)
{
    leat_error *error = leat__error_errno(number, "cannot use the folder %s", self->path);
    if (number == EACCES || number == EPERM) return leat__error_recode(error, LEAT_ERR_DENIED);
    if (number != ENOENT && number != ENOTDIR) return error;
    return leat_error_fix(leat__error_recode(error, LEAT_ERR_SETTING),
                          "check the path, and that its disk or share is mounted");
}

static bool is_absent(int number)
{
    return number == ENOENT || number == ENOTDIR;
}

/* The helpers that return an int give 0 or an errno. */

static int open_root(folder *self, int *root)
{
    if ((*root = open(self->path, AS_FOLDER)) < 0) return errno;
    atomic_store(&self->seen, true);
    return 0;
}

static int sync_folder(int at, const char *path)
{
    int file = openat(at, path, AS_FOLDER);
    if (file < 0) return errno == ENOENT ? 0 : errno; /* A delete has emptied it meanwhile. */
    int number = fsync(file) && errno != EINVAL ? errno : 0; /* Some shares cannot, and need not. */
    close(file);
    return number;
}

static int make_root(const folder *self)
{
    char *path = strdup(self->path);
    if (!path) return ENOMEM;
    int number = 0;
    for (char *slash = path, *next; slash && !number; slash = next) {
        if ((next = strchr(slash + 1, '/'))) *next = '\0';
        if (mkdir(path, 0777) == 0) {
            *slash = '\0';
            number = sync_folder(AT_FDCWD, slash == path ? "/" : path);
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
    int number = sync_folder(root, ".");
    for (char *slash = name; !number && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        number = sync_folder(root, name);
        *slash = '/';
    }
    return number;
}

static DIR *open_entries(int root, const char *path)
{
    int file = openat(root, path, AS_FOLDER);
    DIR *entries = file < 0 ? NULL : fdopendir(file);
    if (file >= 0 && !entries) close(file);
    return entries;
}

/* Other machines may be writing here, so only its age tells that a file was abandoned. */
static leat_error *find_abandoned(int root, bool removes, leat_object_visitor *visit, void *user)
{
    DIR *entries = open_entries(root, STAGING);
    if (!entries) return NULL;
    leat_error *error = NULL;
    struct stat status;
    for (const struct dirent *next; !error && (next = readdir(entries));) {
        if (fstatat(dirfd(entries), next->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(status.st_mode) || time(NULL) - status.st_mtime <= ABANDONED_S ||
            (removes && unlinkat(dirfd(entries), next->d_name, 0)) || !visit)
            continue;
        char name[NAME_ROOM];
        snprintf(name, sizeof name, STAGING "/%s", next->d_name);
        error = visit(name, (uint64_t)status.st_size, user);
    }
    closedir(entries);
    return error;
}

static void sweep(folder *self, int root)
{
    int64_t now_s = time(NULL), last_s = atomic_load(&self->swept_s);
    if (now_s - last_s >= SWEEP_EVERY_S &&
        atomic_compare_exchange_strong(&self->swept_s, &last_s, now_s))
        leat_error_free(find_abandoned(root, true, NULL, NULL));
}

static bool is_reserved(leat_bytes name)
{
    while (name.size)
        if (leat_bytes_equal(leat__next_field(&name, '/'), LEAT_LITERAL(STAGING))) return true;
    return false;
}

static leat_error *reserved(void)
{
    return leat_error_new(LEAT_ERR_ARGUMENT, "the name " STAGING " is reserved");
}

static leat_error *stage(folder *self, const char *name, staged *object)
{
    *object = (staged){.root = -1, .file = -1};
    if (is_reserved(leat_text(name))) return reserved();
    snprintf(object->name, sizeof object->name, "%s", name);
    bool seen = atomic_load(&self->seen);
    int number = open_root(self, &object->root);
    if (number == ENOENT && !seen && !(number = make_root(self)))
        number = open_root(self, &object->root);
    if (number) return root_failure(self, number);
    sweep(self, object->root);

    uint64_t id[2];
    if (getentropy(id, sizeof id)) return failure(errno, "name a temporary file");
    if (mkdirat(object->root, STAGING, 0777) && errno != EEXIST)
        return failure(errno, "make the folder " STAGING);
    snprintf(object->temporary, sizeof object->temporary, STAGING "/%016" PRIx64 "%016" PRIx64,
             id[0], id[1]);
    object->file =
        openat(object->root, object->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return object->file < 0 ? failure(errno, "make a file in " STAGING) : NULL;
}

static void unstage(staged *object)
{
    if (object->file >= 0) close(object->file);
    if (*object->temporary) unlinkat(object->root, object->temporary, 0);
    if (object->root >= 0) close(object->root);
}

static leat_error *write_piece(void *upload, leat_bytes piece)
{
    const staged *object = upload;
    for (size_t done = 0; done < piece.size;) {
        ssize_t size = write(object->file, (const char *)piece.data + done, piece.size - done);
        if (size < 0 && errno != EINTR) return failure(errno, "write the file");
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
    if (fsync(object->file)) return failure(errno, "sync the file");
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
    if (number && !(created && number == EEXIST)) return failure(number, "put the file in place");
    if (created) *created = !number;
    number = sync_parents(object->root, object->name); /* A loser relies on the winner's, too. */
    return number ? failure(number, "sync the file's folder") : NULL;
}

static leat_error *put(const char *name, leat_bytes content, bool *created, void *user)
{
    staged object;
    leat_error *error = stage(user, name, &object);
    if (!error) error = write_piece(&object, content);
    if (!error) error = publish(&object, created);
    unstage(&object);
    return error;
}

static void close_upload(void *upload)
{
    unstage(upload);
    free(upload);
}

static leat_error *begin_upload(const char *name, void **upload, void *user)
{
    staged *object = malloc(sizeof *object);
    if (!object) return leat_error_no_memory();
    leat_error *error = stage(user, name, object);
    if (error)
        close_upload(object);
    else
        *upload = object;
    return error;
}

static leat_error *finish_upload(void *upload)
{
    return publish(upload, NULL);
}

static leat_error *no_such_object(void)
{
    return leat_error_new(LEAT_ERR_NOT_FOUND, "there is no such object");
}

static leat_error *read_range(int file, uint64_t offset, uint64_t size, leat_buf *out)
{
    struct stat status;
    if (fstat(file, &status)) return failure(errno, "read the file");
    if (!S_ISREG(status.st_mode)) return no_such_object();
    if (offset >= (uint64_t)status.st_size) return NULL;
    if (size > (uint64_t)status.st_size - offset) size = (uint64_t)status.st_size - offset;
    char *into = leat_buf_reserve(out, size);
    if (!into) return leat_error_no_memory();
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, into + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR) return failure(errno, "read the file");
        if (got == 0) return leat_error_new(LEAT_ERR_IO, "the file shrank while it was read");
        if (got > 0) done += (size_t)got;
    }
    out->size += size;
    return NULL;
}

static leat_error *get(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *user)
{
    int root, number = open_root(user, &root);
    if (number) return root_failure(user, number);
    int file = openat(root, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* It may be a pipe. */
    number = errno;
    close(root);
    if (file < 0) return is_absent(number) ? no_such_object() : failure(number, "open the file");
    leat_error *error = read_range(file, offset, size, out);
    close(file);
    return error;
}

static leat_error *copy_bytes(folder *self, const char *from, const char *to)
{
    staged object;
    leat_buf piece = {0};
    leat_error *error = stage(self, to, &object);
    for (uint64_t offset = 0; !error; offset += piece.size) {
        leat_buf_clear(&piece);
        if ((error = get(from, offset, COPY_PIECE_BYTES, &piece, self)) || !piece.size) break;
        error = write_piece(&object, leat_buf_bytes(&piece));
    }
    if (!error) error = publish(&object, NULL);
    leat_buf_free(&piece);
    unstage(&object);
    return error;
}

/* The link goes straight to its place, so none can appear once `from` has been deleted. */
static leat_error *link_or_copy(folder *self, int root, const char *from, char *to)
{
    int number = ENOENT;
    for (int attempt = 0; number == ENOENT && attempt < PLACING_ATTEMPTS; attempt++) {
        struct stat status;
        if (fstatat(root, from, &status, 0))
            return is_absent(errno) ? no_such_object() : failure(errno, "find the file");
        if (!S_ISREG(status.st_mode)) return no_such_object();
        if ((number = make_parents(root, to))) continue;
        number = linkat(root, from, root, to, AT_SYMLINK_FOLLOW) ? errno : 0;
    }
    if (number == ENOTDIR) return name_clash();
    /* Some file systems have no links, and whatever else is wrong will show again. */
    if (number && (number != EEXIST || is_folder(root, to))) return copy_bytes(self, from, to);
    number = sync_parents(root, to);
    return number ? failure(number, "sync the file's folder") : NULL;
}

static leat_error *copy(const char *from, const char *to, void *user)
{
    if (is_reserved(leat_text(to))) return reserved();
    int root, number = open_root(user, &root);
    if (number) return root_failure(user, number);
    char name[NAME_ROOM];
    snprintf(name, sizeof name, "%s", to);
    leat_error *error = link_or_copy(user, root, from, name);
    close(root);
    return error;
}

/* Removes the folders above `name` that are empty, and syncs the first that is not. */
static int prune(int root, const char *name)
{
    char path[NAME_ROOM];
    snprintf(path, sizeof path, "%s", name);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (unlinkat(root, path, AT_REMOVEDIR) && errno != ENOENT) return sync_folder(root, path);
    }
    return sync_folder(root, ".");
}

static leat_error *remove_object(const char *name, void *user)
{
    folder *self = user;
    bool seen = atomic_load(&self->seen);
    int root, number = open_root(self, &root);
    if (number) return number == ENOENT && !seen ? NULL : root_failure(self, number);
    number = unlinkat(root, name, 0) ? errno : prune(root, name);
    close(root);
    return !number || is_absent(number) || number == EISDIR ? NULL
                                                            : failure(number, "remove the file");
}

typedef struct entry {
    const char *path; /* From the root. A folder's ends with '/', so it sorts as its objects do. */
    uint64_t size;
} entry;

typedef struct walk {
    int root;
    leat_arena arena;
    leat_object_visitor *visit;
    void *user;
    bool folders_only; /* Those of the root are visited, and not entered. */
} walk;

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const entry *)a)->path, ((const entry *)b)->path);
}

/* Appends the entries of the folder `parent` whose names begin with `start`. */
static int read_entries(walk *walker, leat_bytes parent, const char *start, leat_buf *found)
{
    char path[NAME_ROOM + 2];
    snprintf(path, sizeof path, "%.*s.", LEAT_FORMAT(parent));
    DIR *entries = open_entries(walker->root, path);
    if (!entries) return is_absent(errno) ? 0 : errno;
    const struct dirent *next;
    for (errno = 0; (next = readdir(entries)); errno = 0) {
        leat_bytes name = leat_text(next->d_name);
        if (!leat__starts_with(next->d_name, start) || leat__object_name_fault(name) ||
            is_reserved(name) || parent.size + name.size > LEAT__OBJECT_NAME_BYTES)
            continue;
        struct stat status;
        if (fstatat(dirfd(entries), next->d_name, &status, 0)) {
            if (is_absent(errno)) continue;
            break;
        }
        if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) continue;
        leat_bytes whole = leat_arena_printf(&walker->arena, "%.*s%s%s", LEAT_FORMAT(parent),
                                             next->d_name, S_ISDIR(status.st_mode) ? "/" : "");
        entry item = {whole.data, (uint64_t)status.st_size};
        leat_buf_append(found, (leat_bytes){&item, sizeof item});
    }
    int number = errno == ENOENT ? 0 : errno;
    closedir(entries);
    return number;
}

static leat_error *walk_folder(walk *walker, leat_bytes parent, const char *start);

static leat_error *enter_folder(walk *walker, leat_bytes path)
{
    if (!walker->folders_only) return walk_folder(walker, path, "");
    char name[NAME_ROOM];
    snprintf(name, sizeof name, "%.*s", (int)path.size - 1, (const char *)path.data);
    return walker->visit(name, 0, walker->user);
}

static leat_error *walk_folder(walk *walker, leat_bytes parent, const char *start)
{
    leat__arena_mark mark = leat__arena_here(&walker->arena);
    leat_buf found = {0};
    int number = read_entries(walker, parent, start, &found);
    leat_error *error = number ? failure(number, "read a folder") : NULL;
    if (!error && (found.failed || walker->arena.failed)) error = leat_error_no_memory();
    entry *items = (entry *)found.data;
    size_t count = error ? 0 : found.size / sizeof *items;
    if (count) qsort(items, count, sizeof *items, compare_entries);
    for (size_t i = 0; i < count && !error; i++) {
        leat_bytes path = leat_text(items[i].path);
        if (items[i].path[path.size - 1] == '/')
            error = enter_folder(walker, path);
        else if (!walker->folders_only)
            error = walker->visit(items[i].path, items[i].size, walker->user);
    }
    leat_buf_free(&found);
    leat__arena_rewind(&walker->arena, mark);
    return error;
}

static leat_error *walk_root(folder *self, const char *prefix, walk walker)
{
    bool seen = atomic_load(&self->seen);
    int number = open_root(self, &walker.root);
    if (number) return number == ENOENT && !seen ? NULL : root_failure(self, number);
    const char *slash = strrchr(prefix, '/'), *start = slash ? slash + 1 : prefix;
    leat_bytes parent = {prefix, (size_t)(start - prefix)};
    leat_error *error = is_reserved(parent) ? NULL : walk_folder(&walker, parent, start);
    leat__arena_release(&walker.arena);
    close(walker.root);
    return error;
}

static void close_folder(void *self)
{
    free(self);
}

leat_error *leat__objects_sweep(leat_objects *objects, bool removes, leat_object_visitor *visit,
                                void *user)
{
    folder *self = leat__objects_backend_user(objects, close_folder);
    if (!self) return NULL;
    int root, number = open_root(self, &root);
    if (number) return root_failure(self, number);
    leat_error *error = find_abandoned(root, removes, visit, user);
    close(root);
    return error;
}

static leat_error *list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                        void *user)
{
    return walk_root(user, prefix, (walk){.visit = visit, .user = visit_user});
}

static leat_error *list_folders(leat_object_visitor *visit, void *visit_user, void *user)
{
    return walk_root(user, "", (walk){.visit = visit, .user = visit_user, .folders_only = true});
}

leat_error *leat__objects_open_folder(const char *url, const char *path, leat_objects **out)
{
    size_t size = strlen(path) + 1;
    folder *self = calloc(1, sizeof *self + size);
    if (!self) return leat_error_no_memory();
    memcpy(self->path, path, size);
    leat_error *error = leat_objects_new(
        url,
        LEAT_OBJECTS_BACKEND(.put = put, .get = get, .remove = remove_object, .list = list,
                             .close = close_folder, .upload_begin = begin_upload,
                             .upload_write = write_piece, .upload_finish = finish_upload,
                             .upload_close = close_upload, .copy = copy),
        self, out);
    if (!error) leat__objects_set_folder_lister(*out, list_folders);
    return error;
}
