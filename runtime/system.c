/* The real clock, threads and bells.
 *
 * A bell is one futex word. Ringing a bell that nobody waits on is a single atomic exchange, so the
 * threads that feed a busy lane make no system call, and a signal handler may ring. */
#include "runtime/system.h"

#include "base/error.h"
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Users' callbacks run on these threads, and expect what a main thread has. */
#define STACK_BYTES ((size_t)8 << 20)
/* Room for the largest register set that the kernel saves, and for the application's handler. */
#define SIGNAL_STACK_BYTES ((size_t)128 << 10)

enum {
    BELL_QUIET,
    BELL_RUNG,
    BELL_AWAITED
};

struct leat__bell {
    _Atomic uint32_t state;
};

struct leat__thread {
    pthread_t id;
    void (*run)(void *);
    void *user;
    char name[16]; /* The kernel keeps no more. */
    void *signal_stack;
};

static int64_t read_clock_ms(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static struct timespec to_timespec(int64_t duration_ms)
{
    return (struct timespec){duration_ms / 1000, duration_ms % 1000 * 1000000};
}

int64_t leat__system_now_ms(void)
{
    return read_clock_ms(CLOCK_MONOTONIC) + 1;
}

int64_t leat__system_now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

void leat__system_sleep(int64_t duration_ms)
{
    struct timespec left = to_timespec(duration_ms);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

static int64_t now_ms(leat__platform *platform)
{
    (void)platform;
    return leat__system_now_ms();
}

static int64_t wall_ms(leat__platform *platform)
{
    (void)platform;
    return read_clock_ms(CLOCK_REALTIME);
}

static uint64_t random_bits(leat__platform *platform)
{
    (void)platform;
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, 0) == (ssize_t)sizeof bits) return bits;
    /* A sandbox may forbid the call. The bits need only differ, not be secret. */
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    bits = ((uint64_t)time.tv_sec << 30 | (uint64_t)time.tv_nsec) ^ (uint64_t)getpid() << 40;
    bits *= 0x9e3779b97f4a7c15U;
    return bits ^ bits >> 32;
}

/* A handler can report a stack overflow only from another stack. A sanitizer brings its own. */
static void use_signal_stack(void *memory)
{
    stack_t found;
    if (sigaltstack(NULL, &found) == 0 && (found.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SIGNAL_STACK_BYTES}, NULL);
}

static void *thread_main(void *argument)
{
    leat__thread *thread = argument;
    pthread_setname_np(pthread_self(), thread->name);
    use_signal_stack(thread->signal_stack);
    thread->run(thread->user);
    return NULL;
}

/* The application's threads get the signals from outside. A fault must stay deliverable, or the
 * kernel would kill the process without running its handler; so must a profiler's tick. */
static void fill_with_outside_signals(sigset_t *signals)
{
    static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGPROF};
    sigfillset(signals);
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        sigdelset(signals, own[i]);
}

static int create_thread(leat__thread *thread)
{
    pthread_attr_t attributes;
    int failure = pthread_attr_init(&attributes);
    if (failure) return failure;

    sigset_t blocked;
    sigset_t before;
    fill_with_outside_signals(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    failure = pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (!failure) failure = pthread_create(&thread->id, &attributes, thread_main, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return failure;
}

static leat_error *thread_start(leat__platform *platform, const char *name, void (*run)(void *),
                                void *user, leat__thread **out)
{
    (void)platform;
    leat__thread *thread = calloc(1, sizeof *thread);
    if (!thread) return leat_error_no_memory();
    thread->run = run;
    thread->user = user;
    memcpy(thread->name, name, strnlen(name, sizeof thread->name - 1));

    thread->signal_stack = malloc(SIGNAL_STACK_BYTES);
    int failure = thread->signal_stack ? create_thread(thread) : ENOMEM;
    if (failure) {
        free(thread->signal_stack);
        free(thread);
        return leat__error_errno(failure, "cannot start the thread '%s'", name);
    }
    *out = thread;
    return NULL;
}

static void thread_join(leat__platform *platform, leat__thread *thread)
{
    (void)platform;
    if (!thread) return;
    pthread_join(thread->id, NULL);
    free(thread->signal_stack);
    free(thread);
}

static leat__bell *bell_new(leat__platform *platform)
{
    (void)platform;
    return calloc(1, sizeof(leat__bell));
}

static void bell_ring(leat__platform *platform, leat__bell *bell)
{
    (void)platform;
    if (atomic_exchange(&bell->state, BELL_RUNG) != BELL_AWAITED) return;
    int saved = errno;
    syscall(SYS_futex, &bell->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    errno = saved;
}

static void bell_wait(leat__platform *platform, leat__bell *bell, int64_t timeout_ms)
{
    (void)platform;
    uint32_t quiet = BELL_QUIET;
    if (timeout_ms > 0 && atomic_compare_exchange_strong(&bell->state, &quiet, BELL_AWAITED)) {
        struct timespec timeout = to_timespec(timeout_ms);
        syscall(SYS_futex, &bell->state, FUTEX_WAIT_PRIVATE, BELL_AWAITED, &timeout, NULL, 0);
    }
    /* An exchange, not a store: the waiter must see what a late ringer wrote before ringing. */
    atomic_exchange(&bell->state, BELL_QUIET);
}

static void bell_close(leat__platform *platform, leat__bell *bell)
{
    (void)platform;
    free(bell);
}

void leat__system_install(leat__platform *platform)
{
    platform->now_ms = now_ms;
    platform->wall_ms = wall_ms;
    platform->random = random_bits;
    platform->thread_start = thread_start;
    platform->thread_join = thread_join;
    platform->bell_new = bell_new;
    platform->bell_ring = bell_ring;
    platform->bell_wait = bell_wait;
    platform->bell_close = bell_close;
}
