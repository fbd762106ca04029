/* The subcommand `run`: a node, its server, and the signals that end them.
 *
 * A signal handler has no `user`, so this file holds the library's only static state. It is in use
 * only while `run` is, and the dispositions that were found are put back afterwards. */
#include "cli/app.h"
#include "cli/flags.h"
#include <errno.h>
#include <leat/server.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const int signals[] = {SIGTERM, SIGINT, SIGPIPE, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
#define SIGNAL_COUNT (sizeof signals / sizeof *signals)

static struct {
    leat_node *_Atomic node;
    atomic_bool stop_asked; /* Remembers a signal that came before the node did. */
    struct sigaction previous[SIGNAL_COUNT];
} process;

static void on_stop(int number)
{
    (void)number;
    int saved = errno;
    leat_node *node = process.node;
    if (node)
        leat_node_stop(node);
    else
        process.stop_asked = true;
    errno = saved;
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    leat_node *node = process.node;
    if (node) leat_node_report_crash(node, number);
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        if (signals[i] != number) continue;
        if (process.previous[i].sa_handler == SIG_IGN) process.previous[i].sa_handler = SIG_DFL;
        sigaction(number, &process.previous[i], NULL);
    }
    /* A fault comes again on return, with the address that a core dump or a sanitizer needs. */
    if (info->si_code <= 0) (void)raise(number);
}

static void take_signals(void)
{
    process.stop_asked = false;
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        struct sigaction action = {.sa_flags = SA_RESTART};
        sigemptyset(&action.sa_mask);
        if (signals[i] == SIGTERM || signals[i] == SIGINT) {
            action.sa_handler = on_stop;
        } else if (signals[i] == SIGPIPE) {
            action.sa_handler = SIG_IGN;
        } else {
            action.sa_sigaction = on_crash;
            action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        }
        sigaction(signals[i], &action, &process.previous[i]);
    }
}

static void return_signals(void)
{
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        sigaction(signals[i], &process.previous[i], NULL);
}

/* Every task has files of its own, and the usual soft limit is only 1,024. */
void leat__app_raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

void leat__app_exit_if_stuck(const leat_error *error, const char *program)
{
    if (leat_error_get_code(error) != LEAT_ERR_CALLBACK) return;
    (void)fprintf(stderr, "%s: %s\n", program, leat_error_message(error));
    _exit(EXIT_FAILURE);
}

static leat_error *read_bounds(int argc, char **argv, leat_bound room[2],
                               leat_node_options *options)
{
    const char *from = NULL, *until = NULL;
    const leat__flag flags[] = {{"--from", .value = &from}, {"--until", .value = &until}, {0}};
    if (argc && argv[0][0] != '-')
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "unexpected argument '%s'", argv[0]),
                              "give settings as --set KEY=VALUE or --config FILE");
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = leat__flags_bound("--from", from, &room[0], &options->from);
    return error ? error : leat__flags_bound("--until", until, &room[1], &options->until);
}

leat_error *leat__app_run(leat_topology *topology, const leat_settings *settings, int argc,
                          char **argv, void *user)
{
    leat_node_options options = *LEAT_NODE(.log = leat_log_to_stderr);
    leat_bound bounds[2];
    leat_node *node = NULL;
    leat_server *server = NULL;
    leat_error *error = read_bounds(argc, argv, bounds, &options);
    if (error) return error;
    leat__app_raise_file_limit();
    take_signals();

    if ((error = leat_node_new(topology, settings, &options, &node))) goto done;
    process.node = node;
    if (process.stop_asked && !options.until) goto done;
    if (process.stop_asked) leat_node_stop(node);
    if ((error = leat_server_open(node, &server))) goto done;
    error = leat_node_run(node);
    leat__app_exit_if_stuck(error, user);
done:
    leat_server_close(server);
    process.node = NULL;
    leat_node_free(node);
    return_signals();
    return error;
}
