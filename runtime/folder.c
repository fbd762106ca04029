#include "runtime/folder.h"

#include "base/error.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <leat/bytes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "leat-node "
#define HEADING MAGIC "1\n"

static leat_error *make_folders(char *path)
{
    for (char *end = path + 1;; end++) {
        char kept = *end;
        if (kept != '/' && kept != '\0') continue;
        *end = '\0';
        bool made = mkdir(path, 0700) == 0 || errno == EEXIST;
        leat_error *error = made ? NULL : leat__error_errno(errno, "cannot make '%s'", path);
        *end = kept;
        if (error || kept == '\0') return error;
    }
}

static leat_error *lock_file(leat__folder *folder, const char *path)
{
    folder->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (folder->lock < 0) return leat__error_errno(errno, "cannot open '%s'", path);
    if (flock(folder->lock, LOCK_EX | LOCK_NB) == 0) return NULL;
    if (errno != EWOULDBLOCK) return leat__error_errno(errno, "cannot lock '%s'", path);
    return leat_error_new(LEAT_ERR_IO, "another node is using this state folder ('%s' is locked)",
                          path);
}

/* The name is only a hint for placement, so a file cut short by a crash is simply written again. */
static leat_error *read_name(leat__folder *folder, const char *path, uint64_t random)
{
    char text[64] = {0};
    size_t name_size = sizeof folder->name - 1;
    if (read(folder->lock, text, sizeof text - 1) < 0)
        return leat__error_errno(errno, "cannot read '%s'", path);
    if (strncmp(text, MAGIC, strlen(MAGIC)) == 0 && strtol(text + strlen(MAGIC), NULL, 10) > 1)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_VERSION, "'%s' was written by a later release", path),
            "run that release, or give this node another state.dir");
    if (strncmp(text, HEADING, strlen(HEADING)) == 0 &&
        strspn(text + strlen(HEADING), "0123456789abcdef") == name_size) {
        memcpy(folder->name, text + strlen(HEADING), name_size);
        return NULL;
    }
    snprintf(folder->name, sizeof folder->name, "%016" PRIx64, random);
    int size = snprintf(text, sizeof text, HEADING "%s\n", folder->name);
    if (pwrite(folder->lock, text, (size_t)size, 0) != size)
        return leat__error_errno(errno, "cannot write '%s'", path);
    return NULL;
}

leat_error *leat__folder_open(const char *state_dir, const char *application, uint64_t random,
                              leat__folder **out)
{
    leat__folder *folder = calloc(1, sizeof *folder);
    if (!folder) return leat_error_no_memory();
    leat_buf tasks = {0}, file = {0};
    leat_buf_printf(&tasks, "%s/%s/tasks", state_dir, application);
    leat_buf_printf(&file, "%s/%s/node", state_dir, application);
    folder->lock = -1;
    folder->tasks = tasks.data;

    leat_error *error = tasks.failed || file.failed ? leat_error_no_memory() : NULL;
    if (!error) error = make_folders(folder->tasks);
    if (!error) error = lock_file(folder, file.data);
    if (!error) error = read_name(folder, file.data, random);
    leat_buf_free(&file);
    if (error)
        leat__folder_close(folder);
    else
        *out = folder;
    return leat_error_fix(error, "give this node a writable folder of its own with "
                                 "--set state.dir=FOLDER");
}

void leat__folder_close(leat__folder *folder)
{
    if (!folder) return;
    if (folder->lock >= 0) close(folder->lock);
    free(folder->tasks);
    free(folder);
}
