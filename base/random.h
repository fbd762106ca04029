/** The system's random bytes, for names that no other process may choose. */
#ifndef LEAT_BASE_RANDOM_H
#define LEAT_BASE_RANDOM_H

#include <leat/error.h>
#include <stddef.h>
#include <stdint.h>

leat_error *leat__random(uint64_t *bits);

/** Fills `text` with `size - 1` hexadecimal digits and a NUL. */
leat_error *leat__random_hex(char *text, size_t size);

#endif
