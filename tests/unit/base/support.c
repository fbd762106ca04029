#include "tests/unit/base/support.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

void assert_ok(leat_error *error)
{
    cr_assert_null(error, "%s", leat_error_message(error));
}

void assert_error(leat_error *error, leat_error_code code, const char *part)
{
    const char *message = leat_error_message(error);
    cr_assert_eq(leat_error_get_code(error), code, "wanted '%s', got '%s'", part, message);
    cr_assert_not_null(strstr(message, part), "wanted '%s', got '%s'", part, message);
    leat_error_free(error);
}

void assert_text(leat_bytes actual, const char *expected)
{
    cr_assert(leat_bytes_equal(actual, leat_text(expected)), "wanted '%s', got '%.*s'", expected,
              LEAT_FORMAT(actual));
}

/* This program's malloc stands in front of the sanitizer's, or else the C library's. It runs before
 * a sanitizer is ready, so it must not be instrumented. */
#ifdef __clang__
#define BARE __attribute__((disable_sanitizer_instrumentation, no_sanitize("address", "undefined")))
#else
#define BARE __attribute__((no_sanitize("address", "undefined", "thread")))
#endif

void *sanitizer_malloc(size_t) __asm__("__interceptor_malloc") __attribute__((weak));
void *sanitizer_calloc(size_t, size_t) __asm__("__interceptor_calloc") __attribute__((weak));
void *sanitizer_realloc(void *, size_t) __asm__("__interceptor_realloc") __attribute__((weak));
void *plain_malloc(size_t) __asm__("__libc_malloc");
void *plain_calloc(size_t, size_t) __asm__("__libc_calloc");
void *plain_realloc(void *, size_t) __asm__("__libc_realloc");

static _Thread_local volatile int until_failure; /* 0: none is due. */

BARE static bool must_fail(void)
{
    return until_failure && --until_failure == 0;
}

BARE void *malloc(size_t size)
{
    return must_fail() ? NULL : (sanitizer_malloc ? sanitizer_malloc : plain_malloc)(size);
}

BARE void *calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : (sanitizer_calloc ? sanitizer_calloc : plain_calloc)(count, size);
}

BARE void *realloc(void *old, size_t size)
{
    return must_fail() ? NULL : (sanitizer_realloc ? sanitizer_realloc : plain_realloc)(old, size);
}

void fail_allocation_after(int count)
{
    until_failure = count + 1;
}

bool allocation_failed(void)
{
    bool reached = until_failure == 0;
    until_failure = 0;
    return reached;
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % bound;
}

static char folder[] = "/tmp/leat-base-XXXXXX";

const char *make_folder(void)
{
    cr_assert_not_null(mkdtemp(folder));
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

void remove_folder(void)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *write_file(const char *name, leat_bytes contents)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path + sizeof folder; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    cr_assert_not_null(file);
    cr_assert_eq(fwrite(contents.data, 1, contents.size, file), contents.size);
    cr_assert_eq(fclose(file), 0);
    return path;
}
