/* Preloaded into every program that makes a golden set, the broker included.
 *
 * The wall clock is GOLDEN_BEHIND_S slow. So a set is years old from the day that it is made, and
 * no test begins to fail as it ages. The host is called "golden". With GOLDEN_DIE_AT_LINK the
 * process ends at its first hard link, which is where a lake command has just taken its turn. */
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* No steady clock has run for 30 years. */
#define LEAST_WALL_S 1000000000

static time_t behind_s(void)
{
    const char *text = getenv("GOLDEN_BEHIND_S");
    return text ? strtol(text, NULL, 10) : 0;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec -= behind_s();
    return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    (void)zone;
    struct timespec exact;
    int result = clock_gettime(CLOCK_REALTIME, &exact);
    *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return result;
}

time_t time(time_t *out)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (out) *out = now.tv_sec;
    return now.tv_sec;
}

/* A deadline may also come from a call inside the C library, which sees the true clock. */
int pthread_cond_timedwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict lock,
                           const struct timespec *restrict until)
{
    struct timespec deadline = *until;
    bool is_wall = deadline.tv_sec >= LEAST_WALL_S;
    if (is_wall && deadline.tv_sec < time(NULL) + behind_s() / 2) deadline.tv_sec += behind_s();
    return pthread_cond_clockwait(condition, lock, is_wall ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                                  &deadline);
}

int gethostname(char *name, size_t size)
{
    return snprintf(name, size, "golden") < 0 ? -1 : 0;
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    if (getenv("GOLDEN_DIE_AT_LINK")) _exit(9);
    return (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}
