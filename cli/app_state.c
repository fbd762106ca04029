/* The subcommand `state dump`: entries on standard output, and what they cover on standard error.
 */
#include "cli/app.h"
#include "cli/formats.h"
#include <inttypes.h>
#include <leat/dump.h>
#include <signal.h>

typedef struct account {
    size_t covered, lacking;
    uint64_t entries;
} account;

static leat_error *tell_task(const leat_dump_task *task, void *user)
{
    account *sums = user;
    ++*(task->epoch ? &sums->covered : &sums->lacking);
    (void)fflush(stdout);
    if (task->epoch)
        (void)fprintf(stderr, "%s: epoch %" PRId64 ", of %s%s%s\n", task->name, task->epoch,
                      leat__time_text(task->time_ms).text, task->remark ? "; passed over " : "",
                      task->remark ? task->remark : "");
    else
        (void)fprintf(stderr, "%s: LACKING partition %" PRId64 ": %s\n", task->name,
                      task->partition, task->remark);
    return NULL;
}

static leat_error *print_entry(const leat_dump_entry *entry, void *user)
{
    ((account *)user)->entries++;
    leat__print_json(entry->json);
    putchar('\n');
    return ferror(stdout) ? leat_error_new(LEAT_ERR_IO, "cannot write to standard output") : NULL;
}

static leat_error *read_arguments(int argc, char **argv, leat_dump_options *options)
{
    if (argc == 0) return leat_error_new(LEAT__ERR_USAGE, "expected dump");
    if (strcmp(argv[0], "dump") != 0)
        return leat_error_new(LEAT__ERR_USAGE, "expected dump, but got '%s'", argv[0]);
    bool archive = false;
    const leat__flag flags[] = {{"STORE", .value = &options->store, .is_optional = true},
                                {"--archive", .given = &archive},
                                {0}};
    leat_error *error = leat__flags_read(flags, argc - 1, argv + 1);
    if (archive) options->source = LEAT_DUMP_ARCHIVE;
    return error;
}

/* A reader such as `head` may leave early. Its SIGPIPE waits until the temporary folder is gone. */
static leat_error *dump_tidily(leat_topology *topology, const leat_settings *settings,
                               const leat_dump_options *options)
{
    sigset_t held, before;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    leat_error *error = leat_dump(topology, settings, options);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

leat_error *leat__app_state(leat_topology *topology, const leat_settings *settings, int argc,
                            char **argv, void *user)
{
    (void)user;
    account sums = {0};
    leat_dump_options options = *LEAT_DUMP(.flags = LEAT_DUMP_JSON, .visit_task = tell_task,
                                           .visit_entry = print_entry, .user = &sums);
    leat_error *error = read_arguments(argc, argv, &options);
    if (!error) error = dump_tidily(topology, settings, &options);
    if (error) return error;
    (void)fflush(stdout);
    (void)fprintf(stderr, "%" PRIu64 " entr%s from %zu task%s\n", sums.entries,
                  sums.entries == 1 ? "y" : "ies", sums.covered, sums.covered == 1 ? "" : "s");
    if (!sums.lacking) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_NOT_FOUND, "the dump lacks %zu of %zu tasks", sums.lacking,
                       sums.lacking + sums.covered),
        "%s",
        options.source == LEAT_DUMP_ARCHIVE
            ? "run `leat snapshot take` while the application runs"
            : "dump the other nodes' folders too, or the snapshots with --archive");
}
