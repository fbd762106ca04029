/* The subcommand `backfill`: its arguments, and its account of what it does. */
#include "cli/app.h"
#include "cli/flags.h"
#include <inttypes.h>
#include <leat/backfill.h>
#include <signal.h>
#include <stdlib.h>

static const char *plural(int64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

static void tell_target(const leat_backfill_report *report, const leat_backfill_options *options)
{
    bool writes = options->flags & LEAT_BACKFILL_APPLY;
    if (options->table && !report->awaits_start)
        printf("%s %" PRId64 " %s in %" PRId64 " %s of the table %s",
               writes ? "Replaced" : "Would replace", report->dropped,
               plural(report->dropped, "row", "rows"), report->partitions,
               plural(report->partitions, "partition", "partitions"), options->table);
    else if (options->table)
        printf("%s every row of the table %s",
               writes ? "The application's next run replaces" : "Would replace", options->table);
    else if (writes)
        printf("Replaced %" PRId64 " %s", report->dropped,
               plural(report->dropped, "entry", "entries"));
    else
        printf("Would replace every entry of %s", options->stores[1] ? "the stores" : "the store");
    if (writes) printf(" with %" PRId64, report->added);
    printf(".\n");
}

static void tell(const leat_backfill_report *report, void *user)
{
    const leat_backfill_options *options = user;
    bool writes = options->flags & LEAT_BACKFILL_APPLY;
    if (options->flags & LEAT_BACKFILL_CANCEL) {
        printf("%s the work of any unfinished backfill.\n", writes ? "Removed" : "Would remove");
    } else {
        printf("%s %" PRId64 " %s of the input.\n", writes ? "Read" : "Would read", report->offsets,
               plural(report->offsets, "offset", "offsets"));
        tell_target(report, options);
    }
    if (report->trimmed_partitions)
        printf("Kafka has deleted the start of %" PRId64
               " input %s, so the result lacks what was there.\n",
               report->trimmed_partitions,
               plural(report->trimmed_partitions, "partition", "partitions"));
    if (report->dead_letters)
        printf("Records that it rejected are in the topic %s, which stays.\n",
               report->dead_letters);
    if (!writes) printf("This was a dry run, and nothing has changed. Add --yes to do it.\n");
}

static leat_error *run(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    const char **stores = calloc(2 * ((size_t)argc + 1), sizeof *stores);
    if (!stores) return leat_error_no_memory();
    const char **partitions = stores + argc + 1, *from = NULL, *until = NULL;
    leat_backfill_options options =
        *LEAT_BACKFILL(.log = leat_log_to_stderr, .report = tell, .user = &options);
    size_t store_count = 0, partition_count = 0;
    bool agreed = false, cancels = false;
    const leat__flag flags[] = {{"--store", .value = stores, .count = &store_count},
                                {"--table", .value = &options.table},
                                {"--partition", .value = partitions, .count = &partition_count},
                                {"--from", .value = &from},
                                {"--until", .value = &until},
                                {"--cancel", .given = &cancels},
                                {"--yes", .given = &agreed},
                                {0}};
    leat_bound bounds[2];
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = leat__flags_bound("--from", from, &bounds[0], &options.from);
    if (!error) error = leat__flags_bound("--until", until, &bounds[1], &options.until);
    if (store_count) options.stores = stores;
    if (partition_count) options.partitions = partitions;
    options.flags = (agreed ? LEAT_BACKFILL_APPLY : 0U) | (cancels ? LEAT_BACKFILL_CANCEL : 0U);
    leat__app_raise_file_limit();
    void (*previous)(int) = signal(SIGPIPE, SIG_IGN);
    if (!error) error = leat_backfill(topology, settings, &options);
    leat__app_exit_if_stuck(error, user);
    (void)signal(SIGPIPE, previous);
    free(stores);
    return error;
}

leat_command leat__app_backfill(const char *program)
{
    return *LEAT_COMMAND(
            .name = "backfill", .run = run, .user = (void *)program,
            .arguments = "(--store NAME... | --table NAME --partition PATTERN... | --cancel) "
                         "[--from BOUND] [--until BOUND] [--yes]",
            .help =
                "Compute stores or a lake table's partitions again; a dry run without --yes\n\n"
                "  --store NAME         Fill this store, in place of what it has\n"
                "  --table NAME         Overwrite this table's partitions, in one commit\n"
                "  --partition PATTERN  As month=2011-03 or 'month=2011-*'; '*' is all\n"
                "  --from BOUND         A time or offsets, as for `run`; by default 'earliest'\n"
                "  --until BOUND        For a table with no key; by default 'committed'\n"
                "  --cancel             Remove the work of an unfinished backfill\n"
                "  --yes                Do it\n\n"
                "If it is interrupted, repeat it. For stores and keyed tables, the last step "
                "needs\n"
                "the application stopped.");
}
