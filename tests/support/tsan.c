/* Linked into every program of a ThreadSanitizer build, so that each runs as it is, with nothing
 * set in its environment. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer chose the name. */
EXPORTED const char *__tsan_default_options(void);

/* librdkafka, RocksDB and Criterion are not instrumented. The sanitizer sees their calls to memcpy
 * and free but not the atomics that order them, so it must not judge those calls. It still follows
 * their locks, and checks every access made by our own code. */
const char *__tsan_default_options(void)
{
    return "halt_on_error=1:ignore_noninstrumented_modules=1:second_deadlock_stack=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Criterion maps shared memory at 0x200000000000 + (rand_r() << 24), nearly always among the
 * addresses that the sanitizer reserves, and then gives up. On x86-64, this steers it to those just
 * below the program's own, which are free. Any other caller gets the C library's function. */
EXPORTED int rand_r(unsigned *seed)
{
    int (*real)(unsigned *);
    void *symbol = dlsym(RTLD_NEXT, "rand_r");
    memcpy(&real, &symbol, sizeof real);
    int value = real(seed);

    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libcriterion")) {
        return 0x350000 + value % 0x5000;
    }
    return value;
}
