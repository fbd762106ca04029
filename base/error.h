/** What the library needs of errors beyond the public header. */
#ifndef LEAT_BASE_ERROR_H
#define LEAT_BASE_ERROR_H

#include <leat/error.h>

/** NULL stays NULL. */
leat_error *leat__error_copy(const leat_error *error);

/** LEAT_ERR_IO: "<what>: <the system's text for `number`>". */
leat_error *leat__error_errno(int number, const char *format, ...) LEAT_PRINTF(2, 3);

/** Takes `error` and returns it with another code. NULL and out-of-memory stay as they are. */
leat_error *leat__error_recode(leat_error *error, leat_error_code code);

#endif
