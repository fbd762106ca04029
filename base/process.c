#include "base/process.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/objects.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LIMIT_MS = 60 * 1000,
    OUTPUT_BYTES = 1 << 20,
    STEP_BYTES = 4096,
    EXIT_STEP_MS = 5
};

/* It gets a process group, so that all that the shell starts can be ended, and none of the signal
 * settings of the calling thread. Returns an errno. */
static int spawn(const char *command, int output, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t traits;
    int number = posix_spawn_file_actions_init(&files);
    if (number) return number;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&traits);
    posix_spawnattr_setsigmask(&traits, &none);
    posix_spawnattr_setsigdefault(&traits, &all);
    posix_spawnattr_setflags(&traits, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                          POSIX_SPAWN_SETSIGDEF);
    number = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!number)
        number = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    char *words[] = {"sh", "-c", (char *)command, NULL};
    if (!number) number = posix_spawn(child, "/bin/sh", &files, &traits, words, environ);
    posix_spawnattr_destroy(&traits);
    posix_spawn_file_actions_destroy(&files);
    return number;
}

/* Reads what is there. Returns whether more may come. */
static bool drain(int source, leat_buf *output)
{
    for (char *at; output->size <= OUTPUT_BYTES && (at = leat_buf_reserve(output, STEP_BYTES));) {
        ssize_t size = read(source, at, STEP_BYTES);
        if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
        output->size += (size_t)size;
    }
    return false;
}

/* It is the child's exit that is awaited, since an agent that it starts may keep the pipe open.
 * `*status` is left alone where the application ignores SIGCHLD or reaps children itself. */
static leat_error *await(pid_t child, int source, leat__http_pool *pool, leat_buf *output,
                         int *status)
{
    int64_t limit_ms = leat__clock_ms(CLOCK_MONOTONIC) + LIMIT_MS;
    leat_error *error = NULL;
    while (!error) {
        bool has_ended = waitpid(child, status, WNOHANG) != 0;
        bool is_open = drain(source, output);
        if (has_ended) return NULL;
        if (output->failed)
            error = leat_error_no_memory();
        else if (output->size > OUTPUT_BYTES)
            error = leat_error_new(LEAT_ERR_SETTING, "it printed over %d bytes", OUTPUT_BYTES);
        else if (leat__clock_ms(CLOCK_MONOTONIC) > limit_ms)
            error = leat_error_new(LEAT_ERR_UNAVAILABLE, "it did not end in %d ms", LIMIT_MS);
        else if (!leat__http_pool_wait(pool, is_open ? source : -1, EXIT_STEP_MS))
            error = leat__objects_interrupted();
    }
    kill(-child, SIGKILL);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    return error;
}

static leat_error *check_status(int status)
{
    if (!status) return NULL;
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (code == 126 || code == 127)
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "its program cannot be run"),
                              "give the whole path of an executable file");
    return leat_error_fix(leat_error_new(LEAT_ERR_DENIED, "it ended with status %d", code),
                          "see what it wrote to standard error");
}

leat_error *leat__process_run(const char *command, leat__http_pool *pool, leat_buf *output)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0) return leat__error_errno(errno, "cannot make a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    pid_t child = 0;
    int number = spawn(command, ends[1], &child);
    close(ends[1]);
    leat_error *error = number ? leat__error_errno(number, "cannot run /bin/sh")
                               : await(child, ends[0], pool, output, &status);
    close(ends[0]);
    if (error) return error;
    return output->failed ? leat_error_no_memory() : check_status(status);
}
