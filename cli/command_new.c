/* `leat new`. The project's files are those of cli/starter/assets, with @NAME@ and @VERSION@ filled
 * in. It never replaces a file, and after an error it removes what it made. */
#include "cli/command_list.h"
#include "cli/command_print.h"
#include "cli/flags.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <leat/leat.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern const leat_bytes leat__asset_CMakeLists_txt_in, leat__asset_README_md_in,
    leat__asset_gitignore_in, leat__asset_main_c_in, leat__asset_test_c_in,
    leat__asset_topology_c_in, leat__asset_topology_h_in;

static const struct {
    const char *name;
    const leat_bytes *text;
} files[] = {
    {"CMakeLists.txt", &leat__asset_CMakeLists_txt_in},
    {"README.md", &leat__asset_README_md_in},
    {".gitignore", &leat__asset_gitignore_in},
    {"main.c", &leat__asset_main_c_in},
    {"test.c", &leat__asset_test_c_in},
    {"topology.c", &leat__asset_topology_c_in},
    {"topology.h", &leat__asset_topology_h_in},
};

enum {
    FILE_COUNT = sizeof files / sizeof *files,
    MAX_NAME = 50 /* Kubernetes adds a suffix to a StatefulSet's name, within 63 characters. */
};

/* Targets that CMake or leat's own build define. */
static const char *const taken[] = {"all",  "clean",   "depend",     "harnesses", "help", "install",
                                    "leat", "package", "preinstall", "products",  "test"};

/* The name must do for a program, a CMake target, an application id and a Kubernetes object. */
static leat_error *check_name(const char *name)
{
    size_t size = strlen(name);
    if (name[0] < 'a' || name[0] > 'z' || size > MAX_NAME || name[size - 1] == '-' ||
        strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != size)
        return leat_error_fix(
            leat_error_new(LEAT__ERR_USAGE, "'%s' cannot name a project", name),
            "use up to %d lower-case letters, digits and inner hyphens, beginning with a letter, "
            "as in page-views; --dir chooses the folder",
            MAX_NAME);
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        if (strcmp(name, taken[i]) == 0)
            return leat_error_fix(
                leat_error_new(LEAT__ERR_USAGE, "the build already has a target '%s'", name),
                "choose another name, such as %s-app", name);
    return NULL;
}

static leat_error *failure(const char *verb, const char *path)
{
    return leat_error_new(LEAT_ERR_IO, "cannot %s '%s': %s", verb, path, strerror(errno));
}

static leat_error *check_empty(DIR *folder, const char *path)
{
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return leat_error_fix(leat_error_new(LEAT_ERR_IO, "the folder '%s' is not empty", path),
                                  "choose another name, or another folder with --dir");
    return errno ? failure("list", path) : NULL;
}

/* Moves `rest` past `mark`, if it begins with that. */
static bool take(leat_bytes *rest, const char *mark)
{
    size_t size = strlen(mark);
    if (rest->size < size || memcmp(rest->data, mark, size) != 0) return false;
    *rest = (leat_bytes){(const char *)rest->data + size, rest->size - size};
    return true;
}

static void fill_in(FILE *out, leat_bytes rest, const char *name)
{
    while (rest.size > 0) {
        const char *next = rest.data;
        if (take(&rest, "@NAME@")) {
            (void)fputs(name, out);
        } else if (take(&rest, "@VERSION@")) {
            (void)fputs(leat_version(), out);
        } else {
            (void)fputc(*next, out);
            rest = (leat_bytes){next + 1, rest.size - 1};
        }
    }
}

/* Writes the file at `*made`, and counts it as soon as it exists. */
static leat_error *write_next(int folder, const char *name, size_t *made)
{
    const char *file = files[*made].name;
    leat_bytes text = *files[*made].text;
    int descriptor = openat(folder, file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0) return failure("create", file);
    ++*made;
    FILE *out = fdopen(descriptor, "w");
    if (!out) {
        (void)close(descriptor);
        return leat_error_no_memory();
    }
    fill_in(out, text, name);
    bool failed = ferror(out) != 0;
    return fclose(out) != 0 || failed ? failure("write", file) : NULL;
}

static leat_error *fill_folder(const char *path, const char *name)
{
    DIR *folder = opendir(path);
    if (!folder) return failure("open the folder", path);
    size_t made = 0;
    leat_error *error = check_empty(folder, path);
    while (!error && made < FILE_COUNT)
        error = leat_error_wrap(write_next(dirfd(folder), name, &made), "filling '%s'", path);
    while (error && made > 0)
        (void)unlinkat(dirfd(folder), files[--made].name, 0);
    (void)closedir(folder);
    return error;
}

static leat_error *run(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    (void)topology;
    (void)settings;
    (void)user;
    const char *name = NULL, *path = NULL;
    const leat__flag flags[] = {{"NAME", .value = &name}, {"--dir", .value = &path}, {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (error || (error = check_name(name))) return error;
    if (!path) path = name;

    bool is_new = mkdir(path, 0777) == 0;
    if (!is_new && errno != EEXIST) return failure("make the folder", path);
    if ((error = fill_folder(path, name))) {
        if (is_new) (void)rmdir(path);
        return error;
    }
    leat__print_line("Made the project %s in the folder %s. To build and test it there:", name,
                     path);
    leat__print_line("  cmake -B build && cmake --build build && ctest --test-dir build");
    return NULL;
}

const leat_command leat__command_new = {
    .struct_size = sizeof(leat_command),
    .name = "new",
    .arguments = "NAME [--dir FOLDER]",
    .help = "Make a starter project: a topology, its test and a CMake build\n\n"
            "  NAME          Of the program and the application: a-z, 0-9 and hyphens\n"
            "  --dir FOLDER  Where it goes, by default ./NAME. It must be new or empty",
    .run = run,
};
