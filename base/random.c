#include "base/random.h"

#include "base/error.h"
#include <errno.h>
#include <sys/random.h>

leat_error *leat__random(uint64_t *bits)
{
    if (getrandom(bits, sizeof *bits, 0) == sizeof *bits) return NULL;
    return leat__error_errno(errno, "cannot get random bytes");
}

leat_error *leat__random_hex(char *text, size_t size)
{
    uint64_t bits = 0;
    for (size_t i = 0; i + 1 < size; i++, bits >>= 4) {
        leat_error *error = i % 16 ? NULL : leat__random(&bits);
        if (error) return error;
        text[i] = "0123456789abcdef"[bits & 15];
    }
    text[size - 1] = '\0';
    return NULL;
}
