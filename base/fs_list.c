/* Listing a folder's files in the order that object storage would. */
#include "base/fs.h"

#include "base/arena.h"
#include "base/text.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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
    char path[LEAT__OBJECT_NAME_BYTES + 3];
    snprintf(path, sizeof path, "%.*s.", LEAT_FORMAT(parent));
    DIR *entries = leat__fs_open_entries(walker->root, path);
    if (!entries) return leat__errno_is_absence(errno) ? 0 : errno;
    const struct dirent *next;
    for (errno = 0; (next = readdir(entries)); errno = 0) {
        leat_bytes name = leat_text(next->d_name);
        if (!leat__starts_with(next->d_name, start) || leat__object_name_fault(name) ||
            leat__fs_is_reserved(name) || parent.size + name.size > LEAT__OBJECT_NAME_BYTES)
            continue;
        struct stat status;
        if (fstatat(dirfd(entries), next->d_name, &status, 0)) {
            if (leat__errno_is_absence(errno)) continue;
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
    char name[LEAT__OBJECT_NAME_BYTES + 1];
    snprintf(name, sizeof name, "%.*s", (int)path.size - 1, (const char *)path.data);
    return walker->visit(name, 0, walker->user);
}

static leat_error *walk_folder(walk *walker, leat_bytes parent, const char *start)
{
    leat__arena_mark mark = leat__arena_here(&walker->arena);
    leat_buf found = {0};
    int number = read_entries(walker, parent, start, &found);
    leat_error *error = number ? leat__fs_failure(number, "read a folder") : NULL;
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

static leat_error *walk_root(leat__fs *self, const char *prefix, walk walker)
{
    bool seen = atomic_load(&self->seen);
    int number = leat__fs_open_root(self, &walker.root);
    if (number) return number == ENOENT && !seen ? NULL : leat__fs_root_failure(self, number);
    const char *slash = strrchr(prefix, '/'), *start = slash ? slash + 1 : prefix;
    leat_bytes parent = {prefix, (size_t)(start - prefix)};
    leat_error *error = leat__fs_is_reserved(parent) ? NULL : walk_folder(&walker, parent, start);
    leat__arena_release(&walker.arena);
    close(walker.root);
    return error;
}

leat_error *leat__fs_list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                          void *user)
{
    return walk_root(user, prefix, (walk){.visit = visit, .user = visit_user});
}

leat_error *leat__fs_list_folders(leat_object_visitor *visit, void *visit_user, void *user)
{
    return walk_root(user, "", (walk){.visit = visit, .user = visit_user, .folders_only = true});
}
