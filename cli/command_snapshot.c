/* `leat snapshot`: choosing the action, and finding the snapshots for those that read them. */
#include "cli/command_snapshot.h"

#include "cli/command_list.h"
#include "cli/flags.h"

static leat_error *missing_setting(const char *key, const char *example)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "%s is not set", key),
                          "give a node's --config FILE, or --set %s=%s", key, example);
}

leat_error *leat__holdings_read(const leat_settings *settings, const char *task, leat_arena *arena,
                                leat__holdings *holdings)
{
    const char *url = leat_settings_get(settings, "archive.url");
    holdings->application = leat_settings_get(settings, "application.id");
    if (!url) return missing_setting("archive.url", "URL");
    if (!holdings->application) return missing_setting("application.id", "NAME");
    leat__inventory *found = &holdings->inventory;
    leat_error *error = leat_objects_open(url, NULL, &holdings->objects);
    if (!error)
        error = leat__inventory_take(holdings->objects, holdings->application, arena, found);
    if (error) return leat_error_wrap(error, "archive.url");

    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        const leat__shelf *shelf = &found->shelves[i];
        if (!shelf->snapshots.count || (task && strcmp(shelf->task, task) != 0)) continue;
        holdings->mixed |= kept && strcmp(found->shelves[kept - 1].task, shelf->task) == 0;
        found->shelves[kept++] = *shelf;
    }
    found->count = kept;
    return NULL;
}

static leat_error *run(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    (void)topology;
    (void)user;
    if (argc == 0) return leat_error_new(LEAT__ERR_USAGE, "expected list, take or verify");
    if (strcmp(argv[0], "list") == 0)
        return leat__command_snapshot_list(settings, argc - 1, argv + 1);
    if (strcmp(argv[0], "take") == 0)
        return leat__command_snapshot_take(settings, argc - 1, argv + 1);
    if (strcmp(argv[0], "verify") == 0)
        return leat__command_snapshot_verify(settings, argc - 1, argv + 1);
    return leat_error_new(LEAT__ERR_USAGE, "expected list, take or verify, but got '%s'", argv[0]);
}

const leat_command leat__command_snapshot = {
    .struct_size = sizeof(leat_command),
    .name = "snapshot",
    .arguments = "list|take|verify [OPTION]... [--json]",
    .help = "Show the snapshots in the archive, take new ones, or read them back\n\n"
            "  list [--task TASK]\n"
            "      Each task's snapshots, the oldest first\n"
            "  take [--url URL] [--timeout SECONDS]\n"
            "      Have every task of the running cluster take one, and wait for them (600 s).\n"
            "      URL is any node; by default as for `leat status`\n"
            "  verify [--task TASK] [--newest]\n"
            "      Restore each in a folder under $TMPDIR, read all its entries and cold files,\n"
            "      and name every object that is damaged or missing\n\n"
            "list and verify read the settings archive.url and application.id, and need no node.",
    .run = run,
};
