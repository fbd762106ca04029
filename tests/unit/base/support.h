/** Assertions and fixtures for the tests of base/. */
#ifndef LEAT_TESTS_BASE_SUPPORT_H
#define LEAT_TESTS_BASE_SUPPORT_H

#include <criterion/criterion.h>
#include <leat/bytes.h>
#include <leat/error.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/** The first two free `error`. */
void assert_ok(leat_error *error);
void assert_error(leat_error *error, leat_error_code code, const char *part);
void assert_text(leat_bytes actual, const char *expected);

/** Lets this thread make `count` more allocations, and fails the one after. */
void fail_allocation_after(int count);
/** Ends that, and says whether the failure was reached. */
bool allocation_failed(void);

/** A number below `bound`, from the sequence that `*seed` stands for. */
uint64_t random_below(uint64_t *seed, uint64_t bound);

/** A new folder for this test, until remove_folder(). */
const char *make_folder(void);
void remove_folder(void);
/** Writes a file below that folder, with any folders between. The path lasts until the next call.
 */
const char *write_file(const char *name, leat_bytes contents);

#endif
