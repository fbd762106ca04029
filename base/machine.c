/* A control group's limit binds all groups below it, so the lowest on the way up counts. The same
 * walk serves containers, where /proc may name a path of the host's that is not mounted inside:
 * files that are missing set no limit, and the top of the mount is the container's own group. */
#include "base/machine.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void read_small_file(const char *folder, const char *name, char *text, size_t capacity)
{
    char path[PATH_MAX];
    text[0] = '\0';
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) return;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    ssize_t size = read(file, text, capacity - 1);
    if (size > 0) text[size] = '\0';
    close(file);
}

/* The first number in a file, or with `column` 1 the second. Not above 0 where there is no limit.
 */
static int64_t read_number(const char *folder, const char *name, int column)
{
    char text[64];
    read_small_file(folder, name, text, sizeof text);
    const char *start = column ? strchr(text, ' ') : text;
    return start ? strtoll(start, NULL, 10) : 0;
}

static void lower(int64_t *value, int64_t limit)
{
    if (limit > 0 && limit < *value) *value = limit;
}

static void lower_cores(leat__machine *machine, int64_t quota, int64_t period)
{
    if (quota > 0 && period > 0) lower(&machine->cores, (quota - 1) / period + 1);
}

static void apply_group(leat__machine *machine, const char *folder)
{
    lower_cores(machine, read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1));
    lower_cores(machine, read_number(folder, "cpu.cfs_quota_us", 0),
                read_number(folder, "cpu.cfs_period_us", 0));
    lower(&machine->memory_bytes, read_number(folder, "memory.max", 0));
    lower(&machine->memory_bytes, read_number(folder, "memory.high", 0));
    lower(&machine->memory_bytes, read_number(folder, "memory.limit_in_bytes", 0));
}

/* `line` is "id:controllers:path", with no controllers in version 2. */
static void apply_hierarchy(leat__machine *machine, const char *root, char *line)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line) return;
    if (*controllers && !strstr(controllers, "cpu") && !strstr(controllers, "memory")) return;

    char folder[PATH_MAX];
    int size = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, line);
    if (size < 0 || size >= (int)sizeof folder) return;
    char *path = folder + (size_t)size - strlen(line);
    for (char *end = folder + size; end; end = strrchr(path, '/')) {
        *end = '\0';
        apply_group(machine, folder);
    }
}

leat__machine leat__machine_limit(leat__machine machine, const char *root)
{
    char groups[8192];
    read_small_file(root, "proc/self/cgroup", groups, sizeof groups);
    for (char *rest = groups; rest;)
        apply_hierarchy(&machine, root, strsep(&rest, "\n"));
    return machine;
}

leat__machine leat__machine_available(void)
{
    leat__machine machine = {sysconf(_SC_NPROCESSORS_ONLN),
                             (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) machine.cores = CPU_COUNT(&allowed);
    return leat__machine_limit(machine, "");
}

int64_t leat__machine_resident_bytes(void)
{
    return read_number("/proc/self", "statm", 1) * sysconf(_SC_PAGESIZE);
}
