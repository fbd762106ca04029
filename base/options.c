/* Options structs only grow at the end and zero means the default, so the shorter of two versions
 * is a prefix of the longer. */
#include "base/options.h"

#include <string.h>

/* A larger size is garbage from a struct that was never initialised. */
#define LARGEST_STRUCT_BYTES 4096

leat_error *leat__options_read(void *ours, size_t size, const void *theirs, const char *type)
{
    size_t their_size = 0;
    memset(ours, 0, size);
    if (theirs) {
        memcpy(&their_size, theirs, sizeof their_size);
        if (their_size < sizeof their_size || their_size > LARGEST_STRUCT_BYTES) {
            leat_error *error = leat_error_new(LEAT_ERR_ARGUMENT, "a %s has a struct_size of %zu",
                                               type, their_size);
            return leat_error_fix(error, "use its LEAT_* macro, or set it to sizeof(%s)", type);
        }
        for (size_t i = size; i < their_size; i++) {
            if (!((const char *)theirs)[i]) continue;
            leat_error *error = leat_error_new(
                LEAT_ERR_ARGUMENT, "a %s sets a field that leat %s lacks", type, LEAT_VERSION);
            return leat_error_fix(error, "link the release that the program was compiled with");
        }
        memcpy(ours, theirs, their_size < size ? their_size : size);
    }
    memcpy(ours, &size, sizeof size);
    return NULL;
}
