/** What several fuzz targets check alike. */
#ifndef LEAT_TESTS_FUZZ_CHECKS_H
#define LEAT_TESTS_FUZZ_CHECKS_H

#include "base/text.h"
#include <leat/error.h>
#include <stdlib.h>

/** Takes `error`, whose message must be one line of UTF-8. */
static inline bool succeeds(leat_error *error)
{
    const char *message = leat_error_message(error);
    if (strpbrk(message, "\r\n") || leat__utf8_prefix(leat_text(message)) != strlen(message))
        abort();
    bool good = !error;
    leat_error_free(error);
    return good;
}

#endif
